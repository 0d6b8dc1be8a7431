"""The one description of the update, from which every variant's inner loop is generated.

    w(k+1) = w(k) + g(k) G(k) x(k) - sum of pull Fᵀ P'(F w(k)) - pull Z'(w(k))

That is (2) in the first paper and (6) in the second, with g = μ e, Z the Geman-McClure function,
and G the identity in all but PLMS. The same pass over the taps sums the next output,
w(k+1)ᵀ x(k+1). With several inputs, w and x are stacked and F is block-diagonal, so the pass goes
over each input's taps in turn.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...dsp.vectors import Lanes, Queue, Sum, Vector
from .gradients import GRADIENTS, HEADER, UNIT_SLOPE, Site, ZeroAttraction
from .variant import LOOK_AHEAD, Memory, Variant

# How much of the update a pass makes.
PREDICT, ADAPT, PENALISE = range(3)


@intrinsic(prefer_literal=True)
def sweep(
    _context: Any, variant: Any, depth: Any, memory: Any, taps: Any, at: Any, gains: Any
) -> Any:
    """Pass once over the taps. `variant`, as JSON, and `depth` must be constants.

    x(k) starts at `line[:, at]`, and x(k+1) one place before it. `gains` holds g's even share, g's
    share per unit of |w|, the pull on Fw, the pull on w, and beta. The result is the next output
    and, for a proportionate filter, the sums of |w| and of |w| x².
    """
    real = memory[0].dtype
    result = types.UniTuple(real, 3)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        values = cgutils.unpack_tuple(builder, arguments[2])
        arrays = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(memory, values, strict=True)
        )
        lanes = Lanes.native(context, builder, real)
        chosen = msgspec.json.decode(variant.literal_value, type=Variant)
        held, sums = Memory(*arrays), (Sum(lanes), Sum(lanes), Sum(lanes))
        with _each_input(builder, held, chosen.stacked) as rows:
            _Pass(lanes, chosen, depth.literal_value, held, rows, sums, *arguments[3:]).emit()
        return context.make_tuple(builder, result, [one.total() for one in sums])

    return result(variant, depth, memory, types.intp, types.intp, types.UniTuple(real, 5)), emit


@contextmanager
def _each_input(builder: ir.IRBuilder, memory: Any, stacked: bool) -> Iterator[list[ir.Value]]:
    """Where an input's taps and its line start. For several inputs, this is a loop."""
    arrays = memory.w, memory.line
    if not stacked:
        yield [array.data for array in arrays]
        return
    with cgutils.for_range(builder, builder.extract_value(memory.w.shape, 0)) as turn:
        offset = builder.mul(turn.index, builder.extract_value(memory.w.strides, 0))
        yield [cgutils.pointer_add(builder, array.data, offset) for array in arrays]


class _Pass:
    """The code for one input's taps."""

    def __init__(
        self,
        lanes: Lanes,
        variant: Variant,
        depth: int,
        memory: Any,
        rows: list[ir.Value],
        sums: tuple[Sum, Sum, Sum],
        taps: ir.Value,
        at: ir.Value,
        gains: ir.Value,
    ) -> None:
        builder = lanes.builder
        self.lanes, self.variant, self.depth, self.taps = lanes, variant, depth, taps
        self.w, line = rows
        self.x, self.next_x = (builder.gep(line, [lanes.index(at, n)]) for n in (0, -1))
        even, by_size, pull, sparse_pull, beta = cgutils.unpack_tuple(builder, gains)
        self.even, self.by_size = lanes.spread(even), lanes.spread(by_size)
        downhill = lanes.constant(-1 / UNIT_SLOPE)
        self.attraction = ZeroAttraction(lanes.spread(sparse_pull), lanes.spread(beta))
        self.lead = LOOK_AHEAD * lanes.width
        self.features, self.reach = [], 0
        for row, shape in enumerate(variant.shapes if depth == PENALISE else ()):
            weight, site = self._site(memory, row, beta)
            own_pull = lanes.spread(builder.fmul(pull, weight)) * downhill
            self.features.append((own_pull, GRADIENTS[shape.kind](site)))
            self.reach = max(self.reach, shape.span + self.lead)
        self.penalises = depth == PENALISE and (variant.sparse or bool(variant.shapes))
        self.ahead = Queue(lanes, LOOK_AHEAD)
        self.output, self.size, self.weighted = sums

    def emit(self) -> None:
        lanes, builder = self.lanes, self.lanes.builder
        if self.penalises:
            with lanes.over(0, self.taps.type(self.lead)) as i:
                self.ahead.push(self._penalised(i, edge=True))
        # From `edge` on, vectors hold padding or have rows of F that reach into it.
        clear = lanes.index(self.taps, -self.reach)
        edge = builder.and_(clear, self.taps.type(-lanes.width))
        edge = builder.select(builder.icmp_signed("<", edge, edge.type(0)), edge.type(0), edge)
        with lanes.over(0, edge) as i:
            self._measure(self._updated(i, edge=False), i)
        with lanes.over(edge, self.taps) as i:
            left = lanes.spread(builder.sitofp(builder.sub(self.taps, i), lanes.element))
            real = builder.fcmp_ordered("<", lanes.type(list(range(lanes.width))), left.value)
            self._measure(self._updated(i, edge=True).where(real), i)

    def _penalised(self, i: ir.Value, edge: bool) -> Vector:
        """One vector of taps, with the penalties' pulls added."""
        w = old = self.lanes.load(self.w, i)
        for pull, gradient in self.features:
            w = w.plus_product(pull, gradient.at(i, edge))
        if self.variant.sparse:
            w -= self.attraction.at(old)
        return w

    def _updated(self, i: ir.Value, edge: bool) -> Vector:
        """Update one vector of taps in place, and return it."""
        w = old = self.lanes.load(self.w, i)
        if self.depth == PREDICT:
            return w
        if self.penalises:
            w = self.ahead.push(self._penalised(self.lanes.index(i, self.lead), edge))
        gain = self.even
        if self.variant.proportionate:
            gain = gain.plus_product(self.by_size, abs(old))
        w = w.plus_product(gain, self.lanes.load(self.x, i))
        self.lanes.store(self.w, i, w)
        return w

    def _measure(self, w: Vector, i: ir.Value) -> None:
        x = self.lanes.load(self.next_x, i)
        self.output.add(w, x)
        if self.variant.proportionate:
            self.size.add(abs(w), self.lanes.constant(1))
            self.weighted.add(abs(w) * x, x)

    def _site(self, memory: Any, row: int, beta: ir.Value) -> tuple[ir.Value, Site]:
        """One feature matrix's weight, and where its code finds the rest."""
        lanes, builder = self.lanes, self.lanes.builder

        def own(array: Any, skip: ir.Value) -> ir.Value:
            length = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(length, skip.type(row)), skip)])

        zero = self.taps.type(0)
        numbers = own(memory.numbers, zero)
        # A scratch row's first half stays zero: it stands for the rows before F's first.
        half = builder.lshr(builder.extract_value(memory.scratch.shape, 1), zero.type(1))
        return lanes.scalar(numbers, 0), Site(
            lanes,
            self.variant.shapes[row],
            self.variant.penalty,
            beta=builder.fmul(beta, lanes.scalar(numbers, 1)),
            taps=self.taps,
            w=self.w,
            coefficients=cgutils.gep(builder, numbers, HEADER),
            indices=own(memory.indices, zero),
            scratch=own(memory.scratch, half),
        )
