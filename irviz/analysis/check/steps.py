"""Going through the steps in order, and choosing for each what to run."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from irviz.analysis.check.programs import Program, rewritten, touches_memory, unknown_name
from irviz.analysis.check.report import CheckReport, Remark, plain
from irviz.analysis.check.symbols import (
    Path,
    function_at,
    is_only_called,
    path_of,
    type_of,
    unjudged_symbol,
    users_of,
)
from irviz.analysis.check.trials import Baseline, Difference, NoAnswer
from irviz.analysis.function_scope import function_named
from irviz.analysis.run_outcome import ending
from irviz.engines.custom_syntax import print_step
from irviz.engines.verification import affordable_steps, excuse, verdict, verdicts
from irviz.errors import IrvizError, UsageError
from irviz.evaluate import Array, Limits, OverLimit, Unknown
from irviz.evaluate.inputs import Given, Witness, given_arguments, parameters_of
from irviz.ir import Module, Op, traits
from irviz.ir.symbols import enclosing_function, main_function, referenced_symbols
from irviz.progress import Progress
from irviz.text.reader import read_module
from irviz.trace import Changes, Step, Trace

RUN_SECONDS = 30.0
"""The most processor time for one run."""

_QUICK_SECONDS = 1.0
_MOST_BYTES = 1 << 29
_MOST_OPS, _MOST_ELEMENTS = 1000, 4_000_000
"""In a function that is run whole at every step."""
_FEW_ELEMENTS = 10_000
_VERIFYING_SECONDS = 3
_DEPTHS = (0, 1, 3)


class _Found(NamedTuple):
    difference: Difference
    earlier: Program
    later: Program
    first_step: int
    function: Op
    suspect: str | None = None


@dataclass
class _Judgement:
    """Of one step, over the functions that it changes."""

    found: _Found | None = None
    unknown: str = ""
    notes: set[str] = field(default_factory=set)
    inputs: list[int] = field(default_factory=list)
    in_part: bool = False


@dataclass
class _Function:
    baseline: Baseline | None = None
    """The last state that ran."""
    is_current: bool = False
    """No step has changed the function since."""
    older: Baseline | None = None
    """The last before a step made an unknown op, for when a later step erases that again."""
    too_large: str = ""
    hopeless: str = ""
    """Why a whole run is not tried again, even with all the time that is allowed."""


def check(
    trace: Trace,
    progress: Progress | None = None,
    *,
    function: str | None = None,
    given: Given | None = None,
    seconds: float = RUN_SECONDS,
) -> CheckReport:
    """The first step that changes the numbers. The user's arrays are for `function`, or the main one."""
    progress = progress or Progress()
    checker = _Checker(trace, progress, function, given or Given(), Limits(seconds, _MOST_BYTES))
    unknown, notes, inputs = list[Remark](), list[Remark](), list[int]()
    checked = in_part = 0
    answer: tuple[int, _Found] | None = None
    for step in trace.steps:
        progress.report(f"Checking step {step.number:,} of {len(trace.steps):,}")
        if (judged := checker.judge(step)) is None:
            continue
        if found := judged.found:
            # A suspect may be innocent, so the search goes on for a difference that a whole run shows.
            if answer:
                unknown.append(
                    Remark(step.number if found.suspect else answer[0], "suspect, and not confirmed")
                )
            if not (answer and found.suspect):
                checked, answer = checked + (answer is None), (step.number, found)
            if not found.suspect:
                break
        elif judged.unknown:
            unknown.append(Remark(step.number, judged.unknown))
        else:
            checked, in_part = checked + 1, in_part + judged.in_part
            notes += [Remark(step.number, note) for note in sorted(judged.notes)]
            inputs += judged.inputs
    stop = ending(trace) or None
    unknown.sort(key=lambda each: each.step)
    outcome = "unknown" if unknown or stop else "same"
    report = CheckReport(outcome, checked, unknown, notes, in_part, min(inputs, default=None), stop)
    return _with_difference(trace, report, *answer) if answer else report


class _Checker:
    def __init__(
        self, trace: Trace, progress: Progress, only: str | None, given: Given, limits: Limits
    ) -> None:
        self._trace, self._progress, self._only = trace, progress, only
        self._given, self._limits = given, limits
        self._functions: dict[Path, _Function] = {}
        self._same_forms: dict[Hashable, tuple[set[str], int]] = {}
        self._generic = lru_cache(maxsize=4)(self._read_generic)
        self._fixed: dict[Path, dict[int, Array]] = {}
        if given.arrays:
            module = trace.at(0)
            if not (top := function_named(module, only) if only else main_function(module)):
                raise UsageError("there is no function to give the inputs to", trace.source.file)
            self._fixed[path_of(module, top)] = given_arguments(parameters_of(module, top), given)
        # Where verifying every step is slow, only those are verified that don't run alike.
        if len(trace.steps) <= _VERIFYING_SECONDS * affordable_steps(trace):
            list(verdicts(trace, range(1, len(trace.steps) + 1), progress))

    def judge(self, step: Step) -> _Judgement | None:
        """None for a step that leaves the chosen function alone."""
        paths, outside = self._changed_functions(step)
        if self._only and not paths:
            return None
        judged = _Judgement(unknown=outside)
        for path in paths:
            state = self._functions.setdefault(path, _Function())
            try:
                self._judge_function(step, path, state, judged)
            except (Unknown, NoAnswer) as error:
                state.is_current = False
                judged.unknown = judged.unknown or self._unsound(step.number) or str(error)
            if judged.found and not judged.found.suspect:
                break
        return judged

    def _changed_functions(self, step: Step) -> tuple[list[Path], str]:
        """Those to run, and why the rest of the step can't be judged."""
        before, after = self._trace.at(step.number - 1), self._trace.at(step.number)
        found: dict[Path, None] = {}
        outside, symbols = "", set[str]()
        for module in (before, after):
            ops = filter(None, map(module.find_op, chain(*step.changes)))
            for op in {op.id if op.regions or op.symbol else -op.parent: op for op in ops}.values():
                if top := enclosing_function(module, op):
                    found[path_of(module, top)] = None
                elif op.symbol:
                    symbols.add(op.symbol)
                    outside = unjudged_symbol(before, after, op) or outside
                elif op.parent and not (self._only or module.holders_in(op)):
                    outside = "the step changes ops that are in no function"
        # A pass may fit a private function to its callers, so they are run in its place.
        pending, seen = list(found), set(found)
        while pending:
            path = pending.pop()
            old, new = function_at(before, path), function_at(after, path)
            is_local = (
                step.kind in ("pattern", "fold", "dead") and old and new and type_of(old) == type_of(new)
            )
            if old and not is_local and old.attribute("sym_visibility") == '"private"':
                callers = users_of(before, {path[-1]}) - {path}
                is_wanted = path[-1] == self._only or path in self._fixed
                is_covered = callers and not (callers & (seen - found.keys()) or is_wanted)
                if not new or (is_covered and is_only_called(before, path[-1])):
                    found.pop(path, None)
                    found.update(dict.fromkeys(sorted(callers - seen)))
                    pending += callers - seen
                    seen |= callers
            elif not old:
                found.pop(path, None)
        found.update(dict.fromkeys(sorted(users_of(before, symbols)) if symbols else ()))
        for path, state in self._functions.items():  # what a function calls is part of it
            program = state.baseline.program if state.baseline and path not in found else None
            if program and program.calls & {each[-1] for each in seen}:
                state.baseline, state.older, state.is_current = None, None, False
        chosen = [path for path in found if self._only in (None, path[-1])]
        return chosen or self._through_calls(found), outside

    def _through_calls(self, changed: dict[Path, None]) -> list[Path]:
        """The chosen function, if it calls one that has changed."""
        module = self._trace.at(0)
        if not (self._only and changed and (top := function_named(module, self._only))):
            return []
        calls = Program(module, [top], self._progress).calls
        return [path_of(module, top)] if any(path[-1] in calls for path in changed) else []

    def _judge_function(self, step: Step, path: Path, state: _Function, judged: _Judgement) -> None:
        number = step.number
        if reason := self._unsound(number, ask=False):
            is_kept = (state.baseline and state.is_current) or state.too_large
            if not (is_kept or self._unsound(number - 1, ask=False)):
                with suppress(Unknown, NoAnswer):
                    self._start(path, state, number - 1, _QUICK_SECONDS)
            raise NoAnswer(reason)
        if self._removes_only_pure_ops(step) and not self._unsound(number - 1, ask=False):
            return
        try:
            if state.too_large:
                raise OverLimit(state.too_large)
            self._run_whole(step, path, state, judged, _QUICK_SECONDS)
        except Unknown as error:
            state.is_current = False
            state.too_large = str(error) if isinstance(error, OverLimit) else ""
            # A small function that is slow has most likely an endless loop.
            if state.too_large and self._limits.seconds <= RUN_SECONDS and self._is_small(path, number):
                state.hopeless = state.hopeless or state.too_large
            self._run_part(step, path, state, judged, str(error))

    def _is_small(self, path: Path, number: int) -> bool:
        module = self._trace.at(number)
        if not (top := function_at(module, path)):
            return False
        program = Program(module, [top], self._progress)
        return len(program.ops) <= _MOST_OPS and program.elements <= _FEW_ELEMENTS and not self._given.sizes

    def _removes_only_pure_ops(self, step: Step) -> bool:
        changes, module = step.changes, self._trace.at(step.number - 1)
        if step.kind != "dead" or changes.inserted or changes.modified or changes.moved:
            return False
        ops = map(module.op, changes.erased)
        return all(
            (op.results or op.id != step.root)
            and not (unknown_name(module, op) or referenced_symbols(op) or touches_memory(module, op))
            for op in ops
        )

    # Whole functions

    def _program(self, path: Path, number: int, seconds: float) -> Program:
        module = self._trace.at(number) if self._trace.exact else self._generic(number)
        if isinstance(module, str):
            raise NoAnswer(module)
        if not (top := function_at(module, path)):
            raise NoAnswer(f"the step removes or renames @{path[-1]}")
        program = Program(module, [top], self._progress)
        if seconds == _QUICK_SECONDS and (len(program.ops) > _MOST_OPS or program.elements > _MOST_ELEMENTS):
            raise OverLimit("the function is too large to run at every step")
        return program

    def _read_generic(self, number: int) -> Module | str:
        """A dump's ops as its tool prints them in generic form, or why there are none."""
        try:
            return Module(read_module(print_step(self._trace, number, generic=True)[0])[0], number)
        except IrvizError as error:
            reason = error.message.partition("generic form: ")[2] or error.message
            return f"the dump is in custom syntax, which takes a tool (--opt) to read: {reason}"

    def _start(self, path: Path, state: _Function, number: int, seconds: float) -> Baseline:
        limits = self._limits._replace(seconds=min(seconds, self._limits.seconds))
        program = self._program(path, number, seconds)
        fixed = self._fixed.get(path, {})
        if fixed and type_of(program.tops[0]) != type_of(
            function_at(self._trace.at(0), path) or program.tops[0]
        ):
            raise NoAnswer("the signature is no longer the one that the inputs were given for")
        state.baseline, state.is_current = Baseline(program, fixed, self._given, limits), True
        state.baseline.step = number
        return state.baseline

    def _run_whole(
        self, step: Step, path: Path, state: _Function, judged: _Judgement, seconds: float
    ) -> None:
        number, later = step.number, self._program(path, step.number, seconds)
        baseline, first = state.baseline, number
        if not (baseline and state.is_current):
            try:
                if reason := self._unsound(number - 1, ask=False):
                    raise NoAnswer(f"before the step, {reason}")
                baseline = self._start(path, state, number - 1, seconds)
            except (Unknown, NoAnswer):
                if not baseline:
                    raise
                first = baseline.step + 1
        if (
            state.older
            and state.older.program.unknown_ops == later.unknown_ops != baseline.program.unknown_ops
        ):
            baseline, state.baseline, state.older = state.older, state.older, None
            first = baseline.step + 1
        if _signature(baseline.program) != _signature(later):
            raise NoAnswer("the step changes the function's signature")
        if later.unknown_ops.keys() - baseline.program.unknown_ops.keys():
            state.older = state.older or baseline
        if found := self._compare(baseline, later, first, step, judged):
            self._require_sound(first - 1, number)
            found = baseline.shrunk(found, later)
            judged.found = _Found(found, baseline.program, later, first, baseline.program.tops[0])
        elif self._trace.exact and later.missed({*step.changes.inserted, *step.changes.modified}):
            raise Unknown("no input reaches the ops that the step changes")
        state.is_current = True

    def _compare(
        self, baseline: Baseline, later: Program, first: int, step: Step, judged: _Judgement
    ) -> Difference | None:
        earlier = baseline.program
        for name, _ in later.unknown_ops.keys() - earlier.unknown_ops.keys():
            raise NoAnswer(f"the step makes or changes {name}")
        result = baseline.compare(later)
        if not isinstance(result, Difference):
            judged.notes |= result
            judged.inputs.append(len(baseline.trials))
            return None
        # Such an op may have no effects, so that it is right to run it more or less often.
        for name, _ in (earlier.unknown_ops - later.unknown_ops) + (later.unknown_ops - earlier.unknown_ops):
            raise NoAnswer(f"the step erases or copies {name}")
        # Its result is seeded here, while a fold uses its real value.
        for op in earlier.ops if earlier.unknown_ops else ():
            if op.name in traits.CONSTANT and (name := unknown_name(earlier.module, op)):
                raise NoAnswer(f"the step may use the value of {name}")
        changes, after = self._trace.changes(first - 1, step.number), self._trace.at(step.number)
        for op in map(after.op, changes.moved + changes.inserted if earlier.unknown_ops else ()):
            if op.name != "func.call" and (name := unknown_name(after, op)):
                raise NoAnswer(f"the step moves {name}")
        return result

    # Only the rewritten ops

    def _run_part(self, step: Step, path: Path, state: _Function, judged: _Judgement, why: str) -> None:
        """`why` is the reason that the whole function was not run."""
        found, trouble = None, None
        try:
            found = self._compare_rewritten(step, path, judged)
        except (Unknown, NoAnswer) as error:
            trouble = error
        if not (found or trouble):
            judged.in_part = True
            return
        self._require_sound(step.number - 1, step.number)
        if state.too_large and not state.hopeless and not (trouble and self._has_unknown_ops(step)):
            self._progress.report(f"Running all of @{path[-1]} at step {step.number:,}")
            whole = _Judgement()
            try:
                self._run_whole(step, path, state, whole, self._limits.seconds + _QUICK_SECONDS)
            except (Unknown, NoAnswer) as error:
                why = state.hopeless = str(error)
            else:
                if whole.found or trouble:
                    judged.found = whole.found or judged.found
                    judged.notes |= whole.notes
                    judged.inputs += whole.inputs
                    return
                why = "a run of the whole function shows no difference"
                state.hopeless = "a whole run, which takes long, did not confirm an earlier suspect"
            finally:
                state.is_current = False
                state.baseline = None
        elif state.hopeless:
            why = state.hopeless
        if not found:
            raise NoAnswer(f"{why}, and {trouble}" if state.too_large and str(trouble) != why else why)
        judged.found = judged.found or found._replace(suspect=why)

    def _has_unknown_ops(self, step: Step) -> bool:
        sides = (step.number - 1, step.changes.erased), (step.number, step.changes.inserted)
        return any(unknown_name(at := self._trace.at(n), at.op(id)) for n, ids in sides for id in ids)

    def _compare_rewritten(self, step: Step, path: Path, judged: _Judgement) -> _Found | None:
        before, after = self._trace.at(step.number - 1), self._trace.at(step.number)
        if not self._trace.exact:
            raise NoAnswer("a dump doesn't say which ops were rewritten")
        if reason := self._unsound(step.number - 1, ask=False):
            raise NoAnswer(f"before the step, {reason}")
        if not ((top := function_at(before, path)) and (new := function_at(after, path))):
            raise NoAnswer(f"the step removes or renames @{path[-1]}")

        def is_inside(id: int) -> bool:
            module = after if after.find_op(id) else before
            return (enclosing_function(module, module.op(id)) or module.root).id in (top.id, new.id)

        changes = Changes(*(tuple(filter(is_inside, ids)) for ids in step.changes))
        if not any(changes):
            raise NoAnswer("the step changes what the function refers to")
        last: tuple[Baseline, Difference, Program] | None = None
        forms, trouble = list[Hashable](), NoAnswer()
        # Free inputs may take values that the ops before them rule out, so on a difference more ops are run.
        for depth in _DEPTHS:
            earlier, later = rewritten(before, after, changes, depth, self._progress)
            if (form := (earlier.form, later.form)) in forms:
                break
            forms.append(form)
            if form not in self._same_forms:
                own = _Judgement()
                limits = self._limits
                if earlier.elements <= _FEW_ELEMENTS and limits.seconds <= RUN_SECONDS:
                    limits = limits._replace(seconds=min(limits.seconds, _QUICK_SECONDS))
                try:
                    baseline = Baseline(earlier, {}, self._given._replace(sizes=()), limits)
                    if difference := self._compare(baseline, later, step.number, step, own):
                        last = baseline, difference, later
                        continue
                except (Unknown, NoAnswer) as error:
                    if isinstance(error, Unknown) and not last:
                        raise
                    trouble = NoAnswer(str(error))
                    continue
                self._same_forms[form] = own.notes, own.inputs[0]
            notes, inputs = self._same_forms[form]
            judged.notes |= notes
            judged.inputs.append(inputs)
            return None
        if not last:
            raise trouble
        baseline, difference, later = last
        return _Found(baseline.shrunk(difference, later), baseline.program, later, step.number, top)

    # The verifier

    def _unsound(self, number: int, ask: bool = True) -> str:
        """Why the IR after this step can't be relied on. Without `ask`, only as far as is known already."""
        trace = self._trace
        found = verdict(trace, number, self._progress) if ask else trace.verdicts.get(number)
        if found is None or found.outcome == "valid":
            return ""
        if found.outcome == "unknown":
            return excuse(trace, number) if ask and number and trace.step(number).projected else ""
        return f"the IR doesn't verify: {excuse(trace, number) or found.reason}"

    def _require_sound(self, earlier: int, later: int) -> None:
        if reason := self._unsound(later):
            raise NoAnswer(reason)
        if reason := self._unsound(earlier):
            raise NoAnswer(f"before the step, {reason}")


def _signature(program: Program) -> tuple[object, ...]:
    return type_of(program.tops[0]), *(each.type for each in program.parameters)


def _with_difference(trace: Trace, report: CheckReport, number: int, found: _Found) -> CheckReport:
    (inputs, seed, mismatch), program = found.difference, found.earlier
    module = trace.at(found.first_step - 1)
    top = function_at(module, path_of(program.module, found.function)) or found.function
    parameters = program.parameters if found.suspect else parameters_of(module, top)
    names = [each.name for each in parameters]
    values = {each.id: value for each, value in zip(parameters, inputs, strict=True)}
    kind, key, before, after, _ = mismatch
    if kind == "result":
        value = program.module.find_value(program.results[key]) if found.suspect else None
        where = f"value {value.name}" if value else f"result {key}"
    elif kind == "argument":
        where = f"memref {names[list(values).index(key) if found.suspect else key]}"
    elif kind == "call":
        where = (
            f"call {key[0] + 1}" if key[1] is None else f"operand {key[2]} of call {key[0] + 1}, to {key[1]}"
        )
    else:
        where = f"global @{key}" if kind == "global" else "the run"
    index = mismatch.index
    sides = (program, found.later) if found.suspect else ()
    ops = {side.module.step: [op.id for op in side.tops] for side in sides}
    elements = [
        each[index] if index is not None and isinstance(each, Array) else each for each in (before, after)
    ]
    return replace(
        report,
        verdict="differs",
        step=number,
        first_step=found.first_step,
        name=trace.step(number).name,
        function=top.symbol,
        suspect=found.suspect,
        inputs={name: plain(value) for name, value in zip(names, inputs, strict=True)},
        where=where,
        before=plain(before),
        after=plain(after),
        index=None if index is None else list(index),
        element_before=plain(elements[0]),
        element_after=plain(elements[1]),
        witness=Witness(top.id, () if found.suspect else inputs, values, ops, names, seed, before, after),
    )
