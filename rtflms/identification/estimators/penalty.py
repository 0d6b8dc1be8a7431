"""Choosing the feature and the penalties' weights from the data.

The least-squares taps stay unbiased, and the penalty is one proximal step on the way out. Fed back
into the estimate, it would erase weak taps for good. Each candidate step is scored by Stein's
unbiased estimate of its error, whose divergence term is measured with one fixed probe.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, energy, power, regridded, sine_window, smoothed
from ...dsp.spectrogram import band_grid, frame_size, stft
from ...dsp.transform import fast_size, irfft, rfft
from ...filters import features
from ...filters.feature_matrix import Feature, Stencil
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
_MOST_TRIED, _SCREENED_TAPS = 2, 1024
# The probe is this fraction of the noise. A finite step also sees the jumps of a hard decision.
_NUDGE = 0.3
# A step that moves any band by more than this many times its noise has taken some of the path.
_MOST_CHANGE = 2.0


@dataclass(frozen=True)
class Penalised:
    """The taps after one proximal step."""

    taps: Samples
    feature: str | None
    risk: float
    """Their expected error, over that of the taps before it."""
    over_bands: float = 1.0
    """The same over the error after `shrink_bands`, in the longest frames."""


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
    ranked = np.argsort(counts[1:] + 0.03 * np.arange(len(_FEATURES)))[:_MOST_TRIED]
    return [_FEATURES[i] for i in ranked if counts[i + 1] < _SPARSER * counts[0]]


def _candidates(z: Samples, noise: Samples, size: int) -> Iterator[tuple[str | None, Step]]:
    """Each step that is worth trying, with the name of its feature."""
    yield None, partial(shrink_bands, size=size)
    if len(z) < 16 * size:  # A longer path is a room, which loses its highs first.
        yield None, partial(shrink_bands, size=frame_size(size / 8))
        yield None, shrink_taps
    for feature in _promising(z, noise, energy(noise) / len(z)):
        for alpha in _ALPHAS:
            yield str(feature), partial(shrink_feature, rows=_stencil(feature), alpha=alpha)


def _risk(change: Samples, kept: Samples, noise: Samples) -> float:
    """Stein's estimate of a step's error, over the error with no step.

    The step moved the taps by `change`, and of the probe `noise` it let `kept` through.
    """
    chance = energy(noise) + TINY
    freedom = float(np.einsum("i,i", noise, kept)) / chance
    # The estimate is itself noisy, and the error cannot be far under the noise that was kept.
    return max(energy(change) / chance + 2 * freedom - 1, 0.7 * freedom, 1e-3)


def penalise(z: Samples, tap_noise: TapNoise, size: int, thorough: bool) -> Penalised:
    """The step that brings the taps `z` closest to the true path, in frames of up to `size`.

    No step may give up one band for another, as one that follows the noisiest would.
    Unless `thorough`, the first step is taken untried. It is the one that suits a room.
    """
    if not thorough:
        return Penalised(shrink_bands(z[None], tap_noise, size)[0], None, 1.0)
    length = fast_size(len(z) + size)
    deviation = np.sqrt(regridded(tap_noise.variance, length // 2 + 1))
    noise = irfft(_probe(length) * deviation)[: len(z)]
    if not energy(noise) > TINY:
        return Penalised(z, None, 1.0)
    noise *= np.float32(np.sqrt(len(z) * tap_noise.per_tap / energy(noise)))
    pair = np.array([z, z + np.float32(_NUDGE) * noise])
    bands, tried = band_grid(size), list[Penalised]()
    share = np.minimum(
        size / len(z) / bands.widths, 1
    )  # of a band's noise, in one degree of freedom
    allowed = bands.mean(tap_noise.in_frames(size, sine_window)) * (len(z) / (size / 2))
    allowed *= _MOST_CHANGE * (1 + 2 * share)
    for feature, step in _candidates(z, noise, size):
        w, nudged = step(pair, tap_noise)
        change = bands.mean(power(stft(w - z, size)).sum(axis=0))
        if not tried or (change <= allowed).all():
            risk = _risk(w - z, (nudged - w) / np.float32(_NUDGE), noise)
            tried.append(Penalised(w, feature, risk))
    best = min(tried, key=lambda one: one.risk / (_SPARSER if one.feature else 1))
    return Penalised(best.taps, best.feature, best.risk, best.risk / tried[0].risk)
