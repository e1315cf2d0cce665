"""The check of the numbers, and the input whose values the graph shows."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from irviz.gui import plain
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.state.session import Notice, Session
from irviz.ir.symbols import functions

if TYPE_CHECKING:
    from irviz.analysis.check import CheckReport


class Numbers(QObject):
    """The evaluator is imported by the jobs, so that the window starts without it."""

    checked = Signal()
    """There is a new report, or no longer one."""
    details_wanted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.checker, self.chooser = JobRunner(self), JobRunner(self)
        self.report: CheckReport | None = None
        self.sentences: list[str] = []
        self.kind = ""
        """Of the input whose values are shown, as `--values` names it. Empty for none."""
        self.inputs: tuple[str, ...] = ()
        self.sizes: tuple[int, ...] = ()
        self.seed = 0
        self.function: str | None = None
        """The one that the inputs are for."""
        self._session = session
        self.checker.failed.connect(self._fail)
        self.chooser.failed.connect(self._fail_to_choose)
        self.checker.cancelled.connect(lambda: session.say("The check was cancelled, and has no answer"))
        session.trace_changed.connect(self._start_again)

    @property
    def has_witness(self) -> bool:
        return bool(self.report and self.report.witness)

    def check(self, make_test: Callable[[], object]) -> None:
        session, trace, function = self._session, self._session.trace, self.function
        options = self.inputs, self.sizes, self.seed

        def work(job: Job) -> tuple[Any, ...]:
            from irviz.analysis.check import check, finding, headline, summary
            from irviz.evaluate.inputs import read_given

            report = check(trace, job, function=function, given=read_given(*options))
            # The inspector lists the remarks itself, with links.
            details = summary(trace, replace(report, unknown=[], notes=[]))[1:]
            return report, finding(trace, report), [headline(trace, report), *details]

        def on_done(answer: tuple[Any, ...]) -> None:
            report, finding, sentences = answer
            self.report, self.sentences = report, sentences
            session.set_finding(finding)
            buttons: list[tuple[str, Callable[[], object]]] = [("Details", self.details_wanted.emit)]
            if finding:
                buttons.insert(0, (f"Step {finding.step:,}", self.show_difference))
                buttons += [("Make a test…", make_test)] * bool(trace.recipe)
            severity = {"differs": "error", "unknown": "warning", "same": "note"}[report.verdict]
            text = sentences[0] + f" Only @{function} was checked, as your inputs are for it." * bool(
                function
            )
            session.notify("numbers", Notice(text, severity, tuple(buttons)))
            self.checked.emit()
            if finding:
                self.show_difference()
            elif self.kind == "check":
                self.show_values("")

        session.notify("numbers", None)
        self.checker.start(work, on_done, message="Checking the numbers")

    def show_difference(self) -> None:
        if self.report and (step := self.report.step):
            first = self.report.first_step or step
            self._session.go_to(step, first - 1 if first < step else None)
            self.show_values("check")

    def give(self, function: str | None, inputs: tuple[str, ...], sizes: tuple[int, ...], seed: int) -> None:
        """They serve the next check, and the values from now on."""
        self.inputs, self.sizes, self.seed = inputs, sizes, seed
        self.function = function if inputs else None
        self.show_values("counting" if self.kind in ("", "check") else self.kind)

    def toggle_values(self) -> None:
        self.show_values("" if self.kind else "check" if self.has_witness else "counting")

    def show_values(self, kind: str) -> None:
        session, trace = self._session, self._session.trace
        witness = self.report.witness if self.report and kind == "check" else None
        options = self.inputs, self.sizes, self.seed, self.function

        def work(_: Job) -> object:
            from irviz.evaluate.trace_values import InputChoice, Valuation

            return Valuation.on(trace, InputChoice(kind, *options), witness)

        def on_done(values: object) -> None:
            self.kind = kind
            session.change_view(values=values)

        self.chooser.abandon()
        session.notify("inputs", None)
        if kind:
            self.chooser.start(work, on_done)
        else:
            on_done(None)

    def _fail_to_choose(self, error: Exception) -> None:
        """Values of the earlier input would pass for those of this one."""
        self.show_values("")
        self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._session.notify("inputs", Notice(plain.sentence(str(error)), "error"))

    def _start_again(self) -> None:
        self.checker.abandon()
        self.report = None
        if self.function and all(
            each.symbol != self.function for each in functions(self._session.trace.at(0))
        ):
            self.function, self.inputs = None, ()
        self._session.notify("numbers", None)
        self.checked.emit()
        self.show_values("" if self.kind == "check" else self.kind)
