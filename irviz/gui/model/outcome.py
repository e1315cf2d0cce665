"""What to tell the user about a recording that failed, or changed nothing."""

from collections.abc import Callable

from irviz.gui import plain
from irviz.gui.model.pipeline_text import to_text
from irviz.gui.model.recorder import Recorder
from irviz.gui.model.session import Notice, Session

Button = tuple[str, Callable[[], object]]


def outcome(
    session: Session, recorder: Recorder, *, details: Button, other_pipeline: Button
) -> Notice | None:
    trace = session.trace
    if trace.error:
        kept = (
            f" The {plain.counted(len(trace.steps), 'step')} before that can still be seen."
            if trace.steps
            else ""
        )
        last: Button = ("Last step", lambda: session.go_to(len(trace.steps)))
        message = plain.clipped(trace.error, 260).rstrip(".")
        return Notice(
            f"{message[0].upper()}{message[1:]}.{kept}", "error", (*[last] * bool(trace.steps), details)
        )
    if trace.findings:
        finding = trace.findings[0]
        there: Button = (f"Step {finding.step:,}", lambda: session.go_to(finding.step))
        return Notice(finding.message, "warning", (there, details))
    if trace.steps or not trace.engine:
        return None
    if not trace.recipe:
        return Notice("Nothing differs from one dump to the next.")
    tried = f" {plain.counted(len(trace.attempts), 'attempt')} to match a pattern failed." * bool(
        trace.attempts
    )
    buttons = [other_pipeline]
    if session.module + 1 < len(session.document.traces):
        buttons.append(("Next module", lambda: recorder.show_module(session.module + 1)))
    return Notice(
        f"“{plain.clipped(to_text(trace.recipe), 80)}” changed nothing here.{tried}", "note", tuple(buttons)
    )
