"""The one solver of normal equations. They are all near to Toeplitz."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from ...dsp.signals import TINY
from ...dsp.transform import fast_size, irfft, rfft

# The preconditioner's order is this many times the root of the taps, so that finding it costs
# about as much as one step. A spectrum with less range than this needs a lower one.
_ORDER, _WIDE_DB = 20, 40.0


def descend(
    product: Callable[[Samples], Samples],
    gradient: Samples,
    spectrum: Samples,
    most_steps: int,
    tolerance: Callable[[float], float],
) -> Samples:
    """The change of the taps whose `product` is the `gradient`.

    `spectrum` is that of a Toeplitz matrix near the product's, and its inverse is the
    preconditioner. Steps end once no more is left to gain than the `tolerance` of the gain so far.
    """
    inverse = _toeplitz_inverse(spectrum, len(gradient))
    change, direction, last, gained = 0 * gradient, 0 * gradient, np.inf, 0.0
    for steps in range(most_steps):
        step = inverse(gradient)
        promise = float(np.einsum("i,i", gradient, step))
        if promise <= (tolerance(gained) if steps else 0):
            break
        direction = step + np.float32(promise / last) * direction
        curve = product(direction)
        length = np.float32(promise / (float(np.einsum("i,i", direction, curve)) + TINY))
        change, gradient = change + length * direction, gradient - length * curve
        gained, last = gained + float(length) * promise, promise
    return change


@kernel
def _levinson(r: NDArray[np.float64], a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    """Fill zeros `a` with the prediction-error filter, and `b` with its reverse. Give its error."""
    order, error = len(a) - 1, r[0]
    a[0] = b[order] = 1
    for m in range(1, order + 1):
        total, first = 0.0, np.uint64(order - m)
        for j in range(m + 1):
            total += b[first + np.uint64(j)] * r[j]
        reflection = -total / error
        if not abs(reflection) < 1:  # Rounding has taken over.
            break
        for j in range(m + 1):
            forward, backward = a[j], b[first + np.uint64(j)]
            a[j], b[first + np.uint64(j)] = (
                forward + reflection * backward,
                backward + reflection * forward,
            )
        error *= 1 - reflection * reflection
    return error


def _toeplitz_inverse(spectrum: Samples, taps: int) -> Callable[[Samples], Samples]:
    """The product with the inverse of a Toeplitz matrix, by the Gohberg-Semencul formula.

    One over the spectrum would do only for an endless filter. With speech or a sweep, what the two
    ends leak into the weak frequencies would then take most of the steps.
    """
    unit = float(spectrum.max())
    width = min(10 * np.log10(unit / (spectrum.min() + TINY)) / _WIDE_DB, 1)
    order = min(taps - 1, round(_ORDER * taps**0.5 * width**2))
    a, b = np.zeros((2, order + 1))
    error = unit * _levinson(fft.irfft(spectrum.astype(float) / unit)[: order + 1], a, b)
    columns = np.zeros((2, fast_size(taps + order)), np.float32)
    columns[0, : order + 1], columns[1, taps - order : taps] = a, a[:0:-1]
    factors = rfft(columns)

    def inverse(gradient: Samples) -> Samples:
        halves = irfft(rfft(gradient, columns.shape[1]) * factors.conj())
        halves[0, taps:] = halves[1, order:] = 0
        whole, corner = rfft(halves) * factors
        return irfft(whole - corner)[:taps] / np.float32(error)

    return inverse
