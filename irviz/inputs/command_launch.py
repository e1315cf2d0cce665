"""From a command to a document, for the window and the API. The command gets no terminal and no input."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from irviz.engines.command_recording import Command, record_command
from irviz.errors import UsageError
from irviz.ir import Problem
from irviz.processes import Child
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.trace import Trace

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)
_QUOTED = re.compile(r"""\\.|'[^']*'|"((?:\\.|[^"\\])*)["]""", re.DOTALL)
_LISTS = ("LD_PRELOAD", "ASAN_OPTIONS")
"""The recorder adds to these, so the user's own values are kept."""


@dataclass(frozen=True)
class Launch:
    command: Command
    folder: str
    variables: Mapping[str, str] = field(default_factory=dict)
    """Added to irviz's environment. They may be secrets, so no trace holds them."""


class KeptOutput(NamedTuple):
    data: bytes
    left_out: int = 0
    """How many bytes came before these."""


class CommandRun(NamedTuple):
    launch: Launch
    traces: list[Trace]
    status: int
    problems: list[Problem]
    """If there is no trace, the first says why. Otherwise each trace has them too, to be saved with it."""
    stdout: KeptOutput
    stderr: KeptOutput
    cancelled: bool


def split_command(line: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """A line's words, and the variables that its leading `NAME=value` words set."""
    line = _QUOTED.sub(lambda found: "" if found[0] == "\\\n" else found[0], line).strip()
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"the command cannot be split: {str(error).lower()}") from error
    # Between double quotes, a shell still expands `$` and backquotes.
    unquoted = _QUOTED.sub(lambda found: re.sub(r"\\.|[^$`]", "", found[1] or ""), line)
    if sign := re.search(r"[|&;<>$`\n]", unquoted):
        what = "a second line" if sign[0] == "\n" else f"“{sign[0]}”"
        raise UsageError(f"{what} needs a shell: put it in single quotes, or write sh -c '…'")
    variables = {}
    while words and _ASSIGNMENT.match(words[0]):
        name, _, value = words.pop(0).partition("=")
        variables[name] = _at_home(value)
    return tuple(map(_at_home, words)), variables


def _at_home(word: str) -> str:
    return str(Path.home()) + word[1:] if word.startswith("~/") else word


def run_command(
    launch: Launch, progress: Progress, store: Store, kept_bytes: int | None = None
) -> CommandRun:
    """Cancelling keeps the steps so far. Of each output, only the last `kept_bytes` are kept."""
    words, outputs = launch.command.words, [KeptOutput(b""), KeptOutput(b"")]
    if not words:
        raise UsageError("name a program to run")
    if not os.path.isdir(launch.folder):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        raise UsageError(f"there is no folder {launch.folder}")

    @contextmanager
    def start(recorders: Mapping[str, str], is_trial: bool) -> Iterator[Child]:
        if not is_trial:
            progress.show(f"Running {Path(launch.command.shown[0]).name}")
        with tempfile.TemporaryFile("a+b") as stdout, _child(launch, recorders, stdout) as child:
            yield child
            child.kill()
            outputs[:] = [_end_of(file, kept_bytes) for file in (stdout, child.log)]

    traces, status, problems = record_command(launch.command, start, store, progress)
    if progress.cancelled and not traces:
        problems = [Problem("the command was cancelled before any pass ran")]
    return CommandRun(launch, traces, status, problems, outputs[0], outputs[1], progress.cancelled)


def _child(launch: Launch, recorders: Mapping[str, str], stdout: IO[bytes]) -> Child:
    words, own = launch.command.words, launch.variables
    lists = {name: f"{own[name]}:{recorders[name]}" for name in _LISTS if own.get(name)}
    environment = {"PWD": str(Path(launch.folder).absolute()), **own, **recorders, **lists}
    return Child(words, environment, stdout=stdout, folder=launch.folder)


def _end_of(file: IO[bytes], kept_bytes: int | None) -> KeptOutput:
    size = os.fstat(file.fileno()).st_size
    left_out = file.seek(0 if kept_bytes is None else max(0, size - kept_bytes))
    return KeptOutput(file.read(size - left_out), left_out)
