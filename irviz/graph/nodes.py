"""The nodes of a piece of a block, and the values that pass between them, at all the steps of a span."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal, NamedTuple

from irviz.graph.lens import Item, Lens
from irviz.graph.order import united_order
from irviz.graph.span import ALWAYS, Span
from irviz.ir import Op

MOST_WIRES = 24

Kind = Literal["op", "argument", "group", "frame", "block", "opening", "closing"]
"""A `frame` is an op with its regions open. One too large for a frame is an `opening` and a `closing`."""


class Input(NamedTuple):
    slot: int
    """The operand's number. A value that the node's regions capture has a negative slot of its own."""
    when: int
    value: int


class Body(NamedTuple):
    """A block inside a frame."""

    block: int
    when: int
    nodes: list["Node"]


@dataclass(eq=False, slots=True)
class Node:
    kind: Kind
    id: int
    """Of its op, its group's first op, its argument or its block."""
    when: int
    versions: list[tuple[int, Op]] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    outputs: dict[int, int] = field(default_factory=dict)
    """The position of each value that it defines."""
    regions: list[list[Body]] = field(default_factory=list)
    members: Item = ()
    hidden_changes: set[int] = field(default_factory=set)
    """The `when` of each op that is folded away in it and does not last the whole span."""
    is_leaf: bool = False
    folds: bool = False
    """It can be opened or closed."""
    names_inputs: bool = False
    """It has too many inputs to wire, as the return of a training graph does, so it lists them."""


def read_nodes(lens: Lens, block: int, when: int, items: Iterable[Item], arguments: bool) -> list[Node]:
    """The nodes for some of a block's items, after those for its arguments if they are wanted."""
    nodes = argument_nodes(lens, block, when) if arguments else []
    for item in items:
        node = op_node(lens, item[0], block, when) if len(item) == 1 else _group_node(lens, item, when)
        if node:
            node.names_inputs = node.kind != "frame" and _has_many_inputs(lens, node)
            nodes.append(node)
    return nodes


def argument_nodes(lens: Lens, block: int, when: int) -> list[Node]:
    whens: dict[int, int] = {}
    for block_when, version in lens.span.blocks(block):
        for value in version.arguments:
            whens[value.id] = whens.get(value.id, 0) | block_when & when
    return [
        Node("argument", id, own, outputs={id: 0}, is_leaf=lens.is_leaf(id))
        for id, own in whens.items()
        if own and (lens.only is None or lens.used(id, own))
    ]


def op_node(lens: Lens, id: int, block: int = 0, when: int = ALWAYS, kind: Kind = "op") -> Node | None:
    """The op as it is while in this block (0 for any); None if it never is, or isn't worth a node."""
    node = Node(kind, id, 0)
    for own, op in lens.span.ops(id):
        if own & when and block in (0, op.parent):
            own &= when
            node.when |= own
            node.versions.append((own, op))
            if kind != "closing":
                node.inputs += [Input(slot, own, value) for slot, value in enumerate(op.operands)]
            if kind != "opening":
                node.outputs.update((value.id, place) for place, value in enumerate(op.results))
    if not node.versions:
        return None
    op = node.versions[-1][1]
    if op.text == () and not (op.operands or op.results or op.regions):
        return None  # a terminator that the syntax implies, and that says nothing
    node.is_leaf = lens.is_leaf_op(op)
    node.folds = kind != "closing" and any([any(version.regions) for _, version in node.versions])
    if kind == "op" and node.folds:
        _read_regions(lens, node, op)
    return node


def regions_of(versions: Sequence[tuple[int, Op]]) -> list[dict[int, int]]:
    """For each of an op's regions, its blocks and when it has them."""
    regions: list[dict[int, int]] = [{} for _ in range(max(len(op.regions) for _, op in versions))]
    for when, op in versions:
        for blocks, region in zip(regions, op.regions, strict=False):
            for block in region:
                blocks[block] = blocks.get(block, 0) | when
    return [blocks for blocks in regions if blocks]


def free_values(lens: Lens, nodes: Sequence[Node]) -> dict[int, int]:
    """The values that must be wired to these nodes from elsewhere, and when."""
    defined = {value for node in nodes for value in node.outputs}
    free: dict[int, int] = {}
    for node in nodes:
        if not (node.names_inputs or (node.is_leaf and lens.chips)):
            for _, when, value in node.inputs:
                if value not in defined:
                    free[value] = free.get(value, 0) | when
    return {value: when for value, when in free.items() if not (lens.chips and lens.is_leaf(value))}


def place_leaves(lens: Lens, nodes: Sequence[Node], borrowed: Iterable[int] = ()) -> list[Node]:
    """Keep a leaf as a node only while nothing uses it, or while these nodes do and chips are off.

    Leaves among the `borrowed` values get a node here too, so that none needs a lane from far above.
    """
    wanted: dict[int, int] = {}
    if not lens.chips:
        for node in nodes:
            for _, when, value in () if node.names_inputs else node.inputs:
                wanted[value] = wanted.get(value, 0) | when
    placed = []
    for value in filter(lens.is_leaf, borrowed):
        owner = lens.span.values(value)[-1][1].owner
        copy = op_node(lens, owner) or Node("argument", value, ALWAYS, outputs={value: 0}, is_leaf=True)
        placed.append(replace(copy, when=copy.when & wanted[value]))
    for node in nodes:
        if node.is_leaf:
            value = next(iter(node.outputs))
            when = node.when & (wanted.get(value, 0) | ~lens.used(value, node.when))
            if when:
                placed.append(replace(node, when=when))
        else:
            placed.append(node)
    return [node for node in placed if node.when]


def _has_many_inputs(lens: Lens, node: Node) -> bool:
    if len(node.inputs) <= MOST_WIRES:
        return False
    slots = {slot for slot, _, value in node.inputs if not (lens.chips and lens.is_leaf(value))}
    return len(slots) > MOST_WIRES


def _read_regions(lens: Lens, node: Node, op: Op) -> None:
    regions = regions_of(node.versions)
    if not lens.is_open(op):
        # A symbol can't capture values, and a whole function is too much to walk for nothing.
        if op.symbol is None:
            _hide(lens.span, node, [id for blocks in regions for id in blocks], [])
        return
    node.kind = "frame"
    captured: dict[int, int] = {}
    for blocks in regions:
        bodies = [
            Body(id, when, read_nodes(lens, id, when, lens.items(id), True)) for id, when in blocks.items()
        ]
        node.regions.append(bodies)
        if len(bodies) == 1:  # between blocks, only control flow is wired
            for value, when in free_values(lens, bodies[0].nodes).items():
                captured[value] = captured.get(value, 0) | when
    node.inputs += [Input(-1 - value, when, value) for value, when in captured.items()]


def _group_node(lens: Lens, members: Item, when: int) -> Node:
    span = lens.span
    node = Node("group", members[0], 0, members=members, folds=True)
    inside = _hide(span, node, [], list(members))
    for id in members:
        for own, op in span.ops(id):
            node.when |= own & when
            for value in op.results:
                if any(user.id not in inside for _, user in span.uses(value.id)):
                    node.outputs.setdefault(value.id, len(node.outputs))
    node.versions = [(node.when, span.ops(members[0])[-1][1])]
    return node


def _hide(span: Span, node: Node, blocks: list[int], ops: list[int]) -> set[int]:
    """Make inputs of the values that some hidden blocks and ops take from outside. Returns all those ops."""
    defined: set[int] = set()
    used: dict[int, int] = {}
    inside: set[int] = set()
    ops.reverse()
    while blocks or ops:
        if blocks:
            block = blocks.pop()
            defined.update(value.id for _, version in span.blocks(block) for value in version.arguments)
            ops += reversed(united_order(span, block))
        elif (id := ops.pop()) not in inside:
            inside.add(id)
            for when, op in span.ops(id):
                if when != ALWAYS:
                    node.hidden_changes.add(when)
                defined.update([value.id for value in op.results])
                for value in op.operands:
                    used[value] = used.get(value, 0) | when
                blocks += chain(*op.regions)
    lasts = node.when or ALWAYS
    free = [(value, when & lasts) for value, when in used.items() if value not in defined and when & lasts]
    node.inputs += [Input(-1 - value, when, value) for value, when in free]
    return inside
