"""Level meters with clip lights."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from rtflms.engine.snapshot import Meter

from ..names import NOTHING, number
from ..theme import LIGHT, scaled_font

_FLOOR_DBFS = -80.0
_HOT_DBFS = -6.0
_SILENT_DBFS = -150.0
_BAR_PX = 7
_CHANNELS = ("Ref", "Mic")
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight


class LevelMeter(QWidget):
    """The reference and the microphone: a bar for RMS, a tick for the peak, a light for clipping.

    A clip light stays on until it is clicked, since a single clipped block is easy to miss.
    """

    def __init__(self) -> None:
        super().__init__()
        self.theme = LIGHT
        self.meters = (Meter(), Meter())
        self.clipped = (False, False)
        self.setFont(scaled_font(0.9))
        self.setAccessibleName("Levels")
        self.setToolTip(
            f"Reference and microphone from {_FLOOR_DBFS:.0f} to 0 dBFS: the bar and the figure "
            "are RMS, the tick is the peak.\nCLIP stays lit until you click it."
        )

    def sizeHint(self) -> QSize:
        return QSize(200, 3 * self.fontMetrics().height())

    def present(self, reference: Meter, microphone: Meter) -> None:
        self.meters = (reference, microphone)
        self.clipped = (self.clipped[0] or reference.clipped, self.clipped[1] or microphone.clipped)
        self.update()

    def clear_lights(self) -> None:
        self.clipped = (False, False)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clear_lights()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        line = self.fontMetrics().height()
        painter.setPen(QColor(self.theme.muted))
        painter.drawText(QRectF(0, 0, self.width(), line), _LEFT, "Levels (dBFS)")
        height = (self.height() - line) / 2
        for index in range(2):
            self._paint_row(painter, index, QRectF(0, line + index * height, self.width(), height))

    def _paint_row(self, painter: QPainter, index: int, row: QRectF) -> None:
        meter, theme, width_of = (
            self.meters[index],
            self.theme,
            self.fontMetrics().horizontalAdvance,
        )
        light = row.adjusted(row.width() - width_of(" CLIP "), 2, 0, -2)
        figure = row.adjusted(0, 0, -light.width() - 6, 0)
        bar = QRectF(width_of("Mic  "), row.center().y() - _BAR_PX / 2, 0, _BAR_PX)
        bar.setRight(figure.right() - width_of(" −100.0"))

        painter.setPen(QColor(theme.text))
        painter.drawText(row, _LEFT, _CHANNELS[index])
        level = number(meter.rms_dbfs) if meter.rms_dbfs > _SILENT_DBFS else NOTHING
        painter.drawText(figure, _RIGHT, level)

        rms, peak = (
            bar.width() * min(max(1 - dbfs / _FLOOR_DBFS, 0), 1)
            for dbfs in (meter.rms_dbfs, meter.peak_dbfs)
        )
        colour = QColor(theme.warning if meter.peak_dbfs > _HOT_DBFS else theme.good)
        painter.fillRect(bar, QColor(theme.grid))
        painter.fillRect(QRectF(bar.left(), bar.top(), rms, _BAR_PX), colour)
        if peak:
            painter.fillRect(QRectF(bar.left() + peak - 2, bar.top(), 2, _BAR_PX), colour)

        lit = self.clipped[index]
        painter.fillRect(light, QColor(theme.danger if lit else theme.grid))
        painter.setPen(QColor(theme.card if lit else theme.muted))
        painter.setOpacity(1.0 if lit else 0.5)
        painter.drawText(light, Qt.AlignmentFlag.AlignCenter, "CLIP")
        painter.setOpacity(1.0)
