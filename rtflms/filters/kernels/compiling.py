"""Compiles a filter's loop, and keeps it on disk under a name that notices any edit here."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types

from ...dsp import vectors
from ...dsp.compiled import jit
from .variant import STATE, Memory


def compiled(run: Any, key: str, dtype: str, *arrays: Any, **options: Any) -> Callable[..., int]:
    """`run(x, d, e, state, *arrays)` for signals of `dtype`. It checks no types.

    x has the inputs end to end, each as long as d.
    """
    real = numba.from_dtype(np.dtype(dtype))
    signal = types.Array(real, 1, "C", readonly=True)
    # Numba names cache files after the function. A name for each `key` keeps processes that
    # compile at once from swapping their files, and the digest notices edits to other modules.
    run.__qualname__ = f"run_{hashlib.sha256(key.encode() + _sources()).hexdigest()[:16]}"
    dispatcher = jit(nogil=True, no_cfunc_wrapper=True, **options)(run)
    # Choosing among overloads would take as long as 64 samples of a short filter.
    return dispatcher.compile((signal, signal, real[::1], numba.from_dtype(STATE)[::1], *arrays))


def memory_type(dtype: str) -> Any:
    """numba's type for a `Memory`."""
    real = numba.from_dtype(np.dtype(dtype))
    arrays = [real[:, :], real[:, :], real[:, ::1], types.intp[:, ::1], real[:, ::1]]
    return types.NamedTuple(arrays, Memory)


@cache
def _sources() -> bytes:
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(vectors.__file__)]
    return b"".join(file.read_bytes() for file in files)
