"""Adding the mirror's changes to the trace, one step at a time."""

from collections.abc import Iterable

from irviz.engines.building.mirror import Mirror
from irviz.ir import Delta, Module, Op
from irviz.trace import Trace
from irviz.trace.steps import StepKind

RUNAWAY_BASE, RUNAWAY_PER_OP, MOST_STEPS = 5_000, 50, 1_000_000
"""With no limit given, one pass may take the base plus so many steps an op, and a trace `MOST_STEPS`."""

_UNREPORTED = "unreported change"


class LimitReached(Exception):
    """There was about to be one step more than is allowed."""


class StepWriter:
    def __init__(self, trace: Trace, mirror: Mirror, max_steps: int | None) -> None:
        self.trace = trace
        self.mirror = mirror
        self.pass_run = -1
        self._max_steps = max_steps
        self._size = len(trace.history.ops.initial)
        self.limit = 0
        self.begin_pass()

    @property
    def current(self) -> Module:
        return Module(self.trace.history, len(self.trace.steps))

    def begin_pass(self) -> None:
        runaway = len(self.trace.steps) + RUNAWAY_BASE + RUNAWAY_PER_OP * self._size
        self.limit = min(runaway, MOST_STEPS) if self._max_steps is None else self._max_steps

    def add(
        self,
        kind: StepKind,
        name: str,
        root: int = 0,
        replaced: Iterable[tuple[int, int]] = (),
        *,
        projected: bool = False,
        even_if_empty: bool = False,
    ) -> bool:
        """Make a step of what has changed. Returns whether there was one."""
        if not (even_if_empty or self.mirror.is_touched):
            return False
        delta, reordered = self.mirror.take_delta(self.trace.history)
        if not (even_if_empty or any(delta)):
            return False
        if len(self.trace.steps) >= self.limit:
            raise LimitReached
        name = name or _describe(delta, reordered, self.current)
        step = self.trace.add_step(
            delta,
            kind,
            self.pass_run,
            name,
            root,
            replaced=tuple(replaced),
            reordered=reordered,
            projected=projected,
        )
        self._size += len(step.changes.inserted) - len(step.changes.erased)
        return True

    def add_unreported(self) -> None:
        """Whatever no notification explained is a step of its own, never blamed on a neighbour."""
        self.add("other", "")

    def replacements(self, op: int, values: list[int]) -> list[tuple[int, int]]:
        results = self.mirror.ops[op].results if op in self.mirror.ops else ()
        return [(old.id, new) for old, new in zip(results, values, strict=False) if new and new != old.id]


def _describe(delta: Delta, reordered: tuple[int, ...], before: Module) -> str:
    """The greedy driver merges and hoists constants without a word: by far the commonest silent change."""
    merged, hoisted, relocated = False, False, False
    for id in (*delta.ops, *reordered):
        old = before.find_op(id)
        new = delta.ops.get(id, old)
        if (
            old is None
            or delta.blocks
            or (new and (old.results, old.properties) != (new.results, new.properties))
        ):
            return _UNREPORTED
        if new and old.operands != new.operands:
            rewired = (was for was, now in zip(old.operands, new.operands, strict=False) if was != now)
            if not all(_is_constant(before.defining_op(value)) for value in rewired):
                return _UNREPORTED
        elif new and new._replace(location=old.location) == old and id not in reordered:
            relocated = True
        elif _is_constant(old):
            merged, hoisted = merged or not new, hoisted or bool(new)
        else:
            return _UNREPORTED
    if merged or hoisted:
        return "constants " + " and ".join(["merged"] * merged + ["hoisted"] * hoisted)
    return "locations changed" if relocated else _UNREPORTED


def _is_constant(op: Op | None) -> bool:
    return op is not None and not op.operands and "const" in op.name
