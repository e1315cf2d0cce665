"""`irviz lit`."""

import argparse
from pathlib import Path

from irviz.cli import options
from irviz.cli.answers import only_part
from irviz.cli.loading import Input, step_number
from irviz.cli.reporting import terminal_progress
from irviz.debug.lit import lit_test
from irviz.files import replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_step(parser, default="last")
    parser.add_argument("-o", "--output", metavar="OUT.mlir", type=Path, help="by default, standard output")
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    output: Path | None = arguments.output
    input = Input(arguments)
    _, trace = next(input.recorded(only_part(input)))
    if trace.error and not trace.steps:
        return input.status
    with terminal_progress() as progress:
        text = lit_test(trace, step_number(trace, arguments.step), output and output.parent, progress)
    if output:
        with replacing(output) as scratch:
            scratch.write_text(text, encoding="utf-8")
    else:
        print(text, end="")
    return input.status
