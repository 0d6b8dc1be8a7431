"""What follows from an estimate alone. A display asks for it many times between two solves."""

from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import Samples
from ..dsp.resampler import REACH, resampled
from ..dsp.signals import TINY, power, regridded, stretch
from ..dsp.spectral_matrix import diagonal
from ..dsp.statistics import energy
from ..dsp.transform import rfft
from ..filters.block_penalties import learned_from
from ..filters.features import Feature
from ..settings import LEARNED
from .alignment.clock_map import ClockMap
from .alignment.peak import strongest
from .diagnosis import uncertainty
from .estimate import Estimate
from .estimators.causality import without_first
from .result import Bands


@dataclass(frozen=True)
class View:
    lags: range
    taps: Samples
    unpenalised: Samples
    position: float
    """Of the strongest arrival among the taps, unless they are all zero."""
    polarity: int
    bands: Bands
    confidence: float
    missed: float
    """The share of the path's energy that lies outside the taps that were asked for."""
    disturbed_hz: list[tuple[float, float]]
    """The bands that other sound has spoilt during a sweep."""
    confused_hz: list[tuple[float, float]]
    """Those in which this loudspeaker cannot be told from the others."""
    feature: str | None
    learned_feature: Feature | None
    risk: float
    """The error of the taps over that of the unpenalised ones."""
    return_loss_db: float | None
    echo_over_noise: Samples
    """At each of the bands' frequencies: the echo's energy over the noise's in one sample."""

    def fit_coherence(self, samples: int) -> Samples:
        """The share of the microphone's power that the fit explains, over this much audio."""
        return self.echo_over_noise / (self.echo_over_noise + max(samples, 1))


class LastViews:
    """Keeps the view of each path until the next solve."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[Estimate, int | None, View]] = {}

    def of(self, estimate: Estimate, row: int, samplerate: int, asked: int | None) -> View:
        kept = self._kept.get(row)
        if not (kept and kept[1] == asked and _alike(kept[0], estimate)):
            kept = self._kept[row] = estimate, asked, view_of(estimate, row, samplerate, asked)
        return kept[2]


def view_of(
    estimate: Estimate,
    row: int,
    samplerate: int,
    asked: int | None,
    zero: int | None = None,
    distortion: float = 0.0,
) -> View:
    """One loudspeaker's path. `asked` is the number of taps that the user has set, if any.

    Given the lag `zero` at which the reference is played, earlier taps go if they can.
    `distortion` is its power over the echo's, where that is known.
    """
    path = estimate.paths[row]
    whole, hz = path.penalised.taps, uncertainty.frequencies(samplerate)
    fit, window, shown = estimate.fit, estimate.model.window, estimate.shown
    if zero is not None and not asked and shown.start < zero < path.peak:
        # Only taps that are shown can make up for those that go.
        head, tail = np.split(whole, [shown.stop - window.start])
        causal = without_first(head, zero - window.start, path.noise_alone, len(path.lags))
        if causal is not None:
            whole, shown = np.concatenate([causal, tail]), range(zero, shown.stop)
    taps = estimate.cut(whole, shown)
    outside = whole - stretch(taps, window.start - shown.start, window.stop - shown.start)
    gain = uncertainty.squared_gain(whole, samplerate)
    error = uncertainty.squared_error(estimate, row, samplerate, distortion > 0)
    measured, confidence = np.zeros(len(hz), bool), 0.0
    if whole.any():
        measured = uncertainty.measured(gain, error)
        confidence = uncertainty.confidence(gain, error, samplerate)
    noise = float(np.average(error, weights=np.gradient(hz) * measured + TINY))
    missed = bool(asked) * energy(outside) * (energy(outside) > noise) / (energy(whole) + TINY)
    if outside.any():
        error = error + uncertainty.squared_gain(outside, samplerate)
    position, polarity = 0.0, 0
    if taps.any():
        position, polarity = strongest(taps, np.sqrt(noise / len(path.lags)))

    # The information is the reference's spectrum, in units of the noise's power.
    played = (diagonal(fit.information)[row] + diagonal(fit.memory.information)[row]).astype(float)
    echo = played * power(rfft(whole, 2 * len(played) - 2))
    colour = regridded(fit.colour, len(played)) + TINY
    disturbed = uncertainty.disturbed(estimate, row, gain, error, samplerate, distortion)
    confused = (
        uncertainty.confused(path, measured, samplerate) if len(fit.taps) > 1 else measured & False
    )
    return View(
        shown,
        taps,
        estimate.cut(path.taps, shown),
        position,
        polarity,
        Bands(hz, 0 * hz, measured, np.sqrt(error)),
        confidence,
        missed,
        uncertainty.gaps_hz(~disturbed, samplerate),
        uncertainty.gaps_hz(~confused, samplerate),
        path.penalised.feature,
        learned_from(taps, path.noise_alone.per_tap * path.penalised.risk).as_feature()
        if path.penalised.feature == LEARNED
        else None,
        path.penalised.risk,
        float(10 * np.log10(played.sum() / echo.sum())) if echo.any() else None,
        uncertainty.on_frequencies(echo, samplerate)
        / uncertainty.on_frequencies(colour, samplerate),
    )


def on_whole_lags(taps: Samples, lags: range, clock: ClockMap, now: int) -> tuple[Samples, int]:
    """The taps as they apply to the reference itself, and the lag of the first."""
    lag = lags.start + clock.lag(now - lags.start)
    if clock.exact:
        return taps.copy(), round(lag)
    margin = REACH + 4 + round(abs(clock.slope) * len(taps))
    padded = stretch(taps, -margin, len(taps) + margin)
    return resampled(padded, -margin, lag - round(lag), -clock.slope, 0, len(taps)), round(lag)


def lag_of(position: float, lags: range, clock: ClockMap, now: int) -> float:
    """Where `on_whole_lags` puts what lay at this position among the taps."""
    return lags.start + clock.lag(now - lags.start) + position / (1 + clock.slope)


def _alike(a: Estimate, b: Estimate) -> bool:
    """In a pause the same fit is handed on at every tick, in a new estimate."""
    keys = [(e.shown, e.model.clock.exact) for e in (a, b)]
    return a.paths is b.paths and keys[0] == keys[1]
