"""Deciding what to run on a session's document, running it, and telling the user how it went."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from irviz.engines.builder_process import build_in_child
from irviz.engines.external.settings import Tool
from irviz.engines.pipeline_text import pass_names
from irviz.engines.recording import record
from irviz.errors import IrvizError
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.state.pipeline_text import describe
from irviz.gui.state.place import Place, first_place
from irviz.gui.state.session import Notice, Session
from irviz.inputs.document import Document, Suggestion
from irviz.inputs.recipes import choose_recipe
from irviz.ir import Problem
from irviz.store.database import Store
from irviz.trace import Recipe, Trace
from irviz.trace.recipe import DEFAULT_PIPELINE

RESTART_SECONDS = 0.15
"""Longer than a held key takes to repeat."""
MOST_COMPILERS = max(2, (os.cpu_count() or 1) // 2)
_compilers = threading.Semaphore(MOST_COMPILERS)
"""Shared by all tabs, since many files can be opened or changed at once."""


class PipelineRuns(QObject):
    finished = Signal()
    """The session's trace is complete: it was recorded just now, or earlier, or came with its steps."""

    def __init__(self, session: Session, reader: JobRunner, asked: Recipe) -> None:
        super().__init__(session)
        self.runner = JobRunner(self, RESTART_SECONDS)
        self.runner.failed.connect(self._on_failure)
        self.runner.cancelled.connect(lambda: session.set_growing(False))
        self.recordings: dict[int, Trace] = {}
        """By module, for the present document and recipe."""
        self.notes: list[Problem] = []
        """About the choice of recipe."""
        self.asked = asked
        """Where this has no pipeline, the file's RUN line decides."""
        self._max_steps = asked.max_steps
        """The user's own limit. That of a RUN line holds for its pipeline alone."""
        self.trusts_file = asked.trusted
        """As `--trust` says. Consent that is given in the window holds for one pipeline."""
        self._session, self._reader = session, reader
        reader.changed.connect(self._follow_the_log)
        self.active = session.document.kind == "mlir"
        """False while the steps on show are those that a log or a saved trace came with."""
        self._may_run = not session.trace.stored

    @property
    def can_record(self) -> bool:
        """A pipeline's steps would take the place of a command's, and be saved instead of them."""
        return bool(self._session.trace.source.text) and not self._session.trace.command

    @property
    def tool(self) -> Tool:
        """The user's choice. Never the tool that a saved trace names, which nobody has agreed to run."""
        return Tool(self.asked.tool, self.asked.tool_arguments, self.asked.llvm)

    def open(self, document: Document, place: Place | None = None) -> None:
        """Take this document, or this new version of it."""
        self._session.set_document(document)
        self._choose_recipe()
        self._show(place, at_once=place is not None)

    def record(self, recipe: Recipe, place: Place | None = None) -> None:
        """Record again with another recipe, keeping the user's place unless another is given."""
        session = self._session
        if not self._may_run:
            self._ask(f"This saved trace would run {describe(recipe)}.", recipe)
            return
        self.asked, self.active = recipe, True
        self._choose_recipe()
        session.notify("consent", None)
        self._show(place, at_once=False)

    def use_tool(self, tool: Tool) -> None:
        # A file's RUN line may mean something else to another tool, so it is consulted again.
        recipe = self.asked if self.active else self._session.recipe
        self.record(
            replace(recipe, tool=tool.command, tool_arguments=tool.arguments, llvm=tool.llvm, skipped=())
        )

    def use_suggestion(self, suggestion: Suggestion) -> None:
        written = (self.asked.tool and suggestion.as_written) or suggestion.recipe
        recipe = replace(self.with_pipeline(written.pipeline, written.patterns), from_file=True)
        if self._max_steps is None:
            recipe = replace(recipe, max_steps=written.max_steps)
        if suggestion.needs_consent and not recipe.trusted:
            question = f"Line {suggestion.line} was not run: {suggestion.note}. Run {describe(recipe)}?"
            self._ask(question, replace(recipe, trusted=True))
        else:
            self.record(recipe, Place())

    def ask_for_trust(self, reason: str) -> None:
        """The file's pipeline was stopped by its confinement."""
        recipe = self._session.recipe
        question = (
            f"{reason[0].upper()}{reason[1:]}. "
            f"Run {describe(recipe)} again, and let it use your files and start programs?"
        )
        self._ask(question, replace(recipe, trusted=True))

    def with_pipeline(self, pipeline: str, patterns: tuple[str, ...]) -> Recipe:
        """The present recipe, running something else. Skipped steps' numbers would mean nothing there."""
        recipe = self._session.recipe
        if (pipeline, patterns) == (recipe.pipeline, recipe.patterns):
            return recipe
        # To edit the file's pipeline is not to agree to the passes that are left of it.
        kept = pass_names(pipeline) & pass_names(recipe.pipeline) - {DEFAULT_PIPELINE}
        recipe = replace(recipe, from_file=recipe.from_file and bool(kept), trusted=self.trusts_file)
        return replace(recipe, pipeline=pipeline, patterns=patterns, skipped=(), max_steps=self._max_steps)

    def show_module(self, index: int, place: Place | None = None) -> None:
        if 0 <= index < len(self._session.document.traces):
            self._session.module = index
            self._show(place or first_place(self._session.document.traces[index]), at_once=True)

    def all_modules(
        self, only: Sequence[int] | None = None, other: Recipe | None = None
    ) -> Callable[[Job], list[Trace]]:
        """Work for a thread: each module's trace under this recipe or another, recorded if need be."""
        written, recordings = list(self._session.document.traces), {} if other else dict(self.recordings)
        indexes = range(len(written)) if only is None else only
        if not self.active:
            return lambda _: [written[index] for index in indexes]
        recipe, title = other or self._session.recipe, f"{other.tool}, module" if other else "Module"

        def record_the_rest(job: Job) -> list[Trace]:
            for index in indexes:
                if index not in recordings:
                    job.stage = f"{title} {index + 1:,} of {len(written):,}: "
                    recordings[index] = _record_in_turn(written[index], recipe, job)
                    job.check()  # a cancelled recording returns what it has
            job.stage = ""
            return [recordings[index] for index in indexes]

        return record_the_rest

    def _choose_recipe(self) -> None:
        session = self._session
        self.recordings = {}
        if not self.active:
            session.set_recipe(session.document.traces[session.module].recipe or self.asked)
            return
        recipe, self.notes = choose_recipe(session.document, self.asked)
        session.set_recipe(recipe)
        suggestions = session.document.suggestions
        session.notify("consent", None)
        is_settled = self.asked.pipeline or self.asked.patterns or self.asked.trusted
        if suggestions and suggestions[0].needs_consent and not is_settled:
            self.use_suggestion(suggestions[0])
        session.notify("fallback", None if recipe.from_file else self._fallback())

    def _fallback(self) -> Notice | None:
        """With no pipeline from the file, the last note says why the default runs."""
        if not self.notes:
            return None
        if "consent" in self._session.notices:
            return Notice(f"The steps shown are those of the default, “{DEFAULT_PIPELINE}”.")
        return Notice(f"Line {self.notes[-1].line}: {self.notes[-1].message}.", "warning")

    def _ask(self, question: str, recipe: Recipe) -> None:
        def go_ahead() -> None:
            self._may_run = True
            self.record(recipe, Place())

        self._session.notify("consent", Notice(question, "warning", (("Run it", go_ahead),)))

    def _show(self, place: Place | None, *, at_once: bool) -> None:
        """Show the module's recording, making it if need be. Until it starts, show the input `at_once`."""
        session, recipe = self._session, self._session.recipe
        written = session.document.traces[session.module]
        self.runner.abandon()
        session.notify("outcome", None)
        if not self.active or session.module in self.recordings:
            growing = self._reader.busy and not self.active
            session.show_trace(self.recordings.get(session.module, written), growing=growing, place=place)
            if not growing:
                self.finished.emit()
            return
        if at_once:
            session.show_trace(written, growing=True, place=place)
            place = None

        def on_start(trace: Trace) -> None:
            if trace is not session.trace:
                session.show_trace(trace, growing=True, place=place)

        def on_done(trace: Trace) -> None:
            on_start(trace)
            self.recordings[session.module] = trace
            session.set_growing(False)
            self.finished.emit()

        self.runner.start(
            lambda job: _record_in_turn(written, recipe, job, job.show_early),
            on_done,
            on_early=on_start,
            message="Starting the compiler",
        )

    def _follow_the_log(self) -> None:
        """A log's trace grows for as long as it is being read."""
        if self._session.growing and not (self.active or self._reader.busy):
            self._session.set_growing(False)
            self.finished.emit()

    def _on_failure(self, error: IrvizError) -> None:
        self._session.set_growing(False)
        self._session.notify("outcome", Notice(error.with_file, "error"))


def _record_in_turn(
    written: Trace, recipe: Recipe, job: Job, on_start: Callable[[Trace], None] | None = None
) -> Trace:
    while not _compilers.acquire(timeout=0.05):
        job.report("Waiting for other tabs' compilers")
    try:
        job.report("Starting the compiler")
        return build_in_child(
            partial(record, written, recipe, offering=False), Store.for_recording(), job, on_start
        )
    finally:
        _compilers.release()
