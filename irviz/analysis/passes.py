"""What each run of a pass did, from the stretches that the store sums up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from irviz.analysis.function_scope import is_within, steps_in
from irviz.analysis.run_outcome import breakdown, stopped_at_limit, unfinished_run
from irviz.ir import traits
from irviz.progress import Progress
from irviz.tensors.arithmetic import arithmetic_text, may_compute, total
from irviz.trace import Trace
from irviz.trace.step_tree import ancestors
from irviz.trace.steps import OpGroup, Stretch
from irviz.trace.unshown import unshown_runs

TIME_NOTE = "Wall time on one thread, with nested passes and the recorder's hooks, less its reading of IR."
LONG_LIST = 50
"""Of more runs than this, only the `notable_runs` are listed unasked."""


@dataclass(frozen=True)
class PassSummary:
    """One run of a pass, with the runs that it started. docs/commands.md describes the fields."""

    index: int
    parent: int | None
    name: str
    target: str
    after_step: int
    first_step: int | None
    last_step: int | None
    steps: int
    seconds: float | None
    incomplete: str | None
    ops_before: int
    ops_after: int
    ops: dict[str, int]
    op_counts: dict[str, tuple[int, int]]
    patterns: dict[str, int]
    arithmetic_before: int
    arithmetic_after: int
    uncounted_before: int
    uncounted_after: int
    uncounted_changes: int
    allocations_before: int
    allocations_after: int
    copies_before: int
    copies_after: int

    @property
    def title(self) -> str:
        return f"{self.name} on {self.target}" if self.target else self.name

    @property
    def span(self) -> tuple[int, int]:
        """The steps whose results are its before and its after."""
        return (self.first_step or self.after_step + 1) - 1, self.last_step or self.after_step

    @property
    def is_idle(self) -> bool:
        """It is known to have changed nothing."""
        return not (self.first_step or self.incomplete)


class _Costs(NamedTuple):
    ops: int = 0
    arithmetic: int = 0
    uncounted: int = 0
    allocations: int = 0
    copies: int = 0


@dataclass
class _Run:
    before: _Costs | None = None
    first: int | None = None
    last: int | None = None
    steps: int = 0
    groups: Counter[OpGroup] = field(default_factory=Counter)
    patterns: Counter[str] = field(default_factory=Counter)
    counts_before: dict[str, int] = field(default_factory=dict)


def pass_summaries(
    trace: Trace, progress: Progress | None = None, function: str | None = None
) -> list[PassSummary]:
    """In the order they began. Counts are of the whole module, or of the function."""
    progress = progress or Progress()
    stretches = list(_stretches_in(trace, function) if function else trace.steps.stretches())
    passes = list(trace.passes)  # after the stretches, since the trace may be growing

    @cache
    def costs_of(group: OpGroup) -> _Costs:
        progress.check()
        name, module = group.name, trace.at(group.step)
        counted = total(module, [module.op(group.op)])[:2] if may_compute(name) else (0, 0)
        return _Costs(1, *counted, name in traits.ALLOCATION, name in traits.COPY)

    def with_changes(costs: _Costs, groups: dict[OpGroup, int]) -> _Costs:
        changes = ([each * change for each in costs_of(group)] for group, change in groups.items() if change)
        return _Costs(*map(sum, zip(costs, *changes, strict=True)))

    runs, begun = [_Run() for _ in passes], 0
    costs, counts = _Costs(), Counter[str]()
    for stretch in stretches:
        while begun < len(passes) and passes[begun].after_step < stretch.first:
            runs[begun].before, begun = costs, begun + 1
        for run in (runs[index] for index in _with_outer_runs(trace, stretch.pass_run)):
            if not run.steps:  # in a log, others may have made steps since it began
                run.before, run.first = costs, stretch.first
            run.last, run.steps = stretch.last, run.steps + stretch.last - stretch.first + 1
            run.groups.update(stretch.groups)
            run.patterns.update(stretch.patterns)
            for group in stretch.groups:
                run.counts_before.setdefault(group.name, counts[group.name])
        costs = with_changes(costs, stretch.groups)
        counts.update(_by_name(stretch.groups))

    incomplete, summaries = _incomplete_runs(trace), []
    for index, (run, (name, target, after_step, parent, nanoseconds, _)) in enumerate(
        zip(runs, passes, strict=True)
    ):
        before = run.before or costs
        after, ops = with_changes(before, run.groups), _by_name(run.groups)
        uncounted = [change for group, change in run.groups.items() if change and costs_of(group).uncounted]
        summaries.append(PassSummary(
            index, None if parent < 0 else parent, name, target, after_step,
            run.first, run.last, run.steps,
            None if nanoseconds is None else nanoseconds / 1e9, incomplete.get(index),
            before.ops, after.ops, ops,
            {op: (run.counts_before[op], run.counts_before[op] + change) for op, change in ops.items()},
            dict(run.patterns.most_common()), before.arithmetic, after.arithmetic,
            before.uncounted, after.uncounted, (sum(map(abs, uncounted)) + abs(sum(uncounted))) // 2,
            before.allocations, after.allocations, before.copies, after.copies,
        ))  # fmt: skip
    if function:
        targets = {trace.at(0).root.name, f"@{function}"}
        return [each for each in summaries if each.first_step or targets & {*each.target.split(" ", 1)}]
    return summaries


def _with_outer_runs(trace: Trace, run: int) -> list[int]:
    return [run, *ancestors(trace.passes, run)] if run >= 0 else []


def _by_name(groups: dict[OpGroup, int]) -> dict[str, int]:
    return summed({group.name: change} for group, change in groups.items())


def summed(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    """Without zeros, and the largest first."""
    sums = Counter[str]()
    for each in counts:
        for name, count in each.items():
            sums[name] += count
    return dict(sorted((each for each in sums.items() if each[1]), key=lambda each: (-abs(each[1]), each[0])))


def _stretches_in(trace: Trace, function: str) -> Iterator[Stretch]:
    """The store has no patterns by function, so this reads every step."""
    steps = {step.number: step for step in steps_in(trace, function)}
    is_inside = cache(lambda group: is_within(trace.at(group.step), group.op, function))
    for run, first, last, groups, _ in trace.steps.stretches():
        groups = {group: change for group, change in groups.items() if is_inside(group)}
        for step in filter(None, map(steps.get, range(first, last + 1))):
            yield Stretch(
                run, step.number, step.number, groups, {step.name: 1} if step.kind == "pattern" else {}
            )
            groups = {}
        if groups:  # the input's
            yield Stretch(run, first, last, groups, {})


def _incomplete_runs(trace: Trace) -> dict[int, str]:
    found = dict.fromkeys(unshown_runs(trace), "not shown in the log")
    finding, failed = breakdown(trace), unfinished_run(trace)
    if finding and finding.kind == "failed" and failed is not None:
        found |= dict.fromkeys(_with_outer_runs(trace, failed), "failed")
    elif trace.error or stopped_at_limit(trace):
        last = _with_outer_runs(trace, len(trace.passes) - 1)
        found |= {run: "did not finish" for run in last if trace.passes[run].nanoseconds is None}
    return found


def notable_runs(runs: Sequence[PassSummary]) -> list[PassSummary]:
    """Without those that changed nothing, and the adaptors that only ran other passes."""
    nested_steps = Counter[int | None]()
    for each in runs:
        nested_steps[each.parent] += each.steps
    return [
        each
        for each in runs
        if not (each.is_idle or (_is_adaptor(each) and each.steps == nested_steps[each.index]))
    ]


def _is_adaptor(run: PassSummary) -> bool:
    return run.name.lower().endswith("adaptor") and not run.incomplete


def nest(runs: Sequence[PassSummary], listed: Iterable[PassSummary]) -> dict[int | None, list[PassSummary]]:
    """The listed runs, each under the index of the nearest listed run around it, or else under None."""
    indexes, nearest = {each.index for each in listed}, dict[int | None, int | None]()
    nested: dict[int | None, list[PassSummary]] = {}
    for each in runs:
        above = nearest[each.index] = nearest.get(each.parent)
        if each.index in indexes:
            nearest[each.index] = each.index
            nested.setdefault(above, []).append(each)
    return nested


def short_target(run: PassSummary, above: PassSummary | None) -> str:
    """`@main`. Nothing if the run that it is listed under has said it, or if it is a module with no name."""
    if run.target in (traits.MODULE, above and above.target):
        return ""
    return run.target.partition(" ")[2] or run.target


def runs_by_name(summaries: Sequence[PassSummary]) -> list[list[PassSummary]]:
    """The slowest pass first. Adaptors are left out, and so is a run inside another of its name."""
    groups: dict[str, list[PassSummary]] = {}
    around: dict[int | None, frozenset[str]] = {}
    for each in summaries:
        outer = around.get(each.parent, frozenset())
        around[each.index] = outer | {each.name}
        if each.name not in outer and not _is_adaptor(each):
            groups.setdefault(each.name, []).append(each)
    return sorted(groups.values(), key=lambda runs: -(sum_of(runs).seconds or 0))


class Change(NamedTuple):
    """What some runs amount to, as a row of the table."""

    steps: int
    seconds: float | None
    ops: int
    arithmetic: int
    uncounted: int
    allocations: int
    copies: int

    @property
    def texts(self) -> tuple[str, ...]:
        """A zero is blank, so that what changed stands out."""
        time = "?" if self.seconds is None else f"{self.seconds * 1000:,.2f}"
        arithmetic = f"{'+' if self.arithmetic > 0 else '−'}{arithmetic_text(abs(self.arithmetic))}"
        return (
            f"{self.steps:,}" * bool(self.steps), time, signed(self.ops), arithmetic * bool(self.arithmetic),
            f"{self.uncounted:,}" * bool(self.uncounted), signed(self.allocations), signed(self.copies),
        )  # fmt: skip


def sum_of(runs: Sequence[PassSummary]) -> Change:
    times = [each.seconds for each in runs if each.seconds is not None]
    return Change(
        sum(each.steps for each in runs),
        sum(times) if len(times) == len(runs) else None,
        sum(each.ops_after - each.ops_before for each in runs),
        sum(each.arithmetic_after - each.arithmetic_before for each in runs),
        sum(each.uncounted_changes for each in runs),
        sum(each.allocations_after - each.allocations_before for each in runs),
        sum(each.copies_after - each.copies_before for each in runs),
    )


def signed(change: int) -> str:
    return f"{change:+,}".replace("-", "−") if change else ""


class Detail(NamedTuple):
    """A row of text. Several runs have a change, and no before or after."""

    before: str
    after: str
    change: str
    name: str


def total_details(runs: Sequence[PassSummary]) -> list[Detail]:
    """Those that are not zero throughout."""
    run, number, changes = runs[0], "{:,}".format, sum_of(runs).texts[2:]
    totals = (
        ("ops", number, run.ops_before, run.ops_after),
        ("arithmetic", arithmetic_text, run.arithmetic_before, run.arithmetic_after),
        ("ops with unknown arithmetic", number, run.uncounted_before, run.uncounted_after),
        ("allocations", number, run.allocations_before, run.allocations_after),
        ("copies", number, run.copies_before, run.copies_after),
    )
    details = []
    for (name, text, before, after), change in zip(totals, changes, strict=True):
        sides = (text(before), text(after)) if (before or after) and not runs[1:] else ("", "")
        details.append(Detail(*sides, f"{change} changed" if change[:1].isdecimal() else change, name))
    return [each for each in details if each.before or each.change]


def op_details(runs: Sequence[PassSummary]) -> list[Detail]:
    details = []
    for name, change in summed(each.ops for each in runs).items():
        before, after = ("", "") if runs[1:] else map("{:,}".format, runs[0].op_counts[name])
        details.append(Detail(before, after, signed(change), name))
    return details
