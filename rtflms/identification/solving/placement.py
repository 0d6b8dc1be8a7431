"""How much noise a fit's taps hold, where the path lies among them, and which window it needs."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, frames, regridded
from ..alignment import extent
from ..alignment.delay_estimator import strongest_arrival
from ..alignment.lag_map import LagMap, map_lags
from ..alignment.sweep import linear_cells
from ..alignment.sweep_slip import slip_error
from ..diagnosis.interference import interference
from ..estimate import Estimate, Model
from ..estimators.fit import ROUNDING, Fit
from ..estimators.tap_noise import TapNoise
from .job import LEAST_GROWTH, Job
from .search import FAINT
from .solution import Solution

# At an edge, the noise of the taps changes by this factor within the bins that a frame leaks into.
_EDGE, _LEAKED_BINS = 100.0, 2


def located(
    model: Model, fit: Fit, stop: int, colour: Samples, noise: TapNoise
) -> tuple[Estimate, Samples]:
    """A fit as an estimate that keeps its window, and the evidence for the path in each cell."""
    window, frame = model.window, 2 * fit.residual.shape[1]
    scores = extent.over_noise(fit.taps, noise.with_bias, frame)
    inside = extent.support(fit.taps, noise.with_bias, scores, frame)
    path = range(window.start + inside.start, window.start + inside.stop)
    peak = window[int(np.argmax(abs(fit.taps)))]
    return Estimate(model, fit, stop, colour, noise, peak, frame, path, window, window), scores


def placed(job: Job, solved: Solution, model: Model) -> Estimate:
    """The estimate for the next solve's `model`, which wants whatever lags the path reaches."""
    fit, window, stop = solved.fit, model.window, model.start + len(solved.d)
    further = range(window.start, window.stop + len(window) // 2)
    reach = extent.hull(job.request.delays_on(model.clock, stop), further)
    weights, other, raised, unsure = fit.weights, None, None, None
    if sweep := solved.single_pass:
        x, e = solved.arriving, fit.residual.reshape(-1)[: len(solved.d)]
        other = interference(x, e, solved.frame, window.stop - solved.peak, sweep.rising)
        weights = weights / (1 + weights * other.by_block)
        for at, _ in model.clock.slips:
            unsure = slip_error(x, at + solved.peak - model.start, solved.frame, sweep.rising)
    lags, colour = None, fit.colour
    if not solved.as_before:
        lags = _map(job, solved, fit.residual, weights, reach, coincident=not solved.sweep)
        colour = lags.colour(solved.peak) * np.float32(solved.optimism)
        if solved.sweep:
            left = regridded(fit.colour, len(colour)) * _at_edge(fit, len(colour))
            colour = np.maximum(colour, left)
    if other:
        colour = regridded(colour, len(other.by_bin)) + np.float32(TINY)
        raised = 1 + other.by_bin * fit.weights.max() / colour
        colour = colour * raised

    estimate, scores = located(model, fit, stop, colour, fit.tap_noise(colour))
    wanted = window
    if lags and fit.error > ROUNDING * fit.microphone:
        supported = solved.supported_taps * (
            LEAST_GROWTH if job.interim and not solved.sweep else 1
        )
        longest = min(job.audio.samples(extent.LONGEST_S), supported)
        wanted = extent.limited(
            _grown(job, solved, lags, scores, estimate.path, reach), window, longest
        )
    return replace(
        estimate,
        wanted=wanted,
        sweep=solved.sweep,
        optimism=solved.optimism,
        interference=raised,
        slip_error=unsure,
    ).showing(job.request.taps)


def _at_edge(fit: Fit, bins: int) -> NDArray[np.bool_]:
    """The bins at the ends of a sweep's band. A map has little there but what others leak."""
    gains = np.pad(regridded(1 / fit.precision, bins), _LEAKED_BINS, "edge")
    near = frames(gains, 2 * _LEAKED_BINS + 1, 1)
    return near.max(axis=1) > _EDGE * near.min(axis=1)


def _map(
    job: Job, solved: Solution, e: Samples, weights: Samples, reach: range, coincident: bool
) -> LagMap:
    model = solved.model
    return map_lags(
        job.audio, model.clock, e, weights, model.start, reach, model.window, coincident
    )


def _grown(
    job: Job, solved: Solution, lags: LagMap, scores: Samples, path: range, reach: range
) -> range:
    """The window, and whatever of the path runs out of it or lies apart from it."""
    window, frame = solved.model.window, solved.frame
    allowed = linear_cells(lags, solved.sweep, solved.peak, job.audio.samplerate)
    wanted = extent.grown(lags, window, scores, allowed)
    if extent.with_margins(path).stop <= window.stop:
        wanted = range(wanted.start, window.stop)
    other = strongest_arrival(replace(lags, valid=lags.valid & allowed), reach)
    covered = other.lag in extent.hull(wanted, range(window.start - 2 * frame, window.stop))
    if covered or other.clarity < (1 if job.interim else FAINT):
        return wanted
    if not solved.single_pass and _is_ghost(job, solved, other.lag):
        return wanted
    return extent.hull(wanted, range(other.lag - frame, other.lag + frame))


def _is_ghost(job: Job, solved: Solution, lag: int) -> bool:
    """Whether the reference repeats, so that any misfit of the path shows at this lag too."""
    near = range(lag - solved.frame // 2, lag + solved.frame // 2 + 1)
    heard = (solved.fit.weights > 0).astype(np.float32)
    lags = _map(job, solved, solved.fit.predicted, heard, near, coincident=False)
    return strongest_arrival(lags, near).clarity >= FAINT
