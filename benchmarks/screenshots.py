"""Draws the manual's pictures of jobs in the window: python -m benchmarks.screenshots [FOLDER]

Each trace is measured by a simulated run in the window itself.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from scipy import signal

from rtflms.settings import Settings

RATE = 48000
_IMAGES = Path(__file__).parents[1] / "docs" / "images"


def _loudspeaker(low_hz: float, high_hz: float, delay_ms: float) -> np.ndarray:
    """A band between fourth-order Linkwitz-Riley slopes."""
    ends = (("highpass", low_hz), ("lowpass", high_hz))
    halves = [signal.butter(2, hz, kind, fs=RATE, output="sos") for kind, hz in ends]
    impulse = signal.unit_impulse(RATE // 4, round(delay_ms * RATE / 1000))
    return signal.sosfilt(np.vstack(2 * halves), impulse)


def _in_room(taps: np.ndarray, seed: int, level: float) -> np.ndarray:
    """With a floor's reflection after 6 ms, and a tail that takes 0.5 s to fall by 60 dB."""
    rng, lags = np.random.default_rng(seed), np.arange(round(0.6 * RATE))
    room = level * rng.standard_normal(len(lags)) * 10 ** (-6 * lags / RATE) * (lags > RATE / 120)
    room[[0, round(0.006 * RATE) + 10 * seed]] = 1, min(30 * level, 0.5)
    return 0.5 * signal.fftconvolve(taps, room)[: len(lags)]


class _User:
    def __init__(self, folder: Path, size: tuple[int, int]) -> None:
        from rtflms_gui.application import open_window

        settings = Settings(seconds=14, change_at=8, compare=("nlms",))
        self.window: Any = open_window("simulate", settings, remember=False)
        self.window.runner.stop()
        self.window.resize(*size)
        self._folder = folder

    def until(self, done: Callable[[], object]) -> None:
        from PySide6.QtWidgets import QApplication

        settled = time.monotonic() + 0.3
        while not done() or time.monotonic() < settled:
            QApplication.processEvents()
            time.sleep(0.005)

    def press(self, key: str) -> None:
        self.window.tick()
        self.window.menus.actions[key].trigger()

    def measure(self, name: str, taps: np.ndarray) -> None:
        soundfile.write(file := self._folder / f"{name}.wav", taps, RATE, "FLOAT")
        self.window.plan.edit("path", str(file))
        self.press("start")
        self.until(lambda: not self.window.runner.active)
        self.press("keep")
        self.window.work.rename(self.window.work.current, name)

    def select(self, *numbers: int) -> None:
        self.window.work.select(numbers)


def _jobs(user: _User) -> Iterator[str]:
    """Do each job, and yield its picture's name."""
    window = user.window
    legend, response = window.display.legend, window.display.tabs.response
    scale = window.display.taps.plot.scale_switch.buttons
    scale["dB"].click()
    user.press("start")
    user.until(lambda: not window.runner.active)
    yield "room"
    scale["Linear"].click()
    window.plan.adopt(Settings(seconds=6, speed=100, delay=0, snr=55))
    user.measure("Main", _in_room(_loudspeaker(80, 19000, 9), 1, 0.002))
    user.measure("Subwoofer", _in_room(-_loudspeaker(15, 80, 5), 2, 0.002))
    for name in ("auto", "True path"):
        legend.toggled.emit(name)
    user.select(1, 2)
    user.press("align")
    user.press("fill")
    yield "align"
    user.press("clear")
    window.banner.clear()
    window.work.set_markers([])
    for seat in (1, 2, 3):
        user.measure(f"Seat {seat}", _in_room(_loudspeaker(40, 18000, 7 + seat), seat, 0.02))
    user.select(1, 2, 3)
    user.press("power-average")
    for part in response.tools.parts[1:]:
        part.setChecked(False)
    response.options.setCurrentText("1/6 octave")
    yield "seats"
    user.select(1)
    user.press("room")
    user.until(lambda: window.display.tabs.room.room)
    yield "room-figures"
    for part in response.tools.parts:
        part.setChecked(True)
    user.press("response")
    user.press("clear")
    user.measure("Loudspeaker", _in_room(_loudspeaker(60, 16000, 3), 0, 0.015))
    user.press("gate")
    yield "gate"
    user.press("clear")
    legend.toggled.emit("True path")
    window.plan.adopt(Settings(path="array", seconds=8, speed=4))
    user.press("start")
    user.until(lambda: not window.runner.active)
    window.display.choice.choose([(1, 1), (1, 4), (2, 4)])
    window.display.taps.plot.view.following[0] = False
    window.display.taps.plot.view.setXRange(10, 20)
    yield "paths"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=_IMAGES)
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720))
    options = parser.parse_args()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from rtflms_gui.documents import save_picture

    with tempfile.TemporaryDirectory() as scratch:
        user = _User(Path(scratch), tuple(options.size))
        for name in _jobs(user):
            user.until(lambda: True)
            save_picture(user.window, options.folder / f"window-{name}.png")
        user.window.finish()


if __name__ == "__main__":
    main()
