"""Where the axes start and end, and where their ticks go."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QFontMetricsF, QPainter

from rtflms.reports.plotting import round_step

Range = tuple[float, float]

_MOST_TICKS = 11
_BESIDE_PX, _BELOW_PX = 5, 2
"""From an axis to its numbers."""
_MOST_STEPS = 20
"""Ticks further apart than this many of an axis's own steps are round numbers instead."""
_LEAST_FILL = 0.66
"""An axis closes in once the data fills less of it than this."""


def steady_range(shown: Range, data: Range, least_span: float, margin: float) -> Range:
    """A range that holds `data`: the one shown for as long as it will do.

    An axis that moves with every frame is hard to read, and makes each frame paint twice.
    `margin` is the room that a new range leaves on each side, as a share of the data's span.
    """
    low, high = data
    span = max(high - low, least_span) or abs(high) or 1.0
    if shown[0] <= low and high <= shown[1] and span >= _LEAST_FILL * (shown[1] - shown[0]):
        return shown
    middle, half = (low + high) / 2, span * (0.5 + margin)
    return middle - half, middle + half


class Axis(pg.AxisItem):
    """A linear axis with one level of round ticks, far enough apart to read."""

    def __init__(self, side: str, step: float | None = None) -> None:
        super().__init__(side)
        self.step = step
        self._least_gap_px = 18 if side == "left" else 56
        self._ticks_key: object = None
        self._grid: list[QLineF] = []
        self._numbers: list[tuple[QPointF, str]] = []
        self.enableAutoSIPrefix(False)

    def boundingRect(self) -> QRectF:
        """With room for half a label at each end. One that sticks out further is left out."""
        return super().boundingRect().adjusted(-12, -8, 12, 8)

    def paint(self, painter: QPainter, option: Any, widget: Any) -> None:
        """The grid and the numbers. pyqtgraph takes over a millisecond to lay them out."""
        key = *self.range, self.geometry(), self.linkedView().geometry(), self.step
        if key != self._ticks_key:
            self._ticks_key, (self._grid, self._numbers) = key, self._ticks()
        size = self.size()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(self.pen())
        if self.orientation == "left":
            painter.drawLine(QLineF(size.width() - 1, -1, size.width() - 1, size.height() + 1))
        else:
            painter.drawLine(QLineF(-1, 1, size.width() + 1, 1))
        painter.setPen(self.tickPen())
        painter.drawLines(self._grid)
        if self.style["showValues"]:
            painter.setPen(self.textPen())
            painter.setFont(self.style["tickFont"])
            for corner, text in self._numbers:
                painter.drawText(corner, text)

    def _ticks(self) -> tuple[list[QLineF], list[tuple[QPointF, str]]]:
        """The grid's lines, and each number that has room, with the start of its baseline."""
        (low, high), upright = self.range, self.orientation == "left"
        width, height, plot = self.size().width(), self.size().height(), self.linkedView().size()
        metrics, room = QFontMetricsF(self.style["tickFont"]), self.boundingRect()
        grid, numbers = [], []
        for spacing, values in self.tickValues(low, high, height if upright else width):
            for value, text in zip(values, self.tickStrings(values, 1, spacing), strict=True):
                share, advance = (value - low) / (high - low), metrics.horizontalAdvance(text)
                if not 0 <= share <= 1:
                    continue
                if upright:
                    y = height * (1 - share)
                    grid.append(QLineF(width, y, width + plot.width(), y))
                    corner = QPointF(width - _BESIDE_PX - advance, y + metrics.capHeight() / 2)
                else:
                    x = width * share
                    grid.append(QLineF(x, 0, x, -plot.height()))
                    corner = QPointF(x - advance / 2, _BELOW_PX + metrics.ascent())
                if room.left() <= corner.x() <= room.right() - advance:
                    numbers.append((corner, text))
        return grid, numbers

    def set_title(self, title: str | None) -> None:
        """Name an x axis, or with None strip it of text, as for the upper of two stacked plots."""
        self.setStyle(showValues=title is not None)
        self.setLabel(title or "")
        self.setHeight(2 if title is None else 2.3 * QFontMetricsF(self.label.font()).height())

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        span = abs(high - low)
        if not (span and size):
            return []
        rough = span * min(max(self._least_gap_px / size, 1 / _MOST_TICKS), 0.4)
        if self.step and self.step / 4 < rough < _MOST_STEPS * self.step:
            return [(self.step * math.ceil(rough / self.step), 0)]
        return [(round_step(rough), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{round(value / spacing) * spacing:.7g}".replace("-", "−") for value in values]


class FrequencyAxis(Axis):
    """An axis whose coordinate is log10 of the frequency in Hz."""

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if high - low < 1:
            ticks = super().tickValues(10**low, 10**high, size / 2)
            return [(1, [math.log10(hz) for _, values in ticks for hz in values])]
        per_decade = size / (high - low)
        multiples = (1, 2, 5) if per_decade > 120 else (1, 3) if per_decade > 70 else (1,)
        decades = np.arange(math.floor(low), math.ceil(high))
        places = np.add.outer(decades, np.log10(multiples)).ravel()
        return [(1, [place for place in places if low <= place <= high])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{10**v / 1000:.5g}k" if v > 2.99999 else f"{10**v:.5g}" for v in values]
