"""Feature matrices F, held by their structure so that one serves filters of any length."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..settings import LEARNED
from .checks import Floats, number, real_array, require_finite


class Rows(ABC):
    """The rows of one feature matrix."""

    @abstractmethod
    def apply(self, w: Floats) -> Floats:
        """Fw, along the first axis of `w`."""

    @property
    @abstractmethod
    def norm(self) -> float:
        """A typical row's length: how much it magnifies noise on the taps."""

    def entries(self, taps: int) -> Matrix:
        """The same rows for a filter of this length, entry by entry."""
        raise InputError("A learned feature cannot be given to a filter. Give its matrix().")


@dataclass(frozen=True)
class Stencil(Rows):
    """Row i is the sum over m of coefficients[m] * w[i + m * spacing].

    The kernels rely on the coefficients starting with 1, and being symmetric or antisymmetric.
    """

    coefficients: tuple[float, ...]
    spacing: int = 1

    @property
    def span(self) -> int:
        """How far a row's last tap lies from its first."""
        return (len(self.coefficients) - 1) * self.spacing

    def apply(self, w: Floats) -> Floats:
        rows = max(len(w) - self.span, 0)
        return np.sum(
            [c * w[m * self.spacing :][:rows] for m, c in enumerate(self.coefficients)], axis=0
        )

    @property
    def norm(self) -> float:
        return math.hypot(*self.coefficients)

    def entries(self, taps: int) -> Matrix:
        count = max(taps - self.span, 0)
        rows, m = np.divmod(np.arange(count * len(self.coefficients)), len(self.coefficients))
        return Matrix((count, taps), rows, rows + m * self.spacing, np.take(self.coefficients, m))


@dataclass(frozen=True)
class Mirror(Rows):
    """Row i is w[i] + sign * w[N - i], each pair once.

    A middle tap has no partner. It is free under symmetry, and a row of its own under
    antisymmetry, which needs it to be zero.
    """

    sign: int

    def apply(self, w: Floats) -> Floats:
        half = len(w) // 2
        pairs = w[:half] + self.sign * w[::-1][:half]
        return np.concatenate([pairs, w[half : len(w) - half]]) if self.sign > 0 else pairs

    @property
    def norm(self) -> float:
        return math.sqrt(2)

    def entries(self, taps: int) -> Matrix:
        rows, second = np.divmod(np.arange(taps - taps % 2 * (self.sign < 0)), 2)
        columns, values = np.where(second, taps - 1 - rows, rows), np.where(second, self.sign, 1.0)
        return Matrix(((len(rows) + 1) // 2, taps), rows, columns, values)


@dataclass(frozen=True, eq=False)
class Predictors(Rows):
    """Row i is the sum over m of filters[i // segment, m] * w[i - m]: what a filter has learned."""

    filters: Floats = field(repr=False)
    segment: int
    norm = 1.0

    def coefficients(self, taps: int) -> Floats:
        """The filter of each row."""
        return self.filters[np.minimum(np.arange(taps) // self.segment, len(self.filters) - 1)]

    def as_feature(self) -> Feature:
        """These rows under the name that the settings give them."""
        return Feature((Term(self, LEARNED),))

    def apply(self, w: Floats) -> Floats:
        product = np.zeros(w.shape)
        for m, coefficients in enumerate(self.coefficients(len(w)).T[: len(w)]):
            product[m:] += (coefficients[m:] * w[: len(w) - m].T).T
        return product


@dataclass(frozen=True, eq=False)
class Matrix(Rows):
    """Any matrix, as its non-zero entries in the order of their rows."""

    shape: tuple[int, int]
    rows: NDArray[np.intp] = field(repr=False)
    columns: NDArray[np.intp] = field(repr=False)
    values: Floats = field(repr=False)

    @classmethod
    def of(cls, matrix: Any) -> Matrix:
        """A copy of a dense array or a SciPy sparse one."""
        name = "The feature matrix"
        if hasattr(matrix, "tocsr") and matrix.ndim == 2:
            entries = matrix.tocsr().tocoo()
            values = require_finite(f"{name}'s data", real_array(name, entries.data, float))
            rows, columns = entries.row.astype(np.intp), entries.col.astype(np.intp)
            return cls(matrix.shape, rows, columns, values.copy())
        dense = require_finite(name, real_array(name, matrix, float, ndim=2))
        rows, columns = np.nonzero(dense)
        return cls((dense.shape[0], dense.shape[1]), rows, columns, dense[rows, columns])

    def require_taps(self, taps: int) -> None:
        """Refuse a filter of another length."""
        if taps != self.shape[1]:
            raise InputError(
                f"The feature matrix has {self.shape[1]} columns, so it needs a filter of "
                f"{self.shape[1]} taps, not {taps}."
            )

    def entries(self, taps: int) -> Matrix:
        self.require_taps(taps)
        return self

    def apply(self, w: Floats) -> Floats:
        self.require_taps(len(w))
        product = np.zeros((self.shape[0], *w.shape[1:]))
        np.add.at(product, self.rows, (self.values * w[self.columns].T).T)
        return product

    @property
    def norm(self) -> float:
        return math.sqrt(self.values @ self.values / max(len(np.unique(self.rows)), 1)) or 1.0


@dataclass(frozen=True)
class Term:
    """One matrix of a feature, with its weight and the words that name it."""

    rows: Rows
    name: str
    options: tuple[str, ...] = ()
    weight: float = 1.0

    def __str__(self) -> str:
        weight = () if self.weight == 1 else (f"weight={spelt(self.weight)}",)
        options = ",".join((*self.options, *weight))
        return f"{self.name}:{options}" if options else self.name


@dataclass(frozen=True, repr=False)
class Feature:
    """Any number of feature matrices. `a + 0.5 * b` is penalised as P(Aw) + 0.5 P(Bw)."""

    terms: tuple[Term, ...]

    __array_ufunc__ = None  # so that a NumPy scalar times a feature is a feature

    def apply(self, w: ArrayLike) -> Floats:
        """Fw, with several matrices stacked and their weights left out."""
        return self._stacked(real_array("w", w, float))

    def matrix(self, taps: int) -> Floats:
        """F as a dense array, for a filter of this length."""
        return self._stacked(np.eye(taps))

    def _stacked(self, w: Floats) -> Floats:
        return np.concatenate([w[:0], *(term.rows.apply(w) for term in self.terms)])

    @property
    def taps(self) -> int | None:
        """The length that a user's matrix fixes; None when any length will do."""
        return next((t.rows.shape[1] for t in self.terms if isinstance(t.rows, Matrix)), None)

    def require_taps(self, taps: int) -> None:
        """Refuse a filter whose length a user's matrix does not fit."""
        for term in self.terms:
            if isinstance(term.rows, Matrix):
                term.rows.require_taps(taps)

    def __add__(self, other: Feature) -> Feature:
        if not isinstance(other, Feature):
            return NotImplemented
        return Feature(self.terms + other.terms)

    def __mul__(self, weight: float) -> Feature:
        weight = number("A feature's weight", weight)
        return Feature(tuple(replace(term, weight=term.weight * weight) for term in self.terms))

    __rmul__ = __mul__

    def __str__(self) -> str:
        return "+".join(map(str, self.terms)) or "none"

    def __repr__(self) -> str:
        return f"<Feature {self}>"


def spelt(value: float) -> str:
    """The shortest text that reads back as `value`."""
    return np.format_float_positional(value, trim="-")
