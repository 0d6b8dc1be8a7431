"""Which curves show a trace's distortion, for the figures and the window alike."""

import numpy as np

from ..analysis import unexplained
from ..analysis.curve import Column
from ..analysis.trace import Trace

NOISE = "Noise"


def distortion_curves(trace: Trace) -> tuple[str, dict[str, tuple[Column, Column]]]:
    """A title, and Hz and dB under each curve's name. There are none unless it was measured."""
    title, curves = "Distortion", {}
    if found := trace.distortion:
        levels = {f"H{order}": db for order, db in found.level_db.items()}
        levels |= {"THD": found.thd_db, NOISE: found.thd_noise_db}
        title, curves = "Harmonics", {k: (found.frequencies_hz, db) for k, db in levels.items()}
    elif trace.bands and not trace.formula:
        left = unexplained(trace.bands)
        title, curves = (
            "Distortion and noise",
            {"Unexplained": (left.frequencies_hz, left.magnitude_db)},
        )
    return title, {name: curve for name, curve in curves.items() if np.isfinite(curve[1]).any()}
