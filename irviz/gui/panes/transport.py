"""The bar along the bottom: buttons, the timeline, what this step did, and the progress of long work."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QToolBar, QWidget

from irviz.gui import plain, style
from irviz.gui.jobs import JobRunner
from irviz.gui.panes.timeline import Timeline
from irviz.gui.state.session import Session
from irviz.gui.state.step_index import StepIndex
from irviz.gui.widgets import USUAL, boxed, button, named, row
from irviz.trace.step_tree import pass_span
from irviz.trace.step_words import qualifiers, without_namespaces
from irviz.trace.trace import tally

REMARK_MS = 5000


class Transport(QToolBar):
    def __init__(self, session: Session, index: StepIndex) -> None:
        super().__init__("Step controls")
        self.setObjectName("transport")
        self.setMovable(False)
        self.setIconSize(style.ICON_SIZE)
        self.timeline = Timeline(session, index)
        self.caption = plain.ElidedLabel()
        self.activity = plain.ElidedLabel("muted")
        self.cancel_button = button("Cancel", self.cancel, role="compact")
        spinner = named(QProgressBar(maximum=0, textVisible=False), "Working")
        spinner.setFixedWidth(56)
        self._progress = self.activity, spinner, self.cancel_button
        # The timeline keeps its width when progress comes and goes.
        words = _squeezable((self.caption, 1), (self.activity, 1), spinner, self.cancel_button)
        self.buttons_end = self.addWidget(_squeezable((self.timeline, 11), (words, 9)))
        self._session = session
        self._runners: list[JobRunner] = []
        self._remark = QTimer(self, interval=REMARK_MS, singleShot=True)
        self._remark.timeout.connect(self._show_caption)
        session.said.connect(self._show_remark)
        session.trace_changed.connect(self._show_caption)
        session.step_changed.connect(self._show_caption)
        session.trace_grew.connect(self._on_growth)

    @property
    def busy(self) -> bool:
        return any(runner.busy for runner in self._runners)

    def show_progress_of(self, runner: JobRunner) -> None:
        self._runners.append(runner)
        runner.changed.connect(self._show_progress)
        self._show_progress()

    def cancel(self) -> None:
        for runner in self._runners:
            runner.cancel()

    def _show_progress(self) -> None:
        message = next((runner.message for runner in self._runners if runner.message), "")
        self.activity.show_line(message)
        for item in self._progress:
            item.setVisible(bool(message))

    def _on_growth(self) -> None:
        if not self._remark.isActive():
            self._show_caption()

    def _show_remark(self, remark: str) -> None:
        self.caption.show_line(remark)
        self._remark.start()

    def _show_caption(self) -> None:
        self._remark.stop()
        self.caption.show_line(caption(self._session))


def _squeezable(*parts: QWidget | tuple[QWidget, int]) -> QWidget:
    widget = boxed(row(*parts, spacing=USUAL))
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def caption(session: Session) -> str:
    """`2 of 4 · ConsecutiveConcatOptimization on tosa.concat · +1 −1 ~1`."""
    trace, (first, last) = session.trace, session.span
    total = f"{len(trace.steps):,}{'+' if session.growing else ''}"
    if not last:
        noun = "step" if total == "1" else "steps"
        return f"Input · {total} {noun} · press → for the first rewrite" if trace.steps else "Input"
    step = trace.steps.summary(last)
    if session.compared is None:
        parts = [f"{last:,} of {total}", without_namespaces(step.caption), tally(step.counts) or "no change"]
    else:
        whole = f"all of {trace.pass_name(step)}" if pass_span(trace, last) == (first, last) else ""
        start = f"Step {first:,}" if first else "Input"
        parts = [f"{start} → step {last:,} of {total}", whole, tally(session.changes) or "no difference"]
    return " · ".join(filter(None, [*parts, *(word for word, _ in qualifiers(step))]))
