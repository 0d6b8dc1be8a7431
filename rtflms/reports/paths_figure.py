"""report.png for several paths: their delays, arrivals and responses, and the error power."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..engine.snapshot import Snapshot
from .measurements import Calibration, calibration_names, path_traces
from .page import (
    COLOURS,
    FAINT,
    PLOT_WIDTH,
    WARNING,
    fit_height,
    label,
    label_frequencies,
    new_page,
)
from .plotting import envelope
from .power import draw_power
from .spectra import RESPONSE_RANGE_DB, SMOOTHING, draw_magnitude
from .wording import describe, remarks

# The arrivals are shown from this long before the first to this long after the last.
_BEFORE_MS, _AFTER_MS = 2.0, 15.0
# Pale enough for black text at the strongest level, and white this far below it.
_LEVEL_RANGE_DB, _LEVEL_HEADROOM_DB = 30, 30
# A cell has room for its level only with this few microphones.
_MOST_ROWS_WITH_LEVELS = 6
_MOST_KEYS = 4


def draw(snapshot: Snapshot, calibration: Calibration = None) -> Figure:
    """The page. A colour is a loudspeaker, but in the error power a microphone."""
    facts = describe(snapshot)
    title = f"Paths found: {facts.pop('Paths')}"
    if names := calibration_names(snapshot, calibration):
        facts["Calibration"] = names
    page, plots = new_page(title, facts, remarks(snapshot), 4)
    colours = dict(zip(snapshot.layout.loudspeakers, (*COLOURS, FAINT), strict=False))
    _draw_grid(plots[0], snapshot)
    _draw_arrivals(plots[1], snapshot, colours)
    _draw_responses(plots[2], snapshot, calibration, colours)
    first = snapshot.paths[: len(snapshot.layout.microphones)]
    curves = [
        (path.traces[0].error_power, colour, f"mic {path.microphone}" * (len(first) <= _MOST_KEYS))
        for path, colour in zip(first, cycle(COLOURS), strict=False)
    ]
    draw_power(plots[3], snapshot, curves, [path.microphone_power for path in first])
    return page


def _draw_grid(axes: Axes, snapshot: Snapshot) -> None:
    loudspeakers, microphones = snapshot.layout
    levels = np.full((len(microphones), len(loudspeakers)), np.nan)
    roomy = len(microphones) <= _MOST_ROWS_WITH_LEVELS
    for path in snapshot.paths:
        row, column = microphones.index(path.microphone), loudspeakers.index(path.loudspeaker)
        text, inverted = "no path", path.result.polarity < 0
        if path.delay_ms is not None and (level := path.level_db) is not None:
            levels[row, column] = level
            text = f"{path.delay_ms:.3f}" + f"\n{level:.1f} dB" * roomy + " inv." * inverted
        ink, weight = "black" if path.found else WARNING, "bold" if inverted else "normal"
        axes.text(column, row, text, size=13, color=ink, weight=weight, ha="center", va="center")
    top = np.nanmax(levels, initial=-200)
    limits = top - _LEVEL_RANGE_DB, top + _LEVEL_HEADROOM_DB
    axes.imshow(levels, "Blues", aspect="auto", interpolation="nearest", clim=limits)
    axes.set_xticks(range(len(loudspeakers)), map(str, loudspeakers))
    axes.set_yticks(range(len(microphones)), map(str, microphones))
    axes.grid(False)
    label(axes, "Delay (ms), shaded by level", "Speaker", "Mic")


def _draw_arrivals(axes: Axes, snapshot: Snapshot, colours: dict[int, str]) -> None:
    """A lane for each microphone, all at one scale."""
    paths, rate = snapshot.paths, snapshot.traces[0].result.samplerate
    delays = [path.delay_ms for path in paths if path.delay_ms is not None] or [0.0]
    ends_ms = min(delays) - _BEFORE_MS, max(delays) + _AFTER_MS
    lags = range(*(round(ms * rate / 1000) for ms in ends_ms))
    peak = max(float(abs(path.result.impulse_response).max()) for path in paths) or 1.0
    microphones = snapshot.layout.microphones
    for path in paths:
        taps = path.result.response.over(lags)
        x, y = np.array(lags, float), 0.8 * taps / peak
        if len(lags) > 2 * PLOT_WIDTH:
            x, y = envelope(x, y, len(lags) / PLOT_WIDTH)
        lane = microphones.index(path.microphone)
        name = f"speaker {path.loudspeaker}" * (not lane and len(colours) <= _MOST_KEYS)
        axes.plot(1000 * x / rate, y - lane, c=colours[path.loudspeaker], label=name, linewidth=1.2)
    axes.set_yticks(-np.arange(len(microphones)), map(str, microphones))
    axes.set(xlim=ends_ms, ylim=(0.1 - len(microphones), 0.9))
    label(axes, "First arrivals", "Lag (ms)", "Mic")


def _draw_responses(
    axes: Axes, snapshot: Snapshot, calibration: Calibration, colours: dict[int, str]
) -> None:
    axes.set_ylim(-RESPONSE_RANGE_DB, 10)
    traces = zip(snapshot.paths, path_traces(snapshot, calibration), strict=True)
    levels = [
        draw_magnitude(axes, trace, colours[path.loudspeaker], name="")
        for path, trace in traces
        if path.found
    ]
    if levels:
        fit_height(axes, np.concatenate(levels), RESPONSE_RANGE_DB)
    top_hz = snapshot.traces[0].result.samplerate / 2
    label_frequencies(axes, f"Response, 1/{SMOOTHING} octave", "Gain (dB)", top_hz)
