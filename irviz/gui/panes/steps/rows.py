"""How one row of the step list looks and reads."""

from typing import NamedTuple

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from irviz.analysis.run_outcome import stopped_at_limit
from irviz.drawing.palette import INEXACT_MARK
from irviz.drawing.theme import Theme
from irviz.gui import style
from irviz.gui.state.run_notices import severity_of
from irviz.gui.state.session import Session
from irviz.text.wording import counted, elide
from irviz.trace import Finding, Trace
from irviz.trace.step_tree import PassRow, Row, ancestors
from irviz.trace.step_words import qualifiers, row_words, step_name, subject
from irviz.trace.steps import StepSummary
from irviz.trace.trace import tally

ARROW, INDENT, GAP = 14, 10, 5
"""In pixels."""
DEEPEST = 2
"""Passes nested further are indented no more, or their rows would have no room for words."""
LONGEST = 200
"""Characters. Measuring a longer text would be slow, and it would not fit."""
WIDE_ROW = 280
"""From this many pixels on, a row has its counts of ops beside both the pattern and the op."""
SHORTEST_NAME = 44
"""In a narrow row the op and its value come first. A pattern with fewer pixels than this is left out."""
_ONE_LINE = int(Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine)
_LEFT, _RIGHT = _ONE_LINE | int(Qt.AlignmentFlag.AlignLeft), _ONE_LINE | int(Qt.AlignmentFlag.AlignRight)


class PlacedRow(NamedTuple):
    """A row in its place in the list."""

    row: Row
    parents: tuple[Row, ...]
    unfolded: bool

    @property
    def indent(self) -> int:
        top = (*self.parents, self.row)[0]
        depth = min(top.depth, DEEPEST) if isinstance(top, PassRow) else 0
        return INDENT * (depth + sum(each.kind != "pass" for each in self.parents))


def finding_color(theme: Theme, finding: Finding) -> str:
    return style.severity_color(theme, severity_of(finding))


def shorten_pass(name: str, metrics: QFontMetrics, width: float) -> str:
    """A pass's first words, such as `iree-codegen-`, tell least, so they are the first to go."""
    name = name[:LONGEST]
    words = name.split("-")
    for dropped in range(1, min(3, len(words) - 1)):
        if metrics.horizontalAdvance(name) > width:
            name = "…" + "-".join(words[dropped:])
    return name


def describe_row(trace: Trace, findings: list[Finding], row: Row) -> str:
    if row.kind == "input":
        return "The input, before any step"
    if row.kind == "bundle":
        headings = [each for each in row.children if isinstance(each, PassRow)]
        names = dict.fromkeys(trace.passes[each.run].name for each in headings)
        return f"{sum(each.runs for each in headings):,} pass runs made no steps: {', '.join(names)}"
    if isinstance(row, PassRow) and (row.children or not row.count):
        run = trace.passes[row.run]
        target = f", {row.runs:,} runs" if row.runs > 1 else run.target and f" on {run.target}"
        around = " › ".join(reversed([trace.passes[each].name for each in ancestors(trace.passes, row.run)]))
        return f"{run.name}{target}: {counted(row.count, 'step')}" + (around and f"\nInside {around}")
    step = trace.steps.summary(row.first)
    if row.kind == "run":
        return f"{step.name}, {len(row.children):,} times from step {row.first:,} to step {row.last:,}"
    caption = " ".join(filter(None, [step.caption, subject(trace, step)[1]]))
    lines = [f"Step {step.number}: {caption}  {tally(step.counts)}"]
    if row.children:
        lines.append(f"It leaves {counted(len(row.children), 'dead op')}, which later steps remove.")
    if step.cause:
        lines.append(f"Step {step.cause:,} left this op dead.")
    lines += [sentence for _, sentence in qualifiers(step)]
    lines += [finding.message for finding in findings if finding.step == step.number]
    return "\n".join(lines)


class RowPainter:
    """Paints a row from both ends: `_room` is what is left between them."""

    def __init__(self, painter: QPainter, session: Session, rect: QRect) -> None:
        self._painter, self._theme = painter, session.theme
        self._trace, self._is_growing = session.trace, session.growing
        self._plain, self._bold = painter.font(), painter.font()
        self._bold.setWeight(QFont.Weight.DemiBold)
        self._metrics = painter.fontMetrics()
        self._room = rect.adjusted(GAP, 0, -GAP, 0)

    def paint(self, line: PlacedRow, finding: Finding | None) -> None:
        row, theme = line.row, self._theme
        self._room.adjust(line.indent, 0, 0, 0)
        if row.children:
            arrow = QRect(QPoint(self._room.left() - 1, self._room.center().y() - 6), style.ARROW_SIZE)
            style.icon("down" if line.unfolded else "next").paint(self._painter, arrow)
        self._room.adjust(ARROW, 0, 0, 0)
        if finding:
            self._right(finding.kind, finding_color(theme, finding), bold=True)
        if row.kind == "input":
            self._left("Input", theme.text, bold=True)
        elif isinstance(row, PassRow):
            self._heading(row)
        elif row.kind == "step":
            self._step(line)
        else:
            self._group(row)

    def _group(self, row: Row) -> None:
        """A bundle of passes, or a run of one pattern."""
        theme, (name, note, _) = self._theme, row_words(self._trace, row)
        step = self._trace.steps.summary(row.first) if row.kind == "run" else None
        self._right(note, theme.accent if step else theme.muted)
        if step:
            self._number(step)
        self._left(name, theme.text if step and step.kind != "dead" else theme.muted)

    def _heading(self, heading: PassRow) -> None:
        theme, trace, has_steps = self._theme, self._trace, bool(heading.count)
        state = "running" if self._is_growing else "stopped" if trace.error or stopped_at_limit(trace) else ""
        name, note, target = row_words(trace, heading, state)
        metrics = QFontMetrics(self._bold) if has_steps else self._metrics
        if has_steps and not heading.children:  # the whole pass is one step
            self._number(step := trace.steps.summary(heading.last))
            shortest = metrics.horizontalAdvance(shorten_pass(name, metrics, 0))
            if shortest + self._width(tally(step.counts)) + GAP <= self._room.width():
                self._counts(step)
        else:
            self._right(note, {"running": theme.accent, "stopped": theme.erased}.get(note, theme.muted))
        name = shorten_pass(name, metrics, self._room.width())
        self._left(name, theme.text if has_steps else theme.muted, bold=has_steps)
        self._left(target, theme.muted)

    def _step(self, line: PlacedRow) -> None:
        theme, step = self._theme, self._trace.steps.summary(line.row.first)
        op, value = subject(self._trace, step)
        # The row of a run names the pattern for all the steps under it.
        name = "" if op and line.parents[-1].kind == "run" else step_name(self._trace, step)
        color = theme.muted if step.kind == "dead" else theme.text
        self._number(step)
        if self._width(name, op, value) > self._room.width():
            op, value = op.partition(".")[2] or op, elide(value, 12)
        has_spare_room = not (name and op) or self._room.width() > WIDE_ROW
        if has_spare_room and self._width(name, op, value, tally(step.counts)) + GAP <= self._room.width():
            self._counts(step)
        for_name = self._room.width() - self._width(op, value)
        if step.kind != "pattern":  # `fold` and `dead` are short, and are all that tells them apart
            self._left(name, color)
        elif for_name >= SHORTEST_NAME:
            self._left(name, color, keeping=self._width(op, value))
        else:
            name = ""
        self._left(op, theme.muted if name else color, keeping=self._width(value))
        self._left(value, theme.muted)

    def _number(self, step: StepSummary) -> None:
        width = self._metrics.horizontalAdvance("0" * len(str(len(self._trace.steps))))
        column = QRect(self._room.left(), self._room.top(), width, self._room.height())
        self._draw(str(step.number), self._theme.muted, column, _RIGHT)
        self._room.adjust(width + 1, 0, 0, 0)
        mark = 0 if step.exact else self._draw(INEXACT_MARK, self._theme.modified, self._room, _LEFT) - 2
        self._room.adjust(mark + GAP, 0, 0, 0)

    def _counts(self, step: StepSummary) -> None:
        theme = self._theme
        marks = zip("+−~", step.counts, (theme.added, theme.erased, theme.modified), strict=False)
        for mark, count, color in reversed(list(marks)):
            self._right(f"{mark}{count}" if count else "", color)

    def _width(self, *texts: str) -> int:
        return sum(self._metrics.horizontalAdvance(text[:LONGEST]) + GAP for text in texts if text)

    def _left(self, text: str, color: str, *, bold: bool = False, keeping: int = 0) -> None:
        """`keeping` is the room to leave for what follows."""
        room = self._room.adjusted(0, 0, -keeping, 0)
        if text and (room.width() > 6 * GAP or self._width(text) - GAP <= room.width()):
            self._room.adjust(self._draw(text, color, room, _LEFT, bold) + GAP, 0, 0, 0)

    def _right(self, text: str, color: str, *, bold: bool = False) -> None:
        if text:
            self._room.adjust(0, 0, -self._draw(text, color, self._room, _RIGHT, bold) - GAP, 0)

    def _draw(self, text: str, color: str, rect: QRect, side: int, bold: bool = False) -> int:
        painter = self._painter
        painter.setFont(self._bold if bold else self._plain)
        painter.setPen(QColor(color))
        metrics, text = painter.fontMetrics(), text[:LONGEST]
        if metrics.horizontalAdvance(text) > rect.width():
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
        painter.drawText(rect, side, text)
        return metrics.horizontalAdvance(text)
