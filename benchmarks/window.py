"""The window's frame rate, memory and start-up: python -m benchmarks.window [--seconds N]

It needs Linux, Xvfb and PulseAudio, and starts servers of its own. Each figure comes from a real
`rtflms` command, whose window is watched from inside its process.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from .live import resident_mb
from .measure import Row, as_installed, print_table

SECONDS = 600.0
TAPS = 65_536
SAMPLERATE = 8_000
"""A rate at which one core keeps three sample-by-sample filters of that length going."""
_SETTLED_SHARE = 0.2
_STARTS = 5
_HEARTBEAT_MS = 4
_FRAME_SECONDS = 1 / 60


def rows(seconds: float = SECONDS) -> Iterator[Row]:
    """Yield the start-up figures, then those of a live run of this length."""
    from servers import pulse

    with _desktop() as desktop:
        yield from _start_rows(as_installed() | desktop)
        with pulse() as server:
            yield from _run_rows(server.env | desktop, server.device, seconds)


def _start_rows(env: Mapping[str, str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        fresh = {**env, "NUMBA_CACHE_DIR": cache}
        cold = _watch([], fresh)
        warm = [_watch([], fresh) for _ in range(_STARTS)]
    yield Row("Window, first run: on screen", cold["shown_s"], "s")
    yield Row("Window, first run: longest pause while compiling", cold["pause_ms"], "ms")
    yield Row("Window, first run: first curve", cold["curve_s"], "s", "<= 15")
    shown, curve = (statistics.median(run[key] for run in warm) for key in ("shown_s", "curve_s"))
    yield Row("Window, warm start: on screen", shown, "s")
    yield Row("Window, warm start: first curve", curve, "s", "<= 1.5")


def _run_rows(env: Mapping[str, str], device: str, seconds: float) -> Iterator[Row]:
    options = {
        "input": device,
        "output": device,
        "samplerate": SAMPLERATE,
        "blocksize": 128,
        "taps": TAPS,
        "compare": "nlms,flms,l0-flms",
        "seconds": seconds,
    }
    seen = _watch(["live", *(f"--{key}={value}" for key, value in options.items())], env)
    run = f"Window, {TAPS:,} taps, four traces, live at {SAMPLERATE // 1000} kHz, {seconds:g} s"
    yield Row(f"{run}: frames, redrawn on a 60 Hz clock", seen["fps"], "a second", ">= 30")
    yield Row(f"{run}: frames with a new snapshot", seen["snapshot_fps"], "a second")
    yield Row(f"{run}: frames with new taps", seen["new_fps"], "a second")
    yield Row(f"{run}: frames of audio lost", seen["lost_frames"], "", "<= 0")
    yield Row(f"{run}: worker load", 100 * seen["load"], "%")
    yield Row(f"{run}: memory growth, once settled", seen["growth_mb"], "MB", "< 10")
    yield Row(f"{run}: memory", seen["memory_mb"], "MB")


@contextmanager
def _desktop() -> Iterator[dict[str, str]]:
    """The environment of a private X server, with nothing remembered from earlier windows."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server,
    ):
        try:
            display = f":{int(server.stdout.readline())}"
            yield {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": folder}
        finally:
            server.terminate()


def _watch(arguments: Sequence[str], env: Mapping[str, str]) -> dict[str, float]:
    """Run `rtflms ARGUMENTS` in a new process, and return what was seen of its window."""
    script = f"from benchmarks.window import _watched; _watched({time.monotonic()!r})"
    command = [sys.executable, "-c", script, *arguments]
    output = subprocess.check_output(command, env=env, cwd=Path(__file__).parents[1])
    return json.loads(output.splitlines()[0])


def _watched(launched: float) -> None:
    import rtflms_gui
    from rtflms.cli import main

    load_qt = rtflms_gui.load_qt

    def load_and_watch() -> None:
        """Step in no sooner than this, so that modules load in the order that a user gets."""
        load_qt()
        from rtflms_gui import application

        application.run_until_closed = partial(watch_until_closed, application.run_until_closed)

    def watch_until_closed(run_until_closed: Any, window: Any, *rest: Any) -> Any:
        watcher = _Watcher(window, launched)
        final = run_until_closed(window, *rest)
        print(json.dumps(watcher.figures()), flush=True)
        return final

    rtflms_gui.load_qt = load_and_watch
    main()


class _Watcher:
    """Notes each painting of the taps plot, and closes the window when it has seen enough.

    A filter this long gives new taps only a few times a second, and the window draws only what is
    new. So in the long run it is made to work out and paint every curve on a clock as well.
    """

    def __init__(self, window: Any, launched: float) -> None:
        from PySide6.QtCore import QTimer

        self._window, self._launched, self._beat = window, launched, 0.0
        self._seconds = window.plan.settings.seconds
        self._seen: dict[str, float] = {"pause_ms": 0.0}
        self._frames = self._snapshots = self._new_frames = 0
        self._drawn_at, self._series = 0.0, None
        self._last: Any = None
        self._settled: tuple[float, float] | None = None
        self._latest = (0.0, 0.0)
        window.display.taps.plot.scene().sigPrepareForPaint.connect(self._painted)
        heartbeat = QTimer(window, interval=_HEARTBEAT_MS)
        heartbeat.timeout.connect(self._pulse)
        heartbeat.start()

    def _pulse(self) -> None:
        now = time.monotonic()
        self._seen["pause_ms"] = max(self._seen["pause_ms"], 1000 * (now - (self._beat or now)))
        self._beat = now
        if self._seconds and now - self._drawn_at >= _FRAME_SECONDS:
            self._drawn_at = now
            self._window.display.draw_curves()
        if not self._window.runner.active or ("curve_s" in self._seen and not self._seconds):
            self._window.close()

    def _painted(self) -> None:
        now, snapshot = time.monotonic(), self._window.display.snapshot
        self._seen.setdefault("shown_s", now - self._launched)
        series = self._window.display.taps.plot.series
        if series is self._series or not snapshot.traces:
            return
        self._series = series
        if snapshot.traces[0].result.impulse_response.any():
            self._seen.setdefault("curve_s", now - self._launched)
        if self._seconds and _SETTLED_SHARE * self._seconds < snapshot.seconds < self._seconds:
            self._count(now, snapshot)
        self._last = snapshot

    def _count(self, now: float, snapshot: Any) -> None:
        self._frames += [len(series.y) for series in self._series] == [TAPS] * 4
        self._snapshots += snapshot is not self._last
        self._new_frames += snapshot.traces is not self._last.traces
        self._latest = (now, resident_mb())
        self._settled = self._settled or self._latest
        self._seen |= {"load": snapshot.load}

    def figures(self) -> dict[str, float]:
        if not self._settled:
            return self._seen
        (began, settled_mb), (ended, latest_mb) = self._settled, self._latest
        return self._seen | {
            "fps": self._frames / (ended - began),
            "snapshot_fps": self._snapshots / (ended - began),
            "new_fps": self._new_frames / (ended - began),
            "lost_frames": self._window.runner.last.lost_frames,
            "growth_mb": latest_mb - settled_mb,
            "memory_mb": latest_mb,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=SECONDS)
    sys.exit(not print_table(rows(parser.parse_args().seconds)))
