"""The block filter's loop over samples. It convolves one partition directly, to have no latency."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from . import scaling
from .compiling import compiled
from .loop import all_finite
from .scaling import VECTORISED
from .variant import NOT_FINITE

# The rows of `frames`. X and D hold the last block and the one under way. OUTPUT holds the first
# partition backwards, and then what the other partitions add to this block's output.
X, D, OUTPUT, FRAME_ROWS = range(4)


@cache
def kernel_for(dtype: str) -> Callable[..., int]:
    """The function (x, d, e, state, frames, start), which returns how far in x it has got.

    It stops at the end of a block, before an error that overflows, and after a prediction that
    overshoots, leaving in `shrink` the factor that the taps need.
    """

    def run(x: Any, d: Any, e: Any, state: Any, frames: Any, start: int) -> int:
        if not (start or all_finite(x, d)):
            return NOT_FINITE
        s, size = state[0], frames.shape[1] // 2
        inputs, desired, output = frames[X], frames[D], frames[OUTPUT]
        stop = min(len(x), start + size - s.newest)
        for k in range(start, stop):
            at, recent = size + s.newest, inputs[s.newest + 1 :]
            inputs[at], desired[at], y = x[k], d[k], output[at]
            for i in range(size):
                y += output[i] * recent[i]
            s.peak_d = max(s.peak_d, abs(desired[at]))
            if not s.frozen and scaling.overshoots(s, y):
                s.shrink, y = 1 - s.peak_d / abs(y), np.sign(y) * s.peak_d
            e[k] = error = desired[at] - y
            if not np.isfinite(e[k]):
                return k
            if not s.frozen:
                s.regulariser += scaling.regulariser(s, inputs[at], 0.0, desired[at], error)
                s.seen += 1
            s.newest, s.held = s.newest + 1, 0 if s.frozen else s.held + 1
            if s.shrink:
                return k + 1
        return stop

    return compiled(run, f"blocks {dtype}", dtype, types.float64[:, ::1], types.intp, **VECTORISED)
