"""`irviz lit`."""

import argparse
from pathlib import Path

from irviz.analysis.function_scope import steps_in
from irviz.analysis.lit.making import LitTest, lit_test, reproducer
from irviz.analysis.run_outcome import breakdown
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput, step_number
from irviz.cli.shared.output_files import check_output
from irviz.cli.shared.printing import note_all, terminal_progress
from irviz.errors import UsageError
from irviz.trace import Trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "After a crash or a failed pass, and with no --step, the test reproduces the failure."
    options.add_input(parser)
    options.add_step(parser, default="last")
    parser.add_argument("-o", "--output", metavar="OUT.mlir", default="-", help="by default, standard output")
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    to_stdout, path = arguments.output == "-", Path(arguments.output)
    if not to_stdout:
        check_output(arguments.output, arguments.inputs + arguments.patterns)
    input = LoadedInput(arguments)
    _, trace = next(input.recorded(input.only_part()))
    with terminal_progress() as progress:
        if breakdown(trace) and not (trace.steps and options.given(arguments, "--step")):
            reason = "has no effect on a reproducer, which holds whatever the failure needs; add --step"
            options.refuse(arguments, ("--function",), reason)
            test = reproducer(trace, path.parent, progress)
        else:
            test = lit_test(trace, _step(trace, arguments), path.parent, progress)
    note_all(_print(test) if to_stdout else test.write(path))
    return input.status


def _step(trace: Trace, arguments: argparse.Namespace) -> int:
    if not trace.steps:
        return 0
    number, function = step_number(trace, arguments.step), arguments.function
    steps = [step.number for step in steps_in(trace, function)]
    if arguments.step == "last" and steps:
        return steps[-1]
    if number and number not in steps:
        fault = f"step {number} does not change" if steps else "no step changes"
        raise UsageError(f"{fault} @{function}", trace.source.file)
    return number


def _print(test: LitTest) -> list[str]:
    """Returns what to tell the user."""
    print(test.text, end="")
    notes = [
        f"the test needs a copy of {source} as {name} beside it" for name, source in test.companions.items()
    ]
    if "%S/" in test.text.partition("\n")[0] and not notes:
        notes.append("the test finds its files from this folder; to keep it elsewhere, use -o")
    return [*notes, *test.notes]
