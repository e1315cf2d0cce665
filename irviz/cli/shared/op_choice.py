"""`--line` and `--value`, which choose the op that `why` and `blame` are about."""

import argparse

from irviz.analysis.function_scope import ever_within
from irviz.analysis.op_lookup import ops_at_line, ops_defining
from irviz.analysis.run_outcome import ending
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.options import positive, value_name
from irviz.errors import IrvizError, UsageError
from irviz.ir import Op
from irviz.trace import Trace


def add_op_choice(parser: argparse.ArgumentParser, title: str) -> None:
    add = parser.add_argument_group(title).add_argument
    add("--line", metavar="L", type=positive, help="the op on this line of the input")
    add(
        "--value", metavar="NAME", type=value_name,
        help="the op that defines this value, at any step; `irviz blame` shows the names",
    )  # fmt: skip


def chosen_ops(input: LoadedInput, arguments: argparse.Namespace) -> list[tuple[Trace, Op]]:
    """The ops that `--line` or `--value` names; none if neither is given."""
    if arguments.line and arguments.value:
        raise UsageError("give --line or --value, not both")
    if arguments.value:
        return _ops_defining(input, arguments.value, arguments.function)
    found = _ops_on_line(input, arguments.line) if arguments.line else []
    if any(not ever_within(trace, op.id, arguments.function) for trace, op in found):
        raise UsageError(f"line {arguments.line} is not in @{arguments.function}", input.name)
    return found


def _ops_defining(input: LoadedInput, value: str, function: str | None) -> list[tuple[Trace, Op]]:
    traces = [part.trace for part in input.recorded()]
    found = [(trace, op) for trace in traces for op in ops_defining(trace, value, function)]
    if not found and (stop := next((ending(trace) for trace in traces if trace.error), "")):
        raise IrvizError(f"no op defines {value} in the steps that were taken. {stop}", input.name)
    if not found:
        raise UsageError(f"no op defines {value}", input.name)
    return found


def _ops_on_line(input: LoadedInput, line: int) -> list[tuple[Trace, Op]]:
    """The ops at this line of the input. Only the module that holds them is recorded."""
    holders = [part for part in input.parts if ops_at_line(part.trace.at(0), line)][-1:]
    found = [(trace, op) for _, trace in input.recorded(holders) for op in ops_at_line(trace.at(0), line)]
    if not found:
        lines = (each for _, trace in input.parts for each in trace.history.input_lines()[0])
        nearest = min(lines, key=lambda each: abs(each - line), default=0)
        hint = f"; the nearest is on line {nearest}" if nearest not in (0, line) else ""
        if input.document.kind == "log":
            hint += ". Only the first dump's lines count: name a later op with --value"
        raise UsageError(f"there is no op on line {line}{hint}", input.name)
    return found
