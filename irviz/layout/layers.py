"""Which row each node stands in."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from irviz.layout.model import OUTSIDE, Edge, Node

ISLANDS_PER_ROW = 4
"""Unconnected parts wrap like words, or a hundred of them would make one endless row."""

ENTERING_DEPTH = 10_000
"""What comes from outside is taken to have come a long way, further than anything that starts here."""


class Layers(NamedTuple):
    rows: list[int]
    """From 1. Row 0 is where edges enter, and `last` is where they leave."""
    last: int
    depths: list[int]
    """For each edge, the length of the longest path that it ends."""


def assign_layers(nodes: Sequence[Node], edges: Sequence[Edge], entering: Sequence[int]) -> Layers:
    """Longest-path layers, with each node then pulled down to just above its first user."""
    incoming: list[list[Edge]] = [[] for _ in nodes]
    outgoing: list[list[Edge]] = [[] for _ in nodes]
    onward = [edge for edge in edges if not edge.returns]
    for edge in onward:
        if edge.target != OUTSIDE:
            incoming[edge.target].append(edge)
        if edge.source != OUTSIDE:
            outgoing[edge.source].append(edge)
    entering_depth = {net: ENTERING_DEPTH + age for age, net in enumerate(entering)}

    is_sorted = all(edge.source < edge.target for edge in onward if edge.target != OUTSIDE)
    order = range(len(nodes)) if is_sorted else _sources_first(incoming, outgoing)
    rows, depths = [0] * len(nodes), [0] * len(nodes)
    lowest: dict[int, int] = {}
    written: dict[int, int] = {}
    unanchored = set()
    for index in order:
        node, row, depth, loose = nodes[index], 0, 0, True
        for edge in incoming[index]:
            row = max(row, written.get(edge.net, 0))
            if edge.source == OUTSIDE:
                depth, loose = max(depth, entering_depth[edge.net]), False
            else:
                row, depth = max(row, rows[edge.source]), max(depth, depths[edge.source])
                loose = loose and edge.source in unanchored and len(outgoing[edge.source]) == 1
        if node.ordered:
            row = max([row, *(low for when, low in lowest.items() if when & node.when)])
            written.update((edge.net, row + 1) for edge in incoming[index])
        rows[index], depths[index] = row + 1, depth + 1
        lowest[node.when] = max(lowest.get(node.when, 0), row + 1)
        if loose:
            unanchored.add(index)

    bottom = max(rows, default=0)
    for index in reversed(order):
        if nodes[index].ordered or not outgoing[index]:
            continue
        users = (rows[edge.target] for edge in outgoing[index] if edge.target != OUTSIDE)
        below = [row for row in users if row > rows[index]]
        if below:
            rows[index] = min(below) - 1
        elif index in unanchored:
            rows[index] = bottom

    _seat_islands(nodes, edges, rows)
    edge_depths = [entering_depth[e.net] if e.source == OUTSIDE else depths[e.source] for e in edges]
    return Layers(rows, max(rows, default=0) + 1, edge_depths)


def runs_upward(edge: Edge, layers: Layers) -> bool:
    return edge.is_inner and layers.rows[edge.source] >= layers.rows[edge.target]


def _sources_first(incoming: list[list[Edge]], outgoing: list[list[Edge]]) -> list[int]:
    """The given order, except that a node waits for its sources. In a cycle, the first node listed leads."""
    _, backward = _depth_first([[edge.target for edge in edges] for edges in outgoing])
    sources = [[e.source for e in edges if (e.source, e.target) not in backward] for edges in incoming]
    return _depth_first(sources)[0]


def _depth_first(neighbors: list[list[int]]) -> tuple[list[int], set[tuple[int, int]]]:
    """From each node in order. Returns the nodes as they are finished, and the edges that close cycles."""
    finished, backward, on_path = [], set(), {OUTSIDE: False}
    for start in range(len(neighbors)):
        path = [] if start in on_path else [(start, iter(neighbors[start]))]
        while path:
            node, others = path[-1]
            on_path[node] = True
            for other in others:
                if other not in on_path:
                    path.append((other, iter(neighbors[other])))
                    break
                if on_path[other]:
                    backward.add((node, other))
            else:
                finished.append(path.pop()[0])
                on_path[node] = False
    return finished, backward


def _seat_islands(nodes: Sequence[Node], edges: Sequence[Edge], rows: list[int]) -> None:
    """Move the small parts that nothing ties to the rest down to rows that have room for them."""
    parts = _parts(len(nodes), edges)
    tied = {end for edge in edges if not edge.is_inner for end in (edge.source, edge.target)}
    largest = max(parts, key=len, default=None)
    islands = [part for part in parts if not any(index in tied or nodes[index].ordered for index in part)]
    _shelve([part for part in islands if len(part) > 1 and part is not largest], rows)
    # A lone node stands beside the one listed before it.
    seated: Counter[tuple[int, int]] = Counter()
    for (index,) in (part for part in islands if len(part) == 1):
        row, when = rows[index - 1] if index else 1, nodes[index].when
        while seated[row, when] >= ISLANDS_PER_ROW:
            row += 1
        rows[index] = row
        seated[row, when] += 1


def _shelve(parts: list[list[int]], rows: list[int]) -> None:
    """Leave the first few parts where they are, and put each next few below all of the last."""
    floor = 0
    for start in range(0, len(parts), ISLANDS_PER_ROW):
        shelf = parts[start : start + ISLANDS_PER_ROW]
        for part in shelf if start else ():
            shift = floor + 1 - min(rows[index] for index in part)
            for index in part:
                rows[index] += shift
        floor = max(rows[index] for part in shelf for index in part)


def _parts(count: int, edges: Sequence[Edge]) -> list[list[int]]:
    """The connected components, in order of their first nodes."""
    part_of = [[index] for index in range(count)]
    for edge in edges:
        if edge.is_inner and part_of[edge.source] is not part_of[edge.target]:
            smaller, larger = sorted((part_of[edge.source], part_of[edge.target]), key=len)
            larger += smaller
            for index in smaller:
                part_of[index] = larger
    return [sorted(part) for part in {id(part): part for part in part_of}.values()]
