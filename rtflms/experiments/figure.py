"""Learning curves drawn for a paper: one column wide, and legible in grey."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..algorithms import FLMS, L0_FLMS, LMS, NLMS, PLMS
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
    "legend.handletextpad": 0.1,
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


def save_figure(
    outcomes: Sequence[Outcome], files: Sequence[Path], columns: int = 1, dpi: int = 300
) -> None:
    """Draw one panel, or several in a full grid. Each file's extension gives its format."""
    rows = len(outcomes) // columns
    with style.context(["default", _STYLE]):
        figure = Figure()
        grid = figure.subplots(rows, columns, squeeze=False).ravel()
        heading = 0.0
        for axes, outcome in zip(grid, outcomes, strict=True):
            _draw_curves(axes, outcome)
            heading = max(heading, _draw_heading(axes, outcome))
        _arrange(figure, rows, columns, _TOP + heading)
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


def _draw_curves(axes: Axes, outcome: Outcome) -> None:
    definition, looks = outcome.panel.definition, dict(_LOOKS)
    width = -(-definition.iterations // _POINTS)
    starts = np.concatenate([np.arange(s.start, s.stop, width) for s in outcome.panel.stages])
    widths = np.diff(starts, append=definition.iterations)
    at, spacing = starts + (widths - 1) / 2, max(len(starts) // _MARKERS, 1)
    algorithms = [curve.contender.settings.algorithm for curve in outcome.curves]
    for n, (curve, algorithm) in enumerate(zip(outcome.curves, algorithms, strict=True)):
        unclaimed = (name for name in looks if name not in algorithms)
        colour, marker = looks.pop(algorithm if algorithm in looks else next(unclaimed))
        db = decibels(np.add.reduceat(curve.mse, starts) / widths)
        axes.plot(at, db, color=colour)
        # Markers stand above all the lines, and out of step, so that a covered curve still shows.
        marked = slice(spacing * (n + 1) // (len(algorithms) + 1), None, spacing)
        note = f": {outcome.measures[curve.contender.name].note}" if curve.diverged else ""
        label = curve.contender.legend + note
        axes.plot(at[marked], db[marked], marker, color=colour, zorder=3, label=label)
    if definition.noise_variance:
        floor = float(decibels(definition.noise_variance))
        axes.axhline(floor, color="black", linestyle=(0, (1, 2)))
        axes.annotate("noise", (0, floor), (3, 2), textcoords="offset points", fontsize=6)
    axes.set(xlim=(0, definition.iterations), xlabel="Iteration")
    axes.set_ylabel(f"MSE (dB), mean of {width} iterations" if width > 1 else "MSE (dB)")
    axes.locator_params("x", nbins=6)


def _draw_heading(axes: Axes, outcome: Outcome) -> float:
    """Put the title and legend above the axes, where they cover nothing. Returns their inches."""
    markers = [line for line in axes.get_lines() if line.get_marker() != "None"]
    labels = [str(line.get_label()) for line in markers]
    columns = 2 if max(map(len, labels)) <= _LEGEND_CHARACTERS else 1
    legend_inches = _TEXT_LINE * -(-len(labels) // columns) + 0.07
    axes.legend(markers, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns)
    panel = outcome.panel
    title = textwrap.wrap(panel.definition.title or panel.name, _TITLE_CHARACTERS, max_lines=3)
    axes.set_title("\n".join(title), y=1, pad=72 * legend_inches + 2)
    return legend_inches + _TEXT_LINE * len(title)
