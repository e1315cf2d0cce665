"""Bézier curves: making them from waypoints, and finding them under the pointer."""

import math
from collections.abc import Sequence
from itertools import pairwise

from irviz.layout.model import Point

TURN = 18.0
"""How far the control points of a U-turn stand out. The curve reaches three quarters of that."""
SAMPLES = 12
"""Points of a segment to measure the distance by."""


def smooth(waypoints: Sequence[Point]) -> tuple[Point, ...]:
    """A start, then two control points and an end for each segment. The curve is vertical at every waypoint.

    It sets off downward, and two waypoints at one height make a U-turn.
    """
    points = [waypoints[0]]
    turn = TURN
    for (x, y), (to_x, to_y) in pairwise(waypoints):
        if y != to_y:
            middle = (y + to_y) / 2
            points += (x, middle), (to_x, middle), (to_x, to_y)
        elif x != to_x:
            points += (x, y + turn), (to_x, y + turn), (to_x, y)
            turn = -turn
    return tuple(points) if len(points) > 1 else (points[0],) * 4


def rounded(corners: Sequence[Point], radius: float) -> tuple[Point, ...]:
    """Bézier points for a path of horizontal and vertical lines, with its corners rounded."""
    points = [corners[0]]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        start, end = _toward(corner, before, radius), _toward(corner, after, radius)
        points += points[-1], start, start, corner, corner, end
    return (*points, points[-1], corners[-1], corners[-1])


def _toward(origin: Point, target: Point, distance: float) -> Point:
    """The point at that distance, or half way if that is nearer."""
    length = math.dist(origin, target)
    share = min(0.5, distance / length) if length else 0.0
    return origin[0] + (target[0] - origin[0]) * share, origin[1] + (target[1] - origin[1]) * share


def passes_near(curve: Sequence[Point], point: Point, reach: float) -> bool:
    x, y = point
    for start in range(0, len(curve) - 3, 3):
        xs, ys = zip(*curve[start : start + 4], strict=True)
        if min(xs) - reach <= x <= max(xs) + reach and min(ys) - reach <= y <= max(ys) + reach:
            samples = [(_bezier(xs, n / SAMPLES), _bezier(ys, n / SAMPLES)) for n in range(SAMPLES + 1)]
            if any(_distance(point, *ends) <= reach for ends in pairwise(samples)):
                return True
    return False


def _bezier(controls: tuple[float, ...], t: float) -> float:
    return sum(math.comb(3, n) * t**n * (1 - t) ** (3 - n) * each for n, each in enumerate(controls))


def _distance(point: Point, start: Point, end: Point) -> float:
    """From a point to a straight segment."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / ((dx * dx + dy * dy) or 1)
    along = min(max(along, 0.0), 1.0)
    return math.dist(point, (start[0] + along * dx, start[1] + along * dy))
