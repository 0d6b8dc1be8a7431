"""Which taps stand above their own noise, and where a filter should sit to hold them."""

from dataclasses import dataclass

import numpy as np

from .fit import Memory
from .result import Samples
from .signals import TINY, coarse, mean, power, smoothed
from .transform import fast_size, irfft, rfft

MARGIN_S = 0.008
"""Room left before the first arrival, for its ringing and for what is still under the noise."""
SHORTEST_S = 0.032

# Taps are judged in runs of these lengths, and weighted on a grid of this many frequencies.
_WIDTHS = (1, 8, 64, 512, 4096)
_BINS = 129
# No frequency counts for more than this many times its neighbours.
_LINE = 8.0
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
    taps = len(memory.taps)
    size = fast_size(taps + 256)
    spectrum = rfft(memory.taps, size)
    variance = coarse(memory.variance(), _BINS) + np.float32(TINY)
    # Bands that are noisy or hold none of the path would only raise the floor.
    fine = power(spectrum)
    found = coarse(fine, _BINS)
    # Hum in both signals is fitted as one line, which would ring on through every tap.
    spectrum *= np.sqrt(
        np.minimum(_LINE * smoothed(fine, size // 256) / (fine + np.float32(TINY)), 1)
    )
    useful = np.clip(found / (taps * variance) - 1, 0.02, 1) * coarse(memory.information, _BINS)
    excited = useful / (useful + 0.01 * useful.mean() + TINY)
    worst = np.max(
        [np.r_[variance[:2], variance, variance[-2:]][k : k + _BINS] for k in range(5)], axis=0
    )
    weight = smoothed(excited / (worst + np.average(variance, weights=useful + TINY)), 1)
    weight /= weight.max() + np.float32(TINY)
    colour = weight * variance
    independent = 1 / float(np.mean((colour / (colour.mean() + TINY)) ** 2) + TINY)
    gain = np.interp(np.linspace(0, _BINS - 1, len(spectrum)), np.arange(_BINS), np.sqrt(weight))
    energy = irfft(spectrum * gain.astype(np.float32))[:taps] ** 2
    # The weighting rings where the taps themselves are quiet.
    squares = memory.taps**2
    energy = np.minimum(energy, 4 * smoothed(squares, 4))
    noise = max(float(colour.mean()), _seen_floor(energy)) + TINY
    if quiet and taps >= 3 * quiet:
        noise = max(noise, min(mean(energy[:quiet]), mean(energy[-quiet:])))
    clear, clarity, rest = np.zeros(taps, bool), 0.0, energy / np.float32(noise)
    for width in _WIDTHS:
        starts = np.arange(0, taps, width)
        freedom = max(min(width, taps) * min(independent, 1), 1)
        # The ratio that chance does not reach, with room for a noise level that is a little off.
        least = 2.5 + 8 / np.sqrt(freedom) + 30 / freedom
        ratio = (np.add.reduceat(rest, starts) / min(width, taps) if width > 1 else rest) / least
        clarity = max(clarity, float(ratio.max()))
        clear |= (ratio >= 1).repeat(width)[:taps]
        # What a finer scale has found must not make its neighbours look like arrivals.
        rest = np.where(clear, np.float32(0), rest)
    if not clear.any():
        return None
    where = np.flatnonzero(clear)
    # A run that is clear as a whole also holds taps that are only noise.
    held = (
        np.maximum(np.minimum(17 * smoothed(energy, 8), squares) - np.float32(3 * noise), 0) * clear
    )
    return Arrivals(int(where[0]), int(where[-1]) + 1, clarity, held, noise)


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
