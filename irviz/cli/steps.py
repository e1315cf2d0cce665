"""`irviz steps`."""

import argparse
from functools import partial
from itertools import groupby

from irviz.analysis.function_scope import steps_in
from irviz.analysis.run_outcome import stopped_at_limit, unfinished_pass
from irviz.cli.shared import options
from irviz.cli.shared.loading import ChosenModule, LoadedInput
from irviz.cli.shared.output_files import check_output, save_traces
from irviz.cli.shared.printing import report, shown
from irviz.engines.verification import due_steps, without_verdict
from irviz.errors import IrvizError
from irviz.ir import Problem
from irviz.trace import Step, StepSummary, Trace
from irviz.trace.trace import module_name, tally
from irviz.trace.unshown import unshown_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument("-o", "--output", metavar="OUT.irtrace", help="save the trace")
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.output is not None:
        check_output(arguments.output, arguments.patterns)
    input = LoadedInput(arguments)
    parts = input.recorded() if arguments.output is None else _saved(input, arguments)
    alike, is_of_pairs = 0, bool(arguments.inputs[1:] and input.parts[1:])
    for part in parts:
        steps = list(steps_in(part.trace, arguments.function))
        if arguments.json:
            input.add_json(part, **_json(part.trace, steps))
        elif is_of_pairs and not (part.trace.steps or part.trace.recipe):
            alike += 1
        elif not _recipe_was_refused(part.trace):
            input.print_heading(part)
            print_steps(part.trace, steps)
    if alike:
        print(f"{len(input.parts) - alike:,} of {len(input.parts):,} modules differ.")
    return input.finish()


def _saved(input: LoadedInput, arguments: argparse.Namespace) -> list[ChosenModule]:
    is_whole_copy = input.document.kind == "trace" and len(input.parts) == len(input.document.traces)
    if not is_whole_copy or arguments.pipeline or arguments.patterns:
        check_output(arguments.output, arguments.inputs)
    parts = list(input.recorded())
    try:
        # The file's problems go with each trace, since one may say that a part of it was left out.
        save_traces([part.trace.with_problems(input.document.problems) for part in parts], arguments.output)
    except IrvizError as error:  # the steps are still worth listing
        input.status |= report([Problem(error.message)], error.file)
    return parts


def _recipe_was_refused(trace: Trace) -> bool:
    """Then there is nothing to list, and standard error has the reason once for all modules."""
    errors = [each for each in trace.problems if each.severity == "error"]
    return bool(errors) and not (trace.passes or trace.steps or any(each.line for each in errors))


def print_steps(trace: Trace, steps: list[StepSummary]) -> None:
    # Runs and steps in the order they happened; a pass that ran on many functions gets one heading.
    busy = {step.pass_run for step in steps}
    unshown = unshown_runs(trace)
    idle = [
        (run.after_step, 1, f"{run.name}  (not shown)" if index in unshown else run.name, None)
        for index, run in enumerate(trace.passes)
        if index not in busy or index in unshown
    ]
    made = [(step.number, 0, trace.pass_name(step), step) for step in steps]
    groups = groupby(sorted([*idle, *made], key=lambda each: each[:2]), lambda each: each[2])
    passes = [(name, [step for *_, step in entries if step]) for name, entries in groups]
    stopped = trace.passes[-1] if trace.passes and stopped_at_limit(trace) else unfinished_pass(trace)
    for position, (name, listed) in enumerate(passes, 1):
        is_cut = stopped and stopped.name == name and position == len(passes)
        is_told = listed or name.endswith("(not shown)")
        print(name if is_told else f"{name}  ({'did not finish' if is_cut else 'no change'})")
        for step in listed:
            marks = [
                tally(step.counts) or "no change",
                *["projected"] * step.projected,
                *["inferred"] * step.inferred,
                *["inexact"] * (not step.exact),
            ]
            print(f"{step.number:>6}  {step.kind:<7}  {shown(step.caption)}  ({', '.join(marks)})")
    for finding in trace.findings:
        print(f"{finding.kind} at step {finding.step}: {finding.message}")


def _json(trace: Trace, steps: list[StepSummary]) -> dict[str, object]:
    findings = [
        {"kind": each.kind, "step": each.step, "patterns": each.patterns, "message": each.message}
        for each in trace.findings
    ]
    return {
        "name": module_name(trace),
        "engine": trace.engine,
        "error": trace.error,
        "backtrace": trace.backtrace,
        "steps": [_step_json(trace, trace.step(step.number)) for step in steps],
        "findings": findings,
        "unverified": len(without_verdict(trace, due_steps(trace))),
    }


def _step_json(trace: Trace, step: Step) -> dict[str, object]:
    names = partial(trace.op_names, step=step.number)
    return {
        "index": step.number,
        "kind": step.kind,
        "pass": trace.pass_name(step),
        "name": step.name,
        "root": next(iter(names((step.root,))), None),
        "inserted": names(step.changes.inserted),
        "erased": names(step.changes.erased),
        "modified": names(step.changes.modified),
        "moved": names(step.changes.moved),
        "projected": step.projected,
        "inferred": step.inferred,
        "exact": step.exact,
    }
