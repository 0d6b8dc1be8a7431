"""Turning the state of a run into one `Result` for each algorithm."""

from dataclasses import dataclass, replace

import numpy as np

from ..algorithms import ALGORITHMS, AUTO
from ..dsp.arrays import Samples
from ..dsp.resampler import REACH, resampled
from ..dsp.signals import TINY, energy, stretch
from ..settings import FilterSettings
from .alignment.clock_map import ClockMap
from .alignment.peak import strongest
from .diagnosis import uncertainty
from .diagnosis.findings import Evidence, findings
from .diagnosis.levels import Levels
from .estimate import Estimate
from .investigation import Knowledge
from .pipeline import Pipeline
from .result import Bands, Event, Result

# Findings that may yet go away wait for this much audio, and so do the taps of a new path.
_YOUNG_S = 1.0
_MOST_GAIN_DB = 30.0


@dataclass(frozen=True)
class Run:
    """What is known of a run apart from its path."""

    samplerate: int
    settings: FilterSettings
    levels: Levels
    dropouts: tuple[Event, ...]
    delays_s: tuple[float, float] | None
    """The range in which a path was sought, or None for every lag."""
    young: bool
    """Whether it is too early to say that there is none."""
    offset: int
    """By how much the reference was delayed before it came in."""


def no_path(run: Run) -> tuple[Result, ...]:
    """The results while there is no path."""
    hz, taps = uncertainty.frequencies(run.samplerate), np.zeros(run.settings.taps or 1, np.float32)
    bands = Bands(hz, 0 * hz, np.zeros(len(hz), bool), np.ones(len(hz)))
    result = Result(run.samplerate, AUTO.name, taps, 0, bands, events=run.dropouts)
    found = () if run.young else findings(result, Evidence(run.levels, run.delays_s))
    return tuple(
        replace(
            result, algorithm=name, findings=found, unpenalised=taps if name == AUTO.name else None
        )
        for name in run.settings.algorithms
    )


def results(run: Run, pipeline: Pipeline, end: int, quick: bool) -> tuple[Result, ...]:
    """The results of a run that has sighted a path, once `end` samples have come in."""
    auto, rate = pipeline.auto, run.samplerate
    known = auto.known if quick else auto.conclude(pipeline.audio_until(end), end)
    estimate = _reported(known, rate, quick)
    if estimate is None:
        return no_path(run)
    # A path that has stopped is reported as of then, and any other as of now.
    now = min(auto.position if quick else end, end) if estimate is known.estimate else estimate.stop
    clock, reading = estimate.model.clock, pipeline.meters[AUTO.name].read(quick)
    view = _view(estimate, rate, run.settings.taps)
    taps, offset = _on_whole_lags(view.taps, estimate.shown, clock, now)
    position, polarity = (
        strongest(taps, view.tap_error) if taps.any() else (view.peak - offset + clock.lag(now), 0)
    )
    common = Result(
        rate,
        AUTO.name,
        taps,
        offset + run.offset,
        replace(view.bands, coherence=reading.coherence),
        delay=round(offset + run.offset + position, 2),
        polarity=polarity,
        confidence=view.confidence,
        drift_ppm=clock.drift_ppm,
        erle_db=reading.erle_db,
        unpenalised=_on_whole_lags(
            estimate.cut(estimate.fit.taps, estimate.shown), estimate.shown, clock, now
        )[0],
        feature=estimate.penalised.feature,
        penalty_gain_db=min(max(-10 * float(np.log10(estimate.penalised.risk)), 0), _MOST_GAIN_DB),
        events=tuple(sorted((*run.dropouts, *known.events), key=lambda event: event.seconds)),
    )
    evidence = Evidence(
        run.levels,
        run.delays_s,
        explained_db=max(reading.usual_db, estimate.explained_db),
        settled=not quick or end - known.start > _YOUNG_S * rate,
        missed=view.missed,
        needed_taps=len(estimate.path),
        unsteadiness=auto.unsteadiness,
        superseded=estimate is not known.estimate,
    )
    common = replace(common, findings=findings(common, evidence))
    return tuple(
        common if name == AUTO.name else _from_filter(run, pipeline, name, common, end, quick)
        for name in run.settings.algorithms
    )


def _reported(known: Knowledge, samplerate: int, quick: bool) -> Estimate | None:
    """The present path, unless too little of it has been heard and there was one before."""
    new, old = known.estimate, known.previous
    if (
        new
        and old
        and not quick
        and new.stop - known.start < max(_YOUNG_S * samplerate, 2 * len(old.path))
    ):
        return old
    return new or old


@dataclass(frozen=True)
class _View:
    """What follows from an estimate alone. A display asks for it many times."""

    taps: Samples
    peak: int
    tap_error: float
    bands: Bands
    confidence: float
    missed: float
    """The share of the path's energy that lies outside the taps that were asked for."""


def _view(estimate: Estimate, samplerate: int, asked: int | None) -> _View:
    whole, hz = estimate.penalised.taps, uncertainty.frequencies(samplerate)
    taps = estimate.cut(whole, estimate.shown)
    outside = whole - stretch(
        taps,
        estimate.model.window.start - estimate.shown.start,
        estimate.model.window.stop - estimate.shown.start,
    )
    gain, error = (
        uncertainty.squared_gain(whole, samplerate),
        uncertainty.squared_error(estimate, samplerate),
    )
    measured, confidence = (
        uncertainty.measured(gain, error),
        uncertainty.confidence(gain, error, samplerate),
    )
    noise = float(np.average(error, weights=np.gradient(hz) * measured + TINY))
    missed = bool(asked) * energy(outside) * (energy(outside) > noise) / (energy(whole) + TINY)
    if outside.any():
        error = error + uncertainty.squared_gain(outside, samplerate)
    bands = Bands(hz, 0 * hz, measured, np.sqrt(error))
    return _View(
        taps, estimate.peak, np.sqrt(noise / len(estimate.path)), bands, confidence, missed
    )


def _on_whole_lags(taps: Samples, lags: range, clock: ClockMap, now: int) -> tuple[Samples, int]:
    """The taps as they apply to the reference itself, and the lag of the first."""
    lag = lags.start + clock.lag(now - lags.start)
    if clock.exact:
        return taps.copy(), round(lag)
    margin = REACH + 4 + round(abs(clock.slope) * len(taps))
    padded = stretch(taps, -margin, len(taps) + margin)
    return resampled(padded, -margin, lag - round(lag), -clock.slope, 0, len(taps)), round(lag)


def _from_filter(
    run: Run, pipeline: Pipeline, name: str, common: Result, end: int, quick: bool
) -> Result:
    """The delay, the drift and the findings are `auto`'s, and so the same for every filter."""
    running, reading = pipeline.filters[name], pipeline.meters[name].read(quick)
    alignment, weights = running.aligned.alignment, running.aligned.estimator.weights
    taps, offset = _on_whole_lags(
        weights, alignment.lags, alignment.clock, min(pipeline.auto.position, end)
    )
    offset += run.offset
    # Its error is its distance from `auto`, and that one's own.
    first = min(offset, common.offset)
    length = max(offset + len(taps), common.offset + len(common.impulse_response)) - first
    apart = stretch(taps, first - offset, first - offset + length) - stretch(
        common.impulse_response, first - common.offset, first - common.offset + length
    )
    error = common.bands.uncertainty**2 + uncertainty.squared_gain(
        apart.clip(-1e9, 1e9), run.samplerate
    )
    return replace(
        common,
        algorithm=name,
        impulse_response=taps,
        offset=offset,
        bands=replace(common.bands, coherence=reading.coherence, uncertainty=np.sqrt(error)),
        erle_db=reading.erle_db,
        unpenalised=None,
        feature=run.settings.feature if ALGORITHMS[name].uses("feature") else None,
        penalty_gain_db=None,
        diverged=running.diverged,
    )
