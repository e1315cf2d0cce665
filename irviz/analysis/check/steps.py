"""Going through the steps in order, up to the first that changes the numbers."""

from collections.abc import Iterator
from dataclasses import replace

from irviz.analysis.check.changed_functions import Path, changed_functions, function_at, path_of
from irviz.analysis.check.one_function import RUN_SECONDS, Context, Fault, FunctionJudge
from irviz.analysis.check.programs import Program
from irviz.analysis.check.report import CheckReport, Remark, plain
from irviz.analysis.check.trials import Agreement, NoAnswer
from irviz.analysis.run_outcome import ending
from irviz.engines.verification import affordable_steps, verdicts
from irviz.evaluate import Array, Unknown
from irviz.evaluate.comparing import first_index
from irviz.evaluate.inputs import Given, Witness, given_arguments, parameters_of, receiver
from irviz.ir.symbols import function_named
from irviz.progress import Progress
from irviz.trace import Step, Trace

_VERIFYING_SECONDS = 3

_Judgement = Fault | str | list[Agreement]
"""Of a step: what it breaks, or why it can't be judged, or the runs that found nothing."""


def check(
    trace: Trace,
    progress: Progress | None = None,
    *,
    function: str | None = None,
    given: Given | None = None,
    seconds: float = RUN_SECONDS,
) -> CheckReport:
    """The first step that changes the numbers. The user's arrays are for `function`, or the main one."""
    context = Context(trace, progress or Progress(), given or Given(), seconds)
    unknown, agreed = list[Remark](), dict[int, list[Agreement]]()
    faults: list[Fault] = []
    for number, judged in _judgements(context, function):
        if isinstance(judged, str):
            unknown.append(Remark(number, judged))
        elif isinstance(judged, list):
            agreed[number] = judged
        else:
            faults.append(judged)
            if not judged.suspect:  # a suspect may be innocent, so the search goes on after one
                break
    answer = min(faults, key=lambda each: bool(each.suspect), default=None)
    others = (each.later.module.step for each in faults if each is not answer)
    unknown += [Remark(number, "suspect, and not confirmed") for number in others]
    notes = {number: {note for each in runs for note in each.notes} for number, runs in agreed.items()}
    stop = ending(trace) or None
    report = CheckReport(
        verdict="unknown" if unknown or stop else "same",
        checked=len(agreed) + bool(answer),
        unknown=sorted(unknown, key=lambda each: each.step),
        notes=[Remark(number, note) for number in notes for note in sorted(notes[number])],
        in_part=sum(any(each.in_part for each in runs) for runs in agreed.values()),
        fewest_inputs=min((each.inputs for runs in agreed.values() for each in runs), default=None),
        ending=stop,
    )
    return _with_difference(trace, report, answer) if answer else report


def _judgements(context: Context, only: str | None) -> Iterator[tuple[int, _Judgement]]:
    """With their steps. Those that leave the chosen function alone are passed over."""
    trace, progress = context.trace, context.progress
    first, fixed = trace.at(0), dict[Path, dict[int, Array]]()
    if context.given.arrays:
        top = receiver(first, only)
        fixed[path_of(first, top)] = given_arguments(first, top, context.given)
    # Where verifying every step is slow, only those are verified that don't run alike.
    if len(trace.steps) <= _VERIFYING_SECONDS * affordable_steps(trace):
        list(verdicts(trace, range(1, len(trace.steps) + 1), progress))
    chosen = function_named(first, only)
    called = Program(first, [chosen], progress).calls if chosen else set()
    judges: dict[Path, FunctionJudge] = {}
    for step in trace.steps:
        progress.report(f"Checking step {step.number:,} of {len(trace.steps):,}")
        changed = changed_functions(trace, step, only, fixed)
        paths = [path for path in changed.to_run if only in (None, path[-1])]
        if chosen and not paths and any(path[-1] in called for path in changed.to_run):
            paths = [path_of(first, chosen)]
        for path in judges.keys() - changed.to_run:
            judges[path].pass_over(step, changed.functions)
        for path in paths:
            if path not in judges:
                judges[path] = FunctionJudge(context, path, fixed.get(path, {}))
        if paths or not only:
            yield step.number, _judge(context, step, [judges[path] for path in paths], changed.unjudged)


def _judge(context: Context, step: Step, judges: list[FunctionJudge], unknown: str) -> _Judgement:
    """`unknown` is why a part of the step outside these functions can't be judged."""
    suspect, agreements = None, list[Agreement]()
    for each in judges:
        try:
            result = each.judge(step)
        except (Unknown, NoAnswer) as error:
            unknown = unknown or context.unsound(step.number, ask=True) or str(error)
            continue
        if isinstance(result, Fault):
            if not result.suspect:
                return result
            suspect = suspect or result
        elif result:
            agreements.append(result)
    return suspect or unknown or agreements


def _with_difference(trace: Trace, report: CheckReport, found: Fault) -> CheckReport:
    (inputs, seed, mismatch), program, number = found.difference, found.earlier, found.later.module.step
    module = trace.at(found.first_step - 1)
    top = function_at(module, path_of(program.module, found.function)) or found.function
    parameters = program.parameters if found.suspect else parameters_of(module, top)
    names = [each.name for each in parameters]
    values = {each.id: value for each, value in zip(parameters, inputs, strict=True)}
    kind, key, before, after, differing = mismatch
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
    index = None if differing is None else first_index(differing)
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
