"""Decode plain samples, as WAV and AIFF hold them, with libsndfile."""

import os
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..errors import InputError
from .unfinished import Tail, find_unfinished

# Samples, over all channels, decoded at once: large enough to hide the cost of a call.
_BLOCK_SAMPLES = 1 << 16
# How WAV in its four forms, AIFF, CAF and AU begin.
_MARKS = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"caff", b".snd")
_PLAIN = ("PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")


class Uncompressed:
    """An open file of plain samples."""

    lossy = False

    def __init__(self, path: Path, file: soundfile.SoundFile) -> None:
        self._path, self._file = path, file
        self.samplerate: int = file.samplerate
        self.channels: int = file.channels

    def count_frames(self) -> int:
        return self._file.frames

    def blocks(self) -> Generator[NDArray[np.float32], None, None]:
        """The samples from the start, with a column for each channel."""
        frames = _BLOCK_SAMPLES // self.channels
        try:
            while len(block := self._file.read(frames, "float32", always_2d=True)):
                yield block
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{self._path} cannot be read to its end: {error.error_string}"
            ) from None


def is_sample_container(path: Path) -> bool:
    """Whether the file begins as those do that hold plain samples."""
    with path.open("rb") as file:
        head = file.read(12)
    return head.startswith(_MARKS) and not head.endswith(b"AVI ")


def open_uncompressed(path: Path, resources: ExitStack) -> Uncompressed | None:
    """All the plain samples in a file, even with an unfinished header. None for other audio."""
    if not is_sample_container(path):
        return None
    try:
        # soundfile cannot encode a name that is not UTF-8.
        name = os.fsencode(path) if os.name == "posix" else os.fspath(path)
        file = resources.enter_context(soundfile.SoundFile(name))
    except (soundfile.LibsndfileError, TypeError):  # the second for any name that ends in .raw
        return None
    # FFmpeg drops the last samples of ALAC in a CAF file.
    if file.subtype not in _PLAIN and not file.subtype.startswith("ALAC"):
        return None
    if unfinished := find_unfinished(path):
        start, usual_order = unfinished
        order = usual_order.upper() if file.endian == "FILE" else file.endian
        samples = resources.enter_context(Tail(path, start))
        layout = (file.samplerate, file.channels, file.subtype, order, "RAW")
        file = resources.enter_context(soundfile.SoundFile(samples, "r", *layout))
    if not file.frames:
        raise InputError(f"{path} holds no audio: it has a header but no samples.")
    return Uncompressed(path, file)
