"""The ops that a line of the input, or the name of a value, stands for."""

from bisect import bisect_left, bisect_right

from irviz.ir import Module, Op
from irviz.ir.records import is_named
from irviz.ir.symbols import enclosing_function
from irviz.trace import Trace


def ops_at_line(module: Module, line: int) -> list[Op]:
    """The ops that start on this line of the input, or else the one whose text runs on to it."""
    lines, ids = module.history.input_lines()
    end = bisect_right(lines, line)
    start = lines[end - 1] if end else 0
    ops = list(map(module.op, ids[bisect_left(lines, start) : end]))
    return ops if start == line else [op for op in ops if op.text and start + op.text[0].count("\n") >= line]


def ops_defining(trace: Trace, value: str, function: str | None = None) -> list[Op]:
    """The ops, of any step, that have a result of this name. That reaches the ops which steps made."""
    history, found = trace.history, []
    for id in history.owners_named(lambda name: is_named(name, value)):
        module = trace.at(trace.created_at(id))
        if (op := module.find_op(id)) and any(is_named(result.name, value) for result in op.results):
            owner = enclosing_function(module, op)
            if not function or (owner and owner.symbol == function):
                found.append((module.step, op))
    return [op for _, op in sorted(found, key=lambda each: each[0])]
