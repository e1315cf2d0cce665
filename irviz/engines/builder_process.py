"""Building traces in a child process, so that the window's own process only reads them.

The child writes to a store, and the parent's traces grow as it commits. An idle child is kept for the next
call, since it takes longer to start, with its compiler, than a small recording does.
"""

import io
import os
import pickle
import queue
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, TypeVar

from irviz.errors import Cancelled, IrvizError, explained
from irviz.processes import Process, python_command
from irviz.progress import Progress, exit_on_termination
from irviz.store.database import Store
from irviz.store.pickling import SharingPickler
from irviz.store.reader import refresh
from irviz.trace import Recipe

T = TypeVar("T")

_POLL_SECONDS, _NEWS_SECONDS = 0.02, 0.1
_NO_NEWS: tuple[str, Any] = "", None
_MOST_IDLE = 2
_LONG_SECONDS = 5.0
"""A child that has worked for longer is not kept, so that its memory is given back."""
_EXIT_SECONDS = 3.0

_idle: list["_Child"] = []


class BuilderGone(IrvizError):
    """What it had committed is still in the store."""


def build_here(
    work: Callable[..., T], store: Store, progress: Progress, on_start: Callable[[Any], None] | None = None
) -> T:
    """Call `work` with `store`, `progress` and any `on_start`, by those names."""
    return work(store=store, progress=progress, **({"on_start": on_start} if on_start else {}))


def build_in_child(
    work: Callable[..., T], store: Store, progress: Progress, on_start: Callable[[Any], None] | None = None
) -> T:
    """As `build_here`, for work that can be pickled. `on_start` is called in this process."""
    child, began = _take_child(), time.monotonic()
    try:
        succeeded, result = child.call(work, store, progress, on_start)
    except BaseException:
        child.close()
        raise
    finally:
        refresh(store)
    if time.monotonic() - began < _LONG_SECONDS and len(_idle) < _MOST_IDLE:
        _idle.append(child)
    else:
        child.close()
    if not succeeded:
        raise result
    value: T = result
    return value


def start_with_compiler() -> None:
    """Have a child ready for a recording that is about to be asked for."""
    _idle.append(_Child(starts_compiler=True))


def end_children() -> None:
    while _idle:
        _idle.pop().close()


def _take_child() -> "_Child":
    with suppress(IndexError):
        while (child := _idle.pop()).process.has_ended():
            child.close()
        return child
    return _Child()


class _Child:
    def __init__(self, starts_compiler: bool = False) -> None:
        self._socket, theirs = socket.socketpair()
        command, variables = python_command("irviz.engines.builder_process")
        command += [str(theirs.fileno()), *["compiler"] * starts_compiler]
        with theirs:
            # Not a `Child`, which is killed with irviz: this one must first stop its compiler.
            self.process = Process(
                command, variables, stdin=DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True
            )
        self._replies = Connection(os.dup(self._socket.fileno()))

    def call(
        self, work: object, store: Store, progress: Progress, on_start: Callable[[Any], None] | None
    ) -> tuple[bool, Any]:
        """Whether it succeeded, and its result or its exception."""
        is_cancelled, refreshed_at = False, 0.0
        try:
            self._send((work, store, bool(on_start), dict(os.environ), _working_folder()))
            while True:
                if progress.cancelled and not is_cancelled:
                    is_cancelled = True
                    self._send(None)
                if time.monotonic() > refreshed_at + _NEWS_SECONDS:
                    refresh(store)
                    refreshed_at = time.monotonic()
                kind, news = self._replies.recv() if self._replies.poll(_POLL_SECONDS) else _NO_NEWS
                if kind == "progress":
                    progress.show(news)
                elif kind == "start" and on_start:
                    on_start(news)
                elif kind == "unreadable":
                    raise news
                elif kind:
                    return kind == "result", news
        except (EOFError, ConnectionError):
            raise BuilderGone(
                "the process that builds the steps was killed, perhaps for lack of memory"
            ) from None

    def close(self) -> None:
        self._replies.close()
        self._socket.close()
        self.process.has_ended(_EXIT_SECONDS)

    def _send(self, request: object) -> None:
        """Streamed, because pickling a model in one piece would hold the GIL against the window."""
        with self._socket.makefile("wb") as stream:
            SharingPickler(stream).dump(request)


def _working_folder() -> Path:
    """If it has been deleted, absolute paths still work."""
    try:
        return Path.cwd()
    except OSError:
        return Path("/")


def _reply(replies: Connection, kind: str, news: object) -> None:
    SharingPickler(buffer := io.BytesIO()).dump((kind, news))
    replies.send_bytes(buffer.getbuffer())


def _for_parent(error: Exception) -> Exception:
    return explained(error) or RuntimeError(f"while building steps:\n{traceback.format_exc()}")


def _serve(descriptor: int, starts_compiler: bool) -> None:
    requests: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    replies, shown_at = Connection(os.dup(descriptor)), 0.0

    def show(message: str) -> None:
        nonlocal shown_at
        if time.monotonic() > shown_at + _NEWS_SECONDS:
            _reply(replies, "progress", message)
            shown_at = time.monotonic()

    def listen() -> None:
        progress = Progress()
        stream = os.fdopen(descriptor, "rb")
        try:
            while True:
                if request := pickle.load(stream):
                    requests.put((*request, progress := Progress(show)))
                    del request
                else:
                    progress.cancel()
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            pass  # the parent is gone, and a recording is left unfinished for the next irviz to recover
        except Exception as error:
            with suppress(ConnectionError):
                _reply(replies, "unreadable", _for_parent(error))
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    os.set_inheritable(descriptor, False)
    exit_on_termination()
    threading.Thread(target=listen, daemon=True).start()
    if starts_compiler:
        from irviz.engines.compilers import engine_for

        with suppress(IrvizError, OSError):  # the recording will tell of it
            engine_for(Recipe(), Progress())
    with suppress(ConnectionError):
        while True:
            _reply(replies, *_answer(replies, *requests.get()))


def _answer(
    replies: Connection,
    work: Callable[..., object],
    store: Store,
    has_start: bool,
    environment: dict[str, str],
    folder: Path,
    progress: Progress,
) -> tuple[str, object]:
    try:
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        on_start = (lambda started: _reply(replies, "start", started)) if has_start else None
        return "result", build_here(work, store, progress, on_start)
    except Cancelled as error:
        return "error", error
    except Exception as error:
        return "error", _for_parent(error)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), "compiler" in sys.argv)
