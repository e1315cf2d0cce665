"""How each pattern fared in a trace."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cache

from irviz.analysis.function_scope import attempts_in, steps_in
from irviz.analysis.run_outcome import never_ran
from irviz.analysis.sources import Place, Sources
from irviz.progress import Progress
from irviz.trace import Trace
from irviz.trace.step_tree import ancestors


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
