"""A real window on Qt's offscreen platform, and a pair of hands to work it with."""

import os

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, QSettings, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QMessageBox,
)

from rtflms import Response
from rtflms.audio.devices import Device
from rtflms.engine.snapshot import Curve, Snapshot, Trace
from rtflms.files import presets
from rtflms.identification.result import Bands, Result
from rtflms.settings import Settings
from rtflms_gui import application, window

PATIENCE_MS = 90_000
QUICK = {"path": "steps", "stimulus": "white", "taps": 512, "speed": 8.0}
DEVICES = [
    Device(0, "Speakers", "Test API", 0, 2, 48000),
    Device(1, "Microphone", "Test API", 1, 0, 44100),
]
LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


@pytest.fixture(scope="session")
def qapp_args():
    return ["rtflms", "-platform", "offscreen", "-style", "fusion"]


@pytest.fixture(autouse=True)
def _private_desktop(tmp_path, monkeypatch):
    """No test reads or writes the user's own layout, or looks at the user's own devices."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "ini"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "ini"))
    monkeypatch.setattr(window, "list_devices", lambda rescan: DEVICES)


class Hands:
    """Works a window as a user does, and reads what it has drawn."""

    def __init__(self, qtbot, main):
        self.qtbot, self.window = qtbot, main
        self.display, self.editors = main.display, main.panel.editors
        self.taps, self.error = main.display.taps.plot, main.display.power.error
        self.listing, self.form = main.column.kept.listing, main.column.kept.inspector
        self.response = main.display.tabs.response

    @property
    def snapshot(self):
        return self.display.snapshot

    @property
    def message(self):
        return self.window.banner.text.text() if self.window.banner.isVisible() else ""

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def listen(self, seconds):
        """Wait for this much more audio."""
        self.until(lambda: self.snapshot.state == "running" or not self.window.runner.active)
        end = self.snapshot.seconds + seconds
        self.until(lambda: self.snapshot.seconds >= end or not self.window.runner.active)
        assert self.snapshot.seconds >= end, self.message

    def until_stopped(self):
        self.until(lambda: not (self.window.runner.active or self.window.runner.saving))

    def show(self, snapshot):
        self.window.runner.snapshot = snapshot
        self.window.tick()
        self.display.refresh()
        QApplication.processEvents()

    def click(self, widget):
        assert widget.isVisible()
        assert widget.isEnabled()
        self.qtbot.mouseClick(widget, LEFT, pos=QPoint(8, widget.height() // 2))

    def press(self, key):
        """Click a command's toolbar button, or take it from its menu."""
        self.window.tick()
        action = self.window.menus.actions[key]
        assert action.isEnabled()
        if button := self.window.menus.toolbar.widgetForAction(action):
            self.click(button)
        else:
            action.trigger()

    def type(self, key, text):
        self.type_in(self.editors[key].findChild(QLineEdit), text)

    def type_in(self, box, text):
        line = box if isinstance(box, QLineEdit) else box.lineEdit()
        assert line.isVisible()
        assert line.isEnabled()
        spin = line.parent() if isinstance(line.parent(), QAbstractSpinBox | QComboBox) else None
        line.selectAll()
        self.qtbot.keyClick(line, Qt.Key.Key_Backspace)
        self.qtbot.keyClicks(line, text)
        self.qtbot.keyClick(line if spin is None else spin, Qt.Key.Key_Return)

    def pick(self, combo, text):
        combo.showPopup()
        index = combo.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0
        combo.view().setCurrentIndex(combo.model().index(index, 0))
        self.qtbot.keyClick(combo.view(), Qt.Key.Key_Return)

    def select(self, *names):
        """Click the first of these kept traces, and Ctrl-click the others."""
        for index, name in enumerate(names):
            (item,) = self.listing.findItems(name, Qt.MatchFlag.MatchExactly)
            keys = Qt.KeyboardModifier.ControlModifier if index else NO_KEY
            place = self.listing.visualItemRect(item).center()
            self.qtbot.mouseClick(self.listing.viewport(), LEFT, keys, place)

    def rename(self, text):
        self.press("rename")
        (editor,) = (line for line in self.listing.findChildren(QLineEdit) if line.isVisible())
        self.type_in(editor, text)
        self.until(lambda: self.listing.state() != self.listing.State.EditingState)

    @property
    def kept(self):
        return [self.listing.item(row).text() for row in range(self.listing.count())]

    def level(self, plot, name, hz):
        """What a plot against frequency has drawn of a curve there."""
        (series,) = (one for one in plot.series if one.name == name)
        return series.y[[series.at(x) for x in np.log10(np.atleast_1d(hz))]]

    def drag(self, plot, start, stop):
        """Drag the mouse from one x value to another."""
        kinds, none = QMouseEvent.Type, Qt.MouseButton.NoButton
        steps = [(kinds.MouseMove, start, none, none), (kinds.MouseButtonPress, start, LEFT, LEFT)]
        steps += [(kinds.MouseMove, x, none, LEFT) for x in np.linspace(start, stop, 4)[1:]]
        for kind, x, button, held in (*steps, (kinds.MouseButtonRelease, stop, LEFT, none)):
            place = QPointF(plot.pixel(x), plot.view.sceneBoundingRect().center().y())
            screen = QPointF(plot.mapToGlobal(place.toPoint()))
            event = QMouseEvent(kind, place, screen, button, held, NO_KEY)
            QApplication.sendEvent(plot.viewport(), event)
            self.qtbot.wait(15)  # pyqtgraph leaves out moves that come faster

    def choose_source(self, text):
        self.pick(self.window.menus.source.combo, text)

    def answer(self, *replies):
        """Answer the next dialogs in turn: with a path, a button's name or a function of them."""
        replies, timer, answered = list(replies), QTimer(self.window, interval=10), []

        def reply():
            dialog = QApplication.activeModalWidget()
            if dialog is None or dialog in answered[-1:]:
                return
            answered.append(dialog)
            value = replies.pop(0)
            if not replies:
                timer.stop()
            # Later, since accepting may open a question that this timer has to answer too.
            QTimer.singleShot(0, lambda: _fill_in(dialog, value))

        timer.timeout.connect(reply)
        timer.start()

    def drop(self, *files):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(file)) for file in files])
        details = (Qt.DropAction.CopyAction, data, LEFT, NO_KEY)
        QApplication.sendEvent(self.window, QDragEnterEvent(QPoint(600, 300), *details))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(600, 300), *details))

    def point(self, plot, x):
        """Put the mouse on an x value, and return the read-out."""
        place = QPointF(plot.pixel(x), plot.view.sceneBoundingRect().center().y())
        none = Qt.MouseButton.NoButton
        move = QMouseEvent(QMouseEvent.Type.MouseMove, place, place, none, none, NO_KEY)
        QApplication.sendEvent(plot.viewport(), move)
        assert plot.cursor_label.isVisible()
        return plot.cursor_label.text()

    def zoom(self, plot, x, notches, keys=NO_KEY):
        for _ in range(notches):
            place = QPointF(plot.pixel(x), plot.view.sceneBoundingRect().center().y())
            screen = QPointF(plot.mapToGlobal(place.toPoint()))
            turn = (QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, keys)
            wheel = QWheelEvent(place, screen, *turn, Qt.ScrollPhase.NoScrollPhase, False)
            QApplication.sendEvent(plot.viewport(), wheel)
            QApplication.processEvents()

    def drawn(self, plot, name):
        self.until(lambda: name in plot.lines)  # the side plots are drawn less often
        line = plot.lines[name]
        assert line in plot.layers.lines
        return line.points


def _fill_in(dialog, value):
    if isinstance(dialog, QFileDialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(os.fspath(value))
        dialog.accept()
    elif callable(value):
        value(dialog)
    else:
        dialog.button(getattr(QMessageBox.StandardButton, value)).click()


@pytest.fixture
def open_window(qtbot):
    """Opens windows on a short, fast simulation unless told otherwise."""
    opened = []

    def open_one(
        source="simulate", *, start=True, files=(), out=None, record=None, demo=False, **values
    ):
        quick = QUICK if source == "simulate" else {}
        settings = presets.update(Settings(), **quick | values)
        main = application.open_window(source, settings, files, record, out, demo=demo)
        if not start:
            main.runner.stop()
        opened.append(main)
        main.activateWindow()
        qtbot.waitExposed(main)
        return Hands(qtbot, main)

    yield open_one
    for main in opened:
        main.finish()
        main.deleteLater()
    qtbot.wait(1)


@pytest.fixture
def idle(open_window):
    """A window with no run, to show made-up snapshots in."""
    return open_window(start=False)


@pytest.fixture
def running(open_window):
    """A window that has found the stepped path."""
    hands = open_window()
    hands.listen(3)
    return hands


@pytest.fixture
def snapshot_of():
    """Makes a snapshot at 8 kHz from known taps, the first of which lies at lag 80."""

    def make(taps, algorithms=("auto",), *, truth=None, result=None, **fields):
        taps, seconds = np.asarray(taps, np.float32), np.linspace(0.1, 5, 50)
        hz = np.linspace(0, 4000, 81)
        bands = Bands(hz, 1 - hz / 8000, hz <= 2000, np.where(hz <= 2000, 1e-3, 1.0))
        facts = {"delay": 80.0 + np.argmax(abs(taps)), "polarity": 1} | (result or {})
        traces = tuple(
            Trace(
                Result(8000, name, taps / (rank + 1), 80, bands, erle_db=30.0 - rank, **facts),
                Curve(seconds, -40 - 4 * seconds + rank),
                None if truth is None else Curve(seconds, -6 * seconds + rank),
            )
            for rank, name in enumerate(algorithms)
        )
        known = {
            "source": "live" if truth is None else "simulate",
            "settings": Settings(algorithm=algorithms[0], compare=algorithms[1:]),
            "state": "finished",
            "microphone_power": Curve(seconds, np.full(50, -35.0)),
            "true_path": None if truth is None else Response(truth, 8000, 80),
        }
        return Snapshot(samplerate=8000, seconds=5.0, traces=traces, **known | fields)

    return make
