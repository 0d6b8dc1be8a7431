"""What a window or a terminal may ask of a running session. The worker applies them in order."""

from dataclasses import dataclass
from pathlib import Path

from ..settings import Settings


@dataclass(frozen=True)
class Configure:
    """Change the filters, the level, the pace or the simulated scene, with no gap in the audio."""

    settings: Settings


@dataclass(frozen=True)
class Freeze:
    """Hold the taps while the audio goes on, or let them adapt again."""

    frozen: bool


@dataclass(frozen=True)
class Reset:
    """Forget the taps and converge again."""


@dataclass(frozen=True)
class Record:
    """Start recording to a file, or stop when it is None."""

    file: Path | None
    overwrite: bool = False


Command = Configure | Freeze | Reset | Record
