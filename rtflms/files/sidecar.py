"""The file beside a recording: what it was made with, and what happened when.

It is JSON Lines, a header and then one event a line. Lines are only ever appended, so a crash can
spoil nothing but the last.
"""

import os
from pathlib import Path
from typing import Any, Final, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from ..errors import InputError
from ..settings import FILTER_KEYS, Layout, Settings

FORMAT: Final = "rtflms-recording"
VERSION = 2
"""Version 1 has two channels. Those are still written as that, for earlier releases to open."""


class _Stamp(Struct):
    format: Literal["rtflms-recording"]
    version: int


class Header(_Stamp):
    """The first line."""

    source: str
    samplerate: int
    first_frame: int
    """How many frames the run had taken in when the recording began."""
    settings: dict[str, Any]
    offset: int | None = None
    """By how much a replay had delayed the reference, if it had searched every lag."""
    even: bool | UnsetType = UNSET
    """Whether the identifier kept the even schedule, as it does live."""
    loudspeakers: tuple[int, ...] | UnsetType = UNSET
    """From version 2: the run's numbers for the WAV's first channels, and then for the rest."""
    microphones: tuple[int, ...] | UnsetType = UNSET

    @property
    def layout(self) -> Layout:
        """The channels of the WAV, under the numbers that they had in the run."""
        return Layout(self.loudspeakers or (1,), self.microphones or (1,))

    def with_layout(self, layout: Layout) -> "Header":
        """For a recording of these channels, in the earliest version that can hold them."""
        if layout.paths == 1:
            return msgspec.structs.replace(self, version=1)
        return msgspec.structs.replace(self, version=VERSION, **layout._asdict())


class Event(Struct, frozen=True, omit_defaults=True):
    """Something that happened just before one frame of the recording."""

    frame: int
    kind: Literal["gap", "settings", "freeze", "thaw", "reset", "end"]
    lost: int = 0
    """The frames missing in a gap, or 0 when that is unknown."""
    values: dict[str, Any] = {}
    """The settings that changed."""


def sidecar_of(recording: Path) -> Path:
    """Where a recording's sidecar lies."""
    return recording.with_name(f"{recording.name}.jsonl")


def has_sidecar(recording: Path) -> bool:
    """Whether a file is one of our recordings."""
    # pathlib would raise an error where the sidecar's name is too long for it to exist.
    return os.path.isfile(sidecar_of(recording))  # noqa: PTH113


def encode(entry: Header | Event) -> bytes:
    """One line of a sidecar."""
    return msgspec.json.encode(entry) + b"\n"


def read_sidecar(recording: Path) -> tuple[Header, list[Event]] | None:
    """A recording's header and events, or None for a file that has no sidecar."""
    if not has_sidecar(recording):
        return None
    file = sidecar_of(recording)
    try:
        lines = file.read_text("utf-8-sig", "replace").splitlines()
        # A last line with no closing brace was cut short by a crash or a full disk.
        if lines and lines[-1].count("{") > lines[-1].count("}"):
            lines.pop()
        if not lines:
            return None
        if (version := msgspec.json.decode(lines[0], type=_Stamp).version) > VERSION:
            raise ValueError(f"it has format version {version}, which needs a newer rtflms")
        header = msgspec.json.decode(lines[0], type=Header)
        events = msgspec.json.Decoder(Event).decode_lines("\n".join(lines[1:]))
        for values in (header.settings, *(event.values for event in events)):
            with_filter_values(Settings(), values)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(
            f"{file} cannot be read: {error}. Move it away to replay the audio by itself."
        ) from error
    return header, events


def with_filter_values(settings: Settings, values: dict[str, Any]) -> Settings:
    """`settings` with those of the recorded `values` that bear on a replay."""
    wanted = {key: value for key, value in values.items() if key in FILTER_KEYS}
    return msgspec.convert(msgspec.structs.asdict(settings) | wanted, Settings)


def recorded_settings(file: Path) -> Settings | None:
    """The settings that replay a recording as it was made, or None for a plain audio file.

    Devices, channels and duration are left out: they say how the audio got into the file.
    """
    sidecar = read_sidecar(Path(file))
    return None if sidecar is None else with_filter_values(Settings(), sidecar[0].settings)
