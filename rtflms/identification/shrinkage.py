"""Proximal steps: from noisy taps z to taps w that stay near z and have a lower penalty."""

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel
from .fourier import TINY, coarse, frames, irfft, power, rfft, sine_window, smoothed, stretch
from .result import Samples

_ROUNDS = 8
# A tap is judged with this many neighbours on each side, since quiet taps come in runs.
_NEIGHBOURS = 4


def _gain(level: Samples, noise: Samples | float) -> Samples:
    """A Wiener gain that reaches zero a little above the noise, where a level is still chance."""
    return np.maximum(1 - (1.2 * noise / (level + TINY)) ** 1.5, 0)


def shrink_taps(z: Samples, variance: float) -> Samples:
    """Plain sparsity: turn down runs of taps that are no louder than their noise."""
    near = smoothed(z * z, _NEIGHBOURS)
    return (
        z
        * _gain(near, variance)
        * np.minimum(2 * _gain(smoothed(near, 4 * _NEIGHBOURS), variance), 1)
    )


def shrink_bands(z: Samples, variance: Samples, size: int) -> Samples:
    """The same for each band of each frame of `size` taps, given the spectrum of the noise.

    Rooms lose their highs first, and speech leaves some bands far noisier than others.
    """
    hop, window = size // 2, sine_window(size)
    count = -(-z.shape[-1] // hop) + 1
    cells = rfft(
        np.stack([frames(row, size, hop) for row in stretch(z, -hop, count * hop)]) * window
    )
    level = smoothed(power(cells), 2)
    level[:, 1:-1] = 0.5 * level[:, 1:-1] + 0.25 * (level[:, :-2] + level[:, 2:])
    cells *= _gain(level, hop * smoothed(coarse(variance, hop + 1), 1))
    parts = irfft(cells) * window
    return (parts[:, 1:, :hop] + parts[:, :-1, hop:]).reshape(len(z), -1)[:, : z.shape[-1]]


@kernel
def _solve_banded(a: NDArray[np.float64], w: NDArray[np.float64]) -> None:
    """Solve in place by LDL'. Row i of `a` holds the matrix from (i, i) rightwards."""
    n, width = a.shape
    for i in range(n):
        inverse = 1 / a[i, 0]
        for j in range(1, min(width, n - i)):
            factor = a[i, j] * inverse
            for k in range(j, width):
                a[i + j, k - j] -= factor * a[i, k]
            w[i + j] -= factor * w[i]
        a[i, 0] = inverse
    for i in range(n - 1, -1, -1):
        for j in range(1, min(width, n - i)):
            w[i] -= a[i, j] * w[i + j]
        w[i] *= a[i, 0]


@kernel
def _reweighted(
    z: NDArray[np.float64],
    row: NDArray[np.float64],
    alpha: float,
    sparse: NDArray[np.float64],
    a: NDArray[np.float64],
    w: NDArray[np.float64],
) -> None:
    n, width = a.shape
    rounding = 8.0
    for _ in range(_ROUNDS):
        a.fill(0)
        for i in range(n - width + 1):
            value = 0.0
            for j in range(width):
                value += row[j] * w[i + j]
            weight = alpha / (value * value + rounding)
            for j in range(width):
                for k in range(j, width):
                    a[i + j, k - j] += weight * row[j] * row[k]
        for i in range(n):
            a[i, 0] += 1 + sparse[i]
            w[i] = z[i]
        _solve_banded(a, w)
        rounding /= 6


def shrink_feature(
    z: Samples, variance: float, coefficients: tuple[float, ...], spacing: int, alpha: float
) -> Samples:
    """Hidden sparsity: lower |w - z|² + α Σ log((Fw)² + ε) + Σ λ w², in units of the noise.

    Each round solves the quadratic bound at the current w, and ε shrinks from round to round, so
    that the penalty comes ever closer to counting the non-zero entries of Fw. λ is large only
    where taps are no louder than their noise.
    """
    unit = np.sqrt(variance)
    row = np.array(coefficients) / np.linalg.norm(coefficients)
    out = np.empty_like(z)
    for phase in range(spacing):  # Taps that are not a multiple of the spacing apart never meet.
        part = z[phase::spacing].astype(np.float64) / unit
        gain = _gain(smoothed(part * part, 4 * _NEIGHBOURS), 1.0)
        sparse = np.maximum(0.2 / (gain.astype(np.float64) + 0.02) - 1, 0)
        w = part.copy()
        _reweighted(part, row, alpha, sparse, np.empty((len(w), len(row))), w)
        out[phase::spacing] = w * unit
    return out
