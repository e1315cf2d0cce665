"""Ops, blocks and values while they are being read, and turning them into records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from msgspec import Struct

from irviz.ir import Block, Op, State, Value
from irviz.progress import Progress
from irviz.text.aliases import Aliases
from irviz.text.reading.result_types import infer_results
from irviz.text.reading.scanner import Statement
from irviz.text.reading.templates import Template

CHECK_EVERY = 1024
"""How many ops are handled between two looks at whether the user has cancelled."""


class PartialOp(Struct, gc=False):
    """An `Op` whose types are not settled. Like an `Op`, it gives the garbage collector no work."""

    id: int
    name: str
    template: Template
    parent: int = 0
    offset: int = 0
    line: int = 0
    column: int = 0
    results: range = range(0)
    operands: Sequence[int] = ()
    regions: tuple[tuple[int, ...], ...] = ()
    successors: tuple[int, ...] = ()
    location: str = ""
    text: tuple[str, ...] = ()
    broken: bool = False


@dataclass(slots=True, kw_only=True)
class OpenOp(Statement):
    """An op while it is being scanned, which lasts until its last region ends."""

    op: PartialOp
    bare: bool = False
    """Whether the name is written without its dialect."""
    head_length: int = 0
    """How much of the first piece is the results and the name."""
    regions: list[tuple[int, ...]] = field(default_factory=list)

    def close(self) -> PartialOp:
        op = self.op
        op.text, op.regions = tuple(self.pieces), tuple(self.regions)
        op.location, op.broken = self.location, self.broken
        return op


@dataclass(slots=True)
class PartialBlock:
    id: int
    parent: int
    label: str = ""
    arguments: list[int] = field(default_factory=list)


class PartialModule:
    """Everything read so far. Types are settled last, because a later use may be what gives one."""

    def __init__(self) -> None:
        self.ops: list[PartialOp] = []
        self.blocks: list[PartialBlock] = []
        self.links: dict[int, int] = {}
        self.names: list[str] = [""]
        """By id. Only values have one; ops and blocks just hold their place."""
        self.first_values: dict[int, list[tuple[int, int]]] = {}
        """By op: its regions' arguments, each with the value that it starts as."""
        self._argument_types: dict[int, str | None] = {}

    def new_id(self, name: str = "") -> int:
        self.names.append(name)
        return len(self.names) - 1

    def new_value(self, name: str, type: str | None) -> int:
        self._argument_types[len(self.names)] = type
        return self.new_id(name)

    def history(self, aliases: Aliases, resources: str, progress: Progress) -> State:
        names, types = self.names, self._settle_types(progress)
        locations = {"": ""}
        ops = {}
        for op in self._each_op(progress):
            if op.location not in locations:
                locations[op.location] = aliases.resolve_location(op.location)
            id, template = op.id, op.template
            results = tuple([Value(value, names[value], types[value], id) for value in op.results])
            ops[id] = Op(
                id, op.name, op.parent, tuple(op.operands), results, template.properties, template.attributes,
                op.regions, op.successors, locations[op.location], op.line, op.column,
                op.text,
            )  # fmt: skip
        blocks = {}
        for block in self.blocks:
            arguments = tuple(
                [Value(value, names[value], types[value], block.id) for value in block.arguments]
            )
            blocks[block.id] = Block(block.id, block.parent, arguments, block.label)
        return State(self.ops[0].id, ops, blocks, self.links, aliases.written, resources)

    def _each_op(self, progress: Progress) -> Iterator[PartialOp]:
        def batch(start: int) -> list[PartialOp]:
            progress.check()
            return self.ops[start : start + CHECK_EVERY]

        return chain.from_iterable(map(batch, range(0, len(self.ops), CHECK_EVERY)))

    def _settle_types(self, progress: Progress) -> list[str | None]:
        """By id. A definition's own word counts most, then that of a use, then a convention."""
        types: list[str | None] = [None] * len(self.names)
        for value, type in self._argument_types.items():
            types[value] = type
        for op in self._each_op(progress):
            if stated := op.template.result_types:
                types[op.results.start : op.results.stop] = stated
        for op in self._each_op(progress):
            if op.template.operand_types:
                for value, type in zip(op.operands, op.template.operand_types, strict=True):
                    if value and not types[value]:
                        types[value] = type
        for op in self._each_op(progress):
            for argument, first_value in self.first_values.get(op.id, ()):
                types[argument] = types[argument] or types[first_value]
            if None in types[op.results.start : op.results.stop] and not (op.broken or op.template.generic):
                operands = tuple([types[value] for value in op.operands])
                inferred = infer_results(op.name, op.template, operands, len(op.results))
                for value, type in zip(op.results, inferred, strict=True):
                    types[value] = types[value] or type
        return types
