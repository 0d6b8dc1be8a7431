"""Where the slow work runs: in the call that asks for it, or on a thread beside the audio."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from .alignment.audio import History

T = TypeVar("T")

# A job is allowed this long, and this much more for each sample that it works on. That is about
# twice what a laptop needs. The most is well within the time for which a view of audio holds.
_LEAST_S, _SAMPLE_S, _MOST_S = 0.15, 2e-6, 2.5


@dataclass(frozen=True)
class Pending(Generic[T]):
    """Work whose outcome is put to use at the sample `due`, however soon it is done."""

    due: int
    _future: Future[T]

    def outcome(self) -> T:
        """This waits if it must."""
        return self._future.result()


class SolverThread:
    """Jobs read only audio that has been frozen, so a thread changes none of their bits."""

    def __init__(self, history: History, beside: bool) -> None:
        self._history, self._used = history, False
        self._thread = ThreadPoolExecutor(1, "rtflms-solver") if beside else None

    def start(self, work: Callable[[], T], now: int, samples: int) -> Pending[T]:
        """Work on about this many samples, asked for at the sample `now`."""
        self._used = True
        if self._thread is None:
            done: Future[T] = Future()
            done.set_result(work())
            return Pending(now, done)
        # Every microphone's job may be waiting for the one thread.
        queue = (1 + self._history.microphones.rows) / 2
        seconds = min(queue * (_LEAST_S + _SAMPLE_S * samples), _MOST_S)
        return Pending(now + round(seconds * self._history.samplerate), self._thread.submit(work))

    def end_round(self) -> None:
        """Every microphone has had its turn. What they shared goes once their jobs are done."""
        if self._used:
            self.start(self._history.shared.clear, 0, 0)
            self._used = False

    def close(self) -> None:
        """Let the thread end, once it has done what it was given."""
        if self._thread:
            self._thread.shutdown(wait=False)
            self._thread = None
