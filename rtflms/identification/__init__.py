"""From two signals to a path: alignment, estimators, findings and the `Identifier`.

`Identifier` and `identify` load on first use, so that a result can be read without numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .result import Event, Finding, Result

if TYPE_CHECKING:
    from .identifier import Identifier
    from .recordings import identify

__all__ = ["Event", "Finding", "Identifier", "Result", "identify"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".recordings", __name__), name)
