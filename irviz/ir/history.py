"""Every version of every record, so that any step can be read without replaying the ones before it."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from irviz.ir.records import Block, Op, Value

T = TypeVar("T")


class Delta(NamedTuple):
    """The records that one step changed, as they are after it. None removes a record."""

    ops: dict[int, Op | None]
    blocks: dict[int, Block | None]
    links: dict[int, int | None]
    """Program order: a block's first op, or the op after an op. None ends the block."""


class Timeline(Generic[T]):
    """A table that remembers what each key held at each step."""

    def __init__(self, initial: dict[int, T]) -> None:
        self.initial = initial
        self._changes: dict[int, tuple[list[int], list[T | None]]] = {}

    def get(self, key: int, step: int) -> T | None:
        changes = self._changes.get(key)
        if changes and (position := bisect_right(changes[0], step)):
            return changes[1][position - 1]
        return self.initial.get(key)

    def changed_at(self, key: int) -> Sequence[int]:
        """The steps that set or removed this key, in order."""
        changes = self._changes.get(key)
        return changes[0] if changes else ()

    def update(self, step: int, entries: Mapping[int, T | None]) -> None:
        for key, entry in entries.items():
            if changes := self._changes.get(key):
                # The entry goes first: another thread may be reading, and it searches the steps.
                changes[1].append(entry)
                changes[0].append(step)
            else:
                self._changes[key] = ([step], [entry])


class History:
    """One module through time. It only grows, so it can be read while a recording appends to it."""

    def __init__(
        self,
        root: int,
        ops: dict[int, Op],
        blocks: dict[int, Block],
        links: dict[int, int],
        aliases: dict[str, str] | None = None,
        resources: str = "",
    ) -> None:
        self.root = root
        self.ops = Timeline(ops)
        self.blocks = Timeline(blocks)
        self.links = Timeline(links)
        self.aliases = aliases or {}
        """The `#map` and `!type` definitions that the ops' written text may use."""
        self.resources = resources
        """The `{-# … #-}` sections, whole."""
        self.deltas: list[Delta] = []
        """`deltas[n - 1]` leads to step n."""
        values = {value.id: value for op in ops.values() for value in op.results}
        values.update((value.id, value) for block in blocks.values() for value in block.arguments)
        self.values = Timeline(values)
        self._users: dict[int, list[int]] = {}
        self._note_users(ops.values())

    def append(self, delta: Delta) -> None:
        step = len(self.deltas) + 1
        before: dict[int, Value] = {}
        after: dict[int, Value] = {}
        for key, op in delta.ops.items():
            if old := self.ops.get(key, step):
                before.update((value.id, value) for value in old.results)
            if op:
                after.update((value.id, value) for value in op.results)
        for key, block in delta.blocks.items():
            if old_block := self.blocks.get(key, step):
                before.update((value.id, value) for value in old_block.arguments)
            if block:
                after.update((value.id, value) for value in block.arguments)
        self.values.update(
            step, {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}
        )
        self.ops.update(step, delta.ops)
        self.blocks.update(step, delta.blocks)
        self.links.update(step, delta.links)
        self._note_users(op for op in delta.ops.values() if op)
        self.deltas.append(delta)

    def users_ever(self, value: int) -> list[int]:
        """The ops that use this value at any step."""
        return list(dict.fromkeys(self._users.get(value, ())))

    def _note_users(self, ops: Iterable[Op]) -> None:
        users = self._users
        for op in ops:
            for value in op.operands:
                if value in users:
                    users[value].append(op.id)
                else:
                    users[value] = [op.id]
