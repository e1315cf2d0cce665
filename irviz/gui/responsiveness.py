"""Keeps Python's runtime from stalling the GUI thread while workers build millions of records."""

import gc
import sys
import time

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QGuiApplication

SWITCH_SECONDS = 0.0002
"""Each call from Qt into Python waits this long for a busy worker, and a frame makes a hundred of them."""
COLLECT_MS = 100
FULL_SECONDS = 300
QUICK_OBJECTS = 15_000
"""The collector visits this many objects in a few milliseconds."""


class Responsiveness(QObject):
    """Takes over garbage collection.

    Left alone, it would walk every record again and again, for seconds at a time, and on whichever
    thread happened to allocate, where destroying a Qt object is a crash.
    """

    def __init__(self, application: QGuiApplication) -> None:
        super().__init__(application)
        self._next_full = time.monotonic() + FULL_SECONDS
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.disable()
        gc.freeze()
        timer = QTimer(self, interval=COLLECT_MS)
        timer.timeout.connect(self._collect_the_young)
        timer.start()
        application.applicationStateChanged.connect(self._collect_all_unseen)

    def _collect_the_young(self) -> None:
        # A burst of allocation is a module being read or recorded, and that holds no cycles.
        if gc.get_count()[0] < QUICK_OBJECTS:
            gc.collect(0)
        gc.freeze()

    def _collect_all_unseen(self, state: Qt.ApplicationState) -> None:
        """A full collection is rare, and waits until the user has turned to another program."""
        if state != Qt.ApplicationState.ApplicationActive and time.monotonic() > self._next_full:
            self._next_full = time.monotonic() + FULL_SECONDS
            gc.unfreeze()
            gc.collect()
            gc.freeze()
