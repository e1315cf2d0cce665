"""Running programs that may hang, crash or flood, and that must never outlive irviz."""

import atexit
import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, Any, Generic, NamedTuple, TypeVar

from irviz.confinement import Access, Supervisor
from irviz.errors import IrvizError, UsageError
from irviz.progress import Progress

CANCELLED = "was cancelled"
QUESTION_SECONDS = 20.0

CHECK_SECONDS = 0.02
"""How often a wait is interrupted to look at what sends no event: cancelling, silence and a file's size."""
_MEMORY_CHECK_SECONDS = 0.1
_CLEANUP_SECONDS = 2.0
_MOST_BYTES, _MOST_BYTES_OF_A_QUESTION = 1 << 30, 1 << 24
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")

Variables = Mapping[str, str]
"""To be added to irviz's own environment."""

_running: set["Child"] = set()


class CannotRun(IrvizError):
    """The system refused to start a program. The cause is its `OSError`."""


class Output(NamedTuple):
    status: int | None
    """None if irviz stopped it."""
    stdout: str
    stderr: str
    exit_reason: str
    """How it ended, to follow the program's name: `crashed (SIGSEGV)`, `stopped with status 1`."""
    last_error_line: str

    @property
    def succeeded(self) -> bool:
        return self.status == 0

    @property
    def interrupted(self) -> bool:
        """It crashed or was stopped, rather than exiting."""
        return self.status is None or self.status < 0

    @property
    def account(self) -> str:
        return self.exit_reason + (f": {self.last_error_line}" if self.last_error_line else "")


class Process(subprocess.Popen[bytes]):
    """Any program that irviz starts, always without a shell. Leaving a `with` block ends it."""

    def __init__(self, command: Sequence[str], variables: Variables | None = None, **options: Any) -> None:
        try:
            super().__init__(command, env={**os.environ, **(variables or {})}, **options)
        except OSError as error:
            raise CannotRun(f"cannot run {command[0]}: {error.strerror}") from error
        except ValueError as error:
            raise UsageError(f"cannot run {command[0]}: {error}") from error

    def __exit__(self, *_: object) -> None:
        self.close()

    def has_ended(self, seconds: float = 0) -> bool:
        """Waits this long at most."""
        return self.poll() is not None or (seconds > 0 and self._ending.wait(seconds))

    @cached_property
    def _ending(self) -> threading.Event:
        """With a timeout, `wait` would sleep and poll. So a thread waits without one."""
        ending = threading.Event()

        def wait() -> None:
            self.wait()
            ending.set()

        threading.Thread(target=wait, name="process", daemon=True).start()
        return ending

    def close(self) -> None:
        """End it and its descendants. Each has a moment to clean up before it is killed."""
        family = [] if self.has_ended() else _with_descendants(self.pid)
        for each in (signal.SIGTERM, signal.SIGKILL):
            for pid in family:
                with contextlib.suppress(OSError):
                    os.kill(pid, each)
            if self.has_ended(_CLEANUP_SECONDS):
                return


class Child(Process):
    """A process in a group of its own, which dies with irviz. Its standard error goes to `log`."""

    def __init__(
        self,
        command: Sequence[str],
        variables: Variables | None = None,
        stdin: int | IO[bytes] = DEVNULL,
        stdout: int | IO[bytes] = DEVNULL,
        inherited: Sequence[int] = (),
        folder: str | Path | None = None,
    ) -> None:
        self.log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - it lives as long as the child
        self._stopped_for: str | None = None
        self._resident, self._measured = 0, time.monotonic()
        lifeline, self._lifeline = os.pipe()
        try:
            super().__init__(
                command, variables, stdin=stdin, stdout=stdout, stderr=self.log, cwd=folder,
                pass_fds=[lifeline, *inherited], start_new_session=True,
            )  # fmt: skip
            # If irviz is killed outright its end of the pipe closes, and Linux ends the group with SIGIO.
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -self.pid)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        except BaseException:
            os.close(self._lifeline)
            self.log.close()
            raise
        finally:
            os.close(lifeline)
        _running.add(self)

    def supervise(self, seconds: float) -> bool:
        """As `has_ended`, under the limit on memory."""
        self.limit_memory()
        return self.has_ended(seconds)

    def limit_memory(self) -> None:
        """Call while waiting for it. If all children together take too much and it is the largest, it ends.

        A limit on address space would not do: a tool with a sanitizer reserves terabytes.
        """
        if time.monotonic() - self._measured < _MEMORY_CHECK_SECONDS or self.has_ended():
            return
        self._resident = sum(map(_resident_bytes, _with_descendants(self.pid)))
        self._measured = time.monotonic()
        sizes, most = [each._resident for each in list(_running)], _memory_limit()
        if sum(sizes) > most and self._resident == max(sizes):
            self.stop(f"took too much memory (IRVIZ_MEMORY_MIB is {most >> 20}) and has been stopped")

    def stop(self, reason: str) -> None:
        """Kill it, and have `output` give this reason."""
        self._stopped_for = reason
        self.kill()

    def kill(self) -> None:
        """End it and whatever it started. Safe from any thread."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def output(self, stdout: IO[bytes] | None = None) -> Output:
        """Waits for its end, and then ends whatever it left running."""
        status = self.wait()
        self.kill()
        printed, log = _text(stdout) if stdout else "", _text(self.log)
        reason = self._stopped_for or _exit_reason(status)
        own_status = status if self._stopped_for is None else None
        return Output(own_status, printed, log, reason, _last_error_line(log))

    def close(self) -> None:
        try:
            _running.remove(self)
        except KeyError:
            return
        self.kill()
        self.wait()
        os.close(self._lifeline)
        for stream in filter(None, (self.stdin, self.stdout, self.log)):
            with contextlib.suppress(OSError):
                stream.close()


P = TypeVar("P", bound=Process)


class Pool(Generic[P]):
    """Processes that wait for their next request, because starting one takes longer than a small request."""

    def __init__(self, start: Callable[[], P]) -> None:
        self._start = start
        self.idle: list[P] = []

    def take(self) -> P:
        """One that is alive. Safe from any thread."""
        with contextlib.suppress(IndexError):
            while (process := self.idle.pop()).has_ended():
                process.close()
            return process
        return self._start()

    def end_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self.idle.pop().close()


@atexit.register
def _kill_all() -> None:
    for child in list(_running):
        child.kill()


def python_command(module: str) -> tuple[list[str], dict[str, str]]:
    """The words and the variables that run a module of this very irviz."""
    search_path = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
    # -P keeps the current folder, and whatever came with the user's files, off the module path.
    return [sys.executable, "-P", "-m", module], {"PYTHONPATH": os.pathsep.join(search_path)}


@contextlib.contextmanager
def started(
    command: Sequence[str],
    text: str,
    variables: Variables | None = None,
    stdout: int | IO[bytes] = DEVNULL,
    access: Access | None = None,
    folder: Path | None = None,
) -> Iterator[Child]:
    """A child that reads `text`. It is gone afterwards, with all that it started.

    With `access` it is confined to that. If it tries more, it is killed and leaving raises `NeedsTrust`.
    """
    with tempfile.TemporaryFile() as stdin, contextlib.ExitStack() as stack:
        stdin.write(text.encode(errors="replace"))
        stdin.seek(0)
        # A recorder writes only where irviz says. Symbolizing a crash's stack takes seconds, for nobody.
        variables = {"IRVIZ_EVENTS": "", "LLVM_DISABLE_SYMBOLIZATION": "1", **(variables or {})}
        supervisor, inherited = None, []
        if access:
            supervisor = stack.enter_context(contextlib.closing(Supervisor(stdin.fileno())))
            supervisor.access = access
            command, inherited = supervisor.command(command), [supervisor.channel]
        child = Child(command, variables, stdin, stdout, inherited, folder)
        with supervisor.serving(child.kill) if supervisor else contextlib.nullcontext(), child:
            yield child
    if supervisor:
        supervisor.check()


def run(
    command: Sequence[str],
    text: str,
    timeout: float,
    progress: Progress,
    variables: Variables | None = None,
    access: Access | None = None,
    *,
    is_question: bool = False,
) -> Output:
    """Real work, which may go on for as long as it keeps printing. Cancelling keeps what it has printed."""
    most = _MOST_BYTES_OF_A_QUESTION if is_question else _MOST_BYTES
    with tempfile.TemporaryFile("a+b") as stdout, started(command, text, variables, stdout, access) as child:
        printed, heard = 0, time.monotonic()
        while not child.supervise(CHECK_SECONDS):
            size = sum(os.fstat(file.fileno()).st_size for file in (stdout, child.log))
            if size > printed and not is_question:
                printed, heard = size, time.monotonic()
            if progress.cancelled:
                child.stop(CANCELLED)
            elif size > most:
                child.stop(f"printed more than {most >> 20} MiB and has been stopped")
            elif time.monotonic() - heard > timeout:
                wait = "gave no answer in" if is_question else "was silent for"
                child.stop(f"{wait} {timeout:g} s and has been stopped")
        return child.output(stdout)


def ask(
    command: Sequence[str],
    text: str = "",
    timeout: float = QUESTION_SECONDS,
    progress: Progress | None = None,
    variables: Variables | None = None,
    access: Access | None = None,
) -> Output:
    """A small question, which must be answered in time. Cancelling raises."""
    progress = progress or Progress()
    output = run(command, text, timeout, progress, variables, access, is_question=True)
    progress.check()
    return output


def run_as_given(command: Sequence[str], timeout: float, progress: Progress) -> Output:
    """The user's own command, with no input, no added variables and no limit but time. Cancelling raises."""
    with Child(command) as child:
        if not wait_until(child.has_ended, timeout, progress):
            child.stop(f"was still running after {timeout:g} s")
        return child.output()


def wait_until(is_done: Callable[[float], bool], timeout: float, progress: Progress) -> bool:
    """False if the time runs out. `is_done` may wait the seconds that it is given. Cancelling raises."""
    deadline = time.monotonic() + timeout
    while not is_done(CHECK_SECONDS):
        progress.check()
        if time.monotonic() > deadline:
            return False
    return True


def signal_name(status: int) -> str:
    """Of the signal that a negative exit status stands for."""
    return next((each.name for each in signal.Signals if each == -status), f"signal {-status}")


def _exit_reason(status: int) -> str:
    if status >= 0:
        return f"stopped with status {status}"
    name = signal_name(status)
    return f"{'was killed' if name in ('SIGKILL', 'SIGTERM') else 'crashed'} ({name})"


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_BYTES).decode(errors="replace")


def _last_error_line(log: str) -> str:
    """The last that isn't part of a stack dump."""
    text = log[-16_384:].partition("PLEASE submit a bug report")[0].partition("Please report issues")[0]
    return "".join(filter(str.isprintable, text.strip().rpartition("\n")[2][:300]))


def _memory_limit() -> int:
    asked = os.environ.get("IRVIZ_MEMORY_MIB", "")
    if asked and not asked.isdecimal():
        raise UsageError(f"IRVIZ_MEMORY_MIB must be a whole number, not '{asked}'")
    return int(asked) << 20 if asked else os.sysconf("SC_PHYS_PAGES") * _PAGE_BYTES // 2


def _resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * _PAGE_BYTES
    except (OSError, IndexError):  # it has just ended
        return 0


def _with_descendants(top: int) -> list[int]:
    family = [top]
    for pid in family:
        with contextlib.suppress(OSError):
            for listing in Path(f"/proc/{pid}/task").glob("*/children"):
                with contextlib.suppress(OSError):
                    family += map(int, listing.read_text().split())
    return family
