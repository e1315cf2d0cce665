"""The `vector` dialect's ops that read and write memrefs and tensors.

An `alignment` is a promise about addresses, which a run doesn't have, so it is taken to hold.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from irviz.evaluate.buffers import Buffer
from irviz.evaluate.dialects.vector import enclosing_mask
from irviz.evaluate.errors import Undefined
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array, Data, Sizes, chosen, row_major, within

_HINTS = "alignment nontemporal"
_TRANSFER = "permutation_map in_bounds"


class Access(NamedTuple):
    lanes: Data
    """Which of the vector's elements are read or written."""
    indices: tuple[Data, ...]
    """For each dimension of the base, the index of each such element."""


@meaning("vector.transfer_read", attributes=_TRANSFER)
def transfer_read(op: Node, *operands: Any) -> Array:
    (base,), start, (padding,), mask = op.segments(operands)
    return _read(base, _transfer(op, base, start, op.type.sizes, mask), padding)


@meaning("vector.transfer_write", attributes=_TRANSFER)
def transfer_write(op: Node, *operands: Any) -> Array | None:
    (vector,), (base,), start, mask = op.segments(operands)
    return _write(base, _transfer(op, base, start, vector.shape, mask), vector)


def _transfer(
    op: Node, base: Array | Buffer, start: Sequence[Array], shape: Sizes, own: Sequence[Array]
) -> Access:
    # For each of the vector's axes, the base's dimension along which it runs, or None for a broadcast.
    dims = op.affine_map("permutation_map").positions
    lanes = np.ones(shape, bool)
    for mask in (*own, enclosing_mask(op)):
        if mask is not None:
            lanes &= _in_vector_order(mask.defined("the mask"), dims, shape)
    indices: list[Any] = [int(index) for index in start]
    in_bounds = op.integers("in_bounds", [0] * len(shape))
    for dim, steps, is_promised in zip(dims, np.indices(shape, sparse=True), in_bounds, strict=True):
        if dim is not None:
            indices[dim] = indices[dim] + steps
            # Only the upper end is padded: a negative index is undefined either way.
            if not is_promised:
                lanes &= indices[dim] < base.shape[dim]
    return _within(base.shape, indices, lanes)


def _in_vector_order(mask: Data, dims: Sequence[int | None], shape: Sizes) -> Data:
    """A transfer's mask has its axes in the base's order, and none for a broadcast."""
    axes = [axis for _, axis in sorted((dim, axis) for axis, dim in enumerate(dims) if dim is not None)]
    ordered = mask.reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes))
    return ordered.reshape([size if axis in axes else 1 for axis, size in enumerate(shape)])


@meaning("vector.load", attributes=_HINTS)
def load(op: Node, base: Buffer, *start: Array) -> Array:
    access = _block(base, start, np.ones(op.type.sizes, bool))
    return _read(base, access, Array.poisoned((), base.element))


@meaning("vector.store", attributes=_HINTS)
def store(op: Node, vector: Array, base: Buffer, *start: Array) -> None:
    _write(base, _block(base, start, np.ones(vector.shape, bool)), vector)


@meaning("vector.maskedload", "vector.expandload", attributes=_HINTS)
def maskedload(op: Node, base: Buffer, *operands: Array) -> Array:
    *start, mask, passthru = operands
    access = _block(base, start, mask.defined("the mask"), packed=op.name == "vector.expandload")
    return _read(base, access, passthru)


@meaning("vector.maskedstore", "vector.compressstore", attributes=_HINTS)
def maskedstore(op: Node, base: Buffer, *operands: Array) -> None:
    *start, mask, vector = operands
    access = _block(base, start, mask.defined("the mask"), packed=op.name == "vector.compressstore")
    _write(base, access, vector)


def _block(base: Buffer, start: Sequence[Array], lanes: Data, packed: bool = False) -> Access:
    """The vector lies along the base's last dimensions. If packed, lanes that are off take no room."""
    steps: list[Any] = list(np.indices(lanes.shape, sparse=True))
    if packed:
        steps[-1] = lanes.cumsum(-1) - 1
    # A vector of higher rank than the base, such as one element of a memref of rank 0, has a single row.
    extra = max(len(steps) - len(start), 0)
    if math.prod(lanes.shape[:extra]) > 1:
        raise Undefined("the vector reaches outside the memref")
    offsets = [0] * (len(start) - len(steps)) + steps[extra:]
    indices = [int(index) + offset for index, offset in zip(start, offsets, strict=True)]
    is_contiguous = base.strides == row_major(base.shape)
    return (_across_rows if is_contiguous else _within)(base.shape, indices, lanes)


@meaning("vector.gather", attributes=_HINTS)
def gather(op: Node, base: Array | Buffer, *operands: Array) -> Array:
    *start, offsets, mask, passthru = operands
    outer = enclosing_mask(op)
    lanes = mask.defined("the mask") & (True if outer is None else outer.defined("the mask"))
    result = _read(base, _scattered(base, start, offsets, lanes), passthru)
    return result if outer is None else chosen(outer, result, Array.poisoned((), result.element))


@meaning("vector.scatter", attributes=_HINTS)
def scatter(op: Node, base: Array | Buffer, *operands: Array) -> Array | None:
    *start, offsets, mask, vector = operands
    access = _scattered(base, start, offsets, mask.defined("the mask"))
    if len(np.unique(offsets.data[access.lanes])) < np.count_nonzero(access.lanes):
        raise Undefined("two lanes have the same index")
    return _write(base, access, vector)


def _scattered(base: Array | Buffer, start: Sequence[Array], offsets: Array, lanes: Data) -> Access:
    offsets[lanes].defined("an index")
    *leading, last = map(int, start)
    return _across_rows(base.shape, [*leading, last + offsets.signed()], lanes)


def _within(shape: Sizes, indices: Sequence[Any], lanes: Data) -> Access:
    return Access(lanes, within(shape, [np.broadcast_to(index, lanes.shape)[lanes] for index in indices]))


def _across_rows(shape: Sizes, indices: Sequence[Any], lanes: Data) -> Access:
    """The last index may run on into other rows, as the vectorizer's flattened indices do."""
    if len(shape) < 2 or 0 in shape:
        return _within(shape, indices, lanes)
    row = np.ravel_multi_index(_within(shape[:-1], indices[:-1], lanes).indices, shape[:-1])
    flat = row * shape[-1] + np.broadcast_to(indices[-1], lanes.shape)[lanes]
    if ((flat < 0) | (flat >= math.prod(shape))).any():
        raise Undefined("an element is out of bounds")
    return Access(lanes, np.unravel_index(flat, shape))


def _read(base: Array | Buffer, access: Access, others: Array) -> Array:
    result = others.broadcast(access.lanes.shape)
    if not access.lanes.any():
        return result
    if isinstance(base, Buffer):
        data, poison = base.views()
        base = Array(data, base.element, poison)
    return result.updated(access.lanes, base[access.indices])


def _write(base: Array | Buffer, access: Access, vector: Array) -> Array | None:
    if not access.lanes.any():
        return base if isinstance(base, Array) else None
    part = vector[access.lanes] if access.indices else vector[access.lanes][0]
    if isinstance(base, Array):
        return base.updated(access.indices, part)
    data, poison = base.views(writing=True)
    data[access.indices], poison[access.indices] = part.data[()], part.mask
    return None
