"""Which definition a name means: the open regions, and the arguments that an op's header gives them."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from irviz.text.brackets import group_end
from irviz.text.canonical_types import CanonicalTypes
from irviz.text.reading.partial_ops import OpenOp, PartialBlock, PartialOp
from irviz.text.reading.problems import Problems, quoted
from irviz.text.regex import regex
from irviz.text.syntax import BUILTIN_TYPE, SUFFIX, VALUE, Token, tokenize

_LIST = rf"{VALUE}(?:\s*+,\s*+{VALUE})*+"
_ASSIGNED = regex(rf"\s*+=\s*+({VALUE})?+\s*+(->|:)?+\s*+")
_ANNOTATED = regex(r"(\s*+):\s*+")
_COUNTERS = regex(rf"\(\s*+{_LIST}\s*+\)\s*+(?::\s*+(\w++)\s*+)?(?:=|in)\s*+\((?!%{SUFFIX}:)")
_LEADING_LIST = regex(rf"\s*+\(?\s*+{_LIST}")
_PARAMETERS = regex(r"\A\}|=\s*+\(")
_TYPE_NAME = regex(rf"!{SUFFIX}|{BUILTIN_TYPE}(?:\s*+(?=<))?|(?=\()")
_ARROW = regex(r"\s*+->\s*+")
_END_OF_ITEM = regex(r"\s*+[,)\]]")
_BOUNDS = regex(r"\bto\b")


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
    list_at: int = -1
    """Where the bracketed list starts that it is a whole item of. Names in one list are new together."""


Use = tuple[PartialOp, list[int], int]
"""An op, its operands, and which of them."""


@dataclass(slots=True)
class Region:
    owner: OpenOp
    offset: int
    """Of its `{`."""
    default_dialect: str
    function_dialect: str
    """That of the function around the region; empty among the symbols of a module."""
    bound: list[int] = field(default_factory=list)
    """Which of the owner's `%names` are arguments of this region or of an earlier one."""
    slots: int = 0
    """How many `%names` the owner has before this region."""
    possible_arguments: list[tuple[Binding, int]] = field(default_factory=list)
    """Uncertain bindings, each with the id that is kept for it."""
    shared: list[Binding] = field(default_factory=list)
    """The bindings that the owner's next region may share."""
    blocks: list[PartialBlock] = field(default_factory=list)
    last: int = 0
    """The op or block that the next op follows."""
    labels: dict[str, int] = field(default_factory=dict)
    branches: list[PartialOp] = field(default_factory=list)
    shadowed: dict[str, int] = field(default_factory=dict)
    """The names defined here, each with what it meant outside; 0 if nothing."""
    awaited: dict[str, list[Use]] = field(default_factory=dict)
    """The uses of names that have no definition yet."""
    stray_braces: int = 0
    """How many regions are open here whose op could not be read."""

    def following(self, offset: int) -> "Region":
        """The owner's next region."""
        dialects = self.default_dialect, self.function_dialect
        return Region(self.owner, offset, *dialects, bound=self.bound, slots=self.slots, shared=self.shared)


class Scopes:
    def __init__(self, text: str, problems: Problems) -> None:
        self.visible: dict[str, int] = {}
        """The first result of a group is here as `%r`, the others as `%r#1` and so on."""
        self._text = text
        self._problems = problems

    def define(self, region: Region, name: str, value: int, offset: int) -> None:
        name = name.removesuffix("#0")
        if name in region.shadowed:
            if "#" not in name:
                self._problems.add(offset, f"{quoted(name)} is defined twice")
        else:
            region.shadowed[name] = self.visible.get(name, 0)
        self.visible[name] = value
        if region.awaited:
            for _, operands, index in region.awaited.pop(name, ()):
                operands[index] = value

    def use(self, region: Region, op: PartialOp, names: list[str]) -> None:
        """Give the op its operands. Those not defined yet are filled in when they are."""
        visible = self.visible
        op.operands = tuple([visible.get(name, 0) for name in names])
        if 0 in op.operands:
            op.operands = operands = list(op.operands)
            for index, name in enumerate(names):
                name = name.removesuffix("#0")
                operands[index] = visible.get(name, 0)
                if not operands[index]:
                    region.awaited.setdefault(name, []).append((op, operands, index))

    def leave(self, region: Region, outer: Region | None) -> None:
        for name, value in region.shadowed.items():
            if value:
                self.visible[name] = value
            else:
                del self.visible[name]
        for op in region.branches:
            for label in op.template.successors:
                if label not in region.labels:
                    self._report(op, label, f"there is no block {quoted(label)} in this region")
            op.successors = tuple(
                region.labels[each] for each in op.template.successors if each in region.labels
            )
        if outer is None:
            for name, uses in region.awaited.items():
                for op in {op.id: op for op, _, _ in uses}.values():
                    self._report(op, name, f"{quoted(name)} is not defined")
            return
        # The smaller table moves into the larger, so that deep nesting doesn't copy one again and again.
        smaller, outer.awaited = sorted((region.awaited, outer.awaited), key=len)
        for name, uses in smaller.items():
            fewer, more = sorted((uses, outer.awaited.get(name, [])), key=len)
            more += fewer
            outer.awaited[name] = more

    def _report(self, op: PartialOp, name: str, message: str) -> None:
        if not self._problems.full and not op.broken:
            whole_name = regex(re.escape(name) + r"(?![\w$.-])")
            found = whole_name.search(self._text, op.offset)
            self._problems.add(found.start() if found else op.offset, message)


def find_bindings(
    header: str, values: list[Token], visible: Container[str], is_symbol: bool, canonical: CanonicalTypes
) -> list[Binding]:
    """`values` are the header's `%names`, and `visible` those that are defined around the op."""
    counter_lists = list(_COUNTERS.finditer(header))[::-1]
    leading_end = found.end() if (found := _LEADING_LIST.match(header)) else 0
    # From here on `%a: type` is a parameter even if it hides an outer `%a`, as isolated regions may.
    parameters_start = found.start() if (found := _PARAMETERS.search(header)) else len(header)
    has_bounds = _BOUNDS.search(header) is not None
    groups = [token for token in tokenize(header) if token.text[0] in "(["][::-1]
    bindings = []
    read_to = 0
    for slot, value in enumerate(values):
        name, start = value.text, value.start
        if start < read_to or "#" in name:
            continue
        while counter_lists and counter_lists[-1].end() <= start:
            counter_lists.pop()
        while groups and groups[-1].end <= start:
            groups.pop()
        list_at = groups[-1].start if groups and groups[-1].start < start else -1
        type: str | None
        if counter_lists and counter_lists[-1].start() < start and name not in visible:
            bindings.append(Binding(slot, name, canonical.type(counter_lists[-1][1] or "index")))
        elif assigned := _ASSIGNED.match(header, value.end):
            type, read_to = "index" if has_bounds and not assigned[1] else None, assigned.end()
            if assigned[2] and header.endswith(("(", ", "), 0, start):
                type, read_to = _type_at(header, read_to, canonical)
            bindings.append(Binding(slot, name, type, first_value=assigned[1] or "", list_at=list_at))
        elif (annotated := _ANNOTATED.match(header, value.end)) and (
            is_symbol
            or name not in visible
            or header.endswith(" as ", 0, start)
            or (start > parameters_start and not annotated[1])
        ):
            type, read_to = _type_at(header, annotated.end(), canonical)
            # With a space before the colon, this may be the last of some operands and their types.
            bindings.append(Binding(slot, name, type, list_at=-1 if annotated[1] else list_at))
        elif name not in visible:
            list_at = list_at if _END_OF_ITEM.match(header, value.end) else -1
            bindings.append(Binding(slot, name, certain=False, leading=start < leading_end, list_at=list_at))
    return bindings


def _type_at(text: str, start: int, canonical: CanonicalTypes) -> tuple[str | None, int]:
    """The type that is written from this offset on, and where it ends."""
    end = _simple_type_end(text, start)
    if text.startswith("(", start) and (arrow := _ARROW.match(text, end)):
        end = _simple_type_end(text, arrow.end())
    return canonical.type(text[start:end]), end


def _simple_type_end(text: str, start: int) -> int:
    if not (name := _TYPE_NAME.match(text, start)):
        return start
    has_body = text.startswith("<" if name[0] else "(", name.end())
    return group_end(text, name.end()) if has_body else name.end()
