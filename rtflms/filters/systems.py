"""The unknown systems of both papers, as taps.

Names that start with "paper-" are the first paper's (40 taps), and those that start with
"paper2-" are the second's (100 taps).
"""

import numpy as np
from numpy.typing import NDArray

_HEIGHT = 0.4


def _comb(taps: int, spacing: int = 1, ratio: float = 1.0) -> NDArray[np.float64]:
    """Every `spacing`-th tap is 0.4 in size and `ratio` times the one before."""
    system = np.zeros(taps)
    system[::spacing] = _HEIGHT * ratio ** np.arange(len(system[::spacing]))
    return system


_TRAPEZOID = np.interp(np.arange(40), [9, 15, 24, 30], [0, 0.3, 0.3, 0])  # equation (13)

SYSTEMS: dict[str, NDArray[np.float64]] = {
    "paper-lowpass": _comb(40),
    "paper-highpass": _comb(40, ratio=-1),
    "paper-interpolated-lowpass": _comb(40, 2),
    "paper-interpolated-highpass": _comb(40, 2, -1),
    "paper-block-lowpass": _TRAPEZOID,
    "paper-block-highpass": _TRAPEZOID * (-1.0) ** np.arange(1, 41),  # equation (14)
    "paper2-block-lowpass": np.pad(_comb(30), (0, 70)),
    "paper2-block-highpass": np.pad(-_comb(30, ratio=-1), (0, 70)),
    "paper2-lowpass-by-2": _comb(100, 2),
    "paper2-highpass-by-2": -_comb(100, 2, -1),
    "paper2-lowpass-by-4": _comb(100, 4),
    "paper2-highpass-by-4": -_comb(100, 4, -1),
}

for _system in SYSTEMS.values():
    _system.setflags(write=False)
