"""What every estimator offers, and how one is kept on the path."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import stretch
from ..alignment.audio import Audio
from ..alignment.clock_map import ClockMap


class Estimator(Protocol):
    """Predicts the microphone from a reference that is aligned to its first tap.

    With several loudspeakers, the reference and the weights have a row for each.
    """

    frozen: bool
    """While True it predicts and does not learn."""

    @property
    def weights(self) -> Samples: ...

    @weights.setter
    def weights(self, taps: Samples) -> None: ...

    def set_history(self, x: Samples, /) -> None:
        """Replace the past of the reference, given oldest first."""

    def process(self, x: Samples, d: Samples, /) -> Samples:
        """The residual of one block."""


@dataclass(frozen=True)
class Alignment:
    """The lags that the filters hold, and the clock that they count on."""

    clock: ClockMap
    lags: range


E = TypeVar("E", bound=Estimator)


class Aligned(Generic[E]):
    """Feeds an estimator, and keeps its taps on the path when the alignment changes."""

    def __init__(self, make: Callable[[int], E], alignment: Alignment) -> None:
        """`make` builds the estimator, given a number of taps."""
        self.estimator, self.alignment = make(len(alignment.lags)), alignment
        self._make, self._loaded = make, False

    @property
    def weights(self) -> Samples:
        """With a row for each loudspeaker, even if there is only one."""
        return np.atleast_2d(self.estimator.weights)

    @weights.setter
    def weights(self, taps: Samples) -> None:
        self.estimator.weights = _rows(taps)

    def follow(
        self,
        alignment: Alignment,
        make: Callable[[int], E] | None = None,
        taps: Samples | None = None,
    ) -> None:
        """Go on with another alignment or kind of estimator, from these taps or else today's."""
        old, new = self.alignment.lags, alignment.lags
        if make or new != old:
            if taps is None:
                taps = stretch(self.weights, new.start - old.start, new.stop - old.start)
            self._make = make or self._make
            self.estimator = self._make(len(new))
            self.weights = taps
        self._loaded &= not make and alignment == self.alignment
        self.alignment = alignment

    def process(self, audio: Audio, start: int, d: Samples, history_length: int) -> Samples:
        """The residual of the microphone `d`, which begins at the sample `start`."""
        clock, first = self.alignment.clock, start - self.alignment.lags.start
        if not self._loaded:
            self.estimator.set_history(
                _rows(audio.references(clock, first - history_length, first))
            )
            self._loaded = True
        return self.estimator.process(_rows(audio.references(clock, first, first + len(d))), d)


def _rows(values: Samples) -> Samples:
    return values[0] if len(values) == 1 else values
