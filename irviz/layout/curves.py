"""Waypoints to Bézier curves."""

import math
from collections.abc import Sequence
from itertools import pairwise

from irviz.layout.model import Point

TURN = 18.0
"""How far the control points of a U-turn stand out. The curve reaches three quarters of that."""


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
