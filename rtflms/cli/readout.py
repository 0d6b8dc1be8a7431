"""Progress on standard error: redrawn in place on a terminal, and now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..engine import Snapshot
from ..reports.wording import comparison
from .messages import say

Show = Callable[[float | None, list[str]], None]
"""Takes the share done, if that is known, and the lines of text to go with it."""

_LOG_SECONDS = 2.0
_BAR_COLUMNS = 24


@contextmanager
def progress() -> Iterator[Show]:
    """A place to show progress, which leaves nothing behind on a terminal."""
    if not sys.stderr.isatty():
        yield _logger()
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:

        def show(share: float | None, lines: list[str]) -> None:
            text = Text(no_wrap=True, overflow="ellipsis")
            if share is not None:
                filled = round(min(share, 1) * _BAR_COLUMNS)
                text.append("━" * filled, "cyan").append(
                    "─" * (_BAR_COLUMNS - filled) + "  ", "dim"
                )
            live.update(text.append("\n".join(lines)), refresh=True)

        yield show


def _logger() -> Show:
    due = time.monotonic() + _LOG_SECONDS

    def show(_: float | None, lines: list[str]) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_SECONDS
            say(lines[0])

    return show


def read_out(snapshot: Snapshot) -> tuple[float | None, list[str]]:
    """The share done and the lines that describe a running session, the most telling first."""
    total, result = snapshot.total_seconds, snapshot.traces[0].result
    head = f"{snapshot.seconds:.1f} s" + (f" of {total:.1f}" if total else "")
    if result.delay is None:
        head += "   looking for a path"
    else:
        delay_ms = 1000 * result.delay / result.samplerate
        head += f"   delay {delay_ms:.2f} ms   echo removed {result.erle_db:.1f} dB"
    lines = [head]
    if snapshot.source == "live":
        meters = {"reference": snapshot.reference_meter, "microphone": snapshot.microphone_meter}
        levels = [
            f"{name} {meter.rms_dbfs:.0f} dBFS{' CLIPPING' * meter.clipped}"
            for name, meter in meters.items()
        ]
        lines.append(
            "   ".join([*levels, f"load {snapshot.load:.0%}", f"dropouts {snapshot.dropouts}"])
        )
    if len(snapshot.traces) > 1:
        lines += comparison(snapshot)
    return snapshot.seconds / total if total else None, lines
