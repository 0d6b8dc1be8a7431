"""Curves and level meters, in bounded memory however long the run."""

from collections.abc import Sequence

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
    """The mean power of some signals against time. When the bins run out, each pair becomes one."""

    def __init__(self, samplerate: int, signals: int) -> None:
        self._samplerate = samplerate
        self._width = _FIRST_BIN_FRAMES
        self._end = 0
        self._sums = np.zeros((signals, MAX_POINTS))
        self._counts = np.zeros(MAX_POINTS)
        self._curves: tuple[Curve, ...] | None = None

    def add_signals(self, start: int, rows: Samples) -> None:
        """Add the power of each signal's row of samples, from frame `start` on."""
        if not (frames := rows.shape[1]):
            return
        self._reach(start + frames)
        first, last = start // self._width, (self._end - 1) // self._width
        edges = np.clip(np.arange(first, last + 2) * self._width - start, 0, frames)
        with np.errstate(over="ignore"):
            self._sums[:, first : last + 1] += np.add.reduceat(np.square(rows), edges[:-1], axis=1)
        self._counts[first : last + 1] += np.diff(edges)

    def add_points(self, end: int, powers: Sequence[float]) -> None:
        """Add a reading of each, taken after `end` frames. It replaces any other in its bin."""
        self._reach(end)
        self._sums[:, (end - 1) // self._width] = powers
        self._counts[(end - 1) // self._width] = 1

    def curves(self) -> tuple[Curve, ...]:
        """Each signal's history so far: the same objects until something is added."""
        if self._curves is None:
            used = np.flatnonzero(self._counts)
            seconds = np.minimum((used + 1) * self._width, self._end) / self._samplerate
            rows = decibels(self._sums[:, used] / self._counts[used])
            self._curves = tuple(Curve(seconds, db) for db in rows)
        return self._curves

    def _reach(self, end: int) -> None:
        self._end, self._curves = end, None
        while end > self._width * MAX_POINTS:
            self._width *= 2
            for bins in (self._sums, self._counts):
                bins[..., : MAX_POINTS // 2] = bins[..., ::2] + bins[..., 1::2]
                bins[..., MAX_POINTS // 2 :] = 0


class LevelMeters:
    """Each channel's recent RMS, a peak that falls slowly, and a clip light that lingers."""

    def __init__(self, samplerate: int, channels: int) -> None:
        self._samplerate = samplerate
        self._power, self._peak, self._light_seconds = np.zeros((3, channels))

    def add(self, rows: Samples) -> None:
        """Take in a row of samples for each channel. They must not be empty."""
        seconds = rows.shape[1] / self._samplerate
        kept = np.exp(-seconds / _AVERAGE_SECONDS)
        power = np.einsum("ij,ij->i", rows, rows) / rows.shape[1]
        self._power = kept * self._power + (1 - kept) * power
        peak = abs(rows).max(axis=1)
        self._peak = np.maximum(peak, self._peak * 10 ** (-_PEAK_FALL_DB_PER_SECOND * seconds / 20))
        self._light_seconds -= seconds
        self._light_seconds[peak >= _CLIP_LEVEL] = _CLIP_LIGHT_SECONDS

    def read(self) -> tuple[Meter, ...]:
        """The readings now."""
        rms_dbfs, peak_dbfs = decibels(np.array([self._power, self._peak**2])).tolist()
        return tuple(map(Meter, rms_dbfs, peak_dbfs, (self._light_seconds > 0).tolist()))
