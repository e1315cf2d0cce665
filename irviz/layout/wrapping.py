"""A layered layout held to a width: a row that is too long goes on in the row above, and lanes bend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from irviz.layout.layers import Layers, runs_upward
from irviz.layout.model import OUTSIDE, Edge, Node, Stop
from irviz.layout.packing import LANE_MARGIN, NODE_MARGIN

SWEEPS = 4
LANE_WEIGHT = 4.0
"""A bend in a lane counts this many times, so that nodes give way to keep it straight."""


class Wrapped(NamedTuple):
    layers: Layers
    lefts: list[float]
    """Of each node."""
    stops: list[list[Stop]]
    left: float
    right: float


@dataclass(eq=False, slots=True)
class _Slot:
    """A node, or the part of a lane that passes one row."""

    width: float
    margin: float
    x: float
    above: list[tuple["_Slot", float]] = field(default_factory=list)
    below: list[tuple["_Slot", float]] = field(default_factory=list)
    """What it is wired to, and how far right of that it would stand if the wire were straight."""


def wrap(
    nodes: Sequence[Node],
    edges: Sequence[Edge],
    layers: Layers,
    axes: Sequence[float],
    lefts: Sequence[float],
    width: float,
) -> Wrapped:
    """`layers` and `lefts` are those of the unwrapped layout. A node too wide for a row has one to itself.

    The result is centred on x = 0. Things that never exist together get places of their own.
    """
    returning = list(dict.fromkeys(edge.net for edge in edges if runs_upward(edge, layers)))
    width -= 2 * LANE_MARGIN * len(returning) + NODE_MARGIN * bool(returning)
    downward = [edge for edge in edges if not runs_upward(edge, layers)]
    rows = _rows(nodes, downward, layers.rows, lefts, width)
    wrapped = Layers(rows, max(rows, default=0) + 1, layers.depths)

    boxes = [_Slot(node.width, NODE_MARGIN, left) for node, left in zip(nodes, lefts, strict=True)]
    table: list[list[_Slot]] = [[] for _ in range(wrapped.last + 1)]
    for box, row in zip(boxes, rows, strict=True):
        table[row].append(box)
    lanes: dict[tuple[int, int], _Slot] = {}
    paths: list[list[tuple[_Slot, float, int]]] = []
    for edge in edges:
        top = -1 if edge.source == OUTSIDE else rows[edge.source]
        bottom = wrapped.last + 1 if edge.target == OUTSIDE else rows[edge.target]
        path = []
        if edge.source != OUTSIDE:
            path.append((boxes[edge.source], axes[edge.source] + edge.source_x, top))
        for row in range(top + 1, bottom):
            if (edge.net, row) not in lanes:
                x = boxes[edge.target if edge.source == OUTSIDE else edge.source].x
                table[row].append(lanes.setdefault((edge.net, row), _Slot(0.0, LANE_MARGIN, x)))
            path.append((lanes[edge.net, row], 0.0, row))
        path += [] if edge.target == OUTSIDE else [(boxes[edge.target], edge.target_x, bottom)]
        paths.append(path)
        for (upper, leaving, _), (lower, arriving, _) in pairwise(path) if top < bottom else ():
            if (upper, leaving - arriving) not in lower.above:
                lower.above.append((upper, leaving - arriving))
                upper.below.append((lower, arriving - leaving))
    _place(table, max(width, *(_length(row) for row in table)))

    slots = [slot for row in table for slot in row]
    left, right = min(slot.x for slot in slots), max(slot.x + slot.width for slot in slots)
    outer = {net: right + NODE_MARGIN + 2 * LANE_MARGIN * place for place, net in enumerate(returning, 1)}
    right = max([right, *outer.values()])
    middle = (left + right) / 2
    stops = []
    for edge, path in zip(edges, paths, strict=True):
        stops.append([(slot.x + offset - middle, row - 1) for slot, offset, row in path])
        if runs_upward(edge, wrapped):
            stops[-1].insert(1, (outer[edge.net] - middle, rows[edge.source]))
    return Wrapped(wrapped, [box.x - middle for box in boxes], stops, left - middle, right - middle)


def _rows(
    nodes: Sequence[Node],
    edges: Sequence[Edge],
    unwrapped: Sequence[int],
    lefts: Sequence[float],
    width: float,
) -> list[int]:
    """Filled from the bottom, so that each node stays near its users."""
    users: list[set[int]] = [set() for _ in nodes]
    made: list[set[int]] = [set() for _ in nodes]
    taken: list[set[int]] = [set() for _ in nodes]
    passing = {edge.net for edge in edges if edge.target == OUTSIDE}
    for edge in edges:
        if edge.source != OUTSIDE:
            users[edge.source] |= {edge.target} - {OUTSIDE}
            made[edge.source].add(edge.net)
        if edge.target != OUTSIDE:
            taken[edge.target].add(edge.net)
    waiting = sorted(range(len(nodes)), key=lambda index: (-unwrapped[index], -lefts[index]))
    levels: dict[int, int] = {}
    level, is_carried = 0, False
    while waiting:
        lowest = unwrapped[waiting[0]]
        # What is carried over may share the row above, unless the order of effects forbids it.
        near = [index for index in waiting if unwrapped[index] >= lowest - is_carried]
        if any(nodes[index].ordered for index in near):
            near = [index for index in near if unwrapped[index] == lowest]
        row: list[int] = []
        used = -2 * NODE_MARGIN
        for index in near:
            needed = used + nodes[index].width + 2 * NODE_MARGIN
            lanes = len(passing - made[index])
            fits = needed + 2 * LANE_MARGIN * lanes + 2 * (NODE_MARGIN - LANE_MARGIN) * bool(lanes) <= width
            if users[index] <= levels.keys() and (fits or not row):
                row.append(index)
                used, passing = needed, passing - made[index]
        levels |= dict.fromkeys(row, level)
        passing = passing.union(*(taken[index] for index in row))
        waiting = [index for index in waiting if index not in levels]
        level, is_carried = level + 1, bool(waiting) and unwrapped[waiting[0]] == lowest
    return [level - levels[index] for index in range(len(nodes))]


def _length(row: Sequence[_Slot]) -> float:
    """In any order."""
    return sum(slot.width + 2 * slot.margin for slot in row) - sum(sorted(each.margin for each in row)[:2])


def _place(table: Sequence[list[_Slot]], width: float) -> None:
    """Sweep up and down, each row following the one before, and keep the places with the least bending."""
    slots = [slot for row in table for slot in row]
    left, right = min(slot.x for slot in slots), max(slot.x + slot.width for slot in slots)
    for slot in slots:
        slot.x = (slot.x + slot.width / 2 - left) * width / max(right - left, 1) - slot.width / 2
    sweeps: list[tuple[float, list[float]]] = []
    for is_down in (False, True) * SWEEPS:
        for row in table if is_down else reversed(table):
            wishes = {}
            for slot in row:
                wires = slot.above if is_down else slot.below
                wanted = sorted(other.x + offset for other, offset in wires) or [slot.x]
                wishes[slot] = wanted[(len(wanted) - 1) // 2], _weight(slot) if wires else 0.01
            row.sort(key=lambda slot: wishes[slot][0] + slot.width / 2)
            for slot, x in zip(row, _nearest(row, [wishes[slot] for slot in row], width), strict=True):
                slot.x = x
        bending = sum(
            abs(other.x + offset - slot.x) * min(_weight(slot), _weight(other))
            for slot in slots
            for other, offset in slot.above
        )
        sweeps.append((bending, [slot.x for slot in slots]))
    for slot, x in zip(slots, min(sweeps, key=itemgetter(0))[1], strict=True):
        slot.x = x


def _weight(slot: _Slot) -> float:
    return 1.0 if slot.width else LANE_WEIGHT


def _nearest(row: Sequence[_Slot], wishes: Sequence[tuple[float, float]], width: float) -> Iterator[float]:
    """Places in this order, near to the weighted wishes. Slots that would overlap move as one group."""
    starts = [0.0]
    for slot, following in pairwise(row):
        starts.append(starts[-1] + slot.width + slot.margin + following.margin)
    groups: list[list[tuple[float, float]]] = []
    for (wish, weight), start in zip(wishes, starts, strict=False):
        groups.append([(wish - start, weight)])
        while len(groups) > 1 and _median(groups[-2]) > _median(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    slack = width - starts[-1] - row[-1].width if row else 0.0
    shifts = (shift for group in groups for shift in [min(max(_median(group), 0.0), slack)] * len(group))
    return (round(start + shift, 1) for start, shift in zip(starts, shifts, strict=False))


def _median(weighted: Sequence[tuple[float, float]]) -> float:
    """Unlike a mean, it leaves at least one wire straight."""
    remaining = sum(weight for _, weight in weighted) / 2
    return next(value for value, weight in sorted(weighted) if (remaining := remaining - weight) <= 1e-9)
