"""The block filter's loop over samples. It convolves the block under way directly: no latency."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types

from . import scaling
from .compiling import compiled
from .loop import all_finite
from .scaling import VECTORISED
from .variant import NOT_FINITE

# The rows of `frames`. The second half of OUTPUT is what the earlier blocks add to this one's
# output. D, and a row for each input from X on, hold the last block and the one under way.
OUTPUT, D, X = range(3)


@cache
def kernel_for(dtype: str) -> Callable[..., int]:
    """The function (x, d, e, state, frames, direct, start), which returns how far in x it has got.

    It stops at the end of a block, before an error that overflows, and after a prediction that
    overshoots, leaving in `shrink` the factor that the taps need. `direct` has each input's first
    partition backwards, and then each one's block under way, in the signals' own precision.
    """

    real = np.dtype(dtype).type

    def run(x: Any, d: Any, e: Any, state: Any, frames: Any, direct: Any, start: int) -> int:
        if not (start or all_finite(x, d)):
            return NOT_FINITE
        s, size = state[0], frames.shape[1] // 2
        desired, output = frames[D], frames[OUTPUT]
        stop = min(len(d), start + size - s.newest)
        for k in range(start, stop):
            at = size + s.newest
            desired[at], y, power = d[k], output[at], 0.0
            for n in range(s.inputs):
                taps, recent, near = direct[0, n, size - 1 - s.newest :], direct[1, n], real(0)
                frames[X + n, at] = recent[s.newest] = x[n * len(d) + k]
                for i in range(s.newest + 1):
                    near += taps[i] * recent[i]
                y, power = y + near, power + frames[X + n, at] ** 2
            s.peak_d = max(s.peak_d, abs(desired[at]))
            if not s.frozen and scaling.overshoots(s, y):
                s.shrink, y = 1 - s.peak_d / abs(y), np.sign(y) * s.peak_d
            e[k] = error = desired[at] - y
            if not np.isfinite(e[k]):
                return k
            if not s.frozen:
                s.regulariser += scaling.regulariser(s, power, desired[at], error)
                s.seen += 1
            s.newest, s.held = s.newest + 1, 0 if s.frozen else s.held + 1
            if s.shrink:
                return k + 1
        return stop

    arguments = types.float64[:, ::1], from_dtype(np.dtype(dtype))[:, :, ::1], types.intp
    return compiled(run, f"blocks {dtype}", dtype, *arguments, **VECTORISED)
