"""The Test tab: the file's failures, and for one of them the CHECK lines beside the output."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QShowEvent, QTextCursor, QTextOption
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QListWidget, QListWidgetItem, QWidget

from irviz.analysis.lit.report import Failure
from irviz.analysis.lit.updating import Update
from irviz.gui import plain
from irviz.gui.printout import LONGEST_LINE, Printout
from irviz.gui.state.lit_runs import LitRuns
from irviz.gui.state.session import Session
from irviz.gui.widgets import BAR_MARGINS, USUAL, boxed, button, column, named, row, splitter
from irviz.text.wording import counted, elide

CONTEXT_LINES = 200
"""Of the CHECK lines and of the output, on each side of the one that fails."""


class _Excerpt(Printout):
    def show_lines(self, lines: Iterable[str], tints: dict[int, str]) -> None:
        """`tints` are backgrounds, by the index of the line. The first of them is scrolled to the top."""
        self.setPlainText("\n".join(elide(line, LONGEST_LINE) for line in lines))
        self.tint_lines(tints)
        first = self.document().findBlockByNumber(min(tints, default=0))
        self.setTextCursor(QTextCursor(first))
        self.verticalScrollBar().setValue(first.firstLineNumber())


def _titled(excerpt: _Excerpt) -> QWidget:
    excerpt.setLineWrapMode(Printout.LineWrapMode.WidgetWidth)
    excerpt.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    excerpt.setCenterOnScroll(True)  # lets the last lines scroll to the top
    title = plain.label(excerpt.accessibleName(), "muted")
    title.setIndent(4)
    return boxed(column(title, (excerpt, 1)))


class _Row(NamedTuple):
    title: str = ""
    module: int = 0
    failure: Failure | None = None
    unknown: str = ""
    """With no failure, why a RUN line was not checked."""

    @property
    def can_update(self) -> bool:
        return self.failure is not None and self.failure.can_update


class TestPane(QWidget):
    __test__ = False
    edit_wanted = Signal(str)
    """With the file's whole text, updated."""

    def __init__(self, session: Session, runs: LitRuns) -> None:
        super().__init__()
        self._session, self._runs = session, runs
        self._rows: list[_Row] = []
        self.summary, self.message = plain.ElidedLabel("muted"), plain.ElidedLabel()
        self.list = named(QListWidget(), "Failures", "pane")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.expected, self.came = _Excerpt("Expected"), _Excerpt("What came")
        self.to_step = button(
            "Go to the step", self._visit, "The step that made the op on the marked line", "compact"
        )
        self.update_one = button(
            "Update…",
            lambda: self._update([self._current()]),
            "Preview an update of these CHECK lines",
            "compact",
        )
        self.update_all = button("Update all…", lambda: self._update(self._rows), role="compact")
        self.again = button("Run", runs.run, role="compact")
        top = row((self.summary, 1), self.update_all, self.again, margins=BAR_MARGINS, spacing=6)
        second = row((self.message, 1), self.to_step, self.update_one, margins=BAR_MARGINS, spacing=6)
        self._expected = _titled(self.expected)
        self._details = boxed(
            column(second, (splitter((self._expected, 900), (_titled(self.came), 1100)), 1))
        )
        self.setLayout(column(top, (splitter((self.list, 230), (self._details, 770)), 1)))
        self.setFocusProxy(self.list)
        runs.changed.connect(self._fill)
        runs.update_ready.connect(self._preview)
        session.theme_changed.connect(self._fill)
        self.list.currentRowChanged.connect(self._show_row)
        self.list.itemClicked.connect(self._visit)
        self.list.itemActivated.connect(self._visit)
        self._fill()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_row()

    def _fill(self) -> None:
        runs, theme = self._runs, self._session.theme
        modules = runs.report.modules if runs.report else []
        idle = "Running the test…" if runs.runner.busy else "Run checks each module against its RUN lines."
        self.summary.show_line(
            runs.report.summary if runs.report else (runs.error and plain.sentence(runs.error)) or idle
        )
        self._rows = []
        self.list.clear()
        rows = [
            _Row(f"{each.line}  " + (f"@{name}" if name else f"module {result.module}"), result.module, each)
            for result in modules
            for each in result.failures
            for name in [each.function or result.function]
        ]
        for each, count in Counter(each for result in modules for each in result.unknown).items():
            numbers = ", ".join(str(result.module) for result in modules if each in result.unknown)
            text = f"RUN line {each.run_line} is unknown: {each.reason}.\n\nModules: {numbers}"
            rows.append(_Row(f"{each.run_line}  unknown: {counted(count, 'module')}", unknown=text))
        for title, _, failure, _ in rows:
            item = QListWidgetItem(title, self.list)
            item.setToolTip(plain.tooltip(title))
            item.setForeground(QColor(theme.erased if failure else theme.modified))
        self._rows = rows
        self.update_all.setEnabled(any(each.can_update for each in rows))
        here = (index for index, each in enumerate(rows) if each.module == self._session.module + 1)
        self.list.setCurrentRow(next(here, 0))
        self._show_row()

    def _current(self) -> _Row:
        return self._rows[index] if 0 <= (index := self.list.currentRow()) < len(self._rows) else _Row()

    def _show_row(self) -> None:
        (title, module, subject, unknown), file, theme = self._current(), self._runs.file, self._session.theme
        self._details.setVisible(bool(title))
        self.to_step.setEnabled(bool(module))
        self.update_one.setEnabled(self._current().can_update)
        self._expected.setVisible(bool(subject and subject.expected))
        if not (subject and file):
            self.message.show_line("Not checked")
            self.came.show_lines([unknown], {})
            return
        several = f"RUN line {subject.run_line}: " * bool(file.tests[1:])
        self.message.show_line(several + subject.message)
        checks = file.checks(file.test_of[subject], [module - 1])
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
        if (current := self._current()).failure:
            self._runs.visit(current.module, current.failure)

    def _update(self, rows: list[_Row]) -> None:
        self._runs.prepare_update([each.failure for each in rows if each.failure and each.can_update])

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
        notes = " ".join(map(plain.sentence, [*update.warnings, *update.left]))
        below = [plain.label(elide(notes, 600), wrap=True)] if notes else []
        self.setLayout(
            column(
                plain.label(told, wrap=True), (self.preview, 1), *below, buttons, margins=USUAL, spacing=USUAL
            )
        )
