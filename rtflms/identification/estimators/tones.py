"""Hum and whines: steady tones in a residual, which the taps would otherwise try to fit."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from ...dsp.signals import TINY, frames, hann_window, power, smoothed, stretch
from ...dsp.transform import fast_size, rfft
from .convolution_operator import ConvolutionOperator

# Frames of this many blocks resolve hum to 2 Hz.
_SPECTRUM_BLOCKS = 32
# A line has this many times the mean power of the bins around it, itself included.
_LINE, _AROUND_BINS = 5.0, 8
# A tone's level and phase may wander over this many blocks, two seconds, to either side.
_WANDER_BLOCKS = 128
# A line is a tone if its steady part has this many times the power that noise would give it.
_STEADY = 20.0
_MOST_TONES = 12
# What a block counts for while the taps can take up the tone, as when a sweep passes it.
_ABSORBED = 1e-3


@kernel
def _demodulate(e: Samples, waves: Samples, out: Samples) -> None:
    for block in range(len(e)):
        re = im = np.float32(0)
        for n in range(e.shape[1]):
            re, im = re + e[block, n] * waves[0, n], im - e[block, n] * waves[1, n]
        out[block, 0], out[block, 1] = re, im


@kernel
def _subtract(e: Samples, waves: Samples, levels: Samples) -> None:
    for block in range(len(e)):
        re, im = levels[block, 0], levels[block, 1]
        for n in range(e.shape[1]):
            e[block, n] -= re * waves[0, n] - im * waves[1, n]


@dataclass(frozen=True)
class Tone:
    omega: float
    """In radians a sample."""
    visible: Samples
    """How well each block shows it."""

    def levels(self, phasors: np.ndarray, weights: Samples) -> np.ndarray:
        """Its slowly wandering level and phase in each block. Where it is hidden, their mean."""
        parts = np.array([phasors.real, phasors.imag, np.ones(len(phasors))]) * (
            weights * self.visible
        )
        parts = smoothed(parts, _WANDER_BLOCKS) + 0.1 * parts.mean(axis=1, keepdims=True)
        return (parts[0] + 1j * parts[1]) / (parts[2] + TINY)

    def remove(self, e: Samples, weights: Samples) -> None:
        """Take it out of the blocks `e`."""
        blocks, size = e.shape
        levels = self.levels(_phasors(e, self.omega), weights) * (2 / size) * (weights > 0)
        levels = (levels * np.exp(1j * self.omega * size * np.arange(blocks))).astype(np.complex64)
        _subtract(e, _waves(self.omega, size), levels.view(np.float32).reshape(-1, 2))


def find_tones(
    e: Samples, weights: Samples, operator: ConvolutionOperator | None = None
) -> list[Tone]:
    """The spectral lines that hold steady in the blocks `e`, a residual of any `operator`."""
    blocks, size = e.shape
    length, tones = fft.next_fast_len(16 * blocks), []
    for omega in _lines(weighted_spectrum(e, weights)):
        visible = _visible(operator, omega) if operator else np.ones(blocks)
        turning = abs(fft.fft(_phasors(e, omega) * weights * visible, length))
        tone = Tone(omega + 2 * np.pi * fft.fftfreq(length)[np.argmax(turning)] / size, visible)
        phasors, counted = _phasors(e, tone.omega), weights * visible
        levels = tone.levels(phasors, weights)
        scatter = counted @ abs(phasors - levels) ** 2 / min(blocks, 2 * _WANDER_BLOCKS)
        if counted @ abs(levels) ** 2 > _STEADY * scatter:
            tones.append(tone)
    return tones


def weighted_spectrum(e: Samples, weights: Samples) -> Samples:
    """The power spectrum of the blocks `e`, each taken over its noise."""
    size = e.shape[1] * min(_SPECTRUM_BLOCKS, max(len(e) // 4, 1))
    whitened = (e * np.sqrt(weights)[:, None]).reshape(-1)
    return power(rfft(frames(whitened, size, size) * hann_window(size))).sum(axis=0)


def line_share(signal: Samples, lines: int = _MOST_TONES) -> float:
    """The share of a signal's energy that this many spectral lines could hold."""
    spectrum = power(
        rfft((signal - signal.mean()) * hann_window(len(signal)), fast_size(len(signal)))
    )
    bins = min(_AROUND_BINS * lines, len(spectrum))
    return float(np.partition(spectrum, -bins)[-bins:].sum() / (spectrum.sum() + TINY))


def _lines(spectrum: Samples) -> list[float]:
    """The frequencies that stand out of a power spectrum, in radians a sample, loudest first."""
    inner, around = spectrum[1:-1], smoothed(spectrum, _AROUND_BINS)[1:-1]
    tops = (inner > np.maximum(spectrum[:-2], spectrum[2:])) & (inner > _LINE * around)
    bins = 1 + np.flatnonzero(tops)
    return (bins[np.argsort(-spectrum[bins])[:_MOST_TONES]] * np.pi / (len(spectrum) - 1)).tolist()


def _visible(operator: ConvolutionOperator, omega: float) -> Samples:
    """Less for the blocks whose taps reach back to this frequency in the reference."""
    reach = -(-operator.taps // operator.block)
    x = stretch(operator.x, operator.taps - 1 - reach * operator.block, operator.x.shape[1])
    phasors = np.array([_phasors(row.reshape(-1, operator.block), omega) for row in x])
    heard = (smoothed(np.r_[phasors.real, phasors.imag], _AROUND_BINS) ** 2).sum(axis=0)
    heard = smoothed(heard, reach // 2 + 1)[reach - reach // 2 :][: operator.blocks]
    return (1 - heard / (heard.max() + TINY)) ** 8 + _ABSORBED + (heard.min() > 0.03 * heard.max())


def _waves(omega: float, size: int) -> Samples:
    angles = omega * np.arange(size)
    return np.array([np.cos(angles), np.sin(angles)], np.float32)


def _phasors(e: Samples, omega: float) -> np.ndarray:
    """Each block's content at this frequency, with time counted from the first."""
    out = np.empty((len(e), 2), np.float32)
    _demodulate(e, _waves(omega, e.shape[1]), out)
    return out.view(np.complex64)[:, 0] * np.exp(-1j * omega * e.shape[1] * np.arange(len(e)))
