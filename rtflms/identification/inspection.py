"""What only a second look at the audio can show. It is too slow for every frame of a display."""

from dataclasses import dataclass

import numpy as np

from ..analysis.harmonics import Harmonics
from ..dsp.arrays import Samples
from ..dsp.signals import filtered
from .alignment.audio import Audio
from .alignment.clock_map import ClockMap
from .alignment.sweep import find_sweep
from .diagnosis.distortion import LEAST_SHARE, distortion_share
from .diagnosis.harmonics import harmonics, octave_seconds
from .diagnosis.period import find_period, outlasts
from .estimate import Estimate
from .path_estimate import PathEstimate

# The audio that is looked at. A sweep has each frequency at its own time, and so needs more.
# Several loudspeakers get half as much each, which bounds the cost.
_SPAN_S, _SWEEP_SPAN_S = 3.0, 30.0
# A period as long as the path must fit into it this many times.
_PERIODS = 3
# To find it, the delay need be only this right, so microphones can share the search.
_ROUGHLY_S = 0.1
# In the time that a sweep takes for so many octaves, lags hold no harmonic: on the side of the
# second, and on the side of the next pass's.
_LINEAR_OCTAVES = (-0.5, 4.0)


@dataclass(frozen=True)
class Inspection:
    distortion: float = 0.0
    """Its power over the echo's."""
    short_period: int | None = None
    """The reference's period in samples, if the path is longer."""
    harmonics: Harmonics | None = None


def inspect(audio: Audio, estimate: Estimate, heard: range) -> tuple[Inspection, ...]:
    """For each path, look at the end of the samples in which it was `heard`."""
    return tuple(
        _inspect(audio.of(row), estimate, path, heard) if path.heard else Inspection()
        for row, path in enumerate(estimate.paths)
    )


def _inspect(audio: Audio, estimate: Estimate, path: PathEstimate, heard: range) -> Inspection:
    taps = path.penalised.taps
    span_s = _SWEEP_SPAN_S if estimate.sweep else _SPAN_S / min(audio.loudspeakers, 2)
    span = min(max(audio.samples(span_s), _PERIODS * len(path.lags)), audio.samples(_SWEEP_SPAN_S))
    start, stop = max(heard.start, heard.stop - span), heard.stop
    if stop - start < estimate.frame or not taps.any():
        return Inspection()
    late = path.peak - path.peak % audio.samples(_ROUGHLY_S)
    period = audio.shared(_period, start - late, stop - late) if estimate.shows_time else None
    lags = _linear_lags(audio, estimate, path.peak, period)
    x = audio.reference(estimate.model.clock, start - lags[-1], stop - lags.start)
    d = _microphone_alone(audio, estimate, start, stop)
    repeats = len(d) / period if period else 1
    # However faint a falling sweep's harmonics are, they lie among the taps.
    least = 0.0 if estimate.sweep and not estimate.sweep.rising else LEAST_SHARE
    linear = estimate.cut(path.taps, lags)
    distortion = distortion_share(x, d, linear, estimate.frame, repeats, least)
    # The harmonics of a train of sweeps fill its period too.
    blurred = estimate.sweep is not None and distortion > LEAST_SHARE
    short = period and not blurred and outlasts(estimate.cut(taps, path.lags), period)
    found = _harmonics(audio, estimate, path, heard)
    return Inspection(distortion, period if short else None, found)


def _period(audio: Audio, start: int, stop: int) -> int | None:
    # On the microphone's clock, a period would be no whole number of samples.
    return find_period(audio.reference(ClockMap(), start, stop))


def _microphone_alone(audio: Audio, estimate: Estimate, start: int, stop: int) -> Samples:
    """Less the echoes of the other loudspeakers."""
    d, window = audio.microphone(start, stop), estimate.model.window
    if not (others := [row for row in range(audio.loudspeakers) if row != audio.loudspeaker]):
        return d
    x = audio.under(estimate.model.clock, window, start, stop)
    return d - filtered(x[others], estimate.taps[others])


def _harmonics(
    audio: Audio, estimate: Estimate, path: PathEstimate, heard: range
) -> Harmonics | None:
    """Those of a logarithmic sweep, from as many of its passes as are at hand."""
    clock, window = estimate.model.clock, estimate.model.window
    peak, stop = path.peak, heard.stop
    glance, start = (max(heard.start, stop - audio.samples(s)) for s in (_SPAN_S, _SWEEP_SPAN_S))
    latest = audio.reference(clock, (start if estimate.sweep else glance) - peak, stop - peak)
    if not (estimate.sweep or find_sweep(latest, estimate.frame, audio.samplerate)):
        return None
    if not (octave_s := octave_seconds(latest, audio.samplerate)):
        return None
    first, last = sorted(peak + audio.samples(octave_s * share) for share in _LINEAR_OCTAVES)
    lags = range(max(window.start, first), min(window.stop, last + 1))
    x = audio.reference(clock, start - lags[-1], stop - lags.start)
    d = _microphone_alone(audio, estimate, start, stop)
    residual = d - filtered(x, estimate.cut(path.penalised.taps, lags))
    return harmonics(x[lags[-1] - peak :][: len(d)], d, residual, audio.samplerate, octave_s)


def _linear_lags(audio: Audio, estimate: Estimate, peak: int, period: int | None) -> range:
    """The window, less the lags at which taps could have fitted a sweep's harmonics."""
    window, sweep = estimate.model.window, estimate.sweep
    if sweep is None:
        return window
    second = audio.samples(float(np.median(sweep.harmonic_lag_s(sweep.hz))))
    # On the other side lie the harmonics of the next pass, if there is one.
    near, far = abs(second) // 2 + 1, period // 2 if period else len(window)
    before, after = (near, far) if second < 0 else (far, near)
    return range(max(window.start, peak - before), min(window.stop, peak + after))
