"""The `scf` dialect. Parallel loops run in order."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from irviz.evaluate.buffers import Value
from irviz.evaluate.dialects.tensor import insert_slice
from irviz.evaluate.errors import OutOfRange, Undefined, Unknown
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import INDEX, Array, row_major


@meaning("scf.execute_region", attributes="no_inline", any_type=True)
def execute_region(op: Node) -> Sequence[Value]:
    return op.call(0)


@meaning("scf.if", any_type=True)
def if_(op: Node, condition: Array) -> Sequence[Value]:
    region = 0 if int(condition) else 1
    return op.call(region) if op.record.regions[region] else ()


@meaning("scf.index_switch", attributes="cases", any_type=True)
def index_switch(op: Node, flag: Array) -> Sequence[Value]:
    cases = op.integers("cases")
    return op.call(1 + cases.index(int(flag)) if int(flag) in cases else 0)


@meaning("scf.for", attributes="unsignedCmp", any_type=True)
def for_(op: Node, lower: Array, upper: Array, step: Array, *carried: Value) -> Sequence[Value]:
    unsigned = op.flag("unsignedCmp")
    for bound in (lower, upper, step):
        bound.defined("a bound")
    steps = _steps(*(int(each.unsigned() if unsigned else each.signed()) for each in (lower, upper, step)))
    if steps and steps[-1] + steps.step >= 1 << lower.element.bits - (not unsigned):
        raise OutOfRange("the induction variable overflows")
    values: Sequence[Value] = carried
    for index in steps:
        values = op.call(0, (Array.of(index, lower.element), *values))
    return values


@meaning("scf.while", any_type=True)
def while_(op: Node, *carried: Value) -> Sequence[Value]:
    condition, *values = op.call(0, carried)
    while int(condition):
        condition, *values = op.call(0, op.call(1, values))
    return values


@meaning("scf.parallel", any_type=True)
def parallel(op: Node, *operands: Any) -> Sequence[Value]:
    *bounds, totals = op.segments(operands)
    reduce = op.body()[-1]
    for point in points(*([int(each) for each in group] for group in bounds)):
        pairs = zip(totals, op.call(0, point), strict=True)
        totals = [reduce.call(region, pair)[0] for region, pair in enumerate(pairs)]
    return totals


@meaning("scf.forall", attributes="staticLowerBound staticUpperBound staticStep mapping", any_type=True)
def forall(op: Node, *operands: Any) -> Sequence[Value]:
    """Every thread sees the shared tensors as they were at the start."""
    lower, upper, step, initial = op.segments(operands)
    bounds = (
        op.mixed("staticLowerBound", lower),
        op.mixed("staticUpperBound", upper),
        op.mixed("staticStep", step),
    )
    parameters = op.evaluator.module.block(op.record.regions[0][0]).arguments
    shared = {each.id: value for each, value in zip(parameters[len(bounds[0]) :], initial, strict=True)}
    for point in points(*bounds):
        op.call(0, (*point, *initial))
        for insert in op.body()[-1].body():
            if insert.name != "tensor.parallel_insert_slice" or insert.record.operands[1] not in shared:
                raise Unknown(f"this {insert.name} isn't implemented")
            target = insert.record.operands[1]
            source, _, *dynamic = (op.evaluator.values[id] for id in insert.record.operands)
            shared[target] = insert_slice(insert, source, shared[target], *dynamic)
    return list(shared.values())


def _steps(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise Undefined("the step isn't positive")
    return range(lower, upper, step)


def points(lower: Sequence[int], upper: Sequence[int], step: Sequence[int]) -> Iterator[list[Array]]:
    """The indices of a loop nest, made one by one, since a range may be far too long to list."""
    ranges = list(map(_steps, lower, upper, step))
    counts = [max(-((each.start - each.stop) // each.step), 0) for each in ranges]
    places = list(zip(ranges, counts, row_major(tuple(counts)), strict=True))
    for number in range(math.prod(counts)):
        yield [Array.of(each[number // stride % count], INDEX) for each, count, stride in places]
