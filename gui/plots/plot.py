"""A plot of several curves that fits itself to them, zooms, and reads out under the cursor."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from rtflms.reports.plotting import envelope

from ..theme import LIGHT, Theme, faded, scaled_font
from .axes import Axis, Range, steady_range
from .cursor import CursorLabel
from .layers import Layers
from .line import Line, Series, Values, visible_part
from .view import FARTHEST, View

SMALL_TEXT = 0.88
"""The size of axis text, against the desktop's font."""
_Y_MARGIN = 0.1
_BACKING = 0.85
"""The opacity of what lies behind words on a plot."""
_KEY_NAME_PX = 190
_MOST_BOLD, _MOST_KEYED = 6, 20


class _Placed(NamedTuple):
    """A line with what it was made from, so that it is not made again."""

    series: Series
    look: tuple[object, ...]
    line: Line
    heights: Values
    """Those that the axis follows."""


class Plot(pg.GraphicsView):
    """Curves over one pair of axes."""

    fitted = Signal()

    def __init__(
        self,
        y_title: str,
        y_format: str,
        describe_x: Callable[[float], str],
        *,
        x_axis: Axis | None = None,
        y_axis: Axis | None = None,
    ) -> None:
        super().__init__(background=None)
        self.y_format, self._describe_x = y_format, describe_x
        self.least_y_span = 0.0
        self.fixed_y: Range | None = None
        self.discrete = False
        """Whether each point is a thing in itself, as a tap is."""
        self.closest_px = 0.5
        """Points closer together than this are thinned."""
        self.placeholder = ""
        self.caption = ""
        """Written in the lower left corner."""
        self.front = ""
        """The name of a curve to draw over the others."""
        self.keyed = False
        """Whether the curves are named along the top."""
        self.companions: Sequence[Plot] = (self,)
        """The plots that one cursor reads together."""
        self.theme = LIGHT
        self.series: Sequence[Series] = ()
        self.lines: dict[str, Line] = {}
        self._placed: dict[str, _Placed] = {}
        self._pointer: QPointF | None = None
        self._drawing = False

        self.view = View()
        self.layers = Layers(self.view)
        self.x_axis, self.y_axis = x_axis or Axis("bottom"), y_axis or Axis("left")
        self._lay_out()
        self.y_axis.setLabel(y_title)
        self.cursor_label = CursorLabel(self)
        self.cursor_label.setFont(scaled_font(SMALL_TEXT))
        self.view.sigXRangeChanged.connect(self._redraw)
        self.view.sigResized.connect(self._redraw)

    def _lay_out(self) -> None:
        grid = pg.GraphicsLayout()
        grid.setContentsMargins(0, 7, 10, 3)
        grid.setSpacing(0)
        grid.addItem(self.y_axis, 0, 0)
        grid.addItem(self.view, 0, 1)
        grid.addItem(self.x_axis, 1, 1)
        self.setCentralItem(grid)
        for axis in (self.x_axis, self.y_axis):
            axis.linkToView(self.view)
            axis.setGrid(255)
            axis.setZValue(-1000)
            axis.setTickFont(scaled_font(SMALL_TEXT))
            axis.label.setFont(scaled_font(SMALL_TEXT))
        # A fixed width keeps stacked plots in line, and still while the numbers change.
        self.y_axis.setWidth(self.fontMetrics().horizontalAdvance("Ag −0.005"))
        self.setMinimumSize(200, 56)
        self.setAcceptDrops(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.setBackground(theme.card)
        for axis in (self.x_axis, self.y_axis):
            axis.setPen(theme.border)
            axis.setTickPen(theme.grid)
            axis.setTextPen(theme.muted)
        self._redraw()

    def draw(self, series: Sequence[Series], x_range: Range | None = None) -> None:
        """Show these curves, over `x_range` unless the user has zoomed."""
        self.series = series
        if x_range and self.view.following[0] and list(x_range) != self.view.viewRange()[0]:
            self._drawing = True
            self.view.setXRange(*x_range)
            self._drawing = False
        self._redraw()

    def fit(self) -> None:
        """Follow the data again."""
        self.view.following = [True, True]
        self.fitted.emit()

    def shape(self, y: Values) -> Values:
        """The height at which values are drawn."""
        return y

    def thin(self, x: Values, y: Values, column_width: float) -> tuple[Values, Values]:
        """What to draw of a curve that has several points to a pixel."""
        return envelope(x, y, column_width)

    def joins(self, y: Values) -> Any:
        """Which neighbouring points to join, as pyqtgraph's `connect` takes it."""
        known = ~np.isnan(y)
        return "all" if known.all() else np.append(known[:-1] & known[1:], False)

    def _redraw(self) -> None:
        if self._drawing:
            return
        left, right = self.view.viewRange()[0]
        many = sum(series.stroke != "faint" for series in self.series) > _MOST_BOLD
        placed = [self._place(one, left, right, self.view.width(), many) for one in self.series]
        self._placed = {one.series.name: one for one in placed}
        self.lines = {one.series.name: one.line for one in placed}
        order = sorted(range(len(placed)), key=lambda n: _depth(n, self.series[n], self.front))
        self.layers.lines = [placed[n].line for n in order]
        if self.view.following[1]:
            self._follow([one.heights for one in placed if len(one.heights)])
        self._read_out()
        # Left until it is painted, or asked of the viewport, either would cause a second painting.
        self.view.updateMatrix()
        self.view.update()

    def _place(self, series: Series, left: float, right: float, px: float, many: bool) -> _Placed:
        # A kept trace stands still while a run goes on, and thinning it is most of its cost.
        look = left, right, px, many, self.y_format, self.theme, series.ink, series.stroke
        old = self._placed.get(series.name)
        if old and old.series.x is series.x and old.series.y is series.y and old.look == look:
            return old
        column_width = (right - left) / max(px, 1)
        x, y = visible_part(series, left, right)
        if 0 < _spacing(x) < self.closest_px * column_width:
            x, y = self.thin(x, y, column_width)
        y = self.shape(y).astype(float).clip(-FARTHEST, FARTHEST)
        known = ~np.isnan(y)
        line = Line(
            (x, np.where(known, y, 0)),
            self.joins(y),
            self.theme.colour(series.ink),
            series.stroke,
            _spacing(x) / column_width,
            discrete=self.discrete,
            many=many,
        )
        return _Placed(series, look, line, y[:0] if series.stroke == "faint" else y[known])

    def wanted_y(self, heights: Sequence[Values]) -> Range:
        """The range that the curves need."""
        return float(min(y.min() for y in heights)), float(max(y.max() for y in heights))

    def _follow(self, heights: Sequence[Values]) -> None:
        shown = tuple(self.view.viewRange()[1])
        if self.fixed_y or heights:
            wanted = self.fixed_y or steady_range(
                shown, self._with_key(*self.wanted_y(heights)), self.least_y_span, _Y_MARGIN
            )
            if wanted != shown:
                self.view.setYRange(*wanted)

    def _with_key(self, low: float, high: float) -> Range:
        return low, high + self.keyed * _Y_MARGIN * (high - low)

    def pixel(self, x: float) -> float:
        """Where on the widget an x value lies."""
        return float(self.view.mapViewToScene(QPointF(x, 0)).x())

    def readable(self) -> Sequence[Series]:
        """The curves whose values the cursor reads."""
        return [series for series in self.series if series.stroke != "faint"]

    def notes_at(self, x: float) -> list[str]:
        """Remarks to add to the cursor's read-out."""
        return []

    def readings(self, x: float) -> dict[str, str]:
        """The value of each curve that has one there."""
        return {
            s.name: self.y_format.format(self.shape(s.y[index]))
            for s in self.readable()
            if (index := s.at(x)) is not None and not np.isnan(s.y[index])
        }

    def _read_out(self) -> None:
        area = self.view.sceneBoundingRect()
        if self._pointer is None or not self.series or not area.contains(self._pointer):
            self.cursor_label.hide()
            return
        x = self.view.mapSceneToView(self._pointer).x()
        curves = self.readable()
        if (nearest := curves[0].at(x)) is not None:
            x = float(curves[0].x[nearest])
        plots = [plot for plot in self.companions if plot.series]
        columns = [plot.readings(x) for plot in plots]
        rows = (
            (self.theme.colour(ink), name, [column.get(name, "") for column in columns])
            for name, ink in {s.name: s.ink for plot in plots for s in plot.readable()}.items()
            if any(name in column for column in columns)
        )
        self.cursor_label.present(self._describe_x(x), self.notes_at(x), rows)
        self.cursor_label.follow(self._pointer.toPoint())

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        """Draw over the curves, in pixels."""

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        area = self.view.sceneBoundingRect()
        painter.setClipRect(area)
        painter.setFont(self.cursor_label.font())
        self.annotate(painter, area)
        painter.setPen(QColor(self.theme.muted))
        if not self.series:
            painter.setFont(self.font())
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(area, flags, self.placeholder)
            return
        for pointer in (plot._pointer for plot in self.companions):
            if pointer is not None:
                painter.drawLine(QLineF(pointer.x(), area.top(), pointer.x(), area.bottom()))
        if self.keyed:
            self._draw_key(painter, area)
        metrics = painter.fontMetrics()
        caption = metrics.elidedText(
            self.caption, Qt.TextElideMode.ElideRight, int(area.width()) - 8
        )
        self.write(
            painter,
            area.bottomLeft() + QPointF(4, -metrics.height() - 1),
            caption,
            self.theme.muted,
        )

    def write(self, painter: QPainter, corner: QPointF, text: str, colour: str) -> None:
        """Words over the curves, from their upper left corner, moved in if they would stick out."""
        metrics = painter.fontMetrics()
        box = QRectF(corner.x(), corner.y(), metrics.horizontalAdvance(text), metrics.height())
        right = self.view.sceneBoundingRect().right()
        if box.left() < right < box.right():
            box.moveRight(right)
        painter.fillRect(box, faded(self.theme.card, _BACKING))
        painter.setPen(QColor(colour))
        painter.drawText(box, Qt.TextFlag.TextDontClip, text)

    def _draw_key(self, painter: QPainter, area: QRectF) -> None:
        metrics, corner = painter.fontMetrics(), area.topLeft() + QPointF(4, 0)
        curves = self.readable()
        keys = [(series.name, self.theme.colour(series.ink)) for series in curves[:_MOST_KEYED]]
        rest = [(f"and {len(curves) - len(keys)} more", self.theme.muted)]
        for whole, colour in keys + rest * (len(curves) > len(keys)):
            name = metrics.elidedText(whole, Qt.TextElideMode.ElideMiddle, _KEY_NAME_PX)
            width = metrics.horizontalAdvance(text := f"■ {name}   ")
            if corner.x() + width > area.right():
                corner = QPointF(area.left() + 4, corner.y() + metrics.height())
            self.write(painter, corner, text, colour)
            corner += QPointF(width, 0)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._point_at(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._point_at(None)

    def hideEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def _point_at(self, pointer: QPointF | None) -> None:
        self._pointer = pointer
        self._read_out()
        for plot in self.companions:
            plot.viewport().update()


def _depth(index: int, series: Series, front: str) -> tuple[int, int]:
    """The first curve lies on top and the references at the back.

    Between them, later ones cover earlier ones: the plain filters are listed first, and their
    rougher taps would hide the rest.
    """
    if series.name == front:
        return 3, 0
    if series.stroke != "solid":
        return 0, -index
    return (1, index) if index else (2, 0)


def _spacing(x: Values) -> float:
    return float(x[-1] - x[0]) / (len(x) - 1) if len(x) > 1 else np.inf


def share_cursor(plots: Sequence[Plot]) -> None:
    """Make the cursor on any of these stacked plots read them all."""
    for plot in plots:
        plot.companions = plots


def share_x(plots: Sequence[Plot]) -> None:
    """Make stacked plots zoom, pan and fit together."""

    def spread(source: Plot) -> None:
        for plot in plots:
            plot.view.following[0] = source.view.following[0]
            plot.view.setXRange(*source.view.viewRange()[0])

    for plot in plots:
        plot.view.sigRangeChangedManually.connect(lambda _, source=plot: spread(source))
        plot.fitted.connect(lambda source=plot: spread(source))
