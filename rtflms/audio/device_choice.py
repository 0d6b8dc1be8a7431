"""Which devices a user means, and through which host API."""

import re
from typing import NamedTuple

from ..errors import DeviceError
from .devices import WASAPI, Device, Side, listing

# Inputs that only give back what an output plays, as PulseAudio and WASAPI name them.
_MONITOR = re.compile(r"^Monitor of |\[Loopback\]$")


class Choice(NamedTuple):
    """An input and, if something is played, an output that can share a stream with it."""

    input: Device
    output: Device | None
    host_apis: list[str]
    """All that could have served, the chosen one first."""


def choose_devices(
    devices: list[Device],
    input_name: str | None,
    output_name: str | None,
    plays: bool,
    host_api: str | None = None,
) -> Choice:
    """The named devices, or the defaults, in the best host API that has both."""
    devices = of_host_api(devices, host_api)
    inputs = _candidates(devices, "input", input_name)
    outputs = _candidates(devices, "output", output_name) if plays else inputs
    shared = [
        name
        for name in host_apis(devices)
        if all(any(device.host_api == name for device in side) for side in (inputs, outputs))
    ]
    if not shared:
        raise DeviceError(_mixed_host_apis(devices, inputs[0], outputs[0]))
    heard = _only(inputs, shared[0], "input", input_name)
    played = _only(outputs, shared[0], "output", output_name) if plays else None
    return Choice(heard, played, shared)


def host_apis(devices: list[Device]) -> list[str]:
    """The devices' host APIs, best first.

    On Windows that is WASAPI, which neither resamples nor takes the device from other programs.
    Otherwise it is the one that holds the system's default.
    """
    ranked = sorted(
        devices,
        key=lambda d: (d.host_api != WASAPI, not (d.is_default_input or d.is_default_output)),
    )
    return list(dict.fromkeys(device.host_api for device in ranked))


def of_host_api(devices: list[Device], name: str | None) -> list[Device]:
    """The devices of the host API that a name means, or all of them with no name."""
    if name is None or not devices:
        return devices
    known = host_apis(devices)
    matches = [host_api for host_api in known if _has_words(host_api, name)]
    if len(matches) != 1:
        problem = "Several host APIs match" if matches else "No host API with a device matches"
        raise DeviceError(f"{problem} '{name}'. Give one of: {', '.join(matches or known)}.")
    return [device for device in devices if device.host_api == matches[0]]


def distinct(devices: list[Device], side: Side) -> list[Device]:
    """Each device of one side once, in the best host API that has it, and the default first."""
    best: dict[str, Device] = {}
    for device in _ranked(devices, side):
        best.setdefault(device.name, device)
    return list(best.values())


def _ranked(devices: list[Device], side: Side) -> list[Device]:
    order = host_apis(devices)
    return sorted(
        (device for device in devices if device.channels(side)),
        key=lambda device: (order.index(device.host_api), side not in device.default_in_host_api),
    )


def _candidates(devices: list[Device], side: Side, name: str | None) -> list[Device]:
    """The devices that a name could mean, best first. With no name that is all of them."""
    usable = _ranked(devices, side)
    if not usable:
        raise DeviceError(
            f"There is no {side} device. Connect one, or try rtflms simulate, which needs none."
        )
    if matches := usable if name is None else _named(usable, name):
        return matches
    problem = f"No {side} device matches '{name}'"
    if others := _named(devices, name or ""):
        problem = f"The device '{others[0].label}' has no {side} channels"
    raise DeviceError(f"{problem}. The {side} devices are:{listing(distinct(devices, side))}")


def _named(devices: list[Device], name: str) -> list[Device]:
    wanted = name.strip().casefold()
    exact = [d for d in devices if wanted in (d.name.casefold(), d.label.casefold())]
    if wanted.isdecimal():
        return [device for device in devices if device.index == int(wanted)] or exact
    partial = [device for device in devices if _has_words(device.label, name)]
    return exact or [device for device in partial if not _MONITOR.search(device.name)] or partial


def _has_words(text: str, words: str) -> bool:
    return all(word in text.casefold() for word in words.casefold().replace(",", " ").split())


def _only(candidates: list[Device], host_api: str, side: Side, name: str | None) -> Device:
    candidates = [device for device in candidates if device.host_api == host_api]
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
