"""The frequency response of a `Response`, on a logarithmic grid."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .response import Response

Column = NDArray[np.float64]

POINTS_PER_OCTAVE = 96
LOWEST_HZ = 10.0
FLOOR_DB = -200.0
# Zero-padding to at least this many points, and this many times the taps, leaves the spectrum
# smooth enough from bin to bin to be interpolated.
_LEAST_BINS = 1 << 14
_PADDING = 2


@lru_cache(maxsize=8)
def log_grid(samplerate: int) -> Column:
    """Frequencies from 10 Hz to half the rate. One of them is 1 kHz."""
    ends = np.log2(np.array([LOWEST_HZ, samplerate / 2]) / 1000) * POINTS_PER_OCTAVE
    hz = 1000 * 2 ** (np.arange(np.ceil(ends[0]), np.floor(ends[1]) + 1) / POINTS_PER_OCTAVE)
    hz.flags.writeable = False
    return hz


def frequency_response(
    response: Response, octave_fraction: float | None = None, delay: float | None = None
) -> tuple[Column, Column, Column]:
    """Hz, dB and degrees, with a delay taken out of the phase.

    `octave_fraction` is 3 for third-octave smoothing, which averages power for the magnitude and
    complex values for the phase. `delay` is a lag in samples; the default is the largest tap's.
    """
    taps, samplerate = response.taps, response.samplerate
    position = float(np.argmax(abs(taps))) if delay is None else delay - response.offset
    size = max(_LEAST_BINS, 1 << (_PADDING * len(taps) - 1).bit_length())
    # Smoothing wants a phase that turns slowly; interpolation, taps that are centred on zero.
    origin = int(np.clip(round(position), 0, len(taps) - 1)) if octave_fraction else len(taps) // 2
    centred = np.zeros(size)
    centred[: len(taps) - origin], centred[size - origin :] = taps[origin:], taps[:origin]
    spectrum = np.fft.rfft(centred)
    hz = log_grid(samplerate)
    bins = hz * size / samplerate
    if octave_fraction:
        # No band is narrower than a bin, or the bass would be drawn in steps.
        ratio = 2 ** (0.5 / octave_fraction)
        low = np.maximum(np.minimum(bins / ratio, bins - 0.5), 0)
        high = np.minimum(np.maximum(bins * ratio, bins + 0.5), size // 2)
        value = _band_means(spectrum, low, high)
        power = _band_means(spectrum.real**2 + spectrum.imag**2, low, high)
    else:
        value = _interpolate(spectrum, bins)
        power = abs(value) ** 2
    value = value * np.exp(2j * np.pi * hz / samplerate * (position - origin))
    return hz, 10 * np.log10(np.maximum(power, 10 ** (FLOOR_DB / 10))), np.angle(value, deg=True)


def _interpolate(spectrum: NDArray[np.complex128], bins: Column) -> NDArray[np.complex128]:
    """The spectrum between its bins, by a windowed sinc; a straight line would dull late echoes."""
    reach = 8
    near = np.floor(bins).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    distance = bins[:, None] - near
    weights = np.sinc(distance) * np.cos(np.pi * distance / (2 * reach)) ** 4
    top = len(spectrum) - 1
    values = spectrum[top - abs(top - abs(near))]
    values = np.where((near < 0) | (near > top), values.conj(), values)
    return (values * weights).sum(axis=1) / weights.sum(axis=1)


def _band_means(spectrum: NDArray, low: Column, high: Column) -> NDArray:
    """The mean between each pair of fractional bins."""
    # Summed from the top, where a response is weakest, so that rounding does not bury it.
    above = np.append(np.cumsum(spectrum[::-1])[::-1], 0)

    def sum_above(edge: Column) -> NDArray:
        index = (edge + 0.5).astype(int)
        return above[index] - (edge + 0.5 - index) * spectrum[index]

    return (sum_above(low) - sum_above(high)) / (high - low)
