"""What counts as a valid number or signal for a filter."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..errors import InputError

Floats = NDArray[np.floating[Any]]


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """`value` as an int, if it is one within the range."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, *, positive: bool = False, below: float = math.inf) -> float:
    """`value` as a float, if it is finite, not negative, and under `below`."""
    if not isinstance(value, Real) or not 0 <= float(value) < below or (positive and value == 0):
        least = "above 0" if positive else "of 0 or more"
        most = f" and below {below:g}" if below < math.inf else ""
        raise InputError(f"{name} must be a finite number {least}{most}, not {value!r}.")
    return float(value)


def real_array(name: str, values: ArrayLike, dtype: DTypeLike, ndim: int = 1) -> Floats:
    """`values` as a contiguous array of `dtype`, copied only if need be."""
    array = _real(name, values, ndim)
    if array.ndim != ndim:
        raise InputError(f"{name} must be a {ndim}-D array, but its shape is {array.shape}.")
    if array.dtype == dtype:
        return np.ascontiguousarray(array)
    with np.errstate(over="ignore"):  # require_finite names the value that did not fit
        return np.ascontiguousarray(array, dtype)


def real_rows(name: str, values: ArrayLike, dtype: DTypeLike, inputs: int) -> Floats:
    """The same with a row for each input. One input's may be, and comes back as, a 1-D array."""
    array = _real(name, values, min(inputs, 2))
    has_rows = array.ndim == 2 and len(array) == inputs
    if inputs == 1:
        return real_array(name, array[0] if has_rows else array, dtype)
    if not has_rows:
        raise InputError(
            f"{name} must have a row for each of {inputs} inputs, but its shape is {array.shape}."
        )
    return real_array(name, array, dtype, 2)


def _real(name: str, values: ArrayLike, ndim: int) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be a {ndim}-D array, but its rows are uneven.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    return array


def require_finite(name: str, values: Floats) -> Floats:
    """`values`, unless one is NaN or infinite."""
    finite = np.isfinite(values)
    if not finite.all():
        at = np.unravel_index(np.argmin(finite), values.shape)
        where = ", ".join(map(str, at))
        raise InputError(f"{name}[{where}] is {values[at]} as {values.dtype}; it must be finite.")
    return values
