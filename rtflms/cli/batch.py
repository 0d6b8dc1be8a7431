"""`rtflms replay FOLDER`: every pair and recording in a folder, one process to a core."""

from collections import Counter
from concurrent.futures import BrokenExecutor, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from ..engine import Session
from ..engine.monitor import prepared_identifier
from ..engine.stopping import stopping_by
from ..errors import InputError, RtflmsError
from ..files.pairs import Take, find_takes
from ..files.responses import is_audio_name
from ..files.sidecar import has_sidecar
from ..reports import Report, summary, to_json
from ..reports.batch_folder import BatchFolder
from ..reports.contents import NAMES
from ..reports.table import to_csv
from ..settings import Layout
from .choices import choose_settings, given, notes_on_idle_flags
from .messages import NO_PATH, announcing_compilation, say
from .processes import StopFlag, asked_to_stop, in_parallel
from .readout import Progress, progress
from .run import exit_status

_POLL_SECONDS = 0.1
_REHEARSAL_RATE = 48_000

Entry = dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """What every take is replayed with."""

    folder: Path
    config: str | None
    typed: dict[str, str]


def replay_folder(
    folder: Path,
    *,
    config: str | None,
    out: Path | None,
    as_json: bool,
    overwrite: bool,
    gui: bool,
    screenshot: Path | None,
    **flags: Any,
) -> int:
    """Replay everything in the folder, and return the exit status."""
    if gui or screenshot:
        raise click.UsageError("The window plays one recording or pair, not a folder.")
    batch = Batch(folder, config, given(flags))
    settings = choose_settings(config, batch.typed)
    takes = _takes_in(folder)
    for note in notes_on_idle_flags(settings, batch.typed, paced=False):
        say(note)
    with announcing_compilation():
        prepared_identifier(settings, _REHEARSAL_RATE, Layout())  # once, not in every process
    stop = StopFlag()
    with stopping_by(stop.set):
        results = BatchFolder(out, [take.name for take in takes], overwrite) if out else None
        entries = _replay_all(batch, takes, results, stop)
        table = to_csv(entries)
        try:
            if results:
                results.finish(table)
                say(f"Results are in {out}")
        finally:
            click.echo(to_json(entries) if as_json else table.removesuffix("\n"))
    return _conclude(entries)


def _takes_in(folder: Path) -> list[Take]:
    found = (file.relative_to(folder) for file in folder.rglob("*") if not file.is_dir())
    files = [
        file
        for file in found
        if is_audio_name(file)
        and file.name not in NAMES  # the results of earlier runs
        and not any(part.startswith(".") for part in file.parts)
    ]
    if not files:
        raise InputError(f"{folder} holds no audio files.")
    return find_takes(files, {file for file in files if has_sidecar(folder / file)})


def _replay_all(
    batch: Batch, takes: list[Take], results: BatchFolder | None, stop: StopFlag
) -> list[Entry]:
    places = results.places if results else [None] * len(takes)
    jobs = [(batch, take, place) for take, place in zip(takes, places, strict=True)]
    with in_parallel(_replay, jobs, stop) as futures, progress() as show:
        while waiting := wait(futures, _POLL_SECONDS).not_done:
            done = len(takes) - len(waiting)
            show(Progress(done / len(takes), f"{done} of {len(takes)} replayed"))
    return [_names(take) | _outcome(future) for take, future in zip(takes, futures, strict=True)]


def _names(take: Take) -> Entry:
    # With their extensions, so that no spreadsheet takes a name for a number or a date.
    *reference, file = (file.as_posix() for file in take.files)
    return {"file": file, "reference": next(iter(reference), None)}


def _outcome(future: Future[Entry]) -> Entry:
    try:
        return future.result()
    except (RtflmsError, OSError, BrokenExecutor) as error:
        return {"status": "error", "error": str(error)}


def _replay(batch: Batch, take: Take, place: Path | None) -> Entry:
    if asked_to_stop():
        return {"status": "skipped"}
    if take.lacks:
        raise InputError(f"{take.files[0]} needs exactly one {take.lacks} file of the same name.")
    files = [batch.folder / file for file in take.files]
    settings = choose_settings(batch.config, batch.typed, files)
    report = Report(place) if place else None
    sink = report.add_residual if report else None
    session = Session("replay", settings, files=files, residual_sink=sink)
    session.start()
    stopped = False
    while not session.wait(_POLL_SECONDS):
        if stopped := asked_to_stop():
            session.stop()
    snapshot = session.snapshot
    try:
        if report:
            report.finish(snapshot)
    except InputError as error:  # the row is worth having even when the files are not
        snapshot = replace(snapshot, error=snapshot.error or error)
    if snapshot.error:
        status = "error"
    else:
        status = "stopped" if stopped else "no-path" if exit_status(snapshot) == NO_PATH else "ok"
    figures = summary(snapshot) if snapshot.traces else {}
    return {"status": status, **figures, "error": snapshot.error and str(snapshot.error)}


def _conclude(entries: list[Entry]) -> int:
    for entry in entries:
        if entry["status"] == "error":
            say(f"Error: {entry['error']}")
    counts = Counter(entry["status"] for entry in entries)
    say(", ".join(f"{count} {status}" for status, count in counts.most_common()))
    if counts["error"]:
        return InputError.exit_status
    return NO_PATH if counts["no-path"] == len(entries) else 0
