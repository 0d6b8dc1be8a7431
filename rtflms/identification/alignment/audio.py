"""The audio that has come in, and views of it that later audio cannot change."""

import math
from dataclasses import dataclass

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.history_buffer import HistoryBuffer
from ...dsp.resampler import REACH, resampled
from .clock_map import ClockMap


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

    @property
    def end(self) -> int:
        """How many samples have come in."""
        return self.microphones.end

    def append(self, block: Block) -> None:
        self.references.append(block.references)
        self.microphones.append(block.microphones)

    def reserve(self, keep: int) -> None:
        """Keep at least this many samples from now on."""
        self.references.reserve(keep)
        self.microphones.reserve(keep)


@dataclass(frozen=True)
class Audio:
    """One loudspeaker and one microphone, which are silent outside the samples `known`.

    So work on a view gives the same bits however much more has arrived by the time it is done.
    """

    history: History
    known: range
    reference_dc: float = 0.0
    loudspeaker: int = 0
    channel: int = 0

    @property
    def samplerate(self) -> int:
        return self.history.samplerate

    def samples(self, seconds: float) -> int:
        """A duration in samples."""
        return round(seconds * self.samplerate)

    def microphone(self, start: int, stop: int) -> Samples:
        return self.history.microphones.read(self.channel, start, stop, self.known)

    def reference(self, clock: ClockMap, start: int, stop: int) -> Samples:
        """The reference on the microphone's clock, less its DC offset."""
        parts, origin = [], clock.origin
        for at, samples in reversed(clock.slips):
            if at > start:
                parts.append(self._on_line(origin, clock.slope, min(at, stop), stop))
                stop, origin = min(at, stop), origin - samples
        parts.append(self._on_line(origin, clock.slope, start, stop))
        return parts[0] if len(parts) == 1 else np.concatenate(parts[::-1])

    def reachable(self, clock: ClockMap, first: int, stop: int) -> int:
        """`stop`, or else as far as taps that begin at lag `first` have their reference."""
        return min(stop, self.known.stop - lead(clock, first, stop))

    def _on_line(self, origin: float, slope: float, start: int, stop: int) -> Samples:
        if not slope and origin.is_integer():
            return self._centred(start - int(origin), stop - int(origin))
        first = math.floor(start - origin - slope * start) - REACH - 1
        last = math.ceil(stop - origin - slope * stop) + REACH + 1
        return resampled(self._centred(first, last), first, origin, slope, start, stop)

    def _centred(self, start: int, stop: int) -> Samples:
        x = self.history.references.read(self.loudspeaker, start, stop, self.known)
        if self.reference_dc:  # The offset was no step at the stream's start.
            x = x.copy()
            x[max(self.known.start - start, 0) : max(self.known.stop - start, 0)] -= (
                self.reference_dc
            )
        return x


def lead(clock: ClockMap, first: int, at: int) -> int:
    """How far the reference must be ahead of the microphone, for taps that begin at lag `first`."""
    reach = 0 if clock.exact else REACH + 2
    return max(math.ceil(-first - clock.lag(at - first)) + reach, 0)
