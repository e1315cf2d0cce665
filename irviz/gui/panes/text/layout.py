"""The text pane's rows as paragraphs: wrapping and painting one, and which of them are in sight."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from cachetools import LRUCache
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QPixmap, QStaticText

from irviz.drawing.theme import Theme
from irviz.gui.panes.text.diff import GAP, Listing
from irviz.gui.panes.text.syntax import colored_spans, differing_spans, word_spans
from irviz.ir import Op
from irviz.trace import Trace

CACHED_LINES = 300
DEEPEST = 12
MOST_LINES = 8
CACHED = 500
LOOKAHEAD = 2000
"""The most rows in a run that may have no text, as the hidden bodies of named ops have none."""
MARGIN = 2
DIVIDER = 5
NEAR_ROWS = 12


class TextLine(NamedTuple):
    """One line on screen: a slice of a paragraph's text, and the column where it starts."""

    column: int
    start: int
    end: int


class Paragraph(NamedTuple):
    row: int
    op: Op | None
    sign: int
    text: str
    lines: tuple[TextLine, ...]
    height: int
    number: int = 0
    """The line of the input at which its op starts, if it starts here."""


class Look(NamedTuple):
    """What a paragraph's picture depends on, beside its text."""

    theme: Theme
    is_selected: bool
    is_marked: bool
    differences: tuple[tuple[int, int], ...]


class Typesetter:
    def __init__(self, font: QFont) -> None:
        self._font = font
        metrics = QFontMetricsF(font)
        self.line_height = round(metrics.height()) + 3
        self._advance = metrics.horizontalAdvance("0")
        self._digits, self._columns, self._width, self._ratio = 3, 80, 1, 1.0
        self._pictures: LRUCache[object, QPixmap] = LRUCache(CACHED_LINES, self._lines_in)

    def fit(self, trace: Trace, width: int, ratio: float) -> None:
        digits = max(3, len(str(trace.source.line + 2 * trace.history.op_count(0))))
        if (digits, width, ratio) == (self._digits, self._width, self._ratio):
            return
        self._digits, self._width, self._ratio = digits, width, ratio
        self._columns = max(30, int((width - 10) / self._advance) - digits - 4)
        self._pictures.clear()

    def lay_out(self, listing: Listing, row: int) -> Paragraph:
        sign = int(listing.rows.signs[row])
        if sign == GAP:
            return Paragraph(row, None, sign, "⋯", (TextLine(0, 0, 1),), self.line_height)
        op, depth, lines, _ = listing.text(row)
        text, slices = _fitted("\n".join(lines), depth, self._columns) if lines else ("", ())
        number = op.line if op.line and listing.is_head(row) else 0
        return Paragraph(row, op, sign, text, slices, len(slices) * self.line_height, number)

    def picture(self, paragraph: Paragraph, look: Look) -> QPixmap:
        """Kept, because most paragraphs are in sight for several steps."""
        key = paragraph.op is None, paragraph[2:], look
        if (picture := self._pictures.get(key)) is None:
            picture = QPixmap(QSize(self._width, paragraph.height) * self._ratio)
            picture.setDevicePixelRatio(self._ratio)
            self._paint(picture, paragraph, look)
            self._pictures[key] = picture
        return picture

    def _lines_in(self, picture: QPixmap) -> int:
        return round(picture.height() / self._ratio / self.line_height)

    def _paint(self, picture: QPixmap, paragraph: Paragraph, look: Look) -> None:
        theme, selected, marked, differences = look
        ink = {-1: theme.erased, 1: theme.added}.get(paragraph.sign)
        shade = ink or (selected and theme.accent) or (marked and theme.modified)
        picture.fill(QColor(theme.tint(shade, 0.16 if selected else 0.11) if shade else theme.surface))
        with QPainter(picture) as painter:
            if selected or marked:
                painter.fillRect(
                    0, 0, 3, paragraph.height, QColor(theme.accent if selected else theme.modified)
                )
            painter.setFont(self._font)
            if ink:
                self._write(painter, "+" if paragraph.sign > 0 else "−", -2, ink)
                for left, right in differences:
                    for line, (column, start, end) in _parts(paragraph.lines, left, right):
                        area = self._x(column), line * self.line_height, (end - start) * self._advance
                        painter.fillRect(QRectF(*area, self.line_height), QColor(theme.tint(ink, 0.3)))
            if paragraph.number:
                self._write(painter, str(paragraph.number), -3 - len(str(paragraph.number)), theme.edge)
            plain = theme.text if paragraph.op else theme.muted
            for left, right, color in _covering(paragraph.text, theme, plain):
                for line, (column, start, end) in _parts(paragraph.lines, left, right):
                    self._write(painter, paragraph.text[start:end], column, color, line)

    def _x(self, column: int) -> float:
        return (column + self._digits + 4) * self._advance

    def _write(self, painter: QPainter, text: str, column: int, color: str, line: int = 0) -> None:
        if not text.isspace():
            painter.setPen(_pen(color))
            painter.drawStaticText(round(self._x(column)), line * self.line_height + 1, _shaped(text))


class Position(NamedTuple):
    top: int
    """The first row in sight."""
    lower: int | None = None
    """The row that a lower half starts with, when one place can't show both what went and what came."""


class Part(NamedTuple):
    """The pane, or half of it."""

    top: int
    bottom: int
    paragraphs: list[tuple[int, Paragraph]]
    """Each after the y of its top."""


class Page:
    """A listing in a pane of some height: which rows are in sight, and where to scroll to show others."""

    def __init__(self, listing: Listing, typesetter: Typesetter, height: int) -> None:
        self.listing = listing
        self.height = height
        self._typesetter = typesetter
        self._count = len(listing.rows.entries)
        self._paragraphs: LRUCache[int, Paragraph] = LRUCache(CACHED)
        self._differences: dict[int, tuple[tuple[int, int], ...]] = {}

    @property
    def last_top(self) -> int:
        """In a long text, laying out the last page at every step would cost more than it is worth."""
        return (
            self.top_for(self._count - 1, self.height - 2 * MARGIN) if self._count < 300 else self._count - 3
        )

    @property
    def _middle(self) -> int:
        line = self._typesetter.line_height
        return MARGIN + max(1, round((self.height - DIVIDER) / 2 / line - 0.2)) * line

    def in_sight(self, position: Position) -> list[Part]:
        if position.lower is None:
            return [self._part(position.top, 0, self.height)]
        return [
            self._part(position.top, 0, self._middle, other_half=position.lower),
            self._part(position.lower, self._middle + DIVIDER, self.height, other_half=position.top),
        ]

    def paragraphs(self, start: int, direction: int, stop: int = 0) -> Iterator[Paragraph]:
        """Those that have text, from `start` to the end, or backwards as far as `stop`."""
        silent = 0
        for row in range(min(start, self._count - 1), self._count if direction > 0 else stop - 1, direction):
            if (paragraph := self._paragraphs.get(row)) is None:
                paragraph = self._paragraphs[row] = self._typesetter.lay_out(self.listing, row)
            silent = 0 if paragraph.height else silent + 1
            if silent > LOOKAHEAD:
                return
            if paragraph.height:
                yield paragraph

    def differences(self, paragraph: Paragraph) -> tuple[tuple[int, int], ...]:
        """The stretches of a changed op's text that its other version lacks."""
        if abs(paragraph.sign) == 1 and paragraph.row not in self._differences:
            other = self.listing.counterpart(paragraph.row)
            if not other:
                spans = []
            elif other.is_generic == self.listing.text(paragraph.row).is_generic:
                spans = differing_spans(paragraph.text, "\n".join(other.lines))
            else:  # only the operands are written alike in generic form and in custom syntax
                spans = word_spans(paragraph.text, self.listing.operands_not_in(paragraph.row, other.op))
            self._differences[paragraph.row] = tuple(spans)
        return self._differences.get(paragraph.row, ())

    def top_for(self, row: int, room: float) -> int:
        """The earliest row from which the text through `row` fits in this height."""
        top = row
        for paragraph in self.paragraphs(row, -1):
            room -= paragraph.height
            if room < 0:
                return top
            top = paragraph.row
        return top if top > LOOKAHEAD else 0

    def position_for_change(self, top: int, selection: int) -> Position | None:
        """Where to scroll from `top` to see the change; None if there is none."""
        rows = self.listing.rows
        if not (halves := rows.halves(selection)):
            return None
        first, last = min(halves), max(halves)
        if not self.shows(first, first, last):
            upper = self._part(first, 0, self._middle).paragraphs
            return Position(first) if any(each.row == last for _, each in upper) else Position(*halves)
        # Take in the changed rows nearby, as far as they fit.
        near = rows.changed[(rows.changed > first - NEAR_ROWS) & (rows.changed < last + NEAR_ROWS)].tolist()
        first = next(row for row in near if self.shows(row, row, last))
        last = next(row for row in reversed(near) if self.shows(first, first, row))
        if self.shows(top, first, last):
            return Position(top)
        with_context = self.top_for(first, self.height * 0.45)
        return Position(min(first, max(with_context, self.top_for(last, self.height - 2 * MARGIN))))

    def shows(self, top: int, first: int, last: int) -> bool:
        if top > first or last - top > LOOKAHEAD:
            return False
        room = self.height
        for paragraph in self.paragraphs(last, -1, stop=top):
            room -= paragraph.height
            if room < 0:
                return top == last
        return True

    def _part(self, row: int, top: int, bottom: int, other_half: int | None = None) -> Part:
        """Half a pane ends before the row with which the other half starts."""
        part, y, line = Part(top, bottom, []), top + MARGIN, self._typesetter.line_height
        for paragraph in self.paragraphs(row, 1):
            if paragraph.row == other_half:
                break
            if other_half is not None and not part.paragraphs and (spans := self.differences(paragraph)):
                # Half a pane may be too low for a long op, so it scrolls to the words that differ.
                lines = sum(each.start <= spans[0][0] for each in paragraph.lines)
                y -= max(0, lines - max(1, (bottom - y) // line)) * line
            part.paragraphs.append((y, paragraph))
            if (y := y + paragraph.height) >= bottom:
                break
        return part


@lru_cache(maxsize=CACHED)
def _fitted(text: str, depth: int, columns: int) -> tuple[str, tuple[TextLine, ...]]:
    """The text as it is shown, which leaves out the middle of a long one, and its lines."""
    text = text.expandtabs(2)
    slices = wrapped(text, 2 * min(depth, DEEPEST), columns)
    if len(slices) > MOST_LINES:
        column, start, _ = slices[MOST_LINES - 2]
        text = f"{text[:start]}…\n{text[slices[-1].start :]}"
        tail = TextLine(slices[-1].column, start + 2, len(text))
        slices = [*slices[: MOST_LINES - 2], TextLine(column, start, start + 1), tail]
    return text, tuple(slices)


@cache
def _pen(color: str) -> QPen:
    return QPen(QColor(color))


@lru_cache(maxsize=4096)
def _shaped(text: str) -> QStaticText:
    """Finding a word's glyphs costs more than drawing them, and the same words come again and again."""
    shaped = QStaticText(text)
    shaped.setTextFormat(Qt.TextFormat.PlainText)
    return shaped


def _parts(lines: tuple[TextLine, ...], left: int, right: int) -> Iterator[tuple[int, TextLine]]:
    """A slice of a paragraph's text, cut where it wraps. Each part comes after the number of its line."""
    for line, (column, start, end) in enumerate(lines):
        if left < end and right > start:
            yield line, TextLine(column + max(0, left - start), max(left, start), min(right, end))


def wrapped(text: str, indent: int, columns: int) -> list[TextLine]:
    """Break at spaces where there are any. What continues an op hangs four columns in."""
    slices: list[TextLine] = []
    start = 0
    for line in text.split("\n"):
        end = start + len(line)
        start = end - len(line.lstrip())
        column = indent + 4 * (bool(slices) and not line.lstrip().startswith(("^", "}")))
        while end - start > (room := max(20, columns - column)):
            cut = text.rfind(" ", start + room // 2, start + room) + 1 or start + room
            slices.append(TextLine(column, start, cut))
            start, column = cut, indent + 4
        slices.append(TextLine(column, start, end))
        start = end + 1
    return slices


def _covering(text: str, theme: Theme, plain: str) -> Iterator[tuple[int, int, str]]:
    """The coloured spans, with plain ones between them."""
    at = 0
    for span in (*colored_spans(text, theme), (len(text), len(text), plain)):
        yield from (each for each in ((at, span[0], plain), span) if each[0] < each[1])
        at = span[1]
