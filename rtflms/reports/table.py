"""Many runs as one CSV table."""

import csv
import io
from collections.abc import Iterable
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
}
COLUMNS = ("file", "reference", "status", *_FIGURES, "findings", "error")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(entries: Iterable[dict[str, Any]]) -> str:
    """One row for each summary, which also has `file`, `reference` and `status`."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for entry in entries:
        codes = " ".join(finding["code"] for finding in entry.get("findings", ()))
        row = entry | {"findings": codes}
        writer.writerow(cell(row.get(name), _FIGURES.get(name)) for name in COLUMNS)
    return text.getvalue()


def cell(value: Any, places: int | None) -> Any:
    """A value as a spreadsheet should get it: numbers rounded, and text that stays text."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value if value is None or places is None else f"{value:z.{places}f}"
