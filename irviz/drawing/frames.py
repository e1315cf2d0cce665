"""The frame around an op's regions, and the control flow between a region's blocks."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from irviz.drawing.captions import Face
from irviz.drawing.cards import (
    NOTE_SIZE,
    PADDING,
    PORT_PITCH,
    TITLE_HEIGHT,
    TITLE_SIZE,
    results_height,
    results_width,
)
from irviz.drawing.node_cards import Card, Port, faces
from irviz.drawing.placed import BandLayout, PlacedNode, Wire, shifted
from irviz.drawing.shapes import text_width
from irviz.graph.nodes import FramedBlock, Input, Node
from irviz.graph.ops import region_title
from irviz.graph.union import united
from irviz.graph.visibility import Visibility
from irviz.ir import Op, traits
from irviz.layout import model
from irviz.layout.curves import smooth
from irviz.layout.flowchart import Jump, arrange
from irviz.layout.layered import lay_out

MARGIN = 16.0
CAPTURE_ROOM = 26.0
"""Between a frame's header and its contents, for captured values to bend in."""
BRANCH_ROOM = 56.0
"""What a block leaves of a given width, for its plate and the branches that pass it."""


def frame(node: Node, header: Card, regions: Sequence[BandLayout], room: float) -> tuple[Card, BandLayout]:
    """The card that holds the regions side by side, between the op's title and its results, and its inside.

    Captured values cross the top border to the right of the title, in the order in which they are needed.
    """
    footer = max(map(results_height, header.faces))
    below_header = header.height - footer
    if len(regions) > 1:
        regions = [_region_plate(node, number, inner) for number, inner in enumerate(regions)]
        if sum(inner.width + MARGIN for inner in regions) + MARGIN > room:
            regions = [_one_above_another(regions)]
    captures = any(inner.entries for inner in regions)
    top = below_header + (CAPTURE_ROOM if captures else 4)

    inside, entries, exits, left = BandLayout(), [], [], MARGIN
    for inner in regions:
        inside.include(inner, left - inner.left, top)
        entries += [(left - inner.left + end.x, value, end) for value, end in inner.entries.items()]
        exits += [(left - inner.left + end.x, top + inner.height, id, end) for id, end in inner.exits.items()]
        left += inner.width + MARGIN

    xs: dict[int, float] = {}
    ports, cursor = list(header.ports), header.width + PORT_PITCH / 2
    for x, value, end in sorted(entries):
        if value not in xs:
            xs[value] = cursor = max(cursor, x)
            cursor += PORT_PITCH / 2
        ports.append(Port(Input(-1 - value, end.step_mask, value), xs[value]))
        route = [(xs[value], 0.0), (xs[value], below_header), (x, top)]
        inside.wires.append(end.wire(smooth(route)))
    width = max(left, cursor + PORT_PITCH * len(node.outputs) + PADDING if captures else cursor)
    bottom = top + max(inner.height for inner in regions)
    outlets = _outlets(node, header, {value: x for x, _, value, _ in reversed(exits)}) if exits else {}
    bends = any(x != outlets[value] for x, _, value, _ in exits)
    height = bottom + (CAPTURE_ROOM if bends else MARGIN) + footer
    for x, y, value, end in exits:
        route = [(x, y), (x, bottom), (outlets[value], height - footer), (outlets[value], height)]
        inside.wires.append(end.wire(smooth(route)))
    width = max([width, *(x + MARGIN for x in outlets.values())])
    return header.replace(width=width, height=height, ports=ports, exits=outlets), inside


def _outlets(node: Node, header: Card, wanted: dict[int, float]) -> dict[int, float]:
    """Where each output crosses the bottom border: right of the results' names, and the results in order."""
    cursor = max(
        (results_width(face) + 2 * PADDING for face in header.faces if face.results), default=PADDING
    )
    writes = sorted(node.writes, key=lambda value: wanted.get(value, 0.0))
    outlets = {}
    for value in node.results + writes:
        outlets[value] = max(cursor, wanted.get(value, 0.0))
        cursor = outlets[value] + PORT_PITCH / 2
    return outlets


def _one_above_another(plates: Sequence[BandLayout]) -> BandLayout:
    """The values that a plate captures pass those above it."""
    values = list(dict.fromkeys(value for plate in plates for value in plate.entries))
    ends = [(number, *entry) for number, plate in enumerate(plates) for entry in plate.entries.items()]
    edges = [model.Edge(values.index(value), model.OUTSIDE, 0, number, end.x) for number, value, end in ends]
    leaving = [(number, *each) for number, plate in enumerate(plates) for each in plate.exits.items()]
    for net, (number, _, end) in enumerate(leaving, len(values)):
        edges.append(model.Edge(net, number, end.x, model.OUTSIDE, 1.0))
    nodes = [
        model.Node(plate.width, plate.height, ordered=True, keeps_axis=bool(plate.exits)) for plate in plates
    ]
    placed = lay_out(nodes, edges, range(len(values)), max(plate.width for plate in plates))
    column = BandLayout(placed.left, placed.right, placed.height)
    for plate, (x, y) in zip(plates, placed.corners, strict=True):
        column.include(plate, x, y)
    for (_, value, end), route in zip(ends, placed.routes, strict=False):
        mask = end.step_mask | column.entries.get(value, end).step_mask
        column.entries[value] = end._replace(x=route[0][0], step_mask=mask)
        column.wires.append(end.wire(smooth(route)))
    bottom, column.height = column.height, column.height + CAPTURE_ROOM * bool(leaving)
    for (_, value, end), route in zip(leaving, placed.routes[len(ends) :], strict=True):
        joined = column.exits.get(value, end._replace(x=route[-1][0]))
        column.exits[value] = joined._replace(step_mask=joined.step_mask | end.step_mask)
        column.wires.append(end.wire(smooth([*route, (route[-1][0], bottom), (joined.x, column.height)])))
    return column


def control_flow(
    visibility: Visibility, bodies: Sequence[FramedBlock], blocks: Sequence[BandLayout], room: float
) -> BandLayout:
    """The blocks of a region, each on a plate, with an arrow for every branch."""
    nodes = [Node("block", body.block, body.step_mask) for body in bodies]
    plates = [_plate(node, faces(visibility, node), inner) for node, inner in zip(nodes, blocks, strict=True)]
    numbers = {body.block: number for number, body in enumerate(bodies)}
    branches = [
        ((number, numbers[successor], _branch_label(op, place)), mask, op.id)
        for number, body in enumerate(bodies)
        for node in body.nodes
        for mask, op in node.versions
        for place, successor in enumerate(op.successors)
        if successor in numbers
    ]
    masks, ops = united((key, mask) for key, mask, _ in branches), {key: id for key, _, id in branches}
    jumps = [Jump(source, target, text_width(label, NOTE_SIZE)) for source, target, label in masks]
    chart = arrange([(plate.width, plate.height) for plate in plates], jumps, room)

    region = BandLayout(0.0, chart.width, chart.height)
    for plate, (x, y) in zip(plates, chart.corners, strict=True):
        region.include(plate, x, y)
    for (key, mask), route in zip(masks.items(), chart.routes, strict=True):
        region.wires.append(Wire(route.curve, mask, "jump", ops[key], label=key[2], label_at=route.label))
    return region


def _branch_label(op: Op, place: int) -> str:
    if len(op.successors) == 2 and op.name in traits.CONDITIONAL_BRANCH:
        return ("true", "false")[place]
    return str(place) if len(op.successors) > 1 else ""


def _region_plate(node: Node, number: int, inner: BandLayout) -> BandLayout:
    mask = reduce(or_, (body.step_mask for body in node.regions[number]))
    title = Face(mask, "", region_title(node.versions[-1][1], number))
    return _plate(Node("block", node.regions[number][0].block, mask), [title], inner)


def _plate(node: Node, titles: list[Face], inner: BandLayout) -> BandLayout:
    """A layout on a plain ground with a title, which wires that enter pass to the right of."""
    title_width = max(text_width(face.title, TITLE_SIZE) for face in titles) + 2 * PADDING
    first_entry = min((end.x - inner.left for end in inner.entries.values()), default=title_width)
    dx = max(PADDING, title_width - first_entry) - inner.left
    width, height = max(title_width, dx + inner.right + PADDING), TITLE_HEIGHT + inner.height + MARGIN
    ground = PlacedNode(node, Card(width, height, 0.0, titles), 0.0, 0.0, True)
    plate = BandLayout(0.0, width, height, [ground])
    plate.include(inner, dx, TITLE_HEIGHT)
    plate.entries, plate.exits = shifted(inner.entries, dx), shifted(inner.exits, dx)
    for ends, top, bottom in (plate.entries, 0.0, TITLE_HEIGHT), (plate.exits, height - MARGIN, height):
        plate.wires += [end.wire(smooth([(end.x, top), (end.x, bottom)])) for end in ends.values()]
    return plate
