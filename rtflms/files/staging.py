"""Results that come one by one, and must never lie mixed with those of an earlier run."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from . import atomic


class Stage:
    """Where to write files that are meant for a folder. Names are relative to it.

    That is the folder itself, unless it has some of them already. Then it is a subfolder, in plain
    view, so that what is finished outlives a crash.
    """

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        self._folder = self.place = folder
        if any((folder / name).exists() for name in names):
            ours = {Path(name).parts[0].casefold() for name in names}
            with atomic.as_input_error(folder):
                self.place = atomic.new_subfolder(folder, ours)

    def publish(self, names: Iterable[str]) -> None:
        """Put these in place of the earlier files, as `atomic.replace_all` does."""
        if self.place == self._folder:
            return
        try:
            atomic.replace_all({self._folder / name: self.place / name for name in names})
        except OSError as error:
            raise atomic.kept_apart(error, self.place) from None
        for emptied, _, _ in os.walk(self.place, topdown=False):
            with suppress(OSError):
                Path(emptied).rmdir()
