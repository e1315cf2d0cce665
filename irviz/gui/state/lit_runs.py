"""Running the file as a lit test, and going from a failure to its step."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from irviz.analysis.lit.lit_file import LitFile
from irviz.analysis.lit.offending import offending_op
from irviz.analysis.lit.report import Failure, TestReport
from irviz.analysis.lit.running import run_tests
from irviz.analysis.lit.updating import Update, update_checks
from irviz.engines.tool_offers import StandIn, stand_in
from irviz.errors import IrvizError
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.state.editing import Editing
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.place import Place
from irviz.gui.state.session import Notice, Session
from irviz.inputs.document import Document
from irviz.trace import Recipe

_TESTING = re.compile(r"(?:RUN|DEFINE):.*(?:(?i:filecheck)|-opt\b|irviz check\b)")
_HEAD = 100_000
"""RUN lines are looked for in so many characters, as this is done on the GUI thread."""


class LitRuns(QObject):
    changed = Signal()
    wanted = Signal()
    """The results should be brought into sight."""
    update_ready = Signal(object)

    def __init__(self, session: Session, pipeline_runs: PipelineRuns, editing: Editing) -> None:
        super().__init__(session)
        self.runner, self.updater = JobRunner(self), JobRunner(self)
        self.file: LitFile | None = None
        self.report: TestReport | None = None
        self.error = ""
        self.has_run_lines = False
        self._stand_in: StandIn | None = None
        self._session, self._pipeline_runs, self._editing = session, pipeline_runs, editing
        self._is_on = False
        """The user has run the test, so it runs again whenever the text or the compiler changes."""
        self._subject: tuple[Document, Recipe] | None = None
        self._visiting: tuple[int, Recipe, Failure] | None = None
        self.runner.failed.connect(lambda error: self._show(None, error.message))
        self.runner.cancelled.connect(lambda: self._show(None, "the test was cancelled"))
        self.updater.failed.connect(session.report)
        session.recipe_changed.connect(self._follow)
        pipeline_runs.finished.connect(self._arrive)

    def run(self) -> None:
        self._is_on = True
        self._start()
        self.wanted.emit()

    def visit(self, module: int, failure: Failure) -> None:
        """Record the module as the failure's RUN line runs it, and go to the offending op's step."""
        session, runs = self._session, self._pipeline_runs
        recipe = self.file.recipe(failure) if self.file else None
        place = Place(function=failure.function or "")
        self._visiting = (module - 1, recipe, failure) if recipe else None
        if recipe and recipe != session.recipe:
            session.module = module - 1
            runs.record(recipe, place)
        else:
            runs.show_module(module - 1, place)
        if not recipe:
            session.say(f"RUN line {failure.run_line} runs no pass, so there is no step to go to")

    def prepare_update(self, failures: list[Failure]) -> None:
        if not (self.file and (report := self.report)):
            return
        tested = self.file
        chosen = [
            replace(result, failures=[each for each in result.failures if each in failures])
            for result in report.modules
        ]

        def work(job: Job) -> Update:
            file = LitFile(tested.document, tested.compiler.asked, job)
            file.test_of, file.troubles = tested.test_of, tested.troubles
            return update_checks(file, replace(report, modules=chosen))

        self.updater.start(work, self.update_ready.emit, message="Updating the CHECK lines")

    def updated_text(self, update: Update) -> str | None:
        """None if the user has typed since, which the update would undo."""
        try:
            return update.applied_to(self._editing.text)
        except IrvizError as error:
            self._session.report(error)
            return None

    def _asked(self) -> Recipe:
        """The RUN lines say what runs. Only the compiler, and `--trust`, are the user's."""
        runs = self._pipeline_runs
        tool, arguments, llvm = runs.asked.tool, runs.asked.tool_arguments, runs.asked.llvm
        return Recipe("", (), tool, arguments, llvm, timeout=runs.asked.timeout, trusted=runs.trusts_file)

    def _follow(self) -> None:
        document, asked = self._session.document, self._asked()
        recipe = self._session.recipe
        standing = stand_in(document.text[:_HEAD], recipe) if recipe.pipeline or recipe.patterns else None
        if standing != self._stand_in:  # otherwise a dismissed notice would come back with each edit
            self._stand_in = standing
            self._session.notify("stand-in", standing and self._notice(standing))
        if self._subject == (document, asked):
            return
        self._subject = document, asked
        self.has_run_lines = bool(_TESTING.search(document.text, 0, _HEAD))
        self._show(None)
        if self._is_on:
            self._start()

    def _notice(self, standing: StandIn) -> Notice:
        use = self._pipeline_runs.use_tool
        buttons = [(f"Use {Path(each.command).name}", partial(use, each)) for each in standing.tools[:2]]
        text = f"The embedded compiler runs in place of line {standing.line}'s {standing.named}."
        return Notice(text, "note" if buttons else "quiet", tuple(buttons))

    def _start(self) -> None:
        document, asked = self._session.document, self._asked()

        def work(job: Job) -> tuple[LitFile, TestReport]:
            file = LitFile(document, asked, job)
            return file, run_tests(file)

        self.runner.start(work, self._show, message="Running the test")
        self._show(None)

    def _show(self, results: tuple[LitFile, TestReport] | None, error: str = "") -> None:
        self.updater.abandon()
        self.file, self.report = results or (None, None)
        self.error = error
        self.changed.emit()

    def _arrive(self) -> None:
        visiting, self._visiting, session = self._visiting, None, self._session
        if not visiting or visiting[:2] != (session.module, session.recipe):
            return
        found = offending_op(session.trace, failure := visiting[2])
        last = len(session.trace.steps)
        session.go_to(found[1] if found else min(failure.step or last, last))
        if found:
            session.select(found[0].id)
            if not found[1]:
                session.say(f"No step changed this {found[0].name}. Y says which patterns were tried on it")
        elif failure.kind == "check":
            session.say("No op of the recording stands for that line, so this is the last step")
