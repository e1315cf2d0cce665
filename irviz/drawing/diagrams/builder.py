"""What all the diagrams are made of: a diagram filled from the top, and rows of dimension boxes."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from irviz.drawing.shapes import ADVANCE, Box, Drawing, Label, Line, Shape, moved, text_width
from irviz.drawing.theme import Theme
from irviz.text.wording import elide

WIDTH = 280
"""Of a diagram's contents, unless its boxes need more. With its margins it fits the inspector."""
MARGIN = 10
TEXT, SMALL, LARGE = 11, 10, 13
LINE = 17
BOX_HEIGHT = 36
_GAP = 4
_WIDEST_BOX = 68
MAX_CHARACTERS = 18
_PILL_LINES = 3
_PILL_LINE = 11
_HUES = (0, 5, 1, 4, 3, 2)
"""The theme's hues, in an order that keeps neighbours unlike."""


class Cell(NamedTuple):
    """One dimension."""

    size: str
    caption: str
    color: str
    dashed: bool = False

    @property
    def width(self) -> float:
        size, caption = (elide(text, MAX_CHARACTERS) for text in (self.size, self.caption))
        return max(text_width(size, LARGE), text_width(caption, SMALL), 20) + 8


def hue(theme: Theme, number: int | None) -> str:
    """A colour for each dimension or loop, and grey for what comes from none."""
    return theme.edge if number is None else theme.hues[_HUES[number % len(_HUES)]]


class DiagramBuilder:
    def __init__(self, theme: Theme, width: float = WIDTH) -> None:
        self.theme = theme
        self.width = max(width, WIDTH)
        self._columns = int(self.width / (TEXT * ADVANCE))
        self.shapes: list[Shape] = []
        self.y = 0.0
        self.has_more = False

    def heading(self, left: str, right: str = "", color: str | None = None, bold: bool = True) -> None:
        """One line, with a name on the left and a quieter remark on the right."""
        room = self._columns
        right = elide(right, max(room - len(left) - 1, room // 2))
        left = elide(left, room - len(right) - bool(right))
        baseline = self.y + 12
        self.shapes.append(Label(0, baseline, left, TEXT, color or self.theme.text, bold, "name"))
        if right:
            x = self.width - text_width(right, TEXT)
            self.shapes.append(Label(x, baseline, right, TEXT, self.theme.muted, kind="type"))
        self.y += LINE

    def paragraph(self, text: str, color: str | None = None, lines: int = 4) -> None:
        for line in textwrap.wrap(text, self._columns, max_lines=lines, placeholder="…"):
            self.shapes.append(Label(0, self.y + 12, line, TEXT, color or self.theme.muted, kind="note"))
            self.y += LINE - 2

    def more(self, count: int, noun: str = "") -> None:
        """Ends a list that leaves out `count` items."""
        if count > 0:
            self.has_more = True
            self.paragraph(f"and {count:,} more {noun}")

    def centered(
        self, x: float, y: float, text: str, size: int, color: str, bold: bool = False, kind: str = "note"
    ) -> None:
        """`y` is the baseline."""
        self.shapes.append(Label(x - text_width(text, size) / 2, y, text, size, color, bold, kind))

    def rule(self, y: float, color: str, kind: str = "rule") -> None:
        self.shapes.append(Line(((0, y), (self.width, y)), color, kind=kind))

    def pill(self, words: Sequence[str], y: float) -> float:
        """An op's name and settings in a rounded box, centred on a height. Returns its bottom.

        A third line hangs below.
        """
        room, lines = int((self.width - 10) / (SMALL * ADVANCE)), [words[0]]
        for word in words[1:]:
            if len(lines[-1]) + len(word) < room or len(lines) == _PILL_LINES:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        lines = [elide(line, room) for line in lines]
        width, height = text_width(max(lines, key=len), SMALL) + 10, 5 + _PILL_LINE * len(lines)
        top, theme = y - min(height, 5 + 2 * _PILL_LINE) / 2, self.theme
        self.shapes.append(
            Box((self.width - width) / 2, top, width, height, theme.surface, theme.border, 1, 8, kind="op")
        )
        for number, line in enumerate(lines, 1):
            self.centered(self.width / 2, top + number * _PILL_LINE + 0.5, line, SMALL, theme.text)
        return top + height

    def spans(self, cells: Sequence[Cell]) -> list[tuple[float, float]]:
        """The centre and the width of each box of a centred row."""
        if not cells:
            return []
        even = min(_WIDEST_BOX, (self.width + _GAP) / len(cells) - _GAP)
        widths = [max(cell.width, even) for cell in cells]
        if sum(widths) + _GAP * (len(cells) - 1) > self.width + 0.5:
            spare = (self.width - row_width(cells)) / len(cells)
            widths = [cell.width + spare for cell in cells]
        x = (self.width - sum(widths) - _GAP * (len(cells) - 1)) / 2
        spans = []
        for width in widths:
            spans.append((x + width / 2, width))
            x += width + _GAP
        return spans

    def row(self, cells: Sequence[Cell], spans: Sequence[tuple[float, float]] | None = None) -> None:
        theme = self.theme
        for (size, caption, color, dashed), (x, width) in zip(cells, spans or self.spans(cells), strict=True):
            size, caption = elide(size, MAX_CHARACTERS), elide(caption, MAX_CHARACTERS)
            fill = theme.background if dashed else theme.tint(color, 0.16)
            place = x - width / 2, self.y, width, BOX_HEIGHT
            self.shapes.append(Box(*place, fill, color, 1.2, 6, dashed, "dimension"))
            self.centered(x, self.y + (16 if caption else 22), size, LARGE, theme.text, True, "size")
            if caption:
                self.centered(x, self.y + 29, caption, SMALL, theme.muted, kind="index")
        if not cells:
            self.centered(self.width / 2, self.y + 22, "one element", TEXT, theme.muted)
        self.y += BOX_HEIGHT

    def place(self, other: "DiagramBuilder", x: float = 0) -> None:
        """Copy another diagram's contents to the current height, which stays where it is."""
        self.shapes += moved(other.shapes, x, self.y)
        self.has_more |= other.has_more

    def drawing(self, title: str) -> Drawing:
        shapes = moved(self.shapes, MARGIN, MARGIN)
        return Drawing(
            self.width + 2 * MARGIN, self.y + 2 * MARGIN, shapes, self.theme.background, title, self.has_more
        )


def row_width(cells: Sequence[Cell]) -> float:
    return sum(cell.width + _GAP for cell in cells) - _GAP


def widest_cells(*rows: Sequence[Cell]) -> list[Cell]:
    """Of each column, so that the rows can line up."""
    return [max(column, key=lambda cell: cell.width) for column in zip(*rows, strict=False)]
