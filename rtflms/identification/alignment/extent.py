"""Which lags hold the path. Each band finds its own ends, and the filter covers them all."""

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from ...dsp.signals import hann_window
from ...dsp.spectrogram import BandGrid, band_grid, frame_size, spectrogram
from ...dsp.statistics import loud_part
from ..estimators.tap_noise import TapNoise
from .lag_map import LagMap
from .sweep import Sweep

LONGEST_S = 10.0
"""The longest filter that is chosen unasked."""
SAMPLES_PER_TAP = 2.5
"""With less audio than this, more taps would add more noise than they remove echo."""

# A cell speaks for the path by the logarithm of its level over this many times the noise, and
# against it by no more than an empty cell would on average.
_ABOVE, _EMPTY = 2.0, 0.4
# The evidence that a run of cells must gather to count. Noise seldom gathers half as much.
_RUN = 6.0
# A path goes on under the noise. So the filter is longer, at each end, by these shares of it.
_EARLY_MARGIN, _LATE_MARGIN = 1 / 16, 1 / 4
# A window begins too late if its first frame has this share of the evidence of its loudest, and
# ends too soon if its last whole frame still has that share of the bands. A band is joined to the
# path if it holds the second share of the frames from there on.
_BEGUN, _JOINED = 0.25, 0.7
# A band decays if its evidence falls by this much from the middle third of it to the last.
_FALLING = 0.5
# The rest of a sweep's period holds the harmonics of its next pass.
_OF_PERIOD = 0.9
# A path of fewer frames than this is looked at again in frames a quarter as long.
_FEW_FRAMES, _SHORTEST_FRAME = 8, 16


def evidence(ratios: Samples, bands: BandGrid) -> Samples:
    """For each frame and band, how strongly its level over the noise speaks for the path."""
    scale = np.minimum(bands.widths, 16).astype(np.float32) ** 0.25
    return np.log(np.maximum(ratios, _EMPTY) / np.float32(_ABOVE)) * scale


@kernel
def _viterbi(scores: Samples, loudest: int, on: NDArray[np.bool_]) -> None:
    count, leads = len(scores), np.empty(len(scores))
    for band in range(scores.shape[1]):
        lead = -np.inf  # of the best course that is in a run here, over the best that is not
        for frame in range(count):
            # Ringing that the window cuts off makes a click at each end, which is no run by itself.
            at_end = count > _FEW_FRAMES and not 2 <= frame < count - 3 and abs(frame - loudest) > 1
            score = min(scores[frame, band], _RUN / 4) if at_end else scores[frame, band]
            leads[frame] = lead = min(max(lead, -_RUN), 0.0) + score
        inside = False
        for frame in range(count - 1, -1, -1):
            on[frame, band] = inside = leads[frame] > (-_RUN if inside else 0.0)


def runs(scores: Samples) -> NDArray[np.bool_]:
    """The cells whose evidence has the largest total, where each run of them costs a fixed sum."""
    on = np.empty(scores.shape, bool)
    _viterbi(np.ascontiguousarray(scores, np.float32), int(scores.sum(axis=1).argmax()), on)
    return on


def widened(
    lags: LagMap, window: range, linear: NDArray[np.bool_], bands: NDArray[np.bool_] | bool = True
) -> range:
    """The window, and the lags beyond each end to which any band goes on above its noise.

    Cells that are not `linear` may hold distortion. They can carry a decay on, but bridge no gap.
    """
    scores = evidence(lags.over_floor, lags.bands) * (lags.valid & bands)
    scores = np.where(linear, scores, np.minimum(scores, 0.5))
    before, after = lags.lags < window.start, lags.lags >= window.stop
    early, late = _reach(scores[before][::-1]), _reach(scores[after])
    return range(
        int(lags.lags[before][-early]) - lags.block if early else window.start,
        int(lags.lags[after][late - 1]) + lags.block if late else window.stop,
    )


def _reach(scores: Samples) -> int:
    """How many frames the longest run holds, of those that begin at the first."""
    totals = np.cumsum(scores, axis=0)
    if not totals.max(initial=0) > _RUN:
        return 0
    return int(((totals.argmax(axis=0) + 1) * (totals.max(axis=0) > _RUN)).max())


def over_noise(taps: Samples, noise: TapNoise, size: int) -> Samples:
    """For each frame of `size` taps and each band, the evidence that it holds some of the path."""
    bands = band_grid(size)
    return evidence(
        bands.mean(spectrogram(taps, size), 1 / noise.in_frames(size, hann_window)), bands
    )


def support(taps: Samples, noise: TapNoise, scores: Samples, size: int) -> range:
    """The taps that any band holds, if any, given their `over_noise` in frames of `size`."""
    hop, frames = size // 2, np.flatnonzero(runs(scores).any(axis=1))
    if not len(frames):
        return range(0)
    first, stop = max(hop * (int(frames[0]) - 1), 0), min(hop * (int(frames[-1]) + 1), len(taps))
    if stop - first > _FEW_FRAMES * hop or size <= _SHORTEST_FRAME:
        return range(first, stop)
    taps, size = taps[first:stop], frame_size(size / 4)
    finer = support(taps, noise, over_noise(taps, noise, size), size)
    return range(first + finer.start, first + finer.stop) if finer else range(first, stop)


def with_margins(path: range) -> range:
    """The window for a path that shows at these lags."""
    early, late = (max(round(share * len(path)), 16) for share in (_EARLY_MARGIN, _LATE_MARGIN))
    return range(path.start - early, path.stop + late)


def supported_taps(references: Samples, sweep: Sweep | None) -> float:
    """How many taps a path can have, from where the reference comes within 40 dB of its peak.

    A sweep's frequencies each come at their own time, so it supports taps as far as it was heard,
    or until it comes again. Any reference supports them for as long as it has since been silent.
    """
    x = sum(references[1:], references[0])
    loud = loud_part(x, 0.01, (float(x[0]), float(x[-1])))
    heard, silent = len(x) - loud.start, len(x) - loud.stop
    if sweep:
        return min(heard, _OF_PERIOD * sweep.period)
    return max(heard / SAMPLES_PER_TAP, silent) / len(references)


def limited(wanted: range, held: range, longest: float) -> range:
    """As much of a window as fits this length, and no less than is `held`."""
    most = int(longest)
    if len(wanted) > most and most < (1 + _LATE_MARGIN) * len(held):
        return held
    first = max(wanted.start, min(held.start, held.stop - most))
    return hull(held, range(first, min(wanted.stop, first + most)))


def hull(*spans: range) -> range:
    return range(min(span.start for span in spans), max(span.stop for span in spans))


def grown(lags: LagMap, window: range, inside: Samples, allowed: NDArray[np.bool_]) -> range:
    """A window that is longer at each end where one band shows the path on both sides of it.

    It grows a step at a time, since a map is blurred by all that has not been fitted yet. A path
    rises far more quickly than it decays.
    """
    peak, held = int(np.argmax(inside.sum(axis=1))), runs(inside)
    # Noise or distortion can lie across an edge too. But it does not fill most of the path's
    # bands at once, and is not joined to the path.
    edge = inside[: min(peak, 2) + 1].min(axis=0)
    begun = edge.clip(0).sum() > _BEGUN * inside[peak].clip(0).sum()
    early = begun & (edge > _RUN / 2)
    margin = max(len(held) - 3 - int(_LATE_MARGIN / 2 * len(held)), peak)
    late = np.max(held[margin:], axis=0)
    if late.sum() < held[peak].sum() / 2:
        late &= held[peak : margin + 1].mean(axis=0) > _JOINED
    late[0] = False  # Even-order distortion leaves DC there, and bass shows in the next band too.
    # A short window has too few frames to show a decay, so its last whole one speaks for it.
    short, last = margin <= peak + _FEW_FRAMES, inside[peak + 2 : -2][-1:]
    unfinished = short and (last > _RUN / 3).sum() > _BEGUN * held[peak].sum()
    open_ended = np.where(lags.lags[:, None] < window.start, early, late)
    wider = widened(lags, window, allowed, open_ended)
    roomy, first, stop, frame = with_margins(wider), window.start, window.stop, 2 * lags.block
    if wider.start < first:
        first = max(roomy.start, first - max(frame, len(window) // 16))
    if wider.stop > stop:
        stop = min(roomy.stop, stop + 2 * max(frame, len(window)))
    # In a narrow band the last taps make up for what is cut off, and leave little to see beyond.
    elif (inside[peak:-1, 1:] > _RUN).all(axis=0).any() or unfinished:
        stop += max(frame, len(window) // 2)
    # A decay that has nearly reached the noise is too faint for the map.
    elif not short and _is_falling(inside[peak:-1, late]):
        stop = with_margins(window).stop
    return range(first, stop)


def _is_falling(scores: Samples) -> bool:
    """Whether these bands have less evidence in the last third of the frames than in the middle."""
    _, middle, last = (part.mean(axis=0).sum() for part in np.array_split(scores, 3))
    return bool(last < middle - _FALLING * scores.shape[1])


def best_place(taps: Samples, path: range, length: int) -> int:
    """Where a filter of this length begins, among these taps, to hold the most of the paths."""
    if len(path) <= length:
        return path.start - min((length - len(path)) // 2, path.start - with_margins(path).start)
    totals = np.concatenate([[0], np.cumsum((taps**2).sum(axis=0), dtype=np.float64)])
    return int(np.argmax(totals[length:] - totals[:-length]))
