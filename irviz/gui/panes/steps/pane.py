"""The list of steps. Only the rows in sight are ever looked at."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from cachetools import LRUCache
from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip, QWidget

from irviz.gui import plain, style
from irviz.gui.panes.steps.filter_bar import FilterBar
from irviz.gui.panes.steps.rows import ARROW, GAP, PlacedRow, RowPainter, describe_row
from irviz.gui.state.session import Session
from irviz.gui.state.step_index import StepIndex
from irviz.gui.widgets import blank_picture, column, named
from irviz.trace import Finding
from irviz.trace.step_tree import Key, Row

KEPT_ROWS = 200
"""From one step to the next, nearly every row looks the same."""


class _Drawn(NamedTuple):
    """A row's words, and the steps for which it is marked as the selection's."""

    picture: QPixmap
    steps: range


class StepPane(QWidget):
    def __init__(self, session: Session, index: StepIndex) -> None:
        super().__init__()
        self.list, self.filter_bar = StepList(session, index), FilterBar(session, index)
        self.setLayout(column(self.filter_bar, self.list))
        self.setFocusProxy(self.list)


class StepList(QAbstractScrollArea):
    """The index's rows. Under a folded run or rewrite, the current step's row is shown all the same."""

    context_menu_requested = Signal(QPoint)

    def __init__(self, session: Session, index: StepIndex) -> None:
        super().__init__()
        named(self, "Steps", "pane")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.row_height = self.fontMetrics().height() + 8
        self.current: int | None = None
        """The position of the current step's row, or of the pass that stands for it."""
        self._session, self._index = session, index
        self._extra_rows: list[Row] = []
        """Those that are shown though they are folded away. The last is the current row."""
        self._extra_start = 0
        self._test = index.tree.test
        self._drawn: LRUCache[Key, _Drawn] = LRUCache(KEPT_ROWS)
        self._findings: list[Finding] = []
        self._selection_steps: Sequence[int] = ()
        index.changed.connect(self._take_rows)
        session.findings_changed.connect(self._take_rows)
        session.step_changed.connect(self._show_current)
        session.selection_changed.connect(self._mark_selection)
        session.revealed.connect(self._show_steps_of_selection)
        session.theme_changed.connect(self._repaint_rows)

    @property
    def count(self) -> int:
        return len(self._index.rows) + len(self._extra_rows)

    def row(self, position: int) -> Row:
        offset = position - self._extra_start
        if 0 <= offset < len(self._extra_rows):
            return self._extra_rows[offset]
        return self._index.rows[position if offset < 0 else position - len(self._extra_rows)]

    def row_rect(self, position: int) -> QRect:
        top = (position - self.verticalScrollBar().value()) * self.row_height
        return QRect(0, top, self.viewport().width(), self.row_height)

    def paintEvent(self, event: QPaintEvent) -> None:
        session, theme, top = self._session, self._session.theme, self.verticalScrollBar().value()
        (first, last), height, width = session.span, self.row_height, self.viewport().width()
        marked = self._selection_steps
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), QColor(theme.surface))
            for position in range(top, min(self.count, top + self._page() + 1)):
                row, y = self.row(position), (position - top) * height
                if position == self.current:
                    strength = 0.26 if self.hasFocus() else 0.18
                    painter.fillRect(0, y, width, height, QColor(theme.tint(theme.accent, strength)))
                elif last - first > 1 and first < row.first <= row.last <= last:
                    painter.fillRect(0, y, width, height, QColor(theme.tint(theme.accent, 0.08)))
                picture, steps = self._draw(row)
                painter.drawPixmap(0, y, picture)
                if bisect_left(marked, steps.start) < bisect_left(marked, steps.stop):
                    painter.fillRect(0, y + 2, 3, height - 4, QColor(theme.accent))
            for offset, row in enumerate(self._rows_above()):
                painter.fillRect(0, offset * height, width, height, QColor(style.chrome(theme)))
                painter.drawPixmap(0, offset * height, self._draw(row).picture)
            if self.count == 1:
                painter.setFont(self.font())
                painter.setPen(QColor(theme.muted))
                room = self.viewport().rect().adjusted(12, 2 * self.row_height, -12, 0)
                painter.drawText(room, Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignHCenter, self._hint())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._repaint_rows()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, session = event.position().toPoint(), self._session
        if (row := self._row_at(point)) is None:
            return
        is_on_arrow = point.x() < self._line(row).indent + ARROW + GAP
        if row.children and (is_on_arrow or row.kind == "bundle"):
            self._toggle(row)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier and row.first <= row.last:
            session.go_to(row.last, session.step if session.compared is None else session.compared)
        else:
            session.select(0, reveal=False)
            if row.kind == "run":
                self._index.unfold(row, True)
            self._choose(row)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        row = self._row_at(event.position().toPoint())
        if row and row.children and row.kind in ("pass", "step"):
            self._toggle(row)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.context_menu_requested.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        current = self.current or 0
        around = self._parents(self.row(current))
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            positions = (
                range(current - 1, -1, -1) if event.key() == Qt.Key.Key_Up else range(current + 1, self.count)
            )
            for row in map(self.row, positions):
                is_entered = row.kind == "run" and (
                    self._is_unfolded(row) or any(row is each for each in around)
                )
                if row.first <= row.last and not is_entered:
                    self._choose(row)
                    break
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            # The outermost row that is folded, else the innermost that can be.
            foldable = [row for row in (*around, self.row(current)) if row.children]
            for row in ([row for row in foldable if not self._is_unfolded(row)] or foldable[-1:])[:1]:
                self._toggle(row)
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (row := self._row_at(event.pos())):
            QToolTip.showText(event.globalPos(), plain.tooltip(self.describe(row)), self)
            return True
        return super().viewportEvent(event)

    def describe(self, row: Row) -> str:
        return describe_row(self._session.trace, self._findings, row)

    def _hint(self) -> str:
        session = self._session
        if session.trace.steps and (self._index.runner.busy or session.growing):
            return "Listing the steps…"
        if session.growing:
            return ""
        if session.trace.error and not session.trace.steps:
            return "There are no steps."
        return "No step passes the filter." if session.filter else "Each rewrite will be listed here."

    def _is_unfolded(self, row: Row) -> bool:
        return bool(row.children) and self._index.folds.is_unfolded(row)

    def _parents(self, row: Row) -> tuple[Row, ...]:
        parents, siblings = [], self._index.tree.roots
        for length in range(1, len(row.key)):
            parents.append(siblings[bisect_left(siblings, row.key[:length], key=lambda each: each.key)])
            siblings = parents[-1].children
        return tuple(parents)

    def _line(self, row: Row) -> PlacedRow:
        return PlacedRow(row, self._parents(row), self._is_unfolded(row))

    def _draw(self, row: Row) -> _Drawn:
        if (drawn := self._drawn.get(row.key)) is None:
            rect, spans = QRect(0, 0, self.viewport().width(), self.row_height), self._steps_of(row)
            found = (
                each for each in self._findings if row.first and any(each.step in span for span in spans)
            )
            picture = blank_picture(self, rect.size())
            with QPainter(picture) as painter:
                painter.setFont(self.font())
                RowPainter(painter, self._session, rect).paint(self._line(row), next(found, None))
            drawn = self._drawn[row.key] = _Drawn(picture, spans[0] if spans else range(0))
        return drawn

    def _steps_of(self, row: Row) -> list[range]:
        """The steps that a row stands for: its own, then those of the dead ops that are folded into it."""
        if row.kind != "step" and self._is_unfolded(row):
            return []
        if row.kind != "step":
            # The dead ops of a run's rewrites may be removed after its last one.
            rewrites = row.children if row.kind == "run" else ()
            last = max((each.children[-1].last for each in rewrites if each.children), default=0)
            return [range(row.first, max(row.last, last) + 1)]
        dead = () if self._is_unfolded(row) else row.children
        return [range(each.first, each.last + 1) for each in (row, *dead)]

    def _choose(self, row: Row) -> None:
        if row.kind == "pass" and row.children:
            self._session.go_to(row.last, row.first - 1)
        elif row.first <= row.last:
            self._session.go_to(row.first)

    def _toggle(self, row: Row) -> None:
        self._index.unfold(row, not self._is_unfolded(row))
        if (position := self._position(row)) is not None:
            self._scroll_to(position)

    def _rows_above(self) -> list[Row]:
        """The pass and the run that have scrolled out of sight. They cover the top rows."""
        top, above = self.verticalScrollBar().value(), list[Row]()
        while top + len(above) < self.count:
            parents = self._parents(self.row(top + len(above)))
            if len(parents) <= len(above) or parents[len(above)].kind == "step":
                break
            if above and parents[0] is not above[0]:
                break
            above.append(parents[len(above)])
        return above

    def _row_at(self, point: QPoint) -> Row | None:
        offset, above = point.y() // self.row_height, self._rows_above()
        if 0 <= offset < len(above):
            return above[offset]
        position = self.verticalScrollBar().value() + offset
        return self.row(position) if 0 <= position < self.count else None

    def _position(self, row: Row) -> int | None:
        position = self._index.position(row)
        if position is not None and position >= self._extra_start:
            return position + len(self._extra_rows)
        return position

    def _page(self) -> int:
        return max(1, self.viewport().height() // self.row_height)

    def _take_rows(self) -> None:
        """The list stays where the user has scrolled it, unless the current step is new to it."""
        must_scroll = self.current is None or self._test is not self._index.tree.test
        was_in_sight = self.current is not None and self.row_rect(self.current).intersects(
            self.viewport().rect()
        )
        grew = self._session.growing or self.current == 0
        self._test = self._index.tree.test
        self._findings = self._session.findings
        self._find_current()
        self._repaint_rows()
        self._mark_selection()
        if self.current is not None and (must_scroll or (was_in_sight and not grew)):
            self._scroll_to(self.current)

    def _find_current(self) -> None:
        session, index = self._session, self._index
        path = index.tree.path(session.step)
        is_whole_pass = path and (path[0].first - 1, path[0].last) == session.span
        if path and ((is_whole_pass and session.compared is not None) or not self._is_unfolded(path[0])):
            path = path[:1]
        shown = [position for row in path if (position := index.position(row)) is not None]
        self._extra_rows, self._extra_start = path[len(shown) :], shown[-1] + 1 if shown else 0
        self.current = shown[-1] + len(self._extra_rows) if shown else None
        if path:
            self.setAccessibleDescription(self.describe(path[-1]))

    def _show_current(self) -> None:
        self._find_current()
        self._fit_scroll_bar()
        if self.current is not None:
            self._scroll_to(self.current)

    def _mark_selection(self) -> None:
        session = self._session
        self._selection_steps = session.trace.steps.about(session.selection) if session.selection else ()
        self.viewport().update()

    def _show_steps_of_selection(self) -> None:
        nearest = min(self._selection_steps, key=lambda step: abs(step - self._session.step), default=None)
        if nearest and nearest != self._session.step:
            positions = [*map(self._position, self._index.tree.path(nearest))]
            for position in [each for each in positions if each is not None][-1:]:
                self._scroll_to(position)

    def _repaint_rows(self) -> None:
        self._drawn.clear()
        self._fit_scroll_bar()

    def _fit_scroll_bar(self) -> None:
        self.verticalScrollBar().setRange(0, max(0, self.count - self._page()))
        self.verticalScrollBar().setPageStep(self._page())
        self.viewport().update()

    def _scroll_to(self, position: int) -> None:
        bar, margin = self.verticalScrollBar(), min(3, self._page() // 3)
        bar.setValue(max(min(bar.value(), position - margin), position + margin + 1 - self._page()))
