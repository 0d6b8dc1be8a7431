"""Learning curves averaged over many trials: the papers' figures, or a user's own study."""

from .ensemble import Curve, run
from .outcome import Outcome, study
from .panel import Panel, load, names

__all__ = ["Curve", "Outcome", "Panel", "load", "names", "run", "study"]
