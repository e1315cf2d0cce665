"""A scope as a list of stretches, each small enough to lay out within a frame of animation.

Where a stretch ends depends only on the ops just after its start. So an outline comes out the same however
it is reached, and after a step only the stretches around the change are new.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from irviz.graph.lens import Item, Lens
from irviz.graph.nodes import (
    Node,
    Versions,
    Whens,
    defined_values,
    free_values,
    op_node,
    read_nodes,
    regions_of,
    versions_in,
)
from irviz.graph.span import ALWAYS

SHORTEST, LONGEST = 48, 128
"""The bounds on a stretch's weight, which is its number of ops, counting those in open frames."""
LARGEST_FRAME = 300
DEEPEST_FRAME = 12
"""A larger or deeper op is not framed: its blocks follow it in stretches of their own."""
BRANCHY_ALLOWANCE = 5
"""An op with branches may be this many times larger, as only a frame shows its control flow."""
MOST_BLOCKS = 120


class Start(NamedTuple):
    """Where a stretch begins."""

    role: Literal["ops", "closing"]
    op: int
    block: int
    when: int
    heads_block: bool = False
    labelled: bool = False
    """The block is one of several, so its first stretch says which."""


@dataclass(eq=False)
class Stretch:
    start: Start
    items: Sequence[Item]
    rows: int
    """Roughly how many nodes it will have, to guess its height by."""
    seen: set[int]
    """What was read to make it, and anything made from it."""
    opens: bool = False
    """Its one op is too large for a frame."""
    _flow: "Flow | None" = field(default=None, repr=False)

    def holds(self, nest: Sequence[int]) -> bool:
        """Is this where an op is drawn? `nest` is the op's id, then its ancestors'."""
        wanted = set(nest[:1] if self.opens else nest)
        return any(not wanted.isdisjoint(item) for item in self.items)

    def flow(self, lens: Lens) -> "Flow":
        if self._flow is None:
            lens = lens.noting(self.seen)
            nodes = self._nodes(lens)
            defined = defined_values(node for node in nodes if not node.is_leaf)
            self._flow = Flow(nodes, defined, free_values(lens, nodes))
        return self._flow

    def _nodes(self, lens: Lens) -> list[Node]:
        role, op, block, when, heads_block, labelled = self.start
        if role == "closing":
            return list(filter(None, [op_node(lens, op, block, when, "closing")]))
        nodes = [Node("block", block, when)] if heads_block and labelled else []
        nodes += read_nodes(lens, block, when, () if self.opens else self.items, heads_block)
        if self.opens:
            nodes += filter(None, [op_node(lens, op, block, when, "opening")])
        return nodes


class Flow(NamedTuple):
    nodes: list[Node]
    defined: Whens
    """The values that later stretches can be wired to, in order."""
    needed: Whens
    """The values that it uses but does not define."""


def outline(lens: Lens, scope: int, known: Mapping[Start, Stretch]) -> Iterator[Stretch]:
    """The stretches of an op, or for 0 of the whole module, in source order. Known ones are used again."""
    root = lens.span.history.root
    if not (versions := lens.span.ops(scope or root)):
        return
    if scope in (0, root) and versions[-1][1].name == "builtin.module":
        pending = [_inside(lens, versions, known)]
    else:
        pending = [_stretches(lens, Start("ops", 0, 0, ALWAYS), [(scope or root,)], known)]
    while pending:
        for stretch in pending[-1]:
            yield stretch
            if stretch.opens:
                pending.append(_unframed(lens, stretch.start, known))
                break
        else:
            pending.pop()


def _unframed(lens: Lens, start: Start, known: Mapping[Start, Stretch]) -> Iterator[Stretch]:
    if versions := versions_in(lens.span, start.op, start.block, start.when):
        yield from _inside(lens, versions, known)
        if start.block:
            closing = Start("closing", start.op, start.block, start.when)
            yield known.get(closing) or Stretch(closing, (), 1, {start.op})


def _inside(lens: Lens, versions: Versions, known: Mapping[Start, Stretch]) -> Iterator[Stretch]:
    blocks = {block: when for region in regions_of(versions) for block, when in region.items()}
    for block, when in blocks.items():
        yield from _stretches(
            lens, Start("ops", 0, block, when, True, len(blocks) > 1), lens.items(block), known
        )


def _stretches(
    lens: Lens, place: Start, items: list[Item], known: Mapping[Start, Stretch]
) -> Iterator[Stretch]:
    index = 0
    while index < len(items):
        start = place._replace(op=items[index][0], heads_block=place.heads_block and index == 0)
        stretch = known.get(start)
        if stretch is None or stretch.items != items[index : index + len(stretch.items)]:
            stretch = _cut(lens.noting(set()), start, items, index)
        yield stretch
        index += len(stretch.items)


def _cut(lens: Lens, start: Start, items: list[Item], first: int) -> Stretch:
    """End at the op that closes the longest shortcut, as a residual sum does: few values outlive it."""
    span = lens.span
    defined_at: dict[int, int] = {}
    weight = rows = 0
    longest, best = -1, (0, 0)
    for index in range(first, len(items)):
        versions = span.ops(items[index][0])
        op = versions[-1][1]
        if op.regions and len(items[index]) == 1 and lens.is_open(op):
            if (size := _frame_size(lens, versions)) is None:
                return Stretch(
                    start, items[first : max(index, first + 1)], rows, span.seen, opens=index == first
                )
            weight, rows = weight + size, rows + size
        weight += 1
        if op.operands or not op.results:
            rows += 1
            if weight >= SHORTEST:
                reach = index - min([defined_at.get(value, index) for value in op.operands], default=index)
                if reach > longest:
                    longest, best = reach, (index + 1, rows)
            for value in op.results:
                defined_at[value.id] = index
        if weight >= LONGEST:
            end, rows = best if longest >= 0 else (index + 1, rows)
            return Stretch(start, items[first:end], rows, span.seen)
    return Stretch(start, items[first:], rows, span.seen)


def _frame_size(lens: Lens, versions: Versions) -> int | None:
    """The number of ops that an open op shows, or None if that is too many for a frame."""
    span, counted, limit = lens.span, set(), LARGEST_FRAME
    last = span.bit(span.steps[-1])
    for when in {each for own, _ in versions for each in (own, own & last) if each}:
        module = span.module(when)
        pending = [(module.op(versions[0][1].id), 1)]
        while pending:
            op, depth = pending.pop()
            most_blocks = max(map(len, op.regions))
            if depth > DEEPEST_FRAME or most_blocks > MOST_BLOCKS:
                return None
            if most_blocks > 1:
                limit = LARGEST_FRAME * BRANCHY_ALLOWANCE
            span.seen.update(*op.regions)
            for child in module.children(op):
                span.seen.add(child.id)
                if lens.only is None or lens.shows(child, when):
                    counted.add(child.id)
                    if child.regions and lens.is_open(child):
                        pending.append((child, depth + 1))
                if len(counted) > limit:
                    return None
    return len(counted)
