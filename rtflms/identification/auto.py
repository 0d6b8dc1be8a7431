"""The `auto` estimator, which also says where every other filter must sit.

The Kalman bank predicts at every hop. At every tick its errors are reviewed, and an investigation
is started if one is due, or adopted if its time has come.
All of it is scheduled by sample count.
"""

from collections import deque
from dataclasses import replace
from functools import partial

import numpy as np

from ..dsp.arrays import Samples
from ..dsp.signals import TINY, stretch
from ..dsp.statistics import significant_dc
from .alignment.audio import Audio
from .diagnosis.error_classifier import Powers, State, Usual, classify
from .estimate import Estimate
from .estimators.kalman import KalmanBank
from .estimators.kalman_kernel import ERROR, TOTALS
from .estimators.kalman_steps import FILTERS
from .estimators.protocol import Alignment
from .predictor import Predictor
from .schedule import Schedule
from .solver_thread import Pending
from .solving.forgetting import find_change
from .solving.investigation import Urge, examine, investigate
from .solving.job import (
    OPEN_S,
    RECENT_S,
    TICK_S,
    BandChange,
    Job,
    Knowledge,
    Purpose,
    Request,
    Trouble,
)
from .stream_setup import Setup

# The reference is active at this share of its loudest tick, -40 dB, or when its echo is removed.
_ACTIVE = 1e-4
# Trackers are compared with the steady estimate over this long.
_LATELY_S = 0.4
# A path that moves slowly is compared with a fit to this much of the latest audio.
_MOVED_S, _UNSTEADY_S = 2.0, 5.0
# The share of the path that the trackers doubt after a wrong prediction, and in a new window.
_DOUBT_WRONG, _DOUBT_MOVED = 0.5, 0.03
# A solve taught much if the last taps had left this many times more than the new ones do.
_TAUGHT = 2.5
# The trackers rest while they add under 0.13 dB and the steady estimate removes 20 dB.
# That is judged at each solve, and at each check that comes this long after one.
_NEEDLESS, _CLEAN, _PROVEN_S = 0.97, 100.0, 0.5
# No band has changed while the error is under this many times what the fit has left.
_RAISED = 1.03
# A tap costs a solve as much as this many samples of audio.
_SAMPLES_A_TAP = 10


class Auto:
    """Runs from `position` on, in whole hops. `found` is put to use once its audio has passed."""

    def __init__(self, audio: Audio, setup: Setup, position: int, found: Knowledge) -> None:
        assert found.estimate
        self.position, self.request, self.known = position, setup.request, found
        self.frozen = False
        self.active = True
        """Whether the last tick's reference was."""
        self.unsteadiness = 0.0
        """Lately, the steady estimate's error on audio that it has seen, over a tracker's."""
        stop, self._timing, self._rate = found.estimate.stop, setup.timing, audio.samplerate
        dc = significant_dc(audio.microphone(max(found.start, stop - self._rate), stop))
        self._predictor = Predictor(audio, setup.timing, found.estimate, dc, position)
        self._ticks: deque[tuple[int, list[float]]] = deque(maxlen=128)
        self._loudest = 0.0
        self._waiting: Estimate | None = found.estimate
        """The first estimate, while the audio that it was found in is gone over again."""
        self._restart(found.estimate, stop)
        if position >= stop:
            self._install(found.estimate, None)
            self._start_tick()

    def _restart(self, like: Estimate, now: int) -> None:
        """Start the trackers from zero, on a path with the levels of this estimate."""
        self.bank.wake()
        self.bank.weights = np.zeros((self.bank.inputs, self.bank.taps), np.float32)
        self.bank.expect(like.cut(like.taps, self.alignment.lags))
        self.bank.inflate_covariance(1.0)
        self._usual, self._lately = Usual(like.fit.noise), [0.0] * TOTALS
        self._schedule = self._new_schedule(now)
        self._solving: tuple[int, Pending[Knowledge | None]] | None = None
        self._checking: Pending[BandChange | None] | None = None
        self._adopted_at = now
        self._trouble_since: int | None = None
        self._state, self._was_wrong = State.QUIET, False
        self._start_tick()

    @property
    def bank(self) -> KalmanBank:
        return self._predictor.bank

    @property
    def alignment(self) -> Alignment:
        return self._predictor.alignment

    def tracked(self) -> Samples | None:
        """What the trackers have added to the estimate's shown taps, if they are at work."""
        estimate = self.known.estimate
        if estimate is None or self.bank.resting or self._waiting:
            return None
        first, shown = self.alignment.lags.start, estimate.shown
        added = self.bank.taps_in_use() - self.bank.weights
        return stretch(added, shown.start - first, shown.stop - first)

    def reset(self) -> None:
        """Forget the taps and how they have changed, and keep the alignment."""
        like = self.known.estimate or self.known.previous
        self.unsteadiness, self._waiting = 0.0, None
        events = tuple(event for event in self.known.events if event.kind == "delay-jump")
        blank = like and like.forgotten(self.position)
        self.known = Knowledge(
            self.position, blank, self.known.sure or bool(self.known.previous), None, events
        )
        if like:
            self._restart(like, self.position)

    def resize(self, request: Request) -> None:
        """Take another length or memory at once, from the taps that are known."""
        self.request, self._solving, self._schedule.memory = request, None, request.memory
        estimate, previous = (
            e and e.showing(request.taps) for e in (self.known.estimate, self.known.previous)
        )
        self.known = replace(self.known, estimate=estimate, previous=previous)
        if known := estimate or previous:
            self._install(known, None)
        elif request.taps:
            first = self.alignment.lags.start
            self._predictor.move(replace(self.alignment, lags=range(first, first + request.taps)))
        self._start_tick()

    def run(self, audio: Audio, stop: int, learn: bool) -> Samples:
        """The residual up to `stop`, which is a whole number of hops on."""
        start, self.position, bank = self.position, stop, self.bank
        bank.frozen = self.frozen or not learn
        if self.known.estimate and self.known.estimate.amplifier:
            bank.resting = True  # A tracker would predict the talker from the talker's own past.
        return self._predictor.run(audio, start, stop)

    def review(self, audio: Audio) -> Powers:
        """End a tick, and give its powers."""
        start, bank = self._tick_start, self.bank
        hops, seconds = (self.position - start) // bank.hop, (self.position - start) / self._rate
        means = [total / hops for total in bank.take_totals()]
        now, step = Powers.of(means), min(seconds / _LATELY_S, 1)
        self._ticks.append((start, means))
        self._loudest = max(self._loudest, now.reference)
        self.active = now.reference > _ACTIVE * self._loudest or 2 * now.error < now.microphone
        self._lately = [a + step * (b - a) for a, b in zip(self._lately, means, strict=True)]
        state = classify(now, Powers.of(self._lately), self._usual)
        if state is State.WRONG and not self.active:
            state = State.QUIET  # The hiss of an idle reference was never played.
        self._note(state, now, start, seconds)
        if self._waiting and self.position >= self._waiting.stop:
            self._install(self._waiting, None)
        elif not self._waiting and not self.frozen:
            self._learn(audio, state)
        else:
            self._solving = self._checking = None
            if (
                self.known.estimate
                and self.position - self.known.estimate.stop > OPEN_S * self._rate
            ):
                self._skip_audio()
        self._keep_in_time()
        self._start_tick()
        return now

    def conclude(self, audio: Audio, stop: int) -> Knowledge:
        """All that can be known as of `stop`. This changes nothing."""
        if self.frozen or not self._schedule.is_open():
            return self.known
        job = Job(audio, self.request, stop, Purpose.RESULT)
        estimate = self.known.estimate
        change = find_change(job, estimate) if estimate and self.known.sure else None
        return investigate(job, self.known, self._trouble(), change)

    def unsteadiness_of(self, estimate: Estimate) -> float:
        """A later fit may leave less of the same audio, as when it has found the drift."""
        return self.unsteadiness * _improvement(self.known.estimate, estimate)

    def _new_schedule(self, now: int) -> Schedule:
        return Schedule(self._rate, now, self.known.start, self.request.memory, self._timing.even)

    def _start_tick(self) -> None:
        hop, self._tick_start = self.bank.hop, self.position
        self.bank.take_totals()
        self.tick_end = self.position + max(round(TICK_S * self._rate / hop), 1) * hop

    def _note(self, state: State, now: Powers, start: int, seconds: float) -> None:
        self._schedule.tick(self.position, seconds if self.active else 0.0)
        self._usual = self._usual.after(now, state, seconds)
        wrong = state is State.WRONG
        if state is not State.QUIET:
            if not state.raised:
                self._trouble_since = None
            elif self._trouble_since is None or (wrong and not self._was_wrong):
                # This tick may hold some of what came before.
                self._trouble_since, self._was_wrong = self.position, False
                self._schedule.trouble(self.position)
            self._was_wrong |= wrong
            self._state = state
        if state.raised or state is State.MOVING:
            self.bank.wake()
        if wrong and min(now.trackers) > now.microphone:
            self.bank.inflate_covariance(_DOUBT_WRONG)
        self.bank.set_blend_threshold(disturbed=self._trouble_since is not None)

    def _rest_if_needless(self, powers: Powers) -> None:
        """On the even schedule the trackers move the taps that are shown, until those settle."""
        estimate = self.known.estimate
        watched = self._timing.even and not (estimate and estimate.settled)
        clean = powers.microphone > _CLEAN * powers.error and self._trouble_since is None
        if clean and not watched and powers.output > _NEEDLESS * powers.error:
            self.bank.resting = True

    def _since(self, start: int) -> Powers:
        """The mean powers of the ticks from `start` on, or else of the last."""
        ticks = [means for at, means in self._ticks if at >= start] or [self._ticks[-1][1]]
        return Powers.of([sum(column) / len(ticks) for column in zip(*ticks, strict=True)])

    def _trouble(self) -> Trouble | None:
        start = self._trouble_since
        if start is None and self._state is State.MOVING:
            start = max(self._schedule.solved_at, self.position - round(_MOVED_S * self._rate))
        if start is None or start > self._ticks[-1][0]:
            return None
        start = max(start, self.position - round(OPEN_S * self._rate / 2))
        powers = self._since(start)
        if powers.reference <= _ACTIVE * self._loudest:  # A decay alone can show no other path.
            return None
        return Trouble(start, self._usual.error(powers), min(powers.trackers))

    def _learn(self, audio: Audio, state: State) -> None:
        self._solving = self._solving or self._start_solve(audio, state, self._check(audio))
        if self._solving and self.position >= self._solving[1].due:
            (stop, solve), self._solving = self._solving, None
            if known := solve.outcome():
                self._adopt(known, stop)

    def _check(self, audio: Audio) -> BandChange | None:
        """What the last check of the bands has found, once it is due."""
        estimate, now = self.known.estimate, self.position
        if estimate and self.known.sure and not self._checking and self._schedule.may_check(now):
            if now - self._adopted_at > audio.samples(_PROVEN_S):
                self._rest_if_needless(self._since(self._adopted_at))
            if self._since(now - audio.samples(RECENT_S)).error > _RAISED * estimate.fit.error:
                work = partial(find_change, Job(audio, self.request, now), estimate)
                self._checking = self._timing.solver.start(work, now, estimate.fit.taps.size)
        if not self._checking or now < self._checking.due:
            return None
        check, self._checking = self._checking, None
        return check.outcome()

    def _start_solve(
        self, audio: Audio, state: State, change: BandChange | None
    ) -> tuple[int, Pending[Knowledge | None]] | None:
        estimate, idle = self.known.estimate, self._schedule.is_idle(self.position)
        if not (urge := Urge.DUE if change else self._urge(state)):
            if estimate and idle:
                self._skip_audio()
            return None
        job = Job(audio, self.request, self.position, Purpose.CLOSE if idle else Purpose.STEP)
        samples = round(OPEN_S * self._rate)
        if estimate:
            model = estimate.committed or estimate.model
            samples = self.position - model.start + _SAMPLES_A_TAP * model.guess.size
        work = partial(examine, job, self.known, self._trouble(), urge, change)
        return self.position, self._timing.solver.start(work, self.position, samples)

    def _urge(self, state: State) -> Urge | None:
        """Why to look at the audio now, if there is a reason."""
        schedule, estimate, now = self._schedule, self.known.estimate, self.position
        if schedule.is_due(now, estimate, self.bank.resting):
            return Urge.DUE
        if not (state.raised and estimate and schedule.may_examine(now)):
            return None
        changed = state is State.CHANGED and schedule.is_affordable(now)
        if changed or state is State.WRONG:
            return Urge.CHANGE
        # Young taps are beaten by every new frequency, and the next solve is near.
        return Urge.SLIP if self.known.sure else None

    def _keep_in_time(self) -> None:
        """Drift may have taken the first lags out of a fixed latency's reach."""
        if (moved := self._predictor.in_time(self.alignment, self.position)) is not self.alignment:
            self._predictor.move(moved)
            self.bank.expect(self.bank.weights)
            self.bank.inflate_covariance(_DOUBT_MOVED)

    def _skip_audio(self) -> None:
        """Leave out of the next solve all that came before this tick."""
        assert self.known.estimate
        self.known = replace(self.known, estimate=self.known.estimate.resuming(self._tick_start))

    def _adopt(self, known: Knowledge, stop: int) -> None:
        """Put to use what has been found in the audio up to `stop`."""
        if known.estimate:
            self.unsteadiness = self.unsteadiness_of(known.estimate)
        before, self.known, estimate, self._checking = self.known, known, known.estimate, None
        since, self._adopted_at = self._adopted_at, self.position
        powers = self._since(since)
        if estimate and (before.estimate is None or known.start != before.start):
            self._schedule = self._new_schedule(self.position)
        fitted = estimate.error_since(since) if estimate and estimate.shows_time else np.inf
        noise = fitted * estimate.optimism**0.5 if estimate else fitted
        self._schedule.solved(stop, hurry=powers.error > _TAUGHT * noise)
        if estimate is None:
            self._trouble_since = None
            if not known.previous:
                self.bank.set_taps(np.zeros((self.bank.inputs, self.bank.taps), np.float32), ())
            return
        if known.events[-1:] != before.events[-1:]:
            self._trouble_since, self._lately = None, [0.0] * TOTALS
            self._usual = self._usual if known.start == before.start else Usual(estimate.fit.noise)
            self._install(estimate, None)
            return
        if estimate.shows_time:
            behind = fitted / (min(powers.trackers) + 1e-7 * powers.predicted + TINY)
            step = min((self.position - since) / (_UNSTEADY_S * self._rate), 1)
            self.unsteadiness += step * (min(behind, 4.0) - self.unsteadiness)
        self._install(estimate, powers)

    def _install(self, estimate: Estimate, powers: Powers | None) -> None:
        """Predict with an estimate. Trackers that did better than the last one keep their taps."""
        old, new = self.alignment, self._predictor.alignment_for(estimate, self.position)
        taps, moved = estimate.cut(estimate.taps, new.lags), new.lags != old.lags
        self._waiting = None
        self._predictor.move(new, taps)
        bank = self.bank
        bank.expect(taps)
        if powers is None or moved:
            bank.wake()
            bank.inflate_covariance(_DOUBT_MOVED)
        jolted = abs(new.clock.lag(self.position) - old.clock.lag(self.position)) > 0.2
        powers = None if jolted else powers
        if not moved:
            worse = (
                m for m in range(1, FILTERS) if not powers or powers.trackers[m - 1] > powers.error
            )
            bank.set_taps(taps, worse)
        if powers:
            self._rest_if_needless(powers)
        # The new taps have not yet been beaten, and will leave about what they left in their fit.
        self._lately[ERROR] = min(self._lately[ERROR:])
        share = min(self._usual.share, 2 * 10 ** (-estimate.explained_db / 10))
        self._usual = Usual(estimate.fit.noise, share if estimate.shows_time else 1.0)


def _improvement(old: Estimate | None, new: Estimate) -> float:
    """What the new fit leaves of the audio that both have, over what the old one did. At most 1."""
    if old is None or old is new:
        return 1.0
    shared = range(max(old.model.start, new.model.start), min(old.stop, new.stop))
    return min((new.left_of(shared) + TINY) / (old.left_of(shared) + TINY), 1.0)
