"""`irviz bisect`."""

import argparse
import json

from irviz.cli import options
from irviz.cli.loading import Input, heading
from irviz.cli.reporting import terminal_progress
from irviz.debug import bisecting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument(
        "--run", metavar="'CMD {}'",
        help="your test, run without a shell; {} is a file with a step's IR. By default, the verifier",
    )  # fmt: skip
    parser.add_argument(
        "--every-step", action="store_true", help="try the steps in order, for a fault that comes and goes"
    )
    parser.add_argument(
        "--run-timeout", metavar="SECONDS", type=options.positive, default=bisecting.DEFAULT_RUN_TIMEOUT,
        help="a test that takes longer has failed (default: %(default)g)",
    )  # fmt: skip
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.run is not None:
        bisecting.command_words(arguments.run)  # a wrong call is told before the recording, not after
    input = Input(arguments)
    answer: dict[str, object] = {"step": None, "name": None}
    for part in input.recorded():
        trace = part.trace
        if trace.error and not (trace.steps or trace.exact):
            continue
        with terminal_progress() as progress:
            if arguments.run is None:
                found = bisecting.bisect_verifier(trace, progress, every_step=arguments.every_step)
            else:
                found = bisecting.bisect_command(
                    trace,
                    arguments.run,
                    progress,
                    function=arguments.function,
                    every_step=arguments.every_step,
                    timeout=arguments.run_timeout,
                )
        if not arguments.json:
            if len(input.document.traces) > 1:
                print(heading(part))
            print("\n  ".join(bisecting.summary(trace, found)))
            if found.untried:
                print("  --every-step tries them all.")
        if found.step is not None:
            name = trace.step(found.step).name if found.step else "input"
            answer = {"step": found.step, "name": name, "module": part.number, "reason": found.reason}
            answer["passed_over"] = found.unjudged
            break
    if arguments.json:
        print(json.dumps(answer))
    return input.status
