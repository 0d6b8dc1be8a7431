"""How this layer's kernels are compiled.

Fast-math leaves out `nnan` and `ninf`, so comparisons keep their meaning. A kernel calls only
kernels of its own file, because numba's cache does not notice a change in another.
"""

from typing import Any

import numba

kernel: Any = numba.njit(
    cache=True,
    nogil=True,
    error_model="numpy",
    fastmath={"reassoc", "contract", "arcp", "nsz"},
)
