"""From a tool's name to a program that is known to be an `*-opt`."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from irviz import processes
from irviz.engines import recorder
from irviz.engines.external import settings
from irviz.engines.external.settings import Tool
from irviz.errors import IrvizError
from irviz.processes import QUESTION_SECONDS
from irviz.progress import Progress
from irviz.trace import Recipe


class Program(NamedTuple):
    tool: Tool
    path: str
    version: str = ""
    """Its LLVM's, as in `22.1.8`; empty if it doesn't say."""
    fit: recorder.Fit = recorder.Fit()

    @property
    def name(self) -> str:
        return Path(self.tool.command).name

    @property
    def title(self) -> str:
        return f"{self.name} (LLVM {self.version})" if self.version else self.name

    def utility(self, name: str) -> str | None:
        """The path of one of its LLVM's programs: under `--llvm`, else beside the tool."""
        folder = (
            Path(self.tool.llvm, "bin").expanduser() if self.tool.llvm else Path(self.path).resolve().parent
        )
        return shutil.which(name, path=folder)

    def command(self, *flags: str) -> list[str]:
        always = "--allow-unregistered-dialect", "--mlir-disable-threading"
        return [self.path, *always, *self.tool.arguments, *flags]


class NotAnOpt(IrvizError):
    """The program runs, but does not read and print MLIR."""


_known: dict[tuple[Tool, str, int], Program] = {}


def tool_of(recipe: Recipe) -> Tool:
    """The recipe's tool. What the recipe leaves open comes from the remembered tool of that name."""
    known = settings.recall(recipe.tool) or Tool(recipe.tool)
    return known._replace(arguments=recipe.tool_arguments or known.arguments, llvm=recipe.llvm or known.llvm)


def locate(tool: Tool, progress: Progress, timeout: float = QUESTION_SECONDS) -> Program:
    """Find the tool and check it, once for each build of it. Raises with what is wrong."""
    path = path_of(tool)
    key = tool, path, Path(path).stat().st_mtime_ns
    if key not in _known:
        progress.report(f"Checking {tool.command}")
        timeout = min(timeout, QUESTION_SECONDS)
        output, fit = _probe(Program(tool, path), progress, timeout)
        if not (output.succeeded and '"builtin.module"' in output.stdout):
            raise _unusable(tool, output)
        banner = processes.ask([path, "--version"], "", timeout, progress).stdout
        version = re.search(r"LLVM version (\S+)", banner)
        _known[key] = Program(tool, path, version[1] if version else "", fit)
    return _known[key]


def _probe(program: Program, progress: Progress, timeout: float) -> tuple[processes.Output, recorder.Fit]:
    """Have it print an empty module, with the recorder in it if that does no harm."""

    def ask(environment: dict[str, str]) -> processes.Output:
        command = program.command("--mlir-print-op-generic")
        return processes.ask(command, "module {\n}\n", timeout, progress, environment)

    if why := recorder.unbuilt():
        return ask({}), recorder.Fit(why)
    with recorder.events_file() as events:
        output = ask(recorder.settings(events, is_input_known=True) | recorder.preloading(events.parent))
        if output.interrupted and "crashed" not in output.exit_reason:
            return output, recorder.Fit()
        if not output.succeeded:
            return ask({}), recorder.Fit(f"with the recorder in it, {program.name} {output.account}")
        refusal = re.search(r"^ERROR: ld\.so: .*", output.stderr, re.MULTILINE)
        silence = (
            f"the recorder found no MLIR in {program.name}: it may be stripped of its symbols, "
            "be linked statically, or run in a container"
        )
        return output, recorder.fit_in(
            events, f"the recorder could not be loaded: {refusal[0]}" if refusal else silence
        )


def path_of(tool: Tool) -> str:
    """A bare name is looked for among the programs of the tool's LLVM first."""
    command, llvm = tool.command, os.path.expanduser(tool.llvm)  # noqa: PTH111
    if llvm and not os.path.isdir(llvm):  # noqa: PTH112
        raise IrvizError(f"--llvm names {tool.llvm}, which is no folder")
    path = os.path.expanduser(command)  # noqa: PTH111 - `./name` must keep its dot
    folders = [str(Path(llvm, "bin"))] * bool(llvm) + os.get_exec_path()
    if "\0" not in path and (found := shutil.which(path, path=os.pathsep.join(folders))):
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
    what = "printed something else" if output.succeeded else output.exit_reason
    what += f": {complaint}" if complaint.isprintable() and complaint and not output.succeeded else ""
    suspect = "is not an MLIR *-opt" + (", or its arguments are wrong" if tool.arguments else "")
    return NotAnOpt(f"{tool.command} {suspect}. Asked to print an empty module, it {what}")
