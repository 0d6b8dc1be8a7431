"""How much noise a fit's taps hold, where the path lies among them, and which window it needs."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, filtered, frames, regridded, smoothed
from ...dsp.statistics import energy
from ..alignment import extent
from ..alignment.delay_estimator import strongest_arrival
from ..alignment.lag_map import LagMap, map_lags
from ..alignment.sweep import linear_cells
from ..alignment.sweep_slip import ringing_error, size_error
from ..diagnosis.distortion import distortion_share
from ..diagnosis.interference import interference
from ..estimate import Estimate, Model
from ..estimators.fit import ROUNDING, Fit
from ..estimators.tap_noise import TapNoise
from ..path_estimate import PathEstimate
from .job import LEAST_GROWTH, Job
from .search import FAINT
from .solution import Solution

# Correlated loudspeakers that raise a path's noise by this factor, for this share of its signal,
# hide a tail that still counts in their echo. The path then fills its window, and only the map
# beyond says where it ends.
_HIDDEN, _HIDDEN_SHARE = 4.0, 0.1
# While the audio supports under this many times the window, a path whose last taps have this many
# times their noise is taken to go on as far under it, and needs no map to say so.
_ROOM, _PLAIN = 3.0, 3.0
# At an edge, the noise of the taps changes by this factor within the bins that a frame leaks into.
_EDGE, _LEAKED_BINS = 10.0, 2
# A band of a sweep shows the path's length once under this share of its echo is still to come.
_UNHEARD = 0.01


def located(
    model: Model, fit: Fit, stop: int, colours: Samples, bias: Samples | None = None
) -> tuple[Estimate, list[Samples]]:
    """A fit as an estimate that keeps its window, and the evidence for each path in each cell.

    `bias` is a variance that the taps have beside that of the noise.
    """
    window, frame, paths, evidence = model.window, 2 * fit.residual.shape[1], [], []
    alone = fit.noise_alone(colours)
    jointly = fit.noise_jointly(colours) if len(alone) > 1 else alone
    for taps, peak, *noises in zip(fit.taps, fit.peaks, jointly, alone, strict=True):
        noise, own = (n if bias is None else replace(n, variance=n.variance + bias) for n in noises)
        # What the ridge has shared out between two loudspeakers is still echo.
        floor = TapNoise(noise.variance, own.precision, own.ridge, own.prior).with_bias
        evidence.append(extent.over_noise(taps, floor, frame))
        inside = extent.support(taps, floor, evidence[-1], frame)
        if (
            noise is not own
            and np.average(noise.variance > _HIDDEN * own.variance, weights=own.precision)
            > _HIDDEN_SHARE
        ):
            alone_scores = extent.over_noise(taps, own.with_bias, frame)
            evidence[-1], inside = (
                np.maximum(evidence[-1], alone_scores.clip(max=1)),
                range(len(taps)),
            )
        lags = window[inside.start : inside.stop] if inside else window
        paths.append(PathEstimate(taps, noise, own, window[peak], lags, bool(inside), frame))
    loudest = int(np.argmax([scores.clip(0).sum() for scores in evidence]))
    paths[loudest] = replace(paths[loudest], heard=True)
    return Estimate(model, fit, stop, colours, tuple(paths), loudest, window, window), evidence


def placed(job: Job, solved: Solution, model: Model) -> Estimate:
    """The estimate for the next solve's `model`, which wants whatever lags the paths reach."""
    fit, window, stop = solved.fit, model.window, model.start + len(solved.d)
    further = range(window.start, window.stop + len(window) // 2)
    reach = extent.hull(job.request.delays_on(model.clock, stop), further)
    weights, other, raised = fit.weights, None, None
    if (sweep := solved.single_pass) and sweep.glides:
        x, e = solved.arriving.sum(axis=0), fit.residual.reshape(-1)[: len(solved.d)]
        other = interference(x, e, solved.frame, window.stop - solved.peak, sweep.rising)
        weights = weights / (1 + weights * other.by_block)
    maps, colours = [], np.tile(fit.colour, (len(fit.taps), 1))
    supported = solved.supported_taps * (LEAST_GROWTH if job.interim and not solved.sweep else 1)
    longest = min(job.audio.samples(extent.LONGEST_S), supported)
    young = job.interim and not solved.sweep and longest < _ROOM * len(window)
    missing = 0 if solved.sweep else _missing_taps(solved, young)
    wanted = range(window.start, window.stop + missing)
    if young and missing:
        colours *= np.float32(solved.optimism)
    elif not solved.as_before:
        maps = _map(job, solved, fit.residual, weights, reach, coincident=not solved.sweep)
        colours = np.array(
            [lags.colour(window[at]) for lags, at in zip(maps, fit.peaks, strict=True)]
        )
        colours *= np.float32(solved.optimism)
        if solved.sweep:
            bins = colours.shape[1]
            colours = np.maximum(colours, regridded(fit.colour, bins) * _at_edge(fit, bins))
    if other:
        colours = regridded(colours, len(other.by_bin)) + np.float32(TINY)
        raised = 1 + other.by_bin * fit.weights.max() / colours
        colours = colours * raised

    estimate, scores = located(model, fit, stop, colours)
    # In the lowest bins a sweep's speed cannot be read, and so neither where its harmonics lie.
    unresolved = job.interim and solved.sweep and solved.sweep.top * solved.frame / 2 < _LEAKED_BINS
    if maps and fit.error > ROUNDING * fit.microphone and not unresolved:
        grown = (
            _grown(job, solved, row, maps[row], scores[row], path, reach)
            for row, path in enumerate(estimate.paths)
        )
        wanted = extent.hull(wanted, *grown)
    return replace(
        estimate,
        wanted=extent.limited(wanted, window, longest),
        sweep=solved.sweep,
        optimism=solved.optimism,
        interference=raised,
        unheard=solved.unheard,
        slip_error=_slip_error(solved),
    ).showing(job.request.taps)


def _missing_taps(solved: Solution, young: bool) -> int:
    """How far a path that plainly overflows the window goes on, at the rate of its decay.

    Unless the audio is `young`, the decay must be plain too, as distortion fills every lag alike.
    """
    fit, part, missing = solved.fit, solved.operator.taps // 5, 0.0
    for taps, noise in zip(fit.taps, fit.noise_alone(fit.colour), strict=True):
        chance = solved.optimism * part * noise.per_tap + TINY
        before, last = (energy(taps[len(taps) - k * part :][:part]) / chance for k in (2, 1))
        if last > _PLAIN and (young or before > _PLAIN * last):
            parts = np.log(_PLAIN * last) / np.log(max(before / last, 1 + 1e-3))
            missing = max(missing, part * parts)
    return round(missing)


def _slip_error(solved: Solution) -> Samples | None:
    """By bin, the squared relative error that slips have left in a sweep's first pass."""
    model, frame, errors = solved.model, solved.frame, []
    for played_at, samples in solved.first_slips:
        at, taps = played_at + solved.peak - model.start, solved.fit.taps
        rows = zip(solved.arriving, taps[:, solved.peak - model.window.start :], strict=True)
        errors += [ringing_error(x, w, at, samples, frame) for x, w in rows]
        if solved.sweep and not model.clock.marked:
            errors.append(size_error(solved.arriving.sum(axis=0), at, frame, solved.sweep.rising))
    return np.max(errors, axis=0) if errors else None


def _at_edge(fit: Fit, bins: int) -> NDArray[np.bool_]:
    """The bins at the ends of a sweep's band. A map has little there but what others leak."""
    gains = np.pad(regridded(1 / fit.precision, bins), ((0, 0), (_LEAKED_BINS,) * 2), "edge")
    near = frames(gains, 2 * _LEAKED_BINS + 1, 1)
    return near.max(axis=2) > _EDGE * near.min(axis=2)


def _map(
    job: Job, solved: Solution, e: Samples, weights: Samples, reach: range, coincident: bool
) -> list[LagMap]:
    model, marked = solved.model, solved.sweep.marks_end if solved.sweep else 0
    marks_end = marked and model.start - model.window[-1] + marked
    return map_lags(
        job.audio.until(job.stop),
        model.clock,
        e,
        weights,
        model.start,
        reach,
        model.window,
        coincident,
        marks_end,
    )


def _grown(
    job: Job,
    solved: Solution,
    row: int,
    lags: LagMap,
    scores: Samples,
    path: PathEstimate,
    reach: range,
) -> range:
    """The window, and whatever of one loudspeaker's path runs out of it or lies apart from it."""
    window, frame = solved.model.window, solved.frame
    peak = path.peak if path.heard else solved.peak
    allowed = linear_cells(lags, solved.sweep, peak, job.audio.samplerate)
    if not job.interim and _are_late_lags_linear(solved, row):
        allowed = lags.valid
    if job.interim and solved.unheard is not None:
        # Little binds the taps where the sweep has only just been, so they ring through all lags.
        ringing = lags.bands.mean(smoothed(solved.unheard[row, -1], _LEAKED_BINS)) > _UNHEARD
        scores, lags = np.where(ringing, -1, scores), replace(lags, valid=lags.valid & ~ringing)
    wanted = extent.grown(lags, window, scores, allowed) if path.heard else window
    asked = job.request.taps or np.inf  # Taps that are set need no margin beyond them.
    within = path.lags.stop < window.stop and len(window) >= asked
    if within or extent.with_margins(path.lags).stop <= window.stop:
        wanted = range(wanted.start, window.stop)
    other = strongest_arrival(replace(lags, valid=lags.valid & allowed), reach)
    covered = other.lag in extent.hull(wanted, range(window.start - 2 * frame, window.stop))
    if covered or other.clarity < (1 if job.interim else FAINT):
        return wanted
    if not solved.single_pass and _is_ghost(job, solved, row, other.lag):
        return wanted
    return extent.hull(wanted, range(other.lag - frame, other.lag + frame))


def _are_late_lags_linear(solved: Solution, row: int) -> bool:
    """Whether a falling sweep has no distortion, so that what comes late is the path's."""
    if not solved.single_pass or solved.single_pass.rising:
        return False
    x, taps, count = solved.operator.x[row], solved.fit.taps[row], len(solved.d)
    x = x[: count + len(taps) - 1]
    d = filtered(x, taps) + solved.fit.residual.reshape(-1)[:count]
    return not distortion_share(x, d, taps, solved.frame, 1, 0.0)


def _is_ghost(job: Job, solved: Solution, row: int, lag: int) -> bool:
    """Whether the reference repeats, so that any misfit of the path shows at this lag too."""
    near = range(lag - solved.frame // 2, lag + solved.frame // 2 + 1)
    heard = (solved.fit.weights > 0).astype(np.float32)
    lags = _map(job, solved, solved.fit.predicted, heard, near, coincident=False)[row]
    return strongest_arrival(lags, near).clarity >= FAINT
