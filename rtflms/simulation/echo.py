"""A stimulus heard through the paths of a scene, computed for any stretch of time on demand."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..analysis.response import lags_of
from ..audio.stimulus import looped
from .paths import Scene

Signal = Callable[[int, int], NDArray[np.float32]]
"""Gives a row of samples for each loudspeaker, from a start and for a number of frames."""

_SHORTEST_FFT = 1 << 15
# Room for the extra samples that a drifting clock needs around a chunk.
_SPARE_SHARE = 1 / 64
_POWER_CHUNKS = 32


class Echo:
    """Convolves by overlap-save. It keeps no history, so the path can change at any sample."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._lags = lags = lags_of([path for row in scene for path in row])
        self._size = max(_SHORTEST_FFT, 1 << (3 * len(lags)).bit_length())
        taps = [[path.over(lags) for path in row] for row in scene]
        self._spectra = np.fft.rfft(taps, self._size).astype(np.complex64)
        self.chunk_frames = int((self._size - len(lags)) * (1 - _SPARE_SHARE))
        """How many frames to ask for at a time."""

    def of(self, signal: Signal, start: int, frames: int) -> NDArray[np.float32]:
        """The echo of `signal` from `start` on, with a row for each microphone."""
        history = len(self._lags) - 1
        heard = signal(start - self._lags.start - history, history + frames)
        # With the default norm, numpy takes a forward transform through float64: four times slower.
        played = np.fft.rfft(heard, self._size, norm="ortho")
        spectra = (played * self._spectra).sum(axis=1)
        echo = np.fft.irfft(spectra, norm="ortho")[:, history : history + frames]
        return echo.astype(np.float32, copy=False)

    def rms(self, table: NDArray[np.float32]) -> float:
        """The RMS echo of a looped table, from all of it or from chunks spread evenly over it."""
        length = table.shape[1]
        chunks = -(-length // self.chunk_frames)
        frames = length // chunks
        starts = np.linspace(0, length, min(chunks, _POWER_CHUNKS), endpoint=False)
        echoes = (self.of(lambda at, n: looped(table, at, n), int(at), frames) for at in starts)
        return float(np.sqrt(np.mean([np.mean(np.square(e, dtype=np.float64)) for e in echoes])))
