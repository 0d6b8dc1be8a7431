"""Read the table of numbers in a text file, for every reader of responses and calibrations."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..settings import MAX_TAPS
from .text_file import read_text

MAX_MEGABYTES = 64
_SPARE_LINES = 1000  # for a header and comments, beyond the most taps

NUMBER = r"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)"
_NUMBER = re.compile(NUMBER, re.I)
# A spreadsheet's errors start with # too, but stand where a number should.
_COMMENT = re.compile(r'^ *(?:"?[*%!]|;+\s*[^\W\d])|//|#(?!N/A|[A-Z/0]+[!?]|##+$)')
# Room EQ Wizard writes "NUMBER // label" above the taps.
_LABEL = re.compile(r"//\s*(?:peak [vi]|response length|sample [ir]|start time|data offset)", re.I)
_NO_VALUE = re.compile(r"#.*|n/?a|null|none", re.I)
_WORD_OR_DATE = re.compile(r"[^\W\d]{2}|^[^\W\d]|\d[-/:]\d+[-/:]\d|\d\.\d+\.\d")
_HEADING = re.compile(r"\w+ *(?:\(.*\))?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+")
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "[": " ", "]": " "})
_FILLERS = " \t,;\"'"


@dataclass(frozen=True)
class Table:
    """Rows of finite numbers, and the text above them."""

    header: list[str]
    values: NDArray[np.float64]
    line_numbers: list[int]


def read_table(path: Path) -> Table:
    """The file's numbers. A line among them that is not a full row is an error, never skipped."""
    text = read_text(path, MAX_MEGABYTES)
    if text.count("\n") > MAX_TAPS + _SPARE_LINES:
        raise InputError(f"{path} has too many lines: the limit is {MAX_TAPS:,} taps.")
    lines = text.translate(_TYPOGRAPHY).split("\n")
    start = next((index for index, line in enumerate(lines) if _starts_the_table(line)), None)
    if start is None:
        raise InputError(f"{path} holds no rows of numbers.")
    bare = enumerate(map(_without_comment, lines[start:]), start + 1)
    body = {number: line for number, line in bare if line.strip(_FILLERS)}
    if list(body.values())[:1] == [",0"] and len(body) > 1:  # how pandas heads a series
        del body[start + 1]
    values = _values(path, body)
    if values.shape[1] == 1:
        _check_no_blanks(path, lines[: max(body)], start)
    if start and _could_be_a_row(lines[start - 1], values):
        raise InputError(
            f"{path}, line {start}: {lines[start - 1].strip()[:40]!r} could be a title or the "
            "first row. Remove its words, or start the line with #."
        )
    return Table([line.strip() for line in lines[:start] if line.strip(_FILLERS)], values, [*body])


def _without_comment(line: str) -> str:
    return _COMMENT.split(line, 1)[0].strip(" ")


def _starts_the_table(line: str) -> bool:
    """Whether a line is a row, even a spoilt one: to take that for a title would drop a tap."""
    if _LABEL.search(line):
        return False
    cell = re.split(r"[,;\t]", _without_comment(line).strip(_FILLERS))[0].strip(_FILLERS)
    if _NUMBER.fullmatch(cell) or _NO_VALUE.fullmatch(cell):
        return True
    return bool(re.search(r"\d", cell)) and not _WORD_OR_DATE.search(cell)


def _check_no_blanks(path: Path, lines: list[str], start: int) -> None:
    """With no column of times to show it, a lost row would shift every later one."""
    filled = [bool(line.strip(_FILLERS)) for line in lines]
    # A blank line may follow a title, but under a column's heading it is the first cell.
    above = max((index for index in range(start) if filled[index]), default=start)
    first = above if _HEADING.fullmatch(lines[above].strip(_FILLERS)) else start
    if not all(filled[first:]):
        number = filled.index(False, first) + 1
        raise InputError(f"{path}, line {number} is blank. Write 0 there, or remove the line.")


def _could_be_a_row(title: str, values: NDArray[np.float64]) -> bool:
    """Whether a title is a word or two beside just such numbers as the rows below it hold."""
    if re.search("//|:|=", title):  # a labelled fact
        return False
    cells = re.findall(r"[^\s;,()\"]+(?:,\d+(?![.\d]))?", _without_comment(title))
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    # A whole number is taken to count something, as in "Seat 3".
    if len(numbers) != values.shape[1] or len(cells) > len(numbers) + 2 or numbers[-1].isdecimal():
        return False
    return abs(float(numbers[-1].replace(",", "."))) <= 10 * abs(values[:, -1]).max()


def _values(path: Path, body: dict[int, str]) -> NDArray[np.float64]:
    delimiter, texts = _delimiter(path, body), body.values()
    try:
        rows = list(csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(f"{path} is not a table of numbers: {error}.") from None
    if len(rows) != len(body):
        raise InputError(f"{path} is not a table of numbers: a quotation runs over several lines.")
    columns = []
    for index in range(max(map(len, rows))):
        cells = [row[index].strip(" \t'") if index < len(row) else "" for row in rows]
        # A column with no number in it is empty, or holds notes. A lone row has no notes.
        if any(map(_NUMBER.match, cells)) or (len(rows) == 1 and cells[0]):
            columns.append(cells)
    columns = columns or [list(texts)]
    for number, row in zip(body, zip(*columns, strict=True), strict=True):
        for cell in row:
            if not _NUMBER.fullmatch(cell) or not math.isfinite(float(cell.replace(",", "."))):
                raise InputError(f"{path}, line {number}: {_fault(cell, row)}.")
    _check_commas(path, list(body), columns)
    return np.array([[cell.replace(",", ".") for cell in cells] for cells in columns], float).T


def _fault(cell: str, row: tuple[str, ...]) -> str:
    if not cell:
        return (
            f"{sum(map(bool, row))} of {len(row)} columns hold a number. Every row needs them all"
        )
    if _NUMBER.fullmatch(cell):
        return f"{cell[:40]} is not a finite number"
    return f"{cell[:40]!r} is not a number"


def _delimiter(path: Path, body: dict[int, str]) -> str:
    text = "\n".join(body.values())
    if separator := next((mark for mark in ";\t" if mark in text), None):
        return separator
    if "," not in text:
        return " "
    if "." in text or '"' in text or not all(map(_NUMBER.fullmatch, text.split())):
        return ","
    # Every comma could be a decimal one. But in "0,5", "1,3", "2,8" it could follow an index.
    indices = re.findall(r"^(\d{1,9}),\S+$", text, re.M)
    if len(indices) == len(body) > 2 and np.all(np.diff(np.array(indices, int)) == 1):
        raise _ambiguous(path, *next(iter(body.items())), "an index and a tap")
    return " "


def _check_commas(path: Path, line_numbers: list[int], columns: list[list[str]]) -> None:
    with_comma = [
        (number, cell)
        for cells in columns
        for number, cell in zip(line_numbers, cells, strict=True)
        if "," in cell
    ]
    if with_comma and (
        any("." in cell for cells in columns for cell in cells)
        or all(_GROUPED.fullmatch(cell) for _, cell in with_comma)
    ):
        raise _ambiguous(path, *min(with_comma), "thousands")


def _ambiguous(path: Path, number: int, text: str, other_reading: str) -> InputError:
    return InputError(
        f"{path}, line {number}: the comma in {text!r} could mark decimals or separate "
        f"{other_reading}. Write the numbers with decimal points and no other commas in them."
    )
