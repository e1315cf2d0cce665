"""The check's whole answer, with the steps that it couldn't judge."""

from collections import defaultdict
from html import escape

from irviz.gui.panes.inspector.pane import Inspector
from irviz.gui.panes.inspector.rich_text import RichText, muted, paged_lines, paragraphs, step_link
from irviz.gui.state.numbers import Numbers
from irviz.gui.state.session import Session
from irviz.text.wording import counted, elide

FEW_REASONS, FEW_STEPS = 6, 8


class NumbersText(RichText):
    def __init__(self, session: Session, numbers: Numbers, inspector: Inspector) -> None:
        super().__init__(session, "The check of the numbers")
        self._numbers = numbers
        inspector.add_text("Numbers", self, position=0)
        for signal in (numbers.checked, self.paged):
            signal.connect(self._refresh)

    def reveal(self) -> None:
        self.wanted.emit()

    def _refresh(self) -> None:
        if (report := self._numbers.report) is None:
            self.show_nothing()
            return
        lines = [escape(elide(each, 400)) for each in self._numbers.sentences]
        for name, words, entries in (
            ("unknown", "not judged", report.unknown),
            ("notes", "noted", report.notes),
        ):
            steps = defaultdict[str, list[int]](list)
            for entry in entries:
                steps[entry.reason].append(entry.step)
            rows = [_row(words, *each) for each in sorted(steps.items(), key=lambda each: -len(each[1]))]
            lines += paged_lines(name, rows, FEW_REASONS, self.pages(report), str)
        self.show_html(paragraphs(lines))


def _row(words: str, reason: str, steps: list[int]) -> str:
    links = [*map(step_link, steps[:FEW_STEPS]), *["…"] * (len(steps) > FEW_STEPS)]
    count = f"<b>{counted(len(steps), 'step')} {words}</b>"
    return f"{count} ({', '.join(links)}): {muted(elide(reason, 300))}"
