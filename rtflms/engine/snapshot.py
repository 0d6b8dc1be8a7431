"""What the worker publishes.

A snapshot and its arrays never change once published, and publishing is one assignment. So no
reader can block the worker or see half of an update.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..errors import RtflmsError
from ..settings import Settings, Source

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
    """The main algorithm first. Empty until the run has started."""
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

    @property
    def notice(self) -> str | None:
        """The notices as one text, with a line for each that differs."""
        return "\n".join(dict.fromkeys(self.notices)) or None
