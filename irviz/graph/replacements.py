"""What became what over a span of steps, by the replacements and matched ops that the steps record."""

from irviz.graph.marks import matched_op
from irviz.ir import Op
from irviz.progress import Progress
from irviz.trace import Trace


class Replacements:
    def __init__(self, trace: Trace, first: int, last: int, progress: Progress) -> None:
        self._trace, self._first, self._last, self._progress = trace, first, last, progress
        self._roots: dict[int, int] = {}
        """The op that each step matched."""
        self._last_made: dict[int, int] = {}
        """The last op that each step made."""
        self._next: dict[int, tuple[int, int]] = {}
        """For a replaced value, the step that replaced it, and its replacement then."""
        self._previous: dict[tuple[int, int], int] = {}
        """For a step and a new value, the value that it replaced."""
        self._located: dict[int, dict[str, tuple[list[int], list[int]]]] = {}
        self.replaced: dict[int, int] = {}
        """For a replaced value, the last of its chain of replacements."""
        for step in map(trace.step, progress.checking(range(last, first, -1))):
            self._roots[step.number] = matched_op(trace, step.number - 1, step.number)
            self._last_made[step.number] = next(reversed(step.changes.inserted), 0)
            ends = {old: self.replaced.get(new, new) for old, new in step.replaced}
            for old, new in step.replaced:
                # A value is replaced twice if a conversion is rolled back. The later one holds.
                self.replaced.setdefault(old, ends[old])
                self._next.setdefault(old, (step.number, new))
                self._previous.setdefault((step.number, new), old)

    def origin(self, id: int) -> int:
        """The op from before the span that this one was made from; 0 if the steps don't say."""
        trace = self._trace
        while id and (made := trace.created_at(id)) > self._first:
            op = trace.at(made).op(id)
            olds = (self._previous.get((made, value.id), 0) for value in op.results)
            old = next(filter(None, map(trace.at(made - 1).defining_op, olds)), None)
            id = old.id if old else self._roots[made] or self._by_location(made, op)[0]
            if not trace.at(made - 1).find_op(id):
                return 0
        return id

    def heir(self, id: int, erased_later: dict[int, int]) -> int:
        """The op after the span that took this one's place, or took it in; 0 if the steps name none."""
        history, seen = self._trace.history, set[int]()
        while id and (id in erased_later or not history.op(id, self._last)):
            steps = [each for each in history.op_steps(id) if each <= self._last]
            end = erased_later.get(id) or max(steps, default=0)
            if id in seen or not end or not (op := history.op(id, end - 1)):
                return 0
            seen.add(id)
            id = self._next_op(op, end)
        return id

    def _next_op(self, op: Op, end: int) -> int:
        """An op that a pattern erases or leaves dead goes the way of the op that the pattern matched."""
        trace = self._trace
        for step, value in (self._next[each.id] for each in op.results if each.id in self._next):
            new = trace.at(step).defining_op(value)
            return new.id if new and trace.created_at(new.id) > self._first else 0
        cause = trace.steps.summary(end).cause or end
        if root := self._roots.get(cause, 0):
            return self._last_made[cause] if root == op.id else root
        return self._by_location(end, op)[1] if end <= self._last else 0

    def _by_location(self, number: int, op: Op) -> tuple[int, int]:
        """A whole pass matches no op, but hands each op's location on to what it becomes.

        Returns the only op at this one's location that the step erased, and the last that it made there.
        """
        if number not in self._located:
            found = self._located[number] = {}
            inserted, erased, *_ = self._trace.step(number).changes
            for side, ids in enumerate((erased, inserted)):
                module, listed = self._trace.at(number - 1 + side), set(ids)
                for each in map(module.op, self._progress.checking(ids)):
                    parent = module.parent_op(each)
                    if not (parent and parent.id in listed and parent.location == each.location):
                        found.setdefault(each.location, ([], []))[side].append(each.id)
        olds, news = self._located[number].get(op.location, ([], []))
        return (olds[0], news[-1]) if op.location and len(olds) == 1 and news else (0, 0)
