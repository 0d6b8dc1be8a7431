"""The list of traces: the key to every plot, and the comparison in figures."""

from collections.abc import Container, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from ..names import NOTHING, number
from ..shown import Shown
from ..theme import Theme, scaled_font
from ..widgets import Card, label, plain_tip, scrolling

_MOST_ROWS = 7
_NAME_PX = 130
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Row:
    """One trace's widgets. Its box is filled with its colour while it is shown."""

    def __init__(self, grid: QGridLayout, index: int) -> None:
        self.name = ""
        self.box = QCheckBox()
        self.removed, self.misalignment = label(), label()
        grid.addWidget(self.box, index, 0)
        grid.addWidget(self.removed, index, 1, _RIGHT)
        grid.addWidget(self.misalignment, index, 2, _RIGHT)

    def assign(self, path: Shown | None, theme: Theme, hidden: Container[str]) -> None:
        """Stand for this trace, or for none."""
        self.name = path.name if path else ""
        self.box.setVisible(path is not None)
        for figure in (self.removed, self.misalignment):
            figure.setVisible(path is not None and path.trace is not None)
        if path is None:
            return
        short = self.box.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, _NAME_PX)
        self.box.setText(short.replace("&", "&&"))
        self.box.setToolTip(plain_tip(f"Show or hide {path.name} in every plot"))
        self.box.setChecked(path.name not in hidden)
        ink = theme.colour(path.ink)
        self.box.setStyleSheet(
            f"::indicator {{ width: 8px; height: 8px; border: 2px solid {ink}; }}"
            f"::indicator:checked {{ background: {ink}; }}"
        )

    def present(self, path: Shown, simulated: bool) -> None:
        if (trace := path.trace) is None:
            return
        found, distance = trace.result.delay is not None, trace.misalignment
        removed = number(trace.result.erle_db, unit="dB") if found else NOTHING
        self.removed.setText("diverged" if trace.result.diverged else removed)
        known = distance is not None and len(distance.db)
        latest = number(distance.db[-1], unit="dB") if distance and known else NOTHING
        self.misalignment.setText(latest if simulated else "")


class Legend(Card):
    """A row for each trace. A click on one hides it."""

    toggled = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Row] = []
        self._listed: object = None
        content = QWidget()
        self._grid = QGridLayout(content)
        self._grid.setContentsMargins(0, 0, 2, 0)
        self._grid.setVerticalSpacing(2)
        self._grid.setHorizontalSpacing(12)
        self._grid.setColumnStretch(0, 1)
        self._misalignment = label("Misalignment", "muted")
        self._misalignment.setToolTip("Distance from the true path, in dB; lower is closer")
        removed = label("Echo removed", "muted")
        removed.setToolTip("Microphone power over error power, in dB; higher is better")
        self._grid.addWidget(label("Traces", "title"), 0, 0)
        for column, heading in enumerate((removed, self._misalignment), 1):
            heading.setFont(scaled_font(0.9))
            self._grid.addWidget(heading, 0, column, _RIGHT)
        self._area = scrolling(content)
        self.body.addWidget(self._area)

    @property
    def rows(self) -> dict[str, Row]:
        """The rows in use, by their trace's name."""
        return {row.name: row for row in self._rows if row.name}

    def present(
        self, paths: Sequence[Shown], hidden: set[str], simulated: bool, theme: Theme
    ) -> None:
        listed = ([(path.name, path.ink) for path in paths], {*hidden}, simulated, theme)
        if listed != self._listed:
            self._listed = listed
            self._misalignment.setVisible(simulated)
            self._list(paths, hidden, theme)
        for row, path in zip(self._rows, paths, strict=False):
            row.present(path, simulated)

    def _list(self, paths: Sequence[Shown], hidden: set[str], theme: Theme) -> None:
        while len(self._rows) < len(paths):
            self._add_row()
        for index, row in enumerate(self._rows):
            row.assign(paths[index] if index < len(paths) else None, theme, hidden)
        self._grid.activate()
        row_height = self._grid.sizeHint().height() / (len(paths) + 1)
        self._area.setFixedHeight(round(row_height * (min(len(paths), _MOST_ROWS) + 1)))

    def _add_row(self) -> None:
        row = Row(self._grid, len(self._rows) + 1)
        row.box.clicked.connect(lambda: self.toggled.emit(row.name))
        self._rows.append(row)
