"""The union of the IR at several steps, which one layout serves so that the picture holds still."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from irviz.graph.ops import holds_at_most
from irviz.ir import Block, History, Module, Op, Value
from irviz.trace import Trace

T = TypeVar("T")

ALWAYS = -1
"""A step mask has one bit for each step of a union. The last step's bit repeats for ever, so this is all."""
StepMasks = dict[int, int]
"""Ids, each with the bits of the steps at which it counts."""

RUN_LENGTH = 32
"""Steps that share a layout. Longer runs hold stiller, but leave more gaps for ops of other steps."""
SMALL_SCOPE = 250
"""Up to this many ops, a step has a layout of its own, which has no such gaps."""
LARGE_STEP = 200
"""A step that changes more ops than this also has its own."""
MOST_TRACKED = 8_000
"""Beyond this many changes, starting afresh is quicker than working out what they spared."""

LARGE_MODULE, LARGE_STILL_MODULE = 4_000, 10_000
"""In a module of more ops, a layout reads as few records as it can, so that a seek is quick.
The picture of a single step is seldom sought, and often exported, so it has the higher bound."""


class StepUnion:
    """Reads records as they are at each of some steps, and notes in `seen` what it was asked about.

    A value's id is noted negated where its uses were asked for. Whatever is made from a union stays right for
    another union if nothing in `seen` changes between the two.
    """

    def __init__(self, history: History, steps: Sequence[int]) -> None:
        self.history = history
        self.steps = steps
        self.seen: set[int] = set()
        self._known: dict[tuple[object, int], list[tuple[int, Any]]] = {}
        """A band asks for each record about five times."""

    def noting(self, seen: set[int]) -> "StepUnion":
        """The same union, noting what it reads in this set."""
        other = StepUnion(self.history, self.steps)
        other.seen, other._known = seen, self._known
        return other

    @property
    def is_large(self) -> bool:
        return self.history.op_count(self.steps[0]) > (
            LARGE_MODULE if len(self.steps) > 1 else LARGE_STILL_MODULE
        )

    def bit(self, step: int) -> int:
        return 1 << self.steps.index(step)

    def module(self, mask: int) -> Module:
        """The IR at the first of these steps."""
        return Module(self.history, self.steps[(mask & -mask).bit_length() - 1])

    def ops(self, id: int) -> list[tuple[int, Op]]:
        """Each version of an op, oldest first, with when it exists."""
        self.seen.add(id)
        return self._versions(self.history.op, self.history.op_steps, id)

    def blocks(self, id: int) -> list[tuple[int, Block]]:
        self.seen.add(id)
        return self._versions(self.history.block, self.history.block_steps, id)

    def values(self, id: int) -> list[tuple[int, Value]]:
        self.seen.add(id)
        return self._versions(self.history.value, self.history.value_steps, id)

    def uses(self, value: int) -> Iterator[tuple[int, Op]]:
        """Each version of an op that has this operand."""
        self.seen.add(-value)
        for user in self.history.users(value):
            for mask, op in self._versions(self.history.op, self.history.op_steps, user):
                if value in op.operands:
                    yield mask, op

    def _versions(
        self, get: Callable[[int, int], T | None], changes_of: Callable[[int], Sequence[int]], id: int
    ) -> list[tuple[int, T]]:
        if len(self.steps) == 1:
            return [(ALWAYS, record)] if (record := get(id, self.steps[0])) else []
        if (known := self._known.get((get, id))) is None:
            known = self._known[get, id] = _versions(self.steps, partial(get, id), changes_of(id))
        return known


def _versions(
    steps: Sequence[int], record_at: Callable[[int], T | None], changes: Sequence[int]
) -> list[tuple[int, T]]:
    found, since, record = [], 0, record_at(steps[0])
    for change in _between(changes, steps[0], steps[-1]):
        index = bisect_left(steps, change)
        if record and index > since:
            found.append(((1 << index) - (1 << since), record))
        record, since = record_at(steps[index]), index
    return [*found, (ALWAYS << since, record)] if record else found


def united(pairs: Iterable[tuple[T, int]]) -> dict[T, int]:
    """Each key with all the steps that it is listed with."""
    masks: dict[T, int] = {}
    for key, mask in pairs:
        masks[key] = masks.get(key, 0) | mask
    return masks


def without(masks: StepMasks, others: StepMasks) -> StepMasks:
    return {id: rest for id, mask in masks.items() if (rest := mask & ~others.get(id, 0))}


def steps_to_unite(trace: Trace, scope: int, first: int, last: int) -> Sequence[int]:
    """The steps whose union is laid out to show `first` beside `last`."""
    if first == last:
        return (first,)

    def is_large(step: int) -> bool:
        return sum(trace.steps.summary(step + 1).counts) > LARGE_STEP

    start = first - first % RUN_LENGTH
    if last != first + 1 or is_large(first) or holds_at_most(trace.at(start), scope, SMALL_SCOPE):
        return (first, last)
    end = min(start + RUN_LENGTH, len(trace.steps))
    large = list(filter(is_large, range(start, end)))
    start = max((step + 1 for step in large if step < first), default=start)
    end = min((step for step in large if step > first), default=end)
    return tuple(range(start, end + 1))


def changed_between(history: History, first: int, last: int) -> set[int] | None:
    """All that a union could have seen and that these steps change, or None if that is too much to list."""
    if history.distance(first, last) > 2 * MOST_TRACKED:
        return None
    ops, blocks, links = history.touched(first, last)
    changed = {*ops, *blocks, *links}
    for id in ops:
        for step in (first, *_between(history.op_steps(id), first, last)):
            if op := history.op(id, step):
                changed.update([value.id for value in op.results], [-value for value in op.operands])
    for id in blocks:
        for step in (first, *_between(history.block_steps(id), first, last)):
            if block := history.block(id, step):
                changed.update(value.id for value in block.arguments)
    return changed


def _between(steps: Sequence[int], first: int, last: int) -> Sequence[int]:
    return steps[bisect_right(steps, first) : bisect_right(steps, last)]
