"""What one tab shows. Panes read these fields, call these methods, and redraw on these signals."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from irviz.drawing.theme import Theme
from irviz.drawing.view import View
from irviz.errors import IrvizError
from irviz.gui.jobs import JobRunner
from irviz.gui.state.place import Place, find_function, find_op, find_step, place_of
from irviz.inputs.document import Document
from irviz.ir import Module, Op
from irviz.ir.symbols import enclosing_function, largest_function, main_function
from irviz.trace import Changes, Finding, Recipe, Trace
from irviz.trace.step_tree import StepTest

GROWTH_MS = 100
SAMPLED_CHANGES = 50
"""How many of a step's ops are looked at to tell which function it changed."""
FEW_CHANGES = 100
"""Steps that change no more ops than this are compared at once, without a job."""


class Notice(NamedTuple):
    """A sentence above the graph, with what the user can do about it."""

    text: str
    severity: str = "note"
    """`error`, `warning`, `note` or `quiet`."""
    buttons: tuple[tuple[str, Callable[[], object]], ...] = ()


class Session(QObject):
    document_changed = Signal()
    recipe_changed = Signal()
    trace_changed = Signal()
    """Another trace, with other ids. The step, selection and view have changed too, without their signals."""
    trace_grew = Signal()
    """More steps, findings or problems, or the end of the recording."""
    findings_changed = Signal()
    """The check of the numbers has found a step, or no longer does."""
    step_changed = Signal()
    selection_changed = Signal()
    revealed = Signal()
    """The selection should be brought into sight."""
    highlight_changed = Signal()
    view_changed = Signal()
    theme_changed = Signal()
    filter_changed = Signal()
    notices_changed = Signal()
    definition_wanted = Signal(str, str, str)
    """A pattern, or nothing for a fold; the name of its op; and a reason that it gave, if any."""
    said = Signal(str)
    """A message to show for a few seconds in place of the step's caption."""

    def __init__(self, document: Document, theme: Theme, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.module = 0
        """An index into the document's traces."""
        self.trace = document.traces[0]
        self.growing = False
        self.recipe = Recipe()
        self.source_folders: list[str] = []
        """The source trees that the user has named. A window's tabs share the list."""
        self.step = 0
        self.compared: int | None = None
        """The step to compare with, in place of the one before."""
        self.pinned = False
        """The compared step stays while stepping."""
        self.changes = Changes()
        """The difference across the span."""
        self.comparer = JobRunner(self)
        self.comparer.failed.connect(self.report)
        self.selection = 0
        self.highlighted: frozenset[int] = frozenset()
        self.highlighted_arguments: frozenset[int] = frozenset()
        self.view = View(theme=theme)
        self.whole_module = False
        """Draw every function, rather than the one that the step changed."""
        self.filter: StepTest | None = None
        """The steps that are listed and visited."""
        self.breakpoint: StepTest | None = None
        """The steps at which playing and continuing stop."""
        self.notices: dict[str, Notice] = {}
        self._checked: list[Finding] = []
        self._user_selected = False
        self._wanted: Place | None = None
        self._searching = False
        self._size: tuple[int, ...] = ()
        self._growth = QTimer(self, interval=GROWTH_MS)
        self._growth.timeout.connect(self._check_growth)

    @property
    def theme(self) -> Theme:
        return self.view.theme

    @property
    def ir(self) -> Module:
        return self.trace.at(self.step)

    @property
    def findings(self) -> list[Finding]:
        """The recording's, and that of the check of the numbers."""
        return [*self._checked, *self.trace.findings]

    @property
    def span(self) -> tuple[int, int]:
        """The steps whose results are the before and the after; equal when there is one graph."""
        return _span(self.step, self.compared)

    def locate(self, id: int) -> tuple[Module, Op] | None:
        """An op as it is after the change on screen, or before if the change erased it."""
        for module in map(self.trace.at, reversed(self.span)):
            if op := module.find_op(id):
                return module, op
        return None

    def set_document(self, document: Document) -> None:
        self.document = document
        self.module = min(self.module, len(document.traces) - 1)
        self.document_changed.emit()

    def set_finding(self, finding: Finding | None) -> None:
        self._checked = [finding] if finding else []
        self.findings_changed.emit()

    def set_recipe(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.recipe_changed.emit()

    def show_trace(self, trace: Trace, *, growing: bool, place: Place | None = None) -> None:
        """Go to `place`, by default the present one, as soon as the trace has grown that far."""
        wanted = place or self._wanted or place_of(self.trace, self.step, self.view.scope, self.selection)
        self.trace, self.step, self.compared, self.pinned = trace, 0, None, False
        self.selection, self.highlighted, self.changes = 0, frozenset(), Changes()
        self.highlighted_arguments, self._checked = frozenset(), []
        self.comparer.abandon()
        scope = find_function(trace.at(0), wanted.function)
        self.view = replace(
            self.view, scope=scope, folded=frozenset(), unfolded=frozenset(), only=None, values=None
        )
        self._wanted, self._searching = wanted, True
        self._mark_growing(growing)
        self._seek_wanted()
        self._follow()
        self.trace_changed.emit()

    def set_growing(self, growing: bool) -> None:
        self._mark_growing(growing)
        self._size = ()
        self._check_growth()

    def go_to(self, step: int, compared: int | None = None, *, pin: bool = False) -> None:
        """Show a step's change, or the difference between its result and another step's."""
        self._wanted, self._searching = None, False
        if compared is None and self.pinned:
            compared, pin = self.compared, True
        trace, step = self.trace, max(0, min(step, len(self.trace.steps)))
        first, last = _span(step, compared)

        def arrive(changes: Changes) -> None:
            self.step, self.compared, self.pinned, self.changes = step, compared, pin, changes
            self._announce_step()

        self.comparer.abandon()
        if _is_quick_to_compare(trace, first, last):
            arrive(trace.changes(first, last))
        else:
            self.comparer.start(lambda job: trace.changes(first, last, job), arrive, message="Comparing")

    def unpin(self) -> None:
        self.pinned = False
        self.go_to(self.step)

    def select(self, id: int, *, reveal: bool = True, lasting: bool = True) -> None:
        """Select an op, or with 0 none. A lasting selection stays while stepping, if the op exists."""
        self.selection, self._user_selected = id, bool(id) and lasting
        if self._wanted and not self._searching:
            self._wanted = None
        if reveal and (found := self.locate(id)):
            self._bring_into_view(*found)
        self.selection_changed.emit()
        if reveal:
            self.revealed.emit()

    def highlight(self, ids: Iterable[int], arguments: Iterable[int] = ()) -> None:
        self.highlighted, self.highlighted_arguments = frozenset(ids), frozenset(arguments)
        self.highlight_changed.emit()

    def set_view(self, view: View) -> None:
        if view != self.view:
            recolored, self.view = view.theme != self.theme, view
            if view.only is None:
                self.notify("isolated", None)
            self.view_changed.emit()
            if recolored:
                self.theme_changed.emit()

    def change_view(self, **changes: Any) -> None:
        self.set_view(replace(self.view, **changes))

    def show_function(self, id: int) -> None:
        """Draw this function, or with 0 the whole module."""
        self.whole_module = not id
        self.change_view(scope=id, only=None)

    def set_filter(self, test: StepTest | None) -> None:
        self.filter = test
        self.filter_changed.emit()

    def notify(self, topic: str, notice: Notice | None) -> None:
        """Replace or withdraw the notice on this topic."""
        if self.notices.pop(topic, None) or notice:
            if notice:
                self.notices[topic] = notice
            self.notices_changed.emit()

    def report(self, error: IrvizError) -> None:
        """A job has failed, as any may on a damaged trace."""
        self.notify("job", Notice(str(error), "error"))

    def say(self, remark: str) -> None:
        self.said.emit(remark)

    def _mark_growing(self, growing: bool) -> None:
        self.growing = growing
        if growing:
            self._growth.start()
        else:
            self._growth.stop()

    def _check_growth(self) -> None:
        trace = self.trace
        size = len(trace.steps), len(trace.passes), len(trace.findings), len(trace.problems)
        if size != self._size:
            self._size = size
            self.trace_grew.emit()
            if self._seek_wanted():
                self._announce_step()

    def _seek_wanted(self) -> bool:
        if not (self._wanted and self._searching):
            return False
        if (step := find_step(self.trace, self._wanted, self.growing)) is None:
            return False
        self.step, self._searching = step, False
        self.changes = self.trace.changes(*self.span)
        self.selection = find_op(self.trace.at(0), self._wanted) if self._user_selected else 0
        # A place that is missing is remembered, so that a half-typed edit does not lose it.
        if self._wanted.caption in ("", self.trace.caption(step)) and not self.trace.error:
            self._wanted = None
        return True

    def _announce_step(self) -> None:
        self._follow()
        self.step_changed.emit()
        self.selection_changed.emit()

    def _follow(self) -> None:
        """Move the selection and the function on show to where the step changed something."""
        if not (self._user_selected and self.locate(self.selection)):
            self.selection = self._matched_op(self.step) if self.compared is None else 0
            self._user_selected = False
        scope = 0 if self.whole_module else self._function_to_show()
        if scope != self.view.scope:
            self.view = replace(self.view, scope=scope, only=None)
        if self.view.only is None:
            self.notify("isolated", None)

    def _matched_op(self, number: int) -> int:
        """The root of a pass, or of a step between two dumps, is only what it ran on."""
        step = self.trace.steps.summary(number) if number else None
        return step.root if step and step.kind != "pass" and not step.inferred else 0

    def _function_to_show(self) -> int:
        before, after = map(self.trace.at, self.span)
        sample = chain.from_iterable(islice(ids, SAMPLED_CHANGES) for ids in self.changes)
        changed: list[int] = []
        for found in filter(None, map(self.locate, sample)):
            if function := enclosing_function(*found):
                if function.id == self.view.scope:
                    changed = [function.id]
                    break
                changed.append(function.id)
        if not changed and any(self.changes):
            return 0
        scope = changed[0] if changed else self.view.scope
        if not (changed or after.find_op(scope)):
            function = main_function(after) if after.step else largest_function(after)
            scope = function.id if function else 0
        # A function that the step makes or erases is seen from outside.
        return scope if before.find_op(scope) and after.find_op(scope) else 0

    def _bring_into_view(self, module: Module, op: Op) -> None:
        function = enclosing_function(module, op)
        scope = function.id if function and not self.whole_module else 0
        if scope != self.view.scope or (self.view.only is not None and op.id not in self.view.only):
            self.change_view(scope=scope, only=None)


def _span(step: int, compared: int | None) -> tuple[int, int]:
    other = max(0, step - 1) if compared is None else compared
    return min(other, step), max(other, step)


def _is_quick_to_compare(trace: Trace, first: int, last: int) -> bool:
    """One step's changes are stored. Those of several are worked out from each op that they touch."""
    if last - first <= 1:
        return True
    touched = (sum(step.counts) for step in trace.steps.summaries(first, last))
    return last - first <= FEW_CHANGES and sum(touched) <= FEW_CHANGES
