"""Sections of the inspector: the selected op's history, the patterns tried on it, and other passes."""

from functools import partial
from html import escape
from itertools import groupby

from PySide6.QtCore import QObject, QUrl, Signal

from irviz.analysis.run_outcome import breakdown, ending
from irviz.analysis.why.attempts import (
    NO_CULPRIT,
    SEE_USERS,
    Row,
    Try,
    account_of_run,
    explain,
    failures,
    first_refused,
    more_users_note,
    rows_of,
    verdict,
)
from irviz.analysis.why.op_facts import OpFacts, ValueFacts
from irviz.analysis.why.pass_search import OtherPasses, Unanswered, other_passes
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.panes.inspector.pane import Inspector
from irviz.gui.panes.inspector.rich_text import (
    Pages,
    RichText,
    code,
    line_of,
    link,
    muted,
    op_link,
    paged,
    source_link,
    table,
    title,
)
from irviz.gui.state.session import Notice, Session
from irviz.tensors.shapes import short_type
from irviz.text.wording import elide
from irviz.trace import Trace
from irviz.trace.attempts import Attempt
from irviz.trace.lineage import Event, Lineage, Relative, lineage_caveat

JUMP = "jump"
"""The scheme of a link to an op at a step: `jump:STEP/OP`."""
_SEARCH = "search"
"""The scheme of the links that start and stop the search among other passes."""
_FIRST_ROWS, _LAST_ROWS = 6, 4
"""A loop gives an op thousands of ancestors, and the last is in the input."""
_FEW_TRIES, _FEW_NESTED = 40, 10
_COLORS = {"created": "added", "restored": "added", "removed": "erased"}


class Answers(QObject):
    revealed = Signal()
    """The inspector should be brought into sight."""

    def __init__(self, session: Session, inspector: Inspector) -> None:
        super().__init__(inspector)
        self._session = session
        self.history, self.tried, self.others = (
            inspector.add_text(title, RichText(session, title))
            for title in ("History", "Patterns tried", "Other passes")
        )
        self.searcher = JobRunner(self)
        """Tries other passes. It goes on while the user looks at other ops."""
        self.searcher.failed.connect(session.report)
        self.searcher.changed.connect(self._show_others)
        self._sought = 0
        self._found: dict[int, OtherPasses] = {}
        """By op, in the trace on screen."""
        self._op = 0
        """The one that the answers are about."""
        self._is_asked = False
        """The user wants answers, though no pass has run."""
        for text in (self.history, self.tried, self.others):
            text.anchorClicked.connect(self._jump)
        self.others.paged.connect(self._show_others)
        session.selection_changed.connect(self._drop_question)
        session.trace_changed.connect(self._start_over)
        inspector.refreshed.connect(self.refresh)

    def reveal(self, text: RichText) -> None:
        """Scroll the inspector to one of the answers, as soon as it is ready."""
        self.revealed.emit()
        self._is_asked = True
        self.refresh()
        text.wanted.emit()

    def show_failure(self) -> None:
        """Go to the op that a pass failed on, and to the attempts on it. With no such op, say so."""
        trace = self._session.trace
        if not (failure := next(iter(failures(trace)), None)):
            sentences = [elide(each, 300) for each in account_of_run(trace)]
            sentences += [NO_CULPRIT] * bool(breakdown(trace))
            self._session.go_to(len(trace.steps))
            self._session.notify("why", Notice(" ".join(sentences), "warning"))
            return
        self._session.go_to(failure.step)
        self._session.select(failure.op)
        self.reveal(self.tried)

    def show_refusal(self) -> None:
        """Go to an op that patterns were tried on in vain, and to their reasons."""
        self._session.select(first_refused(self._session.trace))
        self.reveal(self.tried)

    def try_other_passes(self) -> None:
        trace, op = self._session.trace, self._session.selection
        chosen = None if trace.recipe else self._session.recipe  # a log has no compiler of its own

        def keep(found: OtherPasses) -> None:
            self._found[op] = found
            self._show_others()

        if self.searcher.busy:  # what it has found so far would pass for the whole answer
            self._found.pop(self._sought, None)
        self._sought = op
        self._found.pop(op, None)
        self.searcher.start(
            lambda job: other_passes(trace, op, job, compiler=chosen, on_found=job.show_early),
            keep,
            on_early=keep,
            message="Trying passes and pattern sets",
        )
        self.reveal(self.others)

    def refresh(self) -> None:
        session, trace = self._session, self._session.trace
        has_answers = session.locate(session.selection) and (trace.passes or self._is_asked)
        self._op = op = session.selection if has_answers else 0
        size = (
            len(trace.steps),
            len(trace.attempts),
            len(trace.findings),
        )  # one that has grown has more to say
        for text, write in ((self.history, _history), (self.tried, _explanation)):
            if op:
                text.ask((trace, op), size, partial(write, trace, op))
            else:
                text.show_nothing()
        self._show_others()

    def _show_others(self) -> None:
        op = self._op
        status = self.searcher.message if self.searcher.busy and op == self._sought else ""
        self.others.show_html(_others(self._found.get(op), status, self.others.pages(op)) if op else "")

    def _start_over(self) -> None:
        """Another trace has other ids."""
        self._op, self._is_asked = 0, False
        self._found.clear()
        self.searcher.abandon()
        self._session.notify("why", None)
        for text in (self.history, self.tried, self.others):
            text.show_nothing()

    def _drop_question(self) -> None:
        if self._op != self._session.selection:
            self.history.stop()
            self.tried.stop()

    def _jump(self, url: QUrl) -> None:
        if url.scheme() == _SEARCH:
            (self.try_other_passes if url.path() == "start" else self.searcher.cancel)()
        elif url.scheme() == JUMP:
            step, op = map(int, url.path().split("/"))
            self._session.go_to(step)
            self._session.select(op)


def _history(trace: Trace, id: int, pages: Pages, job: Job) -> str:
    lineage = Lineage(trace, job)
    op = lineage.first_version(id)
    result = trace.at(len(trace.steps))

    def event(each: Event) -> tuple[str, str]:
        what = f'<span class="{_COLORS.get(each.what, "modified")}">{each.what}</span>'
        values = filter(None, map(trace.at(each.step).find_value, lineage.replacements(id, each.step)[:3]))
        instead = ", ".join(code(value.name, 30) for value in values) if each.what == "removed" else ""
        cause = escape(elide(trace.caption(each.step), 120))
        return _row(each.step, id, f"{what}: {cause}" + (f" {muted('→')} {instead}" if instead else ""))

    def ancestor(each: Relative) -> tuple[str, str]:
        return _relative(each, line_of(each.op))

    def descendant(each: Relative) -> tuple[str, str]:
        return _relative(each, "" if result.find_op(each.op.id) else muted(" (gone)"))

    life = lineage.life(id)
    origin = "in the input" + (f", line {op.line:,}" if op.line else "")
    first = [] if trace.created_at(id) else [_row(0, id, origin if life else f"{origin}; no step touches it")]
    parts = [table(first + paged("life", life, _FIRST_ROWS, pages, event, _LAST_ROWS))]
    for name, relatives, row in (
        ("Made from", lineage.ancestors(id), ancestor),
        ("Became", lineage.descendants(id), descendant),
    ):
        if relatives:
            parts += [title(name), table(paged(name, relatives, _FIRST_ROWS, pages, row, _LAST_ROWS))]
    caveats = filter(None, [lineage_caveat(trace), elide(ending(trace), 300)])
    parts += [f"<p>{muted(caveat)}</p>" for caveat in caveats]
    return "".join(parts)


def _explanation(trace: Trace, op: int, pages: Pages, job: Job) -> str:
    explanation, parts = explain(trace, op, job), []
    if explanation.failure:
        parts.append(f'<p class="erased">{escape(elide(explanation.failure.message, 300))}</p>')
    parts += _tries(trace, explanation.tries, "tries", _FEW_TRIES, pages)
    parts += [f"<p>{muted(note)}</p>" for note in explanation.notes]
    for each in explanation.untried:
        parts.append(title(f"In {elide(each.subject, 300)}"))
        parts.append(table([(muted("–"), f"<b>{each.cause.capitalize()}</b><br>{escape(each.evidence)}")]))
    if explanation.users:
        parts.append(title(SEE_USERS))
    for user, tries in explanation.users:
        parts.append(f"<p><b>On its user</b> {op_link(user)}</p>")
        parts += _tries(trace, tries, f"user-{user.id}", _FEW_NESTED, pages)
    if explanation.more_users:
        parts.append(title(more_users_note(explanation.more_users)))
    return "".join(parts)


def _tries(trace: Trace, tries: list[Try], list_name: str, few: int, pages: Pages) -> list[str]:
    def cells(numbered: tuple[int, Row]) -> tuple[str, str]:
        index, (each, count, facts) = numbered
        html = _try(each, count, f"{list_name}-nested-{index}", pages)
        return each.pass_name, html + (_facts(facts, f"{list_name}-facts-{index}", pages) if facts else "")

    rows = paged(list_name, list(enumerate(rows_of(trace, tries))), few, pages, cells)
    parts = []
    for name, group in groupby(rows, lambda each: each[0]):
        parts += [title(f"In {name}")] * bool(name) + [html for _, html in group]
    return parts


def _facts(facts: OpFacts, list_name: str, pages: Pages) -> str:
    def row(value: ValueFacts, arrow: str, *origin: str) -> tuple[str, str]:
        words = escape(", ".join((*origin, value.usage)))
        dynamic = f', <span class="modified">{value.variability}</span>' if value.dynamic else ""
        return (
            f"{muted(arrow)} {code(value.name, 16)}",
            f"{muted(short_type(value.type))}<br>{words}{dynamic}",
        )

    rows = [
        *(row(each, "in", elide(each.origin, 60)) for each in facts.operands),
        *(row(each, "out") for each in facts.results),
    ]
    heading = link("step", facts.step, escape(facts.heading))
    remark = f"<p>{muted(facts.remark)}</p>" if facts.remark else ""
    listed = table(paged(list_name, rows, _FEW_NESTED, pages, lambda each: each))
    return f'<div style="margin-left: 18px"><p>{heading}</p>{listed}{remark}</div>'


def _others(found: OtherPasses | None, status: str, pages: Pages) -> str:
    """`status` is the search's progress, while it runs."""

    def gap(each: Unanswered) -> tuple[str, str]:
        return "", f"{code(each.name)}<br>{muted(elide(each.reason, 200))}"

    if status:
        parts = [f"<p>{muted(status)} {link(_SEARCH, 'stop', 'Stop')}</p>"]
    elif found:
        parts = [f"<p>{escape(found.heading)}</p>"]
    else:
        return f"<p>{link(_SEARCH, 'start', 'Try every pass and pattern set on this op')}</p>"
    for each in found.rewriters if found else ():
        name = f"<b>{escape(each.name)}</b>" + muted(" (pattern set)") * (each.kind != "pass")
        account = escape(elide(each.account, 400))
        parts.append(table([('<b class="added">✓</b>', f"{name}<br>{account}")]))
    if found and not status:
        parts += map(title, found.caveats)
        gaps = [each for each in found.unfinished + found.not_tried if each.cause != "cancelled"]
        if "gaps" in pages:
            parts.append(table(paged("gaps", gaps, 0, pages, gap)))
        elif gaps:
            parts.append(f"<p>{link('more', 'gaps/0', 'Name them')}</p>")
        parts.append(f"<p>{link(_SEARCH, 'start', 'Try again')}</p>")
    return "".join(parts)


def _try(each: Try, count: int, list_name: str, pages: Pages) -> str:
    mark = '<b class="added">✓</b>' if each.step else '<b class="erased">✗</b>'
    words = escape(elide(each.verdict, 600))
    if each.step:
        words = link("step", each.step, words)
    elif not each.attempt.reason:
        words = muted(each.verdict)
    else:
        words = _reason(each.attempt, words)
    times = muted(f" ×{count:,}") if count > 1 else ""

    def inner(attempt: Attempt) -> tuple[str, str]:
        name = source_link(code(attempt.pattern, 120), attempt.pattern, attempt.op_name)
        ended = _reason(attempt, escape(elide(verdict(attempt), 300)))
        return muted("↳ "), f"{name} {muted(f'on the new {attempt.op_name}:')} {ended}"

    nested = "".join(
        f"<br>{arrow}{html}" for arrow, html in paged(list_name, each.nested, _FEW_NESTED, pages, inner)
    )
    name = f"<b>{escape(elide(each.attempt.pattern, 160))}</b>"
    name = source_link(name, each.attempt.pattern, each.attempt.op_name)
    return table([(mark, f"{name}{times}<br>{words}{nested}")])


def _reason(attempt: Attempt, html: str) -> str:
    return source_link(html, attempt.pattern, attempt.op_name, attempt.reason) if attempt.reason else html


def _row(step: int, op: int, html: str) -> tuple[str, str]:
    return link(JUMP, f"{step}/{op}", f"step&nbsp;{step:,}"), html


def _relative(each: Relative, remark: str) -> tuple[str, str]:
    return _row(each.step, each.op.id, op_link(each.op, JUMP, f"{each.step}/{each.op.id}") + remark)
