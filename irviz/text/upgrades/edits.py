"""What upgrade rules read, and what they return."""

import re
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

from irviz.text.brackets import QUOTED, closing, split_top_level
from irviz.text.patterns import regex

VALUE = r"%[\w$.-]++(?:#\d++)?"

_STRING_OR_COMMENT = regex(rf"{QUOTED}|(//.*)")
_DEFINITION = re.compile(rf"({VALUE})\s*=\s*|\bfunc\b")
_INTEGER_CONSTANT = re.compile(
    r"""(?:"?tosa\.const"?\s*(?:\(\))?\s*<?\{\s*values?\s*=|arith\.constant)\s*
    dense<([-\d\s,\[\]]+)>\s*:\s*(tensor<\w+>)""",
    re.VERBOSE,
)
_SHAPED = re.compile(r"\w+<((?:(?:\d+|\?)x)*)([a-z]\w*|complex<\w+>)\s*[,>]")


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    reasons: list[str]
    """What to tell the user."""


class Source:
    """A module's text with its comments blanked, so that every position is unchanged."""

    def __init__(self, text: str) -> None:
        self.code = _STRING_OR_COMMENT.sub(lambda found: " " * len(found[1]) if found[1] else found[0], text)
        self._prefix = "%upgraded"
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

    def constant(self, value: str, position: int) -> list[int] | None:
        """The integers that a value used here holds, if its function defines it as a constant."""

        def last(key: str) -> int:
            places = self._definitions.get(key, [])
            index = bisect_left(places, position)
            return places[index - 1] if index else -1

        found = _INTEGER_CONSTANT.match(self.code, last(value)) if last(value) > last("func") else None
        if not found or not (shape := shape_of(found[2])):
            return None
        numbers = integers(found[1])
        if "[" not in found[1]:
            for size in map(int, shape.dims):
                if len(numbers) * size > 64:  # Only paddings and permutations are ever looked up.
                    return None
                numbers *= size
        return numbers

    @cached_property
    def _definitions(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for found in _DEFINITION.finditer(self.code):
            places.setdefault(found[1] or "func", []).append(found.end())
        return places


class Shape(NamedTuple):
    dims: list[str]
    element: str


def shape_of(type: str) -> Shape | None:
    """The parts of a ranked tensor, memref or fixed-size vector of a builtin element type."""
    found = _SHAPED.match(type)
    return Shape(found[1].split("x")[:-1], found[2]) if found else None


def shaped(kind: str, dims: list[str], element: str) -> str:
    return f"{kind}<{'x'.join([*dims, element])}>"


def integers(attribute: str) -> list[int]:
    """The numbers in `array<i64: 1, 2>`, `[1, 2]` or `1 : i8`."""
    return [int(number) for number in re.findall(r"(?<![\w.])-?\d{1,20}\b", attribute)]


def read_dictionary(body: str) -> dict[str, str]:
    """The entries between an attribute dictionary's braces. A unit attribute's value is empty."""
    pairs = (entry.partition("=") for entry in split_top_level(body))
    return {name.strip(): value.strip() for name, _, value in pairs}


def write_dictionary(entries: dict[str, str]) -> str:
    """` {a = 1, b}`, or nothing for no entries."""
    body = ", ".join(f"{name} = {value}" if value else name for name, value in entries.items())
    return f" {{{body}}}" if entries else ""
