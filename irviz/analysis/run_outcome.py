"""How a run ended, where that limits what its steps can tell."""

from typing import Literal

from irviz.text.wording import counted
from irviz.trace import Finding, PassRun, Trace
from irviz.trace.unshown import unshown_runs


def never_ran(trace: Trace) -> bool:
    """The pipeline, the tool or the input was refused, so no pass began."""
    return bool(trace.error) and not (trace.passes or trace.steps)


def breakdown(trace: Trace) -> Finding | None:
    """The crash or the failed pass that ended the run."""
    found = (each for each in trace.findings if each.kind in ("crash", "failed"))
    return next(found, None) if trace.error and not never_ran(trace) else None


def unfinished_run(trace: Trace) -> int | None:
    """The run that failed, or else the last that began, if the recording broke down."""
    if not (trace.passes and (finding := breakdown(trace))):
        return None
    if finding.pass_run >= 0:
        return finding.pass_run
    named = (
        index
        for index, run in enumerate(trace.passes)
        if run.after_step <= finding.step and finding.message.startswith(f"{run.name} failed")
    )
    return max(named, default=len(trace.passes) - 1)


def unfinished_pass(trace: Trace) -> PassRun | None:
    return None if (run := unfinished_run(trace)) is None else trace.passes[run]


def failure_word(trace: Trace) -> Literal["crashed", "was stopped", "failed"]:
    """For a run with an error. A compiler that irviz stopped has a `crash` finding too."""
    if any(words in (trace.error or "") for words in ("has been stopped", "was cancelled")):
        return "was stopped"
    return "crashed" if any(each.kind == "crash" for each in trace.findings) else "failed"


def stopped_at_limit(trace: Trace) -> bool:
    """Other `limit` findings are about a driver that gave up or IR that grows, and the run goes on."""
    return any(each.kind == "limit" and each.message.startswith("stopped at") for each in trace.findings)


def ending(trace: Trace) -> str:
    """A sentence on why the steps stop short of the pipeline's result; empty if they don't."""
    count = len(trace.steps)
    if not trace.error:
        if stopped_at_limit(trace):
            return f"The run was stopped after {counted(count, 'step')}."
        return f"The log does not show what {trace.passes[-1].name} did." if unshown_runs(trace) else ""
    error = trace.error.rstrip(".") + "." * (not trace.error.endswith("?"))
    if never_ran(trace):
        return f"No pass ran: {error}"
    when = f"after step {count:,}" if count else "before its first step"
    last = (unfinished_pass(trace) or trace.passes[-1]).name if trace.passes else ""
    return f"The run ended {when}{'' if last in error else f', with {last} the last pass begun'}: {error}"


def cause_of_runaway(trace: Trace) -> Finding | None:
    """The finding that best tells why the run did not converge. Growth precedes the limit it meets."""
    found = (each for kind in ("loop", "no-change", "limit") for each in trace.findings if each.kind == kind)
    return next(found, None)
