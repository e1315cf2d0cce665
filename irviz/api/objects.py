"""The API's traces and steps: thin, read-only views of irviz's own records."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import SupportsIndex, Unpack, overload

from irviz import trace as core
from irviz.analysis.check import RUN_SECONDS, CheckReport, check
from irviz.analysis.compare.one_module import ComparisonReport, compare
from irviz.analysis.find import Match, find
from irviz.analysis.lit.making_numbers_test import numbers_test
from irviz.analysis.passes import PassSummary, pass_summaries
from irviz.analysis.sources import Folders, Found, sources_of
from irviz.analysis.statistics import PatternRecord, pattern_records
from irviz.analysis.why.attempts import WhyReport, about_failure, why_report
from irviz.api import notebooks
from irviz.api.damage import explains_damage
from irviz.api.exports import ExportOptions, Subject
from irviz.api.graphs import Graph
from irviz.api.ops import step_number
from irviz.engines.custom_syntax import spell_out
from irviz.errors import IrvizError, UsageError, diagnostic
from irviz.evaluate.inputs import given_of
from irviz.export.choosing import function_id
from irviz.export.request import FilePath
from irviz.inputs.command_launch import CommandRun
from irviz.ir import Problem
from irviz.ir.symbols import function_name, function_named
from irviz.store import saving
from irviz.text.wording import counted
from irviz.trace.trace import module_name, tally


@explains_damage
class Step:
    """One rewrite. Its fields are those of `irviz steps --json`."""

    def __init__(self, subject: Subject, summary: core.StepSummary) -> None:
        self._subject, self._trace, self._summary = subject, subject.trace, summary
        self.number: int = summary.number
        """From 1, as the window and the command line count."""
        self.kind: str = summary.kind
        self.name: str = summary.name
        self.pass_name: str = self._trace.pass_name(summary)
        self.root: str | None = summary.root_name or None
        self.exact: bool = summary.exact
        """False where the recorder can't vouch that this was the live IR."""

    @property
    def inserted(self) -> list[str]:
        return self._trace.op_names(self._trace.step(self.number).changes.inserted, self.number)

    @property
    def erased(self) -> list[str]:
        return self._trace.op_names(self._trace.step(self.number).changes.erased, self.number)

    @property
    def modified(self) -> list[str]:
        return self._trace.op_names(self._trace.step(self.number).changes.modified, self.number)

    def definition(self, *, source: Folders = ()) -> Found:
        """Where its pattern or fold is defined. `source` names source trees, as `--source` does."""
        if self.kind not in ("pattern", "fold"):
            return Found(note="This step is neither a pattern's nor a fold.")
        sources, op = sources_of(self._trace, source), self._summary.root_name
        return sources.pattern(self.name, op) if self.kind == "pattern" else sources.fold(op)

    @property
    def before(self) -> Graph:
        return Graph(self._subject, self.number - 1)

    @property
    def after(self) -> Graph:
        return Graph(self._subject, self.number)

    def export(self, path: FilePath, **options: Unpack[ExportOptions]) -> None:
        """Draw it, in the format that the path's extension names."""
        self._subject.export(path, str(self.number), options)

    def _row(self) -> tuple[int, str, str, str]:
        return self.number, self.pass_name, self._summary.caption, tally(self._summary.counts) or "no change"

    def _repr_svg_(self) -> str:
        return notebooks.picture(*self._subject.figures(self._subject.request(str(self.number), {})))

    def __repr__(self) -> str:
        number, _, caption, changes = self._row()
        return f"<irviz.Step {number}: {caption} ({changes})>"


class Steps(tuple[Step, ...]):
    """A tuple of steps that shows only its ends when it is long."""

    @overload
    def __getitem__(self, index: SupportsIndex) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> "Steps": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Step | Steps":
        return Steps(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)

    def _repr_html_(self) -> str:
        rows = (step._row() if step else None for step in notebooks.ends(self))
        return notebooks.table(counted(len(self), "step"), ("step", "pass", "what", "ops"), rows)

    def __repr__(self) -> str:
        lines = (f"\n  {step or '…'}" for step in notebooks.ends(self))
        return f"<irviz.Steps: {counted(len(self), 'step')}{''.join(lines)}>"


@explains_damage
class Trace:
    """One module and what a compiler did to it. Get one from `irviz.open` or `irviz.record`."""

    def __init__(
        self,
        trace: core.Trace,
        module: tuple[int, int],
        file_problems: Sequence[Problem] = (),
        notes: Sequence[Problem] = (),
    ) -> None:
        """`file_problems` are saved with the trace. `notes` are about the call that made it."""
        self._trace, self._subject, self._file_problems = trace, Subject(trace, *module), file_problems
        self.module: int = module[0]
        """Which part of a split file this is, from 1."""
        self.module_count: int = module[1]
        self.name: str = module_name(trace)
        """Its main function, after the module's own name if it was recorded in a command."""
        self.command: tuple[str, ...] = trace.command
        self.backtrace: tuple[str, ...] = trace.backtrace
        """Where the compiler crashed, innermost frame first."""
        self.error: str | None = trace.error
        """Why the compiler did not finish, if it did not."""
        self.problems: list[str] = [
            diagnostic(each.severity, each.message, trace.source.file, each.line, each.column)
            for each in (*file_problems, *notes, *trace.problems)
        ]
        """Errors, warnings and notes, each as `file:line:column: severity: message`."""

    @cached_property
    def steps(self) -> Steps:
        """In order, so `steps[0].number` is 1."""
        return Steps(Step(self._subject, summary) for summary in self._trace.steps.summaries())

    def step(self, which: int | str) -> Step:
        """By its number, or as `NAME[:K]`: the K-th application of the pattern so named."""
        figures = self._subject.figures(self._subject.request(str(which), {}))
        if figures[1:] or not figures[0].last:
            raise UsageError(f"{which!r} is not one step; they are counted from 1", self._trace.source.file)
        return self.steps[figures[0].last - 1]

    def graph(self, step: int = 0, *, function: str | None = None) -> Graph:
        """The IR after this many steps: 0 is the input and -1 the result."""
        step, name = step_number(self._trace, step), function_name(function)
        top = function_named(self._trace.at(step), name)
        if name and not top:
            raise UsageError(f"there is no function @{name} at step {step}", self._trace.source.file)
        return Graph(self._subject, step, top.id if top else 0)

    def why(self, *, function: str | None = None, source: Folders = ()) -> WhyReport:
        """The patterns tried on the op that a pass failed on. `Op.why` tells of any other op."""
        if not (answers := about_failure(self._trace, self._function(function))):
            raise UsageError("no pass failed, so ask an op: graph.op(…).why()", self._trace.source.file)
        return why_report(answers, sources_of(self._trace, source))

    def patterns(self, *, function: str | None = None, source: Folders = ()) -> list[PatternRecord]:
        """Each pattern's attempts, successes and time. Those that applied most come first."""
        records = pattern_records(self._trace, function=self._function(function))
        sources = sources_of(self._trace, source)
        return [each.with_source(sources) for each in records]

    def passes(self, *, function: str | None = None) -> list[PassSummary]:
        """What each run of a pass did, in the order they began."""
        return pass_summaries(self._trace, function=self._function(function))

    def find(
        self, query: str, *, step: int | None = None, function: str | None = None, sort: str = "appears"
    ) -> list[Match]:
        """The ops that match at any step, or after `step`, each with when it appears and goes."""
        number = None if step is None else step_number(self._trace, step)
        return find(self._trace, query, step=number, function=self._function(function), sort=sort)

    def check(
        self,
        *,
        function: str | None = None,
        inputs: Mapping[str, object] | Sequence[object] = (),
        sizes: Sequence[int] = (),
        seed: int = 0,
        run_timeout: float = RUN_SECONDS,
        test: FilePath | None = None,
    ) -> CheckReport:
        """The first step that changes the numbers. If there is one, a lit test is written to `test`.

        `inputs` are arrays or numbers for the function's arguments, in order or by name.
        """
        given, name = given_of(inputs, sizes, seed), self._function(function)
        report = check(self._trace, function=name, given=given, seconds=run_timeout)
        if test and report.step:
            numbers_test(self._trace, report, Path(test).parent).write(Path(test))
        return report

    def compare(self, other: "Trace", *, function: str | None = None) -> ComparisonReport:
        """Where two runs part, and how their results differ."""
        return compare(self._trace, other._trace, function=self._function(function)).report(other.module)

    def export(
        self, path: FilePath, steps: Iterable[Step] | str | None = None, **options: Unpack[ExportOptions]
    ) -> list[Path]:
        """Draw these steps, or all: as one HTML page or GIF, else as numbered files. Returns the files.

        `steps` may be text, as `--step` takes it.
        """
        if steps is None or isinstance(steps, str):
            return self._subject.export(path, "all" if steps is None else steps, options)
        chosen = list(steps)
        if any(not isinstance(step, Step) or step._trace is not self._trace for step in chosen):
            raise UsageError("`steps` must come from this trace's `steps`, as in `trace.steps[2:5]`")
        if not chosen:
            raise UsageError("`steps` is empty, so there is nothing to export")
        return self._subject.export(path, ",".join(str(step.number) for step in chosen), options)

    def save(self, path: FilePath) -> None:
        """Write an `.irtrace` file, which opens anywhere without a compiler."""
        spell_out(self._trace)
        saving.save([self._trace.with_problems(self._file_problems)], path)

    def _function(self, name: str | None) -> str | None:
        """A misspelt name would otherwise give an empty answer."""
        return function_name(name) if function_id(self._trace, name) else None

    def _repr_html_(self) -> str:
        steps = self._trace.steps
        if not steps:
            return self.graph()._repr_html_() or notebooks.page(self._subject, [0])
        if steps.totals.most_ops > notebooks.MOST_OPS_OF_PAGE:
            return f"{self.steps._repr_html_()}<p>Too large to step through here. {notebooks.WHOLE_PAGE}</p>"
        return notebooks.page(self._subject, range(1, len(steps) + 1))

    def __repr__(self) -> str:
        stopped = f", stopped: {self.error}" if self.error else ""
        part = f", module {self.module} of {self.module_count}" * (self.module_count > 1)
        steps = counted(len(self._trace.steps), "step")
        return f"<irviz.Trace of {self._trace.source.file}{part}: {steps}{stopped}>"


class Recording:
    """One run of a command. Get one from `irviz.record_command`."""

    def __init__(self, run: CommandRun) -> None:
        self._run = run
        self.traces: Sequence[Trace] = tuple(
            Trace(trace, (number, len(run.traces))) for number, trace in enumerate(run.traces, 1)
        )
        """One for each top-level op that passes ran on."""
        self.status: int = run.status
        """The command's exit status, as a shell gives it."""
        self.stdout: bytes = run.stdout.data
        self.stderr: bytes = run.stderr.data
        self.problems: list[str] = [diagnostic(each.severity, each.message) for each in run.problems]
        """About the run as a whole. If there is no trace, the first says why."""

    def save(self, path: FilePath) -> None:
        """Write all the modules as one `.irtrace` file."""
        if not self.traces:
            raise IrvizError(f"there is nothing to save: {self._run.problems[0].message}")
        saving.save(self._run.traces, path)

    def __repr__(self) -> str:
        program = Path(self._run.launch.command.shown[0]).name
        return f"<irviz.Recording of {program}: {counted(len(self.traces), 'module')}, status {self.status}>"
