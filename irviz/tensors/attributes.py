"""An op's settings, whether it was read from custom syntax or came from an engine in generic form."""

import re
from functools import lru_cache

from irviz.ir import Module, Op, traits
from irviz.tensors.constants.constant import SHORT_TEXT
from irviz.tensors.constants.search import constant_value, read_constant
from irviz.text.brackets import closing, group_end

Size = int | str
"""A number, or the name of the value that gives it when the program runs: `%n`, or `?` if unknown."""

DYNAMIC = -(2**63)
"""Stands, in a `static_…` attribute, for the next operand."""
_ALIAS = re.compile(r"#[\w$-]+(?![\w$.<-])")
_TYPE = re.compile(r"^\s*array<\s*\w+|:\s*(?:[su]?i\d+|index|(?:tensor|vector)<[^>]*>)")
_ENTRY = re.compile(r"(%[\w$.-]+(?:#\d+)?)|(-?)\s*(0x[\dA-Fa-f]{1,16}|\d{1,19})")
_LANDMARK = re.compile(r"[\[{<:]")
_OPENING = re.compile(r"\[|[\w#.]+<")
_WORD = re.compile(r"[^\s,:}]*")


def written(module: Module, op: Op) -> str:
    """The op's text outside its regions, with attribute aliases resolved; empty if it has none."""
    text = " ".join(piece[: 4 * SHORT_TEXT] for piece in op.text or ())
    aliases = module.history.aliases
    # Twice: a trait dictionary is an alias that holds aliases.
    for _ in range(2 if "#" in text else 0):
        text = _ALIAS.sub(lambda alias: aliases.get(alias[0], alias[0])[: 4 * SHORT_TEXT], text)
    return text


def attribute(module: Module, op: Op, *names: str) -> str | None:
    """The first of these names that the op has, be it a property, an attribute or a clause of its syntax.

    Clauses are `name = value`, `name(value)` and `name [value]`.
    """
    if (found := op.attribute(*names)) is not None:
        return found
    text = written(module, op)
    return next((clause for name in names if name in text and (clause := _clause(text, name))), None)


def integers(module: Module, op: Op, *names: str, operand: int | None = None) -> tuple[int, ...] | None:
    """A setting made of integers. Some versions of an op take it as a constant operand instead."""
    if names and (text := attribute(module, op, *names)) is not None:
        sizes = parse_sizes(text)
    elif operand is not None and operand < len(op.operands):
        sizes = value_sizes(module, op.operands[operand])
    else:
        return None
    numbers = tuple(size for size in sizes if isinstance(size, int))
    return numbers if len(numbers) == len(sizes) else None


def parse_sizes(text: str) -> tuple[Size, ...]:
    """The entries of `[4, %n]`, `array<i64: 4>`, `dense<4> : tensor<2xi64>` or `4 : i32`, flattened."""
    return _parse_sizes(text) if len(text) <= SHORT_TEXT else ("?",)


def mixed_sizes(module: Module, op: Op, *names: str) -> list[tuple[Size, ...]] | None:
    """Lists that mix numbers and values, such as `low[%n, 0] high[1, 2]`, in the order of their operands."""
    static = [op.attribute("static_" + name) for name in names]
    if None in static:
        clauses = [attribute(module, op, name) for name in names]
        return None if None in clauses else [parse_sizes(clause or "") for clause in clauses]
    lists = [parse_sizes(text or "") for text in static]
    dynamic = sum(sizes.count(DYNAMIC) for sizes in lists)
    values = (value_name(module, value) for value in op.operands[len(op.operands) - dynamic :])
    return [tuple(next(values, "?") if size == DYNAMIC else size for size in sizes) for sizes in lists]


def bracketed(module: Module, op: Op) -> list[str]:
    """The `[…]` lists that custom syntax writes without a name, such as a slice's offsets and sizes."""
    text, lists, position = written(module, op), [], 0
    while (mark := _LANDMARK.search(text, position)) and mark[0] != ":":
        position = group_end(text, mark.start())
        if mark[0] == "[":
            lists.append(text[mark.start() : position])
    return lists


def value_name(module: Module, value: int) -> str:
    found = module.find_value(value)
    return found.name if found else "?"


def value_sizes(module: Module, value: int) -> tuple[Size, ...]:
    """The integers in a constant or in a torch list. What is only known at run time stays a name."""
    op = module.defining_op(value)
    if op and op.name in traits.LIST:
        return tuple(size for each in op.operands for size in _sizes(module, each, module.defining_op(each)))
    return _sizes(module, value, op)


def _sizes(module: Module, value: int, op: Op | None) -> tuple[Size, ...]:
    constant = constant_value(module, op)
    return constant.integers if constant and constant.integers is not None else (value_name(module, value),)


@lru_cache(maxsize=4096)
def _parse_sizes(text: str) -> tuple[Size, ...]:
    if text.startswith("dense") and (constant := read_constant(text)) and constant.integers is not None:
        return constant.integers
    if '"' in text:
        return ("?",)
    entries = _ENTRY.findall(_TYPE.sub("", text))
    return tuple(name or int(sign + digits, 16 if "x" in digits else 10) for name, sign, digits in entries)


def _clause(text: str, name: str) -> str | None:
    if not (start := re.search(rf"(?<![\w%@#.]){name}\s*(?:=\s*|(?=[(\[]))", text)):
        return None
    at = start.end()
    if text.startswith("(", at):
        return text[at + 1 : closing(text, at)]
    if bracket := _OPENING.match(text, at):
        return text[at : closing(text, bracket.end() - 1) + 1]
    word = _WORD.match(text, at)
    return word[0] if word else None
