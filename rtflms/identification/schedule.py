"""When the slow work is due. Each job comes less often as the estimate gets older and surer."""

from dataclasses import dataclass


@dataclass
class Job:
    """Times are in seconds of active reference since the steady estimate began."""

    share: float
    """The wait after each turn, as a share of the age by then."""
    longest_s: float
    due_s: float = 0.0
    done_s: float = 0.0

    def done(self, age_s: float, haste: float = 1.0) -> None:
        """The job has just been done. With a haste of 2 it comes again in half the usual time."""
        self.done_s, self.due_s = age_s, age_s + min(self.share * age_s, self.longest_s) / haste


class Schedule:
    """The jobs of one steady estimate."""

    def __init__(self, filter_s: float) -> None:
        # With much less audio than taps, a solve would be no better than the trackers.
        self.refit = Job(1.2, 4.0, due_s=0.6 * filter_s)
        self.survey = Job(1.3, 12.0, due_s=0.25)
        self.choice = Job(2.0, 10.0)
        """Choosing the feature and the penalty anew."""
