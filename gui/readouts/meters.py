"""Level meters with clip lights."""

from typing import NamedTuple

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from rtflms.engine.snapshot import Meter, Snapshot
from rtflms.settings import spelt

from ..choice import Ends
from ..names import NOTHING, number
from ..theme import LIGHT, scaled_font

_FLOOR_DBFS = -80.0
_HOT_DBFS = -6.0
_SILENT_DBFS = -150.0
_BAR_PX = 7
_CHANNELS = ("Ref", "Mic")
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight


class _Side(NamedTuple):
    """The references or the microphones."""

    meters: dict[int, Meter]
    """By channel."""
    current: int
    """The channel whose level is written."""


class LevelMeter(QWidget):
    """The reference and the microphone: a bar for RMS, a tick for the peak, a light for clipping.

    Several channels each have a thinner bar. A clip light stays on until it is clicked, since a
    single clipped block is easy to miss.
    """

    def __init__(self) -> None:
        super().__init__()
        self.theme = LIGHT
        self.sides = [_Side({1: Meter()}, 1)] * len(_CHANNELS)
        self.clipped: tuple[set[int], ...] = (set(), set())
        """The channels of each side that have."""
        self.setFont(scaled_font(0.9))
        self.setAccessibleName("Levels")
        self.setToolTip(
            f"Reference and microphone from {_FLOOR_DBFS:.0f} to 0 dBFS: the bar and the figure "
            "are RMS, the tick is the peak.\nCLIP stays lit until you click it."
        )

    @property
    def heading(self) -> str:
        """It names the channels that clipped, of a side that has several."""
        names = [
            f"{name.lower()} {spelt(tuple(sorted(clipped)))}"
            for name, side, clipped in zip(_CHANNELS, self.sides, self.clipped, strict=True)
            if clipped and len(side.meters) > 1
        ]
        return f"Clipped: {'; '.join(names)}" if names else "Levels (dBFS)"

    def sizeHint(self) -> QSize:
        return QSize(200, 3 * self.fontMetrics().height())

    def present(self, snapshot: Snapshot, current: Ends) -> None:
        """`current` is the path whose two levels are written, if there are several."""
        if len(snapshot.paths) > 1:
            every = snapshot.reference_meters, snapshot.microphone_meters
            self.sides = [
                _Side(dict(zip(channels, meters, strict=True)), channel)
                for channels, meters, channel in zip(snapshot.layout, every, current, strict=True)
            ]
        else:
            both = snapshot.reference_meter, snapshot.microphone_meter
            self.sides = [_Side({1: meter}, 1) for meter in both]
        for side, clipped in zip(self.sides, self.clipped, strict=True):
            clipped.update(channel for channel, meter in side.meters.items() if meter.clipped)
        self.update()

    def clear_lights(self) -> None:
        self.clipped = (set(), set())
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clear_lights()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        line = self.fontMetrics().height()
        painter.setPen(QColor(self.theme.muted))
        painter.drawText(QRectF(0, 0, self.width(), line), _LEFT, self.heading)
        height = (self.height() - line) / 2
        for index in range(2):
            self._paint_row(painter, index, QRectF(0, line + index * height, self.width(), height))

    def _paint_row(self, painter: QPainter, index: int, row: QRectF) -> None:
        (meters, current), theme = self.sides[index], self.theme
        width_of, several = self.fontMetrics().horizontalAdvance, len(meters) > 1
        light = row.adjusted(row.width() - width_of(" CLIP "), 2, 0, -2)
        figure = row.adjusted(0, 0, -light.width() - 6, 0)
        painter.setPen(QColor(theme.text))
        painter.drawText(row, _LEFT, _CHANNELS[index] + f" {current}" * several)
        dbfs = meters[current].rms_dbfs
        painter.drawText(figure, _RIGHT, number(dbfs) if dbfs > _SILENT_DBFS else NOTHING)

        numbered = any(len(side.meters) > 1 for side in self.sides)
        pitch = max(min(_BAR_PX + 1, int(row.height() - 2) // len(meters)), 1)
        top = row.center().y() - (pitch * len(meters) - 1) / 2
        bar = QRectF(width_of("Mic 00 " if numbered else "Mic  "), top, 0, max(pitch - 1, 1))
        bar.setRight(figure.right() - width_of(" −100.0"))
        for place, meter in enumerate(meters.values()):
            self._paint_bar(painter, meter, bar.translated(0, place * pitch))

        lit = self.clipped[index]
        painter.fillRect(light, QColor(theme.danger if lit else theme.grid))
        painter.setPen(QColor(theme.card if lit else theme.muted))
        painter.setOpacity(1.0 if lit else 0.5)
        painter.drawText(light, Qt.AlignmentFlag.AlignCenter, "CLIP")
        painter.setOpacity(1.0)

    def _paint_bar(self, painter: QPainter, meter: Meter, bar: QRectF) -> None:
        rms, peak = (
            bar.width() * min(max(1 - dbfs / _FLOOR_DBFS, 0), 1)
            for dbfs in (meter.rms_dbfs, meter.peak_dbfs)
        )
        colour = QColor(self.theme.warning if meter.peak_dbfs > _HOT_DBFS else self.theme.good)
        painter.fillRect(bar, QColor(self.theme.grid))
        painter.fillRect(QRectF(bar.left(), bar.top(), rms, bar.height()), colour)
        if peak:
            painter.fillRect(QRectF(bar.left() + peak - 2, bar.top(), 2, bar.height()), colour)
