"""Drift and slips within the first pass of a sweep, from a burst of noise that came before it.

Taps from one pass hold each frequency at the lag that the clock had when it was played, at t(f).
The mark had them all at once, at t₀. So its echo is the taps' prediction of it, turned by

    φ(f) = ω (s (t(f) - t₀) + Δ [t(f) > T]),

for a drift s and a slip of Δ at the time T. Each frequency's noise is taken as unknown.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, filtered, hann_window, power, regridded, smoothed, stretch
from ...dsp.transform import fast_size, rfft
from .drift import MOST_DRIFT, SIGNIFICANT
from .sweep import parted

# The noise is averaged over this many bins to either side.
_NOISE_BINS = 24
# A slip is sought at this many drifts. Between them, the phase bends too little to hide it.
_DRIFTS = 45
_NEWTON_STEPS = 6
# A scan has this many points for each turn of the quickest phase.
_POINTS = 8
# Neighbouring bins share their noise, so a rise of the log-likelihood must be this large to count.
_CERTAIN = 4 * SIGNIFICANT


@dataclass(frozen=True)
class Timing:
    """How the clock ran, beyond the one on which the reference was given."""

    slope: float
    slip: float = 0.0
    """In samples. Positive if the path has become later."""
    slipped: tuple[float, float] = (np.inf, np.inf)
    """The samples of the reference between which that came."""
    slope_error: float = np.inf


def read_marks(
    x: Samples, d: Samples, taps: Samples, end: int, frame: int, clearly: float
) -> Timing | None:
    """None if the marks, which end at this sample of `x`, are not in the microphone `d`.

    `x` begins one sample less than the taps before `d`, which holds the marks' echo and no more.
    A slip must leave under the share `clearly` of what drift alone does, where they differ.
    """
    marks = _Marks(x, d, taps, end, frame)
    # In a subwoofer's band, drift turns the echo less than the taps' own errors do.
    if marks.usual_turn * MOST_DRIFT < np.pi:
        return None
    best = marks.climb(Timing(marks.scan()))
    slipped = max(map(marks.climb, marks.slips(best.slope)), key=marks.likelihood)
    gains = np.log(marks.noise(best) / marks.noise(slipped))
    if abs(slipped.slip) > 0.5 and gains[abs(gains) > -np.log(clearly)].sum() > _CERTAIN:
        best = slipped
    return best if marks.likelihood(best) > _CERTAIN else None


class _Marks:
    """Arrays have a row for each loudspeaker, and a column for each frequency."""

    def __init__(self, x: Samples, d: Samples, taps: Samples, end: int, frame: int) -> None:
        size, length = fast_size(len(d)), len(d) + taps.shape[1] - 1
        marks, sweeps = parted(x, end, frame)
        marks = stretch(marks, 0, length)
        echoes = np.array([filtered(*pair) for pair in zip(marks, taps, strict=True)])
        heard, window = d - filtered(sweeps[:, :length], taps), np.ones(len(d), np.float32)
        window[:frame], window[-frame:] = np.split(hann_window(2 * frame), 2)
        self._heard = rfft((heard - heard.mean()) * window, size)
        self._echoes = rfft(echoes * window, size)
        self._omega = np.linspace(0, np.pi, len(self._heard))
        self._times = _times(sweeps, len(self._heard))
        steps = (np.diff(marks) ** 2).sum(axis=0, dtype=float) + TINY
        self._marked = float(np.average(np.arange(len(steps)), weights=steps))
        self._turns = self._omega * (self._times - self._marked)
        self._absent = smoothed(power(self._heard), _NOISE_BINS) + TINY
        self._cross = self._heard * self._echoes.conj() / self._absent
        gains = regridded(power(rfft(taps, fast_size(taps.shape[1]))), len(self._heard))
        pink = gains / (self._omega + np.pi / frame) + TINY
        self.usual_turn = float(np.average(self._turns**2, weights=pink)) ** 0.5
        """The RMS phase that a slope of 1 gives the echo of a pink signal."""

    def _turned(self, timing: Timing) -> NDArray[np.complex128]:
        after = self._times > timing.slipped[0]
        return np.exp(1j * (timing.slope * self._turns + timing.slip * self._omega * after))

    def noise(self, timing: Timing) -> Samples:
        """The spectrum of what this timing leaves of the echo."""
        left = self._heard - (self._echoes * self._turned(timing)).sum(axis=0)
        return smoothed(power(left), _NOISE_BINS) + TINY

    def likelihood(self, timing: Timing) -> float:
        """Its logarithm, against a microphone that has no marks."""
        return float(np.log(self._absent / self.noise(timing)).sum())

    def scan(self) -> float:
        """The best drift on a grid, by a transform along the rates at which the phases turn."""
        step, turns = 2 * np.pi / (_POINTS * MOST_DRIFT), self._turns.reshape(-1)
        cells, cross = np.rint((turns - turns.min()) / step).astype(int), self._cross.reshape(-1)
        sums = np.bincount(cells, cross.real) + 1j * np.bincount(cells, cross.imag)
        slopes = 2 * np.pi * fft.fftfreq(fft.next_fast_len(_POINTS * len(sums)), step)
        match = (fft.fft(sums, len(slopes)) * np.exp(-1j * slopes * turns.min())).real
        return float(slopes[np.argmax(match * (abs(slopes) < MOST_DRIFT))])

    def slips(self, slope: float) -> list[Timing]:
        """Where a late slip and an early one would be, given the drift that fits with none."""
        order = np.argsort(self._times, axis=None)
        own = power(self._echoes) / self._absent
        matches = (self._cross * self._turned(Timing(slope)).conj()).real - own / 2
        last = self._times.flat[order[np.argmax(np.cumsum(matches.flat[order]))]]
        late = self._lag(slope, self._times > last)[1]
        slopes = np.linspace(-MOST_DRIFT, MOST_DRIFT, _DRIFTS)
        return [late, max((self._lag(s, True) for s in slopes), key=lambda found: found[0])[1]]

    def _lag(self, slope: float, after: NDArray[np.bool_] | bool) -> tuple[float, Timing]:
        """How well these frequencies match at their best lag, and the slip that gives it."""
        cross = self._cross * after * np.exp(-1j * np.float32(slope * self._turns))
        size = _POINTS * (len(self._omega) - 1)
        match = fft.irfft(cross.sum(axis=0).conj(), size)
        at = int(np.argmax(match))
        return match[at], Timing(slope, ((at + size // 2) % size - size // 2) * 2 / _POINTS)

    def _placed(self, timing: Timing) -> Timing:
        """With the slip at the time that fits best, and at all that fit nearly as well."""
        before, after = (self._turned(replace(timing, slipped=(t, t))) for t in (np.inf, -np.inf))
        order = np.argsort(self._times, axis=None)
        totals = np.cumsum((self._cross * (before - after).conj()).real.flat[order])
        times = self._times.flat[order]
        near = times[totals > totals.max() - SIGNIFICANT / 2]
        return replace(timing, slipped=(float(times[np.argmax(totals)]), float(near[-1])))

    def climb(self, timing: Timing) -> Timing:
        """The nearest peak of the likelihood, by the Gauss-Newton method."""
        for _ in range(_NEWTON_STEPS):
            timing = self._placed(timing) if timing.slip else timing
            echoes, noise = self._echoes * self._turned(timing), self.noise(timing)
            rates = self._turns, self._omega * (self._times > timing.slipped[0])
            slopes = np.array([1j * (echoes * rate).sum(axis=0) for rate in rates])
            curve = np.einsum("if,jf->ij", slopes.conj(), slopes / noise).real
            inverse = np.linalg.inv(curve + np.diag(np.diag(curve) * 1e-9 + TINY))
            rise = (slopes.conj() * ((self._heard - echoes.sum(axis=0)) / noise)).real.sum(axis=1)
            slope, slip = np.array([timing.slope, timing.slip]) + inverse @ rise
            timing = Timing(float(slope), float(slip), timing.slipped, float(inverse[0, 0]) ** 0.5)
        return timing


def _times(sweeps: Samples, bins: int) -> Samples:
    """The sample at which each row plays each frequency, which is its group delay."""
    size, sweeps = fast_size(sweeps.shape[1]), sweeps / (abs(sweeps).max() + np.float32(TINY))
    spectra = rfft(sweeps, size)
    moments = rfft(sweeps * np.arange(sweeps.shape[1], dtype=np.float32), size) * spectra.conj()
    times = regridded(moments.real, bins) / (regridded(power(spectra), bins) + np.float32(TINY))
    return times.clip(0, sweeps.shape[1])
