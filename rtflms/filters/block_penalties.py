"""The two penalties of a block filter, scaled by the noise on its taps."""

import math

import numpy as np
from numpy.typing import NDArray

from ..dsp.signals import TINY
from ..settings import Penalty
from .checks import Floats
from .feature_matrix import Feature, Predictors
from .kernels.block_penalty import MARGIN, ORDER, SEGMENT, attract, learn, pull_given, pull_learned
from .kernels.scaling import FEATURE_PULLS, KNEE, SPARSE_PULL

_EASING = {"l1": 0.0, "reweighted": 1.0, "l0": 2.0}


class Penalties:
    """With `feature=None`, F is learned from the taps."""

    def __init__(self, taps: int, feature: Feature | None, penalty: Penalty, sparse: bool) -> None:
        self._taps, self._penalty, self._sparse = slice(MARGIN, MARGIN + taps), penalty, sparse
        self._given = _compressed(feature, taps) if feature and feature.terms else None
        segments = -(-taps // SEGMENT)
        self._filters = np.tile(np.eye(ORDER + 1)[0], (0 if feature else segments, 1))
        # The taps, their change, and three rows of scratch.
        self._rows = np.zeros((5, max(segments, 2) * SEGMENT + 2 * MARGIN))

    def __bool__(self) -> bool:
        return bool(self._sparse or self._given or len(self._filters))

    @property
    def learned(self) -> Feature | None:
        """F as it was last learned, or None if it was given."""
        rows = Predictors(self._filters.copy(), SEGMENT)
        return rows.as_feature() if len(self._filters) else None

    def change(self, taps: Floats, unit: float, variance: float) -> Floats:
        """What to take off taps whose noise has this variance, with pulls in this unit."""
        w, change = self._rows[0], self._rows[1]
        w[self._taps], change[:] = taps, 0
        beta = 1 / (KNEE * math.sqrt(variance))
        slope = unit * FEATURE_PULLS[self._penalty], beta, _EASING[self._penalty]
        if self._given:
            pull_given(w, change, *slope, *self._given)
        elif len(self._filters):
            learn(w, variance, self._filters, self._rows[2])
            pull_learned(w, change, *slope, self._filters, self._rows[3:])
        if self._sparse:
            attract(w, change, unit * SPARSE_PULL, beta)
        return change[self._taps]


def learned_from(taps: Floats, variance: float) -> Predictors:
    """The F of these taps, whose noise has this variance."""
    filters = np.empty((-(-len(taps) // SEGMENT), ORDER + 1))
    padded = np.zeros(len(filters) * SEGMENT + 2 * MARGIN)
    padded[MARGIN:][: len(taps)] = taps
    learn(padded, float(variance), filters, np.empty(3 * SEGMENT))
    return Predictors(filters, SEGMENT)


def _compressed(
    feature: Feature, taps: int
) -> tuple[NDArray[np.uintp], NDArray[np.uintp], Floats, Floats]:
    """The feature's matrices for `pull_given`: stacked, and with rows of about unit length."""
    parts, count = [], 0
    for term in feature.terms:
        matrix = term.rows.entries(taps)
        weights = np.full(matrix.shape[0], float(term.weight))
        parts.append((matrix.rows + count, matrix.columns, matrix.values / term.rows.norm, weights))
        count += len(weights)
    rows, columns, values, weights = map(np.concatenate, zip(*parts, strict=True))
    # By Schur's test, pulls within this limit cannot together take a tap past zero.
    widest = np.bincount(columns, abs(values), 1).max()
    limits = 1 / (widest * np.bincount(rows, abs(values), count) + TINY)
    bounds = np.searchsorted(rows, np.arange(count + 1)).astype(np.uintp)
    return bounds, (columns + MARGIN).astype(np.uintp), values, np.array([weights, limits])
