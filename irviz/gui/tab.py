"""One tab: a session, the work that feeds it, and the panes that show it."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMainWindow, QToolButton, QVBoxLayout, QWidget

from irviz.analysis.op_lookup import ops_at_line
from irviz.drawing.theme import Theme
from irviz.gui.jobs import JobRunner
from irviz.gui.panes.definition import DefinitionPane
from irviz.gui.panes.differences import DifferenceList, DifferencesPane
from irviz.gui.panes.graph import SessionGraph
from irviz.gui.panes.inspector.answers import Answers
from irviz.gui.panes.inspector.numbers import NumbersText
from irviz.gui.panes.inspector.pane import Inspector
from irviz.gui.panes.lit_test import TestPane
from irviz.gui.panes.lower_panes import LowerPanes
from irviz.gui.panes.notices import Notices
from irviz.gui.panes.passes import PassesPane
from irviz.gui.panes.problems import ProblemsPane
from irviz.gui.panes.results import ResultsPane
from irviz.gui.panes.source import SourceEditor
from irviz.gui.panes.statistics import OpCountsPane, PatternsPane
from irviz.gui.panes.steps.pane import StepPane
from irviz.gui.panes.text.pane import TextPane
from irviz.gui.panes.toolbar.bar import Toolbar
from irviz.gui.panes.transport import Transport
from irviz.gui.printout import Printout
from irviz.gui.state.command_runs import CommandRuns
from irviz.gui.state.editing import Editing
from irviz.gui.state.lit_runs import LitRuns
from irviz.gui.state.numbers import Numbers
from irviz.gui.state.op_finder import Follower, OpFinder
from irviz.gui.state.opening import Reader
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.player import Player
from irviz.gui.state.reruns import Reruns
from irviz.gui.state.review import Differences
from irviz.gui.state.run_notices import RunNotices
from irviz.gui.state.session import Session
from irviz.gui.state.step_index import StepIndex
from irviz.inputs.document import Document
from irviz.trace import Recipe

Area = Qt.DockWidgetArea
STEP_BUTTONS = ("first", "previous-pass", "previous", "play", "next", "next-pass", "last")
TALL_WINDOW = 900
"""In a window of fewer pixels, the lower panes start folded to their tabs."""


class Tab(QMainWindow):
    context_menu_requested = Signal(str, QPoint)
    text_requested = Signal(str, str, object)

    def __init__(self, document: Document, reader: Reader, asked: Recipe, theme: Theme) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        reader.setParent(self)
        self.reader = reader
        self.session = session = Session(document, theme, self)
        self.pipeline_runs = PipelineRuns(session, reader, asked)
        self.editing = Editing(session, reader, self.pipeline_runs)
        self.runs = CommandRuns(session, self.pipeline_runs)
        self.index = StepIndex(session)
        self.player, self.finder = Player(session, self.index), OpFinder(session)
        self.runner = JobRunner(self)
        """For work that the user asks for and then waits on, such as bisecting."""
        self.saver = JobRunner(self)
        """Saves the trace. It is separate so that starting another job does not cancel the saving."""
        self.bisect_command = ""
        """The test that the user last bisected with."""
        self.graph = SessionGraph(session)
        self.toolbar = Toolbar(session, self.pipeline_runs, self.runs, self.finder)
        self.transport = Transport(session, self.index)
        self.steps = StepPane(session, self.index)
        self.text, self.problems = TextPane(session), ProblemsPane(session, self.pipeline_runs)
        graph, diff = self.graph, self.text.diff
        self.inspector = Inspector(session, lambda: graph.is_behind or diff.is_building)
        self.source = SourceEditor(session, self.editing)
        self.output, self.backtrace = Printout("Output"), Printout("Backtrace")
        self.answers, self.follower = Answers(session, self.inspector), Follower(session)
        self.numbers = Numbers(session)
        self.numbers_text = NumbersText(session, self.numbers, self.inspector)
        self.run_notices = RunNotices(session, self.pipeline_runs)
        self.reruns = Reruns(session, self.pipeline_runs, self.runs)
        self.differences = Differences(session, self.pipeline_runs)
        self.differences_pane = DifferencesPane(session, self.differences)
        self.passes = PassesPane(session)
        self.patterns, self.op_counts = PatternsPane(session), OpCountsPane(session)
        self.results = ResultsPane(session, self.finder)
        self.definition = DefinitionPane(session)
        self.lit_runs = LitRuns(session, self.pipeline_runs, self.editing)
        self.test = TestPane(session, self.lit_runs)
        self.bottom = LowerPanes()
        self.steps_dock = self._dock("Steps", self.steps)
        if review := self.differences.document:
            self.steps_dock.setWindowTitle("Differences")
            self.steps_dock.setWidget(DifferenceList(session, self.differences, review))
        self.inspector_dock = self._dock("Inspector", self.inspector)
        self.bottom_dock = self._dock("Text", self.bottom)
        self._assemble()
        self._connect()

    @property
    def settled(self) -> bool:
        """Nothing on screen is about to change by itself."""
        waiting = self.editing.pending or any(runner.busy for runner in self.findChildren(JobRunner))
        parts = self.index, self.graph, self.text.diff, self.inspector
        return not waiting and all(part.settled for part in parts)

    @property
    def has_unsaved_work(self) -> bool:
        return self.editing.unsaved is not None or self.runs.unsaved

    def discard(self) -> None:
        """The user has agreed to close the tab."""
        self.editing.discard()
        self.runs.discard()

    def add_buttons(self, action_with_icon: Callable[[str], QAction]) -> None:
        self.toolbar.insertAction(self.toolbar.actions()[0], action_with_icon("open"))
        self.graph.bar.export.clicked.connect(action_with_icon("export").trigger)
        self.transport.insertActions(self.transport.buttons_end, [*map(action_with_icon, STEP_BUTTONS)])
        check = QToolButton()
        check.setDefaultAction(action := action_with_icon("numbers"))
        action.setIconText("Check numbers")
        check.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        check.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.transport.addWidget(check)

    def show_pane(self, pane: QWidget) -> None:
        for dock in self.findChildren(QDockWidget):
            if dock.isAncestorOf(pane):
                dock.show()
                dock.raise_()
        if self.bottom.indexOf(pane) >= 0:
            self.bottom.setCurrentWidget(pane)
            self.bottom.unfold()
        pane.setFocus()

    def show_selection_in_source(self) -> None:
        if found := self.session.locate(self.session.selection):
            self._show_in_source(found[1].line, found[1].column)

    def reset_layout(self) -> None:
        docks = [self.steps_dock, self.inspector_dock, self.bottom_dock]
        areas = [Area.LeftDockWidgetArea, Area.RightDockWidgetArea, Area.BottomDockWidgetArea]
        for dock, area in zip(docks, areas, strict=True):
            self.addDockWidget(area, dock)
            dock.show()
        width = self.window().width()
        widths = [min(360, width * 192 // 1000), min(400, width * 20 // 100)]
        self.resizeDocks(docks[:2], widths, Qt.Orientation.Horizontal)
        self._resize_lower_panes(self.window().height() >= TALL_WINDOW)

    def shut_down(self) -> None:
        self.player.pause()
        self.editing.stop()
        self.session.set_growing(False)
        self.session.notices.clear()  # their buttons hold the objects that hold the session
        self.graph.clear()
        for runner in self.findChildren(JobRunner):
            runner.abandon()

    def _resize_lower_panes(self, unfolded: bool) -> None:
        height = self.window().height() * 27 // 100 if unfolded else 1
        self.bottom_dock.show()
        self.resizeDocks([self.bottom_dock], [height], Qt.Orientation.Vertical)
        if layout := self.layout():
            layout.activate()

    def _dock(self, title: str, pane: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title.lower())
        dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        dock.setWidget(pane)
        return dock

    def _assemble(self) -> None:
        self.addToolBar(self.toolbar)
        self.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.transport)
        middle = QWidget()
        column = QVBoxLayout(middle)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(Notices(self.session))
        column.addWidget(self.graph, 1)
        self.setCentralWidget(middle)
        self.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
        self.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)
        self.bottom_dock.setTitleBarWidget(QWidget())
        self.bottom.room_wanted.connect(self._resize_lower_panes)
        lower_panes = {
            "IR text": self.text,
            "Differences": self.differences_pane,
            "Problems": self.problems,
            "Source": self.source,
            "Test": self.test,
            "Output": self.output,
            "Backtrace": self.backtrace,
            "Passes": self.passes,
            "Patterns": self.patterns,
            "Op counts": self.op_counts,
            "Results": self.results,
            "Definition": self.definition,
        }
        for title, pane in lower_panes.items():
            self.bottom.addTab(pane, title)
        self.bottom.setTabVisible(self.bottom.indexOf(self.definition), False)
        self.bottom.setTabVisible(self.bottom.indexOf(self.differences_pane), bool(self.differences.document))
        self._show_output()
        self._show_test()
        self._offer_source()
        self.setFocusProxy(self.graph)

    def _connect(self) -> None:
        session = self.session
        for runner in (
            self.reader,
            self.pipeline_runs.runner,
            self.runs.runner,
            session.comparer,
            self.finder.runner,
            self.results.runner,
            self.definition.runner,
            self.graph.loader.runner,
            self.runner,
            self.saver,
            self.index.runner,
            self.player.runner,
            self.reruns.runner,
            self.lit_runs.runner,
            self.lit_runs.updater,
            self.answers.searcher,
            self.numbers.checker,
        ):
            self.transport.show_progress_of(runner)
        run_notices = self.run_notices
        run_notices.failure_wanted.connect(self.answers.show_failure)
        run_notices.refusal_wanted.connect(self.answers.show_refusal)
        self.definition.revealed.connect(self._show_definition)
        self.answers.revealed.connect(lambda: self.show_pane(self.inspector))
        self.graph.bar.values.clicked.connect(self.numbers.toggle_values)
        self.numbers.details_wanted.connect(lambda: self.show_pane(self.inspector))
        self.numbers.details_wanted.connect(self.numbers_text.reveal)
        self.pipeline_runs.finished.connect(self.answers.refresh)
        for signal in (self.patterns.chosen, self.passes.pattern_chosen):
            signal.connect(self.steps.filter_bar.show_pattern)
        for pane in (self.patterns, self.op_counts):
            self.passes.chosen.connect(pane.limit_to)
            pane.whole_run_wanted.connect(self.passes.show_whole_run)
        session.trace_changed.connect(lambda: session.notify("bisect", None))
        run_notices.details_wanted.connect(lambda: self.show_pane(self.problems))
        for signal in (run_notices.backtrace_wanted, self.problems.backtrace_chosen):
            signal.connect(lambda: self.show_pane(self.backtrace))
        session.trace_changed.connect(self._show_backtrace)
        session.trace_grew.connect(self._show_backtrace)
        session.document_changed.connect(self._offer_source)
        self.lit_runs.changed.connect(self._show_test)
        self.lit_runs.wanted.connect(lambda: self.show_pane(self.test))
        self.test.edit_wanted.connect(self.source.replace_text)
        self.runs.changed.connect(self._show_output)
        self.runs.output_wanted.connect(lambda: self.show_pane(self.output))
        run_notices.pipeline_wanted.connect(self.toolbar.pipeline.edit)
        run_notices.place_wanted.connect(self._show_in_source)
        self.runner.failed.connect(session.report)
        self.saver.failed.connect(session.report)
        self.saver.cancelled.connect(lambda: session.say("The trace was not saved"))
        self.inspector.search_wanted.connect(self.toolbar.search.search)
        self.finder.results_changed.connect(self._show_results)
        self.toolbar.done.connect(self.graph.setFocus)
        self.problems.changed.connect(self._count_problems)
        self.problems.place_chosen.connect(self._show_in_source)
        self.graph.activated.connect(self._activate)
        self.text.activated.connect(self._activate)
        self.graph.context_menu_requested.connect(self._show_op_menu)
        self.text.context_menu_requested.connect(lambda point: self._show_op_menu(session.selection, point))
        self.steps.list.context_menu_requested.connect(
            lambda point: self.context_menu_requested.emit("step", point)
        )

    def _count_problems(self) -> None:
        count = f" ({self.problems.serious:,})" if self.problems.serious else ""
        index = self.bottom.indexOf(self.problems)
        self.bottom.setTabText(index, f"Problems{count}")

    def _show_results(self) -> None:
        results = self.finder.results
        count = f" ({len(results.found):,})" if results else ""
        self.bottom.setTabText(self.bottom.indexOf(self.results), f"Results{count}")
        self.transport.timeline.show_results(results)

    def _show_definition(self) -> None:
        self.bottom.setTabVisible(self.bottom.indexOf(self.definition), True)
        self.show_pane(self.definition)

    def _offer_source(self) -> None:
        self.bottom.setTabVisible(self.bottom.indexOf(self.source), self.session.document.kind == "mlir")

    def _show_test(self) -> None:
        index, report = self.bottom.indexOf(self.test), self.lit_runs.report
        failing = sum(each.passed is False for each in report.modules) if report else 0
        self.bottom.setTabText(index, f"Test ({failing:,})" if failing else "Test")
        self.bottom.setTabVisible(index, self.lit_runs.has_run_lines)

    def _show_output(self) -> None:
        self.output.show_run(self.runs.run)
        self.bottom.setTabVisible(self.bottom.indexOf(self.output), self.runs.run is not None)

    def _show_backtrace(self) -> None:
        self.backtrace.show_backtrace(self.session.trace)
        self.bottom.setTabVisible(self.bottom.indexOf(self.backtrace), bool(self.session.trace.backtrace))

    def _show_in_source(self, line: int, column: int) -> None:
        ops = ops_at_line(self.session.trace.at(0), line)
        if op := next((op for op in ops if op.line == line and op.parent), None):
            self.session.select(op.id)
        if self.session.document.text:
            self.source.go_to(line, column)
            self.show_pane(self.source)

    def _activate(self) -> None:
        if not self.finder.follow_call():
            self.graph.zoom_to_selection()

    def _show_op_menu(self, op: int, point: QPoint) -> None:
        if op:
            self.session.select(op, reveal=False)
        self.context_menu_requested.emit("op" if op else "step", point)
