"""One editor for each kind of setting."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QWidget,
)

from rtflms.schema import Setting

from .. import dialogs
from .number_box import NumberBox

FROM_FILE = "From a file…"


class Combo(QComboBox):
    """A list that takes the width it is given, and ignores the wheel as the panel scrolls."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        """As Qt draws it, but a long name ends in an ellipsis and not in half a letter."""
        look, painter = QStyleOptionComboBox(), QStylePainter(self)
        self.initStyleOption(look)
        box, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(box, look, field, self).width() - 2
        text = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        look.currentText = text
        painter.drawComplexControl(box, look)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, look)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        super().showPopup()


class Editor(QWidget):
    """Shows one setting, and reports only the changes that the user makes."""

    edited = Signal(object)

    def present(self, value: Any) -> None:
        raise NotImplementedError

    def _hold(self, *widgets: QWidget) -> None:
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(2)
        for widget in widgets:
            row.addWidget(widget, int(widget is widgets[-1]))
        self.setFocusProxy(widgets[-1])


class NumberEditor(Editor):
    """A number. One that is optional has a tick box, and says what happens without it."""

    def __init__(self, field: Setting, unset: str, first: float) -> None:
        super().__init__()
        self._last: float | tuple[int, ...] = first
        self.box = NumberBox(field, first)
        self.box.edited.connect(self.edited)
        self.tick = QCheckBox() if field.default is None else None
        if self.tick is None:
            self._hold(self.box)
            return
        self.box.lineEdit().setPlaceholderText(unset)
        self.tick.setAccessibleName(f"Set {field.label}")
        self.tick.clicked.connect(lambda on: self.edited.emit(self._last if on else None))
        self._hold(self.tick, self.box)

    def present(self, value: float | tuple[int, ...] | None) -> None:
        self.box.present(value)
        if self.tick is not None:
            self.tick.setChecked(value is not None)
        if value is not None:
            self._last = value


class ChoiceEditor(Editor):
    """One of a list of values. A value that is not on the list is shown all the same."""

    def __init__(self, choices: Mapping[Any, str]) -> None:
        super().__init__()
        self.combo = Combo()
        self._value: Any = None
        self.offer(choices)
        self.combo.activated.connect(lambda: self.edited.emit(self.combo.currentData()))
        self._hold(self.combo)

    def offer(self, choices: Mapping[Any, str]) -> None:
        """Replace the list: each value with its text."""
        self._choices = choices
        self.present(self._value)

    def present(self, value: Any) -> None:
        self._value = value
        choices = dict(self._choices)
        choices.setdefault(value, str(value))
        self.combo.clear()
        for choice, text in choices.items():
            self.combo.addItem(text, choice)
        self.combo.setCurrentIndex(list(choices).index(value))


class TextEditor(Editor):
    """A name from a list, free text, or a file."""

    def __init__(self, field: Setting, suggestions: Sequence[str], kinds: str) -> None:
        super().__init__()
        self._title, self._kinds, self._value = field.label, kinds, ""
        self.combo = Combo()
        self._line = QLineEdit()
        self.combo.setLineEdit(self._line)
        self.combo.setCompleter(None)  # type: ignore[arg-type]
        self.combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.combo.addItems([*suggestions, FROM_FILE])
        self.combo.activated.connect(self._commit)
        self._line.editingFinished.connect(self._commit)
        self._hold(self.combo)

    def present(self, value: str) -> None:
        self._value = value
        self.combo.setCurrentIndex(self.combo.findText(value))
        self.combo.setEditText(value)
        # A file is known by the end of its name, and anything else by the start.
        if Path(value).name == value:
            self._line.home(False)

    def _commit(self) -> None:
        text = self.combo.currentText().strip()
        if text == FROM_FILE:
            self.present(self._value)
            files = dialogs.files_to_open(self, self._title, self._kinds)
            text = str(files[0]) if files else self._value
        if text != self._value:
            self.edited.emit(text or self._value)


class SetEditor(Editor):
    """Up to `most` of a list of values, beside one that is always taken."""

    def __init__(self, choices: Mapping[str, str], most: int) -> None:
        super().__init__()
        self._most = most
        self.taken: str | None = None
        self.boxes = {choice: QCheckBox(text) for choice, text in choices.items()}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 2, 0, 2)
        grid.setSpacing(1)
        rows = -(-len(choices) // 2)
        for index, box in enumerate(self.boxes.values()):
            grid.addWidget(box, index % rows, index // rows)
            box.clicked.connect(self._commit)

    def present(self, value: Sequence[str]) -> None:
        others = set(value) - {self.taken}
        for choice, box in self.boxes.items():
            box.setChecked(choice in others or choice == self.taken)
            box.setEnabled(choice in others or (choice != self.taken and len(others) < self._most))

    def _commit(self) -> None:
        ticked = (choice for choice, box in self.boxes.items() if box.isChecked())
        self.edited.emit(tuple(choice for choice in ticked if choice != self.taken))
