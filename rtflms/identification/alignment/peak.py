"""The strongest arrival among some taps."""

from functools import cache

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.resampler import FULL_BAND, REACH
from ...dsp.signals import stretch

# A peak half way between two taps can show at half its height, so any over this share may be it.
_MAY_BE_PEAK, _MOST_LOBES = 0.4, 32
# Two lobes are equal within this many times the taps' noise, or within this share of their height.
_NOISE_SIGMAS, _EQUAL = 3.0, 0.005
# The curve is drawn at these distances from a tap, in samples.
_STEPS = np.arange(-100, 100) / 100


def strongest(taps: Samples, noise: float) -> tuple[float, int]:
    """Its position, with the fraction, and its sign. `noise` is the error of one tap.

    Of equal lobes the first counts, so that the answer repeats. If the next one is as large and
    of the other sign, as from a subwoofer, the position lies between them and the sign is 0.
    """
    padded = stretch(taps, -REACH, len(taps) + REACH)
    taps = padded[REACH:-REACH]
    large = np.flatnonzero(abs(taps) >= _MAY_BE_PEAK * abs(taps).max())
    sides = np.sign(taps[large]) * padded[large + REACH + np.array([[-1], [1]])]
    lobes = large[abs(taps[large]) >= sides.max(axis=0)]
    lobes = np.sort(lobes[np.argsort(-abs(taps[lobes]), kind="stable")[:_MOST_LOBES]])
    near = padded[lobes[:, None] + np.arange(2 * REACH + 1)]
    curves = np.einsum("ij,kj->ik", near, _interpolator())
    tops = np.argmax(curves * np.sign(taps[lobes])[:, None], axis=1)
    heights = curves[np.arange(len(lobes)), tops]
    found = list(zip((lobes + _STEPS[tops]).tolist(), heights.tolist(), strict=True))
    most = max(abs(height) for _, height in found)
    tolerance = min(_NOISE_SIGMAS * noise, 0.1 * most) + _EQUAL * most
    (at, height), *others = [lobe for lobe in found if abs(lobe[1]) >= most - tolerance]
    for other_at, other_height in others:
        between = taps[round(at) : round(other_at) + 1]
        if height * other_height < 0 and np.count_nonzero(np.diff(between > 0)) == 1:
            return (at + other_at) / 2, 0
    return at, int(np.sign(height))


@cache
def _interpolator() -> Samples:
    """For each of the steps, the weights of a tap and of its neighbours on both sides."""
    weights = FULL_BAND.weights(_STEPS[_STEPS >= 0, None])
    return np.r_[np.pad(weights, ((0, 0), (0, 1))), np.pad(weights, ((0, 0), (1, 0)))]
