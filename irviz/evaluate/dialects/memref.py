"""The `memref` dialect. Layouts are strides; a memref whose layout is an affine map is unknown."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

from irviz.evaluate.affine_maps import apply_map
from irviz.evaluate.buffers import Buffer, Memory, Value
from irviz.evaluate.dialects.arith import BINARY
from irviz.evaluate.errors import Undefined, Unknown
from irviz.evaluate.node import SLICE, Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array, Sizes, Type, parse_type, row_major, storage
from irviz.tensors.attributes import DYNAMIC

# Allocation


@meaning("memref.alloc", "memref.alloca", attributes="alignment")
def alloc(op: Node, *operands: Array) -> Buffer:
    sizes, symbols = op.segments(operands)
    if symbols:
        raise Unknown("a layout's symbols aren't implemented")
    shape = op.type.sizes_with([int(size) for size in sizes])
    return op.evaluator.allocate(op.type, shape, "heap" if op.name == "memref.alloc" else "stack")


@meaning("memref.dealloc")
def dealloc(op: Node, buffer: Buffer) -> None:
    memory = buffer.memory.allocation
    if memory.freed:
        raise Undefined("the buffer was already freed")
    if memory.origin not in ("heap", "argument"):
        raise Undefined("the buffer is not on the heap")
    memory.freed = True


@meaning("memref.realloc", attributes="alignment")
def realloc(op: Node, old: Buffer, *size: Array) -> Buffer:
    new = op.evaluator.allocate(op.type, op.type.sizes_with([int(each) for each in size]))
    kept = min(old.shape, new.shape)
    replace(new, shape=kept).write(replace(old, shape=kept).read())
    dealloc(op, old)
    return new


@meaning("memref.alloca_scope", any_type=True)
def alloca_scope(op: Node) -> Sequence[Value]:
    with op.evaluator.stack_scope():
        return op.call(0)


@meaning("memref.global", attributes="sym_name sym_visibility type initial_value constant alignment")
@meaning("memref.prefetch", "affine.prefetch", attributes="isWrite localityHint isDataCache map")
@meaning("bufferization.dealloc_tensor")
def no_effect(op: Node, *operands: Value) -> None:
    """A global's buffer is made at its first use, a prefetch is a hint, and a tensor has no memory."""


@meaning("memref.get_global", attributes="name")
def get_global(op: Node) -> Buffer:
    return op.evaluator.global_buffer(op.evaluator.symbol(op, op.word("name")))


# Access


@meaning("memref.load", attributes="nontemporal alignment invariant")
def load(op: Node, buffer: Buffer, *indices: Array) -> Array:
    return buffer.load([int(index) for index in indices])


@meaning("memref.store", attributes="nontemporal alignment")
def store(op: Node, value: Array, buffer: Buffer, *indices: Array) -> None:
    buffer.store([int(index) for index in indices], value)


@meaning("memref.copy")
def copy(op: Node, source: Buffer, target: Buffer) -> None:
    if source.shape != target.shape:
        raise Undefined("the shapes differ")
    op.reserve(source.shape, source.element.bytes)
    target.write(source.read())


_KIND = re.compile(r'(?:(?<=atomic_rmw )|(?<="))[a-z]+(?=[" ])')


def reduction_names(op: Node, kinds: Sequence[int]) -> list[str]:
    """`assign` or keys of `BINARY`. MLIR has renumbered all kinds but two, so the text must name them."""
    names = _KIND.findall(op.record.text[0]) if op.record.text else []
    if len(names) >= len(kinds):
        return [name + "i" * (name[-1] in "su") for name in names[: len(kinds)]]
    if max(kinds) > 1:
        raise Unknown("the kind's number means different things in different versions of MLIR")
    return [("addf", "addi")[kind] for kind in kinds]


@meaning("memref.atomic_rmw", attributes="kind")
def atomic_rmw(op: Node, value: Array, buffer: Buffer, *indices: Array) -> Array:
    (name,), old = reduction_names(op, op.integers("kind")), load(op, buffer, *indices)
    store(op, value if name == "assign" else BINARY[name](old, value), buffer, *indices)
    return old


@meaning("memref.generic_atomic_rmw")
def generic_atomic_rmw(op: Node, buffer: Buffer, *indices: Array) -> Array:
    old = load(op, buffer, *indices)
    store(op, op.call(0, [old])[0], buffer, *indices)
    return old


# Shapes and views


@meaning("memref.extract_strided_metadata")
def extract_strided_metadata(op: Node, buffer: Buffer) -> list[Value]:
    numbers = (buffer.offset, *buffer.shape, *buffer.strides)
    return [Buffer(buffer.memory, 0, (), ()), *(op.result(number, index=1) for number in numbers)]


@meaning("memref.extract_aligned_pointer_as_index")
def pointer(op: Node, buffer: Buffer) -> Array:
    """Numbered when first asked for, so that erasing another allocation changes no address."""
    addresses = op.evaluator.addresses
    start = addresses.setdefault(buffer.memory.allocation, len(addresses) + 1 << 40)
    return op.result(start + buffer.memory.shift)


@meaning("memref.assume_alignment", "memref.distinct_objects", attributes="alignment")
def assume(op: Node, *buffers: Buffer) -> Sequence[Buffer]:
    """Before MLIR 21, `assume_alignment` had no result."""
    return buffers[: len(op.types)]


@meaning("memref.cast", "memref.memory_space_cast")
def cast(op: Node, buffer: Buffer) -> Buffer:
    if op.type.dims is None:
        return buffer
    if not op.type.admits(buffer.shape):
        raise Undefined(f"a memref of shape {list(buffer.shape)} doesn't fit {op.type.text}")
    offset, strides = op.type.strided or (0, row_major(buffer.shape))
    steps = zip(buffer.shape, strides, buffer.strides, strict=True)
    fits = offset in (None, buffer.offset) and all(
        size == 1 or stated in (None, real) for size, stated, real in steps
    )
    if not fits and 0 not in buffer.shape:
        raise Undefined(f"the offset or strides don't fit {op.type.text}")
    return _view(op.type, buffer.memory, buffer.offset, buffer.shape, buffer.strides)


def _view(type: Type, memory: Memory, offset: int, shape: Sizes, strides: Sizes) -> Buffer:
    """What the type states prevails, as it does when MLIR lowers an access."""
    if any(size < 0 for size in shape):
        raise Undefined("a size is negative")
    is_static = None not in (type.dims or ())
    stated_offset, stated = type.strided or (0, row_major(shape) if is_static else strides)
    strides = tuple(real if each is None else each for each, real in zip(stated, strides, strict=True))
    return Buffer(memory, offset if stated_offset is None else stated_offset, shape, strides)


@meaning("memref.subview", attributes=SLICE)
def subview(op: Node, source: Buffer, *operands: Array) -> Buffer:
    offsets, sizes, steps = op.slice(op.segments((source, *operands))[1:], source.shape)
    offset = source.offset + sum(a * b for a, b in zip(offsets, source.strides, strict=True))
    strides = [a * b for a, b in zip(steps, source.strides, strict=True)]
    kept = _kept_dims(op, strides)
    return _view(
        op.type, source.memory, offset, tuple(sizes[d] for d in kept), tuple(strides[d] for d in kept)
    )


def _kept_dims(op: Node, strides: Sequence[int]) -> Sequence[int]:
    """A subview may drop dimensions of size 1. Where that leaves a choice, the result's strides decide."""
    sizes = tuple(None if size == DYNAMIC else size for size in op.integers("static_sizes"))
    dims = op.type.dims or ()
    choices = [
        kept for kept in combinations(range(len(sizes)), len(dims)) if tuple(sizes[d] for d in kept) == dims
    ]
    choices = [kept for kept in choices if all(size == 1 for d, size in enumerate(sizes) if d not in kept)]
    stated = op.type.strided[1] if op.type.strided else (None,) * len(dims)
    return max(
        choices, key=lambda kept: sum(strides[d] == each for d, each in zip(kept, stated, strict=True))
    )


@meaning("memref.reinterpret_cast", attributes=SLICE)
def reinterpret_cast(op: Node, source: Buffer, *operands: Array) -> Buffer:
    (offset,), sizes, strides = map(op.mixed, SLICE.split(), op.segments((source, *operands))[1:])
    return _view(op.type, source.memory, offset, sizes, strides)


@meaning("memref.transpose", attributes="permutation")
def transpose(op: Node, source: Buffer) -> Buffer:
    order = op.affine_map("permutation")
    return replace(
        source, shape=tuple(apply_map(order, source.shape)), strides=tuple(apply_map(order, source.strides))
    )


@meaning("memref.expand_shape", attributes="reassociation static_output_shape")
def expand_shape(op: Node, source: Buffer, *dynamic: Array) -> Buffer:
    shape = op.mixed("static_output_shape", dynamic)
    strides = [1] * len(shape)
    for group, size, stride in zip(op.groups("reassociation"), source.shape, source.strides, strict=True):
        sizes = tuple(shape[d] for d in group)
        if math.prod(sizes) != size:
            raise Undefined(f"a dimension of size {size} can't be expanded to {list(sizes)}")
        strides[group[0] : group[-1] + 1] = [stride * each for each in row_major(sizes)]
    return _view(op.type, source.memory, source.offset, shape, tuple(strides))


@meaning("memref.collapse_shape", attributes="reassociation")
def collapse_shape(op: Node, source: Buffer) -> Buffer:
    shape, strides = [], []
    for group in op.groups("reassociation"):
        long = [d for d in group if source.shape[d] != 1] or [group[-1]]
        gaps = (source.strides[a] != source.strides[b] * source.shape[b] for a, b in pairwise(long))
        if any(gaps) and 0 not in source.shape:
            raise Undefined("the dimensions are not contiguous")
        shape.append(math.prod(source.shape[d] for d in group))
        strides.append(source.strides[long[-1]])
    return _view(op.type, source.memory, source.offset, tuple(shape), tuple(strides))


@meaning("memref.reshape")
def reshape(op: Node, source: Buffer, sizes: Buffer) -> Buffer:
    shape = tuple(sizes.read().defined("a size").tolist())
    if math.prod(shape) != math.prod(source.shape) or any(size < 0 for size in shape):
        raise Undefined("the number of elements changes")
    return Buffer(source.memory, source.offset, shape, row_major(shape))


@meaning("memref.view")
def view(op: Node, source: Buffer, shift: Array, *sizes: Array) -> Buffer:
    shape, stored = op.type.sizes_with([int(size) for size in sizes]), parse_type(op.type.text).element
    width, start = storage(stored).itemsize, source.memory.shift + int(shift)
    if stored.bits != 8 * width or stored.bits > 64:
        raise Unknown(f"a view of bytes as {op.type.text} isn't implemented")
    if int(shift) < 0 or int(shift) + math.prod(shape) * width > source.shape[0]:
        raise Undefined("the view reaches outside its source")
    if start % width:
        raise Undefined("the view isn't aligned")
    op.reserve(source.memory.allocation.data.shape)
    return Buffer(source.memory.allocation.viewed(start, stored, op.type.element), 0, shape, row_major(shape))


@meaning("memref.dma_start", "memref.dma_wait")
def raw_memory(op: Node, *operands: Value) -> None:
    """Made-up results, as for other unknown ops, would hide that these share memory."""
    raise Unknown("the op isn't implemented")
