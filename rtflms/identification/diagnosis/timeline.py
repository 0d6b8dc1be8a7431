"""Delay, drift, gain and echo removed against time, in bounded memory however long the run."""

import numpy as np

from ...dsp.signals import TINY
from ...dsp.statistics import energy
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

# A row has its last sample, and the drift as of then. The rest are sums over its audio, in pairs:
# the microphone times the echo of paths of unit energy, and that echo's power; then for each
# algorithm the microphone's energy and the residual's.
_STATE, _SUMS, _GAIN = slice(0, 2), slice(2, None), slice(2, 4)


class TimelineLog:
    """Takes every tick from the sample `start` on."""

    def __init__(self, samplerate: int, loudspeakers: int, start: int) -> None:
        self._rate, self._start, self._step = samplerate, start, _FIRST_STEP_S * samplerate
        self._rows, self._count = np.zeros((MOST_ROWS, _GAIN.stop)), 0
        self._energies: dict[str, slice] = {}
        self._fit: Fit | None = None
        self._size, self._gain = 0.0, [0.0, 0.0]
        self._peaks, self._shares = [np.nan] * loudspeakers, [np.nan] * loudspeakers
        self._paths = np.zeros((MOST_ROWS, 2, loudspeakers))
        """In each row: every path's delay, and its share of their energy."""
        self._timelines: dict[tuple[str, int, int], Timeline] = {}

    def tick(
        self, stop: int, estimate: Estimate | None, powers: Powers, meters: dict[str, Meter]
    ) -> None:
        """The `estimate` has predicted the audio up to `stop`, with these powers."""
        if estimate and estimate.fit is not self._fit:
            self._describe(estimate)
        if estimate and estimate.shows_time and powers.predicted > _AUDIBLE * estimate.fit.noise:
            product = (powers.microphone + powers.predicted - powers.error) / 2
            if product**2 > _EXPLAINED * powers.microphone * powers.predicted:
                self._gain[0] += product / self._size
                self._gain[1] += powers.predicted / self._size**2
        if stop - self._start < self._step:
            return
        drift_ppm = np.nan
        if estimate:
            clock = estimate.model.clock
            delays = [clock.lag(stop - peak) + peak for peak in self._peaks]
            self._paths[self._count] = delays, self._shares
            drift_ppm = clock.drift_ppm if clock.slope_error < np.inf else np.nan
        else:
            self._paths[self._count] = np.nan
        self._rows[self._count, : _GAIN.stop] = stop, drift_ppm, *self._gain
        self._gain = [0.0, 0.0]
        for name, meter in meters.items():
            columns = self._columns_of(name)
            self._rows[self._count, columns] = meter.energies(self._start)
        self._start, self._count, self._timelines = stop, self._count + 1, {}
        if self._count == MOST_ROWS:
            self._halve()

    def read(self, algorithm: str, loudspeaker: int, offset: int) -> Timeline:
        """One path's rows so far, with `offset` added to every lag."""
        if (key := (algorithm, loudspeaker, offset)) not in self._timelines:
            self._timelines[key] = self._columns(*key)
        return self._timelines[key]

    def _columns_of(self, algorithm: str) -> slice:
        if algorithm not in self._energies:
            self._energies[algorithm] = slice(self._rows.shape[1], self._rows.shape[1] + 2)
            self._rows = np.pad(self._rows, ((0, 0), (0, 2)))
        return self._energies[algorithm]

    def _halve(self) -> None:
        rows, self._count, self._step = self._rows, self._count // 2, 2 * self._step
        rows[1::2, _SUMS] += rows[::2, _SUMS]
        rows[: self._count] = rows[1::2].copy()
        rows[self._count :] = 0
        self._paths[: self._count] = self._paths[1::2].copy()

    def _describe(self, estimate: Estimate) -> None:
        self._fit, self._size = estimate.fit, (energy(estimate.taps) + TINY) ** 0.5
        for row, path in enumerate(estimate.paths):
            near = range(path.peak - _NEAR_TAPS, path.peak + _NEAR_TAPS + 1)
            taps = estimate.cut(path.taps, near)
            peak = near.start + strongest(taps, 0.0)[0] if taps.any() else path.peak
            share = (energy(path.penalised.taps) + TINY) / self._size**2
            self._peaks[row], self._shares[row] = (peak, share) if path.heard else (np.nan, np.nan)

    def _columns(self, algorithm: str, loudspeaker: int, offset: int) -> Timeline:
        energies = self._columns_of(algorithm)
        rows = self._rows[: self._count].copy()
        stop, drift_ppm = rows[:, _STATE].T
        delay, share = self._paths[: self._count, :, loudspeaker].T
        (product, unit), (heard, left) = rows[:, _GAIN].T, rows[:, energies].T
        gain_db = 20 * np.log10(np.sqrt(share) * abs(product) / (unit + TINY) + TINY)
        erle_db = (10 * np.log10((heard + TINY) / (left + TINY))).clip(-MOST_DB, MOST_DB)
        return Timeline(
            stop / self._rate,
            delay + offset,
            drift_ppm,
            np.where(unit > 0, gain_db, np.nan),
            np.where(heard > 0, erle_db, np.nan),
        )
