"""The tools that the user has asked irviz to remember."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from irviz.errors import IrvizError
from irviz.files import make_private_folder, replacing, user_path
from irviz.trace import Recipe

_VERSION = 1


class Tool(NamedTuple):
    command: str
    """A name on PATH, or a path."""
    arguments: tuple[str, ...] = ()
    llvm: str = ""
    """Its LLVM installation, when that is not beside it."""
    sources: tuple[str, ...] = ()
    """Source trees in which to find its patterns."""

    def running(self, recipe: Recipe) -> Recipe:
        """The same recipe on this tool."""
        return replace(recipe, tool=self.command, tool_arguments=self.arguments, llvm=self.llvm)


def settings_file() -> Path:
    return user_path("config", "tools.json")


def remembered() -> list[Tool]:
    """Raises if the file is unusable, so that it is never overwritten."""
    file = settings_file()
    try:
        settings = json.loads(file.read_bytes())
        if settings["version"] > _VERSION:
            raise IrvizError("this list of tools is from a newer irviz", str(file))
        return [_tool(entry) for entry in settings["tools"]]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise IrvizError(f"cannot read this list of tools: {error.strerror}", str(file)) from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise IrvizError("this list of tools is damaged: mend it or delete it", str(file)) from error


def remember(tool: Tool) -> Tool:
    """Add a tool, or change its arguments. Returns it as stored, with paths that work from any folder."""
    sources = tuple(dict.fromkeys(map(_absolute, tool.sources)))
    tool = Tool(_anchored(tool.command), tool.arguments, tool.llvm and _absolute(tool.llvm), sources)
    _save([*(each for each in remembered() if each.command != tool.command), tool])
    return tool


def recall(command: str) -> Tool | None:
    """The remembered tool with this command, or else the latest with this file name."""
    tools = remembered()
    exact = [each for each in tools if each.command == _anchored(command)]
    return next(iter(exact or [each for each in reversed(tools) if Path(each.command).name == command]), None)


def forget(command: str) -> None:
    if not (tool := recall(command)):
        raise IrvizError(f"'{command}' is not among the remembered tools")
    _save([each for each in remembered() if each != tool])


def _tool(entry: dict[str, object]) -> Tool:
    command, arguments, llvm = entry["command"], entry.get("arguments", []), entry.get("llvm", "")
    if not (isinstance(command, str) and isinstance(llvm, str) and isinstance(arguments, list)):
        raise TypeError(entry)
    if not isinstance(sources := entry.get("sources", []), list):
        raise TypeError(entry)
    return Tool(command, tuple(map(str, arguments)), llvm, tuple(map(str, sources)))


def _anchored(command: str) -> str:
    return _absolute(command) if os.sep in command else command


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111 - a symlink keeps its name


def _save(tools: list[Tool]) -> None:
    file = settings_file()
    make_private_folder(file.parent)
    with replacing(file, private=True) as scratch:
        settings = {"version": _VERSION, "tools": [tool._asdict() for tool in tools]}
        scratch.write_text(json.dumps(settings, indent=2) + "\n")
