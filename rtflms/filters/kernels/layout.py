"""Lays out a filter's taps and feature in memory, as the kernels expect them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...dsp.arrays import VECTOR_BYTES, aligned_zeros
from ..checks import Floats
from ..feature_matrix import Feature
from .gradients import pack
from .variant import LOOK_AHEAD, Memory, Shape


def lay_out(
    feature: Feature | None, weights: Floats, line: Floats, unit_rows: bool
) -> tuple[tuple[Shape, ...], Memory]:
    """Memory that holds copies of these. With `unit_rows`, F's rows count as of length 1."""
    (inputs, taps), dtype, room = weights.shape, weights.dtype, line.shape[1]
    shapes, numbers, indices = [], [], []
    for term in feature.terms if feature else ():
        packed = pack(term.rows, taps)
        if packed and term.weight:
            scale = 1 / term.rows.norm if unit_rows else 1.0
            shapes.append(packed.shape)
            numbers.append(np.concatenate([[term.weight * scale, scale], packed.coefficients]))
            indices.append(packed.indices)

    width = VECTOR_BYTES // dtype.itemsize
    padded = (-(-taps // width) + LOOK_AHEAD) * width
    span = max((shape.span for shape in shapes), default=0)
    # Loads start up to one vector before the first tap. The taps and the line share one block,
    # since AMD's caches can confuse two arrays that lie far apart, which costs a third in speed.
    start = width + padded + span
    stride = -(-(start + room) // width) * width
    block = aligned_zeros((inputs, stride), dtype)
    block[:] = np.nan
    w, own_line = block[:, width:start], block[:, start : start + room]
    w[:, :taps], own_line[:] = weights, line
    scratch = aligned_zeros((len(shapes), 2 * padded), dtype)
    return tuple(shapes), Memory(
        w, own_line, _table(numbers, dtype), _table(indices, np.intp), scratch
    )


def _table(rows: Sequence[Any], dtype: DTypeLike) -> NDArray[Any]:
    table = np.zeros((len(rows), max(map(len, rows), default=0)), dtype)
    for place, row in zip(table, rows, strict=True):
        place[: len(row)] = row
    return table
