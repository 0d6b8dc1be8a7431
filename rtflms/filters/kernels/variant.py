"""Which member of the family a kernel is compiled for, and the memory that it works on."""

from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...settings import Penalty
from ..checks import Floats

# The penalties are a long chain of steps. Working them out this many vectors ahead of the update
# lets the processor overlap the two.
LOOK_AHEAD = 2

Step = Literal["fixed", "normalised", "self-scaled"]
Method = Literal["gradient", "projection", "least-squares"]

# What a kernel returns when all went well, and when it took nothing because an input was not
# finite. Otherwise it returns the index at which the filter diverged.
DONE, NOT_FINITE = -1, -2


class Shape(Struct, frozen=True):
    """As much of a feature matrix as its code depends on."""

    kind: Literal["stencil", "mirror", "matrix"]
    spacing: int = 0
    length: int = 0  # a stencil's count of coefficients
    even: bool = True  # whether the last coefficient is 1, and not -1

    @property
    def span(self) -> int:
        """How far past the last tap the code reads."""
        return self.spacing * (self.length - 1)


class Variant(Struct, frozen=True):
    """The choices that are made at compile time. Length and parameters are not among them."""

    dtype: str
    step: Step = "fixed"
    proportionate: bool = False
    shapes: tuple[Shape, ...] = ()
    penalty: Penalty = "l1"
    sparse: bool = False  # whether there is an l0 penalty on w itself
    method: Method = "gradient"
    stacked: bool = False  # whether there are several inputs


class Memory(NamedTuple):
    """A filter's arrays. Two have a row for each input, and three for each feature matrix."""

    # The taps, aligned, then NaN. A row of F that reaches past the last tap so comes out as NaN,
    # whose slope is zero, and the edges need no code of their own.
    w: Floats
    line: Floats  # the input, newest first; it fills from the end towards the start
    numbers: Floats  # a weight, a factor on beta, and then the matrix's coefficients
    indices: NDArray[np.intp]  # a sparse matrix's count of rows, where each ends, and the columns
    scratch: Floats


# The pulls are how far a slope of 1 moves a tap in one sample.
PARAMETERS = ("mu", "eps", "proportion", "feature_pull", "sparse_pull", "beta")
# What a filter carries from one sample to the next, besides its Memory.
LEARNED = {
    "seen": np.int64,  # samples learned from
    "energy": float,  # of the inputs that the taps now cover
    "peak_d": float,
    "given_energy": float,  # of the taps that the user last set
    "total_x": float,
    "total_d": float,
    "total_e": float,
    "total_load": float,
    "error_power": float,
    "current": np.int64,  # whether what was derived from the taps and the history still holds
    "held": np.int64,  # how many past samples of d are at hand
    "regulariser": float,  # a block filter's, summed over the block so far
    "shrink": float,  # the share that a block filter has yet to take off its taps
}
STATE = np.dtype(
    [
        ("taps", np.intp),  # for each input
        ("inputs", np.intp),
        ("newest", np.intp),  # the index in the line of the latest input
        ("home", np.intp),  # where `newest` starts, and goes back to when the line is full
        ("order", np.intp),  # of an affine projection
        ("frozen", np.int64),
        *((name, float) for name in PARAMETERS),
        *LEARNED.items(),
    ]
)
