"""Which frequencies the reference measured."""

import numpy as np
from numpy.typing import NDArray

from ..dsp.signals import TINY, coarse, energy, power, smoothed
from .fit import Memory
from .result import Samples
from .survey import cells, frame_size

# A frequency is unmeasured when the reference there is this far under its mean, and as a result
# the error there is more than this share of the path's mean gain.
WEAK_SHARE, _UNSURE = 0.01, 0.01
# Only the audio band matters, up to where converters begin to cut it off.
_LOWEST_HZ, _HIGHEST_HZ, _HIGHEST_SHARE = 40.0, 20_000.0, 0.45
_LEAST_OCTAVES = 1 / 3
# A frequency repeats when the standard deviation of its energy in time passes either of these.
# A slow sweep dwells that long in its lowest few bins, so more than those must do so.
_SPREAD_SHARE, _SPREAD_S, _REPEATED_BINS = 0.12, 0.5, 20
_FRAME_S = 0.064
# A bin this far under the loudest may hold only what the window leaks.
_LEAKED = 1e-5


def measured_bands(memory: Memory, bins: int) -> NDArray[np.bool_]:
    """For each of `bins` frequencies from 0 to half the rate, whether the path is known there."""
    information = coarse(memory.information, bins)
    # Harmonics leave gaps that mean little, and they are wider apart at higher frequencies.
    wide = np.arange(bins) > bins // 16
    information = np.where(wide, smoothed(information, bins // 64), smoothed(information, 1))
    noise = coarse(memory.scatter, bins) / (coarse(memory.information, bins) + np.float32(1e-30))
    error = len(memory.taps) * np.maximum(smoothed(noise, 2), 0.1) / (information + memory.ridge)
    share = information / (information.mean() + 1e-30)
    return (share > WEAK_SHARE) | (
        (share > WEAK_SHARE**2) & (error < _UNSURE * energy(memory.taps))
    )


def repeats(x: Samples, samplerate: int) -> bool:
    """Whether the reference's frequencies come more than once, as in all but one pass of a sweep.

    In that pass drift, a slip or a change all look just like some other steady path.
    """
    size = frame_size(len(x), _FRAME_S * samplerate)
    if size < 16:
        return False
    powers = power(cells(x, size))
    seconds = np.linspace(0, len(x) / samplerate, powers.shape[1])
    totals = powers.sum(axis=1) + TINY
    centres = (powers * seconds).sum(axis=1) / totals
    spreads = np.sqrt((powers * (seconds - centres[:, None]) ** 2).sum(axis=1) / totals)
    own = totals > _LEAKED * totals.max()
    return bool(
        (own & (spreads > min(_SPREAD_SHARE * seconds[-1], _SPREAD_S))).sum() >= _REPEATED_BINS
    )


def gaps_hz(hz: Samples, measured: NDArray[np.bool_]) -> list[tuple[float, float]]:
    """The unmeasured stretches of the audio band that are wide enough to matter."""
    top = min(_HIGHEST_HZ, _HIGHEST_SHARE * 2 * float(hz[-1]))
    edges = np.flatnonzero(np.diff(np.r_[True, measured, True])).reshape(-1, 2)
    gaps = [(float(hz[first]), float(hz[stop - 1])) for first, stop in edges]
    return [
        (low, high)
        for low, high in gaps
        if min(high, top) > max(low, _LOWEST_HZ) * 2**_LEAST_OCTAVES
    ]
