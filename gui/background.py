"""Slow jobs, kept off the window's thread."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any


class Background:
    """Runs each job on a thread, and hands its outcome over on the thread that polls.

    The threads are daemons, so that a sound driver which never answers cannot hold up the exit.
    """

    def __init__(self, failed: Callable[[BaseException], None]) -> None:
        self._failed = failed
        self._jobs: dict[Future[Any], Callable[[Any], None]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def submit(self, job: Callable[[], Any], done: Callable[[Any], None]) -> None:
        """Run `job` now, and later call `done` with what it returned."""
        future: Future[Any] = Future()
        self._jobs[future] = done
        Thread(target=_settle, args=(future, job), name="rtflms-window-job", daemon=True).start()

    def poll(self) -> None:
        """Deliver the outcome of every job that has ended."""
        for future in [future for future in self._jobs if future.done()]:
            done = self._jobs.pop(future)
            if (error := future.exception()) is None:
                done(future.result())
            else:
                self._failed(error)

    def finish(self) -> None:
        """Wait for every job, and deliver it."""
        wait(self._jobs)
        self.poll()


def _settle(future: Future[Any], job: Callable[[], Any]) -> None:
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
