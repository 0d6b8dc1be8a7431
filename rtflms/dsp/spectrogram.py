"""Short-time spectra, and their bins grouped into bands."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from .arrays import Samples, Spectra
from .signals import TINY, frames, regridded, sine_window, stretch
from .transform import irfft, rfft

Window = Callable[[int], Samples]

_THIRD_OCTAVE = 2 ** (1 / 3)
_ROUNDING = 1e-14


def frame_size(about: float) -> int:
    """A frame of at least this many samples that transforms quickly."""
    return 8 * int(next_fast_len(max(-(-int(about) // 8), 1), real=True))


def stft(signals: Samples, size: int, window: Samples | None = None) -> Spectra:
    """Half-overlapping frames of a signal, or of each row. Frame k is centred on k * size / 2.

    The window is the sine window unless one is given, so that `istft` undoes it.
    """
    hop, window = size // 2, sine_window(size) if window is None else window
    padded = stretch(signals, -hop, (-(-signals.shape[-1] // hop) + 1) * hop)
    return rfft(frames(padded, size, hop) * window)


def istft(cells: Spectra, length: int) -> Samples:
    """The first `length` samples of the signal whose frames these are."""
    hop = cells.shape[-1] - 1
    parts = irfft(cells) * sine_window(2 * hop)
    whole = parts[..., 1:, :hop] + parts[..., :-1, hop:]
    return whole.reshape(*cells.shape[:-2], -1)[..., :length]


def cell_power(spectrum: Samples, size: int, window: Window) -> Samples:
    """The power that noise with this spectrum gives each bin of a frame, leakage included."""
    lags = np.fft.irfft(regridded(spectrum, size + 1).astype(float))
    cells = np.fft.rfft(lags * _autocorrelation(size, window)).real[::2]
    return np.maximum(cells, _ROUNDING * cells.max() + TINY).astype(np.float32)


@lru_cache(maxsize=16)
def _autocorrelation(size: int, window: Window) -> Samples:
    return np.fft.irfft(abs(np.fft.rfft(window(size).astype(float), 2 * size)) ** 2)


@dataclass(frozen=True)
class BandGrid:
    """Bands a third of an octave wide, or one bin where that is wider. Bins are the last axis.

    The bin at 0 Hz has no phase, and so half the freedom. It shares a band with the next.
    """

    starts: NDArray[np.intp]
    widths: NDArray[np.intp]

    def mean(self, values: Samples) -> Samples:
        """The mean of each band's bins."""
        return np.add.reduceat(values, self.starts, axis=-1) / self.widths.astype(np.float32)

    def spread(self, values: NDArray) -> NDArray:
        """Each band's value at each of its bins."""
        return np.repeat(values, self.widths, axis=-1)


@lru_cache(maxsize=32)
def band_grid(size: int) -> BandGrid:
    """The bands of frames of this size."""
    top = size // 2
    edges = np.geomspace(2, top, int(np.log(top / 2) / np.log(_THIRD_OCTAVE)) + 2)
    starts = np.unique(np.r_[0, edges[:-1].round()]).astype(np.intp)
    return BandGrid(starts, np.diff(starts, append=top + 1))
