"""`irviz record`."""

import argparse
import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from irviz.cli.shared import options
from irviz.cli.shared.output_files import check_output
from irviz.cli.shared.printing import report, terminal_progress
from irviz.engines.command_recording import Command, record_command
from irviz.errors import IrvizError, UsageError
from irviz.ir import Problem
from irviz.processes import CannotRun, Process
from irviz.progress import Progress, on_termination
from irviz.store import saving
from irviz.store.database import Store
from irviz.text.wording import counted
from irviz.trace import Trace
from irviz.trace.trace import module_name

_LISTED_MODULES = 12
_GRACE_SECONDS = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "irviz record -o OUT.irtrace [options] -- COMMAND…"
    add = parser.add_argument
    add("-o", "--output", metavar="OUT.irtrace", required=True, help="where to save the trace")
    add("--disable", metavar="PATTERN", action="append", default=[], help="run without this pattern")
    add(
        "--skip", metavar="N", type=options.positive, action="append", default=[],
        help="run without this pattern step or fold; the command runs once more for each",
    )  # fmt: skip
    add("--module", metavar="K|NAME", default="1", help="the module whose step to skip (default: 1)")
    add("--max-steps", metavar="N", type=options.count, help="veto a module's rewrites after this many steps")
    add("--verify-all", action="store_true", help="verify every step, however much that slows the command")


def run(arguments: argparse.Namespace) -> int:
    words = tuple(arguments.command)
    if not words:
        raise UsageError("name the command after --, as in: irviz record -o run.irtrace -- python job.py")
    if not arguments.skip:
        options.refuse(arguments, ("--module",), "says whose step --skip means; every module is recorded")
    check_output(arguments.output, words)
    command = Command(
        words, tuple(arguments.disable), tuple(arguments.skip), max_steps=arguments.max_steps,
        verifies_all=arguments.verify_all,
    )  # fmt: skip
    if arguments.module.isdecimal() and int(arguments.module):
        command = replace(command, module=int(arguments.module))
    else:
        command = replace(
            command, module_key=(arguments.module if "@" in arguments.module else f"@{arguments.module}", 0)
        )
    # The terminal is the command's, so there is no status line.
    repeated = _RepeatedInput() if command.skipped and not os.isatty(0) else None
    store = Store.for_recording()
    with terminal_progress(is_shown=False) as progress:
        on_termination(lambda _: progress.cancel())  # as when a CI job runs out of time
        try:
            traces, status, problems = record_command(
                command, partial(_start, words, repeated, progress), store, progress
            )
        except CannotRun as error:
            report([Problem(error.message)], "")
            return 127 if isinstance(error.__cause__, FileNotFoundError) else 126  # as a shell has it
    try:
        if traces:
            saving.save(traces, arguments.output)
    except IrvizError as error:
        error.message += ". Once there is room, the next irviz will recover the steps" * store.keep()
        raise
    report(problems, "")
    if traces and sys.stderr.isatty():
        _summarize(traces, arguments.output)
    return 130 if progress.cancelled and status == 128 + signal.SIGTERM else status


class _RepeatedInput:
    """Standard input for several runs. Each gets what the earlier ones were given, and then more."""

    def __init__(self) -> None:
        self._given = bytearray()

    @contextlib.contextmanager
    def pipe(self) -> Iterator[int]:
        (reading, writing), (stop, stopper) = os.pipe(), os.pipe()
        feeder = threading.Thread(target=self._feed, args=[writing, stop])
        feeder.start()
        try:
            yield reading
        finally:
            os.close(stopper)
            os.close(reading)
            feeder.join()
            os.close(stop)

    def _feed(self, descriptor: int, stop: int) -> None:
        """Until the input ends, or the other end of `stop` is closed."""
        with contextlib.suppress(OSError), os.fdopen(descriptor, "wb") as pipe:
            part = bytes(self._given)
            while True:
                pipe.write(part)
                pipe.flush()
                if stop in select.select([0, stop], [], [])[0] or not (part := os.read(0, 1 << 16)):
                    return
                self._given += part


@contextlib.contextmanager
def _start(
    words: Sequence[str],
    repeated: _RepeatedInput | None,
    progress: Progress,
    variables: Mapping[str, str],
    is_trial: bool,
) -> Iterator[Process]:
    output = subprocess.DEVNULL if is_trial else None
    with (
        repeated.pipe() if repeated else contextlib.nullcontext() as stdin,
        Process(words, variables, stdin=stdin, stdout=output, stderr=output, close_fds=False) as process,
    ):
        yield process
        if progress.cancelled:  # the terminal has sent it Ctrl-C too
            process.has_ended(_GRACE_SECONDS)


def _summarize(traces: Sequence[Trace], path: str) -> None:
    lines = [f"irviz: saved {counted(len(traces), 'module')}; open with `irviz {path}`"]
    for number, trace in enumerate(traces[:_LISTED_MODULES], 1):
        finding = f"; {trace.findings[0].message}" if trace.findings else ""
        lines.append(f"{number:>4}  {module_name(trace)}: {len(trace.steps):,} steps{finding}")
    print(*lines, *["   …"] * (len(traces) > _LISTED_MODULES), sep="\n", file=sys.stderr)
