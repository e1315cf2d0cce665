"""Finding ops by name, value, type, shape, attribute or location."""

import re
from collections.abc import Iterable, Iterator

from irviz.ir import Attributes, Module, Op, Value
from irviz.progress import Progress
from irviz.tensors.shapes import short_type

LONGEST_SEARCHED = 4096
"""Only the start of an attribute is searched: the rest of a long one is data."""
_OPS_PER_CHECK = 64
FIELDS = ("op", "value", "type", "shape", "attr", "loc")


def search(module: Module, query: str, scope: int = 0) -> Iterator[int]:
    """The ids of the ops in a scope (0 for the whole module) that match, in source order."""
    top = module.find_op(scope or module.history.root)
    return matching(module, module.walk(top) if top else (), query)


def matching(
    module: Module, ops: Iterable[Op], query: str, progress: Progress | None = None
) -> Iterator[int]:
    """The ids of those ops that match every word.

    Case is ignored. A word matches any field unless it begins with one of `op:`, `value:`, `type:`, `shape:`,
    `attr:` and `loc:`. `%x` is the definition of just that value, and `2x?x7` is any shape with those sizes
    in a row.
    """
    words = list(map(_Word, query.lower().split()))
    for count, op in enumerate(ops if words else ()):
        if progress and not count % _OPS_PER_CHECK:
            progress.check()
        for word in words:
            if not word.matches(module, op):
                break
        else:
            yield op.id


class _Word:
    def __init__(self, word: str) -> None:
        field, _, text = word.partition(":")
        if not (text and field in FIELDS):
            field, text = "value" if word.startswith("%") else "", word
        self._fields, self._text = {field} if field else set(FIELDS), text
        self._is_about_values = not self._fields.isdisjoint(("value", "type", "shape"))
        # A model has few different types and attributes.
        self._known_types: dict[str, bool] = {}
        self._known_attributes: dict[Attributes, bool] = {}

    def matches(self, module: Module, op: Op) -> bool:
        fields, text = self._fields, self._text
        if "op" in fields and text in op.name.lower():
            return True
        for value in _defined(module, op) if self._is_about_values else ():
            if ("value" in fields and self._is_name(value.name.lower())) or self._is_type(value.type or ""):
                return True
        if "attr" in fields and self._is_attribute(op):
            return True
        return "loc" in fields and text in op.location[:LONGEST_SEARCHED].lower()

    def _is_name(self, name: str) -> bool:
        return self._text in ((name, name.partition("#")[0]) if self._text[0] == "%" else name)

    def _is_type(self, type: str) -> bool:
        if type not in self._known_types:
            sizes = re.sub("[x,]", "×", self._text.strip("[]"))
            has_shape = not sizes[:1].isalpha() and f"×{sizes}×" in f"×{short_type(type).partition(' ')[0]}×"
            self._known_types[type] = ("type" in self._fields and self._text in type.lower()) or (
                "shape" in self._fields and bool(type) and has_shape
            )
        return self._known_types[type]

    def _is_attribute(self, op: Op) -> bool:
        text, attributes = self._text, op.properties + op.attributes
        if attributes not in self._known_attributes:
            is_symbol = text[0] == "@" and op.symbol is not None and text in f"@{op.symbol}".lower()
            self._known_attributes[attributes] = is_symbol or any(
                text in f"{name}={value[:LONGEST_SEARCHED]}".lower() for name, value in attributes
            )
        return self._known_attributes[attributes]


def _defined(module: Module, op: Op) -> tuple[Value, ...]:
    if not op.regions:
        return op.results
    return (*op.results, *(value for block in module.blocks_of(op) for value in block.arguments))
