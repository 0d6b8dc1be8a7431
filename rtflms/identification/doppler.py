"""A coarse search for drift that needs no estimate of the path.

Fast drift smears the taps so badly that timing against them fails. But drift turns the
cross-spectrum at each frequency at a rate in proportion to that frequency, whatever the path.
"""

import numpy as np
from scipy import fft

from ..dsp.signals import TINY, power
from .drift import MOST_DRIFT
from .result import Samples
from .survey import cells, chosen_bins, frame_size

_FRAME_S = 0.064
# The best drift must be this many standard deviations better than none. A fit then checks it.
_CLEAR = 2.0


def scan_drift(x: Samples, d: Samples, samplerate: int) -> float:
    """The drift that is left between `d` and the reference `x`, aligned to the path, or 0."""
    size = frame_size(len(d), _FRAME_S * samplerate)
    if size < 16:
        return 0.0
    reference, microphone = cells(x, size), cells(d, size)
    x_power = power(reference)
    x_power += 0.1 * x_power.mean(axis=1, keepdims=True) + 1e-6 * x_power.mean() + TINY
    cross = microphone * reference.conj() / np.sqrt(power(microphone) + TINY) / np.sqrt(x_power)
    length = fft.next_fast_len(4 * cross.shape[1])
    turning = power(fft.fft(cross, length)) / (power(cross).sum(axis=1, keepdims=True) + TINY)
    step = 2 / (length * size // 2)  # moves the highest frequency by one line
    drifts = step * np.arange(-int(MOST_DRIFT / step), int(MOST_DRIFT / step) + 1)
    lines = np.rint(np.outer(chosen_bins(size), -drifts * (length / 2))).astype(np.intp) % length
    scores = np.take_along_axis(turning, lines, axis=1).sum(axis=0)
    best, still = int(np.argmax(scores)), scores[len(scores) // 2]
    return float(drifts[best]) if scores[best] - still > _CLEAR * np.sqrt(2 * scores[best]) else 0.0
