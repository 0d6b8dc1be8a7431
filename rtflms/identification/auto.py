"""The `auto` estimator, which also keeps the aligner on the path for every other filter.

The tracker predicts at every hop. At every tick, a few hops long, the errors are reviewed, and the
slower work is done if it is due. All of it is scheduled by sample count.
"""

from collections.abc import Iterable

import numpy as np

from ..dsp.signals import TINY, clear_mean, stretch
from .aligner import LONGEST_S, RECALL_S, Aligner
from .estimate import Estimate, Events
from .fit import Fit
from .placement import Placement, place_again
from .result import Samples
from .schedule import Schedule
from .slip import find_slip
from .steady import SteadyEstimate
from .tracker import Tracker
from .tracker_kernel import ERROR, FILTERS, MICROPHONE
from .watch import TICK_S, YOUNG_S, Watch, tracked

# Changes of lag, in samples, after which the trackers need their input again, and their taps too.
_NUDGE, _JOLT = 0.02, 0.2
# A fit has settled when the one before it was within this factor on the audio between them.
_SETTLED = 1.5
# Filter lengths of audio before a fit may be committed, and before a filter may grow at its end.
_LENGTHS_TO_COMMIT, _LENGTHS_TO_GROW = 4, 3
# The share of the path that the trackers doubt after it has changed, and after a new window.
_DOUBT_CHANGED, _DOUBT_MOVED = 0.5, 0.03
_TRACKERS = range(1, FILTERS)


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
        self.found_at = aligner.horizon
        self._aligner, self._wanted, self._loaded = aligner, taps, -1
        x = aligner.reference.read(position, self.found_at)
        d = aligner.microphone.read(position, self.found_at)
        aligner.reference_dc = clear_mean(x)
        aligner.move(found.shift)
        self.watch = Watch(float(x.var()), aligner.samplerate)
        self.tracker = Tracker(found.guess, aligner.samplerate, clear_mean(d))
        self.steady = SteadyEstimate(aligner, position, found.guess)
        self.reset()

    def reset(self) -> None:
        """Forget the taps and how they have changed, and keep the alignment."""
        self.events.changes, self.events.unsteadiness = 0, 0.0
        zeros = np.zeros(self.tracker.taps, np.float32)
        self.tracker.wake()
        self.tracker.set_taps(zeros, _TRACKERS)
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
        if taps is not None and taps != self.tracker.taps:
            self._move(Placement(0, stretch(self._latest.unpenalised, 0, taps)))
        self._start_tick()

    def run(self, stop: int, learn: bool) -> Samples:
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
        self._set_horizon()
        powers = self.watch.add(self._tick_start, self.position, self._logs)
        if self.watch.troubled:
            self._follow_slip(powers)
        self.tracker.beware(self.watch.troubled, self.watch.proven)
        if not self.frozen:
            self._learn(powers)
        self._start_tick()

    def finish(self) -> None:
        """The stream has ended. A short one may end before the filter has its right place."""
        self._set_horizon()
        stale = self.watch.age_s > 1.5 * self._schedule.survey.done_s
        if stale and not self.frozen and self.steady.recallable(self.position) == self.steady.born:
            if fit := self.steady.refit(self.position):
                self._latest, self._fitted = Estimate.of(fit), self.position
            self._place()

    def estimate(self, stop: int, quick: bool) -> Estimate:
        """The best taps as of `stop`. This changes nothing that a later result depends on."""
        latest, watch = self._latest, self.watch
        moving = watch.outrun(0.7)
        if not quick:
            self._set_horizon()
            fit = self.steady.peek(stop) if stop > self._fitted and not self.frozen else None
            latest = Estimate.of(fit) if fit else latest
            moving = moving and self._change_at(latest.fit) is not None
        if moving or latest.fit is None:
            return Estimate.plain(self.tracker.get_taps(watch.best_tracker()), latest.fit)
        return latest

    def _set_horizon(self) -> None:
        aligner = self._aligner
        aligner.horizon = max(self.position + aligner.lead(self.position), self.found_at)

    def _start_tick(self) -> None:
        hop = self.tracker.hop
        self._tick_start = self.position
        self._logs: list[Samples] = []
        self.tick_end = self.position + max(round(self._aligner.samples(TICK_S) / hop), 1) * hop

    def _filter_s(self) -> float:
        return self.tracker.taps / self._aligner.samplerate

    def _restart(self, start: int, guess: Samples) -> None:
        self.steady.restart(start, guess)
        self.watch.restart(self.position - start)
        self._latest, self._fitted = Estimate.plain(guess), start
        self._schedule: Schedule = Schedule(self._filter_s())

    def _learn(self, powers: Samples) -> None:
        watch = self.watch
        if watch.uneasy or watch.troubled:
            self.tracker.wake()
        if watch.troubled and powers[ERROR:].min() > powers[MICROPHONE]:
            self.tracker.doubt(_DOUBT_CHANGED)  # A talker cannot make a prediction worse than none.
        overdue = self.position - self.steady.start > self._aligner.samples(RECALL_S - 1)
        outrun = watch.troubled and (watch.outrun(0.5) or watch.lost)
        due = watch.active and watch.age_s >= self._schedule.refit.due_s
        if overdue or due or (outrun and self._fitted < self._tick_start):
            self._refit(overdue)
            due = watch.age_s >= self._schedule.survey.due_s or self._is_cramped()
            if due and self.position > self.found_at and not (watch.troubled and watch.precise):
                self._place()

    def _follow_slip(self, powers: Samples) -> None:
        watch, taps = self.watch, self._latest.penalised.taps
        spans, most_left = watch.slip_spans(self.position), watch.slip_must_leave(powers)
        if not spans or not most_left:
            return
        slip, left = min(
            (find_slip(self._aligner, taps, *span) for span in spans), key=lambda found: found[1]
        )
        plausible = left <= most_left and abs(slip) >= watch.least_slip(
            self.position - self._fitted
        )
        if plausible and self.steady.can_see_time(self.position):
            self.steady.slip(watch.end_trouble(), slip)
            self.tracker.wake()
            self.tracker.set_taps(taps, _TRACKERS)
            self.events.slips += 1
            self.revision += 1

    def _change_at(self, fit: Fit | None) -> int | None:
        start = self.watch.change_at(fit) if fit else None
        return start if start is not None and self.steady.can_see_time(self.position) else None

    def _refit(self, overdue: bool) -> None:
        aligner, watch, steady, now = self._aligner, self.watch, self.steady, self.position
        lag, slips, settled = aligner.lag(now), aligner.slips_within_recall, False
        fit = steady.refit(now)
        suspect = watch.troubled or not watch.precise
        if fit and suspect and (better := steady.try_other_drift(fit, far_back=watch.troubled)):
            self.events.slips -= slips - aligner.slips_within_recall
            fit, lag, overdue = better, np.inf, False
        elif (start := self._change_at(fit)) is not None:
            self.events.changes += 1
            self._restart(start, self.tracker.get_taps(watch.best_tracker()))
            fit, overdue = steady.refit(now), False
        if fit:
            settled = self._adopt(fit, abs(aligner.lag(now) - lag))
            grown = watch.age_s > max(_LENGTHS_TO_COMMIT * self._filter_s(), YOUNG_S)
            watch.proven |= settled and grown and watch.precise
            if overdue or steady.committed or (settled and grown):
                steady.commit(fit)
        elif overdue:
            steady.start = now
        self._schedule.refit.done(watch.age_s, haste=1 if settled and not aligner.slope else 2)
        self._fitted = now

    def _adopt(self, fit: Fit, realigned: float) -> bool:
        """Put a fit to use. Returns whether the one before it had been nearly as good."""
        watch, tracker, choice = self.watch, self.tracker, self._schedule.choice
        start, powers = watch.since(self._fitted)
        error = fit.error_since(start)
        if not watch.troubled:
            self.events.note_fit(error / (tracked(powers) + TINY))
        choose = watch.age_s >= choice.due_s
        self._latest = Estimate.of(fit, None if choose else self._latest.penalised)
        if choose:
            choice.done(watch.age_s)
        watch.noise = fit.noise
        self.revision += realigned > _NUDGE
        behind = [m for m in _TRACKERS if powers[ERROR + m] > powers[ERROR] or realigned > _JOLT]
        self._install(behind)
        settled = bool(powers[ERROR] <= _SETTLED * error) and realigned <= _NUDGE
        if watch.needs_no_tracker(powers) and (settled or not tracker.resting):
            tracker.resting = True
        else:
            tracker.wake()
        return settled

    def _install(self, trackers: Iterable[int]) -> None:
        """Predict with the latest taps. They are on probation if the old ones were no help."""
        self.tracker.set_taps(self._latest.penalised.taps, trackers)
        if not self.watch.helping:
            self.tracker.distrust()

    def _is_cramped(self) -> bool:
        """Whether a filter that may grow has its path running out of either end."""
        may_grow = not self._wanted and not self.steady.committed and self._filter_s() < LONGEST_S
        if not may_grow or self.watch.age_s < _LENGTHS_TO_GROW * self._filter_s():
            return False
        arrivals = self._latest.arrivals
        return arrivals is not None and (arrivals.reaches(self.tracker.taps) or not arrivals.first)

    def _place(self, afresh: bool = False) -> None:
        aligner, latest, taps = self._aligner, self._latest, self.tracker.taps
        self._schedule.survey.done(self.watch.age_s)
        start, stop = self.steady.recallable(self.position), aligner.reachable(self.position)
        if stop - start < aligner.samples(TICK_S):
            return
        if not self._wanted and not self.watch.troubled and latest.arrivals:
            # A window that has proved too wide shrinks, less readily once that loses some audio.
            excess = 1.7 if start == self.steady.born else 4
            afresh |= excess * latest.arrivals.place(None, aligner.samplerate)[1] < taps
        found = place_again(aligner, latest, self._wanted, start, stop, afresh)
        self.events.missed = found.missed if found else 0.0
        self.events.needed_taps = found.needed if found else 0
        if found and (found.shift, len(found.guess)) != (0, taps):
            self._move(found)

    def _move(self, found: Placement) -> None:
        """Take a new window on the path, and learn it again from the audio within recall."""
        aligner, dc = self._aligner, self.tracker.microphone_dc
        aligner.move(found.shift)
        self.moved += found.shift
        self.revision += 1
        self.tracker = Tracker(found.guess, aligner.samplerate, dc, _DOUBT_MOVED)
        self.steady.restart(self.steady.recallable(self.position), found.guess)
        fit = self.steady.refit(self.position)
        self._latest = Estimate.of(fit) if fit else Estimate.plain(found.guess)
        self._install(_TRACKERS)
