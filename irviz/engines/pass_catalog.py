"""What the compilers offer: their passes, options and pattern sets."""

import importlib.util
import mmap
import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from irviz import processes
from irviz.engines.pattern_sources import SET_PREFIX
from irviz.errors import IrvizError

_HELP_ENTRY = re.compile(r"( +)--?([\w-]+)(?:=\S.*?)? +- +(.*)")


class Option(NamedTuple):
    name: str
    help: str


class Pass(NamedTuple):
    name: str
    help: str
    options: tuple[Option, ...]


def wheel_folder() -> Path:
    """Where the embedded compiler's library and tools are, found without loading them."""
    spec = importlib.util.find_spec("iree")
    for location in spec.submodule_search_locations or () if spec else ():
        if (folder := Path(location, "compiler", "_mlir_libs")).is_dir():
            return folder
    raise IrvizError("the embedded compiler is missing: install iree-base-compiler")


@cache
def passes(tool: str = "", arguments: tuple[str, ...] = ()) -> list[Pass]:
    """The passes and pipelines that a tool's `--help` lists; the embedded compiler's by default."""
    command = [tool or str(wheel_folder() / "iree-opt"), *arguments, "--help"]
    try:
        return _parse_help(processes.ask(command).stdout)
    except IrvizError:
        return []


def _parse_help(text: str) -> list[Pass]:
    found: list[Pass] = []
    for line in text.partition("Passes:")[2].splitlines():
        if entry := _HELP_ENTRY.match(line):
            indent, name, help = len(entry[1]), entry[2], entry[3]
            if indent < 6:  # the tool's other flags
                break
            if indent == 6:
                found.append(Pass(name, help, ()))
            elif found:
                found[-1] = found[-1]._replace(options=(*found[-1].options, Option(name, help)))
    return sorted(found)


@cache
def pattern_sets(tool: str = "") -> list[str]:
    """The sets that `--patterns` takes. Each is a transform op, whose name the compiler's code holds."""
    names = set()
    prefix = b"\0" + SET_PREFIX.encode()
    for library in _code_of(tool) if tool else wheel_folder().glob("*IREECompiler.*"):
        with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            end = 0
            while (start := data.find(prefix, end)) >= 0:
                end = data.find(b"\0", start + 1)
                names.add(data[start + len(prefix) : end].decode(errors="replace"))
    return sorted(name for name in names if re.fullmatch(r"[\w.]+", name))


def _code_of(tool: str) -> list[Path]:
    return [each for each in map(Path, [tool, *libraries_of(tool)]) if os.access(each, os.R_OK)]


def libraries_of(program: str) -> list[str]:
    """Those that the loader lists for it. A script has none."""
    try:
        return re.findall(r"=> (/.*) \(0x", processes.ask(["ldd", os.path.realpath(program)]).stdout)
    except IrvizError:
        return []
