"""The rows, columns, buttons and lists that panes and dialogs are made of."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QFont, QPixmap
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLayout,
    QPushButton,
    QSplitter,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from irviz.gui import style

W = TypeVar("W", bound=QWidget)
L = TypeVar("L", bound=QBoxLayout)

Part = QWidget | QLayout | None
"""None is empty room, which stretches."""
Margins = int | tuple[int, int, int, int]
"""Left, top, right and bottom."""
USUAL = -1
"""As margins or as spacing: the style's."""
BAR_MARGINS = 8, 2, 4, 2
"""Of the row of labels and buttons at the top of a pane."""
Index = QModelIndex | QPersistentModelIndex
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def column(*parts: Part | tuple[Part, int], margins: Margins = 0, spacing: int = 0) -> QVBoxLayout:
    """A part may come with its share of the spare room."""
    return _filled(QVBoxLayout(), parts, margins, spacing)


def row(*parts: Part | tuple[Part, int], margins: Margins = 0, spacing: int = 0) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, margins, spacing)


def _filled(layout: L, parts: tuple[Part | tuple[Part, int], ...], margins: Margins, spacing: int) -> L:
    layout.setContentsMargins(*[margins] * 4 if isinstance(margins, int) else margins)
    layout.setSpacing(spacing)
    for each in parts:
        part, share = each if isinstance(each, tuple) else (each, 0)
        if part is None:
            layout.addStretch(share or 1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, share)
        else:
            layout.addWidget(part, share)
    return layout


def boxed(layout: QLayout) -> QWidget:
    """For where only a widget will do, as in a splitter."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def splitter(*parts: tuple[QWidget, int]) -> QSplitter:
    """Each widget comes with its share of the width."""
    widget = QSplitter()
    for part, _ in parts:
        widget.addWidget(part)
    widget.setSizes([share for _, share in parts])
    return widget


def named(widget: W, name: str, role: str = "") -> W:
    """`name` is for screen readers. `role` names a rule of the style sheet, such as `pane`."""
    widget.setAccessibleName(name)
    widget.setObjectName(role)
    return widget


def button(title: str, on_click: Callable[[], object], tip: str = "", role: str = "") -> QPushButton:
    """A click leaves the keyboard where it is."""
    widget = QPushButton(title)
    widget.setObjectName(role)
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: on_click())
    return widget


def tool_button(title: str, icon: str = "", *, key: str = "", tip: str = "") -> QToolButton:
    """It shows its icon, or if it has none, its title."""
    widget = named(QToolButton(), title)
    widget.setText(title)
    widget.setToolTip((tip or title) + f" ({key})" * bool(key))
    if icon:
        widget.setIcon(style.icon(icon))
        widget.setIconSize(style.ICON_SIZE)
    return widget


def blank_picture(widget: QWidget, size: QSize) -> QPixmap:
    """Transparent, and as sharp as the widget's screen."""
    picture = QPixmap(size * widget.devicePixelRatioF())
    picture.setDevicePixelRatio(widget.devicePixelRatioF())
    picture.fill(Qt.GlobalColor.transparent)
    return picture


Cell = Callable[[int, int, int], object]
"""Given a row, a column and one of Qt's roles, what the cell has for that role."""
Title = Callable[[int, Qt.Orientation], str | None]


class _Cells(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.size = 0, 0
        self.cell: Cell | None = None
        self.title: Title | None = None

    def let_go(self) -> None:
        """The functions are usually those of the pane that owns the table, and would keep it alive."""
        self.cell = self.title = None

    def rowCount(self, parent: Index | None = None) -> int:
        return self.size[0]

    def columnCount(self, parent: Index | None = None) -> int:
        return self.size[1]

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        return self.cell and self.cell(index.row(), index.column(), role)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        return (
            self.title(section, orientation) if self.title and role == Qt.ItemDataRole.DisplayRole else None
        )


class Table(QTableView):
    """Asks only for the cells in sight, so it may have any number of rows."""

    def __init__(self, name: str, row_padding: int, font: QFont | None = None) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        if font:
            self.setFont(font)
        self._cells = _Cells(self)
        self.destroyed.connect(self._cells.let_go)
        self.setModel(self._cells)
        self.setAccessibleName(name)
        self.setFrameShape(QTableView.Shape.NoFrame)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + row_padding)

    def show_cells(self, rows: int, columns: int, cell: Cell | None, title: Title | None = None) -> None:
        self._cells.beginResetModel()
        self._cells.size, self._cells.cell, self._cells.title = (rows, columns), cell, title
        self._cells.endResetModel()

    def clear(self) -> None:
        self.show_cells(0, 0, None)

    def go_to(self, row: int, column: int = 0) -> None:
        self.setCurrentIndex(self._cells.index(row, column))
