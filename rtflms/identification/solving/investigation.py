"""From what was known, and the audio since, to what is known now.

When the error has risen, each explanation is fitted to the audio since then: the same path, the
same path at another lag, another path, and none. The simplest that does as well as the rest wins.
"""

from dataclasses import replace
from enum import Enum

import numpy as np

from ...dsp.signals import TINY
from ...dsp.statistics import energy
from ..alignment.clock_map import ClockMap
from ..alignment.slip import Slip
from ..alignment.sweep import find_sweep
from ..estimate import Estimate
from ..result import EventKind
from . import first_pass, slips
from .acquisition import SURE_S, acquire, is_trusted, rechecked
from .feedback import find_feedback, follow_feedback
from .forgetting import after_change
from .job import BETTER, OPEN_S, RECENT_S, TICK_S, BandChange, Job, Knowledge, Purpose, Trouble
from .refinement import refine

# Silence must do this much better than the old path. A talker hides some of the difference.
_SILENCE_BETTER = 0.8
# Trying a faint echo costs far more than a search, so it waits for the audio to grow by this share.
_FAINT_WAIT = 0.5
# An echo that has come back is the old one if its taps leave no more than this share, -20 dB.
_SAME_PATH = 0.01
# A reference is off at this share of its usual power, -40 dB.
_SILENT = 1e-4


class Urge(Enum):
    DUE = "the schedule asks for a solve"
    CHANGE = "the error shows a change, which should not wait for that"
    SLIP = "the error is raised, which should not wait if a slip explains it"


def examine(
    job: Job, known: Knowledge, trouble: Trouble | None, urge: Urge, change: BandChange | None
) -> Knowledge | None:
    """What is known now, with the taps ready for use, or None if it can wait after all."""
    if urge is not Urge.DUE and known.estimate:
        if not _shows_time(job, known.estimate):
            return None
        if urge is Urge.SLIP:
            slip = trouble and slips.slip_for(job, known.estimate, trouble)
            if not (slip and abs(slip.samples) > 0.5):
                return None
    known = investigate(job, known, trouble, change)
    if known.estimate:
        known.estimate.make_ready()
    return known


def investigate(
    job: Job, known: Knowledge, trouble: Trouble | None = None, change: BandChange | None = None
) -> Knowledge:
    """All that is known once the job's audio has been taken in."""
    if change and known.estimate:
        # A slip or a whole new path also changes the bands' gains, and comes first.
        explained = investigate(job, known, trouble) if trouble else known
        unexplained = explained.events == known.events
        return after_change(job, known, known.estimate, change) if unexplained else explained
    if known.estimate and known.estimate.amplifier:
        loop = follow_feedback(job, known.estimate)
        return replace(known, estimate=loop) if loop else _find(job, Knowledge(known.start))
    known = first_pass.left_behind(job, known)
    known = first_pass.timed(job, _open_loop(job, known, trouble))
    loop = known.estimate and find_feedback(job, known.estimate, known.start)
    return Knowledge(known.start, loop, sure=True) if loop else known


def _shows_time(job: Job, estimate: Estimate) -> bool:
    """Whether the reference can show trouble.

    Since the solve a sweep may have begun again, or have followed its timing mark.
    """
    young = estimate.stop - estimate.model.start < job.audio.samples(SURE_S)
    if estimate.shows_time and (estimate.model.remembers or not young):
        return True
    start = max(estimate.model.start, job.ago(OPEN_S))
    x = job.audio.references(ClockMap(), start - estimate.peak, job.stop - estimate.peak)
    sweep = find_sweep(x, estimate.frame, job.audio.samplerate)
    return sweep.repeats if sweep else estimate.shows_time


def _open_loop(job: Job, known: Knowledge, trouble: Trouble | None) -> Knowledge:
    if (old := known.estimate) is None:
        return _find(job, known)
    if not (known.sure and old.shows_time):
        known = rechecked(job, known, old)
        if known.estimate is not old:
            return known
    known = slips.remeasured(job, known, old)
    old = known.estimate or old
    slip = slips.slip_for(job, old, trouble) if trouble and _shows_time(job, old) else None
    # A fit can follow a sweep through any slip, so it must not be given the chance.
    if trouble and slip and slips.is_certain(job, old, slip):
        return slips.reopened(job, known, old, trouble.start, slip)
    joint = refine(job, old.onward(job.stop))
    explained = trouble and (joint or old).shows_time and _explain(job, known, joint, trouble, slip)
    return explained or replace(known, estimate=joint or old)


def _explain(
    job: Job, known: Knowledge, joint: Estimate | None, trouble: Trouble, slip: Slip | None
) -> Knowledge | None:
    """What is known now, unless the same path explains the trouble as well as anything."""
    old, start = known.estimate, trouble.start
    assert old
    # A muted microphone is left out of a fit, and leaves no residual there.
    heard, left = job.power_since(start), np.inf
    if joint and heard:
        left = joint.error_since(start) + _harm(old, joint) / (job.stop - start)
    # The taps may still fit but for a DC offset, or for drift that a sweep has yet to show.
    if slip and (old.sweep or not slip.samples):
        left = min(left, slip.error)
    if BETTER * left < min(trouble.expected, trouble.tracked):
        return None
    if slip and abs(slip.samples) > 0.5 and slip.error < BETTER * left:
        return slips.reopened(job, known, old, start, slip)
    if trouble.tracked > BETTER * left and heard > _SILENCE_BETTER * left:
        return None
    if known.start > job.ago(RECENT_S):  # Drift looks like a change until it can be measured.
        return None
    fresh = acquire(job, old.model.clock, start)
    if not (fresh and fresh.error_since(start) * fresh.optimism < BETTER * left):
        if heard > _SILENCE_BETTER * left or _is_silent(job, old, start):
            return None
        fresh = None
    if fresh and job.stop - known.start < (job.request.memory or 0):
        return None  # The user has asked for the mean of both.
    onset = _onset(job, start)
    before = refine(Job(job.audio, job.request, onset), old.onward(onset)) or old
    ended = Knowledge(start, None, False, before, known.events)
    if fresh:
        return _changed(job, ended, fresh)
    # A new path may take a while to show. Until then the microphone's level tells which it is.
    kind: EventKind = "echo-stopped" if heard < BETTER**2 * left else "path-change"
    return ended.noting(job.event(onset, kind))


def _is_silent(job: Job, old: Estimate, start: int) -> bool:
    """Whether only a decay has been due since `start`. Taps that ring too long prove nothing."""
    x = job.audio.references(old.model.clock, start - old.peak, job.stop - old.peak)
    return bool(x.var(axis=1).sum() * old.fit.squared_gain < _SILENT * old.fit.microphone)


def _harm(old: Estimate, new: Estimate) -> float:
    """The energy that a new fit leaves of the old one's audio, well beyond what that one did."""
    shared = range(max(old.model.start, new.model.start), old.stop)
    return max(new.left_of(shared) - old.left_of(shared) / BETTER**2, 0)


def _onset(job: Job, start: int) -> int:
    return start - job.audio.samples(TICK_S)


def _changed(job: Job, known: Knowledge, fresh: Estimate) -> Knowledge:
    assert known.previous
    ratio = energy(fresh.taps) / (energy(known.previous.taps) + TINY)
    event = job.event(_onset(job, known.start), "path-change", float(10 * np.log10(ratio + TINY)))
    return replace(known, estimate=fresh, sure=False, paused=False).noting(event)


def _find(job: Job, known: Knowledge) -> Knowledge:
    """Look for a path where there is none, and first for the one that stopped."""
    held = job.stop - max(known.start, job.audio.known.start)
    waited = job.stop - max(known.tried, known.start)
    faint = waited > max(_FAINT_WAIT * held, job.audio.samples(SURE_S))
    faint |= job.purpose is Purpose.RESULT
    known = replace(known, tried=job.stop) if faint else known
    fresh, old = acquire(job, known.clock, known.start, faint), known.previous
    if old is None:
        sure = fresh is not None and known.start < job.ago(SURE_S) and is_trusted(job, fresh)
        return replace(known, estimate=fresh, sure=sure)
    if fresh is None:
        return _still_gone(job, known, old)
    start = known.start
    if known.paused:
        start = fresh.model.start
        known = replace(known, start=start).noting(job.event(start, "echo-resumed"))
    expected = old.fit.error + _SAME_PATH * job.power_since(start)
    slip = slips.slip_for(job, old, Trouble(start, expected))
    if not known.paused and slip and abs(slip.samples) <= 0.5:
        known = _stopped(known).noting(job.event(job.stop, "echo-resumed"))
    elif not known.paused:  # It was no pause: the path had only not been found yet.
        known = replace(known, events=known.events[:-1])
    return slips.reopened(job, known, old, start, slip) if slip else _changed(job, known, fresh)


def _stopped(known: Knowledge) -> Knowledge:
    """The last event was the end of the echo after all."""
    return known.revising(replace(known.events[-1], kind="echo-stopped", size=None))


def _still_gone(job: Job, known: Knowledge, old: Estimate) -> Knowledge:
    start = job.ago(2 * RECENT_S)
    if start <= known.start:
        return known
    if not known.paused:
        closing = replace(job, stop=old.stop, purpose=Purpose.CLOSE)
        known, old = _stopped(known), refine(closing, old.onward(old.stop)) or old
    return replace(known, start=start, previous=old, paused=True)
