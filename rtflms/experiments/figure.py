"""Learning curves drawn for a paper: one column wide, and legible in grey."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..algorithms import FLMS, L0_FLMS, LMS, NLMS, PLMS
from ..filters.checks import Floats
from .definition import Measure
from .measures import decibels
from .outcome import Outcome

# Okabe and Ito's colours, which colour-blind readers can tell apart. Each algorithm has its own
# colour and marker, the same in every panel.
_LOOKS = {
    LMS.name: ("#555555", "o"),
    PLMS.name: ("#009e73", "^"),
    FLMS.name: ("#0072b2", "s"),
    L0_FLMS.name: ("#d55e00", "D"),
    NLMS.name: ("#cc79a7", "v"),
    "spare": ("#e69f00", "P"),
    "second spare": ("#56b4e9", "X"),
    "third spare": ("#000000", "*"),
    "fourth spare": ("#882255", "<"),  # These four are Paul Tol's.
    "fifth spare": ("#999933", ">"),
    "sixth spare": ("#332288", "p"),
    "seventh spare": ("#44aa99", "h"),
}
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.borderaxespad": 0.1,
    "legend.handletextpad": 0.3,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 0.8,
    "lines.markerfacecolor": "white",
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.7,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a user's title may hold dollar signs
}
# The axes' size and their margins, in inches. Fixed margins halve the time that drawing takes,
# since nothing is drawn only to be measured.
_WIDTH, _HEIGHT = 2.75, 2.0
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.55, 0.2, 0.4, 0.1
_TEXT_LINE = 0.135
_TITLE_CHARACTERS = 48
_LEGEND_CHARACTERS = 22  # at most, for two columns
# Curves are averaged down to about this many points, or the noise on each would hide the others.
_POINTS = 300
_MARKERS = 6
_KEYED = "keyed"  # marks the lines that stand in the legend
_THEORY: dict[str, Any] = {
    "color": "black",
    "linestyle": (0, (5, 2)),
    "linewidth": 0.6,
    "zorder": 2.5,
}
_DOTTED: dict[str, Any] = {"color": "black", "linestyle": (0, (1, 2))}


class _Styled(Figure):
    """Keeps our style when it is saved later, and shows itself in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with style.context(["default", _STYLE]):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png", dpi=130)
        return picture.getvalue()


def draw(plots: Sequence[tuple[Outcome, Measure]], columns: int) -> Figure:
    """One plot, or several in a full grid."""
    rows = len(plots) // columns
    with style.context(["default", _STYLE]):
        figure = _Styled()
        grid = figure.subplots(rows, columns, squeeze=False).ravel()
        heading = 0.0
        for axes, (outcome, measure) in zip(grid, plots, strict=True):
            (_draw_taps if measure == "taps" else _draw_powers)(axes, outcome, measure)
            axes.set(xlim=(0, outcome.panel.definition.iterations), xlabel="Iteration")
            axes.locator_params("x", nbins=5 if outcome.panel.definition.iterations > 9999 else 6)
            heading = max(heading, _draw_heading(axes, outcome))
        _arrange(figure, rows, columns, _TOP + heading)
    return figure


def save_figure(
    outcomes: Sequence[Outcome],
    files: Sequence[Path],
    columns: int = 1,
    dpi: int = 300,
    measure: Measure = "mse",
) -> None:
    """Draw one panel, or several in a full grid. Each file's extension gives its format."""
    figure = draw([(outcome, measure) for outcome in outcomes], columns)
    for file in files:
        # Without a date, the same seed gives the same bytes.
        undated = {"CreationDate": None} if file.suffix == ".pdf" else None
        figure.savefig(file, dpi=dpi, metadata=undated)


def _arrange(figure: Figure, rows: int, columns: int, top: float) -> None:
    width, height = columns * (_LEFT + _WIDTH + _RIGHT), rows * (_BOTTOM + _HEIGHT + top)
    figure.set_size_inches(width, height)
    gaps = (_LEFT + _RIGHT) / _WIDTH, (_BOTTOM + top) / _HEIGHT
    edges = _LEFT / width, _BOTTOM / height, 1 - _RIGHT / width, 1 - top / height
    figure.subplots_adjust(*edges, *gaps)


def _looks(outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Each curve's colour and marker."""
    looks = dict(_LOOKS)
    algorithms = [curve.contender.settings.algorithm for curve in outcome.curves]
    for algorithm in algorithms:
        unclaimed = (name for name in looks if name not in algorithms)
        yield looks.pop(algorithm if algorithm in looks else next(unclaimed))


def _draw_curves(axes: Axes, outcome: Outcome, at: NDArray[Any], values: Sequence[Floats]) -> None:
    """`values` has a line, or a column for each of several, for each curve."""
    spacing = max(len(at) // _MARKERS, 1)
    for n, (curve, (colour, marker)) in enumerate(
        zip(outcome.curves, _looks(outcome), strict=True)
    ):
        axes.plot(at, values[n], color=colour)
        # Markers stand above all the lines, and out of step, so that a covered curve still shows.
        marked = slice(spacing * (n + 1) // (len(values) + 1), None, spacing)
        note = f": {outcome.measures[curve.contender.name].note}" if curve.diverged else ""
        first, *_ = axes.plot(at[marked], values[n][marked], marker, color=colour, zorder=3)
        first.set(label=curve.contender.legend + note, gid=_KEYED)


def _draw_powers(axes: Axes, outcome: Outcome, measure: Measure) -> None:
    panel, iterations = outcome.panel, outcome.panel.definition.iterations
    theories = [getattr(prediction, measure) for prediction in outcome.theory.values()]
    at: NDArray[Any]
    powers: list[Floats]
    if measure == "mse":
        width = -(-iterations // _POINTS)
        starts = np.concatenate([np.arange(s.start, s.stop, width) for s in panel.stages])
        widths = np.diff(starts, append=iterations)
        at = starts + (widths - 1) / 2
        powers = [np.add.reduceat(p, starts) / widths for p in (*outcome.mse.values(), *theories)]
        axes.set_ylabel(f"MSE (dB), mean of {width} iterations" if width > 1 else "MSE (dB)")
        for noise in {one.noise_variance for one in panel.contenders} - {0}:
            axes.axhline(floor := float(decibels(noise)), **_DOTTED)
            axes.annotate("noise", (0, floor), (3, 2), textcoords="offset points", fontsize=6)
    else:
        at = panel.checkpoints
        powers = [*outcome.misalignment.values(), *(theory[at] for theory in theories)]
        axes.set_ylabel("Misalignment (dB)")
    levels, count = list(map(decibels, powers)), len(outcome.curves)
    _draw_curves(axes, outcome, at, levels[:count])
    if theories:
        first, *_ = axes.plot(at, np.unique(levels[count:], axis=0).T, **_THEORY)
        first.set(label="LMS theory", gid=_KEYED)


def _draw_taps(axes: Axes, outcome: Outcome, _measure: Measure) -> None:
    panel = outcome.panel
    _draw_curves(axes, outcome, panel.checkpoints, list(outcome.weights.values()))
    true = [np.pad(system, (0, panel.reach))[panel.tracked] for system in panel.systems]
    edges = [edge for stage in panel.stages for edge in (stage.start, stage.stop)]
    first, *_ = axes.plot(edges, np.repeat(true, 2, axis=0), **_DOTTED)
    first.set(label="True taps", gid=_KEYED)
    names = ", ".join(map(str, panel.tracked))
    axes.set_ylabel(f"Mean of taps {names}" if len(names) <= _LEGEND_CHARACTERS else "Mean taps")


def _draw_heading(axes: Axes, outcome: Outcome) -> float:
    """Put the title and legend above the axes, where they cover nothing. Returns their inches."""
    markers = [line for line in axes.get_lines() if line.get_gid() == _KEYED]
    labels = [str(line.get_label()) for line in markers]
    columns = 2 if max(map(len, labels)) <= _LEGEND_CHARACTERS else 1
    legend_inches = _TEXT_LINE * -(-len(labels) // columns) + 0.07
    axes.legend(markers, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns)
    panel = outcome.panel
    title = textwrap.wrap(panel.definition.title or panel.name, _TITLE_CHARACTERS, max_lines=3)
    axes.set_title("\n".join(title), y=1, pad=72 * legend_inches + 2)
    return legend_inches + _TEXT_LINE * len(title)
