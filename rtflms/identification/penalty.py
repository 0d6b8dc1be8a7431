"""Choosing the feature and the penalties' weights from the data.

The least-squares taps stay unbiased, and the penalty is one proximal step on the way out. Fed back
into the estimate, it would erase weak taps for good. Each candidate step is scored by Stein's
unbiased estimate of its error, whose divergence term is measured with one fixed probe.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from ..dsp.signals import TINY, coarse, energy, mean, power, smoothed
from ..dsp.transform import fast_size, irfft, rfft
from ..filters import features
from ..filters.feature_matrix import Feature, Stencil
from .excitation import WEAK_SHARE
from .fit import Memory
from .result import Samples
from .shrinkage import shrink_bands, shrink_feature, shrink_taps

Step = Callable[[Samples, Samples], Samples]
"""From rows of taps and the spectrum of their noise to rows of penalised taps."""

_FEATURES = tuple(
    family(spacing, nested)
    for spacing, nested in ((1, 0), (2, 0), (3, 0), (4, 0), (1, 1), (1, 2))
    for family in (features.lowpass, features.highpass)
)
# The weights tried on Fw, in units of the noise, and the frames tried for bands, in taps.
_ALPHAS = (1.5, 6.0)
_FRAMES = (64, 512)
# A feature is tried only if Fw has under this share of the entries that stand out in w.
_SPARSER = 0.5
_MOST_TRIED = 2
_SCREENED_TAPS = 1024
# The probe is this fraction of the noise. A finite step also sees the jumps of a hard decision.
_NUDGE = 0.3
# A step may move error from bands with no reference into the others, where it would be heard as
# echo. Its change to the prediction must stay within this many times the prediction's own error.
_MOST_HEARD = 1.5


@dataclass(frozen=True)
class Penalised:
    """The taps after the best proximal step."""

    taps: Samples
    feature: str | None = None
    gain_db: float = 0.0
    step: Step | None = None

    def again(self, memory: Memory) -> "Penalised":
        """The same step on newer taps, which costs far less than choosing one."""
        variance = memory.variance()
        if self.step is None or not variance.any():
            return Penalised(memory.taps)
        return replace(self, taps=self.step(memory.taps[None], variance)[0])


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


def _candidates(z: Samples, noise: Samples, variance: float) -> Iterator[tuple[str | None, Step]]:
    """Each step that is worth trying, with the name of its feature."""
    yield None, shrink_taps
    for size in _FRAMES:
        if size <= 2 * len(z):
            yield None, partial(shrink_bands, size=size)
    for feature in _promising(z, noise, variance):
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


def penalise(memory: Memory) -> Penalised:
    """The step that brings the taps closest to the true path, and predicts no worse."""
    z, spectrum = memory.taps, memory.variance()
    variance, size = mean(spectrum), fast_size(len(z))
    if not variance > TINY:
        return Penalised(z)
    noise = irfft(_probe(size) * np.sqrt(coarse(spectrum, size // 2 + 1)))[: len(z)]
    noise *= np.float32(np.sqrt(len(z) * variance / energy(noise)))
    pair = np.array([z, z + np.float32(_NUDGE) * noise])
    heard = coarse(memory.information, size // 2 + 1)
    allowed = _MOST_HEARD * mean(memory.information * spectrum) * len(z)
    best, least, parts = Penalised(z), 1.0, None
    for feature, step in _candidates(z, noise, variance):
        w, nudged = step(pair, spectrum)
        tried = w - z, (nudged - w) / np.float32(_NUDGE), noise
        if (risk := _risk(*tried)) < least and mean(heard * power(rfft(w - z, size))) <= allowed:
            best, least, parts = Penalised(w, feature, 0.0, step), risk, tried
    if parts and not (well := heard > WEAK_SHARE * mean(heard)).all():
        # Clearing the noise from a band that was never measured brings no tap closer to the truth.
        least = _risk(*irfft(rfft(np.array(parts), size) * well))
    return replace(best, gain_db=10 * math.log10(max(1 / least, 1)))
