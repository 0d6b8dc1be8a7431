"""The recent past of some signals."""

import numpy as np

from .arrays import Samples
from .signals import stretch


class HistoryBuffer:
    """Keeps at least the last `keep` samples of each row, addressed from the stream's start."""

    def __init__(self, rows: int, keep: int, start: int = 0) -> None:
        self.end = start
        self.keep = keep
        self._first = start
        self._samples = np.empty((rows, keep + keep // 8), np.float32)

    def reserve(self, keep: int) -> None:
        """Keep at least this many samples from now on."""
        if keep > self.keep:
            self._rewind(keep + keep // 8)
            self.keep = keep

    def append(self, samples: Samples) -> None:
        """Add samples at the end of every row."""
        count = samples.shape[-1]
        if self.end - self._first + count > self._samples.shape[1]:
            self._rewind(self.keep + count)
        used = self.end - self._first
        self._samples[:, used : used + count] = samples
        self.end += count

    def _rewind(self, size: int) -> None:
        """Move what must be kept to the front of a store of at least this size."""
        rows, held = self._samples.shape
        into = self._samples if size <= held else np.empty((rows, size), np.float32)
        used = self.end - self._first
        kept = min(used, self.keep)
        for new, old in zip(into, self._samples, strict=True):
            new[:kept] = old[used - kept : used]
        self._samples, self._first = into, self.end - kept

    def read(self, row: int, start: int, stop: int, within: range | None = None) -> Samples:
        """A view that must not be kept, or a copy with zeros for all that is not held or within."""
        first, end = self._first, self.end
        if within is not None:
            first, end = max(first, within.start), min(end, within.stop)
        held = self._samples[row, first - self._first : max(end, first) - self._first]
        if first <= start and stop <= end:
            return held[start - first : stop - first]
        return stretch(held, start - first, stop - first)
