"""Compiling new filter settings beside a live run, which cannot pause for it."""

import threading

from ..settings import Settings
from .commands import Request
from .monitor import prepared_identifier


class Rehearsal:
    """Prepares a spare identifier. After that the real one takes the same settings at once."""

    def __init__(self, request: Request, settings: Settings, samplerate: int) -> None:
        self.request = request
        self.done = False
        self._settings = settings
        self._error: Exception | None = None
        threading.Thread(
            target=self._prepare, args=(samplerate,), name="rtflms compiler", daemon=True
        ).start()

    def outcome(self) -> Settings:
        """Once done: the settings, or the error that they gave."""
        if self._error:
            raise self._error
        return self._settings

    def _prepare(self, samplerate: int) -> None:
        try:
            prepared_identifier(self._settings, samplerate)
        except Exception as error:
            self._error = error
        self.done = True
