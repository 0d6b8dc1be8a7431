"""`Response`, and all that is worked out from one. Nothing here reads a file or keeps state."""

from .response import Response, misalignment
from .spectrum import frequency_response

__all__ = ["Response", "frequency_response", "misalignment"]
