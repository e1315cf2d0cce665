"""Telling the user how a run ended: the trace's error, its problems and its last finding."""

import re

from irviz.engines.building.records import Records
from irviz.ir import Problem
from irviz.trace import Finding, Trace

_RECENT_STEPS = 100


class Ending:
    def __init__(self, trace: Trace, records: Records) -> None:
        self._trace = trace
        self._records = records
        self._first_error: tuple[str, str] | None = None

    def hear_diagnostic(self, severity: str, message: str, location: str) -> None:
        found = re.search(re.escape(self._records.input_prefix) + r"(\d+):(\d+)", location)
        line, column = (int(found[1]), int(found[2])) if found else (0, 0)
        location = self._records.localize(location)
        elsewhere = f" (at {location})" if location and not found else ""
        self._trace.problems.append(Problem(message + elsewhere, line, column, severity))
        if severity == "error" and not self._first_error:
            self._first_error = message, location

    def finished(self) -> None:
        """The compiler came to an end by itself, which is a failure if it reported an error."""
        trace = self._trace
        if self._first_error:
            message, location = self._first_error
            trace.error = (f"{trace.passes[-1].name} failed: " if trace.passes else "") + _summary(message)
            op = self._op_at(location, message)
            trace.findings.append(Finding("failed", len(trace.steps), trace.error, (), op))

    def interrupted(self, how: str, last_words: str, attempt: tuple[str, int] | None) -> None:
        """`attempt` is the pattern that was running, and its root."""
        trace = self._trace
        trace.error = f"the compiler {how}" + (f": {last_words}" if last_words else "")
        patterns, id = ((attempt[0],), attempt[1]) if attempt else ((), 0)
        trace.findings.append(Finding("crash", len(trace.steps), trace.error, patterns, id))
        op = trace.at(0).find_op(id)
        trace.problems.append(Problem(trace.error, op.line, op.column) if op else Problem(trace.error))

    def stopped_at_limit(self, asked_for: bool) -> None:
        trace = self._trace
        recent = dict.fromkeys(step.name for step in trace.steps[-_RECENT_STEPS:] if step.kind == "pattern")
        advice = "" if asked_for else ", as a runaway; --max-steps sets another limit"
        message = f"stopped at the limit of {len(trace.steps):,} steps{advice}"
        trace.findings.append(Finding("limit", len(trace.steps), message, tuple(recent)))
        if not asked_for:
            trace.error = message
            trace.problems.append(Problem(message))

    def _op_at(self, location: str, message: str) -> int:
        """The op that a diagnostic is about: one at its location, by preference one that it names."""
        trace = self._trace
        if not (trace.exact and location):
            return 0
        ops = [op for op in trace.at(len(trace.steps)).walk() if op.location == location]
        return next((op.id for op in ops if f"'{op.name}'" in message), ops[0].id if ops else 0)


def _summary(message: str) -> str:
    """MLIR often appends the whole op, which the problem keeps and a summary can do without."""
    return re.sub(r': (%[^=]* = )?"[\w.]+"\(.*', "", message.partition("\n")[0])
