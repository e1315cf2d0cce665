"""`irviz print`."""

import argparse

from irviz.analysis.run_outcome import never_ran
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.printing import report, warn
from irviz.engines.custom_syntax import print_step
from irviz.errors import IrvizError
from irviz.ir import Problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_step(parser, default="last")
    parser.add_argument("--generic", action="store_true", help="print every op in generic form")
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    input = LoadedInput(arguments)
    texts = []
    for (_, trace), step, top in input.at_step():
        file = trace.source.file
        try:
            text, verdict = print_step(trace, step, top, arguments.generic)
        except IrvizError as error:  # it has no generic form, but the other modules may
            input.status |= report([Problem(error.message)], file)
            text, verdict = print_step(trace, step, top)
        texts.append(text)
        if verdict.outcome == "invalid":
            state = "half converted, and does" if step and trace.step(step).projected else "invalid: it does"
            warn(f"the IR after step {step} is {state} not verify: {verdict.reason}", file)
        elif verdict.outcome == "unknown" and trace.recipe and not never_ran(trace):
            warn(f"the IR after step {step} was not verified: {verdict.reason}", file)
    print("\n// -----\n\n".join(texts), end="")
    return input.status
