"""What the filters' errors say of the steady estimate, as a pure function of their powers."""

from enum import Enum
from typing import NamedTuple

# The error is disturbed at this many times the usual. The prediction is wrong, which no talker
# can make it, when the error has this many times the microphone's power.
_DISTURBED, _WRONG = 4.0, 1.25
# The path is moving when a tracker has had under this share of the steady estimate's error.
_MOVING = 0.5
# Errors under this share of the echo, -70 dB, are rounding or the resampler's.
_EXACT = 1e-7
# The usual error follows a steady one this quickly, and grows by a factor of e in a second of
# disturbance, so that lasting trouble becomes usual.
_USUAL_S = 0.3


class State(Enum):
    QUIET = "too little echo is expected for the error to say anything"
    STEADY = "the error is as usual"
    DISTURBED = "a talker, a small slip, a small change, or frequencies that are new"
    CHANGED = "the error is raised, and a tracker has taken it away"
    MOVING = "the error is as usual, but a tracker does far better"
    WRONG = "the prediction is worse than none"

    @property
    def raised(self) -> bool:
        """Whether the error is well above the usual."""
        return self in (State.DISTURBED, State.CHANGED, State.WRONG)


class Powers(NamedTuple):
    """Mean powers over a stretch of audio."""

    reference: float
    microphone: float
    predicted: float
    output: float
    """Of the residual that was given out."""
    error: float
    """Of the steady estimate's own residual."""
    trackers: tuple[float, ...]

    @classmethod
    def of(cls, values: list[float]) -> "Powers":
        reference, microphone, predicted, output, error, *trackers = values
        return cls(reference, microphone, predicted, output, error, tuple(trackers))


class Usual(NamedTuple):
    """The error to be expected: the noise, and a share of the predicted echo."""

    noise: float
    share: float = 1.0

    def error(self, powers: Powers) -> float:
        return self.noise + (self.share + _EXACT) * powers.predicted

    def after(self, powers: Powers, state: State, seconds: float) -> "Usual":
        """Having seen this much more audio."""
        if state is State.QUIET:
            return self
        if state.raised:
            return Usual(self.noise, min(self.share * (1 + seconds), 1.0))
        share = max(powers.error - self.noise, 0.1 * self.noise) / powers.predicted + _EXACT
        step = min(seconds / _USUAL_S, 1)
        return Usual(self.noise, min(self.share ** (1 - step) * share**step, 1.0))


def classify(now: Powers, lately: Powers, usual: Usual) -> State:
    """The state of the last tick, given its powers and their means over the last few."""
    if now.predicted <= 2 * usual.noise:
        return State.QUIET
    if now.error > _WRONG * now.microphone:
        return State.WRONG
    outrun = min(lately.trackers) + _EXACT * lately.predicted < _MOVING * lately.error
    if now.error > _DISTURBED * usual.error(now):
        return State.CHANGED if outrun else State.DISTURBED
    return State.MOVING if outrun else State.STEADY
