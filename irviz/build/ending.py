"""What the compiler said of its own run: its diagnostics, its verdicts, and how it ended."""

import re
import signal
from typing import NamedTuple

from irviz.build import events
from irviz.build.backtraces import Frame, describe_frames
from irviz.build.events import Event
from irviz.build.fact_reader import FactReader
from irviz.ir import Problem
from irviz.store.writer import TraceWriter
from irviz.trace import Finding
from irviz.trace.steps import Verdict

_RECENT_STEPS = 100
_LONGEST_LOCATION = 200


class _Error(NamedTuple):
    problem: int
    """Its place among the trace's problems."""
    message: str
    location: str
    after_step: int


class Ending:
    def __init__(self, writer: TraceWriter, reader: FactReader) -> None:
        self._writer, self._header = writer, writer.header
        self._reader = reader
        self._passes: list[tuple[int, list[_Error]]] = []
        """The runs that have not ended, each with its errors."""
        self._last_pass = -1
        self._undecided: tuple[int, list[_Error]] | None = None
        """A pass that reported errors, where the recorder can't tell if it failed."""
        self.crash = ""
        """As in `crashed (SIGSEGV)`, if the recorder saw that."""
        self.frames: list[Frame] = []

    def hear(self, event: Event) -> None:
        texts = self._reader.texts
        match event:
            case "diagnostic", severity, message, location:
                self.hear_diagnostic(events.SEVERITIES[severity], texts[message], texts[location])
            case "verdict", outcome, complaint, location:
                self._hear_verdict(outcome, texts[complaint], self._reader.localize(texts[location]))
            case "signal", number:
                self.crash, self.frames = f"crashed ({signal.Signals(number).name})", []
            case "frame", symbol, file, offset:
                self.frames.append(Frame(str(symbol), str(file), int(offset)))
            case _:
                raise ValueError(f"unknown event {event[0]!r}")

    def _hear_verdict(self, outcome: int, complaint: str, location: str) -> None:
        complaint = complaint.partition("\n")[0]
        verdicts = (
            Verdict("invalid", complaint, self._op_at(location, complaint)),
            Verdict("valid"),
            Verdict("unknown", "the compiler's verifier crashed"),
        )
        self._writer.add_verdict(verdicts[outcome])

    def hear_diagnostic(self, severity: str, message: str, location: str) -> None:
        found = re.search(re.escape(self._reader.input_prefix) + r"(\d+):(\d+)", location)
        line, column = (int(found[1]), int(found[2])) if found else (0, 0)
        message, location = message.strip(), self._reader.localize(location)
        elsewhere = f" (at {_plain_place(location)})" if location and not found else ""
        self._header.problems.append(Problem(message + elsewhere, line, column, severity))
        if severity != "error":
            return
        error = _Error(len(self._header.problems) - 1, message, location, self._writer.step_count)
        if self._passes:
            self._passes[-1][1].append(error)
        elif self._is_from_the_verifier(error):
            self._fail(self._last_pass, [error])
        else:
            self._excuse(-1, [error])

    def _is_from_the_verifier(self, error: _Error) -> bool:
        """It follows each pass. A program that irviz didn't give its input may also parse or translate."""
        if self._header.recipe:
            return True
        if verdict := self._writer.verdict:
            return verdict.outcome != "valid"
        return not error.location or bool(self._op_at(error.location, error.message))

    def begin_pass(self, run: int) -> None:
        if self._undecided:
            self._excuse(*self._undecided)
        self._undecided, self.crash = None, ""
        self._passes.append((run, []))

    def end_pass(self, outcome: int) -> None:
        run, errors = self._passes.pop()
        self._last_pass = run
        if outcome == events.FAILED:
            self._fail(run, errors)
        elif outcome == events.SUCCEEDED:
            self._excuse(run, errors)
        elif errors:
            self._undecided = run, errors

    def _excuse(self, run: int, errors: list[_Error]) -> None:
        """A pass may report an error and succeed."""
        problems = self._header.problems
        name = self._writer.passes[run].name if run >= 0 else "outside any pass, the compiler"
        for index in (each.problem for each in errors):
            message = f"{name} reported an error: {problems[index].message}"
            problems[index] = problems[index]._replace(message=message, severity="warning")

    def _fail(self, run: int, errors: list[_Error], otherwise: str = "it gave no reason") -> None:
        if self._header.error:
            return
        message, location = (errors[0].message, errors[0].location) if errors else (otherwise, "")
        error = (f"{self._writer.passes[run].name} failed: " if run >= 0 else "") + _summary(message)
        self._writer.fail("failed", error, op=self._op_at(location, message), pass_run=run)
        if not errors:
            self._header.problems.append(Problem(error))

    def abandoned(self, where: str) -> None:
        """The program has caught an exception or a crash, and goes on."""
        if self.crash:
            self.interrupted(f"{self.crash} {where}".strip(), "", None)
        elif self._passes:
            self._fail(*self._passes[-1], "it was left by an exception")
        self.crash, self._passes = "", []

    def finished(self) -> None:
        """The compiler came to an end by itself."""
        if self._undecided:
            self._fail(*self._undecided)

    def interrupted(self, how: str, last_error_line: str, attempt: tuple[str, int] | None) -> None:
        """`attempt` is the pattern that was running, and its root."""
        header = self._header
        error = f"the compiler {how}" + (f": {last_error_line}" if last_error_line else "")
        patterns, id = ((attempt[0],), attempt[1]) if attempt else ((), 0)
        self._writer.fail("crash", error, patterns, id)
        op = self._writer.read().at(0).find_op(id)
        header.problems.append(Problem(error, op.line, op.column) if op else Problem(error))
        header.backtrace = describe_frames(self.frames)
        if header.backtrace:
            frames = "".join(f"\n  #{number} {frame}" for number, frame in enumerate(header.backtrace))
            header.problems.append(Problem(f"the compiler's backtrace:{frames}", severity="note"))

    def lost_track(self, what: str, where: str) -> None:
        """The compiler has gone on, and the trace can't."""
        error = f"{what}{f' ({where})' if where else ''}, so later steps are unknown"
        self._writer.fail("limit", error)
        self._header.problems.append(Problem(error))

    def stopped_at_limit(self, asked_for: bool) -> None:
        header = self._header
        # What a running pass has said since the last step belongs to the step that is cut off.
        late = {
            each.problem
            for _, errors in self._passes
            for each in errors
            if each.after_step == self._writer.step_count
        }
        header.problems[:] = [each for index, each in enumerate(header.problems) if index not in late]
        steps = self._writer.read().steps.summaries(-_RECENT_STEPS)
        recent = dict.fromkeys(step.name for step in steps if step.kind == "pattern")
        advice = "" if asked_for else ", as a runaway; --max-steps sets another limit"
        message = f"stopped at the limit of {self._writer.step_count:,} steps{advice}"
        header.findings.append(Finding("limit", self._writer.step_count, message, tuple(recent)))
        if not asked_for:
            header.error = message
            header.problems.append(Problem(message))

    def _op_at(self, location: str, message: str) -> int:
        """The op that a diagnostic is about: one at its location, by preference one that it names."""
        if not (self._writer.started and location):
            return 0
        ops = [op for op in self._writer.state.ops.values() if op.location == location]
        return next((op.id for op in ops if f"'{op.name}'" in message), ops[0].id if ops else 0)


def _plain_place(location: str) -> str:
    """A location may hold a page of debug information."""
    first = re.search(r'"[^"]+":\d+:\d+', location)
    return f"loc({first[0]})" if first and len(location) > _LONGEST_LOCATION else location


def _summary(message: str) -> str:
    """MLIR often appends the whole op, which the problem keeps and a summary can do without."""
    return re.sub(r': (%[^=]* = )?"[\w.]+"\(.*', "", message.partition("\n")[0])
