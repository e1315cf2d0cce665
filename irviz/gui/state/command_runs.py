"""A tab's recorded command: running it again, and knowing whether the recording is saved."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from irviz.engines.builder_process import BuilderGone, build_in_child
from irviz.engines.command_recording import Command, ModuleKey, module_keys
from irviz.errors import IrvizError
from irviz.gui import plain
from irviz.gui.jobs import JobRunner
from irviz.gui.state import autosave
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.session import Notice, Session
from irviz.inputs.command_launch import CommandRun, Launch, run_command
from irviz.inputs.document import Document
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.store.reader import read_traces
from irviz.store.saving import save_unasked

KEPT_OUTPUT_BYTES = 200_000


def run_for_window(launch: Launch, progress: Progress) -> CommandRun:
    store = Store.for_recording()
    try:
        return build_in_child(partial(run_command, launch, kept_bytes=KEPT_OUTPUT_BYTES), store, progress)
    except BuilderGone as error:
        if traces := read_traces(store):
            error.message += f". Its steps so far are in {save_unasked(traces, launch.command.shown[0])}"
        raise


def document_of(run: CommandRun) -> Document:
    """Named after the program, or after the script that an interpreter is given."""
    program, *arguments = (Path(word).name for word in run.launch.command.shown)
    script = next((each for each in arguments if each.endswith((".py", ".sh"))), program)
    return Document(
        script if program.startswith(("python", "sh", "bash")) else program, "trace", run.traces, run=run
    )


def ending(run: CommandRun) -> str:
    return "was cancelled" if run.cancelled else f"exited with status {run.status}"


class CommandRuns(QObject):
    """Only a command that the user typed in this window has a `run`. That of an opened trace never runs."""

    changed = Signal()
    output_wanted = Signal()
    saving_wanted = Signal()

    def __init__(self, session: Session, pipeline_runs: PipelineRuns) -> None:
        super().__init__(session)
        self._session, self._pipeline_runs = session, pipeline_runs
        self.runner = JobRunner(self)
        self.runner.failed.connect(lambda error: self._keep_the_recording(error.message))
        self.runner.cancelled.connect(lambda: self._keep_the_recording("the command was cancelled"))
        self.run = session.document.run
        """The latest. If it recorded nothing, the tab still shows an earlier one's steps."""
        self.previous: Document | None = None
        """The recording that the present one replaced."""
        path = session.document.path
        self._draft = path if autosave.is_recording(path) else None
        self._tell()

    @property
    def command(self) -> Command | None:
        """What made the steps on show."""
        run = self._session.document.run
        return run.launch.command if run else None

    @property
    def module_key(self) -> ModuleKey:
        """The module on show, in terms that hold for another run."""
        return module_keys(self._session.document.traces)[self._session.module]

    @property
    def unsaved(self) -> bool:
        document = self._session.document
        return bool(self._draft or (document.run and not document.path))

    def again(self, command: Command | None = None) -> None:
        run = self._session.document.run
        assert run
        launch = replace(run.launch, command=command or run.launch.command)
        self.runner.start(lambda job: run_for_window(launch, job), self._take, message="Starting the command")

    def go_back(self) -> None:
        if self.previous:
            self._show(self.previous)

    def note_saved(self, document: Document, path: Path) -> None:
        if document.run:
            document.path = path
        if self._draft and path != self._draft:
            autosave.remove(self._draft)
        self._draft = None
        if document is self._session.document and "command" in self._session.notices:
            self._tell()
        self.changed.emit()

    def discard(self) -> None:
        if self._draft:
            autosave.remove(self._draft)
        self._draft, self._session.document.run = None, None

    def keep_draft(self) -> None:
        """For when irviz is ended, and can't ask."""
        if self.unsaved and not self._draft:
            with suppress(IrvizError):
                self._draft = save_unasked(self._session.document.traces, self._session.document.name)

    def _take(self, run: CommandRun) -> None:
        if run.traces:
            self._show(document_of(run))
        else:
            self.run = run
            self._keep_the_recording(run.problems[0].message)
            self.changed.emit()

    def _show(self, document: Document) -> None:
        self.previous, self.run = self._session.document, document.run
        if (key := self.module_key) in (keys := module_keys(document.traces)):
            self._session.module = keys.index(key)
        self._tell(document)
        self._pipeline_runs.open(document)
        self.changed.emit()

    def _keep_the_recording(self, reason: str) -> None:
        text = f"These are still the earlier run's steps: {reason.rstrip('.')}."
        self._session.notify("command", Notice(text, "warning", (("Output", self.output_wanted.emit),)))

    def _tell(self, document: Document | None = None) -> None:
        document = document or self._session.document
        if not (run := document.run):
            return
        warnings = [each.message for each in run.problems if each.severity != "note"]
        sentences = [f"The command {ending(run)}.", *map(plain.sentence, [] if run.cancelled else warnings)]
        buttons = [("Output", self.output_wanted.emit)]
        if self.previous:
            sentences.append("This recording replaced another.")
        if not document.path:
            buttons.append(("Save…", self.saving_wanted.emit))
        back = (("Bring that back", self.go_back),) * bool(self.previous)
        severity = "warning" if run.status or warnings else "note"
        self._session.notify("command", Notice(" ".join(sentences), severity, (*back, *buttons)))
