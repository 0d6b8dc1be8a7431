"""A sample-by-sample filter of the LMS family, fed by the aligner."""

import numpy as np

from ..dsp.signals import smoothed, stretch
from ..filters.adaptive import Diverged
from ..filters.family import create
from ..settings import FilterSettings
from .aligner import Aligner
from .auto import Auto
from .result import Samples

# The reference is up to level once its power over this long reaches this share of the most.
_LEVEL_S, _UP_TO_LEVEL = 0.01, 0.1


class SampleWise:
    """Keeps its taps on the path as `auto` moves the window, and follows its slips and drift."""

    def __init__(
        self,
        name: str,
        settings: FilterSettings,
        aligner: Aligner,
        auto: Auto,
        show_divergence: bool,
    ) -> None:
        self.diverged: str | None = None
        self._name, self._aligner, self._auto = name, aligner, auto
        self._show_divergence = show_divergence
        self._settings = settings
        self._onset = self._find_onset() if settings.mu is None else 0
        self._rebuild(np.zeros(0, np.float32))

    def _find_onset(self) -> int:
        """Where the reference comes up to level. A normalised step before it fits noise."""
        start = self._auto.position
        if start >= self._auto.found_at:
            return 0
        x = self._aligner.current(start, self._auto.found_at)
        level = smoothed(x * x, self._aligner.samples(_LEVEL_S))
        return start + int(np.argmax(level >= _UP_TO_LEVEL * level.max()))

    def configure(self, settings: FilterSettings) -> None:
        """Go on from today's taps under these settings."""
        self._settings, self.diverged = settings, None
        self._rebuild(self.weights)

    def _rebuild(self, weights: Samples) -> None:
        taps = self._auto.tracker.taps
        self._filter = create(self._name, self._settings, taps, self._aligner.samplerate)
        self._filter.weights = stretch(weights, 0, taps)
        self._moved, self._revision = self._auto.moved, -1

    @property
    def weights(self) -> Samples:
        """The taps, in `auto`'s window."""
        shift = self._auto.moved - self._moved
        return stretch(self._filter.weights, shift, shift + self._auto.tracker.taps)

    def run(self, start: int, stop: int, microphone_dc: float, learn: bool) -> Samples:
        """The residual from `start` to `stop`."""
        aligner, auto = self._aligner, self._auto
        d = aligner.microphone.read(start, stop)
        if self.diverged:
            return d.copy()
        if (self._moved, self._filter.taps) != (auto.moved, auto.tracker.taps):
            self._rebuild(self.weights)
        if self._revision != auto.revision:
            self._filter.set_history(aligner.current(start - self._filter.taps, start))
            self._revision = auto.revision
        if start < self._onset < stop:
            spans = (start, self._onset), (self._onset, stop)
            return np.concatenate([self.run(*span, microphone_dc, learn) for span in spans])
        self._filter.frozen = auto.frozen or not learn or start < self._onset
        dc = np.float32(microphone_dc)
        try:
            return self._filter.process(aligner.current(start, stop), d - dc) + dc
        except Diverged as error:
            if not self._show_divergence:
                raise
            self.diverged = str(error)
            self._filter.reset()
            return np.r_[error.errors, d[len(error.errors) :]]
