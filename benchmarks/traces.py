"""Analysis and kept traces, from Python, the command line and the window:
python -m benchmarks.traces

The window is drawn off screen, at 1920 by 1080, and its frames are timed by processor time.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from rtflms import Response, analysis
from rtflms.analysis.gate import Gate
from rtflms.analysis.trace import Trace, joined
from rtflms.files.project import Project, read_project, write_project

from .measure import Row, as_installed, print_table

RATE, TRACES = 48000, 8
LENGTHS = (4096, 65_536, 1 << 20)
_FRAMES = 40


def rows() -> Iterator[Row]:
    """Yield the figures for each length, and then the window's."""
    with tempfile.TemporaryDirectory() as folder:
        for taps in LENGTHS:
            yield from _analysis_rows(_traces(taps), Path(folder) / f"{taps}.rtflms")
    yield from _window_rows(_traces(LENGTHS[1]))


def _traces(taps: int) -> tuple[Trace, ...]:
    """Noise that falls by 80 dB."""
    noise = np.random.default_rng(0).standard_normal((TRACES, taps), np.float32)
    noise *= np.geomspace(0.05, 5e-6, taps)
    return joined((), [Trace("Seat", Response(row, RATE, 50 * n)) for n, row in enumerate(noise)])


def _ms(
    job: Callable[[], object], runs: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The median, after one run that loads whatever it needs."""
    times = []
    for _ in range(runs + 1):
        began = clock()
        job()
        times.append(clock() - began)
    return 1000 * statistics.median(times[1:])


def _analysis_rows(traces: tuple[Trace, ...], file: Path) -> Iterator[Row]:
    one, other = traces[0].whole, traces[1].whole
    microphone = analysis.Curve(np.array([20.0, 20000]), np.array([-2.0, 3]))
    command = [sys.executable, "-m", "rtflms", "analyse", file, "--json"]
    jobs = {
        "align": partial(analysis.align, one, other),
        "calibrate": partial(one.calibrated, microphone),
        "a window of 15 cycles": partial(analysis.windowed, one, 15),
        "room, in octaves": partial(analysis.room, one),
        "save eight as a project": partial(write_project, Project(traces), file),
        "open it": partial(read_project, file),
        "`rtflms analyse` on it": partial(subprocess.check_output, command, env=as_installed()),
    }
    for name, job in jobs.items():
        yield Row(f"{len(one.taps):,} taps: {name}", _ms(job, 1 if "analyse" in name else 3), "ms")


def _window_rows(traces: tuple[Trace, ...]) -> Iterator[Row]:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

    from rtflms.settings import Settings
    from rtflms_gui.application import open_window

    window = open_window("simulate", Settings(), remember=False)
    window.runner.stop()
    window.resize(1920, 1080)
    display, work, steps = window.display, window.work, count()
    work.add("", traces)

    def pan(*plots: object) -> None:
        step = (-1) ** next(steps) / 100
        for plot in plots:
            plot.view.following[0] = False
            plot.view.translateBy(x=step * np.ptp(plot.view.viewRange()[0]))

    def drag_gate() -> None:
        gate = Gate(0, 20 + next(steps) % 9)
        work.edit("gate", work.current, lambda trace: replace(trace, gate=gate))

    def rate(name: str, move: Callable[[], object]) -> Row:
        def frame() -> None:
            move()
            QApplication.processEvents()

        title = f"Window, eight kept traces of {LENGTHS[1]:,} taps: {name}"
        return Row(title, 1000 / _ms(frame, _FRAMES, time.process_time), "frames a second", ">= 60")

    yield rate("redrawing, as in a run", display.draw_curves)
    yield rate("panning the taps", partial(pan, display.taps.plot))
    yield rate("dragging a gate", drag_gate)
    display.fill(display.tabs)
    yield rate("panning the response, at full size", partial(pan, *display.tabs.response.plots))
    window.finish()


if __name__ == "__main__":
    sys.exit(not print_table(rows()))
