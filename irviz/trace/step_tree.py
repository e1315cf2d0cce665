"""The steps as a tree: passes, runs of one pattern, rewrites, and the dead ops that each rewrite leaves."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from msgspec import Struct

from irviz.progress import Progress
from irviz.trace.steps import PassRun, StepSummary
from irviz.trace.trace import Trace
from irviz.trace.unshown import unshown_runs

Key = tuple[int, ...]
StepTest = Callable[[Trace, StepSummary], bool]

SHORTEST_RUN = 3
"""So many consecutive steps of one pattern share a row."""
FEW_STEPS = 20
"""In a trace of at most this many steps, runs of one pattern start unfolded."""


class Row(Struct, gc=False):
    kind: Literal["input", "pass", "bundle", "run", "step"]
    """A bundle stands for consecutive passes that have no steps, as most of a whole compiler's don't."""
    key: Key
    """Its parent's key and one more number. Keys sort in list order, and stay the same as the trace grows."""
    first: int
    last: int
    """The first and the last of its steps. A row without steps has `last` just below `first`."""
    children: Sequence["Row"] = ()


class PassRow(Row, kw_only=True):
    """Consecutive steps of one pass run, or consecutive runs of one pass that have no steps."""

    run: int
    runs: int = 1
    depth: int = 0
    """How many of the passes around it have rows of their own."""
    is_parent: bool = False
    listed: int = 0
    """How many of its steps pass the filter."""

    @property
    def count(self) -> int:
        return self.last - self.first + 1


class PassBand(NamedTuple):
    """Consecutive steps of passes of one name."""

    name: str
    first: int
    last: int


INPUT = Row("input", (-1,), 0, 0)


@dataclass(frozen=True)
class StepTree:
    """The steps that had been made when it was built. It never changes."""

    test: StepTest | None = None
    roots: Sequence[Row] = (INPUT,)
    count: int = 0
    listed: Sequence[int] = ()
    """The steps that pass the test."""
    rewrites: Sequence[int] = ()
    """Those of them that do more than remove a dead op."""
    causes: Sequence[int] = (0,)
    """By step number: for one that removes a dead op, the step that left the op dead, if one did."""
    op_counts: Sequence[int] = ()
    """By step number: the ops in the module after it."""
    bands: Sequence[PassBand] = ()

    def path(self, step: int) -> list[Row]:
        """The step's row, after the rows that it is under. Empty if the step is not listed."""
        if step == 0:
            return [INPUT]
        if step <= self.count:
            for top in filter(None, (step, self.causes[step])):
                path = _path(self.roots, top)
                if path and top != step:
                    below = _path(path[-1].children, step)
                    path = below and path + below
                if path:
                    return path
        return []


def _path(rows: Sequence[Row], step: int) -> list[Row]:
    """Down through passes and runs, whose steps are in order."""
    index = bisect_left(rows, step, key=lambda row: row.last)
    if index == len(rows) or rows[index].first > step:
        return []
    row = rows[index]
    if row.kind == "step" or not row.children:
        return [row]
    below = _path(row.children, step)
    return below and [row, *below]


class TreeBuilder:
    """Builds trees of one trace and one filter, reading each step once. For one thread at a time."""

    def __init__(self, trace: Trace, test: StepTest | None = None) -> None:
        self._trace, self._test = trace, test
        self._kinds = [("", "")]
        """By step number: its kind and its name."""
        self._runs, self._causes, self._op_counts = array("q", [-1]), array("q", [0]), array("q")
        self._listed, self._rewrites = array("q"), array("q")
        self._children: dict[tuple[Key, int], list[Row]] = {}
        """By a pass's key and its last step."""

    def build(self, progress: Progress | None = None) -> StepTree:
        progress = progress or Progress()
        self._read_steps(progress)
        count, passes = len(self._runs) - 1, list(self._trace.passes)
        headings = _headings(passes, self._runs)
        known, children = self._children, {}
        for heading in (each for each in headings if each.count):
            progress.check()
            listed = self._listed[
                bisect_left(self._listed, heading.first) : bisect_right(self._listed, heading.last)
            ]
            heading.listed, id = len(listed), (heading.key, heading.last)
            if heading.count > 1 or self._kinds[heading.last][0] != "pass":
                heading.children = children[id] = known.get(id) or self._group(heading.key, listed)
        self._children = children
        if self._test:
            roots: list[Row] = [each for each in headings if each.listed]
        else:
            roots = _bundle(headings, passes, {len(passes) - 1, *unshown_runs(self._trace)})
        return StepTree(
            self._test,
            [INPUT, *roots],
            count,
            self._listed[:],
            self._rewrites[:],
            self._causes[:],
            self._op_counts[:],
            _bands(headings, passes),
        )

    def _read_steps(self, progress: Progress) -> None:
        trace, test, distinct = self._trace, self._test, dict[tuple[str, str], tuple[str, str]]()
        if not self._op_counts:
            self._op_counts.append(trace.history.op_count(0))
        for step in trace.steps.summaries(len(self._runs) - 1):
            progress.check()
            if test is None or test(trace, step):
                self._listed.append(step.number)
                if step.kind != "dead":
                    self._rewrites.append(step.number)
            kind = step.kind, step.name
            self._kinds.append(distinct.setdefault(kind, kind))
            self._runs.append(step.pass_run)
            self._causes.append(step.cause if step.cause < step.number else 0)
            self._op_counts.append(step.op_count)

    def _group(self, key: Key, listed: Sequence[int]) -> list[Row]:
        """One pass's rows. A dead op that an earlier pass left stays in the pass that removes it."""
        dead: dict[int, list[int]] = defaultdict(list)
        own, others = set(listed), list[int]()
        for number in listed:
            cause = self._causes[number]
            (dead[cause] if cause in own else others).append(number)

        def row(parent: Key, number: int) -> Row:
            key = (*parent, number)
            return Row("step", key, number, number, tuple(row(key, each) for each in dead.get(number, ())))

        rows = []
        for _, alike in groupby(others, self._kinds.__getitem__):
            if len(numbers := list(alike)) < SHORTEST_RUN:
                rows += [row(key, number) for number in numbers]
            else:
                run = (*key, numbers[0])
                rows.append(Row("run", run, numbers[0], numbers[-1], [row(run, each) for each in numbers]))
        return rows


def _headings(passes: Sequence[PassRun], runs: Sequence[int]) -> list[PassRow]:
    """A heading starts with each pass run, and wherever a pass goes on after the passes nested in it."""
    count, headings = len(runs) - 1, list[PassRow]()

    def start(run: int, first: int) -> None:
        headings.append(PassRow("pass", (len(headings),), first, first - 1, run=run))

    def add_steps(first: int, last: int) -> None:
        for run, steps in groupby(runs[first : last + 1]):
            if not headings or headings[-1].run != run:
                start(run, first)
            first += len(list(steps))
            headings[-1].last = first - 1

    read = 0
    for index, run in enumerate(passes):
        if run.after_step > count:
            break
        add_steps(read + 1, run.after_step)
        read = run.after_step
        if headings and not (previous := headings[-1]).count:
            earlier = passes[previous.run]
            previous.is_parent = run.parent == previous.run
            if (earlier.name, earlier.parent) == (run.name, run.parent):
                previous.run, previous.runs = index, previous.runs + 1
                continue
        start(index, read + 1)
    add_steps(read + 1, count)
    return headings


def _bundle(headings: list[PassRow], passes: Sequence[PassRun], kept: set[int]) -> list[Row]:
    """Consecutive headings without steps become one row. The `kept` runs may be running or unknown."""
    rows: list[Row] = []
    with_rows: set[int] = set()
    for has_row, consecutive in groupby(headings, lambda each: bool(each.count or each.run in kept)):
        group = list(consecutive)
        if has_row or len(group) == 1:
            for heading in group:
                heading.depth = len(with_rows.intersection(ancestors(passes, heading.run)))
                with_rows.add(heading.run)
            rows += group
        else:
            rows.append(Row("bundle", group[0].key, group[0].first, group[0].last, group))
            for heading in group:
                heading.key = (*rows[-1].key, heading.run)
    return rows


def _bands(headings: list[PassRow], passes: Sequence[PassRun]) -> list[PassBand]:
    by_name = groupby((each for each in headings if each.count), lambda each: passes[each.run].name)
    groups = ((name, list(group)) for name, group in by_name)
    return [PassBand(name, group[0].first, group[-1].last) for name, group in groups]


def ancestors(passes: Sequence[PassRun], run: int) -> Iterator[int]:
    """The pass runs around this one, innermost first."""
    while (run := passes[run].parent) >= 0:
        yield run


def pass_span(trace: Trace, step: int) -> tuple[int, int]:
    """The states before and after the consecutive steps of one pass run that this step is one of."""
    passes, summary = trace.passes, trace.steps.summary
    run, numbers = summary(step).pass_run, range(1, len(trace.steps) + 1)
    following = bisect_left(passes, step, key=lambda each: each.after_step)
    start = passes[following - 1].after_step if following else 0
    end = min(passes[following].after_step, len(numbers)) if following < len(passes) else len(numbers)
    # No run starts between these. Nested runs only end there, so the steps' run numbers fall.
    first = bisect_left(numbers, -run, start, step, key=lambda each: -summary(each).pass_run)
    return first, bisect_right(numbers, -run, step, end, key=lambda each: -summary(each).pass_run)
