"""Cutting, measuring and filtering single-precision signals."""

from functools import lru_cache

import numpy as np

from .arrays import Samples
from .compiled import inner, kernel
from .transform import Spectra, fast_size, irfft, rfft

TINY = 1e-30
"""Keeps a quotient of powers finite, and is far below any signal."""

# Sums are in single precision over this many samples, and in double beyond.
_RUN = 2048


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
    return sine_window.__wrapped__(size) ** 2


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
def _dot(a: Samples, b: Samples) -> float:
    total = 0.0
    for first in range(0, len(a), _RUN):
        part = np.float32(0)
        for n in range(np.uint64(first), np.uint64(min(first + _RUN, len(a)))):
            part += a[n] * b[n]
        total += float(part)
    return total


@inner
def _around(signal: Samples, offset: np.float32) -> tuple[float, float]:
    total = squares = 0.0
    for first in range(0, len(signal), _RUN):
        part = part_squares = np.float32(0)
        for n in range(np.uint64(first), np.uint64(min(first + _RUN, len(signal)))):
            value = signal[n] - offset
            part, part_squares = part + value, part_squares + value * value
        total, squares = total + float(part), squares + float(part_squares)
    return total / max(len(signal), 1), squares


@kernel
def _moments(signal: Samples, centre: bool) -> tuple[float, float]:
    """The mean, and the sum of squares around it or around zero."""
    offset, squares = _around(signal, np.float32(0))
    return offset, _around(signal, np.float32(offset))[1] if centre else squares


def _flat(values: Samples) -> Samples:
    return np.ascontiguousarray(values, np.float32).ravel()


def energy(signal: Samples) -> float:
    """The sum of squares, over all rows."""
    return _moments(_flat(signal), False)[1]


def centred_energy(signal: Samples) -> float:
    """The same around the mean."""
    return _moments(_flat(signal), True)[1]


def dot(a: Samples, b: Samples) -> float:
    """The sum of products. BLAS is left out, as its threads would spin beside the audio."""
    return _dot(_flat(a), _flat(b))


def mean(signal: Samples) -> float:
    """Over all rows, and 0 if there is nothing."""
    return _moments(_flat(signal), False)[0]


def centred(signals: Samples) -> Samples:
    """A signal, or each row, less its mean."""
    means = np.array([*map(mean, signals.reshape(-1, signals.shape[-1]))], np.float32)
    return signals - means.reshape(*signals.shape[:-1], 1)


@kernel
def _first_beyond(signal: Samples, centre: float, least: float, step: int) -> int:
    for count in range(len(signal)):
        if abs(signal[count if step > 0 else -1 - count] - centre) >= least:
            return count
    return 0


def loud_part(signal: Samples, share: float, centres: tuple[float, float] = (0.0, 0.0)) -> range:
    """From the first to the last sample that has this share of the peak.

    Each end may have its own level for silence, and the peak is measured from the first.
    """
    signal, (first, last) = _flat(signal), centres
    least = share * max(float(signal.max()) - first, first - float(signal.min()))
    start, after = _first_beyond(signal, first, least, 1), _first_beyond(signal, last, least, -1)
    return range(start, len(signal) - after)


def significant_dc(signal: Samples) -> float:
    """The signal's DC offset, unless it could be only the lowest frequencies passing by."""
    offset = mean(signal)
    return offset if signal.size * offset**2 > 0.25 * centred_energy(signal) else 0.0


def quantile(values: Samples, share: float) -> float:
    """The value that this share of them stays under, in a tenth of the time that NumPy's takes."""
    at = int(share * len(values))
    ranked = values.copy()
    ranked.partition(at)
    return float(ranked[at])


def medians(rows: Samples) -> Samples:
    """Each column's. A sort uses the processor's vectors, and NumPy's median does not."""
    ranked = np.sort(rows, axis=0)
    return (ranked[(len(rows) - 1) // 2] + ranked[len(rows) // 2]) / 2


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
