"""Reading a signal between its samples, at a slowly moving position."""

from functools import cache

import numpy as np

from .arrays import Samples
from .compiled import kernel
from .sinc import FULL_BAND, Sinc

REACH = FULL_BAND.reach
"""Samples used on each side."""

_PHASES = 128


@cache
def _table(sinc: Sinc) -> Samples:
    return sinc.weights(np.arange(_PHASES + 2)[:, None] / _PHASES).astype(np.float32)


@kernel
def _interpolate(
    x: Samples, first: int, lag: float, slope: float, start: int, table: Samples, out: Samples
) -> None:
    width = table.shape[1]
    for n in range(len(out)):
        late = lag + slope * (start + n)
        whole = np.ceil(late)
        phase = (whole - late) * _PHASES
        row, at = np.uint64(phase), np.uint64(start + n - int(whole) - first - width // 2 + 1)
        low = high = np.float32(0)
        for j in range(width):
            sample = x[at + np.uint64(j)]
            low += sample * table[row, j]
            high += sample * table[row + np.uint64(1), j]
        out[n] = low + np.float32(phase - row) * (high - low)


def resampled(
    x: Samples, first: int, lag: float, slope: float, start: int, stop: int, sinc: Sinc = FULL_BAND
) -> Samples:
    """The signal at t - (lag + slope * t) for each t from `start` to `stop`.

    `x[0]` is sample `first`. `x` must extend `sinc.reach` + 1 samples, by default REACH + 1, past
    the first and the last position.
    """
    out = np.empty(stop - start, np.float32)
    _interpolate(x, first, lag, slope, start, _table(sinc), out)
    return out
