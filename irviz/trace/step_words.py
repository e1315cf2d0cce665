"""What lists and pictures call a step or a row of the step tree, and what they say about trusting it."""

import re
from typing import NamedTuple

from irviz.trace.step_tree import PassRow, Row
from irviz.trace.steps import StepSummary
from irviz.trace.trace import Trace
from irviz.trace.unshown import unshown_runs

_NAMESPACES = re.compile(r"\w+::")

PROJECTED = "Inside a dialect conversion: shown as if the pending replacements had been made."
INFERRED = "Ops were matched by structure between two dumps, not reported by the compiler."
INEXACT = "The recorder did not read the whole function here, so it can't vouch that this was the live IR."


def qualifiers(step: StepSummary) -> list[tuple[str, str]]:
    """What the user should know before trusting a step's picture: a word for each thing, and a sentence."""
    flags = (
        ("projected", PROJECTED, step.projected),
        ("inferred", INFERRED, step.inferred),
        ("inexact", INEXACT, not step.exact),
    )
    return [(word, sentence) for word, sentence, applies in flags if applies]


def subject(trace: Trace, step: StepSummary) -> tuple[str, str]:
    """The op that a rewrite matched, and its value or its symbol. Both are empty for other steps."""
    if step.kind in ("pass", "other") or not (op := trace.op_near(step.root, step.number)):
        return "", ""
    return op.name, op.results[0].name if op.results else f"@{op.symbol}" if op.symbol else ""


class RowWords(NamedTuple):
    name: str
    note: str
    """How many steps it stands for, or why there are none."""
    target: str = ""


def row_words(trace: Trace, row: Row, last_run_is: str = "") -> RowWords:
    """Of a pass, a bundle or a run. `last_run_is` is the note if the trace's last pass run has no steps."""
    if row.kind == "run":
        return RowWords(step_name(trace, trace.steps.summary(row.first)), f"×{len(row.children):,}")
    if not isinstance(row, PassRow):
        headings = [each for each in row.children if isinstance(each, PassRow)]
        note = "no steps" if any(each.is_parent for each in headings) else "no change"
        return RowWords(f"{sum(each.runs for each in headings):,} passes", note)
    if row.count:
        note = f"{row.listed:,} of " * (row.listed < row.count) + f"{row.count:,}"
    elif last_run_is and row.run == len(trace.passes) - 1:
        note = last_run_is
    else:
        note = "not shown" if row.run in unshown_runs(trace) else "" if row.is_parent else "no change"
    run = trace.passes[row.run]
    return RowWords(
        run.name, note, f"×{row.runs:,}" if row.runs > 1 else "".join(run.target.partition("@")[1:])
    )


def is_own_change(trace: Trace, step: StepSummary) -> bool:
    """Did the pass make it with no pattern?"""
    return step.kind == "other" and step.name == trace.pass_name(step)


def step_name(trace: Trace, step: StepSummary) -> str:
    return "the pass itself" if is_own_change(trace, step) else without_namespaces(step.name)


def without_namespaces(name: str) -> str:
    return _NAMESPACES.sub("", name[:400])
