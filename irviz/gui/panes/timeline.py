"""The timeline: a named band for each pass, the op count over it, and marks for findings and matches."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractSlider, QLineEdit, QSizePolicy, QToolTip

from irviz.gui import plain
from irviz.gui.panes.steps.rows import finding_color, shorten_pass
from irviz.gui.state.session import Session
from irviz.gui.state.step_index import StepIndex
from irviz.gui.widgets import blank_picture
from irviz.search.ops import Results
from irviz.text.wording import counted
from irviz.trace.step_tree import PassBand

MARGIN, PADDING = 8, 4
NARROWEST_NAMED = 30
FINDING_RADIUS = 4
MATCH_BAR, MATCH_TICK = 3, 11
"""In pixels."""
EVEN_SHARE = 0.25
"""So much of the width goes to the bands in equal parts, so that a pass of one step can be seen."""


class Timeline(QAbstractSlider):
    def __init__(self, session: Session, index: StepIndex) -> None:
        super().__init__()
        self.setOrientation(Qt.Orientation.Horizontal)
        self.setAccessibleName("Timeline")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setStyleSheet(f"font-size: {0.9 * self.font().pointSizeF():.1f}pt")
        self.bands: Sequence[PassBand] = ()
        self.marks: dict[int, Counter[str]] = {}
        """For each step, how many of a search's matches it made, changed and erased."""
        self._matched: Sequence[tuple[int, int]] = ()
        self._session, self._index = session, index
        self._edges = [0.0]
        """Where each band starts, then where the last one ends, as shares of the width."""
        self._background: QPixmap | None = None
        self._names: list[tuple[float, float, str]] = []
        """Of the bands that have room for one: where it starts and ends, and its text."""
        self._marker: object = None
        """What decides how the current step is drawn, to a quarter of a pixel."""
        self.actionTriggered.connect(lambda: session.go_to(self.sliderPosition()))
        session.step_changed.connect(self._follow_step)
        session.theme_changed.connect(self._refresh)
        session.findings_changed.connect(self._refresh)
        index.changed.connect(self._refresh)

    def sizeHint(self) -> QSize:
        return QSize(300, 2 * self.fontMetrics().height() + 10)

    def show_results(self, results: Results | None) -> None:
        self.marks, self._matched = (results.events, results.ranges) if results else ({}, ())
        self._refresh()

    def x_of(self, step: float) -> float:
        """Step n takes the room between `x_of(n - 1)` and `x_of(n)`."""
        share = 0.0
        if self.bands:
            index = self._band_of(step)
            band, (left, right) = self.bands[index], self._edges[index : index + 2]
            share = left + (right - left) * (step - band.first + 1) / (band.last - band.first + 1)
        return self._area.left() + self._area.width() * min(max(share, 0), 1)

    def step_at(self, x: float) -> int:
        share = (x - MARGIN) / max(1, self.width() - 2 * MARGIN)
        if share <= 0 or not self.bands:
            return 0
        index = min(bisect_right(self._edges, share), len(self.bands)) - 1
        band, (left, right) = self.bands[index], self._edges[index : index + 2]
        return min(
            band.first + int((share - left) / (right - left) * (band.last - band.first + 1)), band.last
        )

    def describe(self, step: int) -> str:
        trace, counts = self._session.trace, self._index.tree.op_counts
        lines = [f"{trace.pass_name(trace.steps.summary(step))}, step {step:,}" if step else "Input"]
        lines += [counted(count, "op") for count in counts[step : step + 1]]
        lines += [
            f"{counted(count, 'matching op')} {what}" for what, count in self.marks.get(step, {}).items()
        ]
        return "\n".join(lines + [each.message for each in self._session.findings if each.step == step])

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(
                event.globalPos(), plain.tooltip(self.describe(self._step_under(event.pos().x()))), self
            )
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if isinstance(typing := self.window().focusWidget(), QLineEdit):  # or it would take the next keys
            typing.clearFocus()
        self._session.go_to(self._step_under(event.position().x()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (step := self._step_under(event.position().x())) != self._session.step:
            self._session.go_to(step)

    def sliderChange(self, change: QAbstractSlider.SliderChange) -> None:
        """Qt's would paint it again for every new value."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._background = self._marker = None

    def paintEvent(self, event: QPaintEvent) -> None:
        session, area, accent = self._session, self._area, QColor(self._session.theme.accent)
        self._background = self._background or self._draw_background()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._background)
            if not self.bands:
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            left, right = map(self.x_of, session.span)
            painter.setOpacity(0.2)
            painter.fillRect(QRectF(left, area.top(), right - left, area.height()), accent)
            painter.setOpacity(1)
            # The line stays below the names.
            x, top = self.x_of(session.step), area.top() + self.fontMetrics().height()
            painter.fillRect(QRectF(x - 1, top, 2, area.bottom() - top), accent)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(accent)
            corners = ((-5, 2), (5, 2), (0, -5))
            painter.drawPolygon([QPointF(x + dx, area.bottom() + dy) for dx, dy in corners])
            label = self._draw_current_name(painter, x)
            painter.setPen(QColor(session.theme.text))
            for start, end, name in self._names:
                if not label or end <= label.left() or label.right() <= start:
                    painter.drawText(self._name_corner(start), name)

    @property
    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(MARGIN, 2, -MARGIN, -2)

    def _step_under(self, x: float) -> int:
        """The step under the pointer. A mark counts as its step, which may be narrower."""
        found = [each.step for each in self._session.findings]
        steps = range(self.step_at(x - FINDING_RADIUS), self.step_at(x + FINDING_RADIUS) + 1)
        found += filter(self.marks.__contains__, steps)
        nearest = min(found, key=lambda step: abs(self.x_of(step - 0.5) - x), default=0)
        return nearest if nearest and abs(self.x_of(nearest - 0.5) - x) <= FINDING_RADIUS else self.step_at(x)

    def _draw_background(self) -> QPixmap:
        theme, area = self._session.theme, self._area
        picture = blank_picture(self, self.size())
        frame = QPainterPath()
        frame.addRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(self.font())
            painter.fillPath(frame, QColor(theme.surface))
            painter.setClipPath(frame)
            self._draw_counts(painter)
            self._draw_bands(painter)
            self._draw_matches(painter)
            painter.setClipping(False)
            painter.strokePath(frame, QColor(theme.border))
            painter.setPen(QColor(theme.surface))
            findings = self._session.findings if self.bands else ()
            for x, finding in {round(self.x_of(each.step - 0.5)): each for each in findings}.items():
                painter.setBrush(QColor(finding_color(theme, finding)))
                painter.drawEllipse(QPointF(x, area.center().y() + 6), FINDING_RADIUS, FINDING_RADIUS)
        return picture

    def _draw_counts(self, painter: QPainter) -> None:
        """From the fewest ops to the most, not from zero: most passes change a small share of them."""
        theme, area, counts = self._session.theme, self._area, self._index.tree.op_counts
        if len(counts) < 2:
            return
        columns = range(int(area.left()), int(area.right()) + 1, 2)
        samples = [counts[self.step_at(x)] for x in columns]
        lowest, spread = min(samples), max(samples) - min(samples)
        bottom, rise = area.bottom() - 4, area.height() - 8
        line = [
            QPointF(x, bottom - rise * (count - lowest) / max(1, spread))
            for x, count in zip(columns, samples, strict=True)
        ]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.tint(theme.muted, 0.22)))
        painter.drawPolygon([area.bottomLeft(), *line, area.bottomRight()])

    def _draw_bands(self, painter: QPainter) -> None:
        theme, area = self._session.theme, self._area
        ticks, self._names = set(), []
        for band in self.bands:
            left, right = round(self.x_of(band.first - 1)), round(self.x_of(band.last))
            if right - left >= NARROWEST_NAMED:
                for x in (left, right):
                    painter.fillRect(QRectF(x, area.top(), 1, area.height()), QColor(theme.border))
                name = self._name(band, right - left)
                self._names.append((left, left + PADDING + self.fontMetrics().horizontalAdvance(name), name))
            elif left // PADDING not in ticks:
                ticks.add(left // PADDING)
                painter.fillRect(QRectF(left, area.top(), 1, 4), QColor(theme.border))

    def _draw_matches(self, painter: QPainter) -> None:
        """A bar under the steps after which some op matches, and a tick where one comes, changes or goes."""
        theme, bottom = self._session.theme, self._area.bottom()
        for first, last in self._matched if self.bands else ():
            left, right = self.x_of(max(0, first - 0.5)), self.x_of(last + 0.5)
            painter.fillRect(QRectF(left, bottom - MATCH_BAR, right - left, MATCH_BAR), QColor(theme.accent))
        colors = {"made": theme.added, "changed": theme.modified, "erased": theme.erased}
        ticks: dict[int, set[str]] = {}
        for step, events in self.marks.items():
            ticks.setdefault(round(self.x_of(step - 0.5)), set()).update(events)
        for x, kinds in ticks.items():
            height = MATCH_TICK / len(kinds)
            for place, kind in enumerate(each for each in colors if each in kinds):
                top = bottom - MATCH_BAR - MATCH_TICK + place * height
                painter.fillRect(QRectF(x - 1, top, 2, height), QColor(colors[kind]))

    def _draw_current_name(self, painter: QPainter, x: float) -> QRectF | None:
        """Where its band is too narrow to hold the name whole, it stands above the current step."""
        step, theme, area = self._session.step, self._session.theme, self._area
        band = self.bands[self._band_of(step)]
        width = self.x_of(band.last) - self.x_of(band.first - 1)
        name, metrics = self._name(band, max(width, area.width() / 2)), self.fontMetrics()
        if not step or name == self._name(band, width):
            return None
        label = QRectF(0, area.top(), metrics.horizontalAdvance(name) + 2 * PADDING + 2, metrics.height() + 2)
        label.moveLeft(min(max(x - label.width() / 2, area.left()), area.right() - label.width()))
        painter.setBrush(QColor(theme.tint(theme.accent, 0.2)))
        painter.drawRoundedRect(label, 4, 4)
        painter.setPen(QColor(theme.text))
        painter.drawText(self._name_corner(label.left()), name)
        return label

    def _name(self, band: PassBand, width: float) -> str:
        room = int(width) - 2 * PADDING
        name = shorten_pass(band.name, self.fontMetrics(), room).removeprefix("…")
        return self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, room)

    def _name_corner(self, left: float) -> QPointF:
        return QPointF(left + PADDING + 1, self._area.top() + self.fontMetrics().ascent() + 1)

    def _band_of(self, step: float) -> int:
        return min(bisect_left(self.bands, step, key=lambda band: band.last), len(self.bands) - 1)

    def _follow_step(self) -> None:
        """In a long trace, most steps move nothing by a visible amount."""
        session = self._session
        self.setMaximum(len(session.trace.steps))
        self.setValue(session.step)
        places = [round(4 * self.x_of(step)) for step in (*session.span, session.step)]
        if (marker := (places, self._band_of(session.step), bool(session.step))) != self._marker:
            self._marker = marker
            self.update()

    def _refresh(self) -> None:
        """Until the steps have been listed, they are one band with no name."""
        count = len(self._session.trace.steps)
        self.bands = self._index.tree.bands or [PassBand("", 1, count)] * bool(count)
        shares = ((band.last - band.first + 1) / self.bands[-1].last for band in self.bands)
        widths = ((1 - EVEN_SHARE) * share + EVEN_SHARE / len(self.bands) for share in shares)
        self._edges = list(accumulate(widths, initial=0.0))
        self._background = self._marker = None
        self._follow_step()
