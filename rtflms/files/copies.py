"""Which channels of a file are silent, and which only repeat another."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .audio import AudioReader

SILENT = 0

_BLOCK_FRAMES = 1 << 16
# A channel this far under the loudest, 60 dB, holds only dither or crosstalk.
_SILENT_SHARE = 1e-6
# The difference between two channels that were dithered to 16 bits each stays under -87 dBFS.
_DITHER_POWER = 2e-9
# The shares of a channel's power by which a copy may differ: -40 dB, or -20 dB after a lossy codec.
_EXACT_SHARE, _CODED_SHARE = 1e-4, 0.01
# Microphones that stand close together hear nearly the same, so theirs is -60 dB.
_EXACT_MICROPHONE_SHARE = 1e-6
# No codec that was tried left less than half of the power in common.
_UNRELATED_SHARE = 0.5
# Above half this rate, AAC may replace each channel's noise by other noise of the same level.
_CODED_SAMPLERATE = 6000


def originals(file: Path, *, microphones: bool = False) -> tuple[int, ...]:
    """For each channel, the first that has the same signal, counted from 1, or else SILENT.

    A loudspeaker's signal is the same at any gain, as panned mono is. A microphone's is not.
    """
    with AudioReader(file) as reader:
        count, lossy, rate = reader.channels, reader.lossy, reader.samplerate
    if count == 1:
        return (1,)
    whole = _products(file)
    midrange = cache(partial(_products, file, min(rate, _CODED_SAMPLERATE)))
    exact = _EXACT_MICROPHONE_SHARE if microphones else _EXACT_SHARE

    def is_copy(channel: int, of: int) -> bool:
        unlike = partial(_unlike, channel=channel, of=of, any_gain=not microphones)
        if unlike(whole) <= max(exact, min(_DITHER_POWER / whole[channel, channel], _CODED_SHARE)):
            return True
        return lossy and unlike(whole) < _UNRELATED_SHARE and unlike(midrange()) < _CODED_SHARE

    powers, found = whole.diagonal(), [SILENT] * count
    for channel in np.flatnonzero(powers > _SILENT_SHARE * powers.max()).tolist():
        earlier = (other for other in range(channel) if found[other] == other + 1)
        found[channel] = next((of for of in earlier if is_copy(channel, of)), channel) + 1
    return tuple(found)


def distinct(signals: tuple[int, ...]) -> tuple[int, ...]:
    """Each of what `originals` gave once, without the silent ones."""
    return tuple(signal for signal in dict.fromkeys(signals) if signal != SILENT)


def _unlike(products: NDArray[np.float64], channel: int, of: int, any_gain: bool) -> float:
    """The share of one channel's power that the other does not account for."""
    own, shared, other = products[channel, channel], products[channel, of], products[of, of]
    if not own * other:
        return 1.0
    gain = shared / other if any_gain else 1.0
    return float((own - 2 * gain * shared + gain**2 * other) / own)


def _products(file: Path, midrange_rate: int | None = None) -> NDArray[np.float64]:
    """The mean product of each pair of channels, as far as the file can be read.

    At a `midrange_rate` it is of their slopes, since even wide stereo has its bass in the middle.
    """
    with AudioReader(file, None, midrange_rate) as reader:
        block = reader.read(1)
        total, frames = np.zeros((reader.channels, reader.channels)), 0
        # Damage further on is for the run to report, when it gets there.
        with suppress(InputError):
            while len(block):
                rows = (np.diff(block, axis=0) if midrange_rate else block).astype(float)
                total, frames = total + rows.T @ rows, frames + len(rows)
                block = reader.read(min(2 * len(block), _BLOCK_FRAMES))
    return total / max(frames, 1)
