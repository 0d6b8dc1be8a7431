"""The audio that has come in, and views of it that later audio cannot change."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from ...dsp.history_buffer import HistoryBuffer
from ...dsp.resampler import REACH, resampled
from .clock_map import ClockMap

T = TypeVar("T")

# Squares of anything smaller are denormal, which is slow on many processors.
_NEGLIGIBLE = np.float32(1e-18)
# No view is used once more than this much audio has come after it.
_STALE_S = 4.0
# For each loudspeaker. Microphones that have little in common would otherwise fill the memory.
_MOST_SHARED = 5


@kernel
def _flush(samples: Samples) -> None:
    for n in range(len(samples)):
        samples[n] = samples[n] if abs(samples[n]) > _NEGLIGIBLE else 0


def _flushed(rows: Samples) -> Samples:
    copy = np.array(rows, np.float32, order="C")
    _flush(copy.reshape(-1))
    return copy


@dataclass(frozen=True)
class Block:
    """A stretch of audio, with a row for each loudspeaker and a row for each microphone."""

    references: Samples
    microphones: Samples


class History:
    """The recent past of every channel."""

    def __init__(self, samplerate: int, keep: int, loudspeakers: int, microphones: int) -> None:
        self.samplerate = samplerate
        self.references = HistoryBuffer(loudspeakers, keep)
        self.microphones = HistoryBuffer(microphones, keep)
        self.shared: dict[Hashable, tuple[Any]] = {}
        """Work on the reference that another microphone may ask for. It may be cleared at will."""

    @property
    def end(self) -> int:
        """How many samples have come in."""
        return self.microphones.end

    def append(self, block: Block) -> None:
        self.references.append(_flushed(block.references))
        self.microphones.append(_flushed(block.microphones))

    def reserve(self, keep: int) -> None:
        """Keep at least this many samples from now on."""
        self.references.reserve(keep)
        self.microphones.reserve(keep)


@dataclass(frozen=True)
class Audio:
    """The loudspeakers and one microphone, which are silent outside the samples `known`.

    So work on a view gives the same bits however much more has arrived by the time it is done.
    """

    history: History
    known: range
    reference_dc: tuple[float, ...] = ()
    """Each loudspeaker's, if any has one."""
    channel: int = 0
    """The microphone's row."""
    loudspeaker: int = 0
    """The one that `reference` gives."""

    @property
    def loudspeakers(self) -> int:
        return self.history.references.rows

    def of(self, loudspeaker: int) -> "Audio":
        return replace(self, loudspeaker=loudspeaker)

    def until(self, stop: int) -> "Audio":
        """As it was when this much had arrived, less what later audio may push out."""
        oldest = stop - self.history.microphones.keep + self.samples(_STALE_S)
        return Audio(self.history, range(max(oldest, 0), stop), self.reference_dc, self.channel)

    def shared(self, work: Callable[..., T], *arguments: Hashable) -> T:
        """`work(self, *arguments)`, done once for all microphones. It must read none of them."""
        kept = self.history.shared
        key = work, arguments, self.known, self.reference_dc, self.loudspeaker
        if (made := kept.get(key)) is None:
            made = (work(self, *arguments),)
            others = self.channel < self.history.microphones.rows - 1
            if others and len(kept) < _MOST_SHARED * (1 + self.loudspeakers):
                kept[key] = made
        return made[0]

    @property
    def samplerate(self) -> int:
        return self.history.samplerate

    def samples(self, seconds: float) -> int:
        """A duration in samples."""
        return round(seconds * self.samplerate)

    def microphone(self, start: int, stop: int) -> Samples:
        return self.history.microphones.read(self.channel, start, stop, self.known)

    def reference(self, clock: ClockMap, start: int, stop: int) -> Samples:
        """One loudspeaker's signal on the microphone's clock, less its DC offset."""
        return self._aligned(slice(self.loudspeaker, self.loudspeaker + 1), clock, start, stop)[0]

    def references(self, clock: ClockMap, start: int, stop: int) -> Samples:
        """The same with a row for each."""
        return self._aligned(slice(None), clock, start, stop)

    def under(self, clock: ClockMap, lags: range, start: int, stop: int) -> Samples:
        """The references that taps at these lags need, to predict the microphone's samples."""
        return self.references(clock, start - lags[-1], stop - lags.start)

    def reachable(self, clock: ClockMap, first: int, stop: int) -> int:
        """`stop`, or else as far as taps that begin at lag `first` have their reference."""
        return min(stop, self.known.stop - lead(clock, first, stop))

    def _aligned(self, rows: slice, clock: ClockMap, start: int, stop: int) -> Samples:
        parts, origin = [], clock.origin
        for at, samples in reversed(clock.slips):
            if at > start:
                parts.append(self._on_line(rows, origin, clock.slope, min(at, stop), stop))
                stop, origin = min(at, stop), origin - samples
        parts.append(self._on_line(rows, origin, clock.slope, start, stop))
        return parts[0] if len(parts) == 1 else np.concatenate(parts[::-1], axis=1)

    def _on_line(self, rows: slice, origin: float, slope: float, start: int, stop: int) -> Samples:
        if not slope and origin.is_integer():
            return self._centred(rows, start - int(origin), stop - int(origin))
        first = math.floor(start - origin - slope * start) - REACH - 1
        last = math.ceil(stop - origin - slope * stop) + REACH + 1
        played = self._centred(rows, first, last)
        return np.array([resampled(x, first, origin, slope, start, stop) for x in played])

    def _centred(self, rows: slice, start: int, stop: int) -> Samples:
        x = self.history.references.read(rows, start, stop, self.known)
        if any(self.reference_dc):  # The offset was no step at the stream's start.
            x, (first, last) = x.copy(), (self.known.start - start, self.known.stop - start)
            x[:, max(first, 0) : max(last, 0)] -= np.array(self.reference_dc, np.float32)[
                rows, None
            ]
        return x


def lead(clock: ClockMap, first: int, at: int) -> int:
    """How far the reference must be ahead of the microphone, for taps that begin at lag `first`."""
    reach = 0 if clock.exact else REACH + 2
    return max(math.ceil(-first - clock.lag(at - first)) + reach, 0)
