"""The IR at one step."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from irviz.ir.history import History
from irviz.ir.records import Block, Op, Value

_STRIDE = 32


class Module(NamedTuple):
    """A view of a history at one step. It costs nothing to make, and never changes."""

    history: History
    step: int = 0

    @property
    def root(self) -> Op:
        return self.op(self.history.root)

    def find_op(self, id: int) -> Op | None:
        return self.history.op(id, self.step)

    def find_block(self, id: int) -> Block | None:
        return self.history.block(id, self.step)

    def find_value(self, id: int) -> Value | None:
        return self.history.value(id, self.step)

    def op(self, id: int) -> Op:
        if (op := self.history.op(id, self.step)) is None:
            raise self.history.fault(f"no op {id} at step {self.step}")
        return op

    def block(self, id: int) -> Block:
        if (block := self.history.block(id, self.step)) is None:
            raise self.history.fault(f"no block {id} at step {self.step}")
        return block

    def ops_in(self, block: int) -> Iterator[Op]:
        """A block's own ops, in order."""
        return map(self.op, self.history.op_ids(block, self.step))

    def blocks_of(self, op: Op) -> list[Block]:
        return list(map(self.block, op.blocks))

    def children(self, op: Op) -> Iterator[Op]:
        return chain.from_iterable(map(self.ops_in, op.blocks))

    def holders_in(self, op: Op) -> list[Op]:
        """The children that have regions. The others, a model's thousands of weights, are not fetched."""
        history, holders = self.history, self.history.holders
        ids = [id for block in op.blocks for id in history.op_ids(block, self.step) if id in holders]
        return [child for child in map(self.op, ids) if child.regions]

    def walk(self, top: Op | None = None) -> Iterator[Op]:
        """An op (the root by default) and all that is nested in it, in source order."""
        top = top or self.root
        return chain([top], self.descendants(top))

    def descendants(self, top: Op, enters: Callable[[Op], bool] = lambda _: True) -> Iterator[Op]:
        """What is nested in an op, in source order, without the contents of the ops that fail `enters`."""
        pending, entered = [self.children(top)], {top.id}
        while pending:
            for op in pending[-1]:
                yield op
                if op.regions and enters(op):
                    self.enter(op, entered)
                    pending.append(self.children(op))
                    break
            else:
                pending.pop()

    def nested_ids(self, top: Op) -> Iterator[int]:
        """In no order. Only the ops with regions are fetched."""
        holders, blocks, entered = self.history.holders, list(top.blocks), set[int]()
        while blocks:
            for id in self.history.op_ids(blocks.pop(), self.step):
                yield id
                if id in holders:
                    self.enter(op := self.op(id), entered)
                    blocks += op.blocks

    def enter(self, op: Op, entered: set[int]) -> None:
        """For a walk to call before it goes into an op. In a damaged trace, it might never end."""
        if op.id in entered:
            raise self.history.fault(f"op {op.id} holds itself at step {self.step}")
        entered.add(op.id)

    def parent_op(self, op: Op) -> Op | None:
        return self.op(self.block(op.parent).parent) if op.parent else None

    def ancestors(self, op: Op) -> Iterator[Op]:
        """The ops around this one, innermost first."""
        entered: set[int] = set()
        while parent := self.parent_op(op):
            self.enter(op := parent, entered)
            yield op

    def defining_op(self, value: int) -> Op | None:
        """The op whose result this is; None for a block argument or an undefined value."""
        found = self.find_value(value)
        return self.find_op(found.owner) if found else None

    def users(self, value: int) -> list[Op]:
        return list(self.iter_users(value))

    def iter_users(self, value: int) -> Iterator[Op]:
        """Fetched one by one, since a shared constant has thousands."""
        candidates = map(self.find_op, self.history.users_at(value, self.step))
        return (op for op in candidates if op and value in op.operands)

    def in_order(self, ops: Iterable[Op]) -> list[Op]:
        """Some ops of one block, in the block's order. It costs as much as lies between them."""
        wanted = {op.id: op for op in ops}
        walks = {
            id: islice(self.history.op_ids(op.parent, self.step, id), 1, None) for id, op in wanted.items()
        }
        following: dict[int, int] = {}
        # All walk on together until each has met another, but for the last.
        while len(following) < len(wanted) - 1 and walks:
            for id, walk in list(walks.items()):
                stride = list(islice(walk, _STRIDE))
                if met := next(filter(wanted.__contains__, stride), 0):
                    following[id] = met
                if met or not stride:
                    del walks[id]
        ordered = list(wanted.keys() - following.values())[:1]
        while ordered and ordered[-1] in following:
            ordered.append(following.pop(ordered[-1]))
        return [wanted[id] for id in ordered]

    def operand_types(self, op: Op) -> list[str | None]:
        return [value.type if value else None for value in map(self.find_value, op.operands)]
