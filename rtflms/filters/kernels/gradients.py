"""The penalties' gradients, Fᵀ P'(Fw), as vector code for each shape of F.

`pack` lays a feature out in memory, and the classes below emit the code that reads it there.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import ArrayLike

from ...dsp.arrays import VECTOR_BYTES
from ...dsp.vectors import Carried, Lanes, Queue, Vector
from ...settings import Penalty
from ..feature_matrix import Mirror, Rows, Stencil
from .variant import Shape

UNIT_SLOPE = 2  # see Vector.double_sign
HEADER = 2  # a row of Memory.numbers starts with the weight and the factor on beta
_MAX_CARRIED = 4  # vectors of earlier slopes that a stencil keeps in registers


class Packed(NamedTuple):
    """A feature matrix as a kernel reads it."""

    shape: Shape
    coefficients: ArrayLike
    indices: ArrayLike = ()


def pack(rows: Rows, taps: int) -> Packed | None:
    """The layout of `rows` for this length, or None if the filter is too short to have any."""
    if isinstance(rows, Stencil):
        shape = Shape("stencil", rows.spacing, len(rows.coefficients), rows.coefficients[-1] > 0)
        return Packed(shape, rows.coefficients) if rows.span < taps else None
    if isinstance(rows, Mirror):
        signs = np.zeros(taps + VECTOR_BYTES)
        signs[:taps] = rows.sign
        if taps % 2 and rows.sign > 0:
            signs[taps // 2] = 0
        return Packed(Shape("mirror"), signs)
    rows = rows.entries(taps)
    bounds = np.searchsorted(rows.rows, np.arange(rows.shape[0] + 1))
    indices = np.concatenate([[rows.shape[0]], bounds, rows.columns])
    return Packed(Shape("matrix"), rows.values, indices)


def slope(penalty: Penalty, z: Vector, beta: Vector) -> Vector:
    """The penalty's derivative at z, scaled so that it is UNIT_SLOPE just above zero."""
    if penalty == "l1":
        return z.double_sign()
    shrink = z.lanes.constant(1).plus_product(beta, abs(z))
    return z.double_sign() / (shrink if penalty == "reweighted" else shrink * shrink)


class ZeroAttraction:
    """The pull times the Geman-McClure slope: the l0 penalty on the taps themselves.

    It is `slope` with the pull moved into the divisor, which spares the busiest units a product.
    """

    def __init__(self, pull: Vector, beta: Vector) -> None:
        lanes = pull.lanes
        # The bounds keep both factors finite in float32, whatever the pull.
        least, most = lanes.constant(1e-30), lanes.constant(1e38)
        self._base = lanes.call("sqrt", lanes.constant(UNIT_SLOPE) / (pull + least))
        self._rise = lanes.call("minnum", beta * self._base, most)

    def at(self, w: Vector) -> Vector:
        shrink = self._base.plus_product(self._rise, abs(w))
        return w.double_sign() / (shrink * shrink)


@dataclass
class Site:
    """What one feature matrix's code works with. The arrays are its own rows of the Memory."""

    lanes: Lanes
    shape: Shape
    penalty: Penalty
    beta: ir.Value
    taps: ir.Value
    w: ir.Value
    coefficients: ir.Value
    indices: ir.Value
    scratch: ir.Value

    def slope(self, z: Vector) -> Vector:
        return slope(self.penalty, z, z.lanes.spread(self.beta))


class StencilGradient:
    """Works inside the update's own loop.

    Fw reads only taps that the update has not reached, and Fᵀ only slopes that are already known.
    So the taps can change in place.
    """

    def __init__(self, site: Site) -> None:
        self._site, lanes = site, site.lanes
        count = site.shape.length
        self._offsets = [m * site.shape.spacing for m in range(count)]
        self._factors = [lanes.spread(lanes.scalar(site.coefficients, m)) for m in range(count)]
        behind = -(-self._offsets[-1] // lanes.width)
        self._far = behind > _MAX_CARRIED
        # AVX2 shifts lanes in two steps, and a plain pair's sign is quicker to take again.
        plain_pair = count == 2 and site.penalty == "l1"
        self._again = lanes.avx2 and plain_pair and site.shape.spacing < lanes.width // 2
        self._earlier = Queue(lanes, 0 if self._far or self._again else behind)

    def at(self, i: ir.Value, edge: bool) -> Vector:
        slopes = [self._slope(i, edge), *self._earlier.held()]
        self._earlier.push(slopes[0])
        if self._far:
            self._site.lanes.store(self._site.scratch, i, slopes[0])
        earlier = (self._back(i, edge, slopes, offset) for offset in self._offsets[1:])
        return self._combine([slopes[0], *earlier])

    def _slope(self, i: ir.Value, edge: bool) -> Vector:
        site, lanes = self._site, self._site.lanes
        z = self._combine([lanes.load(site.w, lanes.index(i, n)) for n in self._offsets])
        return site.slope(z.without_nan() if edge else z)

    def _back(self, i: ir.Value, edge: bool, slopes: list[Vector], offset: int) -> Vector:
        """The slopes of the rows that start `offset` taps earlier."""
        lanes = self._site.lanes
        if self._again:
            return self._slope(lanes.index(i, -offset), edge)
        if self._far:
            return lanes.load(self._site.scratch, lanes.index(i, -offset))
        behind, lane = -(-offset // lanes.width), -offset % lanes.width
        return slopes[behind].pick(range(lane, lane + lanes.width), slopes[behind - 1])

    def _combine(self, vectors: list[Vector]) -> Vector:
        """The stencil's weighted sum. Taking mirrored terms together halves the products."""
        half, even = len(vectors) // 2, self._site.shape.even
        pairs = zip(vectors[:half], reversed(vectors), strict=False)
        total, *rest = [a + b if even else a - b for a, b in pairs] + vectors[
            half : len(vectors) - half
        ]
        for factor, vector in zip(self._factors[1:], rest, strict=False):
            total = total.plus_product(factor, vector)
        return total


class _Stored:
    """A gradient that needs all the old taps, so that a loop of its own stores it beforehand."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._store(site, site.lanes, site.lanes.builder)

    def _store(self, site: Site, lanes: Lanes, builder: ir.IRBuilder) -> None:
        raise NotImplementedError

    def at(self, i: ir.Value, edge: bool) -> Vector:
        return self._site.lanes.load(self._site.scratch, i)


class MirrorGradient(_Stored):
    def _store(self, site: Site, lanes: Lanes, builder: ir.IRBuilder) -> None:
        last = lanes.index(site.taps, -lanes.width)
        with lanes.over(0, site.taps) as i:
            partners = lanes.load(site.w, builder.sub(last, i)).pick(reversed(range(lanes.width)))
            z = lanes.load(site.w, i).plus_product(lanes.load(site.coefficients, i), partners)
            lanes.store(site.scratch, i, site.slope(z))


class MatrixGradient(_Stored):
    def _store(self, site: Site, lanes: Lanes, builder: ir.IRBuilder) -> None:
        with lanes.over(0, site.taps) as i:
            lanes.store(site.scratch, i, lanes.constant(0))
        one = lanes.resized(1)
        rows = one.scalar(site.indices, 0)
        columns = builder.gep(site.indices, [one.index(rows, 2)])
        with one.over(0, rows) as row:
            start, stop = (one.scalar(site.indices, one.index(row, n)) for n in (1, 2))
            z = Carried(one)
            with one.over(start, stop) as entry:
                tap = one.load(site.w, one.scalar(columns, entry))
                z.swap(z.get().plus_product(one.load(site.coefficients, entry), tap))
            row_slope = site.slope(z.get())
            with one.over(start, stop) as entry:
                column, value = one.scalar(columns, entry), one.load(site.coefficients, entry)
                so_far = one.load(site.scratch, column)
                one.store(site.scratch, column, so_far.plus_product(value, row_slope))


GRADIENTS: dict[str, Any] = {
    "stencil": StencilGradient,
    "mirror": MirrorGradient,
    "matrix": MatrixGradient,
}
