"""Finding the first step that leaves IR which fails the verifier."""

from bisect import bisect_left

from irviz.engines.respelling import affordable_steps, reprint
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.text import printer
from irviz.trace import Finding, Step, Trace
from irviz.trace.steps import END_OF_CONVERSION


def judged_steps(trace: Trace) -> list[int]:
    """The steps that ought to verify: not half-converted ones, nor dead code on its way out."""
    dying = {step.number for step in trace.steps if step.kind == "dead"}
    dying |= {number - 1 for number in dying if number > 1 and trace.step(number - 1).kind == "other"}
    return [step.number for step in trace.steps if _is_live(trace, step) and step.number not in dying]


def first_invalid(trace: Trace, progress: Progress) -> Finding | None:
    """Every step is checked where that is affordable; otherwise, once a pass has failed, by bisection."""
    steps = judged_steps(trace)
    for loop in (each for each in trace.findings if each.kind == "loop" and each.step):
        run = trace.step(loop.step).pass_run  # from here on, this pass only repeats itself
        steps = [number for number in steps if number <= loop.step or trace.step(number).pass_run != run]
    if len(steps) > affordable_steps(trace):
        if not (
            any(each.kind == "failed" for each in trace.findings) and _check(trace, steps[-1:], progress)
        ):
            return None
        first = bisect_left(steps[:-1], True, key=lambda step: bool(_check(trace, [step], progress)))
        steps = [steps[first]]
    return _check(trace, steps, progress)


def _is_live(trace: Trace, step: Step) -> bool:
    """A conversion's last projection is the live IR, unless a step settles it or the run was cut short."""
    if not step.projected:
        return True
    if step.number == len(trace.steps):
        return not any(each.kind in ("crash", "limit") for each in trace.findings)
    following = trace.step(step.number + 1)
    return following.pass_run != step.pass_run or not (following.projected or following.kind == "other")


def _check(trace: Trace, steps: list[int], progress: Progress) -> Finding | None:
    if not steps:
        return None
    progress.report("Verifying the steps")
    texts = [printer.generic_text(trace.at(step)) for step in steps]
    for number, (_, problems) in zip(steps, reprint(trace, texts, False, progress), strict=True):
        if problems:
            return _finding(trace, number, problems[0])
    return None


def _finding(trace: Trace, number: int, problem: Problem) -> Finding:
    step = trace.step(number)
    lines = list(printer.listing(trace.at(number), spelling=lambda _: None))
    op = lines[problem.line - 1].op if 0 < problem.line <= len(lines) else 0
    reason = problem.message.partition("\n")[0]
    if step.projected or step.name == END_OF_CONVERSION:
        return Finding(
            "invalid", number, f"the conversion leaves IR that fails the verifier: {reason}", (), op
        )
    message = f"{trace.caption(number)} leaves IR that fails the verifier: {reason}"
    return Finding("invalid", number, message, (step.name,) if step.kind == "pattern" else (), op)
