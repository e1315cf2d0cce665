"""`irviz check`."""

import argparse
from dataclasses import replace
from pathlib import Path

from irviz.analysis.check import RUN_SECONDS, CheckReport, check, summary
from irviz.analysis.lit.making_numbers_test import numbers_test
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.output_files import check_output
from irviz.cli.shared.printing import note_all, print_json, shown, terminal_progress
from irviz.evaluate.inputs import read_given
from irviz.trace import Trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if a step changes the numbers."
    options.add_input(parser)
    options.add_run_inputs(parser)
    parser.add_argument(
        "--run-timeout", metavar="SECONDS", type=options.positive, default=RUN_SECONDS,
        help="the most processor time for one run of the IR (default: %(default)g)",
    )  # fmt: skip
    parser.add_argument("-o", "--output", metavar="OUT.mlir", help="write a lit test of the first difference")
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    given = read_given(arguments.input, arguments.size, arguments.seed)
    if output := arguments.output:
        check_output(output, arguments.inputs + arguments.patterns)
    input = LoadedInput(arguments, runs_again=True)
    modules: list[dict[str, object]] = []
    first: tuple[Trace, CheckReport] | None = None
    for part in input.recorded(input.only_part() if given.arrays else None):
        trace = _with_tool(part.trace, arguments)
        with terminal_progress() as progress:
            function, seconds = arguments.function, arguments.run_timeout
            found = check(trace, progress, function=function, given=given, seconds=seconds)
        first = first or ((trace, found) if found.step else None)
        modules.append({"module": part.number} | {k: v for k, v in vars(found).items() if k != "witness"})
        if not arguments.json:
            input.print_heading(part, found.function)
            print("\n  ".join(map(shown, summary(trace, found))))
    if arguments.json:
        print_json({"modules": modules})
    if output:
        notes = [f"{output} was not written, as no difference was found"]
        if first:
            with terminal_progress() as progress:
                notes = numbers_test(*first, Path(output).parent, progress).write(Path(output))
        note_all(notes)
    return 1 if first else input.status


def _with_tool(trace: Trace, arguments: argparse.Namespace) -> Trace:
    """Dumps and saved traces come with no compiler that may be run, so `--opt` names one to read them."""
    if not arguments.opt or (trace.recipe and not trace.stored):
        return trace
    recipe = options.asked_recipe(arguments)
    return replace(trace, recipe=recipe, stored=False, engine=trace.engine or arguments.opt, verdicts={})
