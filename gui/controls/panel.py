"""The column of controls: the source's settings above the filters'."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from rtflms.settings import FILTER_KEYS, idle_settings

from .. import names
from ..plan import Plan
from ..widgets import GAP, label
from .editors import ChoiceEditor
from .form import FIELDS, Form

if TYPE_CHECKING:
    from rtflms.audio.devices import Device

_ROUTING = ("output", "output_channel", "input", "input_channel", "reference_channel")
_SIGNAL = ("stimulus", "level", "samplerate")
_SCENE = ("snr", "talker", "delay", "drift", "speed")
_COMMON_SOURCE_KEYS = ("path", *_ROUTING, *_SIGNAL, *_SCENE)
_COMMON_FILTER_KEYS = ("algorithm", "compare", "taps", "feature", "step", "mu")
_EXACT_KEYS = ("alpha", "lam", "beta")
"""The papers' constants, which come into view with their step μ."""
_FILE_NAME_PX = 150


def _button(text: str, tip: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    return button


class Panel(QWidget):
    """Shows a `Plan`, and edits it."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan
        source_keys = dict.fromkeys((*_COMMON_SOURCE_KEYS, *FIELDS))
        filter_keys = dict.fromkeys((*_COMMON_FILTER_KEYS, *_EXACT_KEYS, *FILTER_KEYS))
        self.source = Form("Source", [key for key in source_keys if key not in FILTER_KEYS])
        self.filters = Form("Filters", list(filter_keys))
        self.editors = self.source.editors | self.filters.editors

        self.rescan = _button("Rescan devices", "Look again for sound devices; only while stopped")
        self.open = _button("Open…", "Choose a recording, or a reference and a microphone file")
        self.swap = _button("Swap", "Exchange the reference and the microphone")
        self.file_names = label()
        self._file_row = self._files_block()
        self.source.body.insertWidget(1, self._file_row)
        self.source.body.addWidget(self.rescan)

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(GAP)
        column.addWidget(self.source)
        column.addWidget(self.filters, 1)
        self.filters.body.addStretch()
        for form in (self.source, self.filters):
            form.edited.connect(plan.edit)
        self.swap.clicked.connect(plan.swap)
        plan.changed.connect(self._present)
        self._present()

    def _files_block(self) -> QWidget:
        block = QWidget()
        buttons = QHBoxLayout()
        buttons.addWidget(self.open)
        buttons.addWidget(self.swap)
        column = QVBoxLayout(block)
        column.setContentsMargins(0, 4, 0, 4)
        column.addWidget(self.file_names)
        column.addLayout(buttons)
        return block

    def offer_devices(self, devices: Sequence["Device"]) -> None:
        """Fill the two device lists, each with the devices that have channels on its side."""
        for side in ("input", "output"):
            editor = self.editors[side]
            assert isinstance(editor, ChoiceEditor)
            choices = {
                device.label: f"{device.label} ({channels} ch, {device.default_samplerate:g} Hz)"
                for device in devices
                if (channels := device.channels(side))
            }
            editor.offer({None: "default", **choices})

    def _present(self) -> None:
        source, settings, files = self._plan.source, self._plan.settings, self._plan.files
        self.source.title.setText(names.SOURCES[source])
        common = (*_COMMON_SOURCE_KEYS, *_COMMON_FILTER_KEYS, *(_EXACT_KEYS if settings.mu else ()))
        for form in (self.source, self.filters):
            form.present(source, settings, common, set(idle_settings(settings)))
        self.rescan.setVisible(source == "live")
        self._file_row.setVisible(source == "replay")
        self.swap.setEnabled(bool(files))
        self.file_names.setText(self._describe(files))
        self.file_names.setToolTip("\n".join(map(str, files)))

    def _describe(self, files: Sequence[Path]) -> str:
        roles = ("Reference", "Microphone") if len(files) == 2 else ("File",)
        shorten = self.fontMetrics().elidedText
        lines = [
            f"{role}: {shorten(file.name, Qt.TextElideMode.ElideMiddle, _FILE_NAME_PX)}"
            for role, file in zip(roles, files, strict=False)
        ]
        return "\n".join(lines) or "No file yet."
