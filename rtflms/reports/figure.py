"""report.png: the taps, the frequency response and the error power on one page."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from ..engine.snapshot import Snapshot
from ..identification.result import Result, Samples
from .response import frequency_response, measured, taps_response
from .wording import describe

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")
_INK, _GREY, _RULE = "#222222", "#8a8a8a", "#e4e4e4"
_SIZE_INCHES, _DPI = (12.8, 8.0), 125
_SMOOTHING = 12  # a twelfth of an octave
# Past this many taps, each pair of points is the least and the greatest of a stretch of them.
_MOST_POINTS = 3000
_FINDING_LINES, _FINDING_COLUMNS = 5, 165


def save_figure(snapshot: Snapshot, file: Path) -> None:
    """Draw a run's results as a PNG."""
    figure = Figure(figsize=_SIZE_INCHES, dpi=_DPI)
    top = _head(figure, snapshot)
    # A fixed grid, because a layout engine draws the figure twice.
    grid = figure.add_gridspec(
        2, 2, left=0.065, right=0.98, top=top, bottom=0.07, hspace=0.3, wspace=0.15
    )
    taps, decay, response, power = (figure.add_subplot(grid[cell]) for cell in range(4))
    _plot_taps(taps, decay, snapshot)
    _plot_response(response, snapshot)
    _plot_power(power, snapshot)
    FigureCanvasAgg(figure).print_png(file, pil_kwargs={"compress_level": 3})


def _head(figure: Figure, snapshot: Snapshot) -> float:
    """Write the headline and the findings, and return the height left for the plots."""
    result = snapshot.traces[0].result
    facts = describe(snapshot)
    title = "No echo path found" if result.delay is None else f"Delay {facts.pop('Delay')}"
    figure.text(0.065, 0.955, title, size=15, weight="bold", color=_INK)
    figure.text(
        0.065, 0.922, "   ·   ".join(f"{k} {v}" for k, v in facts.items()), color=_INK, size=9.5
    )
    notes = [f"{finding.code}: {finding.message}" for finding in result.findings]
    lines = [line for note in notes for line in textwrap.wrap(note, _FINDING_COLUMNS)]
    if len(lines) > _FINDING_LINES:
        lines[_FINDING_LINES - 1 :] = ["More findings are in summary.json."]
    figure.text(0.065, 0.903, "\n".join(lines), va="top", size=9, color="#9a4400", parse_math=False)
    return 0.86 - 0.019 * len(lines)


def _dress(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set_title(title, loc="left", size=11, color=_INK, y=1.0)
    axes.set_xlabel(x_label, size=9)
    axes.set_ylabel(y_label, size=9)
    axes.tick_params(labelsize=9, length=0)
    axes.grid(color=_RULE, linewidth=0.7)
    for spine in axes.spines.values():
        spine.set_color(_RULE)


def _legend(axes: Axes) -> None:
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False, fontsize=8.5,
        borderpad=0, borderaxespad=0.5, handlelength=1.2, columnspacing=1, handletextpad=0.5,
    )  # fmt: skip


def _plot_taps(linear: Axes, decay: Axes, snapshot: Snapshot) -> None:
    result = snapshot.traces[0].result
    curves = [(result.impulse_response, result.offset, result.algorithm, _COLOURS[0], 1.0)]
    if truth := snapshot.true_path:
        curves.insert(0, (truth.impulse_response, truth.offset, "true path", "#bdbdbd", 2.2))
    peak = max(float(abs(taps).max()) for taps, *_ in curves) or 1.0
    for taps, offset, label, colour, width in curves:
        lags, stretches = _stretches(taps, offset)
        ms = 1000 * lags / result.samplerate
        ends = np.column_stack([stretches.min(axis=1), stretches.max(axis=1)])
        level = 20 * np.log10(np.maximum(abs(ends).max(axis=1), peak * 1e-10))
        linear.plot(ms.repeat(2), ends.ravel(), color=colour, linewidth=width, label=label)
        decay.plot(ms, level, color=colour, linewidth=width)
    span = 1000 * (result.offset + np.array([-1, len(result.impulse_response)])) / result.samplerate
    linear.set_xlim(span)
    decay.set(xlim=span, ylim=20 * np.log10(peak) + np.array([-90, 5]))
    _dress(linear, "Taps", "Lag (ms)", "Gain")
    _dress(decay, "Taps in dB", "Lag (ms)", "Gain (dB)")
    _legend(linear)


def _stretches(taps: Samples, offset: int) -> tuple[Samples, Samples]:
    """The taps cut into rows, few enough to draw, and each row's lag."""
    width = -(-len(taps) // (_MOST_POINTS // 2))
    rows = np.pad(taps, (0, -len(taps) % width), "edge").reshape(-1, width)
    return offset + width * np.arange(len(rows), dtype=float) + (width - 1) / 2, rows


def _plot_response(axes: Axes, snapshot: Snapshot) -> None:
    result: Result = snapshot.traces[0].result
    hz, db, _ = frequency_response(result, _SMOOTHING)
    if truth := snapshot.true_path:
        true_db = taps_response(truth.impulse_response, result.samplerate, _SMOOTHING)[1]
        axes.plot(hz, true_db, color="#bdbdbd", linewidth=2.6, label="true path")
    good = measured(result.bands, hz)
    if result.delay is not None:
        axes.plot(hz, np.where(good, db, np.nan), color=_COLOURS[0], label=result.algorithm)
        if not good.all():
            axes.plot(hz, db, color=_COLOURS[0], alpha=0.25, label="not measured")
        shown = db[good] if good.any() else db
        axes.set_ylim(max(shown.min() - 6, shown.max() - 70), shown.max() + 6)
    axes.set(xscale="log", xlim=(20, result.samplerate / 2))
    axes.xaxis.set_major_locator(FixedLocator([m * 10**e for e in range(1, 6) for m in (1, 2, 5)]))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda hz, _: f"{hz / 1000:g}k" if hz >= 1000 else f"{hz:g}")
    )
    _dress(axes, f"Frequency response, 1/{_SMOOTHING} octave", "Frequency (Hz)", "Gain (dB)")
    if axes.lines:
        _legend(axes)


def _plot_power(axes: Axes, snapshot: Snapshot) -> None:
    if microphone := snapshot.microphone_power:
        axes.plot(microphone.seconds, microphone.db, color=_GREY, linewidth=1, label="microphone")
    for rank, (trace, colour) in enumerate(zip(snapshot.traces, _COLOURS, strict=False)):
        curve, name = trace.error_power, trace.result.algorithm
        axes.plot(curve.seconds, curve.db, color=colour, linewidth=1, label=name, zorder=9 - rank)
    axes.vlines(
        [mark.seconds for mark in snapshot.marks], 0, 1, transform=axes.get_xaxis_transform(),
        color=_GREY, linewidth=0.8, linestyle=":",
    )  # fmt: skip
    low, high = axes.get_ylim()
    axes.set(xlim=(0, max(snapshot.seconds, 1e-3)), ylim=(max(low, high - 130), high))
    _dress(axes, "Error power", "Time (s)", "Power (dBFS)")
    _legend(axes)
