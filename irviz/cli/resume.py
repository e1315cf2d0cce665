"""`irviz resume`."""

import argparse
from dataclasses import replace

from irviz.analysis.function_scope import steps_in
from irviz.analysis.rerunning import starting_point
from irviz.analysis.run_outcome import ending, never_ran
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput, step_number
from irviz.cli.shared.output_files import check_output, save_traces
from irviz.cli.shared.printing import report, terminal_progress, warn
from irviz.cli.steps import print_steps
from irviz.engines.recording import record
from irviz.errors import IrvizError, UsageError
from irviz.inputs.recipes import as_typed
from irviz.trace.unshown import unshown_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "-p, --patterns and --skip are for the first run. The other options hold for both."
    options.add_input(parser)
    options.add_step(parser, default="last")
    parser.add_argument("--then", metavar="PIPELINE", required=True, help="what to run from that step on")
    parser.add_argument("-o", "--output", metavar="OUT.irtrace", help="save the new steps")
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.then.strip():
        raise UsageError("--then needs a pipeline, such as canonicalize,cse")
    if arguments.output is not None:
        check_output(arguments.output, arguments.inputs + arguments.patterns)
    input = LoadedInput(arguments, runs_again=True, then=arguments.then)
    _, trace = next(input.recorded(input.only_part()))
    if never_ran(trace) and arguments.step != "0":
        raise IrvizError(f"there is no step to go on from. {ending(trace)}", trace.source.file)
    wanted = step_number(trace, arguments.step)
    asked = options.asked_recipe(arguments)
    recipe = as_typed(input.document, replace(asked, pipeline=arguments.then, patterns=(), skipped=()))
    with terminal_progress() as progress:
        step, start = starting_point(trace, wanted, progress)
        resumed = record(start, recipe, progress)
    if step != wanted:
        message = f"the IR after step {wanted} does not verify, so this goes on from step {step}"
        warn(message, trace.source.file)
    elif ending(trace) and arguments.step == "last":
        cause = "is not shown to its end" if unshown_runs(trace) else "did not finish"
        message = f"the first run {cause}, so this goes on from its last step, {step}"
        warn(message, trace.source.file)
    status = report(resumed.problems, resumed.source.file) | bool(resumed.error)
    if arguments.output is not None:
        save_traces([resumed], arguments.output)
    print_steps(resumed, list(steps_in(resumed, arguments.function)))
    return input.status | status
