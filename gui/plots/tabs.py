"""The card that holds the frequency response and the feature vector, one at a time."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QTabBar

from ..widgets import Card
from .feature import FeaturePage
from .response import ResponsePage


class TabsCard(Card):
    """Only the page in front is worked out and drawn."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.response, self.feature = ResponsePage(), FeaturePage()
        self._pages: tuple[ResponsePage | FeaturePage, ...] = (self.response, self.feature)
        self.plots = (*self.response.plots, *self.feature.plots)
        self.bar = QTabBar()
        self.bar.setDrawBase(False)
        self.bar.setUsesScrollButtons(False)
        self._stack = QStackedWidget()
        self.heading.addWidget(self.bar)
        self.heading.addStretch()
        self.body.addWidget(self._stack, 1)
        captions = (
            ("Response", "Magnitude, phase with the delay taken out, and coherence"),
            ("Feature Fw", "The taps seen through the feature matrix"),
        )
        for index, (caption, tip) in enumerate(captions):
            page = self._pages[index]
            self.bar.setTabToolTip(self.bar.addTab(caption), tip)
            self._stack.addWidget(page)
            self.heading.addWidget(page.options)
            page.changed.connect(self.changed)
        self.feature.options.hide()
        self.bar.currentChanged.connect(self._turn)

    @property
    def page(self) -> ResponsePage | FeaturePage:
        return self._pages[self.bar.currentIndex()]

    def _turn(self) -> None:
        self._stack.setCurrentWidget(self.page)
        for page in self._pages:
            page.options.setVisible(page is self.page)
        self.changed.emit()
