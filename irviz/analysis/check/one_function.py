"""Judging one function at each step that changes it: by whole runs, or else by the rewritten ops alone."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache, cachedmethod

from irviz.analysis.check.changed_functions import Path, function_at, type_of
from irviz.analysis.check.programs import Program, rewritten, touches_memory, unknown_name
from irviz.analysis.check.trials import QUICK_WORK, Agreement, Baseline, Difference, NoAnswer
from irviz.engines.custom_syntax import print_step
from irviz.engines.verification import excuse, verdict
from irviz.errors import IrvizError
from irviz.evaluate import Array, Limits, OverLimit, Unknown
from irviz.evaluate.inputs import Given
from irviz.ir import Module, Op, traits
from irviz.ir.symbols import enclosing_function, referenced_symbols
from irviz.progress import Progress
from irviz.text.reader import read_module
from irviz.trace import Changes, Step, Trace

RUN_SECONDS = 30.0
"""The most processor time for one run."""

_MOST_BYTES = 1 << 29
_MOST_OPS, _MOST_ELEMENTS = 1000, 4_000_000
"""In a function that is run whole at every step."""
_FEW_ELEMENTS = 10_000
_DEPTHS = (0, 1, 3)
"""Free inputs may take values that the ops before them rule out, so on a difference more ops are run."""


class Fault(NamedTuple):
    difference: Difference
    earlier: Program
    later: Program
    function: Op
    first_step: int
    """Earlier than the later program's step if the states between couldn't be run."""
    suspect: str | None = None
    """If only the rewritten ops show it, why no whole run does."""


class Context:
    """What the judges of all a trace's functions share."""

    def __init__(self, trace: Trace, progress: Progress, given: Given, seconds: float) -> None:
        self.trace, self.progress, self.given = trace, progress, given
        self.full, self.quick = Limits(seconds, _MOST_BYTES), Limits(seconds, _MOST_BYTES, QUICK_WORK)
        self.agreed: dict[Hashable, Agreement] = {}
        """By the forms of the rewritten ops, which each layer of a model repeats."""
        self._generic_modules: LRUCache[Hashable, Module | str] = LRUCache(4)

    def function(self, path: Path, step: int) -> Program:
        module = self.trace.at(step) if self.trace.exact else self._generic(step)
        if isinstance(module, str):
            raise NoAnswer(module)
        if not (top := function_at(module, path)):
            raise NoAnswer(f"the step removes or renames @{path[-1]}")
        return Program(module, [top], self.progress)

    @cachedmethod(lambda self: self._generic_modules)
    def _generic(self, step: int) -> Module | str:
        """A dump's ops as its tool prints them in generic form, or why there are none."""
        try:
            return Module(read_module(print_step(self.trace, step, generic=True)[0])[0], step)
        except IrvizError as error:
            reason = error.message.partition("generic form: ")[2] or error.message
            return f"the dump is in custom syntax, which takes a tool (--opt) to read: {reason}"

    def is_hasty_with(self, program: Program) -> bool:
        """A small program that is slow has most likely an endless loop, unless the user allows more time."""
        return program.elements <= _FEW_ELEMENTS and self.full.seconds <= RUN_SECONDS

    def unsound(self, step: int, ask: bool = False) -> str:
        """Why the IR after this step can't be relied on. Without `ask`, only as far as is known already."""
        trace = self.trace
        found = verdict(trace, step, self.progress) if ask else trace.verdicts.get(step)
        if found is None or found.outcome == "valid":
            return ""
        if found.outcome == "unknown":
            return excuse(trace, step) if ask and step and trace.step(step).projected else ""
        return f"the IR doesn't verify: {excuse(trace, step) or found.reason}"

    def require_sound(self, earlier: int, later: int | None = None) -> None:
        """Given both states, the verifier is asked about them."""
        if later is not None and (reason := self.unsound(later, ask=True)):
            raise NoAnswer(reason)
        if reason := self.unsound(earlier, ask=later is not None):
            raise NoAnswer(f"before the step, {reason}")


class FunctionJudge:
    """A function is run whole at every step until that proves too slow, and from then on in parts."""

    def __init__(self, context: Context, path: Path, fixed: Mapping[int, Array]) -> None:
        self._context, self._path = context, path
        self._whole = _WholeRuns(context, path, fixed)
        self._too_slow = ""
        """Why it is no longer run whole at every step."""
        self._may_run_long = True
        """Whether it is still run whole, with all the time allowed, where the parts give no answer."""

    def judge(self, step: Step) -> Fault | Agreement | None:
        """None if there is nothing to run. Raises `Unknown` or `NoAnswer` if the step can't be judged."""
        context, whole = self._context, self._whole
        if reason := context.unsound(step.number):
            if not self._too_slow:  # the next state that verifies is compared with the last that did
                with suppress(Unknown, NoAnswer):
                    whole.baseline(step, context.quick)
            whole.changed_at = step.number
            raise NoAnswer(reason)
        if _removes_only_pure_ops(context.trace, step) and not context.unsound(step.number - 1):
            return None
        try:
            if self._too_slow:
                return self._judge_parts(step, self._too_slow)
            try:
                return whole.compare(step, context.quick)
            except Unknown as error:
                if isinstance(error, OverLimit):
                    program = context.function(self._path, step.number)
                    is_small = len(program.ops) <= _MOST_OPS and not context.given.sizes
                    self._too_slow = str(error)
                    self._may_run_long = not (is_small and context.is_hasty_with(program))
                return self._judge_parts(step, str(error))
        finally:
            whole.changed_at = step.number

    def pass_over(self, step: Step, changed: set[Path]) -> None:
        """For a step at which it isn't run, though the step may change it or a function that it calls."""
        if self._path in changed:
            self._whole.changed_at = step.number
        if self._whole.calls & {path[-1] for path in changed}:
            self._whole.forget()

    def _judge_parts(self, step: Step, why: str) -> Fault | Agreement:
        """`why` is the reason that the whole function was not run."""
        context = self._context
        part: Fault | Agreement | str
        try:
            part = _compare_rewritten(context, step, self._path)
        except (Unknown, NoAnswer) as error:
            part = str(error)
        if isinstance(part, Agreement):
            return part
        context.require_sound(step.number - 1, step.number)
        is_suspect = isinstance(part, Fault)
        if (
            self._too_slow
            and self._may_run_long
            and (is_suspect or not _has_unknown_ops(context.trace, step))
        ):
            context.progress.report(f"Running all of @{self._path[-1]} at step {step.number:,}")
            try:
                whole = self._whole.compare(step, context.full)
                if isinstance(whole, Fault) or not is_suspect:
                    return whole
                why = "a run of the whole function shows no difference"
                self._too_slow = "a whole run, which takes long, did not confirm an earlier suspect"
            except (Unknown, NoAnswer) as error:
                why = self._too_slow = str(error)
            finally:
                self._whole.forget()  # its inputs and results are large
            self._may_run_long = False
        if isinstance(part, Fault):
            return part._replace(suspect=why)
        raise NoAnswer(f"{why}, and {part}" if self._too_slow and part != why else why)


class _WholeRuns:
    """Keeps the last state of a function that ran, to compare the next with."""

    def __init__(self, context: Context, path: Path, fixed: Mapping[int, Array]) -> None:
        self._context, self._path, self._fixed = context, path, fixed
        self.changed_at = 0
        """The last step so far that changed the function."""
        self._latest: Baseline | None = None
        self._before_unknown_op: Baseline | None = None
        """The last before a step made an unknown op, for when a later step erases that again."""

    @property
    def calls(self) -> set[str]:
        return self._latest.program.calls if self._latest else set()

    def forget(self) -> None:
        self._latest = self._before_unknown_op = None

    def baseline(self, step: Step, limits: Limits) -> tuple[Baseline, int]:
        """The state before the step, or else the last that ran; and the step after which the IR was so."""
        if not (self._latest and self._latest.step >= self.changed_at and self._latest.limits == limits):
            try:
                self._latest = self._start(step.number - 1, limits)
            except (Unknown, NoAnswer):
                if not self._latest:
                    raise
                return self._latest, self._latest.step
        return self._latest, step.number - 1

    def compare(self, step: Step, limits: Limits) -> Fault | Agreement:
        context, later = self._context, self._program(step.number, limits)
        (baseline, start), older = self.baseline(step, limits), self._before_unknown_op
        if older and older.program.unknown_ops == later.unknown_ops != baseline.program.unknown_ops:
            baseline, start = older, older.step
            self._latest, self._before_unknown_op = older, None
        earlier = baseline.program
        if _signature(earlier) != _signature(later):
            raise NoAnswer("the step changes the function's signature")
        if later.unknown_ops.keys() - earlier.unknown_ops.keys():
            self._before_unknown_op = self._before_unknown_op or baseline
        result = _compare(context.trace, baseline, later, start)
        if isinstance(result, Difference):
            context.require_sound(start, step.number)
            return Fault(baseline.shrunk(result, later), earlier, later, earlier.tops[0], start + 1)
        if context.trace.exact and later.missed({*step.changes.inserted, *step.changes.modified}):
            raise Unknown("no input reaches the ops that the step changes")
        return result

    def _program(self, step: int, limits: Limits) -> Program:
        program = self._context.function(self._path, step)
        if limits.work <= QUICK_WORK and (len(program.ops) > _MOST_OPS or program.elements > _MOST_ELEMENTS):
            raise OverLimit("the function is too large to run at every step")
        return program

    def _start(self, step: int, limits: Limits) -> Baseline:
        context = self._context
        context.require_sound(step)
        program = self._program(step, limits)
        first = self._fixed and function_at(context.trace.at(0), self._path)
        if first and type_of(first) != type_of(program.tops[0]):
            raise NoAnswer("the signature is no longer the one that the inputs were given for")
        return Baseline(program, self._fixed, context.given, limits)


def _compare_rewritten(context: Context, step: Step, path: Path) -> Fault | Agreement:
    trace = context.trace
    if not trace.exact:
        raise NoAnswer("a dump doesn't say which ops were rewritten")
    context.require_sound(step.number - 1)
    before, after = trace.at(step.number - 1), trace.at(step.number)
    old, new = (context.function(path, side.step).tops[0] for side in (before, after))

    def is_inside(id: int) -> bool:
        module = after if after.find_op(id) else before
        return (enclosing_function(module, module.op(id)) or module.root).id in (old.id, new.id)

    changes = Changes(*(tuple(filter(is_inside, ids)) for ids in step.changes))
    if not any(changes):
        raise NoAnswer("the step changes what the function refers to")
    last: tuple[Baseline, Difference, Program] | None = None
    forms, trouble = list[Hashable](), ""
    for depth in _DEPTHS:
        earlier, later = rewritten(before, after, changes, depth, context.progress)
        if (form := (earlier.form, later.form)) in context.agreed:
            return context.agreed[form]
        if form in forms:
            break
        forms.append(form)
        limits = context.quick if context.is_hasty_with(earlier) else context.full
        try:
            baseline = Baseline(earlier, {}, context.given._replace(sizes=()), limits)
            result = _compare(trace, baseline, later, before.step)
        except (Unknown, NoAnswer) as error:
            if isinstance(error, Unknown) and not last:
                raise
            trouble = str(error)
            continue
        if isinstance(result, Agreement):
            return context.agreed.setdefault(form, result._replace(in_part=True))
        last = baseline, result, later
    if not last:
        raise NoAnswer(trouble)
    baseline, difference, later = last
    return Fault(baseline.shrunk(difference, later), baseline.program, later, old, step.number)


def _compare(trace: Trace, baseline: Baseline, later: Program, start: int) -> Difference | Agreement:
    """Raises `NoAnswer` if unknown ops could explain a difference. `start` is the baseline's step."""
    earlier = baseline.program
    for name, form in later.unknown_ops:
        if (name, form) not in earlier.unknown_ops:
            raise NoAnswer(f"the step makes or changes {name}")
    result = baseline.compare(later)
    if isinstance(result, Agreement) or not earlier.unknown_ops:
        return result
    # Such an op may have no effects, so that it is right to run it more or less often.
    for name, _ in (earlier.unknown_ops - later.unknown_ops) + (later.unknown_ops - earlier.unknown_ops):
        raise NoAnswer(f"the step erases or copies {name}")
    # Its result is seeded here, while a fold uses its real value.
    for op in earlier.ops:
        if op.name in traits.CONSTANT and (name := unknown_name(earlier.module, op)):
            raise NoAnswer(f"the step may use the value of {name}")
    after = trace.at(later.module.step)
    changes = trace.changes(start, after.step)
    for op in map(after.op, changes.moved + changes.inserted):
        if op.name != "func.call" and (name := unknown_name(after, op)):
            raise NoAnswer(f"the step moves {name}")
    return result


def _removes_only_pure_ops(trace: Trace, step: Step) -> bool:
    changes, module = step.changes, trace.at(step.number - 1)
    if step.kind != "dead" or changes.inserted or changes.modified or changes.moved:
        return False
    return all(
        (op.results or op.id != step.root)
        and not (unknown_name(module, op) or referenced_symbols(op) or touches_memory(module, op))
        for op in map(module.op, changes.erased)
    )


def _has_unknown_ops(trace: Trace, step: Step) -> bool:
    sides = (trace.at(step.number - 1), step.changes.erased), (trace.at(step.number), step.changes.inserted)
    return any(unknown_name(module, module.op(id)) for module, ids in sides for id in ids)


def _signature(program: Program) -> tuple[object, ...]:
    return type_of(program.tops[0]), *(each.type for each in program.parameters)
