"""Find the table of numbers in a text file, as people, spreadsheets and scripts write one."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..settings import MAX_TAPS
from .text_file import read_text

MAX_MEGABYTES = 64
_SPARE_LINES = 1000  # for a header and comments, beyond the most taps
_MOST_NOTE_WORDS = 2
_FIRST_ROW_RATIO = 10  # how far a direct arrival may stand above every other tap

_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
# A spreadsheet's errors start with # too, but stand where a number should.
_COMMENT = re.compile(r'^"?[*%!]|^;+\s*[^\W\d]|//|#(?!N/A|(?:DIV/0|NUM|REF|VALUE)!|NAME\?|##+$)')
_NO_VALUE = re.compile(r"#.*|n/?a|null|none", re.I)
_WORD_OR_DATE = re.compile(r"[^\W\d]{2}|^[^\W\d]|\d[-/:]\d+[-/:]\d|\d\.\d+\.\d")
_NOT_PLAIN = re.compile(r"[^-+.,\deE \t\n]")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+")
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "[": " ", "]": " "})
_FILLERS = " \t,;\"'"


@dataclass(frozen=True)
class Table:
    """Rows of finite numbers, and the text above them."""

    header: list[str]
    values: NDArray[np.float64]
    line_numbers: Sequence[int]


def read_table(path: Path) -> Table:
    """The file's numbers. A line among them that is not a full row is an error, never skipped."""
    text = read_text(path, MAX_MEGABYTES)
    if text.count("\n") > MAX_TAPS + _SPARE_LINES:
        raise InputError(f"{path} has too many lines: the limit is {MAX_TAPS:,} taps.")
    all_lines = text.translate(_TYPOGRAPHY).rstrip().split("\n")
    start = next((index for index, line in enumerate(all_lines) if _starts_the_table(line)), None)
    if start is None:
        raise InputError(f"{path} holds no rows of numbers.")
    header = [line.strip() for line in all_lines[:start] if line.strip(_FILLERS)]
    if (values := _plain_values(all_lines[start:])) is not None:
        table = Table(header, values, range(start + 1, len(all_lines) + 1))
    else:
        bare = enumerate(map(_without_comment, all_lines[start:]), start + 1)
        lines = {number: line for number, line in bare if line.strip(_FILLERS)}
        table = Table(header, *_checked_values(path, lines))
    if start and _could_be_a_row(all_lines[start - 1], table.values):
        raise InputError(
            f"{path}, line {start}: {all_lines[start - 1].strip()[:40]!r} could be a title or the "
            "first row. Remove its words, or start the line with #."
        )
    return table


def _could_be_a_row(title: str, values: NDArray[np.float64]) -> bool:
    """Whether a title is a word or two beside just such numbers as the rows below it hold."""
    if "//" in title or ":" in title or "=" in title:  # a labelled fact
        return False
    cells = re.findall(r"[^\s;,()\"]+(?:,\d+(?![.\d]))?", _without_comment(title))
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    if len(numbers) != values.shape[1] or len(cells) - len(numbers) > _MOST_NOTE_WORDS:
        return False
    # A whole number is taken to count something, as in "Seat 3".
    size = abs(float(numbers[-1].replace(",", ".")))
    return not numbers[-1].isdecimal() and size <= _FIRST_ROW_RATIO * abs(values[:, -1]).max()


def _plain_values(lines: list[str]) -> NDArray[np.float64] | None:
    """The values of a table with nothing unusual in it, as long ones are, at NumPy's speed."""
    body = "\n".join(lines)
    if _NOT_PLAIN.search(body) or ("," in body and "." not in body):
        return None
    delimiter = next((mark for mark in "\t," if mark in body), None)
    try:
        values = np.loadtxt(lines, delimiter=delimiter, ndmin=2)
    except ValueError:
        return None
    return values if len(values) == len(lines) and np.isfinite(values).all() else None


def _checked_values(path: Path, lines: dict[int, str]) -> tuple[NDArray[np.float64], list[int]]:
    """The values of any table, cell by cell, and the line that each row came from."""
    numbers, texts = list(lines), list(lines.values())
    try:
        rows = _cells(texts, _delimiter(path, lines))
    except csv.Error as error:
        raise InputError(f"{path} is not a table of numbers: {error}.") from None
    if rows[0] == ["", "0"] and rows[1:] and rows[1][0] == "0":  # how pandas heads a series
        numbers, rows = numbers[1:], rows[1:]
    # A column with no number in it is empty, or holds notes.
    used = [
        column
        for column in range(max(map(len, rows)))
        if any(column < len(row) and _NUMBER.match(row[column]) for row in rows)
    ] or [0]
    if len(rows) == 1:
        used = [column for column, cell in enumerate(rows[0]) if cell]
    cells = [[row[column] if column < len(row) else "" for column in used] for row in rows]
    return _numbers(path, cells, numbers), numbers


def _without_comment(line: str) -> str:
    return _COMMENT.split(line.lstrip(" "), 1)[0].rstrip()


def _starts_the_table(line: str) -> bool:
    """Whether a line is a row, even a spoilt one: to take that for a title would drop a tap."""
    if "//" in line:  # Room EQ Wizard's "NUMBER // label" describes the taps, and is not one
        return False
    cell = re.split(r"[,;\t]", _without_comment(line).strip(_FILLERS))[0].strip(_FILLERS)
    if _NUMBER.fullmatch(cell) or _NO_VALUE.fullmatch(cell):
        return True
    return bool(re.search(r"\d", cell)) and not _WORD_OR_DATE.search(cell)


def _delimiter(path: Path, lines: dict[int, str]) -> str:
    body = "\n".join(lines.values())
    for delimiter in ";\t":
        if delimiter in body:
            return delimiter
    if "," not in body:
        return " "
    if "." in body or '"' in body or not all(map(_NUMBER.fullmatch, body.split())):
        return ","
    # Every comma could be a decimal one. But in "0,5", "1,3", "2,8" it could follow an index.
    before = [line.partition(",")[0].strip() for line in lines.values()]
    if all("," in line and " " not in line for line in lines.values()) and len(lines) > 2:
        counts = all(text.isdecimal() for text in before) and np.diff(list(map(int, before)))
        if np.all(counts == 1):
            raise _ambiguous(path, *next(iter(lines.items())), "an index and a tap")
    return " "


def _cells(lines: list[str], delimiter: str) -> list[list[str]]:
    if delimiter == " ":
        rows = [line.split() for line in lines]
    else:
        rows = [
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines
        ]
    return [[cell.strip(" \t\"'") for cell in row] for row in rows]


def _numbers(path: Path, rows: list[list[str]], line_numbers: list[int]) -> NDArray[np.float64]:
    with_comma: dict[str, int] = {}
    with_point = False
    for number, row in zip(line_numbers, rows, strict=True):
        for cell in row:
            if not cell:
                raise InputError(
                    f"{path}, line {number}: {sum(map(bool, row))} of {len(row)} columns hold a "
                    "number. Every row needs the same columns."
                )
            if not _NUMBER.fullmatch(cell):
                raise InputError(f"{path}, line {number}: {cell[:40]!r} is not a number.")
            if "," in cell:
                with_comma.setdefault(cell, number)
            with_point = with_point or "." in cell
    if with_comma and (with_point or all(map(_GROUPED.fullmatch, with_comma))):
        cell, number = next(iter(with_comma.items()))
        raise _ambiguous(path, number, cell, "thousands")
    values = np.array([[float(cell.replace(",", ".")) for cell in row] for row in rows])
    for row_index, column in np.argwhere(~np.isfinite(values))[:1]:
        raise InputError(
            f"{path}, line {line_numbers[row_index]}: {rows[row_index][column]} is not a finite "
            "number."
        )
    return values


def _ambiguous(path: Path, number: int, text: str, other_reading: str) -> InputError:
    return InputError(
        f"{path}, line {number}: the comma in {text!r} could mark decimals or separate "
        f"{other_reading}. Write the numbers with decimal points and no other commas in them."
    )
