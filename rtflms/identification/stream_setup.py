"""What holds for every microphone of a stream."""

from dataclasses import dataclass

from ..filters.features import Feature
from ..settings import FilterSettings
from .solver_thread import SolverThread
from .solving.job import Request


@dataclass(frozen=True)
class Timing:
    """How the work is spread over the calls."""

    solver: SolverThread
    longest_hop: int | None = None
    """Given, the schedule is even: solves run beside the audio, and none of it is held back."""
    latency: int | None = None
    """Given, a residual is final once this many more samples have come in."""

    @property
    def even(self) -> bool:
        return self.longest_hop is not None


@dataclass(frozen=True)
class Setup:
    settings: FilterSettings
    request: Request
    feature: Feature | None
    timing: Timing
    show_divergence: bool
    frozen: bool = False
