"""Which ops are shown, which regions are open, and which values are drawn as chips on their users."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from irviz.graph.control import is_control_flow
from irviz.graph.names import folded_name
from irviz.graph.order import UnitedOrder
from irviz.graph.union import LARGE_STEP, StepUnion
from irviz.ir import Block, Op, Value, traits
from irviz.trace import Trace

MANY_USERS = 8
MANY_ARGUMENTS = 12
"""A function with more arguments than this is taking its weights, which read better beside their users."""
MOST_CARRIED = 24
"""A loop that carries more has no wires for them."""

_BATCH = 64

Item = tuple[int, ...]
"""What becomes one node: an op, or the ops of a folded name or of folded layers."""


class LayerBox(NamedTuple):
    """Consecutive ops that are drawn as one box: a layer so many times, or what lies between such runs."""

    members: Item
    name: str
    """`layer A` for all layers of one structure, or the name of a lone op. Empty for what lies between."""
    repeats: int
    last: Item
    """The ops of the last layer."""
    depth: int
    """How many opened layers it lies in."""


class Visibility(NamedTuple):
    """A union as the user has chosen to see it."""

    union: StepUnion
    order: UnitedOrder
    opened: frozenset[int] = frozenset()
    folded: frozenset[int] = frozenset()
    folded_names: frozenset[str] = frozenset()
    only: frozenset[int] | None = None
    """The ops to show, each with all that is nested in it unless it is one of the `holders`."""
    holders: frozenset[int] = frozenset()
    """The ancestors of those ops."""
    chips: bool = True
    layers: Mapping[int, LayerBox] = {}
    """The box that each op is folded in, if it is in one."""

    def noting(self, seen: set[int]) -> "Visibility":
        """The same choices, noting what it reads in this set."""
        return Visibility(self.union.noting(seen), *self[1:])

    def is_open(self, op: Op) -> bool:
        return any(op.regions) and self.would_open(op.id, op.name)

    def would_open(self, id: int, name: str) -> bool:
        """If it has any blocks."""
        return (id in self.opened or name not in traits.STARTS_FOLDED) and id not in self.folded

    def ops_in(self, block: int, start: int = 0) -> Iterator[int]:
        """All the block's ops, shown or not, from the first or from a given one."""
        self.union.seen.add(start or block)
        return self.order.ids(block, start)

    def items(self, block: int, start: int = 0) -> Iterator[Item]:
        ids = self.ops_in(block, start)
        if self.only is not None and not any(
            self._shows_block(block, mask) for mask, _ in self.union.blocks(block)
        ):
            ids = self.chosen_in(block, start)
        if self.layers:
            return self._boxed(ids)
        return self._grouped(ids) if self.folded_names else zip(ids)

    def chosen_in(self, block: int, start: int = 0) -> Iterator[int]:
        """Sifted in batches, since a model's worth of ops may lie between two that are chosen."""
        ids, only = self.ops_in(block, start), self.only or frozenset()
        while batch := list(islice(ids, _BATCH)):
            self.union.seen.update(batch)
            if not (only.isdisjoint(batch) and self.holders.isdisjoint(batch)):
                yield from filter(self.is_chosen, batch)

    def is_chosen(self, id: int) -> bool:
        self.union.seen.add(id)
        return id in self.holders or id in (self.only or ())

    def shows_all_of(self, op: Op, mask: int) -> bool:
        """Is all that is nested in the op shown, although `only` doesn't list it?"""
        nest = chain([op], self.union.module(mask).ancestors(op))
        nearest = next((each.id for each in nest if self.is_chosen(each.id)), 0)
        return nearest != 0 and nearest not in self.holders

    def shows(self, op: Op, mask: int) -> bool:
        return self.only is None or self.is_chosen(op.id) or self._shows_block(op.parent, mask)

    def used(self, value: int, during: int, anywhere: bool = False) -> int:
        """When, of these steps, an op that is shown uses the value; or any op, with `anywhere`."""
        used = 0
        for mask, user in self.union.uses(value):
            if mask & during and (anywhere or self.shows(user, mask)):
                used |= mask & during
                if used == during:
                    break
        return used

    def is_leaf(self, value: int) -> bool:
        """Did nothing compute this value? Constants, weights and loop indices are leaves."""
        if not (versions := self.union.values(value)):
            return False
        owner = versions[-1][1].owner
        if ops := self.union.ops(owner):
            return self.is_leaf_op(ops[-1][1])
        block = self.union.blocks(owner)[-1][1]
        if len(block.arguments) > MANY_ARGUMENTS:
            return not self._is_carried(versions[-1][1], block)
        return self.is_loop_index(versions[-1][1], block)

    def is_chip(self, value: int) -> bool:
        return self.chips and self.is_leaf(value)

    def is_loop_index(self, argument: Value, block: Block) -> bool:
        """Loop indices are shared by every access in a nest, whose wires would hide the real flow."""
        if argument.type != "index" or not self.chips:
            return False
        holder = self.union.ops(block.parent)[-1][1]
        return (
            holder.regions == ((block.id,),)
            and holder.symbol is None
            and not self._is_carried(argument, block)
        )

    def _is_carried(self, argument: Value, block: Block) -> bool:
        holder = self.union.ops(block.parent)[-1][1]
        if not is_control_flow(holder) or holder.name in traits.PARALLEL:
            return False
        return 0 < len(holder.results) <= MOST_CARRIED and argument in block.arguments[-len(holder.results) :]

    def is_leaf_op(self, op: Op) -> bool:
        if len(op.results) != 1 or op.regions:
            return False
        if op.name in traits.LIST:
            return self.chips and all(map(self._is_constant, op.operands))
        if op.operands:
            return False
        return op.name in traits.LEAF or any(islice(self.union.uses(op.results[0].id), MANY_USERS, None))

    def _is_constant(self, value: int) -> bool:
        owners = [op for _, version in self.union.values(value) for _, op in self.union.ops(version.owner)]
        return bool(owners) and all(op.is_constant for op in owners)

    def _shows_block(self, block: int, mask: int) -> bool:
        module = self.union.module(mask)
        return self.shows_all_of(module.op(module.block(block).parent), mask)

    def _boxed(self, ids: Iterator[int]) -> Iterator[Item]:
        for id in ids:
            if (box := self.layers.get(id)) is None:
                yield (id,)
            elif id == box.members[0]:
                yield box.members

    def _grouped(self, ids: Iterator[int]) -> Iterator[Item]:
        """Runs of ops with one folded name. Leaves, whose locations are often lost, don't end a run."""
        run: list[int] = []
        run_name, named = None, 0
        for id in ids:
            op = self.union.ops(id)[-1][1]
            name = run_name if self.is_leaf_op(op) else folded_name(op.location, self.folded_names)
            if name is None or name != run_name:
                yield from [tuple(run)] if named > 1 else zip(run)
                run, run_name, named = [], name, 0
            run.append(id)
            named += not self.is_leaf_op(op)
        yield from [tuple(run)] if named > 1 else zip(run)


def ops_around(union: StepUnion, ids: Iterable[int]) -> frozenset[int]:
    """The ancestors of these ops, at any step of the union."""
    found: set[int] = set()
    blocks: set[tuple[int, int]] = set()
    for id in ids:
        for mask, op in union.ops(id):
            if (mask, op.parent) in blocks:
                continue
            blocks.add((mask, op.parent))
            for ancestor in union.module(mask).ancestors(op):
                if ancestor.id in found:
                    break
                found.add(ancestor.id)
    return frozenset(found)


def ops_changed_inside(trace: Trace, union: StepUnion) -> frozenset[int]:
    """The ops to open so that the union's steps can be seen: those that outlive a change in their regions."""
    found: set[int] = set()
    if union.steps[-1] - union.steps[0] == len(union.steps) - 1:
        for number in union.steps[1:]:
            changes = trace.step(number).changes
            if sum(map(len, changes)) <= LARGE_STEP:
                step = StepUnion(union.history, (number - 1, number))
                found |= ops_around(step, chain(*changes)).difference(changes.inserted, changes.erased)
    return frozenset(found)
