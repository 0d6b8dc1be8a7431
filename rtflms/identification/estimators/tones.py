"""Hum and whines: steady tones in a residual, which the taps would otherwise try to fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...dsp.arrays import Samples
from ...dsp.compiled import inner, kernel
from ...dsp.signals import TINY, frames, hann_window, power, smoothed, stretch
from ...dsp.statistics import centred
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

Phasors = NDArray[np.complex128]


@inner
def _waves(omega: float, size: int) -> tuple[Samples, complex]:
    """A block of the cosine and of the sine, and the turn from one block to the next."""
    waves, step, turn = np.empty((2, size), np.float32), np.exp(1j * omega), 1 + 0j
    for n in range(size):
        waves[0, n], waves[1, n], turn = turn.real, turn.imag, turn * step
    return waves, turn


@kernel
def _phasors(e: Samples, omega: float) -> Phasors:
    """Each block's content at this frequency, with time counted from the first."""
    (waves, step), turn, out = _waves(omega, e.shape[1]), 1 + 0j, np.empty(len(e), np.complex128)
    for block in range(len(e)):
        re = im = np.float32(0)
        for n in range(e.shape[1]):
            re, im = re + e[block, n] * waves[0, n], im + e[block, n] * waves[1, n]
        out[block], turn = (complex(re, im) * turn).conjugate(), turn * step
    return out


@kernel
def _subtract(e: Samples, omega: float, phasors: Phasors) -> None:
    (waves, step), turn = _waves(omega, e.shape[1]), 2 / e.shape[1] + 0j
    for block in range(len(e)):
        level, turn = phasors[block] * turn, turn * step
        re, im = np.float32(level.real), np.float32(level.imag)
        for n in range(e.shape[1]):
            e[block, n] -= re * waves[0, n] - im * waves[1, n]


def _wandering(phasors: Phasors, counted: Samples) -> Phasors:
    """A tone's slowly wandering level and phase in each block. Where it is hidden, their mean."""
    parts = np.array([phasors.real * counted, phasors.imag * counted, counted], np.float32)
    means = parts.sum(axis=1, keepdims=True) / len(counted)
    re, im, total = smoothed(parts, _WANDER_BLOCKS) + 0.1 * means
    return (re + np.complex128(1j) * im) / (total + np.float32(TINY))


@dataclass(frozen=True)
class Tone:
    omega: float
    """In radians a sample."""
    visible: Samples
    """How well each block shows it."""

    def remove(self, e: Samples, weights: Samples) -> None:
        """Take it out of the blocks `e`."""
        levels = _wandering(_phasors(e, self.omega), weights * self.visible)
        _subtract(e, self.omega, levels * (weights > 0))


def find_tones(
    e: Samples,
    weights: Samples,
    operator: ConvolutionOperator | None = None,
    spectrum: Samples | None = None,
) -> list[Tone]:
    """The spectral lines that hold steady in the blocks `e`, a residual of any `operator`.

    `spectrum` is their `weighted_spectrum`, if that is at hand.
    """
    blocks, size = e.shape
    lines, tones = _lines(weighted_spectrum(e, weights) if spectrum is None else spectrum), []
    length = fft.next_fast_len(16 * blocks)
    played = _played(operator) if operator and lines else None
    for omega in lines:
        visible = np.ones(blocks, np.float32) if played is None else _visible(played, omega, blocks)
        counted = weights * visible
        shares = counted / (counted.max() + np.float32(TINY))
        turning = power(fft.fft((_phasors(e, omega) * shares).astype(np.complex64), length))
        omega += 2 * np.pi * ((int(turning.argmax()) / length + 0.5) % 1 - 0.5) / size
        phasors = _phasors(e, omega)
        levels = _wandering(phasors, counted)
        scatter = counted @ abs(phasors - levels) ** 2 / min(blocks, 2 * _WANDER_BLOCKS)
        if counted @ abs(levels) ** 2 > _STEADY * scatter:
            tones.append(Tone(omega, visible))
    return tones


def weighted_spectrum(e: Samples, weights: Samples) -> Samples:
    """The power spectrum of the blocks `e`, each taken over its noise."""
    size = e.shape[1] * min(_SPECTRUM_BLOCKS, max(len(e) // 4, 1))
    cut = frames((e * np.sqrt(weights)[:, None]).reshape(-1), size, size)
    cut *= hann_window(size)
    return power(rfft(cut)).sum(axis=0)


def line_share(signal: Samples, lines: int = _MOST_TONES) -> float:
    """The share of a signal's energy that this many spectral lines could hold."""
    spectrum = power(rfft(centred(signal) * hann_window(len(signal)), fast_size(len(signal))))
    bins = min(_AROUND_BINS * lines, len(spectrum))
    return float(np.partition(spectrum, -bins)[-bins:].sum() / (spectrum.sum() + TINY))


def _lines(spectrum: Samples) -> list[float]:
    """The frequencies that stand out of a power spectrum, in radians a sample, loudest first."""
    inner, around = spectrum[1:-1], smoothed(spectrum, _AROUND_BINS)[1:-1]
    tops = (inner > np.maximum(spectrum[:-2], spectrum[2:])) & (inner > _LINE * around)
    bins = 1 + np.flatnonzero(tops)
    return (bins[np.argsort(-spectrum[bins])[:_MOST_TONES]] * np.pi / (len(spectrum) - 1)).tolist()


def _played(operator: ConvolutionOperator) -> Samples:
    """By loudspeaker, the reference's blocks, from the first that the taps reach back to."""
    before = -(-operator.taps // operator.block) * operator.block
    x = stretch(operator.x, operator.taps - 1 - before, operator.x.shape[1])
    return x.reshape(len(x), -1, operator.block)


def _visible(played: Samples, omega: float, blocks: int) -> Samples:
    """Less for the last so many blocks, where their taps reach back to this frequency."""
    reach, phasors = played.shape[1] - blocks, np.array([_phasors(row, omega) for row in played])
    heard = (smoothed(np.concatenate([phasors.real, phasors.imag]), _AROUND_BINS) ** 2).sum(axis=0)
    heard = smoothed(heard, reach // 2 + 1)[reach - reach // 2 :][:blocks]
    most = float(heard.max())
    return (1 - heard / (most + TINY)) ** 8 + (_ABSORBED + float(heard.min() > 0.03 * most))
