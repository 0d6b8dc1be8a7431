"""The block filter's step in each band.

It is the Kalman gain for the band's misalignment, which LMS theory follows from block to block. But
it is no less than the step of NLMS, and no more than NLMS would take in that band alone. So a weak
band is learned as fast as a loud one, until its error is the noise's doing.

Several inputs share the step, which keeps the update a gradient however alike they are. Each has
its own misalignment, and counts in the gain by its power in the band.
"""

from ...dsp.compiled import kernel
from ...dsp.signals import TINY
from ..checks import Floats
from .block_transforms import Spectra

# The error's spectrum is a running mean over this many blocks: about half the filter's length.
ERROR_BLOCKS = 4
# Every band is taken to be wrong by at least this share of what the loud ones are. So a change of
# path, which shows there first, sets the weak bands learning again.
SHARED_ERROR = 0.5

# The rows of `bands`, each with a line for every input. The first three last from block to block:
# the share of the path's power that is known, the variance that noise has given the taps, and the
# error's power. Then come the step, and the variance that it adds over the mean of that, but no
# more than 1. ERROR and STEP are shared, and use the first line alone.
KNOWN, VARIANCE, ERROR, STEP, PUSH, _INPUT, _POWER, _FRAME_ERROR, BAND_ROWS = range(9)


@kernel
def choose_steps(
    bands: Floats,
    powers: Floats,
    error: Spectra,
    mu: float,
    regulariser: float,
    path_power: float,
    noises: Floats,
) -> None:
    """Take in one block. `noises` gets each input's variance of a tap, and how much of it is new.

    `powers` has each input's spectrum in each frame that the taps reach, and `error` is the
    error's. `path_power` is a tap's likely power.
    """
    inputs, count, bins = len(powers), powers.shape[1] - 1, powers.shape[2]
    frame, errors, steps = bands[_FRAME_ERROR, 0], bands[ERROR, 0], bands[STEP, 0]
    energy = wrong = 0.0
    for n in range(inputs):
        for k in range(bins):
            power = 0.0
            for j in range(count + 1):
                power += powers[n, j, k]
            power = bands[_INPUT, n, k] = power * (count / (count + 1))
            energy, wrong = energy + power, wrong + power * bands[VARIANCE, n, k]
    plain, wrong = mu / (energy / bins + regulariser), SHARED_ERROR * wrong / (energy + TINY)
    for k in range(bins):
        frame[k] = (error[k].real ** 2 + error[k].imag ** 2) / (bins - 1)
    for k in range(bins):
        errors[k] += (_smoothed(frame, k) - errors[k]) / ERROR_BLOCKS
        total = misalignment = 0.0
        for n in range(inputs):
            power = bands[_POWER, n, k] = max(bands[_INPUT, n, k], _smoothed(bands[_INPUT, n], k))
            unknown = _unknown(bands, n, k, wrong, path_power)
            total += power
            share = power / (total + TINY) if n else 1.0
            misalignment += share * (unknown * path_power + bands[VARIANCE, n, k] - misalignment)
        steps[k] = min(max(plain, misalignment / (errors[k] + TINY)), mu / (total + TINY))
    for n in range(inputs):
        variance = pushed = 0.0
        for k in range(bins):
            unknown, noise = _unknown(bands, n, k, wrong, path_power), bands[VARIANCE, n, k]
            rate = steps[k] * bands[_POWER, n, k] / count
            kept = max(1 - 2 * rate, 0.0)
            push = bands[PUSH, n, k] = steps[k] * rate * errors[k]
            bands[KNOWN, n, k] = 1 - min(unknown, 1.0) * kept
            bands[VARIANCE, n, k] = noise * kept + push
            variance, pushed = variance + bands[VARIANCE, n, k] / bins, pushed + push / bins
        for k in range(bins):
            bands[PUSH, n, k] = min(bands[PUSH, n, k] / pushed, 1.0) if pushed else 0.0
        noises[n, 0], noises[n, 1] = variance, pushed


@kernel
def _smoothed(values: Floats, k: int) -> float:
    """The mean of a band and its neighbours, which are mirrored at the ends."""
    last = len(values) - 1
    return (values[abs(k - 1)] + 2 * values[k] + values[last - abs(last - 1 - k)]) / 4


@kernel
def _unknown(bands: Floats, n: int, k: int, wrong: float, path_power: float) -> float:
    """The share of the path's power that is yet to be learned, if all are at least so `wrong`."""
    return max(1 - bands[KNOWN, n, k], (wrong - bands[VARIANCE, n, k]) / (path_power + TINY))
