"""The one door to PortAudio.

When a sound server dies or freezes, any PortAudio call may hang for good, its start-up and its exit
handler included. So every call runs on one daemon thread, and the caller waits for a limited time.
Using a single thread also suits the host APIs that tie a device to the thread that opened it.
"""

import atexit
import importlib
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

from ..errors import DeviceError

T = TypeVar("T")

OPEN_SECONDS = 5.0
"""Listing or opening devices can take seconds on a healthy system."""
CLOSE_SECONDS = 1.5

open_streams: set[object] = set()
"""Streams that a rescan would close under their owners. Touched only on PortAudio's thread."""

_ASIO_SWITCH = "SD_ENABLE_ASIO"
_STDERR = 2
_overdue: list[Future] = []
_loaded_with_asio = False


def call(job: Callable[[Any], T]) -> T:
    """Run `job(sounddevice)` on PortAudio's thread, or raise DeviceError if that takes too long."""
    wait(_overdue, CLOSE_SECONDS)
    if is_stuck() or not (future := attempt(job, OPEN_SECONDS)).done():
        raise DeviceError(
            "The sound system does not answer. Restart it, and then rtflms. "
            "Simulation and replay still work."
        )
    return future.result()


def attempt(job: Callable[[Any], T], seconds: float) -> Future[T]:
    """Queue `job(sounddevice)`, and wait this long. If it is not done by then, it stays queued."""
    future: Future[T] = Future()
    stderr = _first_stderr()
    _jobs().put((job, future))
    if not wait([future], seconds).done:
        _overdue.append(future)
        # sounddevice hides standard error while PortAudio starts. If that hangs, it stays hidden.
        if stderr is not None:
            os.dup2(stderr, _STDERR)
    return future


def is_stuck() -> bool:
    """Whether a call that ran out of time has still not returned."""
    return not all(future.done() for future in _overdue)


def enable_asio_if_named(*names: str | None) -> None:
    """Have the next list of devices include ASIO's, if one of these names asks for it.

    It is otherwise left out because PortAudio starts every ASIO driver, which can interrupt other
    programs' sound, and one faulty driver ends the process.
    """
    if any(re.search(r"\basio", name, re.I) for name in names if name):
        os.environ[_ASIO_SWITCH] = "1"


def refresh(sounddevice: Any, rescan: bool) -> None:
    """Within a job: start PortAudio afresh if that is asked for or needed, and safe."""
    if open_streams:
        return
    if _ASIO_SWITCH in os.environ and not _loaded_with_asio:
        # sounddevice chooses between its two builds of PortAudio as it is imported.
        sounddevice._exit_handler()
        _load(lambda: importlib.reload(sounddevice))
    elif rescan or not sounddevice._initialized:
        sounddevice._exit_handler()
        sounddevice._initialize()


@cache
def _first_stderr() -> int | None:
    """A copy of standard error, from before sounddevice could touch it."""
    try:
        return os.dup(_STDERR)
    except OSError:  # A windowed program may have none.
        return None


@cache
def _jobs() -> SimpleQueue:
    jobs: SimpleQueue = SimpleQueue()
    threading.Thread(target=_serve, args=(jobs,), name="rtflms PortAudio", daemon=True).start()
    return jobs


def _serve(jobs: SimpleQueue) -> None:
    while True:
        job, future = jobs.get()
        try:
            future.set_result(job(_sounddevice()))
        except Exception as error:
            future.set_exception(error)
        # A finished job must not keep a closed stream's buffers alive.
        del job, future


@cache
def _sounddevice() -> Any:
    sounddevice = _load(lambda: importlib.import_module("sounddevice"))
    atexit.register(_terminate)
    return sounddevice


def _load(importer: Callable[[], Any]) -> Any:
    global _loaded_with_asio
    _loaded_with_asio = _ASIO_SWITCH in os.environ
    try:
        sounddevice = importer()
    except OSError as error:
        raise DeviceError(
            f"PortAudio could not be loaded ({error}). Install it: on Debian or Ubuntu, "
            "sudo apt install libportaudio2. Simulation and replay work without it."
        ) from error
    except Exception as error:
        # sounddevice starts PortAudio on import, so its own error class cannot be named here.
        raise DeviceError(f"PortAudio could not start: {error}") from error
    atexit.unregister(sounddevice._exit_handler)
    return sounddevice


def _terminate() -> None:
    if not is_stuck():
        attempt(lambda sounddevice: sounddevice._exit_handler(), CLOSE_SECONDS)
