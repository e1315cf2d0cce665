"""Why a rewrite driver doesn't converge: loops, patterns that change nothing, and endless growth."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from operator import attrgetter

from irviz.build.same_ir import Fingerprint, same_ir
from irviz.progress import Progress
from irviz.trace.steps import Finding, Step, StepSummary
from irviz.trace.trace import Trace

_SHORT_TRACE = 5_000
"""In a longer one, only passes that were cut short are searched: one that converged left any loop."""
_CANDIDATES = 4
"""How many of the latest states with the same fingerprint a state is compared with."""
_COMPARED_STEPS = 16
"""Each step pays for comparing across this many, which keeps the search linear whatever the trace."""
_GENERATIONS = 8
"""Rewrites of rewrites this deep count as feeding on themselves. The greedy driver gives up at ten."""


def convergence_findings(trace: Trace, progress: Progress | None = None) -> list[Finding]:
    """The first step at which each fault shows. One pass undoing another's work is no fault."""
    progress = progress or Progress()
    cuts = {finding.step for finding in trace.findings if finding.kind in ("limit", "crash")}
    found: dict[object, Finding] = {}
    for first, last, idle in _runs(trace.steps.summaries()):
        was_cut = any(first < step <= last for step in cuts)
        fault = _idle_fold(idle)
        if not fault and (was_cut or len(trace.steps) <= _SHORT_TRACE):
            steps = trace.steps[first:last]
            fault = _loop(trace, steps, progress, was_cut) or (_growth(trace, steps) if was_cut else None)
        for finding in filter(None, [*_idle_patterns(idle), fault]):
            found.setdefault((finding.kind, frozenset(finding.patterns)), finding)
    return sorted(found.values(), key=lambda finding: finding.step)


def is_looping(trace: Trace) -> bool:
    """Whether the latest steps of a growing trace go round in a circle."""
    steps = [step for step in trace.steps[-_SHORT_TRACE:] if step.pass_run == trace.steps[-1].pass_run]
    idle = [trace.steps.summary(step.number) for step in steps if not any(step.changes)]
    return bool(_idle_fold(idle) or _loop(trace, steps, Progress(), was_cut=True))


def _runs(steps: Iterable[StepSummary]) -> Iterator[tuple[int, int, list[StepSummary]]]:
    """Unbroken runs of one pass's steps, in conversions or out of them. Steps between dumps are left out.

    Each is given as the states before and after it, and those of its steps that change nothing.
    """
    last = 0
    for (_, _, inferred), run in groupby(steps, attrgetter("pass_run", "projected", "inferred")):
        first, idle = last, []
        for step in run:
            last = step.number
            if not any(step.counts):
                idle.append(step)
        if not inferred:
            yield first, last, idle


def _idle_fold(idle: Sequence[StepSummary]) -> Finding | None:
    """A driver folds an op again if it was folded in place, so a fold that changes nothing never ends."""
    seen: set[int] = set()
    for index, step in enumerate(idle):
        if index and idle[index - 1].number != step.number - 1:
            seen.clear()
        if step.kind == "fold" and step.root in seen:
            message = f"{step.caption} goes round in a circle: it succeeds and changes nothing"
            return Finding("loop", step.number, message, (), step.root)
        if step.kind == "fold":
            seen.add(step.root)
    return None


def _idle_patterns(idle: Sequence[StepSummary]) -> Iterator[Finding]:
    """In a conversion, a pattern's only work may be a replacement that shows at the commit."""
    patterns = [step for step in idle if step.kind == "pattern" and not step.projected]
    counts = Counter(step.name for step in patterns)
    for step in patterns:
        if count := counts.pop(step.name, 0):
            times = f" ({count:,} times)" if count > 1 else ""
            message = f"{step.caption} reports success and changes nothing{times}"
            yield Finding("no-change", step.number, message, (step.name,), step.root)


def _loop(trace: Trace, steps: Sequence[Step], progress: Progress, was_cut: bool) -> Finding | None:
    if all(len(step.changes.erased) > len(step.changes.inserted) for step in steps):
        return None  # IR that only shrinks can't come back
    fingerprint = Fingerprint(trace.history)
    seen = {fingerprint.number: [steps[0].number - 1]}
    last_rewrite = last_own = allowance = 0
    for step in steps:
        progress.check()
        earlier = seen.setdefault(fingerprint.advance(step.number), [])
        allowance += _COMPARED_STEPS
        if not any(step.changes):
            continue
        if step.kind in ("pattern", "fold"):
            last_rewrite = step.number
        elif not was_cut and (step.kind == "pass" or step.name == trace.pass_name(step)):
            last_own = step.number  # patterns may clear up after a pass that tried something, and then ends
        for first in reversed(earlier[-_CANDIDATES:]):
            # Without a rewrite in between, the driver has only swept up after a failed attempt.
            if last_own <= first < last_rewrite and step.number - first <= allowance:
                allowance -= step.number - first
                # A conversion may keep what it has replaced, and then each new op looks unused.
                is_litter = (lambda _: False) if step.projected else fingerprint.is_litter
                if same_ir(trace.history, first, step.number, is_litter):
                    return _loop_finding(trace, first, step)
        earlier.append(step.number)
    return None


def _loop_finding(trace: Trace, first: int, last: Step) -> Finding:
    rewrites = [
        s for s in trace.steps[first : last.number] if s.kind in ("pattern", "fold") and any(s.changes)
    ]
    names = list(dict.fromkeys(s.name if s.kind == "pattern" else trace.caption(s.number) for s in rewrites))
    blame = f"{_listed(names)} undo each other" if names[1:] else f"{names[0]} goes round in a circle"
    state = f"after step {first:,}" if first else "in the input"
    message = f"{blame}: after step {last.number:,} the IR is as it was {state}"
    net = trace.changes(first, last.number)
    if len(net.inserted) > len(net.erased):
        message += ", but for unused ops that pile up"
    patterns = tuple(dict.fromkeys(step.name for step in rewrites if step.kind == "pattern"))
    return Finding("loop", last.number, message, patterns, last.root)


def _growth(trace: Trace, steps: Sequence[Step]) -> Finding | None:
    """In a run that was cut short: patterns that keep rewriting their own results, while the IR grows."""
    chain = _longest_chain(steps)
    repeated = {name for name, count in Counter(step.name for step in chain).items() if count > 2}
    chain = [step for step in chain if step.name in repeated]
    if len(chain) < _GENERATIONS:
        return None
    start = steps[0].number
    gained = [0, *accumulate(len(step.changes.inserted) - len(step.changes.erased) for step in steps)]
    first, middle, last = (gained[chain[at].number - start] for at in (0, len(chain) // 2, -1))
    if min(middle - first, last - middle) < len(chain) // _GENERATIONS + 1:
        return None
    names = list(dict.fromkeys(step.name for step in chain))
    rewriting = "keep rewriting their" if names[1:] else "keeps rewriting its"
    message = (
        f"the IR grows with no end in sight: {_listed(names)} {rewriting} own results, "
        f"and steps {chain[0].number:,} to {steps[-1].number:,} add {gained[-1] - first:,} ops"
    )
    return Finding("limit", chain[0].number, message, tuple(names), chain[0].root)


def _longest_chain(steps: Sequence[Step]) -> list[Step]:
    """Pattern steps of which each matched an op that the one before made or matched."""
    made_by: dict[int, int] = {}
    causes: dict[int, int] = {}
    depths = {0: 0}
    for step in steps:
        if step.kind == "pattern":
            causes[step.number] = cause = made_by.get(step.root, 0)
            depths[step.number] = depths[cause] + 1
            made_by.update(dict.fromkeys((step.root, *step.changes.inserted), step.number))
    chain, number = [], max(depths, key=depths.__getitem__)
    while number:
        chain.append(steps[number - steps[0].number])
        number = causes[number]
    return chain[::-1]


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
