"""Turn Ctrl-C and SIGTERM into a request to stop, so that neither cuts into saving results."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED = 130
"""The exit status of a command that was stopped before it had a result."""
COMPILING_GRACE_SECONDS = 1.5
"""A run that is still compiling this long after it was asked to stop has nothing to lose."""
SIGNALS = (signal.SIGINT, signal.SIGTERM)
# One impatient double press, or `make` passing a signal on, must not cost the results.
_PATIENCE_SECONDS = 5.0


class Interruption:
    """When the user first asked to stop, if they have."""

    def __init__(self) -> None:
        self._time: float | None = None

    def __bool__(self) -> bool:
        return self._time is not None

    def note(self) -> None:
        self._time = self._time or time.monotonic()

    def older_than(self, seconds: float) -> bool:
        return self._time is not None and time.monotonic() - self._time > seconds


@contextmanager
def stopping_by(stop: Callable[[], None] = lambda: None) -> Iterator[Interruption]:
    """Call `stop` on a signal. Another one, long after the first, ends the process at once."""
    interruption = Interruption()

    def handle(*_: object) -> None:
        if interruption.older_than(_PATIENCE_SECONDS):
            os._exit(INTERRUPTED)
        interruption.note()
        stop()

    before = [signal.signal(number, handle) for number in SIGNALS]
    try:
        yield interruption
    finally:
        for number, handler in zip(SIGNALS, before, strict=True):
            signal.signal(number, handler)
