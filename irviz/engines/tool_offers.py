"""Finding a tool to offer: the one that a RUN line names, or one that accepts what was refused."""

import contextlib
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from irviz import processes
from irviz.engines import pass_catalog
from irviz.engines.compilers import ListedEngine, candidates, describe
from irviz.engines.external import programs
from irviz.engines.external.programs import Program
from irviz.engines.external.settings import Tool
from irviz.engines.pattern_sources import INTERPRETER
from irviz.engines.pipeline_text import pass_names
from irviz.engines.upgrading import spellings
from irviz.errors import IrvizError
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.text.lit import named_tool
from irviz.trace import Recipe, Trace

_REFUSALS = ("the embedded compiler refused the input", "unknown pass ")
_VAGUE_ADVICE = ". Try another with --opt TOOL"


class StandIn(NamedTuple):
    """The embedded compiler runs in place of a RUN line's tool."""

    line: int
    named: str
    tools: list[Tool]
    """The user's tools of that name, but for a version number. Those that were added come first."""

    @property
    def note(self) -> Problem:
        message = f"the embedded compiler runs in place of this line's {self.named}, and may differ from it"
        if self.tools:
            message += ". Pass " + " or ".join(f"--opt {shlex.quote(each.command)}" for each in self.tools)
        return Problem(message, self.line, 0, "note")


def stand_in(text: str, recipe: Recipe) -> StandIn | None:
    """Nothing is run: the file only gives a name to look for among the user's tools."""
    if recipe.tool or not (named := named_tool(text)):
        return None

    def stem(command: str) -> str:
        return re.sub(r"(-\d+)?(\.exe)?$", "", Path(command).name.strip("%{}").replace("_", "-"))

    if any(map(os.path.isfile, recipe.patterns)):  # a tool may not take these, so none is offered
        return StandIn(*named, [])
    tools = []
    with contextlib.suppress(IrvizError):  # damaged settings are reported where a tool is chosen
        tools = [each for each in candidates() if stem(each.command) == stem(named[1])]
    return StandIn(*named, sorted(tools, key=lambda each: Path(each.command).name != named[1])[:3])


def offer(trace: Trace, recipe: Recipe, progress: Progress | None = None) -> ListedEngine | None:
    """A tool that reads this trace's input and has the recipe's passes. No pass is run to find that out."""
    if recipe.tool or not (trace.error or "").startswith(_REFUSALS):
        return None
    progress = progress or Progress()
    needed = pass_names(recipe.pipeline) | ({INTERPRETER} if recipe.patterns else set())
    able = [program for program in _programs(progress) if needed <= _passes(program)]
    # A tool that takes the text as it stands is better than one that needs it upgraded.
    for text in dict(spellings(trace, "a tool")):
        for program in able:
            if _reads(program, text, recipe.timeout, progress):
                return describe(program.tool, progress)
    return None


def mention_offer(trace: Trace, recipe: Recipe, progress: Progress) -> Trace:
    if engine := offer(trace, recipe, progress):
        advice = f"{engine.name} accepts this: pass --opt {shlex.quote(engine.tool.command)}"
        trace = trace.with_problems([Problem(advice, severity="note")])
        error = (trace.error or "").removesuffix(_VAGUE_ADVICE)
        trace = replace(trace, error=f"{error}{'' if error.endswith('?') else '.'} {advice}")
    return trace


def _programs(progress: Progress) -> list[Program]:
    found = []
    with contextlib.suppress(IrvizError):  # damaged settings are no reason to hide the refusal
        for tool in candidates():
            with contextlib.suppress(IrvizError):
                found.append(programs.locate(tool, progress))
    return found


def _passes(program: Program) -> set[str]:
    return {each.name for each in pass_catalog.passes(program.path, program.tool.arguments)}


def _reads(program: Program, text: str, timeout: float, progress: Progress) -> bool:
    progress.report(f"Trying {program.name}")
    output = processes.run(program.command("-o", os.devnull), text, timeout, progress)
    progress.check()
    return output.succeeded
