"""The one description of the update, from which every variant's inner loop is generated.

    w(k+1) = w(k) + g(k) G(k) x(k) - sum of pull Fᵀ P'(F w(k)) - pull G'(w(k))

That is (2) in the first paper and (6) in the second, with g = μ e, and with G the identity in all
but PLMS. The same pass over the taps sums the next output, w(k+1)ᵀ x(k+1).
"""

from typing import Any

import msgspec
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .gradients import GRADIENTS, HEADER, Site, slope
from .variant import VECTOR_BYTES, Memory, Variant
from .vectors import Lanes, Sum, Vector

# How much of the update a pass makes.
PREDICT, ADAPT, PENALISE = range(3)


@intrinsic(prefer_literal=True)
def sweep(
    _context: Any, variant: Any, depth: Any, memory: Any, taps: Any, at: Any, gains: Any
) -> Any:
    """Pass once over the taps. `variant`, as JSON, and `depth` must be constants.

    x(k) starts at `line[at]`, and x(k+1) one place before it. `gains` holds g's even share, g's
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
        lanes = Lanes(builder, context.get_value_type(real), 8 * VECTOR_BYTES // real.bitwidth)
        chosen = msgspec.json.decode(variant.literal_value, type=Variant)
        code = _Pass(lanes, chosen, depth.literal_value, Memory(*arrays), *arguments[3:])
        return context.make_tuple(builder, result, code.emit())

    return result(variant, depth, memory, types.intp, types.intp, types.UniTuple(real, 5)), emit


class _Pass:
    def __init__(
        self,
        lanes: Lanes,
        variant: Variant,
        depth: int,
        memory: Any,
        taps: ir.Value,
        at: ir.Value,
        gains: ir.Value,
    ) -> None:
        builder = lanes.builder
        self.lanes, self.variant, self.depth, self.taps = lanes, variant, depth, taps
        self.w = memory.w.data
        self.x, self.next_x = (builder.gep(memory.line.data, [lanes.index(at, n)]) for n in (0, -1))
        even, by_size, pull, sparse_pull, beta = cgutils.unpack_tuple(builder, gains)
        self.even, self.by_size = lanes.spread(even), lanes.spread(by_size)
        self.sparse_pull, self.beta = lanes.spread(sparse_pull), lanes.spread(beta)
        self.gradients = [
            GRADIENTS[shape.kind](self._site(memory, row, pull, beta))
            for row, shape in enumerate(variant.shapes if depth == PENALISE else ())
        ]
        self.output, self.size, self.load = Sum(lanes), Sum(lanes), Sum(lanes)

    def emit(self) -> list[ir.Value]:
        lanes, builder = self.lanes, self.lanes.builder
        last = builder.and_(lanes.index(self.taps, -1), self.taps.type(-lanes.width))
        with lanes.over(0, last) as i:
            self._measure(self._updated(i), lanes.load(self.next_x, i))
        # Only the last vector can hold padding, which must stay out of the sums.
        left = lanes.spread(builder.sitofp(builder.sub(self.taps, last), lanes.element))
        real = builder.fcmp_ordered("<", lanes.type(list(range(lanes.width))), left.value)
        self._measure(self._updated(last).where(real), lanes.load(self.next_x, last))
        return [self.output.total(), self.size.total(), self.load.total()]

    def _updated(self, i: ir.Value) -> Vector:
        """Update one vector of taps in place, and return it."""
        w = old = self.lanes.load(self.w, i)
        if self.depth == PREDICT:
            return w
        if self.depth == PENALISE and self.variant.sparse:
            w -= slope("l0", old, self.sparse_pull, self.beta)
        for gradient in self.gradients:
            w -= gradient.at(i, old)
        # The error arrives last, so its term goes last: the penalties need not wait for it.
        gain = self.even
        if self.variant.proportionate:
            gain = gain.plus_product(self.by_size, abs(old))
        w = w.plus_product(gain, self.lanes.load(self.x, i))
        self.lanes.store(self.w, i, w)
        return w

    def _measure(self, w: Vector, x: Vector) -> None:
        self.output.add(w, x)
        if self.variant.proportionate:
            self.size.add(abs(w), self.lanes.constant(1))
            self.load.add(abs(w) * x, x)

    def _site(self, memory: Any, row: int, pull: ir.Value, beta: ir.Value) -> Site:
        lanes, builder = self.lanes, self.lanes.builder

        def own(array: Any, skip: ir.Value) -> ir.Value:
            length = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(length, skip.type(row)), skip)])

        zero = self.taps.type(0)
        numbers = own(memory.numbers, zero)
        # A scratch row's first half stays zero: it stands for the rows before F's first.
        half = builder.lshr(builder.extract_value(memory.scratch.shape, 1), zero.type(1))
        return Site(
            lanes,
            self.variant.shapes[row],
            self.variant.penalty,
            pull=builder.fmul(pull, lanes.scalar(numbers, 0)),
            beta=builder.fmul(beta, lanes.scalar(numbers, 1)),
            taps=self.taps,
            w=self.w,
            coefficients=cgutils.gep(builder, numbers, HEADER),
            indices=own(memory.indices, zero),
            scratch=own(memory.scratch, half),
        )
