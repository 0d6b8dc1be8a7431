"""Reading a signal between its samples, at a slowly moving position."""

from functools import cache
from typing import NamedTuple

import numpy as np

from .arrays import Samples
from .compiled import kernel

REACH = 32
"""Samples used on each side. The error is under -80 dB up to 0.91 of the Nyquist frequency."""

_PHASES = 128


class Sinc(NamedTuple):
    """An interpolation filter: a sinc under a Kaiser window."""

    reach: int
    """Samples used on each side of a position."""
    cutoff: float
    """As a share of the Nyquist frequency."""
    kaiser_beta: float

    def weights(self, fraction: float | Samples) -> Samples:
        """Those of samples 1 - reach to reach, for the position `fraction` after sample 0."""
        distance = np.arange(1 - self.reach, self.reach + 1) - fraction
        window = np.i0(self.kaiser_beta * np.sqrt(np.maximum(1 - (distance / self.reach) ** 2, 0)))
        return self.cutoff * np.sinc(self.cutoff * distance) * window / np.i0(self.kaiser_beta)


FULL_BAND = Sinc(REACH, cutoff=1.0, kaiser_beta=8.5)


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
