"""How to open the sound card as the settings ask, or what would work instead."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import DeviceError, InputError
from ..settings import USUAL_RATES, Layout, Settings, listed
from . import portaudio
from .callback import Routing
from .device_choice import choose_devices, distinct
from .devices import WASAPI, Device, Side, list_devices, listing

_FALLBACK_RATE = 48_000
# WASAPI's own "high" latency is one period of about 10 ms, and it never reports a dropout.
_WASAPI_LATENCY_SECONDS = 0.1


class End(NamedTuple):
    """One side of a stream."""

    side: Side
    device: Device
    channels: int

    @property
    def latency(self) -> float | str:
        """The delay is measured, so nothing is gained by a short one and its dropouts."""
        return _WASAPI_LATENCY_SECONDS if self.device.host_api == WASAPI else "high"

    def converts(self, samplerate: int) -> bool:
        """Whether WASAPI has to resample, which it does only when asked."""
        return self.device.host_api == WASAPI and samplerate != self.device.default_samplerate

    def extra_settings(self, sounddevice: Any, samplerate: int) -> Any:
        """What sounddevice takes under that name."""
        return sounddevice.WasapiSettings(auto_convert=True) if self.converts(samplerate) else None


@dataclass(frozen=True)
class Connection:
    """Devices, channels and a rate that have been checked against each other."""

    ends: list[End]
    """The input and then, if something is played, the output."""
    routing: Routing
    layout: Layout
    samplerate: int
    other_host_apis: list[str]

    @property
    def name(self) -> str:
        """The devices, as the subject of a message."""
        heard, played = self.ends[0].device, self.ends[-1].device
        if not self.routing.outputs:
            return f"input '{heard.label}'"
        if played == heard:
            return f"input and output '{heard.label}'"
        return f"input '{heard.label}' with output '{played.label}'"

    @property
    def note(self) -> str | None:
        """What was decided for the user, if anything was."""
        remarks = [
            f"Windows resamples the {end.side}, which runs at {end.device.default_samplerate} Hz."
            for end in self.ends
            if end.converts(self.samplerate)
        ]
        if self.other_host_apis:
            remarks.append(f"--host-api can choose {' or '.join(self.other_host_apis)} instead.")
        using = f"Using {self.name} at {self.samplerate} Hz."
        return " ".join([using, *remarks]) if remarks else None


def plan_connection(settings: Settings, signals: Sequence[int] = (1,)) -> Connection:
    """Choose the devices, their channels and the rate.

    `signals` tells what each output in turn is to play: the same number for the same signal, and 0
    for silence. The stimulus then has a row for each, in the order of their first outputs.
    """
    microphones, references = listed(settings.input_channel), listed(settings.reference_channel)
    plays = settings.stimulus != "none"
    _check_inputs(microphones or (1,), references, len({*signals} - {0}) if plays else 0)
    portaudio.enable_asio_if_named(settings.host_api, settings.input, settings.output)
    devices = list_devices()
    heard, played, host_apis = choose_devices(
        devices, settings.input, settings.output, plays, settings.host_api
    )
    ends = [_end("input", heard, max((0, *microphones, *references)))]
    groups: dict[int, list[int]] = {}
    if played:
        outputs = _outputs(settings, len(signals), played)
        ends.append(_end("output", played, max(outputs, default=0)))
        # Outputs there are separate ports, not a stereo pair, and the second may lead anywhere.
        ports = played.host_api in ("ASIO", "JACK Audio Connection Kit")
        if not outputs:
            outputs, signals = (1, 2)[: 1 if ports else ends[1].channels], (1, 1)
        for output, signal in zip(outputs, signals, strict=False):
            groups.setdefault(signal, []).append(output)
        groups.pop(0, None)
    layout = Layout(references or tuple(group[0] for group in groups.values()), microphones or (1,))
    routing = Routing(
        ends[0].channels,
        ends[1].channels if played else 0,
        _from_zero(layout.microphones),
        _from_zero(references),
        tuple(map(_from_zero, groups.values())),
    )
    rate = _choose_rate(ends, settings.samplerate, devices)
    return Connection(ends, routing, layout, rate, host_apis[1:])


def _check_inputs(microphones: Sequence[int], references: Sequence[int], played: int) -> None:
    if not played and not references:
        raise InputError(
            "With no stimulus, the reference must come from an input: give --reference-channel."
        )
    if shared := {*references} & {*microphones}:
        raise InputError(
            f"Input channel {min(shared)} cannot be both the reference and the microphone. "
            "Give the microphone's channel with --input-channel."
        )
    if 0 < len(references) < played:
        raise InputError(
            f"{played} outputs play signals of their own, so --reference-channel needs an input "
            f"for each, not {len(references)}. Or leave it out, to use the signals as played."
        )


def _outputs(settings: Settings, count: int, device: Device) -> tuple[int, ...]:
    """The channels that play, or none for mono with no channel named."""
    if settings.output_channel or count == 1:
        return listed(settings.output_channel)
    if count > device.output_channels:
        raise DeviceError(
            f"The stimulus has {count} channels, and the output '{device.label}' only "
            f"{device.output_channels}. Choose another, or say what plays with --output-channel."
        )
    return tuple(range(1, count + 1))


def _from_zero(channels: Sequence[int]) -> tuple[int, ...]:
    return tuple(channel - 1 for channel in channels)


def _end(side: Side, device: Device, highest_named: int) -> End:
    has = device.channels(side)
    if highest_named > has:
        offer = "only channel 1" if has == 1 else f"channels 1 to {has}"
        raise DeviceError(
            f"The {side} '{device.label}' has no channel {highest_named}: it has {offer}."
        )
    if device.host_api not in ("ALSA", "PulseAudio") or "(hw:" in device.name:
        # WASAPI refuses fewer than all, and MME and DirectSound would move them to other speakers.
        return End(side, device, has)
    # Linux's sound servers offer 32 channels or more whatever lies behind them, and mix those that
    # are opened. They spread one over both sides of a pair, so a named channel 1 opens the pair.
    return End(side, device, min(max(highest_named, 2), has) if highest_named else 1)


def _choose_rate(ends: list[End], asked: int | None, devices: list[Device]) -> int:
    own_rates = [end.device.default_samplerate for end in ends]
    first_choice = asked or own_rates[0]
    if not (refused := _refusal(ends, first_choice)):
        return first_choice
    rates = [rate for rate in sorted({*own_rates, *USUAL_RATES}) if not _refusal(ends, rate)]
    if rates and not asked:
        return min(rates, key=lambda rate: (rate not in own_rates, abs(rate - _FALLBACK_RATE)))
    (side, device, _), why = refused
    advice = f"Rates that work: {', '.join(map(str, rates))} Hz."
    if not rates:
        others = [other for other in distinct(devices, side) if other != device]
        advice = "No usual rate works either. Close any program that holds the device"
        advice += f", or give --{side} one of these:{listing(others)}" if others else "."
    raise DeviceError(
        f"The {side} '{device.label}' will not open at {first_choice} Hz ({why}). {advice}"
    )


def _refusal(ends: list[End], rate: int) -> tuple[End, str] | None:
    """The first end that will not take this rate, and PortAudio's reason."""

    def check(sounddevice: Any) -> tuple[End, str] | None:
        for end in ends:
            check_settings = getattr(sounddevice, f"check_{end.side}_settings")
            extra = end.extra_settings(sounddevice, rate)
            try:
                check_settings(end.device.index, end.channels, "float32", extra, rate)
            except sounddevice.PortAudioError as error:
                return end, str(error.args[0])
        return None

    return portaudio.call(check)
