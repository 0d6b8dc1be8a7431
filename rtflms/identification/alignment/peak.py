"""The strongest arrival among some taps."""

import numpy as np

from ...dsp.arrays import Samples

# A peak half way between two taps shows at 64% of its height, so any over this share may be it.
_MAY_BE_PEAK, _MOST_LOBES = 0.6, 16
# Two lobes are equal within this many times the taps' noise, or within this share of their height.
_NOISE_SIGMAS, _EQUAL = 3.0, 0.005
_REACH = 32


def strongest(taps: Samples, noise: float) -> tuple[float, int]:
    """Its position, with the fraction, and its sign. `noise` is the error of one tap.

    Of equal lobes the first counts, so that the answer repeats. If the next one is as large and
    of the other sign, as from a subwoofer, the position lies between them and the sign is 0.
    """
    sizes = np.pad(abs(taps), 1)
    tops = (sizes[1:-1] >= np.maximum(sizes[:-2], sizes[2:])) & (
        sizes[1:-1] >= _MAY_BE_PEAK * sizes.max()
    )
    lobes = np.flatnonzero(tops)
    lobes = np.sort(lobes[np.argsort(-abs(taps[lobes]), kind="stable")[:_MOST_LOBES]])
    found = [_interpolated(taps, int(lobe)) for lobe in lobes]
    most = max(abs(height) for _, height in found)
    tolerance = min(_NOISE_SIGMAS * noise, 0.1 * most) + _EQUAL * most
    (at, height), *others = [lobe for lobe in found if abs(lobe[1]) >= most - tolerance]
    for other_at, other_height in others:
        between = taps[round(at) : round(other_at) + 1]
        if height * other_height < 0 and np.count_nonzero(np.diff(between > 0)) == 1:
            return (at + other_at) / 2, 0
    return at, int(np.sign(height))


def _interpolated(taps: Samples, tap: int) -> tuple[float, float]:
    """The position and the height of the peak of the band-limited curve near this tap."""
    near = np.arange(max(tap - _REACH, 0), min(tap + _REACH + 1, len(taps)))
    positions = tap + np.linspace(-1, 1, 201)
    distance = positions[:, None] - near
    curve = (np.sinc(distance) * np.exp(-((2.5 * distance / _REACH) ** 2)) * taps[near]).sum(axis=1)
    top = np.argmax(curve * np.sign(taps[tap]))
    return float(positions[top]), float(curve[top])
