"""When an exact filter counts as diverged, and what to tell the user then.

An update can enlarge the taps' error only while its load, step * xᵀx, is above 2. A stable filter
passes that now and then, so the error must show harm too. `s` is the filter's STATE record.
"""

from typing import Any

from numba.extending import register_jitable

from .scaling import OPTIONS

LOAD_LIMIT = 2.0
# One error this many times the loudest d is divergence, whatever came before.
RUNAWAY = 100.0
# So is a mean load above the limit, with more error than signal, once this many samples and
# filter lengths have shown the input's power.
PROOF_SAMPLES = 200
PROOF_LENGTHS = 4


@register_jitable(**OPTIONS)
def diverges(s: Any, load: float, d: float, e: float) -> bool:
    """Take in one sample, and judge."""
    s.total_load += load
    s.total_d += d * d
    s.total_e += e * e
    if load <= LOAD_LIMIT:
        return False
    given_output = s.given_energy * s.energy  # the most that the user's own taps could put out
    if (e / RUNAWAY) ** 2 > s.peak_d**2 + given_output:
        return True
    proven = s.seen > max(PROOF_SAMPLES, PROOF_LENGTHS * s.inputs * s.taps)
    return proven and s.total_load > LOAD_LIMIT * s.seen and s.total_e > s.total_d


def normalised_limit(mu: float) -> str:
    """Why NLMS cannot take this step."""
    return f"mu = {mu:g} is too large. The stability limit of NLMS is mu < 2, for any input."


def fixed_limit(mu: float, taps: int, powers: list[float], proportionate: bool) -> str | None:
    """Why LMS cannot take this step, at the first of the input powers that explains it."""
    # The mean-square bound for white Gaussian input. When PLMS has gathered its step on one tap,
    # that tap meets the input's whole fourth moment, and the bound is up to 3 times lower.
    spread = 3 * taps if proportionate else taps + 2
    for power in powers:
        if mu * spread * power > LOAD_LIMIT:
            return (
                f"mu = {mu:g} is too large. With {taps} taps and an input power of {power:.3g}, "
                f"the stability limit is mu < {LOAD_LIMIT / (spread * power):.3g}."
            )
    return None
