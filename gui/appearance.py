"""The colours and the layout, as the View menu sets them and as they are remembered."""

from PySide6.QtCore import QByteArray, QObject, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QMainWindow

from . import theme
from .column import Column
from .display import Display
from .icons import icon
from .memory import Memory
from .menus import THEMES, Menus
from .plots.tabs import FIRST_PAGES

FIRST_SIZE = (1280, 720)
_PARTS = ("controls", "side")


class Appearance(QObject):
    """Applies the View menu's ticks to a window."""

    def __init__(
        self, window: QMainWindow, menus: Menus, display: Display, column: Column, memory: Memory
    ) -> None:
        super().__init__(window)
        self._window, self._menus, self._display, self._memory = window, menus, display, memory
        self._column = column
        self._theme: theme.Theme | None = None
        window.resize(*FIRST_SIZE)
        window.restoreGeometry(memory.recall("layout/window", QByteArray()))
        for name, splitter in display.splitters.items():
            splitter.restoreState(memory.recall(f"layout/{name}", QByteArray()))
        for name in _PARTS:
            menus.actions[name].setChecked(memory.recall(f"layout/{name}", True))
        colours = memory.recall("layout/colours", THEMES[0])
        menus.actions[colours if colours in THEMES else THEMES[0]].setChecked(True)
        display.tabs.bar.setCurrentIndex(memory.recall("layout/tab", 0))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.apply)
        column.tabs.currentChanged.connect(self.apply)
        self.apply()

    @property
    def _colours(self) -> str:
        return next(key for key in THEMES if self._menus.actions[key].isChecked())

    def apply(self) -> None:
        """Show the parts that are ticked, in the colours that are ticked."""
        self._column.setHidden(not self._menus.actions["controls"].isChecked())
        self._display.wants_side = self._menus.actions["side"].isChecked()
        self._display.lists_kept = not self._column.shows_traces
        wanted = {"light": theme.LIGHT, "dark": theme.DARK}.get(self._colours) or _of_desktop()
        if wanted is self._theme:
            self._display.refresh()
            return
        self._theme = wanted
        QApplication.setPalette(theme.palette(wanted))
        self._window.setStyleSheet(theme.style_sheet(wanted))
        self._window.setWindowIcon(icon("rtflms", wanted.accent))
        self._menus.set_theme(wanted)
        self._column.kept.set_theme(wanted)
        self._display.set_theme(wanted)

    def reset(self) -> None:
        """Go back to the layout of the first start."""
        for name in _PARTS:
            self._menus.actions[name].setChecked(True)
        self._display.fill(None)
        self.apply()
        self._window.showNormal()
        self._window.resize(*FIRST_SIZE)
        self._display.share_out()

    def keep(self) -> None:
        """Remember the layout for the next start."""
        keep = self._memory.keep
        self._display.fill(None)
        keep("layout/window", self._window.saveGeometry())
        for name, splitter in self._display.splitters.items():
            keep(f"layout/{name}", splitter.saveState())
        for name in _PARTS:
            keep(f"layout/{name}", self._menus.actions[name].isChecked())
        keep("layout/colours", self._colours)
        tab = self._display.tabs.bar.currentIndex()
        keep("layout/tab", tab if tab < FIRST_PAGES else 0)


def _of_desktop() -> theme.Theme:
    dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return theme.DARK if dark else theme.LIGHT
