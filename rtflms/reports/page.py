"""A page of plots under a heading. Its layout is fixed, so nothing is drawn only to be measured."""

import textwrap
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..dsp.arrays import Samples

# From Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
FAINT, GREY, WARNING, _RULE = "#5f5f5f", "#b8b8b8", "#9a4400", "#e2e2e2"

# In pixels, and at this resolution a point is a pixel. The page grows to fit its findings.
_DPI = 72
_PAGE_WIDTH, PLOT_WIDTH, _PLOT_HEIGHT = 1600, 660, 330
_COLUMNS_LEFT = (115, 905)
_ROW_HEIGHT, _HEAD_HEIGHT, LINE_HEIGHT = 435, 115, 24
_LINE_CHARACTERS = 165
_STYLE = {
    "font.size": 15,
    "axes.edgecolor": _RULE,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 13,
    "axes.titlesize": 19,
    "axes.titley": 1.0,
    "grid.color": _RULE,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.0,
    "legend.fontsize": 13,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.4,
    "text.parse_math": False,  # a feature's file name may hold dollar signs
    "xtick.bottom": False,
    "xtick.labelcolor": FAINT,
    "ytick.left": False,
    "ytick.labelcolor": FAINT,
}

_LOWEST_HZ = 20
MARGIN_DB = 5

# matplotlib has one style for all threads, and the window may export while it saves a run.
_drawing = threading.Lock()


def save(draw: Callable[[], Figure], file: Path) -> None:
    """Draw a page as a PNG, whatever style the user's matplotlibrc sets."""
    with _drawing, style.context(["default", _STYLE]):
        draw().savefig(file, format="png", pil_kwargs={"compress_level": 2})


def new_page(
    title: str, facts: dict[str, str], notes: Sequence[tuple[str, str]], plots: int
) -> tuple[Figure, list[Axes]]:
    """A page, and its plots in rows of two."""
    unbroken = (f"{name} {fact}".replace(" ", "\xa0") for name, fact in facts.items())
    texts = [("  ·  ".join(unbroken), FAINT)]
    texts += [(f"{code}: {message}", WARNING) for code, message in notes]
    lines = [(line, ink) for text, ink in texts for line in textwrap.wrap(text, _LINE_CHARACTERS)]
    top = _HEAD_HEIGHT + LINE_HEIGHT * len(lines)
    height = top + -(-plots // 2) * _ROW_HEIGHT - 35
    page = Figure((_PAGE_WIDTH / _DPI, height / _DPI), _DPI)
    margin = _COLUMNS_LEFT[0] / _PAGE_WIDTH
    page.text(margin, 1 - 52 / height, title, size=28)
    for row, (text, colour) in enumerate(lines):
        page.text(margin, 1 - (86 + LINE_HEIGHT * row) / height, text, size=16, color=colour)
    size = PLOT_WIDTH / _PAGE_WIDTH, _PLOT_HEIGHT / height
    corners = ((_COLUMNS_LEFT[n % 2], top + n // 2 * _ROW_HEIGHT) for n in range(plots))
    return page, [
        page.add_axes((left / _PAGE_WIDTH, 1 - (upper + _PLOT_HEIGHT) / height, *size))
        for left, upper in corners
    ]


def fit_height(axes: Axes, db: Samples, most_range_db: float) -> None:
    """Show these levels, down to so far below their top."""
    top = float(db.max())
    axes.set_ylim(max(float(db.min()), top - most_range_db) - MARGIN_DB, top + MARGIN_DB)


def label(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    """Name a plot and its axes, and give it a key."""
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -34 / _PLOT_HEIGHT)
    axes.yaxis.set_label_coords(-72 / PLOT_WIDTH, 0.5)
    if count := len(axes.get_legend_handles_labels()[0]):
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1.01), ncols=count)


def label_frequencies(axes: Axes, title: str, y_label: str, top_hz: float) -> None:
    """The same, for a plot against log10 of Hz. A logarithmic axis would lay out forty ticks."""
    ticks = np.outer(10 ** np.arange(1, 6), (1, 2, 5)).ravel()
    ticks = ticks[(ticks >= _LOWEST_HZ) & (ticks <= top_hz)]
    axes.set_xticks(np.log10(ticks), [f"{f // 1000}k" if f >= 1000 else f"{f}" for f in ticks])
    axes.set_xlim(np.log10(_LOWEST_HZ), np.log10(top_hz))
    label(axes, title, "Frequency (Hz)", y_label)
