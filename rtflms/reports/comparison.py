"""What `rtflms analyse` finds, as plain data and as files."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from ..analysis import Move, Response, Room, room, unexplained
from ..analysis.reverberation import FIGURES
from ..analysis.trace import Trace
from ..files.exports import Writers, applied
from .outcome import strict, to_json
from .table import cell

FORMAT_VERSION = 1
SUMMARY, ROOMS, FIGURE = NAMES = "analysis.json", "room.csv", "analysis.png"


@dataclass(frozen=True)
class Comparison:
    """Traces on one time axis, and what was worked out from them."""

    traces: Sequence[Trace]
    reference_ms: float
    rooms: Mapping[Trace, Room]
    move: Move | None = None
    """Of the second trace to the first."""

    def summary(self) -> dict[str, Any]:
        """For `--json` and analysis.json."""
        return strict(
            {
                "format_version": FORMAT_VERSION,
                "rtflms_version": metadata.version("rtflms"),
                "reference_ms": self.reference_ms,
                "alignment": self.move and asdict(self.move),
                "traces": [_entry(trace, self.rooms.get(trace)) for trace in self.traces],
            }
        )

    def files(self) -> Writers:
        """The table of rooms, the figure, and last the summary."""
        from .comparison_figure import save_figure

        return {
            ROOMS: partial(write_rooms, self.rooms),
            FIGURE: partial(save_figure, self.traces, self.reference_ms, self.rooms),
            SUMMARY: lambda file: file.write_text(to_json(self.summary()) + "\n"),
        }


def facts(trace: Trace) -> dict[str, str]:
    """What there is to say of a trace, each under its label."""
    found, source = {}, trace.source
    if isinstance(source, Response):
        found["Taps"] = f"{len(source.taps):,} at {source.samplerate:,} Hz"
        found["Largest tap"] = f"{trace.arrival_ms:.3f} ms"
    else:
        lowest, top = source.frequencies_hz[[0, -1]]
        phase = "with no" if source.phase_degrees is None else "with"
        found["Curve"] = f"{lowest:,.0f} to {top:,.0f} Hz, {phase} phase"
    found |= {"Input": trace.input, "Calibration": ", ".join(trace.calibrations)}
    found |= {"Applied": "; ".join(applied(trace)), "Note": " ".join(trace.note.split())}
    return {label: fact for label, fact in found.items() if fact}


def rooms_of(traces: Sequence[Trace], octave_fraction: int) -> dict[Trace, Room]:
    """The figures of each that has taps of its own."""
    measured = (trace for trace in traces if not (trace.formula or trace.target))
    return {trace: room(trace.decay, octave_fraction) for trace in measured if trace.decay}


def write_rooms(rooms: Mapping[Trace, Room], file: Path) -> None:
    """A row for each band of each trace."""
    # Excel takes a file with no byte-order mark for the local code page.
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(("trace", "frequency_hz", *FIGURES, "reason"))
        for trace, bands in rooms.items():
            for hz, *figures, reason in zip(*strict(_columns(bands)).values(), strict=True):
                row = (cell(trace.name, None), f"{hz:g}", *(cell(one, 3) for one in figures))
                table.writerow((*row, reason))


def _columns(bands: Room) -> dict[str, Any]:
    return {name: getattr(bands, name) for name in ("frequencies_hz", *FIGURES, "reasons")}


def _entry(trace: Trace, bands: Room | None) -> dict[str, Any]:
    taps = trace.source if isinstance(trace.source, Response) else None
    left = trace.bands and not (trace.harmonics or trace.formula) and unexplained(trace.bands)
    return {
        "name": trace.name,
        "note": trace.note,
        "samplerate": taps and taps.samplerate,
        "taps": taps and len(taps.taps),
        "offset_samples": taps and taps.offset,
        "arrival_ms": trace.arrival_ms,
        "delay_ms": trace.delay_ms,
        "gain_db": trace.gain_db,
        "inverted": trace.inverted,
        "gate": trace.gate and asdict(trace.gate),
        "lowest_valid_hz": trace.lowest_hz,
        "cycles": trace.cycles,
        "calibrations": trace.calibrations,
        "findings": [{"code": code, "message": message} for code, message in trace.findings],
        "room": bands and _columns(bands),
        "harmonics": asdict(found) if (found := trace.distortion) else None,
        "unexplained": (
            {"frequencies_hz": left.frequencies_hz, "level_db": left.magnitude_db} if left else None
        ),
    }
