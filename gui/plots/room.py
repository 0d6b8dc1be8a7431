"""One trace's decay curves, and ISO 3382's figures from them."""

import time
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QVBoxLayout, QWidget

from rtflms.analysis import Response, Room, room
from rtflms.reports.wording import room_table

from ..background import Background
from ..names import NOTHING, hertz
from ..shown import Scene
from ..theme import series_ink
from ..widgets import Switch
from .line import Series
from .plot import Plot

_FRACTIONS = {"Octaves": 1, "Thirds": 3}
_NO_TAPS = "A room's figures need taps.\nSelect a trace that has them, or start a run."
_WORKING = "Working out the decays…"
_RUNNING_PAUSE_S = 2.0
"""The work takes a good part of a second, so a path that is still converging is read this often."""
_DECAY_RANGE_DB = (-72.0, 8.0)
_ROWS_ON_SHOW = 8


class RoomPage(QWidget):
    """The figures are worked out off the window's thread, and only while the page is in front."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.plot = Plot("Energy decay (dB)", "{:.1f} dB", "{:.3f} s".format)
        self.plot.x_axis.set_title("Time from the onset (s)")
        self.plot.fixed_y, self.plot.keyed = _DECAY_RANGE_DB, True
        self.plots = (self.plot,)
        self.options = Switch({"Octaves": "From 63 Hz to 8 kHz", "Thirds": "From 50 Hz to 10 kHz"})
        self.table = _table()
        self.jobs = Background(self._fail)
        self.room: Room | None = None
        self._asked: tuple[Response | None, int] = (None, 0)
        self._due = 0.0
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.plot, 1)
        column.addWidget(self.table)
        self.options.changed.connect(self.changed)
        self.plot.fitted.connect(self._draw)
        self.table.itemSelectionChanged.connect(self._draw)

    @property
    def octave_fraction(self) -> int:
        return _FRACTIONS[self.options.choice]

    def present(self, scene: Scene) -> None:
        chosen = scene.chosen
        taps, fraction = chosen.subject.decay if chosen else None, self.octave_fraction
        converging = chosen and chosen.trace and scene.snapshot.state == "running"
        waiting = self.jobs.busy or (converging and time.monotonic() < self._due)
        if (taps, fraction) == self._asked or waiting:
            return
        self._asked, self._due = (taps, fraction), time.monotonic() + _RUNNING_PAUSE_S
        self.plot.placeholder = _WORKING if taps else _NO_TAPS
        if not converging:
            self._show("", None)
        if chosen and taps:
            self.jobs.submit(partial(room, taps, fraction), partial(self._done, chosen.name))

    def _done(self, name: str, found: Room) -> None:
        self.plot.placeholder = "No band has a decay that stands out of the noise."
        self._show(name, found)
        self.changed.emit()  # another may have been chosen meanwhile

    def _fail(self, error: BaseException) -> None:
        self.plot.placeholder = str(error)
        self._show("", None)

    def _show(self, name: str, found: Room | None) -> None:
        self.room, self.plot.caption = found, name
        headings, *rows = room_table(found, NOTHING) if found else [()]
        self.table.setRowCount(len(rows))
        self.table.setColumnCount(len(headings))
        self.table.setHorizontalHeaderLabels(headings)
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                words = column == len(cells) - 1
                item = QTableWidgetItem(text if words else text.replace("-", "−"))
                side = Qt.AlignmentFlag.AlignLeft if words else Qt.AlignmentFlag.AlignHCenter
                item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
                item.setToolTip(cells[-1])
                self.table.setItem(row, column, item)
        self._draw()

    def _draw(self) -> None:
        """The selected bands, or else the octaves."""
        series = []
        if found := self.room:
            octaves = range(len(found.reasons))[
                slice(1, None, 3) if self._asked[1] == 3 else slice(None)
            ]
            bands = sorted({index.row() for index in self.table.selectedIndexes()}) or octaves
            for index, band in enumerate(bands):
                db = found.decays_db[band]
                if len(db := db[: np.count_nonzero(db > _DECAY_RANGE_DB[0]) + 1]) > 1:
                    name, seconds = (
                        hertz(found.frequencies_hz[band]),
                        found.step_s * np.arange(len(db)),
                    )
                    series.append(Series(name, series_ink(index), seconds, db))
        self.plot.draw(series, (0.0, max(float(s.x[-1]) for s in series)) if series else None)


def _table() -> QTableWidget:
    table = QTableWidget()
    table.setAccessibleName("Room parameters")
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    table.setFrameShape(QTableWidget.Shape.NoFrame)
    table.setShowGrid(False)
    table.setWordWrap(False)
    rows, columns = table.verticalHeader(), table.horizontalHeader()
    row_px = table.fontMetrics().height() + 5
    rows.hide()
    rows.setMinimumSectionSize(row_px)
    rows.setDefaultSectionSize(row_px)
    columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    columns.setStretchLastSection(True)
    columns.setHighlightSections(False)
    columns.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    columns.setFixedHeight(row_px + 4)
    table.setMaximumHeight((_ROWS_ON_SHOW + 1) * row_px + 6)
    return table
