"""Which memory each value may refer to, through views, casts, block arguments and unknown ops."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from irviz.graph.control import branch_handovers, exits, last_op, region_handovers
from irviz.graph.effects import allocates, is_access, is_buffer, may_hold_buffer
from irviz.graph.ops import entry_arguments
from irviz.ir import Module, Op, Value, traits
from irviz.ir.symbols import callee, is_symbol, is_symbol_table, referenced_symbols
from irviz.progress import Progress


class Buffer(NamedTuple):
    """Memory, by where it first appears in a function."""

    kind: Literal["local", "argument", "global", "unknown"]
    """A constant global is `local` too, since nothing else can write it."""
    key: int | str
    """A value's id, or a symbol."""


Buffers = frozenset[Buffer]
ELSEWHERE = Buffer("unknown", 0)
"""What an op may reach without being given it."""


class Alias(NamedTuple):
    """One value may refer to the memory of another."""

    source: int
    target: int
    kind: Literal["whole", "part", "maybe"]
    """With `maybe`, the target can also be something else, or the source of an earlier iteration."""


class PointsTo(NamedTuple):
    buffers: dict[int, Buffers]
    """All that each value may refer to."""
    whole: dict[int, Buffer]
    """The values that surely are all of one buffer."""
    unsure: set[Buffer]
    """An allocation that is handed on may outlive the next one that its op makes."""


class Symbols:
    """Finds definitions without reading a module's thousands of weights for each."""

    def __init__(self) -> None:
        self._tables: dict[int, tuple[int, dict[str | None, int]]] = {}

    def definition(self, module: Module, op: Op) -> Op | None:
        """Of the first symbol that the op refers to. A table of another step serves while it is right."""
        paths = referenced_symbols(op)
        if not paths or len(paths[0]) != 1:
            return callee(module, op)
        name = paths[0][0]
        for scope in filter(is_symbol_table, module.ancestors(op)):
            step, table = self._tables.get(scope.id, (-1, {}))
            found = module.find_op(table[name]) if name in table else None
            if not (found and found.symbol == name) and step != module.step:
                table = {child.symbol: child.id for child in module.children(scope)}
                self._tables[scope.id] = module.step, table
                found = module.find_op(table[name]) if name in table else None
            if found and found.symbol == name:
                return found
        return None

    def global_of(self, module: Module, op: Op) -> Buffer | None:
        if op.name not in traits.GLOBAL or not (paths := referenced_symbols(op)):
            return None
        target = self.definition(module, op)
        return Buffer("local" if target and is_constant(target) else "global", "::".join(paths[0]))


def is_constant(definition: Op) -> bool:
    words = definition.text[0].partition("@")[0].split() if definition.text else []
    return "constant" in words or definition.attribute("constant") not in (None, "false")


def scope_of(module: Module, op: Op) -> Op:
    """The nearest symbol around an op, usually its function; else the root."""
    return next(filter(is_symbol, module.ancestors(op)), module.root)


def ops_of_scope(module: Module, scope: Op) -> Iterator[Op]:
    """In source order, without what is in the symbols that it holds."""
    return module.descendants(scope, lambda op: not is_symbol(op))


def points_to(
    module: Module, arguments: Iterable[Value], ops: Sequence[Op], symbols: Symbols, progress: Progress
) -> PointsTo:
    """For a function's arguments, and the values of these ops."""
    starts = [(value.id, Buffer("argument", value.id)) for value in arguments if is_buffer(value.type)]
    starts += (each for op in progress.checking(ops) for each in _origins(module, op, symbols))
    buffers = {value: frozenset([buffer]) for value, buffer in starts}
    whole, unsure = {value: buffer for value, buffer in starts if buffer.kind != "unknown"}, set[Buffer]()
    onward: dict[int, list[Alias]] = {}
    for op in progress.checking(ops if starts else ()):
        for alias in _aliases(module, op):
            onward.setdefault(alias.source, []).append(alias)
    pending = list(reversed(buffers))
    while pending:
        for source, target, kind in onward.get(pending.pop(), ()):
            if kind == "maybe":
                unsure |= buffers[source]
            elif kind == "whole" and source in whole:
                whole.setdefault(target, whole[source])
            if not buffers[source] <= (known := buffers.get(target, frozenset())):
                buffers[target] = known | buffers[source]
                pending.append(target)
    return PointsTo(buffers, whole, unsure)


def _aliases(module: Module, op: Op) -> Iterator[Alias]:
    """Those that an op makes, with its regions' terminators."""
    name = op.name
    if op.successors:
        yield from (Alias(each.value, each.target.id, "maybe") for each in branch_handovers(module, op))
    if name in traits.VIEW:
        is_whole = name in traits.WHOLE_VIEW
        sources = op.operands[:1] if is_whole else op.operands
        for result in op.results:
            if is_whole or may_hold_buffer(result.type) or name == traits.CONVERSION_CAST:
                yield from (Alias(value, result.id, "whole" if is_whole else "part") for value in sources)
    elif (handovers := region_handovers(module, op) if op.regions else None) is not None:
        yield from (Alias(each.value, each.target.id, "maybe") for each in handovers)
    elif not (is_symbol(op) or allocates(module, op) or name in traits.NO_ACCESS or is_access(op)):
        targets = [
            value.id for value in (*op.results, *entry_arguments(module, op)) if may_hold_buffer(value.type)
        ]
        givers = [op, *exits(module, op.blocks)] if targets else []
        yield from (Alias(value, id, "maybe") for each in givers for value in each.operands for id in targets)


def _origins(module: Module, op: Op, symbols: Symbols) -> Iterator[tuple[int, Buffer]]:
    """The values of an op that may refer to memory which none of its operands does."""
    name = op.name
    if allocates(module, op):
        yield from ((value.id, Buffer("local", value.id)) for value in op.results[:1])
    elif name in traits.VIEW:
        # A buffer may be made of a tensor, or of the parts of a descriptor.
        gives_buffer = any(is_buffer(value.type) for value in op.results)
        if gives_buffer and not any(map(is_buffer, module.operand_types(op))):
            for value in op.operands[:1]:
                yield value, Buffer("local" if name in traits.WHOLE_VIEW else "unknown", value)
    elif buffers := [
        value.id for value in (*op.results, *entry_arguments(module, op)) if is_buffer(value.type)
    ]:
        if not is_access(op) and (found := symbols.global_of(module, op)):
            yield from ((id, found) for id in buffers)
        elif (op.operands or name not in traits.LEAF) and region_handovers(module, op) is None:
            yield from ((id, Buffer("unknown", id)) for id in buffers)


def sharing(module: Module, values: Iterable[int], seen: set[int]) -> tuple[set[int], list[Op]]:
    """The values that these may share memory with, and the ops that define, pass on or use those.

    It costs what it finds, and notes in `seen` what it read, as a `StepUnion` does.
    """
    ops: dict[int, Op] = {}
    linked: dict[int, list[int]] = {}
    found, pending = set(values), list(values)
    while pending:
        value = module.find_value(id := pending.pop())
        seen.update((id, -id))
        for op in _ops_at(module, value) if value else ():
            if op.id not in ops:
                ops[op.id] = op
                seen.update([op.id, op.parent], *op.regions)
                for source, target, kind in _aliases(module, op):
                    if kind == "whole" or all(_may_refer(module, each) for each in (source, target)):
                        linked.setdefault(source, []).append(target)
                        linked.setdefault(target, []).append(source)
                        pending += [each for each in (source, target) if each in found and each != id]
        fresh = set(linked.pop(id, ())) - found
        found |= fresh
        pending += fresh
    return found, list(ops.values())


def _may_refer(module: Module, id: int) -> bool:
    value = module.find_value(id)
    owner = module.find_op(value.owner) if value else None
    return value is not None and (may_hold_buffer(value.type) or bool(owner and owner.name in traits.VIEW))


def _ops_at(module: Module, value: Value) -> Iterator[Op]:
    if block := module.find_block(value.owner):
        yield (holder := module.op(block.parent))
        for region in holder.regions:
            if block.id in region[1:]:
                yield from filter(None, (last_op(module, id) for id in region))
    else:
        yield module.op(value.owner)
    for user in module.iter_users(value.id):
        yield user
        if not module.history.link(user.id, module.step):
            yield from filter(None, [module.parent_op(user)])
