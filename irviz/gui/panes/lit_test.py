"""The Test tab: the file's failures, and for one of them the CHECK lines beside the output."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QShowEvent, QTextCursor, QTextFormat, QTextOption
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSplitter,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from irviz.analysis.lit.offending import Checks
from irviz.analysis.lit.report import Failure
from irviz.analysis.lit.updating import Update
from irviz.gui import plain
from irviz.gui.printout import LONGEST_LINE, Printout
from irviz.gui.state.lit_runs import LitRuns
from irviz.gui.state.session import Session

CONTEXT_LINES = 200
"""Of the CHECK lines and of the output, on each side of the one that fails."""


class _Excerpt(Printout):
    def show_lines(self, lines: Iterable[str], tints: dict[int, str]) -> None:
        """`tints` are backgrounds, by the index of the line. The first of them is scrolled to the top."""
        self.setPlainText("\n".join(plain.clipped(line, LONGEST_LINE) for line in lines))
        marks = []
        for index, tint in tints.items():
            mark = QTextEdit.ExtraSelection()
            mark.format.setBackground(QColor(tint))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            mark.cursor = QTextCursor(self.document().findBlockByNumber(index))
            # The last line has no next one, and may wrap too.
            for move in (QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveOperation.NextBlock):
                mark.cursor.movePosition(move, QTextCursor.MoveMode.KeepAnchor)
            marks.append(mark)
        self.setExtraSelections(marks)
        first = self.document().findBlockByNumber(min(tints, default=0))
        self.setTextCursor(QTextCursor(first))
        self.verticalScrollBar().setValue(first.firstLineNumber())


def _titled(excerpt: _Excerpt) -> QWidget:
    box, title = QWidget(), plain.label(excerpt.accessibleName(), "muted")
    title.setIndent(4)
    column = QVBoxLayout(box)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    column.addWidget(title)
    column.addWidget(excerpt, 1)
    return box


class TestPane(QWidget):
    __test__ = False
    edit_wanted = Signal(str)
    """With the file's whole text, updated."""

    def __init__(self, session: Session, runs: LitRuns) -> None:
        super().__init__()
        self._session, self._runs = session, runs
        self._rows: list[tuple[int, Failure | str]] = []
        self.summary, self.list = plain.ElidedLabel("muted"), QListWidget()
        self.expected, self.came = _Excerpt("Expected"), _Excerpt("What came")
        self.message = plain.ElidedLabel()
        self.to_step, self.update_one = QPushButton("Go to the step"), QPushButton("Update…")
        self.update_all, self.again = QPushButton("Update all…"), QPushButton("Run")
        self._assemble()
        runs.changed.connect(self._fill)
        runs.update_ready.connect(self._preview)
        session.theme_changed.connect(self._fill)
        self.list.currentRowChanged.connect(self._show_row)
        self.list.itemClicked.connect(self._visit)
        self.list.itemActivated.connect(self._visit)
        self.to_step.clicked.connect(self._visit)
        self.again.clicked.connect(runs.run)
        self.update_one.clicked.connect(lambda: self._update(self._rows[self.list.currentRow() :][:1]))
        self.update_all.clicked.connect(lambda: self._update(self._rows))
        self._fill()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_row()

    def _assemble(self) -> None:
        self.list.setObjectName("pane")
        self.list.setAccessibleName("Failures")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.to_step.setToolTip("The step that made the op on the marked line")
        self.update_one.setToolTip("Preview an update of these CHECK lines")
        top, second = QHBoxLayout(), QHBoxLayout()
        for row, label, buttons in (
            (top, self.summary, (self.update_all, self.again)),
            (second, self.message, (self.to_step, self.update_one)),
        ):
            row.setContentsMargins(8, 2, 4, 2)
            row.setSpacing(6)
            row.addWidget(label, 1)
            for button in buttons:
                button.setStyleSheet("padding: 1px 10px")
                button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                row.addWidget(button)
        sides = QSplitter()
        for each in (self.expected, self.came):
            each.setLineWrapMode(Printout.LineWrapMode.WidgetWidth)
            each.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
            each.setCenterOnScroll(True)  # lets the last lines scroll to the top
            sides.addWidget(_titled(each))
        sides.setSizes([900, 1100])
        self._sides = sides
        self._details, parts = QWidget(), QSplitter()
        details, column = QVBoxLayout(self._details), QVBoxLayout(self)
        for layout, row, rest in ((details, second, sides), (column, top, parts)):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
            layout.addLayout(row)
            layout.addWidget(rest, 1)
        parts.addWidget(self.list)
        parts.addWidget(self._details)
        parts.setSizes([230, 770])
        self.setFocusProxy(self.list)

    def _fill(self) -> None:
        runs, theme = self._runs, self._session.theme
        modules = runs.report.modules if runs.report else []
        idle = "Running the test…" if runs.runner.busy else "Run checks each module against its RUN lines."
        self.summary.show_line(
            runs.report.summary if runs.report else (runs.error and plain.sentence(runs.error)) or idle
        )
        self._rows = []
        self.list.clear()
        rows: list[tuple[int, Failure | str, str]] = [
            (result.module, each, f"{each.line}  " + (f"@{name}" if name else f"module {result.module}"))
            for result in modules
            for each in result.failures
            for name in [each.function or result.function]
        ]
        for each, count in Counter(each for result in modules for each in result.unknown).items():
            numbers = ", ".join(str(result.module) for result in modules if each in result.unknown)
            text = f"RUN line {each.run_line} is unknown: {each.reason}.\n\nModules: {numbers}"
            rows.append((0, text, f"{each.run_line}  unknown: {plain.counted(count, 'module')}"))
        for _, subject, title in rows:
            item = QListWidgetItem(title, self.list)
            item.setToolTip(plain.tooltip(title))
            item.setForeground(QColor(theme.erased if isinstance(subject, Failure) else theme.modified))
        self._rows = [row[:2] for row in rows]
        self.update_all.setEnabled(
            any(isinstance(each, Failure) and each.can_update for _, each in self._rows)
        )
        here = (index for index, (module, _) in enumerate(self._rows) if module == self._session.module + 1)
        self.list.setCurrentRow(next(here, 0))
        self._show_row()

    def _current(self) -> tuple[int, Failure | str]:
        return self._rows[row] if 0 <= (row := self.list.currentRow()) < len(self._rows) else (0, "")

    def _show_row(self) -> None:
        (module, subject), file, theme = self._current(), self._runs.file, self._session.theme
        self._details.setVisible(bool(subject))
        self.to_step.setEnabled(bool(module))
        self.update_one.setEnabled(isinstance(subject, Failure) and subject.can_update)
        if expected := self._sides.widget(0):
            expected.setVisible(isinstance(subject, Failure) and bool(subject.expected))
        if isinstance(subject, str) or not file:
            self.message.show_line("Not checked")
            self.came.show_lines([str(subject)], {})
            return
        several = f"RUN line {subject.run_line}: " * bool(file.tests[1:])
        self.message.show_line(several + subject.message)
        checks = Checks({n: file.lines[n] for n in file.module_lines[module - 1]}, file.test_of[subject])
        numbers = [
            n for n in sorted({*checks.directives, subject.line}) if abs(n - subject.line) <= CONTEXT_LINES
        ]
        lines = (
            f"{n}  {' '.join(file.lines.get(n, '').strip().removeprefix('//').split())}" for n in numbers
        )
        self.expected.show_lines(lines, {numbers.index(subject.line): theme.tint(theme.erased, 0.2)})
        if at := subject.output_line:
            first = max(0, at - 1 - CONTEXT_LINES)
            output = subject.output.split("\n")[first : at + CONTEXT_LINES]
            self.came.show_lines(output, {at - 1 - first: theme.tint(theme.added, 0.2)})
        else:
            silence = "No other diagnostic came." if subject.kind == "diagnostic" else subject.message
            self.came.show_lines((subject.came or subject.output or silence).split("\n")[:CONTEXT_LINES], {})

    def _visit(self) -> None:
        module, subject = self._current()
        if isinstance(subject, Failure):
            self._runs.visit(module, subject)

    def _update(self, rows: list[tuple[int, Failure | str]]) -> None:
        self._runs.prepare_update([each for _, each in rows if isinstance(each, Failure) and each.can_update])

    def _preview(self, update: Update) -> None:
        dialog = UpdateDialog(
            self, self._session, update, self._runs.report.compiler if self._runs.report else ""
        )
        dialog.accepted.connect(lambda: self._apply(update))
        dialog.open()

    def _apply(self, update: Update) -> None:
        if text := self._runs.updated_text(update):
            self.edit_wanted.emit(text)


class UpdateDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, update: Update, compiler: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Update the CHECK lines")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(900, 480)
        theme, lines = session.theme, update.diff.split("\n")[2:]
        colors = {"+": theme.tint(theme.added, 0.2), "-": theme.tint(theme.erased, 0.2)}
        self.preview = _Excerpt("Preview")
        self.preview.show_lines(
            lines, {i: colors[line[0]] for i, line in enumerate(lines) if line[:1] in colors}
        )
        self.preview.verticalScrollBar().setValue(0)
        told = (
            f"These lines would expect what {compiler} prints, so make sure that it is right. "
            f"The change is an edit that Undo takes back; {Path(update.name).name} changes when you save."
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Apply", QDialogButtonBox.ButtonRole.AcceptRole).setEnabled(bool(update.edits))
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.addWidget(plain.label(told, wrap=True))
        column.addWidget(self.preview, 1)
        if notes := " ".join(map(plain.sentence, [*update.warnings, *update.left])):
            column.addWidget(plain.label(plain.clipped(notes, 600), wrap=True))
        column.addWidget(buttons)
