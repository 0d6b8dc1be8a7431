"""The simulator as a source."""

from itertools import chain

import numpy as np

from ..analysis import Response
from ..audio.block import Block
from ..errors import InputError
from ..files.paths import load_scene
from ..files.stimuli import choose_signals, load_stimulus, missed_turns
from ..settings import Settings
from ..simulation.paths import Scene, layout_of
from ..simulation.simulator import Simulator
from .source import AudioSource, Notify, frames_wanted, warn_if_limited


class SimulatedSource(AudioSource):
    """Plays the stimulus through known paths."""

    def __init__(self, settings: Settings, notify: Notify) -> None:
        scene = load_scene(settings.path, settings.samplerate)
        self.samplerate, self.layout = scene[0][0].samplerate, layout_of(settings.path)
        self.total_frames = self._end = frames_wanted(settings, self.samplerate)
        self._settings = settings
        self._notify = notify
        signals = choose_signals(settings, len(self.layout.loudspeakers), notify)
        self._stimulus = load_stimulus(settings, self.samplerate, signals)
        self._simulator = Simulator(settings, self._stimulus, scene)
        self._truth = self._simulator.true_paths(0)
        if warning := missed_turns(settings, self.samplerate, len(signals)):
            notify(warning)
        warn_if_limited(self._stimulus, settings.level, notify)

    def read(self, most: int) -> Block | None:
        if self._end is None:
            return self._simulator.read(most)
        left = self._end - self._simulator.position
        return self._simulator.read(min(most, left)) if left else None

    def configure(self, settings: Settings) -> None:
        if layout_of(settings.path) != self.layout:
            raise InputError(
                f"Start a new run for {settings.path}: it has other loudspeakers or microphones."
            )
        same_path = settings.path == self._settings.path
        scene = None if same_path else load_scene(settings.path, self.samplerate)
        self._simulator.configure(settings, scene)
        if settings.level != self._settings.level:
            warn_if_limited(self._stimulus, settings.level, self._notify)
        self._settings = settings

    def stop(self) -> None:
        self._end = self._simulator.position

    def true_paths(self, frame: int) -> Scene:
        scene = self._simulator.true_paths(frame)
        # A window redraws only what is a new object.
        if not all(map(_is_same, chain(*scene), chain(*self._truth))):
            self._truth = scene
        return self._truth


def _is_same(path: Response, other: Response) -> bool:
    return path.offset == other.offset and np.array_equal(path.taps, other.taps)
