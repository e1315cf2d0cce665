"""A whole scope as one drawing. A long one is wrapped like a newspaper, or it would be a hairline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from irviz.drawing.cards import NOTE_SIZE
from irviz.drawing.drawer import SideDrawer
from irviz.drawing.picture_layout import MARGIN
from irviz.drawing.placed import BandLayout, Wire
from irviz.drawing.scope_layout import ScopeLayout
from irviz.drawing.shapes import Box, Drawing, Label, Point, Shape, text_width
from irviz.drawing.theme import Theme
from irviz.drawing.view import View
from irviz.ir import Module
from irviz.layout.curves import rounded
from irviz.text.wording import counted

LONGEST_UNWRAPPED = 6000.0
ASPECT = 1.5
"""The width that a wrapped drawing aims for, as a multiple of its height."""
LANE_PITCH = 5.0
GUTTER = 48.0
CORNER = 10.0
TAG_HEIGHT = 16.0


def draw_scope(layout: ScopeLayout, drawer: SideDrawer, room: float = math.inf, top: float = 0) -> Drawing:
    """Every band must have been laid out. Within a width there is one column. `top` is the upper margin."""
    bands, view = list(filter(None, layout.layouts)), drawer.view
    if not any(band.placed_nodes for band in bands):
        label = Label(MARGIN, top + 0.7 * MARGIN, "Nothing to show", 12, view.theme.muted)
        return Drawing(200, top + 2 * MARGIN, [label])
    if room < math.inf:
        layout = replace(layout, layouts=(bands := [band.centered() for band in bands]))
    columns = _columns(layout, bands) if room == math.inf else [list(range(len(bands)))]
    whole = _joined(layout, bands, columns, top)
    union = layout.visibility.union
    steps = {*union.steps, drawer.marks.first, drawer.marks.last}
    is_framed = has_frame([Module(union.history, step) for step in steps], view)
    placed_nodes = [each for each in whole.placed_nodes if each.node.id != view.scope or is_framed]
    shapes: list[Shape] = list(drawer.draw_band(placed_nodes, whole.wires))
    width, height = whole.right, whole.height
    if view.only is not None:
        shown = (each for each in placed_nodes if each.node.step_mask & drawer.shown)
        frames = {each.node.id: each for each in shown if each.node.kind == "frame"}
        unframed = 0
        for id, count in _left_out(layout, drawer).items():
            if frame := frames.get(id):
                right, bottom = frame.x + frame.card.width, frame.y + frame.card.height
                shapes += _tag(count, max(right - 12, MARGIN + _tag_width(count)), bottom + 3, view.theme)
            else:
                unframed += count
        if unframed:
            width, height = max(width, MARGIN + _tag_width(unframed)), height + 2 * TAG_HEIGHT
            right = (MARGIN + width + _tag_width(unframed)) / 2
            shapes += _tag(unframed, right, height - TAG_HEIGHT / 2, view.theme)
    return Drawing(width + MARGIN, height + MARGIN, shapes)


def _joined(layout: ScopeLayout, bands: list[BandLayout], columns: list[list[int]], top: float) -> BandLayout:
    """The bands in their columns, with the wires between them. A column is its bands' indices."""
    if turning := max((len(bands[column[-1]].exits) for column in columns[:-1]), default=0):
        top += turning * LANE_PITCH + CORNER
    whole, x = BandLayout(), MARGIN
    ends: list[tuple[float, float, float]] = []
    """Each column's axis, right side and bottom."""
    for column in columns:
        axis, y = x - min(bands[index].left for index in column), top
        for index in column:
            whole.include(bands[index], axis, y)
            if index != column[-1]:
                whole.wires += [wire.moved(axis, y) for wire in layout.seam(index)]
            y += bands[index].height if index == column[-1] else layout.heights[index]
        whole.right, lanes = axis + max(bands[index].right for index in column), len(bands[column[-1]].exits)
        ends.append((axis, whole.right, y))
        x = whole.right + GUTTER + lanes * LANE_PITCH
        whole.height = max(whole.height, y + (lanes * LANE_PITCH + 2 * CORNER if lanes else 0))
    for (column, end), (following, (next_axis, _, _)) in pairwise(zip(columns, ends, strict=True)):
        whole.wires += _turns(bands[column[-1]], end, bands[following[0]], (next_axis, top))
    return whole.flatten()


def has_frame(modules: Sequence[Module], view: View) -> bool:
    """The plain style leaves out a function's frame, unless its signature or attributes change."""
    ops = [module.find_op(view.scope) for module in modules]
    looks = {(op.name, op.properties, op.attributes) if op and op.symbol else None for op in ops}
    return not view.plain or len(looks) > 1 or None in looks


def _left_out(layout: ScopeLayout, drawer: SideDrawer) -> dict[int, int]:
    """For each op that shows only some of the ops in it, how many of them it leaves out."""
    visibility, scope = layout.visibility, drawer.view.scope
    module = visibility.union.module(
        visibility.union.bit(drawer.marks.first if drawer.side == "before" else drawer.marks.last)
    )
    chosen = visibility.holders | (visibility.only or frozenset())
    whole = (module.find_op(id) for id in chosen - visibility.holders)
    users = chain(
        filter(None, map(module.find_op, chosen)), *(module.walk(op) for op in whole if op and op.regions)
    )
    producers = filter(None, map(module.defining_op, {value for op in users for value in op.operands}))
    chosen |= {op.id for op in producers if visibility.is_leaf_op(op)}  # drawn on or beside their users
    counts = {}
    for op in filter(None, map(module.find_op, sorted(visibility.holders))):
        if not scope or scope in (each.id for each in (op, *module.ancestors(op))):
            ids = (id for block in op.blocks for id in module.history.op_ids(block, module.step))
            counts[op.id] = sum(id not in chosen for id in ids)
    return {id: count for id, count in counts.items() if count}


def _tag(count: int, right: float, middle: float, theme: Theme) -> Iterator[Shape]:
    width = _tag_width(count)
    look = theme.surface, theme.muted, 1.0, TAG_HEIGHT / 2, True
    yield Box(right - width, middle - TAG_HEIGHT / 2, width, TAG_HEIGHT, *look, "left-out")
    yield Label(right - width + 8, middle + 3.5, _tag_text(count), NOTE_SIZE, theme.muted, kind="left-out")


def _tag_text(count: int) -> str:
    return f"{counted(count, 'op')} not shown"


def _tag_width(count: int) -> float:
    return text_width(_tag_text(count), NOTE_SIZE) + 16


def _columns(layout: ScopeLayout, bands: Sequence[BandLayout]) -> list[list[int]]:
    heights = layout.heights
    total = sum(heights)
    if total <= LONGEST_UNWRAPPED:
        return [list(range(len(bands)))]
    area = sum((band.width + 2 * GUTTER) * height for band, height in zip(bands, heights, strict=True))
    wanted = max(1, round(total / (area / ASPECT) ** 0.5))
    columns: list[list[int]] = [[] for _ in range(wanted)]
    y = 0.0
    for index, height in enumerate(heights):
        columns[int((y + height / 2) / total * wanted)].append(index)
        y += height
    return [column for column in columns if column]


def _turns(above: BandLayout, end: tuple[float, float, float], below: BandLayout, start: Point) -> list[Wire]:
    """Wires from one column's bottom, up the gutter, to the next one's top, nested so as not to cross."""
    (axis, right, bottom), (next_axis, top) = end, start
    exits = sorted(above.exits.items(), key=lambda item: -item[1].x)
    wires = []
    for number, (value, exit) in enumerate(exits):
        low = bottom + 2 * CORNER + number * LANE_PITCH
        high = top - CORNER - (len(exits) - number) * LANE_PITCH
        gutter, entry = right + GUTTER / 2 + number * LANE_PITCH, next_axis + below.entries[value].x
        x = axis + exit.x
        corners = [(x, bottom), (x, low), (gutter, low), (gutter, high), (entry, high), (entry, top)]
        wires.append(exit.wire(rounded(corners, CORNER)))
    return wires
