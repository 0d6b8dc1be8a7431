"""A stretch of the reference as a linear operator X on the taps, applied by overlap-save.

The reference and the taps have a row for each loudspeaker, and their echoes add.
"""

from copy import copy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples, Spectra
from ...dsp.compiled import kernel
from ...dsp.signals import centred, frames, power, regridded, smoothed, stretch
from ...dsp.spectral_matrix import cross_spectra, welch
from ...dsp.transform import fast_size, irfft, rfft

# Longer segments waste less on their overlap, and shorter ones stay in the processor's cache.
_SEGMENT_LENGTHS, _LEAST_SEGMENT = 3, 2048


@kernel
def _multiply(x: Spectra, w: Spectra, out: Spectra) -> None:
    for row in range(len(out)):
        for k in range(out.shape[1]):
            out[row, k] = x[0, row, k] * w[0, k]
        for i in range(1, len(x)):
            for k in range(out.shape[1]):
                out[row, k] += x[i, row, k] * w[i, k]


@kernel
def _accumulate(e: Spectra, x: Spectra, total: Spectra) -> None:
    for row in range(len(e)):
        for i in range(len(x)):
            for k in range(e.shape[1]):
                total[i, k] += e[row, k] * x[i, row, k].conjugate()


@kernel
def _weigh(signals: Samples, weights: Samples, block: int, overlap: int) -> None:
    """Take the weighted mean out of the segments' outputs, weigh them, and clear the rest."""
    total = weight = 0.0
    for row in range(len(weights)):
        for j in range(weights.shape[1]):
            part, level = signals[row, overlap + j * block :][:block], np.float32(0)
            for n in range(block):
                level += part[n]
            total, weight = total + weights[row, j] * level, weight + weights[row, j] * block
    offset = np.float32(total / (weight + 1e-300))
    for row in range(len(weights)):
        for n in range(overlap):
            signals[row, n] = 0
        for j in range(weights.shape[1]):
            part, scale = signals[row, overlap + j * block :][:block], weights[row, j]
            for n in range(block):
                part[n] = (part[n] - offset) * scale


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
        size = fast_size(-(-blocks // rows) * block + taps)
        self._per_row = (size - taps) // block
        hop = self._per_row * block
        self._overlap, rows = size - hop, -(-blocks // self._per_row)
        padded = stretch(self.x, taps - 1 - self._overlap, taps - 1 + rows * hop)
        self._spectra = rfft(frames(padded, size, hop))
        self._first = 0
        self._make_room()

    def part(self, first: int, taps: int) -> "ConvolutionOperator":
        """For this many of the taps from `first` on. It shares the reference's spectra."""
        part = copy(self)
        part.x = self.x[:, self.taps - first - taps : self.x.shape[1] - first]
        part.taps, part._first = taps, self._first + first
        part._make_room()
        return part

    def predict(self, w: Samples) -> Samples:
        """X w, with a row for each block."""
        self._convolve(w)
        return self._signals[:, self._overlap :].copy().reshape(-1, self.block)[: self.blocks]

    def correlate(self, e: Samples, weights: Weights) -> Samples:
        """Xᵀ W e."""
        outputs = self._signals[:, self._overlap :]
        outputs[:] = stretch(e.reshape(-1), 0, outputs.size).reshape(outputs.shape)
        return self._correlate(weights)

    def normal(self, w: Samples, weights: Weights) -> Samples:
        """Xᵀ W X w."""
        self._convolve(w)
        return self._correlate(weights)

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

    def _make_room(self) -> None:
        self._work = np.empty_like(self._spectra[0])
        self._signals = np.empty((len(self._work), 2 * self._work.shape[1] - 2), np.float32)

    def _convolve(self, w: Samples) -> None:
        padded = stretch(w, -self._first, self._signals.shape[1] - self._first)
        _multiply(self._spectra, rfft(padded), self._work)
        irfft(self._work, self._signals)

    def _correlate(self, weights: Weights) -> Samples:
        rows = stretch(weights.blocks, 0, len(self._signals) * self._per_row).reshape(
            -1, self._per_row
        )
        row, at = np.divmod(weights.holes, self._per_row * self.block)
        self._signals[row, self._overlap + at] = 0
        _weigh(self._signals, rows, self.block, self._overlap)
        total = np.zeros(self._spectra.shape[::2], np.complex64)
        _accumulate(rfft(self._signals, out=self._work), self._spectra, total)
        return irfft(total)[:, self._first : self._first + self.taps]
