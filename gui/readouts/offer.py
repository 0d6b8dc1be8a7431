"""The offer of earlier work, which waits above the plots and holds nothing up."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from ..widgets import label


class Offer(QFrame):
    """A line of text and the three answers to it."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text = label()
        self.text.setWordWrap(True)
        self.restore, self.discard, self.later = map(QPushButton, ("Restore", "Discard…", "Later"))
        self.later.setToolTip("Leave it on disk. File, Restore earlier work offers it again")
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 5, 6, 5)
        row.addWidget(self.text, 1)
        for button in (self.restore, self.discard, self.later):
            row.addWidget(button)
        self.hide()

    def ask(self, text: str, unsaved: bool) -> None:
        """Work that is in a project file is only opened, and never discarded."""
        self.text.setText(text)
        self.restore.setText("Restore" if unsaved else "Open")
        self.discard.setVisible(unsaved)
        self.show()
