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


@dataclass(frozen=True)
class Answer:
    """What came of a command."""

    settings: Settings
    """Those in force just after it."""
    refusal: str | None = None
    """Why it was not carried out. The user also gets this as a notice."""


@dataclass
class Request:
    """A command that has been sent."""

    command: Command
    answer: Answer | None = None
    """Written once, by the worker, unless the run ends first.

    Filter settings that a sound card's run has to compile are answered when that is done, or when
    later ones take their place.
    """
