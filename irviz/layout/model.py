"""What a layout is given, and what it returns.

One layout can serve several moments of a changing graph. Each node and edge has a bit mask, `when`, of the
moments at which it exists, and things that never exist together may stand in the same place.
"""

from typing import NamedTuple

Point = tuple[float, float]
Stop = tuple[float, int]
"""An x, and the channel (numbered as the row above it) in which an edge moves there."""

OUTSIDE = -1
"""The source of an edge that enters at the top, or the target of one that leaves at the bottom."""


class Node(NamedTuple):
    width: float
    height: float
    when: int = -1
    rise: float = 0.0
    """Room to keep clear above the node, apart from its own edges."""
    axis: float = 0.0
    """Where its edges leave, from its left side, unless an incoming edge gives it a line to continue."""
    ordered: bool = False
    """It stands below all the nodes listed before it, and above later ones that take one of its nets."""
    keeps_axis: bool = False


class Edge(NamedTuple):
    net: int
    """Edges of one net have one source, and share a lane."""
    source: int
    source_x: float
    """From the source's axis."""
    target: int
    target_x: float
    """From the target's left side. For an edge that leaves, above 0 asks for a lane on the right."""
    when: int = -1
    returns: bool = False
    """It leads round a loop, so it doesn't put its target below its source."""

    @property
    def is_inner(self) -> bool:
        return OUTSIDE not in (self.source, self.target)


class Layout(NamedTuple):
    """The longest chain of nodes runs down x = 0, from y = 0."""

    left: float
    right: float
    height: float
    corners: list[Point]
    """The top left of each node."""
    axes: list[float]
    """The x at which each node's edges leave it."""
    routes: list[list[Point]]
    """The waypoints of each edge; `curves.smooth` joins them."""

    def at_origin(self) -> "Layout":
        """The same with its left side at x = 0."""
        corners, *routes = ([(x - self.left, y) for x, y in each] for each in (self.corners, *self.routes))
        axes = [x - self.left for x in self.axes]
        return Layout(0.0, self.right - self.left, self.height, corners, axes, routes)
