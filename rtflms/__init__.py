"""Identify an echo path in real time with Feature-LMS.

Names load on first use, so that `rtflms --help` does not wait for numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import analysis
    from .analysis import Response
    from .errors import DivergenceError, InputError, RtflmsError
    from .files.text_curve import read_calibration
    from .filters import LMS, NLMS, PLMS, RLS, AffineProjection, FeatureLMS, features
    from .identification import (
        Event,
        Finding,
        Identifier,
        Kalman,
        Paths,
        Result,
        identify,
        identify_paths,
    )
    from .settings import FilterSettings

__all__ = [
    "LMS",
    "NLMS",
    "PLMS",
    "RLS",
    "AffineProjection",
    "DivergenceError",
    "Event",
    "FeatureLMS",
    "FilterSettings",
    "Finding",
    "Identifier",
    "InputError",
    "Kalman",
    "Paths",
    "Response",
    "Result",
    "RtflmsError",
    "analysis",
    "features",
    "identify",
    "identify_paths",
    "read_calibration",
]

_HOMES = (".errors", ".settings", ".analysis", ".files.text_curve", ".filters", ".identification")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in __all__:
        raise AttributeError(f"module 'rtflms' has no attribute {name!r}")
    if name == "analysis":
        return import_module(".analysis", __name__)
    homes = (import_module(home, __name__) for home in _HOMES)
    return next(getattr(home, name) for home in homes if hasattr(home, name))


def __dir__() -> list[str]:
    return __all__
