"""The sound devices on this machine."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..errors import DeviceError
from . import portaudio

Side = Literal["input", "output"]
SIDES: tuple[Side, ...] = ("input", "output")

WASAPI, MME, DIRECTSOUND = "Windows WASAPI", "MME", "Windows DirectSound"
# MME cuts a name at 31 characters, of which the last may be a space.
_CUT_NAME_LENGTH = 30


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

    @property
    def sides(self) -> tuple[Side, ...]:
        """The sides on which it has channels."""
        return tuple(side for side in SIDES if self.channels(side))

    def channels(self, side: Side) -> int:
        """How many channels it has on one side."""
        return self.input_channels if side == "input" else self.output_channels


def list_devices(rescan: bool = False) -> list[Device]:
    """Every device. PortAudio sees those plugged in since it started only with `rescan`."""

    def query(sounddevice: Any) -> list[Device]:
        try:
            portaudio.refresh(sounddevice, rescan)
            return [_describe(sounddevice, info) for info in sounddevice.query_devices()]
        except sounddevice.PortAudioError as error:
            raise DeviceError(f"The sound devices cannot be listed: {error}") from error

    devices = portaudio.call(query)
    return _numbered([_as_wasapi_knows_it(device, devices) for device in devices])


def listing(devices: Iterable[Device]) -> str:
    """Devices for the end of a message, one a line."""
    return "".join(f"\n  {device.index}: {device.label}" for device in devices)


def _describe(sounddevice: Any, info: dict[str, Any]) -> Device:
    index, host_api = info["index"], sounddevice.query_hostapis(info["hostapi"])
    return Device(
        index,
        " ".join(info["name"].split()),
        host_api["name"],
        info["max_input_channels"],
        info["max_output_channels"],
        round(info["default_samplerate"]),
        index == sounddevice.default.device["input"],
        index == sounddevice.default.device["output"],
        tuple(side for side in SIDES if index == host_api[f"default_{side}_device"]),
    )


def _as_wasapi_knows_it(device: Device, devices: list[Device]) -> Device:
    """With its whole name and real rate: MME and DirectSound say 44.1 kHz of any device."""
    if device.host_api not in (MME, DIRECTSOUND):
        return device
    cut = device.host_api == MME and len(device.name) >= _CUT_NAME_LENGTH
    same = [
        other
        for other in devices
        if (other.host_api, other.sides) == (WASAPI, device.sides)
        and (other.name.startswith(device.name) if cut else other.name == device.name)
    ]
    if len({other.name for other in same}) != 1:
        return device
    return replace(device, name=same[0].name, default_samplerate=same[0].default_samplerate)


def _numbered(devices: list[Device]) -> list[Device]:
    """With #1, #2 after names that would otherwise not tell two inputs or two outputs apart."""
    duplex = {device.label for device in devices if device.sides == SIDES}
    keys = [(d.label, SIDES if d.label in duplex else d.sides) for d in devices]
    uses = Counter(keys)
    return [
        replace(device, name=f"{device.name} #{keys[: place + 1].count(key)}")
        if uses[key] > 1
        else device
        for place, (device, key) in enumerate(zip(devices, keys, strict=True))
    ]
