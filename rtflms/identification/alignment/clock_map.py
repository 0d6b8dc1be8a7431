"""How the microphone's clock runs against the reference's."""

import math
from dataclasses import dataclass, replace

# A drift with this standard error moves the lag by a hundredth of a sample in a second at 48 kHz.
_KNOWN = 0.2e-6


@dataclass(frozen=True)
class ClockMap:
    """The lag by which the reference is delayed at every sample: a line, with a step at each slip.

    It is zero until drift or a slip is found. The path's own delay is not part of it: taps are
    numbered by their lag behind the reference that this map has aligned.
    """

    origin: float = 0.0
    """The lag at sample 0, on today's line."""
    slope: float = 0.0
    """Samples of lag gained per sample."""
    slips: tuple[tuple[int, float], ...] = ()
    """Each one's sample and size, oldest first. The line includes them all."""
    slope_error: float = math.inf
    """The standard error of the slope."""
    marked: bool = False
    """Whether timing marks have measured the slope."""

    def lag(self, at: float) -> float:
        """The lag at one moment, on today's line."""
        return self.origin + self.slope * at

    @property
    def exact(self) -> bool:
        """True while the reference is passed through with no resampling."""
        return not self.slope and self.origin.is_integer()

    @property
    def line(self) -> "ClockMap":
        """Without how well it is known, in which microphones on one clock differ."""
        return ClockMap(self.origin, self.slope, self.slips)

    @property
    def is_known(self) -> bool:
        """Whether more audio need not be kept open for the drift's sake."""
        return self.slope_error < _KNOWN

    @property
    def drift_ppm(self) -> float:
        """Positive when the delay grows."""
        return self.slope / (1 - self.slope) * 1e6

    @property
    def current(self) -> "ClockMap":
        """Today's line, as if it had always held."""
        return ClockMap(self.origin, self.slope)

    def through(self, at: float, lag: float, slope: float) -> "ClockMap":
        """With a line that passes through `lag` at `at`, looking back too."""
        return replace(self, origin=float(lag - slope * at), slope=float(slope))

    def amended(self, samples: float) -> "ClockMap":
        """With the last slip later by this much."""
        *kept, (at, size) = self.slips
        return replace(self, origin=self.origin + samples, slips=(*kept, (at, size + samples)))

    def slipped(self, at: int, samples: float, forget_before: int) -> "ClockMap":
        """With a jump to a later lag at this sample."""
        kept = tuple(slip for slip in self.slips if forget_before < slip[0] < at)
        return replace(self, origin=self.origin + samples, slips=(*kept, (at, samples)))
