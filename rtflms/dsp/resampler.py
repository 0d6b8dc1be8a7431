"""Reading a signal between its samples, at a slowly moving position."""

from functools import cache

import numpy as np

from .arrays import Samples
from .compiled import kernel

REACH = 32
"""Samples used on each side. The error is under -80 dB up to 0.91 of the Nyquist frequency."""

_PHASES = 128
_KAISER_BETA = 8.5


@cache
def _table() -> Samples:
    distance = np.arange(1 - REACH, REACH + 1) - np.arange(_PHASES + 2)[:, None] / _PHASES
    window = np.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (distance / REACH) ** 2, 0)))
    return (np.sinc(distance) * window / np.i0(_KAISER_BETA)).astype(np.float32)


@kernel
def _interpolate(
    x: Samples, first: int, lag: float, slope: float, start: int, table: Samples, out: Samples
) -> None:
    for n in range(len(out)):
        late = lag + slope * (start + n)
        whole = np.ceil(late)
        phase = (whole - late) * _PHASES
        row, at = np.uint64(phase), np.uint64(start + n - int(whole) - first - REACH + 1)
        low = high = np.float32(0)
        for j in range(2 * REACH):
            sample = x[at + np.uint64(j)]
            low += sample * table[row, j]
            high += sample * table[row + np.uint64(1), j]
        out[n] = low + np.float32(phase - row) * (high - low)


def resampled(x: Samples, first: int, lag: float, slope: float, start: int, stop: int) -> Samples:
    """The signal at t - (lag + slope * t) for each t from `start` to `stop`.

    `x[0]` is sample `first`, and `x` must reach REACH + 1 samples past the first and last position.
    """
    out = np.empty(stop - start, np.float32)
    _interpolate(x, first, lag, slope, start, _table(), out)
    return out
