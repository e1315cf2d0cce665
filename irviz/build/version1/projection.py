"""A conversion's steps: the IR as if each replacement had been made at once.

The live IR holds old and new ops side by side until the commit. Here a replaced op is hidden and its users
read from the replacement, through an `unrealized_conversion_cast` where the types differ.
"""

from collections import defaultdict
from collections.abc import Iterator

from irviz.build.builder import FACTS
from irviz.build.events import Event
from irviz.build.step_writer import StepWriter
from irviz.build.version1.conversion import Conversion, PendingRewrite, replacements
from irviz.ir import Op, Value, traits


class Projection:
    def __init__(self, conversion: Conversion, steps: StepWriter, cast_ids: Iterator[int]) -> None:
        self._conversion = conversion
        self._steps = steps
        self._ir = steps.ir
        self._cast_ids = cast_ids
        self._final = conversion.replacements
        self._heard = {fact[1]: fact for fact in conversion.facts}
        self._definers = {
            value: fact[1] for fact in conversion.facts if fact[0] == "op" for value in fact[4][::2]
        }
        self._becoming: dict[int, list[int]] = defaultdict(list)
        for old, new in self._final.items():
            self._becoming[new].append(old)
        self._values: dict[int, Value] = {}
        """Those defined since the conversion began."""
        self._users: dict[int, list[int]] = defaultdict(list)
        self._aliases: dict[int, int] = {}
        self._casts: dict[int, int] = {}
        """A cast takes over the id of the value it stands for, so that its users don't change."""
        self._cast_ops: set[int] = set()
        self._waiting: dict[int, list[int]] = defaultdict(list)
        """Ops to remove once their replacement exists."""
        self._originals: dict[int, Op] = {}
        self._applied_facts: dict[int, Event] = {}
        self._replaced: list[tuple[int, int]] = []

    def play(self) -> None:
        """Add the steps and the attempts."""
        conversion, writer = self._conversion, self._steps.writer
        conversion.assign_removals(self._ir)
        for fold in conversion.early_folds:
            self._show(fold)
        for attempt in conversion.attempts:
            writer.add_attempt(
                attempt.root, self._op_name(attempt.root), attempt.pattern, self._steps.pass_run,
                writer.step_count, attempt.outcome, attempt.reason, attempt.nanoseconds,
            )  # fmt: skip
            if attempt.outcome == "applied":
                for rewrite in (attempt, *attempt.folds_after):
                    self._show(rewrite)

    def undo(self) -> None:
        """Return the current IR to what the recorder last sent, which its next walk corrects."""
        ir = self._ir
        for cast in self._cast_ops:
            ir.order.remove(cast)
        for op in list(ir.hidden):
            ir.set_hidden(op, False)
        for original in self._originals.values():
            ir.set_op(original)
        for fact in self._heard.values():
            if self._applied_facts.get(fact[1]) is not fact:
                ir.apply(fact)

    def _op_name(self, op: int) -> str:
        if op in self._heard:
            return self._ir.reader.texts[self._heard[op][2]]
        return self._ir.ops[op].name if op in self._ir.ops else ""

    def _show(self, rewrite: PendingRewrite) -> None:
        self._replaced = []
        removed = list(rewrite.removed)
        defined: list[Value] = []
        left_blocks: dict[int, int] = {}
        for event in rewrite.events:
            if event[0] in FACTS:
                if event[0] in ("place", "order"):
                    for op in event[2]:
                        if (block := self._ir.order.block_of.get(op)) and block != event[1]:
                            left_blocks.setdefault(block, event[1])
                defined += self._apply(event)
            elif event[0] == "erased":
                removed.append(event[1])
            elif event[0] == "replaced":
                for old, new in replacements(self._ir, event[1], event[2]):
                    self._final.setdefault(old, new)
            elif event[0] == "block-erased":
                self._ir.remove_block(event[1])
        for value in defined:
            removed += self._waiting.pop(value.id, ())
        if removed:
            self._remove(removed)
        for block, successor in left_blocks.items():
            self._replace_arguments(block, successor)
        self._steps.add(
            "pattern" if rewrite.pattern else "fold", rewrite.pattern or "fold", rewrite.root, self._replaced,
            projected=True, even_if_empty=bool(rewrite.pattern),
        )  # fmt: skip

    def _apply(self, fact: Event) -> tuple[Value, ...]:
        ir = self._ir
        ir.apply(fact, kept=self._cast_ops)
        if fact[0] not in ("op", "block"):
            return ()
        self._applied_facts[fact[1]] = fact
        if fact[0] == "op":
            self._originals.pop(fact[1], None)
            self._rewire(ir.ops[fact[1]])
        values = ir.ops[fact[1]].results if fact[0] == "op" else ir.blocks[fact[1]].arguments
        for value in values:
            self._values[value.id] = value
        return values

    def _resolve(self, value: int) -> int:
        while value in self._aliases:
            value = self._aliases[value]
        return value

    def _rewire(self, op: Op) -> None:
        operands = op.operands
        if not self._aliases.keys().isdisjoint(operands):
            operands = tuple(map(self._resolve, operands))
            self._originals.setdefault(op.id, op)
            self._ir.set_op(op.replace(operands=operands))
        for value in operands:
            self._users[value].append(op.id)
            if value in self._casts and self._casts[value] in self._ir.hidden:
                self._ir.set_hidden(self._casts[value], False)

    def _live_users(self, value: int) -> Iterator[Op]:
        ir = self._ir
        # Latest first: a conversion works downward, so the last user is the likeliest to be there still.
        for users in (self._users.get(value, []), self._steps.writer.state.users(value)):
            for id in reversed(users):
                if (
                    id not in ir.hidden
                    and (op := ir.ops.get(id))
                    and value in op.operands
                    and ir.is_present(id)
                ):
                    yield op

    def _existing(self, id: int) -> Value | None:
        """The value, if what defines it is part of the IR now."""
        ir = self._ir
        value = self._values.get(id) or self._steps.writer.state.values.get(id)
        return value if value and ir.is_present(ir.owner.get(value.owner, value.owner)) else None

    def _replacement(self, value: Value) -> Value | None:
        """What stands for a value now: its final replacement, or an op on the way there."""
        final = self._final[value.id]
        if found := self._existing(self._resolve(final)):
            return found
        on_the_way = (self._existing(id) for id in reversed(self._becoming.get(final, ())) if id > value.id)
        return next((each for each in on_the_way if each), None)

    def _summon_constant(self, value: int, before: int) -> None:
        """A fold's constant is announced only at the commit, so fetch it from there."""
        ir = self._ir
        id = self._definers.get(value, 0)
        if id and not self._heard[id][3] and id not in ir.ops and before in ir.order.block_of:
            self._apply(self._heard[id])
            ir.order.place(id, ir.order.block_of[before], before)

    def _remove(self, ids: list[int]) -> None:
        ir = self._ir
        ops = []
        for id in dict.fromkeys(ids):
            if id in ir.ops and id not in ir.hidden and self._can_remove(ir.ops[id]):
                ir.set_hidden(id, True)
                ops.append(ir.ops[id])
        for op in ops:
            for value in op.results:
                self._replace(value, ir.order.block_of.get(op.id, 0), op.id)
        for op in ops:
            self._drop_unused_casts(op)

    def _can_remove(self, op: Op) -> bool:
        for value in op.results:
            if value.id in self._final and not self._replacement(value):
                self._summon_constant(self._final[value.id], op.id)
                if not self._replacement(value):
                    self._waiting[self._final[value.id]].append(op.id)
                    return False
        return True

    def _replace_arguments(self, block: int, successor: int) -> None:
        """Ops left a block that is now gone, as when its signature is converted."""
        ir = self._ir
        if block in ir.blocks and not ir.is_present(ir.owner.get(block, 0)):
            for value in ir.blocks[block].arguments:
                if value.id not in self._aliases and value.id not in self._casts:
                    self._replace(value, successor, self._cast_position(value, successor))

    def _cast_position(self, value: Value, block: int) -> int:
        """Where a cast of a block argument can stand: after the replacement's definition, or at the top."""
        order = self._ir.order
        new = self._replacement(value) if value.id in self._final else None
        return order.next.get(new.owner if new and order.block_of.get(new.owner) == block else block, 0)

    def _replace(self, value: Value, block: int, position: int) -> None:
        new = self._replacement(value) if value.id in self._final else None
        if new:
            self._replaced.append((value.id, new.id))
        if new and new.type == value.type and new.id != value.id:
            self._aliases[value.id] = new.id
            for user in list(self._live_users(value.id)):
                self._rewire(self._ir.ops[user.id])
        elif block:
            id = self._casts[value.id] = next(self._cast_ids)
            self._cast_ops.add(id)
            self._values[value.id] = value.replace(owner=id)
            inputs = (new.id,) if new else ()
            cast = Op(id, traits.CONVERSION_CAST, operands=inputs, results=(self._values[value.id],))
            self._ir.set_op(cast)
            self._ir.order.place(id, block, position)
            if any(self._live_users(value.id)):
                self._rewire(cast)
            else:
                self._users[new.id if new else 0].append(id)
                self._ir.set_hidden(id, True)

    def _drop_unused_casts(self, removed: Op) -> None:
        for value in removed.operands:
            if value in self._casts and not any(self._live_users(value)):
                self._ir.set_hidden(self._casts[value], True)
