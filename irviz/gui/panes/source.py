"""The input's own text, to edit."""

import weakref
from collections.abc import Iterable

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QTextCursor,
)
from PySide6.QtWidgets import QWidget

from irviz.gui.panes.text.syntax import colored_spans
from irviz.gui.printout import Highlighter, Printout
from irviz.gui.state.editing import EDITABLE_CHARACTERS, Editing
from irviz.gui.state.session import Session

EDITABLE_LINE = 20_000
COLORED_CHARACTERS = 120_000
"""Beyond these, Qt's editor stalls the window."""
CHUNK = 15_000
EXCERPT_LINES = 200


class SourceEditor(Printout):
    """Loads its text only once it is looked at. Of a huge file it shows an excerpt, read-only."""

    def __init__(self, session: Session, editing: Editing) -> None:
        super().__init__("Source")
        self.setTabChangesFocus(True)
        self.setAcceptDrops(False)
        self.first_line = 1
        self._session, self._editing = session, editing
        self._stale, self._excerpt = True, False
        self._remaining: str | None = None
        self._module, self._place = 0, (1, 1)
        self._gutter = _Gutter(self, session)
        self._is_colored = True
        self._colors = Highlighter(self, self._colored_spans)
        self._loading = QTimer(self, interval=0)
        self._loading.timeout.connect(self._load_more)
        self.textChanged.connect(self._on_text_changed)
        self.cursorPositionChanged.connect(self._mark_current_line)
        self.updateRequest.connect(lambda: self._gutter.update())
        editing.replaced.connect(self._on_replaced)
        session.trace_changed.connect(self._follow_module)
        session.theme_changed.connect(self._recolor)

    def go_to(self, line: int, column: int) -> None:
        self._place = line, column
        if self._stale or self._excerpt:
            self._stale = True
            if self.isVisible():
                self._load()
        elif self._remaining is None:
            self._move_cursor()

    def replace_text(self, text: str) -> None:
        """As one edit of the user's, which Undo takes back."""
        if self._stale:
            self._load()
        while self._remaining is not None:
            self._load_more()
        first = next(
            (n for n, (old, new) in enumerate(zip(self._editing.text, text, strict=False)) if old != new), 0
        )
        if self._excerpt:
            self._editing.edit(text)
        else:
            cursor = QTextCursor(self.document())
            cursor.select(QTextCursor.SelectionType.Document)
            cursor.insertText(text)
        self.go_to(text.count("\n", 0, first) + 1, 1)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._stale:
            self._load()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # For Shift+Enter, Qt would insert U+2028, which looks like a newline and is none to MLIR.
        if event.matches(QKeySequence.StandardKey.InsertLineSeparator) and not self.isReadOnly():
            self.insertPlainText("\n")
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._gutter.setGeometry(QRect(0, 0, self.viewportMargins().left(), self.height()))

    def _follow_module(self) -> None:
        if self._module != self._session.module:
            self._module = self._session.module
            self.go_to(self._session.trace.source.line, 1)

    def _on_replaced(self) -> None:
        if not self._stale:
            cursor = self.textCursor()
            self._place = cursor.blockNumber() + self.first_line, cursor.columnNumber() + 1
        self._stale = True
        self._loading.stop()
        self.setReadOnly(True)
        if self.isVisible():
            self._load()

    def _load(self) -> None:
        text = self._editing.text
        self._excerpt = len(text) > EDITABLE_CHARACTERS or _has_long_line(text)
        self.first_line = max(1, self._place[0] - EXCERPT_LINES) if self._excerpt else 1
        if self._excerpt:
            text = _excerpt(text, self.first_line)
            self._session.say("This file is too large to edit here. Save it in your editor: irviz follows")
        self._stale, self._remaining = False, text
        self.setReadOnly(True)
        self.setUndoRedoEnabled(False)
        self.clear()
        self._is_colored = len(text) <= COLORED_CHARACTERS
        digits = len(str(self.first_line + text.count("\n"))) + 1
        self.setViewportMargins(self.fontMetrics().horizontalAdvance("0" * digits) + 14, 0, 0, 0)
        self._loading.start()
        self._load_more()

    def _load_more(self) -> None:
        assert self._remaining is not None
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.insertText(self._remaining[:CHUNK])
        self._remaining = self._remaining[CHUNK:] or None
        if self._remaining is None:
            self._loading.stop()
            self.setUndoRedoEnabled(True)
            self.setReadOnly(self._excerpt or self._session.document.kind != "mlir")
            self._move_cursor()

    def _move_cursor(self) -> None:
        line, column = self._place
        block = self.document().findBlockByNumber(min(max(0, line - self.first_line), self.blockCount() - 1))
        cursor = QTextCursor(block)
        cursor.setPosition(block.position() + min(max(0, column - 1), block.length() - 1))
        self.setTextCursor(cursor)
        self.centerCursor()
        self._mark_current_line()

    def _on_text_changed(self) -> None:
        # Colouring counts as a change too, so only a fully loaded editor may speak for the text.
        if not self.isReadOnly():
            # toPlainText would turn no-break spaces into spaces.
            text = self.document().toRawText().replace("\u2029", "\n")
            if text != self._editing.text:
                self._editing.edit(text)

    def _mark_current_line(self) -> None:
        theme = self._session.theme
        self.tint_lines({self.textCursor().blockNumber(): theme.tint(theme.accent, 0.1)})

    def _colored_spans(self, line: str) -> Iterable[tuple[int, int, str]]:
        return colored_spans(line[:1000], self._session.theme) if self._is_colored else ()

    def _recolor(self) -> None:
        if self._is_colored:
            self._colors.rehighlight()
        self._mark_current_line()


class _Gutter(QWidget):
    def __init__(self, editor: SourceEditor, session: Session) -> None:
        super().__init__(editor)
        self._editor: SourceEditor = weakref.proxy(editor)
        self._session = session

    def paintEvent(self, event: QPaintEvent) -> None:
        editor, theme = self._editor, self._session.theme
        faulty = {problem.line for problem in self._session.trace.problems if problem.severity == "error"}
        block = editor.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.setFont(editor.font())
            while block.isValid():
                box = editor.blockBoundingGeometry(block).translated(editor.contentOffset()).toRect()
                if box.top() > self.height():
                    break
                line = block.blockNumber() + editor.first_line
                row = QRect(0, box.top(), self.width() - 8, editor.fontMetrics().height())
                if line in faulty:
                    painter.fillRect(row.adjusted(0, 0, 4, 0), QColor(theme.tint(theme.erased, 0.25)))
                painter.setPen(QColor(theme.erased if line in faulty else theme.edge))
                painter.drawText(row, Qt.AlignmentFlag.AlignRight, str(line))
                block = block.next()


def _has_long_line(text: str) -> bool:
    return any(
        text.find("\n", at, at + EDITABLE_LINE) < 0 for at in range(0, len(text) - EDITABLE_LINE, 5000)
    )


def _excerpt(text: str, first_line: int) -> str:
    start = 0
    for _ in range(first_line - 1):
        start = text.find("\n", start) + 1 or len(text)
    lines: list[str] = []
    while start < len(text) and len(lines) < 2 * EXCERPT_LINES:
        end = text.find("\n", start) + 1 or len(text) + 1
        lines.append(text[start : min(end - 1, start + 2000)])
        start = end
    return "\n".join(lines)
