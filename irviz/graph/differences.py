"""How one op differs from another: its later version, or the op that replaces it."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from irviz.ir import Module, Op, Value, traits

_VALUE_OR_BLOCK = re.compile(r"[%^][\w$.#-]+")
_LOCATION = re.compile(r' loc\((?:"[^"]*"|[^"()]|\((?:"[^"]*"|[^"()])*\))*\)')
_WORD = re.compile(r"(?<![#!\w.])[A-Za-z_][\w.]*")
"""Not an alias, since what is found has those resolved."""
_LONGEST_TEXT = 10_000


class Difference(NamedTuple):
    kind: Literal["attribute", "type", "operand", "other"]
    name: str
    old: str | None
    new: str | None
    """None where the op has no such thing."""


def differences(before: Module, old: Op, after: Module, new: Op) -> list[Difference]:
    """Between two versions of one op."""
    found = [Difference("other", "name", old.name, new.name)] if old.name != new.name else []
    found += _attribute_differences(old, new)
    found += _type_differences(old.results, new.results)
    old_blocks, new_blocks = before.blocks_of(old), after.blocks_of(new)
    arguments = {block.id: block.arguments for block in old_blocks}
    for block in new_blocks:
        found += _type_differences(arguments.get(block.id, block.arguments), block.arguments)
    if len(old_blocks) != len(new_blocks):
        found.append(Difference("other", "blocks", str(len(old_blocks)), str(len(new_blocks))))
    if (targets := _targets(before, old)) != _targets(after, new):
        found.append(Difference("other", "targets", targets, _targets(after, new)))
    swapped = _types_of_swapped_operands(before, old, after, new)
    if old.text and new.text and _has_other_words(_wording(old), _wording(new), found, swapped):
        found.append(Difference("other", "text", _wording(old), _wording(new)))
    return found + list(_operand_differences(before, old, after, new))


def _types_of_swapped_operands(before: Module, old: Op, after: Module, new: Op) -> list[str]:
    pairs = [(one, other) for one, other in zip(old.operands, new.operands, strict=False) if one != other]
    values = [each for one, other in pairs for each in (before.find_value(one), after.find_value(other))]
    return sorted({each.type for each in values if each and each.type}, key=lambda type: (-len(type), type))


def _has_other_words(old: str, new: str, found: Sequence[Difference], types: Sequence[str]) -> bool:
    """Does the text differ in more than spacing, these types and what has been found?"""
    for type in types:
        old, new = old.replace(type, ""), new.replace(type, "")
    if not found:
        return "".join(old.split()) != "".join(new.split())
    known = {
        word for each in found for part in each[1:] for word in _WORD.findall((part or "")[:_LONGEST_TEXT])
    }
    return bool(set(_WORD.findall(old)).symmetric_difference(_WORD.findall(new)) - known - {"attributes"})


def differs_only_in_operands(before: Module, old: Op, after: Module, new: Op) -> bool:
    """Is it the same op in the same block, with as many operands as it had?"""
    if len(old.operands) != len(new.operands) or before.blocks_of(old) != after.blocks_of(new):
        return False
    if old.text and new.text and _wording(old) != _wording(new):
        return False
    return old.replace(operands=new.operands, text=new.text, location=new.location) == new


def _attribute_differences(old: Op, new: Op) -> list[Difference]:
    was, now = (dict(op.properties + op.attributes) for op in (old, new))
    return [
        Difference("attribute", name or "properties", was.get(name), now.get(name))
        for name in was | now
        if was.get(name) != now.get(name) and name not in traits.BOOKKEEPING
    ]


def replacement_differences(old: Op, new: Op) -> list[Difference]:
    """Two kinds of op of one dialect are compared only by what both have, such as `fastmath`."""
    found = _attribute_differences(old, new) if old.dialect == new.dialect else []
    return [each for each in found if old.name == new.name or None not in (each.old, each.new)]


def dropped_attributes(old: Op, new_ops: Sequence[Op], exact: bool) -> list[Difference]:
    """The flags and the attached attributes of an op that are on none of the ops that replace it.

    Other properties belong to a kind of op, so another kind is not expected to have them. Custom syntax
    that was only read doesn't tell the two apart, except that a dialect's prefix marks an attached one.
    """
    is_certain = exact or bool(old.text and f'"{old.name}"' in old.text[0])
    attached = [
        (name, value) for name, value in old.attributes if is_certain or "." in name or _is_dialects(value)
    ]
    flags = [(name, value) for name, value in old.properties + old.attributes if _is_set_flag(name, value)]
    settings = (each for op in new_ops for each in op.properties + op.attributes)
    kept = {_setting(value) for name, value in settings if name in traits.FLAG}
    return [
        Difference("attribute", name, value, None)
        for name, value in dict(attached + [each for each in flags if _setting(each[1]) not in kept]).items()
        if name not in traits.BOOKKEEPING and all(op.attribute(name) is None for op in new_ops)
    ]


def _is_dialects(value: str) -> bool:
    return value.startswith("#") and "." in value[:80].partition("<")[0]


def _is_set_flag(name: str, value: str) -> bool:
    return name in traits.FLAG and _setting(value) not in ("none", "false", "0")


def _setting(value: str) -> str:
    """`nsw` of `#arith.overflow<nsw>`, which each dialect wraps in its own way."""
    return value[:200].rpartition("<")[2].rstrip(">").partition(" :")[0]


def _type_differences(old: Sequence[Value], new: Sequence[Value]) -> Iterator[Difference]:
    """Values are paired by id where any is kept, since one may have been taken from the middle."""
    was, now = ({value.id: value for value in values} for values in (old, new))
    pairs = [(was.get(id), now.get(id)) for id in was | now] if was.keys() & now else zip_longest(old, new)
    for one, other in pairs:
        old_type, new_type = ((value.type or "?") if value else None for value in (one, other))
        if old_type != new_type and (named := other or one):
            yield Difference("type", named.name, old_type, new_type)


def _operand_differences(before: Module, old: Op, after: Module, new: Op) -> Iterator[Difference]:
    if len(old.operands) == len(new.operands):
        for number, (was, now) in enumerate(zip(old.operands, new.operands, strict=True)):
            if was != now:
                yield Difference("operand", f"operand {number}", _names(before, [was]), _names(after, [now]))
    else:
        yield Difference("operand", "operands", _names(before, old.operands), _names(after, new.operands))


def _names(module: Module, values: Sequence[int]) -> str:
    names = (value.name if value else "undefined" for value in map(module.find_value, values))
    return ", ".join(names) or "none"


def _targets(module: Module, op: Op) -> str:
    return ", ".join(block.label for block in map(module.find_block, op.successors) if block)


def _wording(op: Op) -> str:
    """The op as written, less names and locations. Unknown syntax may hold settings only there."""
    return " ".join(
        _VALUE_OR_BLOCK.sub("%", _LOCATION.sub("", piece[:_LONGEST_TEXT])) for piece in op.text or ()
    )
