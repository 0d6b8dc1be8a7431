"""The filter that reads a signal between its samples."""

from typing import NamedTuple

import numpy as np

from .arrays import Samples


class Sinc(NamedTuple):
    """An interpolation filter: a sinc under a Kaiser window."""

    reach: int
    """Samples used on each side of a position."""
    cutoff: float
    """As a share of the Nyquist frequency."""
    kaiser_beta: float

    def weights(self, fraction: float | Samples) -> Samples:
        """Those of samples 1 - reach to reach, for the position `fraction` after sample 0."""
        distance = np.arange(1 - self.reach, self.reach + 1) - fraction
        window = np.i0(self.kaiser_beta * np.sqrt(np.maximum(1 - (distance / self.reach) ** 2, 0)))
        return self.cutoff * np.sinc(self.cutoff * distance) * window / np.i0(self.kaiser_beta)


FULL_BAND = Sinc(32, cutoff=1.0, kaiser_beta=8.5)
"""Its error is under -80 dB up to 0.91 of the Nyquist frequency."""
