"""Every command, with its words and its shortcut, in the menus and on the toolbar."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QWidget

from . import names
from .controls.editors import ChoiceEditor
from .icons import icon
from .theme import Theme
from .widgets import label

THEMES = ("desktop", "light", "dark")


@dataclass(frozen=True)
class Entry:
    """One command. Those with a `button` text are on the toolbar as well."""

    key: str
    text: str
    shortcut: str = ""
    tip: str = ""
    button: str = ""
    checkable: bool = False


MENUS: dict[str, Sequence[Entry | None]] = {
    "&File": (
        Entry("open", "&Open recording…", "Ctrl+O", "Replay a recording, or a pair of files"),
        None,
        Entry("open_preset", "Open &preset…", "Ctrl+Shift+O", "Take the settings from a TOML file"),
        Entry("presets", "&Built-in presets"),
        Entry("save_preset", "&Save preset…", "Ctrl+S", "Write the settings for --config"),
        None,
        Entry("export", "&Export results…", "Ctrl+E", "Write taps, response and summary", "Export"),
        Entry("picture", "Save p&icture…", "Ctrl+P", "Save the window as a PNG", "Picture"),
        None,
        Entry("quit", "&Quit", "Ctrl+Q"),
    ),
    "&Run": (
        Entry("start", "&Start", "F5", "Start or stop the run", "Start"),
        Entry("freeze", "&Freeze", "F6", "Hold the taps while the audio goes on", "Freeze", True),
        Entry("reset", "&Reset", "F7", "Forget the taps and converge again", "Reset"),
        Entry("record", "Re&cord…", "Ctrl+R", "Record both signals to a WAV file", "Record", True),
        None,
        Entry("rescan", "Rescan &devices", "Ctrl+D", "Look again for sound devices"),
    ),
    "&Traces": (
        Entry(
            "keep", "&Keep trace", "Ctrl+K", "Keep the main estimate as an overlay", "Keep trace"
        ),
        Entry("overlay", "&Load overlay…", "Ctrl+L", "Lay an impulse-response file over the plots"),
        Entry("clear", "&Remove all overlays", "Ctrl+Shift+K"),
    ),
    "&View": (
        Entry("fit", "&Fit all plots", "Ctrl+0", "Undo all zooming"),
        Entry("response", "Frequency &response", "Ctrl+1"),
        Entry("feature", "Feature F&w", "Ctrl+2"),
        None,
        Entry("controls", "&Controls", "F9", "Show the settings", checkable=True),
        Entry("side", "&Side column", "F10", "Show the traces and side plots", checkable=True),
        Entry("layout", "Reset &layout"),
        None,
        Entry("desktop", "Colours of the d&esktop", checkable=True),
        Entry("light", "L&ight", checkable=True),
        Entry("dark", "&Dark", checkable=True),
    ),
    "&Help": (Entry("help", "&Mouse and keys", "F1"), Entry("about", "&About rtflms")),
}
_TOOLBAR = (("start", "freeze", "reset", "record"), ("keep", "export", "picture"))


class Menus:
    """Builds the menu bar and the toolbar of a window."""

    def __init__(self, window: QMainWindow, handlers: Mapping[str, Callable[[], object]]) -> None:
        self.actions: dict[str, QAction] = {}
        for title, entries in MENUS.items():
            menu = window.menuBar().addMenu(title)
            menu.setToolTipsVisible(True)
            for entry in entries:
                self._add(menu, entry, handlers)
        themes = QActionGroup(window)
        for key in THEMES:
            themes.addAction(self.actions[key])
        self.source = ChoiceEditor(names.SOURCES)
        self.source.setToolTip("Where the two signals come from. Choosing one starts no sound")
        self.source.setAccessibleName("Source")
        self.status = label(role="muted")
        self._build_toolbar(window)

    def _add(
        self, menu: QMenu, entry: Entry | None, handlers: Mapping[str, Callable[[], object]]
    ) -> None:
        if entry is None:
            menu.addSeparator()
        elif entry.key == "presets":
            self.presets = menu.addMenu(entry.text)
        else:
            action = self.actions[entry.key] = menu.addAction(entry.text)
            action.setShortcut(entry.shortcut)
            action.setCheckable(entry.checkable)
            action.setIconText(entry.button)
            action.setIconVisibleInMenu(False)
            if entry.tip:
                action.setToolTip(f"{entry.tip} ({entry.shortcut})")
            action.triggered.connect(lambda: handlers[entry.key]())

    def offer_presets(self, presets: Sequence[str], use: Callable[[str], object]) -> None:
        for name in presets:
            self.presets.addAction(name, partial(use, name))

    def _build_toolbar(self, window: QMainWindow) -> None:
        bar = self.toolbar = window.addToolBar("Run")
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        bar.setIconSize(QSize(16, 16))
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.addWidget(self.source)
        for group in _TOOLBAR:
            bar.addSeparator()
            bar.addActions([self.actions[key] for key in group])
        start = bar.widgetForAction(self.actions["start"])
        start.setObjectName("primary")
        start.setMinimumWidth(start.fontMetrics().horizontalAdvance("Start") + 50)
        self.source.setFixedWidth(self.source.fontMetrics().horizontalAdvance("Sound card") + 64)
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(spacer)
        bar.addWidget(self.status)

    def set_theme(self, theme: Theme) -> None:
        for key in ("freeze", "reset", "keep", "export", "picture"):
            self.actions[key].setIcon(icon(key, theme.text))
        self.actions["record"].setIcon(icon("record", theme.danger))

    def show_running(self, running: bool) -> None:
        """Make the main button Start or Stop."""
        word, action = "Stop" if running else "Start", self.actions["start"]
        if action.icon().isNull() or action.iconText() != word:
            action.setText(f"&{word}")
            action.setIconText(word)
            action.setIcon(icon(word.lower(), "white"))
