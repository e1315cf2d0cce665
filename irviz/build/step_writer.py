"""Adding the current IR's changes to the trace, one step at a time."""

from collections.abc import Iterable
from typing import cast, get_args

from irviz.build.convergence import is_looping
from irviz.build.current_ir import CurrentIR
from irviz.ir import Delta, Module, Op
from irviz.store.writer import TraceWriter
from irviz.trace.steps import ROLLBACK, PassRun, StepKind

RUNAWAY_BASE, RUNAWAY_PER_OP, MOST_STEPS = 5_000, 50, 1_000_000
"""With no limit given, one pass may take the base plus so many steps an op, and a trace `MOST_STEPS`."""

_KINDS = frozenset(get_args(StepKind))


class LimitReached(Exception):
    """There was about to be one step more than is allowed."""


class StepWriter:
    def __init__(self, writer: TraceWriter, ir: CurrentIR, max_steps: int | None) -> None:
        self.writer, self.ir, self.max_steps = writer, ir, max_steps
        self.stops_only_loops = False
        """The limit on a pass's steps holds only if they go round in a circle."""
        self.is_looping = False
        self.pass_run = -1
        self.last_pattern_step = self.limit = 0

    def begin_pass(self, name: str, target: str = "", parent: int = -1) -> int:
        self.pass_run = len(self.writer.passes)
        self.writer.passes.append(PassRun(name, target, self.writer.step_count, parent))
        self.set_limit()
        return self.pass_run

    def set_limit(self) -> None:
        runaway = self.writer.step_count + RUNAWAY_BASE + RUNAWAY_PER_OP * len(self.writer.state.ops)
        self.limit = min(runaway, MOST_STEPS) if self.max_steps is None else self.max_steps

    def add(
        self,
        kind: str,
        name: str,
        root: int = 0,
        replaced: Iterable[tuple[int, int]] = (),
        *,
        projected: bool = False,
        exact: bool = True,
        try_number: int = 0,
        even_if_empty: bool = False,
    ) -> Delta | None:
        """Make a step of what has changed, if anything has.

        With no name, it gets one from what changed, or else its pass's.
        """
        writer, ir = self.writer, self.ir
        if kind not in _KINDS:
            raise ValueError(f"unknown kind of step {kind!r}")
        if not (even_if_empty or ir.is_touched):
            return None
        delta, reordered = ir.take_delta(writer.state)
        if not (even_if_empty or any(delta)):
            return None
        if writer.step_count >= self.limit:
            self._reach_limit()
        if not name and root and self.has_lost_block_argument(root):
            name = "block argument replaced"
        name = name or _describe(delta, reordered, writer.current) or writer.passes[self.pass_run].name
        writer.add_step(
            delta, cast(StepKind, kind), self.pass_run, name, root, replaced=tuple(replaced),
            reordered=reordered, projected=projected, exact=exact, try_number=try_number,
        )  # fmt: skip
        if kind == "pattern":
            self.last_pattern_step = writer.step_count
        while ir.nameless:
            if (value := ir.nameless.pop().id) not in writer.state.values:
                ir.reader.forget_name(value)
        return delta

    def name_if_rolled_back(self, first: int, op_count: int) -> None:
        """After a conversion that began after step `first`, with so many ops."""
        writer = self.writer
        if len(writer.state.ops) == op_count and not any(writer.read().changes(first, writer.step_count)):
            writer.rename_last_step(ROLLBACK)

    def _reach_limit(self) -> None:
        """Raises, unless this may be a pass that honestly needs so many steps."""
        if self.stops_only_loops and self.max_steps is None:
            self.is_looping = is_looping(self.writer.read())
            if not self.is_looping and self.limit < MOST_STEPS:
                self.limit = min(2 * self.limit, MOST_STEPS)
                return
        raise LimitReached

    def has_lost_block_argument(self, id: int) -> bool:
        """Region simplification announces only the users of the arguments that it drops."""
        before = self.writer.current
        old, new = before.find_op(id), self.ir.ops.get(id)
        for value in map(before.find_value, set(old.operands) - set(new.operands) if old and new else ()):
            if value and (block := before.find_block(value.owner)):
                return all(region[:1] != (block.id,) for region in before.op(block.parent).regions)
        return False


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
            return ""
        if new and old.operands != new.operands:
            rewired = (was for was, now in zip(old.operands, new.operands, strict=False) if was != now)
            if not all(_is_constant(before.defining_op(value)) for value in rewired):
                return ""
        elif new and new.replace(location=old.location) == old and id not in reordered:
            relocated = True
        elif _is_constant(old):
            merged, hoisted = merged or not new, hoisted or bool(new)
        else:
            return ""
    if merged or hoisted:
        return "constants " + " and ".join(["merged"] * merged + ["hoisted"] * hoisted)
    return "locations changed" if relocated else ""


def _is_constant(op: Op | None) -> bool:
    return op is not None and op.is_constant
