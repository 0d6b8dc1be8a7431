"""Arithmetic on the columns of some tables, eight columns at a time.

Before each loop numba's vectoriser checks that no two rows overlap, and with a dozen rows it gives
up. These loops have no checks and no remainder.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .vectors import Lanes, Vector

WIDTH = 8

Pair = tuple[Vector, Vector]
"""A real and an imaginary part."""


class Columns:
    """Some columns of a single-precision array, which is indexed by row."""

    def __init__(self, lanes: Lanes, array: Any, first: Any) -> None:
        self._lanes, self._array, self._first = lanes, array, first

    def __getitem__(self, row: int) -> Vector:
        return self._lanes.load(self._row(row), self._first)

    def __setitem__(self, row: int, vector: Vector) -> None:
        self._lanes.store(self._row(row), self._first, vector)

    def complex(self, row: int) -> Pair:
        """A row of a complex array."""
        low, high = (self._lanes.load(self._row(row), at) for at in self._halves())
        return low.pick(range(0, 2 * WIDTH, 2), high), low.pick(range(1, 2 * WIDTH, 2), high)

    def set_complex(self, row: int, re: Vector, im: Vector) -> None:
        for at, first in zip(self._halves(), (0, WIDTH // 2), strict=True):
            order = (first + lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH))
            self._lanes.store(self._row(row), at, re.pick(order, im))

    def shared(self, row: int) -> Vector:
        """A row of an array that has one entry for all these columns."""
        return self._lanes.spread(self._lanes.builder.load(self._entry(row)))

    def set_total(self, row: int, vector: Vector) -> None:
        """Give that entry the sum of the columns."""
        self._lanes.builder.store(vector.total(), self._entry(row))

    def _row(self, row: int) -> Any:
        builder, array = self._lanes.builder, self._array
        stride = builder.extract_value(array.strides, 0)
        offset = builder.mul(stride, stride.type(row))
        return cgutils.pointer_add(builder, array.data, offset, self._lanes.element.as_pointer())

    def _halves(self) -> tuple[Any, Any]:
        first = self._lanes.builder.add(self._first, self._first)
        return first, self._lanes.index(first, WIDTH)

    def _entry(self, row: int) -> Any:
        builder = self._lanes.builder
        return builder.gep(self._row(row), [builder.udiv(self._first, self._first.type(WIDTH))])


def columnwise(step: Callable[..., None]) -> Any:
    """Makes `step(*columns)` a function `(count, (*arrays))` that a kernel can call.

    It goes over the first `count` columns, and on to the next multiple of `WIDTH`. `step` is run
    once, to emit the loop. A number among the arrays reaches it as a `Vector`.
    """

    @intrinsic
    def loop(_context: Any, _count: Any, operands: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            lanes = Lanes(builder, context.get_value_type(types.float32), WIDTH)
            given = zip(operands, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
            made = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else lanes.spread(context.cast(builder, value, kind, types.float32))
                for kind, value in given
            ]
            with lanes.over(0, arguments[0]) as first:
                step(*(v if isinstance(v, Vector) else Columns(lanes, v, first) for v in made))

        return types.void(types.intp, operands), emit

    return loop
