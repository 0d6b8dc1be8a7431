"""What only a second look at the audio can show. It is too slow for every frame of a display."""

from dataclasses import dataclass

import numpy as np

from ..analysis.harmonics import Harmonics, harmonics, octave_seconds
from ..dsp.signals import filtered
from .alignment.audio import Audio
from .alignment.clock_map import ClockMap
from .diagnosis.distortion import LEAST_SHARE, distortion_share
from .diagnosis.period import find_period, outlasts
from .estimate import Estimate

# The audio that is looked at. A sweep has each frequency at its own time, and so needs more.
_SPAN_S, _SWEEP_SPAN_S = 3.0, 30.0
# A period as long as the path must fit into it this many times.
_PERIODS = 3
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


def inspect(audio: Audio, estimate: Estimate, heard: range) -> Inspection:
    """Look at the end of the samples in which this path was `heard`."""
    taps, path = estimate.penalised.taps, estimate.path
    span_s = _SWEEP_SPAN_S if estimate.sweep else _SPAN_S
    span = min(max(audio.samples(span_s), _PERIODS * len(path)), audio.samples(_SWEEP_SPAN_S))
    start, stop = max(heard.start, heard.stop - span), heard.stop
    if stop - start < estimate.frame or not taps.any():
        return Inspection()
    # On the microphone's clock, a period would be no whole number of samples.
    period = find_period(audio.reference(ClockMap(), start - estimate.peak, stop - estimate.peak))
    lags = _linear_lags(audio, estimate, period)
    x = audio.reference(estimate.model.clock, start - lags[-1], stop - lags.start)
    d = audio.microphone(start, stop)
    repeats = len(d) / period if period else 1
    distortion = distortion_share(
        x, d, estimate.cut(estimate.fit.taps, lags), estimate.frame, repeats
    )
    # The harmonics of a train of sweeps fill its period too.
    blurred = estimate.sweep is not None and distortion > LEAST_SHARE
    short = period and not blurred and outlasts(estimate.cut(taps, path), period)
    return Inspection(distortion, period if short else None, _harmonics(audio, estimate, heard))


def _harmonics(audio: Audio, estimate: Estimate, heard: range) -> Harmonics | None:
    """Those of a logarithmic sweep, from as many of its passes as are at hand."""
    clock, window = estimate.model.clock, estimate.model.window
    peak, stop = estimate.peak, heard.stop
    glance, start = (max(heard.start, stop - audio.samples(s)) for s in (_SPAN_S, _SWEEP_SPAN_S))
    latest = audio.reference(clock, (start if estimate.sweep else glance) - peak, stop - peak)
    if not (octave_s := octave_seconds(latest, audio.samplerate)):
        return None
    first, last = sorted(peak + audio.samples(octave_s * share) for share in _LINEAR_OCTAVES)
    lags = range(max(window.start, first), min(window.stop, last + 1))
    x = audio.reference(clock, start - lags[-1], stop - lags.start)
    d = audio.microphone(start, stop)
    residual = d - filtered(x, estimate.cut(estimate.penalised.taps, lags))
    return harmonics(x[lags[-1] - peak :][: len(d)], d, residual, audio.samplerate, octave_s)


def _linear_lags(audio: Audio, estimate: Estimate, period: int | None) -> range:
    """The window, less the lags at which taps could have fitted a sweep's harmonics."""
    window, sweep, peak = estimate.model.window, estimate.sweep, estimate.peak
    if sweep is None:
        return window
    second = audio.samples(float(np.median(sweep.harmonic_lag_s(sweep.hz))))
    # On the other side lie the harmonics of the next pass, if there is one.
    near, far = abs(second) // 2 + 1, period // 2 if period else len(window)
    before, after = (near, far) if second < 0 else (far, near)
    return range(max(window.start, peak - before), min(window.stop, peak + after))
