"""The panes that count: their common parts, the table of patterns, and the plot of op counts."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QShowEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from irviz.analysis.op_counts import OpCounts, op_counts
from irviz.analysis.passes import PassSummary
from irviz.analysis.statistics import PatternRecord, pattern_records, why_no_patterns
from irviz.drawing.palette import category_hue
from irviz.gui import plain
from irviz.gui.jobs import JobRunner
from irviz.gui.state.session import Session
from irviz.gui.widgets import LEFT, RIGHT, button, column, named, row

MOST_POINTS, MOST_DIALECTS = 400, 7
COUNTING = "Counting…"
NO_COUNTS = OpCounts([0], {}, {})
_LEGEND_WIDTH, _AXIS_WIDTH, _MARGIN = 170, 56, 10
_COLUMNS = ("Pattern", "Attempts", "Applied", "Rolled back", "Time (ms)", "First step")


class CountedPane(QWidget):
    """Counts in a job, and only while it is in sight."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.runner = session, JobRunner(self)
        self._is_stale = True
        self.runner.failed.connect(session.report)
        self.runner.changed.connect(self._catch_up)
        session.trace_changed.connect(self.start_over)
        session.trace_grew.connect(self._count_again)

    def count(self) -> None:
        raise NotImplementedError

    def clear(self) -> None:
        """Take away counts that are of something else than the next will be."""
        raise NotImplementedError

    def start_over(self) -> None:
        self.clear()
        self.runner.abandon()
        self._count_again()

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _count_again(self) -> None:
        self._is_stale = True
        self._catch_up()

    def _catch_up(self) -> None:
        if self._is_stale and self.isVisible() and not self.runner.busy:
            self._is_stale = False
            self.count()


class _LimitedPane(CountedPane):
    """It counts the whole run, or one run of a pass."""

    whole_run_wanted = Signal()

    def __init__(self, session: Session, body: QWidget) -> None:
        super().__init__(session)
        self.run: PassSummary | None = None
        self.limit = plain.ElidedLabel()
        self._strip = named(QFrame(), "", "notice")
        everything = button("All passes", self.whole_run_wanted.emit)
        self._strip.setLayout(row((self.limit, 1), everything, margins=(10, 2, 4, 2)))
        self._strip.hide()
        self.setLayout(column(self._strip, (body, 1)))
        self.setFocusProxy(body)

    def limit_to(self, run: PassSummary | None) -> None:
        if run != self.run:
            self.run = run
            self._strip.setVisible(bool(run))
            if run:
                steps = f"steps {run.first_step:,} to {run.last_step:,}" if run.first_step else "no steps"
                self.limit.show_line(f"Only {run.title}: {steps}")
            self.start_over()


class SortedRow(QTreeWidgetItem):
    """A name and some numbers. Each column sorts by its key."""

    def __init__(self, texts: Sequence[str], keys: Sequence[Any] = ()) -> None:
        super().__init__(list(texts))
        self.keys = keys
        for index in range(1, len(texts)):
            self.setTextAlignment(index, RIGHT)

    def __lt__(self, other: QTreeWidgetItem) -> bool:
        assert isinstance(other, SortedRow)
        index = self.treeWidget().sortColumn()
        return (self.keys[index], self.keys[1]) < (other.keys[index], other.keys[1])


class NumberTable(QTreeWidget):
    def __init__(self, name: str, titles: Sequence[str]) -> None:
        super().__init__()
        named(self, name, "pane")
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHeaderLabels(titles)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for index in range(1, len(titles)):
            self.headerItem().setTextAlignment(index, RIGHT)

    def allow_sorting(self, by: int, order: Qt.SortOrder) -> None:
        # Room for the sort arrow beside a title that is aligned right.
        self.setStyleSheet("QHeaderView::section, QTreeView::item { padding-right: 14px }")
        self.setSortingEnabled(True)
        self.sortByColumn(by, order)

    def show_rows(self, rows: Sequence[SortedRow], why_none: str) -> None:
        self.clear()
        self.addTopLevelItems(rows)
        if not rows:
            QTreeWidgetItem(self, [why_none]).setDisabled(True)


class _Row(SortedRow):
    def __init__(self, record: PatternRecord) -> None:
        numbers = (record.attempts, record.applied, record.rolled_back, record.seconds, record.first_step)
        time = "?" if record.seconds is None else f"{record.seconds * 1000:,.2f}"
        attempts = "?" if record.attempts is None else f"{record.attempts:,}"
        blank_if_none = [f"{each:,}" if each else "" for each in (record.rolled_back, record.first_step)]
        texts = (record.name, attempts, f"{record.applied:,}", blank_if_none[0], time, blank_if_none[1])
        super().__init__(texts, (record.name.lower(), *(each or 0 for each in numbers)))
        self.record = record
        self.setToolTip(0, plain.tooltip(record.name))


class PatternsPane(_LimitedPane):
    chosen = Signal(str)
    """The user wants this pattern's steps."""

    def __init__(self, session: Session) -> None:
        table = NumberTable("Patterns", _COLUMNS)
        super().__init__(session, table)
        self.table = table
        table.allow_sorting(_COLUMNS.index("Applied"), Qt.SortOrder.DescendingOrder)
        table.headerItem().setToolTip(_COLUMNS.index("Time (ms)"), "Measured while recording, which slows it")
        table.itemActivated.connect(self._activate)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        table.addAction("Show its definition", self._show_definition)
        self.clear()

    def clear(self) -> None:
        self.table.show_rows([], COUNTING)

    def count(self) -> None:
        trace, run = self.session.trace, self.run.index if self.run else None
        self.runner.start(lambda job: pattern_records(trace, job, pass_run=run), self._fill)

    def _fill(self, records: list[PatternRecord]) -> None:
        trace, reason = self.session.trace, ""
        if not records:
            reason = "This pass tried no pattern." if self.run and trace.attempts else why_no_patterns(trace)
        self.table.show_rows([_Row(record) for record in records], reason)

    def _show_definition(self) -> None:
        if isinstance(item := self.table.currentItem(), _Row):
            self.session.definition_wanted.emit(item.record.name, item.record.op, "")

    def _activate(self, item: QTreeWidgetItem) -> None:
        if isinstance(item, _Row) and item.record.first_step:
            self.chosen.emit(item.record.name)
            self.session.go_to(item.record.first_step)
        elif isinstance(item, _Row):
            self.session.say(f"{item.record.name} made no step")


class Plot(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setAccessibleName("Op counts by dialect")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.counts = NO_COUNTS
        self._session = session
        session.step_changed.connect(self.update)
        session.theme_changed.connect(self.update)

    def show_counts(self, counts: OpCounts) -> None:
        self.counts = counts
        self.update()

    @property
    def area(self) -> QRectF:
        below = self.fontMetrics().height() + _MARGIN / 2
        return QRectF(self.rect()).adjusted(_AXIS_WIDTH, _MARGIN, -_LEGEND_WIDTH, -below)

    def x_of(self, step: float) -> float:
        """The left edge of this step's column. All columns are equally wide."""
        first, last = self.counts.steps[0], self.counts.steps[-1]
        return self.area.left() + self.area.width() * (step - first) / (last + 1 - first)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, area = self._session.theme, self.area
        highest = max(map(sum, zip(*self.counts.dialects.values(), strict=True)), default=0)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.surface))
            if self.counts is NO_COUNTS:
                painter.setPen(QColor(theme.muted))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, COUNTING)
                return
            self._paint_bands(painter, max(1, highest))
            self._paint_axes(painter, highest)
            self._paint_legend(painter)
            x = max(area.left(), min(self.x_of(self._session.step + 0.5), area.right()))
            painter.setPen(QPen(QColor(theme.text), 2))
            painter.drawLine(QPointF(x, area.top() - 4), QPointF(x, area.bottom()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - self.area.left()) / max(1.0, self.area.width())
        if share <= 1 and self.counts is not NO_COUNTS:
            first, last = self.counts.steps[0], self.counts.steps[-1]
            self._session.go_to(min(first + int(max(0, share) * (last + 1 - first)), last))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _colors(self) -> list[QColor]:
        """Each dialect's colour in the graph, unless a larger one has taken it."""
        theme, taken = self._session.theme, list[str]()
        for name in self.counts.dialects:
            taken.append(next(hue for hue in (category_hue(theme, name), *theme.hues) if hue not in taken))
        return [QColor(theme.tint(hue, 0.7)) for hue in taken]

    def _paint_bands(self, painter: QPainter, highest: int) -> None:
        area, steps = self.area, self.counts.steps
        edges = [self.x_of(step) for step in (*steps, steps[-1] + 1)]
        tops = list(map(sum, zip(*self.counts.dialects.values(), strict=True)))
        painter.setPen(Qt.PenStyle.NoPen)
        # From the top band down, each painted over the ones above it.
        for series, color in reversed(list(zip(self.counts.dialects.values(), self._colors(), strict=True))):
            heights = [area.bottom() - area.height() * top / highest for top in tops]
            outline = [QPointF(x, y) for index, y in enumerate(heights) for x in edges[index : index + 2]]
            painter.setBrush(color)
            painter.drawPolygon(QPolygonF([area.bottomLeft(), *outline, area.bottomRight()]))
            tops = [top - count for top, count in zip(tops, series, strict=True)]

    def _paint_axes(self, painter: QPainter, highest: int) -> None:
        area, line = self.area, self.fontMetrics().height()
        painter.setPen(QColor(self._session.theme.muted))
        painter.drawLine(area.bottomLeft(), area.bottomRight())
        for count, y in ((highest, area.top()), (0, area.bottom())):
            painter.drawText(QRectF(0, y - line / 2, _AXIS_WIDTH - 6, line), RIGHT, f"{count:,}")
        under = QRectF(area.left(), area.bottom() + 2, area.width(), line)
        painter.drawText(under, LEFT, f"step {self.counts.steps[0]:,}" if self.counts.steps[0] else "input")
        if self.counts.steps[1:]:
            painter.drawText(under, RIGHT, f"step {self.counts.steps[-1]:,}")

    def _paint_legend(self, painter: QPainter) -> None:
        theme, metrics = self._session.theme, self.fontMetrics()
        first, last = self.counts.steps[0], self.counts.steps[-1]
        step = max(first, min(self._session.step, last))
        line = QRectF(self.area.right() + 14, 4, _LEGEND_WIDTH - 24, metrics.height())
        painter.setPen(QColor(theme.muted))
        painter.drawText(line, LEFT, f"Ops after step {step:,}" if step else "Ops in the input")
        painter.setPen(QColor(theme.text))
        for (name, series), color in reversed(
            list(zip(self.counts.every_step.items(), self._colors(), strict=True))
        ):
            line.translate(0, metrics.height())
            painter.fillRect(QRectF(line.left(), line.center().y() - 5, 10, 10), color)
            shown = metrics.elidedText(name, Qt.TextElideMode.ElideRight, int(line.width()) - 66)
            painter.drawText(line.adjusted(16, 0, 0, 0), LEFT, shown)
            painter.drawText(line, RIGHT, f"{series[step - first]:,}")


class OpCountsPane(_LimitedPane):
    def __init__(self, session: Session) -> None:
        plot = Plot(session)
        super().__init__(session, plot)
        self.plot = plot

    def clear(self) -> None:
        self.plot.show_counts(NO_COUNTS)

    def count(self) -> None:
        trace, span = self.session.trace, self.run.span if self.run else None
        self.runner.start(
            lambda job: op_counts(trace, MOST_POINTS, MOST_DIALECTS, job, span), self.plot.show_counts
        )
