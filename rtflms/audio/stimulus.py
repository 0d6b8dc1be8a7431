"""The signals that rtflms plays. Each is a table that loops, at an RMS of 1."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..settings import Settings

NAMES = ("pink", "white", "sweep", "none")
CEILING_DBFS = -1.0
RISE_SECONDS = 1.0
"""The level takes this long to rise, so that a loud setting can be stopped in time."""
FALL_SECONDS = 0.05
"""The level takes this long to fall: at once to the ear, but with no click."""

# A signal that repeats makes every arrival reappear one period away. The delay can lie anywhere
# in 1.5 s and a path can ring for 2 s more, so no period may be shorter than their sum.
_SHORTEST_PERIOD_SECONDS = 4
_NOISE_PERIOD_SECONDS = 20
# Long enough to be heard while the level still rises.
_MARK_SECONDS = 0.5
# Pink is flat below this, so that the lowest band is measured but takes little of the power.
_PINK_CORNER_HZ = 20.0
# Bending the one sample in 2,000 that passes the knee keeps the crest factor under 12 dB. A hard
# limit would pile them up at one value, which looks like an overloaded input.
_NOISE_KNEE, _NOISE_CREST = 3.5, 4.0


@dataclass(frozen=True)
class Stimulus:
    """One period of a signal, and its largest magnitude."""

    table: NDArray[np.float32]
    peak: float

    @property
    def loudest_dbfs(self) -> float:
        """The highest RMS level whose peaks stay under the ceiling."""
        rounding_db = 1e-4
        return CEILING_DBFS - rounding_db - 20 * float(np.log10(max(self.peak, 0.5)))

    def gain(self, level_dbfs: float) -> float:
        """The factor that gives this RMS level, or the highest level that is allowed."""
        return 10 ** (min(level_dbfs, self.loudest_dbfs) / 20)


def make_stimulus(settings: Settings, samplerate: int) -> Stimulus:
    """The built-in stimulus that the settings name, which is one of NAMES."""
    period = _period(settings, samplerate)
    if settings.stimulus == "none":
        return _with_peak(np.zeros(period, np.float32))
    if settings.stimulus == "sweep":
        return _with_peak(_sweep(period, samplerate))
    frames = _power_of_two(max(period, _NOISE_PERIOD_SECONDS * samplerate))
    return _with_peak(_noise(frames, samplerate, settings.stimulus == "pink", settings.seed))


def stimulus_from(samples: NDArray[np.float32], settings: Settings, samplerate: int) -> Stimulus:
    """Audio that is not silent, as a stimulus. It is scaled in place."""
    table, period = _to_unit_rms(samples), _period(settings, samplerate)
    return _with_peak(np.pad(table, (0, period - len(table))) if len(table) < period else table)


def looped(table: NDArray[np.float32], start: int, frames: int) -> NDArray[np.float32]:
    """A copy of `frames` samples of an endless repetition of `table`."""
    start %= len(table)
    head = table[start : start + frames]
    repeats, rest = divmod(frames - len(head), len(table))
    return np.concatenate([head, *[table] * repeats, table[:rest]])


def _period(settings: Settings, samplerate: int) -> int:
    return max(_SHORTEST_PERIOD_SECONDS * samplerate, 2 * (settings.taps or 0))


def _with_peak(table: NDArray[np.float32]) -> Stimulus:
    return Stimulus(table, float(max(table.max(), -table.min())))


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _to_unit_rms(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    samples /= np.sqrt(np.einsum("i,i", samples, samples, dtype=np.float64) / len(samples))
    return samples


def _pink_power(frames: int, samplerate: int) -> NDArray[np.float64]:
    return 1 / np.maximum(np.fft.rfftfreq(frames, 1 / samplerate), _PINK_CORNER_HZ)


def _noise(frames: int, samplerate: int, pink: bool, seed: int) -> NDArray[np.float32]:
    noise = np.random.default_rng(seed).standard_normal(frames + 2, np.float32)
    if pink:
        # Read in pairs, white noise is also the spectrum of white noise.
        spectrum = noise.view(np.complex64)
        spectrum *= np.sqrt(_pink_power(frames, samplerate), dtype=np.float32)
        noise = np.fft.irfft(spectrum).astype(np.float32, copy=False)
    noise = _to_unit_rms(noise[:frames])
    high = np.abs(noise) > _NOISE_KNEE
    excess, room = np.abs(noise[high]) - _NOISE_KNEE, _NOISE_CREST - _NOISE_KNEE
    noise[high] = np.copysign(_NOISE_KNEE + room * excess / (room + excess), noise[high])
    return noise


def _sweep(frames: int, samplerate: int) -> NDArray[np.float32]:
    """A timing mark and a rising sweep. Built from their pink spectra, they loop without a seam.

    The mark is a far quicker sweep. With it each frequency comes twice in one period, and only
    then can drift or a slip be told from the path.
    """
    power = _pink_power(frames, samplerate)
    # Dwelling on each frequency in proportion to its power keeps the envelope level.
    arrival, mark = np.cumsum(power) / power.sum(), _MARK_SECONDS * samplerate / frames
    spectrum = sum(
        np.sqrt(share * power) * np.exp(-2j * np.pi * np.cumsum(start + share * arrival))
        for start, share in ((0, mark), (mark, 1 - mark))
    )
    return _to_unit_rms(np.fft.irfft(spectrum, frames).astype(np.float32))
