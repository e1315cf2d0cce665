"""Following a module's stream of events, and growing a trace from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from irviz.build import events
from irviz.build.actions import Actions, with_reason
from irviz.build.casts import Casts
from irviz.build.current_ir import CurrentIR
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
from irviz.trace import Recipe, Source, Trace
from irviz.trace.steps import END_OF_CONVERSION

FACTS = frozenset({"op", "block", "order", "place"})
_BETWEEN_PASSES = "between passes"
"""The pass of what a compiler changes outside any pass and any driver."""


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
        self.writer = TraceWriter(store, replace(written, engine=engine, recipe=recipe))
        self.header = self.writer.header
        self._written: Module | None = written.at(0)
        self.stopped = False
        """The step limit was reached, or the recorder gave up, and later events are ignored."""
        self.has_given_up = False
        self.input_hash = 0
        self.skipped: list[int] = []
        """The tries that the recorder has refused for IRVIZ_SKIP."""
        self.reader = FactReader(input_name, written.source.file)
        self.ending = Ending(self.writer, self.reader)
        self.steps = StepWriter(self.writer, CurrentIR(self.reader), recipe.max_steps if recipe else None)
        self.actions = Actions(self.steps, self.ending, pass_names or {})
        self.first_facts: list[Event] = []
        self._on_start = on_start
        self._casts, self._spellings = Casts(self.steps.ir), Spellings(self.writer)
        self._held: HeldEvents | None = None
        self._before_conversion = 0, 0
        """The numbers of steps and of ops."""

    @property
    def started(self) -> bool:
        """The events have given the input."""
        return self.writer.started

    def feed(self, chunk: Sequence[Event]) -> None:
        """Call it with no events too while the compiler is silent, so that the steps so far are committed."""
        with self._stopping():
            position = 0
            while position < len(chunk) and not self.stopped:
                if chunk[position][0] == "try" and self.is_logging_directly():
                    position = self.actions.log_plain_failures(chunk, position)
                event = chunk[position]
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
        words = [f"in pass {run.name}"] if (run := self.actions.innermost("pass")) else []
        if attempt := self.running_attempt():
            op = self.steps.ir.ops.get(attempt[1])
            words.append(f"while trying pattern {attempt[0]}" + (f" on {op.name}" if op else ""))
        return ", ".join(words)

    def status(self) -> str:
        name = self.writer.passes[-1].name if self.writer.passes else "the input"
        return f"Recording {name}: {self.writer.step_count:,} steps"

    def running_attempt(self) -> tuple[str, int] | None:
        return (attempt.name, attempt.op) if (attempt := self.actions.innermost("try")) else None

    def is_logging_directly(self) -> bool:
        return not self._held and bool(self.actions.open)

    def hear(self, event: Event) -> None:
        if not self.started:
            self._hear_input(event)
        elif event[0] == "abandoned":
            self._release()
            self._apply(event)
        elif self._held:
            if not self._held.add(event) or self.writer.step_count + self._held.steps > self.steps.limit:
                self._release()
        elif event[0] == "step" and event[5] and self.actions.attempt:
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
            case "module" | "spelling" | "input", *_:
                raise ValueError(f"the event {event[0]!r} has the wrong fields")

    def start(self, root: int) -> None:
        writer, written, self._written = self.writer, self._written, None
        assert written
        state = first_state(self.steps.ir, self.first_facts, root, written)
        self.first_facts = []
        if not (writer.source.text or self.header.recipe):
            writer.source = Source(writer.source.file, generic_text(Module(state)))
        self.header.exact = True
        writer.start(state)
        self.steps.set_limit()
        self._spellings.add_late()
        if self._on_start:
            self._on_start(writer.read())

    def _apply(self, event: Event) -> None:
        ir, texts, actions = self.steps.ir, self.reader.texts, self.actions
        if event[0] in FACTS:
            ir.apply(event, kept=self._casts.anchors)
            return
        match event:
            case "try" | "pass" | "iteration", *_:
                actions.begin(event)
            case "end", outcome, nanoseconds:
                self.ending.crash = ""  # the program has handled the signal
                if (action := actions.open.pop()).kind == "pass":
                    self._spellings.add_late()
                actions.end(action, outcome, nanoseconds)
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
                actions.open[-1].reason = with_reason(actions.open[-1].reason, texts[text])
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
                if actions.open:  # or the last pass would get the credit
                    actions.add_driver("conversion")
            case "resources", text:
                self.writer.set_resources(text)
            case "skipped", try_number:
                self.skipped.append(try_number)
            case "abandoned", _:
                self.ending.abandoned(self.running())
                actions.open.clear()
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
        if not self.actions.open and not (kind in ("fold", "dead") or text == END_OF_CONVERSION):
            self.steps.begin_pass(_BETWEEN_PASSES)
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

    def keep_unfinished_work(self) -> None:
        self._release()
        if attempt := self.actions.attempt:
            self.actions.log(attempt, self.writer.step_count, "unfinished")

    def give_up(self, why: str) -> None:
        self.stopped = self.has_given_up = True
        self.ending.lost_track(why, self.running())

    def _stop(self) -> None:
        self.stopped = True
        for action in self.actions.open:
            if action.kind == "try":  # its step is the one that is cut off, or holds that
                self.actions.log(action, action.first_step, "applied")
        self.ending.stopped_at_limit(asked_for=self.steps.max_steps is not None)
