"""The two signals, and the lag that lines them up."""

import math

import numpy as np

from ..dsp.history_buffer import HistoryBuffer
from ..dsp.resampler import REACH, resampled
from .result import Samples

EARLIEST_S = -0.5
"""How far the microphone may lead."""
LATEST_S = 1.0
"""The longest bulk delay."""
LONGEST_S = 3.0
"""The longest filter that is chosen unasked: a 2 s path, and crosstalk 1 s before it."""
RECALL_S = 24.0
"""How far back the audio can be gone over again. A long sweep must fit, to be solved whole."""
PIECE_S = 1.0
"""The most audio that is taken in before it is processed."""

# The longest unasked filter, its delay, the slip search and a piece in hand reach past the recall.
_SPARE_S = 8.0


Course = tuple[float, float, list[tuple[int, float]]]


class Aligner:
    """Gives the reference on the microphone's clock, delayed to the filters' first tap.

    The lag of that tap is a straight line in time, with a step at each slip. Nothing at or past
    `horizon` is ever read, so what has already arrived beyond it cannot change a result.
    """

    def __init__(self, samplerate: int) -> None:
        self.samplerate = samplerate
        self.horizon = 0
        self.slope = 0.0
        """Samples of lag gained per sample."""
        self.reference_dc = 0.0
        self._lag = 0.0
        self._slips: list[tuple[int, float]] = []
        keep = round((RECALL_S + _SPARE_S) * samplerate)
        self.reference = HistoryBuffer(keep)
        self.microphone = HistoryBuffer(keep)

    def reserve(self, taps: int) -> None:
        """Make room for a filter of this length, with the long hops that it takes."""
        for tape in (self.reference, self.microphone):
            tape.reserve(self.samples(RECALL_S + _SPARE_S - LONGEST_S) + 2 * taps)

    def samples(self, seconds: float) -> int:
        """A duration in samples."""
        return round(seconds * self.samplerate)

    def oldest(self, now: int) -> int:
        """The first sample that can still be gone over again."""
        return max(now - self.samples(RECALL_S), 0)

    def lag(self, at: float) -> float:
        """The first tap's lag at one moment, on today's line."""
        return self._lag + self.slope * at

    @property
    def exact(self) -> bool:
        """True while the reference is passed through with no resampling."""
        return not self.slope and self._lag.is_integer()

    def lead(self, at: int, earlier: int = 0) -> int:
        """How far the reference must be ahead of the microphone, for taps that start `earlier`."""
        reach = 0 if self.exact else REACH + 2
        return max(math.ceil(earlier - self.lag(at)) + reach, 0)

    def reachable(self, stop: int, earlier: int = 0) -> int:
        """`stop`, or else as far as the reference within the horizon can predict."""
        return min(stop, self.horizon - self.lead(stop, earlier))

    def set_line(self, at: float, lag: float, slope: float) -> None:
        """From now on, and looking back too, the lag passes through `lag` at `at`."""
        self._lag, self.slope = float(lag - slope * at), float(slope)

    def move(self, samples: float) -> None:
        """Put the first tap at a later lag."""
        self._lag += samples

    @property
    def slips_within_recall(self) -> int:
        return len(self._slips)

    def save(self) -> "Course":
        return self._lag, self.slope, self._slips

    def restore(self, course: "Course") -> None:
        """Go back to a saved course."""
        self._lag, self.slope, self._slips = course

    def straighten(self, start: int, stop: int, slope: float) -> None:
        """The lag was one line of this slope from `start` to `stop`, which looked like slips."""
        self._slips = [slip for slip in self._slips if slip[0] < start]
        self.set_line(stop, self.lag(stop), slope)

    def slip(self, at: int, samples: float) -> None:
        """The whole path jumped to a later lag at this moment."""
        self.move(samples)
        self._slips = [slip for slip in self._slips if slip[0] > self.oldest(at)]
        self._slips.append((at, samples))

    def aligned(self, start: int, stop: int, taps: int = 1, earlier: int = 0) -> Samples:
        """All the input that `taps` taps need to predict the microphone from `start` to `stop`."""
        start -= taps - 1
        parts, lag = [], self._lag - earlier
        for at, samples in reversed(self._slips):
            if at > start:
                parts.append(self._read(min(at, stop), stop, lag))
                stop, lag = min(at, stop), lag - samples
        parts.append(self._read(start, stop, lag))
        return parts[0] if len(parts) == 1 else np.concatenate(parts[::-1])

    def current(self, start: int, stop: int, earlier: int = 0) -> Samples:
        """The aligned reference as if there had been no slip before now."""
        return self._read(start, stop, self._lag - earlier)

    def _read(self, start: int, stop: int, lag: float) -> Samples:
        if not self.slope and lag.is_integer():
            return self._centred(start - int(lag), stop - int(lag))
        first = math.floor(start - lag - self.slope * start) - REACH - 1
        last = math.ceil(stop - lag - self.slope * stop) + REACH + 1
        return resampled(self._centred(first, last), first, lag, self.slope, start, stop)

    def _centred(self, start: int, stop: int) -> Samples:
        """The reference less its offset, which was no step at the stream's start."""
        x = self.reference.read(start, stop, self.horizon)
        if self.reference_dc:
            x = x.copy()
            x[max(-start, 0) : max(min(self.horizon, self.reference.end) - start, 0)] -= (
                self.reference_dc
            )
        return x
