"""A window on the taps, which keeps the direct sound and leaves out the room."""

import math
from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import Samples
from ..errors import InputError

TAPER = 0.1
"""The share of a gate that fades out, unless another is given."""
# The arrival follows close on a gate's start, so the fade in lasts no longer than this.
_LONGEST_RISE_MS = 0.25


@dataclass(frozen=True)
class Gate:
    """Flat between two lags, apart from a half Hann window inside each end."""

    start_ms: float
    stop_ms: float
    taper: float = TAPER

    def __post_init__(self) -> None:
        if not 0 < self.stop_ms - self.start_ms < math.inf:
            raise InputError(
                f"A gate must end after it starts, not run from {self.start_ms:g} to "
                f"{self.stop_ms:g} ms."
            )
        if not 0 < self.taper <= 1:
            raise InputError(f"A gate's taper is a share above 0 and up to 1, not {self.taper:g}.")

    def weights(self, lags_ms: Samples) -> Samples:
        """From 0 to 1."""
        fall_ms = self.taper * (self.stop_ms - self.start_ms)
        rise = (lags_ms - self.start_ms) / min(fall_ms, _LONGEST_RISE_MS)
        inside = np.minimum(rise, (self.stop_ms - lags_ms) / fall_ms)
        return np.sin(np.pi / 2 * inside.clip(0, 1)) ** 2

    def lowest_hz(self, arrival_ms: float) -> float:
        """The frequency of which one period fits between the arrival and the gate's end."""
        inside = self.start_ms < arrival_ms < self.stop_ms
        return 1000 / (self.stop_ms - (arrival_ms if inside else self.start_ms))
