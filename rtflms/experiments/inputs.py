"""The input signals of an experiment."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..filters.checks import Floats
from .definition import Input

# A pole's response is cut off where it has fallen this far.
_TAIL = 1e-9


@dataclass(frozen=True)
class Source:
    """A stationary signal."""

    draw: Callable[[np.random.Generator, int], Floats]
    """One trial's input, of this many samples."""
    correlation: Callable[[int], Floats]
    """The autocorrelation at lags from 0 up to this many."""


def noise(wanted: Input) -> Source:
    """White Gaussian noise or, with a pole, a first-order autoregression."""
    pole = wanted.pole
    shape = pole ** np.arange(math.ceil(math.log(_TAIL, abs(pole))) if pole else 1)
    shape *= math.sqrt(wanted.variance / (shape @ shape))

    def draw(rng: np.random.Generator, n: int) -> Floats:
        white = rng.standard_normal(n + len(shape) - 1)
        if not pole:
            return white * shape
        # A pole near 1 rings for 20,000 samples, which a direct convolution takes minutes over.
        size = 1 << len(white).bit_length()
        coloured = np.fft.irfft(np.fft.rfft(white, size) * np.fft.rfft(shape, size))
        return coloured[len(shape) - 1 : len(white)]

    return Source(draw, lambda lags: wanted.variance * pole ** np.arange(lags))


def recording(file: Path, wanted: Input, samplerate: int | None) -> tuple[Source, int]:
    """Stretches of a file, looped, from random places. Also returns the file's sample rate."""
    from ..files.audio import read_audio

    if wanted.pole:
        raise InputError("[input] takes a pole or a file, not both.")
    samples, rate = read_audio(file, samplerate=samplerate)
    if not samples.any():
        raise InputError(f"the input {file} is silent.")
    x = samples * np.sqrt(wanted.variance / np.mean(np.square(samples, dtype=float)))

    def correlation(lags: int) -> Floats:
        looped = np.fft.irfft(abs(np.fft.rfft(x)) ** 2, len(x)) / len(x)
        return looped[np.arange(lags) % len(x)]

    return Source(
        lambda rng, n: x[(rng.integers(len(x)) + np.arange(n)) % len(x)], correlation
    ), rate
