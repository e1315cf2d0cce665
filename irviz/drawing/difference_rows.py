"""The lines on a card that set an op's old attributes, types and operands beside its new ones."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

from irviz.graph.differences import Difference
from irviz.ir import Module
from irviz.tensors.encodings import type_label
from irviz.tensors.shapes import parse_shape
from irviz.text.brackets import list_items
from irviz.text.wording import elide
from irviz.trace.paths import without_folders_in_locations

MOST_DIFFERENCES = 6
LONGEST_SETTING = 28
LONGEST_ROW = 36
MOST_ROWS = 3
"""For an old or a new setting that does not fit beside the other."""
LONGEST_PARSED = 2000
CONTEXT = 6
"""Characters kept before the first one at which two long settings differ."""

_TYPES = re.compile(r"(?:array<| : )((?:[su]?i|b?f)\d+|index)\b")
_WITHOUT_TYPES = (
    (re.compile(r"array<\w+(?:: ([^>]*))?>"), r"[\1]"),
    (re.compile(r" : (?:[su]?i\d+|b?f\d+|index)\b"), ""),
)
_ABBREVIATIONS = (
    (re.compile(r"^unit$"), ""),
    (re.compile(r"-9223372036854775808(?=,|>$)"), "?"),  # a dynamic size, in an array
    (re.compile(r"affine_map<\([^)]*\)(?:\[[^\]]*\])? -> ([^>]*)>"), r"\1"),
    (re.compile(r"#\w+\.\w+<(\w+)>"), r"\1"),
)

Tone = Literal["remark", "name", "old", "new"]
CardRow = tuple[tuple[str, Tone], ...]
"""A line under a card's results, in pieces."""


def difference_rows(
    module: Module, differences: Sequence[Difference], is_opened: bool
) -> tuple[list[CardRow], bool]:
    """The rows, and whether any are left out. Dropped attributes come first, being easy to overlook."""
    ordered = sorted(differences, key=lambda each: not (each.kind == "attribute" and each.new is None))
    briefs = [brief for difference in ordered for brief in _briefs(module, difference)]
    shown = briefs if is_opened or len(briefs) <= MOST_DIFFERENCES else briefs[: MOST_DIFFERENCES - 1]
    rows = [row for brief in shown for row in _rows(brief)]
    if hidden := len(briefs) - len(shown):
        rows.append(((f"and {hidden:,} more", "remark"),))
    return rows, bool(hidden)


def _briefs(module: Module, difference: Difference) -> Iterator[Difference]:
    """In as few characters as still differ. Two long lists are compared item by item."""
    kind, name, old, new = difference
    # A picture may be passed on to other people.
    old, new = (text and without_folders_in_locations(text) for text in (old, new))
    if old == new:
        yield Difference(kind, name, "a path", "one in another folder")
        return
    types = {type for text in (old, new) for type in _TYPES.findall((text or "")[:LONGEST_PARSED])}
    shorten = (
        partial(_brief_type, module) if kind == "type" else partial(abbreviated, keeps_types=len(types) > 1)
    )
    short_old, short_new = (text and shorten(text) for text in (old, new))
    if short_old != short_new:
        old, new = short_old, short_new
    if old and new and max(len(old), len(new)) > LONGEST_SETTING and _is_list(old) and _is_list(new):
        old_items, new_items = list_items(old), list_items(new)
        if len(old_items) != len(new_items):
            yield Difference(kind, name, str(len(old_items)), f"{len(new_items)} items")
            return
        pairs = enumerate(zip(old_items, new_items, strict=True))
        yield from (
            Difference(kind, f"{name}[{index}]", *pair) for index, pair in pairs if pair[0] != pair[1]
        )
    else:
        yield Difference(kind, name, old, new)


def _is_list(text: str) -> bool:
    return len(text) <= LONGEST_PARSED and text.startswith("[") and text.endswith("]")


def _brief_type(module: Module, type: str) -> str:
    return type_label(module, type) if parse_shape(type) else type


def abbreviated(setting: str, keeps_types: bool) -> str:
    """`[1, 0]` for `array<i64: 1, 0>`, `2` for `2 : i32`, and a map's results for the map."""
    abbreviations = _ABBREVIATIONS + (() if keeps_types else _WITHOUT_TYPES)
    for pattern, short in abbreviations if len(setting) <= LONGEST_PARSED and '"' not in setting else ():
        setting = pattern.sub(short, setting)
    return setting


def _rows(difference: Difference) -> list[CardRow]:
    name, old, new = elide(difference.name, LONGEST_ROW), difference.old or "", difference.new or ""
    if difference.new is None:
        return [((f"drops {name}", "old"), (f" {elide(old, LONGEST_SETTING)}", "name"))]
    if difference.old is None:
        return [((f"adds {name}", "new"), (f" {elide(new, LONGEST_SETTING)}", "name"))]
    if len(name) + len(old) + len(new) <= LONGEST_ROW:
        return [((name + " ", "name"), (old, "old"), (" → ", "name"), (new, "new"))]
    old, new = where_they_differ(old, new, MOST_ROWS * LONGEST_ROW)
    return [((name, "name"),), *_wrapped("  ", old, "old"), *_wrapped("→ ", new, "new")]


def _wrapped(lead: str, text: str, tone: Tone) -> Iterator[CardRow]:
    for start in range(0, len(text) or 1, LONGEST_ROW):
        yield ("  " if start else lead, "name"), (text[start : start + LONGEST_ROW], tone)


def where_they_differ(old: str, new: str, limit: int) -> tuple[str, str]:
    """Two texts, cut to a length that has their first difference in it."""
    shared = bisect_left(
        range(min(len(old), len(new))), True, key=lambda end: not new.startswith(old[: end + 1])
    )
    if max(len(old), len(new)) > limit and (start := shared - CONTEXT) > 1:
        old, new = ("…" + text[start : start + limit] for text in (old, new))
    return elide(old, limit), elide(new, limit)
