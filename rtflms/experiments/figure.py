"""Learning curves drawn for a paper: one column wide, and legible in grey."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..filters.checks import Floats
from .measures import decibels
from .outcome import Outcome

# Okabe and Ito's colours, which colour-blind readers can tell apart. Each algorithm has its own
# colour and marker, the same in every panel.
_LOOKS = {
    "lms": ("#555555", "o"),
    "plms": ("#009e73", "^"),
    "flms": ("#0072b2", "s"),
    "l0-flms": ("#d55e00", "D"),
    "nlms": ("#cc79a7", "v"),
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
    "legend.edgecolor": "#cccccc",
    "legend.fancybox": False,
    "legend.framealpha": 0.9,
    "lines.linewidth": 0.6,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.7,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a user's title may hold dollar signs
}
_WIDTH_INCHES, _HEIGHT_INCHES = 3.5, 2.7
_TITLE_CHARACTERS = 50
# Longer curves are averaged down to this many points, which print cannot resolve anyway.
_MOST_POINTS = 3000
_MARKERS = 7


def save_figure(
    outcomes: Sequence[Outcome], files: Sequence[Path], columns: int = 1, dpi: int = 300
) -> None:
    """Draw one panel, or several in a grid. Each file's extension gives its format."""
    rows = -(-len(outcomes) // columns)
    with style.context(["default", _STYLE]):
        figure = Figure((_WIDTH_INCHES * columns, _HEIGHT_INCHES * rows))
        for n, outcome in enumerate(outcomes):
            title = textwrap.wrap(
                outcome.panel.definition.title or outcome.panel.name, _TITLE_CHARACTERS, max_lines=3
            )
            # Fixed margins halve the time, since nothing is drawn only to be measured.
            left, bottom = n % columns + 0.155, rows - 1 - n // columns + 0.15
            height = 0.82 - 0.05 * len(title)
            axes = figure.add_axes((left / columns, bottom / rows, 0.8 / columns, height / rows))
            axes.set_title("\n".join(title), y=1, pad=4)
            _draw(axes, outcome)
        for file in files:
            # Without a date, the same seed gives the same bytes.
            undated = {"CreationDate": None} if file.suffix == ".pdf" else None
            figure.savefig(file, dpi=dpi, metadata=undated)


def _draw(axes: Axes, outcome: Outcome) -> None:
    definition, looks = outcome.panel.definition, dict(_LOOKS)
    algorithms = [curve.contender.settings.algorithm for curve in outcome.curves]
    for n, (curve, algorithm) in enumerate(zip(outcome.curves, algorithms, strict=True)):
        unclaimed = (name for name in looks if name not in algorithms)
        colour, marker = looks.pop(algorithm if algorithm in looks else next(unclaimed))
        at, mse = _thinned(curve.mse)
        spacing = max(len(at) // _MARKERS, 1)
        note = f"\n{outcome.measures[curve.contender.name].note}" if curve.diverged else ""
        axes.plot(
            at,
            decibels(mse),
            color=colour,
            marker=marker,
            markerfacecolor="white",
            markevery=(spacing * (n + 1) // (len(algorithms) + 1), spacing),
            label=curve.contender.legend + note,
        )
    if definition.noise_variance:
        floor = float(decibels(definition.noise_variance))
        axes.axhline(floor, color="black", linestyle=(0, (1, 2)), label="Noise floor")
    axes.set(xlim=(0, definition.iterations), xlabel="Iteration", ylabel="MSE (dB)")
    axes.locator_params("x", nbins=6)
    if definition.change:  # the curves rise again where the legend would stand
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + 0.4 * (high - low))
        axes.legend(loc="upper center", ncols=2, columnspacing=0.8, handlelength=1.5)
    else:
        axes.legend(loc="best" if any(c.diverged for c in outcome.curves) else "upper right")


def _thinned(mse: Floats) -> tuple[Floats, Floats]:
    starts = np.arange(0, len(mse), -(-len(mse) // _MOST_POINTS))
    widths = np.diff(starts, append=len(mse))
    return starts + (widths - 1) / 2, np.add.reduceat(mse, starts) / widths
