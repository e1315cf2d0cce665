"""Following a stream of events, and growing a trace from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from irviz.engines import events
from irviz.engines.building.conversion import Conversion
from irviz.engines.building.ending import Ending
from irviz.engines.building.folds import Folds
from irviz.engines.building.projection import Projection
from irviz.engines.building.records import Records
from irviz.engines.building.start import first_state
from irviz.engines.building.steps import LimitReached, StepWriter
from irviz.engines.events import FACTS, Event
from irviz.engines.naming import readable
from irviz.errors import IrvizError
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.trace import Attempt, Finding, PassRun, Recipe, Trace
from irviz.trace.attempts import AttemptLog, Outcome
from irviz.trace.steps import END_OF_CONVERSION, ROLLBACK

_NOTIFICATIONS = frozenset({"inserted", "modified", "replaced", "erased", "block-erased"})
_DEFINITIONS = frozenset({"text", "dict"})
_ASIDES = frozenset({"diagnostic", "resources", events.HEADER})
_OUTCOMES: dict[int, Outcome] = {events.FAILED: "failed", events.APPLIED: "applied", events.VETOED: "vetoed"}
# Far above any id that a recorder gives.
_FIRST_CAST_ID = 1 << 40


@dataclass(slots=True)
class _Action:
    kind: str
    name: str = ""
    op: int = 0
    first_step: int = 0
    outer_pass: int = -1
    committed: bool = False
    reason: str = ""
    replaced: list[tuple[int, int]] = field(default_factory=list)


_CONVERTING = _Action("converting")


class TraceBuilder:
    """Feed it a recorder's events, then call `finish`. Until the first walk, `trace` has the reader's IR."""

    def __init__(
        self,
        written: Trace,
        recipe: Recipe | None = None,
        input_name: str = "-",
        on_start: Callable[[Trace], None] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.trace = replace(
            written,
            problems=list(written.problems),
            recipe=recipe,
            error=None,
            steps=[],
            passes=[],
            findings=[],
            attempts=AttemptLog(),
            spellings={},
            stored=False,
        )
        self.started = False
        self.stopped = False
        """The step limit was reached, and later events are ignored."""
        self._max_steps = recipe.max_steps if recipe else None
        self._on_start = on_start
        self._progress = progress or Progress()
        self._records = Records(input_name, written.source.file)
        self._first_facts: list[Event] = []
        self._root = 0
        self._actions: list[_Action] = []
        self._conversion: Conversion | None = None
        self._cast_ids = count(_FIRST_CAST_ID)
        self._unconverged: Finding | None = None
        self._ending = Ending(self.trace, self._records)

    def feed(self, chunk: Sequence[Event]) -> None:
        if self.stopped:
            return
        try:
            position = 0
            while position < len(chunk):
                event = chunk[position]
                kind = event[0]
                if kind == "try" and (after := self._log_plain_failures(chunk, position)) > position:
                    position = after
                    continue
                position += 1
                if kind in _DEFINITIONS:
                    self._records.define(event)
                elif kind in _ASIDES:
                    self._hear_aside(event)
                elif self._conversion:
                    self._hear_conversion(event, self._conversion)
                elif self.started:
                    self._hear(event)
                else:
                    self._hear_input(event)
        except LimitReached:
            self._stop()

    def finish(self, interruption: str = "", last_words: str = "") -> Trace:
        """Close the trace. `interruption` says what cut the stream short, as in `crashed (SIGSEGV)`."""
        running, attempt = self.running(), self._running_attempt()
        if self.started and not self.stopped:
            try:
                self._keep_unfinished_work()
            except LimitReached:
                self._stop()
        if not self.stopped and interruption:
            self._ending.interrupted(f"{interruption} {running}".strip(), last_words, attempt)
        elif not self.stopped:
            self._ending.finished()
        if self.started:
            self._steps.mirror.take_apart()
        return self.trace

    def running(self) -> str:
        """Where the compiler is, as in `in pass canonicalize, while trying X on tosa.add`."""
        passes = [action.name for action in self._actions if action.kind == "pass"]
        words = [f"in pass {passes[-1]}"] if passes else []
        if attempt := self._running_attempt():
            op = self._steps.mirror.ops.get(attempt[1])
            words.append(f"while trying pattern {attempt[0]}" + (f" on {op.name}" if op else ""))
        return ", ".join(words)

    def status(self) -> str:
        steps = len(self.trace.steps) + (self._conversion.applied if self._conversion else 0)
        name = self.trace.passes[-1].name if self.trace.passes else "the input"
        return f"Recording {name}: {steps:,} steps"

    def _running_attempt(self) -> tuple[str, int] | None:
        if self._conversion and (rewrite := self._conversion.running):
            return rewrite.pattern, rewrite.root
        return next(((each.name, each.op) for each in reversed(self._actions) if each.kind == "try"), None)

    def _log_plain_failures(self, chunk: Sequence[Event], position: int) -> int:
        """A short cut for nine attempts in ten. Returns the position of the first event that is left."""
        if self._conversion or not self._actions or self._actions[-1].kind == "try":
            return position
        texts, ops, failures = self._records.texts, self._steps.mirror.ops, []
        last = len(chunk) - 2
        while position < last and (begin := chunk[position])[0] == "try":
            end, reason, length = chunk[position + 1], "", 2
            if end[0] == "reason":
                end, reason, length = chunk[position + 2], texts[end[1]], 3
            if end[0] != "end" or end[1] != events.FAILED:
                break
            op = ops.get(begin[2])
            failures.append((begin[2], op.name if op else "", readable(texts[begin[1]]), reason, end[2]))
            position += length
        if failures:
            self._folds.close()
            self.trace.attempts.add_failures(self._steps.pass_run, len(self.trace.steps), failures)
        return position

    def _hear_aside(self, event: Event) -> None:
        trace = self.trace
        if event[0] == "resources":
            trace.history.resources = event[1]
        elif event[0] == "diagnostic":
            self._ending.hear_diagnostic(*event[1:])
        else:
            if event[1] > events.VERSION:
                raise IrvizError("these events are from a newer irviz's recorder")
            trace.engine = event[2]
            trace.problems += [Problem(missing, severity="warning") for missing in event[3]]

    def _hear_input(self, event: Event) -> None:
        if event[0] == "walk":
            self._root = event[1]
        elif event[0] in FACTS:
            self._first_facts.append(event)
        elif event[0] == "walked":
            mirror, self.trace.history = first_state(
                self._first_facts, self._root, self._records, self.trace.at(0)
            )
            self._first_facts = []
            self._steps = StepWriter(self.trace, mirror, self._max_steps)
            self._folds = Folds(self._steps)
            self.started = self.trace.exact = True
            if self._on_start:
                self._on_start(self.trace)

    def _hear(self, event: Event) -> None:
        kind, steps = event[0], self._steps
        if kind in FACTS:
            steps.mirror.apply(event)
            return
        attempt = self._actions[-1] if self._actions and self._actions[-1].kind == "try" else None
        if kind == "end":
            self._end(self._actions.pop(), event[1], event[2])
        elif kind in _NOTIFICATIONS:
            if attempt:
                self._hear_in_attempt(event, attempt)
            else:
                self._folds.notify(event)
        elif kind == "reason":
            if attempt:
                attempt.reason = _with_reason(attempt.reason, self._records.texts[event[1]])
        elif kind == "walk":
            self._folds.before_walk()
        elif kind in ("try", "pass", "iteration", "conversion"):
            if attempt:  # a pattern that runs a driver of its own
                steps.add("pattern", attempt.name, attempt.op, attempt.replaced)
            else:
                self._folds.close()
            self._begin(event)

    def _hear_in_attempt(self, event: Event, attempt: _Action) -> None:
        if event[0] == "replaced":
            attempt.replaced += self._steps.replacements(event[1], event[2])
        elif event[0] == "erased":
            self._steps.mirror.order.remove(event[1])
        elif event[0] == "block-erased":
            self._steps.mirror.remove_block(event[1])

    def _begin(self, event: Event) -> None:
        kind, trace, steps = event[0], self.trace, self._steps
        action = _Action(kind, first_step=len(trace.steps))
        if kind != "try":
            self._settle_convergence(continued=kind == "iteration" and event[1] > 1)
        if kind in ("try", "pass"):
            action.name, action.op = readable(self._records.texts[event[1]]), event[2]
        if kind == "pass":
            op = steps.mirror.ops.get(action.op)
            target = "" if op is None else f"{op.name} @{op.symbol}" if op.symbol else op.name
            action.outer_pass = steps.pass_run if any(each.kind == "pass" for each in self._actions) else -1
            self._begin_pass(action.name, target, action.outer_pass)
        elif not self._actions:  # a driver that a compiler runs outside any pass
            self._begin_pass("rewriting", "", -1)
        if kind == "iteration":
            action.op = event[1]
        elif kind == "conversion":
            self._conversion = Conversion()
        self._actions.append(action)

    def _begin_pass(self, name: str, target: str, parent: int) -> None:
        self.trace.passes.append(PassRun(name, target, len(self.trace.steps), parent))
        self._steps.pass_run = len(self.trace.passes) - 1
        self._steps.begin_pass()

    def _end(self, action: _Action, outcome: int, nanoseconds: int) -> None:
        trace, steps = self.trace, self._steps
        if action.kind == "try":
            after_step = len(trace.steps)
            if outcome == events.APPLIED:
                first = after_step == action.first_step
                steps.add("pattern", action.name, action.op, action.replaced, even_if_empty=first)
            else:
                steps.add("other", f"{action.name} changed the IR, then failed", action.op)
            self._log(action, after_step, _OUTCOMES[outcome], nanoseconds)
            return
        if action.kind == "conversion":
            self._settle(action)
        elif action.kind == "pass" and not self._folds.is_open and len(trace.steps) == action.first_step:
            steps.add("pass", action.name, action.op)
        self._folds.close()
        self._settle_convergence(continued=False)
        if action.kind == "pass" and action.outer_pass >= 0:
            steps.pass_run = action.outer_pass
        elif action.kind == "iteration":
            self._note_if_unconverged(action)

    def _log(self, action: _Action, after_step: int, outcome: Outcome, nanoseconds: int) -> None:
        op = self._steps.mirror.ops.get(action.op)
        self.trace.attempts.append(
            Attempt(
                action.op, op.name if op else "", action.name, self._steps.pass_run, after_step, outcome,
                action.reason, nanoseconds,
            )
        )  # fmt: skip

    def _note_if_unconverged(self, iteration: _Action) -> None:
        """A greedy driver follows an iteration in which a pattern applied with another, unless it may not."""
        steps = self.trace.steps[iteration.first_step :]
        patterns = tuple(dict.fromkeys(step.name for step in steps if step.kind == "pattern"))
        if patterns and iteration.op > 1:  # drivers that are asked for a single sweep are no news
            message = (
                f"the greedy driver gave up after {iteration.op} iterations, with patterns still applying"
            )
            self._unconverged = Finding("limit", len(self.trace.steps), message, patterns)

    def _settle_convergence(self, continued: bool) -> None:
        if self._unconverged and not continued:
            self.trace.findings.append(self._unconverged)
        self._unconverged = None

    def _hear_conversion(self, event: Event, conversion: Conversion) -> None:
        kind = event[0]
        if kind in FACTS or kind in _NOTIFICATIONS:
            conversion.hear(event)
        elif kind == "try":
            self._actions.append(_CONVERTING)
            conversion.begin(readable(self._records.texts[event[1]]), event[2])
            if len(self.trace.steps) + conversion.applied > self._steps.limit:
                self._play(conversion)
        elif kind in ("pass", "iteration", "conversion"):
            self._actions.append(_Action("nested"))
        elif kind == "reason":
            if rewrite := conversion.running:
                rewrite.reason = _with_reason(rewrite.reason, self._records.texts[event[1]])
        elif kind == "end" and self._actions[-1].kind != "conversion":
            if self._actions.pop().kind == "converting":
                conversion.end(event[1], event[2])
        elif kind in ("walk", "end"):  # no walk comes if it changed nothing
            self._play(conversion).undo()
            self._actions[-1].committed = conversion.committed
            conversion.take_apart()
            self._hear(event)
        else:
            conversion.hear(event)

    def _play(self, conversion: Conversion) -> Projection:
        self._conversion = None
        projection = Projection(conversion, self._steps, self._cast_ids)
        for _ in projection.play():
            if len(self.trace.steps) % 8 == 0:
                self._progress.show(self.status())
        return projection

    def _settle(self, conversion: _Action) -> None:
        """Step from the last projection to the live IR. A failed conversion undoes it all without a word."""
        trace = self.trace
        settled = self._steps.add("other", END_OF_CONVERSION)
        if settled and not (
            conversion.committed or any(trace.changes(conversion.first_step, len(trace.steps)))
        ):
            trace.steps[-1] = trace.steps[-1]._replace(name=ROLLBACK)

    def _keep_unfinished_work(self) -> None:
        if self._conversion:
            self._play(self._conversion)
        elif self._actions and self._actions[-1].kind == "try":
            self._log(self._actions[-1], len(self.trace.steps), "unfinished", 0)
        else:
            self._folds.close()

    def _stop(self) -> None:
        self.stopped = True
        self._ending.stopped_at_limit(asked_for=self._max_steps is not None)


def _with_reason(earlier: str, reason: str) -> str:
    return f"{earlier}; {reason}" if earlier and reason not in earlier else earlier or reason
