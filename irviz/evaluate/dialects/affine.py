"""The `affine` dialect."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irviz.evaluate.affine_maps import apply_map, fitting, in_set
from irviz.evaluate.buffers import Buffer, Value
from irviz.evaluate.dialects import vector_memory
from irviz.evaluate.dialects.arith import BINARY, identity
from irviz.evaluate.dialects.memref import reduction_names
from irviz.evaluate.dialects.scf import points
from irviz.evaluate.errors import OutOfRange, Undefined
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import INDEX, Array, any_of, row_major
from irviz.tensors.attributes import DYNAMIC


def _numbers(operands: Sequence[Array]) -> list[Any]:
    """Python's integers for scalars, which show an overflow. Poison counts as 1, which can't be at fault."""
    data = [each.data if each.poison is None else np.where(each.poison, 1, each.data) for each in operands]
    return [each if each.ndim else int(each) for each in data]


def _indices(op: Node, name: str, operands: Sequence[Array]) -> list[int]:
    return apply_map(op.affine_map(name), [int(each) for each in operands])


@meaning("affine.apply", "affine.min", "affine.max", attributes="map", broadcasts=True)
def apply(op: Node, *operands: Array) -> Array:
    map = op.affine_map("map")
    result, *others = apply_map(map, _numbers(operands))
    for other in others:
        result = (np.minimum if op.name == "affine.min" else np.maximum)(result, other)
    return op.result(result, *(each.poison for each in operands))


@meaning("affine.for", attributes="lowerBoundMap upperBoundMap step", any_type=True)
def for_(op: Node, *operands: Any) -> Sequence[Value]:
    lower, upper, values = op.segments(operands)
    first, end = max(_indices(op, "lowerBoundMap", lower)), min(_indices(op, "upperBoundMap", upper))
    for point in points([first], [end], [op.integer("step")]):
        values = op.call(0, (*point, *values))
    return values


@meaning("affine.if", attributes="condition", any_type=True)
def if_(op: Node, *operands: Array) -> Sequence[Value]:
    region = 0 if in_set(op.text("condition"), [int(each) for each in operands]) else 1
    return op.call(region) if op.record.regions[region] else ()


@meaning(
    "affine.parallel",
    attributes="lowerBoundsMap lowerBoundsGroups upperBoundsMap upperBoundsGroups steps reductions",
)
def parallel(op: Node, *operands: Array) -> Sequence[Value]:
    def groups(side: str, inputs: Sequence[Array]) -> list[Sequence[int]]:
        return op.segments(_indices(op, f"{side}BoundsMap", inputs), f"{side}BoundsGroups")

    map = op.affine_map("lowerBoundsMap")
    split = map.dims + map.symbols
    lower = [max(group) for group in groups("lower", operands[:split])]
    upper = [min(group) for group in groups("upper", operands[split:])]
    names = reduction_names(op, op.integers("reductions"))
    totals = [identity(name, type.element) for name, type in zip(names, op.types, strict=True)]
    for point in points(lower, upper, op.integers("steps")):
        parts = zip(names, totals, op.call(0, point), strict=True)
        totals = [part if name == "assign" else BINARY[name](total, part) for name, total, part in parts]
    return totals


@meaning("affine.load", attributes="map")
def load(op: Node, buffer: Buffer, *operands: Array) -> Array:
    return buffer.load(_indices(op, "map", operands))


@meaning("affine.store", attributes="map")
def store(op: Node, value: Array, buffer: Buffer, *operands: Array) -> None:
    buffer.store(_indices(op, "map", operands), value)


@meaning("affine.vector_load", attributes="map")
def vector_load(op: Node, buffer: Buffer, *operands: Array) -> Array:
    return vector_memory.load(op, buffer, *(Array.of(each, INDEX) for each in _indices(op, "map", operands)))


@meaning("affine.vector_store", attributes="map")
def vector_store(op: Node, value: Array, buffer: Buffer, *operands: Array) -> None:
    vector_memory.store(op, value, buffer, *(Array.of(each, INDEX) for each in _indices(op, "map", operands)))


def _basis(op: Node, dynamic: Sequence[Array], count: int) -> tuple[int | None, tuple[int, ...]]:
    """The outermost size if it is given, and the others."""
    basis = op.mixed("static_basis", dynamic)
    if any(size <= 0 for size in basis):
        raise Undefined("the basis isn't positive")
    if math.prod(basis) >= -DYNAMIC:
        raise OutOfRange("the basis overflows")
    return (basis[0], basis[1:]) if len(basis) == count else (None, basis)


@meaning("affine.delinearize_index", attributes="static_basis")
def delinearize_index(op: Node, index: Array, *dynamic: Array) -> list[Array]:
    if "static_basis" not in op.attributes:
        op.attributes["static_basis"] = str([DYNAMIC] * len(dynamic))  # as before MLIR 20
    outer, inner = _basis(op, dynamic, len(op.types))
    strides = row_major((1, *inner))
    parts = [index.data // strides[0]]
    parts += [index.data // stride % size for stride, size in zip(strides[1:], inner, strict=True)]
    if outer is not None and np.any(((parts[0] < 0) | (parts[0] >= outer)) & ~index.mask):
        raise OutOfRange("the index is beyond the outer bound")
    return [op.result(part, index.poison) for part in parts]


@meaning("affine.linearize_index", attributes="static_basis disjoint")
def linearize_index(op: Node, *operands: Array) -> Array:
    indices, dynamic = op.segments(operands)
    outer, inner = _basis(op, dynamic, len(indices))
    numbers, poison = _numbers(indices), any_of(*(each.poison for each in indices))
    total = 0
    for number, stride in zip(numbers, row_major((1, *inner)), strict=True):
        total = fitting(total + fitting(number * stride))
    if outer is not None and np.any(beyond := numbers[0] >= outer):  # it alone may be negative
        # Without `disjoint`, MLIR may assume the bound, but doesn't say that breaking it is poison.
        if not op.flag("disjoint"):
            raise OutOfRange("the first index is beyond the outer bound")
        poison = any_of(poison, beyond)
    for number, size in zip(numbers[1:], inner if op.flag("disjoint") else (), strict=False):
        poison = any_of(poison, number < 0, number >= size)
    return op.result(total, poison)
