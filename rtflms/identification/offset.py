"""How far apart two recordings begin, at any offset at which they overlap.

The levels of narrow bands rise and fall together in both, even for steady noise. They take a small
share of the audio's memory and do not mind drift, so they are correlated at every lag. The usual
search then confirms the best few lags on the audio itself.
"""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from scipy import fft

from ..dsp.arrays import Samples
from ..dsp.signals import TINY, frames, hann_window, power, smoothed, stretch
from ..dsp.transform import rfft
from .alignment.audio import Audio, Block, History
from .alignment.clock_map import ClockMap
from .alignment.lag_map import block_size
from .solving.acquisition import confirmed
from .solving.job import Job, Request
from .solving.search import FAINT, search

Read = Callable[[int, int], Samples]
"""The frames of a recording from one index to another, with a column for each channel.

There are fewer only at its end.
"""

# This many bands, even in octaves, take about 50 MB for an hour of audio.
_BANDS = 72
_FRAMES_AT_ONCE = 512
# Levels under this share of a band's mean are noise and reverberation, and are flattened.
_FLOOR = 0.01
# A level is taken over its mean this far to either side, which leaves out fades and pauses.
_TREND_S = 0.25
# A shorter overlap counts as this long, or the files' ends would match by chance.
_LEAST_OVERLAP_S = 1.0
# Music repeats itself, so several lags are tried, each on this much audio and this far around it.
_CANDIDATES, _EXCERPT_S, _AROUND_S = 4, 8.0, 0.5
# The best of very many lags must be this much clearer than the usual search asks, or fit well.
# Beyond the usual range an onset does not count, as the lag was chosen for levels that rise alike.
_CLARITY = 1.5
# A stimulus that repeats matches at many lags. The usual range wins with this share of the best.
_AS_GOOD = 0.8
# With this many times the score of any other lag, it needs no confirming.
_UNRIVALLED = 3.0


def widest_search(reference: Read, microphone: Read, samplerate: int, usual: range) -> int:
    """The echo's lag, to within a frame, or 0 if there is none or it is among the `usual` lags."""
    hop = block_size(samplerate)
    x, d = (_band_levels(read, samplerate) for read in (reference, microphone))
    if not (x.any() and d.any()):
        return 0
    scores = _scores(x, d, _LEAST_OVERLAP_S * samplerate / hop)
    lags = np.arange(1 - x.shape[1], d.shape[1])
    inside = (lags * hop >= usual.start) & (lags * hop < usual.stop)
    if scores.max() > _UNRIVALLED * scores[~inside].max(initial=0):
        return 0
    scores[inside] /= _AS_GOOD
    for _ in range(_CANDIDATES):
        best = int(lags[np.argmax(scores)])
        start = hop * _likest_excerpt(x, d, best, round(_EXCERPT_S * samplerate / hop))
        lag = _confirmed(reference, microphone, samplerate, best * hop, start, usual)
        if lag is not None:
            return 0 if lag in usual else lag
        scores[abs(lags - best) * hop < _AROUND_S * samplerate] = 0
    return 0


def padded(read: Read, start: int, stop: int) -> Samples:
    """A stretch of a recording, which is silent before its start and after its end."""
    first = max(start, 0)
    return stretch(read(first, max(stop, first)).T, start - first, stop - first).T


def _band_powers(read: Read, hop: int) -> Iterator[Samples]:
    starts = np.unique(np.geomspace(1, hop, _BANDS, endpoint=False).astype(np.intp))
    tail = padded(read, -hop, 0).T
    for at in count(0, _FRAMES_AT_ONCE * hop):
        rows = np.ascontiguousarray(np.c_[tail, read(at, at + _FRAMES_AT_ONCE * hop).T])
        if rows.shape[1] < 2 * hop:
            return
        cells = sum(power(rfft(frames(row, 2 * hop, hop) * hann_window(2 * hop))) for row in rows)
        yield np.add.reduceat(cells, starts, axis=1).T
        tail = rows[:, -hop:]


def _band_levels(read: Read, samplerate: int) -> Samples:
    """A row for each band, with no trend and a variance of 1."""
    hop = block_size(samplerate)
    parts = list(_band_powers(read, hop))
    levels = np.concatenate(parts, axis=1) if parts else np.zeros((0, 0), np.float32)
    for row in levels:
        row[:] = np.log1p(row / np.float32(_FLOOR * row.mean(dtype=float) + TINY))
        row -= smoothed(row, round(_TREND_S * samplerate / hop))
        row /= row.std() + np.float32(TINY)
    return levels


def _scores(x: Samples, d: Samples, least_overlap: float) -> Samples:
    """For each lag in frames, the sum of the bands' squared standard scores.

    Squares let two bands decide for a subwoofer, and still add up many faint ones for a hall.
    """
    lengths = x.shape[1], d.shape[1]
    scores = np.zeros(sum(lengths) - 1)
    size = fft.next_fast_len(len(scores), real=True)
    for played, heard in zip(x, d, strict=True):
        sums = fft.irfft(fft.rfft(heard, size) * fft.rfft(played[::-1], size), size)
        scores += np.maximum(sums[: len(scores)], 0) ** 2
    rising = np.arange(1, len(scores) + 1)
    overlap = np.minimum(np.minimum(rising, rising[::-1]), min(lengths))
    return scores / np.maximum(overlap, least_overlap)


def _likest_excerpt(x: Samples, d: Samples, lag: int, length: int) -> int:
    """The microphone's frame from which `length` frames agree best with the reference."""
    first, stop = max(lag, 0), min(x.shape[1] + lag, d.shape[1])
    if stop - first <= length:
        return first
    totals = np.cumsum(np.einsum("ij,ij->j", x[:, first - lag : stop - lag], d[:, first:stop]))
    return first + int(np.argmax(totals[length:] - totals[:-length]))


def _confirmed(
    reference: Read, microphone: Read, rate: int, lag: int, start: int, usual: range
) -> int | None:
    """The lag of an echo near `lag`, if a microphone holds one from `start` on."""
    around = round(_AROUND_S * rate)
    start = max(start - around, 0)
    d = microphone(start, start + round(_EXCERPT_S * rate) + 2 * around)
    x = padded(reference, start - lag, start - lag + len(d))
    history = History(rate, len(d), x.shape[1], d.shape[1])
    history.append(Block(x.T, d.T))
    request = Request(None, range(-around, around))
    for channel in range(d.shape[1]):
        job = Job(Audio(history, range(len(d)), channel=channel), request, len(d))
        seen = search(job, ClockMap(), 0, FAINT)
        if seen is None:
            continue
        clarity = seen.clarity if lag in usual else seen.peak_clarity
        if clarity >= _CLARITY or confirmed(job, seen):
            return lag + seen.lag
    return None
