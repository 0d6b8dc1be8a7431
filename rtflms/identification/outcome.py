"""Turning the state of a run into a `Result` for each path and each algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..algorithms import AUTO
from ..dsp.arrays import Samples
from ..dsp.signals import TINY, stretch
from ..settings import FilterSettings
from .diagnosis import uncertainty
from .diagnosis.channels import with_culprits
from .diagnosis.findings import Evidence, findings
from .diagnosis.levels import Levels, PathLevels
from .diagnosis.meter import Reading
from .estimate import Estimate
from .inspection import Inspection
from .pipeline import Pipeline
from .result import Bands, Event, Paths, Result
from .solving.job import Knowledge
from .view import lag_of, on_whole_lags, view_of

# Findings that may yet go away wait for this much audio, and so do the taps of a new path.
_YOUNG_S = 1.0
_MOST_GAIN_DB = 30.0
# While only the bass of a sweep has come again, its drift is known less well than this.
_SWEEP_DRIFT_ERROR = 2e-6


@dataclass(frozen=True)
class Run:
    """What is known of a run apart from its path."""

    samplerate: int
    loudspeakers: int
    settings: FilterSettings
    levels: Levels
    dropouts: tuple[Event, ...]
    delays_s: tuple[float, float] | None
    """The range in which a path was sought, or None for every lag."""
    young: bool
    """Whether it is too early to say that there is none."""
    offset: int
    """By how much the reference was delayed before it came in."""


@dataclass(frozen=True)
class _Heard:
    """What one microphone reports, once `end` samples have come in."""

    pipeline: Pipeline
    known: Knowledge
    estimate: Estimate
    end: int
    quick: bool

    @cached_property
    def inspections(self) -> tuple[Inspection, ...]:
        if self.quick:
            return (Inspection(),) * len(self.estimate.paths)
        return self.pipeline.inspection(self.known, self.estimate, self.end)

    @cached_property
    def tracked(self) -> Samples | None:
        """Between solves, the trackers move the taps that are shown."""
        present = self.quick and self.estimate is self.known.estimate
        return self.pipeline.auto.tracked() if present else None

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {name: meter.read(self.quick) for name, meter in self.pipeline.meters.items()}

    @property
    def drift_error(self) -> float:
        """The standard error of the drift, which is infinite where that was not measured."""
        error = self.estimate.model.clock.slope_error
        return np.inf if self.estimate.sweep and error >= _SWEEP_DRIFT_ERROR else error


def all_paths(
    run: Run, pipelines: Sequence[Pipeline | None], end: int, quick: bool
) -> tuple[Paths, ...]:
    """For each algorithm, given each microphone's pipeline if it has sighted a path."""
    heard = [one and _heard(one, run.samplerate, end, quick) for one in pipelines]
    # The microphones share a clock, so the one that knows its drift best speaks for all.
    timed = [one for one in heard if one and one.drift_error < np.inf]
    best = min(timed, key=lambda one: one.drift_error, default=None)
    drift_ppm = best.estimate.model.clock.drift_ppm if best else None
    grid = [
        [
            _path(run, one, run.levels.of(channel, row), row, drift_ppm)
            if one and one.estimate.paths[row].heard
            else _no_path(run, run.levels.of(channel, row))
            for row in range(run.loudspeakers)
        ]
        for channel, one in enumerate(heard)
    ]
    return tuple(
        with_culprits(Paths(tuple(tuple(path[index] for path in row) for row in grid)))
        for index in range(len(run.settings.algorithms))
    )


def _heard(pipeline: Pipeline, samplerate: int, end: int, quick: bool) -> _Heard | None:
    auto = pipeline.auto
    known = auto.known if quick else auto.conclude(pipeline.audio_until(end), end)
    estimate = _reported(known, samplerate, quick)
    return _Heard(pipeline, known, estimate, end, quick) if estimate else None


def _no_path(run: Run, levels: PathLevels) -> tuple[Result, ...]:
    hz, taps = uncertainty.frequencies(run.samplerate), np.zeros(run.settings.taps or 1, np.float32)
    bands = Bands(hz, 0 * hz, np.zeros(len(hz), bool), np.ones(len(hz)))
    result = Result(run.samplerate, AUTO.name, taps, 0, bands, events=run.dropouts)
    found = () if run.young else findings(result, Evidence(levels, run.delays_s))
    return tuple(
        replace(
            result, algorithm=name, findings=found, unpenalised=taps if name == AUTO.name else None
        )
        for name in run.settings.algorithms
    )


def _path(
    run: Run, heard: _Heard, levels: PathLevels, row: int, drift_ppm: float | None
) -> tuple[Result, ...]:
    """One loudspeaker's path to this microphone, for each algorithm."""
    pipeline, known, estimate, end = heard.pipeline, heard.known, heard.estimate, heard.end
    auto, rate, path, quick = pipeline.auto, run.samplerate, estimate.paths[row], heard.quick
    # A path that has stopped is reported as of then, and any other as of now.
    now = min(auto.position if quick else end, end) if estimate is known.estimate else estimate.stop
    clock, asked, meter = estimate.model.clock, run.settings.taps, pipeline.meters[AUTO.name]
    zero = -run.offset - round(clock.lag(now))
    inspection = heard.inspections[row]
    view = (
        pipeline.last_views.of(estimate, row, rate, asked)
        if quick
        else view_of(estimate, row, rate, asked, zero, inspection.distortion)
    )
    shown, reading = view.lags, heard.readings[AUTO.name]
    moving = view.taps if heard.tracked is None else view.taps + heard.tracked[row]
    taps, offset = on_whole_lags(moving, shown, clock, now)
    position = view.position if view.taps.any() else pipeline.arrivals[row] - shown.start
    # The meter hears each frequency of a single sweep only before it has been learned.
    coherence = (
        reading.coherence if estimate.shows_time else view.fit_coherence(meter.active_samples)
    )
    # Many taps beside the samples fit some of the noise.
    noise = estimate.fit.noise * np.sqrt(estimate.optimism)
    common = Result(
        rate,
        AUTO.name,
        taps,
        offset + run.offset,
        replace(view.bands, coherence=coherence),
        delay=round(run.offset + lag_of(position, shown, clock, now), 2),
        polarity=view.polarity,
        confidence=view.confidence,
        drift_ppm=drift_ppm or 0.0,
        drift_measured=drift_ppm is not None,
        erle_db=reading.erle_db,
        return_loss_db=view.return_loss_db,
        tail_ms=1000 * max(path.lags.stop - path.peak, 0) / rate,
        noise_floor_dbfs=float(10 * np.log10(noise + TINY)),
        unpenalised=on_whole_lags(view.unpenalised, shown, clock, now)[0],
        feature=view.feature,
        learned_feature=view.learned_feature,
        penalty_gain_db=min(max(-10 * float(np.log10(view.risk)), 0), _MOST_GAIN_DB),
        events=tuple(sorted((*run.dropouts, *known.events), key=lambda event: event.seconds)),
        timeline=pipeline.timeline.read(AUTO.name, row, run.offset),
    )
    evidence = Evidence(
        levels,
        run.delays_s,
        explained_db=max(reading.usual_db, estimate.explained_db),
        settled=not quick or end - known.start > _YOUNG_S * rate,
        missed=view.missed,
        disturbed_hz=view.disturbed_hz,
        confused_hz=view.confused_hz,
        needed_taps=len(path.lags),
        unsteadiness=auto.unsteadiness_of(estimate),
        superseded=estimate is not known.estimate,
        distortion=inspection.distortion,
        short_period=inspection.short_period,
        amplifier=estimate.amplifier,
    )
    common = replace(common, findings=findings(common, evidence), harmonics=inspection.harmonics)
    return tuple(
        common if name == AUTO.name else _from_filter(run, heard, row, name, common)
        for name in run.settings.algorithms
    )


def _reported(known: Knowledge, samplerate: int, quick: bool) -> Estimate | None:
    """The present path, unless too little of it has been heard and there was one before."""
    new, old = known.estimate, known.previous
    if (
        new
        and old
        and not quick
        and new.stop - known.start < max(_YOUNG_S * samplerate, 2 * len(old.lags))
    ):
        return old
    return new or old


def _from_filter(run: Run, heard: _Heard, row: int, name: str, common: Result) -> Result:
    """The delay, the drift and the findings are `auto`'s, and so the same for every filter."""
    pipeline, reading, end = heard.pipeline, heard.readings[name], heard.end
    running = pipeline.filters[name]
    alignment, weights = running.aligned.alignment, running.aligned.weights[row]
    taps, offset = on_whole_lags(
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
        timeline=pipeline.timeline.read(name, row, run.offset),
        unpenalised=None,
        feature=run.settings.feature_of(name),
        learned_feature=running.learned_feature(row),
        penalty_gain_db=None,
        diverged=running.diverged,
    )
