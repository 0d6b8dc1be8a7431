"""Is there an echo, and at which lag?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from ...dsp.signals import smoothed, stretch
from .lag_map import LagMap

# An arrival is compared with the other lags, apart from this many frames before and after it.
_BEFORE, _AFTER = 2, 6
# There must be this many of them, or this many earlier ones.
_LEAST_OTHERS, _LEAST_BEFORE = 9, 24
# A band adds the logarithm of its excess over their spread, as far as it lies between these two.
# Chance often reaches the first, and the second keeps one coincidence from deciding alone.
_CHANCE, _MOST = 1.5, 5.0
# A wide band of steady noise varies little from lag to lag, but is credited with no less than this.
_LEAST_SPREAD = 0.25
# The total at which an echo counts. Unrelated speech, music and sweeps stay under it.
# A reference that has only a few bands needs this much for each.
_THRESHOLD, _PER_BAND, _FEWEST_BANDS = 16.0, 2.5, 4
# Two sounds may begin together by chance, so an onset alone needs more.
_ONSET = 28.0
# At an onset, the level is already within this factor of what follows.
_RISEN = 2.0
_TIED = 0.85


@dataclass(frozen=True)
class Arrival:
    lag: int
    """Good to within a frame."""
    clarity: float
    """Its score over the least that counts."""
    peak_clarity: float
    """The same for a peak alone. An onset shows only that the two sounds began together."""


def strongest_arrival(lags: LagMap, allowed: range) -> Arrival:
    """The lag at which the most bands stand furthest above the mean of their other lags.

    That needs no sharp peak, so it finds a subwoofer or a hall with no direct sound. Hum and held
    notes match at every lag alike, and so at none.
    """
    levels = lags.relative * lags.valid
    cells = _scores(levels, levels, lags.valid, (_BEFORE, _AFTER), _LEAST_OTHERS)
    # A long decay fills the later lags, and shows only as a lasting rise over the earlier ones.
    later = smoothed(stretch(np.array([lags.valid.T, levels.T]), 0, len(levels) + _AFTER), _AFTER)
    whole = later[0, :, _AFTER:].T > 0.99
    lasting = later[1, :, _AFTER:].T * whole
    risen, apart = np.minimum(lasting, _RISEN * levels), (2 * _AFTER + _BEFORE, len(levels))
    onsets = _scores(risen, lasting, whole, apart, _LEAST_BEFORE)
    few = np.clip(_PER_BAND * lags.excited.sum(), _FEWEST_BANDS * _PER_BAND, _THRESHOLD)
    inside = (lags.lags >= allowed.start) & (lags.lags < allowed.stop)
    peaks = np.maximum(cells.sum(axis=1) / _THRESHOLD, cells @ lags.excited / few) * inside
    clarity = np.maximum(peaks, onsets.sum(axis=1) / _ONSET * inside)
    # Scores level off, and the ghosts of a repeating reference differ from the path only in level.
    best = np.argmax(levels.sum(axis=1) * (clarity >= _TIED * clarity.max()))
    return Arrival(int(lags.lags[best]), float(clarity.max()), float(peaks.max()))


def _scores(
    levels: Samples, rivals: Samples, valid: NDArray[np.bool_], apart: tuple[int, int], least: int
) -> Samples:
    """For each cell, how far it stands out from the `valid` rivals in its band.

    They lie `apart` by more than so many frames before or after it, and must be `least` in number.
    """
    sums = np.zeros((len(levels) + 1, 3, levels.shape[1]))
    scores, cells = np.zeros(levels.shape), map(np.ascontiguousarray, (levels, rivals, valid))
    _score(*cells, *apart, least, sums, scores)
    return scores


@kernel
def _score(
    levels: Samples,
    rivals: Samples,
    valid: NDArray[np.bool_],
    before: int,
    after: int,
    least: int,
    sums: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None:
    frames, bands = levels.shape
    for frame in range(frames):
        for band in range(bands):
            rival = np.float64(rivals[frame, band])
            for k, value in enumerate((rival, rival * rival, np.float64(valid[frame, band]))):
                sums[frame + 1, k, band] = sums[frame, k, band] + value
    for frame in range(frames):
        early, late = max(frame - before, 0), min(frame + after + 1, frames)
        for band in range(bands):
            count = sums[early, 2, band] + (sums[frames, 2, band] - sums[late, 2, band])
            total = sums[early, 0, band] + max(sums[frames, 0, band] - sums[late, 0, band], 0)
            if count < least or levels[frame, band] * count <= total:
                continue
            squares = sums[early, 1, band] + max(sums[frames, 1, band] - sums[late, 1, band], 0)
            mean = total / count
            spread = np.sqrt(max(squares / count - mean * mean, 0))
            excess = (levels[frame, band] - mean) / (
                min(max(spread, _LEAST_SPREAD * mean), mean) + 1e-9
            )
            if 1 + excess > np.exp(_CHANCE):
                out[frame, band] = min(np.log(1 + excess), _MOST) - _CHANCE
