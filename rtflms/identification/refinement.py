"""The slow work, as a pure function of frozen audio: solve, time and place the path.

Nothing is decided for good. Each solve asks anew where the path begins and ends in each band, and
what the drift is.
"""

from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np

from ..dsp.arrays import Samples
from ..dsp.signals import TINY, mean, regridded
from .alignment import extent
from .alignment.audio import Audio
from .alignment.clock_map import ClockMap
from .alignment.delay_estimator import strongest_arrival
from .alignment.drift import Correction, correct_drift
from .alignment.lag_map import LagMap, block_size, map_lags
from .alignment.sweep import Sweep, find_sweep, linear_cells
from .alignment.sweep_slip import slip_error
from .diagnosis.interference import interference
from .estimate import Estimate, Model
from .estimators.convolution_operator import ConvolutionOperator
from .estimators.fit import Fit, commit
from .estimators.least_squares import solve
from .estimators.shrinkage import shrink_bands
from .search import FAINT, Request

OPEN_S = 8.0
"""Until the estimate has settled, this much audio stays open to be solved again."""

LONGEST_SWEEP_S = 300.0
"""One pass of a sweep stays open for this long, since its frequencies never come back."""

_MOST_ROUNDS = 8
# A window is worth a solve of its own once it is longer or shorter by this factor.
_RESIZE = 1.5
# So is a clock, once it removes this share of the error that noise gives the taps.
_WORTH_SOLVING = 0.3
# An estimate has settled on this many samples for each tap, with its drift known this well.
_SETTLED_SAMPLES, _SETTLED_DRIFT = 8, 0.2e-6
# A residual under this many times the last one's holds no new arrival and no drift.
_AS_BEFORE = 1.15
# A residual this far under the microphone, -50 dB, is clean.
_CLEAN = 1e-5
# A path rings until this share of its energy is left, -50 dB.
_RINGING = 1e-5


class Purpose(Enum):
    STEP = "more audio is coming, so small changes of the window can wait for it"
    RESULT = "the best that this audio can give"
    CLOSE = "the same, and none of the audio stays open"


def refine(
    audio: Audio, request: Request, model: Model, stop: int, purpose: Purpose = Purpose.STEP
) -> Estimate | None:
    """Solve the open audio until the clock and the window stand. None if nothing was heard."""
    may_shrink, interim = True, purpose is Purpose.STEP
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        solved = _Solve.of(audio, model, stop, interim)
        if solved is None:
            return None
        correction = solved.correction
        model = replace(model, guess=solved.fit.taps, clock=correction.clock)
        if correction.gain > _WORTH_SOLVING * len(model.window) / len(solved.d) and rounds_left:
            continue
        estimate = solved.judged(model, request, may_shrink)
        growth = len(estimate.wanted) / len(model.window)
        can_wait = interim and growth < _RESIZE
        if request.taps and (not interim or request.taps < solved.supported_taps):
            estimate = replace(estimate, wanted=extent.hull(estimate.wanted, estimate.shown))
        if estimate.wanted == model.window or can_wait:
            break
        may_shrink &= growth > 1
        model = model.moved(estimate.wanted)
    assert solved
    if purpose is Purpose.RESULT:
        tight, window = extent.with_margins(estimate.path), estimate.model.window
        shown = range(max(tight.start, window.start), min(tight.stop, window.stop))
        return estimate if request.taps else replace(estimate, shown=shown)
    return solved.committed(
        replace(estimate, thorough=len(estimate.path) < estimate.frame * 2), purpose
    )


def _bridged(d: Samples, predicted: Samples, model: Model) -> Samples:
    """The microphone, with its prediction in place of it while the path rings across a slip.

    What it holds then depends on which side slipped. A fit would take a sweep's misfit for path.
    """
    energies = np.cumsum(model.guess**2, dtype=float)
    first, last = np.searchsorted(energies, energies[-1] * np.array([_RINGING, 1 - _RINGING]))
    d, predicted = d.copy(), predicted[: len(d)] + np.float32(mean(d))
    for at, samples in model.clock.slips:
        ends = at + model.window.start - model.start + np.array([first, last])
        ringing = slice(*np.maximum(ends + round(abs(samples)) * np.array([-1, 1]), 0))
        d[ringing] = predicted[ringing]
    return d


@dataclass
class _Solve:
    """One fit, with the audio that it was made from."""

    audio: Audio
    model: Model
    operator: ConvolutionOperator
    d: Samples
    fit: Fit
    sweep: Sweep | None
    interim: bool

    @classmethod
    def of(cls, audio: Audio, model: Model, stop: int, interim: bool) -> "_Solve | None":
        window, block = model.window, block_size(audio.samplerate)
        # Taps before the largest are small, and can do without the reference that is still to come.
        loudest = int(np.argmax(abs(model.guess)))
        stop = audio.reachable(model.clock, window[loudest], stop)
        if stop - model.start < block:
            return None
        blocks = -(-(stop - model.start) // block)
        end = model.start + blocks * block
        x = audio.reference(model.clock, model.start - window[-1], end - window.start)
        d = audio.microphone(model.start, stop)
        operator = ConvolutionOperator(x, len(window), blocks, block)
        sweep = find_sweep(x[: len(x) - loudest], 2 * block, audio.samplerate)
        if sweep and sweep.repeats and model.clock.slips:
            d = _bridged(d, operator.predict(model.guess).reshape(-1), model)
        once = sweep.top if sweep and not sweep.repeats else 0.0
        fit = solve(operator, d, model.guess, model.memory, once, interim)
        return cls(audio, model, operator, d, fit, sweep, interim) if fit else None

    @cached_property
    def peak(self) -> int:
        return self.model.window[int(np.argmax(abs(self.fit.taps)))]

    @property
    def as_before(self) -> bool:
        """Whether a settled estimate fits the new audio as well as it did the old."""
        return self.fit.error < _AS_BEFORE * self.model.settled_error

    @cached_property
    def correction(self) -> Correction:
        fit, model, frame = self.fit, self.model, 2 * self.operator.block
        if self.sweep and not self.sweep.repeats:
            unfounded = model.clock.slope and not model.remembers
            return Correction(ClockMap(), np.inf) if unfounded else Correction(model.clock)
        if self.as_before and model.clock.exact:
            return Correction(model.clock)
        # Taps that hold only noise have fitted it on today's clock, and would speak for that one.
        taps = shrink_bands(fit.taps[None], fit.tap_noise(fit.colour), frame)[0]
        heard = (fit.weights > 0)[:, None]
        y = (self.operator.predict(taps) * heard).reshape(-1)[: len(self.d)]
        e = (fit.residual + fit.predicted * heard).reshape(-1)[: len(y)] - y
        start = model.start - self.peak
        return correct_drift(y, e, 2 * frame, self.sweep, model.clock, start, model.remembers)

    @cached_property
    def supported_taps(self) -> float:
        if self.model.remembers and not (self.sweep and self.sweep.repeats):
            return np.inf
        return extent.supported_taps(self.arriving, self.sweep)

    @property
    def arriving(self) -> Samples:
        """The reference as its strongest arrival reaches the microphone."""
        return self.operator.x[self.model.window[-1] - self.peak :][: len(self.d)]

    @property
    def optimism(self) -> float:
        """Taps that are many beside the samples are noisier, and leave less of the noise to see."""
        share = len(self.fit.taps) / (extent.SAMPLES_PER_TAP * self.supported_taps + 1)
        return 1.0 if self.sweep else 1 / (1 - min(share, 0.5)) ** 2

    def judged(self, model: Model, request: Request, may_shrink: bool) -> Estimate:
        """The estimate, with the window that its taps and its residual call for."""
        fit, window, frame = self.fit, model.window, 2 * self.operator.block
        stop = model.start + len(self.d)
        further = range(window.start, window.stop + len(window) // 2)
        reach = extent.hull(request.delays_on(model.clock, stop), further)
        lags = (
            None if self.as_before else self._map(fit.residual, fit.weights, reach, not self.sweep)
        )
        colour = lags.colour(self.peak) * np.float32(self.optimism) if lags else fit.colour
        raised = unsure = None
        if self.sweep and not self.sweep.repeats:
            x, e = self.arriving, fit.residual.reshape(-1)[: len(self.d)]
            other = interference(x, e, frame, window.stop - self.peak, self.sweep.rising)
            colour = regridded(colour, len(other))
            raised = 1 + other * fit.weights.max() / (colour + np.float32(TINY))
            colour = colour * raised
            for at, _ in model.clock.slips:
                unsure = slip_error(x, at + self.peak - model.start, frame, self.sweep.rising)
        tap_noise = fit.tap_noise(colour)
        scores = extent.over_noise(fit.taps, tap_noise.with_bias, frame)
        inside = extent.support(fit.taps, tap_noise.with_bias, scores, frame)
        path = range(window.start + inside.start, window.start + inside.stop)
        estimate = Estimate(
            model,
            fit,
            stop,
            colour,
            tap_noise,
            self.peak,
            frame,
            path,
            window,
            window,
            self.sweep,
            self.optimism,
            interference=raised,
            slip_error=unsure,
        ).showing(request.taps)

        longest = min(self.audio.samples(extent.LONGEST_S), self.supported_taps)
        # What an unfinished solve leaves of a clean signal is its own doing, and no arrival.
        unfinished = not fit.converged and fit.error < _CLEAN * fit.microphone
        wanted = self._grown(lags, scores, reach) if lags and not unfinished else window
        wanted = extent.limited(wanted, window, longest)
        tight = extent.with_margins(path)
        if may_shrink and wanted == window and _RESIZE * len(tight) < len(window):
            wanted = tight
        return replace(estimate, wanted=wanted)

    def _map(self, e: Samples, weights: Samples, reach: range, coincident: bool) -> LagMap:
        model = self.model
        return map_lags(
            self.audio, model.clock, e, weights, model.start, reach, model.window, coincident
        )

    def _grown(self, lags: LagMap, scores: Samples, reach: range) -> range:
        """The window, and whatever of the path runs out of it or lies apart from it."""
        window, frame = self.model.window, 2 * lags.block
        allowed = linear_cells(lags, self.sweep, self.peak, self.audio.samplerate)
        wanted = extent.grown(lags, window, scores, allowed)
        other = strongest_arrival(replace(lags, valid=lags.valid & allowed), reach)
        apart = other.lag not in extent.hull(wanted, range(window.start - 2 * frame, window.stop))
        if (
            other.clarity >= (1 if self.interim else FAINT)
            and apart
            and not self._is_ghost(other.lag)
        ):
            return extent.hull(wanted, range(other.lag - frame, other.lag + frame))
        return wanted

    def _is_ghost(self, lag: int) -> bool:
        """Whether the reference repeats, so that any misfit of the path shows at this lag too."""
        near = range(lag - self.operator.block, lag + self.operator.block + 1)
        heard = (self.fit.weights > 0).astype(np.float32)
        lags = self._map(self.fit.predicted, heard, near, False)
        return strongest_arrival(lags, near).clarity >= 0.5

    def committed(self, estimate: Estimate, purpose: Purpose) -> Estimate:
        """With the audio that need no longer be open folded into the model's memory."""
        model, block, samples = estimate.model, self.operator.block, len(self.d)
        settled = (
            not self.sweep
            and model.clock.slope_error < _SETTLED_DRIFT
            and estimate.wanted.stop <= model.window.stop
            and samples >= _SETTLED_SAMPLES * len(model.window) / (1 + model.remembers)
        )
        keep = max(self.audio.samples(OPEN_S), 2 * len(model.window))
        if settled or purpose is Purpose.CLOSE:
            keep = 0
        elif samples < (1.5 * keep if estimate.shows_time else self.audio.samples(LONGEST_SWEEP_S)):
            return estimate
        blocks = -(-(samples - keep) // block)
        memory = commit(self.operator, self.d, self.fit, estimate.colour, blocks)
        error = min(self.fit.error * self.optimism**0.5, model.settled_error * _AS_BEFORE or np.inf)
        start = min(model.start + blocks * block, estimate.stop)
        return replace(
            estimate,
            committed=replace(model, start=start, memory=memory, settled_error=error * settled),
        )
