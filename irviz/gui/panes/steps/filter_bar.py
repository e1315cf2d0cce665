"""Above the step list: the filter, and the breakpoints that are set."""

from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from irviz.errors import UsageError
from irviz.gui import plain
from irviz.gui.state.session import Notice, Session
from irviz.gui.state.step_index import StepIndex
from irviz.gui.widgets import USUAL, boxed, column, row, tool_button
from irviz.search.query import SUMMARY, quoted
from irviz.search.steps import Breakpoints, StepQuery

QUERY_HELP = f"{SUMMARY}\nAny other word is looked for in the step's caption, or with is: in the op."
_TYPING_MS = 150


class FilterBar(QWidget):
    def __init__(self, session: Session, index: StepIndex) -> None:
        super().__init__()
        self._session = session
        self.breakpoints = Breakpoints()
        self.query = QLineEdit(placeholderText="Filter: op:… pass:…", clearButtonEnabled=True)
        self.query.setAccessibleName("Filter the steps")
        self.query.setToolTip(plain.tooltip(QUERY_HELP))
        self.dead = QCheckBox("Dead")
        self.dead.setAccessibleName("List and visit the steps that remove dead ops")
        self.dead.setToolTip(self.dead.accessibleName())
        self.listed = plain.ElidedLabel("muted")
        clear = tool_button("Clear the breakpoints", "close")
        clear.clicked.connect(self.clear_breakpoints)
        self._breakpoint_row = boxed(row((self.listed, 1), clear, margins=(2, 0, 0, 0), spacing=USUAL))
        self._breakpoint_row.hide()
        top = row((self.query, 1), self.dead, spacing=6)
        self.setLayout(column(top, self._breakpoint_row, margins=4, spacing=2))
        self.setFocusProxy(self.query)
        self._typing = QTimer(self, interval=_TYPING_MS, singleShot=True)
        self._typing.timeout.connect(self._apply)
        self.query.textChanged.connect(lambda: self._typing.start())
        self.query.returnPressed.connect(self._finish_typing)
        self.dead.toggled.connect(index.show_every_step)
        session.filter_changed.connect(self._show_if_cancelled)
        # Another recording has other ids.
        session.trace_changed.connect(lambda: self._set(replace(self.breakpoints, ops=frozenset())))

    def show_pattern(self, name: str) -> None:
        self.query.setText(f"pattern:{quoted(name)}")
        self._apply()

    def toggle_pattern_breakpoint(self, name: str) -> None:
        self._set(replace(self.breakpoints, patterns=self.breakpoints.patterns ^ {name}))

    def toggle_op_breakpoint(self, id: int) -> None:
        self._set(replace(self.breakpoints, ops=self.breakpoints.ops ^ {id}))

    def add_breakpoint(self, text: str) -> None:
        if query := self._read(text):
            self._set(replace(self.breakpoints, queries=(*self.breakpoints.queries, query)))

    def clear_breakpoints(self) -> None:
        self._set(Breakpoints())

    def _apply(self) -> None:
        self._typing.stop()
        self._session.set_filter(self._read(self.query.text()))

    def _read(self, text: str) -> StepQuery | None:
        """None if it is empty, or has a mistake, which a notice then names."""
        try:
            query = StepQuery(text)
        except UsageError as error:
            self._session.notify("filter", Notice(plain.sentence(error.message), "warning"))
            return None
        self._session.notify("filter", None)
        return query or None

    def _show_if_cancelled(self) -> None:
        if self._session.filter is None and self._read(self.query.text()):
            self.query.clear()

    def _finish_typing(self) -> None:
        self._apply()
        if pane := self.parentWidget():
            pane.setFocus()

    def _set(self, breakpoints: Breakpoints) -> None:
        session = self._session
        self.breakpoints, session.breakpoint = breakpoints, breakpoints or None
        self._breakpoint_row.setVisible(bool(breakpoints))
        self.listed.show_line(f"● F8 stops at {', '.join(breakpoints.names(session.trace))}")
