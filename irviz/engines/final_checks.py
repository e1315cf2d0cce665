"""What is worth telling the user about a finished recording."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from irviz.build.convergence import convergence_findings
from irviz.build.naming import names_pattern
from irviz.engines.verification import first_invalid
from irviz.errors import Cancelled
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.trace import Trace


def examine(trace: Trace, progress: Progress) -> Trace:
    """The trace with its loops and its first invalid step among the findings."""
    with contextlib.suppress(Cancelled):
        trace = replace(trace, findings=[*trace.findings, *convergence_findings(trace, progress)])
    invalid, notes = first_invalid(trace, progress)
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
