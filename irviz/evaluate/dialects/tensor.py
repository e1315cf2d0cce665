"""The `tensor` dialect."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irviz.evaluate.buffers import Buffer
from irviz.evaluate.errors import Undefined, Unknown
from irviz.evaluate.node import SLICE, Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import INDEX, Array, Sizes, Type, combined, within
from irviz.tensors.attributes import DYNAMIC

# Making tensors


@meaning("tensor.empty")
def empty(op: Node, *sizes: Array) -> Array:
    return Array.poisoned(dynamic_shape(op, sizes), op.type.element)


@meaning("tensor.splat")
def splat(op: Node, scalar: Array, *sizes: Array) -> Array:
    return scalar.broadcast(dynamic_shape(op, sizes))


@meaning("tensor.from_elements", "vector.from_elements")
def from_elements(op: Node, *scalars: Array) -> Array:
    if not scalars:
        return Array.poisoned(op.type.sizes, op.type.element)
    return combined(np.stack, scalars).reshaped(op.type.sizes)


@meaning("tensor.generate")
def generate(op: Node, *sizes: Array) -> Array:
    shape = dynamic_shape(op, sizes)
    return op.call_on_arrays(0, [Array.of(each, INDEX) for each in np.indices(shape, sparse=True)], shape)[0]


def dynamic_shape(op: Node, sizes: Sequence[Array]) -> Sizes:
    """The result's shape, with these operands for its `?`s."""
    shape = op.type.sizes_with([int(size) for size in sizes])
    op.reserve([size or 1 for size in shape], op.type.element.bytes)
    return shape


# Shapes


@meaning("tensor.dim", "memref.dim")
def dim(op: Node, source: Array | Buffer, index: Array) -> Array:
    if not 0 <= int(index) < len(source.shape):
        raise Undefined(f"a value of rank {len(source.shape)} has no dimension {int(index)}")
    return op.result(source.shape[int(index)])


@meaning("tensor.rank", "memref.rank")
def rank(op: Node, source: Array | Buffer) -> Array:
    return op.result(len(source.shape))


@meaning("tensor.cast", "tosa.identity")
def cast(op: Node, source: Array) -> Array:
    """The evaluator checks every result against its type."""
    return source


@meaning("tensor.reshape")
def reshape(op: Node, source: Array, shape: Array) -> Array:
    return source.reshaped(tuple(map(int, shape.defined("the shape"))))


@meaning("tensor.collapse_shape", attributes="reassociation")
def collapse_shape(op: Node, source: Array) -> Array:
    return source.reshaped(_collapsed(op, source.shape))


@meaning("tensor.expand_shape", attributes="reassociation static_output_shape")
def expand_shape(op: Node, source: Array, *sizes: Array) -> Array:
    shape = op.mixed("static_output_shape", sizes)
    if _collapsed(op, shape) != source.shape:
        raise Undefined(f"the shape {list(shape)} doesn't split {list(source.shape)}")
    op.reserve([size or 1 for size in shape], 1)
    return source.reshaped(shape)


def _collapsed(op: Node, shape: Sizes) -> Sizes:
    return tuple(math.prod(shape[dim] for dim in group) for group in op.groups("reassociation"))


@meaning("tensor.concat", attributes="dim")
def concat(op: Node, *parts: Array) -> Array:
    return joined(op, parts, op.integer("dim"))


def joined(op: Node, parts: Sequence[Array], axis: int) -> Array:
    if len({part.shape[:axis] + part.shape[axis + 1 :] for part in parts}) > 1:
        raise Undefined("the operands differ in a dimension that isn't joined")
    op.reserve([sum(part.data.size for part in parts)], op.type.element.bytes)
    return combined(lambda arrays: np.concatenate(arrays, axis), parts)


@meaning("tensor.pad", attributes="static_low static_high nofold")
def pad(op: Node, *operands: Array) -> Array:
    source = operands[0]
    _, lows, highs = op.segments(operands)
    low, high = op.mixed("static_low", lows), op.mixed("static_high", highs)
    if min(low + high, default=0) < 0:
        raise Undefined("the padding is negative")
    shape = tuple(map(sum, zip(low, source.shape, high, strict=True)))
    if shape == source.shape:
        return source
    op.reserve([size or 1 for size in shape])
    inside = tuple(slice(first, first + size) for first, size in zip(low, source.shape, strict=True))
    is_padding = np.ones(shape, bool)
    is_padding[inside] = False
    op.reserve([math.prod(shape) - source.data.size, len(shape)])
    outside = np.nonzero(is_padding)
    (padding,) = op.call_on_arrays(0, [Array.of(each, INDEX) for each in outside], outside[0].shape)

    def join(parts: list[Any]) -> Any:
        whole = np.empty(shape, parts[0].dtype)
        whole[inside], whole[outside] = parts
        return whole

    return combined(join, [source, padding])


# Elements


@meaning("tensor.extract", broadcasts=True)
def extract(op: Node, source: Array, *indices: Array) -> Array:
    return source[within(source.shape, [index.defined("an index") for index in indices])]


@meaning("tensor.insert")
def insert(op: Node, scalar: Array, destination: Array, *indices: Array) -> Array:
    return destination.updated(within(destination.shape, [int(index) for index in indices]), scalar)


@meaning("tensor.gather", attributes="gather_dims unique")
def gather(op: Node, source: Array, indices: Array) -> Array:
    dims = op.integers("gather_dims")
    index = _coordinates(op, indices, dims, source.shape)
    op.reserve([*indices.shape[:-1], *(size for dim, size in enumerate(source.shape) if dim not in dims)])
    gathered = source.rearranged(lambda data: np.moveaxis(data, dims, range(len(dims)))[index])
    if len(gathered.shape) == len(op.type.dims or ()):
        return gathered
    return gathered.rearranged(
        lambda data: np.expand_dims(data, [len(indices.shape) - 1 + dim for dim in dims])
    )


@meaning("tensor.scatter", attributes="scatter_dims unique")
def scatter(op: Node, source: Array, destination: Array, indices: Array) -> Array:
    dims = op.integers("scatter_dims")
    index = _coordinates(op, indices, dims, destination.shape)
    leading = destination.rearranged(lambda data: np.moveaxis(data, dims, range(len(dims))))
    slices = source.reshaped(indices.shape[:-1] + leading.shape[len(dims) :])
    return leading.updated(index, slices).rearranged(lambda data: np.moveaxis(data, range(len(dims)), dims))


def _coordinates(op: Node, indices: Array, dims: Sizes, shape: Sizes) -> tuple[Any, ...]:
    indices.defined("an index")
    rows = indices.signed()
    index = within([shape[dim] for dim in dims], list(np.moveaxis(rows, -1, 0)))
    if op.flag("unique") and len(np.unique(rows.reshape(-1, len(dims)), axis=0)) * len(dims) != rows.size:
        raise Undefined("the coordinates aren't unique")
    return index


# Slices


@meaning("tensor.extract_slice", attributes=SLICE)
def extract_slice(op: Node, *operands: Array) -> Array:
    source = operands[0]
    index, sizes = _slice(op, source.shape, *op.segments(operands)[1:])
    return source[index].reshaped(_reduced(op, sizes, op.type))


@meaning("tensor.insert_slice", attributes=SLICE)
def insert_slice(op: Node, *operands: Array) -> Array:
    source, destination = operands[:2]
    _, _, offsets, given_sizes, strides = op.segments(operands)
    index, sizes = _slice(op, destination.shape, offsets, given_sizes, strides)
    if source.shape != _reduced(op, sizes, op.operand_types[0]):
        raise Undefined(f"a tensor of shape {list(source.shape)} doesn't fill a slice of shape {list(sizes)}")
    if any(
        size > 1 and not stride
        for size, stride in zip(sizes, op.mixed("static_strides", strides), strict=True)
    ):
        raise Undefined("a stride of 0 writes an element twice")
    return destination.updated(index, source.reshaped(sizes))


@meaning("tensor.parallel_insert_slice", attributes=SLICE)
def parallel_insert_slice(op: Node, *operands: Array) -> None:
    """`scf.forall` applies it as an `insert_slice`, once the thread has ended."""
    raise Unknown("it can't be run without its loop")


def _slice(op: Node, shape: Sizes, *bounds: Sequence[Array]) -> tuple[tuple[Any, ...], Sizes]:
    """The slice as an index for numpy, and its sizes."""
    offsets, sizes, strides = op.slice(bounds, shape)
    ranges = list(zip(offsets, sizes, strides, strict=True))
    if min(strides, default=1) > 0:
        return tuple(slice(offset, offset + size * stride, stride) for offset, size, stride in ranges), sizes
    op.reserve([size or 1 for size in sizes])
    return np.ix_(*(offset + np.arange(size) * stride for offset, size, stride in ranges)), sizes


def _reduced(op: Node, sizes: Sizes, type: Type) -> Sizes:
    """The slice's sizes without the static 1s that the type drops."""
    wanted, kept = list(type.dims or ()), []
    for static, size in zip(op.integers("static_sizes"), sizes, strict=True):
        if wanted[:1] == [None if static == DYNAMIC else static]:
            kept.append(size)
            del wanted[0]
    return tuple(kept)
