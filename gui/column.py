"""The left column: the settings and, once there are any, the kept traces."""

from PySide6.QtWidgets import QStackedWidget, QTabBar, QVBoxLayout, QWidget

from .controls.panel import Panel
from .kept.panel import KeptPanel
from .widgets import GAP, scrolling
from .work import Work

_CHARACTERS = 37
_SETTINGS, _TRACES = range(2)


class Column(QWidget):
    """Its tabs appear with the first trace, so a newcomer sees the settings alone."""

    def __init__(self, settings: Panel, work: Work) -> None:
        super().__init__()
        self._work, self._count = work, 0
        self.kept = KeptPanel(work)
        self.tabs, pages = QTabBar(), QStackedWidget()
        self.tabs.setDrawBase(False)
        self.tabs.setExpanding(False)
        for caption, page in (("Settings", settings), ("Traces", self.kept)):
            self.tabs.addTab(caption)
            pages.addWidget(scrolling(page))
        self.tabs.hide()
        self.setFixedWidth(_CHARACTERS * self.fontMetrics().horizontalAdvance("0"))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(GAP)
        column.addWidget(self.tabs)
        column.addWidget(pages, 1)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        work.changed.connect(self._follow_work)

    @property
    def shows_traces(self) -> bool:
        return not self.isHidden() and self.tabs.currentIndex() == _TRACES

    def rename(self) -> None:
        self.tabs.setCurrentIndex(_TRACES)
        self.kept.listing.rename()

    def _follow_work(self) -> None:
        """A new trace brings the list to the front."""
        before, self._count = self._count, len(self._work.traces)
        self.tabs.setVisible(self._count > 0)
        self.tabs.setTabText(_TRACES, f"Traces ({self._count})")
        if self._count > before or not self._count:
            self.tabs.setCurrentIndex(_TRACES if self._count else _SETTINGS)
