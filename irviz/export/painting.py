"""The display list on a QPainter: the screen, PNG, PDF and GIF all draw through here."""

import threading
from collections.abc import Iterable
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QPen

from irviz.drawing.shapes import (
    ADVANCE,
    DASHES,
    FONT_FAMILIES,
    Box,
    Label,
    Line,
    Shape,
    printable,
    text_width,
)
from irviz.drawing.theme import light_and_dark

WIDTH_TOLERANCE = 0.5
"""Pixels by which a label may miss its width before it is stretched to fit."""


def paint(painter: QPainter, shapes: Iterable[Shape]) -> None:
    """Draw the shapes in order, under the painter's transform. The painter is left as it was."""
    painter.save()
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
    painter.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
    try:
        for shape in shapes:
            if isinstance(shape, Label):
                _paint_label(painter, shape)
                continue
            painter.setPen(_pen(shape.stroke, shape.line_width, shape.dashed))
            painter.setBrush(_brush(shape.fill))
            if isinstance(shape, Line):
                painter.drawPath(_path(shape))
            else:
                _paint_box(painter, shape)
    finally:
        painter.restore()


def to_color(color: str) -> QColor:
    return QColor(light_and_dark(color)[0])


def _paint_box(painter: QPainter, box: Box) -> None:
    rectangle = QRectF(box.x, box.y, box.width, box.height)
    if box.radius:
        painter.drawRoundedRect(rectangle, box.radius, box.radius)
    else:
        painter.drawRect(rectangle)


def _paint_label(painter: QPainter, label: Label) -> None:
    text, stretch = _fitted(label.text, label.size, label.bold)
    painter.setFont(_fonts.get(label.size, label.bold))
    painter.setPen(_pen(label.color, 1.0, False))
    if stretch == 1:
        painter.drawText(QPointF(label.x, label.y), text)
        return
    painter.save()
    painter.translate(label.x, label.y)
    painter.scale(stretch, 1)
    painter.drawText(QPointF(), text)
    painter.restore()


@lru_cache(maxsize=2048)
def _path(line: Line) -> QPainterPath:
    path = QPainterPath()
    path.setFillRule(Qt.FillRule.WindingFill)
    points = line.points
    if not points:
        return path
    path.moveTo(*points[0])
    if line.curved:
        for start in range(1, len(points) - 2, 3):
            path.cubicTo(*points[start], *points[start + 1], *points[start + 2])
    else:
        for point in points[1:]:
            path.lineTo(*point)
    if line.fill:
        path.closeSubpath()
    return path


@lru_cache(maxsize=16384)
def _fitted(text: str, size: float, bold: bool) -> tuple[str, float]:
    """The text to draw, and the stretch that gives it its width when glyphs come from other fonts."""
    text = printable(text)
    wanted, actual = text_width(text, size), QFontMetricsF(_fonts.get(size, bold)).horizontalAdvance(text)
    return text, wanted / actual if actual > 0 and abs(wanted - actual) > WIDTH_TOLERANCE else 1.0


def _font(size: float, bold: bool) -> QFont:
    """Whichever monospace font the system has, spaced out or in to the advance that layout assumed."""
    font = QFont([*FONT_FAMILIES, "monospace"])
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPixelSize(max(1, round(size)))
    font.setBold(bold)
    font.setKerning(False)
    # Hinting rounds advances to whole pixels, which would make a label's width depend on the zoom.
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    natural = QFontMetricsF(font).horizontalAdvance("0")
    font.setLetterSpacing(QFont.SpacingType.AbsoluteSpacing, size * ADVANCE - natural)
    return font


class _Fonts(threading.local):
    """A QFont holds its thread's glyph cache, and exports are painted off the window's thread."""

    def __init__(self) -> None:
        self.get = lru_cache(maxsize=128)(_font)


_fonts = _Fonts()


@lru_cache(maxsize=1024)
def _pen(color: str | None, width: float, dashed: bool) -> QPen:
    if color is None or width <= 0:
        return QPen(Qt.PenStyle.NoPen)
    pen = QPen(to_color(color), width)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    if dashed:
        pen.setDashPattern([length / width for length in DASHES])
    return pen


@lru_cache(maxsize=1024)
def _brush(color: str | None) -> QBrush:
    return QBrush(to_color(color)) if color else QBrush()
