"""The figures that describe a learning curve."""

from dataclasses import dataclass

import numpy as np

from ..filters.checks import Floats
from .ensemble import Curve
from .panel import Panel
from .theory import steady_mse

# The steady state is the mean over this many last iterations, or the last third of a shorter run.
STEADY_ITERATIONS = 400
# A curve has converged once it is this near its steady state...
NEAR_DB = 3.0
# ...judged by a moving mean of at least this many squared errors, which is good to 0.15 dB.
_SMOOTHING_ERRORS = 2000
# A curve has not settled if its steady state lies this far below the stretch before.
_FALLING_DB = 0.5
_SILENCE = 1e-100


@dataclass(frozen=True)
class Measures:
    """One row of the table. A curve that diverged has no steady state, and so few figures."""

    steady_state_db: float | None
    lms_theory_db: float | None
    converged_at: int | None
    reconverged_after: int | None
    misalignment_db: float | None
    note: str


def decibels(power: Floats | float) -> Floats:
    return 10 * np.log10(np.maximum(power, _SILENCE))


def measure(panel: Panel, curve: Curve) -> Measures:
    """The curve's figures. Steady state and theory are those of the last stage."""
    trials, predicted = panel.definition.trials, steady_mse(panel, curve.contender)
    theory = None if predicted is None else float(decibels(predicted))
    if curve.diverged:
        note = f"diverged in {curve.diverged} of {trials} trials"
        return Measures(None, theory, None, None, None, note)
    stages = [curve.mse[stage] for stage in panel.stages]
    first, *after = (_convergence(mse, trials) for mse in stages)
    steady = float(decibels(_steady(stages[-1]).mean()))
    note = "still falling" if _falls(stages[-1], trials) else ""
    last = float(decibels(curve.misalignment[-1])) if len(curve.misalignment) else None
    return Measures(steady, theory, first, after[0] if after else None, last, note)


def _steady(mse: Floats) -> Floats:
    return mse[-min(STEADY_ITERATIONS, max(len(mse) // 3, 1)) :]


def _convergence(mse: Floats, trials: int) -> int:
    steady = _steady(mse)
    width = min(-(-_SMOOTHING_ERRORS // trials), max(len(steady) // 4, 1))
    near = np.convolve(mse, np.ones(width) / width, "valid") <= steady.mean() * 10 ** (NEAR_DB / 10)
    first = int(np.argmax(near))
    return first + width // 2 if first else 0


def _falls(mse: Floats, trials: int) -> bool:
    steady = _steady(mse)
    before = mse[-2 * len(steady) :][: len(steady)]
    chance_db = 3 * 10 * np.log10(1 + 2 / np.sqrt(trials * len(steady)))  # three deviations
    return bool(decibels(before.mean()) - decibels(steady.mean()) > _FALLING_DB + chance_db)
