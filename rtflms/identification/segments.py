"""A stretch of audio as a weighted linear operator on the taps."""

import numpy as np

from ..dsp.compiled import kernel
from ..dsp.signals import TINY, energy, frames, mean, power, power_of_two, smoothed, stretch
from ..dsp.transform import Spectra, fast_size, irfft, rfft
from .result import Samples

BLOCK_S = 0.016
"""Each block of this length has one weight, so a talker costs only the blocks that hold speech."""

# Single precision leaves an error this far under the signal, so no block can count for more.
_CLEANEST = 1e-12
# The noise's spectrum is smoothed this far each way, which still shows rumble and hum.
_COLOUR_HZ = 8.0


@kernel
def _accumulate(e: Spectra, x: Spectra, total: Spectra) -> None:
    for row in range(len(e)):
        for k in range(len(total)):
            total[k] += e[row, k] * x[row, k].conjugate()


class Segments:
    """The audio is cut into overlapping segments, each about twice the filter's length."""

    def __init__(self, x: Samples, d: Samples, taps: int, samplerate: int) -> None:
        self.taps = taps
        self.block = power_of_two(BLOCK_S * samplerate)
        self._overlap = -(-taps // self.block) * self.block
        blocks = max(2 * self._overlap // self.block, 16)
        self.size = self.block * fast_size(128 * blocks) // 128
        self._reach = max(round(_COLOUR_HZ * self.size / samplerate), 4)
        hop = self.size - self._overlap
        segments = -(-len(d) // hop)
        x = stretch(x - mean(x), taps - 1 - self._overlap, taps - 1 + segments * hop)
        self._x = frames(x, self.size, hop)
        self._spectra = rfft(self._x)
        self._d = stretch(d, 0, segments * hop).reshape(segments, -1, self.block)
        # A block of one value is a muted or missing microphone, and says nothing about the path.
        self._heard = (self._d != self._d[:, :, :1]).any(axis=2)
        self._heard.reshape(-1)[len(d) // self.block :] = False
        self.level = level = _variance(self._d[self._heard].reshape(-1))
        self._floor = _CLEANEST * level + TINY

        self.samples = int(self._heard.sum()) * self.block
        self.energies = self.samples * np.array([energy(x) / (len(d) + taps), level])
        self._signals = np.empty(self._x.shape, np.float32)
        self._work = np.empty_like(self._spectra)
        self._weights = np.zeros((segments, self.size // self.block, 1), np.float32)
        self._blocks = self._signals.reshape(segments, -1, self.block)
        self._valid = slice(self._overlap // self.block, None)

    def _predict(self, spectrum: Spectra) -> None:
        irfft(np.multiply(self._spectra, spectrum, out=self._work), self._signals)

    def _weigh_and_transform(self) -> Spectra:
        self._blocks *= self._weights
        return rfft(self._signals, out=self._work)

    def _correlate(self) -> Spectra:
        total = np.zeros(self._work.shape[1], np.complex64)
        _accumulate(self._work, self._spectra, total)
        return total

    def residual(self, w: Samples) -> Samples:
        """The microphone less the prediction, in blocks."""
        self._predict(rfft(w, self.size))
        return self._d - self._blocks[:, self._valid]

    def powers(self, e: Samples) -> Samples:
        """Centre a residual, and return its power in each block."""
        e -= np.float32(_middle(np.einsum("ijk->ij", e)[self._heard]) / self.block)
        return np.einsum("ijk,ijk->ij", e, e) * self._heard / np.float32(self.block)

    def typical(self, powers: Samples, rank: float = 0.5) -> float:
        """The power that this share of the blocks stays under."""
        return max(_middle(powers[self._heard], rank), self._floor)

    def weigh(self, powers: Samples, least: float) -> None:
        """Weigh each block by its noise power, or that of its neighbours if it is more."""
        local = np.maximum(powers, smoothed(powers.reshape(-1), 2).reshape(powers.shape))
        self._weights[:, self._valid, 0] = self._heard / np.maximum(local, least)

    def error(self, powers: Samples) -> float:
        """The weighted sum of squares."""
        return float((self._weights[:, self._valid, 0] * powers).sum()) * self.block

    def gradient(self, e: Samples) -> tuple[Spectra, Samples]:
        """The residual's weighted correlation with the reference, and the residual's colour."""
        self._blocks[:, self._valid] = e
        colour = smoothed(power(self._weigh_and_transform()).sum(axis=0), self._reach)
        return self._correlate(), colour / (colour.mean() + TINY) + np.float32(1e-6)

    def normal(self, spectrum: Spectra) -> Spectra:
        """The reference's weighted covariance matrix, times some taps."""
        self._predict(spectrum)
        self._weigh_and_transform()
        return self._correlate()

    def information(self) -> Samples:
        """The spectrum of the Toeplitz matrix that is nearest to that covariance."""
        # A reference sample counts by the mean weight of the outputs that it reaches.
        reach = self._overlap // self.block
        totals = np.cumsum(self._weights[:, :, 0], axis=1, dtype=np.float64)
        totals = np.concatenate([0 * totals[:, :1], totals, totals[:, -1:].repeat(reach, 1)], 1)
        edges = np.sqrt((totals[:, reach:] - totals[:, :-reach]) / reach).astype(np.float32)
        ramp = np.arange(self.block, dtype=np.float32) / self.block
        np.multiply(np.diff(edges)[:, :, None], ramp, out=self._blocks)
        self._blocks += edges[:, :-1, None]
        self._signals *= self._x
        spectrum = power(rfft(self._signals, out=self._work)).sum(axis=0)
        return smoothed(spectrum, max(self.size // (2 * self.taps), 1))


def _variance(own: Samples) -> float:
    """Of samples that may be overwritten."""
    if not len(own):
        return 0.0
    own -= np.float32(mean(own))
    return energy(own) / len(own)


def _middle(values: Samples, rank: float = 0.5) -> float:
    at = int(rank * len(values))
    return float(np.partition(values, at)[at])
