"""The worker thread: it takes audio from a source to the identifier, obeys commands, and publishes.

Everything that reaches the identifier passes through `_take` or `_apply`, which also record it.
That is why a recording replays to the same bits.
"""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from msgspec import UNSET, structs

from ..audio.block import Block
from ..errors import DivergenceError, InputError
from ..files.presets import files_named
from ..files.sidecar import FORMAT, VERSION, Event, Header, with_filter_values
from ..settings import LIVE_KEYS, Settings, differences, filter_settings
from . import pacing
from .commands import Answer, Configure, Freeze, Record, Request, Reset
from .mailbox import Job, Mailbox
from .monitor import Monitor, prepared_identifier
from .outputs import Outputs
from .recorder import check_destination
from .rehearsal import Rehearsal
from .source import AudioSource

# Where snapshots are few, misalignment is sampled by audio time: about this often in a run, and
# no closer together than this. A run with no end is sampled as if it lasted this long.
_MISALIGNMENT_POINTS = 50
_MISALIGNMENT_SECONDS = 0.25
_ENDLESS_RUN_SECONDS = 100
# Small steps, so as not to hurry past the first thing that there is to watch.
_HURRY_FRAMES = 256


def run(job: Job, mailbox: Mailbox) -> None:
    """Do the whole job. Whatever ends it, the files are closed and the results are published."""
    if job.record:
        check_destination(Path(job.record), job.overwrite, [*job.files, *files_named(job.settings)])
    with closing(_open_source(job, mailbox)) as source:
        Worker(job, mailbox, source).run()


def _open_source(job: Job, mailbox: Mailbox) -> AudioSource:
    # Each source brings libraries that the others can do without.
    if job.source == "live":
        from .live_source import LiveSource

        card = LiveSource(job.settings, mailbox.notify)
        mailbox.silence = card.stop
        return card
    if job.source == "simulate":
        from .simulated_source import SimulatedSource

        return SimulatedSource(job.settings, mailbox.notify)
    from .replay_source import ReplaySource

    return ReplaySource(job.files, job.settings, mailbox.notify)


class Worker:
    """One run, from a source that is open to the final snapshot."""

    def __init__(self, job: Job, mailbox: Mailbox, source: AudioSource) -> None:
        self._job, self._mailbox, self._source = job, mailbox, source
        self._settings = job.settings
        rate, total = source.samplerate, source.total_frames
        total_seconds = None if total is None else total / rate
        mailbox.update(samplerate=rate, total_seconds=total_seconds, layout=source.layout)
        self._identifier = identifier = prepared_identifier(
            job.settings, rate, source.layout, source.even
        )
        source.line_up(identifier, lambda: mailbox.stop)
        if source.offset is not None:
            identifier.note_offset(source.offset)
        self._monitor = Monitor(identifier, job.settings, source.layout, source.true_paths)
        self._outputs = Outputs(source, job.residual_sink, mailbox.notify)
        self._watched = job.paced or not source.can_wait
        # The meters and the clock keep moving, however long the paths take to work out.
        self._cadence = pacing.Cadence(self._watched)
        self._paths_cadence = pacing.Cadence(self._watched, source.layout.paths)
        self._pacer = pacing.Pacer(rate) if job.paced and source.can_wait else None
        self._load = pacing.Load(rate)
        self._rehearsal: Rehearsal | None = None
        self._probe_frames = 0
        if job.source == "simulate" and not job.paced:
            spacing = (total or _ENDLESS_RUN_SECONDS * rate) / _MISALIGNMENT_POINTS
            self._probe_frames = round(max(spacing, _MISALIGNMENT_SECONDS * rate))

    def run(self) -> None:
        """Work until the source ends, the user stops it, or something fails."""
        try:
            with closing(self._outputs):
                if not self._mailbox.stop:
                    self._work()
        finally:
            self._mailbox.update(cut_short=tuple(self._outputs.cut_short))
        if losses := [f"{file} ({why})" for file, why in self._outputs.cut_short.items()]:
            raise InputError(f"Only part of the run was recorded, in {', '.join(losses)}.")

    def _work(self) -> None:
        if self._job.record:
            self._record(Record(Path(self._job.record), self._job.overwrite))
        self._source.start()
        try:
            while self._step():
                pass
        except Exception:
            # The first fault is the one to report, and may well have caused a second.
            with suppress(Exception):
                self._finish()
            raise
        self._finish()

    def _step(self) -> bool:
        self._obey()
        if self._mailbox.stop:
            self._source.stop()
        item = self._source.read(self._frames_allowed())
        if isinstance(item, Event):
            self._apply(item, with_filter_values(self._settings, item.values))
        elif item is not None:
            self._take(item)
        if self._cadence.is_due():
            if self._paths_cadence.is_due():
                with self._paths_cadence.publishing():
                    self._monitor.paths()
            with self._cadence.publishing():
                self._outputs.check()
                self._publish()
        if self._watched and isinstance(item, Block) and not self._is_hurrying():
            self._load.rest_after(len(item.frames))
        return item is not None

    def _frames_allowed(self) -> int:
        most = self._load.block_frames
        if self._probe_frames:
            most = min(most, self._probe_frames - self._monitor.frames % self._probe_frames)
        if self._pacer and self._is_hurrying():
            most = min(most, _HURRY_FRAMES)
        elif self._pacer:
            most = min(most, self._pacer.frames_due(self._settings.speed))
        return most

    def _is_hurrying(self) -> bool:
        """While the identifier holds back to find the delay, there is nothing to slow down for."""
        return self._pacer is not None and not self._monitor.final_frames

    def _take(self, block: Block) -> None:
        if block.gap is not None:
            self._apply(Event(0, "gap", lost=block.gap), self._settings)
        if not len(block.frames):
            return
        with self._load.working_on(len(block.frames)):
            self._outputs.add_frames(block.frames)
            self._outputs.add_residual(self._monitor.take(block.frames))
        if self._pacer:
            self._pacer.took(len(block.frames))
        if self._probe_frames and not self._monitor.frames % self._probe_frames:
            self._monitor.paths()

    def _apply(self, event: Event, settings: Settings) -> None:
        self._monitor.apply(event, settings)
        self._outputs.add_event(event)
        self._settings = settings

    def _obey(self) -> None:
        while self._mailbox.requests:
            self._answer(self._mailbox.requests.popleft(), self._carry_out)
        if self._rehearsal and self._rehearsal.done:
            self._answer(self._rehearsal.request, self._end_rehearsal)

    def _answer(self, request: Request, act: Callable[[Request], None]) -> None:
        try:
            act(request)
        except InputError as refusal:
            self._mailbox.notify(str(refusal))
            request.answer = Answer(self._settings, str(refusal))
        else:
            if not (self._rehearsal and self._rehearsal.request is request):
                request.answer = Answer(self._settings)

    def _carry_out(self, request: Request) -> None:
        match command := request.command:
            case Configure(settings):
                self._configure(request, settings)
            case Freeze(frozen):
                self._apply(Event(0, "freeze" if frozen else "thaw"), self._settings)
            case Reset():
                self._apply(Event(0, "reset"), self._settings)
            case Record():
                self._record(command)

    def _configure(self, request: Request, wanted: Settings) -> None:
        if fixed := sorted(differences(self._settings, wanted).keys() - LIVE_KEYS):
            raise InputError(f"Start a new run to change {', '.join(fixed)}.")
        if self._rehearsal:
            self._rehearsal.request.answer = Answer(self._settings)
            self._rehearsal = None
        if filter_settings(wanted) != filter_settings(self._settings):
            if self._source.can_wait:
                self._identifier.prepare(wanted)
            else:
                # The filter follows once it is compiled. A lower level must not wait for that.
                self._rehearsal = Rehearsal(request, wanted, self._identifier)
                wanted = with_filter_values(wanted, structs.asdict(self._settings))
        self._change_to(wanted)

    def _end_rehearsal(self, _: Request) -> None:
        rehearsal, self._rehearsal = self._rehearsal, None
        if rehearsal:
            self._change_to(rehearsal.outcome())

    def _change_to(self, settings: Settings) -> None:
        changes = differences(self._settings, settings)
        self._source.configure(settings)
        if changes.keys() - {"speed"}:
            self._apply(Event(0, "settings", values=changes), settings)
        self._settings = settings

    def _record(self, command: Record) -> None:
        if command.file is None:
            self._outputs.stop_recording()
            return
        file, rate = Path(command.file), self._source.samplerate
        check_destination(file, command.overwrite, [*self._job.files, *files_named(self._settings)])
        values = structs.asdict(self._settings)
        frames, offset = self._monitor.frames, self._source.offset
        header = Header(
            FORMAT,
            VERSION,
            self._job.source,
            rate,
            frames,
            values,
            offset,
            self._source.even or UNSET,
        )
        self._outputs.start_recording(file, header.with_layout(self._source.layout))

    def _finish(self) -> None:
        self._source.stop()
        self._outputs.stop_recording()
        if not self._monitor.frames:
            self._mailbox.update(traces=(), paths=())
            return
        try:
            self._outputs.add_residual(self._monitor.flush())
        finally:
            self._publish(final=True)

    def _publish(self, *, final: bool = False) -> None:
        snapshot = self._monitor.fill_in(self._mailbox.snapshot, final=final)
        if not self._source.can_wait:
            snapshot = self._load.warn_if_behind(snapshot)
        results = [trace.result for path in snapshot.paths for trace in path.traces]
        # Only a simulation goes on to show divergence. Elsewhere it ends the run, and leaves a
        # result only if it was a compared filter's.
        diverged = [one for one in results if one.diverged and self._job.source != "simulate"]
        spoilt = [one for one in diverged if one.algorithm == results[0].algorithm]
        self._mailbox.snapshot = replace(
            snapshot.with_paths(()) if spoilt else snapshot,
            state="running",
            settings=self._settings,
            load=self._load.share,
            peak_ring_fill=self._source.peak_ring_fill,
            recording=self._outputs.recording,
            cut_short=tuple(self._outputs.cut_short),
        )
        if diverged:
            which = "" if spoilt else f"The comparison with {diverged[0].algorithm} failed. "
            raise DivergenceError(f"{which}{(spoilt or diverged)[0].diverged}")
