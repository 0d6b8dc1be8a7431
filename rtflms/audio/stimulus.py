"""The signals that rtflms plays. Each is a table that loops, with a row for each loudspeaker.

A row has an RMS of 1. For sweeps in turn, that is while it plays.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ..settings import Settings

NAMES = ("pink", "white", "sweep", "none")
CEILING_DBFS = -1.0
RISE_SECONDS = 1.0
"""The level takes this long to rise, so that a loud setting can be stopped in time."""
FALL_SECONDS = 0.05
"""The level takes this long to fall: at once to the ear, but with no click."""
EDGE_SECONDS = 0.005
"""A signal that starts and ends in silence fades in and out for this long, or it would click."""

# A signal that repeats makes every arrival reappear one period away. The delay can lie anywhere
# in 1.5 s and a path can ring for 2 s more, so no period may be shorter than their sum.
SHORTEST_PERIOD_SECONDS = 4
_NOISE_PERIOD_SECONDS = 20
# Pink is flat below this, so that the lowest band is measured but takes little of the power.
_PINK_CORNER_HZ = 20.0
# Bending the one sample in 2,000 that passes the knee keeps the crest factor under 12 dB. A hard
# limit would pile them up at one value, which looks like an overloaded input.
_NOISE_KNEE, _NOISE_CREST = 3.5, 4.0
# A timing mark is over before the sweep reaches 20 Hz. The level is still rising then, which keeps
# a mark with this RMS under the sweep's own peak.
_MARK_SECONDS, _MARK_RMS = 0.4, 0.5
# It keeps clear of the sweep under it, so that the two can be parted.
_MARK_LOWEST_HZ = 150.0


@dataclass(frozen=True)
class Stimulus:
    """One period of a signal, and the largest magnitude in any row."""

    table: NDArray[np.float32]
    peak: float
    marks: NDArray[np.float32] = field(default_factory=lambda: np.zeros((1, 0), np.float32))
    """Added to the rows at the very start, and never again."""

    def played(self, start: int, frames: int) -> NDArray[np.float32]:
        """A copy of this many samples of each row."""
        samples = looped(self.table, start, frames)
        marks = self.marks[:, max(start, 0) : max(start + frames, 0)]
        samples[:, max(-start, 0) :][:, : marks.shape[1]] += marks
        return samples

    @property
    def loudest_dbfs(self) -> float:
        """The highest RMS level whose peaks stay under the ceiling."""
        rounding_db = 1e-4
        return CEILING_DBFS - rounding_db - 20 * float(np.log10(max(self.peak, 0.5)))

    def gain(self, level_dbfs: float) -> float:
        """The factor that gives this RMS level, or the highest level that is allowed."""
        return 10 ** (min(level_dbfs, self.loudest_dbfs) / 20)


def make_stimulus(settings: Settings, samplerate: int, loudspeakers: int = 1) -> Stimulus:
    """The built-in stimulus that the settings name, which is one of NAMES.

    Each loudspeaker has noise of its own, or its turn at the sweep.
    """
    period, rng = shortest_period(settings, samplerate), np.random.default_rng(settings.seed)
    if settings.stimulus == "none":
        return _with_peak(np.zeros((loudspeakers, period), np.float32))
    if settings.stimulus == "sweep":
        sweep = _sweep(period, samplerate)
        if loudspeakers > 1:
            fade_edges(sweep, samplerate)
        turns = _with_peak(np.kron(np.eye(loudspeakers, dtype=np.float32), sweep))
        return replace(turns, marks=_marks(loudspeakers, samplerate, rng))
    frames = _power_of_two(max(period, _NOISE_PERIOD_SECONDS * samplerate))
    pink = settings.stimulus == "pink"
    return _with_peak(
        np.stack([_noise(frames, samplerate, pink, rng) for _ in range(loudspeakers)])
    )


def stimulus_from(rows: NDArray[np.float32], settings: Settings, samplerate: int) -> Stimulus:
    """Audio that is not silent, as a stimulus. Each row is scaled in place."""
    for row in filter(np.any, rows):
        _to_unit_rms(row)
    missing = shortest_period(settings, samplerate) - rows.shape[1]
    return _with_peak(np.pad(rows, ((0, 0), (0, missing))) if missing > 0 else rows)


def looped(table: NDArray[np.float32], start: int, frames: int) -> NDArray[np.float32]:
    """A copy of `frames` samples of an endless repetition of `table`, or of each of its rows."""
    length = table.shape[-1]
    head = table[..., start % length :][..., :frames]
    repeats, rest = divmod(frames - head.shape[-1], length)
    return np.concatenate([head, *[table] * repeats, table[..., :rest]], axis=-1)


def fade_edges(rows: NDArray[np.float32], samplerate: int) -> None:
    """Fade a signal, or each row of one, in and out. It is changed in place."""
    edge = np.linspace(0, 1, min(round(EDGE_SECONDS * samplerate), rows.shape[-1] // 2))
    for end in (rows, rows[..., ::-1]):
        end[..., : len(edge)] *= edge


def shortest_period(settings: Settings, samplerate: int) -> int:
    """The frames after which a stimulus may repeat, which is also the length of a sweep."""
    return max(SHORTEST_PERIOD_SECONDS * samplerate, 2 * (settings.taps or 0))


def _with_peak(table: NDArray[np.float32]) -> Stimulus:
    return Stimulus(np.ascontiguousarray(table), float(max(table.max(), -table.min())))


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _to_unit_rms(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    samples /= np.sqrt(np.einsum("i,i", samples, samples, dtype=np.float64) / len(samples))
    return samples


def _pink_power(frames: int, samplerate: int) -> NDArray[np.float64]:
    return 1 / np.maximum(np.fft.rfftfreq(frames, 1 / samplerate), _PINK_CORNER_HZ)


def _noise(
    frames: int, samplerate: int, pink: bool, rng: np.random.Generator, lowest_hz: float = 0.0
) -> NDArray[np.float32]:
    noise = rng.standard_normal(frames + 2, np.float32)
    if pink:
        # Read in pairs, white noise is also the spectrum of white noise.
        spectrum = noise.view(np.complex64)
        spectrum *= np.sqrt(_pink_power(frames, samplerate), dtype=np.float32)
        spectrum[: round(lowest_hz * frames / samplerate)] = 0
        noise = np.fft.irfft(spectrum).astype(np.float32, copy=False)
    noise = _to_unit_rms(noise[:frames])
    high = np.abs(noise) > _NOISE_KNEE
    excess, room = np.abs(noise[high]) - _NOISE_KNEE, _NOISE_CREST - _NOISE_KNEE
    noise[high] = np.copysign(_NOISE_KNEE + room * excess / (room + excess), noise[high])
    return noise


def _marks(loudspeakers: int, samplerate: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """A burst of pink noise for each. With it, one pass of a sweep has every frequency twice.

    No other pass needs one, and there it would lie in the echo of the pass before.
    """
    frames = 2 * round(_MARK_SECONDS * samplerate / 2)
    marks = np.stack(
        [_noise(frames, samplerate, True, rng, _MARK_LOWEST_HZ) for _ in range(loudspeakers)]
    )
    fade_edges(marks, samplerate)
    return marks * np.float32(_MARK_RMS)


def _sweep(frames: int, samplerate: int) -> NDArray[np.float32]:
    """A rising sweep with a pink spectrum. Built from that spectrum, it loops without a seam."""
    power = _pink_power(frames, samplerate)
    # Dwelling on each frequency in proportion to its power keeps the envelope level.
    arrival = np.cumsum(power) / power.sum()
    spectrum = np.sqrt(power) * np.exp(-2j * np.pi * np.cumsum(arrival))
    return _to_unit_rms(np.fft.irfft(spectrum, frames).astype(np.float32))
