"""The frames, labels and small buttons that every panel is built from."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

GAP = 6
"""Pixels between cards."""


def label(text: str = "", role: str = "") -> QLabel:
    """A plain-text label. `role` names its rule in the style sheet."""
    result = QLabel(text)
    result.setObjectName(role)
    result.setTextFormat(Qt.TextFormat.PlainText)
    return result


def option(text: str, tip: str, *, checkable: bool = False) -> QToolButton:
    """A flat button for a card's heading."""
    button = QToolButton()
    button.setObjectName("option")
    button.setText(text)
    button.setToolTip(tip)
    button.setCheckable(checkable)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def scrolling(content: QWidget) -> QScrollArea:
    """`content` at the width available, with a scroll bar only when it is too tall."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    area.viewport().setObjectName("clear")
    content.setObjectName("clear")
    return area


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
