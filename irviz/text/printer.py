"""Printing a module: in its ops' own words where they are known, else in generic form."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from irviz.ir import Block, Module, Op, Value
from irviz.progress import Progress
from irviz.text.strings import quote

Pieces = tuple[str, ...]
Spelling = Callable[[Op], Pieces | None]

UNDEFINED = "%undefined"
_SHOWN_ATTRIBUTE_LENGTH = 200
_BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_STRING_OR_NAME = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|([%^][\w$.-]+)(#\d+|:\d+(?=\s*[=,]))?')


class ListingLine(NamedTuple):
    op: int
    depth: int
    text: str


def rename_values(pieces: Pieces, names: Mapping[str, str]) -> Pieces:
    """Rename `%values` and `^blocks` outside strings. A group `%r:2` follows the new name of `%r#0`."""

    def rename(found: re.Match[str]) -> str:
        name, suffix = found[1], found[2] or ""
        if not name:
            return found[0]
        if suffix.startswith(":"):
            return names.get(f"{name}#0", names.get(name, name)).partition("#")[0] + suffix
        # MLIR reads `%r` and `%r#0` as the same value.
        return names.get(found[0]) or names.get(name if suffix == "#0" else f"{found[0]}#0") or found[0]

    if all(old == new for old, new in names.items()):
        return pieces
    return tuple(_STRING_OR_NAME.sub(rename, piece) for piece in pieces)


def written_regions(op: Op, pieces: Pieces) -> tuple[tuple[int, ...], ...] | None:
    """The regions that stand between these pieces of text, or None if the text doesn't fit the op."""
    if len(pieces) == len(op.regions) + 1:
        return op.regions
    filled = tuple(filter(None, op.regions))
    return () if len(pieces) == 1 else filled if len(pieces) == len(filled) + 1 else None


def op_text(module: Module, op: Op, spelling: Pieces | None) -> Pieces:
    """An op's text for display, cut as `Op.text` is. Generic form shortens long attributes."""
    if spelling is not None and (not spelling or written_regions(op, spelling) is not None):
        return spelling
    return _generic(module, op, {}, _SHOWN_ATTRIBUTE_LENGTH)


def block_label(
    block: Block, pieces: Pieces, is_entry: bool, names: Mapping[int, str] | None = None
) -> str | None:
    """A block's `^bb1(%x: f32):` line, or None for an entry block whose arguments `pieces` already bind."""
    names = names or {}
    if is_entry:
        first = names.get(block.arguments[0].id, block.arguments[0].name) if block.arguments else None
        if first is None or any(
            found[1] == first for text in pieces for found in _STRING_OR_NAME.finditer(text)
        ):
            return None
    arguments = ", ".join(f"{names.get(each.id, each.name)}: {each.type or '?'}" for each in block.arguments)
    return (names.get(block.id) or block.label or "^bb0") + (f"({arguments}):" if arguments else ":")


def listing(
    module: Module, top: Op | None = None, spelling: Spelling = lambda op: op.text
) -> Iterator[ListingLine]:
    """The lines of an op and all within it, for display."""
    return _lines(module, top or module.root, spelling, {}, _SHOWN_ATTRIBUTE_LENGTH)


def generic_text(module: Module, top: Op | None = None, progress: Progress | None = None) -> str:
    """MLIR that an engine reads back exactly: generic form, with every name unique in its scope."""
    check = (progress or Progress()).check
    return module_text(module, top, lambda _: check(), unique_names(module, progress))


def module_text(module: Module, top: Op | None, spelling: Spelling, names: Mapping[int, str]) -> str:
    """Whole text with nothing shortened. `spelling` must already use `names`."""
    lines = _lines(module, top or module.root, spelling, names, None)
    text = "".join(f"{'  ' * min(line.depth, 40)}{line.text}\n" for line in lines)
    needs_resources = module.history.resources and "dense_resource<" in text
    return text + (f"\n{module.history.resources.strip()}\n" if needs_resources else "")


def unique_names(module: Module, progress: Progress | None = None) -> dict[int, str]:
    """New names for the values and blocks whose own would clash, as after inlining."""
    check = (progress or Progress()).check
    renames: dict[int, str] = {}
    visible: set[str] = set()
    entered: set[int] = set()
    pending: list[tuple[int, ...] | list[str]] = list(module.root.regions)
    while pending:
        region = pending.pop()
        if isinstance(region, list):  # leaving a region: its names are free again
            visible.difference_update(region)
            continue
        defined: list[str] = []
        labels: set[str] = set()
        pending.append(defined)
        for block in map(module.block, region):
            if (label := _unused(block.label or "^bb0", labels, block.id)) != block.label:
                renames[block.id] = label
            labels.add(label)
            groups = [[argument] for argument in block.arguments]
            for op in module.ops_in(block.id):
                check()
                groups += _groups(op.results, {})
                if op.regions:
                    module.enter(op, entered)
                    pending += op.regions
            for group in groups:
                check()
                base = group[0].name.partition("#")[0]
                defined.append(name := _unused(base, visible, group[0].id))
                visible.add(name)
                if name != base:
                    renames.update((value.id, name + value.name[len(base) :]) for value in group)
    return renames


def _unused(name: str, taken: set[str], id: int) -> str:
    # A name that starts with a digit may hold nothing but digits.
    stem = f"{name[0]}v{name[1:]}" if name[1:2].isdigit() else name or "%v"
    while not name or name in taken:
        name = stem = f"{stem}_{id}"
    return name


def _lines(
    module: Module, top: Op, spelling: Spelling, names: Mapping[int, str], limit: int | None
) -> Iterator[ListingLine]:
    def expand(op: Op, depth: int, may_be_implied: bool) -> Iterator[ListingLine | tuple[Op, int, bool]]:
        if op.regions:
            module.enter(op, entered)
        pieces = spelling(op)
        if pieces == () and may_be_implied:
            if not op.parent:
                yield from ((child, depth, True) for child in module.children(op))
            return
        regions = written_regions(op, pieces) if pieces else None
        is_custom = regions is not None
        if not pieces or regions is None:
            pieces, regions = _generic(module, op, names, limit), op.regions
        for index, piece in enumerate(pieces):
            # A line break inside an opaque type is part of the type, so exact text must not indent after it.
            texts = piece.split("\n") if is_custom or limit else [piece]
            yield from (ListingLine(op.id, depth, text) for text in texts)
            for position, block in enumerate(
                map(module.block, regions[index] if index < len(regions) else ())
            ):
                # Generic form can tell an empty block from no block only by its label.
                is_entry = position == 0 and (is_custom or any(module.ops_in(block.id)))
                if label := block_label(block, (piece,) if is_custom else (), is_entry, names):
                    yield ListingLine(op.id, depth, label)
                yield from ((child, depth + 1, is_custom) for child in module.ops_in(block.id))

    entered: set[int] = set()
    pending = [expand(top, 0, not top.parent)]
    while pending:
        for item in pending[-1]:
            if isinstance(item, ListingLine):
                yield item
            else:
                pending.append(expand(*item))
                break
        else:
            pending.pop()


def _generic(module: Module, op: Op, names: Mapping[int, str], limit: int | None) -> Pieces:
    operands = [module.find_value(id) for id in op.operands]
    head = f"{quote(op.name)}({', '.join(names.get(v.id, v.name) if v else UNDEFINED for v in operands)})"
    if op.results:
        head = f"{result_names(op, names)} = {head}"
    if op.successors:
        labels = (
            names.get(id) or (b.label if (b := module.find_block(id)) else "") or "^bb0"
            for id in op.successors
        )
        head += f"[{', '.join(labels)}]"
    if op.properties:
        name, value = op.properties[0]
        head += f" <{dictionary_text(op.properties, limit) if name else value}>"
    results = ", ".join(value.type or "?" for value in op.results)
    if len(op.results) != 1 or results.startswith("("):
        results = f"({results})"
    tail = f" {dictionary_text(op.attributes, limit)}" if op.attributes else ""
    tail += f" : ({', '.join((v.type or '?') if v else 'none' for v in operands)}) -> {results}"
    if not op.regions:
        return (head + tail,)
    return (head + " ({", *["}, {"] * (len(op.regions) - 1), "})" + tail)


def result_names(op: Op, names: Mapping[int, str] | None = None) -> str:
    """What stands before an op's `=`."""
    return ", ".join(_group_name(group, names or {}) for group in _groups(op.results, names or {}))


def _groups(results: tuple[Value, ...], names: Mapping[int, str]) -> list[list[Value]]:
    if len(results) == 1:
        return [[results[0]]]
    return [
        list(group)
        for _, group in groupby(results, lambda v: names.get(v.id, v.name).partition("#")[0] or v.id)
    ]


def _group_name(group: list[Value], names: Mapping[int, str]) -> str:
    name, mark, _ = names.get(group[0].id, group[0].name).partition("#")
    return f"{name}:{len(group)}" if mark else name


def dictionary_text(attributes: Iterable[tuple[str, str]], limit: int | None = None) -> str:
    entries = []
    for name, value in attributes:
        name = name if _BARE_NAME.fullmatch(name) else quote(name)
        if limit and len(value) > limit:
            value = f"{value[: limit - 60]}…{value[-59:]}"
        entries.append(name if value == "unit" else f"{name} = {value}")
    return "{" + ", ".join(entries) + "}"
