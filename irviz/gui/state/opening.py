"""Opening an input: reading it in a job, and going to where the command line says."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal

from irviz.analysis.compare.whole_file import Review
from irviz.analysis.op_lookup import ops_at_line
from irviz.errors import UsageError
from irviz.gui import plain
from irviz.gui.jobs import Job, JobRunner
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.place import LAST, Place, find_function, first_place
from irviz.gui.state.review import review_document
from irviz.gui.state.session import Notice, Session
from irviz.inputs.document import Document
from irviz.inputs.lines import holder_of
from irviz.inputs.opening import open_paths, open_text
from irviz.ir.symbols import largest_function
from irviz.trace import Recipe


class Reader(JobRunner):
    opened = Signal(object)
    """The Document. A log's comes before all its steps are read, and the reader stays busy with the rest."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.paths: list[str] = []
        """Empty when the input cannot be read a second time."""
        self._announced: Document | None = None

    def read_paths(self, paths: Sequence[str]) -> None:
        self.paths = list(paths) if all(Path(path).is_file() or Path(path).is_dir() for path in paths) else []

        def read(job: Job) -> Document:
            return open_paths(paths, job, lambda first: job.show_early(_prefetched(first)), in_child=True)

        self._read(read, Path(paths[0]).name)

    def read_text(self, text: str, name: str) -> None:
        self._read(lambda job: open_text(text, name, job, job.show_early, in_child=True), Path(name).name)

    def read_review(self, work: Callable[[Job], Review]) -> None:
        self.start(lambda job: review_document(work(job), job), self._announce, message="Comparing")

    def _read(self, work: Callable[[Job], Document], name: str) -> None:
        self.start(work, self._announce, on_early=self._announce, message=f"Reading {name}")

    def _announce(self, document: Document) -> None:
        if document is not self._announced:
            self._announced = document
            self.opened.emit(document)


@dataclass(frozen=True)
class Start:
    recipe: Recipe = field(default_factory=Recipe)
    module: int | None = None
    """From 1."""
    function: str = ""
    step: int | None = None
    view: Mapping[str, object] = field(default_factory=dict)
    """The fields of `View` that the command line sets."""
    sources: Sequence[str] = field(default=(), kw_only=True)
    versus_opt: str = field(default="", kw_only=True)
    """The compiler to compare with, once the input is open."""
    line: int | None = None
    """Of `FILE:LINE`. It stands for a module and a function, and for the op if one is written there."""

    def begin(self, session: Session, pipeline_runs: PipelineRuns) -> "Start":
        """For a module, function or step that does not exist, it warns and shows the nearest.

        Returns this start, with the module and the function in place of a line.
        """
        if self.line is not None:
            start = self._at_line(session, self.line).begin(session, pipeline_runs)
            ops = [op for op in ops_at_line(session.ir, self.line) if not op.symbol]
            if ops and self.step is None:
                session.select(ops[0].id)
            return start
        session.module = first = self._module(session)

        def on_complete() -> None:
            is_free = self.module is None and not self.function and session.module == first
            # The later modules of a log had not been read when the first was chosen.
            if is_free and (index := self._module(session)) != first:
                pipeline_runs.show_module(index, Place(self.step or 0))
            if len(session.trace.steps) < (self.step or 0) < LAST and not session.growing:
                _warn(session, f"There is no step {self.step}: the trace has {len(session.trace.steps)}.")

        pipeline_runs.finished.connect(on_complete, Qt.ConnectionType.SingleShotConnection)
        step = first_place(session.document.traces[first]).step if self.step is None else self.step
        pipeline_runs.open(session.document, Place(step, function=self.function))
        if not pipeline_runs.active and (self.recipe.pipeline or self.recipe.patterns):
            pipeline_runs.record(self.recipe, Place(self.step or 0, function=self.function))
        elif not pipeline_runs.active and self.recipe != Recipe():
            _warn(session, "This input comes with its steps, so the options on what to run had no effect.")
        if self.step is None and session.step and (asked := find_function(session.ir, self.function)):
            session.show_function(asked)
        session.change_view(**self.view)
        return self

    def _at_line(self, session: Session, line: int) -> "Start":
        try:
            module, function = holder_of(session.document, line)
        except UsageError as error:
            _warn(session, plain.sentence(error.message))
            return replace(self, line=None)
        if self.module not in (None, module):
            _warn(session, f"Line {line} is in module {module}, not in {self.module}.")
        return replace(self, line=None, module=module, function=self.function or function or "")

    def _module(self, session: Session) -> int:
        """Of the modules that fit the options, one that has steps or an error, if there is one."""
        traces = session.document.traces
        candidates = list(range(len(traces)))
        if self.module is not None and 1 <= self.module <= len(traces):
            candidates = [self.module - 1]
        elif self.module is not None:
            _warn(session, f"There is no module {self.module}: the file has {len(traces)}.")
        having = [index for index in candidates if find_function(traces[index].at(0), self.function)]
        if self.function and not having:
            _warn(session, f"There is no function @{self.function}.")
        candidates = having or candidates
        if traces[0].command:  # small helpers are often compiled before the user's kernel
            return max(candidates, key=lambda index: (bool(traces[index].error), len(traces[index].steps)))
        return next(
            (index for index in candidates if traces[index].steps or traces[index].error), candidates[0]
        )


def _warn(session: Session, text: str) -> None:
    session.notify("start", Notice(text, "warning"))


def _prefetched(document: Document) -> Document:
    """Fetch, off the GUI thread, what a new tab reads of a stored trace: its functions and its source."""
    trace = document.traces[0]
    _ = largest_function(trace.at(0)), trace.source.text
    return document
