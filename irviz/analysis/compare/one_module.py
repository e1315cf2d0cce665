"""How two runs on one module differ: where they part, what each applied, and who made each differing line."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple, TypeVar

from irviz.analysis.compare.final_ir import Results, Scope, differences_outside, is_one_compiler, results_of
from irviz.analysis.compare.first_different_step import parting_steps, same_records
from irviz.analysis.function_scope import steps_in
from irviz.analysis.rerunning import as_input
from irviz.analysis.run_outcome import ending, never_ran, stopped_at_limit
from irviz.inputs.logs import before_and_after
from irviz.ir import Op
from irviz.ir.symbols import enclosing_function, functions, main_function
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.text.printer import listing, module_text
from irviz.trace import StepSummary, Trace
from irviz.trace.lineage import Lineage

Verdict = Literal["same", "differs", "unknown", "only_first", "only_second"]
Names = tuple[str, str]
T = TypeVar("T")

RUN_NAMES = ("The first run", "The second run")
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_TEMPLATE_ARGUMENTS = re.compile(r"<.{20,}>")
"""Beside every line they would crowd out the IR. The sentences above the diff have them."""
_MOST_LISTED = 8


@dataclass(frozen=True)
class Blame:
    """The step behind one differing line."""

    index: int
    """Of the line, in the diff."""
    run: int
    """Whose step it is: 0 for the first run's, 1 for the second's."""
    step: int
    """0 if neither run touched the op."""
    what: str
    """`created`, `changed`, `moved`, `restored`, `removed` or `input`."""
    by: str | None


@dataclass(frozen=True)
class ComparisonReport:
    """A comparison as plain data. Each pair has the first run, then the other."""

    module: int
    line: int
    """The module's number and start in the second run's input; in the first's, if only that has it."""
    function: str | None
    verdict: Verdict
    parting: int | None
    """The first step that differs, as the first run numbers it."""
    parting_steps: tuple[int | None, int | None]
    parting_names: tuple[str | None, str | None]
    steps: tuple[int, int]
    same_result: bool | None
    printed_differently: bool
    patterns: dict[str, tuple[int, int]]
    diff: list[str]
    blame: list[Blame]
    functions: list[str]
    """Those whose results differ."""
    unmatched: tuple[list[str], list[str]]
    """The functions that only one input has."""
    errors: tuple[str | None, str | None]
    endings: tuple[str | None, str | None]
    """Why a run has no result."""


class DiffLine(NamedTuple):
    text: str
    op: int = 0
    """In the trace of the results."""
    blame: Blame | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    runs: tuple[Trace, Trace]
    names: Names
    scope: Scope
    parting: tuple[int, int] | None
    """In each run, the first step that differs or that only one has; None if they take the same steps."""
    results: Results
    inputs_differ: bool = False
    only: int | None = None
    """For a module that one side lacks, the index of the side that has it. Both runs are then that side's."""

    @property
    def is_possible(self) -> bool:
        return self.only is None and not any(map(never_ran, self.runs))

    @property
    def same_result(self) -> bool | None:
        """None if a run has no result, unless the two differ already."""
        if not self.is_possible:
            return None
        if self.results.trace.steps or self.outside_diff:
            return False
        return None if any(map(ending, self.runs)) else True

    @cached_property
    def outside_diff(self) -> list[str]:
        return differences_outside(self.runs, self.scope)

    @property
    def verdict(self) -> Verdict:
        if self.only is not None:
            return "only_second" if self.only else "only_first"
        if self.same_result is not None:
            return "same" if self.same_result else "differs"
        finished = sum(not ending(run) for run in self.runs)
        failed = any(run.error and "was cancelled" not in run.error for run in self.runs)
        return "differs" if finished and failed else "unknown"

    @property
    def is_printed_differently(self) -> bool:
        return bool(self.same_result) and self.results.printing == "differs"

    @property
    def line(self) -> int:
        return self.runs[1].source.line

    @cached_property
    def differing_functions(self) -> list[str]:
        trace = self.results.trace
        if not (trace.steps and self.is_possible):
            return []
        ids = list(chain(*trace.step(1).changes))
        ops = ((module, op) for module in map(trace.at, (0, 1)) for op in map(module.find_op, ids) if op)
        found = (enclosing_function(*each) for each in ops)
        return list(dict.fromkeys(each.symbol for each in found if each and each.symbol))

    @property
    def function(self) -> str | None:
        """The one that was asked for, else the first that differs, else the module's main one."""
        main = main_function(self.runs[1].at(0))
        return self.scope.function or next(iter(self.differing_functions), main.symbol if main else None)

    @property
    def unmatched(self) -> tuple[list[str], list[str]]:
        return both(
            [name for name in function_names(run) if self.only == side or name in self.scope.left_out]
            for side, run in enumerate(self.runs)
        )

    @property
    def parting_steps(self) -> tuple[int | None, int | None]:
        """None for a run that has ended by then."""
        sides = zip(self.runs, self.parting or (0, 0), strict=True)
        return both(step if 0 < step <= len(run.steps) else None for run, step in sides)

    @cached_property
    def patterns(self) -> dict[str, tuple[int, int]]:
        """The patterns and folds that one run applied more often, with each run's count."""
        if not self.is_possible:
            return {}
        first, second = (Counter(map(_name, self._rewrites(run))) for run in self.runs)
        return {name: (first[name], second[name]) for name in first | second if first[name] != second[name]}

    def _rewrites(self, run: Trace) -> Iterator[StepSummary]:
        others = {step.number for name in self.scope.left_out for step in steps_in(run, name)}
        steps = steps_in(run, self.scope.function)
        return (step for step in steps if step.kind in ("pattern", "fold") and step.number not in others)

    @cached_property
    def diff(self) -> list[DiffLine]:
        """A unified diff of the results, in which the same value has the same name on both sides."""
        trace = self.results.trace
        if not (self.is_possible and trace.steps):
            return []
        sides = [list(listing(trace.at(step))) for step in (0, 1)]
        one, other = (["  " * line.depth + line.text for line in side] for side in sides)
        titles = ("first result", "second result") if self.names == RUN_NAMES else self.names
        lines, places, blamer = list[DiffLine](), [0, 0], _Blamer(self)
        for index, text in enumerate(difflib.unified_diff(one, other, titles[0], titles[1], lineterm="")):
            if hunk := _HUNK.match(text):
                places = [int(hunk[1]) - 1, int(hunk[2]) - 1]
            if hunk or index < 2:
                lines.append(DiffLine(text))
                continue
            side = int(text[0] == "+")
            op = sides[side][places[side]].op
            own = self.results.ops[side].get(op) if text[0] != " " else None
            lines.append(DiffLine(text, op, blamer.blame(index, side, own) if own else None))
            places = [places[0] + (text[0] != "+"), places[1] + (text[0] != "-")]
        return lines

    def blame_text(self, line: DiffLine) -> str:
        """A few words to stand beside the line."""
        if not (blame := line.blame):
            return ""
        if not blame.step:
            return "as in its input"
        is_own = blame.run == (line.text[0] == "+")
        whose = "" if is_own else f" in {_in_a_sentence(self.names[blame.run])}"
        return f"{blame.what}{whose} by step {blame.step:,}, {_TEMPLATE_ARGUMENTS.sub('<…>', blame.by or '')}"

    def outcome(self) -> str:
        """In one sentence."""
        if self.only is not None:
            return f"Only {_in_a_sentence(self.names[self.only])} has this module."
        if not self.is_possible:
            return "A run that never began can't be compared."
        what = "The states in which they stopped" if any(map(ending, self.runs)) else "The results"
        if not self.results.trace.steps:
            if self.outside_diff:
                return f"{what} differ, though in no line of their functions."
            printing = ", though the compilers print that IR differently"
            if self.verdict == "differs":
                return "Only one run has a result."
            return f"{what} are the same{printing * self.is_printed_differently}."
        counts = zip(
            self.results.trace.steps.summary(1).counts, ("more", "fewer", "changed", "moved"), strict=True
        )
        listed = ", ".join(f"{count:,} {word}" for count, word in counts if count)
        is_one_of_several = len(function_names(self.runs[1])) > 1 and self.differing_functions
        where = f" in {listed_names(self.differing_functions)}" if is_one_of_several else ""
        return f"{what} differ{where}{f' (ops: {listed})' if listed else ''}."

    def stops(self) -> list[str]:
        runs = enumerate(zip(self.names, self.runs, strict=True))
        return [_stop(name, run) for side, (name, run) in runs if ending(run) and self.only in (None, side)]

    def course(self) -> list[str]:
        """Where the runs part."""
        if not self.is_possible:
            return []
        if not self.parting:
            return [f"{'As far as they go, the' if self.stops() else 'The'} runs take the same steps."]
        first, second = self.parting
        lines = [f"The runs part at step {first:,}{f' ({second:,} of the second)' * (first != second)}."]
        subjects = list(map(_subject, self.runs, self.parting))
        for name, run, subject in zip(self.names, self.runs, subjects, strict=True):
            goes_on = f"goes on with {subject}, and ends at step {len(run.steps):,}"
            lines.append(f"{name} {goes_on if subject else 'has ended by then'}.")
        if subjects[0] and subjects[0] == subjects[1]:
            lines.append("That step leaves different IR in each.")
        return lines

    def remarks(self) -> Iterator[str]:
        """What else bears on the outcome."""
        if self.only is not None:
            return
        if self.inputs_differ:
            yield "The inputs differ already."
        for side, name in enumerate(map(_in_a_sentence, self.names)):
            if unmatched := self.unmatched[side]:
                yield f"Only {name} has {listed_names(unmatched)}, which is left out."
            for pattern, counts in self.patterns.items():
                own, others = counts[side], counts[1 - side]
                if own > others > 0:
                    yield f"{self.names[side]} applied {pattern} {own:,} times, against {others:,}."
                elif own > others:
                    yield f"Only {name} applied {pattern}{f' ({own:,} times)' * (own > 1)}."
        if self.is_possible:
            yield from self.outside_diff[:_MOST_LISTED]
        if self.results.printing == "unknown":
            yield "No compiler here reads both results, so some lines may only be printed differently."

    def summary(self) -> list[str]:
        return [*self.course(), *self.stops(), *self.remarks(), self.outcome()]

    def report(self, module: int) -> ComparisonReport:
        runs = [run if self.only in (None, side) else None for side, run in enumerate(self.runs)]
        partings = zip(self.runs, self.parting_steps, strict=True)
        return ComparisonReport(
            module=module,
            line=self.line,
            function=self.function,
            verdict=self.verdict,
            parting=self.parting[0] if self.parting else None,
            parting_steps=self.parting_steps,
            parting_names=both(_name(run.steps.summary(step)) if step else None for run, step in partings),
            steps=both(len(run.steps) if run else 0 for run in runs),
            same_result=self.same_result,
            printed_differently=self.is_printed_differently,
            patterns=self.patterns,
            diff=[line.text for line in self.diff],
            blame=[line.blame for line in self.diff if line.blame],
            functions=self.differing_functions,
            unmatched=self.unmatched,
            errors=both(run.error if run else None for run in runs),
            endings=both(ending(run) or None if run else None for run in runs),
        )


def both(sides: Iterable[T]) -> tuple[T, T]:
    first, second = sides
    return first, second


def compare(
    one: Trace,
    other: Trace,
    progress: Progress | None = None,
    function: str | None = None,
    names: Names = RUN_NAMES,
    store: Store | None = None,
) -> Comparison:
    watcher, runs, scope = progress or Progress(), (one, other), _scope(one, other, function)

    def parting_in(name: str | None) -> tuple[int, int] | None:
        def same_ir(*steps: int) -> bool:
            return not results_of(
                runs, both(steps), Scope(name), names, Store.temporary(), watcher
            ).trace.steps

        return parting_steps(one, other, name, same_ir, watcher)

    watcher.report("Comparing the steps")
    # A driver interleaves the functions' steps, so one more function would make any two runs part.
    partings = map(parting_in, scope.parts) if not any(map(never_ran, runs)) else ()
    parting = min(filter(None, partings), default=None)
    watcher.report("Comparing the results")
    ends = len(one.steps), len(other.steps)
    if is_one_compiler(*runs) and not any(map(ending, runs)) and same_records(one, other, ends, function):
        results = _no_results(one)
    else:
        results = results_of(runs, ends, scope, names, store or Store.temporary(), watcher)
    return Comparison(runs, names, scope, parting, results, _inputs_differ(one, other, scope, watcher))


def unmatched_module(run: Trace, side: int, names: Names) -> Comparison:
    return Comparison((run, run), names, Scope(), None, _no_results(run), only=side)


def function_names(run: Trace) -> list[str]:
    return [op.symbol for op in functions(run.at(0)) if op.symbol]


def listed_names(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" * (len(names) > _MOST_LISTED)
    return ", ".join(f"@{name}" for name in names[:_MOST_LISTED]) + more


class _Blamer:
    def __init__(self, comparison: Comparison) -> None:
        self._runs, parting = comparison.runs, comparison.parting
        self._lineages = [Lineage(run) for run in self._runs]
        # Until they part, runs on the same input have the same IR, so those steps explain no difference.
        self._is_level = not (comparison.inputs_differ or comparison.scope.shared)
        self._starts = (parting[0] - 1, parting[1] - 1) if parting and self._is_level else (0, 0)

    def blame(self, index: int, side: int, op: int) -> Blame:
        """If its own run left the op alone, the other run's step made the difference."""
        for run, start in ((side, self._starts[side]), (1 - side, self._starts[1 - side]), (side, 0)):
            id = op if run == side else self._twins[side].get(op)
            if id and (events := [each for each in self._lineages[run].life(id) if each.step > start]):
                made = (each for each in events if each.what == "created" and run == side)
                step, what = next(made, events[-1])
                return Blame(index, run, step, what, _name(self._runs[run].steps.summary(step)))
        return Blame(index, side, 0, "input", None)

    @cached_property
    def _twins(self) -> tuple[dict[int, int], dict[int, int]]:
        """For each run's ops from before the runs part, the same ops in the other run."""
        first, second = (dict(self._ops(side)) for side in (0, 1))
        pairs = {id: second[key] for key, id in first.items() if key in second}
        return pairs, {other: id for id, other in pairs.items()}

    def _ops(self, side: int) -> Iterator[tuple[tuple[object, ...], int]]:
        """Known by function, name and order, since a patch may move them to other lines."""
        run = self._runs[side]
        module, seen = run.at(min(self._starts[side], len(run.steps))), Counter[tuple[object, ...]]()
        for function in functions(module) or [module.root]:
            for op in module.walk(function):
                key = function.symbol, op.name, *(each.name for each in op.results if not self._is_level)
                seen[key] += 1
                yield (*key, seen[key]), op.id


def _scope(one: Trace, other: Trace, function: str | None) -> Scope:
    first, second = function_names(one), function_names(other)
    if function or first == second or not (shared := set(first) & set(second)):
        return Scope(function)
    return Scope(None, tuple(name for name in first if name in shared), frozenset(first) ^ frozenset(second))


def _no_results(run: Trace) -> Results:
    return Results(Trace(run.history, run.source, exact=run.exact), ({}, {}))


def _inputs_differ(one: Trace, other: Trace, scope: Scope, progress: Progress) -> bool:
    if one.source.text == other.source.text:
        return False

    def written(run: Trace) -> Trace:
        whole = as_input(run.source.text, "an input")
        module = whole.at(0)
        named: dict[str | None, Op] = {op.symbol: op for op in functions(module)}
        tops = [named[name] for name in scope.parts if name in named]
        text = "".join(module_text(module, top, lambda op: op.text, {}) for top in tops)
        return as_input(text, "an input") if tops else whole

    return bool(before_and_after(written(one), written(other), Store.temporary(), progress).steps)


def _name(step: StepSummary) -> str:
    return step.name if step.kind == "pattern" else step.caption


def _in_a_sentence(name: str) -> str:
    return name[0].lower() + name[1:] if name.startswith(("The ", "This ")) else name


def _stop(name: str, trace: Trace) -> str:
    if trace.error:
        return f"{name} did not finish: {trace.error.rstrip('.')}."
    stop = ending(trace)
    return stop.replace("The run", name, 1) if stopped_at_limit(trace) else f"{name} has no result. {stop}"


def _subject(trace: Trace, step: int) -> str:
    """What the step is, and on which line; empty if the run has ended by then."""
    if step > len(trace.steps):
        return ""
    root = trace.op_near(trace.step(step).root, step)
    return trace.caption(step) + (f" (line {root.line})" if root and root.line else "")
