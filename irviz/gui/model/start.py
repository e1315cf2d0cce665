"""Where a new tab begins, as the command line says."""

from dataclasses import dataclass, field

from irviz.gui.model.place import LAST, Place, find_function
from irviz.gui.model.recorder import Recorder
from irviz.gui.model.session import Notice, Session
from irviz.trace import Recipe


@dataclass(frozen=True)
class Start:
    recipe: Recipe = field(default_factory=Recipe)
    module: int | None = None
    """From 1."""
    function: str = ""
    step: int = 0

    def begin(self, session: Session, recorder: Recorder) -> None:
        """What cannot be had is said in a notice, and the nearest thing is shown."""
        traces = session.document.traces
        candidates = range(len(traces))
        if self.module is not None and 1 <= self.module <= len(traces):
            candidates = range(self.module - 1, self.module)
        elif self.module is not None:
            _warn(session, f"There is no module {self.module}: the file has {len(traces)}.")
        having = (index for index in candidates if find_function(traces[index].at(0), self.function))
        if self.function and (found := next(having, None)) is not None:
            session.module = found
        else:
            session.module = candidates[0]
            if self.function:
                _warn(session, f"There is no function @{self.function}.")

        def check_step() -> None:
            recorder.finished.disconnect(check_step)
            if len(session.trace.steps) < self.step < LAST and not session.growing:
                _warn(session, f"There is no step {self.step}: the trace has {len(session.trace.steps)}.")

        recorder.finished.connect(check_step)
        recorder.open(session.document, Place(self.step, function=self.function))


def _warn(session: Session, text: str) -> None:
    session.notify("start", Notice(text, "warning"))
