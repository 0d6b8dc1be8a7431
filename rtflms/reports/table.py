"""CSV tables: of many runs, and of one run's paths."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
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
# Those that only a run with several paths has.
_OF_A_PATH = {"loudspeaker": None, "microphone": None, "wav_channel": None, "level_db": 2}
DELAY_COLUMNS = (
    *("loudspeaker", "microphone", "wav_channel", "delay_samples", "delay_ms", "relative_ms"),
    *("level_db", "polarity", "confidence", "erle_db", "findings"),
)
_PLACES = _FIGURES | _OF_A_PATH | {"relative_ms": 4}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(entries: Sequence[dict[str, Any]]) -> str:
    """One row for each path of each summary, which also has `file`, `reference` and `status`."""
    rows = [_row(path) for entry in entries for path in _each_path(entry)]
    return _written(rows, dict.fromkeys((*COLUMNS, *(name for row in rows for name in row))))


def delays_csv(paths: Sequence[dict[str, Any]]) -> str:
    """One row for each of a summary's `paths`."""
    delays = [path["delay_ms"] for path in paths]
    earliest = min((delay for delay in delays if delay is not None), default=0)
    rows = [
        _cells(path | {"relative_ms": None if delay is None else delay - earliest}, DELAY_COLUMNS)
        for path, delay in zip(paths, delays, strict=True)
    ]
    return _written(rows, DELAY_COLUMNS)


def _each_path(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for path in entry.get("paths", [{}]):
        missing = path and path["delay_samples"] is None and entry["status"] == "ok"
        yield entry | path | ({"status": "no-path"} if missing else {})


def _written(rows: Sequence[dict[str, Any]], columns: Collection[str]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _cells(entry: dict[str, Any], columns: Iterable[str]) -> dict[str, Any]:
    codes = " ".join(finding["code"] for finding in entry.get("findings", ()))
    values = entry | {"findings": codes, "polarity": entry.get("polarity") or None}
    return {name: cell(values.get(name), _PLACES.get(name)) for name in columns}


def _row(entry: dict[str, Any]) -> dict[str, Any]:
    row = _cells(entry, (*COLUMNS, *(name for name in _OF_A_PATH if name in entry)))
    for other in entry.get("compared", ()):
        for name in _COMPARED:
            row[f"{other['algorithm']}_{name}"] = cell(other[name], _FIGURES[name])
    return row


def cell(value: Any, places: int | None) -> Any:
    """A value as a spreadsheet should get it: numbers rounded, and text that stays text."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value if value is None or places is None else f"{value:z.{places}f}"
