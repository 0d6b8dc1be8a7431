"""The worker's use of the clock: how much audio to take at a time, and when to publish.

Nothing here can change a result, since the identifier does not care how its audio is cut.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..identification import Finding
from .snapshot import Snapshot, Trace

# A worker that is ahead of the audio takes it in this often. Much less, and the cost of the calls
# would outweigh the cost of the audio.
_TICK_SECONDS = 0.0125
# Every second tick, which gives a window 40 snapshots a second.
_WATCHED_INTERVAL_SECONDS = 0.02
_UNWATCHED_INTERVAL_SECONDS = 0.25
# A block should take about this much processor time, so that commands are obeyed promptly.
_BLOCK_CPU_SECONDS = 0.05
_FEWEST_FRAMES, _MOST_FRAMES = 256, 1 << 17
_FASTEST_GROWTH = 16
_LOAD_MEMORY_SECONDS = 2.0
_SETTLING_SECONDS = 3.0
# After a stall, a paced source makes up no more than this, or the picture would jump.
_CATCH_UP_SECONDS = 0.25
_SNAPSHOT_SHARE = 0.25
# Several paths cost more to publish, and the identifier needs more of the time as well.
_SEVERAL_PATHS_SHARE = 0.08
_LONGEST_INTERVAL_SECONDS = 1.0


class Load:
    """Measures what the audio costs, and sizes blocks to match."""

    def __init__(self, samplerate: int) -> None:
        self.block_frames = 4 * _FEWEST_FRAMES
        self._samplerate = samplerate
        self._busy_seconds = self._audio_seconds = 0.0
        self._woke = 0.0

    @property
    def share(self) -> float:
        """Recent working time for each second of audio."""
        return self._busy_seconds / self._audio_seconds if self._audio_seconds else 0.0

    @contextmanager
    def working_on(self, frames: int) -> Iterator[None]:
        """Time the work on one block."""
        began, cpu_began = time.perf_counter(), time.thread_time()
        yield
        busy, audio = time.perf_counter() - began, frames / self._samplerate
        kept = math.exp(-audio / _LOAD_MEMORY_SECONDS)
        self._busy_seconds = kept * self._busy_seconds + busy
        self._audio_seconds = kept * self._audio_seconds + audio
        # By processor time, not the clock: a worker that is kept waiting needs larger blocks.
        cpu_seconds = max(time.thread_time() - cpu_began, _BLOCK_CPU_SECONDS / _FASTEST_GROWTH)
        affordable = int(frames * _BLOCK_CPU_SECONDS / cpu_seconds)
        self.block_frames = min(max(affordable, _FEWEST_FRAMES), _MOST_FRAMES)

    def rest_after(self, frames: int) -> None:
        """Sleep until the next tick, unless a block of this size suggests that more is waiting."""
        if frames < self.block_frames:
            time.sleep(max(self._woke + _TICK_SECONDS - time.perf_counter(), 0))
            self._woke = time.perf_counter()

    def warn_if_behind(self, snapshot: Snapshot) -> Snapshot:
        """`snapshot` of a sound card, with a finding if the filters cannot keep up with it."""
        # The first seconds hold a burst of work that says little about the rest.
        overloaded = self.share > 1 and snapshot.seconds > _SETTLING_SECONDS
        if not (overloaded or snapshot.lost_frames):
            return snapshot
        need = f": they need {self.share:.1f} s for each second of audio" if self.share > 1 else ""
        lost_seconds = snapshot.lost_frames / self._samplerate
        loss = f", and {lost_seconds:.1f} s of audio was skipped" if snapshot.lost_frames else ""
        finding = Finding(
            "too-slow",
            f"The filters fell behind real time{need}{loss}. Use auto, fewer taps, fewer "
            "algorithms or a lower sample rate; or record with auto and replay with this filter.",
        )

        def warned(trace: Trace) -> Trace:
            findings = (finding, *trace.result.findings)
            return replace(trace, result=replace(trace.result, findings=findings))

        paths = (replace(path, traces=tuple(map(warned, path.traces))) for path in snapshot.paths)
        return snapshot.with_paths(tuple(paths))


class Pacer:
    """Lets frames through at a multiple of real time."""

    def __init__(self, samplerate: int) -> None:
        self._samplerate = samplerate
        self._checked = time.perf_counter()
        self._due = 0.0

    def frames_due(self, speed: float) -> int:
        """How many frames may be taken now."""
        now, rate = time.perf_counter(), speed * self._samplerate
        self._due = min(self._due + (now - self._checked) * rate, 1 + _CATCH_UP_SECONDS * rate)
        self._checked = now
        return int(self._due)

    def took(self, frames: int) -> None:
        """Count frames as taken."""
        self._due = max(self._due - frames, 0)


class Cadence:
    """Spaces snapshots out, and further still when they are costly."""

    def __init__(self, watched: bool, paths: int = 1) -> None:
        self._share = _SNAPSHOT_SHARE if paths == 1 else _SEVERAL_PATHS_SHARE
        self._interval_seconds = (
            _WATCHED_INTERVAL_SECONDS if watched else _UNWATCHED_INTERVAL_SECONDS
        )
        self._next = 0.0

    def is_due(self) -> bool:
        """Whether it is time for a snapshot."""
        return time.perf_counter() >= self._next

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """Time one snapshot, and schedule the next."""
        began = time.perf_counter()
        yield
        affordable = min((time.perf_counter() - began) / self._share, _LONGEST_INTERVAL_SECONDS)
        self._next = began + max(self._interval_seconds, affordable)
