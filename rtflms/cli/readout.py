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
from ..engine.snapshot import Meter
from ..reports.wording import comparison, span_db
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


def _levels(name: str, meters: Sequence[Meter]) -> str:
    levels = sorted(meter.rms_dbfs for meter in meters)
    ends = " to ".join(dict.fromkeys(f"{level:.0f}" for level in (levels[0], levels[-1])))
    return f"{name} {ends} dBFS{' CLIPPING' * any(meter.clipped for meter in meters)}"


def read_out(snapshot: Snapshot) -> Progress:
    """The state of a running session."""
    total, found = snapshot.total_seconds, [path for path in snapshot.paths if path.found]
    head = f"{snapshot.seconds:.1f} s" + (f" of {total:.1f}" if total else "")
    removed = f"echo removed {span_db(path.result.erle_db for path in found)}"
    if not found:
        head += "   looking for a path"
    elif len(snapshot.paths) > 1:
        head += f"   {len(found)} of {len(snapshot.paths)} paths   {removed}"
    else:
        head += f"   delay {found[0].delay_ms:.2f} ms   {removed}"
    details: list[RenderableType] = []
    if snapshot.source == "live":
        sides = {"reference": snapshot.reference_meters, "microphone": snapshot.microphone_meters}
        levels = [_levels(name, meters) for name, meters in sides.items()]
        facts = [*levels, f"load {snapshot.load:.0%}", f"dropouts {snapshot.dropouts}"]
        details.append(Text("   ".join(facts), no_wrap=True, overflow="ellipsis"))
    if len(snapshot.traces) > 1:
        details.append(table(comparison(snapshot)))
    return Progress(snapshot.seconds / total if total else None, head, details)
