"""Checks of what is drawn where."""

from collections import defaultdict
from itertools import combinations

from irviz.drawing.placed import BandLayout
from irviz.drawing.scope_layout import LayoutBuilder
from irviz.drawing.shapes import Label, text_width
from irviz.progress import Progress

CELL = 200


def built(trace, steps, view, earlier=None):
    builder = LayoutBuilder(trace, steps, view, Progress(), earlier)
    for index in range(len(builder.bands)):
        builder.lay_out(index, Progress())
    return builder


def laid_out(trace, steps, view):
    return built(trace, steps, view).result()


def page(layout, shown):
    """All the nodes and wires of these steps, in one column."""
    whole = BandLayout()
    for index, (band, y) in enumerate(zip(layout.layouts, layout.tops, strict=False)):
        whole.include(band, 0, y)
        whole.wires += [wire.moved(0, y) for wire in layout.seam(index)]
    whole.flatten()
    return [f for f in whole.placed_nodes if f.node.step_mask & shown], [
        w for w in whole.wires if w.step_mask & shown
    ]


def solid_boxes(placed_nodes, shown):
    """Each card, and each chip above one, as left, top, right and bottom."""
    for _, card, x, y, is_ground in placed_nodes:
        if not is_ground:
            yield x, y, x + card.width, y + card.height
        for chip, left, top, width, height in card.chips:
            if chip.step_mask & shown and top < 0:
                yield x + left, y + top, x + left + width, y + top + height


def label_boxes(shapes):
    for shape in shapes:
        if isinstance(shape, Label) and shape.text not in "+−~↕":
            yield shape.x, shape.y - 0.7 * shape.size, shape.x + text_width(shape.text, shape.size), shape.y


def _by_height(boxes):
    cells = defaultdict(list)
    for box in boxes:
        for cell in range(int(box[1] // CELL), int(box[3] // CELL) + 1):
            cells[cell].append(box)
    return cells


def overlaps(boxes):
    return [
        (a, b)
        for cell in _by_height(boxes).values()
        for a, b in combinations(cell, 2)
        if min(a[2], b[2]) - max(a[0], b[0]) > 0.01 and min(a[3], b[3]) - max(a[1], b[1]) > 0.01
    ]


def points_along(curve):
    for start in range(0, len(curve) - 1, 3):
        segment = curve[start : start + 4]
        samples = 2 + int(abs(segment[3][1] - segment[0][1]) + abs(segment[3][0] - segment[0][0])) // 20
        for number in range(samples + 1):
            t = number / samples
            weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
            yield tuple(
                sum(w * point[axis] for w, point in zip(weights, segment, strict=True)) for axis in (0, 1)
            )


def pierced(boxes, curves):
    """The boxes that a curve passes through."""
    cells = _by_height(boxes)
    return {
        box
        for curve in curves
        for x, y in points_along(curve)
        for box in cells.get(int(y // CELL), ())
        if box[0] + 1 < x < box[2] - 1 and box[1] + 1 < y < box[3] - 1
    }


def wire_follower(placed_nodes, wires):
    """A function from a point where a wire ends to the node that it starts at, found by geometry alone."""

    def key(point):
        return round(point[0], 1), round(point[1], 1)

    start_of = defaultdict(set)
    for wire in wires:
        if wire.kind not in ("stub", "jump") and key(wire.curve[0]) != key(wire.curve[-1]):
            start_of[key(wire.curve[-1])].add(key(wire.curve[0]))
    bottoms = defaultdict(list)
    for placed in placed_nodes:
        bottoms[round(placed.y + placed.card.height, 1)].append(placed)

    def origin(point, value):
        """The wires of a conditional's regions join, and each must come from a yield of the value."""
        point = key(point)
        while point in start_of:
            point, *others = start_of[point]
            assert all(value in origin(other, value).yields for other in others)
        return next(
            f.node for f in bottoms[point[1]] if f.x <= point[0] <= f.x + f.card.width and f.node.outputs
        )

    return origin
