"""Which writes may still hold when each access runs: reaching definitions, over loops and branches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush

from irviz.graph.accesses import Access
from irviz.graph.control import is_control_flow, last_op
from irviz.ir import Module, Op, traits
from irviz.progress import Progress


def reaching_writes(
    module: Module, scope: Op, accesses: dict[int, Access], progress: Progress
) -> Iterator[tuple[Access, int]]:
    """In source order, each with a mask of the writes."""
    runs = _ControlFlow(module, scope, accesses).runs
    for run, live in zip(runs, _live_at_starts(runs, progress), strict=True):
        for access, is_sequential in run.accesses:
            yield access, live
            live = access.after(live, is_sequential)


@dataclass(eq=False)
class _Run:
    """Accesses that follow each other with no branch between them."""

    number: int
    accesses: list[tuple[Access, bool]] = field(default_factory=list)
    following: list["_Run"] = field(default_factory=list)


_Nested = Iterator["_Nested"]


class _ControlFlow:
    """The runs of a function in source order. Ops that hold no access are left out."""

    def __init__(self, module: Module, scope: Op, accesses: dict[int, Access]) -> None:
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
                    if self._members.keys().isdisjoint(op.blocks):
                        self._add(run, op, is_sequential)
                        continue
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


def _live_at_starts(runs: Sequence[_Run], progress: Progress) -> list[int]:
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
