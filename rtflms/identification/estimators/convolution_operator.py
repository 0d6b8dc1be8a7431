"""A stretch of the reference as a linear operator X on the taps, applied by overlap-save.

The reference and the taps have a row for each loudspeaker, and their echoes add.
"""

from copy import copy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples, Spectra
from ...dsp.compiled import kernel
from ...dsp.signals import frames, power, regridded, smoothed, stretch
from ...dsp.spectral_matrix import cross_spectra, welch
from ...dsp.statistics import centred
from ...dsp.transform import fast_size, irfft, rfft

# Longer segments waste less on their overlap, and shorter ones stay in the processor's cache.
_SEGMENT_LENGTHS, _LEAST_SEGMENT = 2, 2048
# The samples that are transformed together.
_AT_ONCE = 2**17


@kernel
def _multiply(x: Spectra, first: int, w: Spectra, out: Spectra) -> None:
    for row in range(len(out)):
        for k in range(out.shape[1]):
            out[row, k] = x[0, first + row, k] * w[0, k]
        for i in range(1, len(x)):
            for k in range(out.shape[1]):
                out[row, k] += x[i, first + row, k] * w[i, k]


@kernel
def _accumulate(e: Spectra, x: Spectra, first: int, total: Spectra) -> None:
    for row in range(len(e)):
        for i in range(len(x)):
            for k in range(e.shape[1]):
                total[i, k] += e[row, k] * x[i, first + row, k].conjugate()


@kernel
def _weigh(signals: Samples, weights: Samples, block: int, overlap: int) -> None:
    """Take the weighted mean out of the segments' outputs, weigh them, and clear the rest."""
    total, weight, per_row = 0.0, 0.0, (signals.shape[1] - overlap) // block
    for j in range(len(weights)):
        row, start, level = j // per_row, overlap + j % per_row * block, np.float32(0)
        for n in range(np.uint64(start), np.uint64(start + block)):
            level += signals[row, n]
        total, weight = total + weights[j] * level, weight + weights[j] * block
    offset = np.float32(total / (weight + 1e-300))
    for row in range(len(signals)):
        for n in range(overlap):
            signals[row, n] = 0
        for j in range(per_row):
            start, at = overlap + j * block, row * per_row + j
            scale = weights[at] if at < len(weights) else np.float32(0)
            for n in range(np.uint64(start), np.uint64(start + block)):
                signals[row, n] = (signals[row, n] - offset) * scale


@dataclass(frozen=True)
class Weights:
    """The diagonal of W."""

    blocks: Samples
    holes: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    """Single outputs that have no weight at all."""


class ConvolutionOperator:
    """Outputs come in `blocks` blocks, each with one weight. `x` starts `taps - 1` before them.

    The products with Xᵀ leave out the outputs' weighted mean, so a DC offset is fitted for free.
    """

    def __init__(self, x: Samples, taps: int, blocks: int, block: int) -> None:
        self.taps, self.blocks, self.block = taps, blocks, block
        self.x = centred(x)
        rows = -(-blocks * block // max(_SEGMENT_LENGTHS * taps, _LEAST_SEGMENT))
        rows += -rows % 4 * (rows > 2)  # Rows are transformed four at a time.
        size = fast_size(-(-blocks // rows) * block + taps)
        self._per_row = (size - taps) // block
        hop = self._per_row * block
        self._overlap, rows = size - hop, -(-blocks // self._per_row)
        padded = stretch(self.x, taps - 1 - self._overlap, taps - 1 + rows * hop)
        self._spectra = rfft(frames(padded, size, hop))
        self._first, self._size = 0, size

    def part(self, first: int, taps: int) -> "ConvolutionOperator":
        """For this many of the taps from `first` on. It shares the reference's spectra."""
        part = copy(self)
        part.x = self.x[:, self.taps - first - taps : self.x.shape[1] - first]
        part.taps, part._first = taps, self._first + first
        return part

    def predict(self, w: Samples) -> Samples:
        """X w, with a row for each block."""
        return self._convolve(w)[:, self._overlap :].copy().reshape(-1, self.block)[: self.blocks]

    def correlate(self, e: Samples, weights: Weights) -> Samples:
        """Xᵀ W e."""
        signals = np.empty((self._spectra.shape[1], self._size), np.float32)
        outputs = signals[:, self._overlap :]
        outputs[:] = stretch(e.reshape(-1), 0, outputs.size).reshape(outputs.shape)
        return self._correlate(signals, weights)

    def normal(self, w: Samples, weights: Weights) -> Samples:
        """Xᵀ W X w."""
        return self._correlate(self._convolve(w), weights)

    def information(self, weights: Samples, size: int) -> Samples:
        """The spectral matrix of the block-Toeplitz one nearest to Xᵀ W X, by Welch's method."""
        # A sample of the reference counts by the mean weight of the outputs that it reaches.
        reach = -(-self.taps // self.block) // 2
        padded = stretch(weights, -3 * reach - 2, self.blocks + 3 * reach + 2)
        gains = np.sqrt(smoothed(padded, reach))
        gain = np.diff(gains)[:, None] * (np.arange(self.block, dtype=np.float32) / self.block)
        gain += gains[:-1, None]
        first = (3 * reach + 1) * self.block + self.block // 2 - self.taps // 2
        return welch(self.x * gain.reshape(-1)[first:][: self.x.shape[1]], size)

    def newest(self, weights: Samples, size: int) -> Samples:
        """What the first tap knows beyond `information`, as only it has met the last samples."""
        last = weights[-(self.taps // self.block + 1) :].repeat(self.block)[-self.taps :]
        unmet = np.arange(self.taps - len(last), self.taps, dtype=np.float32) / self.taps
        return cross_spectra(rfft(self.x[:, None, -len(last) :] * np.sqrt(last * unmet), size))

    def divide(self, y: Samples, ridge: Samples) -> Samples:
        """Taps that predict the outputs `y`, by spectral division with this ridge."""
        size = fast_size(self.x.shape[1])
        heard = rfft(stretch(y.reshape(-1), 1 - self.taps, size + 1 - self.taps))
        played = rfft(centred(self.x), size)  # Any DC that is left would be divided by itself.
        divisor = power(played) + regridded(ridge, len(heard))
        np.conjugate(played, out=played)
        played *= heard
        played /= divisor
        return irfft(played)[:, : self.taps]

    def _batches(self) -> list[slice]:
        """The segments, in as many at a time as stay in the processor's cache."""
        count = _AT_ONCE // self._size // 4 * 4 or 1
        return [slice(at, at + count) for at in range(0, self._spectra.shape[1], count)]

    def _convolve(self, w: Samples) -> Samples:
        """Every segment's outputs, after its overlap."""
        response = rfft(stretch(w, -self._first, self._size - self._first))
        signals = np.empty((self._spectra.shape[1], self._size), np.float32)
        for rows in self._batches():
            spectra = np.empty_like(self._spectra[0, rows])
            _multiply(self._spectra, rows.start, response, spectra)
            irfft(spectra, signals[rows])
        return signals

    def _correlate(self, signals: Samples, weights: Weights) -> Samples:
        if len(weights.holes):
            row, at = np.divmod(weights.holes, self._per_row * self.block)
            signals[row, self._overlap + at] = 0
        _weigh(signals, weights.blocks, self.block, self._overlap)
        total = np.zeros(self._spectra.shape[::2], np.complex64)
        for rows in self._batches():
            _accumulate(rfft(signals[rows]), self._spectra, rows.start, total)
        return irfft(total)[:, self._first : self._first + self.taps]
