"""Telling the user that a recording upgraded its input, failed, found something, or changed nothing."""

import re
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from irviz.analysis.run_outcome import cause_of_runaway, ending, never_ran
from irviz.analysis.why.attempts import failures
from irviz.confinement import why_trust_is_needed
from irviz.engines.compilers import ListedEngine
from irviz.engines.tool_offers import offer
from irviz.engines.upgrading import upgrade_notes
from irviz.gui.jobs import JobRunner
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.pipeline_text import to_text
from irviz.gui.state.session import Notice, Session
from irviz.text.wording import counted, elide
from irviz.trace import Finding, Recipe

_LACKING = {
    re.compile(r"refused the input: Dialect `([\w$-]+)' not found"): "the {} dialect",
    re.compile(r"refused the input: custom op '([\w$.-]+)' is unknown"): "the op {}",
    re.compile(r"^unknown pass '([\w$.-]+)'"): "the pass {}, which the file asks for",
}
"""Failures that are no fault of a file or of someone who only opened it, with what the compiler lacks."""
Button = tuple[str, Callable[[], object]]
_COMMAND_LINE_ADVICE = re.compile(r"\. Try |; choose another pipeline")


def severity_of(finding: Finding) -> str:
    return "error" if finding.kind in ("invalid", "crash", "failed", "numbers") else "warning"


def _lacking(error: str) -> str:
    found = ((pattern.search(error), words) for pattern, words in _LACKING.items())
    return next((words.format(match[1]) for match, words in found if match), "")


class RunNotices(QObject):
    details_wanted = Signal()
    backtrace_wanted = Signal()
    pipeline_wanted = Signal()
    place_wanted = Signal(int, int)
    failure_wanted = Signal()
    refusal_wanted = Signal()

    def __init__(self, session: Session, pipeline_runs: PipelineRuns) -> None:
        super().__init__(session)
        self._session, self._pipeline_runs = session, pipeline_runs
        self._offer_runner = JobRunner(self)
        pipeline_runs.finished.connect(self._tell)
        session.trace_changed.connect(self._offer_runner.abandon)
        session.trace_changed.connect(self._tell_of_upgrade)

    def show_runaway(self) -> None:
        session = self._session
        if cause := cause_of_runaway(session.trace):
            session.go_to(cause.step)
            session.say(cause.message)
        elif never_ran(session.trace):
            session.say(ending(session.trace))
        elif session.trace.exact:
            found = "No loop, idle pattern, endless growth or limit was found in these steps"
            session.say(". ".join(filter(None, [found, ending(session.trace)])))
        else:
            session.say("Loops can be found only in steps that irviz recorded rewrite by rewrite")

    def _tell_of_upgrade(self) -> None:
        notice = None
        if notes := upgrade_notes(self._session.trace):
            more = f", and {counted(len(notes) - 1, 'other change')}" if notes[1:] else ""
            notice = Notice(f"The input is shown as {notes[0].message}{more}.", "note", (self._details(),))
        self._session.notify("upgrade", notice)

    def _tell(self) -> None:
        session, trace = self._session, self._session.trace
        if self._pipeline_runs.active and (reason := why_trust_is_needed(trace.error)):
            self._pipeline_runs.ask_for_trust(reason)
            return
        notice = None
        asked = self._pipeline_runs.asked
        only_reads = not (asked.pipeline or asked.patterns or asked.tool or trace.steps or trace.command)
        if only_reads and (lacking := _lacking(trace.error or "")):
            text = f"Shown without steps: the compiler lacks {lacking}."
            notice = Notice(text, "quiet", (self._details(),))
            session.notify("fallback", None)
        elif trace.error:
            notice = self._failure(trace.error)
        elif trace.findings:
            finding = trace.findings[0]
            notice = Notice(finding.message, "warning", (self._to_step(finding.step), self._details()))
        elif not trace.steps and trace.engine and "consent" not in session.notices:
            notice = self._no_change(trace.recipe)
        elif trace.engine == "two files" and session.document.traces[1:]:
            notice = self._differences()
        session.notify("outcome", notice and self._with_reason(notice))
        if trace.error and (recipe := trace.recipe) and self._pipeline_runs.active:
            self._offer_runner.start(lambda job: offer(trace, recipe, job), self._offer)

    def _with_reason(self, notice: Notice) -> Notice:
        """Lead from the notice that a run failed, or changed nothing, to the reason why."""
        trace = self._session.trace
        if not trace.error:
            if len(trace.attempts) and not trace.steps:
                return notice._replace(buttons=(("Why?", self.refusal_wanted.emit), *notice.buttons))
        elif failures(trace):
            return notice._replace(buttons=(("Why?", self.failure_wanted.emit), *notice.buttons[-1:]))
        elif (cause := cause_of_runaway(trace)) and cause.message != trace.error:
            text = f"It won't converge: {cause.message}. The run was stopped at step {len(trace.steps):,}."
            return Notice(text, "error", ((f"Step {cause.step:,}", self.show_runaway), *notice.buttons[-1:]))
        return notice

    def _failure(self, error: str) -> Notice:
        trace = self._session.trace
        message = elide(_COMMAND_LINE_ADVICE.split(error)[0], 260).rstrip(".")
        if message.startswith(("the ", "unknown ")):  # a pass's or a file's name keeps its case
            message = message[0].upper() + message[1:]
        message += "" if message.endswith(("?", "…")) else "."
        buttons = [("Backtrace", self.backtrace_wanted.emit) if trace.backtrace else self._details()]
        if fault := next((each for each in trace.problems if each.severity == "error" and each.line), None):
            buttons.insert(
                0, (f"Line {fault.line}", partial(self.place_wanted.emit, fault.line, fault.column))
            )
        if trace.steps:
            message += f" {counted(len(trace.steps), 'step')} came before that."
            buttons.insert(0, self._to_step(len(trace.steps)))
        return Notice(message, "warning" if "was cancelled" in error else "error", tuple(buttons))

    def _no_change(self, recipe: Recipe | None) -> Notice:
        session, pipeline_runs = self._session, self._pipeline_runs
        if session.trace.command:
            return self._other_modules()
        if recipe is None:
            return self._differences()
        text = f"“{elide(to_text(recipe), 80)}” changed nothing {self._here()}."
        if attempts := len(session.trace.attempts):
            text += f" {counted(attempts, 'attempt')} to match failed."
        buttons: list[Button] = [("Try another pipeline", self.pipeline_wanted.emit)]
        if session.module + 1 < len(session.document.traces):
            buttons.append(("Next module", partial(pipeline_runs.show_module, session.module + 1)))
        return Notice(text, "note", tuple(buttons))

    def _differences(self) -> Notice:
        """How this module of two files, or of a log, stands among the others."""
        session, traces = self._session, self._session.document.traces
        differing = [index for index, trace in enumerate(traces) if trace.steps]
        text = "" if session.module in differing else f"Nothing differs {self._here()}. "
        if not differing:
            return Notice(
                f"Nothing differs in any of the {len(traces):,} modules." if traces[1:] else text.strip()
            )
        text += f"{len(differing):,} of {len(traces):,} modules differ{'' if differing[1:] else 's'}."
        following = next((index for index in differing if index > session.module), differing[0])
        title = "Next difference" if following > session.module else "First difference"
        button = title, partial(self._pipeline_runs.show_module, following)
        return Notice(text, "note", () if following == session.module else (button,))

    def _other_modules(self) -> Notice:
        session = self._session
        changed = [index for index, trace in enumerate(session.document.traces) if trace.steps]
        text = f"{counted(len(session.trace.passes), 'pass run')} changed nothing {self._here()}."
        if not changed:
            return Notice(text)
        following = next((index for index in changed if index > session.module), changed[0])
        return Notice(
            text, "note", (("A module with steps", partial(self._pipeline_runs.show_module, following)),)
        )

    def _here(self) -> str:
        count = len(self._session.document.traces)
        return f"in module {self._session.module + 1:,} of {count:,}" if count > 1 else "here"

    def _offer(self, engine: ListedEngine | None) -> None:
        if engine and (notice := self._session.notices.get("outcome")):
            use: Button = (f"Use {engine.name}", partial(self._pipeline_runs.use_tool, engine.tool))
            text = f"{notice.text} {engine.name} accepts it."
            self._session.notify("outcome", Notice(text, notice.severity, (use, *notice.buttons)))

    def _details(self) -> Button:
        return "Details", self.details_wanted.emit

    def _to_step(self, step: int) -> Button:
        return f"Step {step:,}", partial(self._session.go_to, step)
