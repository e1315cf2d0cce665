"""Choosing the module, the function and the compiler."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate

from irviz.engines.compilers import candidates
from irviz.engines.external.settings import Tool
from irviz.errors import IrvizError
from irviz.gui import plain
from irviz.gui.dialogs.tools import ToolDialog
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.session import Notice, Session
from irviz.ir.symbols import functions
from irviz.text.wording import counted, elide
from irviz.trace import Trace
from irviz.trace.trace import module_name
from irviz.trace.unshown import unshown_runs

ARROW_ROOM = 38
LONGEST = 180
EMBEDDED = "Embedded MLIR"


class Picker(QComboBox):
    """Closed, it holds only the present choice. The rest, which can be thousands, are listed on opening."""

    picked = Signal()

    def __init__(self, name: str, width: int) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFixedWidth(width)
        self.setMaxVisibleItems(20)
        self.setItemDelegate(QStyledItemDelegate(self))  # the default one ignores the style sheet
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._title = ""
        self.activated.connect(self._on_activated)

    def choices(self) -> tuple[Sequence[str], int]:
        """All the titles, and the index of the present one."""
        raise NotImplementedError

    def choose(self, index: int) -> None:
        raise NotImplementedError

    def show_choice(self, title: str) -> None:
        if self.count() == 1 and title == self._title:
            return
        self._title = title
        shown = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, self.width() - ARROW_ROOM)
        if not self.view().isVisible() and (self.count(), self.currentText()) != (1, shown):
            self.clear()
            self.addItem(shown)
            self.setToolTip(plain.tooltip(f"{self.accessibleName()}: {title}"))

    def showPopup(self) -> None:
        titles, current = self.choices()
        self.clear()
        self.addItems([elide(title, LONGEST) for title in titles])
        self.setCurrentIndex(current)
        longest = self.fontMetrics().horizontalAdvance(elide(max(titles, key=len), LONGEST))
        self.view().setMinimumWidth(longest + 50)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _on_activated(self, index: int) -> None:
        if self.count() > 1:
            self.picked.emit()
            self.choose(index)


class ModulePicker(Picker):
    def __init__(self, session: Session, pipeline_runs: PipelineRuns) -> None:
        super().__init__("Module", 190)
        self._session, self._pipeline_runs = session, pipeline_runs
        session.trace_changed.connect(self._refresh)
        pipeline_runs.finished.connect(self._refresh)

    def choices(self) -> tuple[Sequence[str], int]:
        titles = []
        for index, written in enumerate(self._session.document.traces):
            trace = self._pipeline_runs.recordings.get(index, written)
            titles.append(f"{index + 1}  {elide(module_name(written), 90)}{_outcome(trace)}{_passes(trace)}")
        return titles, self._session.module

    def choose(self, index: int) -> None:
        self._pipeline_runs.show_module(index)

    def _refresh(self) -> None:
        session, traces = self._session, self._session.document.traces
        if len(traces) > 1:
            self.show_choice(f"{session.module + 1}/{len(traces)}  {module_name(traces[session.module])}")


class FunctionPicker(Picker):
    WHOLE = "Whole module"

    def __init__(self, session: Session) -> None:
        super().__init__("Function", 170)
        self._session = session
        self._ids: list[int] = []
        for signal in (session.trace_changed, session.step_changed, session.view_changed):
            signal.connect(self._refresh)

    def choices(self) -> tuple[Sequence[str], int]:
        found, scope = functions(self._session.ir), self._session.view.scope
        self._ids = [0, *(op.id for op in found)]
        current = self._ids.index(scope) if scope in self._ids else 0
        return [self.WHOLE, *(f"@{op.symbol}" for op in found)], current

    def choose(self, index: int) -> None:
        self._session.show_function(self._ids[index])

    def _refresh(self) -> None:
        found = self._session.locate(self._session.view.scope)
        self.show_choice(f"@{found[1].symbol}" if found else self.WHOLE)


def _passes(trace: Trace) -> str:
    """A command can make several modules of one name, each for another stage."""
    if not (trace.command and trace.passes):
        return ""
    first, last = (elide(trace.passes[index].name, 36) for index in (0, -1))
    return (
        f"  ·  {counted(len(trace.passes), 'pass run')}: {first} … {last}"
        if trace.passes[1:]
        else f"  ·  {first}"
    )


def _outcome(trace: Trace) -> str:
    if trace.error:
        return "  ·  failed"
    if trace.steps:
        return f"  ·  {counted(len(trace.steps), 'step')}"
    if unshown_runs(trace):
        return "  ·  not shown"
    return "  ·  no change" if trace.engine else ""


class EnginePicker(Picker):
    def __init__(self, session: Session, pipeline_runs: PipelineRuns) -> None:
        super().__init__("Engine", 145)
        self._session, self._pipeline_runs = session, pipeline_runs
        self._tools: list[Tool] = []
        session.recipe_changed.connect(self._refresh)

    def choices(self) -> tuple[Sequence[str], int]:
        self._tools = [Tool("")]
        try:
            self._tools += candidates()
        except IrvizError as error:
            self._session.notify("tools", Notice(str(error), "warning"))
        present = self._pipeline_runs.tool
        if present.command not in (commands := [tool.command for tool in self._tools]):
            self._tools.append(present)
            commands.append(present.command)
        titles = [" ".join([Path(tool.command).name or EMBEDDED, *tool.arguments]) for tool in self._tools]
        return [*titles, "Add or change a tool…"], commands.index(present.command)

    def choose(self, index: int) -> None:
        if index < len(self._tools):
            self._pipeline_runs.use_tool(self._tools[index])
        else:
            self._refresh()
            self.ask_for_tool()

    def ask_for_tool(self) -> None:
        dialog = ToolDialog(self.window(), self._pipeline_runs.tool)
        dialog.chosen.connect(self._pipeline_runs.use_tool)
        dialog.open()

    def _refresh(self) -> None:
        # A log or a comparison has no recipe, and the embedded compiler had no part in it.
        is_known = self._pipeline_runs.can_record or self._session.document.traces[0].recipe
        self.show_choice((Path(self._session.recipe.tool).name or EMBEDDED) if is_known else "")
