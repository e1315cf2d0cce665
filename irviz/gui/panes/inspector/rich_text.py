"""Formatted text that is as tall as it needs to be, with links to ops, to steps and to more of a list."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from html import escape
from typing import TypeVar

from PySide6.QtCore import Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QTextBrowser

from irviz.gui import style
from irviz.gui.jobs import MESSAGE_MS, Job, JobRunner
from irviz.gui.state.session import Session
from irviz.gui.widgets import named
from irviz.ir import Op
from irviz.text.wording import elide

T = TypeVar("T")

Pages = Mapping[str, int]
"""By the name of each list that the user has opened: the index of its first item on show."""
Writer = Callable[[Pages, Job], str]
PAGE = 100
"""The most items of an opened list on show at once. Qt lays out all of a text, on the GUI thread."""
_COLORS = ("muted", "added", "erased", "modified")


class RichText(QTextBrowser):
    """Links to `op:ID` select that op, and links to `step:N` go there. Pass users' text through `code`."""

    filled = Signal(bool)
    """There is new text; False if it is empty."""
    paged = Signal()
    """The user has asked for more of a list."""
    wanted = Signal()
    """It should be brought into sight."""

    def __init__(self, session: Session, name: str) -> None:
        super().__init__()
        named(self, name, "pane")
        self.setOpenLinks(False)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(2)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.anchorClicked.connect(self._follow)
        self._session = session
        self._subject: object = None
        self._pages: Pages = {}
        self._html = ""
        self._write: Writer | None = None
        self._asked: object = None
        """What the text is of, or is about to be."""
        self._meanwhile = ""
        self._delay = QTimer(self, interval=MESSAGE_MS, singleShot=True)
        self._delay.timeout.connect(self._show_meanwhile)
        self.runner = JobRunner(self)
        self.runner.failed.connect(session.report)
        self.runner.failed.connect(self.show_nothing)
        session.trace_changed.connect(self._forget)
        session.theme_changed.connect(self._render)

    def pages(self, subject: object) -> Pages:
        """The lists that are open. They close when the text has another subject."""
        if subject != self._subject:
            self._subject, self._pages = subject, {}
        return self._pages

    def ask(self, subject: object, version: object, write: Writer, meanwhile: str = "") -> None:
        """Have a job write the text, unless it is already of this version of this subject.

        `meanwhile` is shown if that takes long.
        """
        if (subject, version) != self._asked:
            pages, self._asked, self._write = self.pages(subject), (subject, version), write
            self._meanwhile = meanwhile
            self._delay.start()
            self.runner.start(partial(write, pages), self.show_html)

    def stop(self) -> None:
        """Give up a text that is still being written, since the next step needs the time more."""
        if self.runner.busy:
            self.runner.abandon()
            self._asked = None

    def show_nothing(self) -> None:
        self._forget()
        self.show_html("")

    def show_html(self, html: str) -> None:
        """The classes `muted`, `added`, `erased` and `modified` take the theme's colours."""
        if html != self._html:
            self._html = html
            self._render()
            self.filled.emit(bool(html))

    def _forget(self) -> None:
        """The subject and the writer would keep their trace."""
        self.runner.abandon()
        self._asked = self._write = self._subject = None

    def _show_meanwhile(self) -> None:
        if self.runner.busy and self._meanwhile and not self._pages:
            self.show_html(self._meanwhile)

    def _render(self) -> None:
        theme = self._session.theme
        colors = "".join(f".{name} {{ color: {getattr(theme, name)} }}" for name in _COLORS)
        self.document().setDefaultStyleSheet(
            f"{colors} a {{ color: {theme.accent}; text-decoration: none }} p {{ margin: 0 0 3px 0 }}"
            f"td {{ padding: 0 6px 2px 0 }} code {{ font-family: '{style.code_font().family()}' }}"
        )
        self.setHtml(self._html)

    def _fit(self) -> None:
        self.setFixedHeight(int(self.document().size().height()) + 1)

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "op":
            self._session.select(int(url.path()))
        elif url.scheme() == "step":
            self._session.go_to(int(url.path()))
        elif url.scheme() == "function":
            self._session.show_function(int(url.path()))
        elif url.scheme() == "source":
            self._session.definition_wanted.emit(
                *(bytes.fromhex(each).decode() for each in url.path().split("-"))
            )
        elif url.scheme() == "more":
            name, _, start = url.path().rpartition("/")
            self._pages = {**self._pages, name: int(start)}
            self.paged.emit()
            if self._write:
                self.runner.start(partial(self._write, self._pages), self.show_html)


def code(text: str, length: int = 240) -> str:
    return f"<code>{escape(elide(text, length))}</code>"


def muted(text: str) -> str:
    return f'<span class="muted">{escape(text)}</span>'


def link(kind: str, target: object, html: str) -> str:
    return f'<a href="{kind}:{escape(str(target))}">{html}</a>'


def source_link(html: str, pattern: str, op: str, reason: str = "") -> str:
    """To where the pattern gave this reason, or is defined. With no pattern, to the op's fold."""
    # In hex, since QUrl rewrites percent escapes.
    return link(
        "source", "-".join(each.encode(errors="replace").hex() for each in (pattern, op, reason)), html
    )


def step_link(step: int, words: str = "") -> str:
    return link("step", step, f"{words}{step:,}")


def op_link(op: Op, kind: str = "op", target: object = None) -> str:
    """Its name as a link, by default to itself; and its value or its symbol."""
    name = op.results[0].name if op.results else f"@{op.symbol}" if op.symbol else ""
    return link(
        kind, target or op.id, code(op.name, 60)
    ) + f' <span class="muted">{code(name, 30)}</span>' * bool(name)


def line_of(op: Op) -> str:
    return muted(f" line {op.line:,}") if op.line else ""


def paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{line}</p>" for line in lines)


def title(text: str) -> str:
    return f'<p style="margin: 5px 0 1px 0">{muted(text)}</p>'


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is as narrow as it can be."""
    cells = (f'<td style="white-space: nowrap">{first}</td><td>{second}</td>' for first, second in rows)
    return f"<table>{''.join(f'<tr>{each}</tr>' for each in cells)}</table>"


def paged(
    name: str,
    items: Sequence[T],
    few: int,
    pages: Pages,
    row: Callable[[T], tuple[str, str]],
    last_few: int = 0,
) -> list[tuple[str, str]]:
    """Rows for the first `few` items and the `last_few`, or for the open page. The rest are behind links."""
    if name not in pages and len(items) > few + last_few + 1:
        more = link("more", f"{name}/0", f"and {len(items) - few - last_few:,} more")
        return [*map(row, items[:few]), ("", more), *map(row, items[len(items) - last_few :])]
    start = pages.get(name, 0)
    end = start + max(PAGE, few + last_few + 1)
    rows = [*map(row, items[start:end])]
    if start:
        rows.insert(0, ("", link("more", f"{name}/{max(0, start - PAGE)}", f"{start:,} before these")))
    if end < len(items):
        rows.append(("", link("more", f"{name}/{end}", f"and {len(items) - end:,} more")))
    return rows


def paged_lines(name: str, items: Sequence[T], few: int, pages: Pages, line: Callable[[T], str]) -> list[str]:
    """The same, for a list that is not a table."""
    return [html for _, html in paged(name, items, few, pages, lambda item: ("", line(item)))]
