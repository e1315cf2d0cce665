"""The arguments that an op's header gives to the region after it: `@f(%x: i32)`, `iter_args(%a = %b)`."""

import re
from collections.abc import Container
from typing import NamedTuple

from irviz.text.brackets import group_end
from irviz.text.reading.syntax import BUILTIN_TYPE, SUFFIX, VALUE, Token, find_names
from irviz.text.reading.type_spelling import TypeSpeller

_ASSIGNED = re.compile(rf"\s*+=\s*+({VALUE})?+\s*+(->|:)?+\s*+")
_ANNOTATED = re.compile(r"\s*+:\s*+")
_INDUCTION_LIST = re.compile(rf"\(\s*+{VALUE}(?:\s*+,\s*+{VALUE})*+\s*+\)\s*+(?:=|in)\s*+\(")
_LEADING_LIST = re.compile(rf"\s*+\(?\s*+{VALUE}(?:\s*+,\s*+{VALUE})*+")
_TYPE_NAME = re.compile(rf"!{SUFFIX}|{BUILTIN_TYPE}(?:\s*+(?=<))?|(?=\()")
_ARROW = re.compile(r"\s*+->\s*+")
_BOUNDS = re.compile(r"\bto\b")


class Binding(NamedTuple):
    slot: int
    """Which of the header's `%names` this is."""
    name: str
    type: str | None = None
    first_value: str = ""
    """The value that it starts as, whose type it probably has."""
    certain: bool = True
    """False for a name that nothing marks as new, which could as well be a use of a later definition."""
    leading: bool = False
    """Whether it comes straight after the op's name, where loops put their counters."""
    shared: bool = False
    """Whether it was written for the region before this one."""


def find_bindings(
    header: str, visible: Container[str], is_symbol: bool, speller: TypeSpeller
) -> list[Binding]:
    values = find_names(header, "%")
    counters = {
        found.start() + value.start
        for found in _INDUCTION_LIST.finditer(header)
        for value in find_names(found[0], "%")
    }
    leading = _LEADING_LIST.match(header)
    has_bounds = _BOUNDS.search(header) is not None
    bindings = []
    for slot, value in enumerate(values):
        name = value.text
        if "#" in name:
            continue
        annotated = _ANNOTATED.match(header, value.end)
        if value.start in counters:
            bindings.append(Binding(slot, name, "index"))
        elif assigned := _ASSIGNED.match(header, value.end):
            type = type_at(header, assigned.end(), speller) if _is_enclosed(header, value, assigned) else None
            if not assigned[1] and has_bounds:
                type = "index"
            bindings.append(Binding(slot, name, type, first_value=assigned[1] or ""))
        elif header.endswith("= ", 0, value.start):
            continue
        elif annotated and (is_symbol or name not in visible or _follows(header, value, " as ")):
            bindings.append(Binding(slot, name, type_at(header, annotated.end(), speller)))
        elif name not in visible:
            is_leading = leading is not None and value.start < leading.end()
            bindings.append(Binding(slot, name, certain=False, leading=is_leading))
    return bindings


def _follows(header: str, value: Token, text: str) -> bool:
    return header.endswith(text, 0, value.start)


def _is_enclosed(header: str, value: Token, assigned: re.Match[str]) -> bool:
    """Whether a type follows that is this binding's own, as in `(%a = %b : i32)`."""
    return (
        bool(assigned[2])
        and _follows(header, value, "(")
        or bool(assigned[2])
        and _follows(header, value, ", ")
    )


def type_at(text: str, start: int, speller: TypeSpeller) -> str | None:
    """The type that is written from this offset on."""
    end = _simple_type_end(text, start)
    if text.startswith("(", start) and (arrow := _ARROW.match(text, end)):
        end = _simple_type_end(text, arrow.end())
    return speller.spell(text[start:end])


def _simple_type_end(text: str, start: int) -> int:
    if not (name := _TYPE_NAME.match(text, start)):
        return start
    has_body = text.startswith("<" if name[0] else "(", name.end())
    return group_end(text, name.end()) if has_body else name.end()
