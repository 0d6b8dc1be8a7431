"""How the self-scaled filters set their step and their penalties from the signals.

Every rule is a ratio of like quantities, so the level of x and the level of d do not matter.
`s` is the filter's STATE record.
"""

import math
from typing import Any

from numba.extending import register_jitable

# Energy below this is silence. It keeps a step within the range of float32.
SILENCE = 1e-30
# The step halves when the error is 1/CAUTION of the echo that this input should make.
CAUTION = 2.0
# The error's power is averaged over this many samples: enough to know it within a decibel.
SMOOTHING = 128
# A prediction this many times the loudest d so far can come only from wrong taps...
OVERSHOOT = 2.0
# ...once there have been this many samples from which to know the loudest.
SETTLING = 64
# The penalties act on every 8th sample, 8 times as hard, which is as accurate and much quicker.
# Short filters forget too fast for that, and are penalised once in taps / TAPS_PER_INTERVAL.
MAX_INTERVAL = 8
TAPS_PER_INTERVAL = 32
# The pulls, in standard deviations of a tap's noise for each time constant of the filter.
FEATURE_PULL = 1.4
SPARSE_PULL = 2.0
# Where the l0 penalty's slope has fallen to a quarter, in standard deviations of a tap's noise.
KNEE = 2.0

_compiled = register_jitable(error_model="numpy", _nrt=False)


@_compiled
def regulariser(s: Any, x: float, previous_x: float, d: float, e: float) -> float:
    """Take in one sample, and return what to add to the energy by which the step is divided.

    It is the energy of an input whose echo would be as loud as the present error. So the filter
    slows when the error cannot be echo: in a pause, or while someone talks at the microphone.
    """
    s.total_x += x * x
    s.total_d += d * d
    s.error_power += (e * e - s.error_power) * (1 / SMOOTHING)
    s.x_power += (x * x - s.x_power) * (1 / 2048)
    s.x_lagged += (x * previous_x - s.x_lagged) * (1 / 2048)
    return CAUTION * s.taps * s.error_power * s.total_x / (s.total_d + SILENCE) + SILENCE


@_compiled
def penalty_scale(s: Any, step: float) -> tuple[float, float]:
    """The unit of the pulls for one sample, and beta, when the update is `step` * e * x.

    The taps wander about the truth with a deviation that LMS theory gives. What is smaller than
    that is noise and is pulled to zero; what is much larger is left alone.
    """
    normalised = step * s.energy
    deviation = math.sqrt(step * s.error_power / (2 - normalised)) + SILENCE
    whiteness = max(1 - (s.x_lagged / (s.x_power + SILENCE)) ** 2, 0.0)
    return whiteness * deviation * normalised / s.taps, 1 / (KNEE * deviation)
