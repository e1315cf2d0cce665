"""The change that the rewrite view shows, which a job finds and lays out."""

from PySide6.QtCore import QObject, Signal

from irviz.drawing.rewrite_sides import LaidOutChange, lay_out_change
from irviz.drawing.view import View
from irviz.graph.rewrite import MANY_OPS, Change, Rewrite, find_rewrite
from irviz.gui.jobs import Job, JobRunner
from irviz.trace import Changes, Trace

FINDING = "Finding the separate changes"
MOST_MISSED = 3
"""Under a held key, a picture stays while so many steps go by with none of their own."""


class RewriteLoader(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.runner = JobRunner(self)
        self.runner.changed.connect(self._notice_delay)
        self.rewrite: Rewrite | None = None
        """None while it is being worked out."""
        self.index = 0
        """Of the change on show."""
        self.shown: LaidOutChange | None = None
        self._view = View()
        self._wanted_op = 0
        self._missed = 0

    @property
    def count(self) -> int:
        return len(self.rewrite.changes) if self.rewrite else 0

    @property
    def is_behind(self) -> bool:
        """The picture on show is of an earlier step."""
        return self.rewrite is None and self.runner.busy

    @property
    def is_imminent(self) -> bool:
        """A new picture is on its way, and has not yet taken long enough to say so."""
        return self.runner.busy and not self.runner.message

    def load(self, trace: Trace, span: tuple[int, int], changes: Changes, view: View, op: int = 0) -> None:
        """Start at the change that has this op, or else at the first in the function on show."""
        is_small = sum(map(len, changes)) <= MANY_OPS
        self._missed = 0 if self.rewrite else self._missed + 1
        # A small step is soon there, so the last picture stays until then.
        is_recent = self.shown and self.shown.excerpt.rewrite.trace is trace and self._missed <= MOST_MISSED
        self._view, self._wanted_op, self.rewrite = view, op, None

        def find(job: Job) -> tuple[Rewrite, int, LaidOutChange]:
            job.report(FINDING)
            rewrite = find_rewrite(trace, *span, job, changes)
            changes_here = (
                n for n, each in enumerate(rewrite.changes) if rewrite.is_within(each, view.scope)
            )
            index = rewrite.change_of[op] if op in rewrite.change_of else next(changes_here, 0)
            return rewrite, index, lay_out_change(rewrite, _change(rewrite, index), view, job)

        def arrive(found: tuple[Rewrite, int, LaidOutChange]) -> None:
            self.rewrite, index, self.shown = found
            self.index = self.rewrite.change_of.get(self._wanted_op, index)
            if (self._view, self._wanted_op) == (view, op):
                self.changed.emit()
            else:
                self._lay_out()

        self.runner.start(find, arrive, message="" if is_small else FINDING)
        if not (is_small and is_recent):
            self._show(None)

    def clear(self) -> None:
        self.runner.abandon()
        self.rewrite = self.shown = None
        self.changed.emit()

    def set_view(self, view: View) -> None:
        if view != self._view:
            self._view = view
            self._lay_out()

    def go_to(self, index: int) -> None:
        if index != self.index and 0 <= index < self.count:
            self.index = index
            self._lay_out()

    def go_to_op(self, id: int) -> None:
        """To the change that has this op, if one has. If the changes aren't known yet, once they are."""
        self._wanted_op = id
        if self.rewrite:
            self.go_to(self.rewrite.change_of.get(id, self.index))

    def _lay_out(self) -> None:
        if self.rewrite:
            work = self.rewrite, _change(self.rewrite, self.index), self._view
            self.runner.start(lambda job: lay_out_change(*work, job), self._show)

    def _show(self, shown: LaidOutChange | None) -> None:
        self.shown = shown
        self.changed.emit()

    def _notice_delay(self) -> None:
        """An outdated picture goes when its job turns out to be long, or is cancelled."""
        wanted = self.rewrite and _change(self.rewrite, self.index)
        is_wrong = self.shown.excerpt.change != wanted if self.shown else self.runner.busy
        if is_wrong and not self.is_imminent:
            self._show(None)


def _change(rewrite: Rewrite, index: int) -> Change:
    return rewrite.changes[index] if rewrite.changes else Change(())
