"""A mutable copy of the compiler's IR, which tells what changed in it since the last step."""

from collections.abc import Container, Iterable
from itertools import chain

from irviz.build.events import Event
from irviz.build.fact_reader import FactReader
from irviz.build.program_order import ProgramOrder
from irviz.build.written_text import carry_text
from irviz.ir import Block, Delta, Op, State, Value
from irviz.ir.sequences import common_ends


class CurrentIR:
    """Holds all that is not yet freed. Only what can be reached from the root is part of the IR."""

    def __init__(self, reader: FactReader) -> None:
        self.reader = reader
        self.root = 0
        self.order = ProgramOrder()
        self.ops: dict[int, Op] = {}
        self.blocks: dict[int, Block] = {}
        self.owner: dict[int, int] = {}
        """The op that holds each block. A block that moved is still listed by the op that it left."""
        self.hidden: set[int] = set()
        """Ops that `version1` shows as gone. They keep their place, as later facts point at them."""
        self.origins: dict[tuple[str, str], Op] = {}
        """The input's ops by name and location, which their copies have too."""
        self.freed: list[int] = []
        """The ops that the compiler has freed since the last step."""
        self.nameless: list[Value] = []
        """Their values, which need their names no longer unless a cast stands for one."""
        self._gone_ops: dict[int, Op] = {}
        self._gone_blocks: dict[int, Block] = {}
        """As they last were in a step, for a rollback may bring them back."""
        self._shrunk: set[int] = set()
        """Ops that list a block which they no longer hold."""
        self._swapped: dict[int, int] = {}
        """The id that each of these blocks had at the last step."""
        self._stale_ops: dict[int, None] = {}
        self._stale_blocks: dict[int, None] = {}

    @property
    def is_touched(self) -> bool:
        return bool(self._stale_ops or self._stale_blocks or self.order.placed)

    def apply(self, fact: Event, kept: Container[int] = ()) -> None:
        match fact:
            case "op", *_:
                self.set_op(self.reader.op(fact))
            case "block", id, _:
                self.blocks[id] = self.reader.block(fact)
                self._stale_blocks[id] = None
            case "order", block, ops, *_:
                self.order.arrange(block, ops, kept)
            case _:
                _, block, ops, following = fact
                for op in reversed(ops):
                    self.order.place(op, block, following)
                    following = op

    def set_op(self, op: Op) -> None:
        old = self.ops.get(op.id)
        self.ops[op.id] = op
        self._stale_ops[op.id] = None
        if op.regions:
            before, after = sum(self._regions(old), ()) if old else (), op.blocks
            head, tail = common_ends(before, after)
            held, blocks = set(before[head : len(before) - tail]), set(after[head : len(after) - tail])
            for block in held - blocks:
                self.remove_block(block)
            for block in sorted(blocks - held):
                self.remove_block(block)
                self.owner[block] = op.id
            self._shrunk.discard(op.id)

    def set_operands(self, id: int, changed: Iterable[tuple[int, int]]) -> None:
        operands = list(self.ops[id].operands)
        for position, value in changed:
            operands[position] = value
        self.ops[id] = self.ops[id].replace(operands=tuple(operands))
        self._stale_ops[id] = None

    def remove_block(self, block: int) -> None:
        self._stale_blocks[block] = None
        if owner := self.owner.pop(block, 0):
            self._stale_ops[owner] = None
            self._shrunk.add(owner)

    def swap_blocks(self, one: int, other: int) -> None:
        swapped = self._swapped
        swapped[one], swapped[other] = swapped.get(other, other), swapped.get(one, one)

    def set_hidden(self, op: int, hidden: bool) -> None:
        (self.hidden.add if hidden else self.hidden.discard)(op)
        self._stale_ops[op] = None
        self.order.relinked.update((op, self.order.previous.get(op, op)))

    def parent_op(self, op: int) -> int:
        return self.owner.get(self.order.block_of.get(op, 0), 0)

    def is_present(self, op: int) -> bool:
        """Whether the op is part of the IR."""
        depth = 0
        while op != self.root:
            is_in_a_cycle = depth > len(self.owner)  # which stale facts could form
            if op in self.hidden or op not in self.ops or is_in_a_cycle:
                return False
            op, depth = self.parent_op(op), depth + 1
        return True

    def take_delta(self, state: State) -> tuple[Delta, tuple[int, ...]]:
        """What differs from the state, and which ops moved within their block."""
        order, old_ops = self.order, state.ops
        ops, blocks = self._reachable_changes(state)
        delta = Delta({}, {}, {})
        for id, present in blocks.items():
            old_block = state.blocks.get(id)
            was = self._swapped.get(id, id)
            earlier = state.blocks.get(was) or self._gone_blocks.get(was)
            block = self.block_record(id, earlier) if present else None
            if block != old_block:
                delta.blocks[id] = block
                if old_block and not block:
                    self._gone_blocks[id] = old_block
                if block and old_block and block.arguments != old_block.arguments:
                    ops.setdefault(block.parent, True)
        for id, present in ops.items():
            old = old_ops.get(id)
            op = (self.op_record(id, old) if old else self._new_op_record(id, state)) if present else None
            if op != old or (op and op.regions):
                delta.ops[id] = op
                if old and not op:
                    self._gone_ops[id] = old
        carry_text(delta, state)
        self._add_links(delta, state, ops | blocks if blocks else ops)
        moved = [id for id in order.placed if id not in delta.ops and ops[id]] if delta.links else ()
        if self.freed:
            self._forget_freed(state, delta)
        self.forget_changes()
        return delta, tuple(moved)

    def _forget_freed(self, state: State, delta: Delta) -> None:
        """No fact will mention these ops again, so memory follows the IR's size and not the steps."""
        for id in self.freed:
            if (op := self.ops.get(id)) is None or delta.ops.get(id, state.ops.get(id)):
                continue
            del self.ops[id]
            self._gone_ops.pop(id, None)
            self._shrunk.discard(id)
            self.order.remove(id)
            self.nameless += op.results
            for block in op.blocks:
                if self.owner.get(block) == id:
                    del self.owner[block]
                    self._gone_blocks.pop(block, None)
                    self.nameless += self.blocks.pop(block).arguments if block in self.blocks else ()
        self.freed = []

    def forget_changes(self) -> None:
        self._stale_ops, self._stale_blocks, self.order.placed, self._swapped = {}, {}, {}, {}
        self.order.relinked.clear()

    def _reachable_changes(self, state: State) -> tuple[dict[int, bool], dict[int, bool]]:
        """The touched ops and blocks, and all within those that came or went: is each there now?"""
        ops: dict[int, bool] = {}
        blocks: dict[int, bool] = {}
        has_owner: dict[int, bool] = {}
        known, hidden, block_of = self.ops, self.hidden, self.order.block_of
        old_ops, relinked = state.ops, self.order.relinked
        pending_ops: Iterable[int] = self._stale_ops | self.order.placed
        pending_blocks = list(self._stale_blocks)
        while pending_ops or pending_blocks:
            for id in pending_ops:
                if id in ops:
                    continue
                op, block = known.get(id), block_of.get(id)
                if op is None or block is None or id in hidden:
                    present = id == self.root
                elif block in has_owner:
                    present = has_owner[block]
                else:
                    present = has_owner[block] = self.is_present(self.owner.get(block, 0))
                ops[id] = present
                if present != (id in old_ops):
                    relinked.add(id)
                    if op and op.regions:
                        pending_blocks += chain(*self._regions(op))
            inside: list[int] = []
            for id in pending_blocks:
                if id not in blocks:
                    blocks[id] = present = id in self.blocks and self.is_present(self.owner.get(id, 0))
                    if present != (id in state.blocks):
                        relinked.add(id)
                        inside += self.order.ops_in(id)
            pending_ops, pending_blocks = inside, []
        return ops, blocks

    def _regions(self, op: Op) -> tuple[tuple[int, ...], ...]:
        if op.id not in self._shrunk:
            return op.regions
        return tuple(
            [tuple([each for each in region if self.owner.get(each) == op.id]) for region in op.regions]
        )

    def _new_op_record(self, id: int, state: State) -> Op:
        """An op that a rollback restores is as it was. A copy of an op of the input has that op's line."""
        if earlier := self._gone_ops.pop(id, None):
            op = self.op_record(id, earlier)
            return op if op == earlier else op.replace(text=None)
        op = self.op_record(id, None)
        origin = self.origins.get((op.name, own_location(op.location))) if op.location else None
        return op.replace(line=origin.line, column=origin.column) if origin else op

    def op_record(self, id: int, old: Op | None) -> Op:
        """The op as it stands, with the line and text of its earlier or written self."""
        op = self.ops[id]
        line, column, text = (old.line, old.column, old.text) if old else (0, 0, None)
        return Op(
            id, op.name, self.order.block_of.get(id, 0), op.operands, op.results, op.properties,
            op.attributes, op.regions and self._regions(op), op.successors, op.location, line, column, text,
        )  # fmt: skip

    def block_record(self, id: int, old: Block | None) -> Block:
        owner = self.owner[id]
        label = old.label if old else ""
        if label in ("", "^bb0") and not any(region[:1] == (id,) for region in self.ops[owner].regions):
            label = self.reader.new_label()
        return Block(id, owner, self.blocks[id].arguments, label)

    def _add_links(self, delta: Delta, state: State, present: dict[int, bool]) -> None:
        order, hidden, old_links = self.order, self.hidden, state.links
        for id in [id for id in order.relinked if id in hidden] if hidden else ():
            while id in hidden and id in order.previous:
                id = order.previous[id]
                if id in order.relinked:
                    break
                order.relinked.add(id)
        block_of, next_of = order.block_of, order.next
        for id in sorted(order.relinked):
            link: int | None = None
            if present.get(id) or (id not in present and (id in state.ops or id in state.blocks)):
                following = next_of.get(id, 0)
                while following in hidden or (following not in self.ops and following in block_of):
                    following = next_of[following]
                link = following if following in block_of else None
            if link != old_links.get(id):
                delta.links[id] = link


def own_location(location: str) -> str:
    """Without `loc(…)`, and without the call sites that inlining adds."""
    inner = location[4:-1]
    if not inner.startswith("callsite("):
        return inner
    return inner.partition(" at ")[0].rpartition("callsite(")[2]
