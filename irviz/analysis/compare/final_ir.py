"""The IR of two runs as one before and after, without what differs only in how two compilers print it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from irviz.analysis.function_scope import ops_in
from irviz.analysis.rerunning import as_input
from irviz.engines.custom_syntax import print_step
from irviz.engines.upgrading import spellings
from irviz.engines.verification import alias_lines, missing_verifier, plain_text, reprint
from irviz.inputs.logs import before_and_after
from irviz.ir import Module, Op
from irviz.ir.symbols import functions
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.tensors.constants.search import resource_spans
from irviz.text.alignment import align
from irviz.text.printer import module_text
from irviz.trace import Recipe, Trace

Printing = Literal["alike", "differs", "unknown"]
"""How two compilers print the same IR. `unknown` if no compiler here reads both texts."""
_RESOURCE = re.compile(r'\bdense_resource<"?([^">]+)')


class Scope(NamedTuple):
    """The part of each module that is compared; all of it by default."""

    function: str | None = None
    shared: tuple[str, ...] = ()
    """If the inputs have other functions, or another order of them: the names that both have."""
    left_out: frozenset[str] = frozenset()

    @property
    def parts(self) -> tuple[str | None, ...]:
        """The functions to look at one by one; None stands for the whole module."""
        return self.shared or (self.function,)


class Results(NamedTuple):
    trace: Trace
    """One step from the first run's IR to the other's; no step if they are the same."""
    ops: tuple[dict[int, int], dict[int, int]]
    """For each side's ops, their ids in that side's run."""
    printing: Printing = "alike"


def is_one_compiler(one: Trace, other: Trace) -> bool:
    tools = {trace.recipe.tool if trace.recipe else "" for trace in (one, other)}
    return one.engine == other.engine and len(tools) == 1


def results_of(
    runs: tuple[Trace, Trace],
    steps: tuple[int, int],
    scope: Scope,
    names: tuple[str, str],
    store: Store,
    progress: Progress,
) -> Results:
    def difference(texts: list[str]) -> Results:
        (before, old), (after, new) = (
            _side(run.at(step), text, f"{name}'s result", scope)
            for run, step, text, name in zip(runs, steps, texts, names, strict=True)
        )
        trace = before_and_after(before, after, store, progress)
        first, second = (
            {op.id: id for op, id in zip(trace.at(step).walk(), ids, strict=False) if id}
            for step, ids in ((0, old), (len(trace.steps), new))
        )
        return Results(trace, (first, second))

    alike = is_one_compiler(*runs)
    own = [_print(run, step, alike, progress) for run, step in zip(runs, steps, strict=True)]
    results = difference(own)
    # A saved trace has the user's own words for an op until a step changes it.
    has_users_words = any(run.stored and run.exact for run in runs)
    if not results.trace.steps or (alike and not has_users_words):
        return results
    if not (common := _in_one_spelling(runs, own, progress)):
        return results._replace(printing="alike" if alike else "unknown")
    if common == own:
        return results
    respelled = difference(common)
    if has_users_words or respelled.trace.steps:
        # A third compiler's spelling would only confuse, unless it leaves less to read.
        return min(results, respelled, key=_size)
    return respelled._replace(printing="differs")


def differences_outside(runs: tuple[Trace, Trace], scope: Scope) -> list[str]:
    """A sentence for each that `results_of` doesn't show.

    An op has only the name of a resource, and functions that are matched by name are without their modules.
    """
    one, other = (run.at(len(run.steps)) for run in runs)
    found = [f"The data of dense_resource<{name}> differs." for name in _resources(one, other, scope)]
    if scope.shared:
        first, second = (
            {(op.name, op.symbol): op.attributes for each in functions(side) for op in side.ancestors(each)}
            for side in (one, other)
        )
        found += [
            f"The attributes of {name}{f' @{symbol}' if symbol else ''} differ."
            for (name, symbol), attributes in first.items()
            if dict(second.get((name, symbol), attributes)) != dict(attributes)
        ]
    return found


def _resources(one: Module, other: Module, scope: Scope) -> Iterator[str]:
    """The names of those that are in use, and have other data on each side."""
    old, new = one.history.resources, other.history.resources
    if old == new:
        return
    first, second = resource_spans(one.history), resource_spans(other.history)
    ops = ops_in(other, scope.function)
    texts = (text for op in ops for _, text in op.properties + op.attributes)
    for name in dict.fromkeys(name for text in texts for name in _RESOURCE.findall(text)):
        if (
            name in first
            and name in second
            and old[slice(*first[name])].lower() != new[slice(*second[name])].lower()
        ):
            yield name


def _size(results: Results) -> int:
    return sum(1 + sum(step.counts) for step in results.trace.steps.summaries())


def _print(run: Trace, step: int, in_users_names: bool, progress: Progress) -> str:
    if run.exact and not in_users_names:
        (answer,) = reprint(run, [plain_text(run, step, progress=progress)], True, progress)
        if answer.text:
            return answer.text
    return print_step(run, step)[0]


def _in_one_spelling(runs: tuple[Trace, Trace], texts: list[str], progress: Progress) -> list[str] | None:
    """Both texts as one compiler prints them: a run's own if it reads both, else the embedded one."""
    embedded = Trace(runs[0].history, runs[0].source, engine="embedded", recipe=Recipe())
    tries = [list(dict(spellings(as_input(text, "a result"), "a tool"))) for text in texts]
    for reader in (runs[1], runs[0], embedded):
        if missing_verifier(reader):
            continue
        answers = [answer.text for answer in reprint(reader, [*tries[0], *tries[1]], True, progress)]
        first, second = (
            next(filter(None, each), "") for each in (answers[: len(tries[0])], answers[len(tries[0]) :])
        )
        if first and second:
            return [first, second]
    return None


def _side(module: Module, text: str, name: str, scope: Scope) -> tuple[Trace, list[int]]:
    """The scope's part of a print of the module, and for each of its ops in order, the module's id or 0."""
    side = as_input(text, name)
    printed = side.at(0)
    ops = list(printed.walk())
    ids = {op.id: id for id, op in align(printed, module).ops.items()}
    if scope != Scope():
        tops = list(_tops(printed, scope))
        parts = "".join(module_text(printed, top, lambda op: op.text, {}) for top in tops)
        side = as_input(f"{alias_lines(printed)}{parts or 'module {}'}", name)
        ops = [printed.root, *(op for top in tops for op in printed.walk(top))]
    return side, [ids.get(op.id, 0) for op in ops]


def _tops(module: Module, scope: Scope) -> Iterator[Op]:
    found = functions(module)
    if scope.function:
        yield from (op for op in found if op.symbol == scope.function)
        return
    holders = {each.id for op in found for each in (op, *module.ancestors(op))}
    others = (
        op for id in sorted(holders) if (top := module.op(id)) not in found for op in module.children(top)
    )
    yield from (op for op in others if op.id not in holders)
    places = {name: place for place, name in enumerate(scope.shared)}
    kept = (op for op in found if op.symbol not in scope.left_out)
    yield from sorted(kept, key=lambda op: places.get(op.symbol or "", len(places)))
