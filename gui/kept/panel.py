"""The column of kept traces."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QMenu, QToolButton, QVBoxLayout, QWidget

from ..theme import Theme
from ..widgets import GAP, Card
from ..work import Work
from .inspector import Inspector
from .listing import Listing

COMBINATIONS = ("sum", "ratio", "vector-average", "power-average", "line_up")
_IN_CONTEXT_MENU = ("rename", "up", "down", "export_traces", "delete")
_TITLE_CHARACTERS = 30


class KeptPanel(QWidget):
    """The list, the commands on the selected traces, and the form of the last of them."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self._work = work
        self.listing, self.inspector = Listing(work), Inspector(work)
        self.buttons: dict[str, QToolButton] = {}
        above, self._below = Card(), Card("Trace")
        self._row = QHBoxLayout()
        self._row.setSpacing(0)
        above.body.addWidget(self.listing, 1)
        above.body.addLayout(self._row)
        self._below.body.addSpacing(2)
        self._below.body.addWidget(self.inspector)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(GAP)
        column.addWidget(above, 1)
        column.addWidget(self._below)
        work.changed.connect(self._name)
        work.selected.connect(self._name)

    def offer(self, actions: Mapping[str, QAction]) -> None:
        """Give the menu bar's commands their buttons and the list's own menu."""
        for key in ("align", "combine", "export_traces", "delete"):
            button = self.buttons[key] = QToolButton()
            self._row.addWidget(button)
            if key in actions:
                button.setDefaultAction(actions[key])
        combine = self.buttons["combine"]
        combine.setText("Combine")
        combine.setToolTip("Sums, ratios and averages of the selected traces")
        combine.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        combine.setMenu(menu := QMenu(combine))
        menu.setToolTipsVisible(True)
        menu.addActions([actions[key] for key in COMBINATIONS])
        self.listing.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.listing.addActions([actions[key] for key in _IN_CONTEXT_MENU])

    def set_theme(self, theme: Theme) -> None:
        self.inspector.theme = theme
        self.listing.set_theme(theme)

    def _name(self) -> None:
        title, current = self._below.title, self._work.current
        metrics = title.fontMetrics()
        room = _TITLE_CHARACTERS * self.fontMetrics().horizontalAdvance("0")
        name = current.name if current else "Trace"
        title.setText(metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room))
