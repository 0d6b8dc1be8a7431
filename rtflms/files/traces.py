"""Traces from whatever holds them: a result, a project, an impulse response or an FRD file."""

from dataclasses import replace
from pathlib import Path

import msgspec

from ..analysis import Curve, Response
from ..analysis.trace import Trace
from ..errors import InputError
from ..identification.result import Result
from .exports import Description, description_beside
from .project import SUFFIX, read_project
from .responses import is_text, read_placed_response
from .results import MEASUREMENT, SUMMARY, TAPS, UNPENALISED
from .text_curve import calibrations_named, curve_from
from .text_response import StoredResponse, is_frequency_response, response_from
from .text_table import read_table

UNSTATED_SAMPLERATE = 48000


class _Finding(msgspec.Struct):
    code: str
    message: str


class _Summary(msgspec.Struct):
    offset_samples: int
    findings: list[_Finding] = []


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


def read_traces(path: Path, samplerate: int | None = None, channel: int = 1) -> tuple[Trace, ...]:
    """Each lies at its own lags. `samplerate` is for a file that states none."""
    if path.is_dir() or path.name in (SUMMARY, TAPS, UNPENALISED):
        folder = path if path.is_dir() else path.parent
        if (folder / SUMMARY).is_file():
            return (_from_results(folder, path.name == UNPENALISED),)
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
        stored = read_placed_response(path, channel)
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


def _from_results(folder: Path, unpenalised: bool) -> Trace:
    """The taps are always the folder's own WAV. Its project, if it has one, knows the rest."""
    try:
        summary = msgspec.json.decode((folder / SUMMARY).read_bytes(), type=_Summary)
    except msgspec.DecodeError as error:
        raise InputError(
            f"Cannot tell from {folder / SUMMARY} where the taps lie: {error}."
        ) from None

    def response(name: str) -> Response:
        taps, rate, _ = read_placed_response(folder / name)
        return Response(taps, rate or UNSTATED_SAMPLERATE, summary.offset_samples)

    findings = tuple((one.code, one.message) for one in summary.findings)
    trace = Trace(
        folder.resolve().name,
        response(UNPENALISED if unpenalised else TAPS),
        findings=findings,
        unpenalised=response(UNPENALISED) if (folder / UNPENALISED).is_file() else None,
    )
    if (folder / MEASUREMENT).is_file():
        for known in read_project(folder / MEASUREMENT).traces[:1]:
            facts = ("bands", "harmonics", "calibration", "input")
            trace = replace(trace, **{key: getattr(known, key) for key in facts})
    return trace
