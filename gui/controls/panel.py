"""The column of controls: the source's settings above the filters'."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from rtflms.audio.device_choice import distinct, host_apis, of_host_api
from rtflms.audio.devices import SIDES, Device
from rtflms.audio.portaudio import enable_asio_if_named
from rtflms.errors import DeviceError
from rtflms.settings import FILTER_KEYS, idle_settings

from .. import names
from ..plan import Plan
from ..widgets import GAP, label
from .editors import ChoiceEditor
from .form import FIELDS, Form

_ROUTING = ("output", "output_channel", "input", "input_channel", "reference_channel")
_SIGNAL = ("stimulus", "level", "samplerate")
_SCENE = ("snr", "talker", "delay", "drift", "speed")
_COMMON_SOURCE_KEYS = ("path", *_ROUTING, *_SIGNAL, *_SCENE)
_COMMON_FILTER_KEYS = ("algorithm", "compare", "taps", "feature", "step", "mu")
_EXACT_KEYS = ("alpha", "lam", "beta")
"""The papers' constants, which come into view with their step μ."""
_BASELINE_KEYS = ("order", "forgetting")
"""These come into view with the algorithms that read them."""
_FILE_NAME_PX = 150
# Its devices are looked for only once it has been chosen.
_UNLISTED_HOST_APIS = ["ASIO"] if sys.platform == "win32" else []


def _button(text: str, tip: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    return button


class Panel(QWidget):
    """Shows a `Plan`, and edits it."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan
        self._devices: list[Device] = []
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
            form.edited.connect(self._edit)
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

    def offer_devices(self, devices: Sequence[Device]) -> None:
        """Fill the lists of host APIs, inputs and outputs."""
        self._devices = list(devices)
        self._list_devices()

    def _list_devices(self) -> None:
        every_api = [*host_apis(self._devices), *_UNLISTED_HOST_APIS]
        self._offer("host_api", {name: name for name in every_api})
        try:
            devices = of_host_api(self._devices, self._plan.settings.host_api)
        except DeviceError:  # Starting says why.
            devices = []
        for side in SIDES:
            texts = {
                one.label: f"{one.label} ({one.channels(side)} ch, {one.default_samplerate} Hz)"
                for one in distinct(devices, side)
            }
            self._offer(side, texts)

    def _offer(self, key: str, choices: dict[str, str]) -> None:
        editor = self.editors[key]
        assert isinstance(editor, ChoiceEditor)
        editor.offer({None: "default", **choices})

    def _edit(self, key: str, value: Any) -> None:
        if key != "host_api":
            self._plan.edit(key, value)
        elif value != self._plan.settings.host_api:
            # The devices that were chosen belong to the API that is being left.
            self._plan.adopt(replace(self._plan.settings, host_api=value, input=None, output=None))
            if value in _UNLISTED_HOST_APIS:
                self.rescan.click()

    def _present(self) -> None:
        source, settings, files = self._plan.source, self._plan.settings, self._plan.files
        enable_asio_if_named(settings.host_api, settings.input, settings.output)
        self._list_devices()
        self.source.title.setText(names.SOURCES[source])
        idle = set(idle_settings(settings))
        exact = _EXACT_KEYS if settings.mu or settings.forgetting else ()
        own = (key for key in _BASELINE_KEYS if key not in idle)
        common = (*_COMMON_SOURCE_KEYS, *_COMMON_FILTER_KEYS, *exact, *own)
        for form in (self.source, self.filters):
            form.present(source, settings, common, idle)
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
