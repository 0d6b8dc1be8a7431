"""Other sound during one pass of a sweep.

The taps take up all of it that came with the sweep's own frequency, and leave none of that to see.
But just ahead of the sweep there is no echo yet. So its level is read there.
"""

from dataclasses import dataclass

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, smoothed, stretch
from ...dsp.spectrogram import band_grid, spectrogram
from ...dsp.statistics import medians

# The frequencies that are ahead, as multiples of the sweep's, less this many bins of leakage.
_AHEAD, _LEAKED_BINS = (1.1, 1.85), 2
# The sweep is playing while it is within 30 dB of its loudest.
_PLAYING = 1e-3
# Above this share of the band, a residual holds what the sweep's own end has left.
_TOP = 0.9
# Past this multiple, a loudspeaker has next to no harmonics.
_PAST = 8
# The second harmonic of a rising sweep rings on into them, at under this share of its level.
_RUNG_DOWN = 0.3
# Steady noise seldom has this many times its median power in a cell.
_CHANCE = 8.0
# A click is over within fewer frames than this to either side, and spoils next to nothing.
_LASTING_FRAMES = 3
# A decay is averaged over this many frames to either side. An arrival lifts this share of bands.
_DECAY_FRAMES, _MOST_BANDS = 1, 0.6


@dataclass(frozen=True)
class Interference:
    """Its power, as if it were white."""

    by_block: Samples
    by_bin: Samples
    """While each frequency of the sweep rang."""


def interference(x: Samples, e: Samples, frame: int, taps: int, rising: bool) -> Interference:
    """In the residual `e` of the sweep `x`, which rings for this many taps."""
    played, left = (spectrogram(v, frame) for v in (x, e))
    pitch, bins = (
        np.argmax(played, axis=1)[:, None].astype(np.float32),
        np.arange(played.shape[1], dtype=np.float32),
    )
    low, high = (pitch, bins) if rising else (bins, pitch)
    ahead = (high > _AHEAD[0] * low + _LEAKED_BINS) & (high < _AHEAD[1] * low - _LEAKED_BINS)
    # Silence may lie at any offset, which is in the lowest bin.
    playing = (played.max(axis=1, keepdims=True) > _PLAYING * played.max()) & (pitch > 0)
    ahead &= playing & (bins < _TOP * len(bins))
    # In the bass that leaves hardly a bin, so those just past the harmonics join in.
    past = playing & (pitch < _PAST) & (abs(bins - _PAST * (pitch + 2)) < _PAST)
    second = (abs(bins - 2 * pitch) <= 0.2 * pitch + _LEAKED_BINS) & rising
    excess = np.maximum(left - _CHANCE * medians(left[:: len(left) // 256 + 1]), 0)
    level, harmonic = (
        np.einsum("ij,ij->i", excess, part) / np.maximum(part.sum(axis=1), 1)
        for part in (ahead | past, second)
    )
    # Once the harmonic has left the band, it rings on from the level that it last had.
    within = np.arange(len(level)) * (_AHEAD[0] * 2 * pitch[:, 0] < len(bins))
    level *= level > _RUNG_DOWN * harmonic[np.maximum.accumulate(within)]
    around = np.array(
        [stretch(level, k, k + len(level)) for k in range(-_LASTING_FRAMES, _LASTING_FRAMES + 1)]
    )
    white = np.float32(0.375 * frame)
    level = medians(around) / white
    # The level while it lasted, which is what stands out among the taps.
    unit, reach = level.max() + np.float32(TINY), taps // frame + 1
    ringing = stretch(level / unit, 0, len(level) + reach)
    squares, sums = smoothed(np.array([ringing**2, ringing]), reach + 1)[:, reach:]
    shares = played / (played.sum(axis=0) + np.float32(TINY))
    by_bin = unit * np.einsum("i,ij->j", squares / (sums + np.float32(TINY)), shares)
    # A voice is far from white, so each frequency also has the level that it had just before.
    before = np.einsum("ij,ij,i->j", excess, ahead, level > 0) / np.maximum(ahead.sum(axis=0), 1)
    by_bin = np.maximum(by_bin, smoothed(before / white, _LEAKED_BINS), dtype=np.float32)
    return Interference(np.maximum(level[:-1], level[1:]), by_bin)


def rising_shares(levels: Samples) -> Samples:
    """For each frame of taps and each bin, the share of its level that is no part of a decay.

    Sound that comes after the sweep has passed makes a band rise again. So does a late arrival,
    but at one lag in most of the bands.
    """
    bands = band_grid(2 * (levels.shape[1] - 1))
    level = smoothed(bands.mean(levels).T, _DECAY_FRAMES).T + np.float32(TINY)
    decaying = np.arange(len(level))[:, None] >= level.argmax(axis=0)
    lowest = np.minimum.accumulate(np.where(decaying, level, level.max(axis=0)), axis=0)
    shares = (1 - _CHANCE * lowest / level).clip(0)
    arrivals = (shares > 0).mean(axis=1, keepdims=True) > _MOST_BANDS
    return bands.spread(shares * ~arrivals)
