"""Traces as files for other tools, all on one time axis."""

import csv
import io
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from ..analysis import Curve, Response
from ..analysis.response import at_one_rate, lags_of
from ..analysis.trace import Trace, free_name
from ..dsp.arrays import Samples
from ..errors import InputError
from .text_curve import CALIBRATION_LABEL, DELAY_LABEL

FORMATS = ("wav", "frd", "csv", "npy")
_OF_TAPS = ("wav", "npy")
_FORMAT, _VERSION = "rtflms-trace", 1

Writers = dict[str, Callable[[Path], object]]
"""For each file's name, what writes it."""

# A name in any script then fits in the 255 bytes that file systems allow, also as a draft.
_LONGEST_STEM = 56
_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_DEVICE_NAMES = re.compile(r"(?i)(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))")
_FRD_PLACES = {"Freq(Hz)": 4, "Magnitude(dB)": 3, "Phase(degrees)": 2}


class Description(msgspec.Struct, kw_only=True):
    """NAME.json: what the files beside it cannot say for themselves."""

    format: str
    version: int
    name: str
    note: str
    samplerate: int | None
    first_lag_ms: float | None
    """Of the WAV's or the array's first sample."""
    reference_ms: float
    """The delay taken out of the phase in the FRD and the CSV."""
    calibrations: tuple[str, ...]
    applied: tuple[str, ...]
    findings: tuple[tuple[str, str], ...]


def description_beside(file: Path) -> Description | None:
    """That of a file which we exported."""
    try:
        found = msgspec.json.decode(file.with_suffix(".json").read_bytes(), type=Description)
    except (OSError, msgspec.DecodeError):  # there is none, or it is another program's
        return None
    return found if found.format == _FORMAT else None


def trace_files(
    traces: Sequence[Trace],
    formats: Collection[str],
    reference_ms: float,
    start_ms: float | None = None,
    reserved: Collection[str] = (),
) -> Writers:
    """The files of an export. A trace that is only a curve has no WAV and no array.

    Taps all get one rate, length and first lag, which is `start_ms` or the earliest tap's.
    """
    with_taps = [t for t in traces if {*formats} & {*_OF_TAPS} and isinstance(t.result, Response)]
    on_axis = dict(zip(with_taps, _on_one_axis(with_taps, start_ms), strict=True))
    writers: Writers = {}
    stems = [Path(name).stem for name in reserved]
    for trace in traces:
        taps, delay_ms = on_axis.get(trace), trace.counted_from(reference_ms)
        kinds: Writers = {
            "frd": partial(write_frd, trace, delay_ms),
            "csv": partial(write_csv, trace, delay_ms),
        }
        if taps:
            kinds["wav"] = partial(_write_wav, trace, taps)
            kinds["npy"] = partial(np.save, arr=taps.taps)
        if wanted := {kind: write for kind, write in kinds.items() if kind in formats}:
            stems.append(free_name(_stem(trace.name), stems))
            wanted["json"] = partial(_describe, trace, taps, delay_ms)
            writers |= {f"{stems[-1]}.{kind}": write for kind, write in wanted.items()}
    if not writers:
        raise InputError("There is nothing to write. A curve with no taps needs FRD or CSV.")
    return writers


def write_frd(trace: Trace, reference_ms: float, file: Path, head: Sequence[str] = ()) -> None:
    """It keeps to Hz, dB and degrees, which is all that FRD readers agree on."""
    curve = trace.curve()
    columns = curve.frequencies_hz, curve.magnitude_db, curve.phase(reference_ms)
    known = {title: one for title, one in zip(_FRD_PLACES, columns, strict=True) if one is not None}
    header = [*(head or _head(trace, curve, reference_ms)), *_history(trace), " ".join(known)]
    np.savetxt(
        file,
        np.column_stack([*known.values()]),
        [f"%.{_FRD_PLACES[title]}f" for title in known],
        header="\n".join(map(_one_line, header)),
        comments="* ",
        encoding="utf-8",
    )


def write_csv(trace: Trace, reference_ms: float, file: Path) -> None:
    """The FRD's rows, with the group delay, the uncertainty and the coherence if they are known."""
    curve, lags, bands = trace.curve(), trace.group_delay_ms(), trace.bands
    hz = curve.frequencies_hz
    columns = {
        "frequency_hz": (hz, 4),
        "magnitude_db": (curve.magnitude_db, 3),
        "phase_degrees": (curve.phase(reference_ms), 2),
        "group_delay_ms": (None if lags is None else lags - reference_ms, 4),
        "uncertainty_db": (trace.error_db(hz), 3),
        "coherence": (bands.coherence_at(hz) if bands else None, 4),
    }
    write_table(file, columns, [*_head(trace, curve, reference_ms), *_history(trace)])


def write_table(
    file: Path, columns: Mapping[str, tuple[Samples | None, int]], comments: Sequence[str] = ()
) -> None:
    """CSV of each column that there is, to its decimal places. What is not known is left empty."""
    cells = [
        [title, *(f"{value:z.{places}f}" if np.isfinite(value) else "" for value in values)]
        for title, (values, places) in columns.items()
        if values is not None
    ]
    text = io.StringIO()
    # A comment stays in one cell, so that no part of a name can start one and pass for a formula.
    lines = ([_one_line(f"# {line}").replace(";", ",")] for line in comments)
    csv.writer(text, lineterminator="\n").writerows([*lines, *zip(*cells, strict=True)])
    file.write_text(text.getvalue(), "utf-8")


def applied(trace: Trace) -> list[str]:
    """What the user has done to a trace, in words."""
    steps = []
    if gate := trace.gate:
        steps.append(
            f"gate from {gate.start_ms:.2f} to {gate.stop_ms:.2f} ms, "
            f"valid above {trace.lowest_hz:,.0f} Hz"
        )
    steps += [f"window of {trace.cycles:g} cycles"] if trace.cycles else []
    steps += [f"delay {trace.delay_ms:+g} ms"] if trace.delay_ms else []
    steps += [f"gain {trace.gain_db:+g} dB"] if trace.gain_db else []
    return steps + ["polarity inverted"] * trace.inverted


def _head(trace: Trace, curve: Curve, reference_ms: float) -> list[str]:
    delay = [] if curve.phase_degrees is None else [f"{DELAY_LABEL} {reference_ms:.6f} ms"]
    return [*delay, f"Frequency response from rtflms: {trace.name}"]


def _history(trace: Trace) -> list[str]:
    return [
        *(f"{CALIBRATION_LABEL} {name}" for name in trace.calibrations),
        *(f"Applied: {step}" for step in applied(trace)),
        *(f"Note: {line}" for line in trace.note.splitlines()),
    ]


def _on_one_axis(traces: Sequence[Trace], start_ms: float | None) -> list[Response]:
    responses = [trace.result for trace in traces if isinstance(trace.result, Response)]
    if not responses:
        return []
    responses = at_one_rate(responses)
    lags, rate = lags_of(responses), responses[0].samplerate
    if start_ms is not None:
        lags = range(round(start_ms * rate / 1000), lags.stop)
    for trace, response in zip(traces, responses, strict=True):
        if response.offset + len(response.taps) <= lags.start:
            raise InputError(f"{trace.name} ends before {start_ms:g} ms. Start at an earlier lag.")
    return [Response(response.over(lags), rate, lags.start) for response in responses]


def _write_wav(trace: Trace, taps: Response, file: Path) -> None:
    import soundfile

    facts = [f"First sample at lag {1000 * taps.offset / taps.samplerate:.6f} ms"]
    facts += [f"{CALIBRATION_LABEL} {name}" for name in trace.calibrations]
    wav = io.BytesIO()
    with soundfile.SoundFile(wav, "w", taps.samplerate, 1, "FLOAT", format="WAV") as sound:
        sound.comment = ". ".join(facts)
        sound.write(taps.taps)
    file.write_bytes(wav.getvalue())


def _describe(trace: Trace, taps: Response | None, reference_ms: float, file: Path) -> None:
    description = Description(
        format=_FORMAT,
        version=_VERSION,
        name=trace.name,
        note=trace.note,
        samplerate=taps.samplerate if taps else None,
        first_lag_ms=1000 * taps.offset / taps.samplerate if taps else None,
        reference_ms=float(reference_ms),
        calibrations=trace.calibrations,
        applied=tuple(applied(trace)),
        findings=trace.findings,
    )
    file.write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")


def _stem(name: str) -> str:
    """A name that every system takes for an ordinary file's."""
    stem = _NOT_IN_NAMES.sub("_", name)[:_LONGEST_STEM].strip(" .") or "trace"
    return f"_{stem}" if _DEVICE_NAMES.match(stem) else stem


def _one_line(text: str) -> str:
    return " ".join(text.split())
