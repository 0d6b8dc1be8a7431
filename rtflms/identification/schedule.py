"""When the slow work is due. It comes less often as the estimate gets older and surer."""

import numpy as np

from .estimate import Estimate
from .solving.job import LEAST_GROWTH, OPEN_S, TICK_S

# A solve is due when the active audio has grown by this factor, or after this long until the
# estimate has settled. It comes sooner while each one still teaches much.
_GROWTH, _MOST_WAIT_S = 3.0, 4.0
# On fewer samples than this, much of a solve's cost is fixed. So at low rates, one that has nothing
# to follow and nobody watching waits up to twice as long.
_WORTHWHILE = 2**18
# A sweep brings new frequencies all the time, and no solve can predict them. But on the even
# schedule they are watched, so it is solved after this share of it, or this long.
_SWEEP_WAIT, _SWEEP_WAIT_S = 0.25, 1.0
# A moving path is solved again after this share of the open audio, which bounds the cost.
_AFFORDABLE = 0.2
# The bands are checked for a change this often.
_CHECK_S = 1.5
# With a memory that is set, a solve comes after this share of it.
_MEMORY_WAIT = 0.25
# A search comes after this share of the time so far, and within this long.
_SEARCH_WAIT, _MOST_SEARCH_WAIT_S = 0.5, 0.5


def search_wait_s(seconds: float) -> float:
    """The wait for the next look, after looking in vain for this long."""
    return min(max(_SEARCH_WAIT * seconds, TICK_S), _MOST_SEARCH_WAIT_S)


class Schedule:
    """For the path whose audio begins at the sample `start`."""

    def __init__(
        self, samplerate: int, now: int, start: int, memory: int | None = None, even: bool = False
    ) -> None:
        self.memory, self._sweep_wait = memory, _SWEEP_WAIT if even else 1 - 1 / LEAST_GROWTH
        self._rate, self._start = samplerate, start
        worthwhile_s = min(max(_WORTHWHILE / samplerate, OPEN_S), 2 * OPEN_S)
        self._longest_wait_s = OPEN_S if even else worthwhile_s
        self._age_s = (now - start) / samplerate
        self._due_age_s = LEAST_GROWTH * self._age_s
        self._first_look = round(1.5 * TICK_S * samplerate)
        self.solved_at = self._active_at = self._examine_at = self._checked_at = now
        self._trouble_at = now - self._first_look

    def tick(self, now: int, active_s: float) -> None:
        """Take a tick that ends at `now`, and had an active reference for this long."""
        if active_s and now > self.solved_at:
            self._age_s += min(active_s, (now - self.solved_at) / self._rate)
            self._active_at = now

    def solved(self, at: int, hurry: bool) -> None:
        """A solve of the audio up to the sample `at` has been put to use."""
        self.solved_at, age_s = at, self._age_s - max(self._active_at - at, 0) / self._rate
        self._due_age_s = (LEAST_GROWTH if hurry else _GROWTH) * age_s

    def is_idle(self, now: int) -> bool:
        """Whether the reference has been off for so long that nothing more can come of it."""
        return now - self._active_at > OPEN_S * self._rate

    def is_open(self) -> bool:
        """Whether the audio is still open, so that a solve may add to it."""
        return not self.is_idle(self.solved_at)

    def is_due(self, now: int, estimate: Estimate | None, unbeaten: bool = False) -> bool:
        """For a solve that goes on from this estimate, or with None for a search.

        It is `unbeaten` while the trackers find nothing to add.
        """
        waited_s = (now - self.solved_at) / self._rate
        if estimate is None:
            return waited_s >= search_wait_s((now - self._start) / self._rate)
        if self.is_idle(now):
            return self.is_open()
        if now < self._trouble_at + self._first_look:  # A fit would spoil the evidence.
            return False
        wait_s = OPEN_S if estimate.settled else _MOST_WAIT_S
        if estimate.settled and unbeaten and estimate.model.clock.exact:
            wait_s = self._longest_wait_s
        wait_s = min(wait_s, _MEMORY_WAIT * (self.memory or np.inf) / self._rate)
        if not estimate.shows_time:
            wait_s = max(
                _SWEEP_WAIT_S, self._sweep_wait * (now - estimate.model.start) / self._rate
            )
        grown = self._age_s >= max(self._due_age_s, TICK_S)
        return grown or (waited_s >= wait_s and self._active_at > self.solved_at)

    def may_check(self, now: int) -> bool:
        """Whether the bands are due for a check. If so, it counts as made."""
        if self._active_at < now or now - self._checked_at < _CHECK_S * self._rate:
            return False
        self._checked_at = now
        return True

    def is_affordable(self, now: int) -> bool:
        return now - self.solved_at >= _AFFORDABLE * min(self._age_s, OPEN_S) * self._rate

    def trouble(self, now: int) -> None:
        """The error has just risen."""
        self._trouble_at, self._examine_at = now, now + self._first_look

    def may_examine(self, now: int) -> bool:
        """Whether trouble is due for a look. If so, the next is when it is twice as old."""
        if now < self._examine_at:
            return False
        self._examine_at = now + min(now - self._trouble_at, self._rate)
        return True
