"""Find the samples in a file whose header was never finished.

A recorder that was killed leaves a length of zero, or the last one that it wrote down, and
libsndfile believes it.
"""

import io
from pathlib import Path
from typing import BinaryIO, Literal

ByteOrder = Literal["little", "big"]

_BYTE_ORDERS: dict[bytes, ByteOrder] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"RIFX": "big",
    b"FORM": "big",
}


class Tail(io.FileIO):
    """A file as if it began at `start`."""

    def __init__(self, path: Path, start: int) -> None:
        super().__init__(path)
        self._start = start
        self.seek(0)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        shift = self._start if whence == io.SEEK_SET else 0
        return super().seek(offset + shift, whence) - self._start

    def tell(self) -> int:
        return super().tell() - self._start


def find_unfinished(path: Path) -> tuple[int, ByteOrder] | None:
    """Where the samples start and their usual byte order, if there are more than the header says.

    This knows WAV in its three forms, AIFF and AU.
    """
    with path.open("rb") as file:
        head = file.read(12)
        order = _BYTE_ORDERS.get(head[:4], "big")
        if head[:4] == b".snd":
            start = int.from_bytes(head[4:8], order)
            end = start + int.from_bytes(head[8:], order)
        elif head[:4] in _BYTE_ORDERS and (span := _sample_chunk(file, order)):
            start, end = span
        else:
            return None
        return (start, order) if _samples_follow(file, end, order) else None


def _sample_chunk(file: BinaryIO, order: ByteOrder) -> tuple[int, int] | None:
    """Where the header says that the samples start and end."""
    long_size = None
    while len(chunk := file.read(8)) == 8:
        name, size, start = chunk[:4], int.from_bytes(chunk[4:], order), file.tell()
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], order)
        if name == b"data":
            return start, start + (size if long_size is None else long_size)
        if name == b"SSND":
            return start + 8 + int.from_bytes(file.read(4), order), start + max(size, 8)
        file.seek(start + size + size % 2)
    return None


def _samples_follow(file: BinaryIO, end: int, order: ByteOrder) -> bool:
    """Whether the bytes from `end` on are anything but padding, another chunk or a tag."""
    left = file.seek(0, io.SEEK_END) - end
    if left < 8:
        return False
    file.seek(end)
    chunk = file.read(9)
    chunk = chunk[end % 2 :] if chunk[0] == 0 else chunk
    named = all(32 <= letter < 127 for letter in chunk[:4])
    is_chunk = named and int.from_bytes(chunk[4:8], order) <= left
    return not (is_chunk or chunk.startswith((b"ID3", b"TAG", b"LIST")))
