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
        self._samples = np.empty(keep + keep // 4, np.float32)

    def append(self, samples: Samples) -> None:
        """Add samples, up to a quarter of `keep` at a time."""
        used = self.end - self._first
        if used + len(samples) > len(self._samples):
            self._samples[: self._keep] = self._samples[used - self._keep : used]
            self._first, used = self.end - self._keep, self._keep
        self._samples[used : used + len(samples)] = samples
        self.end += len(samples)

    def read(self, start: int, stop: int, limit: int | None = None) -> Samples:
        """A view that must not be kept, or a copy with zeros before 0 and from `limit` on."""
        end = self.end if limit is None else min(limit, self.end)
        held = self._samples[: max(end - self._first, 0)]
        if self._first <= start and stop <= end:
            return held[start - self._first : stop - self._first]
        return stretch(held, start - self._first, stop - self._first)
