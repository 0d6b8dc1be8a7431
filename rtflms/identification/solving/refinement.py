"""Solving again until the clock and the window stand.

Nothing is decided for good. Each solve asks anew where the path begins and ends in each band, and
what the drift is.
"""

from dataclasses import replace

import numpy as np

from ..alignment import extent
from ..alignment.drift import Correction
from ..estimate import Estimate, Model
from ..estimators.fit import commit
from .job import LONGEST_SWEEP_S, OPEN_S, Job, Purpose
from .placement import placed
from .solution import AS_BEFORE, Solution

_MOST_ROUNDS = 8
# A window is worth a solve of its own once it is longer or shorter by over this factor.
_RESIZE = 1.5
# A clock is worth a solve once it removes this share of the error that noise gives the taps.
_WORTH_SOLVING = 0.3
# An estimate has settled on this many samples for each tap, if its drift is known.
_SETTLED_SAMPLES = 6


def refine(job: Job, model: Model) -> Estimate | None:
    """The estimate from the model's open audio. None if nothing was heard."""
    may_shrink, asked, last = True, job.request.taps, Correction(model.clock)
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        solved = Solution.of(job, model)
        if solved is None:
            return None
        correction, window = solved.correction(), model.window
        if correction.gain > _WORTH_SOLVING * model.guess.size / len(solved.d) and rounds_left:
            last = correction.extrapolated(last)
            model = replace(model, guess=solved.fit.taps, clock=last.clock)
            continue
        model = replace(model, guess=solved.fit.taps, clock=correction.clock)
        estimate = placed(job, solved, model)
        wanted, tight = estimate.wanted, extent.with_margins(estimate.lags)
        if may_shrink and wanted == window and _RESIZE * len(tight) < len(window):
            # Taps that are many for their audio hide the tail in their noise.
            young = job.interim and solved.supported_taps < _RESIZE**2 * len(window)
            wanted = range(max(tight.start, window.start), window.stop) if young else tight
        if solved.sweep and len(window) > solved.sweep.period:  # Its two ends are the same lags.
            window = wanted = window[: int(solved.supported_taps)]
            model = model.moved(window)
            continue
        now = wanted
        if len(wanted) > max(solved.supported_taps, len(window)):
            now = extent.limited(wanted, window, solved.supported_taps)
        growth = len(now) / len(window)
        if asked and (not job.interim or asked < solved.supported_taps):
            now, wanted = (extent.hull(lags, estimate.shown) for lags in (now, wanted))
        estimate = replace(estimate, wanted=wanted)
        if now == window or (job.interim and growth <= _RESIZE):
            break
        may_shrink &= growth > 1
        model = model.moved(now)
    assert solved
    if job.purpose is Purpose.RESULT:
        shown = range(max(tight.start, window.start), min(tight.stop, window.stop))
        return estimate if asked else replace(estimate, shown=shown)
    paths = tuple(
        replace(path, thorough=len(path.lags) < 2 * path.frame and path.lags.stop < window.stop)
        for path in estimate.paths
    )
    brief = (job.request.memory or np.inf) < job.audio.samples(OPEN_S)
    return replace(estimate, paths=paths, brief=brief, committed=_committed(job, solved, estimate))


def _committed(job: Job, solved: Solution, estimate: Estimate) -> Model | None:
    """The model, with the audio that need no longer be open folded into its memory."""
    model, block, samples = estimate.model, solved.operator.block, len(solved.d)
    settled = (
        not solved.sweep
        and model.clock.is_known
        and estimate.wanted.stop <= model.window.stop
        and samples >= _SETTLED_SAMPLES * model.guess.size / (1 + model.remembers)
    )
    keep = max(job.audio.samples(OPEN_S), 2 * model.guess.size)
    span = max(job.request.memory or np.inf, 2 * solved.sweep.period if solved.sweep else 0)
    keep = round(min(keep, max(span / 3, extent.SAMPLES_PER_TAP * model.guess.size)))
    if settled or job.purpose is Purpose.CLOSE:
        keep = 0
    elif samples < (job.audio.samples(LONGEST_SWEEP_S) if solved.single_pass else 1.5 * keep):
        return None
    blocks = -(-(samples - keep) // block)
    memory = commit(solved.operator, solved.d, solved.fit, estimate.colours, blocks)
    if span < np.inf:
        # A pause pushes out no more than it has brought.
        brought = 1 - solved.fit.memory.energies[0] / memory.energies[0]
        memory = memory.faded(
            np.array(np.exp(-min(2 * blocks * block / span, 2 * brought)), np.float32)
        )
    error = min(solved.fit.error * solved.optimism**0.5, model.settled_error * AS_BEFORE or np.inf)
    start = min(model.start + blocks * block, estimate.stop)
    return replace(model, start=start, memory=memory, settled_error=error * settled)
