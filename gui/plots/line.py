"""One curve: what to draw, and how to draw it at a cost that follows pixels and not samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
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


class Line(pg.PlotCurveItem):
    """A curve that is bold and smooth while it has few points, and dotted once they are sparse."""

    def __init__(self) -> None:
        super().__init__(skipFiniteCheck=True)
        self.dotted = False
        self._bold = False
        self._look: tuple[str, Stroke, bool, bool] | None = None
        self._dot_pen = QPen()

    def style(
        self, colour: str, stroke: Stroke, spacing_px: float, *, discrete: bool, many: bool
    ) -> None:
        """Choose the pen for points that lie `spacing_px` apart on the screen.

        One of `many` curves is not bold, which halves its cost and hides less of the others.
        """
        crowded = discrete and spacing_px < _CROWDED_PX
        self.dotted = discrete and spacing_px >= _DOT_SPACING_PX
        if self._look == (colour, stroke, crowded, many):
            return
        self._look = colour, stroke, crowded, many
        broad = stroke == "broad" and not crowded
        pen = pg.mkPen(
            faded(colour, _FAINT if stroke == "faint" else 1), width=_BROAD_PX if broad else 1
        )
        pen.setCapStyle(Qt.PenCapStyle.SquareCap)
        if stroke == "dashed" and not crowded:
            pen.setDashPattern([5, 3])
        self._bold = not (crowded or broad or many or stroke == "faint")
        self.opts["antialias"] = not (crowded or broad)
        self.setPen(pen)
        self._dot_pen = pg.mkPen(QColor(colour), width=_DOT_PX + (_BROAD_PX if broad else 0))
        self._dot_pen.setCosmetic(False)
        self._dot_pen.setCapStyle(Qt.PenCapStyle.RoundCap)

    def boundingRect(self) -> QRectF:
        """The whole view, which saves a pass over the data in every frame."""
        view = self.getViewBox()
        return view.viewRect() if isinstance(view, pg.ViewBox) else QRectF()

    def paint(self, painter: QPainter, option: Any, widget: Any) -> None:
        if not len(self.xData):
            return
        super().paint(painter, option, widget)
        to_pixels = painter.transform()
        if self._bold:
            painter.setTransform(
                to_pixels * QTransform.fromTranslate(_BOLD_SHIFT_PX, _BOLD_SHIFT_PX)
            )
            super().paint(painter, option, widget)
        if self.dotted:
            # In pixels: Qt draws a point as a short line, which the plot's scale would stretch.
            painter.resetTransform()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(self._dot_pen)
            painter.drawPoints(to_pixels.map(pg.functions.arrayToQPolygonF(*self.getData())))
