"""Responses whose alignment and decay are known by construction."""

import numpy as np
from scipy import signal


def crossover(side, hz, rate):
    """One side of a fourth-order Linkwitz-Riley pair. In time, the two sum to a flat level."""
    half = signal.butter(2, hz, side, fs=rate, output="sos")
    return signal.sosfilt(np.vstack([half, half]), signal.unit_impulse(rate // 4))


def decay(rng, rate, rt_s, range_db):
    """Noise that falls by 60 dB in `rt_s`, and starts `range_db` above a steady floor."""
    seconds = np.arange(round(1.5 * rt_s * rate)) / rate
    tail, floor = rng.standard_normal((2, len(seconds)))
    return tail * 10 ** (-3 * seconds / rt_s) + floor * 10 ** (-range_db / 20)


def db(values):
    return 20 * np.log10(abs(np.asarray(values)))
