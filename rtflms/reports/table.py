"""Many runs as one CSV table."""

import csv
import io
from collections.abc import Sequence
from typing import Any

# Each column of a summary that the table has, and its decimal places if it is rounded.
_FIGURES = {
    "samplerate": None,
    "seconds": 3,
    "algorithm": None,
    "taps": None,
    "offset_samples": None,
    "delay_samples": 3,
    "delay_ms": 4,
    "polarity": None,
    "confidence": 3,
    "drift_ppm": 2,
    "erle_db": 2,
    "feature": None,
    "return_loss_db": 2,
    "tail_ms": 1,
    "noise_floor_dbfs": 1,
}
# Those that are also given for each compared algorithm, as in nlms_erle_db.
_COMPARED = ("delay_samples", "delay_ms", "erle_db")
COLUMNS = ("file", "reference", "status", *_FIGURES, "findings", "error")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(entries: Sequence[dict[str, Any]]) -> str:
    """One row for each summary, which also has `file`, `reference` and `status`."""
    rows = [_row(entry) for entry in entries]
    columns = dict.fromkeys((*COLUMNS, *(name for row in rows for name in row)))
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _row(entry: dict[str, Any]) -> dict[str, Any]:
    codes = " ".join(finding["code"] for finding in entry.get("findings", ()))
    values = entry | {"findings": codes, "polarity": entry.get("polarity") or None}
    row = {name: cell(values.get(name), _FIGURES.get(name)) for name in COLUMNS}
    for other in entry.get("compared", ()):
        for name in _COMPARED:
            row[f"{other['algorithm']}_{name}"] = cell(other[name], _FIGURES[name])
    return row


def cell(value: Any, places: int | None) -> Any:
    """A value as a spreadsheet should get it: numbers rounded, and text that stays text."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value if value is None or places is None else f"{value:z.{places}f}"
