"""What upgrade rules read, and what they return."""

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from irviz.ir import Module, Op
from irviz.text.aliases import Aliases
from irviz.text.brackets import QUOTED, closing
from irviz.text.canonical_types import CanonicalTypes
from irviz.text.printer import dictionary_text
from irviz.text.reader import read_module
from irviz.text.regex import regex
from irviz.text.shaped_types import ShapedType, split_shaped
from irviz.text.syntax import dictionary_entries

NEWEST, RELEASED = 24, 22
"""The MLIR versions that text can be spelled for: the embedded compiler's, and the one that systems ship."""

ADDED = "%upgraded"
"""How the names of added values start."""

TYPE = r"(?:!?[\w$.]++(?:\s*+<(?:->|[^<>]|<(?:->|[^<>]|<(?:->|[^<>]|<[^<>]*+>)*+>)*+>)*+>)?+)"

_STRING_OR_COMMENT = regex(rf"{QUOTED}|(//.*)")


class NoUpgrade(Exception):
    """Why an op in an old spelling has no new one that surely means the same."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    """Empty where the op is left as it is."""
    reasons: list[str]
    """What to tell the user."""


class OldText:
    """A module's text with its comments blanked, so that every position is unchanged."""

    def __init__(self, text: str) -> None:
        self.code = _STRING_OR_COMMENT.sub(lambda found: " " * len(found[1]) if found[1] else found[0], text)
        self._text = text
        self._prefix = ADDED
        while self._prefix in text:
            self._prefix += "_"
        self._names_made = 0
        self._is_balanced = True

    def closing(self, open_at: int) -> int:
        """Where a bracket closes, or -1. One that doesn't costs a whole scan, so it is the last tried."""
        end = closing(self.code, open_at) if self._is_balanced else -1
        self._is_balanced = end >= 0
        return end

    def fresh_name(self) -> str:
        self._names_made += 1
        return f"{self._prefix}{self._names_made}"

    def resolve(self, attribute: str) -> str:
        """The attribute with its aliases replaced."""
        return self._canonical.aliases.resolve(attribute)

    def shape(self, type: str) -> ShapedType | None:
        return split_shaped(self._canonical.type(type))

    def constant(self, position: int, operand: int) -> str | None:
        """The attribute of the constant that is this operand of the op that starts here."""
        line = bisect_right(self._line_starts, position)
        user = self._ops.get((line, position - self._line_starts[line - 1] + 1))
        op = self._module.defining_op(user.operands[operand]) if user and user.operands[operand:] else None
        return op.attribute("value", "values") if op and op.is_constant else None

    @cached_property
    def _module(self) -> Module:
        return Module(read_module(self._text)[0])

    @cached_property
    def _ops(self) -> dict[tuple[int, int], Op]:
        return {(op.line, op.column): op for op in self._module.walk()}

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.code))]

    @cached_property
    def _canonical(self) -> CanonicalTypes:
        # Reading a model takes seconds, and many have no alias.
        has_aliases = re.search(r"[#!][\w$-]++\s*+=", self.code)
        return CanonicalTypes(Aliases.of(self._module.history.aliases if has_aliases else {}))


def read_dictionary(body: str) -> dict[str, str]:
    """The entries between an attribute dictionary's braces."""
    entries = dict(dictionary_entries(body))
    if "" in entries:
        raise NoUpgrade("irviz can't read its attributes")
    return entries


def write_dictionary(entries: dict[str, str]) -> str:
    """` {a = 1, b}`, or nothing for no entries."""
    return f" {dictionary_text(entries.items())}" if entries else ""
