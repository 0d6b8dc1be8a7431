"""Finding the path again after a lost block or a stall has moved all of it at once."""

from dataclasses import dataclass, replace

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, filtered, power, sine_window, smoothed
from ...dsp.statistics import mean
from ...dsp.transform import fast_size, irfft, rfft
from .audio import Audio
from .clock_map import ClockMap
from .drift import lateness

MOST_SLIP_S = 1.0
"""The largest jump, either way, that keeps the taps. After a larger one they are learned again."""

# Slips are whole samples unless a resampler lies in the way, so a near miss is rounded.
_WHOLE = 0.15
_PAUSE = 0.1


@dataclass(frozen=True)
class Slip:
    samples: float
    """Positive if the path has become later."""
    error: float
    """The power that the taps leave of the microphone at their new lag."""
    share: float
    """The same over the microphone's."""


def find_slip(audio: Audio, clock: ClockMap, w: Samples, first: int, start: int, stop: int) -> Slip:
    """Where the taps `w`, which began at lag `first`, best explain this stretch of microphone.

    A vowel or a sweep can match at a wrong lag for a moment, so both halves must agree on the lag.
    """
    later = audio.samples(MOST_SLIP_S)
    x = audio.references(clock.current, start - first - later - len(w.T) + 1, stop - first + later)
    y, d = filtered(x, w), audio.microphone(start, stop)
    at, half = _best_match(d - mean(d), y - mean(y)), len(d) // 2
    halves = [(d[k:][:half], y[at + k :][:half]) for k in (0, half)]
    fractions, errors, energies = np.array([_compare(*pair) for pair in halves]).T
    shares = energies / (energies.sum() + TINY)
    fraction = float(fractions @ shares)
    left = float(errors.sum() / (energies.sum() + TINY)) if energies.any() else 1.0
    # What is left may be the taps' own error, which in the bass is worth a sample or more.
    matched = y[at:][: len(d)]
    slack = max(_WHOLE, np.sqrt(left * matched.var() / (np.diff(matched).var() + TINY)) / 2)
    # A half that is mostly a pause has no say.
    if np.ptp(fractions) > 2 * slack and shares.min() > _PAUSE:
        left = 1.0
    samples = later - at + (fraction if abs(fraction) > slack else 0.0)
    return Slip(samples if abs(samples) > 2 * slack else 0.0, left * float(d.var()), left)


def slip_time(
    audio: Audio, clock: ClockMap, w: Samples, first: int, samples: float, heard: range
) -> int:
    """The sample, among those `heard`, from which the taps `w` fit better when this much later."""
    d = audio.microphone(heard.start, heard.stop)
    span = heard.start - first - len(w.T) + 1, heard.stop - first
    before, after = (
        d - mean(d) - filtered(audio.references(one, *span), w)
        for one in (clock, replace(clock.current, origin=clock.origin + samples))
    )
    return heard[int(np.argmin(np.cumsum(before**2 - after**2, dtype=float)))]


def _best_match(d: Samples, y: Samples) -> int:
    """Where the longer `y` differs least from `d`."""
    size = fast_size(len(y))
    totals = np.concatenate([[0], np.cumsum(y**2, dtype=np.float64)])
    energies = totals[len(d) :] - totals[: -len(d)]
    products = irfft(rfft(y, size) * rfft(d, size).conj())[: len(energies)]
    return int(np.argmin(energies - 2 * products))


def _compare(d: Samples, y: Samples) -> tuple[float, float, float]:
    """The fraction of a sample by which `d` is late, the energy then left, and that of `d`."""
    size, window = fast_size(len(d)), sine_window(len(d))
    heard, predicted = rfft((d - mean(d)) * window, size), rfft((y - mean(y)) * window, size)
    noise = smoothed(power(heard - predicted) + 1e-6 * power(heard), size // 64) + TINY
    fraction = lateness(heard * predicted.conj() / noise)
    angles = np.arange(len(heard), dtype=np.float32) * np.float32(2 * np.pi * fraction / size)
    turn = np.cos(angles) - np.complex64(1j) * np.sin(angles)
    return fraction, float(power(heard - predicted * turn).sum()), float(power(heard).sum())
