"""Clock drift, by maximum likelihood.

Drift s turns the cross-spectrum C(t, f) of the microphone and its prediction by ω s t. The taps
can take up any one gain and phase at each frequency, which leaves the residual energy

    R(s, f) = Σ_t |D(t, f)|² - |Σ_t C(t, f) exp(jω s t)|² / Σ_t |Y(t, f)|².

With each frequency's noise unknown, the log-likelihood is J(s) = Σ_f n(f) log(R(0, f) / R(s, f)),
where n counts the cells that hold its echo. A transform along t scans J, and Newton's method
climbs the highest peak.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...dsp.arrays import Samples, Spectra
from ...dsp.compiled import kernel
from ...dsp.signals import TINY, energy, frames, hann_window, power, regridded, smoothed
from ...dsp.transform import rfft
from .clock_map import ClockMap
from .sweep import Sweep

MOST_DRIFT = 1100e-6
SIGNIFICANT = 13.0
"""A rise of a log-likelihood that is beyond chance: five standard errors."""

# Drift must also move the lag by this many samples, since resampling cuts the top of the band.
_LEAST_SAMPLES = 0.02
# Audio with over this many times the known error, such as a last decay, cannot show a new slope.
_COMPARABLE = 5
# No cell counts as cleaner than this, so that rounding error is never taken for drift.
_CLEANEST = 1e-7
# Far from a loud tone a bin holds only its leakage, which turns at the rate of that tone.
_LEAKAGE = 1e-3
# Half-overlapping frames share their samples, so each tells this much of its own.
_INDEPENDENT = 0.7
# One correction is credited with no more than 30 dB at any frequency.
_MOST_GAINED = 1e-3
# A frequency counts once all its predicted echo has this many times the noise of one cell.
_CLEAR = 10.0
# A sweep's taps also take up the drift during a decay, which turns high frequencies too far.
_SWEEP_BINS = 100
# A residual of -35 dB.
_ON_PEAK = 3e-4
_SCANNED_BINS, _NEWTON_STEPS = 40, 4


@dataclass(frozen=True)
class Correction:
    clock: ClockMap
    gain: float = 0.0
    """The share of the residual that it removes."""


@kernel
def _moments(
    cross: Spectra, own: Samples, turn: float, centre: float, out: NDArray[np.float64]
) -> None:
    """For each bin, the real and imaginary parts of Σ tᵏ C exp(j turn bin t), for k = 0, 1, 2."""
    bins = cross.shape[1]
    angles = turn * np.arange(bins)
    step_re, step_im = np.cos(angles), np.sin(angles)
    re, im = np.cos(angles * centre), -np.sin(angles * centre)
    out[:] = 0
    for frame in range(len(cross)):
        t = frame - centre
        for k in range(bins):
            c_re, c_im = np.float64(cross[frame, k].real) + own[frame, k], cross[frame, k].imag
            a, b = c_re * re[k] - c_im * im[k], c_re * im[k] + c_im * re[k]
            out[0, 0, k], out[0, 1, k] = out[0, 0, k] + a, out[0, 1, k] + b
            out[1, 0, k], out[1, 1, k] = out[1, 0, k] + t * a, out[1, 1, k] + t * b
            out[2, 0, k], out[2, 1, k] = out[2, 0, k] + t * t * a, out[2, 1, k] + t * t * b
            re[k], im[k] = (
                re[k] * step_re[k] - im[k] * step_im[k],
                re[k] * step_im[k] + im[k] * step_re[k],
            )


class _Likelihood:
    """J, for a slope that is counted from the one that the prediction `y` already has."""

    def __init__(self, y: Samples, e: Samples, size: int, sweep: Sweep | None) -> None:
        self.hop = size // 2
        predicted, left = (rfft(frames(v, size, self.hop) * hann_window(size)) for v in (y, e))
        own, noise = power(predicted), power(left)
        noise += (
            np.float32(_LEAKAGE) * noise.mean(axis=1, keepdims=True) + np.float32(_CLEANEST) * own
        )
        # Noise counts as far as it comes with the echo, as distortion and misfit do.
        shares = own / (own.sum(axis=0) + np.float32(TINY))
        noise = smoothed(np.einsum("ij,ij->j", shares, noise), 2) + np.float32(TINY)
        self._cross, self._own = left * predicted.conj(), own
        self._totals = own.sum(axis=0, dtype=np.float64) + TINY
        self._left = noise / (np.einsum("ij,ij->j", shares, shares) + np.float32(1 / len(own)))
        # Where next to nothing is predicted, a free gain would fit the noise at some slope.
        clear = (self._totals / (self._totals + _CLEAR * noise)).astype(np.float32) ** 2
        if sweep:
            clear *= regridded(sweep.repeated.astype(np.float32), len(clear))
            clear *= np.cumsum(clear) < _SWEEP_BINS
        self._scale = scale = _INDEPENDENT * clear / noise
        self._residual = float(power(left).sum()) + TINY
        self._cells = self._left * scale
        self._omega = np.linspace(0, np.pi, own.shape[1])
        self._known: dict[float, NDArray[np.complex128]] = {}
        timing = np.einsum("ij,j->i", self._own, self._omega.astype(np.float32) ** 2 * scale) + TINY
        self._centre = float(np.average(np.arange(len(own)), weights=timing))
        self.centre = (self._centre + 1) * self.hop
        """The sample at which the lag is known best."""

    def _sums(self, slope: float) -> NDArray[np.complex128]:
        if slope not in self._known:
            out = np.empty((3, 2, len(self._omega)))
            _moments(self._cross, self._own, np.pi * slope, self._centre, out)
            self._known[slope] = out[:, 0] + 1j * out[:, 1]
        return self._known[slope]

    def _remaining(self, explained: Samples, bins: slice | NDArray[np.intp]) -> Samples:
        """R(s) / R(0), given the squared sums at s."""
        gained = (explained - abs(self._sums(0.0)[0, bins]) ** 2) / self._totals[bins]
        return np.maximum(1 - gained / self._left[bins], _MOST_GAINED)

    def value(self, slope: float) -> float:
        return -float(
            self._cells @ np.log(self._remaining(abs(self._sums(slope)[0]) ** 2, slice(None)))
        )

    def gain(self, slope: float) -> float:
        """The share of the residual that this slope removes."""
        explained = abs(self._sums(slope)[0]) ** 2 - abs(self._sums(0.0)[0]) ** 2
        return float((explained / self._totals) @ (self._scale > 0)) / self._residual

    def scan(self, low: float, high: float) -> float:
        """The best slope on a grid, judged by the strongest bin of each of some bands."""
        edges = np.unique(np.geomspace(1, len(self._omega), _SCANNED_BINS).astype(int))
        bins = np.array(
            [a + np.argmax((self._totals * (self._scale > 0))[a:b]) for a, b in pairwise(edges)]
        )
        length = fft.next_fast_len(2 * len(self._own))
        turning = power(fft.fft((self._cross[:, bins] + self._own[:, bins]).T, length))
        step = 2 / (length * bins[-1])  # It moves the highest bin by one line.
        slopes = step * np.arange(np.ceil(low / step), high / step)
        lines = np.rint(np.outer(bins, -slopes * (length / 2))).astype(np.intp) % length
        scores = (
            -np.log(self._remaining(np.take_along_axis(turning, lines, axis=1).T, bins))
            @ self._cells[bins]
        )
        return float(slopes[np.argmax(scores)]) if len(slopes) else 0.0

    def _derivatives(self, slope: float) -> tuple[float, float]:
        """Half of J's rise at this slope, and half of its downward curvature."""
        (a, b, c), rate = self._sums(slope), self._omega * self.hop
        weights = self._scale / self._totals / self._remaining(abs(a) ** 2, slice(None))
        rise = -(rate * (a.conj() * b).imag) @ weights
        return rise, (rate**2 * ((a.conj() * c).real - abs(b) ** 2)) @ weights

    def error(self, slope: float) -> float:
        """The standard error of the slope at the top of a peak."""
        return (2 * max(self._derivatives(slope)[1], TINY)) ** -0.5

    def climb(self, slope: float) -> float:
        """The top of the peak of J that this slope lies on, to within a tenth of its error."""
        for _ in range(_NEWTON_STEPS):
            rise, curve = self._derivatives(slope)
            if not 0 < 0.01 * curve < rise * rise or self.value(slope + rise / curve) < self.value(
                slope
            ):
                break
            slope += rise / curve
        return slope

    def lateness(self, slope: float) -> float:
        """How many samples later than predicted the microphone is at `centre`."""
        cross, reach = self._sums(slope)[0] * self._scale, self.hop // 8
        near = np.roll(np.fft.irfft(cross), reach)[: 2 * reach + 1]
        return lateness(cross, float(np.argmax(near) - reach))


def lateness(cross: NDArray[np.complexfloating], late: float = 0.0) -> float:
    """The lag, near `late`, at which a cross-spectrum's correlation peaks."""
    omega = np.linspace(0, np.pi, len(cross))
    for _ in range(_NEWTON_STEPS):
        turned = cross * np.exp(1j * omega * late)
        curve = max(float((omega**2 * turned.real).sum()), TINY)
        late -= float(np.clip((omega * turned.imag).sum() / curve, -0.5, 0.5))
    return late


def is_drift(slope: float, error: float, samples: int) -> bool:
    """Whether a slope with this standard error is worth correcting over so many samples."""
    return max(np.sqrt(2 * SIGNIFICANT) * error, _LEAST_SAMPLES / samples) < abs(slope) < MOST_DRIFT


def correct_drift(
    y: Samples,
    e: Samples,
    size: int,
    sweep: Sweep | None,
    clock: ClockMap,
    start: int,
    remembered: bool,
) -> Correction:
    """The clock that best explains the residual `e` of the prediction `y`.

    They are judged in frames of `size`. `start` is the sample of the aligned reference whose echo
    comes first. `remembered` says that earlier audio, on which the clock was set, is not in them.
    """
    if len(y) < 4 * size:
        return Correction(clock)
    likelihood, still = _Likelihood(y, e, size, sweep), -clock.slope
    # Taps could not fit this well on a wrong peak.
    on_peak = sweep is None and energy(e) < _ON_PEAK * energy(y)
    rough = 0.0 if on_peak else likelihood.scan(still - MOST_DRIFT, still + MOST_DRIFT)
    starts = {0.0, rough * (abs(rough) * len(y) > 1)}  # Within a sample, today's is on that peak.
    best = max(map(likelihood.climb, starts), key=likelihood.value)
    at, error = start + likelihood.centre, likelihood.error(best)
    drifts = is_drift(best - still, 0.0, len(y))  # The likelihood judges its significance.
    if remembered and clock.slope:
        # Real clocks wander, so what was known counts as half as precise.
        before = 2 * clock.slope_error
        changed = likelihood.value(best) > SIGNIFICANT and error < _COMPARABLE * before
        share = 1.0 if changed else 1 / (1 + (error / before) ** 2)
        best, late, error = share * best, share * likelihood.lateness(best), min(error, before)
    elif drifts and likelihood.value(best) - likelihood.value(still) > SIGNIFICANT:
        late = likelihood.lateness(best)
    elif clock.slope:
        return Correction(clock.through(at, round(clock.lag(at)), 0.0), np.inf)
    else:
        return Correction(
            replace(clock, slope_error=min(error, clock.slope_error) if remembered else error)
        )
    clock = clock.through(at, clock.lag(at) + late, clock.slope + best)
    return Correction(replace(clock, slope_error=error), abs(likelihood.gain(best)))
