"""From a tool's name to a program that is known to be an `*-opt`."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from irviz.engines import events
from irviz.engines.external import processes, settings
from irviz.engines.external.settings import Tool
from irviz.errors import IrvizError
from irviz.progress import Progress
from irviz.trace import Recipe

QUESTION_SECONDS = 20.0


class Program(NamedTuple):
    tool: Tool
    path: str
    version: str = ""
    """Its LLVM's, as in `22.1.8`; empty if it doesn't say."""
    built_in_recorder: tuple[str, ...] | None = None
    """If the recorder was compiled into it: what that cannot record."""

    @property
    def name(self) -> str:
        return Path(self.tool.command).name

    @property
    def title(self) -> str:
        return f"{self.name} (LLVM {self.version})" if self.version else self.name

    def command(self, *flags: str) -> list[str]:
        always = "--allow-unregistered-dialect", "--mlir-disable-threading"
        return [self.path, *always, *self.tool.arguments, *flags]


class NotAnOpt(IrvizError):
    """The program runs, but does not read and print MLIR."""


_known: dict[tuple[Tool, str, int], Program] = {}


def tool_of(recipe: Recipe) -> Tool:
    """The recipe's tool. What the recipe leaves open comes from the remembered tool of that name."""
    known = settings.recall(recipe.tool) or Tool(recipe.tool)
    return Tool(known.command, recipe.tool_arguments or known.arguments, recipe.llvm or known.llvm)


def locate(tool: Tool, progress: Progress, timeout: float = QUESTION_SECONDS) -> Program:
    """Find the tool and check it, once for each build of it. Raises with what is wrong."""
    path = _path_of(tool.command)
    key = tool, path, Path(path).stat().st_mtime_ns
    if key not in _known:
        progress.report(f"Checking {tool.command}")
        timeout = min(timeout, QUESTION_SECONDS)
        output, recorder = probe(Program(tool, path), (), progress, timeout)
        if not (output.succeeded and '"builtin.module"' in output.stdout):
            raise _unusable(tool, output)
        banner = processes.ask([path, "--version"], "", timeout, progress).stdout
        version = re.search(r"LLVM version (\S+)", banner)
        _known[key] = Program(tool, path, version[1] if version else "", recorder)
    return _known[key]


def probe(
    program: Program, flags: Sequence[str], progress: Progress, timeout: float = QUESTION_SECONDS
) -> tuple[processes.Output, tuple[str, ...] | None]:
    """Have it print an empty module. If a recorder answered, also says what that cannot record."""
    with tempfile.TemporaryDirectory(prefix="irviz-") as folder:
        file = Path(folder, "events")
        file.touch()
        command = program.command(*flags, "--mlir-print-op-generic")
        output = processes.ask(command, "module {\n}\n", timeout, progress, {"IRVIZ_EVENTS": str(file)})
        heard = (event for chunk in events.read_events(file) for event in chunk)
        return output, next((tuple(event[3]) for event in heard if event[0] == events.HEADER), None)


def _path_of(command: str) -> str:
    path = os.path.expanduser(command)  # noqa: PTH111 - `./name` must keep its dot
    if "\0" not in path and (found := shutil.which(path)):
        return str(Path(found).absolute())
    if os.sep in path:
        reason = "it is not a program" if os.path.exists(path) else "there is no such file"  # noqa: PTH110
        raise IrvizError(f"cannot run {command}: {reason}")
    if " " in command:
        raise IrvizError(f"cannot find '{command}' on PATH; give a tool's arguments with --opt-arg=ARG")
    raise IrvizError(f"cannot find {command} on PATH; `irviz engines` lists the tools that are there")


def _unusable(tool: Tool, output: processes.Output) -> IrvizError:
    if output.interrupted:
        return IrvizError(f"{tool.command}, given an empty module, {output.account}")
    complaint = next(iter(output.stderr.strip().splitlines()), "")[:200]
    what = "printed something else" if output.succeeded else output.fate
    what += f": {complaint}" if complaint.isprintable() and complaint and not output.succeeded else ""
    suspect = "is not an MLIR *-opt" + (", or its arguments are wrong" if tool.arguments else "")
    return NotAnOpt(f"{tool.command} {suspect}. Asked to print an empty module, it {what}")
