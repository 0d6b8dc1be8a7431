"""What the Traces and Analyse menus do."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from rtflms.analysis import Response
from rtflms.analysis.combining import OPERATIONS, Operation
from rtflms.analysis.trace import Trace, aligned, combined, joined
from rtflms.errors import InputError
from rtflms.files import atomic
from rtflms.files.exports import trace_files
from rtflms.files.text_curve import read_calibration
from rtflms.files.traces import read_traces
from rtflms.reports.comparison import ROOMS, rooms_of, write_rooms
from rtflms.reports.wording import proposal

from .. import dialogs
from ..background import Background
from ..display import Display
from ..inputs import input_name, input_of
from ..names import RESERVED
from ..plan import Plan
from .export_dialog import ExportDialog
from .inspector import with_gate

_HOW_TO_SELECT = "Click one in the list of traces, and Ctrl-click the next."
_MOST_NAMED = 5


class TraceCommands:
    """Each raises an RtflmsError if it cannot be done, which the window then shows."""

    def __init__(self, window: QWidget, plan: Plan, display: Display, exports: Background) -> None:
        self._window, self._plan, self._display, self._exports = window, plan, display, exports
        self._work, self._tell = display.work, display.banner.tell

    def handlers(self) -> dict[str, Callable[[], object]]:
        """Under the menus' keys."""
        return {
            "keep": self.keep,
            "overlay": partial(self._load, "Load traces", target=False),
            "target": partial(self._load, "Load a target curve", target=True),
            "export_traces": self.export,
            "up": partial(self._move, -1),
            "down": partial(self._move, 1),
            "delete": lambda: self._delete(self._work.selection),
            "clear": lambda: self._delete(self._work.traces),
            "align": self.align,
            "line_up": self._line_up,
            "gate": self._gate,
            "calibrate": self._calibrate,
            "uncalibrate": partial(self._use_calibration, None),
            **{operation: partial(self._combine, operation) for operation in OPERATIONS},
        }

    def keep(self) -> None:
        """Those of the chosen paths that have been found."""
        display = self._display
        measured = display.inputs.measurements(display.snapshot)
        marked = display.as_chosen(measured, display.snapshot.layout)
        if not (traces := [trace for trace in marked if trace.visible]):
            where = " among those chosen" if measured else ""
            raise InputError(f"There is nothing to keep until a path has been found{where}.")
        self._work.add("keeping a trace" if len(traces) == 1 else "keeping traces", traces)

    @property
    def input(self) -> str:
        """The one to calibrate: the current path's, while its run is that of the form."""
        plan, snapshot = self._plan, self._display.snapshot
        first = input_name(plan.source, plan.settings)
        same = first == input_name(snapshot.source, snapshot.settings)
        same &= plan.settings.input_channel == snapshot.settings.input_channel
        if same and snapshot.paths:
            return input_of(snapshot, self._display.choice.current[1])
        return first

    def load(self, file: Path, *, target: bool = False) -> None:
        """A target is set to the level of the first path on show."""
        new = read_traces(file, self._display.snapshot.samplerate or None)
        if target:
            level = next((p.subject for p in self._display.spectra if not p.subject.target), None)
            new = tuple(replace(t.levelled_to(level) if level else t, target=True) for t in new)
        self._work.add(f"loading {file.name}", new)

    def align(self) -> None:
        work = self._work
        if len(work.selection) != 2:
            raise InputError(f"Select the main, and then the trace to move. {_HOW_TO_SELECT}")
        main, other = work.selection
        traces, move = aligned(work.traces, main, other, RESERVED)
        markers = work.project.markers_hz or (float(f"{move.crossover_hz:.2g}"),)
        work.change(
            f"aligning {other.name}", replace(work.project, traces=traces, markers_hz=markers)
        )
        self._display.show_page("response")
        self._display.banner.tell(
            f"{proposal(move, main.name, other.name)} The plot has that applied, with the sum.",
            lasting=True,
        )

    def export(self) -> None:
        work, dialog, reference_ms = self._work, self.export_dialog, self._display.reference_ms
        choices = [trace for trace in work.traces if trace.visible], work.selection
        if not dialog.ask(len(choices[0]), len(choices[1]), reference_ms):
            return
        if not (traces := choices[dialog.which.currentIndex()]):
            raise InputError("There is no such trace to export.")
        folder = dialog.folder
        writers = trace_files(traces, dialog.formats, reference_ms, dialog.start_ms, [ROOMS])
        if dialog.rooms.isChecked():
            fraction = self._display.tabs.room.octave_fraction
            writers[ROOMS] = lambda file: write_rooms(rooms_of(traces, fraction), file)
        atomic.check_writable([folder / name for name in writers], overwrite=True)
        taken = [name for name in writers if (folder / name).exists()]
        named = ", ".join(taken[:_MOST_NAMED]) + " and more" * (len(taken) > _MOST_NAMED)
        question = f"{folder} already holds {named}. Replace them?"
        if not taken or dialogs.confirm(self._window, "Export", question):
            write = partial(atomic.write_all, folder, writers)
            self._exports.submit(write, lambda _: self._tell(f"The traces are in {folder}."))

    @cached_property
    def export_dialog(self) -> ExportDialog:
        return ExportDialog(self._window)

    def _load(self, title: str, *, target: bool) -> None:
        for file in dialogs.files_to_open(self._window, title, dialogs.TRACES, several=not target):
            self.load(file, target=target)

    def _move(self, step: int) -> None:
        traces, current = [*self._work.traces], self._work.current
        if current and 0 <= (row := traces.index(current) + step) < len(traces):
            traces.remove(current)
            traces.insert(row, current)
            self._work.set_traces(f"moving {current.name}", traces)

    def _delete(self, doomed: Sequence[Trace]) -> None:
        what = doomed[0].name if len(doomed) == 1 else f"{len(doomed)} traces"
        self._work.set_traces(f"deleting {what}", [t for t in self._work.traces if t not in doomed])

    def _several(self) -> list[Trace]:
        if len(self._work.selection) < 2:
            raise InputError(f"Select at least two traces. {_HOW_TO_SELECT}")
        return self._work.selection

    def _combine(self, operation: Operation) -> None:
        work = self._work
        traces = joined(work.traces, [combined(operation, self._several())], RESERVED)
        work.set_traces(operation.replace("-", " "), traces)
        work.select([traces[-1].number])

    def _line_up(self) -> None:
        first, *others = self._several()
        ms = first.arrival_ms + first.delay_ms
        moved = {one: replace(one, delay_ms=ms - one.arrival_ms) for one in others}
        self._work.set_traces("lining up", [moved.get(one, one) for one in self._work.traces])

    def _gate(self) -> None:
        """With no trace selected, the measurement is kept first."""
        if not self._work.current:
            self.keep()
        trace = self._work.current
        if trace and not isinstance(trace.source, Response):
            raise InputError(f"{trace.name} is a curve, and has no taps to gate.")
        self._display.fill(None)
        self._work.edit("gate", trace, lambda one: with_gate(one, not one.gate))

    def _calibrate(self) -> None:
        title = f"Calibration of {self.input}"
        for file in dialogs.files_to_open(self._window, title, dialogs.CALIBRATIONS):
            self._use_calibration(file)

    def _use_calibration(self, file: Path | None) -> None:
        name = self.input
        self._display.inputs.calibrate(name, read_calibration(file) if file else None)
        self._display.refresh()
        what = f"is calibrated with {file.name}" if file else "has no calibration"
        self._tell(f"{name} {what} from now on. Kept traces stay as they are.")
