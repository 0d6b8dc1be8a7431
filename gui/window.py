"""The main window, which joins the controls, the runner and the display."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QHBoxLayout, QMainWindow, QWidget

from rtflms.audio.devices import list_devices
from rtflms.engine import Freeze, Reset, Snapshot
from rtflms.errors import RtflmsError
from rtflms.files import presets

from . import help, status
from .appearance import Appearance
from .background import Background
from .controls.panel import Panel
from .display import Display
from .documents import Documents
from .memory import Memory
from .menus import THEMES, Menus
from .plan import Plan
from .runner import Runner
from .widgets import GAP, scrolling

_POLL_MS = 8
"""Well under the time between snapshots, so that none is skipped. An idle poll draws nothing."""
_PANEL_CHARACTERS = 37


class MainWindow(QMainWindow):
    """Reads snapshots and sends commands. It starts no run until it is told to."""

    def __init__(self, plan: Plan, runner: Runner, memory: Memory) -> None:
        super().__init__()
        self.plan, self.runner, self._memory = plan, runner, memory
        self.setWindowTitle("rtflms")
        self.setAcceptDrops(True)
        self.panel, self.display = Panel(plan), Display(runner.snapshot)
        self.banner = self.display.banner
        self.documents = Documents(self, plan, runner, self.display)
        self._scans = Background(lambda error: self.banner.warn(str(error)))
        self._scanned = False
        handlers = {key: partial(self._attempt, job) for key, job in self._handlers().items()}
        self.menus = Menus(self, handlers)
        self.menus.offer_presets(presets.names(), partial(self._attempt, self.documents.use_preset))
        self.appearance = Appearance(self, self.menus, self.display, self._lay_out(), memory)
        self._connect()
        self._timer = QTimer(self, interval=_POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.tick)
        self._timer.start()
        self._follow_plan()

    def _lay_out(self) -> QWidget:
        controls = scrolling(self.panel)
        controls.setFixedWidth(_PANEL_CHARACTERS * self.fontMetrics().horizontalAdvance("0"))
        centre = QWidget()
        self.setCentralWidget(centre)
        row = QHBoxLayout(centre)
        row.setContentsMargins(GAP, 2, GAP, GAP)
        row.setSpacing(GAP)
        row.addWidget(controls)
        row.addWidget(self.display, 1)
        self.display.setFocus()
        return controls

    def _handlers(self) -> dict[str, Callable[[], object]]:
        documents, runner, display = self.documents, self.runner, self.display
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
            "keep": documents.keep_trace,
            "overlay": documents.load_overlay,
            "clear": display.clear_overlays,
            "fit": display.fit,
            "response": partial(display.tabs.bar.setCurrentIndex, 0),
            "feature": partial(display.tabs.bar.setCurrentIndex, 1),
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
        self.display.present(self.runner.snapshot)
        self.display.say(status.placeholder(self.runner, self.plan))
        self.menus.status.setText(status.status_line(self.runner))
        self._show_what_can_be_done()

    def _show_what_can_be_done(self) -> None:
        runner, snapshot, actions = self.runner, self.runner.snapshot, self.menus.actions
        running = snapshot.state == "running" and not runner.stopping
        card_in_use = runner.active and snapshot.source == "live"
        enabled = {
            "start": runner.active or not (self.plan.source == "live" and self._scans.busy),
            "freeze": running,
            "reset": running,
            "rescan": not (card_in_use or self._scans.busy),
            "keep": bool(snapshot.traces),
            "export": bool(snapshot.traces),
            "clear": bool(self.display.overlays.paths),
        }
        for key, possible in enabled.items():
            actions[key].setEnabled(possible)
        self.panel.rescan.setEnabled(enabled["rescan"])
        actions["freeze"].setChecked(running and snapshot.frozen)
        actions["record"].setChecked(bool(snapshot.recording or runner.armed))
        self.menus.show_running(runner.active)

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
        self._timer.stop()
        self.runner.stop()
        self.appearance.keep()
        self._memory.keep_devices(self.plan.settings_of["live"])

    def finish(self) -> Snapshot | None:
        """Close, wait until every file is written, and return the last run's final snapshot."""
        self.close()
        QApplication.processEvents()
        self.documents.exports.finish()
        return self.runner.finish()
