"""One loudspeaker's part of an estimate."""

from dataclasses import dataclass
from functools import cached_property

from ..dsp.arrays import Samples
from .estimators.penalty import Penalised, penalise
from .estimators.tap_noise import TapNoise


@dataclass(frozen=True)
class PathEstimate:
    taps: Samples
    """From least squares. They fill the estimate's window."""
    noise: TapNoise
    """Their own, which is large where another loudspeaker plays the same."""
    noise_alone: TapNoise
    """The same if the other paths were known. A change within it leaves the prediction whole."""
    peak: int
    """The lag of the largest tap."""
    lags: range
    """Those that stand above the noise, or with none the whole window."""
    heard: bool
    """False where the loudspeaker does not reach this microphone."""
    frame: int
    thorough: bool = True
    """Whether every penalty is worth trying."""

    @cached_property
    def penalised(self) -> Penalised:
        return penalise(self.taps, self.noise_alone, self.frame, self.thorough and self.heard)
