"""A reference that repeats before the path has died away, which folds the tail onto the start."""

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, power, smoothed, stretch
from ...dsp.transform import fast_size, irfft, rfft

# A stimulus repeats at this correlation with itself. Music that is played, not looped, stays under.
_REPEATS = 0.99
# Samples under this share of the largest, at either end, are the silence around the stimulus.
_SILENT = 0.01
# A folded path fills the period: its quietest eighth has over this share of its mean power, -50 dB.
_PARTS, _FILLED = 8, 1e-5


def outlasts(path: Samples, period: int) -> bool:
    """Whether these taps do not die away within the period, whichever period they lie in."""
    folded = stretch(path, 0, -(-len(path) // period) * period).reshape(-1, period).sum(axis=0)
    levels = smoothed(np.tile(folded**2, 3), period // (2 * _PARTS))[period:-period]
    return bool(levels.min() > _FILLED * levels.mean())


def find_period(x: Samples) -> int | None:
    """The first lag at which a signal matches itself again, having differed from itself."""
    x = x - x.mean()
    sizes = abs(x)
    loud = np.flatnonzero(sizes > _SILENT * sizes.max())
    if len(loud) < 2:
        return None
    x = x[loud[0] : loud[-1]] / sizes.max()
    lags = np.arange(len(x) // 2 + 1)
    sums = irfft(power(rfft(x, fast_size(len(x) + len(lags)))))[: len(lags)]
    energies = np.r_[0, np.cumsum(x * x, dtype=float)]
    match = sums / np.sqrt(energies[len(x) - lags] * (energies[-1] - energies[lags]) + TINY)
    again = (match > _REPEATS) & (np.minimum.accumulate(match) < _REPEATS / 2)
    if not again.any():
        return None
    first = int(np.argmax(again))
    return first + int(np.argmax(match[first : first + first // 2 + 1]))
