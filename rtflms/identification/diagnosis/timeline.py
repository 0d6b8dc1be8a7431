"""Delay, drift, gain and echo removed against time, in bounded memory however long the run."""

from dataclasses import dataclass, replace

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, energy
from ..alignment.peak import strongest
from ..estimate import Estimate
from ..estimators.least_squares import Fit
from ..result import Timeline
from .error_classifier import Powers
from .meter import MOST_DB, Meter

MOST_ROWS = 2048
"""When there are this many, each pair of rows becomes one."""

_FIRST_STEP_S = 0.25
# The strongest arrival is interpolated from this many taps to either side.
_NEAR_TAPS = 32
# The gain shows once the predicted echo has this many times the power of the noise, and at the
# right gain explains this share of the microphone. Else a moved echo would pass for a weak one.
_AUDIBLE, _EXPLAINED = 2.0, 0.5


@dataclass(frozen=True)
class _Row:
    """The delay and the drift as of the sample `stop`, and sums over the audio before it."""

    stop: int
    delay: float
    drift_ppm: float
    gain: Samples
    """The microphone times the echo of a path of unit energy, and that echo's own power."""
    energies: dict[str, Samples]
    """For each algorithm, the microphone's and the residual's."""

    def after(self, earlier: "_Row") -> "_Row":
        """One row for both stretches."""
        energies = {name: v + earlier.energies.get(name, 0) for name, v in self.energies.items()}
        return replace(self, gain=self.gain + earlier.gain, energies=energies)


class TimelineLog:
    """Takes every tick from the sample `start` on."""

    def __init__(self, samplerate: int, start: int) -> None:
        self._rate, self._start, self._step = samplerate, start, _FIRST_STEP_S * samplerate
        self._rows: list[_Row] = []
        self._gain = np.zeros(2)
        self._fit: Fit | None = None
        self._peak = self._size = 0.0
        self._timelines: dict[tuple[str, int], Timeline] = {}

    def tick(
        self, stop: int, estimate: Estimate | None, powers: Powers, meters: dict[str, Meter]
    ) -> None:
        """The `estimate` has predicted the audio up to `stop`, with these powers."""
        if estimate and estimate.fit is not self._fit:
            self._describe(estimate)
        if estimate and estimate.shows_time and powers.predicted > _AUDIBLE * estimate.fit.noise:
            product = (powers.microphone + powers.predicted - powers.error) / 2
            if product**2 > _EXPLAINED * powers.microphone * powers.predicted:
                self._gain += (product / self._size, powers.predicted / self._size**2)
        if stop - self._start < self._step:
            return
        delay = drift_ppm = np.nan
        if estimate:
            clock = estimate.model.clock
            delay = self._peak + clock.lag(stop - self._peak)
            drift_ppm = clock.drift_ppm if np.isfinite(clock.slope_error) else np.nan
        energies = {name: meter.energies(self._start) for name, meter in meters.items()}
        self._rows.append(_Row(stop, delay, drift_ppm, self._gain, energies))
        self._start, self._gain, self._timelines = stop, np.zeros(2), {}
        if len(self._rows) == MOST_ROWS:
            pairs = zip(self._rows[::2], self._rows[1::2], strict=True)
            self._rows, self._step = [late.after(early) for early, late in pairs], 2 * self._step

    def read(self, algorithm: str, offset: int) -> Timeline:
        """The rows so far, with `offset` added to every lag."""
        if (algorithm, offset) not in self._timelines:
            self._timelines[algorithm, offset] = self._columns(algorithm, offset)
        return self._timelines[algorithm, offset]

    def _describe(self, estimate: Estimate) -> None:
        near = range(estimate.peak - _NEAR_TAPS, estimate.peak + _NEAR_TAPS + 1)
        taps = estimate.cut(estimate.fit.taps, near)
        self._fit, self._size = estimate.fit, np.sqrt(energy(estimate.penalised.taps) + TINY)
        self._peak = near.start + strongest(taps, 0.0)[0] if taps.any() else estimate.peak

    def _columns(self, algorithm: str, offset: int) -> Timeline:
        rows = [
            (row.stop, row.delay, row.drift_ppm, *row.gain, *row.energies.get(algorithm, (0, 0)))
            for row in self._rows
        ]
        stop, delay, drift_ppm, product, unit, heard, left = np.reshape(rows, (-1, 7)).T
        gain_db = 20 * np.log10(abs(product) / (unit + TINY) + TINY)
        erle_db = (10 * np.log10((heard + TINY) / (left + TINY))).clip(-MOST_DB, MOST_DB)
        return Timeline(
            stop / self._rate,
            delay + offset,
            drift_ppm,
            np.where(unit > 0, gain_db, np.nan),
            np.where(heard > 0, erle_db, np.nan),
        )
