"""What both views have: a selection, the mouse, the trackpad and the keys, and a heading over each side."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from irviz.drawing.palette import INEXACT_MARK
from irviz.drawing.rewrite_sides import HEADING
from irviz.drawing.view import View
from irviz.gui import plain

GREATEST_ZOOM = 4.0
ZOOM_PER_NOTCH = 1.2
PIXELS_PER_NOTCH, PIXELS_PER_KEY = 90, 80
NOTCH = 120
"""Qt's measure of one click of a mouse wheel."""
INDENT = 10


def with_fold(view: View, op: int, folded: bool) -> View:
    if folded:
        return replace(view, folded=view.folded | {op}, unfolded=view.unfolded - {op})
    return replace(view, folded=view.folded - {op}, unfolded=view.unfolded | {op})


class Canvas(QWidget):
    """Turns events into the calls that a view overrides. Signals come only from what the user does here.

    Up and Down move the selection along wires, and Shift+Left and Shift+Right sideways. Enter folds or
    activates, and Ctrl+Shift with an arrow pans.
    """

    selected = Signal(int)
    """An op's id, or 0 for a click on the background."""
    activated = Signal(int)
    """A double click or Enter on an op with no regions to fold, such as a call."""
    context_menu_requested = Signal(int, QPoint)
    """The op under the pointer, or 0; and the place on the screen."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.view = View()
        self.selection = 0
        self.highlighted: frozenset[int] = frozenset()
        self._pressed_at: QPointF | None = None
        self._dragged_to: QPointF | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(name)
        self.setMinimumSize(240, 120)

    def select(self, id: int, reveal: bool = True) -> None:
        """Ring an op, or the folded op or the chips that stand for it; 0 for none."""
        self.selection = id
        self.refresh()
        if id and reveal:
            self.reveal(id)

    def choose(self, id: int, reveal: bool) -> None:
        """Select it for the user."""
        self.select(id, reveal)
        self.selected.emit(id)

    def highlight(self, ids: Iterable[int]) -> None:
        """Pick out these ops and the wires between them. None at all ends that."""
        before, self.highlighted = self.highlighted, frozenset(ids)
        if self.highlighted != before:
            self.refresh()

    def zoom_to_selection(self) -> None:
        if self.selection:
            self.reveal(self.selection, closely=True)

    def refresh(self) -> None:
        self.update()

    def reveal(self, id: int, closely: bool = False) -> None:
        raise NotImplementedError

    def pan_by(self, pixels: QPointF, point: QPointF | None = None) -> None:
        """The side at a point of the widget, or with none both."""
        raise NotImplementedError

    def zoom_by(self, factor: float, point: QPointF | None = None) -> None:
        raise NotImplementedError

    def op_at(self, point: QPointF) -> int:
        raise NotImplementedError

    def click_at(self, point: QPointF) -> None:
        raise NotImplementedError

    def double_click_at(self, point: QPointF) -> None:
        raise NotImplementedError

    def tooltip_at(self, point: QPointF) -> str:
        raise NotImplementedError

    def hover_at(self, point: QPointF) -> None:
        pass

    def neighbor(self, dx: int, dy: int) -> int:
        """The op that an arrow key goes to from the selection, or 0."""
        raise NotImplementedError

    def activate_selection(self) -> None:
        raise NotImplementedError

    def paint_heading(self, painter: QPainter, frame: QRectF, name: str, is_exact: bool) -> None:
        """Along the top of a side's frame, with the line between it and the first side."""
        theme = self.view.theme
        if frame.left() or frame.top():
            size = QSizeF(1, frame.height()) if frame.left() else QSizeF(frame.width(), 1)
            painter.fillRect(QRectF(frame.topLeft(), size), QColor(theme.border))
        words = QRectF(frame.left() + INDENT, frame.top(), frame.width() - INDENT, HEADING)
        if not is_exact:
            painter.setPen(QColor(theme.modified))
            beside = words.adjusted(self.fontMetrics().horizontalAdvance(name) + INDENT * bool(name), 0, 0, 0)
            painter.drawText(beside, Qt.AlignmentFlag.AlignVCenter, f"{INEXACT_MARK} inexact")
        painter.setPen(QColor(theme.muted))
        painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, name)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, modifiers = event.key(), event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        dx = (key == Qt.Key.Key_Right) - (key == Qt.Key.Key_Left)
        dy = (key == Qt.Key.Key_Down) - (key == Qt.Key.Key_Up)
        shift, control = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
        if (dx or dy) and modifiers == shift | control:
            self.pan_by(QPointF(dx, dy) * PIXELS_PER_KEY)
        elif (dy and not modifiers) or (dx and modifiers == shift):
            if id := self.neighbor(dx, dy):
                self.choose(id, reveal=True)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not modifiers:
            self.activate_selection()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        id = self.op_at(QPointF(event.pos())) if by_mouse else self.selection
        self.context_menu_requested.emit(id, event.globalPos())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() in (Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton):
            self._pressed_at, self._dragged_to = event.position(), None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is None:
            self.hover_at(event.position())
            return
        moved = (self._pressed_at if self._dragged_to is None else self._dragged_to) - event.position()
        if self._dragged_to is not None or moved.manhattanLength() >= QApplication.startDragDistance():
            self._dragged_to = event.position()
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self.pan_by(moved, self._pressed_at)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = self._pressed_at is not None and self._dragged_to is None
        self._pressed_at = None
        self.unsetCursor()
        if is_click and event.button() == Qt.MouseButton.LeftButton:
            self.click_at(event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.double_click_at(event.position())

    def wheelEvent(self, event: QWheelEvent) -> None:
        """The wheel scrolls, sideways with Shift, and zooms with Ctrl. A trackpad pans both ways."""
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(ZOOM_PER_NOTCH ** (event.angleDelta().y() / NOTCH), event.position())
            return
        moved = QPointF(event.pixelDelta())
        if moved.isNull():
            moved = QPointF(event.angleDelta()) * (PIXELS_PER_NOTCH / NOTCH)
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and not moved.x():
            moved = moved.transposed()
        self.pan_by(-moved, event.position())

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom_by(1 + event.value(), event.position())
            return True
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), plain.tooltip(self.tooltip_at(QPointF(event.pos()))), self)
            return True
        return super().event(event)
