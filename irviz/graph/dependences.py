"""What depends on what in a whole module: through values, memory, control flow and calls."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from irviz.graph.buffers import Symbols
from irviz.graph.control import (
    Handover,
    branch_handovers,
    exits,
    is_terminator,
    region_handovers,
    shared_writes,
)
from irviz.graph.memory import Memory, is_outside, loaded, memories
from irviz.graph.ops import defined_by, entry_arguments
from irviz.ir import Module, Op, Value, traits
from irviz.ir.symbols import is_symbol
from irviz.progress import Progress

Point = int | tuple[int, int] | tuple[int, int, int]
"""A value; a block, for whether it runs; or an op, for what it does. A pair is an op and an operand that it
hands on, or its `_START`. A triple is a set of writes. These keep a loop's carried values apart."""
_START = -1
"""All that an op with regions, a branch or a call needs before it hands anything on."""


def _returned(op: Op, slot: int) -> Point:
    """One value that a function returns. The return as a whole depends on all of them."""
    return op.id, _START - 1 - slot


class Slice(set[int]):
    """The ids of some ops."""

    arguments: Sequence[Value] = ()
    """The block arguments through which it passes, or from which it comes."""


class _Edges:
    def __init__(self) -> None:
        self.forward: defaultdict[Point, list[Point]] = defaultdict(list)
        self.backward: defaultdict[Point, list[Point]] = defaultdict(list)

    def add(self, sources: Iterable[Point], target: Point) -> None:
        for source in filter(None, sources):
            self.forward[source].append(target)
            self.backward[target].append(source)


class Dependences:
    def __init__(self, module: Module, progress: Progress | None = None) -> None:
        module = loaded(module, progress)
        self._module, self._progress, self._symbols = module, progress or Progress(), Symbols()
        self._within, self._entering, self._leaving = _Edges(), _Edges(), _Edges()
        """Inside a function; from a call into its callee; and back."""
        self._ops: dict[int, Op] = {}
        self._handed: defaultdict[int, set[int]] = defaultdict(set)
        """The operands that each op hands on."""
        self._holders: dict[int, int] = {}
        """The op with regions that gives each value."""
        self._calls: defaultdict[int, list[Op]] = defaultdict(list)
        for op in self._progress.checking(module.walk()):
            self._ops[op.id] = op
            self._add_op(op)
        for scope, memory in memories(module, module.root, self._symbols, self._progress):
            self._add_memory(scope, memory)

    def upstream(self, op: int) -> set[Point]:
        return self._reach(op, self._within.backward, self._entering.backward, self._leaving.backward)

    def downstream(self, op: int) -> set[Point]:
        return self._reach(op, self._within.forward, self._leaving.forward, self._entering.forward)

    def slice(self, points: Iterable[Point], asked: Iterable[int]) -> Slice:
        """The ops of these points, and the loops around them. The body of a `linalg.generic` goes with it."""
        module = self._module
        ends = list(filter(None, (self._ops.get(id) or module.defining_op(id) for id in asked)))
        around = [{each.id for each in module.ancestors(op)} for op in ends]
        opened, common = set[int]().union(*around), set.intersection(*around) if around else set()
        ids = {point if isinstance(point, int) else point[0] * (len(point) == 2) for point in points}
        inside = {op.id for op in ends} | {id for id in opened - common if not is_symbol(self._ops[id])}
        ids.update([self._holders[id] for id in ids & self._holders.keys()])
        for id in ids & self._ops.keys():
            while id not in inside and (op := self._ops[id]).parent and not is_symbol(op):
                inside.add(id)
                if (id := module.block(op.parent).parent) in common:
                    break
        hidden: set[int] = set()
        for op in self._ops.values():  # in source order, so a holder comes first
            if op.parent in hidden:
                inside.discard(op.id)
            if op.parent in hidden or (op.name in traits.STARTS_FOLDED and op.id not in opened):
                hidden.update(op.blocks)
        found = Slice(inside)
        values = filter(None, map(module.find_value, sorted(ids - self._ops.keys())))
        found.arguments = [
            value for value in values if value.owner not in self._ops and value.owner not in hidden
        ]
        return found

    def _reach(self, id: int, *ways: dict[Point, list[Point]]) -> set[Point]:
        """Out to callers first, then into callees, so that one call of a function doesn't lead to another."""
        within, to_callers, to_callees = ways
        found: set[Point] = {id}
        for op in self._module.walk(self._ops[id]) if id in self._ops else ():
            found.update([op.id, (op.id, _START)], ((op.id, slot) for slot in self._handed.get(op.id, ())))
            found.update(value.id for value in defined_by(self._module, op))
        for crossing in (to_callers, to_callees):
            pending = list(found)
            while pending:
                self._progress.check()
                point = pending.pop()
                for each in chain(within.get(point, ()), crossing.get(point, ())):
                    if each not in found:
                        found.add(each)
                        pending.append(each)
        return found

    def _start(self, op: Op) -> Point:
        return (op.id, _START) if op.regions or op.id in self._handed else op.id

    def _add_op(self, op: Op) -> None:
        """An op is added before those in its regions, and so tells them what they hand on."""
        module, add = self._module, self._within.add
        if is_symbol(op) or not op.parent:
            return
        if op.successors:
            self._hand_over(branch_handovers(module, op))
        if op.regions:
            self._add_regions(op)
        elif op.name in traits.CALL and (callee := self._symbols.definition(module, op)) and callee.blocks:
            self._add_call(op, callee)
        start, handed = self._start(op), self._handed.get(op.id, ())
        add([op.parent, *(value for slot, value in enumerate(op.operands) if slot not in handed)], start)
        if start != op.id and not op.regions:
            add([start], op.id)
        for slot in handed:
            add([start, op.operands[slot]], (op.id, slot))
        for target in chain((value.id for value in op.results), op.successors):
            add([op.id], target)

    def _hand_over(self, handovers: Iterable[Handover]) -> None:
        for op, slot, target in handovers:
            self._handed[op.id].add(slot)
            self._within.add([(op.id, slot)], target.id)

    def _add_regions(self, op: Op) -> None:
        module, add, start = self._module, self._within.add, (op.id, _START)
        self._holders.update((value.id, op.id) for value in op.results)
        arguments, ends = [value.id for value in entry_arguments(module, op)], exits(module, op.blocks)
        for target in (op.id, *arguments, *(region[0] for region in op.regions if region)):
            add([start], target)
        if (handovers := region_handovers(module, op)) is None:
            yields = [end.id for end in ends]
            for target in [op.id] + arguments * (op.name not in traits.STARTS_FOLDED):
                add(yields, target)
            return
        self._hand_over(handovers)
        for write, result in shared_writes(module, op):
            add([write.id], result.id)
        for end in ends:
            if end.regions and end.operands:  # the reductions of a parallel loop
                for slot, (reduction, result) in enumerate(zip(end.regions, op.results, strict=False)):
                    add([each.id for each in exits(module, reduction)], result.id)
                    for value in module.block(reduction[0]).arguments if reduction else ():
                        add([(end.id, slot)], value.id)
            elif is_terminator(end) and len(end.operands) > len(self._handed.get(end.id, ())):
                # The others say whether to go round again.
                add([self._start(end)], start)

    def _add_call(self, call: Op, callee: Op) -> None:
        """The call itself stands for its callee's body: each of its results depends on all that it takes."""
        module = self._module
        self._calls[callee.id].append(call)
        slots = self._handed[call.id] = set(range(len(call.operands)))
        self._within.add([(call.id, slot) for slot in sorted(slots)], call.id)
        arguments = module.blocks_of(callee)[0].arguments
        for slot, argument in zip(reversed(range(len(slots))), reversed(arguments), strict=False):
            self._entering.add([(call.id, slot)], argument.id)
        for end in exits(module, callee.regions[0] or callee.regions[-1]):
            for slot, (value, result) in enumerate(zip(end.operands, call.results, strict=False)):
                if (returned := _returned(end, slot)) not in self._within.backward:
                    self._within.add([value, end.parent], returned)
                self._leaving.add([returned], result.id)

    def _add_memory(self, scope: Op, memory: Memory) -> None:
        add = self._within.add
        last: dict[object, int] = {}
        for read in self._progress.checking(memory.reads):
            op, mask = self._ops[read.op], read.same | read.overlapping
            if not mask:
                continue
            if (writes := (scope.id, mask, 0)) not in self._within.backward:
                # A buffer's writes mostly add up, so each set is kept as the last one and what is new.
                earlier = 0 if last.get(read.buffers, 0) & ~mask else last.get(read.buffers, 0)
                add([*memory.writers(mask & ~earlier), *[(scope.id, earlier, 0)] * bool(earlier)], writes)
                last[read.buffers] = mask
            returned = [_returned(op, slot) for slot, id in enumerate(op.operands) if id == read.value]
            for target in [self._start(op), *filter(self._within.backward.__contains__, returned)]:
                add([writes], target)
        for call in self._calls.get(scope.id, ()):
            self._leaving.add([id for id, buffers in memory.writes if is_outside(buffers)], call.id)
            for read in memory.reads:
                if is_outside(read.buffers):
                    self._entering.add([(call.id, _START)], self._start(self._ops[read.op]))
