"""The sound devices on this machine, and which of them a user means."""

from dataclasses import dataclass
from typing import Any, Literal

from ..errors import DeviceError
from . import portaudio

Side = Literal["input", "output"]

open_streams: set[object] = set()
"""Streams that a rescan would close under their owners. Touched only on PortAudio's thread."""


@dataclass(frozen=True)
class Device:
    """One device, as one host API sees it."""

    index: int
    name: str
    host_api: str
    input_channels: int
    output_channels: int
    default_samplerate: int
    is_default_input: bool = False
    is_default_output: bool = False
    default_in_host_api: tuple[Side, ...] = ()
    """The sides for which its host API prefers it."""

    @property
    def label(self) -> str:
        """A name that stays the same when indices change. The settings accept it."""
        return f"{self.name}, {self.host_api}"

    def channels(self, side: Side) -> int:
        """How many channels it has on one side."""
        return self.input_channels if side == "input" else self.output_channels


def list_devices(rescan: bool = False) -> list[Device]:
    """Every device. PortAudio sees those plugged in since it started only with `rescan`."""

    def query(sounddevice: Any) -> list[Device]:
        try:
            if (rescan and not open_streams) or not sounddevice._initialized:
                sounddevice._exit_handler()
                sounddevice._initialize()
            return [_describe(sounddevice, info) for info in sounddevice.query_devices()]
        except sounddevice.PortAudioError as error:
            raise DeviceError(f"The sound devices cannot be listed: {error}") from error

    return portaudio.call(query)


def choose_devices(
    devices: list[Device], input_name: str | None, output_name: str | None, plays: bool
) -> tuple[Device, Device | None]:
    """The input and, if something is played, an output that can share a stream with it."""
    inputs = _candidates(devices, "input", input_name)
    if not plays:
        return _only(inputs, "input", input_name), None
    outputs = _candidates(devices, "output", output_name)
    shared = {device.host_api for device in inputs} & {device.host_api for device in outputs}
    if not shared:
        heard, played = _only(inputs, "input", input_name), _only(outputs, "output", output_name)
        raise DeviceError(_mixed_host_apis(devices, heard, played))
    heard = _only([device for device in inputs if device.host_api in shared], "input", input_name)
    beside_it = [device for device in outputs if device.host_api == heard.host_api]
    if input_name is None and output_name is not None:
        _only(outputs, "output", output_name)
    return heard, _only(beside_it, "output", output_name)


def _describe(sounddevice: Any, info: dict[str, Any]) -> Device:
    index, host_api = info["index"], sounddevice.query_hostapis(info["hostapi"])
    sides: tuple[Side, ...] = ("input", "output")
    return Device(
        index,
        info["name"],
        host_api["name"],
        info["max_input_channels"],
        info["max_output_channels"],
        round(info["default_samplerate"]),
        index == sounddevice.default.device["input"],
        index == sounddevice.default.device["output"],
        tuple(side for side in sides if index == host_api[f"default_{side}_device"]),
    )


def _candidates(devices: list[Device], side: Side, name: str | None) -> list[Device]:
    """The devices that a name could mean. With no name that is all of them, defaults first."""
    usable = [device for device in devices if device.channels(side)]
    if not usable:
        raise DeviceError(
            f"There is no {side} device. Connect one, or try rtflms simulate, which needs none."
        )
    if name is None:
        return sorted(
            usable,
            key=lambda d: (not getattr(d, f"is_default_{side}"), side not in d.default_in_host_api),
        )
    if matches := _named(usable, name):
        return matches
    problem = f"No {side} device matches '{name}'"
    if others := _named(devices, name):
        problem = f"The device '{others[0].label}' has no {side} channels"
    raise DeviceError(f"{problem}. The {side} devices are:{listing(usable)}")


def _named(devices: list[Device], name: str) -> list[Device]:
    wanted = name.strip().casefold()
    exact = [d for d in devices if wanted in (d.name.strip().casefold(), d.label.casefold())]
    if wanted.isdecimal():
        return [device for device in devices if device.index == int(wanted)] or exact
    words = wanted.split()
    return exact or [d for d in devices if all(word in d.label.casefold() for word in words)]


def _only(candidates: list[Device], side: Side, name: str | None) -> Device:
    if name is not None and len(candidates) > 1:
        raise DeviceError(
            f"'{name}' matches several {side} devices. "
            f"Give the index or the full name of one:{listing(candidates)}"
        )
    return candidates[0]


def _mixed_host_apis(devices: list[Device], heard: Device, played: Device) -> str:
    outputs = [d for d in devices if d.host_api == heard.host_api and d.output_channels]
    inputs = [d for d in devices if d.host_api == played.host_api and d.input_channels]
    return (
        f"The input '{heard.label}' and the output '{played.label}' must share a host API."
        + (f"\nOutputs that go with that input:{listing(outputs)}" if outputs else "")
        + (f"\nInputs that go with that output:{listing(inputs)}" if inputs else "")
    )


def listing(devices: list[Device]) -> str:
    """Devices for the end of a message, one a line."""
    return "".join(f"\n  {device.index}: {device.label}" for device in devices)
