"""A scope as a list of bands, each small enough to lay out within a frame of animation.

Where a band ends depends only on the ops just after its start. So the bands come out the same however
they are reached, and after a step only the bands around the change are new.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import Literal, NamedTuple

from irviz.graph.implicit_wires import ImplicitWires, MemoryEdges
from irviz.graph.nodes import (
    Kind,
    Node,
    Versions,
    defined_values,
    free_values,
    later_operands,
    op_node,
    read_nodes,
    regions_of,
    versions_in,
)
from irviz.graph.union import ALWAYS, StepMasks, StepUnion
from irviz.graph.visibility import Item, Visibility
from irviz.ir import Op, traits

SHORTEST, LONGEST = 48, 128
"""The bounds on a band's weight, which is its number of ops, counting those in open frames."""
BOUNDS_IN_LARGE_MODULE = 28, 64
NODES_PER_OP = 0.6
"""A guess at the share of ops that are not chips."""
ENDS_PER_THOUSAND = 60
FOLDED_PER_WEIGHT = 12
"""The ops under a folded name must be read too, although they are not drawn."""
LARGEST_FRAME = 300
DEEPEST_FRAME = 12
"""A larger or deeper op is not framed: its blocks follow it in bands of their own."""
BRANCHY_ALLOWANCE = 5
"""An op with branches may be this many times larger, as only a frame shows its control flow."""
MOST_BLOCKS = 120


class BandStart(NamedTuple):
    """Where a band begins."""

    role: Literal["ops", "closing"]
    op: int
    block: int
    step_mask: int
    heads_block: bool = False
    labelled: bool = False
    """The block is one of several, so its first band says which."""
    by_dataflow: bool = True
    """It is cut by the dataflow. Otherwise the ops' ids decide, and their records aren't read."""


class Band(NamedTuple):
    start: BandStart
    ops: Sequence[int]
    """The first of each item. A seek cuts a whole function, so a lone op gets no tuple until it is drawn."""
    groups: Mapping[int, Item]
    """The items of several ops."""
    following: int
    """The op that starts the block's next band, or 0."""
    rows: int
    """Roughly how many nodes it will have, to guess its height by."""
    seen: Set[int]
    """What was read to cut it."""
    opens: bool = False
    """Its one op is too large for a frame."""

    @property
    def items(self) -> list[Item]:
        return [self.groups.get(id, (id,)) for id in self.ops]

    def holds(self, nest: Sequence[int]) -> bool:
        """Is this where an op is drawn? `nest` is the op's id, then its ancestors'."""
        return not set(nest[:1] if self.opens else nest).isdisjoint(chain(*self.items))

    def read(self, visibility: Visibility, memory: MemoryEdges) -> "BandNodes":
        role, op, block, mask, heads_block, labelled, _ = self.start
        nodes = [Node("block", block, mask)] if heads_block and labelled else []
        nodes += read_nodes(visibility, block, mask, () if self.opens else self.items, heads_block)
        kind: Kind = "opening" if self.opens else "closing"
        if (self.opens or role == "closing") and (node := op_node(visibility, op, block, mask, kind)):
            nodes.append(node)
        wires = ImplicitWires(visibility, memory)
        wires.add(nodes)
        wires.add_unframed(block, mask, nodes)
        needed = free_values(visibility, nodes)
        defined = defined_values(node for node in nodes if not node.is_leaf)
        return BandNodes(nodes, defined, needed, later_operands(nodes, needed))


class BandNodes(NamedTuple):
    nodes: list[Node]
    defined: StepMasks
    """The values that later bands can be wired to, in order."""
    needed: StepMasks
    """The values that it uses but does not define."""
    on_right: set[int]
    """Those of them that will arrive to the right of its own."""


def cut_bands(
    visibility: Visibility, scope: int, known: Mapping[BandStart, Band], framed: bool = True
) -> Iterator[Band]:
    """The bands of an op, or for 0 of the whole module, in source order. Known ones are used again.

    Unless it is to be `framed`, a function of one block is only its body.
    """
    root = visibility.union.history.root
    if not (versions := visibility.union.ops(scope or root)):
        return
    is_bare = not framed and all(op.symbol and list(map(len, op.regions)) == [1] for _, op in versions)
    if is_bare or (scope in (0, root) and versions[-1][1].name == traits.MODULE):
        pending = [_inside(visibility, versions, known)]
    else:
        start = BandStart("ops", scope or root, 0, ALWAYS)
        pending = [iter([known.get(start) or _cut(visibility.noting(set()), start, iter([(start.op,)]))])]
    while pending:
        for band in pending[-1]:
            yield band
            if band.opens:
                if len(pending) > len(visibility.union.history.holders):
                    raise visibility.union.history.fault(f"op {band.start.op} holds itself")
                pending.append(_unframed(visibility, band.start, known))
                break
        else:
            pending.pop()


def _unframed(visibility: Visibility, start: BandStart, known: Mapping[BandStart, Band]) -> Iterator[Band]:
    if versions := versions_in(visibility.union, start.op, start.block, start.step_mask):
        yield from _inside(visibility, versions, known)
        if start.block and versions[-1][1].symbol is None:
            closing = BandStart("closing", start.op, start.block, start.step_mask)
            yield known.get(closing) or Band(closing, (), {}, 0, 1, {start.op})


def _inside(visibility: Visibility, versions: Versions, known: Mapping[BandStart, Band]) -> Iterator[Band]:
    blocks = {block: mask for region in regions_of(versions) for block, mask in region.items()}
    by_dataflow = not visibility.union.is_large
    for block, mask in blocks.items():
        if not known:
            visibility.order.fetch(block)
        op = first = next(visibility.items(block), (0,))[0]
        while op:
            start = BandStart("ops", op, block, mask, op == first, len(blocks) > 1, by_dataflow)
            if (band := known.get(start)) is None:
                noting = visibility.noting(set())
                band = _cut(noting, start, noting.items(block, op))
            yield band
            op = band.following


def _cut(visibility: Visibility, start: BandStart, items: Iterator[Item]) -> Band:
    union, holders = visibility.union, visibility.union.history.holders
    shortest, longest = (SHORTEST, LONGEST) if start.by_dataflow else BOUNDS_IN_LARGE_MODULE
    weights: dict[int, int] = {}
    """For the first op of each item, the weight up to the item's end."""
    groups: dict[int, Item] = {}
    weight = following = 0
    for item in items:
        id = item[0]
        if len(item) > 1:
            groups[id] = item
            # Finding the layers has read their ops already.
            weight += 0 if id in visibility.layers else len(item) // FOLDED_PER_WEIGHT
        elif id in holders and visibility.would_open(id, holders[id]) and any(_first(union, id).regions):
            if (framed := _frame_size(visibility, union.ops(id))) is not None:
                weight += framed
            elif weights:
                following = id
                break
            else:
                return Band(start, item, {}, next(items, (0,))[0], 1, union.seen, opens=True)
        weight = weights[id] = weight + 1
        # Ends that depend on a hash of the id fall back into place soon after an insertion.
        if weight >= shortest and (
            weight >= longest or (not start.by_dataflow and _hash(id) < ENDS_PER_THOUSAND)
        ):
            following = next(items, (0,))[0]
            break
    ops = list(weights)
    union.seen.update([following], ops, *groups.values())
    if start.by_dataflow and weight >= LONGEST and following and (count := _best_end(union, weights)):
        ops, following, weight = ops[:count], [*ops, following][count], weights[ops[count - 1]]
    return Band(start, ops, groups, following, round(weight * NODES_PER_OP), union.seen)


def _best_end(union: StepUnion, weights: Mapping[int, int]) -> int:
    """How many to take, to end with the op that closes the longest shortcut: few values outlive that."""
    defined_at: dict[int, int] = {}
    best = -1, 0, 0
    for place, (id, weight) in enumerate(weights.items(), 1):
        if (op := _first(union, id)).operands or not op.results:
            if weight >= SHORTEST:
                reach = place - min([defined_at.get(value, place) for value in op.operands], default=place)
                best = max(best, (reach, _hash(id), place))
            defined_at.update((value.id, place) for value in op.results)
    return best[2]


def _first(union: StepUnion, id: int) -> Op:
    """An op's oldest version."""
    return union.history.op(id, union.steps[0]) or union.ops(id)[0][1]


def _hash(id: int) -> int:
    """A number below 1,000 that looks random."""
    return id * 2654435761 % 4294967291 % 1000


def _frame_size(visibility: Visibility, versions: Versions) -> int | None:
    """The number of ops that an open op shows, or None if that is too many for a frame."""
    union, holders = visibility.union, visibility.union.history.holders
    counted, limit = set(), LARGEST_FRAME
    last = union.bit(union.steps[-1])
    for mask in {each for own, _ in versions for each in (own, own & last) if each}:
        module = union.module(mask)
        pending = [(module.op(versions[0][1].id), 1)]
        while pending:
            op, depth = pending.pop()
            most_blocks = max(map(len, op.regions))
            if depth > DEEPEST_FRAME or most_blocks > MOST_BLOCKS:
                return None
            if most_blocks > 1 and depth == 1:
                limit = LARGEST_FRAME * BRANCHY_ALLOWANCE
            union.seen.update(*op.regions)
            ids = (id for block in op.blocks for id in union.history.op_ids(block, module.step))
            if visibility.only is not None and not visibility.shows_all_of(op, mask):
                ids = (id for block in op.blocks for id in visibility.chosen_in(block) if module.find_op(id))
            for id in ids:
                union.seen.add(id)
                counted.add(id)
                if id in holders and visibility.is_open(child := module.op(id)):
                    pending.append((child, depth + 1))
                if len(counted) > limit:
                    return None
    return len(counted)
