"""Sums, ratios and averages. Taps stay taps where they can, and otherwise become a curve."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .curve import Column, Curve, decibels
from .response import Response, at_one_rate
from .spectrum import POINTS_PER_OCTAVE, curve_of, grid_of

Operation = Literal["sum", "ratio", "vector-average", "power-average"]


def total(*paths: Response | Curve) -> Response | Curve:
    """All of them playing together, on one time axis."""
    require_phase(paths, "be added")
    responses = [path for path in paths if isinstance(path, Response)]
    if len(responses) == len(paths):
        return reduce(operator.add, at_one_rate(responses))
    hz, curves = _on_one_grid(paths, None)
    return _from_values(hz, np.sum([curve.at(hz) for curve in curves], axis=0), curves[0].delay_ms)


def vector_average(*paths: Response | Curve) -> Response | Curve:
    """The mean of the complex responses. What differs between them cancels."""
    return total(*paths).scaled(1 / len(paths))


def power_average(*paths: Response | Curve) -> Curve:
    """The mean of the squared magnitudes. It ignores timing, and has no phase."""
    # Each point is the mean of its own step of the grid, so later smoothing misses no power.
    hz, curves = _on_one_grid(paths, POINTS_PER_OCTAVE)
    return Curve(hz, decibels(np.mean([10 ** (c.magnitude_db / 10) for c in curves], axis=0)))


def ratio(*paths: Response | Curve) -> Curve:
    """The first over the second. It has a phase if both have one."""
    if len(paths) != 2:
        raise InputError(f"A ratio takes two traces, not {len(paths)}.")
    hz, (upper, lower) = _on_one_grid(paths, None)
    db = upper.magnitude_db - lower.magnitude_db
    if upper.phase_degrees is None or lower.phase_degrees is None:
        return Curve(hz, db)
    degrees = upper.phase_degrees - lower.phase_degrees
    return Curve(hz, db, degrees, upper.delay_ms - lower.delay_ms, is_ratio=True)


OPERATIONS: dict[Operation, Callable[..., Response | Curve]] = {
    "sum": total,
    "ratio": ratio,
    "vector-average": vector_average,
    "power-average": power_average,
}


def require_phase(paths: Sequence[Response | Curve], purpose: str) -> None:
    """Refuse a curve that has levels alone."""
    if any(isinstance(path, Curve) and path.phase_degrees is None for path in paths):
        raise InputError(f"A curve with no phase, such as a power average, cannot {purpose}.")


def _on_one_grid(
    paths: Sequence[Response | Curve], octave_fraction: float | None
) -> tuple[Column, list[Curve]]:
    hz = grid_of(*paths)
    return hz, [curve_of(path, octave_fraction).on(hz) for path in paths]


def _from_values(hz: Column, values: NDArray[np.complex128], delay_ms: float) -> Curve:
    degrees = np.angle(values * np.exp(2j * np.pi * hz * delay_ms / 1000), deg=True)
    return Curve(hz, decibels(abs(values) ** 2), degrees, delay_ms)
