"""`irviz engines`."""

import argparse
import json
import shlex
import shutil
import textwrap

from irviz.cli.shared import options
from irviz.cli.shared.printing import print_json, terminal_progress
from irviz.engines import recorder
from irviz.engines.compilers import ListedEngine, describe, engines
from irviz.engines.external import settings
from irviz.engines.external.settings import Tool
from irviz.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)
    action = parser.add_mutually_exclusive_group().add_argument
    action("--add", metavar="TOOL", help="remember this *-opt, so that --opt and the window know it by name")
    action("--remove", metavar="TOOL", help="forget a remembered tool")
    action("--include-dir", action="store_true", help="print the folder of the recorder's header, irviz.h")
    add = parser.add_argument_group("with --add").add_argument
    add(
        "--opt-arg",
        metavar="ARG",
        action="append",
        default=[],
        help="always pass it this, as --opt-arg=--flag",
    )
    add("--llvm", metavar="DIR", default="", help="where the tool's LLVM and its programs are")
    options.add_sources(parser)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.opt_arg or arguments.llvm or arguments.source) and arguments.add is None:
        raise UsageError("--opt-arg, --llvm and --source go with --add TOOL")
    if arguments.include_dir:
        folder = str(recorder.folder())
        print(json.dumps({"include_dir": folder}) if arguments.json else folder)
        return 0
    if arguments.remove is not None:
        settings.forget(arguments.remove)
    with terminal_progress() as progress:
        if arguments.add is not None:
            tool = Tool(arguments.add, tuple(arguments.opt_arg), arguments.llvm, tuple(arguments.source))
            describe(tool, progress)  # raises if it is unusable
            settings.remember(tool)
        found = engines(progress)
    if arguments.json:
        print_json({"engines": [_json(engine) for engine in found]})
    else:
        _print(found)
    return 0


def _print(found: list[ListedEngine]) -> None:
    names, versions = max(len(each.name) for each in found), max(len(each.version) for each in found)
    width = max(60, shutil.get_terminal_size((110, 0)).columns - 1)
    for engine in found:
        print(f"{engine.name:<{names}}  {engine.version:<{versions}}  {engine.summary}")
        if engine.remembered:
            llvm = f", with the LLVM in {engine.tool.llvm}" if engine.tool.llvm else ""
            print(f"    Remembered as {shlex.join([engine.tool.command, *engine.tool.arguments])}{llvm}")
        for folder in engine.tool.sources:
            print(f"    Source in {folder}")
        for line in textwrap.wrap(engine.note, width - 4, break_long_words=False, break_on_hyphens=False):
            print(f"    {line}")


def _json(engine: ListedEngine) -> dict[str, object]:
    return {
        "name": engine.name,
        "command": engine.tool.command or None,
        "arguments": engine.tool.arguments,
        "llvm": engine.tool.llvm or None,
        "sources": engine.tool.sources,
        "version": engine.version or None,
        "records": engine.records,
        "note": engine.note or None,
        "remembered": engine.remembered,
    }
