"""What some taps leave of the microphone, block by block."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from .tones import weighted_spectrum


@dataclass(frozen=True)
class Residual:
    """What some taps leave, less its DC offset, its steady tones and its clicks."""

    taps: Samples
    y: Samples
    """Their prediction."""
    e: Samples
    powers: Samples
    """In each block."""
    holes: NDArray[np.intp]
    """The samples that were cleared, and have no weight."""
    toneless: Samples | None
    """Its spectrum under the weights of those powers, if tones were sought in it in vain."""

    @property
    def cleaned(self) -> Samples:
        """The microphone less the same."""
        return self.y + self.e

    def spectrum(self, weights: Samples) -> Samples:
        return weighted_spectrum(self.e, weights) if self.toneless is None else self.toneless


@kernel
def subtract(d: Samples, y: Samples, e: Samples, means: Samples) -> None:
    """Fill in `e` = `d` - `y`, and the mean of each of its blocks."""
    for block in range(len(e)):
        total = np.float32(0)
        for n in range(e.shape[1]):
            e[block, n] = d[block, n] - y[block, n]
            total += e[block, n]
        means[block] = total / e.shape[1]


@kernel
def level(e: Samples, offset: float, heard: NDArray[np.bool_], count: int, powers: Samples) -> None:
    """Take an offset out of the first `count` samples where heard, and clear the others.

    `powers` gets each block's.
    """
    for block in range(len(e)):
        total, kept = np.float32(0), heard[block] * min(count - block * e.shape[1], e.shape[1])
        for n in range(e.shape[1]):
            e[block, n] = e[block, n] - np.float32(offset) if n < kept else np.float32(0)
            total += e[block, n] * e[block, n]
        powers[block] = total / e.shape[1]
