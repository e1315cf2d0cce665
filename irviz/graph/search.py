"""Finding ops by name, value, type, shape, attribute or location."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from irviz.ir import Module, Op, Value
from irviz.tensors.shapes import short_type

LONGEST_SEARCHED = 4096
"""Only the start of an attribute is searched: the rest of a long one is data."""

Test = Callable[[Module, Op, str], bool]


def search(module: Module, query: str, scope: int = 0) -> Iterator[int]:
    """The ids of the ops in a scope (0 for the whole module) that match every word, in source order.

    Case is ignored. A word matches any field unless it begins with one of `op:`, `value:`, `type:`, `shape:`,
    `attr:` and `loc:`. `%x` is the definition of just that value, and `2x?x7` is any shape with those sizes
    in a row.
    """
    wanted = [_parse(word) for word in query.lower().split()]
    top = module.find_op(scope or module.history.root)
    if not wanted or top is None:
        return
    for op in module.walk(top):
        if all(any(test(module, op, text) for test in tests) for tests, text in wanted):
            yield op.id


def _parse(word: str) -> tuple[list[Test], str]:
    field, _, text = word.partition(":")
    if text and field in FIELDS:
        return [FIELDS[field]], text
    return [_has_value] if word.startswith("%") else list(FIELDS.values()), word


def _defined(module: Module, op: Op) -> tuple[Value, ...]:
    if not op.regions:
        return op.results
    return (*op.results, *(value for block in module.blocks_of(op) for value in block.arguments))


def _has_name(module: Module, op: Op, text: str) -> bool:
    return text in op.name.lower()


def _has_value(module: Module, op: Op, text: str) -> bool:
    names = [value.name.lower() for value in _defined(module, op)]
    if text.startswith("%"):
        return any(text in (name, name.partition("#")[0]) for name in names)
    return any(text in name for name in names)


def _has_type(module: Module, op: Op, text: str) -> bool:
    return any(value.type and text in value.type.lower() for value in _defined(module, op))


def _has_shape(module: Module, op: Op, text: str) -> bool:
    return any(value.type and _shape_matches(value.type, text) for value in _defined(module, op))


@lru_cache(maxsize=4096)
def _shape_matches(type: str, text: str) -> bool:
    sizes = re.sub("[x,]", "×", text.strip("[]"))
    return not sizes[:1].isalpha() and f"×{sizes}×" in f"×{short_type(type).partition(' ')[0]}×"


def _has_attribute(module: Module, op: Op, text: str) -> bool:
    if text.startswith("@") and (symbol := op.symbol) and text in f"@{symbol}".lower():
        return True
    attributes = op.properties + op.attributes
    return any(text in f"{name}={value[:LONGEST_SEARCHED]}".lower() for name, value in attributes)


def _has_location(module: Module, op: Op, text: str) -> bool:
    return text in op.location[:LONGEST_SEARCHED].lower()


FIELDS: dict[str, Test] = {
    "op": _has_name,
    "value": _has_value,
    "type": _has_type,
    "shape": _has_shape,
    "attr": _has_attribute,
    "loc": _has_location,
}
