"""The frames, labels and small buttons that every panel is built from."""

from html import escape
from typing import Any

from PySide6.QtCore import QLocale, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .theme import scaled_font

GAP = 6
"""Pixels between cards."""


def label(text: str = "", role: str = "") -> QLabel:
    """A plain-text label. `role` names its rule in the style sheet."""
    result = QLabel(text)
    result.setObjectName(role)
    result.setTextFormat(Qt.TextFormat.PlainText)
    return result


def plain_tip(text: str) -> str:
    """A tooltip of the user's own words. Qt would take some of those for markup."""
    return f"<p style='white-space: pre-wrap'>{escape(text)}</p>"


def option(text: str, tip: str, *, checkable: bool = False) -> QToolButton:
    """A flat button for a card's heading."""
    button = QToolButton()
    button.setObjectName("option")
    button.setText(text)
    button.setToolTip(tip)
    button.setCheckable(checkable)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def swatch(colour: str, size: QSize) -> QIcon:
    """A patch of colour, which stays the same in a selected row."""
    picture = QPixmap(size)
    picture.fill(QColor(colour))
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)
    return icon


def scrolling(content: QWidget) -> QScrollArea:
    """`content` at the width available, with a scroll bar only when it is too tall."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    area.viewport().setObjectName("clear")
    content.setObjectName("clear")
    return area


class Words(QLabel):
    """One line that shortens itself to fit, and never asks the layout for room."""

    def __init__(self, size: float, role: str = "") -> None:
        super().__init__()
        self.setObjectName(role)
        self.setFont(scaled_font(size))
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        QPainter(self).drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class Card(QFrame):
    """A rounded panel with a heading row above its body."""

    def __init__(self, title: str = "") -> None:
        super().__init__()
        self.setObjectName("card")
        self.heading = QHBoxLayout()
        self.heading.setSpacing(GAP)
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(10, 6, 8, 6)
        self.body.setSpacing(2)
        self.body.addLayout(self.heading)
        self.title = label(title, "title")
        if title:
            self.heading.addWidget(self.title)


class DecimalBox(QDoubleSpinBox):
    """A number up to `most` either way, with a decimal point or comma. It counts on Enter."""

    def __init__(
        self, tip: str, unit: str, most: float, places: int, step: float, least: float | None = None
    ) -> None:
        super().__init__()
        self.setLocale(QLocale.c())
        self.setDecimals(places)
        self.setRange(-most if least is None else least, most)
        self.setSingleStep(step)
        self.setSuffix(unit)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setToolTip(tip)
        self.setAccessibleName(tip)

    def present(self, value: float) -> None:
        """Show a value that is not the user's doing."""
        with QSignalBlocker(self):
            self.setValue(value)

    def validate(self, text: str, position: int) -> Any:
        return super().validate(text.replace(",", ".").replace("−", "-"), position)

    def minimumSizeHint(self) -> QSize:
        """Qt would leave room for the ends of the range, which nobody types."""
        return QSize(40, super().minimumSizeHint().height())

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling a panel must not change whatever passes under the pointer.
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class Switch(QWidget):
    """A row of flat buttons of which exactly one is down."""

    changed = Signal()

    def __init__(self, tips: dict[str, str]) -> None:
        super().__init__()
        self.buttons = {text: option(text, tip, checkable=True) for text, tip in tips.items()}
        self._group = QButtonGroup(self)
        row = QHBoxLayout(self)
        row.setContentsMargins(GAP, 0, 0, 0)
        row.setSpacing(0)
        for button in self.buttons.values():
            self._group.addButton(button)
            row.addWidget(button)
        self._group.buttons()[0].setChecked(True)
        self._group.buttonClicked.connect(self.changed)

    @property
    def choice(self) -> str:
        """The text of the button that is down."""
        return next(text for text, button in self.buttons.items() if button.isChecked())
