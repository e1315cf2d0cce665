"""The short animation that carries the eye from one step's picture to the next."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from irviz.drawing.shapes import Point
from irviz.gui.canvas.scene import Area, Scene

SECONDS = 0.16


@dataclass
class Glide:
    """Where things seem to be, relative to where they are. Dropping it jumps to the end."""

    camera: Point = (0.0, 0.0)
    nodes: dict[int, Point] = field(default_factory=dict)
    remaining: float = 1.0
    """The share of those offsets that is left."""

    def advance(self, elapsed: float) -> bool:
        """False once it is over."""
        self.remaining = max(0.0, 1 - elapsed / SECONDS) ** 3
        return self.remaining > 0


def positions(scene: Scene, area: Area, step: int) -> dict[int, Point]:
    """The corner of each node in an area. Leaves are left out, as one may be drawn in several bands."""
    return {
        figure.node.id: (figure.x, scene.tops[band] + figure.y)
        for band, figure in scene.spots_in(area, scene.sheet.lens.span.bit(step))
        if not figure.node.is_leaf and figure.node.kind != "closing"
    }


def displacements(old: Mapping[int, Point], new: Mapping[int, Point]) -> tuple[Point, dict[int, Point]]:
    """The shift that most nodes share, for the camera to follow; and where the others then come from."""
    shifts = {
        id: (round(new[id][0] - x, 2), round(new[id][1] - y, 2)) for id, (x, y) in old.items() if id in new
    }
    if not shifts:
        return (0.0, 0.0), {}
    usual = Counter(shifts.values()).most_common(1)[0][0]
    return usual, {id: (usual[0] - dx, usual[1] - dy) for id, (dx, dy) in shifts.items() if (dx, dy) != usual}
