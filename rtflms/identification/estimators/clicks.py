"""Clicks in a residual."""

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.signals import frames

# A sample of a click has this many times the power of the blocks around it: six sigma.
# A click fills no more than this share of a block, a millisecond.
_CLICK, _LONGEST_CLICK = 36.0, 1 / 16

AROUND_BLOCKS = 2
"""A block is compared with this many to either side, so a sound as short can pass for a click."""


def clear_clicks(e: Samples, powers: Samples) -> NDArray[np.intp]:
    """Clear the few samples of each click from a residual and its powers, and say which they are.

    A low weight for their block would cost a sweep the frequencies that it holds.
    """
    edged = powers.take(np.arange(-AROUND_BLOCKS, len(powers) + AROUND_BLOCKS), mode="clip")
    around = np.sort(frames(edged, 2 * AROUND_BLOCKS + 1, 1))[:, AROUND_BLOCKS]
    loud = np.flatnonzero(abs(e).max(axis=1) ** 2 > _CLICK * around)
    if not len(loud):
        return loud
    squares = e[loud] ** 2
    least = np.maximum(_CLICK * around[loud], 0.1 * squares.max(axis=1))
    clicks = squares > least[:, None]
    rows, at = np.nonzero(clicks & (clicks.mean(axis=1, keepdims=True) <= _LONGEST_CLICK))
    e[loud[rows], at] = 0
    powers[loud] = np.mean(e[loud] ** 2, axis=1)
    return loud[rows] * e.shape[1] + at
