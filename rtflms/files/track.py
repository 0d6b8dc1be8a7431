"""Some channels of a file, read at any place in constant memory."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..dsp.arrays import Samples
from ..errors import InputError
from .audio import AudioReader

_SKIP_FRAMES = 1 << 16


class Track:
    """For looking ahead of a run. To go back it opens the file again, as not every codec can seek.

    It ends at `frames`, once `stopped` says so, or at damage, which the run reports on reaching it.
    """

    def __init__(
        self,
        file: Path,
        channels: tuple[int, ...],
        samplerate: int,
        frames: int | None,
        stopped: Callable[[], bool],
    ) -> None:
        self._source = file, channels, samplerate
        self._width = len(channels)
        self._frames, self._stopped = frames, stopped
        self._reader = AudioReader(*self._source)
        self._position = 0

    def read(self, start: int, stop: int) -> Samples:
        """These frames, or as many of them as there are."""
        if start < self._position:
            self._reader.close()
            self._reader, self._position = AudioReader(*self._source), 0
        while self._position < start and len(self._next(min(start - self._position, _SKIP_FRAMES))):
            pass
        return self._next(stop - start)

    def close(self) -> None:
        self._reader.close()

    def _next(self, count: int) -> Samples:
        if self._frames is not None:
            count = min(count, self._frames - self._position)
        try:
            samples = self._reader.read(0 if self._stopped() else count)
        except InputError:
            self._frames, samples = self._position, np.zeros((0, self._width), np.float32)
        self._position += len(samples)
        return samples
