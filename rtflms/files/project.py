"""A project: traces, settings and the time reference, as a ZIP archive of JSON and WAV files."""

import io
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
import numpy as np

from ..analysis import Curve, Harmonics, Response
from ..analysis.gate import Gate
from ..analysis.trace import Formula, Trace
from ..analysis.uncertainty import Bands
from ..errors import InputError
from ..schema import convert
from ..settings import Settings, Source, differences
from . import atomic, presets
from .wav import float_wav

SUFFIX = ".rtflms"
FORMAT, VERSION = "rtflms-project", 1
MAX_MEGABYTES = 2048
"""Of the members together, once unpacked."""

_INDEX = "project.json"
_TABLES: dict[str, type] = {
    "curve": Curve,
    "calibration": Curve,
    "bands": Bands,
    "harmonics": Harmonics,
}


@dataclass(frozen=True)
class Project:
    """All that a project file holds."""

    traces: tuple[Trace, ...] = ()
    source: Source = "live"
    settings: Settings | None = None
    reference_ms: float | None = None
    """The lag from which phase is counted, if it is locked."""
    markers_hz: tuple[float, ...] = ()


class _Taps(msgspec.Struct):
    file: str
    offset_samples: int


class _Entry(msgspec.Struct):
    """A trace, with the names of members in place of its arrays."""

    name: str
    number: int
    note: str = ""
    colour: str = ""
    visible: bool = True
    target: bool = False
    delay_ms: float = 0.0
    gain_db: float = 0.0
    inverted: bool = False
    gate: Gate | None = None
    cycles: float | None = None
    input: str = ""
    findings: tuple[tuple[str, str], ...] = ()
    formula: Formula | None = None
    inherited: tuple[str, ...] = ()
    taps: _Taps | None = None
    unpenalised: _Taps | None = None
    curve: str | None = None
    calibration: str | None = None
    bands: str | None = None
    harmonics: str | None = None


_PLAIN = [
    field.name for field in fields(Trace) if field.name not in ("source", "unpenalised", *_TABLES)
]


class _Header(msgspec.Struct):
    format: str
    version: int


class _Index(_Header):
    source: Source
    settings: dict[str, Any] | None
    reference_ms: float | None
    markers_hz: tuple[float, ...]
    traces: list[_Entry]


def write_project(project: Project, file: Path) -> None:
    """Write it whole, or leave the file as it was."""
    with atomic.replacing(file) as draft:
        pack(project, draft)


def pack(project: Project, file: Path) -> None:
    """Write the archive, for a caller that has a draft of its own."""
    settings = None
    if project.settings:
        settings = presets.located(differences(Settings(), project.settings), Path.cwd())
    # Taps are too much like noise to be worth compressing.
    with zipfile.ZipFile(file, "w") as archive:
        entries = [_stored(trace, archive) for trace in project.traces]
        view = project.reference_ms, project.markers_hz
        index = _Index(FORMAT, VERSION, project.source, settings, *view, entries)
        _add(archive, _INDEX, msgspec.json.format(to_json(index)))


def read_project(file: Path) -> Project:
    """A project of this version or an earlier one."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES << 20:
                raise InputError(f"it is over the limit of {MAX_MEGABYTES:,} MB")
            return _unpacked(archive.read, file.absolute().parent)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError) as error:
        cause = str(error.args[0] if isinstance(error, KeyError) else error).rstrip(".")
        raise InputError(f"Cannot read {file} as a project: {cause}.") from None


def to_json(value: Any) -> bytes:
    """JSON, with arrays as lists and NaN as null."""
    return msgspec.json.encode(value, enc_hook=lambda array: array.tolist())


def from_json(text: bytes | str, kind: type) -> Any:
    """One of the tables that `to_json` wrote. Its columns must have one length."""
    lengths = set()

    def column(annotation: Any, values: Any) -> np.ndarray:
        flags = get_origin(annotation) and np.dtype[np.bool_] in get_args(annotation)
        array = np.array(values, bool if flags else float)
        lengths.add(array.shape)
        return array

    table: Any = msgspec.json.decode(text, type=kind, dec_hook=column)
    if len(lengths) != 1 or len(shape := lengths.pop()) != 1 or shape[0] < 2:
        raise InputError("a table's columns are not lists of one length")
    return table


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    """With no date, so that the same project always has the same bytes."""
    archive.writestr(zipfile.ZipInfo(name), content)


def _stored(trace: Trace, archive: zipfile.ZipFile) -> _Entry:
    entry = _Entry(**{name: getattr(trace, name) for name in _PLAIN})
    parts = {name: getattr(trace, name) for name in ("unpenalised", *_TABLES) if name != "curve"}
    parts["taps" if isinstance(trace.source, Response) else "curve"] = trace.source
    for name, part in parts.items():
        member = f"traces/{trace.number}/{name}"
        if isinstance(part, Response):
            _add(archive, f"{member}.wav", float_wav(part.taps, part.samplerate))
            setattr(entry, name, _Taps(f"{member}.wav", part.offset))
        elif part is not None:
            _add(archive, f"{member}.json", to_json(part))
            setattr(entry, name, f"{member}.json")
    return entry


def _unpacked(read: Callable[[str], bytes], folder: Path) -> Project:
    text = read(_INDEX)
    header = msgspec.json.decode(text, type=_Header)
    if header.format != FORMAT:
        raise InputError(f"its format is {header.format!r}")
    if header.version > VERSION:
        raise InputError(
            f"it has version {header.version}, and this rtflms reads up to {VERSION}. Upgrade it"
        )
    index = msgspec.json.decode(text, type=_Index)
    if len({entry.number for entry in index.traces}) < len(index.traces):
        raise InputError("two traces have one number")
    settings = None
    if index.settings is not None:
        settings = convert(presets.located(index.settings, folder), Settings)
    traces = tuple(_restored(entry, read) for entry in index.traces)
    return Project(traces, index.source, settings, index.reference_ms, index.markers_hz)


def _restored(entry: _Entry, read: Callable[[str], bytes]) -> Trace:
    import soundfile

    def response(taps: _Taps | None) -> Response | None:
        if taps is None:
            return None
        samples, rate = soundfile.read(io.BytesIO(read(taps.file)), dtype="float32")
        return Response(samples, rate, taps.offset_samples)

    members = {name: getattr(entry, name) for name in _TABLES}
    tables = {name: one and from_json(read(one), _TABLES[name]) for name, one in members.items()}
    curve = tables.pop("curve")
    if not (source := response(entry.taps) or curve):
        raise InputError(f"the trace {entry.name!r} has neither taps nor a curve")
    plain = {name: getattr(entry, name) for name in _PLAIN}
    return Trace(source=source, unpenalised=response(entry.unpenalised), **tables, **plain)
