"""The passes, iterations and attempts that the compiler is in, and what the trace keeps of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from irviz.build import events
from irviz.build.ending import Ending
from irviz.build.events import Event
from irviz.build.pattern_names import readable
from irviz.build.step_writer import StepWriter
from irviz.trace import Finding
from irviz.trace.attempts import Outcome
from irviz.trace.steps import Driver

OUTCOMES: dict[int, Outcome] = {
    events.FAILED: "failed", events.SUCCEEDED: "applied", events.VETOED: "vetoed",
    events.ROLLED_BACK: "rolled back",
}  # fmt: skip
_REWRITING = "rewriting"
"""The pass of a driver that a compiler runs outside any."""


@dataclass(slots=True)
class OpenAction:
    kind: str
    name: str = ""
    op: int = 0
    first_step: int = 0
    reason: str = ""
    op_name: str = ""
    number: int | None = None
    """Of an attempt or a pass run among the trace's, or of an iteration among its driver's."""


class Actions:
    def __init__(self, steps: StepWriter, ending: Ending, pass_names: Mapping[str, str]) -> None:
        """`pass_names` says what to call the first run of each of these passes."""
        self.open: list[OpenAction] = []
        """Outermost first."""
        self._steps, self._writer, self._texts = steps, steps.writer, steps.ir.reader.texts
        self._ending, self._pass_names = ending, dict(pass_names)
        self._unconverged: tuple[OpenAction, int] | None = None
        """An iteration in which a pattern applied, and its last step."""

    @property
    def attempt(self) -> OpenAction | None:
        """The innermost action, if it is one."""
        return self.open[-1] if self.open and self.open[-1].kind == "try" else None

    def innermost(self, kind: str) -> OpenAction | None:
        return next((each for each in reversed(self.open) if each.kind == kind), None)

    def begin(self, event: Event) -> None:
        kind, steps, passes = event[0], self._steps, self._writer.passes
        action = OpenAction(kind, first_step=self._writer.step_count)
        if kind != "try":
            self._settle_convergence(continued=kind == "iteration" and event[1] > 1)
        if kind != "pass" and not self.open and not (passes and passes[-1].name == _REWRITING):
            steps.begin_pass(_REWRITING)
        match event:
            case "try", pattern, op:
                action.name, action.op = readable(self._texts[pattern]), op
                self.log(action, action.first_step, "unfinished")
            case "iteration", number:
                action.number = number
                self.add_driver("greedy")
            case "pass", text, op:
                name, target = readable(self._texts[text]), steps.ir.ops.get(op)
                action.name, action.op = self._pass_names.pop(name, name), op
                parent = steps.pass_run if self.innermost("pass") else -1
                action.number = steps.begin_pass(action.name, target.title if target else "", parent)
                self._ending.begin_pass(action.number)
        self.open.append(action)

    def end(self, action: OpenAction, outcome: int, nanoseconds: int) -> None:
        """Of the action that has just been taken off `open`."""
        writer, number = self._writer, action.number or 0
        if action.kind == "try":
            after_step = action.first_step if outcome == events.SUCCEEDED else writer.step_count
            self.log(action, after_step, OUTCOMES[outcome], nanoseconds)
            return
        self._settle_convergence(continued=False)
        if action.kind == "pass":
            self._ending.end_pass(outcome)
            if nanoseconds > 0:
                writer.passes[number] = writer.passes[number]._replace(nanoseconds=nanoseconds)
            if (parent := writer.passes[number].parent) >= 0:
                self._steps.pass_run = parent
        # Drivers that are asked for a single sweep are no news.
        elif action.kind == "iteration" and number > 1 and self._steps.last_pattern_step > action.first_step:
            self._unconverged = action, writer.step_count

    def add_driver(self, driver: Driver) -> None:
        passes, index = self._writer.passes, self._steps.pass_run
        if index >= 0 and driver not in passes[index].drivers:
            passes[index] = passes[index]._replace(drivers=(*passes[index].drivers, driver))

    def log(self, attempt: OpenAction, after_step: int, outcome: Outcome, nanoseconds: int = 0) -> None:
        op = self._steps.ir.ops.get(attempt.op)
        attempt.op_name = op.name if op else attempt.op_name  # by its end, the op may be freed
        attempt.number = self._writer.add_attempt(
            attempt.op, attempt.op_name, attempt.name, self._steps.pass_run, after_step, outcome,
            attempt.reason, nanoseconds, attempt.number,
        )  # fmt: skip

    def log_plain_failures(self, chunk: Sequence[Event], position: int) -> int:
        """A short cut for nine attempts in ten. Returns the position of an event that is left."""
        texts, ops, add = self._texts, self._steps.ir.ops, self._writer.add_attempt
        run, step, last = self._steps.pass_run, self._writer.step_count, len(chunk) - 3
        while position < last and chunk[position][0] == "try":
            end, reason, length = chunk[position + 1], "", 2
            if end[0] == "reason":
                end, reason, length = chunk[position + 2], texts[end[1]], 3
            if end[0] != "end" or end[1] != events.FAILED:
                break
            _, pattern, id = chunk[position]
            name = op.name if (op := ops.get(id)) else ""
            add(id, name, readable(texts[pattern]), run, step, "failed", reason, end[2])
            position += length
        return position

    def _settle_convergence(self, continued: bool) -> None:
        """A greedy driver follows an iteration in which a pattern applied with another, unless it may not."""
        if self._unconverged and not continued:
            iteration, last = self._unconverged
            steps = self._writer.read().steps.summaries(iteration.first_step, last)
            patterns = tuple(dict.fromkeys(step.name for step in steps if step.kind == "pattern"))
            count = iteration.number
            message = f"the greedy driver gave up after {count} iterations, with patterns still applying"
            self._writer.header.findings.append(Finding("limit", last, message, patterns))
        self._unconverged = None


def with_reason(earlier: str, reason: str) -> str:
    return f"{earlier}; {reason}" if earlier and reason not in earlier else earlier or reason
