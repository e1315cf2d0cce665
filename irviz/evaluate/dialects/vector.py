"""The `vector` dialect, without the ops that read and write memory.

`vector.print` has no meaning here, so its operands are compared as those of any unknown op are.
"""

import math
from collections.abc import Sequence

import numpy as np

from irviz.evaluate.dialects import arith
from irviz.evaluate.dialects.math import fma
from irviz.evaluate.errors import Undefined, Unknown
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array, Sizes, chosen, combined, convert, parse_type, storage
from irviz.tensors.elements import Element
from irviz.text.brackets import list_items

_POISON_INDEX = -1
_MASKABLE = "contract gather multi_reduction outerproduct reduction transfer_read transfer_write"


@meaning("vector.vscale")
def vscale(op: Node) -> Array:
    """As `parse_type` takes it."""
    return op.result(1)


@meaning("vector.step")
def step(op: Node) -> Array:
    return op.result(np.arange(op.type.sizes[0]))


@meaning("vector.broadcast", "vector.splat")
def broadcast(op: Node, source: Array) -> Array:
    return source.broadcast(op.type.sizes)


@meaning("vector.shape_cast")
def shape_cast(op: Node, source: Array) -> Array:
    return source.reshaped(op.type.sizes)


@meaning("vector.transpose", attributes="permutation")
def transpose(op: Node, source: Array) -> Array:
    return source.transposed(op.integers("permutation"))


@meaning("vector.to_elements")
def to_elements(op: Node, source: Array) -> list[Array]:
    return [source[point] for point in np.ndindex(*source.shape)]


@meaning("vector.shuffle", attributes="mask")
def shuffle(op: Node, first: Array, second: Array) -> Array:
    picks = np.array(op.integers("mask"))
    picked = combined(lambda parts: np.concatenate(np.atleast_1d(*parts))[picks], (first, second))
    is_poison = (picks == _POISON_INDEX).reshape(-1, *[1] * (len(picked.shape) - 1))
    return op.result(picked.data, picked.poison, is_poison)


@meaning("vector.interleave")
def interleave(op: Node, even: Array, odd: Array) -> Array:
    return combined(lambda parts: np.stack(parts, -1).reshape(op.type.sizes), (even, odd))


@meaning("vector.deinterleave")
def deinterleave(op: Node, source: Array) -> tuple[Array, Array]:
    return source[..., 0::2], source[..., 1::2]


@meaning("vector.bitcast")
def bitcast(op: Node, source: Array) -> Array:
    """Little-endian. An element is poison if any of its bits is."""
    # The written types, since in an f64 run a float is wider than its bits.
    old, new = parse_type(op.operand_types[0].text).element, parse_type(op.type.text).element
    data = convert(source.data, old)
    numbers = data.view(f"u{data.itemsize}") if old.kind == "float" else source.unsigned()
    lane = math.gcd(old.bits, new.bits)
    op.reserve((data.size, old.bits // lane))
    dtype = object if max(old.bits, new.bits) > 64 else np.uint64
    pieces = numbers.astype(dtype)[..., None] >> np.arange(0, old.bits, lane).astype(dtype) & (1 << lane) - 1
    shape = (*op.type.sizes, new.bits // lane)
    joined = np.asarray((pieces.reshape(shape) << np.arange(0, new.bits, lane).astype(dtype)).sum(-1), dtype)
    if new.kind == "float":
        joined = joined.astype(f"u{storage(new).itemsize}").view(storage(new))
    return op.result(joined, np.repeat(source.mask, old.bits // lane).reshape(shape).any(-1))


# Parts of vectors


@meaning("vector.extract", "vector.extractelement", attributes="static_position")
def extract(op: Node, source: Array, *dynamic: Array) -> Array:
    if (position := _position(op, dynamic, source.shape)) is None:
        return Array.poisoned(op.type.sizes, source.element)
    # MLIR 19 may extract a scalar as a vector of one element.
    return source[position].reshaped(op.type.sizes)


@meaning("vector.insert", "vector.insertelement", attributes="static_position")
def insert(op: Node, part: Array, whole: Array, *dynamic: Array) -> Array:
    position = _position(op, dynamic, whole.shape)
    return Array.poisoned(whole.shape, whole.element) if position is None else whole.updated(position, part)


def _position(op: Node, dynamic: Sequence[Array], shape: Sizes) -> Sizes | None:
    """None if an index is poison or out of bounds, which makes the whole result poison."""
    if any(index.mask for index in dynamic):
        return None
    numbers = tuple(int(index.unsigned()) for index in dynamic)
    position = op.filled("static_position", numbers) if "static_position" in op.attributes else numbers
    return position if all(0 <= index < size for index, size in zip(position, shape, strict=False)) else None


@meaning("vector.extract_strided_slice", attributes="offsets sizes strides")
def extract_strided_slice(op: Node, source: Array) -> Array:
    return source[_slices(op.integers("offsets"), op.integers("sizes"), op.integers("strides"))]


@meaning("vector.insert_strided_slice", attributes="offsets strides")
def insert_strided_slice(op: Node, part: Array, whole: Array) -> Array:
    offsets, leading = op.integers("offsets"), len(whole.shape) - len(part.shape)
    slices = _slices(offsets[leading:], part.shape, op.integers("strides"))
    return whole.updated(offsets[:leading] + slices, part)


def _slices(offsets: Sizes, sizes: Sizes, strides: Sizes) -> tuple[slice, ...]:
    dims = zip(offsets, sizes, strides, strict=True)
    return tuple(slice(offset, offset + size * stride, stride) for offset, size, stride in dims)


@meaning("vector.scalable.extract", attributes="pos")
def scalable_extract(op: Node, source: Array) -> Array:
    return source[_span(op.integer("pos"), op.type.sizes[0], source)]


@meaning("vector.scalable.insert", attributes="pos")
def scalable_insert(op: Node, part: Array, whole: Array) -> Array:
    return whole.updated(_span(op.integer("pos"), part.shape[0], whole), part)


def _span(start: int, size: int, whole: Array) -> slice:
    if start + size > whole.shape[0]:
        raise Undefined("the part reaches outside the vector")
    return slice(start, start + size)


# Masks


@meaning("vector.constant_mask", attributes="mask_dim_sizes")
def constant_mask(op: Node) -> Array:
    return _mask_below(op, op.integers("mask_dim_sizes"))


@meaning("vector.create_mask")
def create_mask(op: Node, *bounds: Array) -> Array:
    if any(bound.mask for bound in bounds):
        return Array.poisoned(op.type.sizes, op.type.element)
    return _mask_below(op, [int(bound) for bound in bounds])


def _mask_below(op: Node, bounds: Sequence[int]) -> Array:
    # A mask of rank 0 has one bound.
    mask = np.zeros(op.type.sizes or (1,), bool)
    mask[tuple(slice(max(bound, 0)) for bound in bounds)] = True
    return op.result(mask.reshape(op.type.sizes))


@meaning("vector.mask")
def mask(op: Node, lanes: Array, passthru: Array | None = None) -> Sequence[Array]:
    """The op inside finds the mask with `enclosing_mask`."""
    for inner in op.body()[:-1]:
        if inner.name.removeprefix("vector.") not in _MASKABLE.split():
            raise Unknown(f"masking {inner.name} isn't implemented")
    results = op.call(0)
    return results if passthru is None else [chosen(lanes, results[0], passthru)]


def enclosing_mask(op: Node) -> Array | None:
    """The mask of the `vector.mask` that holds the op, if one does."""
    parent = op.evaluator.module.parent_op(op.record)
    return op.evaluator.values[parent.operands[0]] if parent and parent.name == "vector.mask" else None


# Ops that compute. Elements are combined in order, starting from the accumulator.

meaning("vector.fma")(fma)


@meaning("vector.outerproduct", attributes="kind")
def outerproduct(op: Node, lhs: Array, rhs: Array, acc: Array | None = None) -> Array:
    column = lhs[:, None] if rhs.shape else lhs
    if acc is None:
        result = arith.times(column, rhs)
    elif _combiner(op) == "addf":
        result = fma(op, column, rhs, acc)
    else:
        result = arith.BINARY[_combiner(op)](acc, arith.times(column, rhs))
    mask = enclosing_mask(op)
    return result if mask is None else chosen(mask, result, acc or Array.poisoned((), result.element))


@meaning("vector.reduction", attributes="kind fastmath")
def reduction(op: Node, source: Array, acc: Array | None = None) -> Array:
    acc = acc or arith.identity(_combiner(op), source.element)
    return _reduced(op, source, range(len(source.shape)), acc)


@meaning("vector.multi_reduction", attributes="kind reduction_dims fastmath")
def multi_reduction(op: Node, source: Array, acc: Array) -> Array:
    return _reduced(op, source, sorted(op.integers("reduction_dims")), acc)


@meaning("vector.contract", attributes="indexing_maps iterator_types kind fastmath")
def contract(op: Node, lhs: Array, rhs: Array, acc: Array) -> Array:
    kinds = list_items(op.text("iterator_types"))
    lhs_dims, rhs_dims, acc_dims = (_loops(map.positions) for map in op.affine_maps("indexing_maps"))
    a, b = _in_loop_order(lhs, lhs_dims, len(kinds)), _in_loop_order(rhs, rhs_dims, len(kinds))
    op.reserve(np.broadcast_shapes(a.shape, b.shape))
    products = arith.times(_widened(a, acc.element), _widened(b, acc.element))
    summed = [dim for dim, kind in enumerate(kinds) if "reduction" in kind]
    return _reduced(op, products, summed, acc, acc_dims)


def _loops(positions: Sequence[int | None]) -> list[int]:
    if None in positions:
        raise Unknown("a map that isn't a projected permutation isn't implemented")
    return [position for position in positions if position is not None]


def _in_loop_order(operand: Array, dims: Sequence[int], loops: int) -> Array:
    unused = [dim for dim in range(loops) if dim not in dims]
    return operand.rearranged(lambda data: np.expand_dims(data.transpose(np.argsort(dims)), unused))


def _widened(operand: Array, element: Element) -> Array:
    if operand.element == element:
        return operand
    return arith.cast("extf" if element.kind == "float" else "extsi", operand, element)


@meaning("vector.scan", attributes="kind reduction_dim inclusive")
def scan(op: Node, source: Array, initial: Array) -> tuple[Array, Array]:
    """An inclusive scan doesn't use the initial value."""
    axis, combine = op.integer("reduction_dim"), arith.BINARY[_combiner(op)]
    rows = [source[(slice(None),) * axis + (index,)] for index in range(source.shape[axis])]
    first, *rest = rows if op.flag("inclusive") else [initial, *rows[:-1]]
    totals = [first]
    totals += (combine(totals[-1], row) for row in rest)
    return combined(lambda parts: np.stack(parts, axis), totals), totals[-1]


def _reduced(op: Node, source: Array, dims: Sequence[int], acc: Array, kept: Sequence[int] = ()) -> Array:
    """`kept` orders the other dimensions as the accumulator has them. Masked lanes are left out."""
    order = [*dims, *(kept or (dim for dim in range(len(source.shape)) if dim not in dims))]
    shape: Sizes = (math.prod(source.shape[dim] for dim in dims), *acc.shape)

    def rows(array: Array) -> Array:
        return array.reshaped(source.shape).transposed(order).reshaped(shape)

    combine, terms, mask = arith.BINARY[_combiner(op)], rows(source), enclosing_mask(op)
    lanes = mask and rows(mask)
    for index in range(shape[0]):
        op.reserve(acc.shape)
        total = combine(acc, terms[index], op.word("fastmath", ""))
        acc = chosen(lanes[index], total, acc) if lanes else total
    return acc


def _combiner(op: Node) -> str:
    """The name of the `arith` op that the `kind` stands for."""
    kind = op.word("kind", "add")
    if kind in ("add", "mul", "and", "or", "xor"):
        return kind + ("f" if op.type.element.kind == "float" else "i")
    return kind
