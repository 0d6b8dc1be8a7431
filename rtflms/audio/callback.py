"""PortAudio's callback, as a C function: it plays the stimulus and fills the ring.

It runs on the driver's real-time thread. So it never takes the GIL, a lock or new memory, and it
cannot raise. What it plays comes from the stimulus table alone, never from an input.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numba import carray, types
from numpy.typing import NDArray

from ..dsp.compiled import c_function, jit
from .atomics import load_acquire, pointer, store_release
from .ring import HEADER_WORDS, Ring, load, push, store
from .stimulus import FALL_SECONDS, RISE_SECONDS, Stimulus

# Indices into the state. These are fixed before the stream starts:
_RING, _TABLE, _TABLE_ROWS, _TABLE_FRAMES, _RISE_FRAMES, _FALL_FRAMES, _SETTLED_FRAME = range(7)
_INPUTS, _OUTPUTS, _FEEDS, _COLUMNS, _WIDTH, _MARKS, _MARK_FRAMES = range(7, 14)
# These are written by Python:
_WANTED_GAIN, _END_FRAME, _BREAK_FRAME = range(16, 19)
# And these by the callback alone:
_FRAMES, _GAIN, _GOAL, _STEP = range(32, 36)
_STATE_WORDS = 48

# Gains are fixed-point numbers, so that they fit an atomic word and reach their goal exactly.
_UNIT_GAIN = 1 << 56
_NEVER = 1 << 62
# paInputUnderflow, paInputOverflow, paOutputUnderflow and paOutputOverflow.
_DROPOUT_FLAGS = 0xF
_CONTINUE = 0
_SILENT = -1
# Drivers raise those flags while their buffers first fill. Nothing has been measured by then.
_SETTLING_SECONDS = 0.1


@dataclass(frozen=True)
class Routing:
    """How many channels a stream has, and which of them, from 0, carries what."""

    inputs: int
    outputs: int
    microphones: tuple[int, ...]
    references: tuple[int, ...]
    """Inputs. With none, the references are the signals played."""
    loudspeakers: tuple[tuple[int, ...], ...]
    """For each row of the stimulus, the outputs that play it."""

    @property
    def columns(self) -> tuple[int, ...]:
        """The channels that enter the ring, with the outputs counted on from the last input."""
        played = (self.inputs + outputs[0] for outputs in self.loudspeakers)
        return (*(self.references or played), *self.microphones)


class Callback:
    """Python's side of the callback. It owns all the memory that the callback touches."""

    def __init__(
        self, ring: Ring, stimulus: Stimulus, routing: Routing, samplerate: int, frames: int | None
    ) -> None:
        self._ring, self._stimulus = ring, stimulus
        self._state = state = np.zeros(_STATE_WORDS, np.int64)
        state[_RING] = ring.header.ctypes.data
        state[_TABLE] = stimulus.table.ctypes.data
        state[_TABLE_ROWS], state[_TABLE_FRAMES] = stimulus.table.shape
        state[_MARKS], state[_MARK_FRAMES] = stimulus.marks.ctypes.data, stimulus.marks.shape[1]
        state[_RISE_FRAMES] = RISE_SECONDS * samplerate
        state[_FALL_FRAMES] = FALL_SECONDS * samplerate
        state[_SETTLED_FRAME] = _SETTLING_SECONDS * samplerate
        state[_INPUTS], state[_OUTPUTS] = routing.inputs, routing.outputs
        # For each output, the row that it plays.
        self._feeds = np.full(routing.outputs, _SILENT, np.int64)
        for row, outputs in enumerate(routing.loudspeakers):
            self._feeds[list(outputs)] = row
        self._columns = np.array(routing.columns, np.int64)
        state[_FEEDS], state[_COLUMNS] = self._feeds.ctypes.data, self._columns.ctypes.data
        state[_WIDTH] = len(self._columns)
        state[_BREAK_FRAME] = _NEVER
        store(state, _END_FRAME, _NEVER if frames is None else frames)
        self.function_address: int = _compiled().address
        self.state_address: int = state.ctypes.data

    @property
    def frames(self) -> int:
        """Frames that the device has exchanged so far. If this stands still, the device is gone."""
        return load(self._state, _FRAMES)

    @property
    def frames_past_end(self) -> int:
        """Negative while capturing. From 0 on, nothing more enters the ring."""
        return self.frames - int(self._state[_END_FRAME])

    def set_level(self, level_dbfs: float) -> None:
        """Glide to this RMS level."""
        store(self._state, _WANTED_GAIN, int(self._stimulus.gain(level_dbfs) * _UNIT_GAIN))

    def mark_break(self) -> None:
        """While the stream stands still: say that there is a gap before its next frame."""
        store(self._state, _BREAK_FRAME, self.frames)

    def end(self) -> None:
        """Stop capturing, and fade the stimulus out."""
        # One frame ahead, so that a callback that is running now still counts as before the end.
        if self.frames_past_end < 0:
            store(self._state, _END_FRAME, self.frames + 1)


@jit(error_model="numpy")
def _play(state: NDArray[np.int64], goal: int, out: NDArray[np.float32]) -> None:
    gain = state[_GAIN]
    if goal != state[_GOAL]:
        state[_GOAL] = goal
        state[_STEP] = abs(goal - gain) // state[_RISE_FRAMES if goal > gain else _FALL_FRAMES] + 1
    table = carray(pointer(state[_TABLE]), (state[_TABLE_ROWS], state[_TABLE_FRAMES]), np.float32)
    feeds, length = carray(pointer(state[_FEEDS]), (state[_OUTPUTS],), np.int64), table.shape[1]
    position, step = state[_FRAMES] % length, state[_STEP]
    marks = carray(pointer(state[_MARKS]), (state[_TABLE_ROWS], state[_MARK_FRAMES]), np.float32)
    for n in range(len(out)):
        frame = state[_FRAMES] + n
        # Every channel is written, since the driver's buffer arrives uninitialised.
        for channel in range(len(feeds)):
            row = feeds[channel]
            sample = np.float32(0) if row == _SILENT else table[row, position]
            if row != _SILENT and frame < marks.shape[1]:
                sample += marks[row, frame]
            out[n, channel] = sample * (gain / _UNIT_GAIN)
        gain += min(max(goal - gain, -step), step)
        position = position + 1 if position + 1 < length else 0
    state[_GAIN] = gain


def _exchange(source: Any, sink: Any, frames: int, _times: Any, flags: int, user: Any) -> int:
    state = carray(user, (_STATE_WORDS,), np.int64)
    count, done = np.int64(frames), state[_FRAMES]
    left = load_acquire(state, _END_FRAME) - done
    heard = carray(source, (count, state[_INPUTS]), np.float32)
    played = carray(sink, (count, state[_OUTPUTS]), np.float32)
    _play(state, load_acquire(state, _WANTED_GAIN) if left > 0 else 0, played)
    if left > 0:
        ring = carray(pointer(state[_RING]), (HEADER_WORDS,), np.int64)
        flagged = flags & _DROPOUT_FLAGS != 0 and done >= state[_SETTLED_FRAME]
        broken = flagged or done == load_acquire(state, _BREAK_FRAME)
        columns = carray(pointer(state[_COLUMNS]), (state[_WIDTH],), np.int64)
        push(ring, heard[:left], played, columns, broken)
    # Release: a worker that sees the end passed also sees the last frames in the ring.
    store_release(state, _FRAMES, done + count)
    return _CONTINUE


@cache
def _compiled() -> Any:
    # `ulong` follows the platform, as PortAudio's `unsigned long` does: 32 bits on Windows.
    buffer, number = types.voidptr, types.ulong
    signature = types.intc(buffer, buffer, number, buffer, number, buffer)
    return c_function(_exchange, signature, error_model="numpy")
