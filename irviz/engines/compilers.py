"""The compilers on this machine, and what each can record."""

import os
import re
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from irviz.engines import pass_catalog
from irviz.engines.embedded import client
from irviz.engines.embedded.engine import EmbeddedEngine
from irviz.engines.engine import Engine
from irviz.engines.external import programs, settings
from irviz.engines.external.engine import ToolEngine
from irviz.engines.external.settings import Tool
from irviz.engines.recorder import Fit
from irviz.errors import IrvizError
from irviz.progress import Progress
from irviz.trace import Recipe

_TOOL_NAME = re.compile(r"[\w.+-]+-opt(?:-\d+)?")
_SUMMARIES = {"rewrites": "rewrite by rewrite", "passes": "pass by pass", "nothing": "unusable"}


class ListedEngine(NamedTuple):
    name: str
    tool: Tool
    """Its command is empty for the embedded compiler."""
    version: str
    records: Literal["rewrites", "passes", "nothing"]
    note: str = ""
    """What is missing or wrong, in a sentence."""
    remembered: bool = False

    @property
    def summary(self) -> str:
        return _SUMMARIES[self.records]


def engine_for(recipe: Recipe, progress: Progress) -> Engine:
    """Raises if it can't be run."""
    if recipe.tool:
        return ToolEngine(programs.locate(programs.tool_of(recipe), progress, recipe.timeout))
    if (fit := client.fit()).unusable:  # the wheel has an `*-opt` too, which can dump whole passes
        program = programs.locate(Tool(str(pass_catalog.wheel_folder() / "iree-opt")), progress)
        return ToolEngine(program._replace(fit=fit))
    return EmbeddedEngine()


def engines(progress: Progress | None = None) -> list[ListedEngine]:
    """The embedded compiler, the remembered tools, then those on PATH. Each is run."""
    found, remembered = [_embedded()], settings.remembered()
    for tool in candidates():
        try:
            engine = describe(tool, progress)
        except IrvizError as error:
            if isinstance(error, programs.NotAnOpt) and tool not in remembered:
                continue  # `wasm-opt` and `spirv-opt` only have the name in common
            engine = ListedEngine(Path(tool.command).name, tool, "", "nothing", error.message)
        found.append(engine._replace(remembered=tool in remembered))
    return found


def describe(tool: Tool, progress: Progress | None = None) -> ListedEngine:
    """Raises if it can't be used."""
    program = programs.locate(tool, progress or Progress())
    return _fitted(program.name, tool, program.version and f"LLVM {program.version}", program.fit)


def _fitted(name: str, tool: Tool, version: str, fit: Fit) -> ListedEngine:
    if fit.unusable:
        return ListedEngine(name, tool, version, "passes", fit.why_whole_passes)
    return ListedEngine(name, tool, version, "rewrites", fit.shortcomings)


def candidates() -> list[Tool]:
    """The only tools that irviz runs without being told to."""
    tools = {tool.command: tool for tool in settings.remembered()}
    for name in _names_on_path():
        tools.setdefault(name, Tool(name))
    return list(tools.values())


def _names_on_path() -> Iterator[str]:
    seen: set[Path] = set()
    # A relative entry means the current folder, which may hold whatever came with someone's files.
    for folder in filter(os.path.isabs, os.get_exec_path()):
        try:
            names = sorted(filter(_TOOL_NAME.fullmatch, os.listdir(folder)), reverse=True)  # noqa: PTH208
        except OSError:
            continue
        for name in names:
            path = Path(folder, name)
            if shutil.which(name) == str(path) and path.resolve() not in seen:
                seen.add(path.resolve())
                yield name


def _embedded() -> ListedEngine:
    try:
        version = f"iree-base-compiler {metadata.version('iree-base-compiler')}"
    except metadata.PackageNotFoundError:
        return ListedEngine("embedded", Tool(""), "", "nothing", "Install iree-base-compiler")
    return _fitted("embedded", Tool(""), version, client.fit())
