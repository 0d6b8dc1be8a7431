"""Paints a plot's lines, and keeps a picture of those that stand still."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QTransform
from PySide6.QtWidgets import QWidget

from .line import Line

_LEAST_KEPT = 2
"""One line is painted about as quickly as a picture of it."""


class Layers(pg.GraphicsObject):
    """Kept traces lie still under a run's curves, or under the one that is being edited."""

    def __init__(self, view: pg.ViewBox) -> None:
        super().__init__()
        self.lines: Sequence[Line] = ()
        """From the back to the front."""
        self._view = view
        self._frame: tuple[object, ...] = ()
        self._painted: Sequence[Line] = ()
        self._still = 0
        self._pictured: Sequence[Line] = ()
        self._picture = QImage()
        view.addItem(self, ignoreBounds=True)

    def boundingRect(self) -> QRectF:
        """The whole view, which saves a pass over the data in every frame."""
        return self._view.viewRect()

    def viewTransformChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, option: Any, widget: QWidget | None) -> None:
        to_pixels = painter.transform()
        if widget is not None:
            self._update_picture(to_pixels, widget)
        pictured = len(self._pictured) if widget is not None else 0
        if pictured:
            painter.resetTransform()
            painter.drawImage(QPointF(), self._picture)
        for line in self.lines[pictured:]:
            line.paint(painter, to_pixels)

    def _update_picture(self, to_pixels: QTransform, widget: QWidget) -> None:
        """A picture is made of the lines at the back that have outlasted two frames."""
        ratio = widget.devicePixelRatioF()
        frame = to_pixels, widget.size(), ratio
        still = _shared(self.lines, self._painted) if frame == self._frame else 0
        if still < len(self._pictured):
            self._pictured = ()
        if still == self._still and still >= _LEAST_KEPT and still != len(self._pictured):
            self._pictured = self.lines[:still]
            self._picture = QImage(widget.size() * ratio, QImage.Format.Format_ARGB32_Premultiplied)
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as painter:
                for line in self._pictured:
                    line.paint(painter, to_pixels)
        self._frame, self._painted, self._still = frame, self.lines, still


def _shared(now: Sequence[Line], before: Sequence[Line]) -> int:
    """How many lines the two have in common at their start."""
    same = [one is other for one, other in zip(now, before, strict=False)]
    return [*same, False].index(False)
