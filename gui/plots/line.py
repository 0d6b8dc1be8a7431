"""One curve: what to draw, and how to draw it at a cost that follows pixels and not samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from pyqtgraph.graphicsItems.PlotCurveItem import arrayToLineSegments
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from ..theme import Stroke, faded

Values = NDArray[np.floating]

_DOT_SPACING_PX = 9
"""Samples this far apart are drawn as dots as well."""
_DOT_PX = 5
_CROWDED_PX = 0.6
"""Points closer together than this fill an area, which a plain thin pen does fastest."""
_BROAD_PX = 4
_FAINT = 0.35
_BOLD_SHIFT_PX = 0.6
"""Qt is far slower with a pen over one pixel wide, so a bold line is a thin one drawn twice."""


@dataclass(frozen=True)
class Series:
    """A curve in the plot's own units, with x ascending."""

    name: str
    ink: str
    """As `Theme.colour` takes it."""
    x: Values
    y: Values
    """NaN leaves a gap."""
    stroke: Stroke = "solid"

    def at(self, x: float) -> int | None:
        """The index of the point nearest to `x`, or None beyond the curve's ends."""
        if not len(self.x):
            return None
        half_step = (self.x[-1] - self.x[0]) / max(len(self.x) - 1, 1) / 2
        if not self.x[0] - half_step <= x <= self.x[-1] + half_step:
            return None
        first = max(int(np.searchsorted(self.x, x)) - 1, 0)
        return first + int(np.argmin(abs(self.x[first : first + 2] - x)))


def visible_part(series: Series, left: float, right: float) -> tuple[Values, Values]:
    """The points between two x values, and one more on each side so that the line runs off."""
    first, last = np.searchsorted(series.x, (left, right))
    part = slice(max(first - 1, 0), last + 1)
    return series.x[part], series.y[part]


class Line:
    """A curve as it is drawn, which never changes.

    It is bold and smooth while it has few points, and dotted once they are sparse. One of `many`
    curves is not bold, which halves its cost and hides less of the others.
    """

    def __init__(
        self,
        points: tuple[Values, Values],
        joins: Any,
        colour: str,
        stroke: Stroke,
        spacing_px: float,
        *,
        discrete: bool,
        many: bool,
    ) -> None:
        """The points are finite, and `spacing_px` apart on the screen."""
        self.points, self.colour = points, colour
        crowded = discrete and spacing_px < _CROWDED_PX
        self.dotted = discrete and spacing_px >= _DOT_SPACING_PX
        self._broad = stroke == "broad" and not crowded
        self._bold = not (crowded or self._broad or many or stroke == "faint")
        self._smooth = not (crowded or self._broad)
        # Qt is slow to join the segments of a broad line, so they are drawn one by one.
        shape = arrayToLineSegments if self._broad else pg.arrayToQPath
        self._shape = shape(*points, connect=joins, finiteCheck=False)
        ink = faded(colour, _FAINT if stroke == "faint" else 1)
        self._pen = QPen(ink, _BROAD_PX if self._broad else 1)
        self._pen.setCosmetic(True)
        if stroke == "dashed" and not crowded:
            self._pen.setDashPattern([5, 3])

    def paint(self, painter: QPainter, to_pixels: QTransform) -> None:
        painter.setTransform(to_pixels)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, self._smooth)
        painter.setPen(self._pen)
        if self._broad:
            painter.drawLines(*self._shape.drawargs())
        else:
            painter.drawPath(self._shape)
        if self._bold:
            shift = QTransform.fromTranslate(_BOLD_SHIFT_PX, _BOLD_SHIFT_PX)
            painter.setTransform(to_pixels * shift)
            painter.drawPath(self._shape)
        if self.dotted:
            # In pixels: Qt draws a point as a short line, which the plot's scale would stretch.
            painter.resetTransform()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            width = _DOT_PX + (_BROAD_PX if self._broad else 0)
            painter.setPen(QPen(QColor(self.colour), width, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(to_pixels.map(pg.functions.arrayToQPolygonF(*self.points)))
