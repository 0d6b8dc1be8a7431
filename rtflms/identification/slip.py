"""Finding the path again after a lost block or a stall has moved all of it at once."""

import numpy as np

from ..dsp.signals import TINY, energy, filtered, mean, power, sine_window, smoothed
from ..dsp.transform import fast_size, irfft, rfft
from .aligner import LATEST_S, Aligner
from .result import Samples
from .timing import climb

# The search always reaches this far past today's lag, even beyond the longest bulk delay.
_BEYOND_S = 0.25
# Slips are whole samples unless a resampler lies in the way, so a near miss is rounded.
_WHOLE = 0.15
_PAUSE = 0.1


def find_slip(aligner: Aligner, w: Samples, start: int, stop: int) -> tuple[float, float]:
    """How many samples later the taps `w` best explain the microphone from `start` to `stop`.

    Also returns the share of the microphone's power that they then leave. A vowel or a sweep can
    match at a wrong lag for a moment, so both halves of the audio must agree on the lag.
    """
    lag = round(aligner.lag(stop))
    later = max(aligner.samples(LATEST_S) - lag, 0) + aligner.samples(_BEYOND_S)
    earlier = aligner.horizon - stop + lag
    y = filtered(aligner.current(start - later - len(w) + 1, stop + max(earlier, 0)), w)
    d = aligner.microphone.read(start, stop)
    at, half = _best_match(d - mean(d), y - mean(y)), len(d) // 2
    halves = [(d[k:][:half], y[at + k :][:half]) for k in (0, half)]
    fractions, errors, energies = np.array([_compare(*pair) for pair in halves]).T
    shares = energies / (energies.sum() + TINY)
    fraction = float(fractions @ shares)
    # A half that is mostly a pause has no say.
    agree = np.ptp(fractions) < 2 * _WHOLE or shares.min() < _PAUSE
    left = float(errors.sum() / (energies.sum() + TINY)) if agree and energies.any() else 1.0
    return later - at + (fraction if abs(fraction) > _WHOLE else 0.0), left


def _best_match(d: Samples, y: Samples) -> int:
    """Where in the longer `y` the signal `d` is. Whitening keeps a vowel from matching anywhere."""
    size = fast_size(len(y))
    heard = rfft(d, size)
    level = smoothed(power(heard), size // 128)
    cross = rfft(y, size) * heard.conj() / (level + 1e-3 * level.mean() + TINY) ** np.float32(0.7)
    totals = np.concatenate([[0], np.cumsum(y**2, dtype=np.float64)])
    loudness = totals[len(d) :] - totals[: -len(d)]
    return int(np.argmax(irfft(cross)[: len(loudness)] / np.sqrt(loudness + energy(d) + TINY)))


def _compare(d: Samples, y: Samples) -> tuple[float, float, float]:
    """The fraction of a sample by which `d` is late, the energy then left, and that of `d`."""
    size, window = fast_size(len(d)), sine_window(len(d))
    heard, predicted = rfft((d - mean(d)) * window, size), rfft((y - mean(y)) * window, size)
    noise = smoothed(power(heard - predicted) + 1e-6 * power(heard), size // 64) + TINY
    fraction = float(climb((heard * predicted.conj() / noise)[None], np.zeros(1, np.float32))[0][0])
    turn = np.exp(-1j * np.linspace(0, np.pi * fraction, len(heard)))
    return fraction, float(power(heard - predicted * turn).sum()), float(power(heard).sum())
