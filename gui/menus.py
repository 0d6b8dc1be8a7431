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
        Entry("new_project", "&New project", "Ctrl+N", "Put the kept traces by, and start afresh"),
        Entry("open_project", "Open pro&ject…", "Ctrl+J", "Open kept traces and their settings"),
        Entry("save_project", "&Save project", "Ctrl+S", "Write the traces and the settings"),
        Entry("save_project_as", "Save project &as…", "Ctrl+Shift+S"),
        Entry("earlier", "&Restore earlier work"),
        None,
        Entry("open_preset", "Open &preset…", "Ctrl+Shift+O", "Take the settings from a TOML file"),
        Entry("presets", "&Built-in presets"),
        Entry("save_preset", "Sa&ve preset…", "Ctrl+Alt+S", "Write the settings for --config"),
        None,
        Entry("export", "&Export results…", "Ctrl+E", "Write taps, response and summary", "Export"),
        Entry("picture", "Save p&icture…", "Ctrl+P", "Save the window as a PNG", "Picture"),
        Entry(
            "stimulus", "Save &test signal…", tip="Write the stimulus, to play it from elsewhere"
        ),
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
        Entry("undo", "&Undo", "Ctrl+Z"),
        Entry("redo", "Re&do", "Ctrl+Shift+Z"),
        None,
        Entry("keep", "&Keep trace", "Ctrl+K", "Keep the main estimate as a trace", "Keep trace"),
        Entry("overlay", "&Load traces…", "Ctrl+L", "Load impulse responses, FRD files or results"),
        Entry("target", "Load &target curve…", tip="Load an FRD file as a level to aim for"),
        Entry(
            "export_traces",
            "E&xport traces…",
            "Ctrl+Shift+E",
            "Write traces on one time axis",
            "Export",
        ),
        None,
        Entry("rename", "Re&name", "F2"),
        Entry("up", "Move u&p", "Alt+Up"),
        Entry("down", "Move do&wn", "Alt+Down"),
        Entry("delete", "Del&ete", "Del", "Delete the selected traces", "Delete"),
        Entry("clear", "Delete &all", "Ctrl+Shift+K"),
    ),
    "&Analyse": (
        Entry(
            "align", "&Align", "Ctrl+Shift+A", "Fit the trace selected last to the first", "Align"
        ),
        Entry("sum", "&Sum", tip="The selected traces playing together"),
        Entry("ratio", "&Ratio", tip="The trace selected first over the one selected last"),
        Entry("vector-average", "&Vector average", tip="The mean of the complex responses"),
        Entry("power-average", "&Power average", tip="The mean power, as over several seats"),
        Entry("line_up", "&Line up arrivals", tip="Delay each to the first one's largest tap"),
        None,
        Entry("gate", "&Gate", "Ctrl+G", "Put a gate on the selected trace, or take it off"),
        Entry("reference", "&Time reference…", "Ctrl+T", "Type the lag that phase is counted from"),
        Entry("markers", "&Markers…", "Ctrl+M", "Type frequencies at which to read every curve"),
        None,
        Entry("calibrate", "&Calibrate this input…", tip="Take the microphone's response out"),
        Entry("uncalibrate", "&Forget its calibration"),
    ),
    "&View": (
        Entry("fit", "&Fit all plots", "Ctrl+0", "Undo all zooming"),
        Entry("response", "Frequency &response", "Ctrl+1"),
        Entry("feature", "Feature F&w", "Ctrl+2"),
        Entry("room", "R&oom", "Ctrl+3", "Decay curves, reverberation times and clarity"),
        Entry("distortion", "Dis&tortion", "Ctrl+4"),
        Entry("fill", "Fill the wi&ndow", "F11", "Give a plot all the room, or go back"),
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
                action.setToolTip(
                    f"{entry.tip} ({entry.shortcut})" if entry.shortcut else entry.tip
                )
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
