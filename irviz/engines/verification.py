"""Whether the IR after a step passes the verifier, as the trace's own compiler judges it."""

import importlib.util
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from irviz.errors import IrvizError
from irviz.ir import Module, Op, Problem
from irviz.progress import Progress
from irviz.text import printer
from irviz.text.strings import quote
from irviz.text.wording import elide
from irviz.trace import Finding, Recipe, StepSummary, Trace
from irviz.trace.steps import END_OF_CONVERSION, Verdict

# Checking a step costs about 25 µs an op, so this much work takes about a second.
_AFFORDABLE_OPS = 40_000
_FAILS, _UNREAD = " leaves IR that fails the verifier: ", " leaves invalid IR: "
_PARSER = "the parser refuses its text"
_OP_OR_ARGUMENT = re.compile(r'"[^"]*"\(|%[^\s,)]+: ')
"""What the verifier points at. The parser points at the token that it can't take."""


class Reprint(NamedTuple):
    """What the compiler made of a text. Exactly one of the three is set."""

    text: str | None = None
    complaint: Problem | None = None
    trouble: str = ""
    """Why it gave no answer."""


VALID = Verdict("valid")


def verdicts(trace: Trace, steps: Sequence[int], progress: Progress | None = None) -> Iterator[Verdict]:
    """The verdict on each of these steps. All verdicts come from here.

    The compiler is asked for about a second's worth at a time, so the caller can stop at any step.
    """
    progress = progress or Progress()
    known, missing = _known(trace), missing_verifier(trace)
    size = max(1, affordable_steps(trace)) if len(steps) > 1 else 1
    for start in range(0, len(steps), size):
        batch = steps[start : start + size]
        if not missing and (asked := [step for step in batch if step not in known]):
            progress.report(f"Verifying step {asked[0]:,}")
            texts = [plain_text(trace, step, progress=progress) for step in asked]
            for step, text, answer in zip(asked, texts, reprint(trace, texts, False, progress), strict=True):
                known[step] = _read_answer(trace, step, text, answer)
        yield from (known.get(step, Verdict("unknown", missing)) for step in batch)


def verdict(trace: Trace, step: int, progress: Progress | None = None) -> Verdict:
    return next(verdicts(trace, [step], progress))


def _known(trace: Trace) -> dict[int, Verdict]:
    """The verdicts that need no compiler: those given earlier, and what a saved trace holds."""
    known = trace.verdicts
    for each in trace.findings:
        if each.kind == "invalid":
            reason = each.message.rpartition(_FAILS)[2].rpartition(_UNREAD)[2]
            known.setdefault(each.step, Verdict("invalid", reason, each.op))
    return known


def without_verdict(trace: Trace, steps: list[int]) -> list[int]:
    """Those of them that have none so far. Asks no compiler."""
    known = _known(trace)
    return [step for step in steps if step not in known or known[step].outcome == "unknown"]


def excuse(trace: Trace, number: int) -> str:
    """Why the IR after this step need not verify; empty if it ought to."""
    if number == 0:
        return ""
    steps = trace.steps.summaries(number - 1)
    return _excuse(trace, next(steps), next(steps, None))


def _excuse(trace: Trace, step: StepSummary, following: StepSummary | None) -> str:
    if step.kind == "dead" or (step.kind == "other" and following and following.kind == "dead"):
        return "dead code is being removed"
    if not step.projected:
        return ""
    # A conversion's last projection is the live IR, unless a step settles it or the run was cut short.
    if following:
        goes_on = following.pass_run == step.pass_run and (following.projected or following.kind == "other")
    else:
        goes_on = any(each.kind in ("crash", "limit") for each in trace.findings)
    return "the IR is half converted" if goes_on else ""


def due_steps(trace: Trace) -> list[int]:
    """Those that ought to verify."""
    pairs = pairwise(chain(trace.steps.summaries(), [None]))
    return [step.number for step, following in pairs if step and not _excuse(trace, step, following)]


def put_right_by(trace: Trace, number: int, progress: Progress | None = None) -> int:
    """The last step of this invalid step's pass, if the IR verifies again by then; else 0."""
    end = _end_of_pass(trace, number) if number else 0
    if end <= number:
        return 0
    outcome = verdict(trace, end, progress).outcome
    # Without a verdict, the pass manager's own verifier has let the command go on.
    return end if outcome == "valid" or (outcome == "unknown" and trace.command and not trace.error) else 0


def is_passes_own_work(trace: Trace, number: int, progress: Progress | None = None) -> bool:
    """Whether this invalid step lies between two parts of a pass's work, and is no rewrite's doing."""
    first = number
    while first > 1 and trace.verdicts.get(first - 1, VALID).outcome == "invalid":
        first -= 1
    if not first or (trace.step(first).kind in ("pattern", "fold") and not trace.step(first).projected):
        return False
    end, reason = _end_of_pass(trace, first), trace.verdicts.get(number, VALID).reason
    # A pass that gives up for another reason never comes to put it right.
    failures = (
        each for each in trace.findings if each.kind in ("failed", "crash") and each.step == end > first
    )
    return (
        any(reason not in each.message for each in failures) or put_right_by(trace, first, progress) > number
    )


def _end_of_pass(trace: Trace, number: int) -> int:
    run = trace.step(number).pass_run
    later = (each for each in islice(trace.passes, run + 1, None) if each.parent < run)
    return next((each.after_step for each in later), len(trace.steps))


def invalid_finding(trace: Trace, number: int, found: Verdict) -> Finding:
    """A saved trace's verdict is read back from its message."""
    step = trace.step(number)
    fault = (_UNREAD if found.reason.startswith(_PARSER) else _FAILS) + found.reason
    if step.projected or step.name == END_OF_CONVERSION:
        return Finding("invalid", number, f"the conversion{fault}", (), found.op)
    patterns = (step.name,) if step.kind == "pattern" else ()
    return Finding("invalid", number, trace.caption(number) + fault, patterns, found.op)


def _read_answer(trace: Trace, step: int, text: str, answer: Reprint) -> Verdict:
    if not answer.complaint:
        return Verdict("unknown", answer.trouble) if answer.trouble else VALID
    module, reason = trace.at(step), answer.complaint.message.partition("\n")[0]
    op = _op_on_line(trace, module, answer.complaint.line)
    # MLIR dumps IR that fails the verifier in generic form. Custom syntax that the compiler refuses to
    # read, and that it did not object to while it ran, may be the fault of a printer or a parser.
    if not (trace.exact or is_generic(op) or any(reason in each.message for each in trace.problems)):
        return Verdict("unknown", f"the compiler does not read this dump back: {reason}")
    if trace.exact and op and (column := answer.complaint.column):
        rest = text.split("\n")[answer.complaint.line - 1][column - 1 :]
        if not _OP_OR_ARGUMENT.match(rest):
            reason = f"{_PARSER} at `{elide(rest, 40)}`: {reason}"
    return Verdict("invalid", reason, op.id if op else 0)


def _op_on_line(trace: Trace, module: Module, line: int) -> Op | None:
    """In `plain_text`."""
    lines = printer.listing(module, spelling=lambda op: None if trace.exact else op.text)
    index = line - 1 - (0 if trace.exact else alias_lines(module).count("\n"))
    found = next(islice(lines, index, None), None) if index >= 0 else None
    return module.find_op(found.op) if found else None


def is_generic(op: Op | None) -> bool:
    return bool(op and op.text and f"{quote(op.name)}(" in op.text[0])


def plain_text(trace: Trace, step: int, top: Op | None = None, progress: Progress | None = None) -> str:
    """The IR after a step, printed with no compiler's help: in generic form, or as its dumps spell it."""
    module = trace.at(step)
    if trace.exact:
        return printer.generic_text(module, top, progress)
    return alias_lines(module) + printer.module_text(module, top, lambda op: op.text, {})


def alias_lines(module: Module) -> str:
    return "".join(f"{name} = {value}\n" for name, value in module.history.aliases.items())


def affordable_steps(trace: Trace) -> int:
    """How many of this trace's steps can be shown to the engine without anyone waiting for it."""
    text_size = len(trace.source.text) // 200  # a large constant costs as much as many ops
    return _AFFORDABLE_OPS // (max(trace.history.op_count(0), trace.steps.totals.most_ops) + text_size)


def missing_verifier(trace: Trace) -> str:
    """Why the trace's compiler can't be asked; empty if it can."""
    recipe = trace.recipe
    if recipe and not trace.engine:
        return "no compiler has read this IR"
    if recipe and recipe.tool:
        return f"irviz does not run {recipe.tool} only because a saved trace names it" if trace.stored else ""
    if trace.command:
        return "that would have slowed the command; `irviz record --verify-all` verifies every step"
    if not (recipe or trace.engine.startswith("iree-base-compiler")):
        return "this input doesn't say which compiler could verify it"
    return "" if importlib.util.find_spec("iree") else "the embedded compiler is not installed"


def reprint(trace: Trace, texts: list[str], custom: bool, progress: Progress | None = None) -> list[Reprint]:
    """Have the trace's own compiler read these texts, and with `custom`, print them in custom syntax."""
    if (missing := missing_verifier(trace)) or not texts:
        return [Reprint(trouble=missing)] * len(texts)
    from irviz.engines.compilers import engine_for  # reading a saved trace's verdicts needs none

    recipe, progress = trace.recipe or Recipe(), progress or Progress()
    try:
        engine = engine_for(recipe, progress)
    except IrvizError as error:
        return [Reprint(trouble=error.message)] * len(texts)
    try:
        replies = engine.reprint(texts, custom, recipe.timeout, progress)
    except IrvizError as error:
        if not texts[1:]:
            return [Reprint(trouble=error.message)] * len(texts)
        # Half-rewritten IR can crash a verifier; that tells nothing about the other texts.
        half = len(texts) // 2
        return reprint(trace, texts[:half], custom, progress) + reprint(trace, texts[half:], custom, progress)
    answers = []
    for asked, (text, problems) in zip(texts, replies, strict=True):
        if text is not None or problems:
            answers.append(Reprint(text, next(iter(problems), None)))
        elif texts[1:]:  # among several texts, an error with no line can't be placed
            answers += reprint(trace, [asked], custom, progress)
        else:
            answers.append(Reprint(trouble="the compiler gave no answer"))
    return answers
