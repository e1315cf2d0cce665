"""What is checked when a recording ends: its loops, its first invalid step, and vetoes that did nothing."""

import contextlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from irviz.build.convergence import convergence_findings
from irviz.build.pattern_names import names_pattern
from irviz.engines.verification import (
    affordable_steps,
    due_steps,
    invalid_finding,
    is_passes_own_work,
    missing_verifier,
    put_right_by,
    verdict,
    verdicts,
    without_verdict,
)
from irviz.errors import Cancelled
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.text.wording import counted
from irviz.trace import Finding, Trace
from irviz.trace.steps import Verdict
from irviz.trace.trace import module_name


def examine(trace: Trace, progress: Progress) -> Trace:
    """The trace with its loops and its first invalid step among the findings."""
    with contextlib.suppress(Cancelled):
        trace = replace(trace, findings=[*trace.findings, *convergence_findings(trace, progress)])
    invalid, notes = _first_invalid(trace, progress)
    findings = sorted([*trace.findings, *filter(None, [invalid])], key=lambda finding: finding.step)
    if inexact := trace.steps.totals.inexact:
        message = (
            f"{inexact:,} step{'s are' if inexact > 1 else ' is'} marked inexact: the function is too large "
            "to be read after each, so a change that no rewriter announced may show up in a later step"
        )
        notes.append(Problem(message, severity="note"))
    return replace(trace, findings=findings, problems=[*trace.problems, *notes])


def unused_vetoes(traces: Sequence[Trace], disabled: Iterable[str]) -> list[Problem]:
    tried = {name for trace in traces for name in trace.attempts.patterns}
    return [
        Problem(f"no pattern called '{typed}' was tried", severity="warning")
        for typed in disabled
        if not any(names_pattern(typed, name) for name in tried)
    ]


def _first_invalid(trace: Trace, progress: Progress) -> tuple[Finding | None, list[Problem]]:
    """Verify as much of a new recording as is quick. The problems say what is left out."""
    found, notes, due = None, list[Problem](), due_steps(trace)
    with contextlib.suppress(Cancelled):
        steps = _worth_verifying(trace, due, progress)
        judged = zip(steps, verdicts(trace, steps, progress), strict=True)
        found = _first_fault(
            trace, (each for each in judged if each[1].outcome == "invalid"), notes, progress
        )
    return found, [*notes, *_unverified(trace, due, found, progress.cancelled)]


def _first_fault(
    trace: Trace, invalid: Iterator[tuple[int, Verdict]], notes: list[Problem], progress: Progress
) -> Finding | None:
    noted_until = 0
    for number, found in invalid:
        if number < noted_until or is_passes_own_work(trace, number, progress):
            continue
        finding = invalid_finding(trace, number, found)
        if not (trace.command and (end := put_right_by(trace, number, progress))):
            return finding
        # A whole compiler that got through has no fault for its user to chase.
        message = f"{finding.message} (step {number:,} of {module_name(trace)}; put right by step {end:,})"
        noted_until = end
        notes.append(Problem(message, severity="note"))
    return None


def _worth_verifying(trace: Trace, steps: list[int], progress: Progress) -> list[int]:
    """Every step where that is affordable; otherwise, once a pass has failed, one found by bisection."""
    most = affordable_steps(trace)
    for loop in (each for each in trace.findings if each.kind == "loop" and each.step):
        if len(steps) > most // 10:  # from here on, this pass only repeats itself
            run = trace.step(loop.step).pass_run
            steps = [number for number in steps if number <= loop.step or trace.step(number).pass_run != run]
    if len(steps) <= most or missing_verifier(trace):  # then only the verdicts that it holds are read
        return steps

    def fails(step: int) -> bool:
        return verdict(trace, step, progress).outcome == "invalid"

    if any(each.kind == "failed" for each in trace.findings) and fails(steps[-1]):
        return [steps[bisect_left(steps[:-1], True, key=fails)]]
    return []


def _unverified(trace: Trace, due: list[int], found: Finding | None, cancelled: bool) -> Iterator[Problem]:
    known = trace.verdicts
    left = [step for step in without_verdict(trace, due) if not found or step < found.step]
    where = f" before step {found.step:,}" if found else ""
    if skipped := [step for step in left if step not in known]:
        why = "the recording was cancelled" if cancelled else "that would slow the recording"
        why = missing_verifier(trace) or f"{why}; `irviz bisect` verifies them"
        message = f"{_counted(skipped)}{where} not verified: {why}"
        yield Problem(message, severity="note")
    if unknown := [step for step in left if step in known]:
        message = (
            f"{_counted(unknown)}{where} not verified: on step {unknown[0]:,}, {known[unknown[0]].reason}"
        )
        yield Problem(message, severity="warning")


def _counted(steps: Sequence[int]) -> str:
    return counted(len(steps), "step")
