"""The LMS family and its baselines: arrays in, arrays out.

Names load on first use, so that `features` and `systems` can be had without waiting for numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import features

if TYPE_CHECKING:
    from .adaptive import AdaptiveFilter
    from .choice import create
    from .family import LMS, NLMS, PLMS, RLS, AffineProjection, FeatureLMS

__all__ = [
    "LMS",
    "NLMS",
    "PLMS",
    "RLS",
    "AdaptiveFilter",
    "AffineProjection",
    "FeatureLMS",
    "create",
    "features",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".choice", __name__), name)
