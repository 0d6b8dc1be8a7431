"""A sound card as a source: the callback fills the ring, and the worker drains it here."""

from time import monotonic, sleep, thread_time

import numpy as np
from numpy.typing import NDArray

from ..audio.block import Block
from ..audio.callback import Callback
from ..audio.connection import plan_connection
from ..audio.portaudio import CLOSE_SECONDS
from ..audio.ring import Ring
from ..audio.stimulus import FALL_SECONDS
from ..audio.stream import Stream
from ..errors import DeviceError
from ..files.copies import distinct
from ..files.stimuli import choose_signals, load_stimulus, missed_turns
from ..settings import Settings, listed
from .source import AudioSource, Notify, frames_wanted, warn_if_limited

RING_SECONDS = 12
"""The most that the worker can fall behind. It covers the identifier's bursts many times over."""

# A device is lost when its callback has not run for this long, beyond two of its blocks.
_SILENCE_SECONDS = 1.2
# Well before that, a stream that has merely stopped is started again.
_REVIVE_SECONDS = 0.15
# Some devices, wireless ones above all, take seconds to deliver their first block.
_FIRST_BLOCK_SECONDS = 4.0
# When the whole process was paused, the callback was too. Such a pause counts as no more than this.
_LONGEST_STEP_SECONDS = 0.4
# Processor time for what is left in the ring at the end. A filter that needs more skips the rest.
_DRAIN_CPU_SECONDS = 1.5
# Closing discards what the driver has buffered, so the fade-out gets this long to be heard.
_OUTPUT_LATENCY_SECONDS = 0.25
# Closing a lost device either works at once or never, and the user is waiting to hear of the loss.
_LOST_CLOSE_SECONDS = 0.2


class Watchdog:
    """Watches the callback's frame count, which is the only sign that shows every kind of loss."""

    def __init__(self, block_seconds: float) -> None:
        self._block_seconds = block_seconds
        self._frames = 0
        self._checked = monotonic()
        self.still_seconds = 0.0

    def is_lost(self, frames: int) -> bool:
        """Whether the count has now stood still for too long."""
        now = monotonic()
        step, self._checked = min(now - self._checked, _LONGEST_STEP_SECONDS), now
        self.still_seconds = self.still_seconds + step if frames == self._frames else 0.0
        self._frames = frames
        patience = _SILENCE_SECONDS if frames else _FIRST_BLOCK_SECONDS
        return self.still_seconds > patience + 2 * self._block_seconds


class LiveSource(AudioSource):
    """Plays the stimulus on one device, and listens on the same or another."""

    can_wait, even = False, True

    def __init__(self, settings: Settings, notify: Notify) -> None:
        outputs = listed(settings.output_channel) or listed(settings.reference_channel)
        signals = choose_signals(settings, len(outputs) or None, notify)
        self._connection = connection = plan_connection(settings, signals)
        self.layout = connection.layout
        self.samplerate = rate = connection.samplerate
        self.total_frames = frames_wanted(settings, rate)
        self._notify = notify
        for note in filter(None, (connection.note, missed_turns(settings, rate, len(signals)))):
            notify(note)
        self._stimulus = load_stimulus(settings, rate, distinct(signals))
        self._ring = Ring(max(RING_SECONDS * rate, 4 * settings.blocksize), self.layout.width)
        # These compile the reading side before the audio starts.
        self._ring.read(0)
        self._ring.peek(0)
        self._callback = Callback(
            self._ring, self._stimulus, connection.routing, rate, self.total_frames
        )
        self._level: float | None = None
        self.configure(settings)
        self._watchdog = Watchdog(settings.blocksize / rate)
        self._started = self._lost = self._drained = False
        self._drain_deadline: float | None = None
        self._cpu_began = 0.0
        self._gap_frames = 0
        self._stream = Stream(connection, self._callback, settings.blocksize)

    def start(self) -> None:
        self._stream.start()
        self._started = True
        self._cpu_began = thread_time()

    def read(self, most: int) -> Block | None:
        if self._drained and self._lost:
            raise self._loss()
        if self._drained:
            return None
        if self._is_over():
            backlog = self._ring.backlog
            self._drain_deadline = self._drain_deadline or self._time_to_give_up(backlog)
            if not backlog or thread_time() > self._drain_deadline:
                self._drained = True
                skipped = self._ring.lost - self._gap_frames + backlog
                return Block(self._ring.read(0).frames, skipped or None)
        elif self._watchdog.still_seconds > _REVIVE_SECONDS:
            self._stream.revive()
        block = self._ring.read(most)
        self._gap_frames += block.gap or 0
        self.peak_ring_fill = self._ring.peak_fill
        return block

    def peek(self, start: int) -> NDArray[np.float32]:
        return self._ring.peek(start)

    def configure(self, settings: Settings) -> None:
        if settings.level != self._level:
            self._level = settings.level
            self._callback.set_level(settings.level)
            warn_if_limited(self._stimulus, settings.level, self._notify)

    def stop(self) -> None:
        """Any thread may call this one."""
        self._callback.end()

    def close(self) -> None:
        self.stop()
        fade_frames = (FALL_SECONDS + _OUTPUT_LATENCY_SECONDS) * self.samplerate
        while self._started and self._connection.routing.outputs and not self._is_lost():
            if self._callback.frames_past_end >= fade_frames:
                break
            sleep(FALL_SECONDS / 4)
        self._stream.close(_LOST_CLOSE_SECONDS if self._lost else CLOSE_SECONDS)

    def _is_lost(self) -> bool:
        self._lost = self._lost or self._watchdog.is_lost(self._callback.frames)
        return self._lost

    def _is_over(self) -> bool:
        return self._callback.frames_past_end >= 0 or self._is_lost()

    def _time_to_give_up(self, backlog: int) -> float:
        """A worker that was only kept waiting may use the processor time that it went without."""
        now = thread_time()
        unused = self._callback.frames / self.samplerate - (now - self._cpu_began)
        owed = 0 if self._lost else min(max(unused, 0), backlog / self.samplerate)
        return now + _DRAIN_CPU_SECONDS + owed

    def _loss(self) -> DeviceError:
        seconds = self._callback.frames / self.samplerate
        what = f"was lost after {seconds:.1f} s" if seconds else "opened, but delivers no audio"
        return DeviceError(
            f"The {self._connection.name} {what}. "
            "Check that it is plugged in and that the sound server is running."
        )
