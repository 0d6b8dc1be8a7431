"""Curves and level meters, in bounded memory however long the run."""

import numpy as np

from ..dsp.arrays import Samples
from .snapshot import Curve, Meter

MAX_POINTS = 2048
FLOOR_DB, CEILING_DB = -200.0, 200.0

_FIRST_BIN_FRAMES = 16
_AVERAGE_SECONDS = 0.3
_PEAK_FALL_DB_PER_SECOND = 20.0
_CLIP_LIGHT_SECONDS = 2.0
# The largest 16-bit sample is 0.99997, and converters often stop a step or two short of it.
_CLIP_LEVEL = 0.999


def decibels(power: Samples | float) -> Samples:
    """A power in dB, finite even for silence or a filter that has diverged."""
    lowest, highest = 10 ** (FLOOR_DB / 10), 10 ** (CEILING_DB / 10)
    return 10 * np.log10(np.fmax(np.fmin(power, highest), lowest))


class History:
    """A mean power against time. When the bins run out, each pair of them becomes one."""

    def __init__(self, samplerate: int) -> None:
        self._samplerate = samplerate
        self._width = _FIRST_BIN_FRAMES
        self._end = 0
        self._sums = np.zeros(MAX_POINTS)
        self._counts = np.zeros(MAX_POINTS)
        self._curve: Curve | None = None

    def add_signal(self, start: int, samples: Samples) -> None:
        """Add the power of the samples from frame `start` on."""
        if not len(samples):
            return
        self._reach(start + len(samples))
        first, last = start // self._width, (self._end - 1) // self._width
        edges = np.clip(np.arange(first, last + 2) * self._width - start, 0, len(samples))
        with np.errstate(over="ignore"):
            self._sums[first : last + 1] += np.add.reduceat(np.square(samples), edges[:-1])
        self._counts[first : last + 1] += np.diff(edges)

    def add_point(self, end: int, power: float) -> None:
        """Add one reading, taken after `end` frames. It replaces any other in its bin."""
        self._reach(end)
        self._sums[(end - 1) // self._width] = power
        self._counts[(end - 1) // self._width] = 1

    def curve(self) -> Curve:
        """The history so far: the same object until something is added."""
        if self._curve is None:
            used = np.flatnonzero(self._counts)
            seconds = np.minimum((used + 1) * self._width, self._end) / self._samplerate
            self._curve = Curve(seconds, decibels(self._sums[used] / self._counts[used]))
        return self._curve

    def _reach(self, end: int) -> None:
        self._end, self._curve = end, None
        while end > self._width * MAX_POINTS:
            self._width *= 2
            for bins in (self._sums, self._counts):
                bins[: MAX_POINTS // 2] = bins[::2] + bins[1::2]
                bins[MAX_POINTS // 2 :] = 0


class LevelMeter:
    """A channel's recent RMS, a peak that falls slowly, and a clip light that stays on a while."""

    def __init__(self, samplerate: int) -> None:
        self._samplerate = samplerate
        self._power = self._peak = self._light_seconds = 0.0

    def add(self, samples: Samples) -> None:
        """Take in a block, which must not be empty."""
        seconds = len(samples) / self._samplerate
        kept = np.exp(-seconds / _AVERAGE_SECONDS)
        power = float(np.einsum("i,i", samples, samples)) / len(samples)
        self._power = kept * self._power + (1 - kept) * power
        peak = float(max(samples.max(), -samples.min()))
        self._peak = max(peak, self._peak * 10 ** (-_PEAK_FALL_DB_PER_SECOND * seconds / 20))
        clipped = peak >= _CLIP_LEVEL
        self._light_seconds = _CLIP_LIGHT_SECONDS if clipped else self._light_seconds - seconds

    def read(self) -> Meter:
        """The reading now."""
        rms_dbfs, peak_dbfs = decibels(np.array([self._power, self._peak**2])).tolist()
        return Meter(rms_dbfs, peak_dbfs, self._light_seconds > 0)
