"""Real Fourier transforms in single precision.

rocket-fft uses the processor's vectors only across rows, four or eight at a time. So a long row
that is left over is folded into a matrix, and transformed along both axes in the four-step way.
That is 2.3 times as fast from 16,384 points.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rocket_fft import c2c, c2r, r2c
from scipy.fft import next_fast_len

from .arrays import Samples, Spectra
from .compiled import kernel

_FOLD = 64
_LEAST_FOLDED = 4096
# Longer rows gain nothing from being taken so many together, and their plans are costly.
_MOST_BY_FOUR, _MOST_BY_EIGHT = 20480, 98304
_AXES = np.array([0, 1], np.uint64)


@kernel
def _batch(signals: Samples, spectra: Spectra, axes: NDArray[np.uint64], forward: bool) -> None:
    if forward:
        r2c(signals, spectra, axes[1:], True, np.float32(1), 1)
    else:
        c2r(spectra, signals, axes[1:], False, np.float32(1 / signals.shape[1]), 1)


@kernel
def _folded(
    signal: Samples,
    spectrum: Spectra,
    turns: Spectra,
    z: Spectra,
    axes: NDArray[np.uint64],
    forward: bool,
) -> None:
    """z[j, k] is bin j * length + k. Its rows past the middle mirror the bins that are missing."""
    length, bins = len(signal) // _FOLD, z.shape[1]
    phases, one = signal.reshape(length, _FOLD).T, np.float32(1)
    if forward:
        r2c(phases, z, axes[1:], True, one, 1)
        for j in range(_FOLD):
            for k in range(bins):
                z[j, k] *= turns[j, k]
        c2c(z, z, axes[:1], True, one, 1)
        for j in range(_FOLD // 2):
            for k in range(bins):
                spectrum[np.uint64(j * length + k)] = z[j, k]
            for k in range(bins - 1):
                spectrum[np.uint64((j + 1) * length - k)] = z[_FOLD - 1 - j, k].conjugate()
    else:
        for j in range(_FOLD // 2):
            for k in range(bins):
                z[j, k] = spectrum[np.uint64(j * length + k)]
            for k in range(bins):
                z[_FOLD - 1 - j, k] = spectrum[np.uint64((j + 1) * length - k)].conjugate()
        c2c(z, z, axes[:1], False, one, 1)
        for j in range(_FOLD):
            for k in range(bins):
                z[j, k] *= turns[j, k].conjugate()
        c2r(z, phases, axes[1:], False, np.float32(1 / len(signal)), 1)


@kernel
def _fill_turns(turns: Spectra, size: int) -> None:
    steps = np.exp(np.arange(turns.shape[1]) * (-2j * np.pi / size))
    row = np.ones_like(steps)
    for j in range(len(turns)):
        for k in range(len(row)):
            turns[j, k], row[k] = row[k], row[k] * steps[k]


@lru_cache(maxsize=6)
def _turns(size: int) -> Spectra:
    turns = np.empty((_FOLD, size // _FOLD // 2 + 1), np.complex64)
    _fill_turns(turns, size)
    return turns


def _transform(signals: Samples, spectra: Spectra, forward: bool) -> None:
    rows, size = signals.shape
    batched = rows - rows % (4 if size <= _MOST_BY_FOUR else 8) if size <= _MOST_BY_EIGHT else 0
    if size < _LEAST_FOLDED or size % (2 * _FOLD):
        batched = rows
    if batched:
        _batch(signals[:batched], spectra[:batched], _AXES, forward)
    for row in range(batched, rows):
        turns = _turns(size)
        _folded(signals[row], spectra[row], turns, np.empty_like(turns), _AXES, forward)


def rfft(signals: Samples, size: int | None = None, out: Spectra | None = None) -> Spectra:
    """The spectrum of a signal or of each row, padded with zeros to an even `size`."""
    *rows, length = signals.shape
    size = size or length
    if size != length:
        padded = np.zeros((*rows, size), np.float32)
        padded[..., :length] = signals
        signals = padded
    if out is None:
        out = np.empty((*rows, size // 2 + 1), np.complex64)
    signals = np.ascontiguousarray(signals, np.float32)
    _transform(signals.reshape(-1, size), out.reshape(-1, size // 2 + 1), True)
    return out


def irfft(spectra: Spectra | Samples, out: Samples | None = None) -> Samples:
    """The signal of a spectrum or of each row."""
    *rows, bins = spectra.shape
    if out is None:
        out = np.empty((*rows, 2 * bins - 2), np.float32)
    whole = np.ascontiguousarray(spectra, np.complex64)
    _transform(out.reshape(-1, 2 * bins - 2), whole.reshape(-1, bins), False)
    return out


def fast_size(least: int) -> int:
    """A size that transforms quickly."""
    return 2 * _FOLD * int(next_fast_len(-(-least // (2 * _FOLD)), real=True))
