"""The `vector` dialect's ops that compute. Elements are combined in order, starting from the accumulator."""

import math
from collections.abc import Sequence

import numpy as np

from irviz.evaluate.dialects import arith
from irviz.evaluate.dialects.math import fma
from irviz.evaluate.dialects.vector import enclosing_mask
from irviz.evaluate.errors import Unknown
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array, Sizes, chosen, combined
from irviz.tensors.elements import Element
from irviz.text.brackets import list_items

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
