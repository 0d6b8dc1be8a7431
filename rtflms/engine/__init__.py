"""A run: a source, the ring, the worker, its snapshots and its recording.

Importing this loads neither numpy, numba nor PortAudio. The worker thread does, when a run starts.
"""

from ..settings import LIVE_KEYS
from .commands import Command, Configure, Freeze, Record, Request, Reset
from .session import Session, leave
from .snapshot import Snapshot

__all__ = [
    "LIVE_KEYS",
    "Command",
    "Configure",
    "Freeze",
    "Record",
    "Request",
    "Reset",
    "Session",
    "Snapshot",
    "leave",
]
