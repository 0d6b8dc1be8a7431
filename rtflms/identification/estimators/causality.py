"""Nothing arrives before it is played, unless the audio says otherwise.

Where the excited band ends sharply, as at the start of a sweep, the taps ring before the path.
Cutting that off would spoil the frequencies beside the edge. So the other taps make up for it, by
taking on whatever gain in the unexcited band a causal path must have.
"""

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY
from ...dsp.statistics import dot
from .conjugate_gradients import descend
from .fit import toeplitz_rows
from .tap_noise import TapNoise

# The response may move by this share of its own squared error.
_MOST_CHANGE = 0.5
_MOST_STEPS = 40


def without_first(taps: Samples, count: int, noise: TapNoise, kept: int) -> Samples | None:
    """The same response with its first `count` taps at zero, or None if it needs them.

    Its error is that of `kept` taps with this noise.
    """
    precision = 1 / (noise.with_bias.variance + np.float32(TINY))
    early, allowed = taps * (np.arange(len(taps)) < count), _MOST_CHANGE * kept
    pull = toeplitz_rows(early, precision)
    if dot(early, pull) < allowed:
        return taps - early
    rest = descend(
        lambda w: toeplitz_rows(w, precision),
        pull[None, count:],
        precision[None, None],
        _MOST_STEPS,
        lambda _: allowed / _MOST_STEPS,
    )
    change = np.concatenate([-taps[:count], rest[0]])
    cost = dot(change, toeplitz_rows(change, precision))
    return taps + change if cost < allowed else None
