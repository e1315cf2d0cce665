"""One plane of a constant as colours."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from irviz.drawing.diagrams.histogram import heat_color
from irviz.drawing.theme import LIGHT, Theme
from irviz.gui.tensors.slice_picker import Plane
from irviz.tensors.constants.statistics import Statistics, scaled
from irviz.tensors.constants.values import Values

MAX_CELLS = 256
"""Each way. A larger plane is thinned evenly."""
_SHADES = 101
_CELL_HEIGHT, _MIN_HEIGHT, _MAX_HEIGHT = 20, 24, 160
_GRID_FROM = 9
"""Cells of at least this many pixels get a line between them."""


class HeatMap(QWidget):
    picked = Signal(float, float)
    """A click, as shares of the way along the plane's rows and its columns."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Heat map")
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setToolTip(
            "Click to find an element in the table. NaN is amber; infinities have the text's colour."
        )
        self.image = QImage()
        self._theme = LIGHT
        self._is_line = False

    def show_plane(self, values: Values, plane: Plane, summary: Statistics, theme: Theme) -> None:
        floats = np.atleast_2d(values.plane(plane.start, plane.axes, MAX_CELLS))
        shades = [heat_color(summary, shade / (_SHADES - 1), theme) for shade in range(_SHADES)]
        palette = np.array(
            [QColor(color).rgb() for color in (*shades, theme.modified, theme.text)], np.uint32
        )
        places = np.rint(scaled(floats, summary.minimum or 0, summary.maximum or 0) * (_SHADES - 1))
        places = np.select([np.isnan(floats), np.isinf(floats)], [_SHADES, _SHADES + 1], places)
        rows, columns = floats.shape
        pixels = palette[places.astype(np.intp)].tobytes()
        self.image = QImage(pixels, columns, rows, QImage.Format.Format_RGB32).copy()
        self._theme, self._is_line = theme, len(plane.axes) < 2
        self.setFixedHeight(max(_MIN_HEIGHT, min(rows * _CELL_HEIGHT, _MAX_HEIGHT)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        width, height = self.width() / self.image.width(), self.height() / self.image.height()
        with QPainter(self) as painter:
            painter.drawImage(QRectF(self.rect()), self.image)
            if min(width, height) >= _GRID_FROM:
                painter.setPen(QColor(self._theme.surface))
                for x in np.arange(1, self.image.width()) * width:
                    painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))
                for y in np.arange(1, self.image.height()) * height:
                    painter.drawLine(QPointF(0, y), QPointF(self.width(), y))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        down, across = event.position().y() / self.height(), event.position().x() / self.width()
        # One dimension is a strip here, but a column in the table.
        self.picked.emit(*((across, 0.0) if self._is_line else (down, across)))
