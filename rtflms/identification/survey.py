"""The delay finder: at which lags, if any, does one signal hold an echo of another?

Both signals are cut into short frames, and every frequency is brought to one level. Each frequency
is then correlated over frames by itself, and the powers are summed in bands. That needs no sharp
peak, so it finds a hall with no direct sound or a subwoofer, and it survives clock drift.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..dsp.signals import TINY, frames, mean, power, power_of_two, sine_window
from ..dsp.transform import Spectra, rfft
from .result import Samples

FRAME_S = 0.032
LEAST_FRAMES = 24
"""A short signal gets shorter frames, so that it has this many."""

# Of the spectrum, every low bin is used and then fewer and fewer, as bins tell much the same.
_BINS = 96
_BANDS = ((0, 4), (0, 12), (4, 32), (16, 64), (48, _BINS), (0, _BINS))
# Cells of the reference this far under their bin's mean, or under the loudest bin's, count less.
_QUIET, _EMPTY = 0.1, 1e-6
# Lags this close to the strongest arrival are one path with it.
_GAP_FRAMES = 6
# A line has this many times the power that chance gives. The ends fade over about a tenth each.
_LINE, _FADE = 4.0, 0.3


@dataclass(frozen=True)
class Sighting:
    """The lags that hold an echo, each good to within `blur` samples."""

    lags: NDArray[np.int64]
    scores: Samples
    blur: int

    def main_span(self) -> tuple[int, int]:
        """The run of lags around the strongest. A repeating stimulus shows false ones beyond."""
        gaps = np.flatnonzero(np.diff(self.lags) > _GAP_FRAMES * self.blur // 2) + 1
        strongest = self.lags[np.argmax(self.scores)]
        run = next(run for run in np.split(self.lags, gaps) if strongest in run)
        return int(run[0]) - self.blur, int(run[-1]) + self.blur

    def widen(self, first: int, stop: int) -> tuple[int, int]:
        """The lags from `first` to `stop` together with those sighted outside them."""
        inside = (self.lags >= first + self.blur // 2) & (self.lags < stop - self.blur // 2)
        # A misfit inside shows again one period of a repeating stimulus away, and no stronger.
        outside = self.lags[~inside & (self.scores > 2 * self.scores[inside].max(initial=0))]
        if not len(outside):
            return first, stop
        return min(first, int(outside[0]) - self.blur), max(stop, int(outside[-1]) + self.blur)


def survey(
    reference: Samples, signal: Samples, head_start: int, lags: tuple[int, int], samplerate: int
) -> Sighting | None:
    """Look for the reference in `signal`, which begins `head_start` samples after it."""
    size = frame_size(len(signal), FRAME_S * samplerate)
    if size < 16 or len(reference) < size:
        return None
    hop = size // 2
    steps, scores = _scores(cells(reference, size), cells(signal, size))
    at = head_start + steps * hop
    scores[(at < lags[0] - size) | (at > lags[1] + size)] = 0
    if scores.max() < 1:
        return None
    return Sighting(at[scores >= 1], scores[scores >= 1], size)


def frame_size(samples: int, wanted: float) -> int:
    """About the wanted size, unless a signal of this length would have too few frames."""
    return min(power_of_two(wanted), 2 * power_of_two(samples / LEAST_FRAMES + 1))


@cache
def chosen_bins(size: int) -> NDArray[np.intp]:
    """The bins that stand for a frame's whole spectrum."""
    rank, top = np.arange(_BINS), size // 2 - 1
    bins = 1 + rank + max(top - _BINS, 0) * (rank / (_BINS - 1)) ** 2.5
    return np.unique(np.minimum(bins, top).astype(np.intp))


def cells(signal: Samples, size: int) -> Spectra:
    """A row for each chosen frequency, and a column for each frame."""
    windowed = frames(signal - mean(signal), size, size // 2) * sine_window(size) ** 2
    return np.ascontiguousarray(rfft(windowed)[:, chosen_bins(size)].T)


def _scores(x: Spectra, d: Spectra) -> tuple[NDArray[np.int64], Samples]:
    """For each lag in frames, how clearly the best band beats chance. Above 1 is an echo."""
    x_power = power(x)
    level = x_power.mean(axis=1, keepdims=True)
    x_scale = 1 / (x_power + (_QUIET * level + _EMPTY * level.max() + TINY))
    d_power, count = power(d), d.shape[1]
    size = fft.next_fast_len(x.shape[1] + count)
    # Hum and held notes would match a like tone at any lag, so lines that stand out are removed.
    # The ends are faded first, or what is left of a line would be a click at each.
    fade = np.sin(np.pi / 2 * np.minimum(sine_window(count) / _FADE, 1)) * d_power.any(axis=0)
    d_spectra = fft.fft(d * (fade / np.sqrt(d_power + TINY)), size)
    d_spectra /= np.maximum(power(d_spectra) / (_LINE * count), 1)
    steps = np.arange(1 - x.shape[1], d.shape[1])
    found = power(fft.ifft(d_spectra * fft.fft(x * np.sqrt(x_scale), size).conj()))
    x_weight, heard = x_power * x_scale, fade**2
    scores = np.zeros(len(steps), np.float32)
    for low, high in _BANDS:
        share = x_weight[low:high].sum(axis=1)
        if not share.any():
            continue
        chance = np.correlate(heard, x_weight[low:high].sum(axis=0), "full")
        ratio = found[low:high].sum(axis=0)[steps] / (chance + 0.02 * chance.max() + TINY)
        bins = share.sum() ** 2 / (share @ share + TINY)
        margin = _margin(bins, ratio[chance >= 0.3 * chance.max()])
        scores = np.maximum(scores, (ratio - 1) / margin * (chance > 0.05 * chance.max()))
    return steps, scores


def _margin(bins: float, ratios: Samples) -> float:
    """How far past chance a band of this many bins must be, set on unrelated speech and music.

    A loud tone leaks into many bins, which then rise and fall as one. That widens the spread of
    the ratios below their median too, where no echo reaches.
    """
    ranked = np.sort(ratios)
    spread = ranked[len(ranked) // 2] - ranked[len(ranked) // 4]
    return float(max(0.6 + 4 / np.sqrt(bins + TINY) + 20 / (bins + TINY), 18 * spread))
