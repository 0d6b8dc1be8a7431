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
from itertools import count, cycle, product
from pathlib import Path

import numpy as np

from rtflms import Response, analysis
from rtflms.analysis.gate import Gate
from rtflms.analysis.trace import Trace, joined
from rtflms.analysis.uncertainty import Bands
from rtflms.engine import snapshot as engine
from rtflms.engine.snapshot import Snapshot
from rtflms.files.project import Project, read_project, write_project
from rtflms.identification import Result
from rtflms.settings import Layout, Settings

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


def _run(layout: Layout, traces: tuple[Trace, ...]) -> Snapshot:
    """A live run after a minute, whose paths have these taps in turn."""
    hz, seconds = np.linspace(0, RATE / 2, 513), np.linspace(0, 60, 1000)
    bands, paths = Bands(hz, np.ones(len(hz)), hz >= 0, np.full(len(hz), 1e-3)), []
    for ends, trace in zip(product(*layout), cycle(traces)):
        result = Result(RATE, "auto", trace.whole.taps, trace.whole.offset, bands, 50.0, 1)
        error = engine.Curve(seconds, 20 * result.impulse_response[: len(seconds)] - seconds)
        paths.append(engine.EchoPath(*ends, (engine.Trace(result, error, None),), error))
    references, microphones = ((engine.Meter(),) * len(side) for side in layout)
    run = Snapshot("live", Settings(), "running", RATE, 60.0, layout=layout)
    run = replace(run, reference_meters=references, microphone_meters=microphones)
    return run.with_paths(tuple(paths))


def _window_rows(traces: tuple[Trace, ...]) -> Iterator[Row]:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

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

    def rate(name: str, move: Callable[[], object], what: str = "eight kept traces") -> Row:
        def frame() -> None:
            move()
            QApplication.processEvents()

        title = f"Window, {what} of {LENGTHS[1]:,} taps: {name}"
        return Row(title, 1000 / _ms(frame, _FRAMES, time.process_time), "frames a second", ">= 60")

    yield rate("redrawing", display.draw_curves)
    yield rate("panning the taps", partial(pan, display.taps.plot))
    yield rate("dragging a gate", drag_gate)
    display.fill(display.tabs)
    yield rate("panning the response, at full size", partial(pan, *display.tabs.response.plots))
    display.fill(None)
    work.set_traces("", [])
    for layout in (Layout.counted(2, 4), Layout.counted(8, 16)):
        runs = cycle([_run(layout, traces[first:] + traces[:first]) for first in (0, 1)])

        def publish(runs: Iterator[Snapshot] = runs) -> None:
            window.runner.snapshot = next(runs)
            window.tick()

        publish()
        display.choice.choose(list(product(*layout))[:TRACES])
        yield rate("all new in every frame", publish, f"eight out of {layout.paths} paths")
    window.finish()


if __name__ == "__main__":
    sys.exit(not print_table(rows()))
