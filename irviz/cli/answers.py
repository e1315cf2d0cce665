"""What the debugger's commands share."""

from irviz.cli.loading import Input, Part
from irviz.debug.places import ops_at_line
from irviz.errors import UsageError
from irviz.ir import Op
from irviz.trace import Trace


def ops_on_line(input: Input, line: int) -> list[tuple[Trace, Op]]:
    """The ops at this line of the input. Only the module that holds them is recorded."""
    holders = [part for part in input.parts if ops_at_line(part.trace.at(0), line)][-1:]
    found = [(trace, op) for _, trace in input.recorded(holders) for op in ops_at_line(trace.at(0), line)]
    if not found:
        lines = (op.line for _, trace in input.parts for op in trace.at(0).walk() if op.line)
        nearest = min(lines, key=lambda each: abs(each - line), default=0)
        hint = f"; the nearest is on line {nearest}" if nearest not in (0, line) else ""
        where = "the first state of this input has" if input.document.kind == "log" else "there is"
        raise UsageError(f"{where} no op on line {line}{hint}", input.document.name)
    return found


def only_part(input: Input) -> list[Part]:
    """For a command that is about one module."""
    if input.parts[1:]:
        raise UsageError(
            f"there are {len(input.parts)} modules; choose one with --module", input.document.name
        )
    return input.parts


def title(op: Op) -> str:
    """`%sum = arith.addi, line 3`."""
    name = f"{op.results[0].name.partition('#')[0]} = {op.name}" if op.results else op.name
    return name + (f" @{op.symbol}" if op.symbol else "") + (f", line {op.line}" if op.line else "")
