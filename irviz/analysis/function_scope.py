"""Keeping an answer to one function. No name means the whole module."""

from collections.abc import Iterator
from itertools import chain

from irviz.ir import Module, Op
from irviz.ir.symbols import functions
from irviz.trace import Attempt, Step, StepSummary, Trace


def ops_in(module: Module, function: str | None) -> Iterator[Op]:
    """Of every function so named, since nested modules may each have one. If none is, of the module."""
    named = [op for op in functions(module) if op.symbol == function] if function else []
    return (op for top in named or [module.root] for op in module.walk(top))


def is_within(module: Module, id: int, function: str | None) -> bool:
    """Whether this op is the function, or is inside it."""
    if not function:
        return True
    op = module.find_op(id)
    return op is not None and any(each.symbol == function for each in (op, *module.ancestors(op)))


def ever_within(trace: Trace, id: int, function: str | None) -> bool:
    """Whether the op is in the function at any step. Inlining can move it there."""
    steps = (0, *trace.history.op_steps(id))
    return any(is_within(trace.at(step), id, function) for step in steps)


def steps_in(trace: Trace, function: str | None) -> Iterator[StepSummary]:
    """The steps that matched or changed something in the function."""
    steps = trace.steps.summaries()
    return (step for step in steps if not function or _touches(trace, trace.step(step.number), function))


def attempts_in(trace: Trace, function: str | None) -> Iterator[Attempt]:
    """An op that a rollback undid is in no step, so an attempt on it goes with the attempt before."""
    inside = True
    for attempt in trace.attempts:
        if function and (module := trace.at(attempt.after_step)).find_op(attempt.op):
            inside = is_within(module, attempt.op, function)
        if inside:
            yield attempt


def _touches(trace: Trace, step: Step, function: str) -> bool:
    modules = trace.at(step.number - 1), trace.at(step.number)
    ids = chain((step.root,), *step.changes)
    return any(is_within(module, id, function) for id in ids for module in modules)
