"""The proximal step for a feature that is learned from the taps, as the self-scaled F-LMS's is."""

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import smoothed
from ...filters.block_penalties import learned_from
from ...filters.kernels.block_penalty import NEIGHBOURS
from .shrinkage import solve_banded
from .tap_noise import TapNoise

# The share of the noise that the taps are taken to still hold, in each round.
_NOISE_LEFT = (1.0, 0.3, 0.1, 0.03)
# The weight on Fw, in units of the noise. At 0.7 it gained about 1 dB less.
_ALPHA = 1.5
# ε over the noise that is left: low enough not to hold the quiet taps up.
_ROUNDING = 0.1


def shrink_learned(z: Samples, tap_noise: TapNoise) -> Samples:
    """Lower |w - z|² + α Σ log(local power of Fw + ε), in units of the noise, and learn F too."""
    unit, out, count = np.sqrt(tap_noise.per_tap), np.empty_like(z), z.shape[1]
    for index, taps in enumerate(z.astype(np.float64) / unit):
        w = taps
        for left in _NOISE_LEFT:
            f = learned_from(w, left)
            rows, power = f.coefficients(count), smoothed(f.apply(w) ** 2, NEIGHBOURS)
            weighted = rows * (_ALPHA / (power + _ROUNDING * left))[:, None]
            bands, w = np.zeros(rows.shape), taps.copy()
            bands[:, 0] = 1
            for m in range(min(rows.shape[1], count)):
                bands[: count - m, : m + 1] += weighted[m:, m, None] * rows[m:, m::-1]
            solve_banded(bands, w)
        out[index] = w * unit
    return out
