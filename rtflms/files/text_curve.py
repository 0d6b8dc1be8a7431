"""Read level and phase against frequency, as FRD and microphone calibration files hold them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .text_table import read_table


@dataclass(frozen=True)
class Curve:
    """A frequency response at rising frequencies."""

    frequencies_hz: NDArray[np.float64]
    magnitude_db: NDArray[np.float64]
    phase_degrees: NDArray[np.float64] | None


def read_curve(path: Path) -> Curve:
    """The rows of Hz, dB and perhaps degrees. A header's sensitivity has no agreed meaning."""
    table = read_table(path)
    rows, columns = table.values.shape
    if rows < 2 or columns not in (2, 3):
        raise InputError(
            f"{path} is a table of {rows} by {columns}. A frequency response needs two rows or "
            "more, each of Hz, dB and perhaps degrees."
        )
    hz, db, *degrees = table.values.T
    out_of_order = np.r_[hz[0] < 0, np.diff(hz) <= 0]
    if out_of_order.any():
        row = int(np.argmax(out_of_order))
        raise InputError(
            f"{path}, line {table.line_numbers[row]}: {hz[row]:g} Hz is out of order. "
            "Frequencies must rise, from 0 or above."
        )
    return Curve(hz, db, degrees[0] if degrees else None)
