"""The row of options above a response that has room for them."""

import re

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QSizePolicy, QWidget

from rtflms.analysis.trace import MOST_DELAY_MS
from rtflms.errors import InputError
from rtflms.settings import MAX_SAMPLERATE

from ..shown import Scene
from ..widgets import GAP, DecimalBox, label, option
from ..work import Work

WRAPPED, UNWRAPPED, GROUP_DELAY = PHASES = ("Wrapped", "Unwrapped", "Group delay")
_MARKER = re.compile(r"(\d+\.?\d*|\.\d+)(k?)(?:hz)?", re.I)


def parse_markers(text: str) -> list[float]:
    """Frequencies as people type them: 80, 1k, 2.5 kHz."""
    markers = []
    for word in re.split(r"[,;]*\s+|;|,$", re.sub(r"(?i)\s+(?=k|hz)", "", text.strip())):
        match = _MARKER.fullmatch(word)
        hz = float(match[1]) * (1000 if match[2] else 1) if match else 0
        if word and not 1 <= hz <= MAX_SAMPLERATE / 2:
            raise InputError(
                f"{word!r} is no frequency from 1 Hz to {MAX_SAMPLERATE // 2000} kHz. Write "
                "markers with spaces between them, as in 80 1k 2.5k."
            )
        markers += [hz] if word else []
    return markers


class ResponseTools(QWidget):
    """Which plots are shown, the kind of phase, the time reference and the markers."""

    changed = Signal()

    def __init__(self, work: Work) -> None:
        super().__init__()
        self._work = work
        self._markers_shown: object = None
        self.parts = [
            option(name, f"Show the {name.lower()}", checkable=True)
            for name in ("Magnitude", "Phase", "Coherence")
        ]
        self.phase = QComboBox()
        self.phase.addItems(PHASES)
        self.phase.setToolTip("How the phase is shown")
        tip = "The lag from which every trace's phase is counted. Typing one locks it"
        self.reference = DecimalBox(tip, " ms", MOST_DELAY_MS, 3, 0.1)
        self.reference.setFixedWidth(14 * self.fontMetrics().horizontalAdvance("0"))
        self.lock = option("Lock", "Hold it; otherwise it follows the delay", checkable=True)
        self.markers = QLineEdit()
        self.markers.setPlaceholderText("80 1k")
        self.markers.setToolTip("Frequencies at which to read every curve, such as 80 1k 2.5k")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 2, 0, 0)
        row.setSpacing(GAP)
        for widget in (*self.parts, self.phase):
            row.addWidget(widget)
        row.addSpacing(GAP)
        for other in (label("Time reference"), self.reference, self.lock):
            row.addWidget(other)
        row.addSpacing(GAP)
        row.addWidget(label("Markers"))
        row.addWidget(self.markers, 1)
        # It goes when the room does, so it must not hold the room open.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for part in self.parts:
            part.setChecked(True)
            part.toggled.connect(self.changed)
        self.phase.currentIndexChanged.connect(self.changed)
        self.reference.valueChanged.connect(work.set_reference)
        self.lock.clicked.connect(
            lambda on: work.set_reference(self.reference.value() if on else None)
        )
        self.markers.editingFinished.connect(self._take_markers)

    def present(self, scene: Scene) -> None:
        """A box is written to only when its value has changed, so that typing is not disturbed."""
        if not (self.reference.hasFocus() and self.reference.lineEdit().isModified()):
            self.reference.present(scene.reference_ms)
        self.lock.setChecked(scene.locked)
        if scene.markers_hz != self._markers_shown:
            self._markers_shown = scene.markers_hz
            self.markers.setText(" ".join(f"{hz:g}" for hz in scene.markers_hz))

    def _take_markers(self) -> None:
        try:
            self._work.set_markers(parse_markers(self.markers.text()))
        except InputError as error:
            self._work.refused.emit(str(error))
