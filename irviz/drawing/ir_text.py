"""The IR of the ops in a picture, as a block of text."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from irviz.drawing.mlir_names import wrap_code
from irviz.drawing.palette import SIGNS, mark_color
from irviz.drawing.picture_layout import MARGIN
from irviz.drawing.shapes import ADVANCE, Box, Drawing, Label, Shape
from irviz.drawing.theme import Theme
from irviz.graph.marks import Mark
from irviz.ir import Op
from irviz.text.printer import ListingLine, listing
from irviz.text.wording import elide
from irviz.trace import Trace
from irviz.trace.paths import without_folders_in_locations

SIZE, PITCH, PADDING = 10, 14.0, 8.0
MOST_LINES = 80
LONGEST_LINE = 600


def ir_lines(trace: Trace, step: int, ids: Collection[int], whole: Collection[int]) -> list[ListingLine]:
    """Of these ops in their order, and of all that lies in those that are `whole`. `⋯` stands for a gap."""
    return list(islice(_lines(trace, step, set(ids), whole), MOST_LINES + 1))


def _lines(trace: Trace, step: int, ids: set[int], whole: Collection[int]) -> Iterator[ListingLine]:
    module = trace.at(step)
    blocks: dict[int, list[Op]] = {}
    for op in filter(None, map(module.find_op, ids)):
        if ids.isdisjoint(around.id for around in module.ancestors(op)):
            blocks.setdefault(op.parent, []).append(op)
    for block, ops in sorted(blocks.items()):
        if len(blocks) > 1 and block and (label := module.block(block).label):
            yield ListingLine(0, 0, f"{label}:")
        for top in module.in_order(ops):
            is_gap = False
            for line in listing(module, top, lambda op: trace.spelling(op, step)):
                op = module.op(line.op)
                nest = (op, *module.ancestors(op))
                if op.id in ids or any(each.id in whole for each in nest):
                    is_gap = False
                    yield line
                elif not is_gap:
                    is_gap = True
                    yield ListingLine(0, line.depth, "⋯")


def draw_text(lines: list[ListingLine], marks: Mapping[int, Mark], theme: Theme, room: float) -> Drawing:
    """The lines of a marked op are tinted, and begin with its sign."""
    if not lines:
        return Drawing(2 * MARGIN, 0, [])
    left = MARGIN + PADDING + 2 * SIZE * ADVANCE * bool(marks)
    columns = max(int((MARGIN + room - PADDING - left) / (SIZE * ADVANCE)), 12)
    if lines[MOST_LINES:]:
        lines = [*lines[:MOST_LINES], ListingLine(0, 0, f"⋯ only the first {MOST_LINES} lines")]
    shapes: list[Shape] = []
    y = PADDING - 2
    for op, depth, text in lines:
        indent = " " * min(2 * depth, columns // 3)
        text = elide(" ".join(without_folders_in_locations(text).split("\n")), LONGEST_LINE)
        rows = wrap_code(text, columns, indent, "    ")
        if mark := marks.get(op):
            color = mark_color(theme, mark)
            tint = theme.tint(color, 0.12)
            shapes.append(Box(MARGIN + 1, y, room - 2, PITCH * len(rows), tint, kind=f"line {mark}"))
            shapes.append(Label(MARGIN + PADDING, y + 10.5, SIGNS[mark], SIZE, color, True, "sign"))
        for row in rows:
            x = left + (len(row) - len(row.lstrip())) * SIZE * ADVANCE
            shapes.append(
                Label(x, y + 10.5, row.lstrip(), SIZE, theme.text if op else theme.muted, kind="code")
            )
            y += PITCH
    height = y + PADDING - 2
    panel = Box(MARGIN, 0, room, height, theme.surface, theme.border, 1.0, 4.0, kind="listing")
    return Drawing(room + 2 * MARGIN, height + MARGIN, [panel, *shapes])
