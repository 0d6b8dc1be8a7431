"""The grid of a run's paths, in which those to plot are chosen."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from rtflms.engine.snapshot import EchoPath, Snapshot
from rtflms.settings import Layout

from ..choice import Choice, Ends, ends_of
from ..names import POLARITIES, absence, number
from ..theme import LIGHT, Theme, scaled_font
from ..widgets import Card, Words, plain_tip, swatch

_SIGNS = {1: "", -1: " Ø", 0: " ?"}
_BAR_PX, _PADDING_PX = 4, 16
_HOW = "Click to plot a path, and Ctrl-click or drag for more."
_MOST_SHARE, _PLOTS_PX = 0.4, 320
"""It scrolls beyond this share of the window's height, not counting what the plots cannot spare."""


class _Form(NamedTuple):
    """How a cell is written."""

    pattern: str
    longest: str
    """The line that must fit."""
    key: str = ""

    def of(self, path: EchoPath) -> str:
        result, level_db = path.result, path.level_db
        if path.delay_ms is None or level_db is None:
            words = absence(result)
            return "\n".join(words.split()[:2]) if "\n" in self.pattern else words
        return self.pattern.format(
            ms=number(path.delay_ms, ".2f"),
            db=number(level_db),
            polarity=POLARITIES[result.polarity],
            sign=_SIGNS[result.polarity],
        )


_FORMS = (
    _Form("{ms} ms   {db} dB   {polarity}", "000.00 ms   −00.0 dB   inverted"),
    _Form("{ms} ms\n{db} dB{sign}", "−00.0 dB Ø", "Ø is inverted. "),
    _Form("{ms}\n{db}{sign}", "−00.0 Ø", "Delay in ms over level in dB; Ø is inverted. "),
)
"""The first for which there is room is used."""


class _Table(QTableWidget):
    """It asks for the height that it is told to, and can make do with much less."""

    wanted_px = 0

    def sizeHint(self) -> QSize:
        return QSize(0, self.wanted_px)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, min(self.wanted_px, 4 * self.fontMetrics().height()))


class PathGrid(Card):
    """A row for each loudspeaker and a column for each microphone. Selected cells are plotted."""

    def __init__(self, choice: Choice) -> None:
        super().__init__("Paths")
        self.fills = False
        """Whether it has the window to itself."""
        self._choice, self._theme = choice, LIGHT
        self._layout, self._form = Layout((), ()), _FORMS[0]
        self._paths: Sequence[EchoPath] = ()
        self._written: dict[Ends, tuple[object, str]] = {}
        self.hint = Words(0.9, "muted")
        self.heading.addWidget(self.hint, 1)
        self.table = table = _Table()
        table.setAccessibleName("Paths")
        table.setFont(scaled_font(0.9))
        table.setFrameShape(table.Shape.NoFrame)
        table.setEditTriggers(table.EditTrigger.NoEditTriggers)
        table.setSelectionMode(table.SelectionMode.ExtendedSelection)
        table.setHorizontalScrollMode(table.ScrollMode.ScrollPerPixel)
        table.setVerticalScrollMode(table.ScrollMode.ScrollPerPixel)
        table.setTabKeyNavigation(False)
        table.setShowGrid(False)
        table.setIconSize(QSize(_BAR_PX, table.fontMetrics().height()))
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        for header in (table.horizontalHeader(), table.verticalHeader()):
            header.setHighlightSections(False)
            header.setMinimumSectionSize(1)
        self.body.addWidget(table)
        table.itemSelectionChanged.connect(self._selected)
        table.currentCellChanged.connect(self._moved)

    def cell(self, ends: Ends) -> QTableWidgetItem:
        """That of one path."""
        loudspeakers, microphones = self._layout
        item = self.table.item(loudspeakers.index(ends[0]), microphones.index(ends[1]))
        assert item
        return item

    def present(self, snapshot: Snapshot, theme: Theme) -> None:
        if theme is not self._theme:
            self._theme, self._written = theme, {}
        self._paths = snapshot.paths
        with QSignalBlocker(self.table):
            if snapshot.layout != self._layout:
                self._lay_out(snapshot.layout)
            self._show_choice()
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _lay_out(self, layout: Layout) -> None:
        table, self._layout, self._written = self.table, layout, {}
        table.clear()
        table.setRowCount(len(layout.loudspeakers))
        table.setColumnCount(len(layout.microphones))
        table.setVerticalHeaderLabels([f"Speaker {n}" for n in layout.loudspeakers])
        table.setHorizontalHeaderLabels([f"Mic {n}" for n in layout.microphones])
        for index in range(layout.paths):
            table.setItem(*divmod(index, len(layout.microphones)), QTableWidgetItem())

    def _fit(self) -> None:
        """Choose the cells' form for the width that there is, and write what has changed."""
        table, metrics = self.table, self.table.fontMetrics()
        rows, columns = table.verticalHeader(), table.horizontalHeader()
        margins = self.body.contentsMargins()
        room = self.width() - margins.left() - margins.right() - rows.sizeHint().width()
        widths = {form: metrics.horizontalAdvance(form.longest) + _PADDING_PX for form in _FORMS}
        fitting = [form for form, px in widths.items() if px * columns.count() <= room]
        if (form := next(iter(fitting), _FORMS[-1])) != self._form:
            self._form, self._written = form, {}
        self.hint.setText(form.key + _HOW)
        columns.setMinimumSectionSize(widths[_FORMS[-1]])
        rows.setDefaultSectionSize(metrics.height() * len(form.pattern.splitlines()) + 5)
        whole = columns.sizeHint().height() + rows.length()
        whole += 0 if fitting else table.horizontalScrollBar().sizeHint().height()
        most = round(_MOST_SHARE * (self.window().height() - _PLOTS_PX))
        wanted = whole if self.fills else min(whole, most)
        if wanted != table.wanted_px:
            table.wanted_px = wanted
            table.updateGeometry()
        for path in self._paths:
            self._write(path)

    def _write(self, path: EchoPath) -> None:
        ends, result = ends_of(path), path.result
        ink = self._choice.ink(path) if ends in self._choice.places else "transparent"
        item, (old_result, old_ink) = self.cell(ends), self._written.get(ends, (None, ""))
        self._written[ends] = result, ink
        if ink != old_ink:
            item.setIcon(swatch(self._theme.colour(ink), self.table.iconSize()))
        if result is not old_result:
            item.setText(self._form.of(path))
            theme = self._theme
            colour = theme.warning if result.findings else theme.text
            item.setForeground(QColor(colour if path.found else theme.muted))
            notes = (f"{one.code}: {one.message}" for one in result.findings)
            item.setToolTip(plain_tip("\n".join((path.name, *notes))))

    def _show_choice(self) -> None:
        table, choice, flags = self.table, self._choice, QItemSelectionModel.SelectionFlag
        if table.currentRow() < 0:
            table.setCurrentItem(self.cell(choice.current), flags.NoUpdate)
        if self._selection() != {*choice.places}:
            selection = QItemSelection()
            for ends in choice.places:
                index = table.indexFromItem(self.cell(ends))
                selection.select(index, index)
            table.selectionModel().select(selection, flags.ClearAndSelect)

    def _ends_at(self, row: int, column: int) -> Ends:
        return self._layout.loudspeakers[row], self._layout.microphones[column]

    def _selection(self) -> set[Ends]:
        return {self._ends_at(one.row(), one.column()) for one in self.table.selectedIndexes()}

    def _selected(self) -> None:
        current = self._ends_at(self.table.currentRow(), self.table.currentColumn())
        self._choice.choose(self._selection(), current)

    def _moved(self, row: int, column: int) -> None:
        """Ctrl and an arrow key move the read-outs among the chosen paths."""
        if self._ends_at(row, column) in self._selection() == {*self._choice.places}:
            self._selected()
