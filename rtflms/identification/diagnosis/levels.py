"""What the raw samples say by themselves: silence, clipping, and two copies of one signal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel

SILENT_SWING = 2e-4
"""A channel whose samples all lie within this range, -80 dBFS, holds only a converter's noise."""

_PEAK, _AT_PEAK, _NEAR_PEAK = range(3)


@kernel
def _scan(samples: Samples, sides: NDArray[np.float64]) -> None:
    """Count the samples at and near each extreme."""
    for side in range(2):
        sign = np.float32(1 - 2 * side)
        peak, at, near = (
            np.float32(sides[side, _PEAK]),
            sides[side, _AT_PEAK],
            sides[side, _NEAR_PEAK],
        )
        zone = peak - np.float32(0.05) * abs(peak)
        for n in range(len(samples)):
            value = sign * samples[n]
            if value < zone:
                continue
            if value > peak:
                near = (near + at) * (value - peak < np.float32(0.05) * abs(peak))
                peak, at, zone = value, 0.0, value - np.float32(0.05) * abs(value)
            at, near = at + (value == peak), near + (value < peak)
        sides[side, _PEAK], sides[side, _AT_PEAK], sides[side, _NEAR_PEAK] = peak, at, near


class Level:
    """The extremes of one channel."""

    def __init__(self) -> None:
        self._sides = np.array([[-3e38, 0, 0]] * 2)
        self._count = 0

    def add(self, samples: Samples) -> None:
        _scan(samples, self._sides)
        self._count += len(samples)

    @property
    def silent(self) -> bool:
        return bool(self._sides[:, _PEAK].sum() < SILENT_SWING)

    @property
    def full(self) -> bool:
        """Whether it has reached full scale."""
        return bool(self._sides[:, _PEAK].max() >= 0.98)

    @property
    def clipped_samples(self) -> int:
        """Clipping piles samples up at one value, at whatever level. A sine only passes through."""
        at, near = self._sides[:, _AT_PEAK], self._sides[:, _NEAR_PEAK]
        return int(at[(at >= 6) & (near > 0) & (at > 0.4 * near) & (at > 1e-5 * self._count)].sum())


@dataclass(frozen=True)
class PathLevels:
    """The two ends of one path."""

    reference: Level
    microphone: Level
    identical: bool


class Levels:
    """Every channel."""

    def __init__(self, loudspeakers: int, microphones: int) -> None:
        self._references = [Level() for _ in range(loudspeakers)]
        self._microphones = [Level() for _ in range(microphones)]
        self._identical = set(np.ndindex(microphones, loudspeakers))

    def add(self, references: Samples, microphones: Samples) -> None:
        """Take a row for each channel."""
        levels = *self._references, *self._microphones
        for level, samples in zip(levels, (*references, *microphones), strict=True):
            level.add(samples)
        self._identical = {
            (m, row)
            for m, row in self._identical
            if np.array_equal(references[row], microphones[m])
        }

    def of(self, microphone: int, loudspeaker: int) -> PathLevels:
        identical = (microphone, loudspeaker) in self._identical
        return PathLevels(self._references[loudspeaker], self._microphones[microphone], identical)
