"""Work that is in no project file, kept on disk so that it outlives a quit or a crash.

Each window writes a file of its own and holds a lock on it. A file that can be locked has lost
its window, and is offered to the user.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile

from rtflms.files.project import SUFFIX, Project, write_project

from .background import Background

_PAUSE_S = 0.5
"""The least time from one write to the next, which is also about the most that a crash costs."""


class Held:
    """A file of unsaved work, and the lock on it."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = QLockFile(str(file.with_suffix(".lock")))
        self._lock.setStaleLockTime(0)  # only the death of its process frees a lock

    def take(self) -> bool:
        """Whether this window has it now."""
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    def delete(self) -> None:
        self.file.unlink(missing_ok=True)
        self.release()


class Autosave:
    """With no folder it keeps nothing."""

    def __init__(self, folder: Path | None, failed: Callable[[str], None]) -> None:
        self.folder = folder
        self.trouble = ""
        """Why the latest write failed, if it did."""
        self._failed = failed
        self._writing = Background(self._fail)
        self._own: Held | None = None
        self._wanted: Project | None = None
        self._pending, self._due = False, 0.0

    def want(self, project: Project | None) -> None:
        """Have this on disk soon, or with None have nothing there."""
        self._wanted, self._pending = project, True

    def poll(self) -> None:
        self._writing.poll()
        if self._pending and not self._writing.busy and time.monotonic() >= self._due:
            self._start()

    def flush(self) -> bool:
        """Wait until the disk has what was last wanted, and say whether it has."""
        self._writing.finish()
        if self._pending or self.trouble:
            self._start()
            self._writing.finish()
        return not self.trouble

    def let_go(self) -> None:
        """Leave the file to be offered later. What comes next goes into another."""
        self.flush()
        if self._own:
            self._own.release()
        self._own = None

    def abandoned(self) -> Held | None:
        """The latest work that no window holds."""
        # Names start with their time, and those of drafts with a dot.
        files = sorted(self.folder.glob(f"[0-9]*{SUFFIX}"), reverse=True) if self.folder else []
        return next((held for held in map(Held, files) if held.take()), None)

    def _start(self) -> None:
        self._pending, self._due, self.trouble = False, time.monotonic() + _PAUSE_S, ""
        if self.folder and self._wanted:
            name = f"{datetime.now():%Y%m%d-%H%M%S-%f}-{os.getpid()}{SUFFIX}"
            self._own = self._own or Held(self.folder / name)
            with suppress(OSError):  # the write says what is wrong
                self.folder.mkdir(parents=True, exist_ok=True)
            self._own.take()
            self._writing.submit(
                partial(write_project, self._wanted, self._own.file), lambda _: None
            )
        elif self._own:
            with suppress(OSError):  # it is only offered once too often
                self._own.delete()

    def _fail(self, error: BaseException) -> None:
        self.trouble = f"Your work has no copy on disk. {error} Save the project somewhere else."
        self._failed(self.trouble)
