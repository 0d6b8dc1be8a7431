"""The block filter's penalties. Each adds to `change` what one block takes off the taps.

A pull is what a slope of 1 moves a tap by. The slope at z is sgn z / (1 + beta |z|) to the power
`easing`, which is 0, 1 or 2. No row is pulled past zero.
"""

import numpy as np
from numpy.typing import NDArray

from ...dsp.compiled import kernel
from ...dsp.signals import TINY
from ..checks import Floats

# A learned F has one row for each segment of this many taps, since a path's spectrum changes with
# its lag. Shorter ones would fit the noise, and longer ones blur the path's edges.
SEGMENT = 128
# The predictor's order: enough for a band-pass slope to either side. Higher ones gained nothing.
ORDER = 8
# An entry of a learned Fw is judged with this many neighbours on each side. What the predictor
# leaves is like noise, whose single values pass through zero by chance.
NEIGHBOURS = 6
MARGIN = SEGMENT // 2
"""`w` and `change` have this many zeros before the first tap, and after the last segment."""

_WINDOW = np.sin(np.pi * (np.arange(2 * SEGMENT) + 0.5) / (2 * SEGMENT)) ** 2
_WINDOW_ENERGY = float(np.sum(_WINDOW**2))


@kernel
def _share(size: float, pull: float, beta: float, easing: float) -> float:
    """The share of a value of this size that the pull takes."""
    ease = 1 + beta * size * min(easing, 1.0)
    return pull / (size * ease * (ease if easing > 1 else 1.0) + TINY)


@kernel
def attract(w: Floats, change: Floats, pull: float, beta: float) -> None:
    """The l0 penalty on what the change so far leaves of each tap."""
    for i in range(len(w)):
        left = w[i] - change[i]
        change[i] += left * min(_share(abs(left), pull, beta, 2.0), 1.0)


@kernel
def pull_given(
    w: Floats,
    change: Floats,
    pull: float,
    beta: float,
    easing: float,
    bounds: NDArray[np.uintp],
    columns: NDArray[np.uintp],
    values: Floats,
    strengths: Floats,
) -> None:
    """F is in compressed rows. `strengths` has each one's weight, and the most that it may lose."""
    for row in range(len(bounds) - 1):
        z = 0.0
        for entry in range(bounds[row], bounds[row + 1]):
            z += values[entry] * w[columns[entry]]
        z *= min(_share(abs(z), pull * strengths[0, row], beta, easing), strengths[1, row])
        for entry in range(bounds[row], bounds[row + 1]):
            change[columns[entry]] += values[entry] * z


@kernel
def learn(w: Floats, variance: float, filters: Floats, spare: Floats) -> None:
    """Each segment's prediction-error filter, of length 1, by Levinson and Durbin's recursion.

    White noise of the taps' own `variance` is added, so that F follows only what stands above it.
    """
    order, r = filters.shape[1] - 1, spare[2 * SEGMENT :]
    for segment in range(len(filters)):
        taps, row = w[segment * SEGMENT :], filters[segment]
        for i in range(len(_WINDOW)):
            spare[i] = taps[i] * _WINDOW[i]
        error = length = 0.0
        for lag in range(order + 1):
            later, total = spare[lag:], 0.0
            for i in range(2 * SEGMENT - lag):
                total += spare[i] * later[i]
            r[lag], row[lag], reflection = total, lag == 0, 0.0
            if lag == 0:
                error = total * (1 + 1e-12) + variance * _WINDOW_ENERGY + TINY
            for m in range(lag):
                reflection -= row[m] * r[lag - m] / error
            for m in range(lag // 2 + 1):
                a, b = row[m], row[lag - m]
                row[m], row[lag - m] = a + reflection * b, b + reflection * a
            error *= 1 - reflection**2
        for m in range(order + 1):
            length += row[m] ** 2
        for m in range(order + 1):
            row[m] /= np.sqrt(length)


@kernel
def pull_learned(
    w: Floats, change: Floats, pull: float, beta: float, easing: float, filters: Floats, z: Floats
) -> None:
    """The penalty is on the local size of Fw. `z` is two rows of scratch, as long as `w`."""
    for segment in range(len(filters)):
        start, row = MARGIN + segment * SEGMENT, filters[segment]
        near, out = w[start - ORDER :], z[0, start:]
        for i in range(SEGMENT):
            total = 0.0
            for m in range(ORDER + 1):
                total += row[ORDER - m] * near[i + m]
            out[i] = total
    slopes = z[1]
    for segment in range(len(filters)):
        start, row, gain = MARGIN + segment * SEGMENT, filters[segment], 0.0
        for m in range(ORDER + 1):
            gain += abs(row[m])
        near, out = z[0, start - NEIGHBOURS :], change[start - ORDER :]
        for i in range(SEGMENT):
            total = 0.0
            for m in range(2 * NEIGHBOURS + 1):
                total += near[i + m] * near[i + m]
            taken = _share(np.sqrt(total / (2 * NEIGHBOURS + 1)), pull, beta, easing)
            slopes[ORDER + i] = near[i + NEIGHBOURS] * min(taken, 1 / gain**2)
        for i in range(SEGMENT + ORDER):
            total = 0.0
            for m in range(ORDER + 1):
                total += row[m] * slopes[i + m]
            out[i] += total
