"""Opening a sound card as the settings ask, or saying what would work instead."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import DeviceError, InputError
from ..settings import USUAL_RATES, Settings
from . import portaudio
from .callback import Callback, Routing
from .devices import Device, Side, choose_devices, list_devices, listing, open_streams

_FALLBACK_RATE = 48_000
_ASKING_SECONDS = 0.02


class _End(NamedTuple):
    side: Side
    device: Device
    channels: int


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
    devices = list_devices()
    heard, played = choose_devices(devices, settings.input, settings.output, plays)
    inputs = _channels_to_open(heard, "input", max(settings.input_channel or 0, reference or 0))
    outputs = _channels_to_open(played, "output", settings.output_channel or 0) if played else 0
    loudspeaker = settings.output_channel or 1
    routing = Routing(
        inputs, outputs, microphone - 1, reference - 1 if reference else None, loudspeaker - 1
    )
    ends = [_End("input", heard, inputs), *([_End("output", played, outputs)] if played else [])]
    return Connection(heard, played, routing, _choose_rate(ends, settings.samplerate, devices))


def _channels_to_open(device: Device, side: Side, highest_named: int) -> int:
    has = device.channels(side)
    if highest_named > has:
        offer = "only channel 1" if has == 1 else f"channels 1 to {has}"
        raise DeviceError(
            f"The {side} '{device.label}' has no channel {highest_named}: it has {offer}."
        )
    # Drivers spread a mono stream over both sides of a pair. So a named channel 1 opens the pair.
    return min(max(highest_named, 2), has) if highest_named else 1


def _choose_rate(ends: list[_End], asked: int | None, devices: list[Device]) -> int:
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
        others = [other for other in devices if other.channels(side) and other != device]
        advice = "No usual rate works either. Close any program that holds the device"
        advice += f", or give --{side} one of these:{listing(others)}" if others else "."
    raise DeviceError(
        f"The {side} '{device.label}' will not open at {first_choice} Hz ({why}). {advice}"
    )


def _refusal(ends: list[_End], rate: int) -> tuple[_End, str] | None:
    """The first end that will not take this rate, and PortAudio's reason."""

    def check(sounddevice: Any) -> tuple[_End, str] | None:
        for end in ends:
            try:
                check_settings = getattr(sounddevice, f"check_{end.side}_settings")
                check_settings(end.device.index, end.channels, "float32", samplerate=rate)
            except sounddevice.PortAudioError as error:
                return end, str(error.args[0])
        return None

    return portaudio.call(check)


class Stream:
    """An open PortAudio stream. It holds the callback's memory for as long as that might run."""

    def __init__(self, connection: Connection, callback: Callback, blocksize: int) -> None:
        self._connection, self._callback, self._blocksize = connection, callback, blocksize
        self._stream: Any = None
        self._revived_at: int | None = None
        self._call(self._open)

    def start(self) -> None:
        """Begin to play and capture."""
        self._call(lambda _: self._stream.start())

    def revive(self) -> None:
        """Start the stream again if PortAudio has given up on it.

        On ALSA, PortAudio can end a stream over a mere underrun. The same handles are used again,
        so a device that has really gone stays gone, and no other takes its place.
        """
        if not portaudio.is_stuck():
            portaudio.attempt(self._restart, _ASKING_SECONDS)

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

    def _restart(self, _: Any) -> None:
        if self._revived_at != self._callback.frames and not self._stream.active:
            self._revived_at = self._callback.frames
            self._stream.abort()
            self._callback.mark_break()
            self._stream.start()

    def _close(self, _: Any) -> None:
        self._stream.close()
        open_streams.discard(self)
