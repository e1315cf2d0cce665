"""Nodes as small cached images. From one frame to the next, and on both sides, most look the same."""

import math
from collections import OrderedDict

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QPainter, QTransform

from irviz.drawing.illustrator import Illustrator
from irviz.drawing.panel import Figure
from irviz.drawing.shapes import Shape
from irviz.export.painting import paint

BORDER = 12.0
"""Room for a badge or a ring."""
LARGEST = 150_000
"""In pixels. A larger node is mostly out of view."""
MOST_BYTES = 32 * 2**20


class Sprites:
    def __init__(self) -> None:
        self._images: OrderedDict[tuple[Shape, ...], QImage] = OrderedDict()
        self._bytes = 0
        self._scale = 0.0
        self._is_zooming = False

    def begin_frame(self, scale: float) -> None:
        """`scale` is in device pixels to the unit."""
        self._is_zooming = scale != self._scale and self._scale > 0
        if scale != self._scale:
            self._images.clear()
            self._scale, self._bytes = scale, 0

    def paint(self, painter: QPainter, illustrator: Illustrator, figures: list[Figure]) -> None:
        if self._is_zooming:
            paint(painter, illustrator.shapes(figures, ()))
            return
        to_view, ratio = painter.transform(), painter.device().devicePixelRatio()
        for figure in figures:
            card = figure.card
            width = math.ceil((card.width + 2 * BORDER) * self._scale)
            height = math.ceil((card.rise + card.height + 2 * BORDER) * self._scale)
            if width * height > LARGEST:
                painter.setTransform(to_view)
                paint(painter, illustrator.figure(figure))
                continue
            shapes = tuple(illustrator.figure(Figure(figure.node, card, BORDER, BORDER + card.rise)))
            if (image := self._images.get(shapes)) is None:
                image = self._render(shapes, width, height, ratio)
            corner = to_view.map(QPointF(figure.x - BORDER, figure.y - card.rise - BORDER)) * ratio
            painter.setTransform(QTransform())
            painter.drawImage(QPointF(corner.toPoint()) / ratio, image)
        painter.setTransform(to_view)

    def _render(self, shapes: tuple[Shape, ...], width: int, height: int, ratio: float) -> QImage:
        image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            painter.scale(self._scale, self._scale)
            paint(painter, shapes)
        image.setDevicePixelRatio(ratio)
        self._images[shapes] = image
        self._bytes += image.sizeInBytes()
        while self._bytes > MOST_BYTES:
            self._bytes -= self._images.popitem(last=False)[1].sizeInBytes()
        return image
