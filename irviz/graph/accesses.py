"""Which buffers each op of a function reads and writes. A call stands for what its callee does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from operator import or_

from irviz.graph.buffers import (
    ELSEWHERE,
    Buffer,
    Buffers,
    Symbols,
    is_constant,
    ops_of_scope,
    points_to,
)
from irviz.graph.control import is_terminator, region_handovers
from irviz.graph.effects import Effects, effects, is_access, is_buffer
from irviz.graph.ops import entry_arguments
from irviz.ir import Module, Op, Value, traits
from irviz.ir.symbols import is_symbol, is_symbol_table
from irviz.progress import Progress

Part = tuple[Sequence[Value], Iterable[Op]]
"""Some of a function's arguments and ops."""

_MAY_OVERLAP = {
    "local": (),
    "escaped": ("unknown",),
    "global": ("argument", "unknown"),
    "argument": ("argument", "global", "unknown"),
    "unknown": ("argument", "global", "unknown", "escaped"),
}


@dataclass
class Access:
    """The numbers are bit masks over the function's writes."""

    op: Op
    reads: list[tuple[int, Buffers]] = field(default_factory=list)
    writes: int = 0
    overwrites: int = 0
    renews: int = 0
    """An allocation in a loop doesn't hold what was written to the last one."""

    def after(self, live: int, is_sequential: bool) -> int:
        """Between threads there is no order, so there a write hides nothing."""
        return live & ~(self.renews | (self.overwrites if is_sequential else 0)) | self.writes


class Accesses:
    def __init__(
        self,
        module: Module,
        scope: Op,
        symbols: Symbols,
        part: Part | None,
        progress: Progress,
        enters_calls: bool = True,
    ) -> None:
        self._module, self._symbols, self._progress = module, symbols, progress
        self._enters_calls = enters_calls
        self.by_op: dict[int, Access] = {}
        self.writes: list[tuple[int, Buffers]] = []
        self._escaped: set[Buffer] = set()
        self._writing: defaultdict[Buffer, int] = defaultdict(int)
        self._writing_kind: defaultdict[str, int] = defaultdict(int)
        self._callees: dict[int, Accesses] = {}
        self._arguments, ops = part or (entry_arguments(module, scope), ops_of_scope(module, scope))
        listed = [
            op
            for op in ops
            if not is_symbol(op) and (op.name not in traits.NO_ACCESS or op.name in traits.VIEW or op.regions)
        ]
        self._points_to = points_to(module, self._arguments, listed, symbols, progress)
        self._find_accesses(scope, listed, is_complete=part is None)

    def writing(self, buffers: Buffers) -> int:
        return reduce(or_, (self._writing.get(buffer, 0) for buffer in buffers), 0)

    def overlapping(self, buffers: Buffers) -> int:
        kinds = {kind for buffer in buffers for kind in _MAY_OVERLAP[self._kind(buffer)]}
        return reduce(or_, (self._writing_kind.get(kind, 0) for kind in kinds), 0)

    def _kind(self, buffer: Buffer) -> str:
        return "escaped" if buffer.kind == "local" and buffer in self._escaped else buffer.kind

    def _find_accesses(self, scope: Op, ops: Sequence[Op], is_complete: bool) -> None:
        module, (buffers, whole, unsure) = self._module, self._points_to
        found: list[tuple[Op, Effects]] = []
        for op in self._progress.checking(ops):
            if taken := [each for each in op.operands if each in buffers and not _is_tensor(module, each)]:
                found.append((op, self._effects(scope, op, taken)))
        stored = {buffer for _, each in found for value in each.stores for buffer in buffers[value]}
        lost = (value for _, each in found if not each.is_known for value in each.reads)
        self._escaped = stored.union(*(buffers[value] for value in lost))
        for op, each in found:
            for value in dict.fromkeys(each.reads):
                self._read(op, value, buffers[value])
            for value in dict.fromkeys(each.writes):
                self._write(op, buffers[value])
        if is_complete:
            self._add_unseen(ops, [op for op, each in found if stored and not each.is_known], bool(stored))

        alone: defaultdict[Buffer, int] = defaultdict(int)
        """The writes that can only be to this buffer."""
        for number, (_, written) in enumerate(self.writes):
            buffer = next(iter(written))
            is_one = buffer.kind != "local" or not (buffer in unsure or buffer in stored)
            if len(written) == 1 and is_one:
                alone[buffer] |= 1 << number
        for op, each in found:
            for value in filter(whole.__contains__, each.overwrites):
                self._access(op).overwrites |= alone[whole[value]]
        for op in ops:
            if op.name in traits.ALLOCATION and op.results and module.block(op.parent).parent != scope.id:
                self._access(op).renews = alone[Buffer("local", op.results[0].id)]

    def _effects(self, scope: Op, op: Op, taken: list[int]) -> Effects:
        module = self._module
        is_last = not (op.results or module.history.link(op.id, module.step))
        if is_last and op.name in traits.TERMINATOR and module.block(op.parent).parent == scope.id:
            return Effects(taken)  # the caller reads what is returned
        if op.successors or (is_last and is_terminator(op)):
            return effects(module, op, taken) if op.results else Effects()
        if op.regions and region_handovers(module, op) is not None:
            return Effects()
        if (callee := self._callee(op)) and len(callee._arguments) == len(op.operands):
            return callee._effects_of_call(op, taken)
        return effects(module, op, taken)

    def _effects_of_call(self, call: Op, taken: list[int]) -> Effects:
        """Of a call to this function."""
        given = {
            Buffer("argument", each.id): value
            for each, value in zip(self._arguments, call.operands, strict=True)
        }
        followed = {value: buffer for buffer, value in given.items() if buffer.key in self._points_to.buffers}
        lost = [value for value in taken if value not in followed or followed[value] in self._escaped]
        reads, writes = (
            [value for buffer, value in given.items() if value in taken and buffer in accessed]
            for accessed in (self._read_buffers(), self._writing)
        )
        return Effects(reads + lost, writes + lost, is_known=not lost)

    def _read_buffers(self) -> set[Buffer]:
        return {buffer for access in self.by_op.values() for _, buffers in access.reads for buffer in buffers}

    def _callee(self, op: Op) -> "Accesses | None":
        """The calls that it makes in turn are taken as unknown ops."""
        module = self._module
        target = self._enters_calls and op.name in traits.CALL and self._symbols.definition(module, op)
        if not target or not any(target.regions):
            return None
        if target.id not in self._callees:
            self._callees[target.id] = Accesses(module, target, self._symbols, None, self._progress, False)
        return self._callees[target.id]

    def _add_unseen(self, ops: Sequence[Op], unknown: list[Op], has_stored: bool) -> None:
        """Accesses that no operand shows: to globals by name, and to whatever a callee can reach."""
        module, elsewhere = self._module, frozenset([ELSEWHERE])
        calls = [op for op in ops if op.name in traits.CALL]
        if calls and (has_stored or _has_variables(module, calls[0])):
            unknown = unknown + [op for op in calls if has_stored or self._reaches_globals(op)]
        for op in {op.id: op for op in unknown}.values():
            self._read(op, 0, elsewhere)
            self._write(op, elsewhere)
        for op in filter(is_access, ops):
            if buffer := self._symbols.global_of(module, op):
                if op.name in traits.READ:
                    self._read(op, 0, frozenset([buffer]))
                else:
                    self._write(op, frozenset([buffer]))

    def _reaches_globals(self, call: Op) -> bool:
        if not (callee := self._callee(call)):
            return True
        accessed = chain(callee._writing, callee._read_buffers())
        return any(buffer.kind in ("global", "unknown") for buffer in accessed)

    def _access(self, op: Op) -> Access:
        return self.by_op.setdefault(op.id, Access(op))

    def _read(self, op: Op, value: int, buffers: Buffers) -> None:
        self._access(op).reads.append((value, buffers))

    def _write(self, op: Op, buffers: Buffers) -> None:
        bit = 1 << len(self.writes)
        self.writes.append((op.id, buffers))
        self._access(op).writes |= bit
        for buffer in buffers:
            self._writing[buffer] |= bit
            self._writing_kind[self._kind(buffer)] |= bit


def _is_tensor(module: Module, id: int) -> bool:
    """One that a buffer was made of, or into, is still a value."""
    type = (value := module.find_value(id)) and value.type
    return bool(type and type.startswith("tensor<") and not is_buffer(type))


def _has_variables(module: Module, op: Op) -> bool:
    """Does a module around the op define a global that can be written?"""
    scopes = [each for each in module.ancestors(op) if is_symbol_table(each)]
    symbols = chain.from_iterable(map(module.children, scopes))
    return any(each.name in traits.GLOBAL and not is_constant(each) for each in symbols)
