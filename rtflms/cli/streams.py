"""Standard output and error, made to take any text and to outlast whoever reads them."""

import errno
import os
import sys
from collections.abc import Callable
from typing import Any

# What a write gives once its pipe has closed, its terminal has hung up, or either has on Windows.
_READER_GONE = (errno.EPIPE, errno.EIO, errno.EINVAL)


def guard_streams() -> None:
    """From here on, a line that nobody reads is dropped, and the run goes on to save its files."""
    sys.stdout = _Guarded(sys.stdout, holds_result=True)
    sys.stderr = _Guarded(sys.stderr, holds_result=False)


class _Guarded:
    """A text stream that goes to the null device after its first failure."""

    def __init__(self, stream: Any, holds_result: bool) -> None:
        # Python gives None for a stream that was closed from the start, as by `2>&-`.
        self._stream = stream or open(os.devnull, "w")  # noqa: PTH123, SIM115
        self._holds_result = holds_result
        self._loss: OSError | None = None
        # Windows gives a pipe or a file the local code page, which cannot spell every name.
        encoding = None if self._stream.isatty() else "utf-8"
        self._stream.reconfigure(encoding=encoding, errors="backslashreplace")

    def write(self, text: str) -> int:
        if self._loss:  # click tries a stream out with an empty write, and swallows that error
            raise self._loss
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            # What is still buffered would fail again at the exit, and change the status.
            with open(os.devnull, "w") as null:  # noqa: PTH123
                os.dup2(null.fileno(), self._stream.fileno())
            if self._holds_result and error.errno not in _READER_GONE:
                self._loss = OSError(f"Cannot write standard output: {error.strerror}.")
                raise self._loss from None
