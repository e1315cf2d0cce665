"""What commands print in the same way: problems, progress, tables and JSON."""

import contextlib
import json
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Container, Iterable, Iterator, Sequence

from irviz.errors import diagnostic
from irviz.ir import Op, Problem
from irviz.progress import Progress
from irviz.text.strings import quote

_REFRESH_SECONDS = 0.1


def report(problems: Iterable[Problem], file: str) -> int:
    """Print each problem once. Returns the exit status that they call for."""
    status = 0
    for problem in dict.fromkeys(problems):
        line = diagnostic(problem.severity, problem.message, file, problem.line, problem.column)
        try:
            print(line, file=sys.stderr)
        except BrokenPipeError:  # as under `2>&1 | head`; the work goes on, for it may have files to write
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        status |= problem.severity == "error"
    return status


def note_all(messages: Iterable[str], file: str = "") -> None:
    report((Problem(message, severity="note") for message in messages), file)


def note(message: str, file: str) -> None:
    note_all([message], file)


def warn(message: str, file: str) -> None:
    report([Problem(message, severity="warning")], file)


def print_json(answer: object) -> None:
    """A dataclass's fields are its keys, but for `pass`, which Python keeps for itself."""

    def keys(record: object) -> dict[str, object]:
        return {"pass" if name == "pass_name" else name: value for name, value in vars(record).items()}

    print(json.dumps(answer, default=keys, check_circular=False))


def print_table(rows: Sequence[Sequence[str]], right_aligned: Container[int]) -> None:
    """`right_aligned` has the indexes of the columns that hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if index in right_aligned else str.ljust for index in range(len(widths))]
    for row in rows:
        print(
            "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)).rstrip()
        )


def title(op: Op) -> str:
    """`%sum = arith.addi, line 3`."""
    name = (f"{op.results[0].name.partition('#')[0]} = " if op.results else "") + shown(op.name)
    return name + (f" @{op.symbol}" if op.symbol else "") + (f", line {op.line}" if op.line else "")


def shown(name: str) -> str:
    """For one line of a listing. An op's name may hold a line break, or a terminal's escape code."""
    return name if name.isprintable() else quote(name)


@contextlib.contextmanager
def terminal_progress(is_shown: bool = True) -> Iterator[Progress]:
    """A status line on a terminal. The first Ctrl-C cancels the work, which keeps what it has done."""
    shown_at = time.monotonic()

    def write(line: str) -> None:
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    def show(message: str) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > _REFRESH_SECONDS:
            shown_at = time.monotonic()
            write(message[: shutil.get_terminal_size().columns - 1])

    def interrupt(*_: object) -> None:
        if progress.cancelled:
            raise KeyboardInterrupt
        progress.cancel()

    is_shown &= sys.stderr.isatty()
    progress = Progress(show if is_shown else None)
    with contextlib.ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread():
            cleanup.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        if is_shown:
            cleanup.callback(write, "")
        yield progress
