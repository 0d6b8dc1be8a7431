"""Reading the filters' errors: is the steady estimate still right, and if not, why not?"""

from collections import deque
from itertools import takewhile

import numpy as np

from ..dsp.signals import TINY
from .drift import MOST_DRIFT
from .fit import Fit
from .result import Samples
from .tracker_kernel import COLUMNS, ERROR, MICROPHONE, OUTPUT, PREDICTED, REFERENCE

TICK_S = 0.128
YOUNG_S = 1.0
"""Until this age the steady estimate may still be finding the drift, and trouble is expected."""

# The reference is active while its power is at least this share of a peak that fades this slowly.
_ACTIVE_SHARE, _PEAK_S = 1e-3, 30.0
_RECENT_S = 0.4
# An error this many times the usual wakes the trackers. At the second, it is a talker, a slip or
# a new path.
_UNEASY, _TROUBLE = 2.0, 4.0
# An estimate that usually leaves under this share of the echo, -25 dB, has no drift left in it.
_PRECISE = 0.003
# The trackers may rest while they add under 0.13 dB and the steady estimate removes 20 dB.
_NEEDLESS, _CLEAN = 0.97, 100.0
# A change of path is judged on this much audio. A tracker must beat the fit by the first factor
# in trouble, and by the second otherwise.
_JUDGED_S, _CHANGED, _PLAINLY_CHANGED = 0.35, 2.0, 6.0
_USELESS = 1.25


def tracked(powers: Samples) -> float:
    """The better tracker's error."""
    return float(powers[ERROR + 1 :].min())


class Watch:
    """Follows the mean powers of each tick."""

    def __init__(self, reference_power: float, samplerate: int) -> None:
        self._peak, self._rate = reference_power, samplerate
        self._ticks: deque[tuple[int, Samples]] = deque(maxlen=256)
        self.active = self.uneasy = self.helping = False
        self.noise = 0.0
        """The typical residual power of the last fit."""
        self.restart(0)

    def restart(self, ago: int) -> None:
        """The steady estimate started again this many samples ago."""
        self.age_s = ago / self._rate
        """Active audio since then."""
        self._usual = 1.0  # The steady estimate's usual error, over the echo that it predicts.
        self._trouble_since: int | None = None
        self._recent = np.zeros(COLUMNS)
        self.proven = False
        """Whether the estimate has settled. Until then, a sweep's new frequencies may upset it."""

    @property
    def troubled(self) -> bool:
        return self.active and self._trouble_since is not None

    @property
    def precise(self) -> bool:
        return self._usual < _PRECISE

    def add(self, start: int, stop: int, logs: list[Samples]) -> Samples:
        """Take the logs of one tick, and return its mean powers."""
        log = logs[0] if len(logs) == 1 else np.concatenate(logs)
        powers, seconds = log.sum(axis=0) / len(log), (stop - start) / self._rate
        values = powers.tolist()
        self._ticks.append((start, powers))
        self._peak = max(self._peak * (1 - seconds / _PEAK_S), values[REFERENCE])
        self.active = values[REFERENCE] > _ACTIVE_SHARE * self._peak
        self.helping = values[OUTPUT] < _NEEDLESS * values[MICROPHONE]
        if self.active:
            self.age_s += seconds
            self._recent += min(seconds / _RECENT_S, 1) * (powers - self._recent)
            if values[PREDICTED] > 2 * self.noise:
                self._judge(start, seconds, values)
        return powers

    def _judge(self, start: int, seconds: float, values: list[float]) -> None:
        error, predicted = values[ERROR], values[PREDICTED]
        expected = self.noise + self._usual * predicted
        self.uneasy = error > _UNEASY * expected
        if error > min(_TROUBLE * expected, 1.1 * values[MICROPHONE]):
            self._trouble_since = start if self._trouble_since is None else self._trouble_since
            self._usual = min(self._usual * (1 + seconds), 1.0)  # Lasting trouble becomes usual.
        else:
            self._trouble_since = None
            share = max(error - self.noise, 0.1 * self.noise) / predicted + 1e-7
            self._usual = min(self._usual**0.6 * share**0.4, 1.0)

    def end_trouble(self) -> int:
        """The trouble has been explained. Returns when it began."""
        since, self._trouble_since = self._trouble_since, None
        return since or 0

    def since(self, start: int) -> tuple[int, Samples]:
        """The start of the first whole tick from `start` on, and the mean powers from there."""
        ticks = [*takewhile(lambda tick: tick[0] >= start, reversed(self._ticks))]
        ticks = ticks or [self._ticks[-1]]
        return ticks[-1][0], np.mean([powers for _, powers in ticks], axis=0)

    def best_tracker(self) -> int:
        """The tracker with the least error lately."""
        return 1 + int(np.argmin(self._recent[ERROR + 1 :]))

    def outrun(self, share: float) -> bool:
        """Whether a tracker has lately had under this share of the steady estimate's error."""
        return bool(tracked(self._recent) < share * self._recent[ERROR])

    @property
    def lost(self) -> bool:
        """Whether a proven estimate has lately been worse than none, which no talker can cause."""
        return self.proven and bool(self._recent[ERROR] > _USELESS * self._recent[MICROPHONE])

    def needs_no_tracker(self, powers: Samples) -> bool:
        """Whether the steady estimate did well enough alone."""
        alone = float(powers[ERROR])
        clean = powers[MICROPHONE] > _CLEAN * alone and not self.uneasy
        return bool(clean and powers[OUTPUT] > _NEEDLESS * alone)

    def change_at(self, fit: Fit) -> int | None:
        """When the path changed, if it has.

        The sign is a tracker that does far better on audio it has not seen than `fit`, which has.
        """
        if self.age_s < YOUNG_S or not self.active:
            return None
        start, powers = self.since(fit.stop - round(_JUDGED_S * self._rate))
        error = fit.error_since(start)
        behind = error / (tracked(powers) + TINY)
        if self._trouble_since is None:
            return start if behind > _PLAINLY_CHANGED else None
        # Until a tracker explains the microphone, the trouble may yet turn out to be a slip.
        patience_s = _JUDGED_S * (1 if tracked(powers) < 0.3 * powers[MICROPHONE] else 3)
        stale = behind > _CHANGED or (self.lost and error > _USELESS * powers[MICROPHONE])
        if stale and fit.stop - self._trouble_since > patience_s * self._rate:
            return self.since(self._trouble_since + 1)[0]
        return None

    def slip_spans(self, now: int) -> list[tuple[int, int]]:
        """The audio in which to look for a slip, once the trouble has filled a whole tick."""
        if self._trouble_since is None or self._trouble_since == self._ticks[-1][0]:
            return []
        span, first = round(2 * TICK_S * self._rate), self.since(self._trouble_since + 1)[0]
        spans = [(max(first, now - span), now)]
        # After a slip that makes the microphone lead, only older audio has its reference yet.
        if first <= now - 3 * span and self._recent[ERROR] > self._recent[MICROPHONE]:
            spans.append((now - 3 * span, now - 2 * span))
        return spans

    def slip_must_leave(self, powers: Samples) -> float:
        """The most of the microphone's power that a true slip would leave; 0 if none could tell."""
        if self._usual > 0.5:
            return 0.0
        microphone = float(powers[MICROPHONE]) + TINY
        now = min(float(powers[ERROR]) / microphone, 2.0)
        as_usual = 3 * (self._usual + self.noise / microphone) + 0.015 * now
        # A small error in a narrow band always looks like a small slip, so it must go entirely.
        return min(as_usual, now * min(max(0.3 * now, 0.01), 0.3))

    def least_slip(self, unchecked: int) -> float:
        """The least jump, in samples, that cannot be drift since the last fit."""
        return 0.6 + (MOST_DRIFT * unchecked if self.age_s < YOUNG_S else 0)
