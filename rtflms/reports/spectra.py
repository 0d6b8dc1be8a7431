"""The plots against frequency that both figures have."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analysis.curve import Column
from ..analysis.trace import Trace
from ..analysis.uncertainty import measured_at, ribbon_db
from .distortion import NOISE, distortion_curves
from .page import COLOURS, GREY, fit_height, label_frequencies

SMOOTHING = 12
"""A twelfth of an octave."""
RESPONSE_RANGE_DB = 70
_DISTORTION_RANGE_DB = 90
_RIBBON_OPACITY, _FADED_OPACITY = 0.3, 0.3


def draw_magnitude(
    axes: Axes, trace: Trace, colour: str, *, ribbon: bool = False, name: str | None = None
) -> Column:
    """Faded where it was not measured, or is below its gate's reach. Returns the other levels."""
    curve = trace.curve(SMOOTHING)
    hz, db = curve.frequencies_hz, curve.magnitude_db
    x, good = np.log10(hz), hz >= (trace.lowest_hz or 0)
    if bands := trace.bands:
        good &= measured_at(hz, bands.frequencies_hz, bands.measured)
    style = "--" if trace.target else "-"
    axes.plot(
        x,
        np.where(good, db, np.nan),
        style,
        color=colour,
        label=trace.name if name is None else name,
    )
    if ribbon and (error_db := trace.error_db(hz, SMOOTHING)) is not None:
        edges = ribbon_db(db, error_db)
        look: dict[str, Any] = {"color": colour, "linewidth": 0}
        axes.fill_between(x, *edges, good, alpha=_RIBBON_OPACITY, label="uncertainty", **look)
        if not good.all():
            # One point wider on each side, to meet the measured part.
            faded = np.convolve(~good, np.ones(3), "same") > 0
            axes.fill_between(x, *edges, faded, alpha=_RIBBON_OPACITY * _FADED_OPACITY, **look)
    if not good.all():
        axes.plot(x, db, color=colour, alpha=_FADED_OPACITY, label="not measured" if ribbon else "")
    return db[good] if good.any() else db


def draw_distortion(axes: Axes, trace: Trace) -> None:
    """The harmonics of a sweep, or else what the linear path does not explain."""
    title, curves = distortion_curves(trace)
    for (name, (hz, db)), colour in zip(curves.items(), COLOURS, strict=False):
        axes.plot(np.log10(hz), db, color=GREY if name == NOISE else colour, label=name)
    if curves:
        hz, db = (np.concatenate(part) for part in zip(*curves.values(), strict=True))
        fit_height(axes, db[np.isfinite(db)], _DISTORTION_RANGE_DB)
        label_frequencies(axes, title, "Against the linear response (dB)", hz.max())
