"""Run by test_window_process: measures the JACK loopback in a window, then loses the server.

It prints a line of JSON for each thing that it saw.
"""

import json
import time

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from rtflms.engine import leave
from rtflms.settings import Settings
from rtflms_gui.application import open_window

window = open_window("simulate", Settings(path="steps", speed=8.0))
display, runner = window.display, window.runner


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, window.banner.text.text()
        QApplication.processEvents()
        time.sleep(0.005)


def click(widget):
    until(widget.isEnabled)
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)


def start(source_key):
    QTest.keyClick(window.menus.source.combo, source_key)
    until(lambda: not runner.active)
    if window.plan.source == "live":
        for side in ("input", "output"):
            combo = window.panel.editors[side].combo
            until(lambda combo=combo: combo.count() > 1)
            QTest.keyClicks(combo, "system")
    window.tick()
    click(window.menus.toolbar.widgetForAction(window.menus.actions["start"]))
    until(lambda: display.snapshot.state == "running")


def report(**more):
    lags, taps = display.taps.plot.lines["auto"].points
    snapshot = display.snapshot
    seen = {
        "platform": QApplication.platformName(),
        "input": snapshot.settings.input,
        "peak": [float(lags[np.argmax(abs(taps))]), float(taps.max())],
        "delay": display.tiles.delay.detail.text(),
        "curves": list(display.power.error.lines),
        "lost_frames": snapshot.lost_frames,
        "message": window.banner.text.text(),
    }
    print(json.dumps(seen | more), flush=True)


start(Qt.Key.Key_Up)
click(display.taps.unit.buttons["Samples"])
until(lambda: display.snapshot.seconds > 2)
QTest.keyClick(window.panel.editors["compare"].boxes["nlms"], Qt.Key.Key_Space)
until(lambda: display.snapshot.seconds > 4 and len(display.snapshot.traces) == 2)
display.taps.plot.view.following[0] = False
display.taps.plot.view.setXRange(400, 600)
report()

until(lambda: not runner.active)
report()

start(Qt.Key.Key_Down)
until(lambda: display.snapshot.seconds > 2)
window.menus.actions["fit"].trigger()
report()
window.finish()
leave(0)
