"""Following a module's stream of events, and growing a trace from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from irviz.build import events
from irviz.build.casts import Casts
from irviz.build.ending import Ending
from irviz.build.events import Event
from irviz.build.fact_reader import FactReader
from irviz.build.first_state import first_state
from irviz.build.pattern_names import readable
from irviz.build.rollbacks import HeldEvents
from irviz.build.spellings import Spellings
from irviz.build.step_writer import LimitReached, StepWriter
from irviz.ir import Module, Problem
from irviz.ir.sequences import pairs
from irviz.store.database import NoRoom, Store
from irviz.store.writer import TraceWriter
from irviz.text.printer import generic_text
from irviz.trace import Finding, PassRun, Recipe, Source, Trace
from irviz.trace.attempts import Outcome
from irviz.trace.steps import END_OF_CONVERSION, Driver

FACTS = frozenset({"op", "block", "order", "place"})
OUTCOMES: dict[int, Outcome] = {
    events.FAILED: "failed", events.SUCCEEDED: "applied", events.VETOED: "vetoed",
    events.ROLLED_BACK: "rolled back",
}  # fmt: skip
REWRITING, BETWEEN_PASSES = "rewriting", "between passes"
"""The passes of what a compiler does outside any: with a driver, and by other means."""


@dataclass(slots=True)
class OpenAction:
    kind: str
    name: str = ""
    op: int = 0
    """For an iteration, its number."""
    first_step: int = 0
    outer_pass: int = -1
    reason: str = ""
    op_name: str = ""
    number: int | None = None
    """Of an attempt or a pass run, among the trace's."""


class TraceBuilder:
    """Feed it a module's events, then call `finish`."""

    def __init__(
        self,
        store: Store,
        written: Trace,
        recipe: Recipe | None = None,
        input_name: str = "-",
        on_start: Callable[[Trace], None] | None = None,
        *,
        engine: str = "",
        pass_names: Mapping[str, str] | None = None,
    ) -> None:
        """`pass_names` says what to call the first run of each of these passes."""
        self.writer = TraceWriter(store, replace(written, engine=engine, recipe=recipe))
        self.header = self.writer.header
        self._written: Module | None = written.at(0)
        self.stopped = False
        """The step limit was reached, or the recorder gave up, and later events are ignored."""
        self.has_given_up = False
        self.max_steps = recipe.max_steps if recipe else None
        self.stops_only_loops = False
        """The limit on a pass's steps holds only if they go round in a circle."""
        self.input_hash = 0
        self.skipped: list[int] = []
        """The tries that the recorder has refused for IRVIZ_SKIP."""
        self.reader = FactReader(input_name, written.source.file)
        self.ending = Ending(self.writer, self.reader)
        self.actions: list[OpenAction] = []
        self._on_start = on_start
        self._pass_names = dict(pass_names or {})
        self.first_facts: list[Event] = []
        self._held: HeldEvents | None = None
        self._before_conversion = 0, 0
        """The numbers of steps and of ops."""
        self._unconverged: tuple[OpenAction, int] | None = None
        """An iteration in which a pattern applied, and its last step."""
        self._spellings = Spellings(self.writer)

    @property
    def started(self) -> bool:
        """The events have given the input."""
        return self.writer.started

    def feed(self, chunk: Sequence[Event]) -> None:
        """Call it with no events too while the compiler is silent, so that the steps so far are committed."""
        with self._stopping():
            position = 0
            while position < len(chunk) and not self.stopped:
                event = chunk[position]
                if event[0] == "try" and (after := self._log_plain_failures(chunk, position)) > position:
                    position = after
                    continue
                position += 1
                if event[0] in ("text", "dict"):
                    self.reader.define(event)
                elif event is events.DAMAGED:
                    raise ValueError("the events are no JSON")
                else:
                    self.hear(event)
            if chunk:
                self.writer.note_change()
            self.writer.store.commit_if_due()

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        try:
            try:
                yield
            except LimitReached:
                self._stop()
        except NoRoom:  # `finish` tells of it
            self.stopped = self.has_given_up = True

    def finish(self, interruption: str = "", last_error_line: str = "") -> Trace:
        """`interruption` says what cut the stream short, as in `crashed (SIGSEGV)`.

        If the events never gave the input, the trace has the reader's.
        """
        with self._stopping():
            if self.started and not self.stopped:
                self.keep_unfinished_work()
            if not self.stopped and interruption:
                after = f"after pass {self.writer.passes[-1].name}" if self.writer.passes else ""
                how = f"{interruption} {self.running() or after}".strip()
                self.ending.interrupted(how, last_error_line, self.running_attempt())
            elif not self.stopped:
                self.ending.finished()
        return self.writer.finish()

    def running(self) -> str:
        """Where the compiler is, as in `in pass canonicalize, while trying X on tosa.add`."""
        passes = [action.name for action in self.actions if action.kind == "pass"]
        words = [f"in pass {passes[-1]}"] if passes else []
        if attempt := self.running_attempt():
            op = self.steps.ir.ops.get(attempt[1])
            words.append(f"while trying pattern {attempt[0]}" + (f" on {op.name}" if op else ""))
        return ", ".join(words)

    def status(self) -> str:
        name = self.writer.passes[-1].name if self.writer.passes else "the input"
        return f"Recording {name}: {self.writer.step_count:,} steps"

    def running_attempt(self) -> tuple[str, int] | None:
        return next(((each.name, each.op) for each in reversed(self.actions) if each.kind == "try"), None)

    def is_logging_directly(self) -> bool:
        return not self._held and bool(self.actions)

    def _log_plain_failures(self, chunk: Sequence[Event], position: int) -> int:
        """A short cut for nine attempts in ten. Returns the position of the first event that is left."""
        if not self.is_logging_directly():
            return position
        texts, ops, add = self.reader.texts, self.steps.ir.ops, self.writer.add_attempt
        run, step = self.steps.pass_run, self.writer.step_count
        last = len(chunk) - 2
        while position < last and (begin := chunk[position])[0] == "try":
            end, reason, length = chunk[position + 1], "", 2
            if end[0] == "reason":
                end, reason, length = chunk[position + 2], texts[end[1]], 3
            if end[0] != "end" or end[1] != events.FAILED:
                break
            op = ops.get(begin[2])
            add(
                begin[2],
                op.name if op else "",
                readable(texts[begin[1]]),
                run,
                step,
                "failed",
                reason,
                end[2],
            )
            position += length
        return position

    def hear(self, event: Event) -> None:
        if not self.started:
            self._hear_input(event)
        elif event[0] == "abandoned":
            self._release()
            self._apply(event)
        elif self._held:
            if not self._held.add(event) or self.writer.step_count + self._held.steps > self.steps.limit:
                self._release()
        elif event[0] == "step" and event[5] and self.actions and self.actions[-1].kind == "try":
            self._held = HeldEvents(event)
        else:
            self._apply(event)

    def _release(self) -> None:
        held, self._held = self._held, None
        for event in held.events if held else ():
            self._apply(event)

    def _hear_input(self, event: Event) -> None:
        match event:
            case kind, *_ if kind in FACTS:
                self.first_facts.append(event)
            case "module", program, failed_features:
                self.header.engine = self.header.engine or program
                if shortcomings := events.shortcomings(failed_features):
                    self.header.problems.append(Problem(shortcomings, severity="warning"))
            case "spelling", op, text:
                self._spellings.hear(op, self.reader.texts[text])
            case "input", root, input_hash:
                self.input_hash = input_hash
                self.start(root)

    def start(self, root: int) -> None:
        writer, written, self._written = self.writer, self._written, None
        assert written
        ir, state = first_state(self.first_facts, root, self.reader, written)
        self.first_facts = []
        if not (writer.source.text or self.header.recipe):
            writer.source = Source(writer.source.file, generic_text(Module(state)))
        self.header.exact = True
        writer.start(state)
        self.steps = StepWriter(writer, ir, self.max_steps, self.stops_only_loops)
        self._casts = Casts(ir)
        self._spellings.add_late()
        if self._on_start:
            self._on_start(writer.read())

    def _apply(self, event: Event) -> None:
        ir, texts = self.steps.ir, self.reader.texts
        if event[0] in FACTS:
            ir.apply(event, kept=self._casts.anchors)
            return
        match event:
            case "try" | "pass" | "iteration", *_:
                self.begin(event)
            case "end", outcome, nanoseconds:
                self.ending.crash = ""  # the program has handled the signal
                self.end(self.actions.pop(), outcome, nanoseconds)
            case "operands", op, changed:
                ir.set_operands(op, pairs(changed))
            case "step", *fields:
                self._add_step(*fields)
            case "gone", ops:
                for op in ops:
                    ir.order.remove(op)
            case "freed", ops:
                ir.freed += ops
                self._spellings.forget(ops)
            case "reason", text:
                self.actions[-1].reason = with_reason(self.actions[-1].reason, texts[text])
            case "spelling", op, text:
                self._spellings.hear(op, texts[text])
            case "cast", value, type, inputs, after:
                self._casts.add(value, type, inputs, after)
            case "uncast", value:
                self._casts.remove(value)
            case "swap", one, other:
                ir.swap_blocks(one, other)
                self._casts.swap_blocks(one, other)
            case "conversion", _:
                self._before_conversion = self.writer.step_count, len(self.writer.state.ops)
                if self.actions:  # or the last pass would get the credit
                    self._add_driver("conversion")
            case "resources", text:
                self.writer.set_resources(text)
            case "skipped", try_number:
                self.skipped.append(try_number)
            case "abandoned", _:
                self.ending.abandoned(self.running())
                self.actions.clear()
            case "limit", _:
                raise LimitReached
            case "unreadable", _:
                self.give_up("the IR could no longer be read")  # a faulty pattern has left it in pieces
            case _:
                self.ending.hear(event)

    def _add_step(
        self, kind: str, name: int, root: int, replaced: list[int], projected: int, exact: int, number: int
    ) -> None:
        writer, text = self.writer, self.reader.texts[name]
        if not self.actions and not (kind in ("fold", "dead") or text == END_OF_CONVERSION):
            self._begin_pass(BETWEEN_PASSES, "", -1)
        if kind == "failure":
            kind, text = "other", f"{readable(text) if text else 'a pattern'} changed the IR, then failed"
        elif kind == "pattern":
            text = readable(text)
        elif kind == "pass":
            text = text or writer.passes[self.steps.pass_run].name
        self._casts.place()
        is_idle_rewrite = kind == "pattern" or text == "fold in place"
        if delta := self.steps.add(
            kind, text, root, pairs(replaced), projected=bool(projected), exact=bool(exact),
            try_number=number, even_if_empty=is_idle_rewrite,
        ):  # fmt: skip
            self._spellings.add_step(delta.ops)
            if text == END_OF_CONVERSION:
                self.steps.name_if_rolled_back(*self._before_conversion)

    def begin(self, event: Event) -> None:
        kind, writer, steps = event[0], self.writer, self.steps
        action = OpenAction(kind, first_step=writer.step_count)
        if kind != "try":
            self.settle_convergence(continued=kind == "iteration" and event[1] > 1)
        if kind in ("try", "pass"):
            action.name, action.op = readable(self.reader.texts[event[1]]), event[2]
        if kind == "pass":
            action.name = self._pass_names.pop(action.name, action.name)
            op = steps.ir.ops.get(action.op)
            action.outer_pass = steps.pass_run if any(each.kind == "pass" for each in self.actions) else -1
            self._begin_pass(action.name, op.title if op else "", action.outer_pass)
            action.number = steps.pass_run
            self.ending.begin_pass(steps.pass_run)
        elif not self.actions and not (writer.passes and writer.passes[-1].name == REWRITING):
            self._begin_pass(REWRITING, "", -1)
        if kind == "iteration":
            action.op = event[1]
            self._add_driver("greedy")
        elif kind == "try":
            self.log(action, action.first_step, "unfinished", 0)
        self.actions.append(action)

    def _add_driver(self, driver: Driver) -> None:
        passes, index = self.writer.passes, self.steps.pass_run
        if index >= 0 and driver not in passes[index].drivers:
            passes[index] = passes[index]._replace(drivers=(*passes[index].drivers, driver))

    def _begin_pass(self, name: str, target: str, parent: int) -> None:
        self.writer.passes.append(PassRun(name, target, self.writer.step_count, parent))
        self.steps.pass_run = len(self.writer.passes) - 1
        self.steps.begin_pass()

    def end(self, action: OpenAction, outcome: int, nanoseconds: int) -> None:
        if action.kind == "try":
            after_step = action.first_step if outcome == events.SUCCEEDED else self.writer.step_count
            self.log(action, after_step, OUTCOMES[outcome], nanoseconds)
            return
        self.settle_convergence(continued=False)
        if action.kind == "pass":
            self._spellings.add_late()
            self.ending.end_pass(outcome)
            if nanoseconds > 0:
                passes, index = self.writer.passes, action.number or 0
                passes[index] = passes[index]._replace(nanoseconds=nanoseconds)
            if action.outer_pass >= 0:
                self.steps.pass_run = action.outer_pass
        elif action.kind == "iteration":
            self._note_if_unconverged(action)

    def log(self, action: OpenAction, after_step: int, outcome: Outcome, nanoseconds: int) -> None:
        op = self.steps.ir.ops.get(action.op)
        action.op_name = op.name if op else action.op_name  # by its end, the op may be freed
        action.number = self.writer.add_attempt(
            action.op, action.op_name, action.name, self.steps.pass_run, after_step, outcome, action.reason,
            nanoseconds, action.number,
        )  # fmt: skip

    def _note_if_unconverged(self, iteration: OpenAction) -> None:
        """A greedy driver follows an iteration in which a pattern applied with another, unless it may not."""
        # Drivers that are asked for a single sweep are no news.
        if self.steps.last_pattern_step > iteration.first_step and iteration.op > 1:
            self._unconverged = iteration, self.writer.step_count

    def settle_convergence(self, continued: bool) -> None:
        if self._unconverged and not continued:
            iteration, last = self._unconverged
            steps = self.writer.read().steps.summaries(iteration.first_step, last)
            patterns = tuple(dict.fromkeys(step.name for step in steps if step.kind == "pattern"))
            message = (
                f"the greedy driver gave up after {iteration.op} iterations, with patterns still applying"
            )
            self.header.findings.append(Finding("limit", last, message, patterns))
        self._unconverged = None

    def keep_unfinished_work(self) -> None:
        self._release()
        if self.actions and self.actions[-1].kind == "try":
            self.log(self.actions[-1], self.writer.step_count, "unfinished", 0)

    def give_up(self, why: str) -> None:
        self.stopped = self.has_given_up = True
        self.ending.lost_track(why, self.running())

    def _stop(self) -> None:
        self.stopped = True
        for action in self.actions:
            if action.kind == "try":  # its step is the one that is cut off, or holds that
                self.log(action, action.first_step, "applied", 0)
        self.ending.stopped_at_limit(asked_for=self.max_steps is not None)


def with_reason(earlier: str, reason: str) -> str:
    return f"{earlier}; {reason}" if earlier and reason not in earlier else earlier or reason
