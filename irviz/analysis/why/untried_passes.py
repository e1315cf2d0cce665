"""Why a pass tried no pattern on an op that it left alone.

MLIR doesn't announce which ops a conversion finds legal, or which a driver passes over. A trace has what
each pass ran on, its drivers, its attempts and its errors. Each answer says which of them it rests on.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

from irviz.analysis.run_outcome import breakdown, ending, unfinished_run
from irviz.engines.pipeline_text import pass_names
from irviz.ir import Op
from irviz.progress import Progress
from irviz.trace import Trace
from irviz.trace.attempts import Attempts

Cause = Literal["legal here", "legal or ignored here", "no pattern for it", "outside this pass", "unknown"]
_Finding = tuple[Cause, str]

_FEW_PASSES = 4
_ILLEGAL = "failed to legalize operation"
_ELSEWHERE: _Finding = "outside this pass", "it ran only on ops that don't hold this one"
_LATER: _Finding = "outside this pass", "the op was made after it had run"
_NOWHERE: _Finding = "outside this pass", "it ran on no op, since none is of the kind that it is nested under"


@dataclass(frozen=True)
class Untried:
    passes: list[str]
    cause: Cause
    evidence: str

    @property
    def subject(self) -> str:
        """The first few passes."""
        few, rest = self.passes[:_FEW_PASSES], self.passes[_FEW_PASSES:]
        return f"{', '.join(few)} and {len(rest):,} more" if rest[1:] else ", ".join(self.passes)


def untried(
    trace: Trace, lives: Sequence[int], tried_in: Container[int], has_pdl: bool, progress: Progress
) -> list[Untried]:
    """For the passes that neither tried nor changed the op, grouped by their answer. `tried_in` has runs."""
    changed_in = {
        step.pass_run
        for id in lives
        for step in map(trace.steps.summary, trace.steps.about(id))
        if step.root == id and step.kind in ("pattern", "fold")
    }
    births = [(trace.created_at(id), id) for id in lives]
    runs = list(trace.passes)
    ends = [len(trace.steps)] * len(runs)
    open_runs: list[int] = []
    for index, run in enumerate(runs):
        while open_runs and open_runs[-1] != run.parent:
            ends[open_runs.pop()] = run.after_step
        open_runs.append(index)
    busy: set[str] = set()
    answers: dict[str, list[_Finding]] = {}
    for index, run in enumerate(progress.checking(runs)):
        if run.name.lower().endswith("adaptor"):
            continue
        module = trace.at(ends[index])
        id = next((id for born, id in reversed(births) if born <= module.step), 0)
        if index in tried_in or index in changed_in:
            busy.add(run.name)
            continue
        if not (op := module.find_op(id)):
            found = _LATER
        elif run.target and run.target not in (each.title for each in (op, *module.ancestors(op))):
            found = _ELSEWHERE
        elif births[0][0] > run.after_step and run.drivers != ("greedy",):
            busy.add(run.name)  # it made the op
            continue
        else:
            found = _in_reach(trace, index, op, has_pdl, progress)
        answers.setdefault(run.name, []).append(found)
    if trace.recipe and not ending(trace):
        # A pipeline's name has no run of its own, so this holds only where every run was named.
        named, ran = pass_names(trace.recipe.pipeline), {*answers, *busy}
        if ran and ran <= named:
            answers |= {name: [_NOWHERE] for name in sorted(named - ran)}
    groups: dict[_Finding, list[str]] = {}
    for name, each in answers.items():
        in_reach = [found for found in each if found not in (_ELSEWHERE, _LATER)]
        if name not in busy:
            groups.setdefault((in_reach or each)[-1], []).append(name)
    return [Untried(names, *found) for found, names in groups.items()]


def _in_reach(trace: Trace, index: int, op: Op, has_pdl: bool, progress: Progress) -> _Finding:
    run, failure = trace.passes[index], breakdown(trace)
    tried = _names_tried(trace.attempts, progress)
    # With a second driver, the attempts need not be the conversion's.
    has_pattern = (index, op.name) in tried and set(run.drivers) == {"conversion"}
    if failure and unfinished_run(trace) == index:
        culprit = trace.op_near(failure.op, failure.step) if _ILLEGAL in failure.message else None
        if culprit and culprit.id == op.id:
            return "no pattern for it", "its conversion failed on this op, which is illegal there"
        if culprit and culprit.parent == op.parent and _precedes(trace, op, culprit, failure.step):
            evidence = f"its conversion passed over this op before it failed on {culprit.name}"
            return _passed_over(evidence, has_pattern)
        return "unknown", "it did not finish, and may not have come to this op"
    if ending(trace) and not failure and index == len(trace.passes) - 1:
        return "unknown", "the recording stops inside it"
    if "conversion" in run.drivers:
        return _passed_over("its conversion succeeded with the op in place", has_pattern)
    if "greedy" in run.drivers:
        if (index, op.name) in tried:
            return "outside this pass", f"it tried patterns on another {op.name}, and left this one out"
        if has_pdl:
            return "unknown", "a PDL pattern that doesn't match leaves no attempt"
        return "no pattern for it", f"its greedy driver tried none on any {op.name}"
    if (index, "") in tried:
        return "unknown", "it tried patterns on other ops, but the recording doesn't say with which driver"
    return "unknown", "it tried no pattern on any op: it may use none, or be a conversion with nothing to do"


def _passed_over(evidence: str, has_pattern: bool) -> _Finding:
    """A conversion tries its patterns on every op that is not legal, so with none, legality doesn't show."""
    if has_pattern:
        return "legal here", f"{evidence}, and tried patterns on another op of that name"
    return (
        "legal or ignored here",
        f"{evidence}; a partial one also leaves an unmarked op that has no pattern",
    )


def _precedes(trace: Trace, op: Op, other: Op, step: int) -> bool:
    """A conversion takes a block's ops in order."""
    module = trace.at(step)
    return bool(module.find_op(other.id)) and module.in_order([op, other])[0].id == op.id


_known: WeakKeyDictionary[Attempts, tuple[int, frozenset[tuple[int, str]]]] = WeakKeyDictionary()


def _names_tried(attempts: Attempts, progress: Progress) -> frozenset[tuple[int, str]]:
    """Each run with each op name that it tried, and with "". It is kept, since it reads every attempt."""
    read, known = _known.get(attempts, (0, frozenset()))
    new = set()
    try:
        for attempt in progress.checking(attempts.starting_at(read)):
            new.add((attempt.pass_run, attempt.op_name))
            read += 1
    finally:  # each new selection cancels the last one's answer
        known = known.union(new, ((run, "") for run, _ in new)) if new else known
        _known[attempts] = read, known
    return known
