"""From what was known, and the audio since, to what is known now. All of it is pure.

When the error has risen, each explanation is fitted to the audio since then: the same path, the
same path at another lag, another path, and none. The simplest that does as well as the rest wins.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.signals import TINY, energy
from .alignment.audio import Audio
from .alignment.clock_map import ClockMap
from .alignment.lag_map import block_size
from .alignment.slip import Slip, find_slip
from .alignment.sweep import find_sweep
from .estimate import Estimate, Model
from .estimators.tones import line_share
from .feedback import find_feedback, follow_feedback
from .refinement import OPEN_S, Purpose, refine
from .result import Event, EventKind
from .search import Request, Sighting, search

# A sighting is checked again with every solve. It is sure once it has stood for this long and its
# fit explains this much, or else for as long as audio stays open. Such a fit stands even if
# the sighting fades, as it does when the reference repeats quickly.
_SURE_S, _TRUSTED_DB = 1.0, 12.0
# A fit that explains under this much is made afresh.
_USELESS_DB = 1.0
# An explanation must leave under this share of what a simpler one does.
_BETTER = 0.5
# Silence must do this much better than the old path. A talker hides some of the difference.
_SILENCE_BETTER = 0.8
# A slip is judged on this much audio, and so is an echo that comes back after it had stopped.
_RECENT_S = 0.5
_MOST_EVENTS = 1000
# A slow sweep, or an echo that has this clarity in the latest audio, is sought in up to this much.
_WORTH_MORE, _LONGEST_SEARCH_S = 0.4, 45.0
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
        known = self._open_loop(known, trouble)
        heard = range(known.start, self.stop)
        loop = known.estimate and find_feedback(*job, known.estimate, heard, self.purpose)
        return Knowledge(known.start, loop, sure=True) if loop else known

    def _open_loop(self, known: Knowledge, trouble: Trouble | None) -> Knowledge:
        if known.estimate is None:
            return self._find(known)
        trusted = not known.sure and self._is_trusted(known.estimate)
        if not known.sure and not (trouble and trusted):
            checked = self._check(known, known.estimate, trusted)
            if checked.estimate is not known.estimate:
                return checked
            known = replace(known, sure=checked.sure)
        assert known.estimate
        joint = self._refine(known.estimate.onward(self.stop))
        visible = (joint or known.estimate).shows_time
        if (
            trouble
            and visible
            and (explained := self._explain(known, known.estimate, joint, trouble))
        ):
            return explained
        return replace(known, estimate=joint or known.estimate)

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
            if slip.error < min(trouble.expected / _BETTER**2, _BETTER * self._heard(*span)):
                return slip
        return None

    def _refine(self, model: Model) -> Estimate | None:
        return refine(self.audio, self.request, model, self.stop, self.purpose)

    def _heard(self, start: int, stop: int) -> float:
        return float(self.audio.microphone(start, stop).var())

    def _event(self, at: int, kind: EventKind, size: float | None = None) -> Event:
        return Event(at / self.audio.samplerate, kind, size)

    def _is_trusted(self, estimate: Estimate) -> bool:
        """Whether a fit has explained far more than hum in both signals could account for."""
        fitted = self.audio.microphone(estimate.model.start, estimate.stop)  # none after a reset
        if not (len(fitted) and estimate.shows_time) or estimate.explained_db < _TRUSTED_DB:
            return False
        toneless = 1 - line_share(fitted)
        return estimate.explained_db + 10 * np.log10(max(toneless, TINY)) > _TRUSTED_DB

    def _check(self, known: Knowledge, estimate: Estimate, trusted: bool) -> Knowledge:
        """Look again at a path that may have been a coincidence."""
        model = estimate.model
        seconds = (self.stop - known.start) / self.audio.samplerate
        start = max(known.start, self.stop - self.audio.samples(_LONGEST_SEARCH_S))
        seen = search(self.audio, self.request, model.clock, start, self.stop)
        if seen is None:
            return (
                replace(known, sure=seconds > _SURE_S) if trusted else replace(known, estimate=None)
            )
        elsewhere = seen.lag not in model.window or estimate.peak not in seen.model.window
        # A reference that repeats is sighted a period away too, so a good fit keeps its place.
        useless = estimate.shows_time and estimate.explained_db < _USELESS_DB
        if useless or (elsewhere and estimate.explained_db < _TRUSTED_DB):
            return replace(known, estimate=self._from(seen))
        sure = seconds > (_SURE_S if trusted else OPEN_S) and estimate.shows_time
        return replace(known, sure=sure or model.remembers)

    def _search(self, clock: ClockMap, start: int) -> Sighting | None:
        """Look in the latest audio. Some echoes take longer to show."""
        recent = max(start, self.stop - self.audio.samples(OPEN_S))
        x, rate = self.audio.reference(clock, recent, self.stop), self.audio.samplerate
        if recent > start and not find_sweep(x, 2 * block_size(rate), rate):
            seen = search(self.audio, self.request, clock, recent, self.stop, _WORTH_MORE)
            if seen is None or seen.clarity >= 1:
                return seen
        start = max(start, self.stop - self.audio.samples(_LONGEST_SEARCH_S))
        return search(self.audio, self.request, clock, start, self.stop)

    def _fresh(self, clock: ClockMap, start: int) -> Estimate | None:
        seen = self._search(clock.current, start)
        return self._from(seen) if seen else None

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
        self, known: Knowledge, old: Estimate, joint: Estimate | None, trouble: Trouble
    ) -> Knowledge | None:
        """What is known now, unless the same path explains the trouble as well as anything."""
        start = trouble.start
        heard = self._heard(start, self.stop)
        # A muted microphone is left out of a fit, and leaves no residual there.
        left = joint.error_since(start) if joint and heard else np.inf
        if _BETTER * left < min(trouble.expected, trouble.tracked):
            return None
        slip = self.slip(old, trouble)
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
        model, at = (
            (old.resuming(start) if known.paused else old).onward(self.stop),
            self._onset(start),
        )
        if abs(slip.samples) > 0.5:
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
        fresh, old = self._fresh(known.clock, known.start), known.previous
        if old is None:
            return replace(known, estimate=fresh, sure=False)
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
