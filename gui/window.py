"""The main window, which joins the controls, the runner and the display."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QHBoxLayout,
    QLineEdit,
    QMainWindow,
    QWidget,
)

from rtflms.audio.devices import list_devices
from rtflms.engine import Freeze, Reset, Snapshot
from rtflms.errors import RtflmsError
from rtflms.files import presets

from . import dialogs, help, status
from .appearance import Appearance
from .background import Background
from .column import Column
from .controls.panel import Panel
from .display import Display
from .documents import Documents
from .inputs import Inputs
from .memory import Memory
from .menus import THEMES, Menus
from .plan import Plan
from .plots.tabs import PAGES
from .projects import Projects
from .runner import Runner
from .widgets import GAP
from .work import Work

_POLL_MS = 8
"""Well under the time between snapshots, so that none is skipped. An idle poll draws nothing."""


class MainWindow(QMainWindow):
    """Reads snapshots and sends commands. It starts no run until it is told to."""

    def __init__(self, plan: Plan, runner: Runner, memory: Memory, inputs: Inputs) -> None:
        super().__init__()
        self.plan, self.runner, self._memory = plan, runner, memory
        self.setWindowTitle("rtflms")
        self.setAcceptDrops(True)
        self.work = Work()
        self.panel, self.display = Panel(plan), Display(runner.snapshot, self.work, inputs)
        self.column, self.banner = Column(self.panel, self.work), self.display.banner
        self.projects = Projects(self, plan, runner, self.display, memory)
        self.documents = Documents(self, plan, runner, self.display, self.projects)
        self._finishing = False
        self._scans = Background(lambda error: self.banner.warn(str(error)))
        self._scanned = False
        handlers = {key: partial(self._attempt, job) for key, job in self._handlers().items()}
        self.menus = Menus(self, handlers)
        self.menus.offer_presets(presets.names(), partial(self._attempt, self.documents.use_preset))
        self.column.kept.offer(self.menus.actions)
        self._lay_out()
        self.appearance = Appearance(self, self.menus, self.display, self.column, memory)
        self._connect()
        self._timer = QTimer(self, interval=_POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.tick)
        self._timer.start()
        self._follow_plan()

    def _lay_out(self) -> None:
        centre = QWidget()
        self.setCentralWidget(centre)
        row = QHBoxLayout(centre)
        row.setContentsMargins(GAP, 2, GAP, GAP)
        row.setSpacing(GAP)
        row.addWidget(self.column)
        row.addWidget(self.display, 1)
        self.display.setFocus()

    def _handlers(self) -> dict[str, Callable[[], object]]:
        documents, runner, display = self.documents, self.runner, self.display
        projects, tools = self.projects, display.tabs.response.tools
        return {
            "open": documents.open_recording,
            "open_preset": documents.open_preset,
            "save_preset": documents.save_preset,
            "export": documents.export,
            "picture": documents.picture,
            "quit": self.close,
            "start": self._start_or_stop,
            "freeze": lambda: runner.send(Freeze(not runner.snapshot.frozen)),
            "reset": lambda: runner.send(Reset()),
            "record": documents.toggle_recording,
            "rescan": partial(self._scan, rescan=True),
            "new_project": projects.new,
            "open_project": projects.open,
            "save_project": projects.save,
            "save_project_as": partial(projects.save, ask=True),
            "earlier": partial(projects.offer, asked=True),
            "stimulus": documents.save_stimulus,
            "undo": self.work.history.undo,
            "redo": self.work.history.redo,
            "rename": self.column.rename,
            **documents.traces.handlers(),
            "reference": partial(self._type_in, tools.reference),
            "markers": partial(self._type_in, tools.markers),
            "fill": display.toggle_fill,
            "fit": display.fit,
            **{key: partial(display.show_page, key) for key in PAGES},
            "layout": lambda: self.appearance.reset(),
            "help": partial(help.show_keys, self),
            "about": partial(help.show_about, self),
            **dict.fromkeys(("controls", "side", *THEMES), lambda: self.appearance.apply()),
        }

    def _connect(self) -> None:
        self.menus.source.edited.connect(self.plan.choose)
        self.panel.rescan.clicked.connect(self.menus.actions["rescan"].trigger)
        self.panel.open.clicked.connect(self.menus.actions["open"].trigger)
        self.plan.changed.connect(self._follow_plan)
        self.plan.refused.connect(self.banner.warn)
        self.work.refused.connect(self.banner.warn)
        offer = self.display.offer
        offer.restore.clicked.connect(lambda: self._attempt(self.projects.restore))
        offer.discard.clicked.connect(lambda: self._attempt(self.projects.discard))
        offer.later.clicked.connect(self.projects.withdraw)
        self.runner.trouble.connect(self.banner.warn)
        self.runner.news.connect(self.banner.tell)
        self.runner.began.connect(self._begin)

    def _attempt(self, job: Callable[..., object], *arguments: Any) -> None:
        """Carry out a command. What goes wrong becomes a message."""
        try:
            job(*arguments)
        except (RtflmsError, OSError) as error:
            self.banner.warn(str(error))

    def tick(self) -> None:
        """Show the latest snapshot, and whatever else has become ready."""
        self._scans.poll()
        self.documents.exports.poll()
        self.runner.poll()
        self.projects.poll()
        self.display.present(self.runner.snapshot)
        self.display.say(status.placeholder(self.runner, self.plan))
        self.menus.status.setText(status.status_line(self.runner))
        self._show_what_can_be_done()

    def _show_what_can_be_done(self) -> None:
        runner, snapshot, actions = self.runner, self.runner.snapshot, self.menus.actions
        running = snapshot.state == "running" and not runner.stopping
        card_in_use = runner.active and snapshot.source == "live"
        history, this_input = self.work.history, self.documents.traces.input
        enabled = {
            "start": runner.active or not (self.plan.source == "live" and self._scans.busy),
            "freeze": running,
            "reset": running,
            "rescan": not (card_in_use or self._scans.busy),
            "keep": bool(snapshot.traces),
            "export": bool(snapshot.traces),
            "undo": history.canUndo(),
            "redo": history.canRedo(),
            "uncalibrate": self.display.inputs.calibration(this_input) is not None,
            **dict.fromkeys(("clear", "export_traces"), bool(self.work.traces)),
            **dict.fromkeys(("rename", "up", "down", "delete"), self.work.current is not None),
        }
        for key, possible in enabled.items():
            actions[key].setEnabled(possible)
        actions["undo"].setText(f"&Undo {history.undoText()}".strip())
        actions["redo"].setText(f"Re&do {history.redoText()}".strip())
        self.panel.rescan.setEnabled(enabled["rescan"])
        actions["freeze"].setChecked(running and snapshot.frozen)
        actions["record"].setChecked(bool(snapshot.recording or runner.armed))
        self.menus.show_running(runner.active)

    def _type_in(self, box: QLineEdit | QAbstractSpinBox) -> None:
        """Go to one of the boxes that the response has only when it is wide."""
        self.display.show_page("response", fill=not box.isVisible())
        self.display.tabs.response.tools.show()
        box.setFocus()
        box.selectAll()

    def _start_or_stop(self) -> None:
        # A button takes no focus, so a value that was typed but not entered is still pending.
        self.display.setFocus()
        if self.runner.active:
            self.runner.stop()
        elif self.plan.source == "replay" and not self.plan.files:
            self.documents.open_recording()
        else:
            self.runner.start()

    def _begin(self) -> None:
        self.banner.settle()
        self.display.tiles.meter.clear_lights()
        for plot in self.display.power.plots:
            plot.view.following = [True, True]

    def _follow_plan(self) -> None:
        self.menus.source.present(self.plan.source)
        if self.plan.source == "live" and not self._scanned:
            self._scan(rescan=False)

    def _scan(self, rescan: bool) -> None:
        self._scanned = True
        self._scans.submit(partial(list_devices, rescan), partial(self._offer_devices, rescan))

    def _offer_devices(self, asked: bool, devices: list[Any]) -> None:
        self.panel.offer_devices(devices)
        if not devices:
            self.banner.warn("No sound device was found. Connect one, then press Rescan devices.")
        elif asked:
            self.banner.settle()
            self.banner.tell(f"Sound devices found: {len(devices)}.")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        files = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        self._attempt(self.documents.take_dropped, files)

    def closeEvent(self, event: QCloseEvent) -> None:
        safe = self._finishing or self.projects.flush()
        question = f"{self.projects.autosave.trouble}\n\nQuit anyway?"
        if not safe and not dialogs.confirm(self, "Quit", question):
            event.ignore()
            return
        self._timer.stop()
        self.runner.stop()
        self.appearance.keep()
        self._memory.keep_devices(self.plan.settings_of["live"])

    def finish(self) -> Snapshot | None:
        """Close, wait until every file is written, and return the last run's final snapshot."""
        self._finishing = True
        self.close()
        QApplication.processEvents()
        self.documents.exports.finish()
        final = self.runner.finish()
        self.projects.finish()
        return final
