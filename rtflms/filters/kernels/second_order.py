"""The loop over samples of affine projection and RLS, with the penalties of `update.py`.

    affine projection   w += mu X (XᵀX + eps I)⁻¹ (d - Xᵀw), X being the last `order` inputs
    RLS                 w += e P x, with P⁻¹ = (1 - mu) P⁻¹ + x xᵀ, starting from eps I

Their matrices are in `work`, in double precision whatever the taps are.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
import numpy as np
from numba import types
from numba.extending import register_jitable

from ...dsp.vectors import FLUSH_DENORMALS, swap_denormal_mode
from ..checks import Floats
from . import scaling
from .compiling import compiled, memory_type
from .loop import all_finite, power_at, shrink, take_in
from .scaling import OPTIONS, VECTORISED
from .update import ADAPT, PENALISE, PREDICT, sweep
from .variant import DONE, NOT_FINITE, Method, Variant

# P grows without end in any direction that the input leaves out. So a tap whose entry has grown
# this many times is given its starting regularisation again, which moves no tap.
WINDUP = 1e6
# A column with under this share of its energy outside the earlier ones holds only rounding error.
_DEPENDENT = 1e-12

# The first rows of `work` are vectors, and its matrices follow.
_GAIN, _DESIRED, _ERROR, _VECTORS = range(4)
_INPUT = _DESIRED


def workspace(method: Method, taps: int, order: int) -> Floats:
    """Room for the vectors, and for P or for XᵀX and its Cholesky factor. `taps` counts all."""
    rows, columns = (taps, taps) if method == "least-squares" else (2 * order, order)
    return np.zeros((_VECTORS + rows, columns))


@cache
def kernel_for(variant: Variant) -> Callable[..., int]:
    """The function (x, d, e, state, memory, work) that runs `variant`."""
    key, dtype = msgspec.json.encode(variant).decode(), variant.dtype
    arrays = memory_type(dtype), types.float64[:, ::1]
    return compiled(_specialise(variant, key), key, dtype, *arrays, **OPTIONS)


def _specialise(variant: Variant, key: str) -> Any:
    real = np.dtype(variant.dtype).type
    projects, self_scaled = variant.method == "projection", variant.step == "self-scaled"
    penalises, stacked = variant.sparse or bool(variant.shapes), variant.stacked

    def run(x: Any, d: Any, e: Any, state: Any, memory: Any, work: Any) -> int:
        if not all_finite(x, d):
            return NOT_FINITE
        s, line, zero = state[0], memory.line, real(0)
        taps, inputs, still = s.taps, s.inputs if stacked else 1, (zero, zero, zero, zero, zero)
        mode = swap_denormal_mode(FLUSH_DENORMALS)
        status, waiting = DONE, 0
        for k in range(len(d)):
            moved = not waiting and s.newest == 1
            waiting = (waiting or take_in(s, line, inputs, x, len(d), k)) - 1
            at = s.newest = s.newest - 1
            newest = power_at(line, inputs, at)
            s.energy += newest - power_at(line, inputs, at + taps)
            y, wanted = sweep(key, PREDICT, memory, taps, at + 1, still)[0], np.float64(d[k])
            s.peak_d = max(s.peak_d, abs(wanted))
            if self_scaled and not s.frozen and scaling.overshoots(s, y):
                y, s.current = real(shrink(memory.w, taps, s.peak_d / abs(y)) * y), False
            e[k] = d[k] - y
            error = np.float64(e[k])
            if not np.isfinite(error):
                status = k
                break
            if projects:
                _add_column(s, work, line, inputs, moved, wanted, error)
            if s.frozen:
                continue

            floor, unit, beta = s.eps, 1.0, s.beta
            if self_scaled:
                floor = scaling.regulariser(s, newest, wanted, error)
                step = s.mu * (1 if projects else inputs * taps) / (max(s.energy, 0.0) + floor)
                unit, beta = scaling.penalty_scale(s, step)
            if penalises:
                for j in range(1, s.held):  # the last penalty has changed the older errors
                    older = sweep(key, PREDICT, memory, taps, at + j + 1, still)[0]
                    work[_ERROR, j] = work[_DESIRED, j] - older
                pull, sparse_pull = real(unit * s.feature_pull), real(unit * s.sparse_pull)
                sweep(key, PENALISE, memory, taps, at, (zero, zero, pull, sparse_pull, real(beta)))
            if projects:
                _project(s, work, floor)
                for j in range(s.held):
                    gains = (real(work[_GAIN, j]), zero, zero, zero, zero)
                    sweep(key, ADAPT, memory, taps, at + j, gains)
            else:
                _recurse(s, work, line, memory.w, error)
            s.seen += 1
        swap_denormal_mode(mode)
        return status

    return run


@register_jitable(**OPTIONS)
def _add_column(s: Any, work: Any, line: Any, inputs: int, moved: bool, d: float, e: float) -> None:
    """Bring XᵀX, the desired values and the errors up to the newest sample."""
    at, taps, gram = s.newest, s.taps, work[_VECTORS:]
    for i in range(s.order - 1, 0, -1):
        work[_DESIRED, i], work[_ERROR, i] = work[_DESIRED, i - 1], work[_ERROR, i - 1]
        for j in range(1, s.order):
            gram[i, j] = gram[i - 1, j - 1]
    work[_DESIRED, 0], work[_ERROR, 0] = d, e
    for j in range(s.order):
        afresh = moved or not s.current  # which sheds rounding error
        product = 0.0 if afresh else gram[0, j]
        for n in range(inputs):
            if afresh:
                for i in range(at, at + taps):
                    product += np.float64(line[n, i]) * line[n, i + j]
            else:
                product += np.float64(line[n, at]) * line[n, at + j]
                product -= np.float64(line[n, at + taps]) * line[n, at + taps + j]
        gram[0, j] = gram[j, 0] = product
    s.held, s.current = min(s.held + 1, s.order) if s.current else 1, True


@register_jitable(**OPTIONS)
def _project(s: Any, work: Any, floor: float) -> None:
    """Solve for each column's gain by Cholesky's method, and leave the errors that will remain."""
    count, gain, error = s.held, work[_GAIN], work[_ERROR]
    gram, factor = work[_VECTORS:], work[_VECTORS + s.order :]  # its diagonal is kept inverted
    for i in range(count):
        rest, gain[i] = gram[i, i] + floor, s.mu * error[i]
        for j in range(i):
            value = gram[i, j]
            for m in range(j):
                value -= factor[i, m] * factor[j, m]
            value = factor[i, j] = value * factor[j, j]
            rest, gain[i] = rest - value * value, gain[i] - value * gain[j]
        factor[i, i] = 1 / np.sqrt(rest) if rest > _DEPENDENT * abs(gram[i, i]) else 0.0
        gain[i] *= factor[i, i]
    for i in range(count - 1, -1, -1):
        for j in range(i + 1, count):
            gain[i] -= factor[j, i] * gain[j]
        gain[i] *= factor[i, i]
    for i in range(count):
        for j in range(count):
            error[i] -= gram[i, j] * gain[j]


@register_jitable(**VECTORISED)
def _recurse(s: Any, work: Any, line: Any, w: Any, e: float) -> None:
    """One step of RLS. Only P's lower triangle is kept, so rounding cannot spoil its symmetry."""
    taps, px, x, p = s.inputs * s.taps, work[_GAIN], work[_INPUT], work[_VECTORS:]
    for n in range(s.inputs):
        for i in range(s.taps):
            x[n * s.taps + i] = line[n, s.newest + i]
    widest, load, forgetting = 0, 0.0, 1 - s.mu
    for i in range(taps):
        if not s.seen:
            p[i] = 0.0
            p[i, i] = 1 / s.eps
        row, newest = p[i], x[i]
        total = row[i] * newest
        for j in range(i):
            total += row[j] * x[j]
            px[j] += row[j] * newest
        px[i], widest = total, i if row[i] > p[widest, widest] else widest
    for i in range(taps):
        load += px[i] * x[i]
    scale = 1 / (forgetting + max(load, 0.0))
    for n in range(s.inputs):
        for i in range(s.taps):
            w[n, i] += px[n * s.taps + i] * scale * e
    _downdate(p, px, scale, 1 / forgetting)
    if p[widest, widest] * s.eps > WINDUP:
        for i in range(taps):
            px[i] = p[max(i, widest), min(i, widest)]
        _downdate(p, px, 1 / (1 / s.eps + px[widest]), 1.0)


@register_jitable(**VECTORISED)
def _downdate(p: Any, px: Any, scale: float, growth: float) -> None:
    for i in range(len(px)):
        row, gain = p[i], px[i] * scale
        for j in range(i + 1):
            row[j] = (row[j] - gain * px[j]) * growth
