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

    def __init__(self, builder: ir.IRBuilder, element: ir.Type, width: int, avx2: bool = False):
        self.builder, self.element, self.width, self.avx2 = builder, element, width, avx2
        self.type = ir.VectorType(element, width)
        self._bytes = 4 if element == ir.FloatType() else 8
        self.bits = ir.VectorType(ir.IntType(8 * self._bytes), width)

    @classmethod
    def native(cls, context: Any, builder: ir.IRBuilder, real: types.Float) -> Lanes:
        """One register of the processor being compiled for; two where they are only 16 bytes."""
        _, _, abilities = context.codegen().magic_tuple()
        bits = 512 if "+avx512f" in abilities else 256
        avx2 = bits == 256 and "+avx2" in abilities
        return cls(builder, context.get_value_type(real), bits // real.bitwidth, avx2)

    def resized(self, width: int) -> Lanes:
        return self if width == self.width else Lanes(self.builder, self.element, width)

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

    def double_sign(self) -> Vector:
        """2 sgn(self), for numbers other than NaN and -0.

        Twice, because the bits of 2.0, negated as an integer, are those of -2.0. That lets AVX2 do
        in one instruction what would take it four. AVX-512 and NEON have masks and selects instead.
        """
        builder, lanes = self._builder, self.lanes
        two = lanes.constant(2)
        if not lanes.avx2:
            nonzero = builder.fcmp_unordered("!=", self.value, lanes.constant(0).value)
            return lanes.call("copysign", two, self).where(nonzero)
        words = ir.VectorType(_INT32, 8)
        kind = ir.FunctionType(words, [words, words])
        psign = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.psign.d")
        signed = builder.call(psign, [builder.bitcast(v.value, words) for v in (two, self)])
        return Vector(lanes, builder.bitcast(signed, lanes.type))

    def without_nan(self) -> Vector:
        return self.where(self._builder.fcmp_ordered("ord", self.value, self.value))

    def where(self, mask: ir.Value) -> Vector:
        """self where `mask` is set, and zero elsewhere."""
        zero = self.lanes.constant(0).value
        return Vector(self.lanes, self._builder.select(mask, self.value, zero))

    def pick(self, order: Iterable[int], then: Vector | None = None) -> Vector:
        """The lanes that `order` names, counting on into `then`."""
        indices = list(order)
        mask = ir.Constant(ir.VectorType(_INT32, len(indices)), indices)
        lanes, builder = self.lanes.resized(len(indices)), self._builder
        # x86 joins two vectors in fewer steps when it takes them for integers.
        a, b = (builder.bitcast(v.value, self.lanes.bits) for v in (self, then or self))
        return Vector(lanes, builder.bitcast(builder.shuffle_vector(a, b, mask), lanes.type))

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


class Queue:
    """Vectors that a loop hands on for a fixed number of turns."""

    def __init__(self, lanes: Lanes, length: int) -> None:
        self._places = [Carried(lanes) for _ in range(length)]

    def held(self) -> list[Vector]:
        """All that are waiting, newest first."""
        return [place.get() for place in self._places]

    def push(self, vector: Vector) -> Vector:
        """Hold `vector`, and return the oldest."""
        for place in self._places:
            vector = place.swap(vector)
        return vector


class Sum:
    """A sum of products over a loop.

    Two partial sums take turns, so that no turn waits for the one before it.
    """

    def __init__(self, lanes: Lanes) -> None:
        self._parts = Queue(lanes, 2)

    def add(self, a: Vector, b: Vector) -> None:
        self._parts.push(self._parts.held()[-1].plus_product(a, b))

    def total(self) -> ir.Value:
        newer, older = self._parts.held()
        return (newer + older).total()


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
