"""What limits the result, in plain words."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel

from rtflms.engine.snapshot import Snapshot
from rtflms.reports.wording import remarks

from ..names import ALGORITHMS
from ..theme import Theme
from ..widgets import Card, scrolling

_MOST_LINES = 6
"""The card grows with its text up to this, and then scrolls."""


class Findings(Card):
    """The main algorithm's findings, and any filter that diverged."""

    def __init__(self) -> None:
        super().__init__("Findings")
        self.text = QLabel()
        self.text.setWordWrap(True)
        self.text.setTextFormat(Qt.TextFormat.RichText)
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._area = scrolling(self.text)
        self.body.addWidget(self._area)

    def present(self, snapshot: Snapshot, theme: Theme) -> None:
        entries = [(ALGORITHMS.get(name, name), message) for name, message in remarks(snapshot)]
        text = "".join(
            f"<div style='margin-bottom: 3px'><b style='color: {theme.warning}'>{escape(code)}</b> "
            f"{escape(message)}</div>"
            for code, message in entries
        )
        if not entries:
            found = snapshot.traces and snapshot.leading.traces[0].result.delay is not None
            words = "None: nothing is known to limit this result." if found else "None yet."
            text = f"<span style='color: {theme.muted}'>{words}</span>"
        if text != self.text.text():
            self.text.setText(text)
            self.title.setText(f"Findings ({len(entries)})" if entries else "Findings")
            self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        most = max(_MOST_LINES * self.fontMetrics().lineSpacing(), self.window().height() // 7)
        self._area.setFixedHeight(min(self.text.heightForWidth(self._area.width()), most))
