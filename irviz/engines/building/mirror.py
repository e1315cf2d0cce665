"""A mutable copy of the compiler's IR, which tells what changed in it since the last step."""

from collections.abc import Container

from irviz.engines.building.order import Order
from irviz.engines.building.records import Records
from irviz.engines.building.wording import carry_text
from irviz.engines.events import Event
from irviz.ir import Block, Delta, Module, Op


class Mirror:
    """Holds everything it was told of. Only what can be reached from the root is part of the IR."""

    def __init__(self, records: Records, root: int) -> None:
        self.records = records
        self.root = root
        self.order = Order()
        self.ops: dict[int, Op] = {}
        self.blocks: dict[int, Block] = {}
        self.owner: dict[int, int] = {}
        """The op that holds each block. A block that moved is still listed by the op that it left."""
        self.hidden: set[int] = set()
        """Ops that a projection treats as gone. They keep their place, as later facts point at them."""
        self._stale_ops: dict[int, None] = {}
        self._stale_blocks: dict[int, None] = {}

    @property
    def is_touched(self) -> bool:
        return bool(self._stale_ops or self._stale_blocks or self.order.placed)

    def apply(self, fact: Event, kept: Container[int] = ()) -> None:
        kind = fact[0]
        if kind == "op":
            self.set_op(self.records.op(fact))
        elif kind == "block":
            self.blocks[fact[1]] = self.records.block(fact)
            self._stale_blocks[fact[1]] = None
        elif kind == "order":
            self.order.arrange(fact[1], fact[2], kept)
        else:
            _, block, ops, following = fact
            for op in reversed(ops):
                self.order.place(op, block, following)
                following = op

    def set_op(self, op: Op) -> None:
        old = self.ops.get(op.id)
        self.ops[op.id] = op
        self._stale_ops[op.id] = None
        if op.regions:
            blocks = dict.fromkeys(block for region in op.regions for block in region)
            for region in old.regions if old else ():
                for block in region:
                    if block not in blocks and self.owner.get(block) == op.id:
                        self.remove_block(block)
            for block in blocks:
                if self.owner.get(block) != op.id:
                    self.remove_block(block)
                    self.owner[block] = op.id

    def remove_block(self, block: int) -> None:
        self._stale_blocks[block] = None
        if owner := self.owner.pop(block, 0):
            self._stale_ops[owner] = None

    def set_hidden(self, op: int, hidden: bool) -> None:
        (self.hidden.add if hidden else self.hidden.discard)(op)
        self._stale_ops[op] = None
        self.order.relinked.update((op, self.order.previous.get(op, op)))

    def parent_op(self, op: int) -> int:
        return self.owner.get(self.order.block_of.get(op, 0), 0)

    def is_present(self, op: int, known: dict[int, bool] | None = None) -> bool:
        """Whether the op is part of the IR. `known` remembers the answers for ops with regions."""
        known = {} if known is None else known
        path: list[int] = []
        while op != self.root and op not in known:
            known[op] = False  # also ends a cycle, which stale facts could form
            if op in self.hidden or op not in self.ops:
                break
            path.append(op)
            op = self.parent_op(op)
        present = op == self.root or known[op]
        for each in path:
            known[each] = present
        return present

    def take_delta(self, before: Module) -> tuple[Delta, tuple[int, ...]]:
        """What differs from `before`, and which ops moved within their block."""
        order = self.order
        ops, blocks = self._reachable_changes(before)
        delta = Delta({}, {}, {})
        for id, present in blocks.items():
            old_block = before.find_block(id)
            block = self.block_record(id, old_block) if present else None
            if block != old_block:
                delta.blocks[id] = block
                if block and old_block and block.arguments != old_block.arguments:
                    ops.setdefault(block.parent, True)
        for id, present in ops.items():
            old = before.find_op(id)
            op = self.op_record(id, old) if present else None
            if op != old or (op and op.regions):
                delta.ops[id] = op
        carry_text(delta, before)
        self._add_links(delta, before, ops | blocks)
        reordered = tuple(id for id in order.placed if id not in delta.ops and ops[id]) if delta.links else ()
        self.forget_changes()
        return delta, reordered

    def forget_changes(self) -> None:
        self._stale_ops, self._stale_blocks, self.order.placed = {}, {}, {}
        self.order.relinked.clear()

    def _reachable_changes(self, before: Module) -> tuple[dict[int, bool], dict[int, bool]]:
        """The touched ops and blocks, and all within those that came or went: is each there now?"""
        ops: dict[int, bool] = {}
        blocks: dict[int, bool] = {}
        known: dict[int, bool] = {}
        pending_ops = list(self._stale_ops | self.order.placed)
        pending_blocks = list(self._stale_blocks)
        while pending_ops or pending_blocks:
            for id in pending_ops:
                if id not in ops:
                    ops[id] = present = self.is_present(id, known)
                    if present != bool(before.find_op(id)):
                        self.order.relinked.add(id)
                        pending_blocks += [block for region in self._regions(id) for block in region]
            pending_ops = []
            for id in pending_blocks:
                if id not in blocks:
                    blocks[id] = present = id in self.blocks and self.is_present(self.owner.get(id, 0), known)
                    if present != bool(before.find_block(id)):
                        self.order.relinked.add(id)
                        pending_ops += self.order.ops_in(id)
            pending_blocks = []
        return ops, blocks

    def _regions(self, id: int) -> tuple[tuple[int, ...], ...]:
        op = self.ops.get(id)
        if not (op and op.regions):
            return ()
        return tuple(
            tuple(block for block in region if self.owner.get(block) == id and block in self.blocks)
            for region in op.regions
        )

    def op_record(self, id: int, old: Op | None) -> Op:
        """The op as it stands, with the line and text of its earlier or written self."""
        op = self.ops[id]
        line, column, text = (old.line, old.column, old.text) if old else (0, 0, None)
        return Op(
            id,
            op.name,
            self.order.block_of.get(id, 0),
            op.operands,
            op.results,
            op.properties,
            op.attributes,
            self._regions(id),
            op.successors,
            op.location,
            line,
            column,
            text,
        )

    def block_record(self, id: int, old: Block | None) -> Block:
        owner = self.owner[id]
        label = old.label if old else ""
        if label in ("", "^bb0") and not any(region[:1] == (id,) for region in self.ops[owner].regions):
            label = self.records.new_label()
        return Block(id, owner, self.blocks[id].arguments, label)

    def _add_links(self, delta: Delta, before: Module, present: dict[int, bool]) -> None:
        order, hidden = self.order, self.hidden
        for id in list(order.relinked):
            while id in hidden and id in order.previous:
                id = order.previous[id]
                if id in order.relinked:
                    break
                order.relinked.add(id)
        for id in sorted(order.relinked):
            link: int | None = None
            if present[id] if id in present else before.find_op(id) or before.find_block(id):
                following = order.next.get(id, 0)
                while following in hidden or (following in order.block_of and following not in self.ops):
                    following = order.next[following]
                link = following if following in order.block_of else None
            if link != before.history.links.get(id, before.step):
                delta.links[id] = link
