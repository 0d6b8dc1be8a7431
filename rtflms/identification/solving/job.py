"""What the slow work is given, and what it hands back."""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ...dsp.arrays import Samples, Spectra
from ..alignment.audio import Audio
from ..alignment.clock_map import ClockMap
from ..estimate import Estimate
from ..result import Event, EventKind

OPEN_S = 8.0
"""Until the estimate has settled, this much audio stays open to be solved again."""
LONGEST_SWEEP_S = 300.0
"""One pass of a sweep stays open for this long, since its frequencies never come back."""
TICK_S = 0.128
"""The errors are reviewed this often. Trouble is timed to within one tick."""
LEAST_GROWTH = 1.9
"""The next solve is due once the audio has grown by this factor at the least."""
RECENT_S = 0.5
"""A slip is judged on this much audio, and so is an echo that comes back after it had stopped."""
BETTER = 0.5
"""An explanation must leave under this share of what a simpler one does."""

_MOST_EVENTS = 1000


@dataclass(frozen=True)
class Request:
    """What the user has asked for."""

    taps: int | None
    delays: range
    """The lags at which a path is sought, behind the reference itself."""
    memory: int | None = None
    """For how many samples the estimate remembers, or None for as long as the path stays."""

    def delays_on(self, clock: ClockMap, at: int) -> range:
        """The same behind the aligned reference."""
        lag = round(clock.lag(at))
        return range(self.delays.start - lag, self.delays.stop - lag)


class Purpose(Enum):
    STEP = "more audio is coming, so small changes of the window can wait for it"
    RESULT = "the best that this audio can give"
    CLOSE = "the same, and none of the audio stays open"


@dataclass(frozen=True)
class Job:
    """Work on audio that is frozen at the sample `stop`."""

    audio: Audio
    request: Request
    stop: int
    purpose: Purpose = Purpose.STEP

    @property
    def interim(self) -> bool:
        return self.purpose is Purpose.STEP

    def ago(self, seconds: float) -> int:
        """The sample that lies this long before `stop`."""
        return self.stop - self.audio.samples(seconds)

    def power_since(self, start: int) -> float:
        """The microphone's."""
        return float(self.audio.microphone(start, self.stop).var())

    def event(self, at: int, kind: EventKind, size: float | None = None) -> Event:
        return Event(at / self.audio.samplerate, kind, size)


@dataclass(frozen=True)
class Trouble:
    """The error has been raised since the sample `start`."""

    start: int
    expected: float
    """The power of the error since then, had nothing happened."""
    tracked: float = np.inf
    """That of the better tracker's."""


@dataclass(frozen=True)
class BandChange:
    """Some bands have had another gain since before the sample `start`."""

    start: int
    gain: Spectra
    """By bin."""
    misfit: Samples
    """By bin, the error that it has brought, over the noise."""


@dataclass(frozen=True)
class Knowledge:
    start: int
    """Where the audio of the present path begins."""
    estimate: Estimate | None = None
    sure: bool = False
    """Whether the estimate is beyond doubt an echo."""
    previous: Estimate | None = None
    """The path as it was before it last changed or stopped."""
    events: tuple[Event, ...] = ()
    paused: bool = False
    """Whether the echo has been gone for a while. None of `previous` is then open."""
    tried: int = 0
    """When a faint echo was last tried in vain."""

    @property
    def clock(self) -> ClockMap:
        known = self.estimate or self.previous
        return known.model.clock if known else ClockMap()

    def noting(self, event: Event) -> "Knowledge":
        return replace(self, events=(*self.events[1 - _MOST_EVENTS :], event))

    def revising(self, event: Event) -> "Knowledge":
        """With this in place of the last event."""
        return replace(self, events=(*self.events[:-1], event))
