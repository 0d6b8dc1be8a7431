"""The recent past of one signal."""

import numpy as np

from .result import Samples
from .signals import stretch


class Tape:
    """Keeps at least the last `keep` samples, addressed by their count from the stream's start."""

    def __init__(self, keep: int, start: int = 0) -> None:
        self.end = start
        self._keep = keep
        self._first = start
        self._samples = np.empty(2 * keep, np.float32)

    def append(self, samples: Samples) -> Samples:
        """Add up to `keep` samples, and return the stored ones."""
        used = self.end - self._first
        if used + len(samples) > len(self._samples):
            self._samples[: self._keep] = self._samples[used - self._keep : used]
            self._first, used = self.end - self._keep, self._keep
        stored = self._samples[used : used + len(samples)]
        stored[:] = samples
        self.end += len(samples)
        return stored

    def read(self, start: int, stop: int, limit: int | None = None) -> Samples:
        """Samples that must not be written to or kept. Before 0 and from `limit` on, zeros."""
        end = self.end if limit is None else min(limit, self.end)
        held = self._samples[: max(end - self._first, 0)]
        if self._first <= start and stop <= end:
            return held[start - self._first : stop - self._first]
        return stretch(held, start - self._first, stop - self._first)
