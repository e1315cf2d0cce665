"""What an op's results and operands hold on the chosen input: before, after, and their difference."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QTabBar, QWidget

from irviz.gui import plain
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.panes.inspector.descriptions import last_return
from irviz.gui.panes.inspector.elements import ElementsView
from irviz.gui.state.session import Session
from irviz.gui.widgets import (
    USUAL,
    column,
    named,
)
from irviz.ir import Module, Op
from irviz.tensors.constants.statistics import Statistics, statistics
from irviz.tensors.constants.values import Values
from irviz.text.wording import count_text, elide

if TYPE_CHECKING:
    from irviz.evaluate.trace_values import Computed, Valuation
    from irviz.evaluate.values import Array

MOST_CHOICES = 200
COMPUTING = "Computing…"


class Choice(NamedTuple):
    text: str
    id: int
    user: int = 0
    """If it is listed as an operand or as what a function returns, the op that takes it at `position`."""
    position: int = 0


class ValuePage(NamedTuple):
    title: str
    message: str
    values: Values | None = None
    summary: Statistics | None = None


class ValuesView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._pages: list[ValuePage] = []
        self._asked: object = None
        self._title = "After"
        """Of the tab that the user last chose."""
        self._choices: list[Choice] = []
        self._picked: Choice | None = None
        """Until the user picks a value, the first that differs is shown."""
        self.runner = JobRunner(self)
        self.runner.failed.connect(session.report)
        self.runner.changed.connect(self._show_delay)
        self.names, self.tabs = named(QComboBox(), "Value"), named(QTabBar(), "Side")
        self.tabs.setDrawBase(False)
        self.elements = ElementsView()
        self.names.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.comparison, self.message = plain.label("", wrap=True), plain.label("", "muted", wrap=True)
        parts = self.names, self.comparison, self.tabs, self.message, self.elements
        self.setLayout(column(*parts, spacing=USUAL))
        for part in parts:
            part.setMinimumWidth(1)
        self.names.activated.connect(self._pick)
        self.tabs.currentChanged.connect(self._choose_page)

    def refresh(self) -> bool:
        """Shows the selected op's values, or what the function returns. Returns whether there are any."""
        session = self._session
        found = session.view.values and (
            session.locate(session.selection) or session.locate(session.view.scope)
        )
        choices = _choices(*found) if found else []
        if choices != self._choices:
            self._choices, self._picked = choices, None
            self.names.clear()
            self.names.addItems([each.text for each in choices])
        self._compute()
        return bool(choices)

    def _pick(self, index: int) -> None:
        self._picked = self._choices[index]
        self._compute()

    def _compute(self) -> None:
        session, choices = self._session, [self._picked] if self._picked else self._choices
        valuation, span = session.view.values, session.span
        if (asked := (valuation, span, choices, session.theme)) == self._asked:
            return
        self._asked = asked
        self.runner.abandon()
        if valuation and choices:

            def work(job: Job) -> tuple[Choice, tuple[str, list[ValuePage]]]:
                job.report(COMPUTING)
                reporting = valuation.reporting_to(job)
                choice = next((each for each in choices if _differs(reporting, each, span)), choices[0])
                return choice, _pages(reporting, choice, span, job)

            self.runner.start(work, self._show_value)
        else:
            self._show(("", [ValuePage("", COMPUTING)]))

    def _show_delay(self) -> None:
        if self.runner.message:
            self._show(("", [ValuePage("", COMPUTING)]))

    def _show_value(self, answer: tuple[Choice, tuple[str, list[ValuePage]]]) -> None:
        self.names.setCurrentIndex(self._choices.index(answer[0]))
        self._show(answer[1])

    def _show(self, answer: tuple[str, list[ValuePage]]) -> None:
        comparison, self._pages = answer
        self.comparison.setText(comparison)
        self.comparison.setVisible(bool(comparison))
        titles = [page.title for page in self._pages]
        wanted = next(title for title in (self._title, "After", titles[0]) if title in titles)
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for title in titles:
                self.tabs.addTab(title)
            self.tabs.setCurrentIndex(titles.index(wanted))
        self.tabs.setVisible(len(titles) > 1)
        self._show_page()

    def _choose_page(self) -> None:
        self._title = self._pages[self.tabs.currentIndex()].title
        self._show_page()

    def _show_page(self) -> None:
        page = self._pages[self.tabs.currentIndex()]
        self.message.setText(page.message)
        self.elements.show_elements(page.values, page.summary, self._session.theme)


def _choices(module: Module, op: Op) -> list[Choice]:
    """A function offers what it returns, and its arguments."""
    roles = {"result": (0, [value.id for value in op.results]), "operand": (op.id, list(op.operands))}
    if op.symbol and op.regions and op.regions[0]:
        end = last_return(module, op)
        roles["result"] = (end.id, list(end.operands)) if end else (0, [])
        roles["argument"] = 0, [value.id for value in module.block(op.regions[0][0]).arguments]
    return [
        Choice(f"{elide(value.name, 40)}, {role} {number}", id, user, number)
        for role, (user, ids) in roles.items()
        for number, id in enumerate(ids[:MOST_CHOICES])
        if (value := module.find_value(id))
    ]


def _sides(valuation: "Valuation", choice: Choice, span: tuple[int, int]) -> list[int]:
    """The value before and after. An operand may have become another value that was there all along."""
    old, new = (valuation.trace.at(step).find_op(choice.user) for step in span)
    if old and new and len(old.operands) == len(new.operands):
        return [op.operands[choice.position] for op in (old, new)]
    return [valuation.counterpart(choice.id, span, side) for side in (0, 1)]


def _differs(valuation: "Valuation", choice: Choice, span: tuple[int, int]) -> bool:
    from irviz.evaluate.trace_values import changed_elements

    if span[0] == span[1]:
        return False
    old, new = (each.array for each in map(valuation.of, _sides(valuation, choice, span), span))
    changed = changed_elements(old, new) if old and new else None
    return changed is not None and bool(changed.any())


def _pages(
    valuation: "Valuation", choice: Choice, span: tuple[int, int], job: Job
) -> tuple[str, list[ValuePage]]:
    from irviz.evaluate.trace_values import compared

    if span[0] == span[1]:
        return "", [_page("", valuation, choice.id, span[0], job)[0]]
    (before, old), (after, new) = (
        _page(title, valuation, id, step, job)
        for title, id, step in zip(("Before", "After"), _sides(valuation, choice, span), span, strict=True)
    )
    pages = [page for page, value in ((before, old), (after, new)) if value]
    if not (old and new and old.array and new.array):
        return "" if old and new else f"It exists only {'before' if old else 'after'} the change.", pages
    sentence, difference = compared(old, new)
    if difference:
        message = "After minus before" + (_poison(difference) and ". It is poison where either is")
        pages.append(ValuePage("Difference", message + ".", *_elements(difference, job)))
    return plain.sentence(sentence), pages


def _page(
    title: str, valuation: "Valuation", id: int, step: int, job: Job
) -> tuple[ValuePage, "Computed | None"]:
    if not (value := valuation.trace.at(step).find_value(id)):
        return ValuePage(title, "It doesn't exist at this step."), None
    computed, name = valuation.of(id, step), elide(value.name, 40)
    if not (array := computed.array):
        return ValuePage(title, f"{name} has no value to show: {elide(computed.reason, 300)}."), computed
    label = "×".join(map(str, array.shape)) + " " * bool(array.shape) + array.element.name
    words = f"{name}: {label}" + f" ({computed.remark})" * bool(computed.remark)
    if whole := computed.as_one():
        return ValuePage(title, f"{words} = {whole}"), computed
    return ValuePage(title, words + _poison(array), *_elements(array, job)), computed


def _poison(array: "Array") -> str:
    count = int(np.count_nonzero(array.mask))
    return f", with {count_text(count)} poison" * bool(count)


def _elements(array: "Array", job: Job) -> tuple[Values, Statistics | None]:
    """The statistics leave poison out."""
    defined = Values.of_array(array.data[~array.mask], array.element)
    return Values.of_array(array.data, array.element, array.poison), statistics(defined, job)
