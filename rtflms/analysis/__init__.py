"""`Response`, and all that is worked out from one. Nothing here reads a file or keeps state."""

from .alignment import Move, align
from .combining import power_average, ratio, total, vector_average
from .curve import Curve
from .harmonics import Harmonics
from .response import Response, misalignment
from .reverberation import Room, room
from .spectrum import curve_of, frequency_response, group_delay_ms, windowed
from .uncertainty import unexplained

__all__ = [
    "Curve",
    "Harmonics",
    "Move",
    "Response",
    "Room",
    "align",
    "curve_of",
    "frequency_response",
    "group_delay_ms",
    "misalignment",
    "power_average",
    "ratio",
    "room",
    "total",
    "unexplained",
    "vector_average",
    "windowed",
]
