"""Single-precision transforms, and the few operations that are built on them."""

import numpy as np
from numpy.typing import NDArray
from rocket_fft import c2r, r2c
from scipy.fft import next_fast_len

from .compiled import kernel
from .result import Samples

Spectra = NDArray[np.complex64]

TINY = 1e-30
"""Keeps a quotient of powers finite, and is far below any signal."""

_ROWS = np.array([1], np.uint64)


@kernel
def _transform(signals: Samples, spectra: Spectra, axes: NDArray[np.uint64], forward: bool) -> None:
    if forward:
        r2c(signals, spectra, axes, True, np.float32(1), 1)
    else:
        c2r(spectra, signals, axes, False, np.float32(1 / signals.shape[1]), 1)


def rfft(signals: Samples, size: int | None = None, out: Spectra | None = None) -> Spectra:
    """The spectrum of a signal or of each row, padded with zeros to an even `size`."""
    size = size or signals.shape[-1]
    if size != signals.shape[-1]:
        signals = stretch(signals, 0, size)
    if out is None:
        out = np.empty((*signals.shape[:-1], size // 2 + 1), np.complex64)
    rows = np.ascontiguousarray(signals, np.float32).reshape(-1, size)
    _transform(rows, out.reshape(len(rows), -1), _ROWS, True)
    return out


def irfft(spectra: Spectra, out: Samples | None = None) -> Samples:
    """The signal of a spectrum or of each row."""
    bins = spectra.shape[-1]
    if out is None:
        out = np.empty((*spectra.shape[:-1], 2 * bins - 2), np.float32)
    rows = np.ascontiguousarray(spectra, np.complex64).reshape(-1, bins)
    _transform(out.reshape(len(rows), -1), rows, _ROWS, False)
    return out


def fast_size(least: int) -> int:
    """A size that transforms quickly, and is a multiple of 64."""
    return 64 * int(next_fast_len(-(-least // 64), real=True))


def power_of_two(about: float) -> int:
    """The power of two nearest to `about`."""
    return 1 << max(round(np.log2(about)), 0)


def stretch(signals: Samples, start: int, stop: int) -> Samples:
    """A copy of `signals[..., start:stop]` with zeros wherever that reaches past an end."""
    out = np.zeros((*signals.shape[:-1], stop - start), np.float32)
    first, last = max(start, 0), min(stop, signals.shape[-1])
    if first < last:
        out[..., first - start : last - start] = signals[..., first:last]
    return out


def frames(signal: Samples, size: int, hop: int) -> Samples:
    """A view of every whole frame of a contiguous signal."""
    count = max((len(signal) - size) // hop + 1, 0)
    strides = (hop * signal.itemsize, signal.itemsize)
    return np.ndarray((count, size), signal.dtype, signal, strides=strides)


def sine_window(size: int) -> Samples:
    """Its square is the Hann window, which sums to one at half overlap."""
    return np.sin((np.arange(size, dtype=np.float32) + 0.5) * np.float32(np.pi / size))


def power(spectra: Spectra) -> Samples:
    """The squared magnitudes."""
    return spectra.real**2 + spectra.imag**2


def energy(signal: Samples) -> float:
    """The sum of squares. BLAS is left out, as its threads would spin beside the audio."""
    return float(np.einsum("i,i", signal, signal))


@kernel
def _moving_average(rows: Samples, reach: int, out: Samples) -> None:
    # Each sum is a suffix of one group plus a prefix of the next. A running total would have to
    # subtract, and would lose a quiet stretch that follows a loud one.
    count, width = rows.shape[1], 2 * reach + 1
    for r in range(len(rows)):
        for group in range(-reach, count, width):
            total = np.float32(0)
            for i in range(group + width - 1, group - 1, -1):
                total += rows[r, i] if 0 <= i < count else np.float32(0)
                if i + reach < count:
                    out[r, i + reach] = total
            total = np.float32(0)
            for i in range(group + width, min(group + 2 * width - 1, count + reach)):
                total += rows[r, i] if i < count else np.float32(0)
                out[r, i - reach] += total
        for i in range(count):
            out[r, i] /= min(i + reach + 1, count) - max(i - reach, 0)


def smoothed(values: Samples, reach: int) -> Samples:
    """The mean of each value and its neighbours up to `reach` away, along the last axis."""
    rows = np.ascontiguousarray(values, np.float32).reshape(-1, values.shape[-1])
    out = np.empty_like(rows)
    _moving_average(rows, reach, out)
    return out.reshape(values.shape)


def coarse(spectrum: Samples, bins: int) -> Samples:
    """A power spectrum on another grid of `bins`, averaged where that grid is the coarser."""
    ratio = (len(spectrum) - 1) / (bins - 1)
    starts = np.maximum(np.ceil((np.arange(bins) - 0.5) * ratio), 0).astype(np.intp)
    starts = np.minimum(starts, len(spectrum) - 1)
    widths = np.maximum(np.diff(starts, append=len(spectrum)), 1)
    return (np.add.reduceat(spectrum, starts) / widths).astype(np.float32)


def filtered(signal: Samples, taps: Samples) -> Samples:
    """The convolution where the taps lie wholly within the signal."""
    overlap = len(taps) - 1
    size = fast_size(min(len(signal), max(4 * overlap, 4096)))
    hop, count = size - overlap, len(signal) - overlap
    padded = stretch(signal, 0, -(-count // hop) * hop + overlap)
    spectra = rfft(frames(padded, size, hop))
    spectra *= rfft(taps, size)
    return irfft(spectra)[:, overlap:].reshape(-1)[:count]
