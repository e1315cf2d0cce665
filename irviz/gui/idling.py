"""Work for the time between one press of a held key and the next."""

import math
import time
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, Qt, QTimer

KEY_MARGIN = 0.001
"""Some work cannot pause at once, so none goes on this near to when a held key will repeat."""


class Idling(QObject):
    def __init__(self, parent: QObject, slice: float, after_slice: Callable[[], None] = lambda: None) -> None:
        """It works for `slice` seconds at a time. Of two that have work, the longer slice gets more done."""
        super().__init__(parent)
        self._slice = slice
        self.pace = 0.0
        """Seconds between the last two presses."""
        self._after_slice = after_slice
        self._work: Iterator[None] | None = None
        self._pressed_at = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def note_press(self) -> None:
        """Also drops the work, which was for another step."""
        now = time.monotonic()
        self.pace, self._pressed_at, self._work = now - self._pressed_at, now, None
        self._timer.stop()

    def assign(self, work: Iterator[None]) -> None:
        self._work = work

    def pause(self) -> None:
        self._timer.stop()

    def resume(self) -> None:
        if self._work and not self.busy:
            self._timer.start(0)

    def _advance(self) -> None:
        now, next_press = time.monotonic(), self._pressed_at + self.pace
        if abs(now - next_press) < KEY_MARGIN:
            self._timer.start(round(1000 * KEY_MARGIN))
            return
        deadline = min(now + self._slice, next_press - KEY_MARGIN if now < next_press else math.inf)
        for _ in self._work or ():
            if time.monotonic() > deadline:
                self._timer.start(0)
                break
        else:
            self._work = None
        self._after_slice()
