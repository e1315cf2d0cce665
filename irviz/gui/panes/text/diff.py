"""The rows of the text pane: the module's text, with the change on screen as a diff."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, QTimer, Signal

from irviz.engines.custom_syntax import fetch_syntax, fetch_syntax_in_child
from irviz.errors import IrvizError
from irviz.graph.marks import Marks
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.state.session import Session
from irviz.ir import Module, Op
from irviz.ir.history import KINDS, OP, OP_END
from irviz.progress import Progress
from irviz.text.outline import Entries, Outline, diff, entry, outline
from irviz.trace import Changes, Trace
from irviz.trace.entry_texts import EntryText, EntryTexts

CONTEXT = 2
NEAR_RECORDS = 1500
"""Within this distance, one step's outline is quicker to make from another's than afresh."""
LARGE_TEXT = 1500
OPS_TRIED = 8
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
    marks: Marks

    @property
    def span(self) -> tuple[int, int]:
        return self.before.module.step, self.after.module.step

    def find(self, op: int) -> int | None:
        found = np.flatnonzero(self.entries == entry(op))
        return next((int(row) for row in found[::-1] if self.signs[row] != GAP), None)

    def halves(self, selection: int) -> list[int]:
        """The row that best shows what went, then one for what came in its place, as far as there are any."""
        entries, signs = self.entries[self.changed], self.signs[self.changed]
        starts = (entries % KINDS == OP) | (not (entries % KINDS == OP).any())
        went, came = (self.changed[starts & (signs == sign)] for sign in (-1, 1))

        def row_of(ops: Iterable[int], rows: Entries) -> int | None:
            found = (rows[self.entries[rows] == entry(op)] for op in islice(ops, OPS_TRIED))
            return next((int(each[0]) for each in found if len(each)), None)

        def nearest(row: int | None, rows: Entries) -> int | None:
            return int(rows[abs(rows - (row or 0)).argmin()]) if len(rows) else None

        # Of several distant changes, the one at the selected op matters most.
        old, new = row_of([selection], went), row_of([selection], came)
        old = old or nearest(new, went)
        if old and not new:
            new = row_of(self.marks.successors(int(self.entries[old]) // KINDS, lambda _: False), came)
        return [row for row in (old, new or nearest(old, came)) if row is not None]


class Listing:
    """The text of some rows, made when it is asked for."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._texts = {
            side.module.step: EntryTexts(rows.trace, side.module.step) for side in (rows.before, rows.after)
        }

    @property
    def unspelled_steps(self) -> list[int]:
        """Those for which generic form has been given, for want of the engine's custom syntax."""
        return [step for step, texts in reversed(self._texts.items()) if texts.lacks_spelling]

    def text(self, row: int, *, other_side: bool = False) -> EntryText:
        side = self.rows.before if (self.rows.signs[row] < 0) != other_side else self.rows.after
        return self._texts[side.module.step][int(self.rows.entries[row])]

    def is_head(self, row: int) -> bool:
        """Whether an op starts in this row."""
        return int(self.rows.entries[row]) % KINDS == OP

    def counterpart(self, row: int) -> EntryText | None:
        """The same op on the other side of the diff, if it is there."""
        other = self.rows.after if self.rows.signs[row] < 0 else self.rows.before
        id = int(self.rows.entries[row]) // KINDS
        return self.text(row, other_side=True) if other.module.find_op(id) else None

    def operands_not_in(self, row: int, other: Op) -> set[str]:
        """The names of the values that this row's op uses, and the other op does not."""
        side = self.rows.before if self.rows.signs[row] < 0 else self.rows.after
        ids = set(self.text(row).op.operands) - set(other.operands)
        return {value.name for value in map(side.module.find_value, ids) if value}


class TextDiff(QObject):
    changed = Signal()
    respelled = Signal()
    """The rows are the same, and some now have better text."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.listing: Listing | None = None
        self.only_changes = False
        self._session = session
        self._is_active, self._is_stale = False, True
        self._builder, self._speller = JobRunner(self), JobRunner(self)
        self._building = session.span, self.only_changes
        self._asked: set[int] = set()
        self._pause = QTimer(self, interval=SPELLING_PAUSE_MS, singleShot=True)
        self._pause.timeout.connect(self._ask_for_spellings)
        self._builder.failed.connect(session.report)
        self._speller.cancelled.connect(self._pause.start)
        session.trace_changed.connect(self._start_over)
        session.trace_grew.connect(self.spell_soon)
        session.step_changed.connect(self._rebuild)

    @property
    def rows(self) -> Rows | None:
        return self.listing.rows if self.listing else None

    @property
    def is_building(self) -> bool:
        return self._builder.busy

    @property
    def settled(self) -> bool:
        return not (self._builder.busy or self._speller.busy or self._pause.isActive())

    def set_active(self, active: bool) -> None:
        """While it is not, it does no work."""
        self._is_active = active
        if not active:
            self._pause.stop()
            self._speller.abandon()
            self._builder.abandon()
        elif self._is_stale:
            self._rebuild()

    def show_only_changes(self, only: bool) -> None:
        self.only_changes = only
        self._rebuild()

    def spell_soon(self) -> None:
        """Call it when more text has come into sight."""
        if (
            self._is_active
            and self.listing
            and not self._asked.issuperset(self.listing.unspelled_steps)
            and not self._pause.isActive()
        ):
            self._pause.start()

    def _start_over(self) -> None:
        self._asked = set()
        if not self._is_active:  # or it would keep the old trace
            self.listing = None
            self.changed.emit()
        self._speller.abandon()
        self._builder.abandon()
        self._rebuild()

    def _known(self) -> list[Outline]:
        rows = self.rows
        return [rows.before, rows.after] if rows and rows.trace is self._session.trace else []

    def _rebuild(self) -> None:
        self._is_stale = True
        if not self._is_active:
            return
        session, only, known = self._session, self.only_changes, self._known()
        trace, span, changes = session.trace, session.span, session.changes
        # While a key is held, finishing one step and catching up from it beats starting over each time.
        if not self._builder.busy:
            self._building = span, only
            self._builder.start(lambda job: _rows(trace, span, changes, known, only, job), self._on_built)

    def _on_built(self, rows: Rows) -> None:
        self._show(Listing(rows))
        if self._building != (self._session.span, self.only_changes):
            self._rebuild()

    def _show(self, listing: Listing) -> None:
        self.listing, self._is_stale = listing, False
        # Spelling a large module takes seconds, so it waits until the user stays, and yields if they don't.
        is_large = len(listing.rows.entries) >= LARGE_TEXT
        if is_large:
            self._speller.cancel()
        self._pause.start(LARGE_PAUSE_MS if is_large else SPELLING_PAUSE_MS)
        self.changed.emit()

    def _ask_for_spellings(self) -> None:
        trace, listing = self._session.trace, self.listing
        if (
            self._speller.busy
            or self._builder.busy
            or not listing
            or listing.rows.trace is not trace
            or not trace.engine
        ):
            return
        if self._session.growing and len(listing.rows.entries) >= LARGE_TEXT:
            return  # a second compiler would slow the recording
        lacking, ahead = listing.unspelled_steps, self._session.step + 1
        if ahead <= len(trace.steps) and len(listing.rows.entries) < LARGE_TEXT:
            lacking.append(ahead)
        if (step := next((each for each in lacking if each not in self._asked), None)) is not None:
            self._speller.start(lambda job: _fetch_syntax(trace, step, job), self._on_respelled)

    def _on_respelled(self, step: int) -> None:
        self._asked.add(step)
        self.listing = self.listing and Listing(self.listing.rows)
        self.respelled.emit()
        self._pause.start()


def _fetch_syntax(trace: Trace, step: int, job: Job) -> int:
    with suppress(IrvizError):  # generic form stays, and says the same
        if trace.history.op_count(step) < LARGE_TEXT:
            fetch_syntax(trace, step, job)
        else:
            fetch_syntax_in_child(trace, step, job)
    return step


def _cost(known: Outline | None, module: Module) -> int:
    """Roughly how many records must be visited to make the module's outline."""
    if known:
        return module.history.distance(known.module.step, module.step)
    return module.history.op_count(module.step)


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
    before = outline(first, nearest if _cost(nearest, first) < NEAR_RECORDS else None, progress)
    # Types and attributes can stand after an op's regions too.
    holders = filter(trace.history.holders.__contains__, changes.modified)
    ends = [entry(id, OP_END) for id in holders if _ending(first, id) != _ending(last, id)]
    after, entries, signs = diff(
        before, last, {*map(entry, changes.modified + changes.moved), *ends}, progress
    )
    if only_changes and signs.any():
        near = np.convolve(signs != 0, np.ones(2 * CONTEXT + 1))[CONTEXT:-CONTEXT] > 0
        first_left_out = ~near & np.concatenate([[True], near[:-1]])
        signs[first_left_out] = GAP
        entries, signs = entries[near | first_left_out], signs[near | first_left_out]
    return Rows(trace, before, after, entries, signs, np.flatnonzero(np.abs(signs) == 1), Marks(trace, *span))


def _ending(module: Module, id: int) -> object:
    op = module.op(id)
    if not op.regions:
        return None
    return op.text[-1] if op.text else (op.attributes, module.operand_types(op), op.results)
