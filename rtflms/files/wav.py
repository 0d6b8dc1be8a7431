"""Write a float WAV that outlives a crash and has no size limit, which soundfile cannot."""

import io
import struct
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

# The largest size that a RIFF header holds. RF64 (EBU Tech 3306) puts it there to say "see ds64".
RIFF_LIMIT = 0xFFFFFFFF
_IEEE_FLOAT = 3
_SAMPLE_BYTES = 4


class FloatWavWriter:
    """Writes a 32-bit float WAV, which turns into RF64 only if it passes 4 GB.

    Nothing is buffered in the process, so a killed program loses nothing that it wrote. A file
    that exists is replaced. Trouble with the disk is raised as OSError.
    """

    def __init__(self, path: Path | str, samplerate: int, channels: int) -> None:
        self._samplerate, self._channels = samplerate, channels
        self.frames = 0
        self._file = io.FileIO(path, "w")
        try:
            self._put(_header(self._samplerate, self._channels, self.frames), 0)
        except OSError:
            self._file.close()
            raise
        self._data_start = self._file.tell()

    def write(self, frames: ArrayLike) -> None:
        """Append frames, shaped (n, channels), or (n,) for one channel."""
        block = np.asarray(frames, "<f4").reshape(-1, self._channels)
        self._put(block.tobytes(), self._data_start + self._data_bytes)
        self.frames += len(block)

    def flush(self) -> None:
        """Bring the header up to date, so that any editor sees all that was written."""
        self._put(_header(self._samplerate, self._channels, self.frames), 0)

    def close(self) -> None:
        """Finish the header, and drop what a failed write left half done."""
        if not self._file.closed:
            with self._file:
                self.flush()
                self._file.truncate(self._data_start + self._data_bytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _data_bytes(self) -> int:
        return self.frames * self._channels * _SAMPLE_BYTES

    def _put(self, data: bytes, position: int) -> None:
        self._file.seek(position)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]


def float_wav(samples: ArrayLike, samplerate: int) -> bytes:
    """One channel as a whole file. Unlike libsndfile's, it holds no date."""
    row = np.asarray(samples, "<f4")
    return _header(samplerate, 1, len(row)) + row.tobytes()


def _header(samplerate: int, channels: int, frames: int) -> bytes:
    frame_bytes = channels * _SAMPLE_BYTES
    data_bytes = frames * frame_bytes
    layout = (channels, samplerate, samplerate * frame_bytes, frame_bytes)
    form = struct.pack("<4sIHHIIHHH", b"fmt ", 18, _IEEE_FLOAT, *layout, 8 * _SAMPLE_BYTES, 0)
    form += struct.pack("<4sII", b"fact", 4, min(frames, RIFF_LIMIT))
    sizes = struct.Struct("<4sIQQQI")
    riff_bytes = len(b"WAVE") + sizes.size + len(form) + 8 + data_bytes
    if riff_bytes < RIFF_LIMIT:
        head = struct.pack("<4sI4s", b"RIFF", riff_bytes, b"WAVE")
        head += sizes.pack(b"JUNK", sizes.size - 8, 0, 0, 0, 0)  # keeps room for ds64
        return head + form + struct.pack("<4sI", b"data", data_bytes)
    head = struct.pack("<4sI4s", b"RF64", RIFF_LIMIT, b"WAVE")
    head += sizes.pack(b"ds64", sizes.size - 8, riff_bytes, data_bytes, frames, 0)
    return head + form + struct.pack("<4sI", b"data", RIFF_LIMIT)
