"""Chooses the plane of a tensor to look at."""

from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QSpinBox, QWidget

from irviz.gui import plain

MAX_SECTIONS = 50_000
"""A table shows at most so many rows or columns at once; the picker says where they start."""
_MAX_SPIN = 2**31 - 1


class Plane(NamedTuple):
    axes: tuple[int, ...]
    """The dimensions along the rows and the columns; fewer for a tensor of rank 0 or 1."""
    start: tuple[int, ...]
    """The index of the table's first element."""

    def index_at(self, row: int, column: int) -> tuple[int, ...]:
        offsets = dict(zip(self.axes, (row, column), strict=False))
        return tuple(start + offsets.get(dim, 0) for dim, start in enumerate(self.start))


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
        for column in (1, 3):
            self._grid.setColumnStretch(column, 1)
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
        box = QComboBox()
        box.setAccessibleName(("Rows", "Columns")[side])
        box.addItems([f"d{dim}" for dim in range(len(self._dims))])
        box.setCurrentIndex(self._axes[side])
        box.currentIndexChanged.connect(self._choose_axes)
        return box

    def _index_box(self, dim: int) -> QSpinBox:
        box = QSpinBox()
        box.setAccessibleName(f"Index in dimension {dim}")
        box.setRange(0, min(self._dims[dim] - 1, _MAX_SPIN))
        box.setMinimumWidth(60)
        box.valueChanged.connect(self.changed)
        return box

    def _choose_axes(self) -> None:
        axes = [box.currentIndex() for box in self.axis_boxes]
        # Choosing for the rows what the columns have swaps them.
        self._axes = self._axes[::-1] if axes[0] == axes[1] else axes
        for box, axis in zip(self.axis_boxes, self._axes, strict=True):
            box.blockSignals(True)
            box.setCurrentIndex(axis)
            box.blockSignals(False)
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
