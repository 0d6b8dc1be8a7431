"""Error power, microphone power and misalignment over time."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPen

from rtflms.engine.snapshot import Mark, Snapshot
from rtflms.reports.plotting import mean_power, round_step

from ..shown import Shown
from ..theme import Theme, faded
from ..widgets import Card, label
from .axes import Range
from .line import Series, Values
from .plot import Plot, share_x

MICROPHONE = "Microphone"
_TIME = "Time (s)"
_FIRST_SPAN_S = 10.0
"""The time axis starts by covering this long a wait."""
_COLUMNS_AVERAGED = 3
_NEAR_MARK_PX = 6
_MARK_TEXT_PX = 150
_CAPTION_ROOM = 0.15
"""Headroom for the marks' captions, as a share of the curves' span."""


class TimePlot(Plot):
    """Levels in dB against audio time, with a line at each dropout, event and setting."""

    def __init__(self, y_title: str, unit: str, *, captions: bool) -> None:
        super().__init__(y_title, "{:.1f} " + unit, "{:.2f} s".format)
        self.least_y_span = 20.0
        self.marks: Sequence[Mark] = ()
        self.closest_px = _COLUMNS_AVERAGED
        self._captions = captions

    def thin(self, x: Values, y: Values, column_width: float) -> tuple[Values, Values]:
        return mean_power(x, y, _COLUMNS_AVERAGED * column_width)

    def readable(self) -> Sequence[Series]:
        return [Series(s.name, s.ink, *self.lines[s.name].points) for s in self.series]

    def wanted_y(self, heights: Sequence[Values]) -> Range:
        low, high = super().wanted_y(heights)
        captioned = self._captions and self.marks
        return low, high + (_CAPTION_ROOM * (high - low) if captioned else 0)

    def notes_at(self, x: float) -> list[str]:
        left, right = self.view.viewRange()[0]
        reach = _NEAR_MARK_PX * (right - left) / self.view.width()
        return list(dict.fromkeys(m.text for m in self.marks if abs(m.seconds - x) <= reach))

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        left, right = self.view.viewRange()[0]
        scale = area.width() / (right - left)
        places = {round(area.left() + (m.seconds - left) * scale): m for m in self.marks}
        free_from, theme = area.left(), self.theme
        colours = {"dropout": theme.danger, "event": theme.warning, "setting": theme.muted}
        for x, mark in places.items():
            colour = colours[mark.kind]
            style = Qt.PenStyle.DashLine if mark.kind == "setting" else Qt.PenStyle.SolidLine
            painter.setPen(QPen(faded(colour, 0.7), 1, style))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
            if self._captions and free_from <= x < area.right():
                corner = QPointF(x + 4, area.top())
                free_from = self._caption(painter, mark.text, colour, corner, area)

    def _caption(
        self, painter: QPainter, text: str, colour: str, corner: QPointF, area: QRectF
    ) -> float:
        """Write beside a mark, and return where the next caption may start."""
        metrics = painter.fontMetrics()
        room = int(min(_MARK_TEXT_PX, area.right() - corner.x()))
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
        self.write(painter, corner, text, colour)
        return corner.x() + metrics.horizontalAdvance(text)


class PowerCard(Card):
    """The learning curves. Misalignment joins them when the true path is known."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__("Error power")
        self.error = TimePlot("Power (dBFS)", "dBFS", captions=True)
        self.misalignment = TimePlot("Misalignment (dB)", "dB", captions=False)
        self.plots = (self.error, self.misalignment)
        self._key = label(role="muted")
        self._key.setTextFormat(Qt.TextFormat.RichText)
        self._key.setToolTip("The gap between the microphone and an error is the echo removed")
        self.heading.addStretch()
        self.heading.addWidget(self._key)
        self.body.addWidget(self.error, 10)
        self.body.addWidget(self.misalignment, 12)
        share_x(self.plots)
        for plot in self.plots:
            plot.x_axis.set_title(_TIME)
            plot.fitted.connect(self.changed)
        self.misalignment.hide()

    def set_theme(self, theme: Theme) -> None:
        self._key.setText(f"<font color='{theme.inks['microphone']}'>╍╍</font> {MICROPHONE}")

    def present(self, paths: Sequence[Shown], snapshot: Snapshot) -> None:
        """Draw the history of each estimate among `paths`."""
        traces = [(path, path.trace) for path in paths if path.trace]
        # The paths to one microphone share its error, which takes the colour of the first.
        named: dict[str, Series] = {}
        for path, trace in traces:
            name = f"Error at mic {path.microphone}" if path.microphone else path.name
            power = trace.error_power
            named.setdefault(name, Series(name, path.ink, power.seconds, power.db))
        errors = [*named.values()]
        if microphone := snapshot.microphone_power:
            errors.append(
                Series(MICROPHONE, "microphone", microphone.seconds, microphone.db, "dashed")
            )
        distances = [
            Series(p.name, p.ink, t.misalignment.seconds, t.misalignment.db)
            for p, t in traces
            if t.misalignment
        ]
        self._stack(snapshot.source == "simulate")
        for plot, series in ((self.error, errors), (self.misalignment, distances)):
            plot.marks = snapshot.marks
            plot.draw(series, _time_range(snapshot))

    def _stack(self, simulated: bool) -> None:
        """Only the lower plot carries the time axis's text."""
        if self.misalignment.isHidden() == simulated:
            self.misalignment.setVisible(simulated)
            self.error.x_axis.set_title(None if simulated else _TIME)
            self.title.setText("Error power and misalignment" if simulated else "Error power")


def _time_range(snapshot: Snapshot) -> Range:
    """From the start to a round time a little ahead, so that the axis seldom moves."""
    pace = 1.0 if snapshot.source == "live" else snapshot.settings.speed
    end = max(snapshot.seconds, _FIRST_SPAN_S * min(pace, 1.0))
    step = round_step(end / 4)
    return 0.0, min(math.ceil(end / step) * step, snapshot.total_seconds or math.inf)
