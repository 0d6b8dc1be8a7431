"""The block filter's step in each band.

It is the Kalman gain for the band's misalignment, which LMS theory follows from block to block. But
it is no less than the step of NLMS, and no more than NLMS would take in that band alone. So a weak
band is learned as fast as a loud one, until its error is the noise's doing.
"""

from ...dsp.compiled import kernel
from ..checks import Floats
from .block_transforms import Spectra

# The error's spectrum is a running mean over this many blocks: about half the filter's length.
ERROR_BLOCKS = 4
# Every band is taken to be wrong by at least this share of what the loud ones are. So a change of
# path, which shows there first, sets the weak bands learning again.
SHARED_ERROR = 0.5

# The rows of `bands`. The first three last from block to block: the share of the path's power that
# is known, the variance that noise has given the taps, and the error's power. Then come the step,
# and the variance that it adds over the mean of that, but no more than 1.
KNOWN, VARIANCE, ERROR, STEP, PUSH, _INPUT, _FRAME_ERROR, BAND_ROWS = range(8)
_TINY = 1e-30


@kernel
def choose_steps(
    bands: Floats, powers: Floats, error: Spectra, mu: float, regulariser: float, path_power: float
) -> tuple[float, float]:
    """Take in one block. Return the variance of a tap's noise, and how much of it is new.

    `powers` has the input's spectrum in each frame that the taps reach, and `error` is the
    error's. `path_power` is a tap's likely power.
    """
    count, bins, frame = len(powers) - 1, bands.shape[1], bands[_FRAME_ERROR]
    energy = wrong = variance = pushed = 0.0
    for k in range(bins):
        power = 0.0
        for j in range(count + 1):
            power += powers[j, k]
        power = bands[_INPUT, k] = power * (count / (count + 1))
        frame[k] = (error[k].real ** 2 + error[k].imag ** 2) / (bins - 1)
        energy, wrong = energy + power, wrong + power * bands[VARIANCE, k]
    plain, wrong = mu / (energy / bins + regulariser), SHARED_ERROR * wrong / (energy + _TINY)
    for k in range(bins):
        below, above = abs(k - 1), bins - 1 - abs(bins - 2 - k)
        near = (frame[below] + 2 * frame[k] + frame[above]) / 4
        bands[ERROR, k] += (near - bands[ERROR, k]) / ERROR_BLOCKS
        near = (bands[_INPUT, below] + 2 * bands[_INPUT, k] + bands[_INPUT, above]) / 4
        power, noise = max(bands[_INPUT, k], near), bands[VARIANCE, k]
        unknown = max(1 - bands[KNOWN, k], (wrong - noise) / (path_power + _TINY))
        kalman = (unknown * path_power + noise) / (bands[ERROR, k] + _TINY)
        step = bands[STEP, k] = min(max(plain, kalman), mu / (power + _TINY))
        rate = step * power / count
        kept = max(1 - 2 * rate, 0.0)
        push = bands[PUSH, k] = step * rate * bands[ERROR, k]
        bands[KNOWN, k], bands[VARIANCE, k] = 1 - min(unknown, 1.0) * kept, noise * kept + push
        variance, pushed = variance + bands[VARIANCE, k] / bins, pushed + push / bins
    for k in range(bins):
        bands[PUSH, k] = min(bands[PUSH, k] / pushed, 1.0) if pushed else 0.0
    return variance, pushed
