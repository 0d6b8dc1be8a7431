"""Just enough of LLVM's vectors to write the update as arithmetic.

Nothing here computes: each operation emits an instruction. Numba's own vectoriser cannot pass
values from one vector to the next, and it may order a sum differently in each loop, which would
make results depend on how the input was cut into blocks.
"""

from __future__ import annotations

import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_INT32 = ir.IntType(32)


class Lanes:
    """Makes and stores vectors of one width and type. A width of 1 gives scalar code."""

    def __init__(self, builder: ir.IRBuilder, element: ir.Type, width: int) -> None:
        self.builder, self.element, self.width = builder, element, width
        self.type = ir.VectorType(element, width)
        self._bytes = 4 if element == ir.FloatType() else 8

    def constant(self, value: float) -> Vector:
        return Vector(self, ir.Constant(self.type, [value] * self.width))

    def spread(self, scalar: ir.Value) -> Vector:
        """`scalar` in every lane."""
        first = self.builder.insert_element(self.constant(0).value, scalar, _INT32(0))
        return Vector(self, first).pick([0] * self.width)

    def index(self, start: ir.Value, offset: int) -> ir.Value:
        return self.builder.add(start, start.type(offset))

    def scalar(self, array: ir.Value, at: ir.Value | int) -> ir.Value:
        return self.builder.load(cgutils.gep(self.builder, array, at))

    def load(self, array: ir.Value, at: ir.Value) -> Vector:
        return Vector(self, self.builder.load(self._address(array, at), align=self._bytes))

    def store(self, array: ir.Value, at: ir.Value, vector: Vector) -> None:
        self.builder.store(vector.value, self._address(array, at), align=self._bytes)

    def call(self, name: str, *arguments: Vector) -> Vector:
        """One of LLVM's lane-wise functions."""
        kind = ir.FunctionType(self.type, [self.type] * len(arguments))
        name = f"llvm.{name}.v{self.width}f{8 * self._bytes}"
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return Vector(self, self.builder.call(function, [a.value for a in arguments]))

    @contextmanager
    def over(self, start: ir.Value | int, stop: ir.Value) -> Iterator[ir.Value]:
        """A loop from `start` to `stop` in steps of one vector."""
        first = stop.type(start) if isinstance(start, int) else start
        with cgutils.for_range_slice(self.builder, first, stop, stop.type(self.width)) as (at, _):
            yield at

    def _address(self, array: ir.Value, at: ir.Value) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(array, [at]), self.type.as_pointer())


class Vector:
    """A value in every lane."""

    def __init__(self, lanes: Lanes, value: ir.Value) -> None:
        self.lanes, self.value, self._builder = lanes, value, lanes.builder

    def __add__(self, other: Vector) -> Vector:
        return Vector(self.lanes, self._builder.fadd(self.value, other.value))

    def __sub__(self, other: Vector) -> Vector:
        return Vector(self.lanes, self._builder.fsub(self.value, other.value))

    def __mul__(self, other: Vector) -> Vector:
        return Vector(self.lanes, self._builder.fmul(self.value, other.value))

    def __truediv__(self, other: Vector) -> Vector:
        return Vector(self.lanes, self._builder.fdiv(self.value, other.value))

    def __abs__(self) -> Vector:
        return self.lanes.call("fabs", self)

    def plus_product(self, a: Vector, b: Vector) -> Vector:
        """self + a * b, in one instruction where the processor has it."""
        return self.lanes.call("fmuladd", a, b, self)

    def times_sign(self, z: Vector) -> Vector:
        """self * sgn(z), for a self that is not negative. Zero where z is zero or NaN."""
        builder, lanes = self._builder, self.lanes
        size = self.where(builder.fcmp_ordered("!=", z.value, lanes.constant(0).value))
        # Joining the bits takes one instruction fewer than copysign, which must clear a sign first.
        bits = ir.VectorType(ir.IntType(32 if lanes.element == ir.FloatType() else 64), lanes.width)
        size_bits, z_bits, minus = (
            builder.bitcast(v.value, bits) for v in (size, z, lanes.constant(-0.0))
        )
        joined = builder.or_(size_bits, builder.and_(z_bits, minus))
        return Vector(lanes, builder.bitcast(joined, lanes.type))

    def where(self, mask: ir.Value) -> Vector:
        """self where `mask` is set, and zero elsewhere."""
        zero = self.lanes.constant(0).value
        return Vector(self.lanes, self._builder.select(mask, self.value, zero))

    def pick(self, order: Iterable[int], then: Vector | None = None) -> Vector:
        """The lanes that `order` names, counting on into `then`."""
        indices = list(order)
        mask = ir.Constant(ir.VectorType(_INT32, len(indices)), indices)
        picked = self._builder.shuffle_vector(self.value, (then or self).value, mask)
        return Vector(Lanes(self._builder, self.lanes.element, len(indices)), picked)

    def total(self) -> ir.Value:
        """The sum of the lanes, as a scalar."""
        half = self.lanes.width // 2
        if not half:
            return self._builder.extract_element(self.value, _INT32(0))
        return (self.pick(range(half)) + self.pick(range(half, 2 * half))).total()


class Carried:
    """A vector that a loop hands from one turn to the next, in a register. It starts as zero."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self._slot = cgutils.alloca_once_value(lanes.builder, lanes.constant(0).value)

    def get(self) -> Vector:
        return Vector(self._lanes, self._lanes.builder.load(self._slot))

    def swap(self, vector: Vector) -> Vector:
        """Hold `vector`, and return what was held."""
        held = self.get()
        self._lanes.builder.store(vector.value, self._slot)
        return held


class Sum:
    """A sum of products over a loop.

    Two partial sums take turns, so that no turn waits for the one before it.
    """

    def __init__(self, lanes: Lanes) -> None:
        self._older, self._newer = Carried(lanes), Carried(lanes)

    def add(self, a: Vector, b: Vector) -> None:
        self._older.swap(self._newer.swap(self._older.get().plus_product(a, b)))

    def total(self) -> ir.Value:
        return (self._older.get() + self._newer.get()).total()


# The bits of x86's control register that read and write denormal numbers as zero.
FLUSH_DENORMALS = 0x8040


@intrinsic
def swap_denormal_mode(_context: Any, _mode: Any) -> Any:
    """Set this thread's FLUSH_DENORMALS bits to `mode`, and return what they were.

    Denormals cost many x86 processors over a hundred cycles each. ARM takes them at full speed.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return arguments[0]
        slot = cgutils.alloca_once(builder, _INT32)

        def transfer(name: str) -> None:
            kind = ir.FunctionType(ir.VoidType(), [slot.type])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [slot])

        transfer("llvm.x86.sse.stmxcsr")
        before = builder.load(slot)
        others = builder.and_(before, _INT32(~FLUSH_DENORMALS))
        builder.store(builder.or_(others, arguments[0]), slot)
        transfer("llvm.x86.sse.ldmxcsr")
        return builder.and_(before, _INT32(FLUSH_DENORMALS))

    return types.int32(types.int32), emit
