"""What `auto` knows of the path at one moment."""

from dataclasses import dataclass
from functools import cached_property

from .arrivals import Arrivals, find_arrivals
from .fit import Fit
from .penalty import Penalised, penalise
from .result import Samples


@dataclass(frozen=True)
class Estimate:
    """Taps on the aligner's clock, and the fit behind them if there has been one."""

    penalised: Penalised
    unpenalised: Samples
    fit: Fit | None = None

    @classmethod
    def of(cls, fit: Fit, like: Penalised | None = None) -> "Estimate":
        """With the best penalty, or else with the one that was chosen for `like`."""
        penalised = like.again(fit.memory) if like else penalise(fit.memory)
        return cls(penalised, fit.memory.taps, fit)

    @classmethod
    def plain(cls, taps: Samples, fit: Fit | None = None) -> "Estimate":
        """Taps that have met no penalty."""
        return cls(Penalised(taps), taps, fit)

    @cached_property
    def arrivals(self) -> Arrivals | None:
        return find_arrivals(self.fit.memory) if self.fit else None


@dataclass
class Events:
    """What has happened to the path during the run."""

    slips: int = 0
    changes: int = 0
    unsteadiness: float = 0.0
    """Lately, the steady estimate's error on audio that it has seen, over a tracker's."""
    missed: float = 0.0
    """The share of the path's energy that lies outside the filter."""
    needed_taps: int = 0

    def note_fit(self, unsteadiness: float) -> None:
        """One fit cannot decide alone, since a click or a gap may have spoilt it."""
        self.unsteadiness += 0.3 * (min(unsteadiness, 4.0) - self.unsteadiness)
