"""Opening and saving projects, and seeing to it that no work is lost between them."""

import time
from collections.abc import Container
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from PySide6.QtWidgets import QWidget

from rtflms.analysis import Response
from rtflms.analysis.trace import Trace, joined
from rtflms.engine import Snapshot
from rtflms.errors import InputError
from rtflms.files.project import SUFFIX, Project, read_project, write_project

from . import dialogs
from .autosave import Autosave, Held
from .choice import Ends
from .display import Display
from .memory import Memory
from .names import RESERVED
from .plan import Plan
from .runner import Runner
from .shown import same_objects

_CHECKPOINT_S = 5.0
"""How often a measurement that is still running goes to disk."""
_CHECKPOINT_TAPS_PER_S = 250_000
"""Many long paths go less often, so that writing them takes little from the run."""
_LAST_PROJECT = "project/last"
_UNKEPT = "Last measurement"


def _identity(trace: Trace) -> int:
    """The same for traces that were made of one estimate."""
    return id(trace.source.taps if isinstance(trace.source, Response) else trace.source)


class Projects:
    """Each command raises an RtflmsError for a bad file, which the window then shows."""

    def __init__(
        self, window: QWidget, plan: Plan, runner: Runner, display: Display, memory: Memory
    ) -> None:
        self._window, self._plan, self._runner, self._memory = window, plan, runner, memory
        self._display, self._work, self._banner = display, display.work, display.banner
        self._inputs = display.inputs
        self.autosave = Autosave(memory.folder and memory.folder / "unsaved", self._banner.warn)
        self._offered: Held | Path | None = None
        self._measured: Snapshot | None = None
        self._once_kept: set[Ends] = set()
        """The paths of that measurement which have been kept."""
        self._checkpoint_due = 0.0
        self._backed_up: tuple[object, ...] = ()

    def poll(self) -> None:
        """Note the latest measurement. A simulation can be run again, and is none."""
        snapshot = self._runner.snapshot
        due = snapshot.state == "finished" or time.monotonic() >= self._checkpoint_due
        new = snapshot is not self._measured and snapshot.source != "simulate"
        if due and new and (traces := self._inputs.measurements(snapshot)):
            taps = sum(len(trace.whole.taps) for trace in traces.values() if trace.whole)
            pause = max(_CHECKPOINT_S, taps / _CHECKPOINT_TAPS_PER_S)
            self._measured, self._checkpoint_due = snapshot, time.monotonic() + pause
            self._once_kept = set()
        self._back_up()
        self.autosave.poll()

    def flush(self) -> bool:
        """Wait until the work as it is now has a copy on disk, and say whether it has."""
        self._back_up()
        return self.autosave.flush()

    def finish(self) -> None:
        """Leave the work where the next start finds it."""
        self.poll()
        self.autosave.let_go()
        self.withdraw()
        self._memory.keep(_LAST_PROJECT, str(self._work.file or ""))

    def new(self) -> None:
        self._begin(Project(), None)

    def open(self) -> None:
        for file in dialogs.files_to_open(self._window, "Open a project", dialogs.PROJECTS):
            self.open_file(file)

    def open_file(self, file: Path) -> None:
        project = read_project(file)
        for trace in project.traces:
            trace.check()
        self._begin(project, file.absolute())
        self._take_settings(project)

    def save(self, *, ask: bool = False) -> None:
        """Paths that have not been kept are kept first, and hidden unless they are plotted."""
        work, file = self._work, self._work.file
        if ask or not file:
            suggestion = file.name if file else f"project{SUFFIX}"
            if not (file := dialogs.file_to_save(self._window, "Save the project", suggestion)):
                return
        # One that was kept and then deleted is not wanted.
        unkept = self._unkept(self._measured, _UNKEPT, self._once_kept)
        if not (unkept or work.traces):
            unkept = self._unkept(self._display.snapshot)
        if unkept:
            work.add("keeping the measurement", unkept)
        write_project(self._with_settings(work.project), file)
        work.file = file.absolute()
        work.history.setClean()
        self._banner.tell(f"The project is in {file}.")

    def offer(self, *, asked: bool = False) -> bool:
        """Offer the latest unsaved work, or else the last project. Returns whether there is any."""
        self.withdraw()
        last = Path(self._memory.recall(_LAST_PROJECT, ""))
        if held := self.autosave.abandoned():
            when = datetime.fromtimestamp(held.file.stat().st_mtime)
            self._offered = held
            self._display.offer.ask(f"Your work of {when:%d %B, %H:%M} is still here.", True)
        elif not asked and last.is_file():
            self._offered = last
            self._display.offer.ask(f"You were working on {last.name}.", False)
        elif asked:
            self._banner.tell("There is no earlier work that was left unsaved.")
        return self._offered is not None

    def restore(self) -> None:
        """Take up what is on offer. Unsaved work joins the traces that are here."""
        offered, work = self._offered, self._work
        if isinstance(offered, Path):
            self.open_file(offered)
        elif offered:
            project = read_project(offered.file)
            traces = joined(work.traces, project.traces, RESERVED)
            # Not a step to undo, or one Ctrl+Z too many would cost the only copy.
            work.begin(replace(project, traces=traces), work.file)
            work.history.resetClean()
            self._take_settings(project)
            if self.flush():
                offered.delete()
        self.withdraw()

    def discard(self) -> None:
        question = "Delete that work? This cannot be undone."
        if isinstance(self._offered, Held) and dialogs.confirm(self._window, "Discard", question):
            self._offered.delete()
            self.withdraw()

    def withdraw(self) -> None:
        """Take the offer away, and leave its work for later."""
        if isinstance(self._offered, Held):
            self._offered.release()
        self._offered = None
        self._display.offer.hide()

    def _begin(self, project: Project, file: Path | None) -> None:
        if not self.flush():
            raise InputError(self.autosave.trouble)
        if self._work.traces and not self._work.history.isClean():
            self.autosave.let_go()
            self._banner.tell("Your unsaved traces are put by: see File, Restore earlier work.")
        self._work.begin(project, file)

    def _take_settings(self, project: Project) -> None:
        """Nothing plays until the user has seen the level and pressed Start."""
        if project.settings:
            self._runner.stop()
            self._plan.settings_of[project.source] = project.settings
            self._plan.choose(project.source)

    def _with_settings(self, project: Project) -> Project:
        return replace(project, source=self._plan.source, settings=self._plan.settings)

    def _unkept(
        self, snapshot: Snapshot | None, title: str = "", unwanted: Container[Ends] = ()
    ) -> list[Trace]:
        """A run's paths that are not among the traces. Those that are, are noted as once kept."""
        if snapshot is None:
            return []
        measured = self._inputs.measurements(snapshot, title)
        held = {_identity(trace) for trace in self._work.traces}
        kept = {ends for ends, trace in measured.items() if _identity(trace) in held}
        if snapshot is self._measured:
            self._once_kept |= kept
        wanted = (ends for ends in measured if ends not in kept and ends not in unwanted)
        return self._display.as_chosen({ends: measured[ends] for ends in wanted}, snapshot.layout)

    def _back_up(self) -> None:
        work = self._work
        state = work.project, work.history.isClean(), work.file, self._plan.settings, self._measured
        if same_objects(state, self._backed_up):
            return
        self._backed_up, unkept = state, self._unkept(self._measured, _UNKEPT)
        traces = joined(work.traces, unkept)
        unsaved = traces and (unkept or not work.history.isClean())
        self.autosave.want(
            self._with_settings(replace(work.project, traces=traces)) if unsaved else None
        )
        name = f"{work.file.stem}{'' if work.history.isClean() else ' *'} – " if work.file else ""
        self._window.setWindowTitle(f"{name}rtflms")
