"""The slow work when the reference is the amplified microphone, as in a PA or a hearing aid.

The strongest arrival is then the amplifier, seen backwards. The path that is wanted runs from the
loudspeaker to the microphone, at lags from 0 on. Both signals share a clock, so there is no drift.
"""

from dataclasses import replace

import numpy as np

from ...dsp.signals import regridded
from ...dsp.spectral_matrix import diagonal
from ..alignment import extent
from ..alignment.audio import Audio
from ..alignment.clock_map import ClockMap
from ..alignment.closed_loop import amplified_share, loop_clarity, talker_ripple
from ..alignment.lag_map import block_size
from ..estimate import Estimate, Model
from ..estimators import prediction_error
from ..estimators.fit import commit
from .job import OPEN_S, Job, Purpose
from .placement import located
from .solution import open_audio

# An amplifier explains the first share of the reference. A small room may too, but not the second.
_AMPLIFIED, _ELECTRONIC = 0.9, 0.98
# A loop is sought in this much of the latest audio, and first solved on it.
_SPAN_S = 24.0
# While the run is young, a loop is dropped if its clarity falls under this.
_STILL_CLEAR = 0.6
# The window's first length and its greatest. The talker is as loud as the echo, and hides the rest.
_FIRST_S, _LONGEST_S = 0.2, 1.0
# The talker's own ripple biases about this much of the taps.
_BIAS_S = 0.04
# Past audio fades with this time constant, since no tracker can follow the path under a talker.
_MEMORY_S = 60.0


def is_electronic(audio: Audio, estimate: Estimate, stop: int) -> bool:
    """Whether a path that was taken for an open one leads, and is an amplifier or a cable."""
    audio = audio.of(estimate.loudest)
    return not estimate.amplifier and amplified_share(audio, _lead(estimate), stop) > _ELECTRONIC


def find_feedback(job: Job, estimate: Estimate, start: int) -> Estimate | None:
    """The feedback path, if the path that was heard from `start` on is a loop's amplifier."""
    audio, start, stop = job.audio.of(estimate.loudest), max(start, job.ago(_SPAN_S)), job.stop
    lead = _lead(estimate)
    if (
        amplified_share(audio, lead, stop) < _AMPLIFIED
        or loop_clarity(audio, lead, start, stop) < 1
    ):
        return None
    window = range(max(audio.samples(_FIRST_S), job.request.taps or 0))
    return _solve(
        replace(job, audio=audio), Model.blank(audio.loudspeakers, ClockMap(), window, start), lead
    )


def follow_feedback(job: Job, estimate: Estimate) -> Estimate | None:
    """The feedback path with the audio since the last solve, or None if it was a coincidence."""
    lead, model = estimate.amplifier, estimate.onward(job.stop)
    job = replace(job, audio=job.audio.of(estimate.loudest))
    if job.ago(OPEN_S) < 0 and loop_clarity(job.audio, lead, 0, job.stop) < _STILL_CLEAR:
        return None
    model = model.moved(extent.hull(model.window, range(job.request.taps or 0)))
    return _solve(job, model, lead) or estimate.resuming(job.stop)


def _lead(estimate: Estimate) -> int:
    return -round(estimate.peak + estimate.model.clock.lag(estimate.stop))


def _solve(job: Job, model: Model, amplifier: int) -> Estimate | None:
    audio = job.audio
    stop = job.stop - (job.stop - model.start) % block_size(audio.samplerate)
    if stop <= model.start:
        return None
    operator, d = open_audio(audio, model, stop)
    fit = prediction_error.solve(
        operator, d, model.guess, model.memory, audio.samplerate, amplifier
    )
    if fit is None:
        return None
    ripple = talker_ripple(audio, amplifier, max(stop - audio.samples(_SPAN_S), 0), stop)
    bias = regridded(ripple, len(fit.ridge)) * np.float32(fit.squared_gain / audio.samples(_BIAS_S))
    estimate, scores = located(replace(model, guess=fit.taps), fit, stop, fit.colour, bias)
    # With nothing above the noise, the path is the whole window.
    shows = extent.runs(scores[estimate.loudest]).any()
    reach = extent.with_margins(estimate.lags).stop if shows else 0
    wanted = extent.hull(model.window, range(min(reach, audio.samples(_LONGEST_S))))
    estimate = replace(estimate, wanted=wanted, amplifier=amplifier).showing(job.request.taps)
    if job.purpose is not Purpose.CLOSE and len(d) < audio.samples(OPEN_S / (1 + model.remembers)):
        return estimate
    memory = commit(operator, d, fit, fit.colour, operator.blocks)
    # Audio that taught little, as with the amplifier off, pushes out no more than it brought.
    taught = float(diagonal(fit.information).sum() / diagonal(memory.information).sum())
    kept = np.float32(np.exp(-min(len(d) / audio.samples(_MEMORY_S), taught)))
    memory = memory.faded(np.array(kept))
    return replace(estimate, committed=replace(estimate.model, start=stop, memory=memory))
