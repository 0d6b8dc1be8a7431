"""Setting the clock within the first pass of a sweep, where no prediction could show its errors."""

from dataclasses import replace

from ...dsp.arrays import Samples
from ...dsp.signals import filtered
from ..alignment.drift import is_drift
from ..alignment.sweep import find_sweep
from ..alignment.sweep_slip import clicks, find_sweep_slip
from ..alignment.timing_marks import Timing, read_marks
from ..estimate import Estimate, Model
from .job import BETTER, Job, Knowledge, Purpose
from .refinement import refine

# The marks are heard for this long to either side, which is also the largest slip that they show.
_AROUND_S = 0.25
# Each reading is of taps that the last one has sharpened, and may find one more slip.
_MOST_READINGS = 4


def left_behind(job: Job, known: Knowledge) -> Knowledge:
    """Once the second pass has begun, with the first timed by its marks.

    The path rang across any slip in it, so that pass is then dropped when the second is whole.
    """
    old = known.estimate
    if not (old and old.sweep and old.sweep.marks_end):
        return known
    model = old.model
    if old.shows_time or model.clock.marked:
        again = model.start + old.sweep.again - (model.window[-1] - old.peak)
        spoilt = old.slip_error is not None and old.sweep.again
        if not (spoilt and job.stop > 2 * again - model.start + len(old.lags) // 2):
            return known
        later = refine(job, replace(old.onward(job.stop), start=again))
        return replace(known, estimate=later or old)
    x = job.audio.references(model.clock, model.start - old.peak, job.stop - old.peak)
    sweep = find_sweep(x, old.frame, job.audio.samplerate)
    if not (sweep and sweep.again):
        return known
    ended = replace(job, stop=model.start + sweep.again, purpose=Purpose.RESULT)
    return timed(ended, replace(known, estimate=refine(ended, old.onward(ended.stop)) or old))


def timed(job: Job, known: Knowledge) -> Knowledge:
    """With the drift and the slips taken out of a single pass that has ended."""
    estimate = known.estimate
    if job.interim or not estimate or estimate.shows_time or estimate.model.clock.marked:
        return known
    for _ in range(_MOST_READINGS):
        if (after := _by_marks(job, known)) is None:
            break
        before, known = estimate, after
        estimate = known.estimate or before
        if estimate.fit is before.fit:
            break
    return known if estimate.model.clock.marked else _by_break(job, known, estimate)


def _by_marks(job: Job, known: Knowledge) -> Knowledge | None:
    """None if there are no marks to read."""
    estimate, around = known.estimate, job.audio.samples(_AROUND_S)
    if not (estimate and estimate.sweep and (end := estimate.sweep.marks_end)):
        return None
    model, (x, d) = estimate.model, _signals(job, estimate)
    ahead = model.window[-1] - estimate.peak  # of `x`, over its echo in `d`
    heard = d[: max(end - ahead, 0) + around]
    if not (timing := read_marks(x, heard, estimate.taps, end, estimate.frame, BETTER)):
        return None
    clock, slope = model.clock, model.clock.slope + timing.slope
    now, marked = estimate.stop - estimate.peak, model.start - model.window[-1] + end
    if not is_drift(slope, timing.slope_error, now - marked):
        clock = clock.through(marked, round(clock.lag(marked)), 0.0)
    elif abs(timing.slope) > timing.slope_error / 4:
        clock = clock.through(marked, clock.lag(marked), slope)
    moved = clock != model.clock or timing.slip
    model = replace(model, clock=replace(clock, slope_error=timing.slope_error, marked=True))
    if timing.slip:
        e = d - filtered(x, estimate.fit.taps)
        at = model.start + _slip_time(e, timing, ahead, around, estimate.frame)
        return _mended(job, known, model, at, round(timing.slip))
    solved = refine(job, model) if moved else None
    return replace(known, estimate=solved or replace(estimate, model=model, committed=None))


def _slip_time(e: Samples, timing: Timing, ahead: int, around: int, frame: int) -> int:
    """The click in the residual that the slip made, or else where the marks put it."""
    first, last = (round(at) - ahead for at in timing.slipped)
    start = max(first - around, 0)
    return start + next(clicks(e[start : last + around], frame), first - start)


def _by_break(job: Job, known: Knowledge, estimate: Estimate) -> Knowledge:
    """With no marks, a slip shows only as a break in the tone."""
    assert estimate.sweep
    (x, d), model, rising = _signals(job, estimate), estimate.model, estimate.sweep.rising
    e = d - filtered(x, estimate.fit.taps)
    breaks = (
        find_sweep_slip(
            played[model.window[-1] - path.peak :], e, path.penalised.taps, path.frame, rising
        )
        for played, path in zip(x, estimate.paths, strict=True)
        if path.heard
    )
    found = next(filter(None, breaks), None)
    return _mended(job, known, model, model.start + found[0], found[1]) if found else known


def _signals(job: Job, estimate: Estimate) -> tuple[Samples, Samples]:
    """The reference and the microphone that a fit was made from."""
    model = estimate.model
    x = job.audio.under(model.clock, model.window, model.start, estimate.stop)
    return x, job.audio.microphone(model.start, estimate.stop)


def _mended(job: Job, known: Knowledge, model: Model, at: int, samples: int) -> Knowledge:
    """Solved again, with a slip at this sample of the microphone."""
    assert known.estimate
    clock, window = model.clock.slipped(at - known.estimate.peak, samples, 0), model.window
    both = range(window.start - max(samples, 0), window.stop - min(samples, 0))
    estimate = refine(job, replace(model.moved(both), clock=clock))
    return replace(known, estimate=estimate).noting(job.event(at, "delay-jump", float(samples)))
