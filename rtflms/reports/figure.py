"""report.png: the taps, the frequency response and the error power on one page.

Every run with `--out` waits for this. So each curve is cut down to its pixels first.
"""

import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis import Curve, Response, frequency_response
from ..analysis.trace import Trace
from ..engine.snapshot import Mark, Snapshot
from ..files.traces import trace_of
from .page import (
    COLOURS,
    FAINT,
    GREY,
    LINE_HEIGHT,
    MARGIN_DB,
    PLOT_WIDTH,
    WARNING,
    fit_height,
    label,
    label_frequencies,
    new_page,
    save,
)
from .plotting import envelope, mean_power
from .spectra import RESPONSE_RANGE_DB, SMOOTHING, draw_distortion, draw_magnitude
from .wording import describe, remarks

_MARK_CHARACTERS = 40
_POWER_PIXELS = 3
_DECAY_RANGE_DB, _POWER_RANGE_DB = 90, 130
_LEAST_SECONDS = 0.001  # a sound card's run can be exported before its first block


def save_figure(snapshot: Snapshot, file: Path, calibration: Curve | None = None) -> None:
    """Draw a run's results as a PNG."""
    save(partial(draw, snapshot, calibration), file)


def draw(snapshot: Snapshot, calibration: Curve | None = None) -> Figure:
    """The page: the taps, the taps in dB, the response, the error power and any harmonics."""
    facts, result = describe(snapshot), snapshot.traces[0].result
    title = f"Delay {facts.pop('Delay')}" if "Delay" in facts else "No echo path found"
    if calibration:
        facts["Calibration"] = calibration.name
    trace = trace_of(result, result.algorithm, calibration)
    page, plots = new_page(title, facts, remarks(snapshot), 5 if result.harmonics else 4)
    _draw_taps(plots[0], plots[1], snapshot)
    _draw_response(plots[2], snapshot, trace)
    _draw_power(plots[3], snapshot)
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


def _draw_power(axes: Axes, snapshot: Snapshot) -> None:
    curves = [
        (trace.error_power, colour, trace.result.algorithm)
        for trace, colour in zip(snapshot.traces, COLOURS, strict=False)
    ]
    if microphone := snapshot.microphone_power:
        curves.append((microphone, GREY, "microphone"))
    end = max(snapshot.seconds, _LEAST_SECONDS)
    _draw_marks(axes, snapshot.marks, end)
    width, levels = _POWER_PIXELS * end / PLOT_WIDTH, np.zeros(0)
    for curve, colour, name in reversed(curves):  # so that the main one lies on top
        seconds, db = mean_power(curve.seconds, curve.db.astype(float), width)
        axes.plot(seconds, db, color=colour, label=name)
        levels = np.append(levels, db)
    axes.set(xlim=(0, end), ylim=(-100, 0))
    if len(levels):
        fit_height(axes, levels, _POWER_RANGE_DB)
    label(axes, "Error power", "Time (s)", "Power (dBFS)")


def _draw_marks(axes: Axes, marks: Sequence[Mark], end: float) -> None:
    """A line at each, and up the line its text, where the one before has left room."""
    place = axes.get_xaxis_transform()
    colours = [FAINT if mark.kind == "setting" else WARNING for mark in marks]
    axes.vlines([mark.seconds for mark in marks], 0, 1, colours, transform=place, linewidth=0.8)
    free_from, room = 0.0, LINE_HEIGHT * end / PLOT_WIDTH
    for mark, colour in zip(marks, colours, strict=True):
        if mark.seconds >= free_from:
            text = textwrap.shorten(mark.text, _MARK_CHARACTERS, placeholder="…")
            # Curves leap just after a mark, so its text stands before it.
            at = mark.seconds + 0.7 * (-room if mark.seconds > 2 * room else room)
            words: dict[str, Any] = {"size": 13, "color": colour, "ha": "center", "va": "center"}
            axes.text(at, 0.5, text, rotation=90, transform=place, **words)
            free_from = mark.seconds + 2 * room
