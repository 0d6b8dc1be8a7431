"""Following the path through a jump of its delay, with its taps kept."""

from dataclasses import replace

from ..alignment import extent
from ..alignment.slip import Slip, find_slip, slip_time
from ..estimate import Estimate, Model
from .job import BETTER, RECENT_S, Job, Knowledge, Trouble
from .refinement import refine

# A slip can go unnoticed for this long, as in a pause or in the bass of a sweep.
_UNNOTICED_S = 2.0
# A slip in a sweep's first pass shows only in the bass of the second, within this many periods.
_FIRST_PASS = 1.35
# No driver loses fewer samples than this.
_LEAST_BLOCK = 16
# Two crystals seldom differ by more than this, nor a measured drift by so many standard errors.
_USUAL_DRIFT, _SIGMAS = 300e-6, 5
# Taps that leave under this share of the microphone, -9 dB, are at the right lag.
_FITS = 0.125


def slip_for(job: Job, estimate: Estimate, trouble: Trouble) -> Slip | None:
    """The jump of the whole path that explains the trouble, if there is one."""
    recent = job.audio.samples(RECENT_S)
    # After a slip that makes the microphone lead, only older audio has its reference yet.
    for stop in (job.stop, job.stop - recent):
        if stop - trouble.start < recent // 4:
            break
        slip = _measured(job, estimate, max(trouble.start, stop - recent), stop)
        if slip.error < trouble.expected / BETTER**2 and slip.share < BETTER:
            return slip
    return None


def is_certain(job: Job, estimate: Estimate, slip: Slip) -> bool:
    """A small one may be drift that has built up unseen, as between two passes of a sweep."""
    unknown = min(_USUAL_DRIFT, _SIGMAS * estimate.model.clock.slope_error)
    least = max(_LEAST_BLOCK, unknown * (job.stop - estimate.model.start))
    return abs(slip.samples) >= least and slip.share < _FITS


def reopened(job: Job, known: Knowledge, old: Estimate, start: int, slip: Slip) -> Knowledge:
    """The old path goes on from `start`, perhaps at another lag."""
    model, at = (old.resuming(start) if known.paused else old).onward(job.stop), start
    if abs(slip.samples) > 0.5:
        if not known.paused:
            heard = range(max(start - job.audio.samples(_UNNOTICED_S), 0), job.stop)
            taps, first = old.taps, old.model.window.start
            at = slip_time(job.audio, model.clock, taps, first, slip.samples, heard)
        known = known.noting(job.event(at, "delay-jump", slip.samples))
        clock = model.clock.slipped(at - old.peak, slip.samples, model.start - model.window.stop)
        model = replace(model, clock=clock)
        if old.sweep and not clock.marked and at - known.start < _FIRST_PASS * old.sweep.period:
            # It may lie anywhere in the first pass, and the taps have taken it up.
            known, window = replace(known, start=start), extent.with_margins(old.lags)
            model = Model.blank(len(old.paths), clock.current, window, start)
    unsolved = replace(old, model=model.moved(old.model.window), committed=None)
    estimate = refine(job, model) or unsolved
    return replace(known, estimate=estimate, sure=True, previous=None, paused=False)


def remeasured(job: Job, known: Knowledge, old: Estimate) -> Knowledge:
    """With the size of a sweep's last slip measured again, since its bass times it poorly."""
    clock, recent = old.model.clock, job.ago(RECENT_S)
    if not (old.sweep and old.shows_time and clock.slips and old.slip_error is None):
        return known
    if not old.model.start < clock.slips[-1][0] < recent - old.model.window.stop:
        return known
    slip = _measured(job, old, recent, job.stop)
    if not (0 < abs(slip.samples) < _LEAST_BLOCK and slip.share < _FITS):
        return known
    model = replace(old.model, clock=clock.amended(slip.samples))
    known = known.revising(replace(known.events[-1], size=model.clock.slips[-1][1]))
    return replace(known, estimate=replace(old, model=model, committed=None))


def _measured(job: Job, estimate: Estimate, start: int, stop: int) -> Slip:
    model, taps = estimate.model, estimate.taps
    return find_slip(job.audio, model.clock, taps, model.window.start, start, stop)
