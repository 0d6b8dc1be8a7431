"""What a sweep can and cannot show.

Its distortion looks like an echo at another lag. And in a single pass, drift, a slip or a change
all look just like some other steady path.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, frames, hann_window, power, quantile
from ...dsp.spectrogram import istft, stft
from ...dsp.transform import rfft
from .lag_map import LagMap

# A sinusoid's kurtosis is 1.5. A binary sequence has 1, noise has 3, and speech and music over 2.
_KURTOSIS = (1.3, 1.75)
# Frames and bins this far under the loudest hold only silence, or what the window leaks.
_SILENT = 1e-4
# The standard deviation of a frame's frequencies. White noise has 1.4 octaves.
_WIDEST_OCTAVES = 0.7
# A frequency has not come again until this many more frames have been heard.
_FRAMES_TO_PASS = 5
# Harmonics are kept out from this share of the second one's distance on.
_HARMONIC = 0.7
# A burst lasts fewer frames than this, and is followed by more of silence.
_BURST_FRAMES = 5
# Its distortion stays with its echo. This is further off than any lag that is mapped.
_NO_HARMONICS_S = 1000.0
# A new pass begins where the tone jumps back by this many octaves.
_JUMP_OCTAVES = 1.0


@dataclass(frozen=True)
class Sweep:
    """A reference that is one gliding tone. A burst counts as the fastest sweep of all."""

    top: float
    """The highest frequency that it has reached, over half the sample rate."""
    hz: Samples
    octave_s: Samples
    """At each of `hz`, the time that it takes to rise an octave. Negative if it falls."""
    repeated: NDArray[np.bool_]
    """For each bin of the frames, whether that frequency comes more than once."""
    period: float = np.inf
    """In samples, if it repeats."""

    @property
    def repeats(self) -> bool:
        return bool(self.repeated.any())

    @property
    def rising(self) -> bool:
        return bool(self.octave_s[0] > 0)

    def harmonic_lag_s(self, hz: Samples) -> Samples:
        """Where the second harmonic lies at these frequencies, from the path's own lag."""
        return -np.interp(hz / np.sqrt(2), self.hz, self.octave_s)


def linear_cells(
    lags: LagMap, sweep: Sweep | None, peak: int, samplerate: int
) -> NDArray[np.bool_]:
    """For each frame and band of a map, whether it is clear of a sweep's harmonics."""
    if sweep is None:
        return lags.valid
    hz = (lags.bands.starts + 0.5) * (samplerate / 2 / lags.block)
    return (lags.lags[:, None] - peak) / (sweep.harmonic_lag_s(hz) * samplerate) < _HARMONIC


def heard_part(taps: Samples, x: Samples, size: int) -> Samples:
    """The taps, less each frequency at the lags whose echo has not come yet, in frames of `size`.

    `x` is one pass of a sweep, as far as the first tap has met it. Nothing binds a fit there.
    """
    played, cells = power(stft(x, size, hann_window(size))), stft(taps, size)
    unheard = np.cumsum(played[: -len(cells) - 1 : -1], axis=0) / (played.sum(axis=0) + TINY)
    heard = np.zeros(cells.shape, np.float32)
    heard[: len(unheard)] = np.minimum(2 - 2 * unheard, 1)
    return istft(cells * heard, len(taps))


def find_sweep(x: Samples, size: int, samplerate: int) -> Sweep | None:
    """The reference as a sweep, judged in frames of `size`, or None if it is anything else."""
    squares = frames(x * x, size, size)
    levels = np.einsum("ij->i", squares)
    loud = levels > _SILENT * levels.max(initial=0)
    span = np.flatnonzero(loud)[[0, -1]] if loud.any() else (0, len(loud))
    if span[1] - span[0] < _BURST_FRAMES < len(loud) - span[1]:
        return Sweep(1.0, np.ones(1), np.full(1, _NO_HARMONICS_S), np.zeros(size // 2 + 1, bool))
    if loud.sum() < 4:
        return None
    squares = squares[loud] / levels[loud, None]
    if (
        not _KURTOSIS[0]
        < size * quantile(np.einsum("ij,ij->i", squares, squares), 0.5)
        < _KURTOSIS[1]
    ):
        return None
    cells = power(rfft(frames(x, size, size)[loud] * hann_window(size)))[:, 1:]
    seconds = np.flatnonzero(loud) * size / samplerate
    cells /= cells.sum(axis=1, keepdims=True) + np.float32(TINY)
    scale = np.log2(np.arange(1, size // 2 + 1, dtype=np.float32))
    octaves, squared = (np.einsum("ij,j->i", cells, scale**k) for k in (1, 2))
    if quantile(squared - octaves**2, 0.5) > _WIDEST_OCTAVES**2:
        return None
    # Each eighth of the range gives one speed, whose median passes over the jumps between passes.
    order, speeds = np.argsort(octaves[1:]), np.diff(octaves) / np.diff(seconds)
    parts = np.array_split(order, max(min(8, len(order) // 5), 1))
    hz = np.array([2 ** np.median(octaves[part]) for part in parts]) * samplerate / size
    speed = np.array([np.median(speeds[part]) for part in parts])
    octave_s = np.copysign(1 / (abs(speed) + 1e-3), np.median(speeds))
    jumps = 1 + np.flatnonzero(np.diff(octaves) * np.sign(octave_s[0]) < -_JUMP_OCTAVES)
    bins = np.log2(np.arange(size // 2 + 1) + 0.5)
    top = min(2 ** float(octaves.max() + abs(np.median(np.diff(octaves))) + 0.1) * 2 / size, 1)
    octaves = octaves[seconds < len(x) / samplerate - _FRAMES_TO_PASS * size / samplerate]
    passes = [
        (bins >= one.min()) & (bins <= one.max())
        for one in np.split(octaves, jumps)
        if len(one) > 4
    ]
    # The first and the last pass may be cut short, so the longest gives the period.
    begins = np.flatnonzero(loud)[np.r_[0, jumps, -1]] * size
    period = float(np.diff(begins).max()) if len(passes) > 1 else np.inf
    return Sweep(top, hz, octave_s, np.sum([0 * bins, *passes], axis=0) > 1, period)
