"""Around the graph: its breadcrumb and buttons, its legend, and a large step's list of changes."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QButtonGroup, QFrame, QHeaderView, QSizePolicy, QToolButton, QWidget

from irviz.drawing.legend import role_legend
from irviz.drawing.picture_layout import MARGIN
from irviz.drawing.shapes import Drawing, Label
from irviz.drawing.theme import LIGHT, Theme
from irviz.export.painting import paint
from irviz.graph.rewrite import Rewrite
from irviz.gui import plain
from irviz.gui.canvas.base import INDENT
from irviz.gui.widgets import Table, column, row, tool_button

MOST_CRUMBS = 4
LIST_WIDTH = 230


class Breadcrumb(QWidget):
    """The ops around the place, outermost first. Of many, it has the outermost and the innermost."""

    chosen = Signal(int)
    """With an op's id."""

    def __init__(self) -> None:
        super().__init__()
        self.crumbs: Sequence[tuple[int, str]] = ()
        self.buttons = [QToolButton() for _ in range(MOST_CRUMBS)]
        self._arrows = [plain.label(role="muted") for _ in self.buttons]
        self._ids: list[int] = []
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        widgets = [each for pair in zip(self._arrows, self.buttons, strict=True) for each in pair]
        self.setLayout(row(*widgets, None))
        for widget in widgets:
            widget.hide()
        group = QButtonGroup(self)
        group.idClicked.connect(lambda number: self.chosen.emit(self._ids[number]))
        for number, button in enumerate(self.buttons):
            group.addButton(button, number)

    def show_place(self, crumbs: Sequence[tuple[int, str]]) -> None:
        if crumbs == self.crumbs:
            return
        self.crumbs = crumbs
        shown = [*crumbs[:1], *crumbs[1:][1 - MOST_CRUMBS :]]
        self._ids = [id for id, _ in shown]
        for number, (arrow, button) in enumerate(zip(self._arrows, self.buttons, strict=True)):
            if number < len(shown):
                button.setText(plain.title(shown[number][1]))
                arrow.setText("› … ›" if number == 1 and len(crumbs) > len(shown) else "›")
            arrow.setVisible(0 < number < len(shown))
            button.setVisible(number < len(shown))
        self.setToolTip(plain.tooltip(" › ".join(name for _, name in crumbs)))


class GraphBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("graphBar")
        self.breadcrumb = Breadcrumb()
        self.rewrite = tool_button("Rewrite", key="R", tip="Only what the step changed")
        self.context = tool_button("Context", key="R", tip="The change in its function")
        self.layers = tool_button("Layers", key="Shift+L", tip="Fold repeated layers to one box")
        self.values = tool_button("Values", key="V", tip="What each wire holds on some input")
        self.narrow = tool_button("Fewer neighbours", "narrow", key="Shift+E")
        self.widen = tool_button("More neighbours", "widen", key="E")
        self.zoom_out = tool_button("Zoom out", "zoom-out", key="Ctrl+−")
        self.zoom_in = tool_button("Zoom in", "zoom-in", key="Ctrl++")
        self.fit = tool_button("Fit the graph", "fit", key="F")
        self.export = tool_button("Export a picture", "export", key="Ctrl+E")
        self.setLayout(buttons := row((self.breadcrumb, 1), margins=(4, 1, 4, 2), spacing=1))
        for group in (
            (self.rewrite, self.context),
            (self.layers, self.values),
            (self.narrow, self.widen),
            (self.zoom_out, self.zoom_in, self.fit),
            (self.export,),
        ):
            buttons.addSpacing(INDENT)
            for button in group:
                button.setCheckable(button.icon().isNull())
                buttons.addWidget(button)


class Legend(QWidget):
    """The marks that are in the picture, as an export has them."""

    def __init__(self) -> None:
        super().__init__()
        self._theme = LIGHT
        self._drawing = role_legend((), False, LIGHT)
        self.setFixedHeight(22)
        self.setAccessibleName("Legend")

    def show_row(self, drawing: Drawing, theme: Theme) -> None:
        if (drawing, theme) != (self._drawing, self._theme):
            self._drawing, self._theme = drawing, theme
            self.setAccessibleDescription(
                " ".join(each.text for each in drawing.shapes if isinstance(each, Label))
            )
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self._theme.background))
            scale = min(0.9, self.width() / self._drawing.width)
            painter.translate(INDENT - MARGIN * scale, 3)
            painter.scale(scale, scale)
            paint(painter, self._drawing.shapes)


class ChangeList(QFrame):
    chosen = Signal(int)
    """With a change's index."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("changes")
        self.setFixedWidth(LIST_WIDTH)
        self.position = plain.label(role="muted")
        self.previous = tool_button("Previous change", "up", key="[")
        self.next = tool_button("Next change", "down", key="]")
        self.rows = Table("Changes", row_padding=6)
        self.rows.horizontalHeader().hide()
        self.rows.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.rows.selectionModel().currentRowChanged.connect(self._on_row)
        self._rewrite: Rewrite | None = None
        self._index = 0
        top = row((self.position, 1), self.previous, self.next, margins=(INDENT, 0, 2, 0))
        self.setLayout(column(top, self.rows, margins=(0, 0, 1, 0)))

    def show_changes(self, rewrite: Rewrite | None, index: int) -> None:
        """It hides itself unless there are several."""
        rewrite = rewrite if rewrite and len(rewrite.changes) > 1 else None
        self._index = index
        if rewrite is not self._rewrite:
            self._rewrite = rewrite
            self.rows.show_cells(len(rewrite.changes) if rewrite else 0, 1, self._cell)
        if rewrite:
            self.position.setText(f"Change {index + 1:,} of {len(rewrite.changes):,}")
            self.previous.setEnabled(index > 0)
            self.next.setEnabled(index + 1 < len(rewrite.changes))
            self.rows.go_to(index)
        self.setVisible(rewrite is not None)

    def _cell(self, index: int, _: int, role: int) -> str | None:
        if self._rewrite is None or role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        title = self._rewrite.title(self._rewrite.changes[index])
        return title if role == Qt.ItemDataRole.DisplayRole else plain.tooltip(title)

    def _on_row(self, current: QModelIndex) -> None:
        if current.isValid() and current.row() != self._index:
            self.chosen.emit(current.row())
