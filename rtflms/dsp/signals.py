"""Cutting, smoothing and filtering single-precision signals."""

from functools import lru_cache

import numpy as np

from .arrays import Samples
from .compiled import kernel
from .transform import Spectra, fast_size, irfft, rfft

TINY = 1e-30
"""Keeps a quotient of powers finite, and is far below any signal."""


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


def frames(signals: Samples, size: int, hop: int) -> Samples:
    """A view of every whole frame of a contiguous signal, or of each row."""
    count = max((signals.shape[-1] - size) // hop + 1, 0)
    strides = (*signals.strides[:-1], hop * signals.itemsize, signals.itemsize)
    return np.ndarray((*signals.shape[:-1], count, size), signals.dtype, signals, strides=strides)


@lru_cache(maxsize=8)
def sine_window(size: int) -> Samples:
    """Its square is the Hann window, which sums to one at half overlap."""
    return np.sin((np.arange(size, dtype=np.float32) + 0.5) * np.float32(np.pi / size))


@lru_cache(maxsize=8)
def hann_window(size: int) -> Samples:
    """It leaks far less between bins than the sine window."""
    return sine_window(size) ** 2


@kernel
def _square(spectra: Spectra, out: Samples) -> None:
    for k in range(len(out)):
        out[k] = spectra[k].real * spectra[k].real + spectra[k].imag * spectra[k].imag


def power(spectra: Spectra, out: Samples | None = None) -> Samples:
    """The squared magnitudes."""
    out = np.empty(spectra.shape, np.float32) if out is None else out
    _square(np.ascontiguousarray(spectra, np.complex64).reshape(-1), out.reshape(-1))
    return out


@kernel
def _moving_average(rows: Samples, reach: int, spare: Samples, out: Samples) -> None:
    # Sums of 1, 2, 4... neighbours are built in turn, and added as the width's bits say. A running
    # total would have to subtract, and would lose a quiet stretch that follows a loud one.
    count, width = rows.shape[1], 2 * reach + 1
    for r in range(len(rows)):
        sums, doubled, total = spare[0], spare[1], out[r]
        for i in range(len(sums)):
            sums[i] = 0
        for i in range(count):
            sums[np.uint64(reach + i)], total[i] = rows[r, i], 0
        span, at = 1, 0
        while span <= width:
            if width & span:
                for i in range(count):
                    total[i] += sums[np.uint64(at + i)]
                at += span
            for i in range(len(sums) - 2 * span + 1):
                doubled[i] = sums[i] + sums[np.uint64(span + i)]
            sums, doubled, span = doubled, sums, 2 * span
        for i in range(count):
            total[i] /= np.float32(np.int32(min(i + reach + 1, count) - max(i - reach, 0)))


def smoothed(values: Samples, reach: int) -> Samples:
    """The mean of each value and its neighbours up to `reach` away, along the last axis."""
    rows = np.ascontiguousarray(values, np.float32).reshape(-1, values.shape[-1])
    out = np.empty_like(rows)
    _moving_average(rows, reach, np.empty((2, rows.shape[1] + 2 * reach), np.float32), out)
    return out.reshape(values.shape)


def regridded(spectrum: Samples, bins: int) -> Samples:
    """Power spectra on another grid of `bins`, averaged where that grid is the coarser."""
    count = spectrum.shape[-1]
    if bins == count:
        return spectrum
    rows = np.ascontiguousarray(spectrum, np.float32).reshape(-1, count)
    out = np.empty((len(rows), bins), np.float32)
    _regrid(rows, out)
    return out.reshape(*spectrum.shape[:-1], bins)


@kernel
def _regrid(rows: Samples, out: Samples) -> None:
    """Each bin of the coarser grid goes with the bins of the finer one that are nearest to it."""
    fine, coarse = max(rows.shape[1], out.shape[1]), min(rows.shape[1], out.shape[1])
    ratio = (fine - 1) / (coarse - 1)
    for row in range(len(rows)):
        start = 0
        for k in range(coarse):
            stop = min(int(np.ceil((k + 0.5) * ratio)), fine)
            if rows.shape[1] == coarse:
                for n in range(np.uint64(start), np.uint64(stop)):
                    out[row, n] = rows[row, k]
            else:
                total = np.float32(0)
                for n in range(np.uint64(start), np.uint64(stop)):
                    total += rows[row, n]
                out[row, k] = total / np.float32(stop - start)
            start = stop


def filtered(signal: Samples, taps: Samples) -> Samples:
    """The convolution where the taps lie wholly within the signal, summed over any rows."""
    overlap, length = taps.shape[-1] - 1, signal.shape[-1]
    size = fast_size(min(length, max(4 * overlap, 4096)))
    hop, count = size - overlap, length - overlap
    padded = stretch(np.atleast_2d(signal), 0, -(-count // hop) * hop + overlap)
    spectra = rfft(frames(padded, size, hop))
    spectra *= rfft(taps, size)[..., None, :]
    return irfft(sum(spectra[1:], spectra[0]))[:, overlap:].reshape(-1)[:count]
