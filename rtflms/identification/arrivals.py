"""Which taps stand above their own noise, and where a filter should sit to hold them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..dsp.signals import TINY, coarse, frames, mean, power, smoothed
from ..dsp.transform import fast_size, irfft, rfft
from .fit import Memory
from .result import Samples

MARGIN_S = 0.008
"""Room left before the first arrival, for its ringing and for what is still under the noise."""
SHORTEST_S = 0.032

# Taps are judged in runs of these lengths, and weighted on a grid of this many frequencies.
_WIDTHS = (1, 8, 64, 512, 4096)
_BINS = 129
# No frequency counts for more than this many times its neighbours.
_LINE = 8.0
_EDGE_TAPS = 48
# No tap with less than this share of the path's energy counts as an arrival.
_FAINTEST = 1e-11


@dataclass(frozen=True)
class Arrivals:
    """The taps from `first` up to `stop` hold all that is clearly above the noise."""

    first: int
    stop: int
    clarity: float
    """The clearest part of the path over the least that counts, so 1 or more."""
    energy: Samples
    """Each tap's energy where it is clear, in the bands that were measured."""
    noise: float
    """The variance of one tap, on the scale of `energy`."""

    def reaches(self, taps: int) -> bool:
        """Whether the path comes so near this tap that it probably goes on past it."""
        return self.stop > taps * 7 // 8

    def needed(self, share: float) -> int:
        """How many taps hold all but this share of the energy."""
        totals = np.cumsum(self.energy, dtype=np.float64)
        first, last = np.searchsorted(totals, totals[-1] * np.array([share / 2, 1 - share / 2]))
        return int(last - first) + 1

    def outside(self, start: int, taps: int) -> float:
        """The energy that a filter of this position and length leaves out."""
        before, after = self.energy[: max(start, 0)], self.energy[max(start + taps, 0) :]
        return float(before.sum(dtype=np.float64) + after.sum(dtype=np.float64))

    def place(self, taps: int | None, samplerate: int) -> tuple[int, int]:
        """The first tap and the length that hold the most of the path."""
        span, margin = self.stop - self.first, round(MARGIN_S * samplerate)
        if taps is None:  # The tail goes on under the noise, and emerges as the noise falls.
            return self.first - margin, max(
                span * 3 // 2 + 2 * margin, round(SHORTEST_S * samplerate)
            )
        if span <= taps:
            return self.first - min((taps - span) // 2, margin), taps
        totals = np.concatenate([[0], np.cumsum(self.energy, dtype=np.float64)])
        return int(np.argmax(totals[taps:] - totals[:-taps])), taps


def find_arrivals(memory: Memory, quiet: int = 0) -> Arrivals | None:
    """Where the estimate is more than noise, or None if it is nowhere.

    If `quiet` is given, that many taps at one end are known to lie outside the path. Taps that are
    level throughout, as hum in both signals leaves them, are then no path.
    """
    variance = coarse(memory.variance(), _BINS) + np.float32(TINY)
    weighted, colour = _weighted(memory, variance)
    squares = memory.taps**2
    energy = np.minimum(weighted**2, 4 * smoothed(squares, 4))  # The weighting rings on by itself.
    noise = max(float(colour.mean()), _seen_floor(energy)) + TINY
    if quiet and len(energy) >= 3 * quiet:
        noise = max(noise, min(mean(energy[:quiet]), mean(energy[-quiet:])))
    # Rumble that is cut off at the filter's ends makes a click there, which is no arrival.
    edge = min(_EDGE_TAPS, len(energy) // 16)
    for end in (energy[:edge], energy[len(energy) - edge :]):
        end *= end > 0.1 * energy.max()
    independent = 1 / float(np.mean((colour / (colour.mean() + TINY)) ** 2) + TINY)
    clear, clarity = _clear_taps(energy / np.float32(noise), min(independent, 1))
    if not clear.any():
        return None
    # A run that is clear as a whole also holds taps that are only noise.
    noise = max(noise, float(np.median(variance)))
    held = np.minimum(17 * smoothed(weighted**2, 8), squares) - np.float32(3 * noise)
    first, last = np.flatnonzero(clear)[[0, -1]].tolist()
    return Arrivals(first * (first > edge), last + 1, clarity, np.maximum(held, 0) * clear, noise)


def _weighted(memory: Memory, variance: Samples) -> tuple[Samples, Samples]:
    """The taps without the bands that would only raise their floor, and the noise that is left.

    Those are the bands that are noisy, or that hold none of the path.
    """
    taps = len(memory.taps)
    size = fast_size(taps + 256)
    spectrum = rfft(memory.taps, size)
    fine = power(spectrum)
    # Hum in both signals is fitted as one line, which would ring on through every tap.
    most = _LINE * smoothed(fine, size // 256)
    spectrum *= np.sqrt(np.minimum(most / (fine + np.float32(TINY)), 1))
    useful = np.clip(coarse(fine, _BINS) / (taps * variance) - 1, 0.02, 1)
    useful *= coarse(memory.information, _BINS)
    excited = useful / (useful + 0.01 * useful.mean() + TINY)
    worst_nearby = frames(np.r_[variance[:2], variance, variance[-2:]], 5, 1).max(axis=1)
    weight = smoothed(excited / (worst_nearby + np.average(variance, weights=useful + TINY)), 1)
    weight /= weight.max() + np.float32(TINY)
    gain = np.interp(np.linspace(0, _BINS - 1, len(spectrum)), np.arange(_BINS), np.sqrt(weight))
    return irfft(spectrum * gain.astype(np.float32))[:taps], weight * variance


def _clear_taps(ratios: Samples, independent: float) -> tuple[NDArray[np.bool_], float]:
    """Which taps stand out, alone or in a run, given each one's energy over the noise.

    `independent` is the share of the taps whose noise is their own. Also returns the clarity.
    """
    taps = len(ratios)
    clear, clarity = np.zeros(taps, bool), 0.0
    for width in _WIDTHS:
        run = min(width, taps)
        freedom = max(run * independent, 1)
        # The ratio that chance does not reach, with room for a noise level that is a little off.
        least = 2.5 + 8 / np.sqrt(freedom) + 30 / freedom
        sums = np.add.reduceat(ratios, np.arange(0, taps, width)) if width > 1 else ratios
        clarity = max(clarity, float(sums.max() / (run * least)))
        clear |= (sums >= run * least).repeat(width)[:taps]
        # What a finer scale has found must not make its neighbours look like arrivals.
        ratios = np.where(clear, np.float32(0), ratios)
    return clear, clarity


def _seen_floor(energy: Samples) -> float:
    """The taps' own floor. Distortion, movement or rounding lift it above what noise would give."""
    width = max(len(energy) // 64, 48)
    if len(energy) < 4 * width:
        return _FAINTEST * float(energy.sum())
    levels = energy[: len(energy) // width * width].reshape(-1, width).mean(axis=1)
    # A floor that is close to the loudest part may as well be the path itself.
    levels.sort()
    floor = min(float(levels[len(levels) // 3]), 3 * float(levels[0]), 0.01 * float(levels[-1]))
    # So may one that the first taps, which lie before the path, are well under.
    floor = min(floor, 3 * mean(energy[:48]))
    return max(floor, _FAINTEST * float(energy.sum()))


def strongest(taps: Samples) -> tuple[float, int]:
    """The position of the strongest arrival, with its fraction, and its sign."""
    peak = int(np.argmax(np.abs(taps)))
    near = np.arange(max(peak - 32, 0), min(peak + 33, len(taps)))
    positions = peak + np.linspace(-0.6, 0.6, 121)
    distance = positions[:, None] - near
    curve = (np.sinc(distance) * np.exp(-((distance / 13) ** 2)) * taps[near]).sum(axis=1)
    return round(float(positions[np.argmax(np.abs(curve))]), 2), int(np.sign(taps[peak]))
