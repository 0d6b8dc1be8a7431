"""Messages, shown in the window so that nothing has to be clicked away."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout

from ..widgets import label, option

_NEWS_MS = 6000
_MOST_TROUBLES = 5
"""Beyond these the oldest goes, so that the plots keep their room."""


class Banner(QFrame):
    """The latest messages. Trouble stays until it is dismissed; news goes by itself."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text = label()
        self.text.setWordWrap(True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.dismiss = option("Dismiss", "Hide this message (Esc)")
        self.dismiss.setShortcut("Esc")
        self.dismiss.clicked.connect(self.clear)
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 5, 6, 5)
        row.addWidget(self.text, 1)
        row.addWidget(self.dismiss)
        self._troubles: list[str] = []
        self._news = ""
        self._timer = QTimer(self, singleShot=True, interval=_NEWS_MS)
        self._timer.timeout.connect(lambda: self._show(""))
        self.hide()

    def warn(self, message: str) -> None:
        """Say what went wrong, below what went wrong before."""
        others = [trouble for trouble in self._troubles if trouble != message]
        self._troubles = [*others, message][-_MOST_TROUBLES:]
        self._show(self._news)

    def tell(self, message: str, *, lasting: bool = False) -> None:
        """Say what was done, below any trouble that is still on show. It may be `lasting`."""
        self._show(message)
        if lasting:
            self._timer.stop()
        else:
            self._timer.start()

    def settle(self) -> None:
        """Take away trouble that is over, and leave the news."""
        self._troubles = []
        self._show(self._news)

    def clear(self) -> None:
        self._troubles = []
        self._show("")

    def _show(self, news: str) -> None:
        self._news = news
        self.text.setText("\n".join(filter(None, (*self._troubles, news))))
        self.setProperty("trouble", bool(self._troubles))
        self.style().polish(self)
        self.setVisible(bool(self.text.text()))
