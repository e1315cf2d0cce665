"""A tensor's elements: their statistics, and one chosen plane as a heat map and as a table."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QHeaderView, QSpinBox, QWidget

from irviz.drawing.diagrams.histogram import draw_statistics, heat_color
from irviz.drawing.theme import LIGHT, Theme
from irviz.gui import plain, style
from irviz.gui.panes.inspector.drawing_view import DrawingView
from irviz.gui.widgets import RIGHT, USUAL, Table, column, named
from irviz.tensors.constants.constant import Constant
from irviz.tensors.constants.statistics import Statistics, scaled
from irviz.tensors.constants.values import Values
from irviz.tensors.elements import item_text

MAX_SECTIONS = 50_000
"""A table shows at most so many rows or columns at once; the picker says where they start."""
_MAX_SPIN = 2**31 - 1
MAX_CELLS = 256
"""Each way. A larger plane is thinned evenly."""
_SHADES = 101
_CELL_HEIGHT, _MIN_HEIGHT, _MAX_HEIGHT = 20, 24, 160
_GRID_FROM = 9
"""Cells of at least this many pixels get a line between them."""
_VISIBLE_ROWS = 8
_DIGITS, _EXACT_DIGITS = 4, 17
_ROOM = 250
"""Columns that need fewer pixels than this are stretched to fill the table."""


class ElementsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shown: tuple[Values, Statistics | None] | None = None
        self._theme = LIGHT
        self._dims: tuple[int, ...] = ()
        self.statistics, self.heat_map, self.table = DrawingView(), HeatMap(), PlaneTable()
        self.picker = SlicePicker(self._dims)
        self._column = column(self.statistics, self.picker, self.heat_map, self.table, spacing=USUAL)
        self.setLayout(self._column)
        self.heat_map.picked.connect(self._select)

    def show_elements(self, values: Values | None, summary: Statistics | None, theme: Theme) -> None:
        """The slice is kept while the shape is."""
        self.shown, self._theme = (values, summary) if values else None, theme
        self.table.clear()
        for widget in (self.statistics, self.picker, self.heat_map, self.table):
            widget.hide()
        if values is None:
            return
        if (dims := values.constant.dims if has_planes(values.constant) else ()) != self._dims:
            stale, self.picker, self._dims = self.picker, SlicePicker(dims), dims
            self._column.replaceWidget(stale, self.picker)
            stale.deleteLater()
            self.picker.changed.connect(self._draw)
        self.picker.setVisible(self.picker.has_controls)
        self._draw()

    def _draw(self) -> None:
        if self.shown is None:
            return
        values, summary = self.shown
        if summary:
            self.statistics.show_drawing(draw_statistics(summary, self._theme), self._theme)
            self.statistics.show()
        if has_planes(values.constant):
            self.table.show_plane(values, self.picker.plane)
            self.table.show()
            if summary:
                self.heat_map.show_plane(values, self.picker.plane, summary, self._theme)
                self.heat_map.show()

    def _select(self, down: float, across: float) -> None:
        self.table.go_to(*self.picker.reveal(down, across))


def has_planes(constant: Constant) -> bool:
    return constant.count > 1 and not constant.holds_one


class Plane(NamedTuple):
    axes: tuple[int, ...]
    """The dimensions along the rows and the columns; fewer for a tensor of rank 0 or 1."""
    start: tuple[int, ...]
    """The index of the table's first element."""

    def index_at(self, row: int, column: int) -> tuple[int, ...]:
        offsets = dict(zip(self.axes, (row, column), strict=False))
        return tuple(start + offsets.get(dim, 0) for dim, start in enumerate(self.start))

    def title(self, section: int, orientation: Qt.Orientation) -> str | None:
        """Of a row or a column of the table."""
        side = int(orientation == Qt.Orientation.Horizontal)
        return str(self.start[self.axes[side]] + section) if side < len(self.axes) else None


class SlicePicker(QWidget):
    """Made for one shape. It has only the controls that the shape needs, which may be none."""

    changed = Signal()

    def __init__(self, dims: tuple[int, ...]) -> None:
        super().__init__()
        self._dims = dims
        # The last dimensions that have something to show.
        self._axes = sorted(sorted(range(len(dims)), key=lambda dim: (dims[dim] > 1, dim))[-2:])
        self.axis_boxes = [self._axis_box(side) for side in range(2 if len(dims) > 2 else 0)]
        self.index_boxes = {dim: self._index_box(dim) for dim, size in enumerate(dims) if size > 1}
        self._labels = {dim: plain.label("", "muted") for dim in self.index_boxes}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        for side, box in enumerate(self.axis_boxes):
            self._grid.addWidget(plain.label(box.accessibleName(), "muted"), 0, 2 * side)
            self._grid.addWidget(box, 0, 2 * side + 1)
        for place in (1, 3):
            self._grid.setColumnStretch(place, 1)
        self._arrange()

    @property
    def has_controls(self) -> bool:
        return bool(self.axis_boxes) or any(map(self._needs_index, self.index_boxes))

    @property
    def plane(self) -> Plane:
        starts = {dim: box.value() for dim, box in self.index_boxes.items() if self._needs_index(dim)}
        return Plane(tuple(self._axes), tuple(starts.get(dim, 0) for dim in range(len(self._dims))))

    def reveal(self, down: float, across: float) -> tuple[int, int]:
        """The table's cell at these shares of the whole plane, moving the table's start if need be."""
        cell = [0, 0]
        for side, (axis, share) in enumerate(zip(self._axes, (down, across), strict=False)):
            cell[side] = min(int(share * self._dims[axis]), self._dims[axis] - 1, _MAX_SPIN)
            if self._needs_index(axis):
                self.index_boxes[axis].setValue(cell[side])
                cell[side] = 0
        return cell[0], cell[1]

    def _axis_box(self, side: int) -> QComboBox:
        box = named(QComboBox(), ("Rows", "Columns")[side])
        box.addItems([f"d{dim}" for dim in range(len(self._dims))])
        box.setCurrentIndex(self._axes[side])
        box.currentIndexChanged.connect(self._choose_axes)
        return box

    def _index_box(self, dim: int) -> QSpinBox:
        box = named(QSpinBox(), f"Index in dimension {dim}")
        box.setRange(0, min(self._dims[dim] - 1, _MAX_SPIN))
        box.setMinimumWidth(60)
        box.valueChanged.connect(self.changed)
        return box

    def _choose_axes(self) -> None:
        axes = [box.currentIndex() for box in self.axis_boxes]
        # Choosing for the rows what the columns have swaps them.
        self._axes = self._axes[::-1] if axes[0] == axes[1] else axes
        for box, axis in zip(self.axis_boxes, self._axes, strict=True):
            with QSignalBlocker(box):
                box.setCurrentIndex(axis)
        self._arrange()
        self.changed.emit()

    def _needs_index(self, dim: int) -> bool:
        return dim not in self._axes or self._dims[dim] > MAX_SECTIONS

    def _arrange(self) -> None:
        place = 0
        for dim, box in self.index_boxes.items():
            self._labels[dim].setText(f"d{dim} from" if dim in self._axes else f"d{dim} =")
            for offset, widget in enumerate((self._labels[dim], box)):
                self._grid.removeWidget(widget)
                self._grid.addWidget(widget, 1 + place // 2, 2 * (place % 2) + offset)
                widget.setVisible(self._needs_index(dim))
            place += self._needs_index(dim)


class HeatMap(QWidget):
    picked = Signal(float, float)
    """A click, as shares of the way along the plane's rows and its columns."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Heat map")
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setToolTip(
            "Click to find an element. NaN is amber, poison is violet, and infinities have the text's colour."
        )
        self.image = QImage()
        self._theme = LIGHT
        self._is_line = False

    def show_plane(self, values: Values, plane: Plane, summary: Statistics, theme: Theme) -> None:
        floats = np.atleast_2d(values.plane(plane.start, plane.axes, MAX_CELLS))
        shades = [heat_color(summary, shade / (_SHADES - 1), theme) for shade in range(_SHADES)]
        palette = np.array(
            [QColor(color).rgb() for color in (*shades, theme.modified, theme.text, theme.hues[1])], np.uint32
        )
        places = np.rint(scaled(floats, summary.minimum or 0, summary.maximum or 0) * (_SHADES - 1))
        places = np.select([np.isnan(floats), np.isinf(floats)], [_SHADES, _SHADES + 1], places)
        if values.poison:
            places[np.atleast_2d(values.poison.plane(plane.start, plane.axes, MAX_CELLS)) > 0] = _SHADES + 2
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


class PlaneTable(Table):
    def __init__(self) -> None:
        super().__init__("Elements", row_padding=5, font=style.code_font())
        self.setCornerButtonEnabled(False)
        self.setAlternatingRowColors(True)
        self.verticalHeader().show()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultAlignment(RIGHT)
        self.horizontalHeader().setDefaultAlignment(RIGHT)

    def show_plane(self, values: Values, plane: Plane) -> None:
        sizes = [min(values.constant.dims[axis] - plane.start[axis], MAX_SECTIONS) for axis in plane.axes]
        rows, columns = [*sizes, 1, 1][:2]
        cell, shown = partial(_cell, values, plane), min(rows, _VISIBLE_ROWS)
        self.show_cells(rows, columns, cell, plane.title)
        first_cells = product(range(shown), range(min(columns, _VISIBLE_ROWS)))
        longest = max(len(str(cell(*each, Qt.ItemDataRole.DisplayRole))) for each in first_cells)
        width = self.fontMetrics().horizontalAdvance("0" * min(longest, 30)) + 16
        fits = width * columns < _ROOM or columns == 1
        header = self.horizontalHeader()
        header.setVisible(len(plane.axes) == 2)
        header.setSectionResizeMode(
            QHeaderView.ResizeMode.Stretch if fits else QHeaderView.ResizeMode.Interactive
        )
        header.setDefaultSectionSize(width)
        above = header.sizeHint().height() if len(plane.axes) == 2 else 0
        below = 0 if fits else self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(above + shown * self.verticalHeader().defaultSectionSize() + below)


def _cell(values: Values, plane: Plane, row: int, column: int, role: int) -> object:
    if role == Qt.ItemDataRole.TextAlignmentRole:
        return RIGHT
    if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
        return None
    place = plane.index_at(row, column)
    if values.poison and values.poison.item(place):
        return "poison" if role == Qt.ItemDataRole.DisplayRole else f"{list(place)} is poison"
    item = values.item(place)
    if role == Qt.ItemDataRole.DisplayRole:
        return item_text(item, _DIGITS)
    exact = repr(item) if isinstance(item, float) else item_text(item, _EXACT_DIGITS)
    return plain.tooltip(f"{list(place)} = {exact}")
