"""Looking for an echo in the microphone itself, where no path is known."""

from dataclasses import dataclass

import numpy as np

from ...dsp.spectrogram import frame_size
from ...dsp.statistics import mean
from ..alignment import extent
from ..alignment.clock_map import ClockMap
from ..alignment.delay_estimator import Arrival, strongest_arrival
from ..alignment.lag_map import LagMap, block_size, map_lags
from ..alignment.sweep import Sweep, find_sweep, linear_cells
from ..estimate import Model
from ..estimators.least_squares import heard_blocks
from ..estimators.tones import find_tones, line_share
from .job import Job

FAINT = 0.5
"""A sighting with this clarity is worth trying by a fit."""

# Short audio gets shorter blocks, so that it has this many.
_LEAST_BLOCKS = 24
# In less audio than this, one syllable or note can match by chance. The threshold then rises.
_AMPLE_S, _MOST_CAUTION = 2.0, 1.6
# A tone fits every delay. It has this share of its energy in one line, or less if it begins late.
_ONE_TONE, _LATE_TONE = 0.995, 0.9
# The first window is no longer than this, since what has not been fitted blurs a map.
_FIRST_S = 0.25


@dataclass(frozen=True)
class Sighting:
    model: Model
    lag: int
    clarity: float
    """1 at the threshold of detection."""
    peak_clarity: float
    sweep: Sweep | None


def search(job: Job, clock: ClockMap, start: int, least: float = 1.0) -> Sighting | None:
    """The strongest echo of any loudspeaker from `start` on, if it has this clarity."""
    audio, stop = job.audio, job.stop
    rate, delays = audio.samplerate, job.request.delays_on(clock, stop)
    block = min(block_size(rate), frame_size(2 * (stop - start) / _LEAST_BLOCKS) // 2)
    start += (stop - start) % block
    d = audio.microphone(start, stop).reshape(-1, block)
    heard = heard_blocks(d)
    if heard.sum() < _LEAST_BLOCKS // 2:
        return None
    d = d - np.float32(mean(d[heard].reshape(-1)))
    weights = heard.astype(np.float32)
    caution = float(np.clip(np.sqrt(audio.samples(_AMPLE_S) / d.size), 1, _MOST_CAUTION))

    def arrivals() -> list[tuple[Arrival, LagMap]]:
        maps = map_lags(audio, clock, d, weights, start, delays)
        found = [(strongest_arrival(lags, delays), lags) for lags in maps]
        found.sort(key=lambda pair: -pair[0].clarity)
        return [pair for pair in found if pair[0].clarity >= least * caution]

    found = arrivals()
    # Hum in both signals begins and ends with them, which looks like an arrival at lag 0.
    if found and (tones := find_tones(d, weights)):
        for tone in tones:
            tone.remove(d, weights)
        found = arrivals()
    if not found:
        return None
    best = found[0][0]
    x = audio.references(clock, start - best.lag, stop - best.lag)
    shares = (
        line_share(x[np.argmax(x.var(axis=1))], 1),
        line_share(audio.microphone(start, stop), 1),
    )
    if max(shares) > _ONE_TONE and shares[0] > _LATE_TONE:
        return None
    sweep = find_sweep(x, 2 * block_size(rate), rate)
    longest = min(audio.samples(_FIRST_S), extent.supported_taps(x, sweep))
    windows = []
    for arrival, lags in [found[0], *(pair for pair in found[1:] if pair[0].clarity >= caution)]:
        core = range(arrival.lag - 3 * block, arrival.lag + 2 * block)
        path = extent.widened(lags, core, linear_cells(lags, sweep, arrival.lag, rate))
        windows.append(
            extent.limited(range(core.start, extent.with_margins(path).stop), core, longest)
        )
    window = extent.limited(extent.hull(*windows), windows[0], longest)
    model = Model.blank(audio.loudspeakers, clock, window, start)
    return Sighting(model, best.lag, best.clarity / caution, best.peak_clarity / caution, sweep)
