"""A finished panel, and its figures as JSON, CSV and text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..filters.checks import Floats
from ..reports.table import cell
from .definition import Measure
from .ensemble import Curve, run
from .measures import Measures, decibels, measure
from .panel import Panel, load
from .theory import Prediction, predict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES = [field.name for field in fields(Measures)]
_HEADINGS = (
    "Panel",
    "Filter",
    "MSE (dB)",
    "LMS theory",
    "Converged at",
    "After change",
    "Misalignment",
    "",
)


@dataclass(frozen=True, repr=False)
class Outcome:
    """A panel with its curves. Each dictionary is by the curves' names."""

    panel: Panel
    curves: Sequence[Curve]

    def __repr__(self) -> str:
        return f"<Outcome {self.panel.name}: {'; '.join(self.mse)}>"

    @property
    def mse(self) -> dict[str, Floats]:
        """The mean squared error at every iteration."""
        return {curve.contender.name: curve.mse for curve in self.curves}

    @property
    def misalignment(self) -> dict[str, Floats]:
        """The taps' squared error over the system's energy, at `panel.checkpoints`."""
        return {curve.contender.name: curve.misalignment for curve in self.curves}

    @property
    def weights(self) -> dict[str, Floats]:
        """The mean taps: a row for each of `panel.checkpoints`, a column for `panel.tracked`."""
        return {curve.contender.name: curve.weights for curve in self.curves}

    @cached_property
    def theory(self) -> dict[str, Prediction]:
        """What plain LMS or NLMS should do with the same step, where theory can say."""
        predictions = {one.name: predict(self.panel, one) for one in self.panel.contenders}
        return {name: prediction for name, prediction in predictions.items() if prediction}

    def figure(self, *measures: Measure) -> "Figure":
        """A matplotlib figure of these measures side by side, or of all that were taken."""
        from .figure import draw

        taken = self.panel.definition.measures
        if missing := [name for name in measures if name not in ("mse", *taken)]:
            raise InputError(f"{missing[0]!r} is not among the measures: {', '.join(taken)}.")
        return draw([(self, name) for name in measures or taken], len(measures or taken))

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

    def curves_csv(self, measure: Measure = "mse") -> str:
        """A row for each iteration or checkpoint, and a column for each curve or tap."""
        panel, form = self.panel, "%.6g" if measure == "taps" else "%.3f"
        at = np.arange(panel.definition.iterations) if measure == "mse" else panel.checkpoints
        if measure == "taps":
            columns = {
                f"{name} w[{tap}]": values
                for name, weights in self.weights.items()
                for tap, values in zip(panel.tracked, weights.T, strict=True)
            }
        else:
            theory = {
                f"LMS theory for {n}": getattr(p, measure)[at] for n, p in self.theory.items()
            }
            powers = getattr(self, measure) | theory
            columns = {f"{name} (dB)": decibels(values) for name, values in powers.items()}
        text = io.StringIO()
        text.write(_csv([["iteration", *columns]]))
        table = np.column_stack([at, *columns.values()])
        np.savetxt(text, table, ["%d"] + [form] * len(columns), ",")
        return text.getvalue()


def study(name: str | Path | Mapping[str, Any] | None = None, **keys: Any) -> Outcome:
    """Run what `load` makes of these."""
    panel = load(name, **keys)
    return Outcome(panel, run(panel))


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
