"""How much later than predicted the microphone is, to a small fraction of a sample."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..dsp.compiled import kernel
from ..dsp.signals import TINY, frames, mean, power_of_two, sine_window
from ..dsp.transform import Spectra, irfft, rfft
from .result import Samples

FRAME_S = 0.032
STRETCH_FRAMES = 4
MOST_STRETCHES = 16

# Noise is judged in bands of this many bins, and anew in every frame.
_BAND_BINS = 8


@dataclass(frozen=True)
class Timings:
    """Measurements of lateness, in samples."""

    at: NDArray[np.float64]
    late: NDArray[np.float64]
    weight: NDArray[np.float64]
    """One over each measurement's variance."""


@kernel
def _gather(y: Spectra, e: Spectra, cross: Spectra) -> None:
    """Sum the microphone's cross-spectrum with the prediction over each stretch, over the noise."""
    per_stretch = len(y) // len(cross)
    for frame in range(len(y)):
        stretch = np.uint64(frame // per_stretch)
        for band in range(y.shape[1] // _BAND_BINS):
            noise = np.float32(1e-30)
            for n in range(_BAND_BINS):
                a, b = e[frame, band * _BAND_BINS + n], y[frame, band * _BAND_BINS + n]
                noise += a.real * a.real + a.imag * a.imag
                noise += np.float32(1e-6) * (b.real * b.real + b.imag * b.imag)
            scale = np.float32(_BAND_BINS) / noise
            for n in range(_BAND_BINS):
                k = band * _BAND_BINS + n
                product = (y[frame, k] + e[frame, k]) * y[frame, k].conjugate()
                cross[stretch, k] += np.complex64(
                    complex(product.real * scale, product.imag * scale)
                )


def climb(cross: Spectra, late: Samples) -> tuple[Samples, Samples]:
    """Newton steps to the top of each correlation, and its curvature there."""
    omega = np.linspace(0, np.pi, cross.shape[-1], dtype=np.float32)
    for _ in range(2):
        angle = late[:, None] * omega
        cos, sin = np.cos(angle), np.sin(angle)
        slope = np.einsum("ij,j->i", cross.imag * cos + cross.real * sin, omega)
        curve = np.einsum("ij,j->i", cross.real * cos - cross.imag * sin, omega**2)
        late = late - np.clip(slope / np.maximum(curve, TINY), -0.5, 0.5)
    return late, np.maximum(curve, 0)


def _as_learned(at: NDArray[np.float64], cross: Spectra) -> NDArray[np.float64]:
    """Each stretch's time, counted from when its own frequencies were learned, on average.

    The taps take up whatever lag a frequency had when it came. So a sweep shows drift only against
    its earlier passes, and a single one shows none.
    """
    told = np.abs(cross) * np.linspace(0, 1, cross.shape[1]) ** 2 + TINY
    learned = at @ told / told.sum(axis=0)
    return at - told @ learned / told.sum(axis=1) + at @ told.sum(axis=1) / told.sum()


def measure(d: Samples, e: Samples, stop: int, samplerate: int, alone: bool) -> Timings:
    """The lateness of each stretch of the microphone `d`, whose residual is `e`, up to `stop`.

    `alone` says that the taps were fitted to this audio and no other.
    """
    size = max(power_of_two(FRAME_S * samplerate), 4 * _BAND_BINS)
    count = len(d) // size
    stretches = min(count // min(max(count // 6, 1), STRETCH_FRAMES), MOST_STRETCHES)
    if not stretches:
        return Timings(*np.zeros((3, 0)))
    span = count // stretches * size
    d, e, window = d[-stretches * span :], e[-stretches * span :], sine_window(size) ** 2
    y = d - e
    cross = np.zeros((stretches, size // 2 + 1), np.complex64)
    _gather(*(rfft(frames(v - mean(v), size, size) * window) for v in (y, e)), cross)
    reach = size // 16
    curves = irfft(cross)
    late = np.argmax(np.hstack([curves[:, -reach:], curves[:, :reach]]), axis=1) - reach
    late, weight = climb(cross, late.astype(np.float32))
    at = stop - span * (np.arange(stretches)[::-1] + 0.5)
    at = _as_learned(at, cross) if alone else at
    return Timings(at, late.astype(np.float64), weight.astype(np.float64))
