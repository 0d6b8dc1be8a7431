"""A lock-free ring of frames that hold every channel, for one producer and one consumer.

The contract:

- The producer alone writes WRITTEN, and the slots from there up to READ + capacity.
- The consumer alone writes READ. Both counts only grow; a count's slot is its remainder.
- The producer never waits or allocates. A block that does not fit is dropped, all channels
  together, and its size travels with the next frame that is kept, so the consumer learns exactly
  where each gap lies.
- After an overflow, blocks are dropped until half the ring is free. A consumer that is too slow
  then gets long unbroken stretches, which it can learn from, and not a stream of scraps.

The callback compiles `push` into itself. Delete __pycache__ after editing this file.
"""

import numpy as np
from numba import carray
from numpy.typing import NDArray

from ..dsp.compiled import jit
from .atomics import load_acquire, pointer, store_release
from .block import Block

# Indices into the header. Each writer's words have cache lines of their own.
_CAPACITY, _WIDTH, _FRAMES_ADDRESS, _GAPS_ADDRESS = range(4)  # Fixed.
_WRITTEN, _LOST, _PEAK_FILL, _OPEN_GAP = 16, 17, 18, 19  # The producer's.
_READ = 32  # The consumer's.
HEADER_WORDS = 48

_NO_GAP = -1


class Ring:
    """Owns the memory, which must outlive the producer's last `push`."""

    def __init__(self, capacity: int, width: int) -> None:
        self.capacity, self._width = capacity, width
        # Filling maps the pages now, and spares the callback the page faults.
        self._frames = np.full((capacity, width), 0, np.float32)
        self._gaps = np.full(capacity, _NO_GAP, np.int64)
        self.header = np.zeros(HEADER_WORDS, np.int64)
        self.header[[_CAPACITY, _WIDTH, _OPEN_GAP]] = capacity, width, _NO_GAP
        self.header[_FRAMES_ADDRESS] = self._frames.ctypes.data
        self.header[_GAPS_ADDRESS] = self._gaps.ctypes.data

    @property
    def backlog(self) -> int:
        """Frames waiting to be read."""
        return load(self.header, _WRITTEN) - load(self.header, _READ)

    @property
    def lost(self) -> int:
        """Frames dropped so far."""
        return load(self.header, _LOST)

    @property
    def peak_fill(self) -> float:
        """The largest share of the ring that was ever in use."""
        return load(self.header, _PEAK_FILL) / self.capacity

    def read(self, most: int) -> Block:
        """For the consumer: a copy of up to `most` frames, stopping short of the next gap."""
        frames = np.empty((min(most, self.backlog), self._width), np.float32)
        count, gap = _pop(self.header, self._frames, self._gaps, frames)
        return Block(frames[:count], None if gap == _NO_GAP else gap)

    def peek(self, start: int) -> NDArray[np.float32]:
        """For any Python thread: a copy of the waiting frames from the `start`th that was kept.

        It is empty if that frame has already been read.
        """
        frames = np.empty((max(load(self.header, _WRITTEN) - start, 0), self._width), np.float32)
        return frames if _copy(self.header, self._frames, start, frames) else frames[:0]


# All but `push` keep the GIL. They are brief, and it stops `_pop` from freeing slots under `_copy`.
@jit()
def load(words: NDArray[np.int64], index: int) -> int:
    """Read a word that another thread writes."""
    return load_acquire(words, index)


@jit()
def store(words: NDArray[np.int64], index: int, value: int) -> None:
    """Write a word that another thread reads."""
    store_release(words, index, value)


@jit(nogil=True, error_model="numpy")
def push(header: NDArray, heard: NDArray, played: NDArray, columns: NDArray, broken: bool) -> None:
    """For the producer: add a block, as long as `heard`.

    Each of `columns` picks a channel of `heard` or, counting on from its last, of `played`.
    `broken` marks a gap of unknown size just before the block.
    """
    capacity, written, (count, inputs) = header[_CAPACITY], header[_WRITTEN], heard.shape
    gap = max(header[_OPEN_GAP], 0) if broken else header[_OPEN_GAP]
    # Acquire: the consumer has finished copying the slots that it has given back.
    fill = written - load_acquire(header, _READ)
    if fill + count > capacity or (gap > 0 and 2 * fill > capacity):
        header[_OPEN_GAP] = max(gap, 0) + count
        store_release(header, _LOST, header[_LOST] + count)
        return
    frames = carray(pointer(header[_FRAMES_ADDRESS]), (capacity, header[_WIDTH]), np.float32)
    gaps = carray(pointer(header[_GAPS_ADDRESS]), (capacity,), np.int64)
    slot = written % capacity
    for n in range(count):
        for channel in range(header[_WIDTH]):
            at = columns[channel]
            frames[slot, channel] = heard[n, at] if at < inputs else played[n, at - inputs]
        gaps[slot], gap = gap, _NO_GAP
        slot = slot + 1 if slot + 1 < capacity else 0
    header[_OPEN_GAP] = gap
    store_release(header, _PEAK_FILL, max(header[_PEAK_FILL], fill + count))
    # Release: the frames are in place before the consumer can see that they are.
    store_release(header, _WRITTEN, written + count)


@jit(error_model="numpy")
def _pop(header: NDArray, frames: NDArray, gaps: NDArray, out: NDArray) -> tuple[int, int]:
    read = header[_READ]
    # Acquire: pairs with the producer's release, so the frames up to here are whole.
    available = min(load_acquire(header, _WRITTEN) - read, len(out))
    slot, count = read % len(gaps), 0
    gap = gaps[slot] if available else _NO_GAP
    while count < available and (count == 0 or gaps[slot] == _NO_GAP):
        for channel in range(out.shape[1]):
            out[count, channel] = frames[slot, channel]
        count += 1
        slot = slot + 1 if slot + 1 < len(gaps) else 0
    # Release: the copy is done before the producer can reuse these slots.
    store_release(header, _READ, read + count)
    return count, gap


@jit(error_model="numpy")
def _copy(header: NDArray, frames: NDArray, start: int, out: NDArray) -> bool:
    if start < header[_READ]:
        return False
    for n in range(len(out)):
        slot = (start + n) % len(frames)
        for channel in range(out.shape[1]):
            out[n, channel] = frames[slot, channel]
    return True
