"""A PortAudio stream around our callback."""

from collections.abc import Callable
from typing import Any

from ..errors import DeviceError
from . import portaudio
from .callback import Callback
from .connection import Connection

_ASKING_SECONDS = 0.02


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
        ends, rate = self._connection.ends, self._connection.samplerate
        sides = {
            "device": tuple(end.device.index for end in ends),
            "channels": tuple(end.channels for end in ends),
            "latency": tuple(end.latency for end in ends),
            "extra_settings": tuple(end.extra_settings(sounddevice, rate) for end in ends),
        }
        duplex = len(ends) == 2
        # _StreamBase is the class that sounddevice documents for callbacks written in C.
        self._stream = sounddevice._StreamBase(
            "duplex" if duplex else "input",
            **{key: values if duplex else values[0] for key, values in sides.items()},
            samplerate=rate,
            blocksize=self._blocksize,
            dtype="float32",
            callback=self._callback.function_address,
            userdata=sounddevice._ffi.cast("void *", self._callback.state_address),
            dither_off=True,
        )
        portaudio.open_streams.add(self)

    def _restart(self, _: Any) -> None:
        if self._revived_at != self._callback.frames and not self._stream.active:
            self._revived_at = self._callback.frames
            self._stream.abort()
            self._callback.mark_break()
            self._stream.start()

    def _close(self, _: Any) -> None:
        self._stream.close()
        portaudio.open_streams.discard(self)
