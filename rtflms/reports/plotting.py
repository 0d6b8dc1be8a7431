"""The arithmetic that fits a curve to pixels, for the report and the window alike."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating[Any]]


def round_step(rough: float) -> float:
    """The first of 1, 2, 5, 10, 20 ... that is at least `rough`."""
    decade = 10.0 ** math.floor(math.log10(rough))
    return next(m * decade for m in (1, 2, 5, 10) if m * decade >= rough * (1 - 1e-9))


def envelope(x: Values, y: Values, column_width: float) -> tuple[Values, Values]:
    """The lowest and the highest value in each pixel column, in turn. No peak is lost."""
    starts = np.unique(np.searchsorted(x, np.arange(x[0], x[-1], column_width)))
    extremes = np.column_stack((np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)))
    # Down one column and up the next, which halves the length of the line.
    extremes[1::2] = extremes[1::2, ::-1]
    return np.repeat(x[starts], 2), extremes.ravel()


def mean_power(x: Values, db: Values, width: float) -> tuple[Values, Values]:
    """The mean power in each stretch of x: the flutter of one curve would hide the others."""
    starts = np.unique(x // width, return_index=True)[1]
    counts = np.diff(starts, append=len(x))
    power = np.add.reduceat(10 ** (db / 10), starts) / counts
    return np.add.reduceat(x, starts) / counts, 10 * np.log10(power)
