"""The plot of the error power against time, with what happened on the way."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..engine.snapshot import Curve, Mark, Snapshot
from .page import FAINT, GREY, LINE_HEIGHT, PLOT_WIDTH, WARNING, fit_height, label
from .plotting import mean_power

_MARK_CHARACTERS = 40
_POWER_PIXELS = 3
_POWER_RANGE_DB = 130
_LEAST_SECONDS = 0.001  # a sound card's run can be exported before its first block


def draw_power(
    axes: Axes,
    snapshot: Snapshot,
    errors: Sequence[tuple[Curve, str, str]],
    microphones: Sequence[Curve | None],
) -> None:
    """Each error in its colour and under its name, over the microphones in grey."""
    heard = enumerate(filter(None, microphones))
    curves = [*errors, *((curve, GREY, "" if n else "microphone") for n, curve in heard)]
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
