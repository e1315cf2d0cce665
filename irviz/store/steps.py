"""The `Steps` and the `Attempts` of a stored module."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import takewhile

from irviz.store.history import Strings, change_fields
from irviz.store.pages import Pages, Row
from irviz.trace import Attempt, Changes, PassRun, Step, StepSummary
from irviz.trace.attempts import OUTCOMES, Attempts
from irviz.trace.steps import OpGroup, Steps, StepTotals, Stretch

_CACHED_STEPS = 2_000


class StoredSteps(Steps):
    def __init__(self, pages: Pages, strings: Strings, passes: Sequence[PassRun]) -> None:
        self._pages = pages
        self._strings, self._passes = strings, passes
        self._changes = lru_cache(_CACHED_STEPS)(partial(change_fields, pages))

    def __len__(self) -> int:
        return self._pages.totals.steps

    @property
    def totals(self) -> StepTotals:
        return self._pages.totals.step_totals

    def numbered(self, number: int) -> Step:
        _, kind, run, name, root, _, _, _, projected, inferred, exact, _, try_number, _ = self._row(number)
        changes, replaced, *_ = self._changes(number)
        return Step(
            number, kind, run, self._strings(name), root, Changes(*changes), replaced, projected, inferred,
            exact, try_number,
        )  # fmt: skip

    def summary(self, number: int) -> StepSummary:
        row, strings = self._row(number), self._strings
        return StepSummary(number, row[1], row[2], strings(row[3]), row[4], strings(row[5]), *row[6:12])

    def stretches(self) -> Iterator[Stretch]:
        pages, strings, totals = self._pages, self._strings, self._pages.totals
        rows = pages.scan("group", 0, totals.batches)
        groups = {key: OpGroup(strings(name), op, step) for key, name, op, step in rows}
        pages.existing_steps([group.step for group in groups.values()])
        for _, run, first, last, changes, patterns in pages.scan("stretch", 0, totals.batches):
            if not (
                -1 <= run < len(self._passes)
                and first <= last <= totals.steps
                and changes.keys() <= groups.keys()
            ):
                raise pages.damaged(f"the steps from {first} have no pass, or no groups")
            grown = {groups[key]: change for key, change in changes.items()}
            yield Stretch(run, first, last, grown, {strings(key): count for key, count in patterns.items()})

    def settling(self, number: int) -> int:
        steps = self._pages.totals.settling
        return next(iter(steps[bisect_right(steps, number) :]), 0)

    def about(self, op: int) -> list[int]:
        steps = {row[1] for kind in ("op", "mention") for row in self._pages.rows(kind, op)}
        return self._pages.existing_steps(sorted(steps - {0}))

    def _row(self, number: int) -> Row:
        if not 1 <= number <= self._pages.totals.steps:
            raise IndexError(f"no step {number} in a trace of {len(self)}")
        row = self._pages.row("step", number)
        if row[2] >= len(self._passes):
            raise self._pages.damaged(f"step {number} has no pass")
        return row


class StoredAttempts(Attempts):
    def __init__(self, pages: Pages, strings: Strings, passes: Sequence[PassRun]) -> None:
        self._pages, self._strings, self._passes = pages, strings, passes

    def __len__(self) -> int:
        return self._pages.totals.attempts

    @property
    def patterns(self) -> Sequence[str]:
        return list(map(self._strings, self._pages.totals.patterns))

    def starting_at(self, number: int) -> Iterator[Attempt]:
        pages, strings = self._pages, self._strings
        totals = pages.totals
        for key in range(number, totals.attempts):
            _, op, op_name, pattern, run, step, outcome, reason, time = pages.row("attempt", key)
            if run >= len(self._passes) or step > pages.totals.steps or outcome >= len(OUTCOMES):
                raise pages.damaged(f"attempt {key} has no pass, step or outcome")
            yield Attempt(
                op, strings(op_name), strings(pattern), run, step, OUTCOMES[outcome], strings(reason), time
            )

    def on_op(self, op: int) -> dict[int, Attempt]:
        found: dict[int, Attempt] = {}
        for _, first in self._pages.rows("tried", op):
            found.update(enumerate(takewhile(lambda each: each.op == op, self.starting_at(first)), first))
        return found
