"""Why didn't it fire: the patterns tried on an op, and what the trace can't tell."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

from irviz.analysis.function_scope import ever_within
from irviz.analysis.op_lookup import ops_at_line
from irviz.analysis.run_outcome import breakdown, cause_of_runaway, ending, never_ran
from irviz.analysis.sources import Place, Sources
from irviz.analysis.why.op_facts import OpFacts, op_facts
from irviz.analysis.why.untried_passes import Untried, untried
from irviz.engines.pattern_sources import pattern_source
from irviz.errors import IrvizError
from irviz.ir import Op
from irviz.progress import Progress
from irviz.trace import Attempt, Finding, Trace
from irviz.trace.attempts import Outcome
from irviz.trace.steps import ROLLBACK

SEE_USERS = "A pattern that absorbs an op starts from its user."
NO_CULPRIT = "The compiler names no op as the cause."
_MOST_USERS = 5


class Try(NamedTuple):
    attempt: Attempt
    pass_name: str
    step: int
    """The step that it made; 0 if it made none."""
    undone_at: int
    """The step that rolled back the whole conversion which it was part of; 0 if there is none."""
    nested: tuple[Attempt, ...]
    """If it was rolled back: the attempts on the ops that it had made, which tell why."""

    @property
    def verdict(self) -> str:
        undone = f", and undone at step {self.undone_at:,}" if self.undone_at else ""
        return f"applied at step {self.step:,}{undone}" if self.step else verdict(self.attempt)


class Row(NamedTuple):
    """Tries that ended alike: a greedy driver asks again and again."""

    first: Try
    times: int
    facts: OpFacts | None = None
    """At the last try of each unexplained failure from this row back to the previous one with facts."""


class User(NamedTuple):
    op: Op
    tries: list[Try]


class Explanation(NamedTuple):
    tries: list[Try]
    failure: Finding | None
    """The error that a pass ended with, if it was about this op."""
    notes: list[str]
    untried: Sequence[Untried] = ()
    users: Sequence[User] = ()
    """If the op stayed: the first of its users on which a pattern was tried. See `SEE_USERS`."""
    more_users: int = 0
    """How many other such users there are."""
    folds: Sequence[int] = ()
    """The steps at which it was folded."""


class Answer(NamedTuple):
    trace: Trace
    op: Op | None
    """None for a failure that is about no op."""
    explanation: Explanation


@dataclass(frozen=True)
class NestedAttempt:
    pattern: str
    op: str
    matched: bool
    outcome: Outcome
    reason: str | None
    source: Place | None
    source_candidates: list[Place]
    """Where the pattern may be defined, if its name does not tell."""
    reason_source: Place | None
    reason_candidates: list[Place]


@dataclass(frozen=True)
class ReportedAttempt(NestedAttempt):
    pass_name: str
    step: int | None
    nested: list[NestedAttempt]
    facts: OpFacts | None
    """If it failed and gave no reason."""


@dataclass(frozen=True)
class ReportedUser:
    name: str
    value: str | None
    line: int | None
    attempts: list[ReportedAttempt]


@dataclass(frozen=True)
class ReportedFold:
    op: str
    step: int
    source: Place | None
    source_candidates: list[Place]


@dataclass(frozen=True)
class AskedOp:
    name: str
    line: int | None


@dataclass(frozen=True)
class WhyReport:
    """Some answers as plain data."""

    attempts: list[ReportedAttempt]
    ops: list[AskedOp]
    notes: list[str]
    error: str | None
    untried: list[Untried]
    users: list[ReportedUser]
    more_users: int
    folds: list[ReportedFold]


def why_report(answers: Sequence[Answer], sources: Sources) -> WhyReport:
    defined, given = cache(sources.pattern), cache(sources.reason)
    facts = cache(_facts)

    def nested(attempt: Attempt) -> NestedAttempt:
        pattern, op, outcome, reason = attempt.pattern, attempt.op_name, attempt.outcome, attempt.reason
        source, origin = defined(pattern, op), given(pattern, op, reason)
        places = source.place, source.candidates, origin.place, origin.candidates
        return NestedAttempt(pattern, op, outcome == "applied", outcome, reason or None, *places)

    def reported(trace: Trace, tries: list[Try]) -> list[ReportedAttempt]:
        return [
            ReportedAttempt(
                **vars(nested(each.attempt)),
                pass_name=each.pass_name,
                step=each.step or None,
                nested=list(map(nested, each.nested)),
                facts=facts(trace, each.attempt.op, each.attempt.after_step)
                if _is_unexplained(each)
                else None,
            )
            for each in tries
        ]

    return WhyReport(
        [each for trace, _, explanation in answers for each in reported(trace, explanation.tries)],
        [AskedOp(op.name, op.line or None) for _, op, _ in answers if op],
        list(dict.fromkeys(note for answer in answers for note in answer.explanation.notes)),
        next((answer.trace.error for answer in answers if answer.trace.error), None),
        [each for answer in answers for each in answer.explanation.untried],
        [
            ReportedUser(
                op.name, op.results[0].name if op.results else None, op.line or None, reported(trace, tries)
            )
            for trace, _, explanation in answers
            for op, tries in explanation.users
        ],
        sum(answer.explanation.more_users for answer in answers),
        [
            ReportedFold(op.name, step, found.place, found.candidates)
            for _, op, explanation in answers
            if op
            for step in explanation.folds
            for found in [sources.fold(op.name)]
        ],
    )


def about_op(trace: Trace, op: Op) -> Answer:
    return Answer(trace, op, explain(trace, op.id))


def about_failure(trace: Trace, function: str | None = None) -> list[Answer]:
    """About each op that a pass failed on, else about the run. Empty if no pass failed."""
    # An op that was gone by then is taken as it began.
    found = (trace.op_near(each.op, each.step) or trace.history.op(each.op, 0) for each in failures(trace))
    ops = list(filter(None, found))
    inside = [about_op(trace, op) for op in ops if ever_within(trace, op.id, function)]
    if inside or not trace.error:
        return inside
    notes = account_of_run(trace)
    if breakdown(trace):
        notes.append(f"The op that it failed on is not in @{function}." if ops else NO_CULPRIT)
    return [Answer(trace, None, Explanation([], None, notes))]


def verdict(attempt: Attempt) -> str:
    """How an attempt that left no step ended, in MLIR's words where there are any."""
    if attempt.outcome == "vetoed":
        return "not run: it was disabled or skipped"
    if attempt.outcome == "unfinished":
        return "still running when the compiler stopped"
    if attempt.outcome == "rolled back":
        return f"rolled back: {attempt.reason or 'no reason was given'}"
    return attempt.reason or "did not match, and gave no reason"


def explain(trace: Trace, op: int, progress: Progress | None = None) -> Explanation:
    """It covers the ops that steps have made anew in this one's place, with its name."""
    progress, lives = progress or Progress(), _lives(trace, op)
    tries = _tries(trace, lives)
    failure = next((each for each in failures(trace) if each.op in lives), None)
    notes = list(_notes(trace, lives[-1], tried=bool(tries)))
    about = (trace.steps.summary(number) for id in lives for number in trace.steps.about(id))
    folds = sorted({step.number for step in about if step.kind == "fold" and step.root in lives})
    if _is_from_dumps(trace) or not (stayed := trace.at(len(trace.steps)).find_op(lives[-1])):
        return Explanation(tries, failure, notes, folds=folds)
    passes = untried(trace, lives, {each.attempt.pass_run for each in tries}, _may_have_pdl(trace), progress)
    users = _tried_users(trace, stayed, progress)
    listed = [User(user, _tries(trace, [user.id])) for user in users[:_MOST_USERS]]
    return Explanation(tries, failure, notes, passes, listed, len(users) - len(listed), folds)


def _tries(trace: Trace, lives: list[int]) -> list[Try]:
    attempts = [each for id in lives for each in trace.attempts.on_op(id).values()]
    rolled_back = {each.op for each in attempts if each.outcome == "rolled back"}
    nested = {attempt: inner for id in rolled_back for attempt, inner in _nested_attempts(trace, id).items()}
    tries = []
    for attempt in attempts:
        step = attempt.after_step + 1 if attempt.outcome == "applied" else 0
        step = step if step <= len(trace.steps) else 0  # the step limit came first
        name = trace.passes[attempt.pass_run].name
        tries.append(Try(attempt, name, step, _undone_at(trace, step), nested.get(attempt, ())))
    return tries


def _lives(trace: Trace, id: int) -> list[int]:
    lives = [id]
    while erased_at := trace.erased_at(lives[-1]):
        step = trace.step(erased_at)
        old = trace.op_near(lives[-1], step.number)
        heirs = [
            op.id
            for op in map(trace.at(step.number).op, step.changes.inserted)
            if old and op.name == old.name and (step.root == old.id or op.line == old.line > 0)
        ]
        if len(heirs) != 1 or heirs[0] in lives:
            break
        lives += heirs
    return lives


def first_refused(trace: Trace) -> int:
    """The first op on which a pattern gave a reason for not matching, else the first tried; 0 if none was."""
    attempt = next(chain((each for each in trace.attempts if each.reason), trace.attempts), None)
    return attempt.op if attempt else 0


def failures(trace: Trace) -> list[Finding]:
    """The errors and crashes that are about an op, such as the one that a conversion left illegal."""
    broken = (each for each in trace.findings if each.kind in ("failed", "crash"))
    placed = (each if each.op else each._replace(op=_op_named_by(trace, each)) for each in broken)
    return [each for each in placed if each.op]


def _op_named_by(trace: Trace, failure: Finding) -> int:
    """A tool that only prints its errors names an op by its line."""
    errors = (each for each in trace.problems if each.severity == "error" and each.line)
    line = next((each.line for each in errors if each.message in failure.message), 0)
    is_placed = line and trace.recipe and not never_ran(trace)
    return next((op.id for op in ops_at_line(trace.at(0), line)), 0) if is_placed else 0


def account_of_run(trace: Trace) -> list[str]:
    """How the run ended, and what in its steps bears on that. Empty if it ran to its end."""
    if not (stop := ending(trace)) or never_ran(trace):
        return [stop] if stop else []
    causes = [
        next((each for each in trace.findings if each.kind == "invalid"), None),
        cause_of_runaway(trace),
    ]
    return [
        stop,
        *(f"At step {each.step:,}, {each.message}." for each in causes if each and each.kind != "limit"),
    ]


def rows_of(trace: Trace, tries: Iterable[Try]) -> list[Row]:
    """Each try that says something new. Neighbours in a pass that saw the same facts share them."""
    groups: dict[object, list[Try]] = {}
    for each in tries:
        ending = "applied" if each.step else each.verdict
        groups.setdefault((each.attempt.pass_run, each.attempt.pattern, ending), []).append(each)
    facts, rows, previous = cache(_facts), list[Row](), -1
    for group in groups.values():
        last = group[-1]
        seen = facts(trace, last.attempt.op, last.attempt.after_step) if _is_unexplained(last) else None
        if seen:
            earlier = rows[previous] if rows else None
            if earlier and (earlier.facts, earlier.first.pass_name) == (seen, last.pass_name):
                rows[previous] = earlier._replace(facts=None)
            previous = len(rows)
        rows.append(Row(group[0], len(group), seen))
    return rows


def _is_unexplained(each: Try) -> bool:
    return each.attempt.outcome in ("failed", "rolled back") and not each.attempt.reason


def _facts(trace: Trace, id: int, step: int) -> OpFacts | None:
    op = trace.at(step).find_op(id)
    return op_facts(trace.at(step), op) if op else None


def more_users_note(count: int) -> str:
    return f"Patterns were tried on {count:,} more of its users."


def _tried_users(trace: Trace, op: Op, progress: Progress) -> list[Op]:
    result = trace.at(len(trace.steps))
    users = {user.id: user for value in op.results for user in result.iter_users(value.id)}
    return [user for user in progress.checking(users.values()) if trace.attempts.on_op(user.id)]


def _is_from_dumps(trace: Trace) -> bool:
    return not len(trace.attempts) and (not trace.exact or bool(trace.steps.totals.inferred))


def _undone_at(trace: Trace, number: int) -> int:
    if not (number and trace.step(number).projected):
        return 0
    settling = trace.steps.settling(number)
    return settling if settling and trace.steps.summary(settling).name == ROLLBACK else 0


def _nested_attempts(trace: Trace, op: int) -> dict[Attempt, tuple[Attempt, ...]]:
    """Attempts are in the order they began, and the ops of one that was rolled back are in no step."""

    def on_a_lost_op(attempt: Attempt) -> bool:
        return not (trace.history.op(attempt.op, 0) or trace.history.op_steps(attempt.op))

    return {
        attempt: tuple(takewhile(on_a_lost_op, trace.attempts.starting_at(number + 1)))
        for number, attempt in trace.attempts.on_op(op).items()
        if attempt.outcome == "rolled back"
    }


def _notes(trace: Trace, op: int, tried: bool) -> Iterator[str]:
    if not (trace.passes or trace.steps):
        yield ending(trace) or "No pass has run, so no pattern was tried."
        return
    if _is_from_dumps(trace):
        advice = "See `irviz engines`" if trace.recipe else "Run a pipeline on it to see that"
        yield f"These steps come from dumps, which don't say what was tried or why it failed. {advice}."
    elif not tried:
        yield "No pattern was tried on this op."
    for step in map(trace.step, trace.steps.about(op)):
        if op in step.changes.erased and not (tried and step.kind == "pattern" and step.root == op):
            yield f"It was removed at step {step.number:,}: {trace.caption(step.number)}."
        elif step.root == op and step.kind == "pattern" and not tried:
            yield f"{step.name} rewrote it at step {step.number:,}."
    if _may_have_pdl(trace):
        yield "MLIR tries a PDL pattern only once it has matched, so one that doesn't match is not listed."
    # The error is told apart from the notes where it is about this op.
    yield from account_of_run(trace)[any(each.op == op for each in failures(trace)) :]


def _may_have_pdl(trace: Trace) -> bool:
    for name in trace.recipe.patterns if trace.recipe else ():
        if trace.stored:  # its files may be anyone's, or gone
            if Path(name).suffix in (".mlir", ".pdl"):
                return True
            continue
        with contextlib.suppress(IrvizError):
            if pattern_source(name).kind == "pdl":
                return True
    return False
