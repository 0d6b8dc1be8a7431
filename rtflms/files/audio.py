"""Read audio files as streams of finite float32 samples, in constant memory."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..errors import InputError
from ..settings import MAX_SAMPLERATE, MIN_SAMPLERATE, replay_channels
from .unfinished import Tail, find_unfinished

# Samples, over all channels, decoded at once: large enough to hide the cost of a call.
_BLOCK_SAMPLES = 1 << 16
# Encodings with no blocks, whose samples can be read without the header's help.
_PLAIN = ("PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
# What libsndfile reports for a stream that does not state its length, such as a piped FLAC.
_UNKNOWN_FRAMES = 1 << 62


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # soundfile otherwise seeks after every read, which puts clicks in an MP3 and fails on a
        # FLAC of unknown length.
        return False


class AudioReader:
    """One channel of a file, counted from 1, at its own rate or resampled to `samplerate`."""

    def __init__(self, path: Path | str, channel: int = 1, samplerate: int | None = None) -> None:
        self.path = Path(path)
        self._channel = channel
        self._position = 0
        self._ready = np.zeros(0, np.float32)
        self._ended = False
        with ExitStack() as resources:
            self._file = _open(self.path, resources)
            self.channels: int = self._file.channels
            own_rate, own_frames = self._file.samplerate, self._length()
            self._check(own_rate, own_frames)
            self._resources = resources.pop_all()
        self.samplerate: int = samplerate or own_rate
        self.frames: int = round(own_frames * self.samplerate / own_rate)
        self._resampler = None
        if self.samplerate != own_rate:
            import soxr

            self._resampler = soxr.ResampleStream(own_rate, self.samplerate, 1)

    def read(self, frames: int) -> NDArray[np.float32]:
        """The next samples. There are fewer than asked for only at the end."""
        parts, have = [self._ready], len(self._ready)
        while have < frames and not self._ended:
            parts.append(self._next_block())
            have += len(parts[-1])
        ready = np.concatenate(parts) if len(parts) > 1 else self._ready
        self._ready = ready[frames:]
        return ready[:frames]

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _length(self) -> int:
        if self._file.frames < _UNKNOWN_FRAMES:
            return self._file.frames
        with ExitStack() as resources:
            twin = _open(self.path, resources)
            return sum(iter(lambda: len(self._decode(twin)), 0))

    def _check(self, rate: int, frames: int) -> None:
        if frames == 0:
            raise InputError(f"{self.path} holds no audio: it has a header but no samples.")
        if not MIN_SAMPLERATE <= rate <= MAX_SAMPLERATE:
            raise InputError(
                f"{self.path} has a sample rate of {rate:,} Hz; "
                f"the limits are {MIN_SAMPLERATE:,} to {MAX_SAMPLERATE:,} Hz."
            )
        if not 1 <= self._channel <= self.channels:
            has = "only one" if self.channels == 1 else f"channels 1 to {self.channels}"
            raise InputError(f"{self.path} has no channel {self._channel}: it has {has}.")

    def _decode(self, file: _Stream) -> NDArray[np.float32]:
        try:
            block = file.read(_BLOCK_SAMPLES // self.channels, "float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{self.path} is damaged or cut off after {self._position / file.samplerate:.1f} s "
                f"({_reason(error)})."
            ) from None
        return np.ascontiguousarray(block[:, self._channel - 1])

    def _next_block(self) -> NDArray[np.float32]:
        block = self._decode(self._file)
        finite = np.isfinite(block)
        if not finite.all():
            index = int(np.argmin(finite))
            kind = "NaN" if np.isnan(block[index]) else "an infinite value"
            sample = self._position + index
            raise InputError(
                f"{self.path} has {kind} at sample {sample} "
                f"({sample / self._file.samplerate:.3f} s) of channel {self._channel}."
            )
        self._position += len(block)
        self._ended = len(block) == 0
        if self._resampler is None:
            return block
        return self._resampler.resample_chunk(block, last=self._ended)


class AudioPair:
    """A reference beside a microphone, at the microphone's rate and with its length.

    A reference that ends first is followed by silence, since its echo is still arriving.
    """

    def __init__(self, reference: AudioReader, microphone: AudioReader) -> None:
        self._reference, self._microphone = reference, microphone
        self.samplerate, self.frames = microphone.samplerate, microphone.frames

    def read(self, frames: int) -> NDArray[np.float32]:
        """The next frames as rows of (reference, microphone); fewer only at the end."""
        microphone = self._microphone.read(frames)
        reference = self._reference.read(len(microphone))
        block = np.zeros((len(microphone), 2), np.float32)
        block[: len(reference), 0] = reference
        block[:, 1] = microphone
        return block

    def close(self) -> None:
        self._reference.close()
        self._microphone.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_pair(
    files: Sequence[Path], reference_channel: int | None = None, input_channel: int | None = None
) -> AudioPair:
    """Open a reference and a microphone file, or one file that holds both."""
    if len(files) not in (1, 2):
        raise InputError(f"Give one recording, or a reference and a microphone, not {len(files)}.")
    if len(files) == 1:
        with AudioReader(files[0]) as recording:
            if recording.channels == 1:
                raise InputError(
                    f"{files[0]} has only one channel. Give the reference and the microphone as "
                    "two files, or as two channels of one."
                )
    reference_channel, input_channel = replay_channels(len(files), reference_channel, input_channel)
    with ExitStack() as on_error:
        microphone = on_error.enter_context(AudioReader(files[-1], input_channel))
        reference = AudioReader(files[0], reference_channel, microphone.samplerate)
        on_error.pop_all()
    return AudioPair(reference, microphone)


def read_audio(
    path: Path | str, channel: int = 1, samplerate: int | None = None
) -> tuple[NDArray[np.float32], int]:
    """The whole of one channel, and its rate."""
    with AudioReader(path, channel, samplerate) as reader:
        return reader.read(_UNKNOWN_FRAMES), reader.samplerate


def native_name(path: Path) -> str | bytes:
    """The name to give soundfile, which cannot encode one that is not UTF-8."""
    return os.fsencode(path) if os.name == "posix" else os.fspath(path)


def _open(path: Path, resources: ExitStack) -> _Stream:
    try:
        if path.is_fifo():
            raise InputError(f"{path} is a pipe. Save the audio as a file first.")
        unfinished = find_unfinished(path)
        file = resources.enter_context(_Stream(native_name(path)))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except soundfile.LibsndfileError as error:
        reason = _reason(error) if path.stat().st_size else "the file is empty"
        raise InputError(f"Cannot read {path} as audio: {reason}.") from None
    except TypeError:  # soundfile's answer to a name that ends in .raw
        raise InputError(
            f"Cannot read {path} as audio: a raw file states no rate or encoding. Save it as WAV."
        ) from None
    if unfinished is None or file.subtype not in _PLAIN:
        return file
    start, usual_order = unfinished
    order = usual_order.upper() if file.endian == "FILE" else file.endian
    samples = resources.enter_context(Tail(path, start))
    layout = (file.samplerate, file.channels, file.subtype, order, "RAW")
    return resources.enter_context(_Stream(samples, "r", *layout))


def _reason(error: soundfile.LibsndfileError) -> str:
    return error.error_string.removeprefix("Error : ").rstrip(".")
