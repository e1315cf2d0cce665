"""The modules in which two runs differ, and for one of them why, with blame on the lines."""

from collections import Counter
from collections.abc import Iterator
from html import escape

from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QTextBrowser, QWidget

from irviz.analysis.compare.one_module import Comparison
from irviz.analysis.compare.whole_file import title
from irviz.gui import plain, style
from irviz.gui.state.review import Differences, ReviewDocument
from irviz.gui.state.session import Session
from irviz.gui.widgets import column, named
from irviz.text.wording import elide

MOST_LINES = 1000
LONGEST_LINE = 400


class DifferenceList(QWidget):
    """It stands in for the list of steps, since each module has only the one from result to result."""

    def __init__(self, session: Session, differences: Differences, document: ReviewDocument) -> None:
        super().__init__()
        self._session, self.modules = session, named(QListWidget(), "Modules that differ", "pane")
        self.modules.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.modules.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.modules.setSpacing(1)
        self.headline = plain.label(document.review.headline(), wrap=True)
        self.headline.setMargin(8)
        self.headline.setToolTip(plain.tooltip("\n".join(document.review.summary())))
        self.setLayout(column(self.headline, self.modules))
        uses = Counter(module.function for _, module in document.shown)
        for number, module in document.shown:
            name = f"@{module.function}" if module.function else f"module {number}"
            if module.function and uses[module.function] > 1:
                name += f" ({number})"
            mark = "✗ " if module.stops() else "" if module.only is None else "−+"[module.only] + " "
            tip = "\n".join([title(number, module), *module.stops(), module.outcome()])
            QListWidgetItem(mark + name, self.modules).setToolTip(plain.tooltip(tip))
        self.modules.currentRowChanged.connect(differences.show)
        session.trace_changed.connect(self._mark)

    def _mark(self) -> None:
        with QSignalBlocker(self.modules):
            self.modules.setCurrentRow(self._session.module)


class DifferencesPane(QTextBrowser):
    def __init__(self, session: Session, differences: Differences) -> None:
        super().__init__(openLinks=False)
        self._session, self._differences = session, differences
        named(self, "How the runs differ", "pane")
        self.anchorClicked.connect(self._follow)
        session.trace_changed.connect(self._fill)
        session.theme_changed.connect(self._fill)

    def _fill(self) -> None:
        if (module := self._differences.current) and (document := self._differences.document):
            heading = plain.sentence(title(*document.shown[self._session.module]))
            sentences = escape(" ".join([*module.stops(), *module.course(), *module.remarks()]))
            steps = (
                step or len(run.steps) for run, step in zip(module.runs, module.parting_steps, strict=True)
            )
            links = (
                f'<a href="step:{side}/{step}">Open {escape(module.names[side])} at step {step:,}</a>'
                for side, step in enumerate(steps)
                if module.only in (None, side)
            )
            summary = "<br>".join(map(escape, document.review.summary()))
            self.setHtml(
                f"<p><b>{escape(heading)}</b> {sentences} {' · '.join(links)}</p>"
                f'<table cellspacing="0">{"".join(self._rows(module))}</table>'
                f'<p style="color: {self._session.theme.muted}">{summary}</p>'
            )

    def _rows(self, module: Comparison) -> Iterator[str]:
        theme, font = self._session.theme, style.code_font().family()
        lines = [line for line in module.diff[2:] if line.text[0] in "+-"]
        for line in lines[:MOST_LINES]:
            color = theme.added if line.text[0] == "+" else theme.erased
            text = escape(elide(f"{line.text[0]} {line.text[1:].strip()}", LONGEST_LINE))
            blame = escape(module.blame_text(line))
            if line.blame and line.blame.step:
                blame = f'<a href="step:{line.blame.run}/{line.blame.step}">{blame}</a>'
            code = f'<a href="op:{line.op}" style="color: {color}; text-decoration: none">{text}</a>'
            yield f"""<tr><td width="62%" style="font-family: '{font}'">{code}</td>"""
            yield f'<td style="padding-left: 12px">{blame}</td></tr>'
        if lines[MOST_LINES:]:
            yield f"<tr><td>and {len(lines) - MOST_LINES:,} more lines, which IR text has</td></tr>"

    def _follow(self, link: QUrl) -> None:
        numbers = list(map(int, link.path().split("/")))
        if link.scheme() == "op":
            self._session.select(numbers[0])
        else:
            self._differences.open_run(*numbers)
