"""What happened to each op between two steps."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Literal

from irviz.graph.dead_ops import Deaths
from irviz.ir import Op
from irviz.progress import Progress
from irviz.trace import Trace
from irviz.trace.steps import compare

Mark = Literal["added", "erased", "modified", "moved", "dead"]
Role = Literal[Mark, "unused"]
"""What a step did to an op. A dead or unused op has lost its last live user, and is still in the IR."""
MARKS: tuple[Mark, ...] = ("added", "erased", "modified", "moved")
"""In the order of `Changes`."""
USERS_TRIED = 8


def matched_op(trace: Trace, first: int, last: int) -> int:
    """Of one pattern, fold or removal. The root of a pass, or of a step between dumps, is what it ran on."""
    step = trace.steps.summary(last) if last == first + 1 else None
    return step.root if step and step.kind not in ("pass", "other") and not step.inferred else 0


class Marks:
    """Answers op by op, since a range of steps may have changed far more than is ever on screen."""

    def __init__(self, trace: Trace, first: int, last: int) -> None:
        self.first, self.last = first, last
        self.exact = [not number or trace.step(number).exact for number in (first, last)]
        """Whether the recorder vouches for the before, and for the after."""
        self._known: dict[int, Mark | None] = {}
        self._trace = trace
        self._deaths = {step: Deaths(trace, step) for step in (first, last)}
        self._before, self._after = trace.at(first), trace.at(last)
        single = trace.step(last) if last == first + 1 else None
        self._listed = frozenset(chain(*single.changes)) if single else None
        self._moved = frozenset(single.changes.moved if single else ())
        self.root = matched_op(trace, first, last)
        """The op that the step matched, if it is one rewrite."""

    def of(self, id: int) -> Mark | None:
        if self.first == self.last or (self._listed is not None and id not in self._listed):
            return None
        if id not in self._known:
            op = self._after.find_op(id)
            changes = compare(self._before, self._after, [id], op.blocks if op else ())
            mark = next((mark for mark, ids in zip(MARKS, changes, strict=True) if ids), None)
            self._known[id] = mark or ("moved" if id in self._moved else None)
        return self._known[id]

    def of_part(self, id: int) -> Mark | None:
        """Of a block or a block's argument, which can only come or go."""
        before, after = (
            module.find_block(id) or module.find_value(id) for module in (self._before, self._after)
        )
        return None if before and after else "added" if after else "erased"

    def is_dead(self, id: int, step: int) -> bool:
        """At the first step or the last: has the op no live user, and is it only waiting to be erased?"""
        op = self._trace.at(step).find_op(id)
        return op is not None and self._deaths[step].erased_at(op) != 0

    def changed(self, progress: Progress) -> Iterator[int]:
        """The ops that differ, the most telling first. An op may come up more than once."""
        if self.root and self.of(self.root):
            yield self.root
        for number in range(self.first + 1, self.last + 1):
            progress.check()
            added, erased, modified, moved = self._trace.step(number).changes
            yield from filter(self.of, chain(erased, added, modified, moved))
        if self.root:
            yield self.root

    def successors(self, id: int, is_leaf: Callable[[Op], bool]) -> Iterator[int]:
        """The ops that show what became of one from before, best first. Leaves are shown by their users."""
        if self._after.find_op(id) or not (op := self._before.find_op(id)):
            yield id
            return
        users: list[int] = []
        for value in op.results:
            for user in islice(self._before.iter_users(value.id), USERS_TRIED):
                if now := self._after.find_op(user.id):
                    users.append(now.id)
                    place = user.operands.index(value.id)
                    definers = filter(None, map(self._after.defining_op, now.operands[place : place + 1]))
                    yield from (each.id for each in definers if self.of(each.id) and not is_leaf(each))
        if self.root:
            added = map(self._after.op, self._trace.step(self.last).changes.inserted)
            yield from (each.id for each in added if not is_leaf(each))
        yield from users
