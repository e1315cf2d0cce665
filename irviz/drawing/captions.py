"""The words on cards and chips, in both views."""

import re
from collections.abc import Sequence
from itertools import islice
from textwrap import wrap
from typing import NamedTuple, TypeVar

from irviz.drawing.value_grids import Grid
from irviz.graph.control import region_handovers
from irviz.graph.effects import effects, taken_buffers, viewed_buffer
from irviz.graph.marks import Role
from irviz.graph.union import ALWAYS
from irviz.ir import Module, Op, Value, traits
from irviz.ir.records import Record
from irviz.tensors.computations import computation
from irviz.tensors.encodings import encoding_name, encoding_number, type_label
from irviz.tensors.loop_bounds import loop_ranges
from irviz.tensors.notes import known_notes, node_notes
from irviz.tensors.op_kinds import Kind
from irviz.tensors.shapes import parse_shape
from irviz.text.wording import elide

LONGEST_TITLE = 44
LONGEST_NOTE = 40
LONGEST_WHOLE_NOTE = 1000
LONGEST_NAME = 18
LONGEST_CHIP = 20
MOST_RESULTS = 6

T = TypeVar("T")


class Encoding(NamedTuple):
    """A type's encoding, or its layout and memory space."""

    number: int
    name: str


class Face(Record, frozen=True):
    """What a node says during some steps."""

    step_mask: int
    prefix: str
    """The dialect and its dot, which is written lighter than the title."""
    title: str
    notes: tuple[str, ...] = ()
    results: tuple[tuple[str, str], ...] = ()
    """The name and the short type of each result."""
    type: str | None = None
    """Of the first result, to colour it by."""
    encoding: Encoding | None = None
    kind: Kind = "control"
    from_afar: str = ""
    """What to call it when there is no room for notes, if not its title."""
    grids: tuple[Grid, ...] = ()
    """What each result holds. A face with no results, such as an argument's, has one for its title."""

    @property
    def dialect(self) -> str:
        return self.prefix[:-1]


class Chip(Record, frozen=True):
    """An operand that is named where it is used, instead of being wired there."""

    step_mask: int
    text: str
    shape: str = ""
    op: int = 0
    """The op that defines it, if one does."""
    dialect: str = ""
    type: str | None = None
    is_leaf: bool = False
    """It stands for the whole op. Any other chip refers to a value that is drawn elsewhere."""
    encoding: Encoding | None = None
    kind: Kind = "constant"
    value: int = 0
    """0 for a write, or for an undefined operand."""
    role: Role | None = None
    """In the rewrite view, what the step did to the op."""

    def numbered(self, operand: int) -> "Chip":
        """Inside a card, its place doesn't say which operand it is."""
        return self.replace(text=f"{operand}: {self.text}")


def value_face(module: Module, value: Value, mask: int = ALWAYS) -> Face:
    notes = (type_label(module, value.type),) if value.type else ()
    return Face(mask, "", value_name(value), notes, (), value.type, encoding_of(module, value.type))


def value_chip(module: Module, value: Value, op: Op | None, is_leaf: bool, mask: int = ALWAYS) -> Chip:
    """`op` defines the value, unless it is an argument."""
    text = leaf_text(module, op) if op and is_leaf else "↑ " + value_name(value)
    shape = type_label(module, value.type) if parse_shape(value.type) else ""
    id, dialect = (op.id, op.dialect) if op else (0, "")
    encoding = encoding_of(module, value.type)
    return Chip(mask, text, shape, id, dialect, value.type, is_leaf, encoding, value=value.id)


def encoding_of(module: Module, type: str | None) -> Encoding | None:
    number = encoding_number(module.history, type)
    return None if number is None else Encoding(number, encoding_name(module.history, type))


def block_title(label: str) -> str:
    return elide(label, LONGEST_NAME) or "entry"


def op_face(
    module: Module,
    op: Op,
    is_folded: bool,
    indices: Sequence[Value] = (),
    lines: int = 1,
    wires_carried: bool = False,
    mask: int = ALWAYS,
) -> Face:
    """A folded op sums up its body, and an open loop names its `indices`. A note may take so many `lines`."""
    dialect, dot, name = elide(op.name, LONGEST_TITLE).partition(".")
    prefix, title = (dialect + dot, name) if name else ("", dialect)
    notes = [tail_of(symbol, LONGEST_NOTE) for symbol in symbols(op)]
    for note in op_notes(module, op, is_folded, indices, wires_carried):
        notes += _wrapped(note, lines)
    type = op.results[0].type if op.results else None
    results = result_lines(module, op.results)
    encoding = encoding_of(module, type)
    return Face(mask, prefix, title, tuple(notes), results, type, encoding, *computation(module, op))


def _wrapped(note: str, lines: int) -> list[str]:
    if lines == 1 or len(note) <= LONGEST_NOTE:
        return [elide(note, LONGEST_NOTE)]
    # A count stays on the line of what it counts.
    wrapped = wrap(re.sub(r"(?<=\d) ", "\xa0", note), LONGEST_NOTE, max_lines=lines, placeholder=" …")
    return [line.replace("\xa0", " ") for line in wrapped]


def op_notes(
    module: Module, op: Op, is_folded: bool, indices: Sequence[Value] = (), wires_carried: bool = False
) -> list[str]:
    """What a card says under its title, before it is cut to fit.

    A loop lists what it carries, unless the picture `wires_carried` values.
    """
    ranges = loop_ranges(module, op) if op.regions else []
    notes = [] if ranges and op.dialect == "affine" else node_notes(module, op, LONGEST_WHOLE_NOTE)
    if is_folded and any(op.regions) and not (notes or symbols(op)):
        notes.append(", ".join(dict.fromkeys(_short_names(module, op))))
    notes += ranges or [", ".join(map(value_name, indices))]
    notes += () if wires_carried or not op.regions else _carried(module, op)
    notes.append(_buffers(module, op))
    if op.successors:
        targets = filter(None, map(module.find_block, op.successors))
        notes.append("→ " + ", ".join(block_title(block.label) for block in targets))
    return list(filter(None, notes))


def _carried(module: Module, op: Op) -> list[str]:
    """`%start → %sum → %next → %r`: the initial value, the argument, what is yielded, and the result."""
    handovers = (op.name in traits.LOOP and region_handovers(module, op)) or []
    lines = []
    for first in handovers:
        if first.op.id != op.id or first.target.owner != op.regions[0][0]:
            continue
        onward = [each for each in handovers if each.target == first.target and each is not first][:1]
        slots = {(each.op.id, each.slot) for each in (first, *onward)}
        targets = (each.target for each in handovers if (each.op.id, each.slot) in slots)
        result = next((target for target in targets if target.owner == op.id), None)
        initial, *yielded = (module.find_value(each.value) for each in (first, *onward))
        lines.append(" → ".join(map(value_name, filter(None, (initial, first.target, *yielded, result)))))
    shown = first_few(lines)
    return [*shown, f"and {len(lines) - len(shown)} more"] if len(shown) < len(lines) else lines


def first_few(rows: Sequence[T]) -> Sequence[T]:
    """As many as a card lists. If that isn't all, they leave a line to count the others."""
    return rows if len(rows) <= MOST_RESULTS else rows[: MOST_RESULTS - 1]


def _buffers(module: Module, op: Op) -> str:
    """The buffer that a load reads, or that a store, a copy or a structured op writes."""
    if op.name in traits.VIEW or op.name in traits.ALLOCATION or not (taken := taken_buffers(module, op)):
        return ""
    reads, writes, *_, is_known = effects(module, op, taken)
    names = [
        ", ".join(_buffer_name(module, value) for value in filter(None, map(module.find_value, each)))
        for each in (reads, writes)
    ]
    if not (is_known and any(names)):
        return ""
    return " → ".join(names) if op.name in traits.COPY else f"to {names[1]}" if writes else f"from {names[0]}"


def _buffer_name(module: Module, value: Value) -> str:
    """A view is named with what it is a view of."""
    base = viewed_buffer(module, value)
    return value_name(value) + (f" in {value_name(base)}" if base is not value else "")


def _short_names(module: Module, op: Op) -> list[str]:
    children = list(islice(module.children(op), LONGEST_NOTE + 1))
    names = [child.mnemonic for child in children if child.results or child.regions]
    return names + ["…"] * (len(children) > LONGEST_NOTE)


def result_lines(module: Module, values: Sequence[Value]) -> tuple[tuple[str, str], ...]:
    shown = first_few(values)
    lines = tuple((value_name(value), type_label(module, value.type)) for value in shown)
    return lines if shown is values else (*lines, (f"and {len(values) - len(shown)} more", ""))


def symbols(op: Op) -> list[str]:
    """The symbol that the op defines, or else the first that it refers to."""
    if op.symbol is not None:
        return ["@" + op.symbol]
    references = (value for _, value in op.properties + op.attributes if value.startswith("@"))
    return list(islice(references, 1))


def leaf_text(module: Module, op: Op) -> str:
    if op.operands:
        items = (leaf_text(module, each) if each else "?" for each in map(module.defining_op, op.operands))
        return elide(f"[{', '.join(items)}]", LONGEST_CHIP + 4)
    if names := symbols(op):
        return tail_of(names[0], LONGEST_CHIP)
    if notes := known_notes(module, op):
        return elide(notes[0], LONGEST_CHIP)
    return op.mnemonic if op.name in traits.PLACEHOLDER else value_name(op.results[0])


def typed(name: str, type: str | None) -> str:
    """In full, for a tooltip."""
    return f"{name} : {type}" if type else name


def value_name(value: Value) -> str:
    return tail_of(value.name, LONGEST_NAME)


def tail_of(name: str, limit: int) -> str:
    """Long names differ at their end: `%…norm2.weight`."""
    return name if len(name) <= limit else name[0] + "…" + name[2 - limit :]
