"""Clock drift, by maximum likelihood.

Drift s turns the cross-spectrum C(t, f) of the microphone and its prediction by ω s t. The taps
can take up any one gain and phase at each frequency, which leaves the residual energy

    R(s, f) = Σ_t |D(t, f)|² - |Σ_t C(t, f) exp(jω s t)|² / Σ_t |Y(t, f)|².

With N(f) the noise in the cells that hold the echo, the log-likelihood is
J(s) = Σ_f (R(0, f) - R(s, f)) / N(f). A transform along t scans J, and Newton's method climbs the
highest peak.

N is that of the residual as it is. Speech puts a frequency into only a few cells, and a noise that
was fitted along with s would often come out near zero by chance.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...dsp.arrays import Samples, Spectra
from ...dsp.compiled import kernel
from ...dsp.signals import TINY, hann_window, power, regridded, smoothed
from ...dsp.spectrogram import stft_parts
from ...dsp.statistics import energy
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
# A frequency counts once all its predicted echo has this many times the noise of one cell.
_CLEAR = 10.0
# A sweep's taps also take up the drift during a decay, which turns high frequencies too far.
_SWEEP_BINS = 100
# A correction is taken no more than this many times over.
_MOST_TIMES = 4.0
# A residual of -35 dB.
_ON_PEAK = 3e-4
_SCANNED_BANDS, _NEWTON_STEPS = 40, 4


@dataclass(frozen=True)
class Correction:
    clock: ClockMap
    gain: float = 0.0
    """The share of the residual that it removes."""
    step: float = 0.0
    """How far it has turned the line."""
    pivot: float = 0.0
    """The sample at which the lag is known best."""

    def extrapolated(self, before: "Correction") -> "Correction":
        """Where corrections that shrink as this one has would end. Taps take up part of each."""
        if not 0 < self.step * before.step < before.step**2:
            return self
        further = self.step * (min(before.step / (before.step - self.step), _MOST_TIMES) - 1)
        clock = self.clock.through(
            self.pivot, self.clock.lag(self.pivot), self.clock.slope + further
        )
        return Correction(clock, self.gain)


@kernel
def _products(
    predicted: Spectra, left: Spectra, cross: Spectra, own: Samples, sums: NDArray[np.float64]
) -> float:
    """Give the residual's energy, and fill in the cross-spectra and the prediction's power.

    For each bin, that power and its product with the noise are added to `sums`.
    """
    total, bins = 0.0, own.shape[1]
    for frame in range(len(left)):
        level = np.float32(0)
        for k in range(bins):
            level += left[frame, k].real ** 2 + left[frame, k].imag ** 2
        leaked, total = np.float32(_LEAKAGE * level / bins), total + float(level)
        for k in range(bins):
            y, e = predicted[frame, k], left[frame, k]
            own[frame, k] = echo = y.real * y.real + y.imag * y.imag
            noise = e.real * e.real + e.imag * e.imag + leaked + np.float32(_CLEANEST) * echo
            sums[0, k], sums[1, k] = sums[0, k] + echo, sums[1, k] + np.float64(echo) * noise
        for k in range(bins):
            cross[frame, k] = left[frame, k] * predicted[frame, k].conjugate()
    return total


@kernel
def _moments(
    cross: Spectra, own: Samples, turn: float, centre: float, out: NDArray[np.float64]
) -> None:
    """For each bin, the real and imaginary parts of Σ tᵏ C exp(j turn bin t), for k = 0, 1, 2."""
    bins = cross.shape[1]
    step_re, step_im, re, im = np.empty(bins), np.empty(bins), np.empty(bins), np.empty(bins)
    for k in range(bins):
        step_re[k], step_im[k] = np.cos(turn * k), np.sin(turn * k)
        re[k], im[k] = np.cos(turn * k * centre), -np.sin(turn * k * centre)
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
        count, sums, self._residual = len(y) // self.hop - 1, np.zeros((2, self.hop + 1)), TINY
        self._own = np.empty((count, self.hop + 1), np.float32)
        self._cross, at = np.empty(self._own.shape, np.complex64), 0
        parts = (stft_parts(v, size, hann_window, slice(1, count + 1)) for v in (y, e))
        for predicted, left in zip(*parts, strict=True):
            self._residual += _products(predicted, left, self._cross[at:], self._own[at:], sums)
            at += len(left)
        self._totals = totals = sums[0] + TINY
        # Noise counts as far as it comes with the echo, as distortion and misfit do.
        noise = smoothed(sums[1] / totals, 2) + np.float32(TINY)
        # Where next to nothing is predicted, a free gain would fit the noise at some slope.
        clear = (totals / (totals + _CLEAR * noise)) ** 2
        if sweep:
            clear *= regridded(sweep.repeated.astype(np.float32), len(clear))
            clear *= np.cumsum(clear) < _SWEEP_BINS
        self._scale = _INDEPENDENT * clear / noise
        self._weights = self._scale / totals
        self._omega = np.arange(self.hop + 1) * (np.pi / self.hop)
        self._known: dict[float, NDArray[np.complex128]] = {}
        timing = np.einsum("ij,j->i", self._own, (self._omega**2 * self._scale).astype(np.float32))
        self._centre = float(np.average(np.arange(len(timing)), weights=timing + TINY))
        self.centre = (self._centre + 1) * self.hop
        """The sample at which the lag is known best."""

    def _sums(self, slope: float) -> NDArray[np.complex128]:
        if slope not in self._known:
            out = np.zeros((3, 2, len(self._omega)))
            _moments(self._cross, self._own, np.pi * slope, self._centre, out)
            self._known[slope] = out[:, 0] + 1j * out[:, 1]
        return self._known[slope]

    def _gained(self, slope: float) -> NDArray[np.float64]:
        """R(0) - R(s), times the prediction's energy."""
        return abs(self._sums(slope)[0]) ** 2 - abs(self._sums(0.0)[0]) ** 2

    def value(self, slope: float) -> float:
        return float(self._gained(slope) @ self._weights)

    def gain(self, slope: float) -> float:
        """The share of the residual that this slope removes."""
        return float((self._gained(slope) / self._totals) @ (self._scale > 0)) / self._residual

    def scan(self, low: float, high: float) -> float:
        """The best slope on a grid, judged by the strongest bin of each of some bands."""
        bins = _strongest(self._totals * (self._scale > 0))
        length = fft.next_fast_len(2 * len(self._own))
        cells = (self._cross[:, bins] + self._own[:, bins]) * np.sqrt(self._weights[bins])
        turning = power(fft.fft(cells.T.astype(np.complex64), length))
        step = 2 / (length * bins[-1])  # It moves the highest bin by one line.
        slopes = step * np.arange(np.ceil(low / step), high / step)
        lines = np.rint(np.outer(bins, -slopes * (length / 2))).astype(np.intp) % length
        scores = turning[np.arange(len(bins))[:, None], lines].sum(axis=0)
        return float(slopes[np.argmax(scores)]) if len(slopes) else 0.0

    def _derivatives(self, slope: float) -> tuple[float, float]:
        """Half of J's rise at this slope, and half of its downward curvature."""
        (a, b, c), rate = self._sums(slope), self._omega * self.hop
        rise = -(rate * (a.conj() * b).imag) @ self._weights
        return rise, (rate**2 * ((a.conj() * c).real - abs(b) ** 2)) @ self._weights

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


@cache
def _scanned_bands(bins: int) -> list[tuple[int, int]]:
    return [*pairwise(np.unique(np.geomspace(1, bins, _SCANNED_BANDS).astype(int)).tolist())]


def _strongest(levels: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.array([a + levels[a:b].argmax() for a, b in _scanned_bands(len(levels))])


@kernel
def _newton_step(cross: NDArray[np.complex128], late: float) -> float:
    angle = np.pi * late / (len(cross) - 1)
    step, turn, rise, curve = complex(np.cos(angle), np.sin(angle)), 1 + 0j, 0.0, 0.0
    for k in range(len(cross)):
        turned, omega, turn = cross[k] * turn, np.pi * k / (len(cross) - 1), turn * step
        rise, curve = rise + omega * turned.imag, curve + omega * omega * turned.real
    return min(max(rise / max(curve, TINY), -0.5), 0.5)


def lateness(cross: NDArray[np.complexfloating], late: float = 0.0) -> float:
    """The lag, near `late`, at which a cross-spectrum's correlation peaks."""
    cross = cross.astype(complex)
    for _ in range(_NEWTON_STEPS):
        late -= _newton_step(cross, late)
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
    return Correction(replace(clock, slope_error=error), abs(likelihood.gain(best)), best, at)
