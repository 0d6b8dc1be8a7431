"""Proximal steps: from noisy taps z to taps w that stay near z and have a lower penalty.

Each takes one set of taps in each row of z, and the noise that they hold.
"""

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples, Spectra
from ...dsp.compiled import kernel
from ...dsp.signals import TINY, power, sine_window, smoothed
from ...dsp.spectrogram import band_grid, istft, stft
from ...filters.feature_matrix import Stencil
from ..alignment.extent import evidence, runs
from .tap_noise import TapNoise

# Over these rounds ε falls from 8 times the noise to 3e-5 of it.
_ROUNDS = 8
# A tap is judged with this many neighbours on each side, since quiet taps come in runs.
_NEIGHBOURS = 4


def _gain(level: Samples, noise: Samples | float) -> Samples:
    """A Wiener gain that reaches zero a little above the noise, where a level is still chance."""
    chance = 1.2 * noise + TINY
    share = chance / np.maximum(level, chance)
    return 1 - share * np.sqrt(share)


def shrink_taps(z: Samples, tap_noise: TapNoise) -> Samples:
    """Plain sparsity: turn down runs of taps that are no louder than their noise."""
    near, variance = smoothed(z * z, _NEIGHBOURS), tap_noise.per_tap
    return (
        z
        * _gain(near, variance)
        * np.minimum(2 * _gain(smoothed(near, 4 * _NEIGHBOURS), variance), 1)
    )


def band_gains(cells: Spectra, tap_noise: TapNoise) -> Samples:
    """A Wiener gain for each cell of the taps' short-time spectrum, and zero outside the path.

    Each band keeps the frames that stand above its own noise. So room modes keep their long tails,
    and a band that was never excited stays empty.
    """
    hop = cells.shape[1] - 1
    bands, noise = band_grid(2 * hop), tap_noise.in_frames(2 * hop, sine_window)
    ratios = bands.mean(power(cells), 1 / noise)
    held = runs(evidence(ratios, bands))
    ratios[1:-1] = np.maximum(ratios[1:-1], (ratios[:-2] + ratios[1:-1] + ratios[2:]) / 3)
    path = bands.spread(np.maximum(ratios - 1, 0) * held / bands.mean(1 / noise))
    return path / (path + noise)


def shrink_bands(z: Samples, tap_noise: TapNoise, size: int) -> Samples:
    """Turn down each band of each frame of `size` taps by `band_gains`."""
    cells = stft(z, size)
    for row in cells:
        row *= band_gains(row, tap_noise)
    return istft(cells, z.shape[-1])


@kernel
def solve_banded(a: NDArray[np.float64], w: NDArray[np.float64]) -> None:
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
        solve_banded(a, w)
        rounding /= 6


def shrink_feature(z: Samples, tap_noise: TapNoise, rows: Stencil, alpha: float) -> Samples:
    """Hidden sparsity: lower |w - z|² + α Σ log((Fw)² + ε) + Σ λ w², in units of the noise.

    Each round solves the quadratic bound at the current w, and ε shrinks from round to round, so
    that the penalty comes ever closer to counting the non-zero entries of Fw. λ is large only
    where taps are no louder than their noise.
    """
    unit, row = np.sqrt(tap_noise.per_tap), np.array(rows.coefficients) / rows.norm
    out = np.empty_like(z)
    # Taps that are not a multiple of the spacing apart never meet, so each phase is solved alone.
    for index, phase in np.ndindex(len(z), rows.spacing):
        part = z[index, phase :: rows.spacing].astype(np.float64) / unit
        gain = _gain(smoothed(part * part, 4 * _NEIGHBOURS), 1.0)
        sparse = np.maximum(0.2 / (gain.astype(np.float64) + 0.02) - 1, 0)
        w = part.copy()
        _reweighted(part, row, alpha, sparse, np.empty((len(w), len(row))), w)
        out[index, phase :: rows.spacing] = w * unit
    return out
