"""A plot against frequency, with what is written over its curves."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from ..names import hertz
from ..theme import faded
from .axes import Axis, FrequencyAxis, Range
from .line import Values
from .plot import Plot

NOT_MEASURED = "not measured"
_VEIL_OPACITY = 0.78
_OUTER_LIMITS = (0.0, 6.0)
"""1 Hz to 1 MHz, in the axis's own coordinate."""
_DOT_PX = 3


class FrequencyPlot(Plot):
    """Curves against log10 of the frequency."""

    def __init__(self, y_title: str, y_format: str, y_axis: Axis | None = None) -> None:
        super().__init__(
            y_title,
            y_format,
            lambda x: f"{10**x:,.{int(x < 3)}f} Hz",
            x_axis=FrequencyAxis("bottom"),
            y_axis=y_axis,
        )
        self.unmeasured: list[Range] = []
        """Where the plot is faded."""
        self.markers_hz: Sequence[float] = ()
        self.limits: Sequence[tuple[float, str]] = ()
        """The lowest valid frequency of each gated trace, and its ink."""
        self.view.setLimits(xMin=_OUTER_LIMITS[0], xMax=_OUTER_LIMITS[1], minXRange=0.02)

    def thin(self, x: Values, y: Values, column_width: float) -> tuple[Values, Values]:
        """About one point to a column. These curves are smooth, and the phase has no extremes."""
        stride = max(int(column_width / (x[1] - x[0])), 1)
        return x[::stride], y[::stride]

    def notes_at(self, x: float) -> list[str]:
        return [NOT_MEASURED for low, high in self.unmeasured if low <= x <= high]

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        painter.setPen(QColor(self.theme.muted))
        for low, high in self.unmeasured:
            band = QRectF(area)
            band.setLeft(max(self.pixel(low), area.left()))
            band.setRight(min(self.pixel(high), area.right()))
            if band.width() > 0:
                painter.fillRect(band, faded(self.theme.window, _VEIL_OPACITY))
            if band.width() > painter.fontMetrics().horizontalAdvance(NOT_MEASURED):
                painter.drawText(band, Qt.AlignmentFlag.AlignCenter, NOT_MEASURED)
        line_px = painter.fontMetrics().height()
        for row, (hz, ink) in enumerate(self.limits):
            x = self._rule(painter, area, hz, self.theme.colour(ink))
            corner = QPointF(x + 4, area.bottom() - (row + 2) * line_px)
            self.write(painter, corner, f"valid above {hertz(round(hz))}", self.theme.colour(ink))
        for hz in self.markers_hz:
            self._mark(painter, area, hz)

    def _rule(self, painter: QPainter, area: QRectF, hz: float, colour: str) -> float:
        x = self.pixel(math.log10(hz))
        painter.setPen(QPen(QColor(colour), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        return x

    def _mark(self, painter: QPainter, area: QRectF, hz: float) -> None:
        """A line, a dot on each curve, and as many of their values as there is room for."""
        x, place = self._rule(painter, area, hz, self.theme.muted), math.log10(hz)
        rows = [(hertz(hz), self.theme.muted)]
        for series in self.readable():
            if (index := series.at(place)) is not None and np.isfinite(y := series.y[index]):
                colour = self.theme.colour(series.ink)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colour))
                painter.drawEllipse(self.view.mapViewToScene(QPointF(place, y)), _DOT_PX, _DOT_PX)
                rows.append((self.y_format.format(y).replace("-", "−"), colour))
        line_px = painter.fontMetrics().height()
        rows = rows[: int(area.height() / line_px) - 1]
        for row, (text, colour) in enumerate(rows):
            corner = QPointF(x + 5, area.bottom() - (len(rows) - row + 1) * line_px)
            self.write(painter, corner, text, colour)
