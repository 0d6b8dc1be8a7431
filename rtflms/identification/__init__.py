"""From two signals to a path: alignment, estimators, findings and the `Identifier`.

What needs numba loads on first use, so that a result can be read without it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .result import Event, Finding, Paths, Result

if TYPE_CHECKING:
    from .estimators.plain_kalman import Kalman
    from .identifier import Identifier
    from .recordings import identify, identify_paths

__all__ = [
    "Event",
    "Finding",
    "Identifier",
    "Kalman",
    "Paths",
    "Result",
    "identify",
    "identify_paths",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = ".estimators.plain_kalman" if name == "Kalman" else ".recordings"
    return getattr(import_module(home, __name__), name)
