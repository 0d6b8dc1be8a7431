"""From what was known, and the audio since, to what is known now. All of it is pure.

When the error has risen, each explanation is fitted to the audio since then: the same path, the
same path at another lag, another path, and none. The simplest that does as well as the rest wins.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.signals import TINY, energy, filtered
from .alignment.audio import Audio
from .alignment.clock_map import ClockMap
from .alignment.slip import Slip, find_slip, slip_time
from .alignment.sweep import find_sweep
from .alignment.sweep_slip import find_sweep_slip
from .estimate import Estimate, Model
from .estimators.tones import line_share
from .feedback import find_feedback, follow_feedback
from .refinement import OPEN_S, Purpose, refine
from .result import Event, EventKind
from .search import FAINT, Request, Sighting, search

# A path is sure once it has stood for this long, if its fit explains this much or its sighting has
# this clarity. Else it is sought again with every solve, for as long as audio stays open. A fit
# stands where a sighting fades, as in a cathedral or when the reference repeats quickly.
_SURE_S, _TRUSTED_DB, _SURE_CLARITY = 1.0, 12.0, 2.0
# A fit that explains under this much is made afresh.
_USELESS_DB = 1.0
# An explanation must leave under this share of what a simpler one does.
_BETTER = 0.5
# Silence must do this much better than the old path. A talker hides some of the difference.
_SILENCE_BETTER = 0.8
# A slip is judged on this much audio, and so is an echo that comes back after it had stopped.
_RECENT_S = 0.5
# A slip can go unnoticed for this long, as in a pause or in the bass of a sweep.
_UNNOTICED_S = 2.0
# No driver loses fewer samples than this.
_LEAST_BLOCK = 16
# Two crystals seldom differ by more than this, nor a measured drift by so many standard errors.
_USUAL_DRIFT, _SIGMAS = 300e-6, 5
_MOST_EVENTS = 1000
# Trying a faint echo costs far more than a search, so it waits for the audio to grow by this share.
_FAINT_WAIT = 0.5
TICK_S = 0.128
"""The errors are reviewed this often. Trouble is timed to within one tick."""


@dataclass(frozen=True)
class Trouble:
    """The error has been raised since the sample `start`."""

    start: int
    expected: float
    """The power of the error since then, had nothing happened."""
    tracked: float = np.inf
    """That of the better tracker's."""


@dataclass(frozen=True)
class Knowledge:
    start: int
    """Where the audio of the present path begins."""
    estimate: Estimate | None = None
    sure: bool = False
    """Whether the estimate is beyond doubt an echo."""
    previous: Estimate | None = None
    """The path as it was before it last changed or stopped."""
    events: tuple[Event, ...] = ()
    paused: bool = False
    """Whether the echo has been gone for a while. None of `previous` is then open."""
    tried: int = 0
    """When a faint echo was last tried in vain."""

    @property
    def clock(self) -> ClockMap:
        known = self.estimate or self.previous
        return known.model.clock if known else ClockMap()

    def noting(self, event: Event) -> "Knowledge":
        return replace(self, events=(*self.events[1 - _MOST_EVENTS :], event))


@dataclass(frozen=True)
class Investigation:
    """One job, on audio that is frozen at `stop`."""

    audio: Audio
    request: Request
    stop: int
    purpose: Purpose = Purpose.STEP

    def run(self, known: Knowledge, trouble: Trouble | None = None) -> Knowledge:
        job, heard = (self.audio, self.request), range(known.start, self.stop)
        if known.estimate and known.estimate.amplifier:
            loop = follow_feedback(*job, known.estimate, heard, self.purpose)
            return replace(known, estimate=loop) if loop else self._find(Knowledge(known.start))
        known = self._mended(self._open_loop(known, trouble))
        heard = range(known.start, self.stop)
        loop = known.estimate and find_feedback(*job, known.estimate, heard, self.purpose)
        return Knowledge(known.start, loop, sure=True) if loop else known

    def _open_loop(self, known: Knowledge, trouble: Trouble | None) -> Knowledge:
        if known.estimate is None:
            return self._find(known)
        if not (known.sure and known.estimate.shows_time):
            checked = self._check(known, known.estimate)
            if checked.estimate is not known.estimate:
                return checked
            known = replace(known, sure=checked.sure)
        known = self._remeasured(known)
        assert known.estimate
        old = known.estimate
        slip = self.slip(old, trouble) if trouble and self.shows_time(old) else None
        # A fit can follow a sweep through any slip, so it must not be given the chance.
        if (
            trouble
            and slip
            and abs(slip.samples) >= self._least_slip(old)
            and slip.share < _BETTER**3
        ):
            return self._reopened(known, old, trouble.start, slip)
        joint = self._refine(old.onward(self.stop))
        if trouble and (joint or old).shows_time:
            return self._explain(known, old, joint, trouble, slip) or replace(
                known, estimate=joint or old
            )
        return replace(known, estimate=joint or old)

    def shows_time(self, estimate: Estimate) -> bool:
        """Whether the reference can show trouble. A sweep may have begun again since the solve."""
        if estimate.shows_time:
            return True
        start = max(estimate.model.start, self.stop - self.audio.samples(OPEN_S))
        x = self.audio.reference(ClockMap(), start - estimate.peak, self.stop - estimate.peak)
        sweep = find_sweep(x, estimate.frame, self.audio.samplerate)
        return bool(sweep and sweep.repeats)

    def slip(self, estimate: Estimate, trouble: Trouble) -> Slip | None:
        """The jump of the whole path that explains the trouble, if there is one."""
        recent = self.audio.samples(_RECENT_S)
        # After a slip that makes the microphone lead, only older audio has its reference yet.
        for stop in (self.stop, self.stop - recent):
            if stop - trouble.start < recent // 4:
                break
            model, taps = estimate.model, estimate.penalised.taps
            span = max(trouble.start, stop - recent), stop
            slip = find_slip(self.audio, model.clock, taps, model.window.start, *span)
            if slip.error < trouble.expected / _BETTER**2 and slip.share < _BETTER:
                return slip
        return None

    def _least_slip(self, estimate: Estimate) -> float:
        """A smaller step may be drift that has built up unseen, as between two passes of a sweep."""
        unknown = min(_USUAL_DRIFT, _SIGMAS * estimate.model.clock.slope_error)
        return max(_LEAST_BLOCK, unknown * (self.stop - estimate.model.start))

    def _remeasured(self, known: Knowledge) -> Knowledge:
        """With the size of a sweep's last slip measured again, since its bass times it poorly."""
        old = known.estimate
        if not (old and old.sweep and old.model.clock.slips and old.shows_time):
            return known
        clock, recent = old.model.clock, self.stop - self.audio.samples(_RECENT_S)
        if not old.model.start < clock.slips[-1][0] < recent - old.model.window.stop:
            return known
        taps, first = old.penalised.taps, old.model.window.start
        slip = find_slip(self.audio, clock, taps, first, recent, self.stop)
        if not (0 < abs(slip.samples) < _LEAST_BLOCK and slip.share < _BETTER**3):
            return known
        model = replace(old.model, clock=clock.amended(slip.samples))
        event = replace(known.events[-1], size=model.clock.slips[-1][1])
        estimate = replace(old, model=model, committed=None)
        return replace(known, estimate=estimate, events=(*known.events[:-1], event))

    def _mended(self, known: Knowledge) -> Knowledge:
        """With a slip taken out of one pass of a sweep, where no prediction could have shown it."""
        estimate = known.estimate
        if self.purpose is Purpose.STEP or not (estimate and estimate.sweep) or estimate.shows_time:
            return known
        model, window, rising = estimate.model, estimate.model.window, estimate.sweep.rising
        x = self.audio.reference(
            model.clock, model.start - window[-1], estimate.stop - window.start
        )
        e = self.audio.microphone(model.start, estimate.stop) - filtered(x, estimate.fit.taps)
        arriving, taps = x[window[-1] - estimate.peak :], estimate.penalised.taps
        if not (found := find_sweep_slip(arriving, e, taps, estimate.frame, rising)):
            return known
        at, samples = model.start + found[0], found[1]
        clock = model.clock.slipped(at - estimate.peak, samples, 0)
        both = range(window.start - max(samples, 0), window.stop - min(samples, 0))
        mended = self._refine(replace(model.moved(both), clock=clock))
        return replace(known, estimate=mended).noting(self._event(at, "delay-jump", samples))

    def _refine(self, model: Model) -> Estimate | None:
        return refine(self.audio, self.request, model, self.stop, self.purpose)

    def _heard(self, start: int, stop: int) -> float:
        return float(self.audio.microphone(start, stop).var())

    def _event(self, at: int, kind: EventKind, size: float | None = None) -> Event:
        return Event(at / self.audio.samplerate, kind, size)

    def _is_trusted(self, estimate: Estimate) -> bool:
        """Whether a fit has explained far more than its many taps, or hum in both signals, could."""
        model, samples = estimate.model, estimate.fit.samples
        if len(model.window) > _BETTER * samples or estimate.explained_db < _TRUSTED_DB:
            return False
        toneless = 1 - line_share(self.audio.microphone(estimate.stop - samples, estimate.stop))
        return estimate.explained_db + 10 * np.log10(max(toneless, TINY)) > _TRUSTED_DB

    def _check(self, known: Knowledge, estimate: Estimate) -> Knowledge:
        """Look again at a path that may have been a coincidence."""
        model = estimate.model
        seconds = (self.stop - known.start) / self.audio.samplerate
        if model.remembers or self._is_trusted(estimate):
            return replace(known, sure=seconds > _SURE_S)
        start = max(known.start, self.audio.known.start)
        seen = search(self.audio, self.request, model.clock, start, self.stop)
        if seen is None:
            return replace(known, estimate=None)
        elsewhere = seen.lag not in model.window or estimate.peak not in seen.model.window
        # A reference that repeats is sighted a period away too, so a good fit keeps its place.
        useless = estimate.shows_time and estimate.explained_db < _USELESS_DB
        if useless or (elsewhere and estimate.explained_db < _TRUSTED_DB):
            return replace(known, estimate=self._from(seen))
        sure = seconds > (_SURE_S if seen.clarity > _SURE_CLARITY else OPEN_S)
        return replace(known, sure=sure and estimate.shows_time)

    def confirmed(self, seen: Sighting) -> Estimate | None:
        """The path of a sighting that is too faint to count, if its fit is beyond doubt."""
        estimate = self._from(seen)
        return estimate if estimate and self._is_trusted(estimate) else None

    def _fresh(self, clock: ClockMap, start: int, faint: bool = False) -> Estimate | None:
        """A path in the latest audio. A `faint` one, or a sweep's, is sought in all of it."""
        start, job = max(start, self.audio.known.start), (self.audio, self.request, clock.current)
        recent = max(start, self.stop - self.audio.samples(OPEN_S))
        seen = search(*job, recent, self.stop, FAINT if faint else 1.0)
        if recent > start and (seen.sweep if seen and seen.clarity >= 1 else faint):
            seen = search(*job, start, self.stop, FAINT)
        return seen and (self._from(seen) if seen.clarity >= 1 else self.confirmed(seen))

    def _from(self, seen: Sighting) -> Estimate | None:
        estimate = self._refine(seen.model)
        began = _residual_rises(estimate) if estimate and estimate.shows_time else None
        if estimate and began and self._played(estimate, began):
            later = self._refine(replace(seen.model, start=began))
            if later and later.fit.error * later.optimism < _BETTER * estimate.error_since(began):
                return later
        return estimate

    def _played(self, estimate: Estimate, before: int) -> bool:
        """Whether the reference had been on for a while by this sample."""
        start, stop = (before - estimate.peak - self.audio.samples(k * _RECENT_S) for k in (2, 1))
        x = self.audio.reference(estimate.model.clock, start, self.stop - estimate.peak)
        return bool(x[: stop - start].var() > _BETTER**2 * x.var())

    def _explain(
        self,
        known: Knowledge,
        old: Estimate,
        joint: Estimate | None,
        trouble: Trouble,
        slip: Slip | None,
    ) -> Knowledge | None:
        """What is known now, unless the same path explains the trouble as well as anything."""
        start = trouble.start
        heard = self._heard(start, self.stop)
        # A muted microphone is left out of a fit, and leaves no residual there.
        left = (
            joint.error_since(start) + _harm(old, joint) / (self.stop - start)
            if joint and heard
            else np.inf
        )
        if _BETTER * left < min(trouble.expected, trouble.tracked):
            return None
        if slip and abs(slip.samples) > 0.5 and slip.error < _BETTER * left:
            return self._reopened(known, old, start, slip)
        if trouble.tracked > _BETTER * left and heard > _SILENCE_BETTER * left:
            return None
        fresh = self._fresh(old.model.clock, start)
        if not (fresh and fresh.error_since(start) * fresh.optimism < _BETTER * left):
            if heard > _SILENCE_BETTER * left:
                return None
            fresh = None
        before = (
            refine(self.audio, self.request, old.onward(self._onset(start)), self._onset(start))
            or old
        )
        ended = Knowledge(start, None, False, before, known.events)
        if fresh:
            return self._changed(ended, fresh)
        # A new path may take a while to show. Until then the microphone's level tells which it is.
        kind: EventKind = "echo-stopped" if heard < _BETTER**2 * left else "path-change"
        return ended.noting(self._event(self._onset(start), kind))

    def _onset(self, start: int) -> int:
        return start - self.audio.samples(TICK_S)

    def _changed(self, known: Knowledge, fresh: Estimate) -> Knowledge:
        assert known.previous
        ratio = energy(fresh.penalised.taps) / (energy(known.previous.penalised.taps) + TINY)
        event = self._event(
            self._onset(known.start), "path-change", float(10 * np.log10(ratio + TINY))
        )
        return replace(known, estimate=fresh, sure=False, paused=False).noting(event)

    def _reopened(self, known: Knowledge, old: Estimate, start: int, slip: Slip) -> Knowledge:
        """The old path goes on from `start`, perhaps at another lag."""
        model, at = (old.resuming(start) if known.paused else old).onward(self.stop), start
        if abs(slip.samples) > 0.5:
            if not known.paused:
                heard = range(max(start - self.audio.samples(_UNNOTICED_S), 0), self.stop)
                taps, first = old.penalised.taps, old.model.window.start
                at = slip_time(self.audio, model.clock, taps, first, slip.samples, heard)
            known = known.noting(self._event(at, "delay-jump", slip.samples))
            clock = model.clock.slipped(
                at - old.peak, slip.samples, model.start - model.window.stop
            )
            model = replace(model, clock=clock)
        estimate = self._refine(model) or replace(
            old, model=model.moved(old.model.window), committed=None
        )
        return replace(known, estimate=estimate, sure=True, previous=None, paused=False)

    def _find(self, known: Knowledge) -> Knowledge:
        """Look for a path where there is none, and first for the one that stopped."""
        held = self.stop - max(known.start, self.audio.known.start)
        waited = self.stop - max(known.tried, known.start)
        faint = waited > max(_FAINT_WAIT * held, self.audio.samples(_SURE_S))
        faint |= self.purpose is Purpose.RESULT
        known = replace(known, tried=self.stop) if faint else known
        fresh, old = self._fresh(known.clock, known.start, faint), known.previous
        if old is None:
            lasted = self.stop - known.start > self.audio.samples(_SURE_S)
            return replace(
                known, estimate=fresh, sure=bool(fresh and lasted and self._is_trusted(fresh))
            )
        if fresh is None:
            return self._still_gone(known, old)
        start = known.start
        if known.paused:
            start = fresh.model.start
            known = replace(known, start=start).noting(self._event(start, "echo-resumed"))
        slip = self.slip(old, Trouble(start, old.fit.error + 0.01 * self._heard(start, self.stop)))
        if not known.paused and slip and abs(slip.samples) <= 0.5:
            known = self._stopped(known).noting(self._event(self.stop, "echo-resumed"))
        elif not known.paused:  # It was no pause: the path had only not been found yet.
            known = replace(known, events=known.events[:-1])
        return self._reopened(known, old, start, slip) if slip else self._changed(known, fresh)

    def _stopped(self, known: Knowledge) -> Knowledge:
        """The last event was the end of the echo after all."""
        event = replace(known.events[-1], kind="echo-stopped", size=None)
        return replace(known, events=(*known.events[:-1], event))

    def _still_gone(self, known: Knowledge, old: Estimate) -> Knowledge:
        start = self.stop - self.audio.samples(2 * _RECENT_S)
        if start <= known.start:
            return known
        if not known.paused:
            old = (
                refine(self.audio, self.request, old.onward(old.stop), old.stop, Purpose.CLOSE)
                or old
            )
            known = self._stopped(known)
        return replace(known, start=start, previous=old, paused=True)


def _harm(old: Estimate, new: Estimate) -> float:
    """The energy that a new fit leaves of the old one's audio, well beyond what that one did."""
    shared = range(max(old.model.start, new.model.start), old.stop)
    return max(new.left_of(shared) - old.left_of(shared) / _BETTER**2, 0)


def _residual_rises(estimate: Estimate) -> int | None:
    """The sample from which a fit leaves far more than before, as if the echo began only then."""
    e = estimate.fit.residual
    totals = np.cumsum(np.einsum("ij,ij->i", e, e)[::-1], dtype=float)[::-1]
    scores = totals**2 / np.arange(len(e), 0, -1)
    block = int(np.argmax(scores))
    return (
        estimate.model.start + (block + 1) * e.shape[1]
        if _BETTER * scores[block] > scores[0]
        else None
    )
