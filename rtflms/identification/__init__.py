"""From two signals to a path: alignment, estimators, findings and the `Identifier`."""

from .identifier import Identifier, identify
from .result import Finding, Result

__all__ = ["Finding", "Identifier", "Result", "identify"]
