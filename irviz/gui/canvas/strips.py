"""A wrapped scene as a few images, so that panning over a thousand bands doesn't draw a thousand tiles."""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QPainter

from irviz.gui.canvas.camera import Column
from irviz.gui.canvas.scene import Area

HEIGHT = 1024
BORDER = 8
"""In pixels."""
MOST_BYTES = 64 * 2**20


class Strips:
    def __init__(self) -> None:
        self._images: dict[int, QImage] = {}
        self._look: object = None

    def begin_frame(self, look: object) -> bool:
        """Was the last frame alike? `look` is equal for frames that differ only by panning."""
        is_same = look == self._look
        if not is_same or sum(image.sizeInBytes() for image in self._images.values()) > MOST_BYTES:
            self._look, self._images = look, {}
        return is_same

    def paint(
        self, painter: QPainter, column: Column, zoom: float, render: Callable[[QPainter, Column], bool]
    ) -> None:
        """`render` paints a piece of the scene, and returns whether that is final."""
        area, ratio = column.area, painter.device().devicePixelRatio()
        left, width = math.floor(area.left * zoom) - BORDER, math.ceil(area.width * zoom) + 2 * BORDER
        for number in range(math.floor(area.top * zoom / HEIGHT), math.ceil(area.bottom * zoom / HEIGHT)):
            top = number * HEIGHT
            if (image := self._images.get(number)) is None:
                size = math.ceil(width * ratio), math.ceil(HEIGHT * ratio)
                image = QImage(*size, QImage.Format.Format_ARGB32_Premultiplied)
                image.setDevicePixelRatio(ratio)
                image.fill(Qt.GlobalColor.transparent)
                piece = Area(area.left, top / zoom, area.right, (top + HEIGHT) / zoom)
                with QPainter(image) as inner:
                    if render(inner, Column(piece, -left, -top)):
                        self._images[number] = image
            painter.drawImage(QPointF(round(column.x) + left, round(column.y) + top), image)
