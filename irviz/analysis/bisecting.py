"""Which step broke it: searching the steps with the verifier, or with the user's own command."""

import contextlib
import re
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from irviz import processes
from irviz.analysis.function_scope import is_within
from irviz.analysis.run_outcome import ending
from irviz.analysis.step_wording import by_reason, caption_in_pass, listed_steps
from irviz.engines.custom_syntax import print_step
from irviz.engines.verification import VALID, excuse, is_passes_own_work, missing_verifier, verdicts
from irviz.errors import Cancelled, UsageError
from irviz.ir.symbols import function_named
from irviz.progress import Progress
from irviz.trace import Trace
from irviz.trace.steps import Verdict

Test = Callable[[Sequence[int]], Iterator[Verdict]]
"""Judges these steps in order, for as long as its verdicts are taken."""

DEFAULT_RUN_TIMEOUT = 600.0
PATIENCE = 60.0
"""Every step before the answer is tried if that takes no more seconds than this."""
_READ_CHARACTERS = 1 << 20
_LONGEST_REASON = 300
_ERROR = re.compile(r"^(?:.*[ :])?(?:error|LLVM ERROR): .*|^.*Assertion .* failed.*", re.MULTILINE)
_ABOVE_A_CARET = re.compile(r"^(.*)\n.*\n[ \t~]*\^[ ~]*$", re.MULTILINE)

CANNOT_JUDGE = 125
"""The exit status with which a command passes over a step, as in `git bisect run`."""
_FEW_STEPS = 16
"""Up to this many are tried in order, which costs little more than halving and can't miss a fault."""
_PROBES = 100
"""When the result passes, this many earlier steps are tried, for a fault that comes and goes."""
_PACING_SHARE = 0.05
"""The share of the patience that is spent before the test's pace is judged."""
_SHELL_WORDS = {"|", "||", "&&", ";", ">", ">>", "<", "2>&1", "!"}


class Bisection(NamedTuple):
    """All but the first three fields are about the steps before `step`, or about all if none failed."""

    step: int | None
    """The earliest step that was seen to fail; 0 if the input itself does."""
    reason: str
    op: int
    """The op that the verifier objects to; 0 if there is none."""
    passed: list[int]
    unjudged: dict[int, str]
    """Each with the reason."""
    untried: list[int]

    @property
    def passed_over(self) -> list[int]:
        """The steps just before the answer that could not be judged, any of which may be the real one."""
        last_passed = max(self.passed, default=-1) if self.step is not None else -1
        return [step for step in self.unjudged if step > last_passed]


def bisect_command(
    trace: Trace,
    command: str,
    progress: Progress | None = None,
    *,
    function: str | None = None,
    patience: float = PATIENCE,
    timeout: float = DEFAULT_RUN_TIMEOUT,
) -> Bisection:
    """`{}` in the command stands for a file that holds a step's IR, or only its `function`."""
    words, watcher = command_words(command), progress or Progress()
    with tempfile.TemporaryDirectory(prefix="irviz-") as folder:

        def judge(step: int) -> Verdict:
            watcher.report(f"Testing step {step:,}")
            top = function_named(trace.at(step), function)
            if function and not top:
                return Verdict("unknown", f"there is no function @{function}")
            text, soundness = print_step(trace, step, top)
            if soundness.outcome == "invalid":
                return Verdict("unknown", excuse(trace, step) or f"the IR is invalid: {soundness.reason}")
            if soundness.outcome == "unknown" and not missing_verifier(trace):
                return soundness
            path = Path(folder, f"step-{step}.mlir")
            path.write_text(text, encoding="utf-8")
            arguments = [word.replace("{}", str(path)) for word in words]
            run = processes.run_as_given(arguments, timeout, watcher)
            path.unlink(missing_ok=True)
            if run.status == 0:
                return VALID
            if soundness.outcome == "unknown" and (why := excuse(trace, step)):
                return Verdict("unknown", why)
            reason = f"the command {_complaint(run).replace(f'{folder}/', '')}"
            return Verdict("unknown" if run.status == CANNOT_JUDGE else "invalid", reason)

        return search(len(trace.steps), lambda steps: map(judge, steps), patience)


def bisect_verifier(
    trace: Trace, progress: Progress | None = None, *, function: str | None = None, patience: float = PATIENCE
) -> Bisection:
    """A half-converted state that fails is not judged, nor is dead code on its way out."""

    def test(steps: Sequence[int]) -> Iterator[Verdict]:
        for step, verdict in zip(steps, verdicts(trace, steps, progress), strict=True):
            if verdict.outcome == "valid" or (verdict.outcome == "unknown" and not trace.command):
                yield verdict
            elif verdict.outcome == "unknown":
                yield Verdict("unknown", excuse(trace, step) or verdict.reason)
            elif why := excuse(trace, step):
                yield Verdict("unknown", why)
            elif is_passes_own_work(trace, step, progress):
                yield Verdict("unknown", "its pass is part of the way through, and puts that right")
            elif verdict.op and not is_within(trace.at(step), verdict.op, function):
                yield Verdict("unknown", f"the verifier stops outside @{function}: {verdict.reason}")
            else:
                yield verdict

    return search(len(trace.steps), test, patience)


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


def search(last: int, test: Test, patience: float = PATIENCE) -> Bisection:
    """The first of the steps 0 to `last` that fails. If it is cancelled, the answer is what it has so far."""
    searcher = _Search(last, test)
    with contextlib.suppress(Cancelled):
        if last < _FEW_STEPS:
            searcher.try_in_order(searcher.untried())
        else:
            searcher.find_a_failure()
            searcher.halve()
            searcher.try_in_order(searcher.untried(), patience)
    return searcher.result()


class _Search:
    def __init__(self, last: int, test: Test) -> None:
        self._test = test
        self._verdicts: dict[int, Verdict] = {}
        self._end = last + 1
        """The earliest step that was seen to fail; one more than the last while none was."""

    def untried(self, start: int = 0) -> list[int]:
        return [step for step in range(start, self._end) if step not in self._verdicts]

    def try_in_order(self, steps: list[int], patience: float | None = None) -> None:
        """Until one fails, or their pace shows that all of them would take too long."""
        began = time.monotonic()
        for done, (step, verdict) in enumerate(zip(steps, self._test(steps), strict=True), 1):
            self._verdicts[step] = verdict
            if verdict.outcome == "invalid":
                self._end = step
                return
            share = max(done / len(steps), _PACING_SHARE)
            if patience is not None and time.monotonic() - began >= patience * share:
                return

    def find_a_failure(self) -> None:
        """In the input, or the last step that can be judged, or else in evenly spaced steps."""
        self.try_in_order([0])
        for step in reversed(self.untried()):
            self.try_in_order([step])
            if self._verdicts[step].outcome != "unknown":
                break
        if self._end not in self._verdicts and (steps := self.untried()):
            self.try_in_order(steps[:: -(-len(steps) // _PROBES)])

    def halve(self) -> None:
        """Narrow the gap between the failing step and the last one before it that passes."""
        gap = self.untried(max(self._passed(), default=0)) if self._end in self._verdicts else []
        while gap:
            middle = len(gap) // 2
            self.try_in_order([step := gap.pop(middle)])
            if (outcome := self._verdicts[step].outcome) != "unknown":
                gap = gap[:middle] if outcome == "invalid" else gap[middle:]

    def _passed(self) -> list[int]:
        return sorted(step for step, each in self._verdicts.items() if step < self._end and each == VALID)

    def result(self) -> Bisection:
        earlier = sorted((step, each) for step, each in self._verdicts.items() if step < self._end)
        unjudged = {step: each.reason for step, each in earlier if each.outcome == "unknown"}
        if failure := self._verdicts.get(self._end):
            return Bisection(self._end, failure.reason, failure.op, self._passed(), unjudged, self.untried())
        return Bisection(None, "", 0, self._passed(), unjudged, self.untried())


def summary(trace: Trace, found: Bisection) -> list[str]:
    """The answer in a sentence, and then what qualifies it."""
    is_complete, stop = not (found.untried or found.unjudged), ending(trace)
    if found.step == 0:
        lines = ["The input itself fails, before any step.", found.reason]
    elif found.step is not None:
        claim = "is the first that fails" if is_complete else "fails, but an earlier one may too"
        lines = [f"Step {found.step:,} {claim}: {caption_in_pass(trace, found.step)}.", found.reason]
    else:
        if not found.passed:
            outcome = "No step could be judged."
        elif is_complete and not stop:
            outcome = "No step fails."
        elif is_complete:
            outcome = "The IR up to there passes."
        else:
            outcome = f"No failure was found, but only these passed: {listed_steps(found.passed)}."
        lines, stop = [*filter(None, [stop]), outcome], ""
    lines += by_reason("Not judged", found.unjudged.items())
    if found.untried:
        lines.append(f"Not tried: {listed_steps(found.untried)}.")
    return [*lines, stop] if stop else lines


def _complaint(run: processes.Output) -> str:
    """With the first error. What a compiler prints last is usually a note, or the caret under some source."""
    text, reason = run.stderr[:_READ_CHARACTERS], run.last_error_line
    if found := _ERROR.search(text):
        reason = found[0]
    elif not reason.strip(" \t^~") and (diagnostics := _ABOVE_A_CARET.findall(text)):
        reason = diagnostics[-1]
    return ": ".join(filter(None, [run.exit_reason, reason.strip()[:_LONGEST_REASON]]))
