"""The Results tab: the ops that the search finds at any step, as a table."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from irviz.analysis.find import COLUMNS, Match, described, filled_columns, sorted_matches, summary
from irviz.gui import plain
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.state.op_finder import OpFinder
from irviz.gui.state.session import Session
from irviz.gui.widgets import BAR_MARGINS, LEFT, RIGHT, Table, button, column, row
from irviz.search.ops import Results
from irviz.text.wording import elide
from irviz.trace.lineage import lineage_caveat

Role = Qt.ItemDataRole
FIRST_ROWS = 200
"""These are shown while the rest are fetched, and decide the columns' widths."""
PADDING, WIDEST_COLUMN = 16, 290
WIDEST_COLUMNS = {"from": 150, "appears": 280}
NARROWEST_GOES = 130
"""Enough to say what happened, and at which step."""
HINT = "Search (Ctrl+F) to list ops at every step: op:memref.copy, shape:? or attr:my.tag is:dropped"
_NAMES = list(COLUMNS)


class MatchList(NamedTuple):
    matches: Sequence[Match] = ()
    columns: Sequence[str] = ()
    summary: str = HINT
    of: tuple[Results, int | None] | None = None
    """The search and the step that it lists all of."""


class ResultsPane(QWidget):
    """It is filled on a thread, and only while it is in sight."""

    def __init__(self, session: Session, finder: OpFinder) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        self.runner = JobRunner(self)
        self.listing = MatchList()
        self._is_stale = True
        self.summary, self.this_step = plain.ElidedLabel("muted"), QCheckBox("Only this step")
        self.isolate = button("Isolate", finder.isolate_matches, "Draw only the matches", "compact")
        self.table = table = Table("Results", row_padding=4)
        table.setObjectName("pane")
        table.setStyleSheet("QTableView::item { padding: 0 3px }")
        table.setSelectionBehavior(Table.SelectionBehavior.SelectRows)
        self._show(self.listing)
        header = table.horizontalHeader()
        header.setDefaultAlignment(LEFT)
        header.setHighlightSections(False)
        # Where not all fit, the shapes tell more.
        header.moveSection(_NAMES.index("from"), _NAMES.index("shapes"))
        header.setSortIndicatorShown(True)
        header.setSortIndicator(_NAMES.index("appears"), Qt.SortOrder.AscendingOrder)
        top = row((self.summary, 1), self.this_step, self.isolate, margins=BAR_MARGINS, spacing=10)
        self.setLayout(column(top, table))
        self.setFocusProxy(table)
        self.runner.failed.connect(session.report)
        finder.results_changed.connect(self._refresh)
        session.step_changed.connect(self._follow_step)
        self.this_step.toggled.connect(self._refresh)
        header.sortIndicatorChanged.connect(self._refresh)
        self.table.clicked.connect(self._visit)
        self.table.activated.connect(self._visit)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._refresh()

    def _cell(self, index: int, place: int, role: int) -> object:
        match, name = self.listing.matches[index], _NAMES[place]
        if role == Role.DisplayRole:
            return elide(COLUMNS[name].text(match), 300)
        if role == Role.ToolTipRole:
            types = [*match.operand_types[:8], "→", *match.result_types[:8]]
            return plain.tooltip(
                "\n".join(filter(None, types)) if name == "shapes" else COLUMNS[name].text(match)
            )
        if role == Role.TextAlignmentRole and COLUMNS[name].is_number:
            return RIGHT
        if role == Role.ForegroundRole:
            theme = self._session.theme
            colors = {"made": theme.added, "changed": theme.modified, "erased": theme.erased}
            event = match.began if name == "appears" else match.ended if name == "goes" else None
            is_here = _matches_at(match, self._session.step)
            return QColor(colors.get(event or "", theme.text if is_here else theme.muted))
        return None

    def _follow_step(self) -> None:
        if self.this_step.isChecked():
            self._refresh()
        else:
            self.table.viewport().update()

    def _refresh(self) -> None:
        results, trace = self._finder.results, self._session.trace
        self._is_stale = results is not None and not self.isVisible()
        if results is None or self._is_stale:
            self.runner.abandon()
            self._show(MatchList(summary=self._finder.error or HINT))
            return
        step = self._session.step if self.this_step.isChecked() else None
        known = self.listing if self.listing.of == (results, step) else None
        header = self.table.horizontalHeader()
        name = _NAMES[header.sortIndicatorSection()]
        reverse = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

        def work(job: Job) -> MatchList:
            if known:
                return known._replace(matches=sorted_matches(known.matches, name, reverse))
            matches: list[Match] = []
            for match in described(trace, job.checking(results.found), step):
                matches.append(match)
                if len(matches) == FIRST_ROWS:
                    job.report("Listing the matches")
                    text = f"Only the first {FIRST_ROWS} so far, unsorted"
                    job.show_early(MatchList(matches[:], filled_columns(matches), text))
            text = ". ".join(filter(None, (summary(trace, results, step), lineage_caveat(trace))))
            return MatchList(
                sorted_matches(matches, name, reverse), filled_columns(matches), text, (results, step)
            )

        self.runner.start(work, self._show, on_early=self._show)

    def _show(self, listing: MatchList) -> None:
        table, self.listing = self.table, listing
        table.show_cells(len(listing.matches), len(COLUMNS), self._cell, _title)
        self.summary.show_line(listing.summary)
        self.isolate.setEnabled(bool(listing.matches))
        widths = {}
        for place, (name, each) in enumerate(COLUMNS.items()):
            table.setColumnHidden(place, name not in listing.columns)
            texts = [each.text(match) for match in listing.matches[:FIRST_ROWS]]
            widths[name] = (
                max(map(self.fontMetrics().horizontalAdvance, [f"{each.title} ▾", *texts])) + PADDING
            )
            table.setColumnWidth(place, min(widths[name], WIDEST_COLUMNS.get(name, WIDEST_COLUMN)))
        others = (table.columnWidth(_NAMES.index(name)) for name in _NAMES if name not in ("shapes", "goes"))
        room = table.width() - table.verticalScrollBar().sizeHint().width() - sum(others)
        shapes, goes = _NAMES.index("shapes"), _NAMES.index("goes")
        kept = min(table.columnWidth(goes), NARROWEST_GOES)
        table.setColumnWidth(shapes, min(widths["shapes"], max(room - kept, WIDEST_COLUMN)))
        table.setColumnWidth(goes, min(widths["goes"], max(room - table.columnWidth(shapes), kept)))

    def _visit(self, index: QModelIndex) -> None:
        """A cell that names a step goes there. Any other stays at this step, if the op matches here."""
        session, match, name = self._session, self.listing.matches[index.row()], _NAMES[index.column()]
        if name == "goes" and match.ended:
            session.go_to(match.last_step + 1)
        elif name == "steps" and match.steps:
            session.go_to(next((each for each in match.steps if each > session.step), match.steps[0]))
        elif name in ("appears", "from") or not _matches_at(match, session.step):
            session.go_to(match.first_step)
        session.select(match.id)


def _title(place: int, orientation: Qt.Orientation) -> str | None:
    return COLUMNS[_NAMES[place]].title if orientation == Qt.Orientation.Horizontal else None


def _matches_at(match: Match, step: int) -> bool:
    return any(first <= step <= last for first, last in match.spans)
