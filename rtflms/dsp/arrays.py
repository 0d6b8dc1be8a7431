"""The arrays that every layer passes around."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Samples = NDArray[np.floating]
Spectra = NDArray[np.complex64]

VECTOR_BYTES = 64
"""The widest vector that a kernel uses, which is also one cache line."""


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """They begin on a cache line, so that no vector has to be loaded from two."""
    count = math.prod(shape)
    spare = np.zeros(count + VECTOR_BYTES, dtype)
    return spare[-spare.ctypes.data % VECTOR_BYTES // spare.itemsize :][:count].reshape(shape)
