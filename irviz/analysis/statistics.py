"""A trace in numbers: how each pattern fared, and how many ops each dialect has at each step."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irviz.analysis.function_scope import attempts_in, steps_in
from irviz.analysis.run_outcome import never_ran
from irviz.analysis.sources import Place, Sources
from irviz.progress import Progress
from irviz.trace import Trace
from irviz.trace.step_tree import ancestors

OTHER_DIALECTS = "others"


@dataclass(frozen=True)
class PatternRecord:
    name: str
    attempts: int | None
    """None where the trace has only the steps, as one from a log has."""
    applied: int
    rolled_back: int
    seconds: float | None
    """Under the recorder, which slows a rewrite down; in a conversion, with the attempts nested in it."""
    first_step: int | None
    op: str
    """The name of the first op that it was tried on."""
    source: Place | None = None
    source_candidates: list[Place] = field(default_factory=list)
    """Where it may be defined, if its name does not tell."""

    def with_source(self, sources: Sources) -> "PatternRecord":
        found = sources.pattern(self.name, self.op)
        return replace(self, source=found.place, source_candidates=found.candidates)


class OpCounts(NamedTuple):
    steps: list[int]
    """The steps that were sampled, with the first and the last."""
    dialects: dict[str, list[int]]
    """The count at each of those steps, the largest dialect first."""
    every_step: dict[str, NDArray[np.int32]]
    """The same for all steps from the first to the last."""


def pattern_records(
    trace: Trace, progress: Progress | None = None, function: str | None = None, pass_run: int | None = None
) -> list[PatternRecord]:
    """The patterns that applied most come first. A pass run includes those that it started."""
    progress = progress or Progress()
    is_wanted = cache(lambda run: pass_run in (None, run, *ancestors(trace.passes, run)))
    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    nanoseconds, steps, first_steps = Counter[str](), Counter[str](), dict[str, int]()
    ops: dict[str, str] = {}
    for attempt in progress.checking(attempts_in(trace, function)):
        if is_wanted(attempt.pass_run):
            outcomes[attempt.pattern][attempt.outcome] += 1
            ops.setdefault(attempt.pattern, attempt.op_name)
            nanoseconds[attempt.pattern] += attempt.nanoseconds
    for step in progress.checking(steps_in(trace, function)):
        if step.kind == "pattern" and is_wanted(step.pass_run):
            first_steps.setdefault(step.name, step.number)
            ops.setdefault(step.name, step.root_name)
            steps[step.name] += 1
    records = []
    for name, op in ops.items():
        if tried := outcomes.get(name):
            counts = tried.total(), tried["applied"], tried["rolled back"]
            records.append(PatternRecord(name, *counts, nanoseconds[name] / 1e9, first_steps.get(name), op))
        else:
            records.append(PatternRecord(name, None, steps[name], 0, None, first_steps[name], op))
    return sorted(records, key=lambda each: (-each.applied, -(each.attempts or 0), each.name))


def why_no_patterns(trace: Trace) -> str:
    if never_ran(trace):
        return "No pattern was tried, since no pass ran."
    if not trace.exact:
        return "This input doesn't say which patterns ran."
    return "No pattern was tried before the run ended." if trace.error else "No pattern was tried."


def op_counts(
    trace: Trace,
    most_points: int,
    most_dialects: int,
    progress: Progress | None = None,
    span: tuple[int, int] | None = None,
) -> OpCounts:
    """The smallest dialects are added together, so that there are at most `most_dialects` series."""
    history, (first, last) = trace.history, span or (0, len(trace.steps))
    steps = [*range(first, last, (last - first) // most_points + 1), last]
    names = [form.name.partition(".")[0] for form in history.forms(longest=0)]
    changes: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (last + 1))
    for each in (progress or Progress()).checking(history.lifetimes(range(len(names)))):
        if each.op != history.root and each.first <= last:
            series = changes[names[each.form]]
            series[each.first] += 1
            if each.end is not None and each.end <= last:
                series[each.end] -= 1
    totals = {name: np.cumsum(series, dtype=np.int32)[first:] for name, series in changes.items()}
    counts = {name: series for name, series in totals.items() if series.any()}
    largest_first = sorted(counts, key=lambda name: (-counts[name].max(), name))
    named = largest_first if len(counts) <= most_dialects else largest_first[: most_dialects - 1]
    dialects = {name: counts.pop(name) for name in named}
    if counts:
        dialects[OTHER_DIALECTS] = np.sum(list(counts.values()), axis=0, dtype=np.int32)
    sampled = {name: [int(series[step - first]) for step in steps] for name, series in dialects.items()}
    return OpCounts(steps, sampled, dialects)
