"""Which writes each read of a buffer may see: reaching definitions, over a function's loops and branches.

It errs on one side only. A buffer is taken as a whole, so indices and the bounds of views are not compared,
and a write hides earlier ones only if it surely replaces every element.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from heapq import heappop, heappush
from itertools import chain, takewhile
from operator import attrgetter, or_
from typing import NamedTuple

from irviz.graph.buffers import (
    ELSEWHERE,
    Buffer,
    Symbols,
    flows,
    is_constant,
    ops_of_scope,
    origins,
    scope_of,
    sharing,
)
from irviz.graph.control import is_control_flow, is_terminator, last_op, region_handovers
from irviz.graph.effects import Effects, effects, is_access, is_buffer, taken_buffers
from irviz.ir import Module, Op, State, Value, traits
from irviz.ir.symbols import is_symbol
from irviz.progress import Progress

Buffers = frozenset[Buffer]
_Part = tuple[Sequence[Value], Iterable[Op]]
"""Some of a function's arguments and ops."""


class Read(NamedTuple):
    """Sets of writes are bit masks over `Memory.writes`: unrolled code has millions of pairs."""

    op: int
    value: int
    """The operand that it reads; 0 for memory that it reaches by other means."""
    buffers: Buffers
    same: int
    """The writes to the same buffer that it may see."""
    overlapping: int
    """Those that it sees only if two buffers overlap, as a function's arguments may."""


class Dependence(NamedTuple):
    write: int
    read: int
    value: int
    needs_overlap: bool


class Memory(NamedTuple):
    """The reads and writes of one function. A call stands for those of its callee."""

    writes: list[tuple[int, Buffers]]
    reads: list[Read]

    def writers(self, mask: int) -> Iterator[int]:
        while mask:
            yield self.writes[(mask & -mask).bit_length() - 1][0]
            mask &= mask - 1


def is_outside(buffers: Buffers) -> bool:
    """May the function's caller have it too?"""
    return any(buffer.kind != "local" for buffer in buffers)


def loaded(module: Module, progress: Progress | None = None) -> Module:
    """For work that reads all of a model several times, which a store's cache is too small for."""
    return module if isinstance(module.history, State) else Module(State.of(module, progress))


def memories(module: Module, top: Op, symbols: Symbols, progress: Progress) -> Iterator[tuple[Op, Memory]]:
    """Of an op's function, or of each function in it."""
    pending = [top if is_symbol(top) or not top.parent else scope_of(module, top)]
    while pending:
        yield (scope := pending.pop()), memory_of(module, scope, symbols, None, progress)
        pending += (op for op in ops_of_scope(module, scope) if op.regions and is_symbol(op))


def dependences(module: Module, top: Op) -> Iterator[Dependence]:
    """One for each write and each op that may read it, in the same functions as `memories`."""
    for _, memory in memories(loaded(module), top, Symbols(), Progress()):
        yield from _pairs(memory)


def may_access(module: Module, op: Op) -> bool:
    """If not, it surely has no dependences. This costs little."""
    variable = is_access(op) and Symbols().global_of(module, op)
    return bool(
        taken_buffers(module, op) or op.name in traits.CALL or (variable and variable.kind == "global")
    )


def dependences_at(module: Module, op: Op, progress: Progress | None = None) -> Iterator[Dependence]:
    """Those of `dependences` that have this op at an end. It reads the op's whole function."""
    writes, reads = memory_of(module, scope_of(module, op), Symbols(), None, progress)
    own = sum(1 << number for number, (id, _) in enumerate(writes) if id == op.id)
    reads = [
        read if read.op == op.id else read._replace(same=read.same & own, overlapping=read.overlapping & own)
        for read in reads
    ]
    return _pairs(Memory(writes, reads))


def _pairs(memory: Memory) -> Iterator[Dependence]:
    found: set[tuple[int, int]] = set()
    for needs_overlap in (False, True):
        for read in memory.reads:
            for write in memory.writers(read.overlapping if needs_overlap else read.same):
                if (write, read.op) not in found:
                    found.add((write, read.op))
                    yield Dependence(write, read.op, read.value, needs_overlap)


def memory_around(
    module: Module, buffers: list[int], symbols: Symbols, seen: set[int]
) -> tuple[set[int], Memory]:
    """Of only these buffers, with all the values that may refer to them. It costs what it finds.

    Overlaps are left out. `seen` gets the ids that the answer depends on.
    """
    values, ops = sharing(module, buffers, seen)
    ops = sorted((op for op in ops if op.parent and not is_symbol(op)), key=attrgetter("id"))
    if not ops:
        return values, Memory([], [])
    scope = scope_of(module, ops[0])
    variables = (symbols.global_of(module, each) for each in ops)
    if any(
        buffer and buffer.kind == "global" for buffer in variables
    ):  # only its name ties its uses together
        ops = list(ops_of_scope(module, scope))
        seen.update((each.id for each in ops), (each.parent for each in ops))
    for op in ops:  # the effects of these depend on what uses their arguments
        body = (
            symbols.definition(module, op)
            if op.name in traits.CALL
            else op
            if op.name in traits.STRUCTURED
            else None
        )
        for each in module.walk(body) if body else ():
            defined = chain(each.results, *(block.arguments for block in module.blocks_of(each)))
            seen.update([each.id], *each.regions, (-value.id for value in defined))
    for each in {each.parent: each for each in ops}.values():
        for holder in takewhile(lambda holder: holder.id != scope.id, module.ancestors(each)):
            seen.update([holder.id], *holder.regions)
    entries = [region[0] for region in scope.regions if region]
    # A model's function has hundreds of arguments, of which only these matter here.
    arguments = [
        value for value in map(module.find_value, sorted(values)) if value and value.owner in entries
    ]
    memory = memory_of(module, scope, symbols, (arguments, ops))
    reads = [read._replace(overlapping=0) for read in memory.reads if read.value in values]
    return values, Memory(memory.writes, reads)


def memory_of(
    module: Module,
    scope: Op,
    symbols: Symbols,
    part: _Part | None = None,
    progress: Progress | None = None,
) -> Memory:
    """Of a whole function, or of a part of it."""
    progress = progress or Progress()
    accesses = _Accesses(module, scope, symbols, part, progress)
    if not accesses.writes:
        reads = [Read(id, *each, 0, 0) for id, access in accesses.by_op.items() for each in access.reads]
        return Memory([], reads)
    runs = _ControlFlow(module, scope, accesses.by_op).runs
    reads = []
    for run, live in zip(runs, _reaching(runs, progress), strict=True):
        for access, is_sequential in run.accesses:
            for value, buffers in access.reads:
                same = live & accesses.writing(buffers)
                reads.append(
                    Read(access.op.id, value, buffers, same, live & accesses.overlapping(buffers) & ~same)
                )
            live = access.after(live, is_sequential)
    return Memory(accesses.writes, reads)


@dataclass
class _Access:
    op: Op
    reads: list[tuple[int, Buffers]] = field(default_factory=list)
    writes: int = 0
    overwrites: int = 0
    renews: int = 0
    """An allocation in a loop doesn't hold what was written to the last one."""

    def after(self, live: int, is_sequential: bool) -> int:
        """Between threads there is no order, so there a write hides nothing."""
        return live & ~(self.renews | (self.overwrites if is_sequential else 0)) | self.writes


class _Accesses:
    """What each op reads and writes."""

    def __init__(
        self,
        module: Module,
        scope: Op,
        symbols: Symbols,
        part: _Part | None,
        progress: Progress,
        enters_calls: bool = True,
    ) -> None:
        self._module, self._symbols, self._progress = module, symbols, progress
        self._enters_calls = enters_calls
        self.by_op: dict[int, _Access] = {}
        self.writes: list[tuple[int, Buffers]] = []
        self._buffers: dict[int, Buffers] = {}
        self._whole: dict[int, Buffer] = {}
        """The values that surely are all of one buffer."""
        self._unsure: set[Buffer] = set()
        """An allocation that is handed on may outlive the next one that its op makes."""
        self._escaped: set[Buffer] = set()
        self._writing: dict[Buffer, int] = {}
        self._writing_kind: dict[str, int] = {}
        self._callees: dict[int, _Accesses] = {}
        entries = [module.block(region[0]) for region in scope.regions if region]
        arguments, ops = part or (
            [value for block in entries for value in block.arguments],
            ops_of_scope(module, scope),
        )
        listed = [
            op
            for op in ops
            if not is_symbol(op) and (op.name not in traits.NO_ACCESS or op.name in traits.VIEW or op.regions)
        ]
        for value in arguments:
            if is_buffer(value.type):
                self._whole[value.id] = Buffer("argument", value.id)
                self._buffers[value.id] = frozenset([self._whole[value.id]])
        self._find_buffers(listed)
        self._find_accesses(scope, listed, is_complete=part is None)

    def writing(self, buffers: Buffers) -> int:
        return reduce(or_, (self._writing.get(buffer, 0) for buffer in buffers), 0)

    def overlapping(self, buffers: Buffers) -> int:
        kinds = {kind for buffer in buffers for kind in _MAY_OVERLAP[self._kind(buffer)]}
        return reduce(or_, (self._writing_kind.get(kind, 0) for kind in kinds), 0)

    def _kind(self, buffer: Buffer) -> str:
        return "escaped" if buffer.kind == "local" and buffer in self._escaped else buffer.kind

    def _find_buffers(self, ops: Sequence[Op]) -> None:
        module, buffers = self._module, self._buffers
        for op in self._progress.checking(ops):
            for value, buffer in origins(module, op, self._symbols):
                buffers[value] = frozenset([buffer])
                if buffer.kind != "unknown":
                    self._whole[value] = buffer
        if not buffers:
            return
        onward: dict[int, list[tuple[int, str]]] = {}
        for op in self._progress.checking(ops):
            for source, target, kind in flows(module, op):
                onward.setdefault(source, []).append((target, kind))
        pending = list(reversed(buffers))
        while pending:
            source = pending.pop()
            for target, how in onward.get(source, ()):
                if how == "maybe":
                    self._unsure |= buffers[source]
                elif how == "whole" and source in self._whole:
                    self._whole.setdefault(target, self._whole[source])
                if not buffers[source] <= (known := buffers.get(target, frozenset())):
                    buffers[target] = known | buffers[source]
                    pending.append(target)

    def _find_accesses(self, scope: Op, ops: Sequence[Op], is_complete: bool) -> None:
        module, buffers = self._module, self._buffers
        found: list[tuple[Op, Effects]] = []
        for op in self._progress.checking(ops):
            if taken := [
                value for value in op.operands if value in buffers and not _is_tensor(module, value)
            ]:
                found.append((op, self._effects(scope, op, taken)))
        stored = {buffer for _, each in found for value in each.stores for buffer in buffers[value]}
        self._escaped = stored.union(
            *(buffers[value] for _, e in found if not e.is_known for value in e.reads)
        )
        for op, each in found:
            for value in dict.fromkeys(each.reads):
                self._read(op, value, buffers[value])
            for value in dict.fromkeys(each.writes):
                self._write(op, buffers[value])
        if is_complete:
            self._add_unseen(ops, [op for op, each in found if stored and not each.is_known], bool(stored))

        alone: dict[Buffer, int] = {}
        for number, (_, written) in enumerate(self.writes):
            buffer = next(iter(written))
            is_one = buffer.kind != "local" or not (buffer in self._unsure or buffer in stored)
            if len(written) == 1 and is_one:
                alone[buffer] = alone.get(buffer, 0) | 1 << number
        for op, each in found:
            for value in filter(self._whole.__contains__, each.overwrites):
                self._access(op).overwrites |= alone.get(self._whole[value], 0)
        for op in ops:
            if op.name in traits.ALLOCATION and op.results and module.block(op.parent).parent != scope.id:
                self._access(op).renews = alone.get(Buffer("local", op.results[0].id), 0)

    def _effects(self, scope: Op, op: Op, taken: list[int]) -> Effects:
        module = self._module
        is_last = not (op.results or module.history.link(op.id, module.step))
        if is_last and op.name in traits.TERMINATOR and module.block(op.parent).parent == scope.id:
            return Effects(taken)  # the caller reads what is returned
        if op.successors or (is_last and is_terminator(op)):
            return effects(module, op, taken) if op.results else Effects()
        if op.regions and region_handovers(module, op) is not None:
            return Effects()
        if (callee := self._callee(op)) and len(arguments := callee[0]) == len(op.operands):
            return callee[1].through(dict(zip(arguments, op.operands, strict=True)), taken)
        return effects(module, op, taken)

    def through(self, given: dict[int, int], taken: list[int]) -> Effects:
        """This function's effects on the operands of a call. `given` has the operand for each argument."""
        read = {buffer for access in self.by_op.values() for _, buffers in access.reads for buffer in buffers}
        followed = {
            value: Buffer("argument", argument)
            for argument, value in given.items()
            if argument in self._buffers
        }
        lost = [value for value in taken if value not in followed or followed[value] in self._escaped]
        reads, writes = (
            [
                value
                for argument, value in given.items()
                if value in taken and Buffer("argument", argument) in each
            ]
            for each in (read, self._writing)
        )
        return Effects(reads + lost, writes + lost, is_known=not lost)

    def _callee(self, op: Op) -> "tuple[list[int], _Accesses] | None":
        """Its arguments and its accesses. The calls that it makes in turn are taken as unknown ops."""
        module = self._module
        target = self._enters_calls and op.name in traits.CALL and self._symbols.definition(module, op)
        if not target or not any(target.regions):
            return None
        if target.id not in self._callees:
            self._callees[target.id] = _Accesses(module, target, self._symbols, None, self._progress, False)
        return [value.id for value in module.blocks_of(target)[0].arguments], self._callees[target.id]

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
        read = (buffers for access in callee[1].by_op.values() for _, buffers in access.reads)
        return any(buffer.kind in ("global", "unknown") for buffer in chain(callee[1]._writing, *read))

    def _access(self, op: Op) -> _Access:
        return self.by_op.setdefault(op.id, _Access(op))

    def _read(self, op: Op, value: int, buffers: Buffers) -> None:
        self._access(op).reads.append((value, buffers))

    def _write(self, op: Op, buffers: Buffers) -> None:
        bit = 1 << len(self.writes)
        self.writes.append((op.id, buffers))
        self._access(op).writes |= bit
        for buffer in buffers:
            self._writing[buffer] = self._writing.get(buffer, 0) | bit
            kind = self._kind(buffer)
            self._writing_kind[kind] = self._writing_kind.get(kind, 0) | bit


_MAY_OVERLAP = {
    "local": (),
    "escaped": ("unknown",),
    "global": ("argument", "unknown"),
    "argument": ("argument", "global", "unknown"),
    "unknown": ("argument", "global", "unknown", "escaped"),
}


def _is_tensor(module: Module, id: int) -> bool:
    """One that a buffer was made of, or into, is still a value."""
    type = (value := module.find_value(id)) and value.type
    return bool(type and type.startswith("tensor<") and not is_buffer(type))


def _has_variables(module: Module, op: Op) -> bool:
    """Does a module around the op define a global that can be written?"""
    scopes = [each for each in module.ancestors(op) if not each.parent or each.name.endswith("module")]
    symbols = chain.from_iterable(map(module.children, scopes))
    return any(each.name in traits.GLOBAL and not is_constant(each) for each in symbols)


@dataclass(eq=False)
class _Run:
    """Accesses that follow each other with no branch between them."""

    number: int
    accesses: list[tuple[_Access, bool]] = field(default_factory=list)
    following: list["_Run"] = field(default_factory=list)


_Nested = Iterator["_Nested"]


class _ControlFlow:
    """The runs of a function in source order. Ops that hold no access are left out."""

    def __init__(self, module: Module, scope: Op, accesses: dict[int, _Access]) -> None:
        self._module, self._accesses = module, accesses
        self.runs: list[_Run] = []
        self._members: dict[int, dict[int, Op]] = {}
        for op in (access.op for access in accesses.values()):
            while op.id != scope.id and op.id not in (members := self._members.setdefault(op.parent, {})):
                members[op.id] = op
                op = module.parent_op(op) or scope
        pending = [self._regions(scope, self._start(), [], True)]
        while pending:  # each generator yields those of the ops nested in its own
            if inner := next(pending[-1], None):
                pending.append(inner)
            else:
                pending.pop()

    def _start(self, *before: _Run) -> _Run:
        self.runs.append(run := _Run(len(self.runs)))
        for each in before:
            each.following.append(run)
        return run

    def _regions(self, holder: Op, head: _Run, ends: list[_Run], is_sequential: bool) -> _Nested:
        """Adds to `ends` the runs after which control leaves the op's regions."""
        for region in holder.regions:
            starts, stops = {}, {}
            for block in region:
                run = starts[block] = self._start(*[head] * (block == region[0]))
                for op in self._module.in_order(self._members.get(block, {}).values()):
                    if not self._members.keys().isdisjoint(chain(*op.regions)):
                        name = op.name if is_control_flow(op) else ""
                        runs_once = name in traits.RUNS_ONCE or name in traits.CONDITIONAL
                        is_ordered = is_sequential and (runs_once or name in traits.SEQUENTIAL_LOOP)
                        entry, inner_ends = self._start(run), list[_Run]()
                        self._add(entry, op, False)
                        yield self._regions(op, entry, inner_ends, is_ordered)
                        for end in () if runs_once else inner_ends:
                            end.following.append(entry)
                        has_else = name in traits.CONDITIONAL and len(op.regions) > 1 and all(op.regions)
                        may_skip = not (has_else or name in traits.RUNS_ONCE)
                        run = self._start(*inner_ends, *[entry] * may_skip)
                    else:
                        self._add(run, op, is_sequential)
                stops[block] = run
            for block, run in stops.items():
                branch = last_op(self._module, block) if len(region) > 1 else None
                if targets := [starts[id] for id in (branch.successors if branch else ()) if id in starts]:
                    run.following += targets
                else:
                    ends.append(run)

    def _add(self, run: _Run, op: Op, is_sequential: bool) -> None:
        if op.id in self._accesses:
            run.accesses.append((self._accesses[op.id], is_sequential))


def _reaching(runs: Sequence[_Run], progress: Progress) -> list[int]:
    """For each run, the writes that may be live at its start."""
    live, pending = [0] * len(runs), list(range(len(runs)))
    waiting = set(pending)
    while pending:
        progress.check()
        waiting.remove(number := heappop(pending))
        after = live[number]
        for access, is_sequential in runs[number].accesses:
            after = access.after(after, is_sequential)
        for run in runs[number].following:
            if after & ~live[run.number]:
                live[run.number] |= after
                if run.number not in waiting:
                    waiting.add(run.number)
                    heappush(pending, run.number)
    return live
