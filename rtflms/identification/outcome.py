"""Turning the state of a run into one `Result` for each algorithm."""

from dataclasses import replace

import numpy as np

from ..dsp.resampler import REACH, resampled
from ..dsp.signals import coarse, stretch
from ..settings import FilterSettings
from .aligner import Aligner
from .arrivals import strongest
from .estimate import Estimate, Events
from .excitation import measured_bands
from .findings import Evidence, findings
from .levels import Levels
from .meter import Reading, band_count
from .pipeline import Pipeline
from .result import Bands, Result, Samples
from .watch import YOUNG_S

# A measured band narrower than this leaves the delay in doubt.
_ENOUGH_HZ = 300.0


def no_path(
    samplerate: int, settings: FilterSettings, levels: Levels, gaps: int, searching: bool
) -> tuple[Result, ...]:
    """The results while there is no path."""
    bins, taps = band_count(samplerate), np.zeros(settings.taps or 1, np.float32)
    bands = Bands(
        np.linspace(0, samplerate / 2, bins),
        np.zeros(bins, np.float32),
        np.zeros(bins, bool),
        np.zeros(bins),
    )
    result = Result(samplerate, "auto", taps, 0, bands)
    found = findings(result, Evidence(levels, Events(), gaps, 0.0, searching, settled=False))
    return tuple(
        replace(
            result, algorithm=name, findings=found, unpenalised=taps if name == "auto" else None
        )
        for name in settings.algorithms
    )


def results(
    pipeline: Pipeline, settings: FilterSettings, levels: Levels, gaps: int, quick: bool
) -> tuple[Result, ...]:
    """The results of a run that has found its path. It may have lost it since."""
    aligner, auto = pipeline.aligner, pipeline.auto
    now = min(auto.position, aligner.microphone.end)
    estimate = auto.estimate(min(now, aligner.microphone.end - aligner.lead(now)), quick)
    settled = auto.watch.age_s >= YOUNG_S
    caught_up = now + auto.tracker.hop + aligner.lead(now) >= auto.found_at
    if estimate.fit and not estimate.arrivals and caught_up and (settled or not quick):
        return no_path(aligner.samplerate, settings, levels, gaps, searching=False)
    reading = pipeline.meters["auto"].read(quick)
    common = _from_auto(aligner, estimate, reading, now)
    # A single sweep never repeats a frequency, so only the fits can show how linear its path is.
    fitted_db = auto.steady.explained_db(estimate.fit) if estimate.fit else 0.0
    explained_db = max(reading.usual_db, fitted_db)
    evidence = Evidence(levels, auto.events, gaps, explained_db, False, settled or not quick)
    common = replace(common, findings=findings(common, evidence))
    return tuple(
        common if name == "auto" else _from_filter(pipeline, settings, name, common, now, quick)
        for name in settings.algorithms
    )


def _on_whole_lags(aligner: Aligner, taps: Samples, now: int) -> Samples:
    """The taps as they apply to the reference itself, from the nearest whole lag."""
    if aligner.exact:
        return taps
    lag = aligner.lag(now)
    margin = REACH + 4 + round(abs(aligner.slope) * len(taps))
    padded = stretch(taps, -margin, len(taps) + margin)
    return resampled(padded, -margin, lag - round(lag), -aligner.slope, 0, len(taps))


def _confidence(estimate: Estimate, measured_hz: float) -> float:
    """One half at the threshold of detection. It is less for a tone, which fits any delay."""
    clarity = estimate.arrivals.clarity if estimate.arrivals else 1.0
    return (1 - 0.5 / clarity) * min(measured_hz / _ENOUGH_HZ, 1.0) ** 2


def _from_auto(aligner: Aligner, estimate: Estimate, reading: Reading, now: int) -> Result:
    bins, offset = len(reading.coherence), round(aligner.lag(now))
    taps = _on_whole_lags(aligner, estimate.penalised.taps, now)
    position, polarity = strongest(taps)
    measured = measured_bands(estimate.fit.memory, bins) if estimate.fit else np.ones(bins, bool)
    variance = coarse(estimate.fit.memory.variance(), bins) if estimate.fit else np.ones(bins)
    uncertainty = np.sqrt(len(taps) * variance)
    return Result(
        aligner.samplerate,
        "auto",
        taps.copy(),
        offset,
        Bands(
            np.linspace(0, aligner.samplerate / 2, bins), reading.coherence, measured, uncertainty
        ),
        delay=round(offset + position, 2),
        polarity=polarity,
        confidence=_confidence(estimate, float(measured.mean()) * aligner.samplerate / 2),
        drift_ppm=aligner.slope / (1 - aligner.slope) * 1e6,
        erle_db=reading.erle_db,
        unpenalised=_on_whole_lags(aligner, estimate.unpenalised, now).copy(),
        feature=estimate.penalised.feature,
        penalty_gain_db=estimate.penalised.gain_db,
    )


def _from_filter(
    pipeline: Pipeline, settings: FilterSettings, name: str, common: Result, now: int, quick: bool
) -> Result:
    """The delay, the drift and the findings are the aligner's, and so the same for every filter."""
    running, reading = pipeline.filters[name], pipeline.meters[name].read(quick)
    return replace(
        common,
        algorithm=name,
        impulse_response=_on_whole_lags(pipeline.aligner, running.weights, now),
        bands=replace(common.bands, coherence=reading.coherence),
        erle_db=reading.erle_db,
        unpenalised=None,
        feature=settings.feature if "flms" in name else None,
        penalty_gain_db=None,
        diverged=running.diverged,
    )
