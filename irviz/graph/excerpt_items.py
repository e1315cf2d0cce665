"""One side of the rewrite view: its ops, the values that enter, and the users of those that leave."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from irviz.graph.buffers import Symbols
from irviz.graph.dead_ops import Deaths
from irviz.graph.differences import Difference
from irviz.graph.effects import taken_buffers
from irviz.graph.excerpt_ops import DrawnOps
from irviz.graph.marks import Role
from irviz.graph.memory import memory_around
from irviz.graph.ops import holds_at_most, is_leaf, is_leaf_value, outer_operands, region_title
from irviz.graph.rewrite import MOST_NESTED, WHOLE
from irviz.ir import Block, Module, Op, Value
from irviz.text.wording import counted

USERS = -1
"""The id of the card that stands for several users."""
MOST_USERS = 2
"""Any more users of the replaced values share one card."""
MOST_BESIDE_USERS = 6
"""In a change of more ops even two do, since they would make both sides wider."""
MOST_SPARE_LEAVES = 2
"""Beside other ops, any more new leaves that nothing uses share one card, until it is opened."""
MOST_OPERANDS = 12
"""An op with more shows only those that the change is about, until it is opened."""
MOST_CAPTURES = 24

OperandKind = Literal["wire", "leaf", "elsewhere"]
"""It comes from an item of the same block, from a leaf that has no item, or from another block's item."""


class Operand(NamedTuple):
    value: Value | None
    """None if it is undefined."""
    kind: OperandKind
    producer: Op | None = None
    role: Role | None = None
    """The producer's."""
    is_captured: bool = False
    """It is no operand, but the op's folded body uses it."""


@dataclass(eq=False)
class Item:
    """An op, a value that enters, a user of a value that leaves, several such users, or unused leaves."""

    kind: Literal["op", "value", "user", "users", "leaves"]
    id: int
    op: Op | None = None
    role: Role | None = None
    operands: list[Operand] = field(default_factory=list)
    results: tuple[Value, ...] = ()
    remarks: list[str] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    bodies: list["ItemBlock"] = field(default_factory=list)
    """The blocks that are shown of an op that is open."""
    members: tuple[int, ...] = ()
    """The ops that a card of several stands for."""
    leaving: set[int] = field(default_factory=set)
    """The results that have a user to which no wire leads."""
    is_opened: bool = False
    """The user has asked for all of it."""
    hides_operands: bool = False
    writers: list["Item"] = field(default_factory=list)
    """The items of its block that write, or hold a write, to memory that it may read."""


@dataclass(eq=False)
class ItemBlock:
    block: Block
    title: str
    """Empty for the only block of its op."""
    items: list[Item] = field(default_factory=list)


class ExcerptSide(NamedTuple):
    module: Module
    bodies: list[ItemBlock]

    def walk(self) -> Iterator[Item]:
        pending = list(self.bodies)
        while pending:
            for item in pending.pop().items:
                pending += item.bodies
                yield item


class SideBuilder:
    def __init__(self, drawn: DrawnOps) -> None:
        self.items: dict[int, Item] = {}
        """The ops' items, by id."""
        self._drawn, self._module = drawn, drawn.module
        self._rewrite, self._change, self._choices = drawn.rewrite, drawn.change, drawn.choices
        self._deaths = Deaths(drawn.rewrite.trace, drawn.module.step)
        self._bodies: dict[int, ItemBlock] = {}
        self._symbols = Symbols()

    def build(self, place: int, is_labelled: bool) -> ExcerptSide:
        """`place` is the op around all that is drawn. Its blocks have titles if `is_labelled`."""
        module = self._module
        if 0 in self._drawn.top_blocks:  # the root op itself has changed
            bodies = [self._body(Block(0, 0), "")]
        else:
            holder = module.find_op(place)
            blocks = [id for id in holder.blocks if id in self._drawn.top_blocks] if holder else []
            bodies = [self._body(module.block(id), self._title(id) * is_labelled) for id in blocks]
        bodies = bodies or [ItemBlock(Block(0, 0), "")]
        self._add_users(bodies, place)
        for item in self.items.values():
            self._read_operands(item)
        if self._choices.chips:
            self._hide_leaves()
        for body in {*bodies, *self._bodies.values()}:
            self._connect(body)
        self._connect_memory()
        return ExcerptSide(module, [body for body in bodies if body.items])

    def _title(self, id: int) -> str:
        block = self._module.block(id)
        holder = self._module.op(block.parent)
        number, region = next((each for each in enumerate(holder.regions) if id in each[1]), (0, ()))
        if not region:
            raise self._module.history.fault(f"block {id} is not in op {holder.id}")
        if len(region) > 1 or len(holder.regions) == 1:
            return block.label or "entry"
        return region_title(holder, number)

    def _body(self, block: Block, title: str) -> ItemBlock:
        ops = self._drawn.in_order(block.id)
        # A terminator that the syntax implies, and that has no operands, says nothing unless it changed.
        said = [op for op in ops if op.text != () or op.operands or op.id in self._rewrite.roles]
        body = self._bodies[block.id] = ItemBlock(block, title)
        spare = self._spare_leaves(said)
        body.items = [self._item(op) for op in said if op.id not in spare]
        if spare:
            card = Item("leaves", min(spare), role="added", members=tuple(spare))
            card.remarks += ["dead, erased later"] * all(map(self._deaths.erased_at, spare.values()))
            body.items.append(card)
        return body

    def _spare_leaves(self, ops: list[Op]) -> dict[int, Op]:
        """A conversion often makes a dozen constants that it then has no use for."""
        module, roles = self._module, self._rewrite.roles
        new = [op for op in ops if roles.get(op.id) == "added" and not op.operands and is_leaf(module, op)]
        if len(new) <= MOST_SPARE_LEAVES or len(new) == len(ops) or not self._choices.chips:
            return {}
        spare = {op.id: op for op in new if not next(module.iter_users(op.results[0].id), None)}
        return spare if len(spare) > MOST_SPARE_LEAVES and self._choices.opened.isdisjoint(spare) else {}

    def _item(self, op: Op) -> Item:
        module, rewrite = self._module, self._rewrite
        if op.id in self.items:
            raise self._module.history.fault(f"op {op.id} holds itself")
        item = self.items[op.id] = Item("op", op.id, op, self._role(op), results=op.results)
        item.is_opened = op.id in self._choices.opened
        levels = self._drawn.levels.get(op.id, [])
        blocks = (levels[-1] if levels else op).blocks
        if levels:
            item.remarks.append(f"{counted(len(levels), 'level')} down, in {levels[-1].name}")
        for id in blocks:
            if id in self._drawn.by_block:
                item.bodies.append(self._body(module.block(id), self._title(id) * (len(blocks) > 1)))
        seems_whole = item.role in (*WHOLE, "moved") or item.is_opened
        if item.bodies and seems_whole and not all(map(self._drawn.is_complete, blocks)):
            item.remarks.append("not all of its body is shown")
        erased_at = rewrite.erased_later.get(op.id) or (item.role != "erased" and self._deaths.erased_at(op))
        if erased_at:
            is_alive = not self._drawn.is_after and op.id in rewrite.erased_later
            item.remarks.append(f"{'left dead' if is_alive else 'dead'}, erased at step {erased_at}")
        elif item.role == "unused":
            item.remarks.append("left unused")
        elif item.role == "moved" and self._drawn.is_after and op.parent == rewrite.before.op(op.id).parent:
            item.remarks.append("moved within its block")
        return item

    def _role(self, op: Op, is_used: bool = False) -> Role | None:
        """An op that an earlier step left dead is marked too. One that `is_used` by a live op can't be."""
        role = self._rewrite.roles.get(op.id)
        if role == "unused" and not self._drawn.is_after and not is_leaf(self._module, op):
            return None
        return role or ("dead" if not is_used and self._deaths.erased_at(op) else None)

    def _add_users(self, top: list[ItemBlock], place: int) -> None:
        """Each takes just the replaced values, and stands beside them if its own block isn't drawn."""
        module, swaps = self._module, self._change.swaps
        replaced = dict.fromkeys(swap[self._drawn.is_after] for swap in swaps)
        ids = [id for id in self._change.users if id not in self.items]
        if len(ids) > (MOST_USERS if self._drawn.cards <= MOST_BESIDE_USERS else 1):
            item = Item("users", USERS, operands=self._wires(replaced), members=tuple(ids))
            self._body_beside(item, top).items.append(item)
            return
        for op in map(module.op, ids):
            operands = self._wires(each for each in op.operands if each in replaced)
            item = Item("user", op.id, op, operands=operands)
            parent = module.parent_op(op)
            if op.parent not in self._bodies and parent and parent.id != place:
                item.remarks.append(f"in {parent.name}")
            (self._bodies.get(op.parent) or self._body_beside(item, top)).items.append(item)

    def _wires(self, values: Iterable[int], is_captured: bool = False) -> list[Operand]:
        return [Operand(self._module.find_value(value), "wire", is_captured=is_captured) for value in values]

    def _body_beside(self, user: Item, top: list[ItemBlock]) -> ItemBlock:
        producers = (self.items.get(value.owner) for _, value in _operands([user]))
        return next((self._bodies[item.op.parent] for item in producers if item and item.op), top[0])

    def _hide_leaves(self) -> None:
        """A leaf needs no item if it can be a chip on every op that uses it here."""
        items = [item for body in self._bodies.values() for item in body.items]
        chips = {value.owner for _, value in _operands(item for item in items if item.kind == "op")}
        chips -= {value.owner for _, value in _operands(item for item in items if item.kind != "op")}
        chips.discard(self._rewrite.root)
        for body in self._bodies.values():
            for item in [each for each in body.items if each.id in chips]:
                if item.op and item.role not in ("modified", "moved") and is_leaf(self._module, item.op):
                    body.items.remove(item)
                    del self.items[item.id]

    def _read_operands(self, item: Item) -> None:
        module, op = self._module, item.op
        if op is None:
            return
        is_folded = any(op.regions) and not item.bodies and holds_at_most(module, op.id, MOST_NESTED)
        values = list(op.operands)
        if op.id in self._drawn.frames_only:
            values = [value for value in values if self._is_drawn(value)]
        if len(values) > MOST_OPERANDS and not item.is_opened:
            kept = self._telling(op, values)
            item.remarks.append(f"{len(kept)} of {len(values):,} operands")
            item.hides_operands, values = True, kept
        captured = outer_operands(module, op)[len(op.operands) :] if is_folded else []
        if len(captured) > MOST_CAPTURES:  # opening it shows each where it is used
            item.remarks.append(f"{MOST_CAPTURES} of {len(captured):,} captured values")
            captured = sorted(captured, key=lambda value: not self._is_drawn(value))[:MOST_CAPTURES]
        item.operands = self._wires(values) + self._wires(captured, is_captured=True)

    def _telling(self, op: Op, values: list[int]) -> list[int]:
        """Of too many operands, those that changed or whose producers are drawn; else any, leaves last."""
        versions = [set(each.operands) for _, each in self._rewrite.versions(op.id)]
        changed = set.union(*versions) - set.intersection(*versions)
        telling = [value for value in values if value in changed or self._is_drawn(value)]
        if not telling or self._rewrite.roles.get(op.id) in WHOLE:
            telling = sorted(
                values, key=lambda value: (is_leaf_value(self._module, value), not self._is_drawn(value))
            )
        kept = set(telling[:MOST_OPERANDS])
        return [value for value in values if value in kept][:MOST_OPERANDS]

    def _is_drawn(self, value: int) -> bool:
        return (found := self._module.find_value(value)) is not None and found.owner in self.items

    def _connect(self, body: ItemBlock) -> None:
        """Say where each operand comes from, and give an item to each value that enters."""
        local = {value.id for item in body.items for value in item.results}
        entering = {
            value.id: Item("value", value.id, results=(value,)) for value in self._own_arguments(body)
        }
        for item in body.items:
            item.operands = list(self._sourced(item, body, local, entering))
        body.items[:0] = entering.values()
        wired = {value.id for operand, value in _operands(body.items) if operand.kind == "wire"}
        for item in body.items:
            unwired = (value.id for value in item.results if value.id not in wired)
            item.leaving = {id for id in unwired if next(self._module.iter_users(id), None)}
            if item.kind == "op":
                item.leaving.update(value.id for value in item.results if self._has_other_users(value))

    def _connect_memory(self) -> None:
        """Each edge is between the two items that hold its ends and stand in one block."""
        module = self._module
        ops = [item.op for item in self.items.values() if item.op and not item.bodies]
        ops = [each for op in ops if holds_at_most(module, op.id, MOST_NESTED) for each in module.walk(op)]
        waiting = dict.fromkeys(value for op in ops for value in taken_buffers(module, op))
        nests = {op.id: self._nest(op) for op in ops} if waiting else {}
        while waiting:
            values, memory = memory_around(module, [next(iter(waiting))], self._symbols, set())
            waiting = {value: None for value in waiting if value not in values}
            drawn = memory.mask_of(nests)
            for read in (each for each in memory.reads if each.op in nests):
                for write in memory.writers(read.same & drawn):
                    pairs = zip(nests[write], nests[read.op], strict=False)
                    source, reader = next(((a, b) for a, b in pairs if a is not b), (None, None))
                    if source and reader and source not in reader.writers:
                        reader.writers.append(source)

    def _nest(self, op: Op) -> list[Item]:
        """The items that are or hold an op, outermost first."""
        nest = [op, *self._module.ancestors(op)]
        return [self.items[each.id] for each in reversed(nest) if each.id in self.items]

    def _has_other_users(self, value: Value) -> bool:
        """Live ones, that are neither drawn nor in a folded op that is."""
        for user in self._module.iter_users(value.id):
            holders = (self.items.get(op.id) for op in self._module.ancestors(user))
            is_drawn = user.id in self.items or user.id in self._change.users
            is_folded_away = any(each and not each.bodies for each in holders)
            if not (is_drawn or is_folded_away or self._deaths.erased_at(user)):
                return True
        return False

    def _own_arguments(self, body: ItemBlock) -> tuple[Value, ...]:
        """Those that are shown even if no op here uses them."""
        holder = body.block.parent
        is_plain = body.title or (holder in self.items and holder not in self._drawn.frames_only)
        return body.block.arguments if is_plain and len(body.block.arguments) <= MOST_OPERANDS else ()

    def _sourced(
        self, item: Item, body: ItemBlock, local: set[int], entering: dict[int, Item]
    ) -> Iterator[Operand]:
        module = self._module
        is_live = item.op is not None and not self._deaths.erased_at(item.op)
        for operand in item.operands:
            if (value := operand.value) is None:
                yield operand._replace(kind="elsewhere")
                continue
            producer = module.find_op(value.owner)
            role = self._role(producer, is_used=is_live) if producer else None
            if value.id in local or value.id in entering:
                kind: OperandKind = "wire"
            elif value.owner in self.items or self._is_drawn_argument(value, body):
                kind = "elsewhere"
            elif producer and is_leaf(module, producer) and item.kind == "op" and self._choices.chips:
                kind = "leaf"
            else:
                kind, entering[value.id] = "wire", self._entering(value, producer, role)
            yield Operand(value, kind, producer, role, operand.is_captured)

    def _entering(self, value: Value, producer: Op | None, role: Role | None) -> Item:
        """A producer that another change shows is not marked here, where it has no counterpart."""
        item, rewrite = Item("value", value.id, producer, role, results=(value,)), self._rewrite
        if producer and producer.id in rewrite.roles:
            number = rewrite.change_of[producer.id]
            if rewrite.changes[number] != self._change:
                item.role, item.remarks = None, [f"see change {number + 1:,}"]
        return item

    def _is_drawn_argument(self, value: Value, body: ItemBlock) -> bool:
        other = self._bodies.get(value.owner)
        return other is not None and other is not body and value in self._own_arguments(other)


def _operands(items: Iterable[Item]) -> Iterator[tuple[Operand, Value]]:
    """Those that are defined."""
    return ((each, each.value) for item in items for each in item.operands if each.value)
