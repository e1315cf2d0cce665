"""The rows of the text pane: the module's text, with the change on screen as a diff."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, QTimer, Signal

from irviz.engines.respelling import respell
from irviz.errors import IrvizError
from irviz.gui.model.entry_text import EntryText, EntryTexts
from irviz.gui.model.outline import (
    KINDS,
    OP,
    OP_END,
    QUICK_RECORDS,
    Entries,
    Outline,
    diff,
    distance,
    entry,
    outline,
)
from irviz.gui.model.session import Session
from irviz.gui.model.worker import Job, Worker
from irviz.ir import Module
from irviz.progress import Progress
from irviz.trace import Changes, Trace

CONTEXT = 2
GAP = 2
"""The sign of a row that stands for unchanged rows left out."""
SPELLING_PAUSE_MS, LARGE_PAUSE_MS = 60, 600


class Rows(NamedTuple):
    trace: Trace
    before: Outline
    after: Outline
    entries: Entries
    signs: NDArray[np.int8]
    changed: Entries
    """The numbers of the rows that are on one side only."""

    def find(self, op: int) -> int | None:
        found = np.flatnonzero(self.entries == entry(op))
        return next((int(row) for row in found[::-1] if self.signs[row] != GAP), None)


class TextDiff(QObject):
    changed = Signal()
    respelled = Signal()
    """The rows are the same, and some now have better text."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.rows: Rows | None = None
        self.only_changes = False
        self._session = session
        self._texts: dict[int, EntryTexts] = {}
        self._builder, self._speller = Worker(self), Worker(self)
        self._building = session.span, self.only_changes
        self._asked: set[int] = set()
        self._pause = QTimer(self, interval=SPELLING_PAUSE_MS, singleShot=True)
        self._pause.timeout.connect(self._ask_for_spellings)
        self._speller.cancelled.connect(self._pause.start)
        session.trace_changed.connect(self._start_over)
        session.step_changed.connect(self._rebuild)

    @property
    def settled(self) -> bool:
        return not (self._builder.busy or self._speller.busy or self._pause.isActive())

    def show_only_changes(self, only: bool) -> None:
        self.only_changes = only
        self._rebuild()

    def text(self, row: int, *, other_side: bool = False) -> EntryText:
        assert self.rows
        side = self.rows.before if (self.rows.signs[row] < 0) != other_side else self.rows.after
        if (step := side.module.step) not in self._texts:
            self._texts[step] = EntryTexts(self.rows.trace, step)
        texts = self._texts[step]
        text = texts[int(self.rows.entries[row])]
        if texts.lacks_spelling and step not in self._asked and not self._pause.isActive():
            self._pause.start()
        return text

    def is_head(self, row: int) -> bool:
        """Whether an op starts in this row."""
        return self.rows is not None and self.rows.entries[row] % KINDS == OP

    def counterpart(self, row: int) -> EntryText | None:
        """The same op on the other side of the diff, if it is there."""
        assert self.rows
        other = self.rows.after if self.rows.signs[row] < 0 else self.rows.before
        id = int(self.rows.entries[row]) // KINDS
        return self.text(row, other_side=True) if other.module.find_op(id) else None

    def _start_over(self) -> None:
        self._asked = set()
        self._speller.abandon()
        self._builder.abandon()
        self._rebuild()

    def _rebuild(self) -> None:
        session, only = self._session, self.only_changes
        trace, span, changes = session.trace, session.span, session.changes
        known = [self.rows.before, self.rows.after] if self.rows and self.rows.trace is trace else []
        before, after = map(trace.at, span)
        cost = min(_cost(each, before) for each in known) if known else _cost(None, before)
        cost += distance(before, after, QUICK_RECORDS)
        if cost < QUICK_RECORDS:
            self._builder.abandon()
            self._show(_rows(trace, span, changes, known, only))
        elif not self._builder.busy:
            # While a key is held, finishing one step and catching up from it beats starting over each time.
            self._building = span, only
            self._builder.start(lambda job: _rows(trace, span, changes, known, only, job), self._on_built)

    def _on_built(self, rows: Rows) -> None:
        self._show(rows)
        if self._building != (self._session.span, self.only_changes):
            self._rebuild()

    def _show(self, rows: Rows) -> None:
        self.rows, self._texts = rows, {}
        # Spelling a large module takes seconds, so it waits until the user stays, and yields if they don't.
        is_large = len(rows.entries) >= QUICK_RECORDS
        if is_large:
            self._speller.cancel()
        self._pause.start(LARGE_PAUSE_MS if is_large else SPELLING_PAUSE_MS)
        self.changed.emit()

    def _ask_for_spellings(self) -> None:
        trace = self._session.trace
        if self._speller.busy or not self.rows or self.rows.trace is not trace or not trace.engine:
            return
        lacking = [step for step, texts in self._texts.items() if texts.lacks_spelling]
        ahead = self._session.step + 1
        if ahead <= len(trace.steps) and len(self.rows.entries) < QUICK_RECORDS:
            lacking.append(ahead)
        if (step := next((each for each in lacking if each not in self._asked), None)) is not None:
            self._speller.start(lambda job: _respell(trace, step, job), self._on_respelled)

    def _on_respelled(self, step: int) -> None:
        self._asked.add(step)
        self._texts = {}
        self.respelled.emit()
        self._pause.start()


def _respell(trace: Trace, step: int, job: Job) -> int:
    with suppress(IrvizError):  # generic form stays, and says the same
        respell(trace, step, job)
    return step


def _cost(known: Outline | None, module: Module) -> int:
    """Roughly how many records must be visited to make the module's outline."""
    if known:
        return distance(known.module, module, QUICK_RECORDS)
    return len(module.history.ops.initial) + distance(Module(module.history), module, QUICK_RECORDS)


def _rows(
    trace: Trace,
    span: tuple[int, int],
    changes: Changes,
    known: list[Outline],
    only_changes: bool,
    progress: Progress | None = None,
) -> Rows:
    first, last = map(trace.at, span)
    nearest = min(known, key=lambda each: _cost(each, first), default=None)
    before = outline(first, nearest if _cost(nearest, first) < QUICK_RECORDS else None, progress)
    # Types and attributes can stand after an op's regions too.
    ends = [entry(id, OP_END) for id in changes.modified if _ending(first, id) != _ending(last, id)]
    after, entries, signs = diff(
        before, last, {*map(entry, changes.modified + changes.moved), *ends}, progress
    )
    if only_changes and signs.any():
        near = np.convolve(signs != 0, np.ones(2 * CONTEXT + 1))[CONTEXT:-CONTEXT] > 0
        first_left_out = ~near & np.concatenate([[True], near[:-1]])
        signs[first_left_out] = GAP
        entries, signs = entries[near | first_left_out], signs[near | first_left_out]
    return Rows(trace, before, after, entries, signs, np.flatnonzero(np.abs(signs) == 1))


def _ending(module: Module, id: int) -> object:
    op = module.op(id)
    if not op.regions:
        return None
    return op.text[-1] if op.text else (op.attributes, module.operand_types(op), op.results)
