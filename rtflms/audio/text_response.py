"""Make an impulse response of a text file's table: which column holds taps, and at what rate."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..settings import MAX_SAMPLERATE, MIN_SAMPLERATE
from .text_table import Table, read_table

Column = NDArray[np.float64]

_USUAL_RATES = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000, 176400, 192000)
# Rounded times stray from an even grid by less than this many steps; a missing row, by more.
_TIME_TOLERANCE = 0.35
# An audio frequency axis reaches at least this far.
_LOWEST_TOP_HZ = 100

_REW_FIELD = re.compile(r"""["\s]*([-+.,\dEe]+)\s*//\s*([^"(,;\t]*)""")
_STATED_RATE = re.compile(
    r"\b(?:fs|sampl\w*[ _]?(?:rate|frequency))\b\W*(?:hz\W*)?"
    r"(\d{1,3}(?:[ ,.]\d{3})+\b(?!\s*k)|\d+(?:[.,]\d+)?)\s*(k?)",
    re.I,
)
_FREQUENCY_COLUMNS = re.compile(
    r"^\W*(?:freq[a-z_]*|f)?\W*(?:k?hz)?\W+(?:spl|mag|db|gain|phase)|^\W*freq", re.I
)
_TIME_UNITS = (
    (re.compile(r"(?<![a-z])(?:ms|msec|millisec\w*)\b", re.I), 1e-3),
    (re.compile(r"(?<![a-z])(?:[uµμ]s|microsec\w*)\b", re.I), 1e-6),
)


def read_text_response(path: Path) -> tuple[Column, int | None]:
    """The taps, and their sample rate if a time column or the header gives one."""
    if path.suffix.lower() == ".frd":
        raise _frequency_response(path)
    table = read_table(path)
    if table.values.shape[1] > 1 and _is_frequency_response(table):
        raise _frequency_response(path)
    fields = {
        match[2].strip().lower(): float(match[1].replace(",", "."))
        for match in map(_REW_FIELD.match, table.header)
        if match and re.fullmatch(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", match[1], re.I)
    }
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
    return taps, rate


def _frequency_response(path: Path) -> InputError:
    return InputError(
        f"{path} is a frequency response. An impulse response is needed: taps against time, such "
        "as impulse_response.wav, or Room EQ Wizard's export of the impulse response."
    )


def _is_frequency_response(table: Table) -> bool:
    titles = table.header[-1] if table.header else ""
    if _FREQUENCY_COLUMNS.match(titles):
        return True
    text = " ".join(table.header).lower()
    if "impulse" in text or re.search(r"\b(?:time|sample|index|tap|lag)", titles, re.I):
        return False
    if "frequency response" in text:
        return True
    axis, level = table.values[:, 0], table.values[:, 1]
    steps = np.diff(axis)
    if len(axis) < 3 or axis[0] < 0 or axis[-1] < _LOWEST_TOP_HZ or np.any(steps <= 0):
        return False
    # A step of 1 or less could also be an index or milliseconds. Taps then cluster about zero,
    # as levels in dB do not.
    return bool(np.median(steps) > 1 or abs(np.median(level)) > np.ptp(level) / 2 > 0.5)


def _taps_and_rate(path: Path, table: Table) -> tuple[Column, int | None]:
    values = table.values
    if 1 in values.shape:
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
    if stray < 1e-9 and abs(step - 1) < 1e-9:
        return None
    # Audio steps are under 0.001 in seconds and over it in milliseconds, so no unit is needed.
    unit = 1.0 if step * MIN_SAMPLERATE < 1.01 else 1e-3
    for name, seconds in _TIME_UNITS:
        if header and name.search(header[-1]):
            unit = seconds
    rate = 1 / (step * unit)
    usual = min(_USUAL_RATES, key=lambda usual: abs(usual - rate))
    doubt = 1e-3 + 4 * stray / np.ptp(times)
    return usual if abs(rate / usual - 1) < doubt else round(rate)


def _stated_rate(header: list[str], fields: dict[str, float]) -> int | None:
    if fields.get("sample interval", 0) > 0:
        return round(1 / fields["sample interval"])
    match = _STATED_RATE.search("\n".join(header))
    if not match:
        return None
    digits, kilo = match.groups()
    if not kilo and re.fullmatch(r"\d{1,3}(?:[ ,.]\d{3})+", digits):
        return int(re.sub(r"\D", "", digits))
    return round(float(digits.replace(",", ".").replace(" ", "")) * (1000 if kilo else 1))
