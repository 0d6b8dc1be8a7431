"""How far a frequency response can be trusted, on the grid of `spectrum.log_grid`.

The identifier states it at `band_hz`, which rises in uneven steps.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..dsp.arrays import Samples
from .curve import FLOOR_DB, Column, Curve, decibels
from .spectrum import log_grid, smoothed

_LEAST_GAIN = 10 ** (FLOOR_DB / 20)


@dataclass(frozen=True)
class Bands:
    """How well each frequency was measured. The grid rises from 0 Hz to half the rate."""

    frequencies_hz: Samples
    coherence: Samples
    """The share of the microphone's power that the taps predict, from 0 to 1."""
    measured: NDArray[np.bool_]
    """False where the uncertainty is too large for the response to mean anything."""
    uncertainty: Samples
    """The expected size of the error in the complex response, as a linear gain."""

    def coherence_at(self, hz: Column) -> Column:
        """At other frequencies."""
        return np.interp(hz, self.frequencies_hz, self.coherence)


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
    return 10 * np.log10(smoothed(power, octave_fraction))


def ribbon_db(magnitude_db: Column, error_db: Column) -> tuple[Column, Column]:
    """|H| - error and |H| + error in dB. The first is FLOOR_DB where the error is the larger."""
    gain, error = 10 ** (magnitude_db / 20), 10 ** (error_db / 20)
    return 20 * np.log10(np.maximum(gain - error, _LEAST_GAIN)), 20 * np.log10(gain + error)


def unexplained(bands: Bands, octave_fraction: float | None = 6) -> Curve:
    """What the linear path leaves of the microphone, in dB against what it explains.

    That is distortion, noise and movement together. It is NaN where the path was not measured.
    """
    band_hz = bands.frequencies_hz
    hz = log_grid(round(2 * band_hz[-1]))
    left = smoothed(1 - bands.coherence_at(hz), octave_fraction)
    known = measured_at(hz, band_hz, bands.measured) & (left < 1)
    return Curve(hz, np.where(known, decibels(left) - decibels(1 - left), np.nan))
