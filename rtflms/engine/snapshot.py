"""What the worker publishes.

A snapshot and its arrays never change once published, and publishing is one assignment. So no
reader can block the worker or see half of an update.

`Snapshot.paths` holds every path, and `Snapshot.layout` the channels that they join. The fields
for one path (`traces`, `true_path`, `microphone_power` and the two single meters) show the first.
`snapshot.showing(path)` puts another in its place, so what draws one path can draw any.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..errors import RtflmsError
from ..settings import Layout, Settings, Source

if TYPE_CHECKING:
    from ..analysis import Response
    from ..dsp.arrays import Samples
    from ..identification.result import Result


@dataclass(frozen=True)
class Curve:
    """A quantity in dB against audio time. It has a bounded length, and every value is finite."""

    seconds: Samples
    db: Samples


@dataclass(frozen=True)
class Trace:
    """One algorithm's estimate, and how it got there."""

    result: Result
    error_power: Curve
    """At its microphone, with the echo of every loudspeaker taken out."""
    misalignment: Curve | None
    """Against the true path, when it is simulated."""


@dataclass(frozen=True)
class Mark:
    """Something that happened at one moment."""

    seconds: float
    kind: Literal["dropout", "setting", "event"]
    """An event is what the identifier has found in the audio itself."""
    text: str


@dataclass(frozen=True)
class Meter:
    """One channel's recent level."""

    rms_dbfs: float = -200.0
    peak_dbfs: float = -200.0
    clipped: bool = False


@dataclass(frozen=True)
class EchoPath:
    """The path from one loudspeaker to one microphone. Each goes by its number in the `Layout`."""

    loudspeaker: int
    microphone: int
    traces: tuple[Trace, ...]
    """The main algorithm first."""
    microphone_power: Curve | None = None
    true_path: Response | None = None

    @property
    def name(self) -> str:
        """As the user sees it, in legends, tables and exported files."""
        return f"Speaker {self.loudspeaker} to mic {self.microphone}"

    @property
    def result(self) -> Result:
        """The main algorithm's."""
        return self.traces[0].result

    @property
    def found(self) -> bool:
        """False for an unplugged loudspeaker, a dead microphone, or a search that still goes on."""
        return self.result.delay is not None

    @property
    def delay_ms(self) -> float | None:
        """The lag of the strongest arrival, on the time axis that all paths share."""
        delay = self.result.delay
        return None if delay is None else 1000 * delay / self.result.samplerate

    @property
    def level_db(self) -> float | None:
        """The energy of the taps, which is the path's gain for white noise."""
        taps = self.result.impulse_response
        energy = float((taps * taps).sum(dtype=float)) if self.found else 0.0
        return 10 * math.log10(energy) if energy > 0 else None


@dataclass(frozen=True)
class Snapshot:
    """The whole state of a run at one moment."""

    source: Source
    settings: Settings
    state: Literal["preparing", "running", "finished"] = "preparing"
    samplerate: int = 0
    seconds: float = 0.0
    """Audio taken in so far."""
    total_seconds: float | None = None
    traces: tuple[Trace, ...] = ()
    """The first path's, with the main algorithm first. Empty until the run has started."""
    microphone_power: Curve | None = None
    marks: tuple[Mark, ...] = ()
    true_path: Response | None = None
    """The simulated path as it is now."""
    reference_meter: Meter = Meter()
    microphone_meter: Meter = Meter()
    dropouts: int = 0
    """Gaps from any cause: the driver's flags, a full ring, or the simulator."""
    lost_frames: int = 0
    """Frames that the worker was too late for."""
    load: float = 0.0
    """The worker's recent time per second of audio; above 1 it cannot keep up with a sound card."""
    peak_ring_fill: float = 0.0
    """The largest share of the ring that was ever in use."""
    frozen: bool = False
    recording: Path | None = None
    cut_short: tuple[Path, ...] = ()
    """The recordings that the disk did not take whole."""
    notices: tuple[str, ...] = ()
    """All the trouble that did not end the run, such as a refused command, oldest first."""
    error: RtflmsError | None = None
    """What ended the run, if it did not end by itself or on request, or what it failed to write."""
    layout: Layout = Layout()  # noqa: RUF009
    """Known once the source is open. It stays the same for the whole run."""
    paths: tuple[EchoPath, ...] = ()
    """The first loudspeaker's to each microphone, then the second's. Empty when `traces` is.

    Where they are costly to work out, several snapshots in a row share the same ones.
    """
    reference_meters: tuple[Meter, ...] = ()
    """One for each of `layout.loudspeakers`, once the run has started."""
    microphone_meters: tuple[Meter, ...] = ()
    """Likewise for `layout.microphones`."""

    def showing(self, path: EchoPath) -> Snapshot:
        """With the fields for one path taken from this one of `paths`."""
        return replace(
            self,
            traces=path.traces,
            true_path=path.true_path,
            microphone_power=path.microphone_power,
            reference_meter=self.reference_meters[self.layout.loudspeakers.index(path.loudspeaker)],
            microphone_meter=self.microphone_meters[self.layout.microphones.index(path.microphone)],
        )

    @property
    def views(self) -> list[Snapshot]:
        """This snapshot, showing each path in turn."""
        return [*map(self.showing, self.paths)] if self.layout.paths > 1 else [self]

    @property
    def leading(self) -> Snapshot:
        """This snapshot, showing the first path that is there, if any is."""
        return next((self.showing(path) for path in self.paths if path.found), self)

    def with_paths(self, paths: tuple[EchoPath, ...]) -> Snapshot:
        """With these paths, or none, and showing the first."""
        changed = replace(self, paths=paths, traces=())
        return changed.showing(paths[0]) if paths else changed

    @property
    def notice(self) -> str | None:
        """The notices as one text, with a line for each that differs."""
        return "\n".join(dict.fromkeys(self.notices)) or None
