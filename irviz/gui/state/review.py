"""A tab that shows two runs' differences, a module at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from irviz.analysis.compare.one_module import Comparison
from irviz.analysis.compare.whole_file import Review, file_names, partners_of, review
from irviz.errors import UsageError
from irviz.gui.jobs import Job
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.place import Place
from irviz.gui.state.session import Notice, Session
from irviz.inputs.document import Document
from irviz.inputs.opening import open_paths
from irviz.ir.symbols import function_named
from irviz.trace import Source


@dataclass(eq=False)
class ReviewDocument(Document):
    """Its traces are the results of the modules that `shown` lists."""

    review: Review = field(kw_only=True)
    shown: list[tuple[int, Comparison]] = field(kw_only=True)


def review_document(review: Review, job: Job) -> ReviewDocument:
    """If nothing differs, it has the first module, since a tab must show one."""
    shown = review.listed or review.modules[:1]
    for number, module in shown:
        job.check()
        module.report(number)  # works out the diff here, off the GUI thread
    # With no source text, no pipeline can be run on a result and take its place.
    traces = [
        replace(module.results.trace, source=Source(review.name, "", module.line), problems=[])
        for _, module in shown
    ]
    return ReviewDocument(_title(review), "trace", traces, review=review, shown=shown)


def review_of_files(paths: Sequence[str], module: int | None, function: str, job: Job) -> Review:
    """`module` is counted in the second file, as `irviz compare` counts it."""
    first, second = (list(enumerate(open_paths([path], job, in_child=True).traces, 1)) for path in paths)
    if module is not None:
        if not 1 <= module <= len(second):
            raise UsageError(f"there is no module {module}: the file has {len(second)}", paths[1])
        partner = partners_of(*([trace for _, trace in side] for side in (first, second))).get(module - 1)
        first, second = [] if partner is None else [first[partner]], [second[module - 1]]
    if function:
        first, second = (
            [each for each in side if function_named(each[1].at(0), function)] for side in (first, second)
        )
        if not (first or second):
            raise UsageError(f"there is no function @{function}", paths[1])
    return review(first, second, file_names(paths[0], paths[1]), job, function or None)


def _title(review: Review) -> str:
    """A tab shows only what follows the last slash."""
    return " → ".join(name.replace("/", " ").strip() for name in review.names)


class Differences(QObject):
    review_wanted = Signal(object)
    """Work for a thread, which returns a Review."""
    run_wanted = Signal(object, int)
    """A document with one run's trace, and the step to show."""

    def __init__(self, session: Session, pipeline_runs: PipelineRuns) -> None:
        super().__init__(session)
        self._session, self._pipeline_runs = session, pipeline_runs
        self.document = session.document if isinstance(session.document, ReviewDocument) else None
        if self.document:
            session.change_view(sides=self.document.review.names)
            pipeline_runs.finished.connect(self._tell)

    @property
    def current(self) -> Comparison | None:
        return self.document.shown[self._session.module][1] if self.document else None

    def can_move(self, offset: int) -> bool:
        return self.document is not None and 0 <= self._session.module + offset < len(self.document.shown)

    def move(self, offset: int) -> None:
        self.show(self._session.module + offset)

    def show(self, index: int) -> None:
        self._pipeline_runs.show_module(index, Place(1))

    def open_run(self, side: int, step: int) -> None:
        if module := self.current:
            name = f"{Path(module.runs[side].source.file).name} in {module.names[side].replace('/', ' ')}"
            self.run_wanted.emit(Document(name, "trace", [module.runs[side]]), step)

    def _tell(self) -> None:
        if not (self.document and (module := self.current)):
            return
        review, session = self.document.review, self._session
        place = f"{session.module + 1:,} of {len(self.document.shown):,}: " * bool(self.document.shown[1:])
        subject = f"{place}{f'@{module.function}. ' if module.function else ''}"
        text = (
            subject + " ".join(module.stops() or [module.outcome()]) if review.listed else review.headline()
        )
        moves: list[tuple[str, Callable[[], object]]] = [
            ("Previous", lambda: self.move(-1)),
            ("Next difference", lambda: self.move(1)),
        ]
        buttons = tuple(each for each, offset in zip(moves, (-1, 1), strict=True) if self.can_move(offset))
        session.notify("outcome", Notice(text, "warning" if module.stops() else "note", buttons))
