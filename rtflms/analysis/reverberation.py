"""ISO 3382-1's decay times and energy ratios, in octaves or thirds.

pyrato gives each band's decay curve, by Chu's subtraction of the noise and Lundeby's truncation,
and reads the figures from it. It answers at any range, so what may be believed is decided here.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .curve import Column, decibels
from .response import Response

FIGURES = {
    "edt_s": ("EDT (s)", 2),
    "t20_s": ("T20 (s)", 2),
    "t30_s": ("T30 (s)", 2),
    "c50_db": ("C50 (dB)", 1),
    "c80_db": ("C80 (dB)", 1),
    "d50": ("D50", 2),
    "range_db": ("Range (dB)", 0),
}
"""Each column of a `Room`, with its heading and the decimal places that mean something."""

# IEC 61260's nominal thirds from 50 Hz. The second and every third after it are the octaves.
_THIRDS_HZ = np.outer((1, 10, 100), (50, 63, 80, 100, 125, 160, 200, 250, 315, 400)).ravel()[:24]
_THIRD_AT_1_KHZ = 13
# Three pairs of poles meet IEC 61260's class 1, and more would only ring for longer.
_FILTER_ORDER = 3
# A response starts where it first comes this close to its peak (ISO 3382-1, A.3.4).
_ONSET_DB = 20.0
# Each fit ends 10, 25 or 35 dB down, and must stay 10 dB above the noise (ISO 3382-1, 5.3.3).
_HEADROOM_DB = 10
_RANGE_NEEDED_DB = {"EDT": 10 + _HEADROOM_DB, "T20": 25 + _HEADROOM_DB, "T30": 35 + _HEADROOM_DB}
# Under this product of bandwidth and decay time, the filter's ringing shows (ISO 3382-2, 7.3).
_LEAST_BANDWIDTH_TIME = 16.0
_CURVE_STEP_S = 0.001
_NO_DECAY = "no decay stands out of the noise"


@dataclass(frozen=True, eq=False)
class Room:
    """A figure for each band. It is NaN where it cannot be known, and `reasons` says why."""

    frequencies_hz: Column
    edt_s: Column
    t20_s: Column
    t30_s: Column
    c50_db: Column
    c80_db: Column
    d50: Column
    range_db: Column
    """How far the start of the decay stands above the noise."""
    reasons: tuple[str, ...]
    """Empty for a band that has every figure."""
    decays_db: tuple[Column, ...]
    """Each band's energy decay curve, from its onset to where it meets the noise."""
    step_s: float
    """The time from one point of those curves to the next."""


def room(response: Response, octave_fraction: int = 1) -> Room:
    """The parameters in octaves from 63 Hz to 8 kHz, or with 3 in thirds from 50 Hz to 10 kHz."""
    if octave_fraction not in (1, 3):
        raise InputError(f"octave_fraction must be 1 or 3, not {octave_fraction!r}.")
    if not np.isfinite(response.taps).all():
        raise InputError("Every tap must be finite.")
    from scipy import signal

    # Padding with silence would pass for a noise floor far below the true one.
    taps, rate = response.trimmed().taps.astype(float), response.samplerate
    taps /= abs(taps).max() or 1.0
    thirds = np.arange(len(_THIRDS_HZ))[slice(1, None, 3) if octave_fraction == 1 else slice(None)]
    half = 10 ** (0.15 / octave_fraction)
    edges = np.outer(1000 * 10 ** ((thirds - _THIRD_AT_1_KHZ) / 10), (1 / half, half))
    fits = edges[:, 1] < rate / 2
    step, start = max(round(_CURVE_STEP_S * rate), 1), _onset(taps)
    figures, reasons, decays = [], [], []
    for low, high in edges[fits]:
        sections = signal.butter(_FILTER_ORDER, (low, high), "bandpass", fs=rate, output="sos")
        band = signal.sosfilt(sections, taps)[start:]
        # Each filter has its own delay, which would count as late energy.
        found, reason, decay = _band(band[_onset(band) :], rate, low, high)
        figures.append([found.get(name, np.nan) for name in FIGURES])
        reasons.append(reason)
        decays.append(decibels(decay[::step]))
    columns: dict[str, Any] = dict(zip(FIGURES, np.array(figures).T, strict=True))
    hz = _THIRDS_HZ[thirds][fits].astype(float)
    return Room(hz, **columns, reasons=tuple(reasons), decays_db=tuple(decays), step_s=step / rate)


def _onset(taps: Column) -> int:
    return int(np.argmax(abs(taps) >= abs(taps).max() * 10 ** (-_ONSET_DB / 20)))


def _band(taps: Column, rate: int, low: float, high: float) -> tuple[dict[str, float], str, Column]:
    """One band's figures, why any are missing, and its decay curve as a share of its energy."""
    import pyfar
    from pyrato import dsp, edc, parameters

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # what it warns of becomes a reason
        band = pyfar.Signal(taps, rate)
        try:
            energy = edc.energy_decay_curve_chu_lundeby(
                band, math.sqrt(low * high), time_shift=False, normalize=False
            ).time[0]
        except (ValueError, IndexError, ZeroDivisionError, OverflowError):
            energy = np.zeros(0)  # it fails in all these ways where it finds no slope
        energy = energy[: np.argmin(np.append(energy > 0, False))]
        if len(energy) < 2:
            return {}, _NO_DECAY, np.zeros(0)
        decay, noise = energy / energy[0], float(dsp.estimate_noise_energy(band).item())
        curve = pyfar.TimeData(decay, np.arange(len(decay)) / rate)
        times = {
            name: float(parameters.reverberation_time_linear_regression(curve, name).item())
            for name in _RANGE_NEEDED_DB
            if decibels(decay.min()) < _HEADROOM_DB - _RANGE_NEEDED_DB[name]
        }
    times = {name: seconds for name, seconds in times.items() if 0 < seconds < math.inf}
    if not times:
        return {}, _NO_DECAY, decay
    # The power at the start of an exponential decay with this energy and the longest fit's slope.
    start = energy[0] * 6 * math.log(10) / ([*times.values()][-1] * rate)
    range_db = float(decibels(start) - decibels(noise))
    found, reasons = {"range_db": range_db}, {}
    for name, needed_db in _RANGE_NEEDED_DB.items():
        if range_db < needed_db or name not in times:
            short = range_db < needed_db
            reasons["noise"] = (
                f"{name} needs {needed_db} dB of range"
                if short
                else f"the decay ends before {name}"
            )
            break
        if times[name] * (high - low) < _LEAST_BANDWIDTH_TIME:
            reasons["filter"] = "decays too fast for this band's filter"
        else:
            found[f"{name.lower()}_s"] = times[name]
    if range_db >= _RANGE_NEEDED_DB["EDT"]:
        for ms in (50, 80):
            if ms / 1000 < curve.times[-1]:
                found[f"c{ms}_db"] = float(parameters.clarity(curve, ms).item())
            else:
                reasons.setdefault("end", f"the decay ends within {ms} ms")
        if "c50_db" in found:
            found["d50"] = float(parameters.definition(curve, 50).item())
    return found, "; ".join(reasons.values()), decay
