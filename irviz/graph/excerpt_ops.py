"""Which ops one side of the rewrite view draws, and which of them are open."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise
from typing import NamedTuple

from irviz.graph.ops import holds_at_most, is_leaf, outer_operands
from irviz.graph.rewrite import MOST_NESTED, WHOLE, Change, Rewrite
from irviz.ir import Module, Op, traits

LARGEST_OPEN_BODY = 24
"""A loop or a function that comes or goes starts open up to this many ops."""
MOST_BESIDE_OPEN_BODY = 8
"""In a change of more ops than this it starts folded, or the picture would be too small to read."""
DEEPEST_FRAME = 8
"""Deeper ops are open only for the sake of a changed op in them."""


class Choices(NamedTuple):
    """How the user wants a change shown."""

    rings: int = 0
    """How many edges to follow outward from it."""
    opened: frozenset[int] = frozenset()
    folded: frozenset[int] = frozenset()
    chips: bool = True


class DrawnOps:
    """Some ops, the ops around them as far as their common place, and the insides of open ones."""

    def __init__(
        self,
        rewrite: Rewrite,
        change: Change,
        choices: Choices,
        module: Module,
        ids: Iterable[int],
        depth: int,
    ) -> None:
        """`depth` is that of the common place."""
        self.rewrite, self.change, self.choices, self.module = rewrite, change, choices, module
        self.is_after = module.step == rewrite.last
        self.by_block: dict[int, dict[int, Op]] = {}
        self.top_blocks: dict[int, None] = {}
        self.levels: dict[int, list[Op]] = {}
        """For an op whose frame stands for those nested in it too, those ops, outermost first."""
        self.cards = sum(not is_leaf(*rewrite.first_version(id)) for id in change.ops)
        ops = [op for op in map(module.find_op, ids) if op and not self._is_left_out(op)]
        nests = [[op, *module.ancestors(op)][::-1][depth:] for op in ops]
        untouched = {each.id for nest in nests for each in nest if each.id not in rewrite.roles}
        self.frames_only = untouched.difference(op.id for op in ops)
        """The untouched ops that are drawn only because something in them is."""
        merged = self._merge_frames(nests)
        for nest in nests:
            self._add([each for each in nest if each.id not in merged])
        self._fill_frames()

    def is_complete(self, block: int) -> bool:
        drawn = self.by_block.get(block, {})
        return all(op.id in drawn for op in self.module.ops_in(block))

    def in_order(self, block: int) -> list[Op]:
        """A block's drawn ops, producers first.

        Finding their order in the block costs as much as lies between them, so it is asked for only where an
        op may act through its effects, and never for leaves, which stand far from their users.
        """
        module, ops = self.module, self.by_block.get(block, {})
        leaves = [op for _, op in sorted(ops.items()) if not op.operands and is_leaf(module, op)]
        rest = {id: ops[id] for id in sorted(ops.keys() - {op.id for op in leaves})}
        if all(op.results and holds_at_most(module, op.id, MOST_NESTED) for op in rest.values()):
            owners = {value.id: op.id for op in rest.values() for value in op.results}
            producers = {
                id: [owners[each] for each in outer_operands(module, op) if each in owners]
                for id, op in rest.items()
            }
            with suppress(CycleError):
                return leaves + [rest[id] for id in TopologicalSorter(producers).static_order()]
        return leaves + module.in_order(rest.values())

    def _add(self, nest: list[Op]) -> None:
        self.top_blocks[nest[0].parent] = None
        for each in nest:
            self.by_block.setdefault(each.parent, {})[each.id] = each
            if each.id in self.choices.folded:
                return
        self._open(nest[-1], len(nest))

    def _merge_frames(self, nests: list[list[Op]]) -> dict[int, int]:
        """A run of untouched ops, each holding only the next, is drawn as the outermost one.

        Returns that one for each of the others.
        """
        merged: dict[int, int] = {}
        pairs = {inner.id: (outer, inner) for nest in nests for outer, inner in pairwise(nest)}.values()
        children = Counter(outer.id for outer, _ in pairs)
        for outer, inner in pairs:
            if children[outer.id] == 1 and {outer.id, inner.id} <= self.frames_only:
                merged[inner.id] = merged.get(outer.id, outer.id)
                self.levels.setdefault(merged[inner.id], []).append(inner)
        return merged

    def _fill_frames(self) -> None:
        """An op that is open for the sake of a moved op also shows the ops that come or go with it."""
        module = self.module
        holders = {id for id in self.change.ops if id in self.rewrite.nested}
        open_ops = {module.block(block).parent for block in self.by_block if block}
        for id in holders & open_ops:
            for op in filter(None, map(module.find_op, self.rewrite.nested[id])):
                if module.block(op.parent).parent in open_ops:
                    self.by_block.setdefault(op.parent, {})[op.id] = op

    def _is_left_out(self, op: Op) -> bool:
        """Dead ops are in the after only as neighbours. So are unused leaves, which can have no effect."""
        role = self.rewrite.roles.get(op.id)
        is_idle = role == "dead" or (role == "unused" and is_leaf(self.module, op))
        return is_idle and self.is_after and not self.choices.rings

    def _open(self, top: Op, depth: int) -> None:
        module, choices, pending = self.module, self.choices, [(top, depth)]
        while pending:
            op, depth = pending.pop()
            if not any(op.regions) or op.id in choices.folded or depth >= DEEPEST_FRAME:
                continue
            comes_or_goes = self.rewrite.roles.get(op.id) in WHOLE
            starts_open = (
                comes_or_goes and self.cards <= MOST_BESIDE_OPEN_BODY and op.name not in traits.STARTS_FOLDED
            )
            if op.id in choices.opened or (starts_open and holds_at_most(module, op.id, LARGEST_OPEN_BODY)):
                for block in op.blocks:
                    children = list(islice(module.ops_in(block), MOST_NESTED))
                    self.by_block.setdefault(block, {}).update((child.id, child) for child in children)
                    pending += [(child, depth + 1) for child in children]
