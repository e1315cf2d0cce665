"""Text in the code font: source, what a recorded command printed, or a crash's backtrace."""

import re
import shlex
import weakref
from collections.abc import Callable, Iterable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QSyntaxHighlighter, QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from irviz.gui import style
from irviz.gui.state.command_runs import ending
from irviz.inputs.command_launch import CommandRun, KeptOutput
from irviz.text.wording import counted, elide
from irviz.trace import Trace

LONGEST_LINE = 2000
_COLOR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class Printout(QPlainTextEdit):
    def __init__(self, name: str) -> None:
        super().__init__(readOnly=True)
        self.setObjectName("pane")
        self.setAccessibleName(name)
        self.setFont(style.code_font())
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )

    def tint_lines(self, tints: Mapping[int, str]) -> None:
        """Backgrounds, by the index of the line."""
        marks = []
        for index, tint in tints.items():
            mark = QTextEdit.ExtraSelection()
            mark.format.setBackground(QColor(tint))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            mark.cursor = QTextCursor(self.document().findBlockByNumber(index))
            if self.lineWrapMode() != QPlainTextEdit.LineWrapMode.NoWrap:
                # The last line has no next one, and may wrap too.
                for move in (QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveOperation.NextBlock):
                    mark.cursor.movePosition(move, QTextCursor.MoveMode.KeepAnchor)
            marks.append(mark)
        self.setExtraSelections(marks)

    def show_run(self, run: CommandRun | None) -> None:
        """Scrolled to the end, where the errors and the exit status are."""
        self.setPlainText(_transcript(run) if run else "")
        self.moveCursor(QTextCursor.MoveOperation.End)
        self.moveCursor(QTextCursor.MoveOperation.StartOfLine)

    def show_backtrace(self, trace: Trace) -> None:
        frames = [f"#{number:<2} {frame}" for number, frame in enumerate(trace.backtrace)]
        text = "\n".join(frames)
        if text != self.toPlainText():
            self.setPlainText(text)


class Highlighter(QSyntaxHighlighter):
    def __init__(self, text: Printout, spans: Callable[[str], Iterable[tuple[int, int, str]]]) -> None:
        """`spans` gives the start, end and colour of each stretch of a line that is not plain."""
        super().__init__(text.document())
        self._spans = weakref.WeakMethod(spans)  # a method of the pane that owns this

    def highlightBlock(self, text: str) -> None:
        spans = self._spans()
        for start, end, color in spans(text) if spans else ():
            self.setFormat(start, end - start, QColor(color))


def _transcript(run: CommandRun) -> str:
    parts = [f"$ {shlex.join(run.launch.command.words)}"]
    for title, output in (("Standard output", run.stdout), ("Standard error", run.stderr)):
        if output.data:
            parts.append(f"── {title} ──\n{_readable(output)}")
    silence = "" if run.stdout.data or run.stderr.data else "printed nothing, and "
    return "\n".join([*parts, f"── The command {silence}{ending(run)} ──"])


def _readable(output: KeptOutput) -> str:
    if b"\0" in output.data:
        return f"({counted(output.left_out + len(output.data), 'byte')}, not text)"
    lines = _COLOR.sub("", output.data.decode(errors="replace")).splitlines()
    start = [f"(the first {counted(output.left_out, 'byte')} are left out)"] * bool(output.left_out)
    return "\n".join([*start, *(elide(line, LONGEST_LINE) for line in lines)])
