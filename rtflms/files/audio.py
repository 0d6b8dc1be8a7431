"""Read audio files as streams of finite float32 samples, in constant memory."""

import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..settings import MAX_SAMPLERATE, MIN_SAMPLERATE, Channels, Layout, listed
from .uncompressed import open_uncompressed

EXTENSIONS = frozenset(
    {"aif", "aifc", "aiff", "au", "bwf", "caf", "rf64", "snd", "w64", "wav", "wave"}
    | {"aac", "ac3", "amr", "flac", "m4a", "mka", "mp2", "mp3", "oga", "ogg", "opus", "wma", "wv"}
    | {"3gp", "avi", "m4v", "mkv", "mov", "mp4", "mts", "webm"}
)
"""Those that mark a file as audio or video. Reading goes by its content."""


class _Decoder(Protocol):
    samplerate: int
    channels: int
    lossy: bool

    def count_frames(self) -> int: ...

    def blocks(self) -> Generator[NDArray[np.float32], None, None]: ...


class AudioReader:
    """Some channels of a file, counted from 1, at its own rate or resampled to `samplerate`.

    One number gives plain samples. A tuple gives a column for each, and None for every channel.
    """

    def __init__(
        self, path: Path | str, channel: Channels = 1, samplerate: int | None = None
    ) -> None:
        self.path = Path(path)
        self._plain = isinstance(channel, int)
        self._position = 0
        self._ended = False
        with ExitStack() as resources:
            self._file = _open(self.path, resources)
            self.channels: int = self._file.channels
            self._wanted = listed(channel) or tuple(range(1, self.channels + 1))
            self._check()
            self._blocks = resources.enter_context(closing(self._file.blocks()))
            self._resources = resources.pop_all()
        self._ready = np.zeros((0, len(self._wanted)), np.float32)
        self.samplerate: int = samplerate or self._file.samplerate
        self.lossy = self._file.lossy
        self._resampler = None
        if self.samplerate != self._file.samplerate:
            import soxr

            self._resampler = soxr.ResampleStream(
                self._file.samplerate, self.samplerate, len(self._wanted)
            )

    @cached_property
    def frames(self) -> int:
        """The length. To learn it, a compressed file is decoded once more."""
        return round(self._file.count_frames() * self.samplerate / self._file.samplerate)

    def read(self, frames: int) -> NDArray[np.float32]:
        """The next samples. There are fewer than asked for only at the end."""
        parts, have = [self._ready], len(self._ready)
        while have < frames and not self._ended:
            parts.append(self._next_block())
            have += len(parts[-1])
        ready = np.concatenate(parts) if len(parts) > 1 else self._ready
        self._ready = ready[frames:]
        return ready[:frames, 0] if self._plain else ready[:frames]

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check(self) -> None:
        rate = self._file.samplerate
        if not MIN_SAMPLERATE <= rate <= MAX_SAMPLERATE:
            raise InputError(
                f"{self.path} has a sample rate of {rate:,} Hz; "
                f"the limits are {MIN_SAMPLERATE:,} to {MAX_SAMPLERATE:,} Hz."
            )
        for channel in self._wanted:
            if not 1 <= channel <= self.channels:
                has = "only one" if self.channels == 1 else f"channels 1 to {self.channels}"
                raise InputError(f"{self.path} has no channel {channel}: it has {has}.")

    def _next_block(self) -> NDArray[np.float32]:
        rows = next(self._blocks, np.zeros((0, self.channels), np.float32))
        block = rows.take([channel - 1 for channel in self._wanted], axis=1)
        finite = np.isfinite(block)
        if not finite.all():
            index, column = divmod(int(np.argmin(finite)), len(self._wanted))
            kind = "NaN" if np.isnan(block[index, column]) else "an infinite value"
            sample = self._position + index
            raise InputError(
                f"{self.path} has {kind} at sample {sample} "
                f"({sample / self._file.samplerate:.3f} s) of channel {self._wanted[column]}."
            )
        self._position += len(block)
        self._ended = len(block) == 0
        if self._resampler is None:
            return block
        return self._resampler.resample_chunk(block, last=self._ended)


class AudioPair:
    """References beside microphones, at the microphones' rate and with their length.

    A reference that ends first is followed by silence, since its echo is still arriving.
    """

    def __init__(self, reference: AudioReader, microphone: AudioReader) -> None:
        self._reference, self._microphone = reference, microphone
        self.samplerate, self.frames = microphone.samplerate, microphone.frames
        self._silence = 0

    def delay_reference(self, frames: int) -> None:
        """Put silence before the reference, or for a negative number leave out its start."""
        self._silence = max(frames, 0)
        for left in range(-frames, 0, -self.samplerate):
            self._reference.read(min(left, self.samplerate))

    def read(self, frames: int) -> NDArray[np.float32]:
        """The next frames, each of the references and then the microphones; fewer at the end."""
        microphone = self._microphone.read(frames)
        silent = min(self._silence, len(microphone))
        self._silence -= silent
        reference = self._reference.read(len(microphone) - silent)
        loudspeakers = reference.shape[1]
        block = np.zeros((len(microphone), loudspeakers + microphone.shape[1]), np.float32)
        block[silent : silent + len(reference), :loudspeakers] = reference
        block[:, loudspeakers:] = microphone
        return block

    def close(self) -> None:
        self._reference.close()
        self._microphone.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_pair(files: Sequence[Path], channels: Layout) -> AudioPair:
    """Open these channels of a reference and a microphone file, or of one file that holds both."""
    with ExitStack() as on_error:
        microphone = on_error.enter_context(AudioReader(files[-1], channels.microphones))
        reference = AudioReader(files[0], channels.loudspeakers, microphone.samplerate)
        on_error.pop_all()
    return AudioPair(reference, microphone)


def count_channels(path: Path) -> int:
    """How many channels a file has."""
    with AudioReader(path) as reader:
        return reader.channels


def read_audio(
    path: Path | str, channel: int = 1, samplerate: int | None = None
) -> tuple[NDArray[np.float32], int]:
    """The whole of one channel, and its rate."""
    with AudioReader(path, channel, samplerate) as reader:
        return reader.read(sys.maxsize), reader.samplerate


def _open(path: Path, resources: ExitStack) -> _Decoder:
    try:
        if path.is_fifo():
            raise InputError(f"{path} is a pipe. Save the audio as a file first.")
        if path.is_dir():
            raise InputError(f"{path} is a folder, not an audio file.")
        if plain := open_uncompressed(path, resources):
            return plain
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if not path.stat().st_size:
        raise InputError(f"Cannot read {path} as audio: the file is empty.")
    from .compressed import Compressed

    return Compressed(path)
