"""Sums and ranks of single-precision signals."""

import numpy as np

from .arrays import Samples
from .compiled import inner, kernel

# Sums are in single precision over this many samples, and in double beyond.
_RUN = 2048


@kernel
def _dot(a: Samples, b: Samples) -> float:
    total = 0.0
    for first in range(0, len(a), _RUN):
        part = np.float32(0)
        for n in range(np.uint64(first), np.uint64(min(first + _RUN, len(a)))):
            part += a[n] * b[n]
        total += float(part)
    return total


@inner
def _around(signal: Samples, offset: np.float32) -> tuple[float, float]:
    total = squares = 0.0
    for first in range(0, len(signal), _RUN):
        part = part_squares = np.float32(0)
        for n in range(np.uint64(first), np.uint64(min(first + _RUN, len(signal)))):
            value = signal[n] - offset
            part, part_squares = part + value, part_squares + value * value
        total, squares = total + float(part), squares + float(part_squares)
    return total / max(len(signal), 1), squares


@kernel
def _moments(signal: Samples, centre: bool) -> tuple[float, float]:
    """The mean, and the sum of squares around it or around zero."""
    offset, squares = _around(signal, np.float32(0))
    return offset, _around(signal, np.float32(offset))[1] if centre else squares


def _flat(values: Samples) -> Samples:
    return np.ascontiguousarray(values, np.float32).ravel()


def energy(signal: Samples) -> float:
    """The sum of squares, over all rows."""
    return _moments(_flat(signal), False)[1]


def centred_energy(signal: Samples) -> float:
    """The same around the mean."""
    return _moments(_flat(signal), True)[1]


def dot(a: Samples, b: Samples) -> float:
    """The sum of products. BLAS is left out, as its threads would spin beside the audio."""
    return _dot(_flat(a), _flat(b))


def mean(signal: Samples) -> float:
    """Over all rows, and 0 if there is nothing."""
    return _moments(_flat(signal), False)[0]


def centred(signals: Samples) -> Samples:
    """A signal, or each row, less its mean."""
    means = np.array([*map(mean, signals.reshape(-1, signals.shape[-1]))], np.float32)
    return signals - means.reshape(*signals.shape[:-1], 1)


@kernel
def _first_beyond(signal: Samples, centre: float, least: float, step: int) -> int:
    for count in range(len(signal)):
        if abs(signal[count if step > 0 else -1 - count] - centre) >= least:
            return count
    return 0


def loud_part(signal: Samples, share: float, centres: tuple[float, float] = (0.0, 0.0)) -> range:
    """From the first to the last sample that has this share of the peak.

    Each end may have its own level for silence, and the peak is measured from the first.
    """
    signal, (first, last) = _flat(signal), centres
    least = share * max(float(signal.max()) - first, first - float(signal.min()))
    start, after = _first_beyond(signal, first, least, 1), _first_beyond(signal, last, least, -1)
    return range(start, len(signal) - after)


def significant_dc(signal: Samples) -> float:
    """The signal's DC offset, unless it could be only the lowest frequencies passing by."""
    offset = mean(signal)
    return offset if signal.size * offset**2 > 0.25 * centred_energy(signal) else 0.0


def quantile(values: Samples, share: float) -> float:
    """The value that this share of them stays under, in a tenth of the time that NumPy's takes."""
    at = int(share * len(values))
    ranked = values.copy()
    ranked.partition(at)
    return float(ranked[at])


def medians(rows: Samples) -> Samples:
    """Each column's. A sort uses the processor's vectors, and NumPy's median does not."""
    ranked = np.sort(rows, axis=0)
    return (ranked[(len(rows) - 1) // 2] + ranked[len(rows) // 2]) / 2
