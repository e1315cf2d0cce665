"""Progress reports that double as cancellation points."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from irviz.errors import Cancelled

T = TypeVar("T")


class Progress:
    """Handed to long work, which reports through it and stops when it is cancelled from any thread."""

    def __init__(self, listener: Callable[[str], None] | None = None) -> None:
        self._listener = listener
        self.message = ""
        self.cancelled = False

    def cancel(self) -> None:
        self.cancelled = True

    def report(self, message: str) -> None:
        """Say what is being done now. Raises `Cancelled` once the work is no longer wanted."""
        self.check()
        self.show(message)

    def show(self, message: str) -> None:
        """Report from work that has to finish even if cancelled."""
        if message != self.message:
            self.message = message
            if self._listener:
                self._listener(message)

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def checking(self, items: Iterable[T]) -> Iterator[T]:
        """The items, with a check before each."""
        for item in items:
            self.check()
            yield item


def on_termination(end: Callable[[int], object]) -> None:
    """Call `end` with the exit status on SIGTERM or SIGHUP, unless that is ignored, as under `nohup`."""
    for number in () if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: end(128 + received))


def exit_on_termination(prepare: Callable[[], object] = lambda: None) -> None:
    """End by an exception, so that compilers are stopped and temporary files removed on the way out."""

    def end(status: int) -> None:
        on_termination(lambda _: None)
        prepare()
        sys.exit(status)

    def end_again(discarded: "sys.UnraisableHookArgs") -> None:
        """Python discards what a signal's handler raises in a finalizer, and what this hook would raise."""
        if not isinstance(exit := discarded.exc_value, SystemExit):
            other_hook(discarded)
            return

        def exit_at_next_call(_frame: object, event: str, _argument: object) -> None:
            if event in ("call", "c_call"):
                raise exit

        sys.setprofile(exit_at_next_call)

    on_termination(end)
    other_hook, sys.unraisablehook = sys.unraisablehook, end_again
