"""The loop over samples, compiled for one variant at a time and cached on disk."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from ...dsp.compiled import jit
from . import scaling, stability
from .scaling import MAX_INTERVAL, OPTIONS, SILENCE, TAPS_PER_INTERVAL
from .update import ADAPT, PENALISE, PREDICT, sweep
from .variant import STATE, Memory, Variant
from .vectors import FLUSH_DENORMALS, swap_denormal_mode

# What a kernel returns when all went well, and when it took nothing because an input was not
# finite. Otherwise it returns the index at which the filter diverged.
DONE, NOT_FINITE = -1, -2

Kernel = Callable[[Any, Any, Any, Any, Memory], int]


@cache
def kernel_for(variant: Variant) -> Kernel:
    """The function (x, d, e, state, memory) that runs `variant`. It checks no types."""
    real = numba.from_dtype(np.dtype(variant.dtype))
    signal = types.Array(real, 1, "C", readonly=True)
    arrays = [real[::1], real[::1], real[:, ::1], types.intp[:, ::1], real[:, ::1]]
    state = numba.from_dtype(STATE)[::1]
    signature = (signal, signal, real[::1], state, types.NamedTuple(arrays, Memory))

    key = msgspec.json.encode(variant).decode()
    run = _specialise(variant, key)
    # Numba names cache files after the function. A name for each variant keeps processes that
    # compile at once from swapping their files, and the digest notices edits to other modules.
    digest = hashlib.sha256(key.encode() + _sources()).hexdigest()[:16]
    run.__qualname__ = f"run_{digest}"
    compiled = jit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(run)
    # Choosing among overloads would take as long as 64 samples of a short filter.
    return compiled.compile(signature)


@cache
def _sources() -> bytes:
    names = ("gradients", "scaling", "stability", "update", "variant", "vectors")
    return b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in names)


def _specialise(variant: Variant, key: str) -> Any:
    """The loop, with the variant as constants so that the branches not taken are not compiled."""
    real = np.dtype(variant.dtype).type
    fixed, self_scaled = variant.step == "fixed", variant.step == "self-scaled"
    proportionate = variant.proportionate
    scales_penalty = self_scaled and (variant.sparse or bool(variant.shapes))
    usual = ADAPT if self_scaled else PENALISE

    def run(x: Any, d: Any, e: Any, state: Any, memory: Any) -> int:
        if not _all_finite(x, d):
            return NOT_FINITE
        s, line, zero = state[0], memory.line, real(0)
        taps, mu = s.taps, real(s.mu)
        pull, sparse_pull, beta = real(s.feature_pull), real(s.sparse_pull), real(s.beta)
        interval = max(min(taps // TAPS_PER_INTERVAL, MAX_INTERVAL), 1)
        mode = swap_denormal_mode(FLUSH_DENORMALS)
        y, size, weighted = zero, zero, zero
        still = (zero, zero, zero, zero, zero)
        # `waiting` inputs are already in the line. When `predicted`, the last update's pass has
        # left this sample's output in y; a pass that only predicts gives the very same bits.
        status, waiting, predicted = DONE, 0, False
        for k in range(len(x)):
            if not waiting:
                waiting, predicted = _take_in(s, line, x, k), False
            waiting -= 1
            at = s.newest = s.newest - 1
            if not predicted:
                y, size, weighted = sweep(key, PREDICT, memory, taps, at + 1, still)
            newest, oldest = np.float64(x[k]), np.float64(line[np.uintp(at + taps)])
            energy = s.energy = s.energy + (newest * newest - oldest * oldest)
            wanted = np.float64(d[k])
            s.peak_d = max(s.peak_d, abs(wanted))

            predicted = not s.frozen
            if self_scaled and predicted and scaling.overshoots(s, y):
                y, predicted = real(_shrink(memory.w, taps, s.peak_d / abs(y)) * y), False
            error = e[k] = d[k] - y
            if not np.isfinite(error):
                status = k
                break
            if not predicted:
                continue

            # PLMS's gain on a tap is even + by_size * |w|, and its energy is xᵀGx.
            even, by_size = real(1), zero
            if proportionate and size > SILENCE:
                even, by_size = real(1 - s.proportion), real(s.proportion * taps / size)
                energy = even * energy + by_size * weighted
            if self_scaled:
                floor = scaling.regulariser(s, newest, line[at + 1], wanted, np.float64(error))
                step = real(s.mu / (max(energy, 0.0) + floor))
            else:
                step = mu if fixed else real(s.mu / (max(energy, 0.0) + s.eps))
                if stability.diverges(s, step * energy, wanted, np.float64(error)):
                    status = k
                    break
            g = step * error
            s.seen += 1

            if scales_penalty and s.seen % interval == 0:
                unit, sharpness = scaling.penalty_scale(s, step)
                scale = real(unit * interval)
                gains = (g * even, g * by_size, scale * pull, scale * sparse_pull, real(sharpness))
                y, size, weighted = sweep(key, PENALISE, memory, taps, at, gains)
            else:
                gains = (g * even, g * by_size, pull, sparse_pull, beta)
                y, size, weighted = sweep(key, usual, memory, taps, at, gains)
        swap_denormal_mode(mode)
        # The last update can overflow too, and only the output that follows it shows that.
        return len(x) - 1 if status == DONE and not np.isfinite(y) else status

    return run


@register_jitable(**OPTIONS)
def _all_finite(x: Any, d: Any) -> bool:
    finite = True
    for k in range(len(x)):
        finite &= np.isfinite(x[k]) & np.isfinite(d[k])
    return finite


@register_jitable(**OPTIONS)
def _take_in(s: Any, line: Any, x: Any, start: int) -> int:
    """Copy as much of x[start:] to the line as fits, and return how much that is."""
    if s.newest == 1:
        # Move the history back to the far end. Summing its energy afresh sheds rounding error.
        s.newest, s.energy = s.home, 0.0
        for i in range(s.taps - 1, -1, -1):
            line[s.home + i] = line[1 + i]
            s.energy += np.float64(line[s.home + i]) ** 2
    count = min(len(x) - start, s.newest - 1)
    for k in range(count):
        line[np.uintp(s.newest - 1 - k)] = x[np.uintp(start + k)]
    return count


@register_jitable(**OPTIONS)
def _shrink(w: Any, taps: int, factor: float) -> float:
    for i in range(taps):
        w[i] = w[i] * factor + 0.0  # never -0
    return factor
