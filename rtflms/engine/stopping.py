"""Turn Ctrl-C, SIGTERM and a hang-up into a request to stop, so that none cuts into saving."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED = 130
"""The exit status of a command that was stopped before it had a result."""
COMPILING_GRACE_SECONDS = 1.5
"""A run that is still compiling this long after it was asked to stop has nothing to lose."""
if sys.platform == "win32":
    _HANG_UP = signal.SIGBREAK
else:
    _HANG_UP = signal.SIGHUP
SIGNALS = (signal.SIGINT, signal.SIGTERM, _HANG_UP)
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

    def handle(number: int, _frame: object) -> None:
        # Closing the terminal on a slow save is no order to give it up.
        if number != _HANG_UP and interruption.older_than(_PATIENCE_SECONDS):
            os._exit(INTERRUPTED)
        interruption.note()
        stop()

    under_nohup = signal.getsignal(_HANG_UP) == signal.SIG_IGN
    heeded = (number for number in SIGNALS if not (under_nohup and number == _HANG_UP))
    before = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield interruption
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
