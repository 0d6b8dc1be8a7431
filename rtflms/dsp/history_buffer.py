"""The recent past of one signal."""

import numpy as np

from .arrays import Samples
from .signals import stretch


class HistoryBuffer:
    """Keeps at least the last `keep` samples, addressed by their count from the stream's start."""

    def __init__(self, keep: int, start: int = 0) -> None:
        self.end = start
        self._keep = keep
        self._first = start
        self._samples = np.empty(keep + keep // 4, np.float32)

    def reserve(self, keep: int) -> None:
        """Keep at least this many samples from now on."""
        if keep > self._keep:
            self._rewind(np.empty(keep + keep // 4, np.float32))
            self._keep = keep

    def append(self, samples: Samples) -> None:
        """Add samples at the end."""
        if self.end - self._first + len(samples) > len(self._samples):
            size = self._keep + len(samples)
            self._rewind(
                self._samples if size <= len(self._samples) else np.empty(size, np.float32)
            )
        used = self.end - self._first
        self._samples[used : used + len(samples)] = samples
        self.end += len(samples)

    def _rewind(self, into: Samples) -> None:
        """Move what must be kept to the front of `into`, which becomes the store."""
        used = self.end - self._first
        kept = min(used, self._keep)
        into[:kept] = self._samples[used - kept : used]
        self._samples, self._first = into, self.end - kept

    def read(self, start: int, stop: int, limit: int | None = None) -> Samples:
        """A view that must not be kept, or a copy with zeros before 0 and from `limit` on."""
        end = self.end if limit is None else min(limit, self.end)
        held = self._samples[: max(end - self._first, 0)]
        if self._first <= start and stop <= end:
            return held[start - self._first : stop - self._first]
        return stretch(held, start - self._first, stop - self._first)
