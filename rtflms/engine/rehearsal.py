"""Compiling new filter settings beside a live run, which cannot pause for it."""

import threading

from ..identification import Identifier
from ..settings import Settings
from .commands import Request


class Rehearsal:
    """Prepares settings on a thread of its own. After that the identifier takes them at once."""

    def __init__(self, request: Request, settings: Settings, identifier: Identifier) -> None:
        self.request = request
        self.done = False
        self._settings = settings
        self._error: Exception | None = None
        threading.Thread(
            target=self._prepare, args=(identifier,), name="rtflms compiler", daemon=True
        ).start()

    def outcome(self) -> Settings:
        """Once done: the settings, or the error that they gave."""
        if self._error:
            raise self._error
        return self._settings

    def _prepare(self, identifier: Identifier) -> None:
        try:
            identifier.prepare(self._settings)
        except Exception as error:
            self._error = error
        self.done = True
