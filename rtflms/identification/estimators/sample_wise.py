"""Any algorithm but `auto`, on the path that `auto` has found."""

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import smoothed
from ...filters.adaptive import Diverged
from ...filters.block_filter import BlockFilter
from ...filters.features import Feature
from ...settings import FilterSettings
from ..alignment.audio import Audio
from .factory import Filter, build
from .protocol import Aligned, Alignment

# The reference is up to level once its power over this long reaches this share of the most.
_LEVEL_S, _UP_TO_LEVEL = 0.01, 0.1


class SampleWise:
    """Runs from `start` on. The audio may already be known some way past that."""

    def __init__(
        self,
        name: str,
        settings: FilterSettings,
        feature: Feature | None,
        audio: Audio,
        alignment: Alignment,
        start: int,
        show_divergence: bool,
    ) -> None:
        self.diverged: str | None = None
        self._name, self._samplerate, self._inputs = name, audio.samplerate, audio.loudspeakers
        self._settings, self._feature = settings, feature
        self._last: Filter | None = None
        self.aligned = Aligned(self._make, alignment)
        self._show_divergence = show_divergence
        self._onset = _onset(audio, alignment, start) if not settings.is_exact(name) else 0

    def learned_feature(self, row: int) -> Feature | None:
        """F for the path from one loudspeaker, if the filter learns it."""
        return self._last.learned_features[row] if isinstance(self._last, BlockFilter) else None

    def _make(self, taps: int) -> Filter:
        new = build(
            self._name,
            self._settings,
            taps,
            self._samplerate,
            parsed=self._feature,
            inputs=self._inputs,
        )
        if isinstance(new, BlockFilter) and isinstance(self._last, BlockFilter):
            new.resume(self._last)
        self._last = new
        return new

    def configure(
        self, settings: FilterSettings, feature: Feature | None, alignment: Alignment
    ) -> None:
        """Go on from today's taps under these settings."""
        self.diverged, self._settings, self._feature = None, settings, feature
        self.aligned.follow(alignment, self._make)

    def run(self, audio: Audio, start: int, stop: int, dc: float, learn: bool) -> Samples:
        """The residual from `start` to `stop`, for a microphone with this DC offset."""
        d, estimator = audio.microphone(start, stop), self.aligned.estimator
        if self.diverged:
            return d.copy()
        if start < self._onset < stop:
            spans = (start, self._onset), (self._onset, stop)
            return np.concatenate([self.run(audio, *span, dc, learn) for span in spans])
        estimator.frozen = not learn or start < self._onset
        offset = np.float32(dc)
        try:
            return self.aligned.process(audio, start, d - offset, estimator.history_length) + offset
        except Diverged as error:
            if not self._show_divergence:
                raise
            self.diverged = str(error)
            estimator.reset()
            return np.r_[error.errors, d[len(error.errors) :]]


def _onset(audio: Audio, alignment: Alignment, start: int) -> int:
    """Where the reference comes up to level. A normalised step before that would fit noise."""
    if start >= audio.known.stop:
        return 0
    first = alignment.lags.start
    x = audio.references(alignment.clock, start - first, audio.known.stop - first)
    level = smoothed((x * x).sum(axis=0), audio.samples(_LEVEL_S))
    return start + int(np.argmax(level >= _UP_TO_LEVEL * level.max()))
