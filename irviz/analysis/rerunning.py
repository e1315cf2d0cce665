"""Recipes and inputs for another run: without a pattern or a step, from a step on, or cut down."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from irviz.engines.custom_syntax import print_step
from irviz.engines.verification import excuse, missing_verifier, verdict
from irviz.errors import IrvizError, UsageError
from irviz.ir import Module, Op, State
from irviz.ir.symbols import enclosing_function
from irviz.progress import Progress
from irviz.text.reader import read_module
from irviz.trace import PassRun, Recipe, Source, Step, Trace
from irviz.trace.paths import without_folders_in_locations
from irviz.trace.steps import Steps

_SYMBOL = re.compile(r'@(?:"([^"]*)"|([\w$.-]+))')


def can_veto(step: Step) -> bool:
    """Patterns and folds can be refused, but not the removal of dead code."""
    return step.kind in ("pattern", "fold") and not step.inferred


def last_valid_step(trace: Trace, step: int, progress: Progress | None = None) -> int:
    """This step, or the nearest before it whose IR verifies.

    With no verifier to ask, the nearest that ought to: the compiler that is given it will verify it.
    """
    for number in range(step, -1, -1):
        found = verdict(trace, number, progress)
        may_verify = found.outcome == "unknown" and missing_verifier(trace) and not excuse(trace, number)
        if found.outcome == "valid" or may_verify:
            return number
    raise IrvizError(f"no step up to this one passes the verifier: {found.reason}", trace.source.file)


def starting_point(trace: Trace, step: int, progress: Progress | None = None) -> tuple[int, Trace]:
    """The last valid step up to this one, and its IR as an input to record another recipe on."""
    step = last_valid_step(trace, step, progress)
    return step, as_input(print_step(trace, step)[0], f"{trace.source.file} after step {step}")


def as_input(text: str, name: str) -> Trace:
    history, problems = read_module(text)
    return Trace(history, Source(name, text), problems)


def own_recipe(trace: Trace, *, trusted: bool) -> Recipe:
    """What made the trace, for running it again. A saved trace's recipe needs the user's go-ahead."""
    if trace.command:
        advice = (
            "a recorded command can't be run again from here. Record it again with --skip or --disable; or "
            "write the IR before a pass with `irviz print --step N`, and give irviz that file and the pass"
        )
        raise UsageError(advice, trace.source.file)
    if trace.recipe is None:
        raise UsageError("this input doesn't say what was run; give -p or --patterns", trace.source.file)
    if trace.stored and not trusted:
        raise UsageError(
            "a saved trace's pipeline is not run unasked; name it with -p or --patterns", trace.source.file
        )
    return trace.recipe


def smallest_inputs(trace: Trace, start: int, step: int, ops: Iterable[int]) -> Iterator[str]:
    """From the IR after `start`: the functions that hold these ops of a later step, then the whole module."""
    module, later = trace.at(start), trace.at(step)
    touched = filter(None, map(later.find_op, ops))
    functions = {each.id for op in touched if (each := enclosing_function(later, op))}
    needed = [op for id in functions if (op := module.find_op(id))]
    if needed and _unlink_unneeded(state := State.of(module), needed):
        small = replace(trace, history=state, steps=Steps(), findings=[], spellings={}, verdicts={})
        text, verdict = print_step(small, 0)
        if verdict.outcome != "invalid":
            yield without_folders_in_locations(text)
    yield portable_text(trace, start)


def portable_text(trace: Trace, step: int) -> str:
    return without_folders_in_locations(print_step(trace, step)[0])


def _unlink_unneeded(state: State, needed: list[Op]) -> bool:
    """Take the symbols that nothing needed refers to out of a copy. Returns whether there were any."""
    module = Module(state)
    blocks = {op.parent for each in needed for op in (each, *module.ancestors(each))} - {0}
    kept = {op.id for each in needed for op in (each, *module.ancestors(each))}
    spare = {
        op.symbol: op for block in blocks for op in module.ops_in(block) if op.symbol and op.id not in kept
    }
    pending = list(needed)
    while pending:
        for op in module.walk(pending.pop()):
            for _, value in op.properties + op.attributes:
                names = (quoted or bare for quoted, bare in _SYMBOL.findall(value)) if "@" in value else ()
                pending += [spare.pop(name) for name in names if name in spare]
    dropped, links = {op.id for op in spare.values()}, state.links
    for block in blocks:
        order = [block, *(op.id for op in module.ops_in(block) if op.id not in dropped)]
        links.update(zip(order, [*order[1:], 0], strict=True))
    return bool(dropped)


def outermost_run(trace: Trace, run: PassRun) -> PassRun:
    while run.parent >= 0:
        run = trace.passes[run.parent]
    return run


def pass_alone(trace: Trace, run: PassRun, recipe: Recipe) -> Recipe:
    """The recipe cut down to the pass that this run belongs to."""
    name = outermost_run(trace, run).name
    if patterns := tuple(each for each in recipe.patterns if Path(each).name in name.split(", ")):
        return replace(recipe, pipeline="", patterns=patterns)
    written = re.search(rf"(?<![\w-]){re.escape(name)}\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}", recipe.pipeline)
    return replace(recipe, pipeline=written[0] if written else name, patterns=())
