"""Clock drift: the straight line that the path's lag follows."""

from dataclasses import dataclass

import numpy as np

from ..dsp.signals import TINY
from .timing import Timings

MOST_DRIFT = 1100e-6
LEAST_DRIFT = 0.2e-6
MEMORY_S = 6.0
"""Real clocks wander, so a measurement counts less by a factor of e after this long."""

# Standard errors that a slope must reach before the reference is resampled, and to stay so.
_TO_START, _TO_STAY = 4.0, 2.0
_LEAST_POINTS = 5
# One very clean stretch must not decide alone, so none weighs more than this many typical ones.
_MOST_SWAY = 3.0


@dataclass(frozen=True)
class Line:
    """The lag is `lag` at sample `at`, and gains `slope` with every sample."""

    at: float
    lag: float
    slope: float


class DriftMeter:
    """Fits a line to recent measurements of the lag."""

    def __init__(self, samplerate: int) -> None:
        self._memory = MEMORY_S * samplerate
        self._points = np.zeros((3, 0))

    def forget(self) -> None:
        """Drop every measurement."""
        self._points = np.zeros((3, 0))

    def move(self, samples: float) -> None:
        """The lag has been changed on purpose, which is no drift."""
        self._points[1] += samples

    def add(self, start: int, timings: Timings, applied: Line) -> None:
        """Take measurements against the line in use. They replace all since `start`."""
        lags = applied.lag + applied.slope * (timings.at - applied.at) + timings.late
        at = self._points[0]
        kept = self._points[:, (at < start) & (at > start - 4 * self._memory)]
        new = np.array([timings.at, lags, timings.weight])
        self._points = np.hstack([kept, new[:, timings.weight > 0]])

    def line(self, drifting: bool) -> Line | None:
        """The best line, or None if it cannot be told from one with no slope."""
        line, error = self._fit()
        clear = abs(line.slope) > (_TO_STAY if drifting else _TO_START) * error
        return line if clear and LEAST_DRIFT < abs(line.slope) < MOST_DRIFT else None

    def rules_out(self, slope: float) -> bool:
        """Whether the measurements say that the drift is clearly not this."""
        line, error = self._fit()
        return abs(line.slope - slope) > _TO_STAY * error or abs(line.slope) < LEAST_DRIFT

    def _fit(self) -> tuple[Line, float]:
        """A line that ignores stray points, and the standard error of its slope."""
        at, lags, certainty = self._points
        if len(at) < _LEAST_POINTS:
            return Line(0.0, 0.0, np.nan), np.inf
        certainty = np.minimum(certainty, _MOST_SWAY * np.sort(certainty)[len(at) // 2])
        base = weight = certainty * np.exp((at - at.max()) / self._memory)
        for _ in range(3):
            centre, lag = weight @ at / weight.sum(), weight @ lags / weight.sum()
            spread = weight @ (at - centre) ** 2 + TINY
            slope = weight @ ((at - centre) * (lags - lag)) / spread
            misfit = certainty * (lags - lag - slope * (at - centre)) ** 2
            scale = max(2.5 * np.sort(misfit)[len(at) // 2], 1.0)
            weight = base / (1 + misfit / (6 * scale))
        return Line(float(centre), float(lag), float(slope)), float(np.sqrt(scale / spread))
