"""Read level and phase against frequency, as FRD and microphone calibration files hold them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..analysis.curve import Curve
from ..errors import InputError
from .text_table import NUMBER, Table, read_table

DELAY_LABEL = "Delay taken out of the phase:"
CALIBRATION_LABEL = "Calibration:"

# No microphone that is fit to measure with is this far from flat in the middle of its band.
_MOST_CALIBRATION_DB = 20.0
# No level in dB is this large. A column that is holds something else.
_MOST_DB = 400.0
# A curve that ends below this is in kilohertz, or is no frequency response.
_LEAST_TOP_HZ = 50.0

_DELAY = re.compile(rf"{DELAY_LABEL} ({NUMBER}) (ms|samples)", re.I)
_RATE = re.compile(r"from rtflms .* at (\d+) Hz", re.I)
# Titles of columns name the frequency and then the level. The next says what the third column is.
_TITLES = re.compile(r"(?:freq|hz).*?(?:db|spl|mag|level|gain|ampl|ohm|real)", re.I)
_THIRD = re.compile(r"(phase|deg|grad)|coh|uncert|delay|thd", re.I)
_OTHER_UNIT = re.compile(r"\b(?:ohms?|pa|pascals?|real(?=.*imag)|(?<=\()linear)\b", re.I)
_KILOHERTZ = re.compile(r"(?<!\d)(?<!\d )khz", re.I)
_RADIANS = re.compile(r"(?<![a-z])rad(?:ians?)?\b", re.I)


def read_calibration(file: Path | str) -> Curve:
    """A microphone's response, as its maker ships it. Its sensitivity has no agreed meaning."""
    curve = read_curve(Path(file))
    usual = float(np.median(curve.magnitude_db))
    if abs(usual) > _MOST_CALIBRATION_DB:
        raise InputError(
            f"{file} is no microphone calibration: its levels lie around {usual:.0f} dB, "
            "and a calibration's lie around 0 dB."
        )
    return replace(curve, delay_ms=0.0)


def read_curve(path: Path) -> Curve:
    """The rows of Hz, dB and perhaps degrees."""
    return curve_from(path, read_table(path))


def curve_from(path: Path, table: Table) -> Curve:
    """The same, of a table that has been read."""
    rows, columns = table.values.shape
    titles = _titles(path, table)
    third = _THIRD.search(titles)
    has_phase = columns > 2 and bool(third[1] if third else columns == 3)
    if rows < 2 or columns < 2 or (columns > 3 and not third):
        raise InputError(
            f"{path} is a table of {rows} by {columns}. A frequency response needs two rows or "
            "more, each of Hz, dB and perhaps degrees."
        )
    hz, db = table.values.T[:2]
    out_of_order = np.r_[hz[0] < 0, np.diff(hz) <= 0]
    for wrong, values, fault in (
        (out_of_order, hz, "Hz is out of order. Frequencies must rise, from 0 or above"),
        (abs(db) > _MOST_DB, db, "is no level in dB"),
    ):
        if wrong.any():
            row = int(np.argmax(wrong))
            raise InputError(f"{path}, line {table.line_numbers[row]}: {values[row]:g} {fault}.")
    if _KILOHERTZ.search(titles):
        hz = 1000 * hz
    if hz[-1] < _LEAST_TOP_HZ:
        raise InputError(
            f"{path} ends at {hz[-1]:g} Hz. If its frequencies are in kHz, head them "
            "Frequency (kHz)."
        )
    degrees = table.values[:, 2] if has_phase else None
    if degrees is not None and _RADIANS.search(titles):
        degrees = np.degrees(degrees)
    # Many programs fill the column with zeros when they have no phase.
    known = degrees is not None and (degrees.any() or _DELAY.search("\n".join(table.header)))
    return Curve(hz, db, degrees if known else None, _delay_ms(path, table), path.name)


def calibrations_named(table: Table) -> tuple[str, ...]:
    """Those that one of our own files says it has in it."""
    parts = (line.partition(f" {CALIBRATION_LABEL} ") for line in table.header)
    return tuple(name.strip('"') for mark, _, name in parts if name and mark in ("*", "#", '"#'))


def _titles(path: Path, table: Table) -> str:
    """The titles of the columns, if there are any. Their units may stand in a row of their own."""
    *_, above, last = ["", "", *table.header]
    titles = f"{above} {last}" if _TITLES.search(above) and "freq" not in last.lower() else last
    if not (found := _TITLES.search(titles)) or (titles != last and "hz" not in last.lower()):
        return ""
    if unit := _OTHER_UNIT.search(titles):
        raise InputError(f"{path} has a column headed {unit[0]!r}. Levels in dB are needed.")
    if early := _THIRD.search(found[0]):
        raise InputError(
            f"{path} has {early[0]!r} before its levels. Put the columns in the order Hz, dB, "
            "degrees."
        )
    return titles


def _delay_ms(path: Path, table: Table) -> float:
    """What one of our own files says was taken out of its phase."""
    header = "\n".join(table.header)
    if not (delay := _DELAY.search(header)):
        return 0.0
    value, rate = float(delay[1].replace(",", ".")), _RATE.search(header)
    if delay[2].lower() == "ms":
        return value
    if not (rate and int(rate[1])):
        raise InputError(f"{path} gives its delay in samples, but its line with the rate is gone.")
    return 1000 * value / int(rate[1])
