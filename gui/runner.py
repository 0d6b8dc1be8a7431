"""Starts and stops sessions, one at a time, and keeps the running one in step with the plan."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs
from PySide6.QtCore import QObject, Signal

from rtflms.engine import LIVE_KEYS, Command, Configure, Record, Request, Session, Snapshot
from rtflms.engine.stopping import COMPILING_GRACE_SECONDS
from rtflms.errors import RtflmsError
from rtflms.reports import Report
from rtflms.settings import differences
from rtflms.simulation.paths import layout_of

from .background import Background
from .plan import Plan
from .results import ResultsFolder

_WHERE_SOUND_GOES = {"output", "output_channel"}


class Runner(QObject):
    """The window's one link to the engine. Nothing here waits, apart from `finish`."""

    trouble = Signal(str)
    news = Signal(str)
    began = Signal()

    def __init__(self, plan: Plan, results: ResultsFolder | None = None) -> None:
        super().__init__()
        self.snapshot = Snapshot(plan.source, plan.settings, "finished")
        self._measured = self.snapshot
        self.last: Snapshot | None = None
        """The final snapshot of the latest run."""
        self.armed: Record | None = None
        """A recording that begins with the next run."""
        self.stopping = False
        self._plan, self._results = plan, results
        self._session: Session | None = None
        self._report: Report | None = None
        self._wanted = False
        self._running = (plan.source, plan.files)
        self._sent = plan.settings
        # Changes of setting that await their answers, each with the keys that it changed.
        self._asked: list[tuple[Request, set[str]]] = []
        self._writing = Background(self._not_saved)
        plan.changed.connect(self._follow_plan)

    @property
    def active(self) -> bool:
        """Whether a run is under way, or about to be."""
        return self._wanted or self._session is not None

    @property
    def saving(self) -> bool:
        return self._writing.busy

    def start(self) -> None:
        """Run the plan, as soon as any earlier run has ended."""
        self.stop()
        self._wanted = True
        self._running, self._sent = (self._plan.source, self._plan.files), self._plan.settings

    def stop(self) -> None:
        self._wanted = False
        if self._session:
            self.stopping = True
            self._session.stop()

    def send(self, command: Command) -> None:
        if self._session:
            self._session.send(command)

    def record(self, command: Record) -> None:
        """Start or stop recording now, or with the next run if none is under way."""
        if self._session and not self.stopping:
            self._session.send(command)
        else:
            self.armed = command if command.file else None

    def poll(self) -> None:
        """Take the latest snapshot, and act on what it says."""
        self._writing.poll()
        if self._session:
            self._take(self._session.snapshot)
        if self._wanted and not self._session and not self.saving:
            self._launch()

    def finish(self) -> Snapshot | None:
        """End the run, wait until its files are written, and return its final snapshot.

        A first run that is still compiling has nothing to lose, and is left as "preparing".
        """
        self.stop()
        while self._session and not self._session.wait(COMPILING_GRACE_SECONDS):
            if self._session.snapshot.state == "preparing" and not self.last:
                return self._session.snapshot
        self.poll()
        self._writing.finish()
        return self.last

    def _launch(self) -> None:
        plan, record = self._plan, self.armed or Record(None)
        self._wanted = False
        try:
            self._report = self._results.begin(plan.files) if self._results else None
        except RtflmsError as error:
            self.last = Snapshot(plan.source, plan.settings, "finished", error=error)
            self.trouble.emit(str(error))
            return
        self._session = Session(
            plan.source,
            plan.settings,
            files=plan.files if plan.source == "replay" else (),
            paced=True,
            record=record.file,
            overwrite=record.overwrite,
            residual_sink=self._report.add_residual if self._report else None,
        )
        self._running, self._sent, self.armed = (plan.source, plan.files), plan.settings, None
        self.snapshot = self._session.snapshot
        self._asked = []
        self._session.start()
        self.began.emit()

    def _take(self, snapshot: Snapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        if before.recording not in (None, snapshot.recording, *snapshot.cut_short):
            self.news.emit(f"The recording is in {before.recording}.")
        for notice in snapshot.notices[len(before.notices) :]:
            self.trouble.emit(notice)
        if snapshot.state == "running" and not self.stopping:
            self._undo_refused()
        if before.traces and not snapshot.traces:  # the main filter has diverged
            self._measured = replace(before, state="finished", recording=None)
        if snapshot.state == "finished":
            self._conclude(snapshot)

    def _undo_refused(self) -> None:
        """Once every change has its answer, take out of the form what the run would not have.

        Each command holds all the settings, so one bad value also sinks the changes sent after
        it. Those stay in the form, and are sent again without it.
        """
        answers = [(request.answer, keys) for request, keys in self._asked if request.answer]
        if not answers or len(answers) < len(self._asked):
            return
        self._asked = []
        refused: set[str] = set()
        for answer, keys in answers:
            refused = (refused or keys) if answer.refusal else set()
        if refused:
            self._sent = in_force = answers[-1][0].settings
            values = {key: getattr(in_force, key) for key in refused}
            self._plan.adopt(structs.replace(self._plan.settings, **values))

    def _conclude(self, snapshot: Snapshot) -> None:
        self._session, self.stopping = None, False
        if snapshot.traces or snapshot.error:
            self.last = snapshot
        # A start that came to nothing must not cost the results that were on show.
        self.snapshot = self._measured = snapshot if snapshot.traces else self._measured
        if snapshot.error:
            self.trouble.emit(str(snapshot.error))
        if self._results and self._report:
            self._writing.submit(partial(self._results.finish, self._report, snapshot), self._saved)

    def _saved(self, folder: Path | None) -> None:
        if folder:
            self.news.emit(f"The results are in {folder}.")

    def _not_saved(self, error: BaseException) -> None:
        self.trouble.emit(str(error))
        if self.last and not self.last.error:
            cause = error if isinstance(error, RtflmsError) else RtflmsError(str(error))
            self.last = replace(self.last, error=cause)

    def _follow_plan(self) -> None:
        """Pass on what can change during a run, and start again for what cannot."""
        if not self.active:
            return
        plan = self._plan
        changed = set(differences(self._sent, plan.settings))
        rerouted = plan.source == "live" and (
            changed & _WHERE_SOUND_GOES or ("stimulus" in changed and self._sent.stimulus == "none")
        )
        restaged = layout_of(self._sent.path) != layout_of(plan.settings.path)
        if plan.source != self._running[0]:
            self.stop()
        elif rerouted:
            self.stop()
            self.news.emit("Stopped, since the sound would go somewhere new. Press Start to play.")
        elif self.stopping or not self._session:
            return
        elif plan.files != self._running[1] or changed - set(LIVE_KEYS) or restaged:
            self.start()
        elif changed:
            self._sent = plan.settings
            self._asked.append((self._session.send(Configure(plan.settings)), changed))
