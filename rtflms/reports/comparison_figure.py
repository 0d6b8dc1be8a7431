"""analysis.png: magnitude and phase on one time axis, decays, and distortion."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..analysis import Room
from ..analysis.trace import Trace
from .distortion import distortion_curves
from .page import COLOURS, fit_height, label, label_frequencies, new_page, save
from .spectra import RESPONSE_RANGE_DB, SMOOTHING, draw_distortion, draw_magnitude

_NAME_CHARACTERS = 30
_DECAY_RANGE_DB = 60
_DECAY_HZ = 1000
# More would hide the plots. The text and the JSON name every trace and every finding.
_MOST_KEYS, _MOST_NOTES = 16, 12


def save_figure(
    traces: Sequence[Trace], reference_ms: float, rooms: Mapping[Trace, Room], file: Path
) -> None:
    """Draw the traces as a PNG."""
    save(partial(draw, traces, reference_ms, rooms), file)


def draw(traces: Sequence[Trace], reference_ms: float, rooms: Mapping[Trace, Room]) -> Figure:
    """The page. Distortion is that of the first trace which has any."""
    colours = dict(zip(traces, cycle(COLOURS), strict=False))
    distorted = [trace for trace in traces if distortion_curves(trace)[1]][:1]
    facts = {"Time counted from": f"{reference_ms:.3f} ms"}
    if names := dict.fromkeys(name for trace in traces for name in trace.calibrations):
        facts["Calibration"] = ", ".join(names)
    if distorted:
        facts["Distortion of"] = _short(distorted[0].name)
    notes = [(f"{_short(t.name)}, {code}", text) for t in traces for code, text in t.findings]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [
            ("findings", f"{len(notes) - _MOST_NOTES} more are in analysis.json.")
        ]
    title = _short(traces[0].name) if len(traces) == 1 else f"{len(traces)} traces"
    page, plots = new_page(title, facts, notes, 2 + 2 * bool(rooms) + len(distorted))
    _draw_responses(plots[0], plots[1], colours, reference_ms)
    if rooms:
        _draw_rooms(plots[2], plots[3], rooms, colours)
    for trace in distorted:
        draw_distortion(plots[-1], trace)
    return page


def _draw_responses(
    magnitude: Axes, phase: Axes, colours: Mapping[Trace, str], reference_ms: float
) -> None:
    levels, top_hz = [], 0.0
    for trace, colour in colours.items():
        levels.append(draw_magnitude(magnitude, trace, colour))
        curve = trace.curve(SMOOTHING)
        top_hz = max(top_hz, curve.frequencies_hz[-1])
        if (degrees := curve.phase(trace.counted_from(reference_ms))) is not None:
            # Far down a loudspeaker's slope the phase is noise, and would hide the others'.
            faint = curve.magnitude_db < levels[-1].max() - RESPONSE_RANGE_DB / 2
            hidden = faint | (abs(np.diff(degrees, prepend=degrees[0])) > 180)
            phase.plot(np.log10(curve.frequencies_hz), np.where(hidden, np.nan, degrees), c=colour)
    fit_height(magnitude, np.concatenate(levels), RESPONSE_RANGE_DB)
    phase.set(ylim=(-190, 190), yticks=range(-180, 181, 90))
    label_frequencies(magnitude, f"Magnitude, 1/{SMOOTHING} octave", "Gain (dB)", top_hz)
    label_frequencies(phase, f"Phase, with {reference_ms:.3f} ms taken out", "Phase (°)", top_hz)
    # Named outright, since matplotlib leaves out a label that starts with an underscore.
    keys = [Line2D([], [], color=colour) for colour in colours.values()]
    names = [_short(trace.name) for trace in colours]
    if len(keys) <= _MOST_KEYS:
        magnitude.legend(keys, names, loc="lower center", ncols=2, frameon=True, borderaxespad=0.5)


def _draw_rooms(
    decays: Axes, times: Axes, rooms: Mapping[Trace, Room], colours: Mapping[Trace, str]
) -> None:
    for trace, room in rooms.items():
        decay_db = room.decays_db[int(np.argmin(abs(room.frequencies_hz - _DECAY_HZ)))]
        decays.plot(room.step_s * np.arange(len(decay_db)), decay_db, color=colours[trace])
        x = np.log10(room.frequencies_hz)
        times.plot(x, room.t30_s, "o-", x, room.t20_s, "x:", color=colours[trace])
    decays.set_ylim(-_DECAY_RANGE_DB, 2)
    times.set_ylim(bottom=0, top=1.15 * times.get_ylim()[1])
    top_hz = 1.5 * max(room.frequencies_hz[-1] for room in rooms.values())
    label(decays, f"Energy decay at {_DECAY_HZ / 1000:g} kHz", "Time (s)", "Level (dB)")
    label_frequencies(times, "T30, and T20 dotted", "Reverberation time (s)", top_hz)


def _short(name: str) -> str:
    """Cut in the middle, since the paths of one run differ only at the end."""
    head = _NAME_CHARACTERS // 4
    tail = _NAME_CHARACTERS - head - 1
    return name if len(name) <= _NAME_CHARACTERS else f"{name[:head]}…{name[-tail:]}"
