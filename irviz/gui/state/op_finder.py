"""Finding ops: by search, along the dataflow, through calls, and from step to step."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from irviz.analysis.find import nothing_found
from irviz.errors import UsageError
from irviz.graph import queries
from irviz.graph.dependences import Slice
from irviz.gui import plain
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.state.session import Notice, Session
from irviz.ir import Module, Op
from irviz.ir.history import KINDS, OP
from irviz.ir.symbols import callee, enclosing_function
from irviz.search.ops import Results, search
from irviz.search.query import Query
from irviz.text.wording import counted
from irviz.trace import Trace
from irviz.trace.lineage import Lineage

RELATIONS: dict[str, Callable[[Module, int, Job], set[int]]] = {
    "producers": queries.producers,
    "users": queries.users,
    "neighbourhood": lambda module, id, _: queries.neighborhood(module, [id], 2),
}


class OpFinder(QObject):
    results_changed = Signal()
    matches_changed = Signal()
    """Those of the step on screen, or the one of them that is selected."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.runner = JobRunner(self)
        self.runner.failed.connect(session.report)
        self.results: Results | None = None
        self.error = ""
        """Why the last query could not be read."""
        self.matches: list[int] = []
        self.position = -1
        self.path_start = 0
        self.callers: list[int] = []
        self._session = session
        self._query: Query | None = None
        """It outlasts the trace, to be asked of the next module or recording."""
        self._ordered: tuple[int, int] | None = None
        """The steps on screen when the matches were put in source order."""
        session.trace_changed.connect(self._forget)
        session.step_changed.connect(self._follow_step)
        session.trace_grew.connect(self._catch_up)

    @property
    def is_searching(self) -> bool:
        return bool(self.results or self.error)

    def find(self, text: str, direction: int = 1) -> None:
        """Select the next op that matches, or with -1 the previous. An empty query ends the search.

        If the same query has found none at this step, go to a step that has some.
        """
        session, known = self._session, self.results
        try:
            query = Query.parse(text)
        except UsageError as error:
            self.clear(plain.sentence(error.message))
            return
        if not query:
            self.clear()
            return
        if known and (known.query.text, known.last_step) != (text, len(session.trace.steps)):
            known = None
        if known and known.found and direction and not self.matches:
            session.go_to(known.nearest_step(session.step))
        if known and self._ordered == session.span:
            self._visit(direction)
            return
        trace, span = session.trace, session.span

        def work(job: Job) -> tuple[Results, list[int]]:
            results = known or _search(trace, query, job)
            left, ordered = _matching(results, span), list[int]()
            for step in reversed(span):
                entries = trace.history.outline(step) if left else []
                ordered += (each // KINDS for each in entries if each % KINDS == OP and each // KINDS in left)
                left.difference_update(ordered)
            return results, ordered

        def on_done(answer: tuple[Results, list[int]]) -> None:
            self._take(answer[0])
            if span == session.span:
                self.matches, self._ordered = answer[1], span
            self.position = self.matches.index(session.selection) if session.selection in self.matches else -1
            session.highlight(self.matches)
            self._visit(0 if self.position >= 0 else 1)

        self.runner.start(work, on_done, message="Searching")

    def isolate_matches(self) -> None:
        """At every step, so that they come and go while stepping."""
        session, results = self._session, self.results
        if not (results and results.found):
            return
        if not self.matches:
            session.go_to(results.nearest_step(session.step))
        modules, matches = [session.trace.at(step) for step in session.span], self.matches
        query, scope = results.query.text, session.view.scope

        def is_one_function_enough(job: Job) -> bool:
            found = ((module, module.find_op(id)) for id in job.checking(matches) for module in modules)
            functions = (enclosing_function(module, op) for module, op in found if op)
            return all(function and function.id == scope for function in functions)

        def on_done(is_enough: bool) -> None:
            if not is_enough:
                session.show_function(0)
            session.change_view(only=frozenset(each.id for each in results.found))
            session.notify(
                "isolated", Notice(f"Only the matches of {query}", "note", (("Show all", self.clear),))
            )
            session.highlight(matches)

        self.runner.start(is_one_function_enough, on_done, message="Isolating")

    def show_related(self, relation: str, *, isolate: bool) -> None:
        if found := self._session.locate(self._session.selection):
            module, op = found
            related = RELATIONS[relation]
            self._show(lambda job: related(module, op.id, job), f"the {relation} of {_title(op)}", isolate)

    def mark_path_start(self) -> None:
        self.path_start = self._session.selection
        self._session.say("Now select another op, and press B for the paths to it")

    def show_paths(self, *, isolate: bool) -> None:
        """After the change on screen, or before it if the change erased either op."""
        session, start, end = self._session, self.path_start, self._session.selection
        modules = map(session.trace.at, reversed(session.span))
        if module := next((each for each in modules if each.find_op(start) and each.find_op(end)), None):
            what = f"the paths between {_title(module.op(start))} and {_title(module.op(end))}"
            self._show(lambda job: queries.paths(module, start, end, job), what, isolate)
        elif session.locate(start):
            session.say("No path: one op exists only before this change, and the other only after")
        else:
            session.say("The marked op does not exist at this step")

    def clear(self, error: str = "") -> None:
        """Show everything again, with nothing highlighted."""
        self.runner.abandon()
        self.error = error
        self._take(None)
        self._session.highlight(())
        self._session.change_view(only=None)

    def follow_call(self) -> bool:
        session = self._session
        found = session.locate(session.selection)
        if not (found and (target := callee(*found))):
            return False
        self.callers.append(session.selection)
        session.select(target.id)
        return True

    def go_back(self) -> None:
        if self.callers:
            self._session.select(self.callers.pop())

    def _take(self, results: Results | None) -> None:
        is_new, self.results = results is not self.results or not results, results
        self._query = results.query if results else None
        self.error *= results is None
        self._follow_step()
        if is_new:
            self.results_changed.emit()

    def _follow_step(self) -> None:
        session, results = self._session, self.results
        is_highlighted = results and session.highlighted == set(self.matches)
        self.matches = list(_matching(results, session.span)) if results else []
        self.position, self._ordered = -1, None
        if is_highlighted:
            # The panes are about to redraw for the step, and the signal would make them leave the rewrite.
            session.highlighted = frozenset(self.matches)
        notice = Notice(self.error, "warning") if self.error else None
        if results and results.found and not self.matches and session.step <= results.last_step:
            step = results.nearest_step(session.step)
            button = f"Go to step {step:,}", lambda: self.find(results.query.text)
            notice = Notice(plain.sentence(nothing_found(results, session.step)), "quiet", (button,))
        if notice or "search" in session.notices:
            session.notify("search", notice)
        self.matches_changed.emit()
        self._catch_up()

    def _catch_up(self) -> None:
        """Search the steps that were recorded since, once the recording ends or the user steps into them."""
        session, results, trace = self._session, self.results, self._session.trace
        needed = session.step if session.growing else len(trace.steps)
        if results and results.last_step < needed and not self.runner.busy:

            def on_done(newer: Results) -> None:
                self._take(newer)
                session.highlight(self.matches)

            self.runner.start(lambda job: _search(trace, results.query, job), on_done, message="Searching")

    def _visit(self, direction: int) -> None:
        if self.matches:
            self.position = (self.position + direction) % len(self.matches)
            self._session.select(self.matches[self.position])
        self.matches_changed.emit()

    def _show(self, query: Callable[[Job], set[int]], what: str, isolate: bool) -> None:
        session = self._session

        def on_done(ids: set[int]) -> None:
            arguments = [value.id for value in ids.arguments] if isinstance(ids, Slice) else []
            if len(ids) + len(arguments) < 2:
                session.say(f"Found nothing for {what}")
            elif isolate:
                session.change_view(only=frozenset(ids))
                session.notify("isolated", Notice(f"Only {what}.", "note", (("Show all", self.clear),)))
            else:
                session.highlight(ids, arguments)
                session.say(f"Highlighted {what}: {counted(len(ids), 'op')}. Esc clears them")

        self.runner.start(query, on_done, message="Following the dataflow")

    def _forget(self) -> None:
        self.path_start, self.callers = 0, []
        query, trace = self._query, self._session.trace
        self.clear()
        if query:
            self._query = query
            self.runner.start(lambda job: _search(trace, query, job), self._take, message="Searching")


def _search(trace: Trace, query: Query, job: Job) -> Results:
    results = search(trace, query, job)
    _ = results.events  # counted here, since the timeline would do it on the GUI thread
    return results


def _title(op: Op) -> str:
    return f"{op.name} {op.results[0].name}" if op.results else op.name


def _matching(results: Results, span: tuple[int, int]) -> set[int]:
    """Before or after the change on screen."""
    return {id for step in set(span) for id in results.at(step)}


class Follower(QObject):
    """Keeps one op selected while stepping, through everything that replaces it."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._lineage = Lineage(session.trace)
        self._op = 0
        self._seen_at = 0
        """A step that has the op."""
        self._selection = 0
        """What the last step left selected; any other selection is the user's."""
        session.trace_changed.connect(self.stop)
        session.step_changed.connect(self._keep_up)
        session.selection_changed.connect(self._change_over)

    @property
    def active(self) -> bool:
        return bool(self._op)

    def toggle(self) -> None:
        if self.active:
            self.stop()
        else:
            self._take_selection()
            self._session.say("Following this op, and whatever replaces it")

    def stop(self) -> None:
        self._op, self._lineage = 0, Lineage(self._session.trace)

    def _take_selection(self) -> None:
        if found := self._session.locate(self._session.selection):
            self._op = self._selection = found[1].id
            self._seen_at = found[0].step

    def _change_over(self) -> None:
        if self.active and self._session.selection != self._selection:
            self._take_selection()

    def _keep_up(self) -> None:
        session = self._session
        if not self.active:
            return
        if op := self._lineage.follow(self._op, self._seen_at, session.step):
            self._op = self._selection = op
            self._seen_at = session.step
            session.select(op)
        else:
            self._selection = session.selection
            session.say("The op that you follow has no counterpart at this step")
