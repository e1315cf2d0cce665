"""`irviz print`."""

import argparse

from irviz.analysis.run_outcome import never_ran
from irviz.cli import options
from irviz.cli.answers import warn_if_cut_short
from irviz.cli.loading import LoadedInput, step_number
from irviz.cli.reporting import report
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
    traces = [part.trace for part in input.recorded()]
    longest = max(traces, key=lambda trace: len(trace.steps))
    # After a failure there may be fewer steps than expected, and what there is is still printed.
    wanted = len(longest.steps) if arguments.step == "last" else int(arguments.step)
    if not input.status:
        step_number(longest, arguments.step)
    texts = []
    for trace in traces:
        step = min(wanted, len(trace.steps))  # a module with fewer steps has reached its result
        top = input.function(trace.at(step))
        warn_if_cut_short(trace, arguments.step)
        warnings = []
        if arguments.function and not top:
            warnings.append(f"there is no function @{arguments.function} after step {step}")
        else:
            try:
                text, verdict = print_step(trace, step, top, arguments.generic)
            except IrvizError as error:  # it has no generic form, but the other modules may
                input.status |= report([Problem(error.message)], trace.source.file)
                text, verdict = print_step(trace, step, top)
            texts.append(text)
            if verdict.outcome == "invalid":
                state = (
                    "half converted, and does" if step and trace.step(step).projected else "invalid: it does"
                )
                warnings.append(f"the IR after step {step} is {state} not verify: {verdict.reason}")
            elif verdict.outcome == "unknown" and trace.recipe and not never_ran(trace):
                warnings.append(f"the IR after step {step} was not verified: {verdict.reason}")
        report((Problem(warning, severity="warning") for warning in warnings), trace.source.file)
    print("\n// -----\n\n".join(texts), end="")
    return input.status
