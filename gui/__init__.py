"""The window. It reads snapshots and sends commands; Qt loads only when it opens."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from rtflms.engine.stopping import stopping_by

if TYPE_CHECKING:
    from rtflms.engine import Snapshot
    from rtflms.settings import Settings, Source

__all__ = ["run"]


def run(
    source: Source,
    settings: Settings,
    *,
    files: Sequence[Path] = (),
    record: Path | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    screenshot: Path | None = None,
    demo: bool = False,
) -> Snapshot | None:
    """Open the window on a run, and return the last run's final snapshot once it has closed.

    Each run's results go to `out` when it ends. With `screenshot` the window is saved there when
    the run ends, and closes; it then has the standard layout and remembers nothing.
    A `demo` does not start if there is earlier work to offer.
    Ctrl-C, SIGTERM and SIGHUP close the window in good order.
    """
    with stopping_by() as interruption:
        load_qt()
        from . import application

        window = application.open_window(
            source, settings, files, record, out, overwrite, remember=screenshot is None, demo=demo
        )
        return application.run_until_closed(window, lambda: bool(interruption), screenshot)


def load_qt() -> None:
    """Import PySide6, and take away the import hook that it installs.

    The hook serves `from __feature__ import`, which nothing here uses. It reads the source of every
    module imported after it, and that delays the first curve by a fifth of a second.
    """
    plain_import = builtins.__import__
    import_module("PySide6.QtCore")
    builtins.__import__ = plain_import
