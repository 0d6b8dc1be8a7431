"""What least squares has learned, and the memory that stands for audio that is no longer open.

Taps have a row for each loudspeaker. Information and scatter are spectral matrices.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, power, regridded, smoothed, stretch
from ...dsp.spectral_matrix import Factors, diagonal, plus_diagonal, product, quadratic
from ...dsp.statistics import centred_energy, energy
from ...dsp.transform import fast_size, irfft, rfft
from .convolution_operator import ConvolutionOperator, Weights
from .tap_noise import TapNoise

PRIOR_WIDTH = 4.0
"""The prior's variance, over the squared gain that the two signals' levels suggest."""
ROUNDING = 1e-11
"""An error this far under the signal, -110 dB, may be single precision's own."""

# Single precision cannot tell two loudspeakers apart by less than this share of their power at a
# frequency, -50 dB, nor by less than the second share of their mean power.
_DISTINCT, _DISTINCT_MEAN = np.float32(1e-5), np.float32(1e-6)
# A frequency this far under the reference's mean, -80 dB, holds only what the others leak.
_DEEPEST = np.float32(1e-8)
# Leakage is measured over this many bins to either side, and may be this many times as much.
_LEAKAGE_BINS, _LEAKAGE = 16, 1.5


@dataclass(frozen=True)
class Memory:
    """Audio that is no longer open, as a quadratic in the taps around `taps`."""

    taps: Samples
    gradient: Samples
    information: Samples
    """At each frequency, the weighted energy of the reference."""
    scatter: Samples
    """At each frequency, the variance that noise gave to the gradient."""
    curvature: Samples
    """The information's, on the grid that it was measured on. It says how much of that leaked."""
    energies: Samples
    """The reference's and the microphone's, which set the prior, and the residual's."""

    @classmethod
    def empty(cls, loudspeakers: int, taps: int) -> "Memory":
        zeros = np.zeros((loudspeakers, taps), np.float32)
        spectrum = np.zeros((loudspeakers, loudspeakers, _grid(taps) // 2 + 1), np.float32)
        return cls(zeros, zeros, spectrum, spectrum, spectrum, np.zeros(3))

    def moved(self, first: int, stop: int) -> "Memory":
        """For other taps, counted from today's first. Those that it never had were under noise."""
        bins = _grid(stop - first) // 2 + 1
        # A gradient that ended within the window would be a step, which the taps would fit.
        taps = stretch(self.taps, first, stop)
        information, scatter, curvature = (
            regridded(v, bins) for v in (self.information, self.scatter, self.curvature)
        )
        # A bin that stands for several blurs the phase as much again.
        curvature = curvature * np.float32(1 + (bins != self.curvature.shape[2]))
        return Memory(taps, 0 * taps, information, scatter, curvature, self.energies)

    def faded(self, kept: Samples) -> "Memory":
        """With this share of its weight, at each frequency or at all."""
        information, scatter = kept * self.information, kept**2 * self.scatter
        energies = float(kept.mean()) * self.energies
        gradient, curvature = kept.min() * self.gradient, kept * self.curvature
        return Memory(self.taps, gradient, information, scatter, curvature, energies)

    def gradient_at(self, w: Samples) -> Samples:
        if not self.energies.any():
            return self.gradient
        return self.gradient - toeplitz_product(w - self.taps, self.information)


@dataclass(frozen=True)
class Fit:
    """The outcome of one solve. Spectra are on one grid, whose mean is the value for one tap."""

    taps: Samples
    predicted: Samples
    residual: Samples
    """It has no DC offset. Both have a row for each block."""
    samples: int
    """How many it has. The last block is filled up with zeros."""
    weights: Samples
    information: Samples
    """Of the open audio alone."""
    colour: Samples
    """The weighted residual's spectrum, with a mean of 1."""
    ridge: Samples
    memory: Memory
    """What was known before the open audio."""
    noise: float
    """The median power of the residual."""
    microphone: float
    """The power of the open audio."""
    squared_gain: float
    """The microphone's power over the reference's."""
    unsolved: Samples | float = 0.0
    """The gradient that the solve has left, which a later one can take."""

    @cached_property
    def error(self) -> float:
        """The mean power of the residual."""
        return energy(self.residual) / self.samples

    @cached_property
    def precision(self) -> Samples:
        """Of each path, were the others known."""
        return diagonal(self.information) + diagonal(self.memory.information) + self.ridge

    @property
    def peaks(self) -> list[int]:
        """Where each row of the taps is largest."""
        return abs(self.taps).argmax(axis=1).tolist()

    def noise_alone(self, colours: Samples) -> list[TapNoise]:
        """The noise in each path were the others known, given the weighted residual's spectrum.

        That may have a row for each loudspeaker, as they need not play at the same time.
        """
        scatter = diagonal(self.information) * regridded(colours, len(self.ridge))
        scatter += diagonal(self.memory.scatter)
        return self._noises(scatter / self.precision / self.precision, self.precision)

    def noise_jointly(self, colours: Samples) -> list[TapNoise]:
        """The noise in each path as it is, with the others fitted too."""
        scatter = _scattered(self.information, colours) + self.memory.scatter
        information = self.information + self.memory.information
        factors = Factors.of(plus_diagonal(information, self.ridge))
        # The memory may have been measured on a coarser grid, or moved to one since.
        curvatures = _curvature(information), _curvature(self.information) + self.memory.curvature
        cautious = _less_leakage(factors, curvatures, self.ridge)
        variances, precisions = np.empty((2, *self.precision.shape), np.float32)
        for row, own in enumerate(self.precision):
            variances[row] = quadratic(scatter, factors.inverse_column(row)).clip(0)
            # The ridge also brings in the other paths, where it decides between them.
            shared = power(cautious.inverse_column(row) * own).sum(axis=0)
            precisions[row] = own / np.sqrt(shared + np.float32(TINY))
        return self._noises(variances, precisions)

    def _noises(self, variances: Samples, precisions: Samples) -> list[TapNoise]:
        prior = PRIOR_WIDTH * self.squared_gain / self.taps.shape[1]
        return [
            TapNoise(variance + np.float32(ROUNDING * prior), precision, self.ridge, prior)
            for variance, precision in zip(variances, precisions, strict=True)
        ]


def commit(
    operator: ConvolutionOperator, d: Samples, fit: Fit, colours: Samples, blocks: int
) -> Memory:
    """The memory that also holds the first `blocks` blocks of a fit's audio."""
    past, information = fit.memory, fit.information
    samples = blocks * operator.block
    gradient: Samples
    if blocks < operator.blocks:
        weights = fit.weights * (np.arange(operator.blocks) < blocks)
        information = operator.information(weights, _grid(operator.taps))
        gradient = past.gradient_at(fit.taps) + operator.correlate(fit.residual, Weights(weights))
    else:  # At the solution, all the audio together would just balance the ridge.
        gradient = toeplitz_rows(fit.taps, fit.ridge) + fit.unsolved
    return Memory(
        fit.taps,
        gradient,
        past.information + information,
        past.scatter + _scattered(information, colours),
        past.curvature + _curvature(information),
        past.energies
        + np.r_[
            energies_of(operator.x[:, :samples], d[:samples]),
            energy(fit.residual[:blocks]),
        ],
    )


def loading(information: Samples, memory: Memory) -> Samples:
    """The least ridge at each frequency, however little noise there is."""
    played = diagonal(information) + diagonal(memory.information)
    total = played.sum(axis=0)
    others = total - played.max(axis=0)
    return _DISTINCT * others + (_DISTINCT_MEAN * others + _DEEPEST * total).mean()


def _curvature(information: Samples) -> Samples:
    return np.diff(information, 2, prepend=information[..., :1], append=information[..., -1:])


def _less_leakage(factors: Factors, curvatures: tuple[Samples, ...], ridge: Samples) -> Factors:
    """Without the information that only leaks from neighbouring bins.

    A frame blurs a cross-spectrum whose phase turns, so a delayed copy of a signal seems to have
    some content of its own. For the sine window that is an eighth of the second difference.
    """
    rows = factors.mixing.conj()
    leaks = [
        smoothed(np.array([quadratic(c, row) for row in rows]), _LEAKAGE_BINS) for c in curvatures
    ]
    share = (
        np.max(leaks, axis=0) * np.float32(_LEAKAGE / 8) / smoothed(factors.pivots, _LEAKAGE_BINS)
    )
    least = ridge * power(rows).sum(axis=1)
    return Factors(factors.mixing, np.maximum(factors.pivots * (1 - share.clip(0)), least))


def _scattered(information: Samples, colours: Samples) -> Samples:
    """The covariance that noise of these spectra gives to the gradient."""
    levels = np.sqrt(regridded(np.atleast_2d(colours), information.shape[2]))
    return information * (levels[:, None] * levels)


def _grid(taps: int) -> int:
    """The transform size on which Toeplitz matrices of this order are held."""
    return fast_size(2 * taps)


def toeplitz_product(w: Samples, matrix: Samples) -> Samples:
    """The block-Toeplitz matrix that has this spectral matrix, times `w`."""
    return irfft(product(matrix, rfft(w, 2 * matrix.shape[2] - 2)))[:, : w.shape[1]]


def toeplitz_rows(w: Samples, spectrum: Samples) -> Samples:
    """The Toeplitz matrix that has this spectrum, times each row of `w`."""
    return irfft(rfft(w, 2 * len(spectrum) - 2) * spectrum)[..., : w.shape[-1]]


def energies_of(x: Samples, d: Samples) -> Samples:
    return np.array([sum(map(energy, x)), centred_energy(d)])
