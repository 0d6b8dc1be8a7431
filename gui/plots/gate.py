"""The selected trace's gate, drawn over the taps and dragged by its edges."""

from dataclasses import replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QPainter, QPen

from rtflms.analysis.gate import TAPER, Gate
from rtflms.analysis.trace import Trace

from ..shown import Shown
from ..theme import Theme, faded
from ..work import Work

_OPACITY, _HOVER_OPACITY = 0.07, 0.12
_OUTLINE_POINTS = 400
_HEIGHT = 0.9
"""Where the gate's flat top is drawn, as a share of the plot's height."""


class GateRegion(pg.LinearRegionItem):
    """Its coordinate is the plot's, in which the trace's delay has been added."""

    def __init__(self, work: Work) -> None:
        super().__init__(swapMode="block")
        self._work = work
        self._trace: Trace | None = None
        self._look: tuple[object, ...] = ()
        self._per_ms, self._outline_pen = 1.0, QPen()
        self.setZValue(10)
        self.hide()
        self.sigRegionChanged.connect(self._dragged)

    def present(self, path: Shown | None, per_ms: float, theme: Theme) -> None:
        """Show this path's gate, if it has one, on an axis with so many units to a millisecond."""
        trace = path.subject if path and path.has_taps and path.subject.gate else None
        if (trace, per_ms, theme) == self._look:
            return
        self._trace, self._per_ms, self._look = trace, per_ms, (trace, per_ms, theme)
        self.setVisible(trace is not None)
        if not (path and trace and trace.gate):
            return
        colour = theme.colour(path.ink)
        self.setBrush(faded(colour, _OPACITY))
        self.setHoverBrush(faded(colour, _HOVER_OPACITY))
        self._outline_pen = pg.mkPen(faded(colour, 0.6))
        for line in self.lines:
            line.setPen(colour, width=2)
            line.setHoverPen(colour, width=4)
        with QSignalBlocker(self):
            self.setRegion(self.ends(trace))

    def ends(self, trace: Trace) -> list[float]:
        """Where a trace's gate lies on the plot."""
        assert trace.gate
        lags = trace.gate.start_ms, trace.gate.stop_ms
        return [self._per_ms * (ms + trace.delay_ms) for ms in lags]

    def paint(self, painter: QPainter, *rest: object) -> None:
        super().paint(painter, *rest)
        if self._trace and (gate := self._trace.gate):
            start, stop = self.ends(self._trace)
            x, view = np.linspace(start, stop, _OUTLINE_POINTS), self.viewRect()
            weights = gate.weights(x / self._per_ms - self._trace.delay_ms)
            y = view.top() + _HEIGHT * view.height() * weights
            painter.setPen(self._outline_pen)
            painter.drawPolyline(pg.functions.arrayToQPolygonF(x, y))

    def _dragged(self) -> None:
        if trace := self._trace:
            start, stop = (round(x / self._per_ms - trace.delay_ms, 2) for x in self.getRegion())
            taper = trace.gate.taper if trace.gate else TAPER
            if start < stop:
                self._work.edit(
                    "gate's shape", trace, lambda one: replace(one, gate=Gate(start, stop, taper))
                )
