"""The `auto` estimator, which also keeps the aligner on the path for every other filter.

The tracker predicts at every hop. At every tick, a few hops long, the errors are reviewed, and the
slower work is done if it is due. All of it is scheduled by sample count.
"""

import numpy as np

from .aligner import RECALL_S, Aligner
from .estimate import Estimate, Events
from .fourier import TINY, stretch
from .least_squares import Fit
from .placement import Placement, place_again
from .result import Samples
from .slip import find_slip
from .steady import SteadyEstimate
from .tracker import Tracker
from .tracker_kernel import ERROR, FILTERS, MICROPHONE
from .watch import YOUNG_S, Watch

TICK_S = 0.128

# The wait for the next refit or survey, as a share of the audio so far, and at the most.
_LEARNING_WAIT, _SETTLED_WAIT, _LONGEST_REFIT_S = 0.4, 1.0, 3.0
_SURVEY_WAIT, _LONGEST_SURVEY_S = 0.7, 12.0
# Changes of lag, in samples, after which the tracker needs its input again, and its taps too.
_NUDGE, _JOLT = 0.02, 0.2
_STEADY, _TRACKERS = [0], list(range(1, FILTERS))


class Auto:
    """Runs from `position` on, in whole hops."""

    def __init__(self, aligner: Aligner, position: int, found: Placement, taps: int | None) -> None:
        self.position = position
        self.frozen = False
        self.events = Events(missed=found.missed, needed_taps=found.needed)
        self.moved = 0
        """How far the first tap has been moved along the path, in all."""
        self.revision = 0
        """Goes up whenever the aligned reference's past is no longer what it was."""
        self._aligner, self._wanted, self._seen = aligner, taps, aligner.horizon
        x = aligner.reference.read(position, self._seen)
        d = aligner.microphone.read(position, self._seen)
        aligner.reference_dc = _clear_mean(x)
        aligner.move(found.shift)
        self.watch = Watch(float(x.var()))
        self.tracker = Tracker(found.guess, aligner.samplerate, _clear_mean(d))
        self._steady = SteadyEstimate(aligner, position, found.guess)
        self._loaded = -1
        self.reset()
        self._survey_at_s = (self._seen - position) / aligner.samplerate

    def reset(self) -> None:
        """Forget the taps, and keep the alignment."""
        zeros = np.zeros(self.tracker.taps, np.float32)
        self.tracker.set_taps(zeros, _STEADY + _TRACKERS)
        self.tracker.doubt(1.0)
        self._restart(self.position, zeros)
        self._start_tick()

    def resize(self, taps: int | None) -> None:
        """Take another length, or with None choose one."""
        if taps == self._wanted:
            return
        self._wanted = taps
        self._set_horizon()
        self._place(afresh=True)
        if taps not in (None, self.tracker.taps):
            self._move(Placement(0, stretch(self._latest.unpenalised, 0, taps)))
        self._start_tick()

    def run(self, stop: int, learn: bool = True) -> Samples:
        """The residual up to `stop`, which is a whole number of hops on."""
        aligner, start, tracker = self._aligner, self.position, self.tracker
        if self._loaded != self.revision:
            tracker.load(aligner.current(start - tracker.memory, start))
            self._loaded = self.revision
        x, d = aligner.current(start - tracker.hop, stop), aligner.microphone.read(start, stop)
        residual, log = tracker.run(x, d, learn and not self.frozen)
        self._logs.append(log)
        self.position = stop
        return residual

    def review(self) -> None:
        """End a tick."""
        watch, now = self.watch, self.position
        self._set_horizon()
        powers = watch.add(self._tick_start, now, self._logs, self._aligner.samplerate)
        troubled = (
            watch.active and watch.trouble_since is not None and not self._follow_slip(powers)
        )
        if not self.frozen:
            if troubled and powers[ERROR:].min() > powers[MICROPHONE]:
                self.tracker.doubt(0.5)  # A talker cannot make every prediction worse than none.
            overdue = now - self._steady.start > self._aligner.samples(RECALL_S - 1)
            outrun = troubled and watch.outrun() and self._fitted < self._tick_start
            if overdue or outrun or watch.age_s >= self._refit_at_s:
                self._refit(overdue)
                if watch.age_s >= self._survey_at_s:
                    self._place()
        self._start_tick()

    def estimate(self, stop: int, quick: bool) -> Estimate:
        """The best taps as of `stop`. This changes nothing that a later result depends on."""
        latest, watch = self._latest, self.watch
        moving = watch.outrun(0.7)
        if not quick:
            self._set_horizon()
            fresh = stop > self._fitted and not self.frozen
            if fit := self._steady.peek(stop) if fresh else None:
                latest = Estimate.of(fit)
            moving = moving and latest.fit is not None and self._is_left_behind(latest.fit)
        if moving or latest.fit is None:
            return Estimate.plain(self.tracker.get_taps(watch.best_tracker()), latest.fit)
        return latest

    def _set_horizon(self) -> None:
        self._aligner.horizon = max(self.position + self._aligner.lead(self.position), self._seen)

    def _start_tick(self) -> None:
        hop = self.tracker.hop
        self._tick_start = self.position
        self._logs: list[Samples] = []
        self.tick_end = self.position + max(round(self._aligner.samples(TICK_S) / hop), 1) * hop

    def _restart(self, start: int, guess: Samples) -> None:
        self._steady.restart(start, guess)
        self.watch.restart((self.position - start) / self._aligner.samplerate)
        self._latest = Estimate.plain(guess)
        self._fitted, self._refit_at_s, self._survey_at_s = start, 0.0, 2 * TICK_S

    def _follow_slip(self, powers: Samples) -> bool:
        aligner, watch, now = self._aligner, self.watch, self.position
        most_left = watch.slip_must_leave(powers)
        if not most_left or watch.trouble_since is None:
            return False
        taps = self._latest.penalised.taps
        slip, left = find_slip(aligner, taps, now - aligner.samples(TICK_S), now)
        if left > most_left or abs(slip) < watch.least_slip(now - self._fitted):
            return False
        aligner.slip(watch.trouble_since, slip)
        self._steady.slipped(slip)
        self.tracker.set_taps(taps, _TRACKERS)
        self.events.slips += 1
        self.revision += 1
        watch.trouble_since = None
        return True

    def _is_left_behind(self, fit: Fit) -> bool:
        """Whether a tracker does far better on audio that it has not seen than `fit`, which has."""
        watch = self.watch
        if watch.trouble_since is None or watch.age_s < YOUNG_S:
            return False
        start, powers = watch.since(
            max(watch.trouble_since + 1, fit.stop - self._aligner.samples(0.3))
        )
        return fit.error_since(start) > 2 * float(powers[ERROR + 1 :].min())

    def _refit(self, overdue: bool) -> None:
        aligner, watch, steady, now = self._aligner, self.watch, self._steady, self.position
        lag = aligner.lag(now)
        fit = steady.refit(now)
        if fit and watch.trouble_since is not None and self._is_left_behind(fit):
            self.events.changes += 1
            start = watch.since(watch.trouble_since + 1)[0]
            self._restart(start, self.tracker.get_taps(watch.best_tracker()))
            fit, overdue = steady.refit(now), False
        wait = _LEARNING_WAIT
        if fit:
            settled = self._adopt(fit, abs(aligner.lag(now) - lag))
            grown = now - steady.born > max(4 * self.tracker.taps, aligner.samples(YOUNG_S))
            if overdue or steady.committed or (settled and grown):
                steady.commit(fit)
            wait = _SETTLED_WAIT if settled else wait
        elif overdue:
            steady.start = now
        longest = _LONGEST_REFIT_S / (2 if aligner.slope else 1)
        self._refit_at_s = watch.age_s + min(wait * watch.age_s, longest)
        self._fitted = now

    def _adopt(self, fit: Fit, realigned: float) -> bool:
        """Put a fit to use. Returns whether the one before it had been nearly as good."""
        start, powers = self.watch.since(self._fitted)
        error = fit.error_since(start)
        unsteadiness = min(error / (float(powers[ERROR + 1 :].min()) + TINY), 4)
        self.events.unsteadiness += 0.3 * (unsteadiness - self.events.unsteadiness)
        self._latest, self.watch.noise = Estimate.of(fit), fit.noise
        self.revision += realigned > _NUDGE
        behind = [m for m in _TRACKERS if powers[ERROR + m] > powers[ERROR] or realigned > _JOLT]
        self.tracker.set_taps(self._latest.penalised.taps, _STEADY + behind)
        return bool(powers[ERROR] <= 1.5 * error) and realigned <= _NUDGE

    def _recallable(self) -> int:
        return max(self._steady.born, self._aligner.oldest(self.position))

    def _place(self, afresh: bool = False) -> None:
        aligner, age = self._aligner, self.watch.age_s
        self._survey_at_s = age + min(_SURVEY_WAIT * age, _LONGEST_SURVEY_S)
        start, stop = self._recallable(), aligner.reachable(self.position)
        if stop - start < aligner.samples(TICK_S):
            return
        found = place_again(aligner, self._latest, self._wanted, start, stop, afresh)
        self.events.missed, self.events.needed_taps = (
            (found.missed, found.needed) if found else (0, 0)
        )
        if found and (found.shift, len(found.guess)) != (0, self.tracker.taps):
            self._move(found)

    def _move(self, found: Placement) -> None:
        """Take a new window on the path, and learn it again from the audio within recall."""
        self._aligner.move(found.shift)
        self.moved += found.shift
        self.revision += 1
        self.tracker = Tracker(
            found.guess, self._aligner.samplerate, self.tracker.microphone_dc, 0.03
        )
        self._steady.restart(self._recallable(), found.guess)
        fit = self._steady.refit(self.position)
        self._latest = Estimate.of(fit) if fit else Estimate.plain(found.guess)
        self.tracker.set_taps(self._latest.penalised.taps, _STEADY + _TRACKERS)


def _clear_mean(signal: Samples) -> float:
    """The signal's DC offset, unless it could be only the lowest frequencies passing by."""
    mean = float(signal.mean(dtype=np.float64))
    return mean if abs(mean) > 0.5 * float(signal.std()) else 0.0
