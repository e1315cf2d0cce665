"""The `tosa` dialect's ops that move elements, and those that compute shapes."""

import math
import operator
from collections.abc import Callable

import numpy as np

from irviz.evaluate.dialects.tensor import joined
from irviz.evaluate.dialects.tosa import meaning, require, zero_points
from irviz.evaluate.node import Node
from irviz.evaluate.values import Array, Data, Sizes
from irviz.tensors.attributes import DYNAMIC

_REST = -1
"""A size that stands for all that is left."""
_SHAPE_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "tosa.add_shape": operator.add,
    "tosa.sub_shape": operator.sub,
    "tosa.mul_shape": operator.mul,
    "tosa.min_shape": min,
    "tosa.max_shape": max,
    "tosa.div_floor_shape": operator.floordiv,
    "tosa.div_ceil_shape": lambda a, b: -(-a // b),
    "tosa.mod_shape": operator.mod,
}


def setting(op: Node, name: str, operand: Array | None) -> Sizes:
    """Integers that one version of MLIR gives as an operand, and another as an attribute."""
    return op.integers(name) if operand is None else tuple(operand.defined(f"the {name}").ravel().tolist())


@meaning("tosa.reshape", attributes="new_shape")
def reshape(op: Node, source: Array, new_shape: Array | None = None) -> Array:
    # MLIR 19 lowers `tile` with the other spelling.
    sizes = [_REST if size == DYNAMIC else size for size in setting(op, "new_shape", new_shape)]
    rest = source.data.size // max(math.prod(size for size in sizes if size != _REST), 1)
    return source.reshaped([rest if size == _REST else size for size in sizes])


@meaning("tosa.transpose", attributes="perms")
def transpose(op: Node, source: Array, perms: Array | None = None) -> Array:
    order = setting(op, "perms", perms)
    require(sorted(order) == list(range(len(source.shape))), "the order isn't a permutation")
    return source.transposed(order)


@meaning("tosa.reverse", attributes="axis")
def reverse(op: Node, source: Array) -> Array:
    return source.rearranged(lambda data: np.flip(data, op.integer("axis"))) if source.shape else source


@meaning("tosa.concat", "tosa.concat_shape", attributes="axis")
def concat(op: Node, *parts: Array) -> Array:
    return joined(op, parts, op.integer("axis", 0))


@meaning("tosa.slice", "tosa.slice_shape", attributes="start size")
def slice_(op: Node, source: Array, start: Array | None = None, size: Array | None = None) -> Array:
    slices = []
    for first, count, whole in zip(
        setting(op, "start", start), setting(op, "size", size), source.shape, strict=True
    ):
        end = whole if count == _REST else first + count
        require(0 <= first <= end <= whole, "the slice is out of bounds")
        slices.append(slice(first, end))
    return source[tuple(slices)]


@meaning("tosa.tile", attributes="multiples")
def tile(op: Node, source: Array, multiples: Array | None = None) -> Array:
    counts = setting(op, "multiples", multiples)
    require(min(counts, default=0) >= 0, "a multiple is negative")
    op.reserve(source.shape + counts, source.element.bytes)
    return source.rearranged(lambda data: np.tile(data, counts))


@meaning("tosa.pad", attributes="quantization_info")
def pad(op: Node, source: Array, padding: Array, value: Array | None = None) -> Array:
    filler = op.result(zero_points(op, ())[0]) if value is None else value.rearranged(np.squeeze)
    return padded(op, source, setting(op, "padding", padding), filler)


def padded(op: Node, source: Array, widths: Sizes, filler: Array) -> Array:
    """`widths` has two numbers for each dimension: before it, and after it."""
    require(min(widths, default=0) >= 0, "a padding is negative")
    dims = list(zip(widths[0::2], source.shape, widths[1::2], strict=True))
    shape = [sum(dim) for dim in dims]
    op.reserve(shape, source.element.bytes)
    inside = tuple(slice(before, before + size) for before, size, _ in dims)
    return filler.broadcast(shape).updated(inside, source)


@meaning("tosa.gather")
def gather(op: Node, values: Array, indices: Array) -> Array:
    op.reserve(indices.shape + values.shape[2:], values.element.bytes)
    return values[_rows(values, indices)]


@meaning("tosa.scatter")
def scatter(op: Node, values: Array, indices: Array, updates: Array) -> Array:
    require(np.diff(np.sort(indices.data)) != 0, "an index is repeated")
    require(updates.shape == indices.shape + values.shape[2:], "the operands' sizes differ")
    return values.updated(_rows(values, indices), updates)


def _rows(values: Array, indices: Array) -> tuple[Data, Data]:
    rows = indices.defined("an index")
    require(len(rows) == values.shape[0], "the operands' batches differ")
    require((rows >= 0) & (rows < values.shape[1]), "an index is out of bounds")
    return np.arange(len(rows))[:, None], rows


@meaning("tosa.dim", attributes="axis")
def dim(op: Node, source: Array) -> Array:
    return op.result([source.shape[op.integer("axis")]])


@meaning(*_SHAPE_ARITHMETIC)
def shape_arithmetic(op: Node, a: Array, b: Array) -> Array:
    if op.name.startswith(("tosa.div", "tosa.mod")):
        require((a.defined() >= 0) & (b.defined() > 0), "a size is negative, or a divisor isn't positive")
    sizes = list(map(_SHAPE_ARITHMETIC[op.name], a.data.tolist(), b.data.tolist()))
    return op.result(np.array(sizes, object), a.poison, b.poison)
