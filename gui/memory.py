"""What the window remembers from one start to the next: its layout, devices and calibrations."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

from rtflms.errors import InputError
from rtflms.files import presets
from rtflms.settings import Settings, spelt

DEVICE_SETTINGS = (
    "input",
    "output",
    "host_api",
    "input_channel",
    "output_channel",
    "reference_channel",
    "samplerate",
    "blocksize",
)
"""The level is left out on purpose: every start is at the quiet default."""


def user_store() -> QSettings:
    """The file in the user's configuration folder."""
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "rtflms", "window")


class Memory:
    """Reads and writes one store. With none it remembers nothing."""

    def __init__(self, store: QSettings | None = None) -> None:
        self._store = store

    @property
    def folder(self) -> Path | None:
        """Where the store lies."""
        return None if self._store is None else Path(self._store.fileName()).parent

    def recall(self, key: str, default: Any) -> Any:
        """The stored value, as the type of `default`."""
        if self._store is None:
            return default
        value = self._store.value(key, default, type(default))
        return value if isinstance(value, type(default)) else default

    def keep(self, key: str, value: Any) -> None:
        if self._store is not None:
            self._store.setValue(key, value)

    def recall_devices(self) -> Settings:
        """The default settings, with the devices and channels that were last in use."""
        stored = {key: self.recall(f"devices/{key}", "") for key in DEVICE_SETTINGS}
        try:
            values = {key: text for key, text in stored.items() if text}
            return presets.update(Settings(), **values)
        except InputError:
            return Settings()

    def keep_devices(self, settings: Settings) -> None:
        for key in DEVICE_SETTINGS:
            value = getattr(settings, key)
            value = spelt(value) if isinstance(value, tuple) else value
            self.keep(f"devices/{key}", "" if value is None else str(value))
