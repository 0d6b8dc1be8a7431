"""The loop over samples of the gradient filters, compiled for one variant at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
import numpy as np
from numba.extending import register_jitable

from ...dsp.signals import TINY
from ...dsp.vectors import FLUSH_DENORMALS, swap_denormal_mode
from . import scaling, stability
from .compiling import compiled, memory_type
from .scaling import OPTIONS
from .update import PENALISE, PREDICT, sweep
from .variant import DONE, NOT_FINITE, Variant


@cache
def kernel_for(variant: Variant) -> Callable[..., int]:
    """The function (x, d, e, state, memory) that runs `variant`."""
    key, dtype = msgspec.json.encode(variant).decode(), variant.dtype
    return compiled(_specialise(variant, key), key, dtype, memory_type(dtype), **OPTIONS)


def _specialise(variant: Variant, key: str) -> Any:
    """The loop, with the variant as constants so that the branches not taken are not compiled."""
    real = np.dtype(variant.dtype).type
    fixed, self_scaled = variant.step == "fixed", variant.step == "self-scaled"
    proportionate, stacked = variant.proportionate, variant.stacked

    def run(x: Any, d: Any, e: Any, state: Any, memory: Any) -> int:
        if not all_finite(x, d):
            return NOT_FINITE
        s, line, zero = state[0], memory.line, real(0)
        taps, inputs, mu = s.taps, s.inputs if stacked else 1, real(s.mu)
        pull, sparse_pull, beta = real(s.feature_pull), real(s.sparse_pull), real(s.beta)
        mode = swap_denormal_mode(FLUSH_DENORMALS)
        y, size, weighted = zero, zero, zero
        still = (zero, zero, zero, zero, zero)
        # `waiting` inputs are already in the line. When `predicted`, the last update's pass has
        # left this sample's output in y; a pass that only predicts gives the very same bits.
        status, waiting, predicted = DONE, 0, False
        for k in range(len(d)):
            if not waiting:
                waiting, predicted = take_in(s, line, inputs, x, len(d), k), False
            waiting -= 1
            at = s.newest = s.newest - 1
            if not predicted:
                y, size, weighted = sweep(key, PREDICT, memory, taps, at + 1, still)
            newest, oldest = power_at(line, inputs, at), power_at(line, inputs, at + taps)
            energy = s.energy = s.energy + (newest - oldest)
            wanted = np.float64(d[k])
            s.peak_d = max(s.peak_d, abs(wanted))

            predicted = not s.frozen
            if self_scaled and predicted and scaling.overshoots(s, y):
                y, predicted = real(shrink(memory.w, taps, s.peak_d / abs(y)) * y), False
            error = e[k] = d[k] - y
            if not np.isfinite(error):
                status = k
                break
            if not predicted:
                continue

            # PLMS's gain on a tap is even + by_size * |w|, and its energy is xᵀGx.
            even, by_size = real(1), zero
            if proportionate and size > TINY:
                even, by_size = real(1 - s.proportion), real(s.proportion * (inputs * taps) / size)
                energy = even * energy + by_size * weighted
            if self_scaled:
                floor = scaling.regulariser(s, newest, wanted, np.float64(error))
                step = real(s.mu / (max(energy, 0.0) + floor))
            else:
                step = mu if fixed else real(s.mu / (max(energy, 0.0) + s.eps))
                if stability.diverges(s, step * energy, wanted, np.float64(error)):
                    status = k
                    break
            g = step * error
            s.seen += 1

            gains = (g * even, g * by_size, pull, sparse_pull, beta)
            y, size, weighted = sweep(key, PENALISE, memory, taps, at, gains)
        swap_denormal_mode(mode)
        # The last update can overflow too, and only the output that follows it shows that.
        return len(d) - 1 if status == DONE and not np.isfinite(y) else status

    return run


@register_jitable(**OPTIONS)
def all_finite(x: Any, d: Any) -> bool:
    """Whether both signals are."""
    finite = True
    for k in range(len(x)):
        finite &= np.isfinite(x[k])
    for k in range(len(d)):
        finite &= np.isfinite(d[k])
    return finite


@register_jitable(**OPTIONS)
def take_in(s: Any, line: Any, inputs: int, x: Any, length: int, start: int) -> int:
    """Copy as much of each input from `start` on as its line has room for, and return how much."""
    if s.newest == 1:
        # Move the history back to the far end. Summing its energy afresh sheds rounding error.
        s.newest, s.energy = s.home, 0.0
        for i in range(s.taps + s.order - 1, -1, -1):
            for n in range(inputs):
                line[n, s.home + i] = line[n, 1 + i]
            if i < s.taps:
                s.energy += power_at(line, inputs, s.home + i)
    count = min(length - start, s.newest - 1)
    for n in range(inputs):
        for k in range(count):
            line[n, np.uintp(s.newest - 1 - k)] = x[np.uintp(n * length + start + k)]
    return count


@register_jitable(**OPTIONS)
def power_at(line: Any, inputs: int, at: int) -> float:
    """The square of one sample, summed over the inputs."""
    power = np.float64(line[0, np.uintp(at)]) ** 2
    for n in range(1, inputs):
        power += np.float64(line[n, np.uintp(at)]) ** 2
    return power


@register_jitable(**OPTIONS)
def shrink(w: Any, taps: int, factor: float) -> float:
    """Scale the taps, and return the factor."""
    for n in range(len(w)):
        for i in range(taps):
            w[n, i] = w[n, i] * factor + 0.0  # never -0
    return factor
