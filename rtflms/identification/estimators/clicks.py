"""Clicks in a residual."""

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel

# A sample of a click has this many times the power of the blocks around it: six sigma.
# A click fills no more than this share of a block, a millisecond.
_CLICK, _LONGEST_CLICK = 36.0, 1 / 16

AROUND_BLOCKS = 2
"""A block is compared with this many to either side, so a sound as short can pass for a click."""


@kernel
def _screen(e: Samples, powers: Samples, around: Samples, loud: NDArray[np.bool_]) -> None:
    """For each block, the median power around it, and whether any sample is far above that."""
    ranked = np.empty(2 * AROUND_BLOCKS + 1, np.float32)
    for block in range(len(e)):
        for i in range(len(ranked)):
            value = powers[min(max(block + i - AROUND_BLOCKS, 0), len(e) - 1)]
            for j in range(i):
                ranked[j], value = min(ranked[j], value), max(ranked[j], value)
            ranked[i] = value
        around[block], over = ranked[AROUND_BLOCKS], False
        least = np.float32(_CLICK) * around[block]
        for n in range(e.shape[1]):
            over |= e[block, n] * e[block, n] > least
        loud[block] = over


def clear_clicks(e: Samples, powers: Samples) -> NDArray[np.intp]:
    """Clear the few samples of each click from a residual and its powers, and say which they are.

    A low weight for their block would cost a sweep the frequencies that it holds.
    """
    around, screened = np.empty_like(powers), np.empty(len(e), bool)
    _screen(e, powers, around, screened)
    loud = np.flatnonzero(screened)
    if not len(loud):
        return loud
    squares = e[loud] ** 2
    least = np.maximum(_CLICK * around[loud], 0.1 * squares.max(axis=1))
    clicks = squares > least[:, None]
    rows, at = np.nonzero(clicks & (clicks.mean(axis=1, keepdims=True) <= _LONGEST_CLICK))
    e[loud[rows], at] = 0
    powers[loud] = np.mean(e[loud] ** 2, axis=1)
    return loud[rows] * e.shape[1] + at
