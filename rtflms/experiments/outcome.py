"""A finished panel, and its figures as JSON, CSV and text."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ..reports.table import cell
from .ensemble import Curve
from .measures import Measures, decibels, measure
from .panel import Panel

_FIGURES = [field.name for field in fields(Measures)]
_HEADINGS = ("Panel", "Filter", "MSE (dB)", "LMS theory", "Converged at", "After change", "")


@dataclass(frozen=True)
class Outcome:
    """A panel with its curves."""

    panel: Panel
    curves: Sequence[Curve]

    @cached_property
    def measures(self) -> dict[str, Measures]:
        """Each curve's figures, by its name."""
        return {curve.contender.name: measure(self.panel, curve) for curve in self.curves}

    def summary(self) -> dict[str, Any]:
        """Each figure for each curve, ready for JSON."""
        definition = self.panel.definition
        return {
            **{key: {n: getattr(m, key) for n, m in self.measures.items()} for key in _FIGURES},
            "diverged_trials": {curve.contender.name: curve.diverged for curve in self.curves},
            "trials": definition.trials,
            "iterations": definition.iterations,
            "seed": definition.seed,
        }

    def curves_csv(self) -> str:
        """The MSE in dB, with a row for each iteration and a column for each filter."""
        text = io.StringIO()
        text.write(
            _csv([["iteration", *(f"{curve.contender.name} (dB)" for curve in self.curves)]])
        )
        columns = [np.arange(len(self.curves[0].mse)), *(decibels(c.mse) for c in self.curves)]
        np.savetxt(text, np.column_stack(columns), ["%d"] + ["%.3f"] * len(self.curves), ",")
        return text.getvalue()


def table_csv(outcomes: Iterable[Outcome]) -> str:
    """One row for each curve."""
    rows: list[list[Any]] = [["panel", "name", "algorithm", "mu", "trials", *_FIGURES]]
    for outcome in outcomes:
        panel = outcome.panel
        for contender in panel.contenders:
            figures = asdict(outcome.measures[contender.name]).values()
            settings = contender.settings
            about = [contender.name, settings.algorithm, settings.mu, panel.definition.trials]
            rounded = (round(v, 2) if isinstance(v, float) else v for v in figures)
            rows.append([panel.name, *about, *rounded])
    return _csv(rows)


def table_rows(outcomes: Iterable[Outcome]) -> list[tuple[str, ...]]:
    """The same in words for a terminal, with the headings first."""
    rows = [
        (
            "" if n else outcome.panel.name,
            contender.legend,
            *map(_shown, asdict(outcome.measures[contender.name]).values()),
        )
        for outcome in outcomes
        for n, contender in enumerate(outcome.panel.contenders)
    ]
    return [_HEADINGS, *rows]


def _shown(value: Any) -> str:
    return "" if value is None else f"{value:z.1f}" if isinstance(value, float) else str(value)


def _csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([cell(v, None) for v in row] for row in rows)
    return text.getvalue()
