"""A whole drawing as pixels or as a PDF page, with or without a display."""

import math

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QApplication

from irviz.drawing.shapes import Drawing
from irviz.errors import IrvizError
from irviz.export.labels import printable
from irviz.export.painting import paint

PIXELS_PER_INCH = 96
POINTS_PER_PIXEL = 72 / PIXELS_PER_INCH


def to_image(drawing: Drawing, scale: float) -> QImage:
    _start_qt()
    width, height = (max(1, math.ceil(side * scale)) for side in (drawing.width, drawing.height))
    image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    if image.isNull():
        raise IrvizError(f"there is not enough memory for {width}×{height} pixels; use a smaller scale")
    image.fill(QColor(drawing.background or Qt.GlobalColor.transparent))
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        paint(painter, drawing.shapes)
    return image


def to_png(drawing: Drawing, scale: float) -> bytes:
    buffer = QBuffer()
    to_image(drawing, scale).save(buffer, "PNG")
    return bytes(buffer.data().data())


def to_pdf(drawings: list[Drawing]) -> bytes:
    """A page for each drawing, exactly its size."""
    _start_qt()
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(PIXELS_PER_INCH)
    writer.setCreator("irviz")
    writer.setTitle(printable(drawings[0].title))
    writer.setPageMargins(QMarginsF())
    writer.setPageSize(_page_size(drawings[0]))
    with QPainter(writer) as painter:
        for number, drawing in enumerate(drawings):
            if number:
                writer.setPageSize(_page_size(drawing))
                writer.newPage()
            if drawing.background:
                page = writer.pageLayout().fullRectPixels(PIXELS_PER_INCH)
                painter.fillRect(QRectF(page).adjusted(0, 0, 1, 1), QColor(drawing.background))
            paint(painter, drawing.shapes)
    return bytes(buffer.data().data())


def _page_size(drawing: Drawing) -> QPageSize:
    width, height = (max(1, math.ceil(side * POINTS_PER_PIXEL)) for side in (drawing.width, drawing.height))
    return QPageSize(QSizeF(width, height), QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)


def _start_qt() -> None:
    """Fonts need an application. It is the widgets' kind, because a process can only ever have one."""
    if QApplication.instance() is None:
        QApplication(["irviz", "-platform", "offscreen"])
