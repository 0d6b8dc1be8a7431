"""Short-time spectra, and their bins grouped into bands."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rocket_fft import c2r, r2c
from scipy.fft import next_fast_len

from .arrays import Samples, Spectra
from .compiled import kernel
from .signals import TINY, hann_window, power, regridded, sine_window
from .transform import irfft, rfft

Window = Callable[[int], Samples]

_THIRD_OCTAVE = 2 ** (1 / 3)
_ROUNDING = 1e-14
# The samples in a part. Eight frames fill the processor's vectors.
_AT_ONCE = 2**15


def frame_size(about: float) -> int:
    """A frame of at least this many samples that transforms quickly."""
    return 8 * int(next_fast_len(max(-(-int(about) // 8), 1), real=True))


@kernel
def _cut(rows: Samples, window: Samples, first: int, out: Samples) -> None:
    size = len(window)
    for row in range(len(out)):
        for frame in range(out.shape[1]):
            start = (first + frame - 1) * (size // 2)
            begin, end = max(-start, 0), max(min(rows.shape[1] - start, size), 0)
            out[row, frame, :begin] = out[row, frame, end:] = 0
            for n in range(np.uint64(begin), np.uint64(end)):
                out[row, frame, n] = rows[row, np.uint64(start) + n] * window[n]


def _frame_numbers(signals: Samples, size: int) -> range:
    return range(-(-signals.shape[-1] // (size // 2)) + 1)


def _spectra(signals: Samples, window: Samples, chosen: range) -> Spectra:
    *shape, length = signals.shape
    rows = np.ascontiguousarray(signals, np.float32).reshape(math.prod(shape), length)
    cut = np.empty((len(rows), len(chosen), len(window)), np.float32)
    _cut(rows, window, chosen.start, cut)
    return rfft(cut.reshape(*shape, len(chosen), -1))


def stft(signals: Samples, size: int, window: Window = sine_window) -> Spectra:
    """Half-overlapping frames of a signal, or of each row. Frame k is centred on k * size / 2.

    `istft` undoes the sine window.
    """
    return _spectra(signals, window(size), _frame_numbers(signals, size))


def stft_parts(
    signals: Samples, size: int, window: Window = sine_window, chosen: slice = slice(None)
) -> Iterator[Spectra]:
    """The same a few frames at a time, which stay in the processor's cache."""
    signals, every = (
        np.ascontiguousarray(signals, np.float32),
        _frame_numbers(signals, size)[chosen],
    )
    count = _AT_ONCE // size // 8 * 8 or (4 if size <= _AT_ONCE else 1)
    return (
        _spectra(signals, window(size), every[at : at + count])
        for at in range(0, len(every), count)
    )


def spectrogram(signal: Samples, size: int) -> Samples:
    """The power in each frame and bin, under the Hann window."""
    out, at = np.empty((len(_frame_numbers(signal, size)), size // 2 + 1), np.float32), 0
    for part in stft_parts(signal, size, hann_window):
        power(part, out[at : at + len(part)])
        at += len(part)
    return out


def istft(cells: Spectra, length: int) -> Samples:
    """The first `length` samples of the signal whose frames these are."""
    hop = cells.shape[-1] - 1
    parts = irfft(cells) * sine_window(2 * hop)
    whole = parts[..., 1:, :hop] + parts[..., :-1, hop:]
    return whole.reshape(*cells.shape[:-2], -1)[..., :length]


@kernel
def _blur(spectrum: Spectra, shares: Samples, lags: Samples, axes: NDArray[np.uint64]) -> None:
    """Keep these shares of a spectrum's autocorrelation, in double precision."""
    c2r(spectrum, lags, axes, False, 1 / len(lags), 1)
    for n in range(len(lags)):
        lags[n] *= shares[n]
    r2c(lags, spectrum, axes, True, 1.0, 1)


def cell_power(spectrum: Samples, size: int, window: Window) -> Samples:
    """The power that noise with this spectrum gives each bin of a frame, leakage included."""
    cells = regridded(spectrum, size + 1).astype(complex)
    _blur(cells, _autocorrelation(size, window), np.empty(2 * size), np.zeros(1, np.uint64))
    cells = cells.real[::2]
    return np.maximum(cells, _ROUNDING * cells.max() + TINY).astype(np.float32)


@lru_cache(maxsize=16)
def _autocorrelation(size: int, window: Window) -> Samples:
    return np.fft.irfft(abs(np.fft.rfft(window(size).astype(float), 2 * size)) ** 2)


@kernel
def _band_means(rows: Samples, scale: Samples, widths: NDArray[np.intp], out: Samples) -> None:
    for row in range(len(rows)):
        start = 0
        for band in range(len(widths)):
            total = np.float32(0)
            for k in range(np.uint64(start), np.uint64(start + widths[band])):
                total += rows[row, k] * scale[k]
            out[row, band], start = total / np.float32(widths[band]), start + widths[band]


@dataclass(frozen=True)
class BandGrid:
    """Bands a third of an octave wide, or one bin where that is wider. Bins are the last axis.

    The bin at 0 Hz has no phase, and so half the freedom. It shares a band with the next.
    """

    starts: NDArray[np.intp]
    widths: NDArray[np.intp]

    def mean(self, values: Samples, scale: Samples | float = 1.0) -> Samples:
        """The mean of each band's bins, each times its `scale`."""
        rows = np.ascontiguousarray(values, np.float32).reshape(-1, values.shape[-1])
        out = np.empty((len(rows), len(self.widths)), np.float32)
        _band_means(rows, np.full(rows.shape[1], scale, np.float32), self.widths, out)
        return out.reshape(*values.shape[:-1], len(self.widths))

    def spread(self, values: NDArray) -> NDArray:
        """Each band's value at each of its bins."""
        return values.repeat(self.widths, axis=-1)


@lru_cache(maxsize=32)
def band_grid(size: int) -> BandGrid:
    """The bands of frames of this size."""
    top = size // 2
    edges = np.geomspace(2, top, int(np.log(top / 2) / np.log(_THIRD_OCTAVE)) + 2)
    starts = np.unique(np.r_[0, edges[:-1].round()]).astype(np.intp)
    return BandGrid(starts, np.diff(starts, append=top + 1))
