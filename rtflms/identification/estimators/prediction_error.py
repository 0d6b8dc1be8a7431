"""The feedback path of a closed loop, by the prediction-error method.

The reference is the talker's own past, so plain least squares would predict the talker with it.
Here each cell of the residual's spectrogram is weighted by one over the talker's power there, which
whitens the talker. What is left of it is new at every sample, and no earlier reference can fit it.
The talker's model and the taps are estimated in turn.
"""

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, power, power_of_two, regridded, smoothed
from ...dsp.spectral_matrix import cross_spectra, diagonal, plus_diagonal
from ...dsp.spectrogram import istft, stft
from ...dsp.statistics import energy, mean, quantile
from ...dsp.transform import irfft, rfft
from .conjugate_gradients import descend
from .convolution_operator import ConvolutionOperator, Weights
from .fit import Fit, Memory, loading, toeplitz_product, toeplitz_rows
from .least_squares import heard_blocks

# Speech keeps its spectrum for about this long.
_FRAME_S = 0.032
# The talker's model reaches back no further than this, the period of a low voice.
_PITCH_S = 0.012
# Cells this far under the mean, -30 dB, count for no more: they hold what the taps have missed.
_QUIETEST = 1e-3
# In steady noise, the logarithm of the mean of three cells has this variance and this bias.
_LOG_VARIANCE, _LOG_BIAS = 0.6, -0.2
# The model keeps the cepstrum where it has this many times that variance. The rest would fit the
# very noise that it is to weigh, and hold the taps where they are.
_SIGNIFICANT = 6.0
# The model is fitted this many times, with up to this many steps of the taps after each.
_ROUNDS, _MOST_STEPS = 4, 20
# Steps end when what is left to gain is this share of the error that noise gives the taps.
_TOLERANCE = 0.01
# The bias that a talker leaves is measured by how this many parts of the audio disagree.
_PARTS = 8


def solve(
    operator: ConvolutionOperator,
    d: Samples,
    guess: Samples,
    memory: Memory,
    samplerate: int,
    amplifier: int,
) -> Fit | None:
    """Fit the taps to `d`, which is whole blocks. None if either signal is silent.

    A model of the talker that reached back by the `amplifier`'s delay could take the path for it.
    """
    heard = heard_blocks(d.reshape(operator.blocks, -1))
    d = d - np.float32(mean(d))
    energies = np.array([energy(operator.x), energy(d), 0])
    if not (heard.any() and energies[0]):
        return None
    size, order = power_of_two(_FRAME_S * samplerate), min(amplifier, round(_PITCH_S * samplerate))
    reference, microphone, _ = (energies + memory.energies).tolist()
    # A stable loop has a gain under 1, so the path's is under the inverse of the amplifier's.
    squared_gain = microphone / reference
    least = np.full_like(memory.information[0, 0], operator.taps / squared_gain)
    problem, w = _Problem(operator, heard, size), guess
    for _ in range(_ROUNDS):
        e = d - operator.predict(w).reshape(-1)
        problem.whiten(e, order, len(least))
        ridge = least + loading(problem.information, memory)
        gradient = problem.correlate(e) + memory.gradient_at(w) - toeplitz_rows(w, ridge)
        w = w + problem.descend(gradient, plus_diagonal(memory.information, ridge))
    y = operator.predict(w)
    e = (d.reshape(operator.blocks, -1) - y) * heard[:, None]
    noise = quantile(np.mean(e[heard] ** 2, axis=1), 0.5)
    return Fit(
        taps=w,
        predicted=y,
        residual=e,
        samples=len(d),
        weights=heard / np.float32(noise + TINY),
        information=problem.information,
        colour=problem.excess_scatter(e.reshape(-1)),
        ridge=ridge,
        memory=memory,
        noise=noise,
        microphone=energies[1] / len(d),
        squared_gain=squared_gain,
    )


class _Problem:
    """Least squares with a weight W for each cell of a spectrogram."""

    def __init__(self, operator: ConvolutionOperator, heard: NDArray[np.bool_], size: int) -> None:
        self._operator, self._size = operator, size
        self._heard = np.repeat(heard, operator.block).astype(np.float32)
        self._played = stft(operator.x[:, operator.taps - 1 :] * self._heard, size)

    def whiten(self, e: Samples, order: int, bins: int) -> None:
        """Take the weights from a model of this residual that reaches `order` samples back."""
        size = self._size
        cells = smoothed(power(stft(e * self._heard, size)).T, 1).T / np.float32(size / 2)
        cepstra = irfft(np.log(cells + np.float32(_QUIETEST * cells.mean() + TINY)))
        kept = cepstra**2 > _SIGNIFICANT * _LOG_VARIANCE / size
        kept[:, 0], kept[:, order : size - order + 1] = True, False
        self._weights = np.exp(np.float32(_LOG_BIAS) - rfft(cepstra * kept).real)
        # A frame of the reference counts by the weights of the frames that it reaches.
        reach = self._operator.taps // (2 * size)
        later = np.pad(self._weights, ((0, reach), (0, 0)), "edge")[reach:]
        spectrum = cross_spectra(self._played * np.sqrt(smoothed(later.T, reach)).T.copy())
        self.information = regridded(spectrum, bins)

    def correlate(self, e: Samples) -> Samples:
        """Xᵀ W e."""
        return self._correlate(self._weighted(e))

    def descend(self, gradient: Samples, held: Samples) -> Samples:
        """The change of the taps, by conjugate gradients. `held` is what is known already."""

        def product(w: Samples) -> Samples:
            return self.correlate(self._operator.predict(w).reshape(-1)) + toeplitz_product(w, held)

        enough = _TOLERANCE * gradient.size
        return descend(product, gradient, held + self.information, _MOST_STEPS, lambda _: enough)

    def excess_scatter(self, e: Samples) -> Samples:
        """At each frequency, the variance of the gradient over what a white talker would give."""
        weighted, played = self._weighted(e), diagonal(self.information).sum(axis=0)
        part = np.arange(len(e)) * _PARTS // len(e)
        gradients = np.array([self._correlate(weighted * (part == k)) for k in range(_PARTS)])
        scatter = power(rfft(gradients, 2 * len(played) - 2)).sum(axis=(0, 1)) / self._operator.taps
        excess = scatter * (_PARTS / (_PARTS - 1)) / (played + np.float32(TINY))
        return np.maximum(smoothed(excess, len(played) // self._size), 1)

    def _weighted(self, e: Samples) -> Samples:
        return istft(stft(e * self._heard, self._size) * self._weights, len(e))

    def _correlate(self, weighted: Samples) -> Samples:
        return self._operator.correlate(weighted, Weights(self._heard[:: self._operator.block]))
