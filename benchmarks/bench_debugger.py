"""The debugger's answers on 100,000 steps over 50,000 ops, against the time to store those steps.

The trace is made up. Cut short, it is the worst case for the search for loops, as no state repeats.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, pairwise

from benchmarks.harness import Corpus, Ratio
from irviz.analysis.op_counts import op_counts
from irviz.build.convergence import convergence_findings
from irviz.ir import Block, Delta, Op, State, Value
from irviz.store.database import Store
from irviz.store.writer import TraceWriter
from irviz.trace import Finding, PassRun, Source, Trace
from irviz.trace.lineage import Lineage

OPS, ROUNDS = 50_000, 2


def run(corpus: Corpus) -> Iterator[Ratio]:
    state, steps = _chain()
    first_op = steps[0][1]
    writer = TraceWriter(Store.temporary(), Trace(state, Source("chain", "")))
    writer.start(state)
    writer.passes.append(PassRun("rename", "", 0))

    def store() -> None:
        for delta, root in steps:
            writer.add_step(delta, "pattern", 0, "rename", root)
        writer.read()

    stored, trace = _cpu_seconds(store), writer.read()
    answers: dict[str, Callable[[], object]] = {
        "looking for loops": lambda: convergence_findings(trace),
        "all that an op became": lambda: Lineage(trace).descendants(first_op),
        "op counts by dialect": lambda: op_counts(trace, 400, 7),
    }
    for work, answer in answers.items():
        yield Ratio(work, _cpu_seconds(answer), "storing the steps", stored, 1)
    cut = replace(trace, findings=[Finding("limit", len(trace.steps), "stopped")])
    searching = _cpu_seconds(lambda: convergence_findings(cut))
    yield Ratio("looking for loops in a run that was cut short", searching, "storing the steps", stored, 2)


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _chain() -> tuple[State, list[tuple[Delta, int]]]:
    """Each op uses the one before it. Every round replaces each in turn by an op of another name."""
    ids = count(4, 2)

    def new_op(name: str, operand: int) -> Op:
        id = next(ids)
        return Op(id, name, 2, (operand,), (Value(id + 1, f"%{id}", "i32", id),))

    ops = [new_op("t.first", 3)]
    for _ in range(OPS + 1):
        ops.append(new_op("t.op", ops[-1].id + 1))
    ops[-1] = ops[-1].replace(results=())
    records = {op.id: op for op in (Op(1, "t.func", regions=((2,),)), *ops)}
    block = Block(2, 1, (Value(3, "%x", "i32", 2),))
    state = State(1, records, {2: block}, dict(pairwise([2, *(op.id for op in ops)])))
    steps = []
    for round in range(ROUNDS):
        for at in range(1, OPS + 1):
            old = ops[at]
            new = ops[at] = new_op(f"round{round}.op", old.operands[0])
            user = ops[at + 1] = ops[at + 1].replace(operands=(new.id + 1,))
            links = {ops[at - 1].id: new.id, new.id: user.id, old.id: None}
            steps.append((Delta({old.id: None, new.id: new, user.id: user}, {}, links), old.id))
    return state, steps
