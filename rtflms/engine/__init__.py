"""A run: a source, the ring, the worker, its snapshots and its recording.

Importing this loads neither numpy, numba nor PortAudio. The worker thread does, when a run starts.
"""

from ..settings import LIVE_KEYS
from .commands import Command, Configure, Freeze, Record, Reset
from .path_choice import path_names
from .session import Session, leave
from .sidecar import recorded_settings
from .snapshot import Snapshot

__all__ = [
    "LIVE_KEYS",
    "Command",
    "Configure",
    "Freeze",
    "Record",
    "Reset",
    "Session",
    "Snapshot",
    "leave",
    "path_names",
    "recorded_settings",
]
