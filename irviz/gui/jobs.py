"""The window's one way to do slow work: numbered, cancellable jobs on a pool of threads.

A job is given plain data and returns plain data. It holds no Qt object, since those must be used and
destroyed on the GUI thread. It signals its number to that thread whenever it has a result.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import shiboken6
from PySide6.QtCore import QCoreApplication, QMetaMethod, QObject, Qt, QTimer, Signal

from irviz.errors import Cancelled, IrvizError, explained
from irviz.progress import Progress

T = TypeVar("T")

MESSAGE_MS = 100
"""Progress messages are shown no more often than this."""
MOST_THREADS = 256
"""Threads are made on demand. Many jobs only wait for a compiler, and must not hold up the others."""

_pool = ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="irviz-job")
_numbers = itertools.count(1)
_unfinished: set[Future[Any]] = set()
_runners: "WeakValueDictionary[int, JobRunner]" = WeakValueDictionary()
"""By the number of the job that each is running."""


class _Relay(QObject):
    """Carries news to the GUI thread. A runner cannot, because it may be deleted while its job runs."""

    news = Signal(int)

    def pass_on(self, number: int) -> None:
        if (runner := _runners.get(number)) and shiboken6.isValid(runner):
            runner.receive()


@functools.cache
def _relay() -> _Relay:
    relay = _Relay(QCoreApplication.instance())
    relay.news.connect(relay.pass_on, Qt.ConnectionType.QueuedConnection)
    return relay


class Job(Progress):
    """One request, as the function that works on it sees it."""

    def __init__(self, work: Callable[["Job"], object]) -> None:
        super().__init__()
        self.number = next(_numbers)
        self.stage = ""
        """Put before each message, by work that has several parts."""
        self.work = work
        self.early: deque[object] = deque()

    def show_early(self, partial: object) -> None:
        """Hand over a result that is usable now, before the final one."""
        self.early.append(partial)
        _relay().news.emit(self.number)

    def show(self, message: str) -> None:
        super().show(self.stage + message)


class JobRunner(QObject):
    """Runs one job at a time. Another cancels the first, drops its result, and waits for it to end."""

    changed = Signal()
    """It started, ended, or has a new message."""
    failed = Signal(object)
    """With an IrvizError, for bad input or a machine that is short of something. A bug is raised instead."""
    cancelled = Signal()

    def __init__(self, parent: QObject, restart_seconds: float = 0.0) -> None:
        """A job that interrupts another waits `restart_seconds`. Of a quick series, only the last runs."""
        super().__init__(parent)
        self.message = ""
        self._wanted: Job | None = None
        self._on_done: Callable[[Any], None] | None = None
        self._on_early: Callable[[Any], None] | None = None
        self._running: tuple[Job, Future[Any]] | None = None
        """The wanted job, or an earlier one that has yet to notice that it was cancelled."""
        self._restart_timer = QTimer(self, singleShot=True, interval=round(1000 * restart_seconds))
        self._restart_timer.timeout.connect(self._begin_if_free)
        self._message_timer = QTimer(self, interval=MESSAGE_MS)
        self._message_timer.timeout.connect(self._show_message)

    @property
    def busy(self) -> bool:
        return self._wanted is not None

    def start(
        self,
        work: Callable[[Job], T],
        on_done: Callable[[T], None],
        *,
        on_early: Callable[[T], None] | None = None,
        message: str = "",
    ) -> None:
        """Call `work` on another thread, then `on_done` with its result on this one."""
        self._interrupt()
        self._wanted, self._on_done, self._on_early = Job(work), on_done, on_early
        self._wanted.message = self.message = message
        self._message_timer.start()
        self._begin_if_free()
        self.changed.emit()

    def cancel(self) -> None:
        """Ask the job to stop. If it returns what it has so far, that is still delivered."""
        if self._wanted:
            self._wanted.cancel()

    def abandon(self) -> None:
        """Ask the job to stop, and hear no more of it."""
        if self._wanted:
            self._interrupt()
            self._forget()
            self.changed.emit()

    def receive(self) -> None:
        """Hand on what the running job has returned."""
        assert self._running
        job, future = running = self._running
        has_ended = future.done()  # asked first, so that no early result can follow the final one
        while job is self._wanted and job.early and self._on_early:
            self._on_early(job.early.popleft())
        if has_ended and self._running is running:
            self._running = None
            del _runners[job.number]
            if job is self._wanted:
                self._deliver(future)
            self._begin_if_free()

    def _interrupt(self) -> None:
        if self._wanted:
            self._wanted.cancel()
            if self._restart_timer.interval():
                self._restart_timer.start()

    def _forget(self) -> None:
        self._wanted = self._on_done = self._on_early = None
        self.message = ""
        self._message_timer.stop()

    def _begin_if_free(self) -> None:
        if self._wanted and not self._running and not self._restart_timer.isActive():
            _runners[self._wanted.number] = self
            self._running = self._wanted, _submit(self._wanted)

    def _show_message(self) -> None:
        if self._wanted and self._wanted.message != self.message:
            self.message = self._wanted.message
            self.changed.emit()

    def _deliver(self, future: Future[Any]) -> None:
        on_done, error = self._on_done, future.exception()
        self._forget()
        try:
            if isinstance(error, Cancelled):
                self.cancelled.emit()
            elif error and (expected := explained(error)) and self._is_heard():
                self.failed.emit(expected)
            elif on_done:
                on_done(future.result())
        finally:
            self.changed.emit()

    def _is_heard(self) -> bool:
        """If no pane shows this runner's failures, the window does."""
        return self.isSignalConnected(QMetaMethod.fromSignal(self.failed))


def _submit(job: Job) -> Future[Any]:
    news, number = _relay().news, job.number  # the relay must be made on this thread
    try:
        future = _pool.submit(_run, job)
    except RuntimeError as error:  # there is no memory for another thread's stack
        job.cancel()
        future = Future()
        future.set_exception(error)
    _unfinished.add(future)
    future.add_done_callback(_unfinished.discard)
    future.add_done_callback(lambda _: news.emit(number))
    return future


def _run(job: Job) -> object:
    job.check()
    try:
        return job.work(job)
    except (Cancelled, IrvizError, MemoryError) as error:
        # These are shown without a traceback, which would keep alive all that the work had made.
        error.__context__ = None
        raise error.with_traceback(None) from None


def wait_for_jobs(seconds: float) -> bool:
    """Give cancelled jobs the time to end their child processes. Returns whether all have ended."""
    return not wait(_unfinished.copy(), seconds).not_done
