"""report.png: the taps, the frequency response and the error power on one page.

Every run with `--out` waits for this. So each curve is cut down to its pixels first.
"""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis import Curve, Response, frequency_response
from ..analysis.trace import Trace
from ..engine.snapshot import Snapshot
from ..files.traces import trace_of
from . import paths_figure
from .measurements import Calibration, calibration_of
from .page import (
    COLOURS,
    GREY,
    MARGIN_DB,
    PLOT_WIDTH,
    fit_height,
    label,
    label_frequencies,
    new_page,
    save,
)
from .plotting import envelope
from .power import draw_power
from .spectra import RESPONSE_RANGE_DB, SMOOTHING, draw_distortion, draw_magnitude
from .wording import describe, remarks

_DECAY_RANGE_DB = 90


def save_figure(snapshot: Snapshot, file: Path, calibration: Calibration = None) -> None:
    """Draw a run's results as a PNG."""
    if snapshot.layout.paths > 1:
        save(partial(paths_figure.draw, snapshot, calibration), file)
    else:
        curve = calibration_of(snapshot.layout.microphones[0], calibration)
        save(partial(draw, snapshot, curve), file)


def draw(snapshot: Snapshot, calibration: Curve | None = None) -> Figure:
    """One path's page: the taps, the taps in dB, the response, the error and any harmonics."""
    facts, result = describe(snapshot), snapshot.traces[0].result
    title = f"Delay {facts.pop('Delay')}" if "Delay" in facts else "No echo path found"
    if calibration:
        facts["Calibration"] = calibration.name
    trace = trace_of(result, result.algorithm, calibration)
    page, plots = new_page(title, facts, remarks(snapshot), 5 if result.harmonics else 4)
    _draw_taps(plots[0], plots[1], snapshot)
    _draw_response(plots[2], snapshot, trace)
    errors = [
        (one.error_power, colour, one.result.algorithm)
        for one, colour in zip(snapshot.traces, COLOURS, strict=False)
    ]
    draw_power(plots[3], snapshot, errors, [snapshot.microphone_power])
    if result.harmonics:
        draw_distortion(plots[4], trace)
    return page


def _draw_taps(linear: Axes, decay: Axes, snapshot: Snapshot) -> None:
    result = snapshot.traces[0].result
    ms, length = 1000 / result.samplerate, len(result.impulse_response)
    paths = [(result.response, COLOURS[0], result.algorithm, 1.2)]
    if truth := snapshot.true_path:
        padded = Response(np.pad(truth.taps, 1), truth.samplerate, truth.offset - 1)
        paths.insert(0, (padded, GREY, "true path", 4))
    peak = max(float(abs(path.taps).max()) for path, *_ in paths) or 1.0
    for path, colour, name, width in paths:
        # An envelope needs two taps, so the last is given twice.
        lags = path.offset + np.append(np.arange(len(path.taps)), len(path.taps) - 0.5)
        taps = np.append(path.taps, path.taps[-1]).astype(float)
        lags, ends = envelope(lags, taps, max(length / PLOT_WIDTH, 1))
        level = 20 * np.log10(np.maximum(abs(ends).reshape(-1, 2).max(axis=1), peak * 1e-10))
        linear.plot(ms * lags, ends, color=colour, label=name, linewidth=width)
        decay.plot(ms * lags[::2], level, color=colour, label=name, linewidth=width)
    for axes in (linear, decay):
        axes.set_xlim(ms * (result.offset - length / 100), ms * (result.offset + 1.01 * length))
    top_db = 20 * np.log10(peak) + MARGIN_DB
    decay.set_ylim(top_db - _DECAY_RANGE_DB, top_db)
    label(linear, "Taps", "Lag (ms)", "Gain")
    label(decay, "Taps in dB", "Lag (ms)", "Gain (dB)")


def _draw_response(axes: Axes, snapshot: Snapshot, trace: Trace) -> None:
    axes.set_ylim(-RESPONSE_RANGE_DB, 10)
    if truth := snapshot.true_path:
        hz, true_db, _ = frequency_response(truth, SMOOTHING)
        axes.plot(np.log10(hz), true_db, color=GREY, label="true path", linewidth=4)
    result = snapshot.traces[0].result
    if result.delay is not None:
        fit_height(axes, draw_magnitude(axes, trace, COLOURS[0], ribbon=True), RESPONSE_RANGE_DB)
    label_frequencies(axes, f"Response, 1/{SMOOTHING} octave", "Gain (dB)", result.samplerate / 2)
