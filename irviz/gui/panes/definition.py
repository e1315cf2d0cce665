"""The compiler's own source: where a pattern or a fold is defined, or gave its reason."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QComboBox, QWidget

from irviz.analysis.source_locations import SourcePlace
from irviz.analysis.sources import Found, Place, sources_of
from irviz.analysis.sources.trees import read
from irviz.gui import plain
from irviz.gui.desktop import open_in_editor
from irviz.gui.dialogs.questions import ask_for_folder
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.printout import LONGEST_LINE, Highlighter, Printout
from irviz.gui.state.session import Session
from irviz.gui.widgets import (
    BAR_MARGINS,
    button,
    column,
    row,
)
from irviz.text.wording import elide

LINES_BEFORE, LINES_AFTER = 150, 450
_NUMBER_WIDTH = 6
_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*")|//.*|# .*')


class _Excerpt(NamedTuple):
    place: Place
    first_line: int
    text: str


class DefinitionPane(QWidget):
    revealed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._asked: tuple[str, str, str] | None = None
        self._excerpts: list[_Excerpt] = []
        self.note = plain.label(wrap=True)
        self.note.setContentsMargins(10, 2, 8, 4)
        self.runner = JobRunner(self)
        self.runner.failed.connect(lambda error: self._say(plain.sentence(error.message)))
        self.runner.cancelled.connect(lambda: self._say("The search was cancelled."))
        self.places = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.places.setAccessibleName("Place in the source")
        self.places.currentIndexChanged.connect(self._show_place)
        self.edit_button = button("Open in editor", self._edit)
        self.add_button = button("Add a source tree…", self._add_tree)
        self.code = Printout("Definition")
        self._colors = Highlighter(self.code, self._colored_spans)
        top = row(self.places, self.edit_button, None, self.add_button, margins=BAR_MARGINS, spacing=8)
        self.setLayout(column(top, self.note, (self.code, 1)))
        self.setFocusProxy(self.code)
        session.definition_wanted.connect(self._ask)
        session.theme_changed.connect(self._recolor)

    def _ask(self, pattern: str, op: str, reason: str) -> None:
        self._asked = pattern, op, reason
        trace, folders = self._session.trace, [*self._session.source_folders]
        self._show((Found(note="Looking in the source…"), []))
        self.revealed.emit()

        def look(job: Job) -> tuple[Found, list[_Excerpt]]:
            sources = sources_of(trace, folders, job)
            found = sources.nearest(pattern, op, reason) if pattern else sources.fold(op)
            return found, [*map(_excerpt, job.checking(found.places))]

        self.runner.start(look, self._show)

    def _show(self, answer: tuple[Found, list[_Excerpt]]) -> None:
        found, self._excerpts = answer
        self.places.clear()
        for index, place in enumerate(found.places):
            self.places.addItem(f"{_short(place.file)}:{place.line}")
            self.places.setItemData(index, plain.tooltip(str(place)), Qt.ItemDataRole.ToolTipRole)
        for widget in (self.places, self.edit_button):
            widget.setVisible(bool(found.places))
        self._say(found.note)

    def _say(self, note: str) -> None:
        self.note.setText(elide(note, 400))
        self.note.setVisible(bool(note))

    def _show_place(self, index: int) -> None:
        self.code.tint_lines({})
        self.code.setPlainText(self._excerpts[index].text if index >= 0 else "")
        if index >= 0:
            place, first_line, _ = self._excerpts[index]
            self.places.setToolTip(plain.tooltip(str(place)))
            block = self.code.document().findBlockByNumber(place.line - first_line)
            self.code.setTextCursor(QTextCursor(block))
            above = 5 if "notifyMatchFailure" in block.text() else 2  # a reason follows its condition
            self.code.verticalScrollBar().setValue(block.blockNumber() - above)
            self._mark_line()

    def _mark_line(self) -> None:
        if (index := self.places.currentIndex()) >= 0:
            theme, (place, first_line, _) = self._session.theme, self._excerpts[index]
            self.code.tint_lines({place.line - first_line: theme.tint(theme.accent, 0.15)})

    def _colored_spans(self, line: str) -> Iterator[tuple[int, int, str]]:
        theme = self._session.theme
        yield 0, _NUMBER_WIDTH, theme.edge
        for token in _TOKEN.finditer(line):
            yield token.start(), token.end(), theme.added if token["string"] else theme.muted

    def _recolor(self) -> None:
        self._colors.rehighlight()
        self._mark_line()

    def _edit(self) -> None:
        place = self._excerpts[self.places.currentIndex()].place
        open_in_editor(self._session, SourcePlace(Path(place.file), place.line, 1))

    def _add_tree(self) -> None:
        if folder := ask_for_folder(self, "Choose the compiler's source tree"):
            self._session.source_folders.append(folder)
            if self._asked:
                self._ask(*self._asked)


def _short(file: str) -> str:
    return str(Path(*Path(file).parts[-3:]))[-60:]


def _excerpt(place: Place) -> _Excerpt:
    first = max(1, place.line - LINES_BEFORE)
    lines = read(place.file).removesuffix("\n").split("\n")[first - 1 : place.line + LINES_AFTER]
    numbered = (
        f"{number:>{_NUMBER_WIDTH}}  {elide(' '.join(line.expandtabs().splitlines()), LONGEST_LINE)}"
        for number, line in enumerate(lines, first)
    )
    return _Excerpt(place, first, "\n".join(numbered))
