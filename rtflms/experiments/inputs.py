"""The input signals of an experiment."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..filters.checks import Floats

# A pole's response is cut off where it has fallen this far...
_TAIL = 1e-9
# ...which for one this near the unit circle takes 200,000 samples.
MAX_RADIUS = 0.9999


@dataclass(frozen=True)
class Source:
    """A stationary signal of unit variance."""

    draw: Callable[[np.random.Generator, int], Floats]
    """One trial's input, of this many samples."""
    correlation: Callable[[int], Floats]
    """The autocorrelation at lags from 0 up to this many."""


def colouring(numerator: Floats, denominator: Floats) -> Floats:
    """The impulse response of a filter, up to its gain."""
    if not (numerator.any() and denominator[:1].any()):
        raise InputError("the input's numerator is zero, or its denominator starts with zero.")
    radius = abs(np.roots(denominator)).max(initial=0)
    if radius > MAX_RADIUS:
        raise InputError(
            f"the input's denominator has a pole of radius {radius:.6g}, "
            f"and the limit is {MAX_RADIUS}."
        )
    if not radius:
        return numerator
    # Several poles at one place ring for longer than one does, but not twice as long.
    ringing = math.ceil(math.log(_TAIL, radius)) * min(len(denominator) - 1, 2)
    length = len(numerator) - 1 + max(ringing, len(denominator))
    size = 2 << length.bit_length()
    return np.fft.irfft(np.fft.rfft(numerator, size) / np.fft.rfft(denominator, size))[:length]


def noise(response: Floats) -> Source:
    """White Gaussian noise through a filter with this impulse response."""
    shape = response / math.sqrt(np.sum(response**2))

    def draw(rng: np.random.Generator, n: int) -> Floats:
        white = rng.standard_normal(n + len(shape) - 1)
        if len(shape) == 1:
            return white
        # A pole near 1 rings for 20,000 samples, which a direct convolution takes minutes over.
        size = 1 << len(white).bit_length()
        coloured = np.fft.irfft(np.fft.rfft(white, size) * np.fft.rfft(shape, size))
        return coloured[len(shape) - 1 : len(white)]

    return Source(draw, lambda lags: _looped_correlation(np.pad(shape, (0, lags)), lags))


def recording(file: Path, samplerate: int | None) -> tuple[Source, int]:
    """Stretches of a file, looped, from random places. Also returns the file's sample rate."""
    from ..files.audio import read_audio

    samples, rate = read_audio(file, samplerate=samplerate)
    if not samples.any():
        raise InputError(f"the input {file} is silent.")
    x = samples / np.sqrt(np.mean(np.square(samples, dtype=float)))
    return Source(
        lambda rng, n: x[(rng.integers(len(x)) + np.arange(n)) % len(x)],
        lambda lags: _looped_correlation(x, lags) / len(x),
    ), rate


def _looped_correlation(x: Floats, lags: int) -> Floats:
    return np.fft.irfft(abs(np.fft.rfft(x)) ** 2, len(x))[np.arange(lags) % len(x)]
