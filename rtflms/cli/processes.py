"""Worker processes, one to a core, that obey their parent alone and do not outlive it."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from ..engine.stopping import INTERRUPTED, SIGNALS
from ..experiments.ensemble import cores

_MOST_WORKERS = 61  # Windows can wait for no more

_Outcome = TypeVar("_Outcome")

_stop: "StopFlag"


class StopFlag:
    """Tells the workers to stop. It has no lock, so a signal handler may set it."""

    def __init__(self) -> None:
        self._shared = multiprocessing.RawValue(ctypes.c_bool)

    def __bool__(self) -> bool:
        return bool(self._shared.value)

    def set(self) -> None:
        self._shared.value = True


def asked_to_stop() -> bool:
    """In a worker: whether its parent has set the flag."""
    return bool(_stop)


@contextmanager
def in_parallel(
    work: Callable[..., _Outcome], jobs: Sequence[tuple[Any, ...]], stop: StopFlag
) -> Iterator[list[Future[_Outcome]]]:
    """Start `work(*job)` for each job. The end of the block waits for them all."""
    workers = min(cores(), len(jobs), _MOST_WORKERS)
    # Making the pool may start Python's resource tracker, which lifts the shield.
    with _children_shielded():
        pool = ProcessPoolExecutor(workers, initializer=_enlist, initargs=(stop,))
    with pool:
        with _children_shielded():
            futures = [pool.submit(work, *job) for job in jobs]
        yield futures


@contextmanager
def _children_shielded() -> Iterator[None]:
    """Keep the terminal's signals from the processes started here, which inherit the setting.

    A spawned worker imports for seconds before it can ignore them, and its death breaks the pool.
    """
    with ExitStack() as undo:
        if sys.platform == "win32":
            ignore_ctrl_c = ctypes.windll.kernel32.SetConsoleCtrlHandler
            ignore_ctrl_c(None, True)
            undo.callback(ignore_ctrl_c, None, False)
        else:
            before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _enlist(stop: StopFlag) -> None:
    global _stop
    _stop = stop
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(INTERRUPTED)
