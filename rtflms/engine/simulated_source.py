"""The simulator as a source."""

import numpy as np

from ..analysis import Response
from ..audio.block import Block
from ..files.paths import load_path
from ..files.stimuli import load_stimulus
from ..settings import Settings
from ..simulation.simulator import Simulator
from .source import AudioSource, Notify, frames_wanted, warn_if_limited


class SimulatedSource(AudioSource):
    """Plays the stimulus through a known path."""

    def __init__(self, settings: Settings, notify: Notify) -> None:
        path = load_path(settings.path, settings.samplerate)
        self.samplerate = path.samplerate
        self.total_frames = self._end = frames_wanted(settings, self.samplerate)
        self._settings = settings
        self._notify = notify
        self._stimulus = load_stimulus(settings, self.samplerate)
        self._simulator = Simulator(settings, self._stimulus, path)
        self._truth = self._simulator.true_path(0)
        warn_if_limited(self._stimulus, settings.level, notify)

    def read(self, most: int) -> Block | None:
        if self._end is None:
            return self._simulator.read(most)
        left = self._end - self._simulator.position
        return self._simulator.read(min(most, left)) if left else None

    def configure(self, settings: Settings) -> None:
        same_path = settings.path == self._settings.path
        path = None if same_path else load_path(settings.path, self.samplerate)
        self._simulator.configure(settings, path)
        if settings.level != self._settings.level:
            warn_if_limited(self._stimulus, settings.level, self._notify)
        self._settings = settings

    def stop(self) -> None:
        self._end = self._simulator.position

    def true_path(self, frame: int) -> Response:
        path = self._simulator.true_path(frame)
        # A window redraws only what is a new object.
        if path.offset != self._truth.offset or not np.array_equal(path.taps, self._truth.taps):
            self._truth = path
        return self._truth
