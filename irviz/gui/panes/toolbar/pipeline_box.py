"""The line that says what to run, completing passes, their options and pattern sets."""

import weakref

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from irviz.engines import pass_catalog
from irviz.engines.external.settings import Tool
from irviz.gui import plain, style
from irviz.gui.choices import ChoiceList
from irviz.gui.dialogs.questions import ask_for_files
from irviz.gui.jobs import JobRunner
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.pipeline_text import Choice, Completion, complete, from_text, to_text
from irviz.gui.state.session import Session
from irviz.gui.widgets import (
    column,
)

PATTERN_SET = "An upstream pattern set, applied before the passes"
SHOWN_CHOICES = 9
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class PipelineBox(QLineEdit):
    done = Signal()
    """The user has run the pipeline or given up, so the keys should step again."""

    def __init__(self, session: Session, pipeline_runs: PipelineRuns) -> None:
        super().__init__()
        self.setAccessibleName("Pipeline")
        self.setPlaceholderText("Passes or pattern sets: canonicalize, cse")
        self.setFont(style.code_font())
        self.setMaxLength(1 << 20)
        self.setAcceptDrops(False)
        self.completion = Completion(0, [])
        self.catalog_reader = JobRunner(self)
        self._session, self._pipeline_runs = session, pipeline_runs
        self._choices: dict[Tool, list[Choice]] = {}
        self._wants_choices = False
        self._popup = _Popup(self)
        self._popup.list.clicked.connect(self._accept)
        self.textEdited.connect(self._offer)
        session.recipe_changed.connect(self._show_recipe)

    def edit(self) -> None:
        self.setFocus()
        self.selectAll()

    def run(self) -> None:
        self._close_popup()
        known = self._choices.get(self._pipeline_runs.tool, [])
        sets = {each.text for each in known if each.help == PATTERN_SET} | {*self._session.recipe.patterns}
        recipe = self._session.recipe
        if self.text() != to_text(recipe):
            recipe = self._pipeline_runs.with_pipeline(*from_text(self.text(), sets))
        self.done.emit()
        self._pipeline_runs.record(recipe)

    def add_pattern_file(self) -> None:
        if paths := ask_for_files(self, "Patterns", "PDL, transform or Python (*.mlir *.py)"):
            self._pipeline_runs.record(self._pipeline_runs.with_pipeline("", tuple(paths)))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent):
            if event.type() == QEvent.Type.ShortcutOverride and event.key() == Qt.Key.Key_Escape:
                event.accept()
                return True
            is_tab = event.type() == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Tab
            if is_tab and self._popup.isVisible():
                self._accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, choices, is_open = event.key(), self._popup.list, self._popup.isVisible()
        control = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and is_open:
            choices.go_to(choices.row + 1 if key == Qt.Key.Key_Down else max(choices.row, 0) - 1)
        elif key == Qt.Key.Key_Down or (key == Qt.Key.Key_Space and control):
            self._offer(always=True)
        elif key in ENTER and is_open and choices.row >= 0:
            self._accept()
        elif key in ENTER:
            self.run()
        elif key == Qt.Key.Key_Escape and is_open:
            self._close_popup()
        elif key == Qt.Key.Key_Escape:
            self._show_recipe()
            self.done.emit()
        else:
            self._close_popup()
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        tool = self._pipeline_runs.tool
        if tool not in self._choices and not self.catalog_reader.busy:
            self.catalog_reader.start(
                lambda job: _read_choices(tool), lambda read: self._on_choices(tool, read)
            )

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._close_popup()

    def _on_choices(self, tool: Tool, choices: list[Choice]) -> None:
        self._choices[tool] = choices
        if self._wants_choices:
            self._offer()

    def _offer(self, _text: str = "", *, always: bool = False) -> None:
        typed = self.text()[: self.cursorPosition()]
        self._wants_choices = True
        self.completion = complete(typed, self._choices.get(self._pipeline_runs.tool, []))
        has_begun = self.completion.start < len(typed) or typed.endswith(("{", ",", ", ", "("))
        self._popup.offer(self.completion.choices if always or has_begun else [])

    def _accept(self) -> None:
        choice = self.completion.choices[max(0, self._popup.list.row)]
        self.setSelection(self.completion.start, self.cursorPosition() - self.completion.start)
        self.insert(choice.text)
        self._close_popup()

    def _close_popup(self) -> None:
        self._wants_choices = False
        self._popup.hide()

    def _show_recipe(self) -> None:
        self.setText(to_text(self._session.recipe))
        self.setCursorPosition(0)
        self.setToolTip(plain.tooltip(self.text()))


class _Popup(QFrame):
    """A child of the window rather than a window itself, so the box keeps the keyboard."""

    def __init__(self, box: PipelineBox) -> None:
        super().__init__(box)
        self.setObjectName("completions")
        self.hide()
        self.list = ChoiceList("Completions")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.selectionModel().currentChanged.connect(self._explain)
        self.help = plain.label(role="muted", wrap=True)
        self.help.setContentsMargins(10, 4, 10, 4)
        self.help.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.help.setFixedHeight(3 * self.fontMetrics().height() + 8)
        self.setLayout(column(self.list, self.help, margins=3))
        self._box: PipelineBox = weakref.proxy(box)
        self._choices: list[Choice] = []

    def offer(self, choices: list[Choice]) -> None:
        if not choices:
            self.hide()
            return
        self._choices = choices
        self.list.show_rows([(choice.text, choice.help) for choice in choices])
        self._explain()
        toolbar = self._box.parentWidget()
        tab = toolbar and toolbar.parentWidget()
        assert tab
        self.setParent(tab)
        corner = self._box.mapTo(tab, QPoint(0, self._box.height() + 2))
        height = self.list.row_height * min(len(choices), SHOWN_CHOICES) + self.help.height() + 10
        self.setGeometry(corner.x(), corner.y(), min(720, tab.width() - corner.x() - 8), height)
        self.show()
        self.raise_()

    def _explain(self) -> None:
        choice = self._choices[max(0, self.list.row)]
        options = ", ".join(option.text.rstrip("=") for option in choice.options)
        self.help.setText(f"{choice.help}\nOptions, after {{ : {options}" if options else choice.help)


def _read_choices(tool: Tool) -> list[Choice]:
    passes = [
        Choice(each.name, each.help, tuple(Choice(f"{option.name}=", option.help) for option in each.options))
        for each in pass_catalog.passes(tool.command, tool.arguments)
    ]
    return passes + [Choice(name, PATTERN_SET) for name in pass_catalog.pattern_sets()]
