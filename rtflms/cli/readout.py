"""Progress on standard error: redrawn in place on a terminal, and now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..engine import Snapshot
from ..reports.wording import comparison
from .messages import say
from .tables import table

_LOG_SECONDS = 2.0
_BAR_COLUMNS = 24


class Progress(NamedTuple):
    """How far some work has got. A log gets only the headline."""

    share: float | None
    """From 0 to 1, or None for work that has no set end."""
    headline: str
    details: Sequence[RenderableType] = ()


@contextmanager
def progress() -> Iterator[Callable[[Progress], None]]:
    """A place to show progress, which leaves nothing behind on a terminal."""
    if not sys.stderr.isatty():
        yield _logger()
        return
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:

        def show(state: Progress) -> None:
            head = Table.grid(padding=(0, 2))
            bar = ProgressBar(1, state.share or 0, _BAR_COLUMNS, pulse=state.share is None)
            head.add_row(bar, Text(state.headline, no_wrap=True, overflow="ellipsis"))
            live.update(Group(head, *state.details), refresh=True)

        yield show


def _logger() -> Callable[[Progress], None]:
    due = time.monotonic() + _LOG_SECONDS

    def show(state: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_SECONDS
            say(state.headline)

    return show


def read_out(snapshot: Snapshot) -> Progress:
    """The state of a running session."""
    total, result = snapshot.total_seconds, snapshot.traces[0].result
    head = f"{snapshot.seconds:.1f} s" + (f" of {total:.1f}" if total else "")
    if result.delay is None:
        head += "   looking for a path"
    else:
        delay_ms = 1000 * result.delay / result.samplerate
        head += f"   delay {delay_ms:.2f} ms   echo removed {result.erle_db:.1f} dB"
    details: list[RenderableType] = []
    if snapshot.source == "live":
        meters = {"reference": snapshot.reference_meter, "microphone": snapshot.microphone_meter}
        levels = [
            f"{name} {meter.rms_dbfs:.0f} dBFS{' CLIPPING' * meter.clipped}"
            for name, meter in meters.items()
        ]
        facts = [*levels, f"load {snapshot.load:.0%}", f"dropouts {snapshot.dropouts}"]
        details.append(Text("   ".join(facts), no_wrap=True, overflow="ellipsis"))
    if len(snapshot.traces) > 1:
        details.append(table(comparison(snapshot)))
    return Progress(snapshot.seconds / total if total else None, head, details)
