"""Level, phase and group delay on a logarithmic grid."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .curve import Column, Curve, decibels
from .response import Response

POINTS_PER_OCTAVE = 96
LOWEST_HZ = 10.0
CYCLES = (1.0, 100.0)
"""The shortest and the longest frequency-dependent window."""
# Zero-padding to at least this many points, and this many times the taps, leaves the spectrum
# smooth enough from bin to bin to be interpolated.
_LEAST_BINS = 1 << 14
_PADDING = 2
# Files round their frequencies, and a row at an end must not fall off the grid for that.
_ROUNDING = 1 + 1e-5
# A Gaussian's full width at half its height, and where it is cut off, in standard deviations.
_HALF_HEIGHT_WIDTH, _GAUSSIAN_REACH = 2.355, 4.5


@lru_cache(maxsize=8)
def log_grid(samplerate: float, lowest_hz: float = LOWEST_HZ) -> Column:
    """Frequencies from 10 Hz to half the rate. They are those of a scale that has 1 kHz."""
    ends = np.log2(np.array([lowest_hz, samplerate / 2]) / 1000) * POINTS_PER_OCTAVE
    hz = 1000 * 2 ** (np.arange(np.ceil(ends[0]), np.floor(ends[1]) + 1) / POINTS_PER_OCTAVE)
    hz.flags.writeable = False
    return hz


def grid_of(*paths: Response | Curve) -> Column:
    """The part of that grid which all of these cover."""
    lowest = max((p.frequencies_hz[0] for p in paths if isinstance(p, Curve)), default=0)
    top = min(
        p.frequencies_hz[-1] * _ROUNDING if isinstance(p, Curve) else p.samplerate / 2
        for p in paths
    )
    hz = log_grid(2 * top, max(lowest / _ROUNDING, LOWEST_HZ))
    if len(hz) < 2:
        raise InputError(f"There are no frequencies to show from {LOWEST_HZ:g} Hz up.")
    return hz


def frequency_response(
    response: Response, octave_fraction: float | None = None, delay: float | None = None
) -> tuple[Column, Column, Column]:
    """Hz, dB and degrees, with a delay taken out of the phase.

    `octave_fraction` is 3 for third-octave smoothing. `delay` is a lag in samples; the default is
    the largest tap's.
    """
    curve = curve_of(response, octave_fraction)
    degrees = curve.phase(curve.delay_ms if delay is None else 1000 * delay / response.samplerate)
    assert degrees is not None
    return curve.frequencies_hz, curve.magnitude_db, degrees


def curve_of(path: Response | Curve, octave_fraction: float | None = None) -> Curve:
    """A path on the grid.

    Smoothing averages power for the magnitude, and complex values for the phase. It does so about
    the path's own arrival, so it comes out the same whatever time is later counted from.
    """
    if isinstance(path, Curve):
        return _smoothed_curve(path, octave_fraction)
    hz, peak = grid_of(path), int(np.argmax(abs(path.taps)))
    # Smoothing wants a phase that turns slowly; interpolation, taps that are centred on zero.
    origin = peak if octave_fraction else len(path.taps) // 2
    spectrum = np.fft.rfft(_centred(path.taps, origin))
    bins = hz * 2 * (len(spectrum) - 1) / path.samplerate
    if octave_fraction:
        value = band_means(spectrum, bins, octave_fraction)
        power = band_means(spectrum.real**2 + spectrum.imag**2, bins, octave_fraction)
    else:
        value = _interpolate(spectrum, bins)
        power = abs(value) ** 2
    value = value * np.exp(2j * np.pi * hz / path.samplerate * (peak - origin))
    return Curve(hz, decibels(power), np.angle(value, deg=True), path.peak_ms)


def group_delay_ms(path: Response | Curve, octave_fraction: float | None = None) -> Column | None:
    """The lag at which each frequency of the grid arrives. Smoothing weighs it by power."""
    hz = grid_of(path)
    if isinstance(path, Curve):
        curve = curve_of(path, octave_fraction)
        degrees = curve.phase(curve.delay_ms, unwrapped=True)
        return None if degrees is None else curve.delay_ms - np.gradient(degrees, hz) / 0.36
    # The transform of t h(t) over that of h(t), which needs no unwrapping.
    plain, timed = (
        np.fft.rfft(_centred(taps, len(taps) // 2))
        for taps in (path.taps, path.taps * (path.lags_ms - path.peak_ms))
    )
    bins = hz * 2 * (len(plain) - 1) / path.samplerate
    if not octave_fraction:
        plain, timed = _interpolate(plain, bins), _interpolate(timed, bins)
    moment, power = (timed * plain.conj()).real, abs(plain) ** 2
    if octave_fraction:
        moment, power = (band_means(one, bins, octave_fraction) for one in (moment, power))
    return path.peak_ms + moment / np.maximum(power, np.finfo(float).tiny)


def windowed(response: Response, cycles: float) -> Curve:
    """Through a frequency-dependent window: a Gaussian about the largest tap.

    At each frequency it is `cycles` periods wide at half its height. That is the same as smoothing
    the complex spectrum with a Gaussian whose width is a fixed share of the frequency.
    """
    if not CYCLES[0] <= cycles <= CYCLES[1]:
        raise InputError(f"A window has {CYCLES[0]:g} to {CYCLES[1]:g} cycles, not {cycles:g}.")
    hz, rate = grid_of(response), response.samplerate
    widths_hz = hz * _HALF_HEIGHT_WIDTH / (2 * np.pi * cycles)
    # The narrowest Gaussian must span a bin.
    centred = _centred(response.taps, int(np.argmax(abs(response.taps))), rate / widths_hz[0])
    spectrum, per_hz = np.fft.fft(centred), len(centred) / rate
    value = np.empty(len(hz), complex)
    for index, (centre, width) in enumerate(zip(hz * per_hz, widths_hz * per_hz, strict=True)):
        reach = _GAUSSIAN_REACH * width
        bins = np.arange(round(centre - reach), round(centre + reach) + 1)
        weights = np.exp(-0.5 * ((bins - centre) / width) ** 2)
        value[index] = (spectrum.take(bins, mode="wrap") * weights).sum() / weights.sum()
    return Curve(hz, decibels(abs(value) ** 2), np.angle(value, deg=True), response.peak_ms)


def smoothed(values: NDArray, octave_fraction: float | None) -> NDArray:
    """The mean over a fraction of an octave, of values on the grid."""
    if not octave_fraction:
        return values
    reach = round(POINTS_PER_OCTAVE / octave_fraction / 2)
    width = 2 * reach + 1
    return np.convolve(np.pad(values, reach, "edge"), np.full(width, 1 / width), "valid")


def _smoothed_curve(curve: Curve, octave_fraction: float | None) -> Curve:
    hz, own = grid_of(curve), replace(curve, delay_ms=0.0)
    values = own.at(hz)
    power = abs(values) ** 2
    if octave_fraction:
        # A file with evenly spaced rows has many to each step of the grid, and all of them count.
        half = 2 ** (0.5 / POINTS_PER_OCTAVE)
        rows = own.at(curve.frequencies_hz)
        edges = np.searchsorted(curve.frequencies_hz, np.append(hz / half, hz[-1] * half))
        counts = np.diff(edges)
        for means, each in ((values, rows), (power, abs(rows) ** 2)):
            sums = np.add.reduceat(np.append(each, 0), edges)[:-1]
            np.divide(sums, counts, out=means, where=counts > 1)
    power = smoothed(power, octave_fraction)
    degrees = np.angle(smoothed(values, octave_fraction), deg=True)
    return Curve(
        hz, decibels(power), None if curve.phase_degrees is None else degrees, curve.delay_ms
    )


def _centred(taps: NDArray, origin: int, least_size: float = _LEAST_BINS) -> Column:
    """Padded with zeros, and turned so that the tap `origin` comes first."""
    size = 1 << (max(_PADDING * len(taps), round(least_size)) - 1).bit_length()
    centred = np.zeros(size)
    centred[: len(taps) - origin], centred[size - origin :] = taps[origin:], taps[:origin]
    return centred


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


def band_means(spectrum: NDArray, bins: Column, octave_fraction: float) -> NDArray:
    """The mean over a fraction of an octave about each of these fractional bins."""
    # No band is narrower than a bin, or the bass would be drawn in steps.
    ratio = 2 ** (0.5 / octave_fraction)
    low = np.maximum(np.minimum(bins / ratio, bins - 0.5), 0)
    high = np.minimum(np.maximum(bins * ratio, bins + 0.5), len(spectrum) - 1)
    # Summed from the top, where a response is weakest, so that rounding does not bury it.
    above = np.append(np.cumsum(spectrum[::-1])[::-1], 0)

    def sum_above(edge: Column) -> NDArray:
        index = (edge + 0.5).astype(int)
        return above[index] - (edge + 0.5 - index) * spectrum[index]

    return (sum_above(low) - sum_above(high)) / (high - low)
