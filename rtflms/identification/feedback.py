"""The slow work when the reference is the amplified microphone, as in a PA or a hearing aid.

The strongest arrival is then the amplifier, seen backwards. The path that is wanted runs from the
loudspeaker to the microphone, at lags from 0 on. Both signals share a clock, so there is no drift.
"""

from dataclasses import replace

import numpy as np

from ..dsp.signals import regridded
from .alignment import extent
from .alignment.audio import Audio
from .alignment.clock_map import ClockMap
from .alignment.closed_loop import amplified_share, loop_clarity, talker_ripple
from .alignment.lag_map import block_size
from .estimate import Estimate, Model
from .estimators import prediction_error
from .estimators.convolution_operator import ConvolutionOperator
from .estimators.fit import commit
from .refinement import OPEN_S, Purpose
from .search import Request

# An amplifier explains the first share of the reference. A small room may too, but not the second.
_AMPLIFIED, _ELECTRONIC = 0.9, 0.98
# A loop is sought in this much of the latest audio, and first solved on it.
_SPAN_S = 24.0
# While the run is young, a loop is dropped if its clarity falls under this.
_STILL_CLEAR = 0.6
# The window's first length and its greatest. The talker is as loud as the echo, and hides the rest.
_FIRST_S, _LONGEST_S = 0.2, 1.0
# The talker's own ripple biases about this much of the taps.
_BIAS_S = 0.1
# Past audio fades with this time constant, since no tracker can follow the path under a talker.
_MEMORY_S = 60.0


def is_electronic(audio: Audio, estimate: Estimate, stop: int) -> bool:
    """Whether a path that was taken for an open one leads, and is an amplifier or a cable."""
    return not estimate.amplifier and amplified_share(audio, _lead(estimate), stop) > _ELECTRONIC


def find_feedback(
    audio: Audio, request: Request, estimate: Estimate, heard: range, purpose: Purpose
) -> Estimate | None:
    """The feedback path, if the path that was `heard` in these samples is a loop's amplifier."""
    start, stop = max(heard.start, heard.stop - audio.samples(_SPAN_S)), heard.stop
    lead = _lead(estimate)
    if (
        amplified_share(audio, lead, stop) < _AMPLIFIED
        or loop_clarity(audio, lead, start, stop) < 1
    ):
        return None
    window = range(max(audio.samples(_FIRST_S), request.taps or 0))
    return _solve(audio, request, Model.blank(ClockMap(), window, start), stop, lead, purpose)


def follow_feedback(
    audio: Audio, request: Request, estimate: Estimate, heard: range, purpose: Purpose
) -> Estimate | None:
    """The feedback path with the audio since the last solve, or None if it was a coincidence."""
    lead, stop, model = estimate.amplifier, heard.stop, estimate.onward(heard.stop)
    if stop < audio.samples(OPEN_S) and loop_clarity(audio, lead, 0, stop) < _STILL_CLEAR:
        return None
    model = model.moved(extent.hull(model.window, range(request.taps or 0)))
    return _solve(audio, request, model, stop, lead, purpose) or estimate.resuming(stop)


def _lead(estimate: Estimate) -> int:
    return -round(estimate.peak + estimate.model.clock.lag(estimate.stop))


def _solve(
    audio: Audio, request: Request, model: Model, stop: int, amplifier: int, purpose: Purpose
) -> Estimate | None:
    window, block = model.window, block_size(audio.samplerate)
    blocks = (stop - model.start) // block
    if blocks < 1:
        return None
    stop, frame = model.start + blocks * block, 2 * block
    x = audio.reference(model.clock, model.start - window[-1], stop)
    d = audio.microphone(model.start, stop)
    operator = ConvolutionOperator(x, len(window), blocks, block)
    fit = prediction_error.solve(
        operator, d, model.guess, model.memory, audio.samplerate, amplifier
    )
    if fit is None:
        return None
    noise = fit.tap_noise(fit.colour)
    ripple = talker_ripple(audio, amplifier, max(stop - audio.samples(_SPAN_S), 0), stop)
    bias = regridded(ripple, len(noise.variance)) * np.float32(fit.squared_gain)
    noise = replace(noise, variance=noise.variance + bias / audio.samples(_BIAS_S))
    scores = extent.over_noise(fit.taps, noise.with_bias, frame)
    path = extent.support(fit.taps, noise.with_bias, scores, frame)
    # With nothing above the noise, the support is the whole window.
    reach = extent.with_margins(path).stop if extent.runs(scores).any() else 0
    estimate = Estimate(
        model=replace(model, guess=fit.taps),
        fit=fit,
        stop=stop,
        colour=fit.colour,
        tap_noise=noise,
        peak=int(np.argmax(abs(fit.taps))),
        frame=frame,
        path=path,
        shown=window,
        wanted=extent.hull(window, range(min(reach, audio.samples(_LONGEST_S)))),
        sweep=None,
        optimism=1.0,
        amplifier=amplifier,
    ).showing(request.taps)
    if purpose is not Purpose.CLOSE and len(d) < audio.samples(OPEN_S / (1 + model.remembers)):
        return estimate
    memory = commit(operator, d, fit, fit.colour, blocks)
    # Audio that taught little, as with the amplifier off, pushes out no more than it brought.
    taught = float(fit.information.sum() / memory.information.sum())
    kept = np.float32(np.exp(-min(len(d) / audio.samples(_MEMORY_S), taught)))
    memory = replace(
        memory, information=kept * memory.information, scatter=kept**2 * memory.scatter
    )
    return replace(estimate, committed=replace(estimate.model, start=stop, memory=memory))
