"""The nodes of a piece of a block, and the values that pass between them, at all the steps of a union."""

import math
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

from irviz.graph.union import ALWAYS, StepMasks, StepUnion, united, without
from irviz.graph.visibility import Item, Visibility
from irviz.ir import Op

MOST_WIRES = 24
MEMORY_SLOT = 1 << 32
"""The slots from here on are of the writes that an op may read."""

Versions = list[tuple[int, Op]]

Kind = Literal["op", "argument", "group", "frame", "block", "opening", "closing"]
"""A `frame` is an op with its regions open. One too large for a frame is an `opening` and a `closing`."""


class Input(NamedTuple):
    slot: int
    """The operand's number. A value that the node's regions capture has a negative slot of its own."""
    step_mask: int
    value: int


class FramedBlock(NamedTuple):
    """A block inside a frame."""

    block: int
    step_mask: int
    nodes: list["Node"]


@dataclass(eq=False, slots=True)
class Node:
    kind: Kind
    id: int
    """Of its op, its group's first op, its argument or its block."""
    step_mask: int
    versions: Versions = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    outputs: dict[int, int] = field(default_factory=dict)
    """The position of each value that it defines."""
    regions: Sequence[list[FramedBlock]] = ()
    members: Item = ()
    hidden_changes: Set[int] = frozenset()
    """The step mask of each op that is folded away in it and comes or goes without it."""
    is_leaf: bool = False
    folds: bool = False
    """It can be opened or closed."""
    names_inputs: bool = False
    """It has too many inputs to wire, as the return of a training graph does, so it lists them."""
    is_cropped: bool = False
    """It has too many operands to wire, and keeps only those that the slice around it is about."""
    writes: StepMasks = field(default_factory=dict)
    """The outputs that are no values, but ops in it whose writes are read outside it."""
    yields: StepMasks = field(default_factory=dict)
    """The outputs that are results of the op around it."""
    more_writes: StepMasks = field(default_factory=dict)
    """How many writes it may read besides those among its inputs."""

    @property
    def results(self) -> list[int]:
        """The outputs that are values."""
        return [value for value in self.outputs if value not in self.writes]

    @property
    def lone_blocks(self) -> list[list["Node"]]:
        """The nodes of each region that has one block. Between several blocks, only control flow is wired."""
        return [bodies[0].nodes for bodies in self.regions if len(bodies) == 1]


def read_nodes(
    visibility: Visibility, block: int, mask: int, items: Iterable[Item], arguments: bool
) -> list[Node]:
    """The nodes for some of a block's items, after those for its arguments if they are wanted."""
    nodes = argument_nodes(visibility, block, mask) if arguments else []
    for item in items:
        node = (
            op_node(visibility, item[0], block, mask)
            if len(item) == 1
            else _group_node(visibility, item, block, mask)
        )
        if node:
            node.names_inputs = node.kind != "frame" and _has_many_inputs(visibility, node)
            if node.names_inputs and node.kind == "op" and visibility.only is not None:
                _crop_operands(visibility, node)
            nodes.append(node)
    return nodes


def argument_nodes(visibility: Visibility, block: int, mask: int) -> list[Node]:
    versions = visibility.union.blocks(block)
    masks = united((value.id, own & mask) for own, version in versions for value in version.arguments)
    return [
        Node("argument", id, own, outputs={id: 0}, is_leaf=visibility.is_leaf(id))
        for id, own in masks.items()
        if own and (visibility.only is None or visibility.used(id, own))
    ]


def op_node(
    visibility: Visibility, id: int, block: int = 0, mask: int = ALWAYS, kind: Kind = "op"
) -> Node | None:
    """The op as it is while in this block (0 for any); None if it never is, or isn't worth a node."""
    if not (versions := versions_in(visibility.union, id, block, mask)):
        return None
    op = versions[-1][1]
    if op.text == () and not (op.operands or op.results or op.regions):
        return None  # a terminator that the syntax implies, and that says nothing
    node = Node(kind, id, _mask_of(versions), versions, is_leaf=visibility.is_leaf_op(op))
    if kind != "closing":
        # An operand that outlasts a change to its op is still the same edge.
        operands = united((use, own) for own, each in versions for use in enumerate(each.operands))
        node.inputs = [Input(slot, own, value) for (slot, value), own in operands.items()]
        node.folds = any(any(each.regions) for _, each in versions)
    if kind != "opening":
        node.outputs = {value.id: place for _, each in versions for place, value in enumerate(each.results)}
    if kind == "op" and node.folds:
        _read_regions(visibility, node, op)
    return node


def regions_of(versions: Versions) -> list[StepMasks]:
    """For each of an op's regions, its blocks and when it has them."""
    regions: list[StepMasks] = [{} for _ in range(max([len(op.regions) for _, op in versions], default=0))]
    for mask, op in versions:
        for blocks, region in zip(regions, op.regions, strict=False):
            for block in region:
                blocks[block] = blocks.get(block, 0) | mask
    return [blocks for blocks in regions if blocks]


def defined_values(nodes: Iterable[Node]) -> StepMasks:
    return united((value, node.step_mask) for node in nodes for value in node.outputs)


def free_values(visibility: Visibility, nodes: Sequence[Node]) -> StepMasks:
    """The values that must be wired to these nodes from elsewhere."""
    users = (node for node in nodes if not (node.is_leaf and visibility.chips))
    free = without(_wired_inputs(users), defined_values(nodes))
    return {value: mask for value, mask in free.items() if not visibility.is_chip(value)}


def later_operands(nodes: Sequence[Node], free: StepMasks) -> set[int]:
    """The free values whose last user takes, before them, a value made among these nodes."""
    local = {value for node in nodes if not node.is_leaf for value in node.outputs}
    is_later: dict[int, bool] = {}
    for node in nodes:
        follows_local = False
        for _, _, value in node.inputs:
            if value in free:
                is_later[value] = follows_local
            follows_local |= value in local
    return {value for value, later in is_later.items() if later}


def place_leaves(visibility: Visibility, nodes: Sequence[Node], borrowed: StepMasks) -> list[Node]:
    """Keep a leaf as a node only while nothing uses it, or while these nodes do and chips are off.

    Leaves among the `borrowed` values get a node here too, so that none needs a lane from far above.
    """
    wanted = {} if visibility.chips else _wired_inputs(nodes)
    placed = []
    for value in filter(visibility.is_leaf, borrowed):
        owner = visibility.union.values(value)[-1][1].owner
        copy = op_node(visibility, owner) or Node("argument", value, ALWAYS, outputs={value: 0}, is_leaf=True)
        placed.append(replace(copy, step_mask=copy.step_mask & borrowed[value]))
    for node in nodes:
        if not node.is_leaf:
            placed.append(node)
            continue
        value = next(iter(node.outputs))
        if mask := node.step_mask & (wanted.get(value, 0) | ~visibility.used(value, node.step_mask)):
            placed.append(replace(node, step_mask=mask))
    return placed


def _wired_inputs(nodes: Iterable[Node]) -> StepMasks:
    return united((value, mask) for node in nodes if not node.names_inputs for _, mask, value in node.inputs)


def _has_many_inputs(visibility: Visibility, node: Node) -> bool:
    if len(node.inputs) <= MOST_WIRES:
        return False
    slots = {slot for slot, _, value in node.inputs if not visibility.is_chip(value)}
    return len(slots) > MOST_WIRES


def _crop_operands(visibility: Visibility, node: Node) -> None:
    """Leave out those that don't change, and that come from an op that isn't shown."""

    def is_kept(input: Input) -> bool:
        owners = (version.owner for _, version in visibility.union.values(input.value))
        producers = [each for owner in owners for each in visibility.union.ops(owner)]
        is_shown = not producers or any(visibility.shows(op, mask) for mask, op in producers)
        return is_shown or input.slot < 0 or input.step_mask != node.step_mask

    kept = list(filter(is_kept, node.inputs))
    node.is_cropped, node.inputs = len(kept) < len(node.inputs), kept
    node.names_inputs = _has_many_inputs(visibility, node)


def _read_regions(visibility: Visibility, node: Node, op: Op) -> None:
    if not visibility.is_open(op):
        # A symbol can't capture values, and a whole function is too much to walk for nothing.
        if op.symbol is None:
            _hide(visibility.union, node, nested_versions(visibility, node.versions))
        return
    node.kind = "frame"
    node.regions = [
        [
            FramedBlock(id, mask, read_nodes(visibility, id, mask, visibility.items(id), True))
            for id, mask in blocks.items()
        ]
        for blocks in regions_of(node.versions)
    ]
    free = (free_values(visibility, nodes) for nodes in node.lone_blocks)
    node.inputs += _captured(united(each for values in free for each in values.items()))


def _group_node(visibility: Visibility, members: Item, block: int, during: int) -> Node | None:
    union = visibility.union
    versions = [version for id in members for version in versions_in(union, id, block, during)]
    if not versions:
        return None
    mask = _mask_of(versions)
    node = Node("group", members[0], mask, [(mask, versions[0][1])], members=members, folds=True)
    hidden = versions + nested_versions(visibility, versions)
    _hide(union, node, hidden)
    most_operands = math.inf
    if members[0] in visibility.layers:
        # Wires for all that a model returns, or chips for all its weights, would be most of the picture.
        most_operands = MOST_WIRES
        wired = {value for _, op in hidden if len(op.operands) <= MOST_WIRES for value in op.operands}
        node.inputs = [
            each for each in node.inputs if each.value in wired and not visibility.is_leaf(each.value)
        ]
    inside = {op.id for _, op in hidden}
    for value in (value.id for _, op in versions if not visibility.is_leaf_op(op) for value in op.results):
        if any(
            user.id not in inside and len(user.operands) <= most_operands for _, user in union.uses(value)
        ):
            node.outputs.setdefault(value, len(node.outputs))
    return node


def _mask_of(versions: Versions) -> int:
    return reduce(or_, [mask for mask, _ in versions])


def versions_in(union: StepUnion, id: int, block: int, mask: int) -> Versions:
    """The op while it is in this block (0 for any), during these steps."""
    return [(own & mask, op) for own, op in union.ops(id) if own & mask and block in (0, op.parent)]


def nested_versions(visibility: Visibility, versions: Versions) -> Versions:
    """All the ops inside these, at any depth."""
    found: Versions = []
    entered: set[tuple[int, int]] = set()  # in a damaged trace, an op may hold itself
    while holders := [(mask, op) for mask, op in versions if op.regions and (mask, op.id) not in entered]:
        entered.update((mask, op.id) for mask, op in holders)
        versions = [
            version
            for blocks in regions_of(holders)
            for block, mask in blocks.items()
            for id in visibility.ops_in(block)
            for version in versions_in(visibility.union, id, block, mask)
        ]
        found += versions
    return found


def _hide(union: StepUnion, node: Node, hidden: Versions) -> None:
    """Fold some ops into a node, which then takes the values that they take from outside."""
    used = united((value, mask) for mask, op in hidden for value in op.operands)
    defined = united((value.id, mask) for mask, op in hidden for value in op.results)
    for blocks in regions_of(hidden if node.kind == "group" else node.versions + hidden):
        for block, mask in blocks.items():
            defined.update(
                (value.id, mask) for _, version in union.blocks(block) for value in version.arguments
            )
    node.hidden_changes = {mask for mask, _ in hidden if mask != node.step_mask}
    node.inputs += _captured(without(used, defined))


def _captured(values: StepMasks) -> list[Input]:
    return [Input(-1 - value, mask, value) for value, mask in values.items()]
