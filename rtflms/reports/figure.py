"""report.png: the taps, the frequency response and the error power on one page.

Every run with `--out` waits for this. So the layout is fixed, with nothing drawn only to be
measured, and each curve is cut down to its pixels first.
"""

import textwrap
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis import Response, frequency_response
from ..analysis.uncertainty import measured_at, ribbon_db, uncertainty_db
from ..dsp.arrays import Samples
from ..engine.snapshot import Curve, Mark, Snapshot
from .plotting import envelope, mean_power
from .wording import describe, remarks

# From Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")
_FAINT, _GREY, _WARNING, _RULE = "#5f5f5f", "#b8b8b8", "#9a4400", "#e2e2e2"
_RIBBON_OPACITY, _FADED_OPACITY = 0.3, 0.3

# In pixels, and at this resolution a point is a pixel. The page grows to fit its findings.
_DPI = 72
_PAGE_WIDTH, _PLOT_WIDTH, _PLOT_HEIGHT = 1600, 660, 330
_COLUMNS_LEFT = (115, 905)
_ROW_HEIGHT, _HEAD_HEIGHT, _LINE_HEIGHT = 435, 115, 24
_LINE_CHARACTERS, _MARK_CHARACTERS = 165, 40
_POWER_PIXELS = 3
_STYLE = {
    "font.size": 15,
    "axes.edgecolor": _RULE,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 13,
    "axes.titlesize": 19,
    "axes.titley": 1.0,
    "grid.color": _RULE,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.0,
    "legend.fontsize": 13,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.4,
    "text.parse_math": False,  # a feature's file name may hold dollar signs
    "xtick.bottom": False,
    "xtick.labelcolor": _FAINT,
    "ytick.left": False,
    "ytick.labelcolor": _FAINT,
}

_SMOOTHING = 12  # a twelfth of an octave
_LOWEST_HZ = 20
_DECAY_RANGE_DB, _RESPONSE_RANGE_DB, _POWER_RANGE_DB = 90, 70, 130
_MARGIN_DB = 5
_LEAST_SECONDS = 0.001  # a sound card's run can be exported before its first block

# matplotlib has one style for all threads, and the window may export while it saves a run.
_drawing = threading.Lock()


def save_figure(snapshot: Snapshot, file: Path) -> None:
    """Draw a run's results as a PNG, whatever style the user's matplotlibrc sets."""
    with _drawing, style.context(["default", _STYLE]):
        draw(snapshot).savefig(file, format="png", pil_kwargs={"compress_level": 2})


def draw(snapshot: Snapshot) -> Figure:
    """The page. Its axes hold the taps, the taps in dB, the response and the error power."""
    facts = describe(snapshot)
    title = f"Delay {facts.pop('Delay')}" if "Delay" in facts else "No echo path found"
    lines = _head_lines(facts, remarks(snapshot))
    top = _HEAD_HEIGHT + _LINE_HEIGHT * len(lines)
    height = top + 2 * _ROW_HEIGHT - 35
    page = Figure((_PAGE_WIDTH / _DPI, height / _DPI), _DPI)
    margin = _COLUMNS_LEFT[0] / _PAGE_WIDTH
    page.text(margin, 1 - 52 / height, title, size=28)
    for row, (text, colour) in enumerate(lines):
        page.text(margin, 1 - (86 + _LINE_HEIGHT * row) / height, text, size=16, color=colour)
    size = _PLOT_WIDTH / _PAGE_WIDTH, _PLOT_HEIGHT / height
    taps, decay, response, power = (
        page.add_axes((left / _PAGE_WIDTH, 1 - (upper + _PLOT_HEIGHT) / height, *size))
        for upper in (top, top + _ROW_HEIGHT)
        for left in _COLUMNS_LEFT
    )
    _draw_taps(taps, decay, snapshot)
    _draw_response(response, snapshot)
    _draw_power(power, snapshot)
    return page


def _head_lines(facts: dict[str, str], notes: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The lines under the title, each with its colour."""
    unbroken = (f"{label} {fact}".replace(" ", "\xa0") for label, fact in facts.items())
    texts = [("  ·  ".join(unbroken), _FAINT)]
    texts += [(f"{code}: {message}", _WARNING) for code, message in notes]
    return [
        (line, colour) for text, colour in texts for line in textwrap.wrap(text, _LINE_CHARACTERS)
    ]


def _draw_taps(linear: Axes, decay: Axes, snapshot: Snapshot) -> None:
    result = snapshot.traces[0].result
    ms, length = 1000 / result.samplerate, len(result.impulse_response)
    paths = [(result.response, _COLOURS[0], result.algorithm, 1.2)]
    if truth := snapshot.true_path:
        padded = Response(np.pad(truth.taps, 1), truth.samplerate, truth.offset - 1)
        paths.insert(0, (padded, _GREY, "true path", 4))
    peak = max(float(abs(path.taps).max()) for path, *_ in paths) or 1.0
    for path, colour, label, width in paths:
        # An envelope needs two taps, so the last is given twice.
        lags = path.offset + np.append(np.arange(len(path.taps)), len(path.taps) - 0.5)
        taps = np.append(path.taps, path.taps[-1]).astype(float)
        lags, ends = envelope(lags, taps, max(length / _PLOT_WIDTH, 1))
        level = 20 * np.log10(np.maximum(abs(ends).reshape(-1, 2).max(axis=1), peak * 1e-10))
        linear.plot(ms * lags, ends, color=colour, label=label, linewidth=width)
        decay.plot(ms * lags[::2], level, color=colour, label=label, linewidth=width)
    for axes in (linear, decay):
        axes.set_xlim(ms * (result.offset - length / 100), ms * (result.offset + 1.01 * length))
    top_db = 20 * np.log10(peak) + _MARGIN_DB
    decay.set_ylim(top_db - _DECAY_RANGE_DB, top_db)
    _label(linear, "Taps", "Lag (ms)", "Gain")
    _label(decay, "Taps in dB", "Lag (ms)", "Gain (dB)")


def _draw_response(axes: Axes, snapshot: Snapshot) -> None:
    result = snapshot.traces[0].result
    hz, db, _ = frequency_response(result.response, _SMOOTHING, result.delay)
    x = np.log10(hz)  # a logarithmic axis would lay out some forty minor ticks
    axes.set_ylim(-_RESPONSE_RANGE_DB, 10)
    if truth := snapshot.true_path:
        true_db = frequency_response(truth, _SMOOTHING)[1]
        axes.plot(x, true_db, color=_GREY, label="true path", linewidth=4)
    if result.delay is not None:
        bands, colour = result.bands, _COLOURS[0]
        good = measured_at(hz, bands.frequencies_hz, bands.measured)
        error_db = uncertainty_db(hz, bands.frequencies_hz, bands.uncertainty, _SMOOTHING)
        lower, upper = ribbon_db(db, error_db)
        ribbon: dict[str, Any] = {"color": colour, "linewidth": 0}
        axes.plot(x, np.where(good, db, np.nan), color=colour, label=result.algorithm)
        axes.fill_between(
            x, lower, upper, good, alpha=_RIBBON_OPACITY, label="uncertainty", **ribbon
        )
        if not good.all():
            # One point wider on each side, to meet the measured part.
            faded = np.convolve(~good, np.ones(3), "same") > 0
            axes.fill_between(
                x, lower, upper, faded, alpha=_RIBBON_OPACITY * _FADED_OPACITY, **ribbon
            )
            axes.plot(x, db, color=colour, alpha=_FADED_OPACITY, label="not measured")
        _fit_height(axes, db[good] if good.any() else db, _RESPONSE_RANGE_DB)
    ticks = np.outer(10 ** np.arange(1, 6), (1, 2, 5)).ravel()
    ticks = ticks[(ticks >= _LOWEST_HZ) & (ticks <= result.samplerate / 2)]
    axes.set_xticks(np.log10(ticks), [f"{f // 1000}k" if f >= 1000 else f"{f}" for f in ticks])
    axes.set_xlim(np.log10(_LOWEST_HZ), np.log10(result.samplerate / 2))
    _label(axes, f"Response, 1/{_SMOOTHING} octave", "Frequency (Hz)", "Gain (dB)")


def _draw_power(axes: Axes, snapshot: Snapshot) -> None:
    curves: list[tuple[Curve, str, str]] = [
        (trace.error_power, colour, trace.result.algorithm)
        for trace, colour in zip(snapshot.traces, _COLOURS, strict=False)
    ]
    if microphone := snapshot.microphone_power:
        curves.append((microphone, _GREY, "microphone"))
    end = max(snapshot.seconds, _LEAST_SECONDS)
    _draw_marks(axes, snapshot.marks, end)
    width, levels = _POWER_PIXELS * end / _PLOT_WIDTH, np.zeros(0)
    for curve, colour, label in reversed(curves):  # so that the main one lies on top
        seconds, db = mean_power(curve.seconds, curve.db.astype(float), width)
        axes.plot(seconds, db, color=colour, label=label)
        levels = np.append(levels, db)
    axes.set(xlim=(0, end), ylim=(-100, 0))
    if len(levels):
        _fit_height(axes, levels, _POWER_RANGE_DB)
    _label(axes, "Error power", "Time (s)", "Power (dBFS)")


def _draw_marks(axes: Axes, marks: Sequence[Mark], end: float) -> None:
    """A line at each, and up the line its text, where the one before has left room."""
    place = axes.get_xaxis_transform()
    colours = [_FAINT if mark.kind == "setting" else _WARNING for mark in marks]
    axes.vlines([mark.seconds for mark in marks], 0, 1, colours, transform=place, linewidth=0.8)
    free_from, room = 0.0, _LINE_HEIGHT * end / _PLOT_WIDTH
    for mark, colour in zip(marks, colours, strict=True):
        if mark.seconds >= free_from:
            text = textwrap.shorten(mark.text, _MARK_CHARACTERS, placeholder="…")
            # Curves leap just after a mark, so its text stands before it.
            at = mark.seconds + 0.7 * (-room if mark.seconds > 2 * room else room)
            words: dict[str, Any] = {"size": 13, "color": colour, "ha": "center", "va": "center"}
            axes.text(at, 0.5, text, rotation=90, transform=place, **words)
            free_from = mark.seconds + 2 * room


def _fit_height(axes: Axes, db: Samples, most_range_db: float) -> None:
    top = float(db.max())
    axes.set_ylim(max(float(db.min()), top - most_range_db) - _MARGIN_DB, top + _MARGIN_DB)


def _label(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -34 / _PLOT_HEIGHT)
    axes.yaxis.set_label_coords(-72 / _PLOT_WIDTH, 0.5)
    if count := len(axes.get_legend_handles_labels()[0]):
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1.01), ncols=count)
