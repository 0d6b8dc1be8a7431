"""How the self-scaled filters set their step and their penalties from the signals.

Every rule is a ratio of like quantities, so the level of x and the level of d do not matter.
`s` is the filter's STATE record. A filter knows no sample rate, so times are in samples.
"""

import math
from typing import Any

from numba.extending import register_jitable

from ...dsp.signals import TINY

# The error's power is averaged over this many samples: enough to know it within a decibel.
ERROR_SAMPLES = 128
# Weight of the part of the regulariser that guards quiet passages. More slows learning on speech.
QUIET_GUARD = 0.5
# A prediction this many times the loudest d so far can come only from wrong taps...
OVERSHOOT = 3.0
# ...though taps that the user gave are trusted until this many samples have shown the loudest.
TRUST_SAMPLES = 64
# The pulls, in deviations of a tap's noise for each time constant of the filter. Stronger ones
# gain more on sparse paths and start to lose on rooms. A penalty that does not let go of large
# values biases every tap, and so must be weaker.
FEATURE_PULLS = {"l0": 2.8, "reweighted": 1.2, "l1": 0.4}
SPARSE_PULL = 0.8
# Where the l0 penalty's slope has fallen to a quarter, in deviations of a tap's noise.
KNEE = 1.0

# Reference counting would cost more than a short filter's arithmetic.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
VECTORISED = OPTIONS | {"fastmath": {"reassoc", "contract"}}


@register_jitable(**OPTIONS)
def regulariser(s: Any, power: float, d: float, e: float) -> float:
    """Take in one sample, and return what to add to the energy by which the step is divided.

    It is the input's usual energy times the share of d's usual power that is now error. So the
    filter slows when the error cannot be echo: in a pause, or while someone talks. `power` is x²,
    summed over the inputs.
    """
    s.total_x += power
    s.total_d += d * d
    s.error_power += (e * e - s.error_power) * (1 / ERROR_SAMPLES)
    count = s.seen + 1
    usual_energy = s.taps * s.total_x / count
    share = s.error_power * count / (s.total_d + TINY)
    return usual_energy * (share + QUIET_GUARD * math.sqrt(share)) + TINY


@register_jitable(**OPTIONS)
def penalty_scale(s: Any, step: float) -> tuple[float, float]:
    """The unit of the pulls for one sample, and beta, when the update is `step` * e * x.

    The taps wander about the truth with a deviation that LMS theory gives. What is smaller than
    that is noise and is pulled to zero; what is much larger is left alone.
    """
    normalised = step * max(s.energy, 0.0)
    deviation = math.sqrt(step * s.error_power / max(2 - normalised, 1e-3)) + TINY
    return grip(normalised) * deviation * normalised / (s.inputs * s.taps), 1 / (KNEE * deviation)


@register_jitable(**OPTIONS)
def grip(step: float) -> float:
    """Past the default normalised step, the taps are drawn back to the truth ever more weakly."""
    return min((2 - step) / 1.5, 1.0) ** 2


@register_jitable(**OPTIONS)
def overshoots(s: Any, y: float) -> bool:
    """Whether the prediction shows that the taps were fitted to noise before the input began."""
    return abs(y) > OVERSHOOT * s.peak_d and (s.seen > TRUST_SAMPLES or not s.given_energy)
