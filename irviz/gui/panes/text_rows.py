"""Wrapping, colouring and painting one row of the text pane."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QStaticText

from irviz.drawing.theme import Theme
from irviz.gui.model.session import Session
from irviz.gui.model.syntax import colored_spans, differing_spans
from irviz.gui.model.text_diff import GAP, TextDiff
from irviz.ir import Op

DEEPEST = 12
MOST_LINES = 8
CACHED = 500


class Stretch(NamedTuple):
    """One line on screen: a slice of a paragraph's text, and the column where it starts."""

    column: int
    start: int
    end: int


class Paragraph(NamedTuple):
    row: int
    op: Op | None
    sign: int
    text: str
    lines: tuple[Stretch, ...]
    height: int


class Typesetter:
    def __init__(self, diff: TextDiff, session: Session, font: QFont) -> None:
        self._diff, self._session, self._font = diff, session, font
        metrics = QFontMetricsF(font)
        self.line_height = round(metrics.height()) + 3
        self._advance = metrics.horizontalAdvance("0")
        self._digits, self._columns = 3, 80
        self._paragraphs: dict[int, Paragraph] = {}
        self._differences: dict[int, list[tuple[int, int]]] = {}

    def reset(self, width: int) -> None:
        history = self._session.trace.history
        last_line = self._session.trace.source.line + 2 * len(history.ops.initial)
        self._digits = max(3, len(str(last_line)))
        self._columns = max(30, int((width - 10) / self._advance) - self._digits - 4)
        self._paragraphs, self._differences = {}, {}

    def paragraph(self, row: int) -> Paragraph:
        if row not in self._paragraphs:
            if len(self._paragraphs) > CACHED:
                self._paragraphs, self._differences = {}, {}
            self._paragraphs[row] = self._lay_out(row)
        return self._paragraphs[row]

    def paint(self, painter: QPainter, paragraph: Paragraph, top: int, width: int) -> None:
        session, theme, op = self._session, self._session.theme, paragraph.op
        ink = {-1: theme.erased, 1: theme.added}.get(paragraph.sign)
        selected = op is not None and op.id == session.selection
        marked = op is not None and op.id in session.highlighted
        if shade := ink or (selected and theme.accent) or (marked and theme.modified):
            strength = 0.16 if selected else 0.11
            painter.fillRect(QRectF(0, top, width, paragraph.height), QColor(theme.tint(shade, strength)))
        if selected or marked:
            bar = QRectF(0, top, 3, paragraph.height)
            painter.fillRect(bar, QColor(theme.accent if selected else theme.modified))
        painter.setFont(self._font)
        if op and op.line and self._diff.is_head(paragraph.row):
            self._write(painter, str(op.line), -3 - len(str(op.line)), top, theme.edge)
        if ink:
            self._write(painter, "+" if paragraph.sign > 0 else "−", -2, top, ink)
            self._shade_differences(painter, paragraph, top, QColor(theme.tint(ink, 0.3)))
        plain = theme.text if op else theme.muted
        for color, words in _words_by_color(paragraph.text, paragraph.lines, theme, plain).items():
            painter.setPen(_pen(color))
            for line, column, word in words:
                painter.drawStaticText(round(self._x(column)), top + line * self.line_height + 1, word)

    def _shade_differences(self, painter: QPainter, paragraph: Paragraph, top: int, color: QColor) -> None:
        for left, right in self._differing(paragraph):
            for line, (column, start, end) in _parts(paragraph.lines, left, right):
                y, width = top + line * self.line_height, (end - start) * self._advance
                painter.fillRect(QRectF(self._x(column), y, width, self.line_height), color)

    def _x(self, column: int) -> float:
        return (column + self._digits + 4) * self._advance

    def _write(self, painter: QPainter, text: str, column: int, top: int, color: str) -> None:
        painter.setPen(_pen(color))
        painter.drawStaticText(round(self._x(column)), top + 1, _shaped(text))

    def _differing(self, paragraph: Paragraph) -> list[tuple[int, int]]:
        if paragraph.row not in self._differences:
            other = self._diff.counterpart(paragraph.row)
            spans = differing_spans(paragraph.text, "\n".join(other.lines)) if other else []
            self._differences[paragraph.row] = spans
        return self._differences[paragraph.row]

    def _lay_out(self, row: int) -> Paragraph:
        assert self._diff.rows
        sign = int(self._diff.rows.signs[row])
        if sign == GAP:
            return Paragraph(row, None, sign, "⋯", (Stretch(0, 0, 1),), self.line_height)
        op, depth, lines = self._diff.text(row)
        text = "\n".join(lines).expandtabs(2)
        stretches = wrapped(text, 2 * min(depth, DEEPEST), self._columns) if lines else []
        if len(stretches) > MOST_LINES:
            column, start, _ = stretches[MOST_LINES - 2]
            text = f"{text[:start]}…\n{text[stretches[-1].start :]}"
            tail = Stretch(stretches[-1].column, start + 2, len(text))
            stretches = [*stretches[: MOST_LINES - 2], Stretch(column, start, start + 1), tail]
        return Paragraph(row, op, sign, text, tuple(stretches), len(stretches) * self.line_height)


@cache
def _pen(color: str) -> QPen:
    return QPen(QColor(color))


@lru_cache(maxsize=4096)
def _shaped(text: str) -> QStaticText:
    """Finding a word's glyphs costs more than drawing them, and the same words come again and again."""
    shaped = QStaticText(text)
    shaped.setTextFormat(Qt.TextFormat.PlainText)
    return shaped


@lru_cache(maxsize=CACHED)
def _words_by_color(
    text: str, lines: tuple[Stretch, ...], theme: Theme, plain: str
) -> dict[str, list[tuple[int, int, QStaticText]]]:
    """Each word after its line and its column."""
    words: dict[str, list[tuple[int, int, QStaticText]]] = {}
    for left, right, color in _covering(text, list(colored_spans(text, theme)), plain):
        for line, (column, start, end) in _parts(lines, left, right):
            if not text[start:end].isspace():
                words.setdefault(color, []).append((line, column, _shaped(text[start:end])))
    return words


def _parts(lines: tuple[Stretch, ...], left: int, right: int) -> Iterator[tuple[int, Stretch]]:
    """A slice of a paragraph's text, cut where it wraps. Each part comes after the number of its line."""
    for line, (column, start, end) in enumerate(lines):
        if left < end and right > start:
            yield line, Stretch(column + max(0, left - start), max(left, start), min(right, end))


def wrapped(text: str, indent: int, columns: int) -> list[Stretch]:
    """Break at spaces where there are any. What continues an op hangs four columns in."""
    stretches: list[Stretch] = []
    start = 0
    for line in text.split("\n"):
        end = start + len(line)
        start = end - len(line.lstrip())
        column = indent + 4 * (bool(stretches) and not line.lstrip().startswith(("^", "}")))
        while end - start > (room := max(20, columns - column)):
            cut = text.rfind(" ", start + room // 2, start + room) + 1 or start + room
            stretches.append(Stretch(column, start, cut))
            start, column = cut, indent + 4
        stretches.append(Stretch(column, start, end))
        start = end + 1
    return stretches


def _covering(text: str, spans: list[tuple[int, int, str]], plain: str) -> list[tuple[int, int, str]]:
    """The spans, with plain ones between them."""
    covered: list[tuple[int, int, str]] = []
    at = 0
    for span in [*spans, (len(text), len(text), plain)]:
        covered += (at, span[0], plain), span
        at = span[1]
    return [span for span in covered if span[0] < span[1]]
