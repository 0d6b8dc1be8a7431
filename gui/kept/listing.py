"""The list of kept traces, in which they are selected, hidden, renamed and put in order."""

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from ..theme import LIGHT, Theme, kept_ink
from ..widgets import plain_tip, swatch
from ..work import Work

_NUMBER = Qt.ItemDataRole.UserRole
_COLOUR = _NUMBER + 1
_SWATCH = QSize(11, 11)


class Listing(QListWidget):
    """It shows the work as it is, and asks the work for every change."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self._work, self._theme = work, LIGHT
        self.setAccessibleName("Kept traces")
        self.setFrameShape(self.Shape.NoFrame)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setDragDropMode(self.DragDropMode.InternalMove)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setMinimumHeight(4 * self.fontMetrics().height())
        self.itemChanged.connect(self._edited)
        self.itemSelectionChanged.connect(self._selected)
        # A drop moves its rows one by one, and they are read once all have arrived.
        self._dropped = QTimer(self, singleShot=True, interval=0)
        self._dropped.timeout.connect(self._reordered)
        self.model().rowsMoved.connect(lambda: self._dropped.start())
        work.changed.connect(self._present)
        work.selected.connect(self._present)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._present()

    def rename(self) -> None:
        """Open the selected trace's name for typing."""
        if current := self._work.current:
            self.editItem(self.item(self._work.traces.index(current)))

    def _present(self) -> None:
        traces = self._work.traces
        with QSignalBlocker(self):
            while self.count() > len(traces):
                self.takeItem(self.count() - 1)
            while self.count() < len(traces):
                self.addItem(item := QListWidgetItem())
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            for row, trace in enumerate(traces):
                item, colour = self.item(row), self._theme.colour(kept_ink(trace))
                if item.data(_COLOUR) != colour:  # any new icon would have the list painted again
                    item.setData(_COLOUR, colour)
                    item.setIcon(swatch(colour, _SWATCH))
                item.setData(_NUMBER, trace.number)
                item.setText(trace.name)
                item.setToolTip(plain_tip(f"{trace.name}\n{trace.note}".strip()))
                states = Qt.CheckState
                item.setCheckState(states.Checked if trace.visible else states.Unchecked)
            rows = [traces.index(trace) for trace in self._work.selection]
            if {*rows} != {index.row() for index in self.selectedIndexes()}:
                self.clearSelection()
                for row in rows:
                    self.setCurrentRow(row, QItemSelectionModel.SelectionFlag.Select)

    def _edited(self, item: QListWidgetItem) -> None:
        trace = next(one for one in self._work.traces if one.number == item.data(_NUMBER))
        if item.text() != trace.name:
            self._work.rename(trace, item.text())
        else:
            self._work.show(trace, item.checkState() == Qt.CheckState.Checked)

    def _selected(self) -> None:
        """Those that stay selected keep their order, since the last one is the one to move."""
        now = [item.data(_NUMBER) for item in self.selectedItems()]
        stayed = [trace.number for trace in self._work.selection if trace.number in now]
        self._work.select([*dict.fromkeys(stayed + now)])

    def _reordered(self) -> None:
        order = [self.item(row).data(_NUMBER) for row in range(self.count())]
        traces = sorted(self._work.traces, key=lambda trace: order.index(trace.number))
        if tuple(traces) != self._work.traces:
            self._work.set_traces("reordering", traces)
