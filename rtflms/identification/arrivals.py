"""Which taps stand above their own noise, and where a filter should sit to hold them."""

from dataclasses import dataclass

import numpy as np

from .fourier import TINY, coarse, fast_size, irfft, power, rfft, smoothed
from .least_squares import Memory
from .result import Samples

MARGIN_S = 0.008
"""Room left before the first arrival, for its ringing and for what is still under the noise."""
SHORTEST_S = 0.032

_WIDTHS = (1, 8, 64, 512, 4096)
_BINS = 129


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


def find_arrivals(memory: Memory) -> Arrivals | None:
    """Where the estimate is more than noise, or None if it is nowhere."""
    taps = len(memory.taps)
    size = fast_size(taps + 256)
    spectrum = rfft(memory.taps, size)
    variance = coarse(memory.variance(), _BINS) + np.float32(TINY)
    # Bands that are noisy or hold none of the path would only raise the floor.
    found = coarse(power(spectrum), _BINS)
    useful = np.clip(found / (taps * variance) - 1, 0.02, 1) * coarse(memory.information, _BINS)
    excited = useful / (useful + 0.01 * useful.mean() + TINY)
    weight = smoothed(excited / (variance + np.average(variance, weights=useful + TINY)), 2)
    weight /= weight.max() + np.float32(TINY)
    colour = weight * variance
    noise = float(colour.mean()) + 1e-12 * float(found.mean()) / taps + TINY
    independent = noise**2 / (float(np.mean(colour.astype(np.float64) ** 2)) + TINY**2)
    gain = np.interp(np.linspace(0, _BINS - 1, len(spectrum)), np.arange(_BINS), np.sqrt(weight))
    energy = irfft(spectrum * gain.astype(np.float32))[:taps] ** 2
    clear, clarity, rest = np.zeros(taps, bool), 0.0, energy / np.float32(noise)
    for width in _WIDTHS:
        starts = np.arange(0, taps, width)
        freedom = max(min(width, taps) * min(independent, 1), 1)
        least = 2.5 + 8 / np.sqrt(freedom) + 30 / freedom
        ratio = (np.add.reduceat(rest, starts) / min(width, taps) if width > 1 else rest) / least
        clarity = max(clarity, float(ratio.max()))
        clear |= (ratio >= 1).repeat(width)[:taps]
        # What a finer scale has found must not make its neighbours look like arrivals.
        rest = np.where(clear, np.float32(0), rest)
    if not clear.any():
        return None
    where = np.flatnonzero(clear)
    return Arrivals(int(where[0]), int(where[-1]) + 1, clarity, energy * clear, noise)


def strongest(taps: Samples) -> tuple[float, int]:
    """The position of the strongest arrival, with its fraction, and its sign."""
    peak = int(np.argmax(np.abs(taps)))
    near = np.arange(max(peak - 32, 0), min(peak + 33, len(taps)))
    positions = peak + np.linspace(-0.6, 0.6, 121)
    distance = positions[:, None] - near
    curve = (np.sinc(distance) * np.exp(-((distance / 13) ** 2)) * taps[near]).sum(axis=1)
    return round(float(positions[np.argmax(np.abs(curve))]), 2), int(np.sign(taps[peak]))
