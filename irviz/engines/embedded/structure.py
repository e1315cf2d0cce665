"""Ops, blocks and values, read straight from memory. `selftest` compares each answer with the C API's.

The C API takes a call for every field, and a model has millions. The layout is that of `abi`'s wheel.
"""

from collections.abc import Iterator
from functools import cache
from struct import Struct

from irviz.engines.embedded import abi
from irviz.engines.embedded.memory import BYTES

Contents = tuple[int, tuple[int, ...], int, tuple[int, ...], tuple[int, ...], int, int]
"""An op's location, successors, region count, operands, tagged result types, properties and attributes."""

# An Operation: two list links, its block, location, an order index, the numbers of results and successors,
# flags, its name and its attributes. Operand storage, properties, successors and regions follow, in that
# order and each only if there is any. Its results stand before it, the first six of them shorter.
_HEAD = Struct("24x Q 4x I I I 8x Q").unpack_from
_SHAPE = Struct("36x I I I").unpack_from
_NAME = Struct("48x Q").unpack_from
_LINK_AND_NAME = Struct("8x Q 32x Q").unpack_from
_LINK_AND_BLOCK = Struct("8x Q Q").unpack_from
_OPERAND_STORAGE = Struct("68x I Q").unpack_from
_OP_SIZE, _OPERAND_STORAGE_SIZE, _SUCCESSOR_SIZE, _REGION_SIZE = 64, 16, 32, 32
_SHORT_RESULTS, _SHORT_RESULT_SIZE, _LONG_RESULT_SIZE = 6, 16, 24
# The flags: the number of regions, whether there is operand storage, and the properties' size in words.
_REGION_COUNT, _HAS_OPERANDS, _PROPERTIES_SHIFT = (1 << 23) - 1, 1 << 23, 24
# A Block: its uses, two list links, its region, the head of its ops' ring, and a vector of arguments.
_BLOCK_LINKS, _BLOCK_OPS = 8, 40
_ARGUMENTS = Struct("56x Q Q").unpack_from
# The second word is a list link's next, a value's type under a tag, and a name's identifier.
_SECOND = Struct("8x Q").unpack_from


@cache
def _uses(count: int) -> Struct:
    """A row of operands or of successors, each of which ends with what it uses."""
    return Struct("24xQ" * count)


def op_name(op: int) -> int:
    """Equal for ops of one name."""
    name: int = _NAME(BYTES, op)[0]
    return name


def name_identifier(name: int) -> int:
    identifier: int = _SECOND(BYTES, name)[0]
    return identifier


def results(op: int) -> list[int]:
    if (count := _SHAPE(BYTES, op)[0]) == 1:
        return [op - _SHORT_RESULT_SIZE]
    return [
        op
        - _SHORT_RESULT_SIZE * min(number, _SHORT_RESULTS)
        - _LONG_RESULT_SIZE * max(number - _SHORT_RESULTS, 0)
        for number in range(1, count + 1)
    ]


def contents(op: int) -> Contents:
    location, result_count, successor_count, flags, attributes = _HEAD(BYTES, op)
    operands = successors = ()
    if flags & _HAS_OPERANDS:
        count, first = _OPERAND_STORAGE(BYTES, op)
        operands = _uses(count).unpack_from(BYTES, first)
    if successor_count:
        successors = _uses(successor_count).unpack_from(BYTES, _first_successor(op, flags))
    if result_count == 1:
        types = _SECOND(BYTES, op - _SHORT_RESULT_SIZE)
    else:
        types = tuple(map(tagged_type, results(op)))
    properties = flags >> _PROPERTIES_SHIFT and abi.properties(op)
    return location, successors, flags & _REGION_COUNT, operands, types, properties, attributes


def is_leaf(op: int) -> bool:
    """Has it neither operands nor regions?"""
    flags = _SHAPE(BYTES, op)[2]
    return not (flags & _REGION_COUNT or (flags & _HAS_OPERANDS and _OPERAND_STORAGE(BYTES, op)[0]))


def has_successors(op: int) -> bool:
    return bool(_SHAPE(BYTES, op)[1])


def regions(op: int) -> list[list[int]]:
    """The blocks of each."""
    _, successor_count, flags = _SHAPE(BYTES, op)
    if not flags & _REGION_COUNT:
        return []
    first = _first_successor(op, flags) + _SUCCESSOR_SIZE * successor_count
    found: list[list[int]] = []
    for region in range(first, first + _REGION_SIZE * (flags & _REGION_COUNT), _REGION_SIZE):
        found.append([])
        link = region
        while (link := _SECOND(BYTES, link)[0]) != region:
            found[-1].append(link - _BLOCK_LINKS)
    return found


def ops_in(block: int) -> Iterator[tuple[int, int]]:
    """Each op with its name."""
    end = block + _BLOCK_OPS
    op = _SECOND(BYTES, end)[0]
    while op != end:
        following, name = _LINK_AND_NAME(BYTES, op)
        yield op, name
        op = following


def position(op: int) -> tuple[int, int]:
    """An op's block and the op after it; 0 for none."""
    following, block = _LINK_AND_BLOCK(BYTES, op)
    return block, following if block and following != block + _BLOCK_OPS else 0


def arguments(block: int) -> list[int]:
    start, end = _ARGUMENTS(BYTES, block)
    return BYTES[start:end].cast("Q").tolist() if end > start else []


def tagged_type(value: int) -> int:
    """A value's type, with the kind of value in its low bits."""
    tagged: int = _SECOND(BYTES, value)[0]
    return tagged


def untagged(type: int) -> int:
    return type & ~7


def _first_successor(op: int, flags: int) -> int:
    return (
        op + _OP_SIZE + _OPERAND_STORAGE_SIZE * bool(flags & _HAS_OPERANDS) + 8 * (flags >> _PROPERTIES_SHIFT)
    )
