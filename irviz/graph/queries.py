"""Slices of the dataflow around an op. Each answer is a set of op ids that includes the ops asked about.

They follow values, memory, loops, branches and calls. `producers`, `users` and `paths` also take a value's
id, for a block argument or for one of an op's several results.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from irviz.graph.buffers import Symbols
from irviz.graph.control import handovers_near, handovers_to
from irviz.graph.dependences import Dependences, Slice
from irviz.graph.effects import taken_buffers
from irviz.graph.memory import memory_around
from irviz.graph.nodes import MOST_WIRES
from irviz.graph.ops import outer_operands
from irviz.ir import Module, Op
from irviz.progress import Progress


def direct_producers(module: Module, op: Op) -> Iterator[Op]:
    """The ops that define this op's operands, in operand order, then those that its regions capture."""
    return filter(None, map(module.defining_op, outer_operands(module, op)))


def direct_users(module: Module, op: Op) -> Iterator[Op]:
    """The ops that use this op's results. A use inside a region also counts for the ops around it."""
    common = module.block(op.parent).parent if op.parent else 0
    for value in op.results:
        for user in module.users(value.id):
            yield user
            if user.parent != op.parent:
                yield from takewhile(lambda each: each.id != common, module.ancestors(user))


def producers(module: Module, op: int, progress: Progress | None = None) -> Slice:
    """All that the op depends on."""
    graph = Dependences(module, progress)
    return graph.slice(graph.upstream(op), [op])


def users(module: Module, op: int, progress: Progress | None = None) -> Slice:
    """All that depends on the op."""
    graph = Dependences(module, progress)
    return graph.slice(graph.downstream(op), [op])


def paths(module: Module, one: int, other: int, progress: Progress | None = None) -> Slice:
    """All on any path between two ops, either way; nothing if neither depends on the other."""
    graph = Dependences(module, progress)
    between = graph.downstream(one) & graph.upstream(other) | graph.downstream(other) & graph.upstream(one)
    return graph.slice(between, [one, other]) if between else Slice()


def through_memory(module: Module, op: Op, symbols: Symbols | None = None) -> tuple[list[Op], list[Op]]:
    """The writes to its buffers that an op may read, and the reads that may see what it writes."""
    _, memory = memory_around(module, taken_buffers(module, op), symbols or Symbols(), set())
    own = memory.mask_of([op.id])
    writes = (id for read in memory.reads if read.op == op.id for id in memory.writers(read.same))
    reads = (read.op for read in memory.reads if read.same & own)
    return list(map(module.op, dict.fromkeys(writes))), list(map(module.op, dict.fromkeys(reads)))


def neighborhood(module: Module, ops: Iterable[int], distance: int = 1) -> set[int]:
    """All within so many edges of these ops, either way. It costs what it finds.

    It doesn't go on through an op that ties unrelated ops together: a shared leaf, or a gatherer of dozens of
    values, such as a model's return.
    """
    frontier = list(filter(None, map(module.find_op, ops)))
    found, symbols = {op.id for op in frontier}, Symbols()
    for _ in range(distance):
        reached = {each.id: each for op in frontier for each in _neighbors(module, op, symbols)}
        frontier = [op for id, op in reached.items() if id not in found and 0 < _ties(op) <= MOST_WIRES]
        found.update(reached)
        if not frontier:
            break
    return found


def _ties(op: Op) -> int:
    """A loop with no operands still captures values."""
    return len(op.operands) or len(op.regions)


def _neighbors(module: Module, op: Op, symbols: Symbols) -> Iterator[Op]:
    return chain(direct_producers(module, op), direct_users(module, op), *indirect(module, op, symbols))


def indirect(module: Module, op: Op, symbols: Symbols | None = None) -> tuple[list[Op], list[Op]]:
    """The producers and the users that are one step away through memory or a block argument."""
    before, after = through_memory(module, op, symbols)
    for value in filter(None, map(module.find_value, op.operands)):
        if module.find_block(value.owner):
            before += (each.op for each in handovers_to(module, value))
    for each in handovers_near(module, op):
        if each.op.id == op.id:
            owner = module.find_op(each.target.owner)
            after += [owner] if owner else module.iter_users(each.target.id)
    return [each for each in before if each.id != op.id], [each for each in after if each.id != op.id]
