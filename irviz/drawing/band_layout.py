"""Nodes to a band's layout: measure them, lay them out, and nest regions in frames.

The recursion is shallow, because an op that is nested too deeply for a frame has bands of its own.
"""

from collections.abc import Container, Iterator, Sequence
from functools import reduce
from itertools import count
from operator import or_
from typing import NamedTuple

from irviz.drawing import frames
from irviz.drawing.cards import FIRST_PORT, PADDING, PORT_PITCH, Fit
from irviz.drawing.node_cards import Card, measure
from irviz.drawing.placed import BandLayout, End, PlacedNode, Wire, WireKind
from irviz.drawing.shapes import Point
from irviz.graph.nodes import Node, place_leaves
from irviz.graph.union import ALWAYS, StepMasks, StepUnion, united, without
from irviz.graph.visibility import Visibility
from irviz.layout import model
from irviz.layout.curves import smooth
from irviz.layout.layered import lay_out

STUB = 11.0


class _Source(NamedTuple):
    """Where a value comes from during some steps. It has several if its op moves into or out of the band."""

    step_mask: int
    net: int
    node: int
    x: float
    is_memory: bool = False


class _Use(NamedTuple):
    value: int
    step_mask: int
    node: int
    x: float
    is_captured: bool = False


def lay_out_band(
    visibility: Visibility,
    nodes: Sequence[Node],
    entering: StepMasks,
    leaving: StepMasks,
    on_right: Container[int] = (),
    *,
    merged: bool,
    fit: Fit,
) -> BandLayout:
    """Lay out nodes that can be wired to the `entering` values, and pass `leaving` ones on at the bottom.

    Those that are `on_right` will be wanted on that side, and needn't cross over further down.
    """
    sources = _sources(visibility, nodes, entering)
    wired = united((value, source.step_mask) for value, each in sources.items() for source in each)
    cards = [measure(visibility, node, wired, merged, fit) for node in nodes]
    insides: dict[int, BandLayout] = {}
    for index, node in enumerate(nodes):
        if node.kind == "frame":
            regions = _lay_out_regions(visibility, node, wired, merged, fit)
            cards[index], insides[index] = frames.frame(node, cards[index], regions, fit.room)
            axis = _axis(cards[index])
            for value, x in cards[index].exits.items():
                sources[value] = [
                    each._replace(x=x - axis) if each.node == index else each for each in sources[value]
                ]

    uses = [
        _Use(port.input.value, port.input.step_mask, index, port.x, port.input.slot < 0)
        for index, card in enumerate(cards)
        for port in card.ports
    ]
    uses += [_Use(value, mask, model.OUTSIDE, float(value in on_right)) for value, mask in leaving.items()]
    links = [
        (source, use) for use in uses for source in sources[use.value] if source.step_mask & use.step_mask
    ]
    edges = [
        model.Edge(
            source.net,
            source.node,
            source.x,
            use.node,
            use.x,
            _room(source.step_mask & use.step_mask, merged),
            0 <= use.node <= source.node and (source.is_memory or nodes[use.node].kind == "argument"),
        )
        for source, use in links
    ]
    boxes = [_box(node, card, merged) for node, card in zip(nodes, cards, strict=True)]
    laid_out = lay_out(boxes, edges, range(len(entering)), fit.room)

    layout = BandLayout(laid_out.left, laid_out.right, laid_out.height)
    for index, (node, card, (x, y)) in enumerate(zip(nodes, cards, laid_out.corners, strict=True)):
        layout.placed_nodes.append(PlacedNode(node, card, x, y, index in insides))
        if index in insides:
            layout.include(insides[index], x, y)
    for (source, use), route in zip(links, laid_out.routes, strict=True):
        _add_wire(visibility.union, layout, source, use, route)
    drawn = united((use.value, use.step_mask) for _, use in links)
    for placed, axis in zip(layout.placed_nodes, laid_out.axes, strict=True):
        layout.wires += _stubs(visibility, placed, axis, drawn)
    return layout


def _sources(visibility: Visibility, nodes: Sequence[Node], entering: StepMasks) -> dict[int, list[_Source]]:
    sources = {
        value: [_Source(mask, net, model.OUTSIDE, 0.0)] for net, (value, mask) in enumerate(entering.items())
    }
    nets = count(len(entering))
    for index, node in enumerate(nodes):
        if not (node.is_leaf and visibility.chips):
            for value, place in node.outputs.items():
                mask = node.writes.get(value) or node.yields.get(value) or node.step_mask
                # Whichever node gives it at a step, a write or a yielded result leaves by one lane.
                earlier = [each.net for each in sources.get(value, ()) if each.node != model.OUTSIDE]
                net = earlier[0] if earlier and (value in node.writes or value in node.yields) else next(nets)
                source = _Source(mask, net, index, place * PORT_PITCH, value in node.writes)
                sources.setdefault(value, []).append(source)
    return sources


def _lay_out_regions(
    visibility: Visibility, node: Node, wired: StepMasks, merged: bool, fit: Fit
) -> list[BandLayout]:
    fit = fit.less(2 * frames.MARGIN + 2 * PADDING * (len(node.regions) > 1))
    captured = {value: mask & wired.get(value, 0) for slot, mask, value in node.inputs if slot < 0}
    regions = []
    for bodies in node.regions:
        laid_out = [place_leaves(visibility, body.nodes, {}) for body in bodies]
        if len(bodies) > 1:  # between blocks, only control flow is wired
            inner = fit.less(frames.BRANCH_ROOM)
            blocks = [lay_out_band(visibility, each, {}, {}, merged=merged, fit=inner) for each in laid_out]
            regions.append(frames.control_flow(visibility, bodies, blocks, fit.room))
            continue
        # A write that another region reads comes back in, but its own region has it already.
        own = united(write for each in bodies[0].nodes for write in each.writes.items())
        entering, leaving = without(captured, own), _leaving(node, bodies[0].nodes)
        right = list(leaving)[1:]
        regions.append(
            lay_out_band(visibility, laid_out[0], entering, leaving, right, merged=merged, fit=fit)
        )
    return regions


def _leaving(frame: Node, body: Sequence[Node]) -> StepMasks:
    """The results that a body yields, and its writes that are read outside it."""
    return united(
        (value, own)
        for node in body
        for value, mask in (*node.yields.items(), *node.writes.items())
        if (own := mask & frame.writes.get(value, ALWAYS * (value in node.yields)))
    )


def _axis(card: Card) -> float:
    return next(iter(card.exits.values()), FIRST_PORT)


def _box(node: Node, card: Card, merged: bool) -> model.Node:
    # An op without results acts through its effects, so only its place in the program ties it down.
    ordered = len(node.outputs) == len(node.writes) + len(node.yields) and node.kind != "argument"
    room = _room(node.step_mask, merged)
    return model.Node(card.width, card.height, room, card.rise, _axis(card), ordered, bool(card.exits))


def _room(mask: int, merged: bool) -> int:
    """The steps at which a thing takes up room. A merged graph still shows what the last step erased."""
    return mask | mask << 1 if merged else mask


def _add_wire(union: StepUnion, layout: BandLayout, source: _Source, use: _Use, route: list[Point]) -> None:
    mask, is_memory = source.step_mask & use.step_mask, source.is_memory
    if source.node == model.OUTSIDE:
        versions = union.values(use.value)
        owner, is_memory = versions[-1][1].owner if versions else 0, not versions
        origin = owner if union.ops(owner) else use.value
        _add_end(layout.entries, use.value, End(route[0][0], mask, origin, is_memory))
    else:
        node = layout.placed_nodes[source.node].node
        origin = use.value if is_memory and node.kind == "frame" else node.id
    if use.node == model.OUTSIDE:
        _add_end(layout.exits, use.value, End(route[-1][0], mask, origin, is_memory))
        layout.wires.append(Wire(smooth(route), mask, "pass", origin, 0, is_memory))
    else:
        target = layout.placed_nodes[use.node]
        kind: WireKind = "use"
        if target.node.kind == "argument" and use.node <= source.node:
            kind = "carry"
        elif target.node.kind != "group" and use.is_captured:
            kind = "pass" if target.is_ground else "capture"
        layout.wires.append(Wire(smooth(route), mask, kind, origin, target.node.id, is_memory))


def _add_end(ends: dict[int, End], value: int, end: End) -> None:
    ends[value] = end._replace(step_mask=end.step_mask | ends[value].step_mask) if value in ends else end


def _stubs(visibility: Visibility, placed: PlacedNode, axis: float, drawn: StepMasks) -> Iterator[Wire]:
    """Short tails on the results whose users are all drawn elsewhere, so that they don't look unused.

    In a slice, a result also has one beside its wire if some of its users are left out.
    """
    node, y = placed.node, placed.y + placed.card.height
    for value, place in node.outputs.items():
        if value in node.yields:
            continue
        x = placed.x + placed.card.exits[value] if placed.card.exits else axis + place * PORT_PITCH
        unwired, is_memory = node.step_mask & ~drawn.get(value, 0), value in node.writes
        mask = unwired and (
            unwired & node.writes[value] if is_memory else visibility.used(value, unwired, True)
        )
        if mask:
            yield Wire(smooth([(x, y), (x, y + STUB)]), mask, "stub", node.id, 0, is_memory)
        if visibility.only is not None and (wired := node.step_mask & drawn.get(value, 0)):
            uses = visibility.union.uses(value)
            if mask := wired & reduce(or_, (own for own, op in uses if not visibility.shows(op, own)), 0):
                x -= PORT_PITCH / 2
                yield Wire(smooth([(x, y), (x, y + STUB)]), mask, "stub", node.id)
