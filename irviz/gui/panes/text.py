"""The IR as text, with the step as a diff. It scrolls by ops, and lays out only those in sight."""

from collections.abc import Iterator

from PySide6.QtCore import QPoint, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea

from irviz.gui import style
from irviz.gui.model.session import Session
from irviz.gui.model.text_diff import TextDiff
from irviz.gui.panes.text_rows import Paragraph, Typesetter

LOOKAHEAD = 2000
"""The most rows in a run that may have no text, as the hidden bodies of named ops have none."""
WHEEL_UNITS_PER_ROW = 50


class TextPane(QAbstractScrollArea):
    context_menu_requested = Signal(QPoint)
    activated = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("pane")
        self.setAccessibleName("IR text")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.diff = TextDiff(session)
        self._session = session
        self._type = Typesetter(self.diff, session, style.code_font())
        self._wheel = 0
        self._scope = 0
        self.diff.changed.connect(self._on_rows)
        self.diff.respelled.connect(self._lay_out_again)
        session.theme_changed.connect(self._lay_out_again)
        session.selection_changed.connect(self.viewport().update)
        session.highlight_changed.connect(self.viewport().update)
        session.revealed.connect(lambda: self._reveal_op(session.selection))
        session.view_changed.connect(self._follow_scope)

    def in_sight(self) -> Iterator[tuple[int, Paragraph]]:
        """Each paragraph on screen, after the y of its top."""
        y = 2
        for paragraph in self._paragraphs(self.verticalScrollBar().value(), 1):
            if y >= self.viewport().height():
                return
            yield y, paragraph
            y += paragraph.height

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(self._session.theme.surface))
            for y, paragraph in self.in_sight():
                self._type.paint(painter, paragraph, y, self.viewport().width())
            self._paint_overview(painter)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out_again()
        self._show_change()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel -= event.angleDelta().y()
        count = int(self._wheel / WHEEL_UNITS_PER_ROW)
        self._wheel -= count * WHEEL_UNITS_PER_ROW
        bar = self.verticalScrollBar()
        for _, paragraph in zip(
            range(abs(count) + 1), self._paragraphs(bar.value(), 1 if count >= 0 else -1), strict=False
        ):
            bar.setValue(paragraph.row)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for y, paragraph in self.in_sight():
            if y <= event.position().y() < y + paragraph.height:
                if paragraph.op:
                    self._session.select(paragraph.op.id)
                elif self.diff.only_changes:
                    self.diff.show_only_changes(False)
                return

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.activated.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.context_menu_requested.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        rows, selection = self.diff.rows, self._session.selection
        if rows and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            start = rows.find(selection) or self.verticalScrollBar().value()
            for each in self._paragraphs(start, 1 if event.key() == Qt.Key.Key_Down else -1):
                if each.op and each.op.id != selection and rows.find(each.op.id) == each.row:
                    self._session.select(each.op.id)
                    self.setAccessibleDescription(each.text)
                    return
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.activated.emit()
        else:
            super().keyPressEvent(event)

    def _paragraphs(self, start: int, direction: int, stop: int = 0) -> Iterator[Paragraph]:
        """Those that have text, from `start` to the end, or backwards as far as `stop`."""
        count, silent = len(self.diff.rows.entries) if self.diff.rows else 0, 0
        end = count if direction > 0 else stop - 1
        for row in range(min(start, count - 1), end, direction) if count else ():
            paragraph = self._type.paragraph(row)
            silent = 0 if paragraph.height else silent + 1
            if silent > LOOKAHEAD:
                return
            if paragraph.height:
                yield paragraph

    def _top_for(self, row: int, room: float) -> int:
        """The earliest row from which the text through `row` fits in this height."""
        top = row
        for paragraph in self._paragraphs(row, -1):
            room -= paragraph.height
            if room < 0:
                return top
            top = paragraph.row
        return top if top > LOOKAHEAD else 0

    def _lay_out_again(self) -> None:
        self._type.reset(self.viewport().width())
        rows, bar = self.diff.rows, self.verticalScrollBar()
        count = len(rows.entries) if rows else 0
        # In a long text, laying out the last page at every step would cost more than it is worth.
        bar.setMaximum(self._top_for(count - 1, self.viewport().height() - 4) if count < 300 else count - 3)
        bar.setEnabled(bar.maximum() > 0)
        bar.setPageStep(max(1, self.viewport().height() // (2 * self._type.line_height)))
        self.viewport().update()

    def _on_rows(self) -> None:
        self._lay_out_again()
        self._scope = self._session.view.scope
        if not self._show_change():
            self._reveal_op(self._session.selection or self._scope, at_top=not self._session.selection)

    def _show_change(self) -> bool:
        rows = self.diff.rows
        if not rows or not len(changed := rows.changed):
            return False
        # Of several distant changes, the one around the selected op matters most.
        root = rows.find(self._session.selection)
        if root is not None and rows.signs[root]:
            changed = changed[abs(changed - root) < 12]
        first, last = int(changed[0]), int(changed[changed < changed[0] + 25][-1])
        if not self._is_in_sight(first, last):
            with_context = self._top_for(first, self.viewport().height() * 0.45)
            self.verticalScrollBar().setValue(
                min(first, max(with_context, self._top_for(last, self.viewport().height() - 4)))
            )
        return True

    def _follow_scope(self) -> None:
        if self._scope != self._session.view.scope:
            self._scope = self._session.view.scope
            self._reveal_op(self._scope, at_top=True)

    def _reveal_op(self, id: int, *, at_top: bool = False) -> None:
        row = self.diff.rows.find(id) if self.diff.rows else None
        if row is not None and (at_top or not self._is_in_sight(row, row)):
            self.verticalScrollBar().setValue(
                row if at_top else self._top_for(row, self.viewport().height() * 0.6)
            )

    def _is_in_sight(self, first: int, last: int) -> bool:
        top, room = self.verticalScrollBar().value(), self.viewport().height()
        if top > first or last - top > LOOKAHEAD:
            return False
        for paragraph in self._paragraphs(last, -1, stop=top):
            room -= paragraph.height
            if room < 0:
                return top == last
        return True

    def _paint_overview(self, painter: QPainter) -> None:
        """Beside the scroll bar, where in the whole text the changes are."""
        rows, theme = self.diff.rows, self._session.theme
        if not rows or not self.verticalScrollBar().maximum():
            return
        changed = rows.changed[:: len(rows.changed) // 200 + 1]
        for row, sign in zip(changed.tolist(), rows.signs[changed].tolist(), strict=True):
            y = row / len(rows.entries) * (self.viewport().height() - 3)
            mark = QRectF(self.viewport().width() - 4, y, 4, 3)
            painter.fillRect(mark, QColor(theme.added if sign > 0 else theme.erased))
