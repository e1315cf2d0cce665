"""The bar along the top: which part of the file, what to run on it, and search."""

import shlex
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QToolBar, QToolButton

from irviz.gui import plain, style
from irviz.gui.panes.toolbar.pickers import EnginePicker, FunctionPicker, ModulePicker
from irviz.gui.panes.toolbar.pipeline_box import PipelineBox
from irviz.gui.state.command_runs import CommandRuns
from irviz.gui.state.op_finder import OpFinder
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.pipeline_text import to_text
from irviz.gui.state.session import Session
from irviz.gui.widgets import button, named
from irviz.search.query import SUMMARY

TYPING_MS = 200
COUNT_WIDTH, WIDE_PICKER = 76, 260
HELP = f"""\
A word matches an op's name, values, types, attributes or location, at any step.
{SUMMARY}
Enter for the next match, Shift+Enter for the previous. The Results tab lists them all."""


class SearchBox(QLineEdit):
    def __init__(self, finder: OpFinder) -> None:
        super().__init__()
        self.setAccessibleName("Search")
        self.setPlaceholderText("Search (Ctrl+F)")
        self.setToolTip(plain.tooltip(HELP))
        self.setAcceptDrops(False)
        self.setFixedWidth(220)
        self.addAction(style.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.count = plain.label(role="muted")
        self.count.setParent(self)
        self.count.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._finder = finder
        self._typing = QTimer(self, interval=TYPING_MS, singleShot=True)
        self._typing.timeout.connect(lambda: self.find_next(0))
        self.textEdited.connect(lambda: self._typing.start())
        finder.matches_changed.connect(self._show_count)

    def edit(self) -> None:
        self.setFocus()
        self.selectAll()

    def search(self, query: str) -> None:
        self.setText(query)
        self.find_next(0)

    def find_next(self, direction: int) -> None:
        self._typing.stop()
        self._finder.find(self.text(), direction)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.find_next(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.count.setGeometry(self.width() - COUNT_WIDTH - 8, 0, COUNT_WIDTH, self.height())

    def _show_count(self) -> None:
        finder = self._finder
        place = f"{finder.position + 1:,}/" * (finder.position >= 0)
        if finder.matches:
            count = f"{place}{len(finder.matches):,}"
        elif finder.results:
            count = "not here" if finder.results.found else "none"
        else:
            count = "error" * bool(finder.error)
        if count != self.count.text():  # or every step would lay the window out again
            self.count.setText(count)
            self.setTextMargins(0, 0, self.fontMetrics().horizontalAdvance(count and f"  {count}"), 0)


class Toolbar(QToolBar):
    done = Signal()
    """A choice has been made, so the keys should step again."""

    def __init__(
        self, session: Session, pipeline_runs: PipelineRuns, runs: CommandRuns, finder: OpFinder
    ) -> None:
        super().__init__("Toolbar")
        self.setObjectName("toolbar")
        self.setMovable(False)
        self.setIconSize(style.ICON_SIZE)
        self.modules, self.functions = ModulePicker(session, pipeline_runs), FunctionPicker(session)
        if session.trace.command:  # a compiler gives its modules and functions long names
            self.modules.setFixedWidth(WIDE_PICKER)
            self.functions.setFixedWidth(WIDE_PICKER)
        self.pipeline = PipelineBox(session, pipeline_runs)
        self.engines = EnginePicker(session, pipeline_runs)
        self.search = SearchBox(finder)
        self.run_lines = QMenu(self)
        self.run_lines.aboutToShow.connect(self._list_run_lines)
        run_lines = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        run_lines.setText("RUN lines")
        run_lines.setToolTip("The pipelines that the file asks for")
        run_lines.setObjectName("menu")
        run_lines.setMenu(self.run_lines)
        self._run = button("Run", self.pipeline.run, "Record the pipeline (Ctrl+R)")
        self.command = named(QLineEdit(readOnly=True, maxLength=1 << 20), "Command")
        self.command.setFont(style.code_font())
        again = button("Run again", runs.again, "Run the command, and record it again (Ctrl+F5)")
        self._modules = self.addWidget(self.modules)
        self.addWidget(self.functions)
        self.addSeparator()
        self._of_pipeline = [*map(self.addWidget, (plain.label("Pipeline", "muted"), self.pipeline))]
        self._run_lines = self.addWidget(run_lines)
        self._of_pipeline += map(self.addWidget, (self._run, self.engines))
        self._of_command = [*map(self.addWidget, (plain.label("Command", "muted"), self.command))]
        self.addWidget(again).setVisible(runs.command is not None)
        self.addSeparator()
        self.addWidget(self.search)
        self._session, self._pipeline_runs = session, pipeline_runs
        for signal in (self.modules.picked, self.functions.picked, self.engines.picked, self.pipeline.done):
            signal.connect(self.done)
        session.trace_changed.connect(self._refresh)
        pipeline_runs.finished.connect(self._refresh)

    def _refresh(self) -> None:
        session, suggestions = self._session, self._session.document.suggestions
        self._modules.setVisible(len(session.document.traces) > 1)
        self._show_command(session.trace.command)
        self._run_lines.setVisible(
            any(to_text(each.recipe) not in ("", to_text(session.recipe)) for each in suggestions)
        )
        for widget in (self.pipeline, self._run, self.engines):
            widget.setEnabled(self._pipeline_runs.can_record)
        if not self._pipeline_runs.can_record:
            self.pipeline.setPlaceholderText("The steps come from the file")

    def _show_command(self, words: tuple[str, ...]) -> None:
        for item in self._of_pipeline:
            item.setVisible(not words)
        for item in self._of_command:
            item.setVisible(bool(words))
        # The program's folder alone can fill the box. The tooltip has it.
        self.command.setText(shlex.join([*(Path(each).name for each in words[:1]), *words[1:]]))
        self.command.setCursorPosition(0)
        rule = "" if self._session.document.run else "\n\nirviz never runs the command of a saved trace."
        self.command.setToolTip(plain.tooltip(shlex.join(words) + rule))

    def _list_run_lines(self) -> None:
        self.run_lines.clear()
        for suggestion in self._session.document.suggestions:
            text = to_text(suggestion.recipe)
            action = self.run_lines.addAction(
                plain.title(f"Line {suggestion.line}:  {text or suggestion.note}")
            )
            action.setEnabled(bool(text))
            action.setCheckable(True)
            action.setChecked(text == to_text(self._session.recipe))
            action.triggered.connect(
                lambda _=False, chosen=suggestion: self._pipeline_runs.use_suggestion(chosen)
            )
