"""What the debugger's commands share."""

import argparse
import json

from irviz.analysis.function_scope import ever_within
from irviz.analysis.op_lookup import ops_at_line, ops_defining
from irviz.analysis.run_outcome import ending
from irviz.analysis.sources import Sources, sources_of
from irviz.cli.loading import ChosenModule, LoadedInput
from irviz.cli.options import positive
from irviz.cli.reporting import report, shown, terminal_progress
from irviz.errors import IrvizError, UsageError
from irviz.ir import Op, Problem
from irviz.trace import Trace
from irviz.trace.unshown import unshown_runs


def add_op_choice(parser: argparse.ArgumentParser, title: str) -> None:
    add = parser.add_argument_group(title).add_argument
    add("--line", metavar="L", type=positive, help="the op on this line of the input")
    add(
        "--value", metavar="NAME", type=lambda name: f"%{name.removeprefix('%')}",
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
        raise UsageError(f"line {arguments.line} is not in @{arguments.function}", input.document.name)
    return found


def _ops_defining(input: LoadedInput, value: str, function: str | None) -> list[tuple[Trace, Op]]:
    traces = [part.trace for part in input.recorded()]
    found = [(trace, op) for trace in traces for op in ops_defining(trace, value, function)]
    if not found and (stop := next((ending(trace) for trace in traces if trace.error), "")):
        raise IrvizError(f"no op defines {value} in the steps that were taken. {stop}", input.document.name)
    if not found:
        raise UsageError(f"no op defines {value}", input.document.name)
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
        raise UsageError(f"there is no op on line {line}{hint}", input.document.name)
    return found


def only_part(input: LoadedInput) -> list[ChosenModule]:
    """For a command that is about one module."""
    if input.parts[1:]:
        raise UsageError(
            f"there are {len(input.parts)} modules; choose one with --module", input.document.name
        )
    return input.parts


def warn_if_cut_short(trace: Trace, step: str) -> None:
    """Otherwise the last IR before a failure would pass for the step or the result that was asked for."""
    last = len(trace.steps)
    if ending(trace) and (step == "last" or int(step) > last):
        shown = f"the IR after step {last}" if last else "the input"
        wanted = "the result" if step == "last" else f"step {step}"
        cause = "the log does not show its last pass" if unshown_runs(trace) else "the run did not finish"
        note = f"{cause}, so this is {shown}, not {wanted}"
        report([Problem(note, severity="warning")], trace.source.file)


def find_sources(trace: Trace, arguments: argparse.Namespace) -> Sources:
    """The modules of one input have one compiler, so any of them will do."""
    with terminal_progress() as progress:
        sources = sources_of(trace, arguments.source, progress)
    report([Problem(each, severity="note") for each in sources.problems], trace.source.file)
    return sources


def print_json(answer: object) -> None:
    """A dataclass's fields are its keys, but for `pass`, which Python keeps for itself."""

    def keys(record: object) -> dict[str, object]:
        return {"pass" if name == "pass_name" else name: value for name, value in vars(record).items()}

    print(json.dumps(answer, default=keys))


def title(op: Op) -> str:
    """`%sum = arith.addi, line 3`."""
    name = (f"{op.results[0].name.partition('#')[0]} = " if op.results else "") + shown(op.name)
    return name + (f" @{op.symbol}" if op.symbol else "") + (f", line {op.line}" if op.line else "")
