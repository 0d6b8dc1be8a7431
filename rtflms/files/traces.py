"""Traces from whatever holds them: a result, a project, an impulse response or an FRD file."""

from dataclasses import replace
from pathlib import Path

import msgspec

from ..analysis import Curve, Response
from ..analysis.trace import Trace
from ..errors import InputError
from ..identification.result import Result
from ..settings import spelt
from .exports import Description, description_beside
from .project import SUFFIX, read_project
from .responses import is_text, read_placed_response, read_responses
from .results import (
    MEASUREMENT,
    ONE_PATH_VERSION,
    SEVERAL_PATHS_VERSION,
    SUMMARY,
    TAPS,
    UNPENALISED,
)
from .text_curve import calibrations_named, curve_from
from .text_response import StoredResponse, is_frequency_response, response_from
from .text_table import read_table

UNSTATED_SAMPLERATE = 48000


class _Finding(msgspec.Struct):
    code: str
    message: str


class _Path(msgspec.Struct):
    name: str = ""
    delay_samples: float | None = None
    findings: list[_Finding] = []


class _Summary(msgspec.Struct):
    offset_samples: int
    format_version: int = ONE_PATH_VERSION
    findings: list[_Finding] = []
    paths: list[_Path] = []


def trace_of(result: Result, name: str, calibration: Curve | None = None) -> Trace:
    """An estimate, with all that is known of it."""
    before = result.unpenalised
    return Trace(
        name,
        result.response,
        calibration=calibration,
        findings=tuple((one.code, one.message) for one in result.findings),
        bands=result.bands,
        harmonics=result.harmonics,
        unpenalised=None if before is None else Response(before, result.samplerate, result.offset),
    )


def holds_taps(file: Path) -> bool:
    """Whether an audio file is an impulse response that we wrote, and so no recording."""
    return file.name.startswith(Path(TAPS).stem) or description_beside(file) is not None


def read_traces(
    path: Path, samplerate: int | None = None, channel: int | None = None
) -> tuple[Trace, ...]:
    """Each lies at its own lags. `samplerate` is for a file that states none.

    With no `channel`, results give every path that is there, and other audio its first channel.
    """
    if path.is_dir() or path.name in (SUMMARY, TAPS, UNPENALISED):
        folder = path if path.is_dir() else path.parent
        if (folder / SUMMARY).is_file():
            return _from_results(folder, path.name == UNPENALISED, channel)
        if path.is_dir():
            raise InputError(f"{path} is no folder of results: it has no {SUMMARY}.")
    if path.suffix.lower() == SUFFIX:
        return read_project(path).traces
    if is_text(path):
        table = read_table(path)
        if is_frequency_response(path, table):
            return (Trace(path.stem, curve_from(path, table), inherited=calibrations_named(table)),)
        stored = response_from(path, table)
    else:
        stored = read_placed_response(path, channel or 1)
    if known := description_beside(path):
        return (_from_export(stored, known),)
    rate = stored.samplerate or samplerate or UNSTATED_SAMPLERATE
    return (Trace(path.stem, Response(stored.taps, rate, stored.offset)),)


def _from_export(stored: StoredResponse, known: Description) -> Trace:
    rate = stored.samplerate or known.samplerate or UNSTATED_SAMPLERATE
    return Trace(
        known.name,
        Response(stored.taps, rate, round((known.first_lag_ms or 0) * rate / 1000)),
        note=known.note,
        findings=known.findings,
        inherited=known.calibrations,
    )


def _from_results(folder: Path, unpenalised: bool, channel: int | None) -> tuple[Trace, ...]:
    """The taps are always the folder's own WAV. Its project, if it has one, knows the rest."""
    try:
        summary = msgspec.json.decode((folder / SUMMARY).read_bytes(), type=_Summary)
    except msgspec.DecodeError as error:
        raise InputError(
            f"Cannot tell from {folder / SUMMARY} where the taps lie: {error}."
        ) from None
    if summary.format_version > SEVERAL_PATHS_VERSION:
        raise InputError(
            f"{folder / SUMMARY} has format version {summary.format_version}, "
            "which needs a newer rtflms."
        )
    paths = _chosen(folder, summary, channel)

    def responses(name: str) -> list[Response]:
        stored = read_responses(folder / name, tuple(paths))
        return [
            Response(taps, rate or UNSTATED_SAMPLERATE, summary.offset_samples)
            for taps, rate, _ in stored
        ]

    before = responses(UNPENALISED) if (folder / UNPENALISED).is_file() else [None] * len(paths)
    kept = read_project(folder / MEASUREMENT).traces if (folder / MEASUREMENT).is_file() else ()
    traces = []
    taps = responses(UNPENALISED if unpenalised else TAPS)
    for (number, path), response, plain in zip(paths.items(), taps, before, strict=True):
        name = ", ".join(filter(None, (folder.resolve().name, path.name)))
        findings = tuple((one.code, one.message) for one in path.findings)
        trace = Trace(name, response, findings=findings, unpenalised=plain)
        if known := next((one for one in kept if one.name.endswith(path.name)), None):
            facts = ("bands", "harmonics", "calibration", "input")
            trace = replace(trace, **{key: getattr(known, key) for key in facts})
        traces.append(replace(trace, number=number - 1))
    return tuple(traces)


def _chosen(folder: Path, summary: _Summary, channel: int | None) -> dict[int, _Path]:
    """The paths to read, each under its channel in the WAV."""
    if not summary.paths:
        return {1: _Path(findings=summary.findings)}
    found = {n: path for n, path in enumerate(summary.paths, 1) if path.delay_samples is not None}
    if not found:
        raise InputError(f"{folder} holds no response: no echo path was found in that run.")
    if channel is None:
        return found
    if channel not in found:
        raise InputError(
            f"{folder} has no path in channel {channel}. It has them in {spelt(tuple(found))}."
        )
    return {channel: found[channel]}
