"""The recent past of some signals."""

import numpy as np

from .arrays import Samples
from .signals import stretch


class HistoryBuffer:
    """A ring with the last `keep` samples of each row, addressed from the stream's start.

    One thread writes. Another may read what is not about to be pushed out, since nothing moves.
    """

    def __init__(self, rows: int, keep: int, start: int = 0) -> None:
        self.end = self._first = start
        self._ring = np.empty((rows, keep), np.float32)

    @property
    def rows(self) -> int:
        return len(self._ring)

    @property
    def keep(self) -> int:
        return self._ring.shape[1]

    def reserve(self, keep: int) -> None:
        """Keep at least this many samples from now on."""
        if keep > self.keep:
            self._first = max(self._first, self.end - self.keep)
            ring = np.empty((self.rows, keep), np.float32)
            _write(ring, self._first, self.read(slice(None), self._first, self.end))
            self._ring = ring

    def append(self, samples: Samples) -> None:
        """Add samples at the end of every row."""
        end, kept = self.end + samples.shape[-1], samples[..., -self.keep :]
        _write(self._ring, end - kept.shape[-1], kept)
        self.end = end

    def read(self, row: int | slice, start: int, stop: int, within: range | None = None) -> Samples:
        """A view that must not be kept, or a copy with zeros for all that is not held or within."""
        ring = self._ring[row]
        size = ring.shape[-1]
        first, end = max(start, self._first, self.end - size), min(stop, self.end)
        if within is not None:
            first, end = max(first, within.start), min(end, within.stop)
        at, count = first % size, max(end - first, 0)
        held = ring[..., at : at + count]
        if at + count > size:
            held = np.concatenate([held, ring[..., : at + count - size]], axis=-1)
        return held if count == stop - start else stretch(held, start - first, stop - first)


def _write(ring: Samples, start: int, samples: Samples) -> None:
    at, count = start % ring.shape[1], samples.shape[-1]
    room = ring.shape[1] - at
    ring[:, at : at + count] = samples[..., :room]
    if count > room:
        ring[:, : count - room] = samples[..., room:]
