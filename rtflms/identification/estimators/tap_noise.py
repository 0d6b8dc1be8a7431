"""How much noise least squares has left in the taps, at each frequency."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import regridded
from ...dsp.spectrogram import Window, cell_power
from ...dsp.statistics import energy, mean


@dataclass(frozen=True)
class TapNoise:
    """Spectra on one grid. The mean of `variance` is the variance of one tap."""

    variance: Samples
    precision: Samples
    """The information in the audio and in the prior together."""
    ridge: Samples
    """The prior's part of that."""
    prior: float
    """The variance of a tap where nothing is known."""
    _frames: dict[tuple[int, Window], Samples] = field(default_factory=dict)

    @property
    def per_tap(self) -> float:
        return mean(self.variance)

    @cached_property
    def with_bias(self) -> "TapNoise":
        """With the prior's variance added wherever the ridge has had its way.

        The edge of an excited band rings on through all the taps, and that is no arrival.
        """
        bias = (self.ridge / self.precision) ** 2 * np.float32(self.prior)
        return TapNoise(self.variance + bias, self.precision, self.ridge, self.prior)

    def in_frames(self, size: int, window: Window) -> Samples:
        """The power that a bin of a frame of taps can have with no path in it.

        That is the noise, what other bins' noise leaks through the window, and in a bin that was
        never excited the prior's variance.
        """
        if (size, window) not in self._frames:
            noise = cell_power(self.variance, size, window)
            precision, ridge = (regridded(v, len(noise)) for v in (self.precision, self.ridge))
            unexcited = energy(window(size)) * (ridge / precision) ** 2 * self.prior
            self._frames[size, window] = (noise + unexcited).astype(np.float32)
        return self._frames[size, window]
