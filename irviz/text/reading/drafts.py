"""Ops, blocks and values while they are being read, and turning them into records."""

from dataclasses import dataclass, field

from irviz.ir import Block, History, Op, Value
from irviz.progress import Progress
from irviz.text.reading.aliases import Aliases
from irviz.text.reading.conventions import infer_results
from irviz.text.reading.forms import Form
from irviz.text.reading.scanner import Statement

_NOT_READ = Form()
CHECK_EVERY = 1024
"""How many ops are handled between two looks at whether the user has cancelled."""


@dataclass(slots=True)
class OpDraft:
    id: int
    name: str
    parent: int
    offset: int
    line: int
    statement: Statement
    head_length: int
    """How much of the first piece is the results and the name."""
    results: range
    form: Form = field(default_factory=lambda: _NOT_READ)
    operands: list[int] = field(default_factory=list)
    regions: tuple[tuple[int, ...], ...] = ()
    successors: tuple[int, ...] = ()


@dataclass(slots=True)
class BlockDraft:
    id: int
    parent: int
    label: str = ""
    arguments: list[int] = field(default_factory=list)


class Drafts:
    """Everything read so far. Types are settled last, because a later use may be what gives one."""

    def __init__(self) -> None:
        self.ops: list[OpDraft] = []
        self.blocks: list[BlockDraft] = []
        self.links: dict[int, int] = {}
        self.names: list[str] = [""]
        """By id, for values; ops and blocks only hold their place."""
        self.types: dict[int, str | None] = {}
        self.starts_as: dict[int, list[tuple[int, int]]] = {}
        """By op: its regions' arguments, each with the value that it is first given."""

    def new_id(self, name: str = "") -> int:
        self.names.append(name)
        return len(self.names) - 1

    def new_values(self, names: list[str]) -> range:
        self.names += names
        return range(len(self.names) - len(names), len(self.names))

    def history(self, aliases: Aliases, resources: str, progress: Progress) -> History:
        self._take_types_from_uses()
        self._infer_types()
        names, type_of = self.names, self.types.get
        locations = {"": ""}
        ops = {}
        for count, op in enumerate(self.ops):
            if not count % CHECK_EVERY:
                progress.check()
            statement, form = op.statement, op.form
            if statement.location not in locations:
                locations[statement.location] = aliases.resolve_location(statement.location)
            ops[op.id] = Op(
                op.id,
                op.name,
                op.parent,
                tuple(op.operands),
                tuple([Value(id, names[id], type_of(id), op.id) for id in op.results]),
                form.properties,
                form.attributes,
                op.regions,
                op.successors,
                locations[statement.location],
                op.line,
                statement.column,
                tuple(statement.pieces),
            )
        blocks = {}
        for block in self.blocks:
            arguments = tuple([Value(id, names[id], type_of(id), block.id) for id in block.arguments])
            blocks[block.id] = Block(block.id, block.parent, arguments, block.label)
        return History(self.ops[0].id, ops, blocks, self.links, aliases.written, resources)

    def _take_types_from_uses(self) -> None:
        types = self.types
        for op in self.ops:
            for value, type in zip(op.operands, op.form.operand_types, strict=False):
                if value and not types.get(value):
                    types[value] = type

    def _infer_types(self) -> None:
        types = self.types
        for op in self.ops:
            for argument, first_value in self.starts_as.get(op.id, ()):
                types[argument] = types.get(argument) or types.get(first_value)
            if all(map(types.get, op.results)) or op.statement.broken or op.statement.generic:
                continue
            operands = tuple(map(types.get, op.operands))
            inferred = list(infer_results(op.name, op.form, operands, len(op.results)))
            for result, operand in op.form.tied_results:
                if result < len(inferred):
                    inferred[result] = operands[operand]
            for value, type in zip(op.results, inferred, strict=True):
                types[value] = types.get(value) or type
