"""`rtflms analyse`, from its files to what it prints and writes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from ..analysis import Response
from ..analysis.combining import Operation
from ..analysis.gate import Gate
from ..analysis.trace import Trace, aligned, combined, followed, joined
from ..errors import InputError
from ..files import atomic
from ..files.exports import FORMATS, trace_files
from ..files.project import SUFFIX, read_project
from ..files.text_curve import read_calibration
from ..files.traces import read_traces
from ..reports import to_json
from ..reports.comparison import NAMES, Comparison, facts, rooms_of
from ..reports.distortion import distortion_curves
from ..reports.wording import proposal, room_table
from .messages import say
from .printing import print_findings
from .tables import print_table

_DISTORTION_HZ = (31.5, 63, 125, 250, 500, 1000, 2000, 4000, 8000)


def compare(
    *,
    files: Sequence[Path],
    calibration: Path | None,
    gate: tuple[float, float] | None,
    cycles: float | None,
    align: bool,
    combine: Operation | None,
    thirds: bool,
    reference: float | None,
    channel: int | None,
    samplerate: int | None,
    as_json: bool,
    out: Path | None,
    formats: str,
    start: float | None,
    overwrite: bool,
) -> None:
    """Carry out the command."""
    kinds = [name.strip().lower() for name in formats.split(",")]
    if not {*kinds} <= {*FORMATS}:
        raise InputError(f"--format {formats} is not allowed. It takes {', '.join(FORMATS)}.")
    traces: tuple[Trace, ...] = ()
    for file in files:
        if file.suffix.lower() == SUFFIX:
            project = read_project(file)
            reference = project.reference_ms if reference is None else reference
            traces = joined(traces, project.traces)
        else:
            traces = joined(traces, read_traces(file, samplerate, channel))
    if not traces:
        raise InputError(f"{files[0]} holds no traces.")
    traces = _treated(traces, calibration, gate, cycles)
    measured, move = [trace for trace in traces if not (trace.formula or trace.target)], None
    if align:
        if len(measured) != 2:
            raise InputError(f"--align takes two traces, and there are {len(measured)}.")
        traces, move = aligned(traces, measured[0], measured[1])
        measured = [trace for trace in traces if not (trace.formula or trace.target)]
    if combine:
        traces = joined(traces, [combined(combine, measured)])
    reference = traces[0].arrival_ms if reference is None else reference
    for trace in traces:
        trace.check()
    if out:
        writers = trace_files(traces, kinds, reference, start, NAMES)
        inputs = [*files, *filter(None, [calibration])]
        atomic.check_writable([out / name for name in (*writers, *NAMES)], overwrite, inputs)
    comparison = Comparison(traces, reference, rooms_of(traces, 3 if thirds else 1), move)
    if as_json:
        click.echo(to_json(comparison.summary()))
    else:
        _print(comparison)
        if move:
            click.secho(proposal(move, measured[0].name, measured[1].name), bold=True)
    if out:
        atomic.write_all(out, writers | comparison.files())
        say(f"Results are in {out}")


def _treated(
    traces: Sequence[Trace],
    calibration: Path | None,
    gate: tuple[float, float] | None,
    cycles: float | None,
) -> tuple[Trace, ...]:
    """With the flags applied to each measurement. Sums and averages follow."""
    microphone = calibration and read_calibration(calibration)

    def treated(trace: Trace) -> Trace:
        if trace.formula or trace.target:
            return trace
        if microphone:
            trace = trace.with_calibration(microphone)
        if (gate or cycles is not None) and not isinstance(trace.source, Response):
            raise InputError(f"{trace.name} is a curve, and has no taps to gate or to window.")
        trace = replace(trace, gate=Gate(*gate)) if gate else trace
        return trace if cycles is None else replace(trace, cycles=cycles)

    return followed([treated(trace) for trace in traces], traces)


def _print(comparison: Comparison) -> None:
    for trace in comparison.traces:
        click.secho(trace.name, bold=True)
        for label, fact in facts(trace).items():
            click.echo(f"{label:<14}{fact}")
        if found := comparison.rooms.get(trace):
            click.echo()
            rows = room_table(found)
            print_table(rows, words=(len(rows[0]) - 1,))
        _print_distortion(trace)
        print_findings(trace.findings)
        click.echo()


def _print_distortion(trace: Trace) -> None:
    _, curves = distortion_curves(trace)
    rows = [("Hz", *(f"{name} (dB)" for name in curves))]
    for hz in _DISTORTION_HZ:
        levels = [np.interp(hz, *curve, left=np.nan, right=np.nan) for curve in curves.values()]
        if np.isfinite(levels).any():
            rows.append((f"{hz:g}", *("-" if np.isnan(db) else f"{db:.1f}" for db in levels)))
    if len(rows) > 1:
        click.echo()
        print_table(rows, words=())
