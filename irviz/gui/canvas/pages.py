"""A wrapped scene as a few images, so that panning over a thousand bands doesn't draw a thousand tiles.

The images hold the columns side by side, cut at whole multiples of the view's height. Any view of them is
two pieces: the columns' lower parts, above the upper parts of those to their right.
"""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QPainter

from irviz.gui.canvas.camera import Camera, Column
from irviz.gui.canvas.scene import Area

WIDTH = 256
OVERHANG = 8
"""In pixels."""
MOST_BYTES = 64 * 2**20

Render = Callable[[QPainter, Column], bool]
"""Paints a piece of the scene, and returns whether that is final."""


class Pages:
    def __init__(self) -> None:
        self._images: dict[int, QImage] = {}
        self._look: object = None

    def begin_frame(self, look: object) -> bool:
        """Was the last frame alike? `look` is equal for frames that differ only by panning."""
        is_same = look == self._look
        if not is_same or sum(image.sizeInBytes() for image in self._images.values()) > MOST_BYTES:
            self._look, self._images = look, {}
        return is_same

    def paint(self, painter: QPainter, camera: Camera, bounds: Area, render: Render) -> None:
        height, pitch = round(camera.height), round(camera.pitch(bounds) * camera.zoom)
        first, cut = divmod(round(camera.area.top * camera.zoom), height)
        for column, top in ((first, -cut), (first + 1, height - cut)):
            left = round(camera.area.left * camera.zoom) + column * pitch
            for number in range(left // WIDTH, math.ceil((left + camera.width) / WIDTH)):
                if (image := self._images.get(number)) is None:
                    image = self._render(number, camera, bounds, painter.device().devicePixelRatio(), render)
                painter.drawImage(QPointF(number * WIDTH - left, top), image)

    def _render(self, number: int, camera: Camera, bounds: Area, ratio: float, render: Render) -> QImage:
        zoom, height, pitch = camera.zoom, round(camera.height), round(camera.pitch(bounds) * camera.zoom)
        image = QImage(
            math.ceil(WIDTH * ratio), math.ceil(height * ratio), QImage.Format.Format_ARGB32_Premultiplied
        )
        image.setDevicePixelRatio(ratio)
        image.fill(Qt.GlobalColor.transparent)
        first = math.ceil((number * WIDTH - bounds.right * zoom - OVERHANG) / pitch)
        last = math.floor(((number + 1) * WIDTH - bounds.left * zoom + OVERHANG) / pitch)
        is_final = True
        with QPainter(image) as painter:
            for column in range(max(first, 0), min(last, math.floor(bounds.bottom * zoom / height)) + 1):
                area = bounds._replace(top=column * height / zoom, bottom=(column + 1) * height / zoom)
                is_final &= render(painter, Column(area, column * pitch - number * WIDTH, -column * height))
        if is_final:
            self._images[number] = image
        return image
