"""Keeping back a conversion pattern's events until it is known whether they stand.

After a pattern has applied, its new ops are legalized in turn. If one can't be, all of that is undone.
"""

from irviz.build import events
from irviz.build.events import Event

_ACTIONS = ("try", "pass", "iteration")


class HeldEvents:
    """The events from an attempt's step to its end. Undone steps are dropped, and their facts cancel out."""

    def __init__(self, step: Event) -> None:
        self.events = [step]
        self.steps = 1
        self._starts = [0]

    def add(self, event: Event) -> bool:
        """Returns whether the attempt is still running."""
        if event[0] in _ACTIONS:
            self._starts.append(len(self.events))
        elif event[0] == "step":
            self.steps += 1
        elif event[0] == "end":
            start = self._starts.pop()
            if event[1] == events.ROLLED_BACK:
                self._undo(start)
        self.events.append(event)
        return bool(self._starts)

    def _undo(self, start: int) -> None:
        """What is left is one step, which is empty unless the rollback missed something."""
        undone, self.events[start:] = self.events[start:], []
        for event in undone:
            if event[0] == "step" and (event is not undone[-1] or event[1] != "failure"):
                self.steps -= 1
            elif event[:2] == ("end", events.SUCCEEDED):
                self.events.append(("end", events.ROLLED_BACK, event[2]))
            else:
                self.events.append(event)
