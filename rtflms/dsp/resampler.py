"""Reading a signal between its samples, at a slowly moving position."""

from functools import cache

import numpy as np

from .arrays import Samples, aligned_zeros
from .compiled import kernel
from .sinc import FULL_BAND, Sinc

REACH = FULL_BAND.reach
"""Samples used on each side."""

_PHASES = 128


@cache
def _table(sinc: Sinc) -> Samples:
    """For each phase, the weights and how they change up to the next."""
    weights = sinc.weights(np.arange(_PHASES + 2)[:, None] / _PHASES)
    table = aligned_zeros((_PHASES + 1, 2, 2 * sinc.reach), np.float32)
    table[:, 0], table[:, 1] = weights[:-1], np.diff(weights, axis=0)
    return table


@kernel
def _interpolate(
    x: Samples, first: int, lag: float, slope: float, start: int, table: Samples, out: Samples
) -> None:
    width = table.shape[2]
    for n in range(len(out)):
        late = lag + slope * (start + n)
        whole = np.ceil(late)
        phase = (whole - late) * _PHASES
        row, share = np.uint64(int(phase)), np.float32(phase - int(phase))
        at, total = np.uint64(start + n - int(whole) - first - width // 2 + 1), np.float32(0)
        for j in range(width):
            total += x[at + np.uint64(j)] * (table[row, 0, j] + share * table[row, 1, j])
        out[n] = total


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
