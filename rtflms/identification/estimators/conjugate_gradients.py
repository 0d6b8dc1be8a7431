"""The one solver of normal equations. They are all near to Toeplitz."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from ...dsp.signals import TINY, regridded
from ...dsp.spectral_matrix import Factors, diagonal, plus_diagonal
from ...dsp.statistics import dot
from ...dsp.transform import fast_size, irfft, rfft

# The preconditioner's order is this many times the root of the taps, so that finding it costs
# about as much as one step. A spectrum with less range than this needs a lower one.
_ORDER, _WIDE_DB = 20, 40.0
# It takes each loudspeaker to have this share of its own. The mixing is cut to the taps' length,
# and what that leaks would otherwise swamp the differences between them.
_LEAST_OWN = np.float32(0.15)
# Under this coherence, which chance gives to short audio, mixing would only cost time.
_CORRELATED = 0.4


def descend(
    product: Callable[[Samples], Samples],
    gradient: Samples,
    spectrum: Samples,
    most_steps: int,
    tolerance: Callable[[float], float],
) -> Samples:
    """The change of the taps whose `product` is the `gradient`, which is left as what remains.

    `spectrum` is the spectral matrix of a block-Toeplitz one near the product's, whose inverse is
    the preconditioner. Steps end once what is left to gain is under the `tolerance` of the gain.
    """
    inverse = _preconditioner(spectrum, gradient.shape[1])
    change, direction, last, gained = np.zeros_like(gradient), gradient, np.inf, 0.0
    for steps in range(most_steps):
        step = inverse(gradient)
        promise = dot(gradient, step)
        if promise <= (tolerance(gained) if steps else 0):
            break
        direction = step + np.float32(promise / last) * direction if steps else step
        curve = product(direction)
        length = np.float32(promise / (dot(direction, curve) + TINY))
        change += length * direction
        gradient -= length * curve
        gained, last = gained + float(length) * promise, promise
    return change


@kernel
def _levinson(r: NDArray[np.float64], a: NDArray[np.float64]) -> float:
    """Fill zeros `a` with the prediction-error filter, and give its error. `r` is one longer.

    Its second half is held backwards in `b`, so that every loop runs forwards.
    """
    order, error, total = len(a) - 1, r[0], r[1]
    b, mirrored, done = np.zeros(len(a)), np.empty(len(a)), 0
    for j in range(len(a)):
        mirrored[j] = r[len(a) - j]
    a[0] = b[order] = 1
    while done < order and abs(total) < error:  # Otherwise rounding has taken over.
        reflection, done, total = -total / error, done + 1, 0.0
        first, half = np.uint64(order - done), done // 2
        for j in range(np.uint64(half + 1)):
            forward, backward = a[j] + reflection * b[first + j], b[first + j] + reflection * a[j]
            total += forward * mirrored[first + j] + backward * r[j + np.uint64(1)]
            a[j], b[first + j] = forward, backward
        if done % 2:
            a[half + 1] = b[order - done + half]
        else:
            total -= a[half] * r[half + 1]  # The middle is in both halves.
        error *= 1 - reflection * reflection
    for j in range(done // 2):
        a[done - j] = b[order - done + j]
    return error


def _preconditioner(matrix: Samples, taps: int) -> Callable[[Samples], Samples]:
    """It takes out what the loudspeakers have in common, and inverts each one's rest."""
    own, size = diagonal(matrix), 2 * matrix.shape[2] - 2
    if len(matrix) == 1 or _coherence(matrix) < _CORRELATED:
        return _toeplitz_inverse(own, taps)
    factors = Factors.of(plus_diagonal(matrix, _LEAST_OWN * own))
    each = _toeplitz_inverse(factors.pivots, taps)

    def inverse(gradient: Samples) -> Samples:
        apart = each(irfft(factors.mixed(rfft(gradient, size)))[:, :taps])
        return irfft(factors.mixed_back(rfft(apart, size)))[:, :taps]

    return inverse


def _coherence(matrix: Samples) -> float:
    """The mean squared coherence of a loudspeaker with all the others, at some frequencies."""
    few = matrix[..., :: matrix.shape[2] // 256 + 1]
    levels = np.sqrt(diagonal(few))
    return float(((few / levels / levels[:, None]) ** 2).sum(axis=0).mean()) - 1


def _toeplitz_inverse(spectra: Samples, taps: int) -> Callable[[Samples], Samples]:
    """The product of each row with the inverse of its Toeplitz matrix, after Gohberg and Semencul.

    One over the spectrum would do only for an endless filter. With speech or a sweep, what the two
    ends leak into the weak frequencies would then take most of the steps.
    """
    units = spectra.max(axis=1, keepdims=True).astype(float)
    width = min(-10 * np.log10((spectra.min(axis=1) / units[:, 0]).min() + TINY) / _WIDE_DB, 1)
    order = min(taps - 1, round(_ORDER * taps**0.5 * width**2))
    columns = np.zeros((2, len(spectra), fast_size(taps + order)), np.float32)
    # The lags of a far finer spectrum would not be used.
    coarse = regridded(spectra, min(spectra.shape[1], fast_size(8 * order + 1) // 2 + 1))
    for row, lags in enumerate(fft.irfft(coarse / units)):
        a = np.zeros(order + 1)
        units[row] *= _levinson(lags[: order + 2], a)
        columns[0, row, : order + 1], columns[1, row, taps - order : taps] = a, a[:0:-1]
    factors, errors = rfft(columns), units.astype(np.float32)
    conjugates = factors.conj()

    def inverse(gradient: Samples) -> Samples:
        halves = irfft(rfft(gradient, columns.shape[2]) * conjugates)
        halves[0, :, taps:] = halves[1, :, order:] = 0
        whole, corner = rfft(halves) * factors
        return irfft(whole - corner)[:, :taps] / errors

    return inverse
