"""Writing on a thread of its own, so that a slow disk never holds up the audio."""

import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from ..errors import RtflmsError

# A source that can wait needs only enough backlog to keep the disk busy. A sound card cannot
# wait, and gets about three minutes of two channels at 48 kHz before the disk is given up on.
_WAITING_BYTES = 4 << 20
_LIVE_BYTES = 64 << 20
_RETRY_SECONDS = 0.002
_IDLE_SECONDS = 0.1

_Write = tuple[Callable[[], object], int]


class Spool:
    """Runs writes in order. After one fails it runs no more, so what is on disk has no holes."""

    def __init__(
        self,
        may_wait: bool,
        on_close: Callable[[], None] = lambda: None,
        on_idle: Callable[[], None] = lambda: None,
    ) -> None:
        self.failure: str | None = None
        """Why it gave up, if it has."""
        self._may_wait = may_wait
        self._on_close, self._on_idle = on_close, on_idle
        self._writes: SimpleQueue[_Write | None] = SimpleQueue()
        self._bytes_queued = 0  # Written by the caller.
        self._bytes_done = 0  # Written by the spool's thread.
        self._broken = False  # Written by the spool's thread.
        self._thread = threading.Thread(target=self._serve, name="rtflms writer", daemon=True)
        self._thread.start()

    def put(self, write: Callable[[], object], size_bytes: int = 0) -> None:
        """Queue a write of about this size."""
        while self._may_wait and self._bytes_queued - self._bytes_done > _WAITING_BYTES:
            time.sleep(_RETRY_SECONDS)
        if self._bytes_queued - self._bytes_done > _LIVE_BYTES:
            self.failure = self.failure or "the disk is too slow"
        if self.failure is None:
            self._bytes_queued += size_bytes
            self._writes.put((write, size_bytes))

    def close(self) -> None:
        """Say that nothing more will come. This does not wait."""
        self._writes.put(None)

    def join(self) -> None:
        """Wait until all is written."""
        self._thread.join()

    def _serve(self) -> None:
        for write, size_bytes in iter(self._next_write, None):
            if not self._broken:
                self._attempt(write)
            self._bytes_done += size_bytes
        self._attempt(self._on_close)

    def _next_write(self) -> _Write | None:
        try:
            return self._writes.get(timeout=_IDLE_SECONDS)
        except Empty:
            return self._on_idle, 0

    def _attempt(self, write: Callable[[], object]) -> None:
        try:
            write()
        except Exception as error:
            self._broken = True
            self.failure = self.failure or reason(error)


def reason(error: Exception) -> str:
    """Why a write failed, to follow a colon."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return str(error).rstrip(".") if isinstance(error, RtflmsError) else repr(error)
