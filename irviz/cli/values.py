"""`irviz values`."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from irviz.analysis.values import valuation as values_on
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.printing import shown, terminal_progress
from irviz.drawing.view import InputKind
from irviz.errors import UsageError
from irviz.evaluate.trace_values import Computed, compared, item_of
from irviz.ir import Module, Op, Value
from irviz.ir.symbols import functions
from irviz.tensors.elements import item_json

MOST_ELEMENTS = 1000
"""Of a larger value, only the corners are printed, unless it is asked for by name."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_step(parser, default="0")
    help = "the input: counting (the default), seeded, edge values, or the one that `irviz check` finds"
    parser.add_argument("--values", choices=get_args(InputKind), default="counting", help=help)
    help = "only this value, in full"
    parser.add_argument(
        "--select", metavar="VALUE", type=options.value_name, action="append", default=[], help=help
    )
    options.add_run_inputs(parser)
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    input = LoadedInput(arguments)
    choice = (
        arguments.values,
        tuple(arguments.input),
        tuple(arguments.size),
        arguments.seed,
        arguments.function,
    )
    names = set(arguments.select)
    missing, last = set(names), 0
    for part, step, _ in input.at_step():
        trace, last = part.trace, max(last, step)
        module, steps = trace.at(step), (max(step - 1, 0), step)
        with terminal_progress() as progress:
            valuation = values_on(choice, trace, progress)
            rows = [
                (function, value, valuation.of(value.id, step, steps))
                for function in functions(module)
                if (arguments.function or function.symbol) == function.symbol
                for value in _values(module, function)
                if value.name in names or not names
            ]
        missing -= {value.name for _, value, _ in rows}
        if arguments.json:
            input.add_json(part, step=step, values=[_as_json(*row, bool(names)) for row in rows])
            continue
        if rows:
            input.print_heading(part)
        previous = None
        for function, value, computed in rows:
            if function is not previous:
                print(f"@{shown(function.symbol or '')} after step {step}, on {valuation.title}")
            previous = function
            print(shown(f"  {value.name} : {value.type}"), _text(computed, bool(names)))
            if computed.differs:
                before = valuation.of(valuation.counterpart(value.id, steps, 0), steps[0])
                print(f"    since step {steps[0]}: {compared(before, computed)[0]}")
    if missing:
        raise UsageError(f"there is no value {min(missing)} after step {last}")
    return input.finish()


def _values(module: Module, function: Op) -> Iterator[Value]:
    """But for those of `linalg` bodies, which have one for each element."""
    for op in module.walk(function):
        if all(each.dialect != "linalg" for each in module.ancestors(op)):
            blocks = module.blocks_of(op) if op.dialect != "linalg" else []
            yield from (*op.results, *(value for block in blocks for value in block.arguments))


def _text(value: Computed, in_full: bool) -> str:
    if not value.array:
        return f"has no value: {shown(value.reason)}"
    remark = f" ({value.remark})" * bool(value.remark)
    if whole := value.as_one():
        return f"= {whole}{remark}"
    shape = value.array.shape

    def texts(formatter: Any) -> str:
        positions, most = np.arange(np.prod(shape)).reshape(shape), sys.maxsize if in_full else MOST_ELEMENTS
        edge = 3 if len(shape) < 3 else 2 if len(shape) < 4 else 1  # each dimension multiplies the lines
        return np.array2string(
            positions, 110, prefix="    ", formatter={"int": formatter}, threshold=most, edgeitems=edge
        )

    printed: dict[int, str] = {}
    texts(lambda at: printed.setdefault(at, value.text_at(tuple(map(int, np.unravel_index(at, shape))))))
    width = max(map(len, printed.values()))
    return f"={remark}\n    {texts(lambda at: printed[at].rjust(width))}"


def _as_json(function: Op, value: Value, computed: Computed, in_full: bool) -> dict[str, object]:
    array, elements, reason = computed.array, None, computed.reason
    if array and (in_full or array.data.size <= MOST_ELEMENTS):
        indices = np.ndindex(array.shape)
        flat = [None if array.mask[index] else item_json(item_of(array, index)) for index in indices]
        elements = np.array(flat, object).reshape(array.shape).tolist()
    elif array:
        reason = f"it has more than {MOST_ELEMENTS:,} elements; name it with --select"
    return {
        "function": function.symbol,
        "name": value.name,
        "type": value.type,
        "shape": list(array.shape) if array else None,
        "elements": elements,
        "reason": reason or None,
        "remark": computed.remark or None,
        "differs": None if computed.changed is None else computed.differs,
    }
