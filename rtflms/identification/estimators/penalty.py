"""Choosing the feature and the penalties' weights from the data.

The least-squares taps stay unbiased, and the penalty is one proximal step on the way out. Fed back
into the estimate, it would erase weak taps for good. Each candidate step is scored by Stein's
unbiased estimate of its error, whose divergence term is measured with one fixed probe.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ...dsp.arrays import Samples, Spectra
from ...dsp.signals import TINY, power, regridded, smoothed
from ...dsp.spectrogram import frame_size
from ...dsp.statistics import energy, quantile
from ...dsp.transform import fast_size, irfft, rfft
from ...filters import features
from ...filters.feature_matrix import Feature, Stencil
from ...settings import LEARNED
from .learned_shrinkage import shrink_learned
from .shrinkage import shrink_bands, shrink_feature, shrink_taps
from .tap_noise import TapNoise

Step = Callable[[Samples, TapNoise], Samples]
"""From rows of taps and the spectrum of their noise to rows of penalised taps."""

_FEATURES = tuple(
    family(spacing, nested)
    for spacing, nested in ((1, 0), (2, 0), (3, 0), (4, 0), (1, 1), (1, 2))
    for family in (features.lowpass, features.highpass)
)
# The weights tried on Fw, in units of the noise.
_ALPHAS = (1.5, 6.0)
# A feature is tried only if Fw has under this share of the entries that stand out in w. It is
# chosen only if it leaves under this share of the error of the best step with no feature, since
# the scores are themselves noisy.
_SPARSER = 0.5
# The learned feature fits some of the noise, so it must leave under this share of the best other's.
_LEARNED_SHARE = 0.9
# On longer paths it gained nothing, and its step costs the most. They try only one fixed feature.
_MOST_LEARNED_TAPS = 2560
_MOST_TRIED, _SCREENED_TAPS = 2, 1024
# The probe is this fraction of the noise. A finite step also sees the jumps of a hard decision.
_NUDGE = 0.3
# A step that moves a frequency by this many times its noise has taken some of the path. That is
# judged over this many bins to either side.
_MOST_CHANGE, _CHANGE_BINS = 4.0, 8
# What a step lets through is judged in about this many bands.
_BANDS = 64
# No frequency counts for more noise than this share of them have.
_USUAL = 0.85
# Those that then count for under this share, -10 dB, get the first step after the chosen one.
_EDGE = 0.1


@dataclass(frozen=True)
class Penalised:
    """The taps after one proximal step."""

    taps: Samples
    feature: str | None
    risk: float
    """Their expected error, over that of the taps before it."""
    over_bands: Samples | None = None
    """By frequency, the same over the error after `shrink_bands` in the longest frames."""


class _Trial(NamedTuple):
    taps: Samples
    feature: str | None
    risk: float
    kept: Samples
    """By frequency, how much of the probe the step let through."""


@lru_cache(maxsize=2)
def _probe(size: int) -> np.ndarray:
    return rfft(np.random.default_rng(0).standard_normal(size, np.float32))


def _stencil(feature: Feature) -> Stencil:
    rows = feature.terms[0].rows
    assert isinstance(rows, Stencil)
    return rows


@lru_cache(maxsize=1)
def _rows() -> Samples:
    """One row of the identity and of each feature, padded to one length."""
    width = 1 + max(_stencil(feature).span for feature in _FEATURES)
    return np.array([np.eye(width)[0], *(f.matrix(width)[0] for f in _FEATURES)], np.float32)


def _promising(z: Samples, noise: Samples, variance: float) -> list[Feature]:
    """The features under which the loud taps look much sparser than they are."""
    rows = _rows()
    loud = np.flatnonzero(smoothed(z * z, 8)[: -rows.shape[1]] > 4 * variance)
    if len(loud) < 16:
        return []
    near = loud[:: -(-len(loud) // _SCREENED_TAPS)] + np.arange(rows.shape[1])[:, None]
    values, chance = (np.einsum("fj,ji->fi", rows, v[near]) ** 2 for v in (z, noise))
    counts = np.minimum(values / (chance.mean(axis=1, keepdims=True) + TINY), 9).mean(axis=1)
    # Of two features that do about as well, the simpler leaves less noise.
    ranked = np.argsort(counts[1:] + 0.03 * np.arange(len(_FEATURES)))
    ranked = ranked[: _MOST_TRIED if len(z) <= _MOST_LEARNED_TAPS else 1]
    return [_FEATURES[i] for i in ranked if counts[i + 1] < _SPARSER * counts[0]]


def _candidates(z: Samples, noise: Samples, size: int) -> Iterator[tuple[str | None, Step]]:
    """Each step that is worth trying, with the name of its feature."""
    yield None, partial(shrink_bands, size=size)
    if len(z) < 16 * size:  # A longer path is a room, which loses its highs first.
        yield None, partial(shrink_bands, size=frame_size(size / 8))
        yield None, shrink_taps
    if len(z) <= _MOST_LEARNED_TAPS:
        yield LEARNED, shrink_learned
    for feature in _promising(z, noise, energy(noise) / len(z)):
        for alpha in _ALPHAS:
            yield str(feature), partial(shrink_feature, rows=_stencil(feature), alpha=alpha)


def _emphasis(tap_noise: TapNoise) -> Samples:
    """By frequency, how much an error counts.

    The edge of an excited band can hold most of the noise, and is too narrow to choose a step by.
    Beyond that edge the taps hold nothing of the path to lose.
    """
    usual = np.float32(quantile(tap_noise.variance, _USUAL) + TINY)
    return usual / np.maximum(tap_noise.with_bias.variance, usual)


def _tried(feature: str | None, w: Samples, moves: Spectra, probe: Spectra) -> _Trial:
    """With Stein's estimate of a step's error, over the error with no step.

    `moves` has the spectra of how it changed the taps, and of what it let through of the `probe`.
    """
    chance, kept = power(probe).sum() + TINY, (moves[1] * probe.conj()).real
    freedom, change = float(kept.sum() / chance), float(power(moves[0]).sum() / chance)
    # The estimate is itself noisy, and the error cannot be far under the noise that was kept.
    return _Trial(w, feature, max(change + 2 * freedom - 1, 0.7 * freedom, 1e-3), kept)


def _over(one: _Trial, other: _Trial) -> Samples:
    """By frequency, one step's error over another's. A step may gain in some bands only."""
    reach = max(_CHANGE_BINS, len(one.kept) // (2 * _BANDS))
    own, others = smoothed(np.array([one.kept, other.kept]), reach).clip(0)
    least = min(one.risk / other.risk, 1)
    return (own / np.maximum(others, own + np.float32(TINY))).clip(least)


def _limited(w: Samples, z: Samples, tap_noise: TapNoise) -> Samples:
    """The taps `w`, moved back towards `z` at any frequency where they differ by more than noise.

    A step judges whole bands, so one noisy frequency would cost it the well known ones beside it.
    """
    variance = tap_noise.with_bias.variance
    change = rfft(w - z, 2 * len(variance) - 2)
    allowed = np.float32(_MOST_CHANGE * len(z)) * variance
    share = allowed / np.maximum(smoothed(power(change), _CHANGE_BINS), allowed + np.float32(TINY))
    return w if share.min() > 0.5 else w - irfft(change * (1 - share))[: len(z)]


def penalise(z: Samples, tap_noise: TapNoise, size: int, thorough: bool) -> Penalised:
    """The step that brings the taps `z` closest to the true path, in frames of up to `size`.

    Unless `thorough`, the first step is taken untried. It is the one that suits a room.
    """
    length = fast_size(len(z))
    if not thorough or not tap_noise.per_tap > TINY:
        return Penalised(
            _limited(shrink_bands(z[None], tap_noise, size)[0], z, tap_noise), None, 1.0
        )
    variance = regridded(tap_noise.variance, length // 2 + 1)
    noise = irfft(_probe(length) * np.sqrt(variance))[: len(z)]
    noise *= np.float32(np.sqrt(len(z) * tap_noise.per_tap / energy(noise)))
    counts = regridded(_emphasis(tap_noise), len(variance))
    emphasis = np.sqrt(counts) / np.float32(np.sqrt(energy(noise)) + TINY)
    emphasis[[0, -1]] *= np.sqrt(0.5)  # These two bins have no mirror image.
    probe = rfft(noise, length) * emphasis
    pair, tried = np.array([z, z + np.float32(_NUDGE) * noise]), []
    for feature, step in _candidates(z, noise, size):
        w, nudged = (
            _limited(*rows, tap_noise) for rows in zip(step(pair, tap_noise), pair, strict=True)
        )
        moves = rfft(np.array([w - z, (nudged - w) / np.float32(_NUDGE)]), length) * emphasis
        tried.append(_tried(feature, w, moves, probe))
    learned = [one for one in tried if one.feature == LEARNED]
    fixed = (one for one in tried if one.feature != LEARNED)
    best = min(fixed, key=lambda one: one.risk / (_SPARSER if one.feature else 1))
    best = next((one for one in learned if one.risk < _LEARNED_SHARE * best.risk), best)
    if best is tried[0]:
        return Penalised(best.taps, None, best.risk)
    # Where errors hardly counted, the step that was chosen may have left them all.
    edge, taps = (1 - counts / np.float32(_EDGE)).clip(0), best.taps
    if edge.any():
        edge = smoothed(np.minimum(2 * smoothed(edge, _CHANGE_BINS), 1), _CHANGE_BINS)
        further = shrink_bands(taps[None], tap_noise, size)[0] - taps
        taps = taps + irfft(rfft(further, length) * edge)[: len(z)]
    return Penalised(taps, best.feature, best.risk, np.maximum(_over(best, tried[0]), edge))
