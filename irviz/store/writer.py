"""Adding a module to a store, step by step. Only its latest state is kept in memory."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, zip_longest

from msgspec import structs

from irviz.ir import Block, Delta, Module, Op, Problem, State, Value
from irviz.store.database import NoRoom, Store
from irviz.store.indexes import FormIndex, GroupIndex, OrderIndex
from irviz.store.pages import PageWriter, Totals, header_of
from irviz.store.reader import pages_of, read_trace
from irviz.trace import Changes, Finding, PassRun, Step, Trace
from irviz.trace.attempts import OUTCOMES, Outcome
from irviz.trace.steps import FindingKind, StepKind, StepTotals, Verdict, classify

_EMPTY = State(0, {}, {}, {})


class TraceWriter:
    """Until `start`, it has only a header. `header` and `passes` may be changed at any time."""

    def __init__(self, store: Store, written: Trace) -> None:
        """`written` gives the source and the header to begin with."""
        self.store = store
        self.source = written.source
        self.header = header_of(written)
        self.passes: list[PassRun] = []
        self.verdict: Verdict | None = None
        """On the latest step."""
        self.last_step: Step | None = None
        self.started = False
        self._written: Trace | None = written
        self._totals = Totals(written.source.file, written.source.line)
        self._pages = PageWriter(0, self._totals)
        self._forms = FormIndex(self._pages)
        self._patterns: dict[int, None] = {}
        self._root_name, self._cause = "", 0
        """Of the latest step."""
        self._passes_written: list[PassRun] = []
        self._distance = self._last_tried = 0

    @property
    def step_count(self) -> int:
        return self._totals.steps

    @property
    def current(self) -> Module:
        return Module(self.state)

    def start(self, state: State) -> None:
        """Write step 0. The writer takes over the state, and applies each step to it."""
        totals, strings = self._totals, self._pages.strings
        self.state, self.started, self._written = state, True, None
        totals.root, totals.input_ops = state.root, len(state.ops)
        totals.step_totals = StepTotals(most_ops=len(state.ops))
        totals.aliases = {name: strings[text] for name, text in state.aliases.items()}
        totals.text, totals.resources = strings[self.source.text], strings[state.resources]
        self._groups = GroupIndex(self._pages, state, self._forms, self.header.exact)
        self._order = OrderIndex(self._pages, state)
        self._forms.add(0, state.ops, state.blocks, {}, {})
        self._add_records(0, state.ops, state.blocks, state.links, _EMPTY)
        for op in state.ops.values():
            for value in op.operands:
                self._pages.add("use", (value, op.id, 0, True))
        self._pages.add("lines", (0, *state.input_lines()))
        self.note_change()

    def set_resources(self, text: str) -> None:
        self._totals.resources = self._pages.strings[text]

    def add_step(
        self,
        delta: Delta,
        kind: StepKind,
        pass_run: int,
        name: str,
        root: int = 0,
        *,
        replaced: tuple[tuple[int, int], ...] = (),
        reordered: Iterable[int] = (),
        projected: bool = False,
        inferred: bool = False,
        exact: bool = True,
        try_number: int = 0,
    ) -> Step:
        """`reordered` names the ops that moved within their block, which links don't tell."""
        state, pages, totals = self.state, self._pages, self._totals
        number = totals.steps + 1
        changes = _classified(state, delta, reordered)
        matched = state.ops.get(root) or delta.ops.get(root)
        self._root_name = matched.name if matched else ""
        released = matched.results if matched and kind == "dead" else ()
        self._cause = max([state.released_at.get(value.id, 0) for value in released], default=0)
        self._groups.begin_step(pass_run, len(self.passes))
        new_in_form = self._forms.add(number, delta.ops, delta.blocks, state.ops, state.blocks)
        self._groups.add_step(delta, new_in_form, name if kind == "pattern" else None)
        self._order.add_step(number, delta)
        self._add_records(number, *delta, state)
        for use in state.apply(delta, self._cause if kind == "dead" else None):
            pages.add("use", use)
        self._order.add_keyframe_if_due(number)
        for id in (root, *changes.modified, *changes.moved):
            if id and id not in delta.ops:
                pages.add("mention", (id, number))
        pages.add("changes", (number, (changes, replaced, [*delta.ops], [*delta.blocks], [*delta.links])))
        self._distance += 1 + len(delta.ops) + len(delta.links)
        step = Step(
            number, kind, pass_run, name, root, changes, replaced, projected, inferred, exact, try_number
        )
        if self.last_step and self.last_step.projected and not projected:
            totals.settling.append(number)
        self._add_summary(step)
        so_far, totals.steps = totals.step_totals, number
        totals.step_totals = StepTotals(
            so_far.inferred + inferred, so_far.inexact + (not exact), max(so_far.most_ops, len(state.ops))
        )
        self.verdict = None
        return step

    def rename_last_step(self, name: str) -> None:
        assert self.last_step
        self._add_summary(self.last_step._replace(name=name))

    def fail(
        self, kind: FindingKind, error: str, patterns: tuple[str, ...] = (), op: int = 0, pass_run: int = -1
    ) -> None:
        """Say why the compiler, or the recording, did not get past the latest step."""
        self.header.error = error
        self.header.findings.append(Finding(kind, self.step_count, error, patterns, op, pass_run))

    def add_spelling(self, op: int, pieces: tuple[str, ...], step: int | None = None) -> None:
        """For the op's version at this step, by default the latest."""
        given_at = self._totals.steps if step is None else step
        self._pages.add("spelling", (op, given_at, self._pages.text(pieces)))

    def add_verdict(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self._pages.add_verdict(self._totals.steps, verdict)

    def add_attempt(
        self,
        op: int,
        op_name: str,
        pattern: str,
        pass_run: int,
        step: int,
        outcome: Outcome,
        reason: str,
        nanoseconds: int,
        number: int | None = None,
    ) -> int:
        """From an `Attempt`'s fields. Returns its number, by which it is replaced once it has an outcome."""
        pages, strings = self._pages, self._pages.strings
        if number is None:
            number = self._totals.attempts
            self._totals.attempts += 1
            if op != self._last_tried or not number:
                self._last_tried = op
                pages.add("tried", (op, number))
        self._patterns[key := strings[pattern]] = None
        code = OUTCOMES.index(outcome)
        pages.add(
            "attempt", (number, op, strings[op_name], key, pass_run, step, code, strings[reason], nanoseconds)
        )
        return number

    def note_change(self) -> None:
        """Have the store's next commit include all that is added until then."""
        if self.started:
            self.store.write_later(self._write)

    def read(self) -> Trace:
        """The trace so far. Raises `NoRoom`."""
        if self._written:
            return replace(self._written, **structs.asdict(self.header))
        self.note_change()
        self.store.commit()
        return read_trace(self.store, self._pages.module)

    def finish(self) -> Trace:
        """If the store has run out of room, the trace has the steps until then, and an error."""
        try:
            return self.read()
        except NoRoom as error:
            if not self.store.query("SELECT 1 FROM module WHERE id = ?", self._pages.module):
                raise
            return cut_short(read_trace(self.store, self._pages.module), error.message)

    def _write(self, connection: sqlite3.Connection) -> None:
        pages = self._pages
        pages.module = pages.module or new_module(connection)
        self._totals.patterns = list(self._patterns)
        self._add_passes()
        for index in (self._order, self._forms, self._groups):
            index.flush()
        pages.write(connection, self.header)

    def _add_passes(self) -> None:
        pages, strings = self._pages, self._pages.strings
        for index, (run, written) in enumerate(zip_longest(self.passes, self._passes_written)):
            if run is written:
                continue
            if not written:
                pages.add("pass", (0, strings[run.name], strings[run.target], run.after_step, run.parent))
                written = PassRun(*run[:4])
            if run.nanoseconds != written.nanoseconds:
                pages.add("duration", (0, index, run.nanoseconds))
            for driver in run.drivers[len(written.drivers) :]:
                pages.add("driver", (0, index, driver))
        self._passes_written = self.passes.copy()

    def _add_summary(self, step: Step) -> None:
        strings, self.last_step = self._pages.strings, step
        self._pages.add("step", (
            step.number, step.kind, step.pass_run, strings[step.name], step.root,
            strings[self._root_name], tuple(map(len, step.changes)), len(self.state.ops),
            step.projected, step.inferred, step.exact, self._cause, step.try_number, self._distance,
        ))  # fmt: skip

    def _add_records(
        self,
        step: int,
        ops: Mapping[int, Op | None],
        blocks: Mapping[int, Block | None],
        links: Mapping[int, int | None],
        before: State,
    ) -> None:
        pages = self._pages
        for id, op in ops.items():
            pages.add("op", (id, step, op and self._op_fields(op, before.ops.get(id))))
        for id, block in blocks.items():
            pages.add("block", (id, step, block and self._block_fields(block, before.blocks.get(id))))
        for id, link in links.items():
            pages.add("link", (id, step, link or 0))

    def _op_fields(self, op: Op, old: Op | None) -> tuple[object, ...]:
        """What is new in the op is added to the indexes."""
        pages, location = self._pages, self._pages.strings[op.location]
        if not old or old.results != op.results:
            self._add_values(op.results)
        if op.location and not (old and old.location == op.location):
            pages.add("located", (location, op.id))
        if op.regions and not (old and old.regions and old.name == op.name):
            pages.add("holder", (0, op.id, pages.strings[op.name]))
        results = [(value.id, value.name) for value in op.results]
        return (
            self._forms.of_op[op.id], location, op.parent, op.operands, results, op.regions, op.successors,
            op.line, op.column, op.text and pages.text(op.text),
        )  # fmt: skip

    def _block_fields(self, block: Block, old: Block | None) -> tuple[object, ...]:
        if not old or old.arguments != block.arguments:
            self._add_values(block.arguments)
        arguments = [(value.id, value.name, self._pages.strings[value.type]) for value in block.arguments]
        return block.parent, arguments, block.label

    def _add_values(self, values: tuple[Value, ...]) -> None:
        for position, value in enumerate(values):
            self._pages.add("value", (value.id, value.owner, position, value.name))


def new_module(connection: sqlite3.Connection) -> int:
    return connection.execute("INSERT INTO module VALUES (NULL, '', '')").lastrowid or 0


def cut_short(trace: Trace, why: str) -> Trace:
    error = f"{why}. Later steps are unknown"
    findings = [*trace.findings, Finding("limit", len(trace.steps), error)]
    return replace(trace, error=error, problems=[*trace.problems, Problem(error)], findings=findings)


def complete(store: Store, trace: Trace) -> Trace:
    """End the recording of a trace that may have been given a new header, spellings and verdicts.

    One that is in memory, such as an input that was refused, is added to the store.
    """
    try:
        pages = pages_of(trace) or pages_of(_added(store, trace))
        assert pages
        with store.transaction() as connection:
            write_amendments(connection, pages.module, pages.latest()[1], trace)
    except NoRoom:
        return trace
    return read_trace(store, pages.module)


def _added(store: Store, trace: Trace) -> Trace:
    writer = TraceWriter(store, trace)
    writer.start(State.of(trace.at(0)))
    writer.passes += trace.passes
    return writer.read()


def write_amendments(connection: sqlite3.Connection, module: int, totals: Totals, trace: Trace) -> None:
    totals.is_finished = True
    pages = PageWriter(module, totals)
    for (op, version), pieces in list(trace.spellings.items()):
        pages.add("spelling", (op, version, pages.text(pieces)))
    for step, verdict in list(trace.verdicts.items()):
        pages.add_verdict(step, verdict)
    pages.write(connection, header_of(trace))


def _classified(state: State, delta: Delta, reordered: Iterable[int]) -> Changes:
    old_op, old_block = state.ops.get, state.blocks.get
    changes = classify(
        zip(map(old_op, delta.ops), delta.ops.values(), strict=True),
        zip(map(old_block, delta.blocks), delta.blocks.values(), strict=True) if delta.blocks else (),
        old_op,
    )
    if not reordered:
        return changes
    listed = set(chain(*changes))
    return changes._replace(moved=(*changes.moved, *(id for id in reordered if id not in listed)))
