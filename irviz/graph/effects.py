"""What one op does to the buffers that it takes, by the table of traits."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from irviz.ir import Module, Op, Value, traits
from irviz.tensors.attributes import attribute, parse_sizes
from irviz.tensors.shapes import parse_shape
from irviz.text.affine_maps import parse_maps

_OUTS = re.compile(r"\bouts\s*\(([^:)]*)")
_LONGEST_VIEW_CHAIN = 32


class Effects(NamedTuple):
    """Each field lists operands, by their values' ids."""

    reads: Sequence[int] = ()
    writes: Sequence[int] = ()
    overwrites: Sequence[int] = ()
    """Those of the `writes` of which no element keeps its value."""
    stores: Sequence[int] = ()
    """Buffers whose address it puts where irviz can't follow it."""
    is_known: bool = True


def is_buffer(type: str | None) -> bool:
    return type is not None and type in traits.BUFFER_TYPE


def may_hold_buffer(type: str | None) -> bool:
    return type is None or type in traits.HANDLE_TYPE or type in traits.BUFFER_TYPE


def is_on_tensors(op: Op) -> bool:
    """A `linalg` op takes either buffers or tensors, and has results only with tensors."""
    return bool(op.results) and op.name.startswith("linalg.")


def allocates(module: Module, op: Op) -> bool:
    """An unknown allocator that is given a buffer may hand out a part of it."""
    if op.name not in traits.ALLOCATION:
        return False
    return op.dialect in ("memref", "bufferization") or not any(map(is_buffer, module.operand_types(op)))


def touches_nothing(op: Op) -> bool:
    """`to_tensor` is a view that also reads."""
    return op.name in traits.NO_ACCESS or (op.name in traits.VIEW and op.name not in traits.READ)


def taken_buffers(module: Module, op: Op) -> list[int]:
    """The operands through which an op may reach memory."""
    if touches_nothing(op) or is_on_tensors(op):
        return []
    operands = filter(None, map(module.find_value, op.operands))
    return [value.id for value in operands if may_hold_buffer(value.type)]


def viewed_buffer(module: Module, value: Value) -> Value:
    """The buffer that a chain of views starts from; the value itself if it is no view."""
    for _ in range(_LONGEST_VIEW_CHAIN):
        op = module.find_op(value.owner)
        operands = map(module.find_value, op.operands) if op and op.name in traits.VIEW else ()
        sources = [each for each in operands if each and is_buffer(each.type)]
        if len(sources) != 1:
            break
        value = sources[0]
    return value


def is_access(op: Op) -> bool:
    """Is it a plain load or store?"""
    return op.name in traits.READ or op.name in traits.WRITE


def effects(module: Module, op: Op, buffers: Sequence[int]) -> Effects:
    """`buffers` are those of its operands that refer to memory."""
    name = op.name
    if name in traits.READ or allocates(module, op):
        return Effects(buffers)
    if touches_nothing(op):
        return Effects()
    if name in traits.TAKES_ADDRESS:
        return Effects(stores=buffers)
    if name in traits.WRITE:
        if name in traits.GLOBAL and any(value.startswith("@") for _, value in op.properties + op.attributes):
            return Effects(stores=buffers)
        address, *stored = buffers if name in traits.ADDRESS_FIRST else buffers[::-1]
        return Effects((), [address], stores=stored)
    if name in traits.COPY_FROM_FIRST and len(op.operands) == 2:
        return _only(buffers, op.operands[:1], op.operands[1:], op.operands[1:])
    if name in traits.COPY_TO_FIRST:
        pair = [value.id for value in map(module.find_value, buffers) if value and is_buffer(value.type)]
        if len(pair) == 2:
            return Effects(pair[1:], pair[:1])
    if name in traits.STRUCTURED and (count := _output_count(op)):
        return _only(buffers, *_structured(module, op, count))
    return Effects(buffers, buffers, is_known=False)


def _only(buffers: Sequence[int], *lists: Sequence[int]) -> Effects:
    reads, writes, overwrites = ([value for value in each if value in buffers] for each in lists)
    return Effects(reads, writes, overwrites)


def _output_count(op: Op) -> int:
    """0 if it can't be told."""
    sizes = parse_sizes(op.attribute("operandSegmentSizes", "operand_segment_sizes") or "")
    if len(sizes) == 2 and isinstance(sizes[1], int) and 0 < sizes[1] <= len(op.operands):
        return sizes[1]
    if outs := _OUTS.search(op.text[0] if op.text else ""):
        return min(outs[1].count("%"), len(op.operands))
    if op.name == "linalg.reduce":
        return len(op.operands) // 2
    return int(op.name in traits.OVERWRITES)


def _structured(module: Module, op: Op, count: int) -> tuple[Sequence[int], ...]:
    inputs, outputs = op.operands[:-count], op.operands[-count:]
    if op.name in traits.OVERWRITES:
        return inputs, outputs, outputs
    if op.dialect != "linalg":
        return op.operands, outputs, ()
    read = outputs
    arguments = module.blocks_of(op)[0].arguments if any(op.regions) else ()
    if len(arguments) == len(op.operands):
        pairs = zip(outputs, arguments[-count:], strict=True)
        read = tuple(value for value, argument in pairs if next(module.iter_users(argument.id), None))
    # With a reduction of no iterations it writes nothing.
    runs = all(shape and shape.count for shape in map(parse_shape, module.operand_types(op)) if shape)
    maps = parse_maps(attribute(module, op, "indexing_maps") or "[]") or ()
    if len(maps) != len(op.operands):
        return inputs + read, outputs, outputs if runs and op.name != "linalg.generic" else ()
    covered = [
        value
        for value, map in zip(outputs, maps[-count:], strict=True)
        if len(set(map.positions) - {None}) == len(map.results) and (runs or len(map.results) == map.dims)
    ]
    return inputs + read, outputs, covered
