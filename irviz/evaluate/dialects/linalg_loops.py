"""Running the body of a structured op over its loops.

The loops that index the outputs are run at once, on whole arrays. The others are run in order, so that a
reduction rounds as MLIR's loops do.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np

from irviz.evaluate.affine_maps import apply_map
from irviz.evaluate.buffers import Buffer
from irviz.evaluate.errors import Undefined
from irviz.evaluate.node import Node
from irviz.evaluate.values import INDEX, Array, Sizes, within
from irviz.text.affine_maps import AffineMap

Operand = Array | Buffer


def run_loops(op: Node, operands: Sequence[Operand], maps: Sequence[AffineMap]) -> list[Array]:
    """Returns the outputs that are tensors; those that are buffers are written."""
    first_output = len(operands) - len(op.body()[-1].record.operands)
    sizes = _loop_sizes(operands, maps)
    if 0 in sizes:
        return [each for each in operands[first_output:] if isinstance(each, Array)]
    is_whole = op.broadcasts() and _are_independent(operands, maps, first_output)
    with _running_body(op):
        return (_run_on_arrays if is_whole else _run_on_scalars)(op, operands, maps, first_output, sizes)


def _loop_sizes(operands: Sequence[Operand], maps: Sequence[AffineMap]) -> Sizes:
    sizes: dict[int | None, int] = {}
    for operand, map in zip(operands, maps, strict=True):
        for loop, size in zip(map.positions, operand.shape, strict=True):
            if loop is not None and sizes.setdefault(loop, size) != size:
                raise Undefined(f"the operands give loop {loop} the sizes {sizes[loop]} and {size}")
    return tuple(sizes[loop] for loop in range(maps[0].dims))


def _are_independent(operands: Sequence[Operand], maps: Sequence[AffineMap], first_output: int) -> bool:
    """Whether the iterations that write different elements can't see each other's writes."""
    written = [_loops_of(map) for map in maps[first_output:]]
    if not written or any(loops is None or sorted(loops) != sorted(written[0] or ()) for loops in written):
        return False
    for position, output in enumerate(operands[first_output:], first_output):
        for other, map in zip(operands[:position], maps, strict=False):
            if isinstance(output, Buffer) and isinstance(other, Buffer) and _overlap(output, other):
                is_same = (other.offset, other.strides) == (output.offset, output.strides)
                if not is_same or map != maps[position] or len(written[0] or ()) < map.dims:
                    return False
    return True


def _overlap(a: Buffer, b: Buffer) -> bool:
    return a.memory.allocation is b.memory.allocation and (
        a.element != b.element or np.may_share_memory(a.views()[0], b.views()[0])
    )


def _loops_of(map: AffineMap) -> list[int] | None:
    """The loop that indexes each dimension, if each is a different loop."""
    loops = [loop for loop in map.positions if loop is not None]
    return loops if len(set(loops)) == len(map.results) else None


@contextmanager
def _running_body(op: Node) -> Iterator[None]:
    """Makes room for the indices, and afterwards drops the body's values, which may be whole arrays."""
    evaluator = op.evaluator
    evaluator.loops.append(())
    yield
    evaluator.loops.pop()
    for argument in evaluator.module.block(op.record.regions[0][0]).arguments:
        evaluator.values.pop(argument.id, None)
    for node in op.body():
        for result in node.record.results:
            evaluator.values.pop(result.id, None)


def _run_on_arrays(
    op: Node, operands: Sequence[Operand], maps: Sequence[AffineMap], first_output: int, sizes: Sizes
) -> list[Array]:
    parallel = _loops_of(maps[-1]) or []
    reduced = [loop for loop in range(len(sizes)) if loop not in parallel]
    order, shape = reduced + parallel, tuple(sizes[loop] for loop in parallel)
    op.reserve(shape)
    arrays = [
        _over_loops(op, each.read(), map, order, sizes) for each, map in zip(operands, maps, strict=True)
    ]
    whole = tuple(sizes[loop] for loop in reduced)
    inputs = [array.broadcast(whole + array.shape[len(whole) :]) for array in arrays[:first_output]]
    outputs: Sequence[Array] = [array[(0,) * len(reduced)] for array in arrays[first_output:]]

    indices = dict(
        zip(parallel, (Array(each, INDEX) for each in np.indices(shape, sparse=True)), strict=True)
    )
    count = _argument_count(op)
    for point in product(*map(range, whole)):
        indices.update(
            (loop, Array(np.array(index), INDEX)) for loop, index in zip(reduced, point, strict=True)
        )
        op.evaluator.loops[-1] = [indices[loop] for loop in range(len(sizes))]
        outputs = op.call(0, [*(array[point] for array in inputs), *outputs][:count])

    results = []
    for operand, output, output_map in zip(
        operands[first_output:], outputs, maps[first_output:], strict=True
    ):
        result = output.broadcast(shape).transposed(
            [parallel.index(loop) for loop in _loops_of(output_map) or ()]
        )
        if isinstance(operand, Buffer):
            operand.write(result)
        else:
            results.append(result)
    return results


def _over_loops(op: Node, operand: Array, map: AffineMap, order: list[int], sizes: Sizes) -> Array:
    """An operand's element in each iteration. The axes are the loops in `order`, of size 1 if unused."""
    if (loops := _loops_of(map)) is not None:
        turned = operand.transposed([loops.index(loop) for loop in order if loop in loops])
        return turned[tuple(slice(None) if loop in loops else None for loop in order)]
    grids = dict(zip(order, np.indices([sizes[loop] for loop in order], sparse=True), strict=True))
    index = within(operand.shape, apply_map(map, [grids[loop] for loop in range(len(sizes))]))
    shape = np.broadcast_shapes((1,) * len(order), *(np.shape(each) for each in index))
    op.reserve(shape, operand.element.bytes)
    return operand[index].reshaped(shape)


def _run_on_scalars(
    op: Node, operands: Sequence[Operand], maps: Sequence[AffineMap], first_output: int, sizes: Sizes
) -> list[Array]:
    outputs = [
        each if isinstance(each, Buffer) else op.evaluator.buffer_of(type, each)
        for each, type in zip(operands[first_output:], op.operand_types[first_output:], strict=True)
    ]
    sources, count = [*operands[:first_output], *outputs], _argument_count(op)
    op.reserve([sum(sizes)], 40)  # `product` lists each range
    for point in product(*map(range, sizes)):
        op.evaluator.loops[-1] = [Array(np.array(index), INDEX) for index in point]
        places: list[Any] = [apply_map(each, point) for each in maps]
        arguments = [
            source.load(place) if isinstance(source, Buffer) else source[within(source.shape, place)]
            for source, place in zip(sources, places, strict=True)
        ]
        for output, place, scalar in zip(
            outputs, places[first_output:], op.call(0, arguments[:count]), strict=True
        ):
            output.store(place, scalar)
    return [new.read() for new, old in zip(outputs, operands[first_output:], strict=True) if new is not old]


def _argument_count(op: Node) -> int:
    """Before MLIR 22, the body of `linalg.map` had no argument for the output."""
    return len(op.evaluator.module.block(op.record.regions[0][0]).arguments)
