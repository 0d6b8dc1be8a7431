"""One run, in the terminal or the window, from its flags to its exit status."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..engine import Session, Snapshot
from ..engine.recorder import check_destination
from ..engine.stopping import COMPILING_GRACE_SECONDS, INTERRUPTED, Interruption, stopping_by
from ..errors import InputError
from ..files import atomic
from ..files.presets import files_named
from ..reports import Report, check_free
from ..reports.contents import NAMES
from ..settings import Settings, Source, listed
from .allocator import keep_little
from .choices import choose_settings, given, notes_on_idle_flags
from .display import has_display
from .messages import NO_PATH, announcing_compilation, complain, say
from .printing import print_summary
from .readout import progress, read_out

_DEFAULT_SECONDS = 10.0
_TERMINAL_DEMO = {"seconds": "4", "speed": "1"}
_REDRAW_SECONDS = 0.1
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp")


@dataclass(frozen=True)
class Outputs:
    """The files that a run is to write."""

    out: Path | None
    record: Path | None
    screenshot: Path | None
    overwrite: bool

    def check(self, inputs: list[Path]) -> None:
        """Refuse, before any sound is made, what could not or must not be written."""
        taken = []
        if self.out:
            check_free(self.out, self.overwrite, inputs)
            taken = [self.out.resolve(), *(self.out.resolve() / name for name in NAMES)]
        if self.record:
            check_destination(self.record, self.overwrite, inputs)
        if self.screenshot and self.screenshot.suffix.lower() not in _PICTURES:
            raise InputError(f"End the screenshot's name in one of {', '.join(_PICTURES)}.")
        for file in filter(None, (self.record, self.screenshot)):
            atomic.check_writable([file], self.overwrite, inputs)
            if file.resolve() in taken:
                raise InputError(f"--out also writes {file}. Choose another name for it.")


def demonstrate(headless: bool, seconds: str | None, **flags: Any) -> int:
    """Run the demo preset, at a pace that can be watched."""
    in_terminal = not flags["screenshot"] and (headless or not has_display())
    if in_terminal:
        say("Four filters race on a simulated path with hidden sparsity. Nothing is played.")
        flags |= _TERMINAL_DEMO
    flags["seconds"] = seconds or flags.get("seconds")
    return run("simulate", config="demo", headless=headless or in_terminal, paced=True, **flags)


def run(
    source: Source,
    *,
    config: str | None,
    headless: bool,
    out: Path | None,
    as_json: bool,
    screenshot: Path | None,
    overwrite: bool,
    record: Path | None = None,
    files: Sequence[Path] = (),
    paced: bool = False,
    **flags: Any,
) -> int:
    """Carry out `live`, `simulate` or `replay`, and return the exit status."""
    typed = given(flags)
    settings = choose_settings(config, typed, files)
    outputs = Outputs(out, record, screenshot, overwrite)
    outputs.check([*files, *files_named(settings), *([Path(config)] if config else [])])
    in_window = _choose_window(source, headless, screenshot)
    if settings.seconds is None and source != "replay" and (screenshot or not in_window):
        settings = replace(settings, seconds=_default_seconds(source, settings))
    for note in notes_on_idle_flags(settings, typed, paced or in_window):
        say(note)
    if not in_window:
        if source == "live":  # It has time to spare, which the window has not.
            keep_little()
        return _run_in_terminal(source, settings, files, outputs, paced, as_json)
    snapshot = _run_in_window(source, settings, files, outputs, demo=paced and not (out or as_json))
    return _conclude(snapshot, as_json) if snapshot else 0


def exit_status(snapshot: Snapshot) -> int:
    """The status that a finished run earns. One path is enough, as findings name the rest."""
    if snapshot.error:
        return snapshot.error.exit_status
    if not snapshot.traces:
        return INTERRUPTED
    result = snapshot.leading.traces[0].result
    return NO_PATH if result.delay is None and not result.diverged else 0


def _default_seconds(source: Source, settings: Settings) -> float:
    from ..files.stimuli import enough_seconds
    from ..simulation.paths import layout_of

    outputs = listed(settings.output_channel or settings.reference_channel)
    loudspeakers = outputs if source == "live" else layout_of(settings.path).loudspeakers
    return enough_seconds(settings, len(loudspeakers), _DEFAULT_SECONDS)


def _choose_window(source: Source, headless: bool, screenshot: Path | None) -> bool:
    on_screen = not headless and has_display()
    if screenshot and not on_screen:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    elif not headless and not on_screen:
        if source == "replay":
            raise InputError("--gui needs a display, and there is none. Try --screenshot FILE.")
        say("There is no display, so this runs in the terminal.")
    return on_screen or screenshot is not None


def _run_in_window(
    source: Source, settings: Settings, files: Sequence[Path], outputs: Outputs, demo: bool
) -> Snapshot | None:
    import rtflms_gui

    try:
        return rtflms_gui.run(source, settings, files=files, demo=demo, **vars(outputs))
    except ImportError as error:
        raise InputError(
            f"The window cannot open: {error}. Install that library, or give --headless."
        ) from None


def _run_in_terminal(
    source: Source,
    settings: Settings,
    files: Sequence[Path],
    outputs: Outputs,
    paced: bool,
    as_json: bool,
) -> int:
    report = Report(outputs.out, outputs.overwrite) if outputs.out else None
    session = Session(
        source,
        settings,
        files=files,
        paced=paced,
        record=outputs.record,
        overwrite=outputs.overwrite,
        residual_sink=report.add_residual if report else None,
    )
    with announcing_compilation(), stopping_by(session.stop) as interruption:
        session.start()
        snapshot = _watch(session, interruption)
        try:
            if report:
                report.finish(snapshot)
        finally:
            # The figures are worth having even when the disk would not take the files.
            status = _conclude(snapshot, as_json)
        if snapshot.traces and report:
            say(f"Results are in {report.folder}")
        if snapshot.traces and outputs.record and not snapshot.cut_short:
            say(f"Recorded to {outputs.record}")
    return status


def _watch(session: Session, interruption: Interruption) -> Snapshot:
    """Show the session's progress and notices until it ends."""
    told, finished = 0, False
    with progress() as show:
        while not finished:
            finished = session.wait(_REDRAW_SECONDS)
            snapshot = session.snapshot
            for notice in snapshot.notices[told:]:
                say(f"Note: {notice}")
            told = len(snapshot.notices)
            if snapshot.state == "running" and snapshot.traces:
                show(read_out(snapshot))
            if snapshot.state == "preparing" and interruption.older_than(COMPILING_GRACE_SECONDS):
                break
    return snapshot


def _conclude(snapshot: Snapshot, as_json: bool) -> int:
    if snapshot.state == "preparing":
        os._exit(INTERRUPTED)  # an orderly exit would tear LLVM down under the compiling thread
    if snapshot.traces:
        print_summary(snapshot, as_json)
    if snapshot.error:
        complain(snapshot.error)
    return exit_status(snapshot)
