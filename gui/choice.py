"""Which of a run's paths are plotted, and which one the read-outs belong to."""

from collections.abc import Iterable
from itertools import count

from PySide6.QtCore import QObject, Signal

from rtflms.engine.snapshot import EchoPath, Snapshot
from rtflms.settings import Layout

from .theme import series_ink

Ends = tuple[int, int]
"""A path's loudspeaker and microphone."""

_ALL_AT_FIRST = 4
"""Up to so many paths are all plotted until the user chooses. Of more, the first is."""
_INKS_LEFT = 3
"""The first kept traces take the first inks, so paths start after those."""


def ends_of(path: EchoPath) -> Ends:
    return path.loudspeaker, path.microphone


class Choice(QObject):
    """It is never empty, and lasts for as long as runs have the same channels."""

    changed = Signal()
    """By the user."""

    def __init__(self) -> None:
        super().__init__()
        self.current: Ends = (1, 1)
        self.places: dict[Ends, int] = {self.current: 0}
        """Each chosen path's place among the colours, which it keeps while others come and go."""
        self.layout = Layout()

    def follow(self, snapshot: Snapshot) -> None:
        """Start afresh if this run has other channels than the last."""
        if snapshot.paths and snapshot.layout != self.layout:
            every = [ends_of(path) for path in snapshot.paths]
            self.layout, self.current = snapshot.layout, every[0]
            first = every if len(every) <= _ALL_AT_FIRST else every[:1]
            self.places = {ends: place for place, ends in enumerate(first)}

    def choose(self, chosen: Iterable[Ends], current: Ends | None = None) -> None:
        """Plot these. With none, only the current one stays."""
        wanted = sorted(chosen) or [self.current]
        places = {ends: self.places[ends] for ends in wanted if ends in self.places}
        taken = {*places.values()}
        free = (place for place in count() if place not in taken)
        self.places = places | {ends: next(free) for ends in wanted if ends not in places}
        self.current = next(one for one in (current, self.current, *wanted) if one in self.places)
        self.changed.emit()

    def among(self, snapshot: Snapshot) -> list[EchoPath]:
        """The chosen ones of a run that has several, the current one first."""
        if len(snapshot.paths) < 2:
            return []
        chosen = (path for path in snapshot.paths if ends_of(path) in self.places)
        return sorted(chosen, key=lambda path: ends_of(path) != self.current)

    def focus(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot, showing the current path."""
        chosen = self.among(snapshot)
        return snapshot.showing(chosen[0]) if chosen else snapshot

    def ink(self, path: EchoPath) -> str:
        """The first has its algorithm's colour, as a run's only path has."""
        place = self.places[ends_of(path)]
        return series_ink(_INKS_LEFT + place - 1) if place else path.result.algorithm
