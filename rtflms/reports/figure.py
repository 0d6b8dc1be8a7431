"""report.png: the taps, the frequency response and the error power on one page."""

import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..dsp.arrays import Samples
from ..engine.snapshot import Curve, Snapshot
from .chart import FAINT_INK, Axis, Chart, Line, Page
from .plotting import envelope, mean_power
from .response import frequency_response, measured, taps_response
from .wording import describe, remarks

# From Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")
_GREY, _FADED, _WARNING = "#b8b8b8", "#b3d5e8", "#9a4400"

# In pixels. The page grows downwards to fit its findings.
_PAGE_WIDTH, _PLOT_WIDTH, _PLOT_HEIGHT = 1600, 660, 330
_COLUMNS_LEFT = (115, 905)
_ROW_HEIGHT, _HEAD_HEIGHT, _LINE_HEIGHT = 435, 115, 24
_LINE_CHARACTERS = 165
_POWER_PIXELS = 3

_SMOOTHING = 12  # a twelfth of an octave
_DECAY_RANGE_DB, _RESPONSE_RANGE_DB, _POWER_RANGE_DB = 90, 70, 130


def save_figure(snapshot: Snapshot, file: Path) -> None:
    """Draw a run's results as a PNG."""
    facts = describe(snapshot)
    title = f"Delay {facts.pop('Delay')}" if "Delay" in facts else "No echo path found"
    lines = _head_lines(facts, remarks(snapshot))
    top = _HEAD_HEIGHT + _LINE_HEIGHT * len(lines)
    page = Page(_PAGE_WIDTH, top + 2 * _ROW_HEIGHT - 35)
    page.text(_COLUMNS_LEFT[0], 52, title, 28)
    for row, (text, colour) in enumerate(lines):
        page.text(_COLUMNS_LEFT[0], 86 + _LINE_HEIGHT * row, text, 16, colour)
    charts = (*_tap_charts(snapshot), _response_chart(snapshot), _power_chart(snapshot))
    for index, chart in enumerate(charts):
        corner = _COLUMNS_LEFT[index % 2], top + _ROW_HEIGHT * (index // 2)
        page.chart(chart, *corner, _PLOT_WIDTH, _PLOT_HEIGHT)
    page.save(file)


def _head_lines(facts: dict[str, str], notes: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The lines under the title, each with its colour."""
    unbroken = (f"{label} {fact}".replace(" ", "\xa0") for label, fact in facts.items())
    texts = [("  ·  ".join(unbroken), FAINT_INK)]
    texts += [(f"{code}: {message}", _WARNING) for code, message in notes]
    return [
        (line, colour) for text, colour in texts for line in textwrap.wrap(text, _LINE_CHARACTERS)
    ]


def _tap_charts(snapshot: Snapshot) -> tuple[Chart, Chart]:
    result = snapshot.traces[0].result
    ms = 1000 / result.samplerate
    paths = [(result.impulse_response, result.offset, _COLOURS[0], result.algorithm, 1.5)]
    if truth := snapshot.true_path:
        paths.insert(
            0, (np.pad(truth.impulse_response, 1), truth.offset - 1, _GREY, "true path", 4)
        )
    peak = max(float(abs(taps).max()) for taps, *_ in paths) or 1.0
    taps_per_pixel = max(len(result.impulse_response) / _PLOT_WIDTH, 1)
    linear, decay = [], []
    for taps, offset, colour, label, width in paths:
        # An envelope needs two taps, so the last is given twice.
        lags = offset + np.append(np.arange(len(taps)), len(taps) - 0.5)
        lags, ends = envelope(lags, np.append(taps, taps[-1]).astype(float), taps_per_pixel)
        level = 20 * np.log10(np.maximum(abs(ends).reshape(-1, 2).max(axis=1), peak * 1e-10))
        linear.append(Line(ms * lags, ends, colour, label, width))
        decay.append(Line(ms * lags[::2], level, colour, label, width))
    margin = len(result.impulse_response) / 100
    last = result.offset + len(result.impulse_response) - 1
    lag = Axis("Lag (ms)", ms * (result.offset - margin), ms * (last + margin))
    gains = np.concatenate([line.y for line in linear])
    gain = Axis("Gain", min(gains.min(), 0) - 0.06 * peak, max(gains.max(), 0) + 0.06 * peak)
    top_db = 20 * np.log10(peak) + 5
    gain_db = Axis("Gain (dB)", top_db - _DECAY_RANGE_DB, top_db)
    return Chart("Taps", lag, gain, linear), Chart("Taps in dB", lag, gain_db, decay)


def _response_chart(snapshot: Snapshot) -> Chart:
    result = snapshot.traces[0].result
    hz, db, _ = frequency_response(result, _SMOOTHING)
    good = measured(result.bands, hz)
    lines, gain = [], Axis("Gain (dB)", -_RESPONSE_RANGE_DB, 10)
    if truth := snapshot.true_path:
        true_db = taps_response(truth.impulse_response, result.samplerate, _SMOOTHING)[1]
        lines.append(Line(hz, true_db, _GREY, "true path", 4))
    if result.delay is not None:
        if not good.all():
            lines.append(Line(hz, db, _FADED, "not measured", 2))
        lines.append(Line(hz, np.where(good, db, np.nan), _COLOURS[0], result.algorithm, 2))
        gain = _fitted(gain, db[good] if good.any() else db, _RESPONSE_RANGE_DB)
    frequency = Axis("Frequency (Hz)", 20, result.samplerate / 2, log=True)
    return Chart(f"Frequency response, 1/{_SMOOTHING} octave", frequency, gain, lines)


def _power_chart(snapshot: Snapshot) -> Chart:
    def line(curve: Curve, colour: str, label: str) -> Line:
        width = _POWER_PIXELS * snapshot.seconds / _PLOT_WIDTH
        return Line(*mean_power(curve.seconds, curve.db.astype(float), width), colour, label)

    lines = [
        line(trace.error_power, colour, trace.result.algorithm)
        for trace, colour in zip(snapshot.traces, _COLOURS, strict=False)
    ]
    if microphone := snapshot.microphone_power:
        lines.append(line(microphone, _GREY, "microphone"))
    power = Axis("Power (dBFS)", -100, 0)
    if len(levels := np.concatenate([each.y for each in lines])):
        power = _fitted(power, levels, _POWER_RANGE_DB)
    height = np.array([power.low, power.high])
    marks = [
        Line(np.full(2, mark.seconds), height, FAINT_INK, width=0.5) for mark in snapshot.marks
    ]
    return Chart("Error power", Axis("Time (s)", 0, snapshot.seconds), power, marks + lines[::-1])


def _fitted(axis: Axis, db: Samples, most_range_db: float) -> Axis:
    top = float(db.max())
    return replace(axis, low=max(float(db.min()), top - most_range_db) - 5, high=top + 5)
