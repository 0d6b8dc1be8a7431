"""The range in which a curve's true value is expected to lie."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from ..theme import Theme, faded
from .line import Values

_OPACITY = 0.3


@dataclass(frozen=True)
class Ribbon:
    """The area between two curves, in the plot's own units."""

    ink: str
    x: Values
    lower: Values
    upper: Values

    def paint(self, painter: QPainter, view: pg.ViewBox, theme: Theme) -> None:
        """Fill the area, with a painter that works in the scene's pixels."""
        # Cut to the view, since Qt is slow to fill a shape that reaches far outside it.
        x = np.concatenate([self.x, self.x[::-1]])
        y = np.concatenate([self.upper, self.lower[::-1]]).clip(*view.viewRange()[1])
        outline = pg.functions.arrayToQPolygonF(x, np.nan_to_num(y))
        painter.save()
        painter.setClipRect(view.sceneBoundingRect())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(theme.colour(self.ink), _OPACITY))
        painter.drawPolygon((view.childTransform() * view.sceneTransform()).map(outline))
        painter.restore()
