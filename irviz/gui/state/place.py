"""The current step, function and op by name, to find them again in a new recording with other ids."""

import sys
from typing import NamedTuple

from irviz.ir import Module, Op
from irviz.ir.symbols import enclosing_function, function_named
from irviz.trace import Trace

LAST = sys.maxsize
REACH = 500
"""How far a step is looked for on either side of its old number."""


class Place(NamedTuple):
    step: int = 0
    caption: str = ""
    root: str = ""
    """What the step matched."""
    function: str = ""
    op: str = ""
    """The selected op, by its name and its result's."""
    op_function: str = ""


def first_place(trace: Trace) -> Place:
    """Where a module opens. Two files are opened for their difference, which is their only step."""
    return Place(1 if trace.engine == "two files" else 0)


def place_of(trace: Trace, step: int, scope: int, selection: int) -> Place:
    module = trace.at(step)
    function, op = module.find_op(scope), module.find_op(selection)
    around = op and enclosing_function(module, op)
    return Place(
        step,
        trace.caption(step),
        _root(trace, step) if step else "",
        (function and function.symbol) or "",
        _signature(op),
        (around and around.symbol) or "",
    )


def find_step(trace: Trace, place: Place, growing: bool) -> int | None:
    """The nearest step that does the same thing, else the same number. None while it may yet come."""
    count = len(trace.steps)
    if not place.step or not place.caption:
        return None if growing and count < place.step else min(place.step, count)
    near = range(max(1, place.step - REACH), min(count, place.step + REACH) + 1)
    alike = sorted((n for n in near if trace.caption(n) == place.caption), key=lambda n: abs(n - place.step))
    same = next((n for n in alike if _root(trace, n) == place.root), None)
    if growing and same != place.step and count < place.step + REACH:
        return None
    return same or next(iter(alike), min(place.step, count))


def find_function(module: Module, name: str) -> int:
    return op.id if (op := function_named(module, name)) else 0


def find_op(module: Module, place: Place) -> int:
    if not place.op:
        return 0
    name = place.op.partition(" ")[0]
    for op in module.walk():
        if op.name == name and _signature(op) == place.op:
            around = enclosing_function(module, op)
            if (around.symbol if around else "") == place.op_function:
                return op.id
    return 0


def _root(trace: Trace, step: int) -> str:
    return _signature(trace.op_near(trace.steps.summary(step).root, step))


def _signature(op: Op | None) -> str:
    return f"{op.name} {op.results[0].name if op.results else op.symbol or ''}" if op else ""
