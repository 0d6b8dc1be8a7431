"""A stimulus heard through a path, computed for any stretch of time on demand."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..analysis import Response
from ..audio.stimulus import looped

Signal = Callable[[int, int], NDArray[np.float32]]
"""Gives a signal's samples from a start, for a number of frames."""

_SHORTEST_FFT = 1 << 15
# Room for the extra samples that a drifting clock needs around a chunk.
_SPARE_SHARE = 1 / 64
_POWER_CHUNKS = 32


class Echo:
    """Convolves by overlap-save. It keeps no history, so the path can change at any sample."""

    def __init__(self, path: Response) -> None:
        self.path, taps = path, path.taps
        self._size = max(_SHORTEST_FFT, 1 << (3 * len(taps)).bit_length())
        self._spectrum = np.fft.rfft(taps, self._size).astype(np.complex64)
        self.chunk_frames = int((self._size - len(taps)) * (1 - _SPARE_SHARE))
        """How many frames to ask for at a time."""

    def of(self, signal: Signal, start: int, frames: int) -> NDArray[np.float32]:
        """The echo of `signal` from `start` on."""
        history = len(self.path.taps) - 1
        heard = signal(start - self.path.offset - history, history + frames)
        # With the default norm, numpy takes a forward transform through float64: four times slower.
        spectrum = np.fft.rfft(heard, self._size, norm="ortho")
        spectrum *= self._spectrum
        echo = np.fft.irfft(spectrum, norm="ortho")[history : history + frames]
        return echo.astype(np.float32, copy=False)

    def rms(self, table: NDArray[np.float32]) -> float:
        """The RMS echo of a looped table, from all of it or from chunks spread evenly over it."""
        chunks = -(-len(table) // self.chunk_frames)
        frames = len(table) // chunks
        starts = np.linspace(0, len(table), min(chunks, _POWER_CHUNKS), endpoint=False)
        echoes = (self.of(lambda at, n: looped(table, at, n), int(at), frames) for at in starts)
        return float(np.sqrt(np.mean([np.mean(np.square(e, dtype=np.float64)) for e in echoes])))
