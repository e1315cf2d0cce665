"""Sorting a dialect conversion's events into rewrites, and giving each late replacement to its own.

A conversion reports replacements only when it commits, where it replays its rewrites in order. Its
attempts nest, and one that fails silently undoes those within it.
"""

from dataclasses import dataclass, field

from irviz.build.current_ir import CurrentIR
from irviz.build.events import SUCCEEDED, VETOED, Event
from irviz.trace.attempts import Outcome


@dataclass(eq=False, slots=True)
class PendingRewrite:
    """A pattern attempt, or a fold if it has no pattern."""

    pattern: str
    root: int
    events: list[Event] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    """The ops that it replaced or erased."""
    outcome: Outcome = "unfinished"
    reason: str = ""
    nanoseconds: int = 0
    folds_after: list["PendingRewrite"] = field(default_factory=list)


class Conversion:
    def __init__(self) -> None:
        self.attempts: list[PendingRewrite] = []
        self.replacements: dict[int, int] = {}
        """What each value became in the end, where the conversion said."""
        self.facts: list[Event] = []
        """Every op and block record heard, undone or not: the recorder believes that it has sent them."""
        self.early_folds: list[PendingRewrite] = []
        self._running: list[int] = []
        self._latest: list[PendingRewrite] = []
        """The attempts that stand, in order."""
        self._replay: list[Event | PendingRewrite] = []

    @property
    def running(self) -> PendingRewrite | None:
        return self.attempts[self._running[-1]] if self._running else None

    @property
    def committed(self) -> bool:
        return any(not isinstance(each, PendingRewrite) for each in self._replay)

    def begin(self, pattern: str, root: int) -> None:
        self._running.append(len(self.attempts))
        self.attempts.append(PendingRewrite(pattern, root))
        self._latest.append(self.attempts[-1])

    def end(self, outcome: int, nanoseconds: int) -> None:
        attempt = self.attempts[self._running.pop()]
        attempt.nanoseconds = nanoseconds
        if outcome == SUCCEEDED:
            attempt.outcome = "applied"
            if not self._running:
                self._replay.append(self._latest[-1])
            return
        while (undone := self._latest.pop()) is not attempt:
            undone.outcome = "rolled back"
        did_something = any(event[0] in ("inserted", "modified") for event in attempt.events)
        attempt.outcome = "vetoed" if outcome == VETOED else "rolled back" if did_something else "failed"

    def hear(self, event: Event) -> None:
        kind = event[0]
        if kind in ("op", "block"):
            self.facts.append(event)
        if kind == "remapped":
            self.replacements[event[1]] = event[2]
        elif self._running:
            self._latest[-1].events.append(event)
        elif kind in ("inserted", "replaced", "erased"):
            self._replay.append(event)

    def assign_removals(self, ir: CurrentIR) -> None:
        """Fill in each rewrite's `removed`, and find the folds between the attempts."""
        applied = [attempt for attempt in self._latest if attempt.outcome == "applied"]
        inserted_by: dict[int, PendingRewrite] = {}
        for attempt in applied:
            for event in attempt.events:
                if event[0] == "inserted":
                    inserted_by.setdefault(event[1], attempt)
        if not self.committed:
            # A pattern that applied either changed its root in place or removed it.
            for attempt in applied:
                if not any(e[0] in ("modified", "inserted") and e[1] == attempt.root for e in attempt.events):
                    attempt.removed.append(attempt.root)
            return
        self._follow_replay({attempt.root: attempt for attempt in applied}, inserted_by, ir)

    def _follow_replay(
        self, by_root: dict[int, PendingRewrite], inserted_by: dict[int, PendingRewrite], ir: CurrentIR
    ) -> None:
        results = {fact[1]: fact[4][::2] for fact in self.facts if fact[0] == "op"}
        current: PendingRewrite | None = None
        unclaimed: list[tuple[int, bool]] = []
        removed: set[int] = set()

        def reach(rewrite: PendingRewrite | None) -> None:
            """What the replay removed before this rewrite is the last one's doing, its own, or a fold."""
            nonlocal current
            for op, was_replaced in unclaimed:
                if current and (current is rewrite or op in inserted_by or not was_replaced):
                    owner = rewrite if rewrite and _is_within(op, rewrite.root, ir) else current
                    owner.removed.append(op)
                elif rewrite and (not was_replaced or _is_within(op, rewrite.root, ir)):
                    rewrite.removed.append(op)
                else:
                    (current.folds_after if current else self.early_folds).append(
                        PendingRewrite("", op, removed=[op])
                    )
            unclaimed.clear()
            current = rewrite

        for item in self._replay:
            if isinstance(item, PendingRewrite):
                # Without rollback nothing is replayed: events come between the attempts, as they happen.
                if unclaimed:
                    reach(item)
                continue
            kind, op = item[0], item[1]
            if kind == "replaced":
                known = ir.ops.get(op)
                values = [value.id for value in known.results] if known else results.get(op, [])
                for old, new in zip(values, item[2], strict=False):
                    if new:
                        self.replacements.setdefault(old, new)
            if kind == "inserted":
                if op in inserted_by:
                    reach(inserted_by[op])
            elif op not in removed:
                removed.add(op)
                if op in by_root:
                    reach(by_root[op])
                    by_root[op].removed.append(op)
                else:
                    unclaimed.append((op, kind == "replaced" and any(item[2])))
        reach(None)


def replacements(ir: CurrentIR, op: int, values: list[int]) -> list[tuple[int, int]]:
    """From a `replaced` event: each of the op's results, and its value."""
    results = ir.ops[op].results if op in ir.ops else ()
    return [(old.id, new) for old, new in zip(results, values, strict=False) if new and new != old.id]


def _is_within(op: int, outer: int, ir: CurrentIR) -> bool:
    while op and op != outer:
        op = ir.parent_op(op)
    return op == outer
