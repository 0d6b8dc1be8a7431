"""What Windows does differently: stand-ins for it elsewhere, and marks for what it lacks."""

import errno
import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

IS_WINDOWS = sys.platform == "win32"
posix_signals = pytest.mark.skipif(
    IS_WINDOWS, reason="Windows cannot send one process a signal that it may handle"
)
STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"]


def lacks(what):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {what}")


def send(process, name):
    """Signal a process and its children, as a terminal does. It must lead its own session."""
    os.killpg(process.pid, getattr(signal, name))


@contextmanager
def held_open(file):
    """As if another program had `file` open: it cannot be moved, replaced or removed."""

    def refusing(call):
        def refuse(*paths, **options):
            if file.absolute() in (Path(path).absolute() for path in paths):
                raise PermissionError(errno.EACCES, "The file is in use", os.fspath(paths[0]))
            return call(*paths, **options)

        return refuse

    with file.open("rb"), pytest.MonkeyPatch.context() as patch:
        for name in () if IS_WINDOWS else ("replace", "rename", "unlink"):
            patch.setattr(os, name, refusing(getattr(os, name)))
        yield


def tree(folder):
    """The content of every file under a folder, by its relative name."""
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
