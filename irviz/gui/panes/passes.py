"""The Passes tab: what each run of a pass did, and beside it the selected one's ops and patterns."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QHeaderView, QLineEdit, QTreeWidgetItem

from irviz.analysis import passes
from irviz.analysis.passes import Change, Detail, PassSummary, sum_of, summed
from irviz.gui import plain
from irviz.gui.panes.statistics import COUNTING, CountedPane, NumberTable, SortedRow
from irviz.gui.state.session import Session
from irviz.gui.widgets import boxed, column, row, splitter
from irviz.progress import Progress
from irviz.text.wording import counted
from irviz.trace import Trace
from irviz.trace.step_words import without_namespaces

_COLUMNS = {
    "Pass": "Sort by this column for the order in which they ran",
    "Steps": "",
    "ms": passes.TIME_NOTE,
    "Ops": "The change in the number of ops",
    "Arithmetic": "The change in arithmetic. A ? means that some of the changed ops couldn't be counted",
    "Allocs": "The change in the number of ops that allocate a buffer",
    "Copies": "The change in the number of ops that copy",
}
_PATTERNS = "Patterns applied"
_LONG_NAME_WIDTH, _PADDING = 280, 26


def _cells(change: Change) -> tuple[str, ...]:
    steps, time, ops, arithmetic, uncounted, allocations, copies = change.texts
    return steps, time, ops, f"{arithmetic} ?" if uncounted else arithmetic, allocations, copies


class _Counted(NamedTuple):
    runs: list[PassSummary]
    longest: list[str]
    """The longest text that each column can come to have, whichever rows are listed."""


def _count(trace: Trace, progress: Progress) -> _Counted:
    runs = passes.pass_summaries(trace, progress)
    groups = [*([each] for each in runs), *passes.runs_by_name(runs)]
    rows = [(each[0].name, *_cells(sum_of(each))) for each in progress.checking(groups)]
    return _Counted(runs, [max(texts, key=len) for texts in zip(*rows, strict=True)])


class _Row(SortedRow):
    """One run, or all the runs of one pass. Its children are made when it is opened."""

    def __init__(self, runs: list[PassSummary], remark: str, nested: list[PassSummary], is_sum: bool) -> None:
        change, first = sum_of(runs), runs[0]
        faults = dict.fromkeys(f"({each.incomplete})" for each in runs if each.incomplete)
        title = "  ".join(filter(None, (first.name, *faults, remark)))
        keys = (
            first.index,
            change.steps,
            change.seconds or 0,
            change.ops,
            change.arithmetic,
            change.allocations,
            change.copies,
        )
        super().__init__((title, *_cells(change)), keys)
        self.runs, self.nested, self.run = runs, nested, None if is_sum else first
        self.key = first.name if is_sum else first.index
        """The same whenever the table is filled."""
        self.setToolTip(0, plain.tooltip(title if is_sum else first.title))
        if change.uncounted:
            self.setToolTip(4, f"{counted(change.uncounted, 'changed op')} couldn't be counted")
        if nested:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


class PassesPane(CountedPane):
    chosen = Signal(object)
    """The run that the other panes are to be limited to, or None."""
    pattern_chosen = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.run: PassSummary | None = None
        self._counted: _Counted | None = None
        self._nested: dict[int | None, list[PassSummary]] = {}
        self._opened: set[int | str] = set()
        self._selected: int | str | None = None
        self._is_all_chosen = False
        self.table = table = NumberTable("Passes", list(_COLUMNS))
        table.setRootIsDecorated(True)
        table.setIndentation(14)
        table.allow_sorting(0, Qt.SortOrder.AscendingOrder)
        table.viewport().installEventFilter(self)
        for index, explanation in enumerate(_COLUMNS.values()):
            table.headerItem().setToolTip(index, plain.tooltip(explanation))
        self.details = NumberTable("The selected pass", ("Name", "Count"))
        self.details.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.details.setHeaderHidden(True)
        self.query = QLineEdit(placeholderText="Filter by pass or function", clearButtonEnabled=True)
        self.query.setAccessibleName("Filter the passes")
        self.all, self.by_name = QCheckBox("All"), QCheckBox("By name")
        self.all.setToolTip("List the runs that changed nothing, and the adaptors, too")
        self.by_name.setToolTip("Add up each pass's runs")
        self.count_label = plain.ElidedLabel("muted")
        bar = row(
            (self.query, 3), self.all, self.by_name, (self.count_label, 2), margins=(4, 3, 4, 3), spacing=8
        )
        self.setLayout(column(splitter((boxed(column(bar, table)), 665), (self.details, 335))))
        self.setFocusProxy(table)
        self.query.textChanged.connect(self._fill)
        self.by_name.toggled.connect(self._group)
        self.all.clicked.connect(self._choose_all)
        table.itemExpanded.connect(self._open)
        table.itemCollapsed.connect(lambda item: self._opened.discard(item.key))
        table.itemSelectionChanged.connect(self._select)
        table.itemActivated.connect(self._select)
        self.details.itemActivated.connect(self._activate_detail)
        session.theme_changed.connect(self._fill)
        self._fill()

    def count(self) -> None:
        self.runner.start(partial(_count, self.session.trace), self._show_runs)

    def clear(self) -> None:
        self._opened.clear()
        self.run = self._counted = self._selected = None
        self._fill()
        self.chosen.emit(None)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit_columns()
        return False

    def show_whole_run(self) -> None:
        with QSignalBlocker(self.table):
            self.table.clearSelection()
        self._select()

    def _group(self, by_name: bool) -> None:
        order = Qt.SortOrder.DescendingOrder if by_name else Qt.SortOrder.AscendingOrder
        self.table.sortByColumn(list(_COLUMNS).index("ms") if by_name else 0, order)
        self._fill()
        self.table.scrollToTop()

    def _choose_all(self) -> None:
        self._is_all_chosen = True
        self._fill()

    def _show_runs(self, counted: _Counted) -> None:
        self._counted, runs = counted, counted.runs
        if not self._is_all_chosen:
            self.all.setChecked(len(runs) <= passes.LONG_LIST)
        if (was := self.run) and was != runs[was.index]:  # it was still being recorded
            self.run = runs[was.index]
            self.chosen.emit(self.run)
            if self.session.span == was.span:
                self.session.go_to(*reversed(self.run.span))
        self._fill()

    def _fill(self) -> None:
        runs, words = self._counted.runs if self._counted else [], self.query.text().lower().split()
        matching = [each for each in runs if all(word in each.title.lower() for word in words)]
        notable = {each.index for each in (runs if self.all.isChecked() else passes.notable_runs(runs))}
        listed = [each for each in matching if each.index in notable]
        if self.by_name.isChecked():
            self._nested = {}
            rows = [
                _Row(group, f"×{len(group):,}", own, is_sum=True)
                for group in passes.runs_by_name(matching)
                if (own := [each for each in group if each.index in notable])
            ]
        else:
            self._nested = passes.nest(runs, listed)
            rows = list(map(self._row, self._nested.get(None, ())))
        table, scrolled = self.table, self.table.verticalScrollBar().value()
        with QSignalBlocker(table):
            table.show_rows(rows, self._why_no_rows(matching, bool(words)))
            self._restore(rows)
        table.doItemsLayout()
        table.verticalScrollBar().setValue(scrolled)
        self._fit_columns()
        share = f"{len(listed):,} of " * (len(listed) < len(runs))
        self.count_label.show_line(share + counted(len(runs), "run") if self._counted else "")
        self._show_details()

    def _why_no_rows(self, matching: list[PassSummary], is_filtered: bool) -> str:
        if self._counted is None:
            return COUNTING
        if not self._counted.runs:
            return "No pass has run."
        if not matching:
            return "No run matches."
        if all(each.is_idle for each in matching):
            return "No run that matches changed anything." if is_filtered else "No pass changed anything."
        return "Only adaptors match."

    def _fit_columns(self) -> None:
        """The last ones give way to the names. The details have what they say."""
        table, width = self.table, self.table.fontMetrics().horizontalAdvance
        name, *texts = (self._counted and self._counted.longest) or [""] * len(_COLUMNS)
        room = table.width() - min(width(name) + _PADDING, _LONG_NAME_WIDTH)
        for index, (title, text) in enumerate(zip([*_COLUMNS][1:], texts, strict=True), 1):
            needed = max(width(text) + 4, width(title)) + _PADDING if text else 0
            room -= needed
            table.setColumnHidden(index, not needed or room < 0)
            table.header().setSectionResizeMode(index, QHeaderView.ResizeMode.Fixed)
            table.setColumnWidth(index, needed)

    def _row(self, run: PassSummary, above: PassSummary | None = None) -> _Row:
        item = _Row([run], passes.short_target(run, above), self._nested.get(run.index, []), is_sum=False)
        for index in range(len(_COLUMNS) if run.is_idle else 0):
            item.setForeground(index, QColor(self.session.theme.muted))
        return item

    def _restore(self, rows: Sequence[_Row]) -> None:
        for item in rows:
            if item.key == self._selected:
                self.table.setCurrentItem(item)
            if item.key in self._opened:
                self._open(item)
                item.setExpanded(True)

    def _open(self, item: _Row) -> None:
        self._opened.add(item.key)
        if item.nested and not item.childCount():
            item.addChildren(rows := [self._row(each, item.run) for each in item.nested])
            with QSignalBlocker(self.table):
                self._restore(rows)
            if not rows[1:]:
                rows[0].setExpanded(bool(rows[0].nested))

    def _selected_row(self) -> _Row | None:
        return next((item for item in self.table.selectedItems() if isinstance(item, _Row)), None)

    def _select(self) -> None:
        session, was, item = self.session, self.run, self._selected_row()
        self.run, self._selected = (item.run, item.key) if item else (None, None)
        self.chosen.emit(self.run)
        if self.run:
            session.go_to(*reversed(self.run.span))
        elif was and session.span == was.span:
            session.go_to(session.step)
        self._show_details()

    def _show_details(self) -> None:
        """Of the selected row, or of the run that limits the other panes though its row is not listed."""
        details, theme, selected = self.details, self.session.theme, self._selected_row()
        runs = selected.runs if selected else [self.run] if self.run else []
        details.clear()
        details.setVisible(bool(runs))
        for title, rows in _sections(runs).items() if runs else ():
            if title and rows:
                heading = QTreeWidgetItem(details, [title])
                heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
                heading.setForeground(0, QColor(theme.muted))
                heading.setFirstColumnSpanned(True)
            for before, after, change, name in rows:
                sides = f"{before} → {after}" * bool(before)
                # Both sides of the arithmetic would leave no room for the names.
                item = SortedRow((without_namespaces(name), sides if after[-1:].isdecimal() else change))
                details.addTopLevelItem(item)
                item.setToolTip(0, tip := plain.tooltip(f"{name}\n{sides}  {change}".strip()))
                item.setToolTip(1, tip)
                item.setData(0, Qt.ItemDataRole.UserRole, name if title == _PATTERNS else "")
                if change[:1] in ("+", "−"):
                    item.setForeground(1, QColor(theme.added if change[0] == "+" else theme.erased))

    def _activate_detail(self, item: QTreeWidgetItem) -> None:
        if pattern := item.data(0, Qt.ItemDataRole.UserRole):
            self.pattern_chosen.emit(pattern)


def _sections(runs: list[PassSummary]) -> dict[str, list[Detail]]:
    totals = [each for each in passes.total_details(runs) if each.change or each.name == "ops"]
    patterns = summed(each.patterns for each in runs)
    return {
        "": [each._replace(name=each.name.capitalize()) for each in totals],
        "Ops by name": passes.op_details(runs),
        _PATTERNS: [Detail("", "", f"{count:,}", name) for name, count in patterns.items()],
    }
