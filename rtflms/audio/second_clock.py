"""Sampling a signal between its samples, as a converter on a second clock does."""

from functools import cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

REACH = 48
"""Samples used on each side of a position."""

# As in a real converter, the band ends a little below half the rate. With this reach and window
# the response is flat to 88% of that, and aliases are 90 dB down.
_CUTOFF = 0.94
_KAISER_BETA = 9.0
_PHASES = 256


def kernel(fraction: float | NDArray[np.float64]) -> NDArray[np.float64]:
    """The weights of samples 1 - REACH to REACH for the position `fraction` after sample 0."""
    distance = np.arange(1 - REACH, REACH + 1) - fraction
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (distance / REACH) ** 2)) / np.i0(_KAISER_BETA)
    return _CUTOFF * np.sinc(_CUTOFF * distance) * window


def sample(signal: NDArray[np.float32], first: float, step: float, frames: int) -> NDArray:
    """`signal` at the positions first, first + step, ..., each at least REACH from its ends."""
    out = np.empty(frames, np.float32)
    _sample(signal, _kernels(), first, step, out)
    return out


@cache
def _kernels() -> NDArray[np.float32]:
    return kernel(np.linspace(0, 1, _PHASES + 1)[:, None]).astype(np.float32)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _sample(signal: NDArray, kernels: NDArray, first: float, step: float, out: NDArray) -> None:
    for n in range(len(out)):
        position = first + n * step
        whole = int(position)
        between = (position - whole) * _PHASES
        phase = int(between)
        start = np.uint64(whole + 1 - REACH)
        below = above = np.float32(0)
        for k in range(2 * REACH):
            value = signal[start + np.uint64(k)]
            below += value * kernels[phase, k]
            above += value * kernels[phase + 1, k]
        out[n] = below + (above - below) * (between - phase)
