"""Which ops a step leaves dead, judged by what the compiler does with them later.

irviz does not know which ops have side effects. So an op counts as dead only if nothing live uses it, and a
later step erases it as it is and puts nothing in its place. Without that evidence it is merely unused.
"""

from collections.abc import Iterator
from itertools import chain, islice
from operator import attrgetter

from irviz.graph.ops import outer_operands
from irviz.ir import Op, traits
from irviz.progress import Progress
from irviz.trace import Changes, Trace

_settings = attrgetter("name", "properties", "attributes")


class Deaths:
    """Answers for the ops of the IR after one step, and remembers its answers."""

    def __init__(self, trace: Trace, step: int, progress: Progress | None = None) -> None:
        self._trace = trace
        self._progress = progress or Progress()
        self._module = trace.at(step)
        self._known: dict[int, int] = {}

    def erased_at(self, op: Op) -> int:
        """The later step that erases the op, if it is dead now; else 0."""
        # Each op waits on the stack for the answers about its users. A chain of them can be very long.
        stack = [] if op.id in self._known else [self._judge(op)]
        while stack:
            self._progress.check()
            if user := next(stack[-1], None):
                stack.append(self._judge(user))
            else:
                stack.pop()
        return self._known[op.id]

    def is_unused(self, op: Op) -> bool:
        """Has it results, and no user that is live?"""
        return bool(op.results) and all(any(map(self.erased_at, nest)) for nest in self._uses(op))

    def _judge(self, op: Op) -> Iterator[Op]:
        """Record the answer for an op, yielding first each user that has none yet."""
        self._known[op.id] = 0  # until it is proved dead, which also ends a cycle of uses
        if not (op.results and (removal := self._removal(op))):
            return
        for nest in self._uses(op):
            yield from (user for user in nest if user.id not in self._known)
            if not any(self._known[user.id] for user in nest):
                return
        self._known[op.id] = removal

    def _uses(self, op: Op) -> Iterator[list[Op]]:
        """Each user, with the ops around it that would take it with them if they were erased.

        One live user settles it. A pass leaves a constant's users dead from one end, so both ends are tried.
        """
        module = self._module
        for value in op.results:
            ids = module.history.users_at(value.id, module.step)
            from_both_ends = islice(chain.from_iterable(zip(ids, reversed(ids), strict=True)), len(ids))
            for user in map(module.find_op, from_both_ends):
                if user is None or value.id not in user.operands:
                    continue
                nest = [user]
                while nest[-1].parent != op.parent and (outer := self._module.parent_op(nest[-1])):
                    nest.append(outer)
                yield nest

    def _removal(self, op: Op) -> int:
        """The step that erases the op for having no use, as opposed to replacing it; 0 if there is none."""
        number = self._trace.erased_at(op.id)
        if number <= self._module.step:
            return 0
        removal = self._trace.steps.summary(number)
        inserted, _, modified, moved = removal.counts
        if inserted:
            return 0
        before, after = self._trace.at(number - 1), self._trace.at(number)
        last = before.op(op.id)
        if _settings(last) != _settings(op) or not after.find_block(last.parent):
            return 0
        if op.regions and any(after.find_op(each.id) for each in self._module.walk(op)):
            return 0  # its body lives on elsewhere
        if removal.kind == "dead" or not (modified or moved):
            return number
        # A step that changes other ops may have handed them this op's work, as inlining a call does.
        if removal.kind in ("pattern", "fold") or moved or op.name in traits.CALL:
            return 0
        users = (user for value in last.results for user in before.iter_users(value.id))
        return 0 if any(after.find_op(user.id) for user in users) else number


def left_unused(
    trace: Trace, first: int, last: int, changes: Changes | None = None, progress: Progress | None = None
) -> dict[int, int]:
    """The old ops that lose their last live user between two steps.

    Each comes with the later step that erases it if it is dead, or with 0 if it is only unused.
    """
    progress = progress or Progress()
    before, after, deaths = trace.at(first), trace.at(last), Deaths(trace, last, progress)
    changes = changes or trace.changes(first, last)
    released: list[int] = []
    for id in progress.checking((*changes.erased, *changes.modified)):
        still_used = now.operands if (now := after.find_op(id)) else ()
        released += set(before.op(id).operands).difference(still_used)
    found: dict[int, int] = {}
    asked: set[int] = set()
    while released:
        progress.check()
        if (value := released.pop()) in asked:
            continue
        asked.add(value)
        op = after.defining_op(value)
        if op and op.id not in found and before.find_op(op.id) and deaths.is_unused(op):
            found[op.id] = deaths.erased_at(op)
            if found[op.id]:
                released += outer_operands(after, op)
    return found
