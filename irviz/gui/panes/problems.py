"""The list of what the reader and the compiler said."""

from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QStackedWidget, QTreeWidget, QTreeWidgetItem

from irviz.errors import diagnostic
from irviz.gui import plain, style
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.run_notices import severity_of
from irviz.gui.state.session import Session
from irviz.gui.widgets import named
from irviz.ir import Problem
from irviz.text.wording import counted, elide

LISTED = 300
"""So many are listed at first, and as many more each time that the user asks."""
SEVERITIES = ("error", "warning", "note")


class Entry(NamedTuple):
    problem: Problem
    step: int | None = None


class ProblemsPane(QStackedWidget):
    changed = Signal()
    place_chosen = Signal(int, int)
    """A line and a column of the input."""
    backtrace_chosen = Signal()

    def __init__(self, session: Session, pipeline_runs: PipelineRuns) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._listed = LISTED
        self.table = named(QTreeWidget(columnCount=3), "Problems", "pane")
        self.table.setHeaderHidden(True)
        self.table.setRootIsDecorated(False)
        self.table.setWordWrap(True)
        self.table.itemClicked.connect(self._open)
        self.table.itemActivated.connect(self._open)
        self._empty = plain.label("No problems in this module.", "muted")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.addWidget(self._empty)
        self.addWidget(self.table)
        self.setObjectName("pane")
        self.setFocusProxy(self.table)
        self._session, self._pipeline_runs = session, pipeline_runs
        session.trace_changed.connect(self._collect)
        session.trace_grew.connect(self._collect)
        session.findings_changed.connect(self._collect)
        session.theme_changed.connect(self._fill)

    @property
    def serious(self) -> int:
        """How many are more than notes."""
        return sum(entry.problem.severity != "note" for entry in self.entries)

    def as_text(self) -> str:
        file = self._session.document.name
        problems = (entry.problem for entry in self.entries)
        return "\n".join(diagnostic(p.severity, p.message, file, p.line, p.column) for p in problems)

    def _collect(self) -> None:
        session, trace = self._session, self._session.trace
        problems = dict.fromkeys([*trace.problems, *session.document.problems, *self._pipeline_runs.notes])
        entries = [Entry(problem) for problem in problems]
        for finding in session.findings:
            if finding.step or all(finding.message != problem.message for problem in problems):
                entries.append(Entry(Problem(finding.message, severity=severity_of(finding)), finding.step))
        if trace.error and not any(entry.problem.message in trace.error for entry in entries):
            entries.append(Entry(Problem(trace.error)))
        entries.sort(key=lambda entry: SEVERITIES.index(entry.problem.severity))
        if entries != self.entries:
            self.entries, self._listed = entries, LISTED
            self._fill()
            self.changed.emit()

    def _fill(self) -> None:
        self.table.clear()
        self._add_rows()

    def _add_rows(self) -> None:
        theme = self._session.theme
        for problem, step in self.entries[self.table.topLevelItemCount() : self._listed]:
            column = f":{problem.column}" if problem.column else ""
            place = (
                f"step {step:,}" if step is not None else f"line {problem.line}{column}" * bool(problem.line)
            )
            shown = elide(problem.message, 1000)
            if self._is_backtrace(problem):
                frames = counted(len(self._session.trace.backtrace), "frame")
                shown = f"the compiler's backtrace has {frames}: choose this to read it"
            item = QTreeWidgetItem([problem.severity, place, shown])
            item.setForeground(0, QColor(style.severity_color(theme, problem.severity)))
            item.setForeground(1, QColor(theme.muted))
            item.setToolTip(2, plain.tooltip(problem.message))
            for each in range(3):
                item.setTextAlignment(each, Qt.AlignmentFlag.AlignTop)
            self.table.addTopLevelItem(item)
        if len(self.entries) > self._listed:
            more = QTreeWidgetItem(["", "", f"and {len(self.entries) - self._listed:,} more"])
            more.setForeground(2, QColor(theme.accent))
            self.table.addTopLevelItem(more)
        for each in (0, 1):
            self.table.setColumnWidth(each, self.table.sizeHintForColumn(each) + 14)
        self.setCurrentWidget(self.table if self.entries else self._empty)

    def _is_backtrace(self, problem: Problem) -> bool:
        frames = self._session.trace.backtrace
        return bool(frames) and problem.severity == "note" and problem.message.endswith(frames[-1])

    def _open(self, item: QTreeWidgetItem) -> None:
        if (row := self.table.indexOfTopLevelItem(item)) == self._listed:
            self.table.takeTopLevelItem(row)
            self._listed += LISTED
            self._add_rows()
            return
        problem, step = self.entries[row]
        if self._is_backtrace(problem):
            self.backtrace_chosen.emit()
        elif step is not None:
            self._session.go_to(step)
        elif problem.line:
            self.place_chosen.emit(problem.line, problem.column)
