"""Running again without a step or a pattern, and comparing the new run with the one before."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from irviz.analysis.compare.one_module import Comparison, compare
from irviz.analysis.compare.whole_file import Review
from irviz.engines.command_recording import Command
from irviz.gui.jobs import JobRunner
from irviz.gui.state.command_runs import CommandRuns
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.session import Notice, Session
from irviz.trace import Recipe, Trace

_NAMES = ("The earlier run", "This run")


class Reruns(QObject):
    results_wanted = Signal(object)
    """Work for a thread, which returns a Review."""

    def __init__(self, session: Session, pipeline_runs: PipelineRuns, runs: CommandRuns) -> None:
        super().__init__(session)
        self._session, self._pipeline_runs, self._runs = session, pipeline_runs, runs
        self.earlier: Trace | None = None
        """The recording of this module that the present one replaced."""
        self._latest: tuple[object, Trace] | None = None
        self._compare_when_done = False
        self._given_up = ""
        """Which skips of the earlier run this one lacks, since a comparison shows their effect too."""
        self.runner = JobRunner(self)
        self.runner.failed.connect(session.report)
        pipeline_runs.finished.connect(self._on_finished)
        session.trace_changed.connect(self._withdraw)

    @property
    def has_vetoes(self) -> bool:
        return bool(self._asked.disabled or self._asked.skipped)

    @property
    def _asked(self) -> Command | Recipe:
        return self._runs.command or self._session.recipe

    def skip_step(self) -> None:
        asked, step = self._asked, self._session.step
        if isinstance(asked, Command):
            # A run skips steps of one module only.
            key = self._runs.module_key
            earlier = asked.skipped if asked.module_key == key else ()
            again = replace(asked, skipped=(*earlier, step), module_key=key)
            self._run_and_compare(again, keeps_skips=bool(earlier))
        else:
            self._run_and_compare(replace(asked, skipped=(*asked.skipped, step)), keeps_skips=True)

    def disable_pattern(self) -> None:
        """Skipped steps are dropped, since they are numbered as in a run that has the pattern."""
        asked, name = self._asked, self._session.trace.step(self._session.step).name
        self._run_and_compare(replace(asked, disabled=(*asked.disabled, name), skipped=()), keeps_skips=False)

    def restore(self) -> None:
        self._run(replace(self._asked, disabled=(), skipped=()))

    def compare(self) -> None:
        if earlier := self.earlier:
            trace = self._session.trace
            self.runner.start(
                lambda job: compare(earlier, trace, job, names=_NAMES), self._tell, message="Comparing"
            )

    def _run_and_compare(self, asked: Command | Recipe, *, keeps_skips: bool) -> None:
        skips = "" if keeps_skips else ", ".join(self._skips())
        self._compare_when_done = True
        self._run(asked)
        self._given_up = skips and f"The earlier run also skipped {skips}; this one doesn't."

    def _run(self, asked: Command | Recipe) -> None:
        self._given_up = ""
        if isinstance(asked, Command):
            self._runs.again(asked)
        else:
            self._pipeline_runs.record(asked)

    def _withdraw(self) -> None:
        self.runner.abandon()
        self._session.notify("what if", None)

    def _on_finished(self) -> None:
        session = self._session
        module = self._runs.module_key if self._runs.command else session.module
        if self._latest and self._latest[1] is not session.trace:
            self.earlier = self._latest[1] if self._latest[0] == module else None
        self._latest = module, session.trace
        if self.has_vetoes:
            session.notify("what if", Notice(self._vetoes(), "note", (("Restore", self.restore),)))
        if self._compare_when_done:
            self._compare_when_done = False
            self.compare()

    def _skips(self) -> list[str]:
        asked, where = self._asked, ""
        if isinstance(asked, Command) and asked.module_key and asked.module_key != self._runs.module_key:
            where = f" of {asked.module_key[0]}"
        return [f"step {number:,}{where}" for number in asked.skipped]

    def _vetoes(self) -> str:
        left_out = [*self._asked.disabled, *self._skips()]
        return f"Without {', '.join(left_out)}." if left_out else ""

    def _tell(self, comparison: Comparison) -> None:
        session = self._session
        parting = min(comparison.parting[1] if comparison.parting else 0, len(session.trace.steps))
        offers = [
            (comparison.parting, ("Go there", lambda: session.go_to(parting))),
            (comparison.results.trace.steps, ("Compare results", lambda: self._open_results(comparison))),
            (self.has_vetoes, ("Restore", self.restore)),
        ]
        lines = comparison.summary()
        text = " ".join(filter(None, [self._vetoes(), self._given_up, lines[-1], *lines[:-1]]))
        session.notify("what if", Notice(text, "note", tuple(button for wanted, button in offers if wanted)))

    def _open_results(self, comparison: Comparison) -> None:
        review = Review(self._session.document.name, _NAMES, [(self._session.module + 1, comparison)])
        self.results_wanted.emit(lambda _: review)
