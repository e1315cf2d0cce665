"""Sections about the step, and the selected op or else the function, one under another."""

from collections.abc import Callable
from functools import partial
from html import escape

from PySide6.QtCore import Qt, QTimer, QUrl, Signal
from PySide6.QtWidgets import QGraphicsOpacityEffect, QScrollArea, QSizePolicy, QToolButton, QWidget

from irviz.graph.memory import may_access
from irviz.gui import style
from irviz.gui.panes.inspector import descriptions
from irviz.gui.panes.inspector.rich_text import RichText, muted, paragraphs
from irviz.gui.panes.inspector.tensors import TensorPanel
from irviz.gui.panes.inspector.values import ValuesView
from irviz.gui.state.samples import explanation
from irviz.gui.state.session import Session
from irviz.gui.widgets import (
    boxed,
    column,
    named,
)

PAUSE_MS = 90
"""Longer than a held key's repeat, so that the inspector costs nothing while steps fly by."""
LAG_MS = 300
"""It is dimmed once it has been behind for this long, which is longer than a single step takes."""


class Section(QWidget):
    def __init__(self, title: str, body: QWidget) -> None:
        super().__init__()
        self.heading = named(QToolButton(), "", "section")
        self.heading.setText(title)
        self.heading.setIcon(style.icon("down"))
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.heading.clicked.connect(self._toggle)
        self._holder = boxed(column(body, margins=(8, 0, 4, 6)))
        self.setLayout(column(self.heading, self._holder))

    def _toggle(self) -> None:
        self._holder.setHidden(not self._holder.isHidden())
        self.heading.setIcon(style.icon("next" if self._holder.isHidden() else "down"))


class Inspector(QScrollArea):
    refreshed = Signal()
    """The step, the selection or the theme has changed, and has then held still for a moment."""
    search_wanted = Signal(str)

    def __init__(self, session: Session, must_wait: Callable[[], bool]) -> None:
        """It is not updated while `must_wait` is true, so that the graph and the text are ready first."""
        super().__init__()
        self._session, self._must_wait = session, must_wait
        self._column = column(None, margins=2)
        self._sections: dict[QWidget, Section] = {}
        self._wanted: Section | None = None
        """The one to keep in sight while those above it change, until the user scrolls away."""
        self._scrolling = QTimer(self, interval=0, singleShot=True)
        self._scrolling.timeout.connect(self._scroll)
        self.verticalScrollBar().rangeChanged.connect(self._scroll_soon)
        self.verticalScrollBar().actionTriggered.connect(self._stop_scrolling)
        named(self, "Inspector", "pane")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        contents = named(boxed(self._column), "", "pane")
        self.setWidget(contents)
        self.tensors, self.values = TensorPanel(), ValuesView(session)
        self.scope_text = RichText(session, "The function")
        self.sample_text = self.add_text("Sample", RichText(session, "The sample"))
        self.step_text = self.add_text("Step", RichText(session, "The step"))
        self._add("Values", self.values)
        self.op_text = self.add_text("Op", RichText(session, "The selected op"))
        self.memory_text = self.add_text("Memory", RichText(session, "Its reads and writes"))
        self.tensors.filled.connect(self._add("Tensors", self.tensors).setVisible)
        self.tensors.runner.failed.connect(session.report)
        self._add("Function", self.scope_text)
        self.scope_text.anchorClicked.connect(self._follow)
        self._pause = QTimer(self, interval=PAUSE_MS, singleShot=True)
        self._pause.timeout.connect(self._refresh)
        self._dimming = QGraphicsOpacityEffect(self, opacity=0.3)
        self._dimming.setEnabled(False)
        contents.setGraphicsEffect(self._dimming)
        self._lag = QTimer(self, interval=LAG_MS, singleShot=True)
        self._lag.timeout.connect(self._dim)
        self._runners = self.step_text.runner, self.op_text.runner, self.tensors.runner
        """Of the sections that keep their old contents until the new ones come."""
        for runner in self._runners:
            runner.changed.connect(self._undim_if_current)
        for signal in (session.trace_changed, session.selection_changed, session.view_changed):
            signal.connect(self._wait)

    @property
    def settled(self) -> bool:
        return self.tensors.settled and not self._pause.isActive()

    def add_text(self, title: str, text: RichText, position: int | None = None) -> RichText:
        """Its section is hidden while it is empty, and is by default the last."""
        text.filled.connect(self._add(title, text, position).setVisible)
        text.filled.connect(self._scroll_soon)
        text.paged.connect(self._stop_scrolling)
        text.wanted.connect(self._keep_in_sight)
        return text

    def _add(self, title: str, body: QWidget, position: int | None = None) -> Section:
        section = self._sections[body] = Section(title, body)
        section.hide()
        self._column.insertWidget(self._column.count() - 1 if position is None else position, section)
        return section

    def _keep_in_sight(self) -> None:
        self._wanted = next(section for body, section in self._sections.items() if body is self.sender())
        self._scroll_soon()

    def _scroll_soon(self) -> None:
        self._scrolling.start()

    def _scroll(self) -> None:
        if self._wanted:
            self.verticalScrollBar().setValue(self._wanted.y())

    def _stop_scrolling(self) -> None:
        self._wanted = None

    def _dim(self) -> None:
        self._dimming.setEnabled(True)

    def _undim_if_current(self) -> None:
        if not (self._pause.isActive() or any(runner.busy for runner in self._runners)):
            self._lag.stop()
            self._dimming.setEnabled(False)

    def _wait(self) -> None:
        self._pause.start()
        if not self._lag.isActive():
            self._lag.start()
        for text in (self.step_text, self.op_text, self.memory_text, self.scope_text):
            text.stop()
        self.tensors.runner.abandon()

    def _refresh(self) -> None:
        if self._must_wait():
            self._pause.start()
            return
        session = self._session
        trace, span, found = session.trace, session.span, session.locate(session.selection)
        self._show_sample()
        if span[0] < span[1]:
            of_change = partial(descriptions.of_change, trace, span, session.changes)
            self.step_text.ask((trace, span), len(trace.findings), of_change)
        else:
            self.step_text.show_nothing()
        if found:
            (module, op), is_erased = found, found[0].step < span[1]
            self.op_text.ask((trace, op.id), span, partial(descriptions.of_op, trace, module, op, is_erased))
        else:
            self.op_text.show_nothing()
            self._sum_up()
        if found and may_access(*found):
            of_memory = partial(descriptions.of_memory, *found)
            self.memory_text.ask((trace, session.selection), span, of_memory, muted("Reading the function…"))
        else:
            self.memory_text.show_nothing()
        self._sections[self.scope_text].setVisible(not found)
        self._sections[self.values].setVisible(self.values.refresh())
        self.tensors.sides = session.view.sides
        self.tensors.show_op(trace, span, session.selection if found else 0, session.theme)
        self._undim_if_current()
        self.refreshed.emit()

    def _show_sample(self) -> None:
        session = self._session
        sentences = explanation(session.document, session.module)
        if session.step:  # one sentence leaves room for the step: the module's, if the sample has several
            sentences = sentences[-1:] if session.document.traces[1:] else sentences[:1]
        self.sample_text.show_html(paragraphs(map(escape, sentences)))

    def _sum_up(self) -> None:
        session, module = self._session, self._session.ir
        scope = module.find_op(session.view.scope) or module.root
        self._sections[self.scope_text].heading.setText(
            "Module" if scope.id == module.root.id else "Function"
        )
        of_scope = partial(descriptions.of_scope, module, scope)
        self.scope_text.ask((session.trace, scope.id), module.step, of_scope, muted("Counting its ops…"))

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "find":
            self.search_wanted.emit(f"op:{url.path()}")
