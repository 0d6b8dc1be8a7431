"""What a sweep can and cannot show.

Its distortion looks like an echo at another lag. And in a single pass, drift, a slip or a change
all look just like some other steady path.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from ...dsp.signals import TINY, frames, hann_window, power, stretch
from ...dsp.spectrogram import istft, spectrogram, stft
from ...dsp.statistics import medians, quantile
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
# Harmonics are kept out from this share of the second one's distance on. Those of a rising sweep
# ring on towards the path.
_HARMONIC_FALLING, _HARMONIC_RISING = 0.7, 0.25
# A burst lasts fewer frames than this, and is followed by more of silence.
_BURST_FRAMES = 5
# Its distortion stays with its echo. This is further off than any lag that is mapped.
_NO_HARMONICS_S = 1000.0
# A new pass begins where the tone jumps back by this many octaves.
_JUMP_OCTAVES = 1.0
# A frame is broadband if this share of it lies apart from its peak, and from the bins that leak.
_BROAD, _LEAKED_BINS = 0.01, 3
# What is played with a mark in this many of the lowest bins is the sweep.
_UNDER_MARK_BINS = 2


@dataclass(frozen=True)
class Sweep:
    """A reference that is one gliding tone. A burst counts as the fastest sweep of all."""

    top: float
    """The highest frequency that it has reached, over half the sample rate."""
    hz: Samples
    octave_s: Samples
    """At each of `hz`, the time that it takes to rise an octave. Negative if it falls."""
    repeated: NDArray[np.bool_]
    """For each bin of the frames, whether one loudspeaker plays that frequency more than once."""
    period: float = np.inf
    """In samples, if another pass has begun, on any loudspeaker."""
    again: int = 0
    """The sample at which a loudspeaker begins its second pass, if one has."""
    marks_end: int = 0
    """The sample by which any broadband sound before it is over. That serves as a timing mark."""

    @property
    def repeats(self) -> bool:
        return bool(self.repeated.any())

    @property
    def rising(self) -> bool:
        return bool(self.octave_s[0] > 0)

    @property
    def glides(self) -> bool:
        """False for a burst."""
        return bool(self.octave_s[0] != _NO_HARMONICS_S)

    def harmonic_lag_s(self, hz: Samples) -> Samples:
        """Where the second harmonic lies at these frequencies, from the path's own lag."""
        return -np.interp(hz / np.sqrt(2), self.hz, self.octave_s)

    def is_linear(self, lags_s: Samples, hz: Samples) -> NDArray[np.bool_]:
        """By lag from the path's own and by frequency, whether no harmonic can lie there."""
        share = lags_s[:, None] / self.harmonic_lag_s(hz)
        return share < (_HARMONIC_RISING if self.rising else _HARMONIC_FALLING)


def linear_cells(
    lags: LagMap, sweep: Sweep | None, peak: int, samplerate: int
) -> NDArray[np.bool_]:
    """For each frame and band of a map, whether it is clear of a sweep's harmonics."""
    if sweep is None:
        return lags.valid
    hz = (lags.bands.starts + 0.5) * (samplerate / 2 / lags.block)
    return sweep.is_linear((lags.lags - peak) / samplerate, hz)


def parted(x: Samples, marks_end: int, size: int) -> tuple[Samples, Samples]:
    """The timing marks and the rest, each as long as `x`. The sweep has begun below the marks."""
    frames_before, bins = 2 * marks_end // size, np.arange(size // 2 + 1, dtype=np.float32)
    cells = stft(x[..., : marks_end + 2 * size], size)
    cells[..., frames_before + 2 :, :] = 0
    cells *= (bins / _UNDER_MARK_BINS - 1).clip(0, 1)
    marks = stretch(istft(cells, x.shape[-1]), 0, x.shape[-1])
    return marks, x - marks


def unheard_shares(x: Samples, taps: int, size: int) -> Samples:
    """By frame of the taps and by bin, the share of a sweep whose echo has not come yet.

    `x` is the sweep as far as the first tap has met it, and the frames have this `size`.
    """
    count = 2 * -(-taps // size) + 2
    # Frames are counted back from the last sample.
    played = spectrogram(x[::-1], size)
    shares = np.cumsum(played[:count], axis=0) / (played.sum(axis=0) + np.float32(TINY))
    return np.pad(shares, ((0, count - len(shares)), (0, 0)), constant_values=1)


def heard_part(taps: Samples, unheard: Samples) -> Samples:
    """The taps, less each frequency at the lags that are `unheard`. Nothing binds a fit there."""
    cells = stft(taps, 2 * (unheard.shape[1] - 1))
    return istft(cells * np.minimum(2 - 2 * unheard[: len(cells)], 1), len(taps))


@kernel
def _measure(rows: Samples, swings: Samples, kurtoses: Samples) -> None:
    """Each frame's kurtosis, and its energy around its mean, as silence may lie at any offset."""
    size = rows.shape[2]
    for row in range(len(rows)):
        for frame in range(rows.shape[1]):
            total = squares = fourths = np.float32(0)
            for n in range(size):
                total, squares = total + rows[row, frame, n], squares + rows[row, frame, n] ** 2
            scale = np.float32(1 / (squares + TINY))
            for n in range(size):
                fourths += (rows[row, frame, n] ** 2 * scale) ** 2
            swings[row, frame], kurtoses[row, frame] = squares - total**2 / size, size * fourths


def find_sweep(x: Samples, size: int, samplerate: int) -> Sweep | None:
    """The reference as a sweep, judged in frames of `size`, or None if it is anything else.

    With a row for each loudspeaker, the loudest counts in each frame, as they take turns.
    """
    rows = frames(np.ascontiguousarray(np.atleast_2d(x), np.float32), size, size)
    swings, kurtoses = np.empty((2, *rows.shape[:2]), np.float32)
    _measure(np.ascontiguousarray(rows), swings, kurtoses)
    playing, swings = swings.argmax(axis=0), swings.max(axis=0)
    loud = swings > _SILENT * swings.max(initial=0)
    span = np.flatnonzero(loud)[[0, -1]] if loud.any() else (0, len(loud))
    if span[1] - span[0] < _BURST_FRAMES < len(loud) - span[1]:
        return Sweep(1.0, np.ones(1), np.full(1, _NO_HARMONICS_S), np.zeros(size // 2 + 1, bool))
    if loud.sum() < 4:
        return None
    playing, at = playing[loud], np.flatnonzero(loud)
    kurtosis = quantile(kurtoses[playing, at], 0.5)
    if not _KURTOSIS[0] < kurtosis < _KURTOSIS[1]:
        return None
    cells = power(rfft(rows[playing, at] * hann_window(size)))[:, 1:]
    cells /= cells.sum(axis=1, keepdims=True) + np.float32(TINY)
    scale = np.log2(np.arange(1, size // 2 + 1, dtype=np.float32))
    marks = _marked_frames(cells)
    marks_end = int(at[marks - 1]) * size if marks else 0
    cells, playing, at = cells[marks:], playing[marks:], at[marks:]
    seconds = at * size / samplerate
    octaves, squared = (np.einsum("ij,j->i", cells, scale**k) for k in (1, 2))
    if quantile(squared - octaves**2, 0.5) > _WIDEST_OCTAVES**2:
        return None
    # Each eighth of the range gives one speed, whose median passes over the jumps between passes.
    order, speeds = np.argsort(octaves[1:]), np.diff(octaves) / np.diff(seconds)
    parts = np.array_split(order, max(min(8, len(order) // 5), 1))
    hz = np.array([2 ** medians(octaves[part]) for part in parts]) * samplerate / size
    speed = np.array([medians(speeds[part]) for part in parts])
    octave_s = np.copysign(1 / (abs(speed) + 1e-3), medians(speeds))
    jumps = 1 + np.flatnonzero(np.diff(octaves) * np.sign(octave_s[0]) < -_JUMP_OCTAVES)
    bins = np.log2(np.arange(size // 2 + 1) + 0.5)
    top = min(2 ** float(octaves.max() + abs(medians(np.diff(octaves))) + 0.1) * 2 / size, 1)
    heard = np.flatnonzero(at < x.shape[-1] / size - _FRAMES_TO_PASS)
    passes = [one for one in np.split(heard, jumps) if len(one) > 4]
    counts = np.zeros((len(rows), len(bins)), int)
    again = 0
    for one in passes:
        loudspeaker = np.bincount(playing[one]).argmax()
        again = again or int(at[one[0]] * size * counts[loudspeaker].any())
        counts[loudspeaker] += (bins >= octaves[one].min()) & (bins <= octaves[one].max())
    period = np.inf
    if len(passes) > 3:
        period = float(np.diff(at[jumps]).mean() * size)
    elif len(passes) > 1:  # The first and the last may be cut short, so the longest gives it.
        period = float(np.diff(at[np.r_[0, jumps, -1]]).max() * size)
    return Sweep(top, hz, octave_s, counts.max(axis=0) > 1, period, again, marks_end)


def _marked_frames(cells: Samples) -> int:
    """How many frames come before the first lasting tone, if they hold broadband sound."""
    bins = np.arange(cells.shape[1], dtype=np.int16)
    pitch = bins[cells.argmax(axis=1), None]
    broad = np.einsum("ij,ij->i", cells, abs(bins - pitch) > pitch // 2 + _LEAKED_BINS) > _BROAD
    tone = np.flatnonzero(frames(~broad, _FRAMES_TO_PASS + 1, 1).all(axis=1))
    first = int(tone[0]) if len(tone) else 0
    return first + 1 if broad[:first].sum() > _FRAMES_TO_PASS else 0
