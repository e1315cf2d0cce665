"""The IR as text, with the step as a diff. It scrolls by ops, and lays out only those in sight."""

from collections.abc import Iterator
from itertools import islice

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHideEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea

from irviz.gui import style
from irviz.gui.panes.text.diff import TextDiff
from irviz.gui.panes.text.layout import DIVIDER, Look, Page, Paragraph, Part, Position, Typesetter
from irviz.gui.state.session import Session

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
        self._type = Typesetter(style.code_font())
        self._page: Page | None = None
        self._lower: int | None = None
        self._is_at_change = False
        self._revealed_in: tuple[int, int] | None = None
        """The steps whose text had yet to come when the selection was to be brought into sight."""
        self._wheel = 0
        self._scope = 0
        self.diff.changed.connect(self._on_rows)
        self.diff.respelled.connect(self._on_respelled)
        session.theme_changed.connect(self._lay_out_again)
        session.selection_changed.connect(self._show_selection)
        session.highlight_changed.connect(self.viewport().update)
        session.revealed.connect(self._reveal_selection)
        session.view_changed.connect(self._follow_scope)

    def in_sight(self) -> list[tuple[int, Paragraph]]:
        """Each paragraph on screen, after the y of its top."""
        return [each for part in self._parts() for each in part.paragraphs]

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, width = self._session.theme, self.viewport().width()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme.surface))
            for top, bottom, paragraphs in self._parts():
                painter.setClipRect(0, top, width, bottom - top)
                for y, paragraph in paragraphs:
                    painter.drawPixmap(0, y, self._type.picture(paragraph, self._look(paragraph)))
                painter.setClipping(False)
                painter.setPen(QPen(QColor(theme.muted), 1, Qt.PenStyle.DashLine))
                painter.drawLine(0, bottom + DIVIDER // 2 + 1, width, bottom + DIVIDER // 2 + 1)
            self._paint_overview(painter)
        self.diff.spell_soon()

    def showEvent(self, event: QShowEvent) -> None:
        self.diff.set_active(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.diff.set_active(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out_again()
        self._show_change()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self._lay_out_again()
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel -= event.angleDelta().y()
        count = int(self._wheel / WHEEL_UNITS_PER_ROW)
        self._wheel -= count * WHEEL_UNITS_PER_ROW
        if count and (part := self._part_at(event.position().y())):
            start = part.paragraphs[0][1].row
            for paragraph in islice(self._paragraphs(start, 1 if count > 0 else -1), abs(count) + 1):
                self._scroll(Position(paragraph.row))

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._lower, self._is_at_change = None, False
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        part = self._part_at(event.position().y())
        for y, paragraph in part.paragraphs if part else ():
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

    def _paragraphs(self, start: int, direction: int) -> Iterator[Paragraph]:
        return self._page.paragraphs(start, direction) if self._page else iter(())

    def _look(self, paragraph: Paragraph) -> Look:
        session, id = self._session, paragraph.op.id if paragraph.op else -1
        differences = self._page.differences(paragraph) if self._page else ()
        return Look(session.theme, id == session.selection, id in session.highlighted, differences)

    def _lay_out_again(self) -> None:
        listing, height, bar = self.diff.listing, self.viewport().height(), self.verticalScrollBar()
        self._type.fit(self._session.trace, self.viewport().width(), self.devicePixelRatioF())
        page = self._page = Page(listing, self._type, height) if listing else None
        bar.setMaximum(page.last_top if page else 0)
        bar.setEnabled(bar.maximum() > 0)
        bar.setPageStep(max(1, height // (2 * self._type.line_height)))
        self.viewport().update()

    def _on_respelled(self) -> None:
        """Other text wraps otherwise, so the change is found again unless the user has scrolled away."""
        self._lay_out_again()
        if self._is_at_change:
            self._show_change()

    def _show_selection(self) -> None:
        if not self.diff.is_building:  # new rows are painted as soon as they come
            self.viewport().update()

    def _on_rows(self) -> None:
        self._lay_out_again()
        self._scope = self._session.view.scope
        if not self._show_change():
            self._reveal_op(self._session.selection or self._scope, at_top=not self._session.selection)
        if self._revealed_in == self._session.span:
            self._reveal_selection()
        else:
            self._revealed_in = None

    def _reveal_selection(self) -> None:
        rows, span = self.diff.rows, self._session.span
        self._revealed_in = None if rows and rows.span == span else span
        self._reveal_op(self._session.selection)

    def _show_change(self) -> bool:
        page, top = self._page, self.verticalScrollBar().value()
        position = page.position_for_change(top, self._session.selection) if page else None
        self._scroll(position or Position(top))
        self._is_at_change = position is not None
        return self._is_at_change

    def _scroll(self, position: Position) -> None:
        bar = self.verticalScrollBar()
        if position.lower is not None:  # half a pane needs fewer rows after its top
            bar.setMaximum(max(bar.maximum(), position.top))
        bar.setValue(position.top)
        self._lower, self._is_at_change = position.lower, False
        self.viewport().update()

    def _parts(self) -> list[Part]:
        position = Position(self.verticalScrollBar().value(), self._lower)
        return self._page.in_sight(position) if self._page else []

    def _part_at(self, y: float) -> Part | None:
        return next((part for part in self._parts() if y < part.bottom and part.paragraphs), None)

    def _follow_scope(self) -> None:
        if self._scope != self._session.view.scope:
            self._scope = self._session.view.scope
            self._reveal_op(self._scope, at_top=True)

    def _reveal_op(self, id: int, *, at_top: bool = False) -> None:
        page, bar = self._page, self.verticalScrollBar()
        row = page.listing.rows.find(id) if page else None
        if not page or row is None:
            return
        if self._lower is None:
            is_in_sight = page.shows(bar.value(), row, row)
        else:
            is_in_sight = any(each.op and each.op.id == id for _, each in self.in_sight())
        if at_top or not is_in_sight:
            self._scroll(Position(row if at_top else page.top_for(row, page.height * 0.6)))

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
