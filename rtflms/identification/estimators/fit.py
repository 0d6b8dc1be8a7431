"""What least squares has learned, and the memory that stands for audio that is no longer open."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import energy, mean, regridded, stretch
from ...dsp.transform import fast_size, irfft, rfft
from .convolution_operator import ConvolutionOperator, Weights
from .tap_noise import TapNoise

PRIOR_WIDTH = 4.0
"""The prior's variance, over the squared gain that the two signals' levels suggest."""
ROUNDING = 1e-11
"""An error this far under the signal, -110 dB, may be single precision's own."""


@dataclass(frozen=True)
class Memory:
    """Audio that is no longer open, as a quadratic in the taps around `taps`."""

    taps: Samples
    gradient: Samples
    information: Samples
    """At each frequency, the weighted energy of the reference."""
    scatter: Samples
    """At each frequency, the variance that noise gave to the gradient."""
    energies: Samples
    """The reference's and the microphone's, which set the prior, and the residual's."""

    @classmethod
    def empty(cls, taps: int) -> "Memory":
        zeros, spectrum = np.zeros(taps, np.float32), np.zeros(_grid(taps) // 2 + 1, np.float32)
        return cls(zeros, zeros, spectrum, spectrum, np.zeros(3))

    def moved(self, first: int, stop: int) -> "Memory":
        """For other taps, counted from today's first. Those that it never had were under noise."""
        bins = _grid(stop - first) // 2 + 1
        # A gradient that ended within the window would be a step, which the taps would fit.
        taps = stretch(self.taps, first, stop)
        spectra = (regridded(v, bins) for v in (self.information, self.scatter))
        return Memory(taps, 0 * taps, *spectra, self.energies)  # type: ignore[call-arg]

    def gradient_at(self, w: Samples) -> Samples:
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

    @cached_property
    def error(self) -> float:
        """The mean power of the residual."""
        return energy(self.residual.reshape(-1)) / self.samples

    @cached_property
    def precision(self) -> Samples:
        return self.information + self.memory.information + self.ridge

    def tap_noise(self, colour: Samples) -> TapNoise:
        """The noise in the taps, given the spectrum of the weighted residual."""
        scatter = self.information * regridded(colour, len(self.ridge)) + self.memory.scatter
        prior = PRIOR_WIDTH * self.squared_gain / len(self.taps)
        variance = scatter / self.precision / self.precision + np.float32(ROUNDING * prior)
        return TapNoise(variance, self.precision, self.ridge, prior)


def commit(
    operator: ConvolutionOperator, d: Samples, fit: Fit, colour: Samples, blocks: int
) -> Memory:
    """The memory that also holds the first `blocks` blocks of a fit's audio."""
    past, information = fit.memory, fit.information
    samples = blocks * operator.block
    gradient: Samples
    if blocks < operator.blocks:
        weights = fit.weights * (np.arange(operator.blocks) < blocks)
        information = operator.information(weights, _grid(len(fit.taps)))
        gradient = past.gradient_at(fit.taps) + operator.correlate(fit.residual, Weights(weights))
    else:  # At the solution, all the audio together just balances the ridge.
        gradient = toeplitz_product(fit.taps, fit.ridge)
    return Memory(
        fit.taps,
        gradient,
        past.information + information,
        past.scatter + information * regridded(colour, len(information)),
        past.energies
        + np.r_[
            energies_of(operator.x[:samples], d[:samples]),
            energy(fit.residual[:blocks].reshape(-1)),
        ],
    )


def _grid(taps: int) -> int:
    """The transform size on which Toeplitz matrices of this order are held."""
    return fast_size(2 * taps)


def toeplitz_product(w: Samples, spectrum: Samples) -> Samples:
    """The Toeplitz matrix that has this spectrum, times `w`."""
    return irfft(rfft(w, 2 * len(spectrum) - 2) * spectrum)[: len(w)]


def energies_of(x: Samples, d: Samples) -> Samples:
    d = d.reshape(-1)
    return np.array([energy(x), energy(d - np.float32(mean(d))) if len(d) else 0])
