"""Building traces in a child process, so that the window's own process only reads them.

The child writes to a store, and the parent's traces grow as it commits.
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
from typing import Any, TypeVar, cast

from irviz.errors import Cancelled, IrvizError, explained
from irviz.processes import CHECK_SECONDS, Pool, Process, python_command
from irviz.progress import Progress, exit_on_termination
from irviz.store.database import Store
from irviz.store.pickling import SharingPickler
from irviz.store.reader import refresh
from irviz.trace import Recipe

T = TypeVar("T")

_NEWS_SECONDS = 0.1
_MOST_IDLE = 2
_LONG_SECONDS = 5.0
"""A child that has worked for longer is not kept, so that its memory is given back."""
_EXIT_SECONDS = 3.0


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
    builder, began = _builders.take(), time.monotonic()
    try:
        kind, answer = builder.call(work, store, progress, on_start)
    except BaseException:
        builder.close()
        raise
    finally:
        refresh(store)
    if kind != "unreadable" and time.monotonic() - began < _LONG_SECONDS and len(_builders.idle) < _MOST_IDLE:
        _builders.idle.append(builder)
    else:
        builder.close()
    if kind != "result":
        raise answer
    return cast(T, answer)


def start_with_compiler() -> None:
    """Have a child ready for a recording that is about to be asked for."""
    _builders.idle.append(_Builder(starts_compiler=True))


class _Builder(Process):
    """Not a `Child`, which is killed with irviz: this one must first stop its compiler."""

    def __init__(self, starts_compiler: bool = False) -> None:
        self._socket, theirs = socket.socketpair()
        command, variables = python_command("irviz.engines.builder_process")
        command += [str(theirs.fileno()), *["compiler"] * starts_compiler]
        with theirs:
            super().__init__(
                command, variables, stdin=DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True
            )
        self._replies = Connection(os.dup(self._socket.fileno()))

    def call(
        self, work: object, store: Store, progress: Progress, on_start: Callable[[Any], None] | None
    ) -> tuple[str, Any]:
        """The last reply: `result` with the result, or else `error` or `unreadable` with an exception."""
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
                if not self._replies.poll(CHECK_SECONDS):
                    continue
                kind, news = self._replies.recv()
                if kind == "progress":
                    progress.show(news)
                elif kind == "start" and on_start:
                    on_start(news)
                else:
                    return kind, news
        except (EOFError, ConnectionError):
            message = "the process that builds the steps was killed, perhaps for lack of memory"
            raise BuilderGone(message) from None

    def close(self) -> None:
        """It ends by itself once its socket closes."""
        self._replies.close()
        self._socket.close()
        self.has_ended(_EXIT_SECONDS)

    def _send(self, request: object) -> None:
        """Streamed, because pickling a model in one piece would hold the GIL against the window."""
        with self._socket.makefile("wb") as stream:
            SharingPickler(stream).dump(request)


_builders = Pool(_Builder)
end_children = _builders.end_idle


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
