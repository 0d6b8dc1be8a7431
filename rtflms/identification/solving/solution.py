"""One least-squares fit of the open audio, and the drift that it shows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import filtered, power_of_two
from ...dsp.statistics import energy, mean
from ..alignment import extent
from ..alignment.audio import Audio
from ..alignment.clock_map import ClockMap
from ..alignment.drift import Correction, correct_drift
from ..alignment.lag_map import block_size
from ..alignment.sweep import Sweep, find_sweep, heard_part, parted, unheard_shares
from ..estimate import Model
from ..estimators.convolution_operator import ConvolutionOperator
from ..estimators.fit import Fit
from ..estimators.least_squares import Effort, solve
from ..estimators.shrinkage import shrink_bands
from .job import Job

AS_BEFORE = 1.15
"""A residual under this many times the last one's holds no new arrival and no drift."""

# A path rings until this share of its energy is left, -50 dB.
_RINGING = 1e-5
# Until this share of the band has come twice, a sweep shows drift less well than its timing mark.
_BASS = 0.1
# The reference is transformed for a window that is widened to whole steps, about this many. So
# microphones whose windows differ a little can share that work.
_STEPS = 12

Slips = list[tuple[int, float]]


def open_audio(audio: Audio, model: Model, stop: int) -> tuple[ConvolutionOperator, Samples]:
    """The reference as an operator on the model's taps, and the microphone up to `stop`."""
    window, step = model.window, power_of_two(len(model.window) / _STEPS)
    lags = range(window.start // step * step, -(-window.stop // step) * step)
    wider = audio.shared(_operator, model.clock.line, lags, range(model.start, stop))
    return wider.part(window.start - lags.start, len(window)), audio.microphone(model.start, stop)


def _operator(audio: Audio, clock: ClockMap, lags: range, heard: range) -> ConvolutionOperator:
    block = block_size(audio.samplerate)
    blocks = -(-len(heard) // block)
    x = audio.under(clock, lags, heard.start, heard.start + blocks * block)
    return ConvolutionOperator(x, len(lags), blocks, block)


@dataclass
class Solution:
    """A fit, with the audio that it was made from."""

    model: Model
    operator: ConvolutionOperator
    d: Samples
    fit: Fit
    sweep: Sweep | None
    unheard: Samples | None
    """For a sweep, by row, frame of the taps and bin: the share whose echo has not come yet."""

    @classmethod
    def of(cls, job: Job, model: Model) -> "Solution | None":
        """None if nothing was heard."""
        audio, frame = job.audio, 2 * block_size(job.audio.samplerate)
        # Taps before the largest are small, and can do without the reference that is still to come.
        loudest = int(np.argmax(abs(model.guess))) % len(model.window)
        stop = audio.reachable(model.clock, model.window[loudest], job.stop)
        if stop - model.start < frame // 2:
            return None
        operator, d = open_audio(audio, model, stop)
        sweep = find_sweep(operator.x[:, : operator.x.shape[1] - loudest], frame, audio.samplerate)
        if sweep and sweep.marks_end:
            # They would add next to nothing to a fit, but talk and harmonics as their late echo.
            marks, swept = parted(operator.x, sweep.marks_end, frame)
            operator = ConvolutionOperator(swept, operator.taps, operator.blocks, operator.block)
            d = d - filtered(marks, model.guess)[: len(d)]
        if (
            sweep
            and sweep.repeats
            and (later := {*model.clock.slips} - {*_first_slips(model, sweep)})
        ):
            d = _bridged(d, operator.predict(model.guess).reshape(-1), model, sorted(later))
        effort = Effort.INTERIM if job.interim else Effort.FULL
        fit = solve(operator, d, model.guess, model.memory, sweep, effort)
        unheard = None
        if fit and sweep and not (model.remembers or sweep.repeated.mean() > _BASS):
            met = operator.x[:, operator.taps - 1 :][:, : len(d)]
            unheard = np.array([unheard_shares(x, operator.taps, frame) for x in met])
            unheard *= ~sweep.repeated
            if not sweep.repeats:
                fit = _without_unheard(job, operator, d, fit, sweep, unheard)
        return cls(model, operator, d, fit, sweep, unheard) if fit else None

    @property
    def frame(self) -> int:
        return 2 * self.operator.block

    @cached_property
    def peak(self) -> int:
        return self.model.window[int(np.argmax(abs(self.fit.taps))) % self.operator.taps]

    @property
    def single_pass(self) -> Sweep | None:
        """The sweep, if none of it has come twice."""
        return self.sweep if self.sweep and not self.sweep.repeats else None

    @property
    def first_slips(self) -> Slips:
        """Those in the first pass of a sweep, where no earlier one could bridge them."""
        return _first_slips(self.model, self.sweep) if self.sweep else []

    @property
    def arriving(self) -> Samples:
        """The reference as its strongest arrival reaches the microphone."""
        return self.operator.x[:, self.model.window[-1] - self.peak :][:, : len(self.d)]

    @property
    def as_before(self) -> bool:
        """Whether a settled estimate fits the new audio as well as it did the old."""
        return self.fit.error < AS_BEFORE * self.model.settled_error

    @cached_property
    def supported_taps(self) -> float:
        if self.model.remembers and not (self.sweep and self.sweep.repeats):
            return np.inf
        return extent.supported_taps(self.arriving, self.sweep)

    @property
    def optimism(self) -> float:
        """Taps that are many beside the samples are noisier, and leave less of the noise to see."""
        share = self.operator.taps / (extent.SAMPLES_PER_TAP * self.supported_taps + 1)
        return 1.0 if self.sweep else 1 / (1 - min(share, 0.5)) ** 2

    def correction(self) -> Correction:
        """The clock that explains the residual best."""
        fit, model = self.fit, self.model
        founded = model.remembers or model.clock.marked
        if self.single_pass:
            unfounded = model.clock.slope and not founded
            return Correction(ClockMap(), np.inf) if unfounded else Correction(model.clock)
        only_bass = self.sweep and self.sweep.repeated.mean() < _BASS
        if model.clock.marked and (self.first_slips or only_bass):
            return Correction(model.clock)
        steady = model.clock.is_known and fit.error < AS_BEFORE * model.last_error
        if model.clock.exact and (self.as_before or (steady and not self.sweep)):
            return Correction(model.clock)
        # Taps that hold only noise have fitted it on today's clock, and would speak for that one.
        rows = zip(fit.taps, fit.noise_alone(fit.colour), strict=True)
        taps = np.concatenate([shrink_bands(w[None], noise, self.frame) for w, noise in rows])
        heard = (fit.weights > 0)[:, None]
        y = (self.operator.predict(taps) * heard).reshape(-1)[: len(self.d)]
        e = (fit.residual + fit.predicted * heard).reshape(-1)[: len(y)] - y
        start = model.start - self.peak
        return correct_drift(y, e, 2 * self.frame, self.sweep, model.clock, start, founded)


def _without_unheard(
    job: Job, operator: ConvolutionOperator, d: Samples, fit: Fit, sweep: Sweep, unheard: Samples
) -> Fit:
    """The fit of a single pass, less the taps that nothing binds."""
    taps, rise = np.array([*map(heard_part, fit.taps, unheard)]), max(fit.peaks) + operator.block
    if job.interim or energy((fit.taps - taps)[:, :rise]) <= _RINGING * energy(taps):
        return replace(fit, taps=taps)
    # Frames blur that cut, and it has reached the peak. A few steps put back what was heard.
    fit = solve(operator, d, taps, fit.memory, sweep, Effort.BRIEF) or fit
    # They also fill the late taps again. A frame past the peak, those can go without harm.
    late = unheard * (np.arange(unheard.shape[1]) > rise / operator.block + 2)[:, None]
    return replace(fit, taps=np.array([*map(heard_part, fit.taps, late)]))


def _first_slips(model: Model, sweep: Sweep) -> Slips:
    first = model.start - model.window[-1]
    end = first + sweep.again if sweep.again else np.inf
    return [slip for slip in model.clock.slips if first < slip[0] < end and not model.remembers]


def _bridged(d: Samples, predicted: Samples, model: Model, slips: Slips) -> Samples:
    """The microphone, with its prediction in place of it while the path rings across a slip.

    What it holds then depends on which side slipped. A fit would take a sweep's misfit for path.
    """
    energies = np.cumsum((model.guess**2).sum(axis=0), dtype=float)
    first, last = np.searchsorted(energies, energies[-1] * np.array([_RINGING, 1 - _RINGING]))
    d, predicted = d.copy(), predicted[: len(d)] + np.float32(mean(d))
    for at, samples in slips:
        ends = at + model.window.start - model.start + np.array([first, last])
        ringing = slice(*np.maximum(ends + round(abs(samples)) * np.array([-1, 1]), 0))
        d[ringing] = predicted[ringing]
    return d
