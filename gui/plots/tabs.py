"""The card that holds the response, the feature vector, the room and the distortion."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar

from ..shown import Scene
from ..widgets import Card
from ..work import Work
from .distortion import DistortionPage
from .feature import FeaturePage
from .response import ResponsePage
from .room import RoomPage

Page = ResponsePage | FeaturePage | RoomPage | DistortionPage

PAGES = {
    "response": ("Response", "Magnitude, phase from the time reference, and coherence"),
    "feature": ("Feature Fw", "The taps seen through the feature matrix"),
    "room": ("Room", "Decay curves, reverberation times and clarity"),
    "distortion": ("Distortion", "A sweep's harmonics, or what the linear path does not explain"),
}
FIRST_PAGES = 2
"""A narrow card has tabs for these alone."""
_ROOMY_CHARACTERS = 90


class TabsCard(Card):
    """Only the page in front is worked out and drawn."""

    changed = Signal()

    def __init__(self, work: Work) -> None:
        super().__init__()
        self.response, self.feature = ResponsePage(work), FeaturePage()
        self.room, self.distortion = RoomPage(), DistortionPage()
        self._pages: tuple[Page, ...] = (self.response, self.feature, self.room, self.distortion)
        self.plots = tuple(plot for page in self._pages for plot in page.plots)
        self.bar = QTabBar()
        self.bar.setDrawBase(False)
        self.bar.setUsesScrollButtons(False)
        self._stack = QStackedWidget()
        self.heading.addWidget(self.bar)
        self.heading.addStretch()
        self.body.addWidget(self._stack, 1)
        for index, (caption, tip) in enumerate(PAGES.values()):
            page = self._pages[index]
            self.bar.setTabToolTip(self.bar.addTab(caption), tip)
            self._stack.addWidget(page)
            self.heading.addWidget(page.options)
            page.options.setVisible(page is self.response)
            page.changed.connect(self.changed)
        self._offer_tabs(roomy=False)
        self.bar.currentChanged.connect(self._turn)

    @property
    def page(self) -> Page:
        return self._pages[self.bar.currentIndex()]

    def turn_to(self, key: str) -> None:
        """Bring one of PAGES to the front."""
        self.bar.setCurrentIndex([*PAGES].index(key))

    def present(self, scene: Scene) -> None:
        if isinstance(self.page, FeaturePage):
            self.page.present([path for path in scene.paths if path.has_taps], scene.snapshot)
        else:
            self.page.present(scene)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._offer_tabs(self._roomy)

    @property
    def _roomy(self) -> bool:
        return self.width() >= _ROOMY_CHARACTERS * self.fontMetrics().horizontalAdvance("0")

    def _offer_tabs(self, roomy: bool) -> None:
        current = self.bar.currentIndex()
        narrow = {0, current if current >= FIRST_PAGES else 1}
        for index in range(self.bar.count()):
            self.bar.setTabVisible(index, roomy or index in narrow)
        self.bar.updateGeometry()

    def _turn(self) -> None:
        self._stack.setCurrentWidget(self.page)
        for page in self._pages:
            page.options.setVisible(page is self.page)
        self._offer_tabs(self._roomy)
        self.changed.emit()
