"""What the user has chosen to run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from rtflms.errors import InputError
from rtflms.files import presets
from rtflms.settings import Settings, Source


class Plan(QObject):
    """The source, its settings and its files.

    Each source keeps settings of its own, so that the short filters and the level of a simulation
    never carry over to a real room.
    """

    changed = Signal()
    refused = Signal(str)

    def __init__(
        self, source: Source, settings: Settings, files: Sequence[Path], card: Settings
    ) -> None:
        """`card` is what the sound card starts from when it is not the first source."""
        super().__init__()
        self.source = source
        self.files = tuple(files)
        self.settings_of: dict[Source, Settings] = {
            "live": card,
            "simulate": Settings(),
            "replay": Settings(),
            source: settings,
        }

    @property
    def settings(self) -> Settings:
        return self.settings_of[self.source]

    def choose(self, source: Source) -> None:
        self.source = source
        self.changed.emit()

    def adopt(self, settings: Settings) -> None:
        self.settings_of[self.source] = settings
        self.changed.emit()

    def replay(self, files: Sequence[Path], settings: Settings) -> None:
        self.source, self.files = "replay", tuple(files)
        self.adopt(settings)

    def edit(self, key: str, value: Any) -> None:
        """Change one setting. A value that is not allowed changes nothing, and is reported."""
        values = {key: value}
        if key == "algorithm" and value in self.settings.compare:
            # Promoting one of the compared filters keeps the same ones running.
            values["compare"] = tuple(name for name in self.settings.algorithms if name != value)
        try:
            self.adopt(presets.update(self.settings, **values))
        except InputError as error:
            self.refused.emit(str(error))
            self.changed.emit()

    def swap(self) -> None:
        """Exchange the reference and the microphone of a replay."""
        reference, microphone = self.settings.reference_channel, self.settings.input_channel
        if len(self.files) == 1 and not (reference or microphone):
            reference = 1  # The side that is not named takes the other channels.
        swapped = presets.update(
            self.settings, reference_channel=microphone, input_channel=reference
        )
        self.replay(self.files[::-1], swapped)
