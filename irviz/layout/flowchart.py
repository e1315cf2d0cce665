"""A few large boxes and the jumps between them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, count
from typing import NamedTuple

from irviz.layout.curves import rounded, smooth
from irviz.layout.layered import lay_out
from irviz.layout.model import Edge, Node, Point

POINTS_PER_INCH = 72
FIRST_PORT, PORT_PITCH, LAST_PORT = 20.0, 16.0, 10.0
"""The last is measured from the right."""
LABEL_ROOM = 20.0
LANE, GAP = 9.0, 22.0
BLANK_LABEL = '<<TABLE FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="16"><TR><TD></TD></TR></TABLE>>'
"""Keeps room for a label without depending on the machine's fonts."""


class Jump(NamedTuple):
    source: int
    target: int
    label_width: float = 0.0


class JumpPath(NamedTuple):
    curve: tuple[Point, ...]
    """Bézier points. The last two give the arrowhead its direction."""
    label: Point | None = None
    """The centre of the room that was kept for the label."""


class Flowchart(NamedTuple):
    width: float
    height: float
    corners: list[Point]
    routes: list[JumpPath]


Sizes = Sequence[tuple[float, float]]
"""The width and the height of each box."""


def arrange(sizes: Sizes, jumps: Sequence[Jump], width: float = math.inf) -> Flowchart:
    """From the first box downward. Graphviz is good at loops, but can't be held to a width."""
    chart = _by_graphviz(sizes, jumps)
    return chart if chart.width <= width else in_rows(sizes, jumps, width)


def in_rows(sizes: Sizes, jumps: Sequence[Jump], width: float) -> Flowchart:
    edges, leaving, arriving = [], [0.0] * len(sizes), [FIRST_PORT] * len(sizes)
    for net, (source, target, label_width) in enumerate(jumps):
        port = min(arriving[target], sizes[target][0] - LAST_PORT)
        edges.append(Edge(net, source, min(leaving[source], sizes[source][0] / 2), target, port))
        leaving[source] += max(label_width + 8, PORT_PITCH)
        arriving[target] += PORT_PITCH
    rise = LABEL_ROOM * any(jump.label_width for jump in jumps)
    placed = lay_out(
        [Node(*size, rise=rise, axis=FIRST_PORT) for size in sizes], edges, width=width
    ).at_origin()
    routes = [
        JumpPath(smooth(route), (route[0][0] + jump.label_width / 2 + 4, route[0][1] + 7))
        for jump, route in zip(jumps, placed.routes, strict=True)
    ]
    return Flowchart(placed.right, placed.height, placed.corners, routes)


def in_two_columns(sizes: Sizes, jumps: Sequence[Jump]) -> Flowchart:
    """The boxes in their order, down one column and then down another. Jumps run between the two."""
    tops = [0.0, *accumulate(height + GAP for _, height in sizes)]
    cut = min(range(1, len(sizes)), key=lambda cut: max(tops[cut], tops[-1] - tops[cut]))
    turning = [jump for jump in jumps if jump.target != jump.source + 1 or jump.target == cut]
    left = max(width for width, _ in sizes[:cut])
    right = left + LANE * (len(turning) + 3)
    corners = [(left - width, top) for (width, _), top in zip(sizes[:cut], tops, strict=False)]
    corners += [(right, top - tops[cut]) for top in tops[cut:-1]]
    routes, leaving, arriving, lanes = [], Counter[int](), Counter[int](), count(2)
    for jump in jumps:
        source, target, _ = jump
        bottom, top = corners[source][1] + sizes[source][1], corners[target][1]
        if jump in turning:
            leaving[source] += 1
            arriving[target] += 1
            x = left + LANE * next(lanes)
            from_y = bottom - min(LANE * leaving[source] + 4, sizes[source][1] / 2)
            to_y = top + min(LANE * arriving[target] + 4, sizes[target][1] / 2)
            from_x, to_x = (left if each < cut else right for each in (source, target))
            curve = rounded([(from_x, from_y), (x, from_y), (x, to_y), (to_x, to_y)], LANE / 2)
            routes.append(JumpPath((*curve[:-2], (x, to_y), curve[-1])))
        else:
            x = max(corners[source][0], corners[target][0]) + FIRST_PORT
            routes.append(JumpPath(smooth([(x, bottom), (x, top)])))
    height = max(tops[cut], tops[-1] - tops[cut]) - GAP
    return Flowchart(right + max(width for width, _ in sizes[cut:]), height, corners, routes)


def _by_graphviz(sizes: Sizes, jumps: Sequence[Jump]) -> Flowchart:
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.4, ranksep=0.3, nslimit=4, mclimit=0.5)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    for index, (width, height) in enumerate(sizes):
        graph.add_node(index, width=width / POINTS_PER_INCH, height=height / POINTS_PER_INCH)
    for key, jump in enumerate(jumps):
        label = {"label": BLANK_LABEL.format(round(jump.label_width) + 8)} if jump.label_width else {}
        graph.add_edge(jump.source, jump.target, key=str(key), **label)
    graph.layout("dot")

    left, _, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = text.removeprefix("e,").split(",")
        return float(x) - left, top - float(y)

    corners = []
    for index, (width, height) in enumerate(sizes):
        x, y = point(graph.get_node(index).attr["pos"])
        corners.append((x - width / 2, y - height / 2))
    routes = []
    for key, jump in enumerate(jumps):
        attributes = graph.get_edge(jump.source, jump.target, key=str(key)).attr
        tip, *curve = map(point, attributes["pos"].split())
        label_at = point(attributes["lp"]) if jump.label_width else None
        routes.append(JumpPath((*curve, curve[-1], curve[-1], tip), label_at))
    return Flowchart(right - left, top, corners, routes)
