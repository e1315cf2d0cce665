"""What both views draw alike: a card's outline, text and chips, wires, badges and rings."""

import math
from collections.abc import Iterable, Iterator

from irviz.drawing import cards
from irviz.drawing.captions import Face
from irviz.drawing.cards import ChipBox
from irviz.drawing.palette import SIGNS, Inks, inks, mark_color, node_hue, role_inks
from irviz.drawing.placed import WireKind
from irviz.drawing.shapes import Box, Label, Line, Point, Shape, text_width
from irviz.drawing.theme import Theme, blend
from irviz.drawing.value_grids import NO_GRID, Grid, draw_cells, tone_color
from irviz.drawing.view import View
from irviz.graph.marks import Mark, Role

RADIUS = 6.0
ARROW_LENGTH, ARROW_HALF_WIDTH = 6.0, 3.2
BADGE = 16.0

Rect = tuple[float, float, float, float]
"""Left, top, width and height."""


class CardDrawer:
    def __init__(self, view: View, root: int, selected: int) -> None:
        """`root` is the op that the pattern matched."""
        self.view, self.theme = view, view.theme
        self._root, self._selected = root, selected

    def _rings(self, rect: Rect, id: int, is_selected: bool) -> Iterator[Shape]:
        if is_selected:
            yield self._selection_ring(rect)
        if id and id == self._root:
            gap = 8 if is_selected else 4
            yield Box(*grown(rect, gap), None, self.theme.accent, 1.5, RADIUS + gap, True, "matched")

    def _selection_ring(self, rect: Rect) -> Box:
        return Box(*grown(rect, 4), None, self.theme.accent, 2.5, RADIUS + 4, kind="selected")

    def _outline(self, rect: Rect, ink: Inks, role: Role | None, radius: float, kind: str, op: int) -> Box:
        fill = blend(self.theme.background, ink.fill, 0.4) if kind == "frame" else ink.fill
        line_width = 1.0 if role in (None, "unused") else 1.5 if role == "dead" else 2.0
        is_dashed = role in ("dead", "unused")
        return Box(*rect, fill, ink.stroke, line_width, radius, is_dashed, f"{kind} {role or ''}", op)

    def _card_behind(self, rect: Rect, ink: Inks, role: Role | None) -> Box:
        """It shows that something is folded away."""
        x, y, width, height = rect
        return Box(x + 3, y + 3, width, height, ink.fill, ink.stroke, 1.0, RADIUS, role == "dead", "folded")

    def _text(
        self, face: Face, rect: Rect, ink: Inks, is_open: bool | None, is_frame: bool
    ) -> Iterator[Shape]:
        """`is_open` is None for a card that can't fold. A frame has its results at its bottom."""
        x, y, _, height = rect
        left = cursor = x + cards.PADDING
        if is_open is not None and not self.view.plain:
            yield _fold_mark(left, y + 12, is_open, ink.muted)
            cursor += cards.FOLD_MARK_WIDTH
        baseline = y + 16.5
        if face.prefix:
            yield Label(cursor, baseline, face.prefix, cards.TITLE_SIZE, ink.accent, False, "dialect")
            cursor += text_width(face.prefix, cards.TITLE_SIZE)
        yield Label(cursor, baseline, face.title, cards.TITLE_SIZE, ink.text, True, "name")
        inline, lines = cards.note_lines(face)
        cursor += text_width(face.title, cards.TITLE_SIZE)
        if inline:
            yield Label(cursor + cards.PADDING, baseline, inline, cards.NOTE_SIZE, ink.accent, False, "note")
            cursor += cards.PADDING + text_width(inline, cards.NOTE_SIZE)
        if face.grids and not face.results:
            yield from self._grid(face.grids[0], left, cursor, baseline)
        for line in lines:
            baseline += cards.LINE_HEIGHT
            yield Label(left, baseline - 1, line, cards.NOTE_SIZE, ink.accent, False, "note")
        if is_frame:
            baseline = y + height - 7.5 - cards.results_height(face)
        for name, type, grid in cards.result_rows(face):
            baseline += cards.LINE_HEIGHT
            yield Label(left, baseline, name, cards.TYPE_SIZE, ink.muted, False, "result")
            cursor = left + text_width(name + " ", cards.TYPE_SIZE)
            if type:
                yield Label(cursor, baseline, type, cards.TYPE_SIZE, ink.text, False, "type")
            if grid is not NO_GRID:
                yield from self._grid(grid, left, cursor + text_width(type, cards.TYPE_SIZE), baseline)
                baseline += grid.height

    def _grid(self, grid: Grid, left: float, right: float, baseline: float) -> Iterator[Shape]:
        """After and under a line of text."""
        if grid.beside:
            x, color = right + text_width(" ", cards.TYPE_SIZE), tone_color(self.theme, grid.tone)
            yield Label(x, baseline, grid.beside, cards.TYPE_SIZE, color, grid.tone != "muted", "element")
        yield from draw_cells(grid, left, baseline + 6, self.theme)

    def _captures_label(self, x: float, y: float, ink: Inks) -> Label:
        """Leads the chips of captured values. `x` is the card's left, and `y` the top of the first chips."""
        return Label(x + cards.PADDING, y + 11.5, cards.CAPTURES, cards.NOTE_SIZE, ink.muted, kind="note")

    def _chip(
        self,
        box: ChipBox,
        corner: Point,
        role: Role | None,
        is_dimmed: bool = False,
        swap: Mark | None = None,
    ) -> Iterator[Shape]:
        """`corner` is the card's. `swap` says that the op starts or stops taking this value."""
        chip, theme = box.chip, self.theme
        rect = x, y, width, height = corner[0] + box.x, corner[1] + box.y, box.width, box.height
        hue, strength = node_hue(theme, self.view.color_by, chip)
        ink = role_inks(theme, role) if role else inks(theme, hue, strength / 2, is_dimmed)
        if box.y < 0:
            stem_x, bottom = x + min(cards.FIRST_PORT, width / 2), y + height
            pen = (mark_color(theme, swap), 2.0) if swap else (ink.stroke, 1.2)
            yield Line(((stem_x, bottom), (stem_x, bottom + cards.CHIP_STEM)), *pen, kind="wire")
        if chip.op and chip.op == self._selected:
            yield self._selection_ring(rect)
        is_dashed = not chip.is_leaf or role in ("dead", "unused")
        yield Box(*rect, ink.fill, ink.stroke, 1.0, 4.0, is_dashed, f"chip {role or ''}", chip.op)
        left, baseline = x + cards.CHIP_PADDING, y + 11.5
        yield Label(left, baseline, chip.text, cards.CHIP_SIZE, ink.text, False, "chip-text")
        if chip.shape:
            yield Label(
                left, baseline + cards.CHIP_LINE, chip.shape, cards.CHIP_SIZE, ink.muted, False, "type"
            )
        yield from badge(x + width - 2, y, role, theme, 0.7)

    def _wire(
        self, curve: tuple[Point, ...], kind: WireKind, color: str, width: float, is_memory: bool = False
    ) -> Iterable[Shape]:
        if kind == "stub":
            return stub(curve, color, width, self.theme)
        if is_memory:
            return memory_wire(curve, color, width, self.theme, kind == "use")
        if kind in ("pass", "capture"):
            return [Line(curve, color, width, kind == "capture", curved=True, kind="wire")]
        return _arrow(curve, kind, color, width)


def grown(rect: Rect, margin: float) -> Rect:
    x, y, width, height = rect
    return x - margin, y - margin, width + 2 * margin, height + 2 * margin


def _arrow(curve: tuple[Point, ...], kind: WireKind, color: str, width: float) -> Iterator[Shape]:
    """A use arrives straight down. A jump is dashed, and may arrive from any side."""
    (from_x, from_y), (x, y) = curve[-2:]
    is_jump, suffix = kind == "jump", " carry" * (kind == "carry")
    length = math.hypot(x - from_x, y - from_y) if is_jump else 0
    direction = ((x - from_x) / length, (y - from_y) / length) if length else (0.0, 1.0)
    points = (*curve[:-1], (x - 3 * direction[0], y - 3 * direction[1]))
    yield Line(points, color, width, is_jump, curved=True, kind="jump" if is_jump else "wire" + suffix)
    head = _arrowhead((x, y), direction, 1.5 if is_jump else 1.0)
    yield Line(head, None, fill=color, kind="arrowhead" + suffix)


def memory_wire(
    curve: tuple[Point, ...], color: str, width: float, theme: Theme, ends: bool
) -> Iterator[Shape]:
    """Dashed and heavier than a use, with a hollow arrowhead, so that it differs in more than colour."""
    x, y = curve[-1]
    points = (*curve[:-1], (x, y - 3)) if ends else curve
    yield Line(points, color, width + 0.5, True, curved=True, kind="wire memory")
    if ends:
        head = _arrowhead((x, y), (0.0, 1.0), 1.15)
        yield Line(head, color, 1.2, fill=theme.background, kind="arrowhead memory")


def memory_color(theme: Theme) -> str:
    return theme.hues[1]


def stub(curve: tuple[Point, ...], color: str, width: float, theme: Theme) -> Iterator[Shape]:
    """A short tail with a ring, for a result whose users are not wired to it."""
    x, y = curve[-1]
    yield Line(((x, curve[0][1]), (x, y - 5)), color, width, kind="wire")
    yield Box(x - 2.5, y - 5, 5, 5, theme.background, color, width, 2.5, kind="stub")


def badge(x: float, y: float, role: Role | None, theme: Theme, scale: float = 1.0) -> Iterator[Shape]:
    """A disc with the role's sign, if it has one, centred on a point."""
    if role and role != "unused":
        radius, font, color = BADGE * scale / 2, round(13 * scale), mark_color(theme, role)
        yield Box(*grown((x, y, 0, 0), radius), color, None, 0.0, radius, kind=f"badge {role}")
        left = x - text_width("+", font) / 2
        yield Label(left, y + font * 0.32, SIGNS[role], font, theme.background, True, "sign")


def _arrowhead(tip: Point, direction: Point, scale: float) -> tuple[Point, ...]:
    (x, y), (dx, dy) = tip, direction
    back_x, back_y = x - dx * ARROW_LENGTH * scale, y - dy * ARROW_LENGTH * scale
    across_x, across_y = -dy * ARROW_HALF_WIDTH * scale, dx * ARROW_HALF_WIDTH * scale
    return tip, (back_x + across_x, back_y + across_y), (back_x - across_x, back_y - across_y)


def _fold_mark(x: float, y: float, is_open: bool, color: str) -> Line:
    points = (
        ((x, y - 2), (x + 9, y - 2), (x + 4.5, y + 4))
        if is_open
        else ((x + 1, y - 4), (x + 7, y + 0.5), (x + 1, y + 5))
    )
    return Line(points, None, fill=color, kind="fold")
