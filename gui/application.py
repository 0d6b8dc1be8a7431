"""The window's life as a program: opening, the event loop, and closing with nothing lost."""

from collections.abc import Callable, Sequence
from importlib.metadata import distribution
from pathlib import Path

from PySide6.QtCore import QLoggingCategory, QTimer
from PySide6.QtGui import QFont, QFontDatabase
from PySide6.QtWidgets import QApplication

from rtflms.engine import Record, Snapshot
from rtflms.settings import Settings, Source

from .documents import save_picture
from .inputs import Inputs
from .memory import Memory, user_store
from .plan import Plan
from .results import ResultsFolder
from .runner import Runner
from .window import MainWindow

_WATCH_MS = 50
_OFF_SCREEN_POINTS = 9


def open_window(
    source: Source,
    settings: Settings,
    files: Sequence[Path] = (),
    record: Path | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    *,
    remember: bool = True,
    demo: bool = False,
) -> MainWindow:
    """Show a window whose run starts with the event loop. A `demo` gives way to earlier work."""
    if QApplication.instance() is None:
        QApplication(["rtflms"])
        # The one style that follows our palette on every platform.
        QApplication.setStyle("Fusion")
        if QApplication.platformName() == "offscreen":
            # With no screen, Qt warns at each change of layout that it has no one to tell.
            QLoggingCategory.setFilterRules("default.warning=false")
            _bring_a_font()
    memory = Memory(user_store() if remember else None)
    plan = Plan(source, settings, files, memory.recall_devices())
    inputs = Inputs(memory)
    runner = Runner(plan, ResultsFolder(out, overwrite, inputs) if out else None)
    window = MainWindow(plan, runner, memory, inputs)
    runner.record(Record(record, overwrite))
    if not (window.projects.offer() and demo):
        runner.start()
    window.show()
    return window


def _bring_a_font() -> None:
    """Off screen, Qt finds none of Windows's fonts, and a server may have none. matplotlib has."""
    for name in ("DejaVuSans", "DejaVuSans-Bold"):
        file = distribution("matplotlib").locate_file(f"matplotlib/mpl-data/fonts/ttf/{name}.ttf")
        QFontDatabase.addApplicationFont(str(file))
    QApplication.setFont(QFont("DejaVu Sans", _OFF_SCREEN_POINTS))


def run_until_closed(
    window: MainWindow, interrupted: Callable[[], bool], screenshot: Path | None = None
) -> Snapshot | None:
    """Run the event loop until the user closes the window, a signal comes or the picture is due."""

    def watch() -> None:
        if interrupted() or (screenshot and not (window.runner.active or window.runner.saving)):
            # Unlike closing the window, this also ends the loop of any dialog that is open.
            QApplication.exit()

    timer = QTimer(window, interval=_WATCH_MS)
    timer.timeout.connect(watch)
    timer.start()
    try:
        QApplication.exec()
        if screenshot:
            window.display.refresh()
            save_picture(window, screenshot)
    finally:
        timer.stop()
        final = window.finish()
    return final
