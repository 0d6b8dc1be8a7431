"""The files that an experiment writes."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..files import atomic
from .definition import Measure
from .outcome import Outcome, table_csv
from .panel import Panel

TABLE = "table.csv"


def names_of(panels: Sequence[Panel]) -> list[str]:
    """The files that these panels give, the table last."""
    groups = (files for panel in panels for files in _files(panel, Path()).values())
    return [*(file.name for files in groups for file in files), TABLE]


def check_free(panels: Sequence[Panel], out: Path, overwrite: bool) -> None:
    """Refuse now what could not be written afterwards."""
    files = [out / name for name in names_of(panels)]
    if files.count(out / TABLE) > 1:
        raise InputError(f"A panel's curves would replace {TABLE}. Give its file another name.")
    if len({file.name.lower() for file in files}) < len(files):
        raise InputError("One panel's results would replace another's. Give its file another name.")
    atomic.check_writable(files, overwrite, [file for panel in panels for file in panel.inputs])


def write_panel(outcome: Outcome, out: Path) -> None:
    """One panel's curves and figures, for each of its measures."""
    from .figure import save_figure

    for measure, (curves, png, pdf) in _files(outcome.panel, out).items():
        _write(curves, outcome.curves_csv(measure))
        with atomic.replacing(png) as png_draft, atomic.replacing(pdf) as pdf_draft:
            save_figure([outcome], [png_draft, pdf_draft], measure=measure)


def write_table(outcomes: Sequence[Outcome], out: Path) -> None:
    """The figures of all the panels."""
    _write(out / TABLE, table_csv(outcomes))


def _files(panel: Panel, out: Path) -> dict[Measure, list[Path]]:
    return {
        measure: [
            out / f"{panel.name}{'' if measure == 'mse' else f'-{measure}'}.{extension}"
            for extension in ("csv", "png", "pdf")
        ]
        for measure in panel.definition.measures
    }


def _write(file: Path, text: str) -> None:
    with atomic.replacing(file) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")
