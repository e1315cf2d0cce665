"""`irviz resume`."""

import argparse
from dataclasses import replace

from irviz.cli import options
from irviz.cli.answers import only_part
from irviz.cli.loading import Input, step_number
from irviz.cli.reporting import report, terminal_progress
from irviz.cli.steps import print_steps
from irviz.debug.what_if import starting_point
from irviz.engines.recording import record
from irviz.engines.respelling import spell_out
from irviz.ir import Problem
from irviz.trace import storage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_step(parser, default="last")
    parser.add_argument("--then", metavar="PIPELINE", required=True, help="what to run from that step on")
    parser.add_argument("-o", "--output", metavar="OUT.irtrace", help="save the new steps")
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    input = Input(arguments)
    _, trace = next(input.recorded(only_part(input)))
    wanted = step_number(trace, arguments.step)
    asked = options.asked_recipe(arguments)
    recipe = replace(asked, pipeline=arguments.then, patterns=(), skipped=(), max_steps=None)
    with terminal_progress() as progress:
        step, start = starting_point(trace, wanted, progress)
        resumed = record(start, recipe, progress)
    if step != wanted:
        note = f"the IR after step {wanted} does not verify, so this goes on from step {step}"
        report([Problem(note, severity="warning")], trace.source.file)
    status = report(resumed.problems, resumed.source.file) | bool(resumed.error)
    print_steps(resumed, resumed.steps)
    if arguments.output:
        spell_out(resumed)
        storage.save([resumed], arguments.output)
    return input.status | status
