"""What passes between a session and its worker."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..settings import Settings, Source
from .commands import Request
from .snapshot import Snapshot

if TYPE_CHECKING:
    from ..dsp.arrays import Samples


@dataclass(frozen=True)
class Job:
    """What a session was asked to do."""

    source: Source
    settings: Settings
    files: tuple[Path, ...]
    paced: bool
    record: Path | None
    overwrite: bool
    residual_sink: Callable[[Samples, int], None] | None


@dataclass
class Mailbox:
    """All that the session and its worker share. Each field has one writer, and none has a lock."""

    snapshot: Snapshot
    """Written by the worker."""
    requests: deque[Request] = field(default_factory=deque)
    """Appended to by the session; the worker takes from the other end."""
    stop: bool = False
    """Written by the session."""
    silence: Callable[[], None] | None = None
    """Written by the worker: fades a sound card out, however busy the worker is."""

    def update(self, **fields: Any) -> None:
        """Publish the latest snapshot again, with these fields changed."""
        self.snapshot = replace(self.snapshot, **fields)

    def notify(self, notice: str) -> None:
        """Publish some trouble that does not end the run."""
        self.update(notices=(*self.snapshot.notices, notice))
