"""What least squares has learned, and how well."""

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.signals import TINY, energy, mean
from .result import Samples

# The prior on each tap is this many times wider than the two signals' levels suggest.
_PRIOR_WIDTH = 4.0


@dataclass(frozen=True)
class Memory:
    """What past audio says about the taps."""

    taps: Samples
    information: Samples
    """At each frequency, the weighted energy of the reference."""
    scatter: Samples
    """At each frequency, the variance that noise gave to the gradient."""
    energies: Samples
    """The reference's and the microphone's, which set the prior."""
    gradient: Samples
    """What the last iteration left."""

    @property
    def ridge(self) -> float:
        """The information in the prior, which keeps unexcited frequencies at zero."""
        reference, microphone = self.energies.tolist()
        return len(self.taps) / _PRIOR_WIDTH * (reference / (microphone + TINY) + 1e-24)

    def faded(self, share: float) -> "Memory":
        """The same taps, held less firmly."""
        return replace(
            self,
            information=self.information * np.float32(share),
            scatter=self.scatter * np.float32(share),
            gradient=self.gradient * np.float32(share),
        )

    def variance(self) -> Samples:
        """The spectrum of the taps' error. Its mean is the variance of one tap."""
        firmness = self.information + np.float32(self.ridge)
        return self.scatter / firmness / firmness


@dataclass(frozen=True)
class Fit:
    """The outcome of one solve."""

    memory: Memory
    """The old memory and the new audio together."""
    residual: Samples
    stop: int
    """Where the residual ends."""
    surprise: float
    """How hard the new audio pulled on the old taps, over what noise alone would do."""
    noise: float
    """The typical residual power."""
    level: float
    """The microphone's power."""

    def error_since(self, start: int) -> float:
        """The residual's power from `start` on."""
        residual = self.residual[-max(self.stop - start, 1) :]
        return energy(residual - mean(residual)) / len(residual)
