"""Harmonic distortion against frequency, from a logarithmic sweep.

In Farina's method (AES 108, 2000) each harmonic's impulse response lies at a lag of its own. Here
the sweep's phase is multiplied by k to make the k-th harmonic itself, and what the linear path
leaves is correlated with that. So one pass or many will do, whole or not, and of any make.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...analysis.curve import Column, decibels
from ...analysis.harmonics import Harmonics
from ...analysis.spectrum import band_means, log_grid
from ...dsp.arrays import Samples
from ...dsp.signals import TINY, power
from ...dsp.statistics import medians
from ...dsp.transform import fast_size, irfft, rfft

ORDERS = (2, 3, 4, 5)

_LOWEST_HZ = 20.0
# The sweep is faded out from here down to 0 Hz.
_RUMBLE_HZ = 15.0
# Converters cut off above this share of the sample rate.
_HIGHEST_SHARE = 0.45
_OCTAVE_FRACTION = 6
_POINTS_SKIPPED = 4  # which leaves 24 to an octave
# The lags that count as an order's own, as shares of the time between the two closest orders.
_BEFORE, _AFTER = 0.25, 0.7
# The share of each side that falls as half a Hann window.
_TAPER = 0.3
# A frequency was swept if its energy per octave is at least this share of the usual.
_SWEPT = 0.25
# No more of that time is used than this, which is a slow sweep's and holds most of a room's decay.
_LONGEST_GAP_S = 0.5
# A sweep is logarithmic if half its frames rise within this share of the usual number of octaves.
# Frames this far under the loudest are silence.
_PITCH_FRAME_S, _STEADY, _SILENT = 0.02, 0.15, 0.01
# In fewer frames, a note that glides could pass for one.
_LEAST_FRAMES = 25
# The noise is the median over frames this long, in few of which a harmonic passes.
_NOISE_FRAME_S = 0.08


def octave_seconds(signal: Samples, samplerate: int) -> float | None:
    """The time in which a logarithmic sweep rises an octave, or None for any other signal."""
    size = round(_PITCH_FRAME_S * samplerate)
    steps = _steps(_analytic(signal, fast_size(len(signal)), samplerate))
    frames = steps[: len(steps) // size * size].reshape(-1, size).sum(axis=1)
    loud = frames[abs(frames) > _SILENT * abs(frames).max(initial=0)]
    rises = np.diff(np.log2(abs(np.angle(loud)) + TINY))
    usual = float(np.median(rises)) if len(rises) >= _LEAST_FRAMES else 0.0
    steady = usual and np.median(abs(rises / usual - 1)) < _STEADY
    return size / samplerate / usual if steady else None


def harmonics(
    sweep: Samples, microphone: Samples, residual: Samples, samplerate: int, octave_s: float
) -> Harmonics | None:
    """`sweep` is delayed to the strongest arrival, and takes `octave_s` for each octave.

    `residual` is what the linear path leaves of `microphone`. None if no band was swept.
    """
    gap = min(abs(octave_s) * math.log2(1 + 1 / ORDERS[-1]), _LONGEST_GAP_S) * samplerate
    before, after = math.ceil(_BEFORE * gap), math.ceil(_AFTER * gap)
    size = fast_size(len(sweep) + 2 * after)
    lags = np.arange(-after, after + 1)
    share = abs(lags) / np.where(lags < 0, before, after)
    window = np.sin(np.pi / 2 * ((1 - share) / _TAPER).clip(0, 1)) ** 2
    short = 1 << (2 * len(lags)).bit_length()
    hz = log_grid(2 * _HIGHEST_SHARE * samplerate, _LOWEST_HZ)[::_POINTS_SKIPPED]

    def near(spectrum: np.ndarray, weights: Samples, order: int) -> Column:
        """The power, at `order` times each frequency, of the correlation's lags in a window."""
        part = np.fft.rfft(irfft(spectrum)[lags].astype(float) * weights, short)
        return _at(abs(part) ** 2, order * hz / samplerate)

    scale = np.float32(abs(microphone).max() + TINY)
    analytic = _analytic(sweep, size, samplerate)
    played = rfft(analytic.real)
    turn = analytic * (power(analytic) + np.float32(TINY)) ** np.float32(-0.5)
    cosines = _steps(turn).real
    symmetric = np.minimum(window, window[::-1])
    energy = np.sqrt(near(power(played), symmetric, 1)) + TINY
    linear = near(rfft(microphone / scale, size) * played.conj(), window, 1) / energy**2 + TINY
    usual = np.average(energy * hz, weights=energy * hz)
    swept = energy * hz > _SWEPT * usual
    left, noise = rfft(residual / scale, size), _noise(residual / scale, samplerate)

    level_db, noise_db = {}, {}
    for order in ORDERS:
        analytic *= turn
        # A harmonic above half the rate never reaches the samples, but this one would alias.
        harmonic = rfft(analytic.real * (cosines > math.cos(math.pi / order)))
        own = np.sqrt(near(power(harmonic), symmetric, order)) + TINY
        level = near(left * harmonic.conj(), window, order) / own**2
        floor = _at(noise, order * hz / samplerate) * (window**2).sum() / own
        known = swept & (order * hz < _HIGHEST_SHARE * samplerate)
        level_db[order] = np.where(known, decibels(level / linear), np.nan)
        noise_db[order] = np.where(known, decibels(floor / linear), np.nan)
    rows = np.flatnonzero(np.isfinite(level_db[ORDERS[0]]))
    if len(rows) < 2:
        return None
    part = slice(rows[0], rows[-1] + 1)
    levels, floors = ({k: v[part] for k, v in one.items()} for one in (level_db, noise_db))
    return Harmonics(hz[part], levels, floors)


def _analytic(signal: Samples, size: int, samplerate: int) -> NDArray[np.complexfloating]:
    """The signal and its Hilbert transform, at a peak of 1, with nothing far below the band.

    An offset, or the slow tail that a sweep's sudden start leaves, would bend the phase, and each
    order would then hold some of its neighbours.
    """
    spectrum = rfft(signal / np.float32(abs(signal).max() + TINY), size)
    low = spectrum[: round(_RUMBLE_HZ * size / samplerate) + 1]
    low *= np.sin(np.linspace(0, np.pi / 2, len(low))) ** 4
    analytic = np.empty(size, np.complex64)
    analytic.real, analytic.imag = irfft(spectrum), irfft(-1j * spectrum)
    return analytic


def _steps(analytic: NDArray[np.complexfloating]) -> NDArray[np.complexfloating]:
    """Values whose angle is how far the phase turns in each sample."""
    return analytic * np.roll(analytic, 1).conj()


def _at(powers: Samples, cycles: Column) -> Column:
    """A power spectrum, smoothed, at frequencies in cycles per sample."""
    bins = np.minimum(cycles, _HIGHEST_SHARE) * 2 * (len(powers) - 1)
    return np.maximum(band_means(powers.astype(float), bins, _OCTAVE_FRACTION), 0)


def _noise(residual: Samples, samplerate: int) -> Samples:
    """Its power spectrum, on the scale where white noise has its variance."""
    size = min(round(_NOISE_FRAME_S * samplerate), len(residual)) // 2 * 2
    window = np.hanning(size).astype(np.float32)
    cells = rfft(residual[: len(residual) // size * size].reshape(-1, size) * window)
    # The power in a cell of noise is exponentially distributed.
    return medians(power(cells)) / (math.log(2) * (window**2).sum())
