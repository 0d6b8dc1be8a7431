"""The folder that `--out` names for many takes: a table, and a folder of results for each."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ..files import atomic
from ..files.results import SUMMARY
from ..files.staging import Stage
from .contents import NAMES
from .folder import check_free

TABLE = "results.csv"


class BatchFolder:
    """Make it before the first take is replayed, so that a bad folder is refused then."""

    def __init__(self, folder: Path, take_names: Sequence[str], overwrite: bool) -> None:
        self._names = _folder_names(take_names)
        atomic.check_writable([folder / TABLE], overwrite)
        for name in self._names:
            check_free(folder / name, overwrite)
        self._stage = Stage(folder, _files(self._names))

    @property
    def places(self) -> list[Path]:
        """Where to write each take's results."""
        return [self._stage.place / name for name in self._names]

    def finish(self, table: str) -> None:
        """Write the table, and put everything in its place."""
        with atomic.replacing(self._stage.place / TABLE) as draft:
            # Excel takes a file with no byte-order mark for the local code page.
            draft.write_text(table, "utf-8-sig", "backslashreplace")
        done = [name for name in self._names if (self._stage.place / name / SUMMARY).exists()]
        self._stage.publish(_files(done))


def _files(folders: Sequence[str]) -> list[str]:
    return [*(f"{folder}/{name}" for folder in folders for name in NAMES), TABLE]


def _folder_names(take_names: Sequence[str]) -> list[str]:
    """The takes' names, with underscores after any part that a file of results is named as."""
    parts = [PurePosixPath(name).parts for name in take_names]
    used = {part.casefold() for name in parts for part in name}

    def free(part: str) -> str:
        if part.casefold() not in (TABLE, *NAMES):
            return part
        part += "_"
        while part.casefold() in used:
            part += "_"
        return part

    return ["/".join(map(free, name)) for name in parts]
