"""What the worker expects of a source of audio."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..audio.block import Block
from ..audio.stimulus import CEILING_DBFS, Stimulus
from ..files.sidecar import Event
from ..identification import Identifier
from ..settings import Layout, Settings
from ..simulation.paths import Scene

Notify = Callable[[str], None]
"""Tells the user of trouble that does not end the run."""


class AudioSource(ABC):
    """A sound card, a simulation or files. The worker calls it, unless a method says more."""

    samplerate: int
    layout: Layout
    total_frames: int | None
    can_wait = True
    """A simulation or a file is read when the worker is ready. A sound card needs the ring."""
    even = False
    """Whether the identifier is to solve beside the audio, which changes when its taps do."""
    peak_ring_fill = 0.0
    offset: int | None = None
    """By how many samples the reference is delayed, where every lag has been searched."""

    @abstractmethod
    def read(self, most: int) -> Block | Event | None:
        """Up to `most` frames without waiting, or a recorded event, or None at the end."""

    @abstractmethod
    def configure(self, settings: Settings) -> None:
        """Take up changed settings, or raise InputError and leave all as it was."""

    @abstractmethod
    def stop(self) -> None:
        """Take in no more. `read` still gives what is already on its way."""

    def line_up(self, identifier: Identifier, stopped: Callable[[], bool]) -> None:  # noqa: B027
        """Set `offset`, if the audio can be read ahead. The identifier is left as it is."""

    def start(self) -> None:  # noqa: B027
        """Let the audio flow, now that all is compiled."""

    def close(self) -> None:  # noqa: B027
        """Release devices and files."""

    def peek(self, start: int) -> NDArray[np.float32]:
        """For any thread: frames that have been captured but not yet read, from this one on."""
        return np.zeros((0, self.layout.width), np.float32)

    def true_paths(self, frame: int) -> Scene | None:
        """The paths at a recent frame, if they are known."""
        return None


def frames_wanted(settings: Settings, samplerate: int) -> int | None:
    """The length of the run, if the settings limit it."""
    return None if settings.seconds is None else max(round(settings.seconds * samplerate), 1)


def warn_if_limited(stimulus: Stimulus, level_dbfs: float, notify: Notify) -> None:
    """Say so when the stimulus cannot be as loud as was asked."""
    if level_dbfs > stimulus.loudest_dbfs:
        notify(
            f"The stimulus plays at {stimulus.loudest_dbfs:.1f} dBFS, not {level_dbfs:g}, "
            f"so that its peaks stay under {CEILING_DBFS:g} dBFS."
        )
