"""Asking the embedded compiler for things. Its child processes are kept for the next request."""

import contextlib
import json
import pickle
import select
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from subprocess import PIPE
from typing import IO, Any

from irviz.confinement import Access, Supervisor
from irviz.engines import pass_catalog, recorder
from irviz.engines.following import NO_ROOM
from irviz.errors import IrvizError
from irviz.processes import Child, Pool, python_command, wait_until
from irviz.progress import Progress

_PATIENCE_SECONDS = 600.0


class CompilerGone(IrvizError):
    """The child process ended, or was ended, before it answered."""


class RequestFailed(IrvizError):
    """The child process answered with an error, and can take the next request."""


class Worker(Child):
    stdin: IO[bytes]
    stdout: IO[bytes]

    def __init__(self) -> None:
        command, variables = python_command("irviz.engines.embedded.worker")
        variables["LLVM_DISABLE_SYMBOLIZATION"] = "1"
        self.supervisor = Supervisor()
        self._is_filtered = False
        self.reusable = True
        super().__init__(command, variables, PIPE, PIPE, [self.supervisor.channel])

    @contextlib.contextmanager
    def confined(self, access: Access | None) -> Iterator[None]:
        """Meanwhile, if it tries more than `access` allows, it is killed, and leaving raises `NeedsTrust`."""
        if access and not self._is_filtered:
            self.send("confine", channel=self.supervisor.channel)
            try:
                self.reply()
                self._is_filtered = True
            finally:
                self.supervisor.check()
        if access:
            # Python imports some modules only when they are first used.
            packages = pass_catalog.wheel_folder().parents[2]
            modules = Path(sysconfig.get_path("stdlib")), packages, Path(__file__).parents[2]
            self.supervisor.access = access._replace(readable=(*access.readable, *modules))
        try:
            yield
        finally:
            self.supervisor.access = None
            self.supervisor.check()

    def close(self) -> None:
        super().close()
        self.supervisor.close()

    def send(self, request: str, **arguments: object) -> None:
        self.log.truncate(0)
        with contextlib.suppress(BrokenPipeError):  # `reply` says what became of it
            pickle.dump((request, arguments), self.stdin)
            self.stdin.flush()

    def has_replied(self, seconds: float) -> bool:
        self.limit_memory()
        return bool(select.select([self.stdout], [], [], seconds)[0])

    def reply(self) -> Any:
        """Raises `RequestFailed` or `CompilerGone`."""
        line = self.stdout.readline()
        if not line.endswith(b"\n"):
            raise CompilerGone(f"the compiler {self.output().account}")
        reply = json.loads(line)
        if "error" in reply:
            raise RequestFailed(reply["error"])
        return reply["result"]


_workers = Pool(Worker)
shut_down = _workers.end_idle


@contextlib.contextmanager
def worker() -> Iterator[Worker]:
    """A child process to oneself. One that was left in the middle of something is ended."""
    mine = _workers.take()
    try:
        with mine.supervisor.serving(mine.kill):
            yield mine
    except BaseException as error:
        mine.reusable &= isinstance(error, RequestFailed)
        raise
    finally:
        if mine.reusable:
            _workers.idle.append(mine)
        else:
            mine.close()


def ask(request: str, progress: Progress | None = None, **arguments: object) -> Any:
    """Call this function of `worker.py`."""
    with worker() as mine:
        mine.send(request, **arguments)
        if not wait_until(mine.has_replied, _PATIENCE_SECONDS, progress or Progress()):
            raise CompilerGone("the compiler stopped answering")
        return mine.reply()


@cache
def fit() -> recorder.Fit:
    if why := recorder.unbuilt():
        return recorder.Fit(why)
    with recorder.events_file() as events:
        settings = recorder.settings(events, is_input_known=True)
        try:
            trouble = ask("try_recorder", library=str(recorder.library()), settings=settings)
        except CompilerGone as error:
            return recorder.Fit(f"while the recorder was tried, {error.message}")
        if not (trouble or events.stat().st_size):
            raise IrvizError(NO_ROOM)
        return recorder.fit_in(events, trouble)
