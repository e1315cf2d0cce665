"""`irviz bisect`."""

import argparse
import math

from irviz.analysis import bisecting
from irviz.analysis.bisecting import Bisection
from irviz.analysis.run_outcome import ending
from irviz.cli.shared import options
from irviz.cli.shared.loading import ChosenModule, LoadedInput
from irviz.cli.shared.printing import print_json, terminal_progress
from irviz.engines.verification import missing_verifier
from irviz.errors import UsageError
from irviz.progress import Progress
from irviz.trace import Trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument(
        "--run", metavar="'CMD {}'",
        help="your test, run without a shell; {} is a file with a step's IR. By default, the verifier",
    )  # fmt: skip
    parser.add_argument(
        "--every-step", action="store_true",
        help=f"try every step before the answer, even if that takes over {bisecting.PATIENCE:g} s",
    )  # fmt: skip
    parser.add_argument(
        "--run-timeout", metavar="SECONDS", type=options.positive,
        help=f"a test that takes longer has failed (default: {bisecting.DEFAULT_RUN_TIMEOUT:g})",
    )  # fmt: skip
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.run is not None:
        bisecting.command_words(arguments.run)  # a wrong call is told before the recording, not after
    elif arguments.run_timeout:
        raise UsageError("--run-timeout goes with --run; the verifier's limit is --timeout")
    input = LoadedInput(arguments)
    answers: list[tuple[ChosenModule, Bisection]] = []
    for part in input.recorded():
        with terminal_progress() as progress:
            found = _bisect(part.trace, arguments, progress)
        answers.append((part, found))
        if not arguments.json:
            input.print_heading(part)
            print("\n  ".join([*bisecting.summary(part.trace, found), *_advice(part, found, arguments)]))
        if arguments.run is None and found.step is None and not found.passed:
            input.status = 1
        if progress.cancelled:
            input.status = 130
            break
    if arguments.json:
        print_json(_json(answers, input.parts))
    return input.status


def _bisect(trace: Trace, arguments: argparse.Namespace, progress: Progress) -> Bisection:
    function, patience = arguments.function, math.inf if arguments.every_step else bisecting.PATIENCE
    if arguments.run is None:
        return bisecting.bisect_verifier(trace, progress, function=function, patience=patience)
    timeout = arguments.run_timeout or bisecting.DEFAULT_RUN_TIMEOUT
    return bisecting.bisect_command(
        trace, arguments.run, progress, function=function, patience=patience, timeout=timeout
    )


def _advice(part: ChosenModule, found: Bisection, arguments: argparse.Namespace) -> list[str]:
    if found.untried and not arguments.every_step:
        return ["--every-step tries them all."]
    if arguments.run is None and found.unjudged and part.trace.steps and missing_verifier(part.trace):
        return ["--run 'mlir-opt {}' has a compiler of your choice judge them."]
    return []


def _json(answers: list[tuple[ChosenModule, Bisection]], wanted: list[ChosenModule]) -> dict[str, object]:
    """The first module that fails, with what was left open up to there, and then every module."""
    modules = [_module_json(*each) for each in answers]
    first = next((index for index, (_, found) in enumerate(answers) if found.step is not None), None)
    up_to = answers if first is None else answers[: first + 1]
    not_reached = len(wanted) - len(answers) if first is None else 0  # each has at least its input
    return ({"step": None, "name": None} if first is None else modules[first]) | {
        "untried": sum(_untried(*each) for each in up_to) + not_reached,
        "unjudged": sum(len(found.unjudged) for _, found in up_to),
        "error": next((part.trace.error for part, _ in up_to if part.trace.error), None),
        "ending": next(filter(None, (ending(part.trace) for part, _ in up_to)), None),
        "modules": modules,
    }


def _untried(part: ChosenModule, found: Bisection) -> int:
    """What lies beyond a limit or beyond the end of a log counts as one step."""
    is_cut = found.step is None and not part.trace.error and ending(part.trace)
    return len(found.untried) + bool(is_cut)


def _module_json(part: ChosenModule, found: Bisection) -> dict[str, object]:
    step = found.step
    return {
        "step": step,
        "name": None if step is None else part.trace.step(step).name if step else "input",
        "module": part.number,
        "reason": found.reason or None,
        "passed_over": found.passed_over,
        "untried": _untried(part, found),
        "unjudged": len(found.unjudged),
        "unknown": [{"step": each, "reason": reason} for each, reason in found.unjudged.items()],
        "error": part.trace.error,
        "ending": ending(part.trace) or None,
    }
