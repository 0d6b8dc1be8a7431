"""Reading the filters' errors: is the steady estimate still right, and when is it due again?"""

from collections import deque
from itertools import takewhile

import numpy as np

from .drift import MOST_DRIFT
from .fourier import TINY
from .result import Samples
from .tracker_kernel import COLUMNS, ERROR, MICROPHONE, PREDICTED, REFERENCE

ACTIVE_SHARE = 1e-3
"""The reference is active while its power is at least this share of its recent peak."""

YOUNG_S = 1.0
"""Until this age the steady estimate may still be finding the drift, and trouble is expected."""

_PEAK_S = 30.0
_RECENT_S = 0.4
# An error this many times the usual is a talker, a slip or a new path.
_TROUBLE = 4.0


class Watch:
    """Follows the mean powers of each tick."""

    def __init__(self, reference_power: float) -> None:
        self._peak = reference_power
        self._ticks: deque[tuple[int, Samples]] = deque(maxlen=256)
        self.active = False
        self.noise = 0.0
        """The typical residual power of the last fit."""
        self.restart(0.0)

    def restart(self, age_s: float) -> None:
        """The steady estimate started again this long ago."""
        self.age_s = age_s
        """Active audio since then."""
        self.usual = 1.0
        """The steady estimate's usual error, over the echo that it predicts."""
        self.trouble_since: int | None = None
        self.recent = np.zeros(COLUMNS)

    def add(self, start: int, stop: int, logs: list[Samples], samplerate: int) -> Samples:
        """Take the logs of one tick, and return its mean powers."""
        log = logs[0] if len(logs) == 1 else np.concatenate(logs)
        powers, seconds = log.sum(axis=0) / np.float32(len(log)), (stop - start) / samplerate
        values = powers.tolist()
        self._ticks.append((start, powers))
        self._peak = max(self._peak * (1 - seconds / _PEAK_S), values[REFERENCE])
        self.active = values[REFERENCE] > ACTIVE_SHARE * self._peak
        if self.active:
            self.age_s += seconds
            self.recent += min(seconds / _RECENT_S, 1) * (powers - self.recent)
            if values[PREDICTED] > 2 * self.noise:
                self._judge(start, seconds, values[MICROPHONE], values[PREDICTED], values[ERROR])
        return powers

    def _judge(
        self, start: int, seconds: float, microphone: float, predicted: float, error: float
    ) -> None:
        if error > min(_TROUBLE * (self.noise + self.usual * predicted), 1.1 * microphone):
            self.trouble_since = start if self.trouble_since is None else self.trouble_since
            self.usual = min(self.usual * (1 + seconds), 1.0)
        else:
            self.trouble_since = None
            share = max(error - self.noise, 0.1 * self.noise) / predicted + 1e-7
            self.usual = min(self.usual**0.6 * share**0.4, 1.0)

    def best_tracker(self) -> int:
        """The tracker with the least error lately."""
        return 1 + int(np.argmin(self.recent[ERROR + 1 :]))

    def outrun(self, share: float = 0.5) -> bool:
        """Whether a tracker has lately had under this share of the steady estimate's error."""
        return bool(self.recent[ERROR + self.best_tracker()] < share * self.recent[ERROR])

    def slip_must_leave(self, powers: Samples) -> float:
        """The most of the microphone's power that a true slip would leave; 0 if none could tell."""
        if self.usual > 0.5:
            return 0.0
        microphone = float(powers[MICROPHONE]) + TINY
        as_usual = 3 * (self.usual + self.noise / microphone) + 0.01
        return min(as_usual, 0.3 * float(powers[ERROR]) / microphone, 0.6)

    def least_slip(self, unchecked: int) -> float:
        """The least jump, in samples, that is not drift since the last fit."""
        return 0.6 + (MOST_DRIFT * unchecked if self.age_s < YOUNG_S else 0)

    def since(self, start: int) -> tuple[int, Samples]:
        """The start of the first whole tick from `start` on, and the mean powers from there."""
        ticks = [*takewhile(lambda tick: tick[0] >= start, reversed(self._ticks))] or [
            self._ticks[-1]
        ]
        return ticks[-1][0], np.mean([powers for _, powers in ticks], axis=0)
