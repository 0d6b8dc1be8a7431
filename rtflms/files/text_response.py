"""Make an impulse response of a text file's table: which column holds taps, and at what rate."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..settings import MAX_SAMPLERATE, MAX_TAPS, MIN_SAMPLERATE, USUAL_RATES
from .text_table import NUMBER, Table

Column = NDArray[np.float64]

# Rounded times stray from an even grid by less than this many steps; a missing row, by more.
_TIME_TOLERANCE = 0.35
# An untitled axis with larger steps than milliseconds have at 8 kHz is taken for hertz.
_LONGEST_UNTITLED_STEP = 0.13
# Two rows show no spacing. They are the ends of a target curve if the second reaches this.
_LEAST_TWO_ROW_HZ = 20

_LABELLED = re.compile(rf"""["\s]*({NUMBER})\s*//\s*([^"(,;\t]*)""", re.I)
_STATED_RATE = re.compile(
    r"\b(?:fs|sampl\w*[ _]?(?:rate|frequency))\b\W*(?:hz\W*)?"
    r"(\d{1,3}(?:[ ,.]\d{3})+\b(?!\s*k)|\d+(?:[.,]\d+)?)\s*(k?)",
    re.I,
)
_FREQUENCY_TITLES = re.compile(
    r"\W*(?:freq|(?:f\W+)?k?hz\W+(?:spl|mag|db|gain)|(?:spl|mag[a-z]*|gain|level)?\W*db(?:fs)?\W*$)",
    re.I,
)
_TITLES_OVER_UNITS = re.compile(r"\W*freq.*\n\W*k?hz\b", re.I)
_TIME_TITLES = re.compile(r"\b(?:time|sample|index|tap|lag|impulse|(?:[tn]|[muµμ]s)\b)", re.I)
_TIME_UNITS = (
    (re.compile(r"(?<![a-z])(?:ms|msec|millisec\w*)\b", re.I), 1e-3),
    (re.compile(r"(?<![a-z])(?:[uµμ]s|microsec\w*)\b", re.I), 1e-6),
)


class StoredResponse(NamedTuple):
    """An impulse response as a file gives it."""

    taps: Column
    samplerate: int | None
    offset: int = 0
    """The lag of the first tap, in samples."""


def check_length(path: Path, taps: int) -> None:
    """Refuse more taps than a response may have."""
    if taps > MAX_TAPS:
        raise InputError(f"{path} has {taps:,} taps; the limit is {MAX_TAPS:,}.")


def stored_response(
    path: Path, taps: Column, samplerate: int | None, offset: int = 0
) -> StoredResponse:
    """The taps of a file, if they can be an impulse response."""
    check_length(path, len(taps))
    if not taps.any():
        raise InputError(f"{path} is no impulse response: it has no tap other than zero.")
    return StoredResponse(taps, samplerate, offset)


def response_from(path: Path, table: Table) -> StoredResponse:
    """The taps, with their rate and start if a time column or the header gives them."""
    if is_frequency_response(path, table):
        raise InputError(
            f"{path} is a frequency response. An impulse response is needed: taps against time, "
            "such as impulse_response.wav, or Room EQ Wizard's export of the impulse response. "
            "If the first column does hold times, head it Time."
        )
    labelled = filter(None, map(_LABELLED.match, table.header))
    fields = {match[2].strip().lower(): float(match[1].replace(",", ".")) for match in labelled}
    if not np.isfinite([*fields.values()]).all():
        raise InputError(f"{path} has a number in its header that is not finite.")
    taps, timed_rate = _taps_and_rate(path, table)
    if fields.get("response length", len(taps)) != len(taps):
        raise InputError(
            f"{path} holds {len(taps):,} taps, but its header says "
            f"{fields['response length']:,.0f}. Export it again."
        )
    if any("IR is normalised" in line for line in table.header):
        taps = taps * abs(fields.get("peak value before normalisation", 1.0))
    rate = timed_rate or _stated_rate(table.header, fields)
    if rate is not None and not MIN_SAMPLERATE <= rate <= MAX_SAMPLERATE:
        raise InputError(
            f"{path} gives a sample rate of {rate:,} Hz; "
            f"the limits are {MIN_SAMPLERATE:,} to {MAX_SAMPLERATE:,} Hz."
        )
    start_seconds = fields.get("start time", 0.0)
    if abs(start_seconds) * (rate or 0) > MAX_TAPS:
        raise InputError(f"{path} starts at {start_seconds:g} s, over {MAX_TAPS:,} taps from 0.")
    return stored_response(path, taps, rate, round(start_seconds * (rate or 0)))


def is_frequency_response(path: Path, table: Table) -> bool:
    """Whether a table is against frequency, and not against time."""
    titles = table.header[-1] if table.header else ""
    if path.suffix.lower() == ".frd" or _FREQUENCY_TITLES.match(titles):
        return True
    if _TITLES_OVER_UNITS.match("\n".join(table.header[-2:])):
        return True
    if min(table.values.shape) == 1 or _TIME_TITLES.search(titles):
        return False
    axis = table.values[:, 0]
    steps = np.diff(axis)
    if axis[0] < 0 or steps.min() <= 0 or (len(axis) < 3 and axis[-1] < _LEAST_TWO_ROW_HZ):
        return False
    is_index = axis[0] in (0, 1) and np.median(steps) == 1
    return bool(np.median(steps) > _LONGEST_UNTITLED_STEP and not is_index)


def _taps_and_rate(path: Path, table: Table) -> tuple[Column, int | None]:
    values = table.values
    if 1 in values.shape:
        if values.size > 3 and _is_even(values.ravel()) and values.flat[0] == 0:
            raise InputError(f"{path} has one column, which rises evenly from 0: times, not taps.")
        return values.ravel(), None
    columns = list(values.T)
    axes = [index for index, column in enumerate(columns) if _is_even(column)]
    if len(axes) == len(columns):  # a few taps may happen to rise evenly
        axes.pop()
    if not axes and np.all(np.diff(columns[0]) >= 0):
        steps = np.diff(columns[0])
        row = int(np.argmax(abs(steps - np.median(steps)))) + 1
        raise InputError(
            f"{path}, line {table.line_numbers[row]}: the time {columns[0][row]:g} breaks the even "
            "spacing. Every tap needs a row, and times need enough digits to tell rows apart."
        )
    if len(columns) - len(axes) > 1:
        raise InputError(
            f"{path} has {len(columns) - len(axes)} columns that could be the taps. "
            "Keep one, with or without a column of evenly spaced times."
        )
    taps = next(column for index, column in enumerate(columns) if index not in axes)
    rates = (_rate_of(columns[index], table.header) for index in axes)
    return taps, next(filter(None, rates), None)


def _grid(times: Column) -> tuple[float, float]:
    """The step of the closest even grid, and the farthest that a time strays from it."""
    index = np.arange(len(times)) - (len(times) - 1) / 2
    step = float(index @ times / (index @ index))
    return step, float(abs(times - times.mean() - step * index).max())


def _is_even(times: Column) -> bool:
    step, stray = _grid(times)
    return step > 0 and max(stray, np.ptp(np.diff(times)) / 2) <= _TIME_TOLERANCE * step


def _rate_of(times: Column, header: list[str]) -> int | None:
    """The rate of a time column, or None for one that counts samples."""
    step, stray = _grid(times)
    unit = next((unit for name, unit in _TIME_UNITS if header and name.search(header[-1])), None)
    if unit is None and stray < 1e-9 and abs(step - 1) < 1e-9:
        return None
    # Audio steps are under 0.001 in seconds and over it in milliseconds, so no unit is needed.
    unit = unit or (1.0 if step * MIN_SAMPLERATE < 1.01 else 1e-3)
    rate = 1 / (step * unit)
    usual = min(USUAL_RATES, key=lambda usual: abs(usual - rate))
    doubt = 1e-3 + 4 * stray / np.ptp(times)
    return usual if abs(rate / usual - 1) < doubt else round(rate)


def _stated_rate(header: list[str], fields: dict[str, float]) -> int | None:
    if fields.get("sample interval", 0) > 0:
        return round(1 / fields["sample interval"])
    if "sample rate" in fields:
        return round(fields["sample rate"])
    match = _STATED_RATE.search("\n".join(header))
    if not match:
        return None
    digits, kilo = match.groups()
    if not kilo and re.fullmatch(r"\d{1,3}(?:[ ,.]\d{3})+", digits):
        return int(re.sub(r"\D", "", digits))
    return round(float(digits.replace(",", ".").replace(" ", "")) * (1000 if kilo else 1))
