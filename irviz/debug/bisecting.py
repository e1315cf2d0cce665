"""Which step broke it: searching the steps with the verifier, or with the user's own command."""

import shlex
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from irviz.debug.running import run_program
from irviz.engines.respelling import has_verifier, print_step, verify
from irviz.engines.verification import judged_steps
from irviz.errors import UsageError
from irviz.ir.symbols import functions
from irviz.progress import Progress
from irviz.trace import Trace

Test = Callable[[int], str | None]
"""Of a step: why it fails, nothing if it passes, or None if it can't be judged."""

DEFAULT_RUN_TIMEOUT = 600.0
CANNOT_JUDGE = 125
"""The exit status with which a command passes over a step, as in `git bisect run`."""
_FEW_STEPS = 16
"""Up to this many are tried in order, which costs little more than halving and can't miss a fault."""
_PROBES = 100
"""When the result passes, this many earlier steps are tried, for a fault that comes and goes."""
_SHELL_WORDS = {"|", "||", "&&", ";", ">", ">>", "<", "2>&1", "!"}


class Bisection(NamedTuple):
    step: int | None
    """The first step that was seen to fail; 0 if the input itself does."""
    reason: str
    unjudged: tuple[int, ...]
    """Steps that were passed over: those just before `step`, or all of them if nothing failed."""
    tried: int
    untried: int
    """If nothing failed, how many steps were never looked at."""


def bisect_command(
    trace: Trace,
    command: str,
    progress: Progress | None = None,
    *,
    function: str | None = None,
    every_step: bool = False,
    timeout: float = DEFAULT_RUN_TIMEOUT,
) -> Bisection:
    """`{}` in the command stands for a file that holds a step's IR, or only its `function`."""
    words, watcher = command_words(command), progress or Progress()
    with tempfile.TemporaryDirectory(prefix="irviz-") as folder:

        def test(step: int) -> str | None:
            watcher.report(f"Testing step {step:,}")
            top = (
                next((op for op in functions(trace.at(step)) if op.symbol == function), None)
                if function
                else None
            )
            text, problems = print_step(trace, step, top)
            if problems or (function and not top):
                return None
            path = Path(folder, f"step-{step}.mlir")
            path.write_text(text, encoding="utf-8")
            arguments = [word.replace("{}", str(path)) for word in words]
            ending = run_program(arguments, timeout, watcher, keep_output=False)
            path.unlink(missing_ok=True)
            if ending.status == CANNOT_JUDGE:
                return None
            return "" if ending.status == 0 else f"the command {ending.complaint.replace(f'{folder}/', '')}"

        return search(range(len(trace.steps) + 1), test, every_step)


def bisect_verifier(trace: Trace, progress: Progress | None = None, *, every_step: bool = False) -> Bisection:
    """Half-converted states don't count, nor does dead code on its way out."""
    if known := next((each for each in trace.findings if each.kind == "invalid"), None):
        return Bisection(known.step, known.message.rpartition("fails the verifier: ")[2], (), 1, 0)
    if not has_verifier(trace):
        raise UsageError(
            "irviz has no verifier for these steps; bisect with a command, such as 'mlir-opt {}'",
            trace.source.file,
        )
    watcher = progress or Progress()

    def test(step: int) -> str:
        watcher.report(f"Verifying step {step:,}")
        return next((problem.message.partition("\n")[0] for problem in verify(trace, step)), "")

    return search([0, *judged_steps(trace)], test, every_step)


def command_words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"cannot read the command: {str(error).lower()}") from error
    if not words:
        raise UsageError("the command is empty")
    if operator := next((word for word in words if word in _SHELL_WORDS), None):
        example = """sh -c '! grep -q tosa.add "$0"' {}"""
        raise UsageError(
            f"the command is run without a shell, so `{operator}` won't work; use one, as in: {example}"
        )
    return words if any("{}" in word for word in words) else [*words, "{}"]


def search(steps: Sequence[int], test: Test, every_step: bool = False) -> Bisection:
    """Find a failing step, then halve the distance to the last one before it that passes."""
    verdicts: dict[int, str | None] = {}

    def judge(index: int) -> str | None:
        if index not in verdicts:
            verdicts[index] = test(steps[index])
        return verdicts[index]

    def first_failing(indices: Sequence[int]) -> int | None:
        return next((index for index in indices if judge(index)), None)

    everything = range(len(steps))
    if every_step or len(steps) <= _FEW_STEPS:
        bad = first_failing(everything)
    elif judge(0):
        bad = 0
    else:
        last = next((index for index in reversed(everything) if judge(index) is not None), 0)
        bad = first_failing([last, *everything[:: -(-len(steps) // _PROBES)]])
    good = -1
    if bad is not None:
        good = max(
            (index for index, verdict in verdicts.items() if index < bad and verdict == ""), default=-1
        )
        while between := [index for index in range(good + 1, bad) if index not in verdicts]:
            middle = between[len(between) // 2]
            if (verdict := judge(middle)) is not None:
                good, bad = (good, middle) if verdict else (middle, bad)
    end = len(steps) if bad is None else bad
    unjudged = tuple(steps[index] for index in range(good + 1, end) if verdicts.get(index, "") is None)
    tried = sum(verdict is not None for verdict in verdicts.values())
    if bad is None:
        return Bisection(None, "", unjudged, tried, len(steps) - len(verdicts))
    return Bisection(steps[bad], verdicts[bad] or "", unjudged, tried, 0)


def summary(trace: Trace, found: Bisection) -> list[str]:
    """The answer in a sentence, and then what qualifies it."""
    if found.step is None:
        lines = ["No step fails." if found.tried else "No step could be judged."]
        if found.untried:
            lines = [
                f"None of the {found.tried:,} steps that were tried fails; {found.untried:,} were not tried."
            ]
    elif found.step == 0:
        lines = ["The input itself fails, before any step.", found.reason]
    else:
        where = trace.pass_name(trace.step(found.step))
        caption = trace.caption(found.step)
        caption += f", in {where}" if where != caption else ""
        lines = [f"Step {found.step:,} is the first that fails: {caption}.", found.reason]
    if found.unjudged:
        listed = ", ".join(map(str, found.unjudged[:10])) + ", …" * (len(found.unjudged) > 10)
        suspects = "The fault may lie in one of them." if found.step else ""
        lines.append(f"Passed over, as they don't verify or can't be judged: {listed}. {suspects}".strip())
    return lines
