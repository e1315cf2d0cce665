"""Which writes each read of a buffer may see.

It errs on one side only. A buffer is taken as a whole, so indices and the bounds of views are not compared,
and a write hides earlier ones only if it surely replaces every element.
"""

from collections.abc import Container, Iterator
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from irviz.graph.accesses import Accesses, Part
from irviz.graph.buffers import (
    Buffers,
    Symbols,
    ops_of_scope,
    scope_of,
    sharing,
)
from irviz.graph.effects import is_access, taken_buffers
from irviz.graph.ops import defined_by
from irviz.graph.reaching_writes import reaching_writes
from irviz.ir import Module, Op, State, traits
from irviz.ir.symbols import is_symbol
from irviz.progress import Progress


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

    def mask_of(self, ops: Container[int]) -> int:
        """The writes that these ops make."""
        return sum(1 << number for number, (id, _) in enumerate(self.writes) if id in ops)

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
    memory = memory_of(module, scope_of(module, op), Symbols(), None, progress)
    own = memory.mask_of([op.id])
    reads = [
        read if read.op == op.id else read._replace(same=read.same & own, overlapping=read.overlapping & own)
        for read in memory.reads
    ]
    return _pairs(memory._replace(reads=reads))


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
    variables = filter(None, (symbols.global_of(module, each) for each in ops))
    if any(each.kind == "global" for each in variables):  # only its name ties its uses together
        ops = list(ops_of_scope(module, scope))
        seen.update((each.id for each in ops), (each.parent for each in ops))
    for op in ops:  # the effects of these depend on what uses their arguments
        body = symbols.definition(module, op) if op.name in traits.CALL else None
        for each in module.walk(body or op) if body or op.name in traits.STRUCTURED else ():
            seen.update([each.id], each.blocks, (-value.id for value in defined_by(module, each)))
    for each in {each.parent: each for each in ops}.values():
        for holder in takewhile(lambda holder: holder.id != scope.id, module.ancestors(each)):
            seen.update([holder.id], *holder.regions)
    entries = [region[0] for region in scope.regions if region]
    # A model's function has hundreds of arguments, of which only these matter here.
    arguments = [each for each in map(module.find_value, sorted(values)) if each and each.owner in entries]
    memory = memory_of(module, scope, symbols, (arguments, ops))
    reads = [read._replace(overlapping=0) for read in memory.reads if read.value in values]
    return values, Memory(memory.writes, reads)


def memory_of(
    module: Module, scope: Op, symbols: Symbols, part: Part | None = None, progress: Progress | None = None
) -> Memory:
    """Of a whole function, or of a part of it."""
    progress = progress or Progress()
    accesses = Accesses(module, scope, symbols, part, progress)
    if not accesses.writes:
        reads = [Read(id, *each, 0, 0) for id, access in accesses.by_op.items() for each in access.reads]
        return Memory([], reads)
    reads = []
    for access, live in reaching_writes(module, scope, accesses.by_op, progress):
        for value, buffers in access.reads:
            same = live & accesses.writing(buffers)
            reads.append(
                Read(access.op.id, value, buffers, same, live & accesses.overlapping(buffers) & ~same)
            )
    return Memory(accesses.writes, reads)
