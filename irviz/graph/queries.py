"""Slices of the dataflow around an op. Each answer is a set of op ids that includes the ops asked about.

These walk the IR itself, so they cost what they find: a graph of a whole model takes a second to build.
"""

from collections.abc import Callable, Iterable, Iterator

from irviz.ir import Module, Op
from irviz.progress import Progress

Neighbors = Callable[[Module, Op], Iterator[Op]]


def direct_producers(module: Module, op: Op) -> Iterator[Op]:
    """The ops that define this op's operands, in operand order, then those that its regions capture."""
    nested = list(module.walk(op)) if op.regions and op.symbol is None else [op]
    inside = {each.id for each in nested[1:]}
    for user in nested:
        for producer in map(module.defining_op, user.operands):
            if producer and producer.id not in inside:
                yield producer


def direct_users(module: Module, op: Op) -> Iterator[Op]:
    """The ops that use this op's results. A use inside a region also counts for the ops around it."""
    for value in op.results:
        for user in module.users(value.id):
            yield user
            if user.parent != op.parent:
                around = []
                for ancestor in module.ancestors(user):
                    if ancestor.id == module.block(op.parent).parent:
                        break
                    around.append(ancestor)
                yield from around


def producers(module: Module, op: int, progress: Progress | None = None) -> set[int]:
    """All that the op depends on."""
    return _reach(module, [op], [direct_producers], progress=progress)


def users(module: Module, op: int, progress: Progress | None = None) -> set[int]:
    """All that depends on the op."""
    return _reach(module, [op], [direct_users], progress=progress)


def neighborhood(module: Module, ops: Iterable[int], distance: int = 1) -> set[int]:
    """All within so many edges of these ops, either way, without going on through a shared leaf."""
    start = set(ops)

    def users_unless_leaf(module: Module, op: Op) -> Iterator[Op]:
        return direct_users(module, op) if op.operands or op.id in start else iter(())

    return _reach(module, start, [direct_producers, users_unless_leaf], distance)


def paths(module: Module, one: int, other: int, progress: Progress | None = None) -> set[int]:
    """All on any path between two ops, whichever comes first; nothing if neither depends on the other."""
    downward = users(module, one, progress) & producers(module, other, progress)
    return downward or users(module, other, progress) & producers(module, one, progress)


def _reach(
    module: Module,
    start: Iterable[int],
    ways: list[Neighbors],
    distance: int = -1,
    progress: Progress | None = None,
) -> set[int]:
    frontier = list(filter(None, map(module.find_op, start)))
    found = {op.id for op in frontier}
    while frontier and distance != 0:
        if progress:
            progress.check()
        reached = {each.id: each for op in frontier for way in ways for each in way(module, op)}
        frontier = [op for id, op in reached.items() if id not in found]
        found.update(reached)
        distance -= 1
    return found
