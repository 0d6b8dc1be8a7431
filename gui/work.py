"""The kept traces and how they are viewed, with every change on an undo stack."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from rtflms.analysis.trace import Trace, followed, free_name, joined
from rtflms.errors import InputError
from rtflms.files.project import Project

from .names import RESERVED

_MERGE_S = 1.0
"""Like changes that follow each other this closely, as in a drag, are undone as one."""


class Work(QObject):
    """Holds a `Project`, which never changes: a change puts another in its place."""

    changed = Signal()
    selected = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.project = Project()
        self.file: Path | None = None
        self.history = QUndoStack(self)
        self._selection: tuple[int, ...] = ()

    @property
    def traces(self) -> tuple[Trace, ...]:
        return self.project.traces

    @property
    def selection(self) -> list[Trace]:
        """In the order in which they were selected."""
        by_number = {trace.number: trace for trace in self.traces}
        return [by_number[number] for number in self._selection if number in by_number]

    @property
    def current(self) -> Trace | None:
        """The one that was selected last."""
        return next(reversed(self.selection), None)

    def select(self, numbers: Sequence[int]) -> None:
        if tuple(numbers) != self._selection:
            self._selection = tuple(numbers)
            self.selected.emit()

    def begin(self, project: Project, file: Path | None) -> None:
        """Start afresh, with nothing to undo and nothing to save."""
        self.file = file
        self.history.clear()
        self._selection = tuple(trace.number for trace in project.traces[:1])
        self.put(replace(project, settings=None))

    def put(self, project: Project) -> None:
        """Show a project, and leave the undo stack as it is."""
        self.project = project
        self.changed.emit()

    def change(self, text: str, project: Project, merge: object = None) -> None:
        """As one step that `text` names. Steps with the same `merge` may become one."""
        self.history.push(_Step(self, text, project, merge))

    def set_traces(self, text: str, traces: Sequence[Trace], merge: object = None) -> None:
        """Sums and averages follow. What cannot be drawn is refused, and changes nothing."""
        for trace in {*traces} - {*self.traces}:
            trace.check()
        self.change(text, replace(self.project, traces=followed(traces, self.traces)), merge)

    def add(self, text: str, new: Sequence[Trace]) -> None:
        """Put traces at the end, and select the last."""
        self.set_traces(text, joined(self.traces, new, RESERVED))
        self.select([trace.number for trace in self.traces[-1:]])

    def edit(self, text: str, trace: Trace | None, edited: Callable[[Trace], Trace]) -> None:
        """Change one trace for a widget. A refusal is reported, and puts the widget back."""
        if trace is None:
            return
        try:
            traces = [edited(one) if one.number == trace.number else one for one in self.traces]
            self.set_traces(f"{text} of {trace.name}", traces, (text, trace.number))
        except InputError as error:
            self.refused.emit(str(error))
            self.changed.emit()

    def rename(self, trace: Trace, typed: str) -> None:
        others = (one.name for one in self.traces if one.number != trace.number)
        name = free_name(" ".join(typed.split()) or trace.name, (*RESERVED, *others))
        if name == trace.name:
            self.changed.emit()
        else:
            self.edit("name", trace, lambda one: replace(one, name=name))

    def show(self, trace: Trace, visible: bool) -> None:
        self.edit("showing" if visible else "hiding", trace, lambda t: replace(t, visible=visible))

    def set_reference(self, ms: float | None) -> None:
        """Lock the time reference at a lag, or with None let it follow the measurement."""
        self.change("time reference", replace(self.project, reference_ms=ms), "reference")

    def set_markers(self, hz: Sequence[float]) -> None:
        if (markers := tuple(sorted({*hz}))) != self.project.markers_hz:
            self.change("markers", replace(self.project, markers_hz=markers))


class _Step(QUndoCommand):
    def __init__(self, work: Work, text: str, after: Project, merge: object) -> None:
        # A menu would take & for the mark of its key.
        super().__init__(text.replace("&", "&&"))
        self._work, self._before, self._after = work, work.project, after
        self._merge, self._made = merge, time.monotonic()

    def redo(self) -> None:
        self._work.put(self._after)

    def undo(self) -> None:
        self._work.put(self._before)

    def id(self) -> int:
        return -1 if self._merge is None else 0

    def mergeWith(self, other: QUndoCommand) -> bool:
        assert isinstance(other, _Step)
        if other._merge != self._merge or other._made - self._made > _MERGE_S:
            return False
        self._after, self._made = other._after, other._made
        return True
