"""A whole drawing as pixels or as a PDF page, with or without a display."""

import math

from PySide6.QtCore import QBuffer, QMarginsF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QImageWriter, QPageSize, QPainter, QPdfWriter

from irviz.drawing.shapes import Drawing
from irviz.errors import IrvizError
from irviz.export import limits
from irviz.export.application import start_qt
from irviz.export.labels import printable
from irviz.export.painting import paint

PIXELS_PER_INCH = 96
POINTS_PER_PIXEL = 72 / PIXELS_PER_INCH


def to_image(drawing: Drawing, scale: float | None = None) -> QImage:
    scale = limits.image_scale(drawing, scale)
    start_qt()
    width, height = _whole_size(drawing, scale)
    channels = QImage.Format.Format_RGB32 if drawing.background else QImage.Format.Format_ARGB32_Premultiplied
    image = QImage(width, height, channels)
    if image.isNull():
        raise IrvizError(f"there is not enough memory for {width}×{height} pixels; use a smaller scale")
    image.fill(QColor(drawing.background or Qt.GlobalColor.transparent))
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        paint(painter, drawing.shapes)
    return image


def to_png(image: QImage) -> bytes:
    buffer = QBuffer()
    if not QImageWriter(buffer, b"png").write(image):
        raise IrvizError("Qt could not encode this picture as PNG; use a smaller scale")
    return bytes(buffer.data().data())


def to_pdf(drawing: Drawing, scale: float | None = None) -> bytes:
    """One page, exactly the drawing's size, of outlines and selectable text."""
    scale = limits.pdf_scale(drawing, scale)
    start_qt()
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(PIXELS_PER_INCH)
    writer.setCreator("irviz")
    writer.setTitle(printable(drawing.title))
    points = QSizeF(*_whole_size(drawing, scale * POINTS_PER_PIXEL))
    writer.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        if drawing.background:
            painter.fillRect(0, 0, writer.width() + 1, writer.height() + 1, QColor(drawing.background))
        painter.scale(scale, scale)
        paint(painter, drawing.shapes)
    return bytes(buffer.data().data())


def _whole_size(drawing: Drawing, scale: float) -> tuple[int, int]:
    return max(1, math.ceil(drawing.width * scale)), max(1, math.ceil(drawing.height * scale))
