"""Opening a sound card as the settings ask, or saying what would work instead."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import DeviceError, InputError
from ..settings import Settings
from . import portaudio
from .callback import Callback, Routing
from .devices import Device, Side, choose_devices, list_devices, open_streams

_USUAL_RATES = (8000, 11025, 16000, 22050, 32000, 44100, 48000, 88200, 96000, 176400, 192000)


@dataclass(frozen=True)
class Connection:
    """Devices, channels and a rate that have been checked against each other."""

    input: Device
    output: Device | None
    routing: Routing
    samplerate: int

    @property
    def name(self) -> str:
        """The devices, as the subject of a message."""
        if self.output is None:
            return f"input '{self.input.label}'"
        if self.output == self.input:
            return f"input and output '{self.input.label}'"
        return f"input '{self.input.label}' with output '{self.output.label}'"


def plan_connection(settings: Settings) -> Connection:
    """Choose the devices, their channels and the rate."""
    microphone, reference = settings.input_channel or 1, settings.reference_channel
    plays = settings.stimulus != "none"
    if not plays and reference is None:
        raise InputError(
            "With no stimulus, the reference must come from an input: give --reference-channel."
        )
    if reference == microphone:
        raise InputError(
            f"Input channel {reference} cannot be both the reference and the microphone. "
            "Give the microphone's channel with --input-channel."
        )
    heard, played = choose_devices(list_devices(), settings.input, settings.output, plays)
    inputs = _channels_to_open(heard, "input", max(settings.input_channel or 0, reference or 0))
    outputs = _channels_to_open(played, "output", settings.output_channel or 0) if played else 0
    loudspeaker = settings.output_channel or 1
    routing = Routing(
        inputs, outputs, microphone - 1, reference - 1 if reference else None, loudspeaker - 1
    )
    sides: list[tuple[Side, Device, int]] = [("input", heard, inputs)]
    sides += [("output", played, outputs)] if played else []
    rate = portaudio.call(lambda sounddevice: _choose_rate(sounddevice, sides, settings.samplerate))
    return Connection(heard, played, routing, rate)


def _channels_to_open(device: Device, side: Side, highest_named: int) -> int:
    has = device.channels(side)
    if highest_named > has:
        offer = "only channel 1" if has == 1 else f"channels 1 to {has}"
        raise DeviceError(
            f"The {side} '{device.label}' has no channel {highest_named}: it has {offer}."
        )
    # Drivers spread a mono stream over both sides of a pair. So a named channel 1 opens the pair.
    return min(max(highest_named, 2), has) if highest_named else 1


def _choose_rate(sounddevice: Any, sides: list[tuple[Side, Device, int]], asked: int | None) -> int:
    def refusal(rate: int) -> tuple[Side, Device, str] | None:
        for side, device, channels in sides:
            check = getattr(sounddevice, f"check_{side}_settings")
            try:
                check(device.index, channels, "float32", samplerate=rate)
            except sounddevice.PortAudioError as error:
                return side, device, str(error.args[0])
        return None

    own_rates = [device.default_samplerate for _, device, _ in sides]
    first_choice = asked or own_rates[0]
    if not (refused := refusal(first_choice)):
        return first_choice
    rates = [rate for rate in dict.fromkeys([*own_rates, *_USUAL_RATES[::-1]]) if not refusal(rate)]
    if rates and not asked:
        return rates[0] if rates[0] in own_rates else min(rates, key=lambda r: abs(r - 48_000))
    side, device, why = refused
    advice = (
        f"Rates that work: {', '.join(map(str, sorted(rates)))} Hz."
        if rates
        else "No usual rate works either. Another program may hold the device; close it, or "
        "choose another device from rtflms devices."
    )
    raise DeviceError(
        f"The {side} '{device.label}' will not open at {first_choice} Hz ({why}). {advice}"
    )


class Stream:
    """An open PortAudio stream. It holds the callback's memory for as long as that might run."""

    def __init__(self, connection: Connection, callback: Callback, blocksize: int) -> None:
        self._connection, self._callback, self._blocksize = connection, callback, blocksize
        self._stream: Any = None
        self._call(self._open)

    def start(self) -> None:
        """Begin to play and capture."""
        self._call(lambda _: self._stream.start())

    def close(self, seconds: float) -> None:
        """Close the stream, or leave that to PortAudio's thread if it takes longer than this."""
        portaudio.attempt(self._close, seconds)

    def _call(self, action: Callable[[Any], None]) -> None:
        def explained(sounddevice: Any) -> None:
            try:
                action(sounddevice)
            except sounddevice.PortAudioError as error:
                routing = self._connection.routing
                raise DeviceError(
                    f"The {self._connection.name} will not open with {routing.inputs} channels in "
                    f"and {routing.outputs} out, at {self._connection.samplerate} Hz and block "
                    f"size {self._blocksize} ({error}). Close other programs that use it, or try "
                    "--blocksize 0 or another device from rtflms devices."
                ) from error

        portaudio.call(explained)

    def _open(self, sounddevice: Any) -> None:
        heard, played = self._connection.input, self._connection.output
        routing = self._connection.routing
        # _StreamBase is the class that sounddevice documents for callbacks written in C.
        self._stream = sounddevice._StreamBase(
            "duplex" if played else "input",
            samplerate=self._connection.samplerate,
            blocksize=self._blocksize,
            device=(heard.index, played.index) if played else heard.index,
            channels=(routing.inputs, routing.outputs) if played else routing.inputs,
            dtype="float32",
            # The delay is measured, so nothing is gained by a short one and its dropouts.
            latency="high",
            callback=self._callback.function_address,
            userdata=sounddevice._ffi.cast("void *", self._callback.state_address),
            dither_off=True,
        )
        open_streams.add(self)

    def _close(self, _: Any) -> None:
        self._stream.close()
        open_streams.discard(self)
