"""How far a frequency response can be trusted, on the grid of `spectrum.log_grid`.

The identifier states it at `band_hz`, which rises in uneven steps.
"""

import numpy as np
from numpy.typing import NDArray

from ..dsp.arrays import Samples
from .spectrum import FLOOR_DB, POINTS_PER_OCTAVE, Column

_LEAST_GAIN = 10 ** (FLOOR_DB / 20)


def measured_at(hz: Column, band_hz: Samples, measured: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether the band nearest to each frequency was measured."""
    return np.interp(hz, band_hz, measured) >= 0.5


def uncertainty_db(
    hz: Column, band_hz: Samples, uncertainty: Samples, octave_fraction: float | None = None
) -> Column:
    """The expected size of the error in the complex response, as a gain in dB.

    Smoothing averages its power, as it does the magnitude's. The RMS of a response over a band
    cannot be out by more than the RMS of its error over that band.
    """
    power = np.interp(hz, band_hz, np.clip(uncertainty, _LEAST_GAIN, 1 / _LEAST_GAIN)) ** 2
    if octave_fraction:
        reach = round(POINTS_PER_OCTAVE / octave_fraction / 2)
        width = 2 * reach + 1
        power = np.convolve(np.pad(power, reach, "edge"), np.full(width, 1 / width), "valid")
    return 10 * np.log10(power)


def ribbon_db(magnitude_db: Column, error_db: Column) -> tuple[Column, Column]:
    """|H| - error and |H| + error in dB. The first is FLOOR_DB where the error is the larger."""
    gain, error = 10 ** (magnitude_db / 20), 10 ** (error_db / 20)
    return 20 * np.log10(np.maximum(gain - error, _LEAST_GAIN)), 20 * np.log10(gain + error)
