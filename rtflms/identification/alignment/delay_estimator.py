"""Is there an echo, and at which lag?"""

from dataclasses import dataclass

import numpy as np

from .lag_map import LagMap

# An arrival is compared with the other lags, apart from this many frames before and after it.
_BEFORE, _AFTER = 2, 6
# A band adds the logarithm of its excess over their spread, as far as it lies between these two.
# Chance often reaches the first, and the second keeps one coincidence from deciding alone.
_CHANCE, _MOST = 1.5, 5.0
# A wide band of steady noise varies little from lag to lag, but is credited with no less than this.
_LEAST_SPREAD = 0.15
# The total at which an echo counts. Unrelated speech, music and sweeps stay under it.
_THRESHOLD = 16.0


@dataclass(frozen=True)
class Arrival:
    lag: int
    """Good to within a frame."""
    clarity: float
    """Its score over the least that counts."""


def strongest_arrival(lags: LagMap, allowed: range) -> Arrival:
    """The lag at which the most bands stand furthest above the mean of their other lags.

    That needs no sharp peak, so it finds a subwoofer or a hall with no direct sound. Hum and held
    notes match at every lag alike, and so at none.
    """
    levels = lags.relative * lags.valid
    totals, squares, counts = (_without_neighbours(v) for v in (levels, levels**2, lags.valid))
    mean = totals / np.maximum(counts, 1)
    spread = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - mean**2, 0))
    ratios = 1 + (levels - mean) / (spread.clip(_LEAST_SPREAD * mean, mean) + 1e-9)
    ratios *= counts > _BEFORE + _AFTER
    scores = (np.log(ratios.clip(np.exp(_CHANCE), np.exp(_MOST))) - _CHANCE).sum(axis=1)
    scores[(lags.lags < allowed.start) | (lags.lags >= allowed.stop)] = 0
    return Arrival(int(lags.lags[np.argmax(scores)]), float(scores.max()) / _THRESHOLD)


def _without_neighbours(values: np.ndarray) -> np.ndarray:
    """For each frame, the sum of all that are not close to it."""
    sums = np.cumsum(np.pad(values, ((_BEFORE + 1, _AFTER), (0, 0))), axis=0, dtype=float)
    return np.maximum(sums[-1] - sums[_BEFORE + 1 + _AFTER :] + sums[: len(values)], 0)
