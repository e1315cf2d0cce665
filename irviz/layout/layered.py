"""A layered layout that follows the order it is given, without searching for a better one.

Nodes stand in rows. An edge bends only in the empty channels between rows, and passes rows in a lane of its
own, so no edge can cross a node.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from operator import add

from irviz.layout.layers import Layers, assign_layers, runs_upward
from irviz.layout.model import OUTSIDE, Edge, Layout, Node, Point, Stop
from irviz.layout.packing import Hop, Piece, pack
from irviz.layout.wrapping import wrap

CHANNEL = 22.0
SLOPE = 0.13
"""A channel grows by this share of its widest bend, so that curves don't lie flat."""
TALLEST_CHANNEL = 130.0
TURN_PITCH = 6.0
ARROW_ROOM = 7.0
"""Edges run straight for this long before they reach a node."""


def lay_out(
    nodes: Sequence[Node], edges: Sequence[Edge], entering: Sequence[int] = (), width: float = math.inf
) -> Layout:
    """Place the nodes and route the edges. `entering` lists the nets that come from outside, oldest first.

    Rows are wrapped to keep within `width`, as far as that can be done.
    """
    return _lay_out(tuple(nodes), tuple(edges), tuple(entering), width)


@lru_cache(maxsize=256)  # a model repeats its layers, and its ops' bodies even more
def _lay_out(nodes: Sequence[Node], edges: Sequence[Edge], entering: Sequence[int], width: float) -> Layout:
    layers = assign_layers(nodes, edges, entering)
    axes = _axes(nodes, edges, layers)
    boxes = [
        Piece(row, row, node.when, -axis, node.width - axis)
        for node, row, axis in zip(nodes, layers.rows, axes, strict=True)
    ]
    lanes = _connect(boxes, edges, layers)
    pieces = [*dict.fromkeys(lane for lane in _by_age(lanes, edges, entering) if lane), *boxes]
    pack(pieces)

    stops = [_stops(edge, lane, boxes) for edge, lane in zip(edges, lanes, strict=True)]
    lefts = [box.x + box.left for box in boxes]
    left = min((piece.x + piece.left for piece in pieces), default=0.0)
    right = max((piece.x + piece.right for piece in pieces), default=0.0)
    if nodes and right - left > width:
        wrapped = wrap(nodes, edges, layers, axes, lefts, width)
        if wrapped.right - wrapped.left < right - left:
            layers, lefts, stops, left, right = wrapped
    turns = _turns(edges, layers, stops)
    tops, node_tops, bottoms = _heights(nodes, layers, stops, turns)
    routes = []
    for edge, (start, *bends) in zip(edges, stops, strict=True):
        x = start[0]
        y = 0.0 if edge.source == OUTSIDE else node_tops[layers.rows[edge.source]] + nodes[edge.source].height
        route: list[Point] = [(x, y)]
        for number, (to_x, channel) in enumerate(bends):
            if to_x != x:
                above, below = bottoms[channel], tops[channel + 1]
                if runs_upward(edge, layers):
                    depth = TURN_PITCH * turns[channel].index(edge.net)
                    above = below = below - depth if number else above + depth
                route += [(x, above), (to_x, below)]
                x = to_x
        route.append((x, node_tops[layers.last if edge.target == OUTSIDE else layers.rows[edge.target]]))
        routes.append(route)
    corners = [(x, node_tops[row]) for x, row in zip(lefts, layers.rows, strict=True)]
    return Layout(left, right, bottoms[-1], corners, list(map(add, lefts, axes)), routes)


def _turns(edges: Sequence[Edge], layers: Layers, stops: list[list[Stop]]) -> dict[int, list[int]]:
    """The nets that turn round in each channel, the narrowest first, so that they nest."""
    bends = [
        (abs(to_x - x), channel, edge.net)
        for edge, route in zip(edges, stops, strict=True)
        if runs_upward(edge, layers)
        for (x, _), (to_x, channel) in pairwise(route)
    ]
    turns: dict[int, list[int]] = {}
    for _, channel, net in sorted(bends):
        if net not in turns.setdefault(channel, []):
            turns[channel].append(net)
    return turns


def _axes(nodes: Sequence[Node], edges: Sequence[Edge], layers: Layers) -> list[float]:
    """Each node's edges leave it straight below the port of its deepest input."""
    axes, deepest = [node.axis for node in nodes], [-1] * len(nodes)
    for edge, depth in zip(edges, layers.depths, strict=True):
        if edge.target != OUTSIDE and depth > deepest[edge.target] and not runs_upward(edge, layers):
            axes[edge.target], deepest[edge.target] = edge.target_x, depth
    return [node.axis if node.keeps_axis else axis for node, axis in zip(nodes, axes, strict=True)]


def _connect(boxes: list[Piece], edges: Sequence[Edge], layers: Layers) -> list[Piece | None]:
    """Connect the boxes, through a lane for each net that passes rows. Returns each edge's lane."""
    shared: dict[tuple[int, bool], Piece] = {}
    lanes: list[Piece | None] = []
    for edge, depth in zip(edges, layers.depths, strict=True):
        source = None if edge.source == OUTSIDE else boxes[edge.source]
        target = None if edge.target == OUTSIDE else boxes[edge.target]
        top, bottom = source.top + 1 if source else 0, target.top - 1 if target else layers.last
        upward = runs_upward(edge, layers)
        if upward:
            top, bottom = bottom + 1, top - 1
        lane = None
        if top <= bottom:
            if (lane := shared.get((edge.net, upward))) is None:
                lane = shared[edge.net, upward] = Piece(top, bottom, 0, is_lane=True)
                if source:
                    lane.sources.append(Hop(source, edge.source_x))
            lane.top, lane.bottom = min(lane.top, top), max(lane.bottom, bottom)
            lane.when |= edge.when
            if target is None:
                lane.leaves, lane.leaves_right = True, edge.target_x > 0
        lanes.append(lane)
        if target and (feeder := lane or source) and not upward:
            offset = edge.target_x + target.left
            target.sources.append(Hop(feeder, offset, depth))
            feeder.targets.append(Hop(target, offset))
    return lanes


def _by_age(lanes: list[Piece | None], edges: Sequence[Edge], entering: Sequence[int]) -> list[Piece | None]:
    """Entering lanes first, in their given order, so that they keep it from one layout to the next."""
    lane_of = {edge.net: lane for edge, lane in zip(edges, lanes, strict=True) if edge.source == OUTSIDE}
    return [*map(lane_of.get, entering), *lanes]


def _stops(edge: Edge, lane: Piece | None, boxes: list[Piece]) -> list[Stop]:
    stops: list[Stop] = []
    if edge.source != OUTSIDE:
        stops.append((boxes[edge.source].x + edge.source_x, boxes[edge.source].top))
    if lane:
        stops.append((lane.x, stops[0][1] if stops else 0))
    if edge.target != OUTSIDE:
        target = boxes[edge.target]
        stops.append((target.x + target.left + edge.target_x, target.top - 1))
    return stops


def _heights(
    nodes: Sequence[Node], layers: Layers, stops: list[list[Stop]], turns: dict[int, list[int]]
) -> tuple[list[float], list[float], list[float]]:
    """For each row: its top, the top of its nodes, and its bottom."""
    count = layers.last + 1
    rises, heights = [0.0] * count, [0.0] * count
    for node, row in zip(nodes, layers.rows, strict=True):
        rises[row] = max(rises[row], node.rise, ARROW_ROOM)
        heights[row] = max(heights[row], node.height)
    channels = [CHANNEL if 0 < row < layers.last - 1 else 0.0 for row in range(count)]
    for route in stops:
        for (x, _), (to_x, row) in pairwise(route):
            if to_x != x:
                wanted = min(CHANNEL + SLOPE * abs(to_x - x), TALLEST_CHANNEL)
                channels[row] = max(channels[row], wanted)
    for row, nets in turns.items():
        channels[row] = max(channels[row], CHANNEL + TURN_PITCH * (len(nets) - 1))
    tops, node_tops, bottoms = [], [], []
    y = 0.0
    for rise, height, channel in zip(rises, heights, channels, strict=True):
        tops.append(y)
        node_tops.append(y + rise)
        bottoms.append(y + rise + height)
        y += rise + height + round(channel)
    return tops, node_tops, bottoms
