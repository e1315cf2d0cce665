"""Work for the time between one press of a held key and the next."""

import time
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, Qt, QTimer

SLICE = 0.002
KEY_MARGIN = 0.004
"""Some work cannot be cut into slices so short, so none starts this near to when a held key will repeat."""


class Idling(QObject):
    def __init__(self, parent: QObject, after_slice: Callable[[], None]) -> None:
        super().__init__(parent)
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
        """Go on, once what is waiting to be painted has been."""
        if self._work:
            self._timer.start(1)

    def _advance(self) -> None:
        now = time.monotonic()
        if abs(now - self._pressed_at - self.pace) < KEY_MARGIN:
            self._timer.start(round(1000 * KEY_MARGIN))
            return
        for _ in self._work or ():
            if time.monotonic() > now + SLICE:
                self._timer.start(0)
                break
        else:
            self._work = None
        self._after_slice()
