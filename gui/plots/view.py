"""Zooming and panning."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt

FARTHEST = 1e9
"""Nothing is drawn further out than this, not even a filter that diverges."""
_NARROWEST = (1e-3, 1e-12)
"""The least spans of x and y, well above those at which the arithmetic of ticks fails."""


class View(pg.ViewBox):
    """The mouse moves the x axis; over the y axis, or with Shift, it moves that one.

    An axis follows the data until the user moves it.
    """

    def __init__(self) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.disableAutoRange()
        edge = 2 * FARTHEST
        self.setLimits(xMin=-edge, xMax=edge, yMin=-edge, yMax=edge)
        self.setLimits(minXRange=_NARROWEST[0], minYRange=_NARROWEST[1])
        self.following = [True, True]

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        super().wheelEvent(event, self._take_over(event, axis))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        super().mouseDragEvent(event, self._take_over(event, axis))

    def _take_over(self, event: Any, axis: int | None) -> int:
        if axis is None:
            axis = int(bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        self.following[axis] = False
        return axis
