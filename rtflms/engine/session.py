"""The handle that a window or a terminal holds on a run."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ..audio import portaudio
from ..errors import RtflmsError
from ..settings import Settings, Source
from .commands import Command, Request
from .mailbox import Job, Mailbox
from .snapshot import Snapshot

if TYPE_CHECKING:
    from ..dsp.arrays import Samples


class Session:
    """One run of a source through the identifier, on a thread of its own.

    `paced` holds a simulation or a replay to `settings.speed` times real time. `residual_sink`
    gets the main algorithm's residual, with a column for each microphone, and the sample rate: in
    order, and on a writer thread.
    """

    def __init__(
        self,
        source: Source,
        settings: Settings,
        *,
        files: Sequence[Path] = (),
        paced: bool = False,
        record: Path | None = None,
        overwrite: bool = False,
        residual_sink: Callable[[Samples, int], None] | None = None,
    ) -> None:
        paths = tuple(map(Path, files))
        self._job = Job(source, settings, paths, paced, record, overwrite, residual_sink)
        self._mailbox = Mailbox(Snapshot(source, settings))
        self._finished = threading.Event()

    @property
    def snapshot(self) -> Snapshot:
        """The latest state of the run."""
        return self._mailbox.snapshot

    def start(self) -> None:
        """Begin, and return at once. Any failure arrives as the final snapshot's `error`."""
        threading.Thread(target=self._run, name="rtflms worker", daemon=True).start()

    def send(self, command: Command) -> Request:
        """Queue a command. One sent before `start` applies from the first sample."""
        request = Request(command)
        self._mailbox.requests.append(request)
        return request

    def stop(self) -> None:
        """Ask for an orderly end. This takes no lock, so a signal handler may call it."""
        self._mailbox.stop = True
        if silence := self._mailbox.silence:
            silence()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the final snapshot, and say whether it has come."""
        return self._finished.wait(timeout)

    def _run(self) -> None:
        error = None
        try:
            from .worker import run

            run(self._job, self._mailbox)
        except Exception as fault:
            error = _explain(fault)
        finally:
            self._mailbox.silence = None
            self._mailbox.update(state="finished", recording=None, error=error)
            self._finished.set()


def _explain(fault: Exception) -> RtflmsError:
    if isinstance(fault, RtflmsError):
        return fault
    error = RtflmsError(f"The run stopped on an unexpected {type(fault).__name__}: {fault}")
    error.__cause__ = fault
    return error


def leave(status: int) -> NoReturn:
    """End the process, even if a stuck PortAudio would hang its exit handlers."""
    if not portaudio.is_stuck():
        sys.exit(status)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
