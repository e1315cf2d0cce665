"""From an op to its source line, and the editor that opens it.

The desktop's "open" is never used: a location can name any file, and opening some files runs them.
"""

import os
import re
import shlex
import shutil
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from irviz.errors import IrvizError
from irviz.ir import Op
from irviz.text.strings import unquote
from irviz.trace import Trace

_FILE_LOCATION = re.compile(r'"((?:[^"\\]|\\.)+)":(\d+)(?::(\d+))?')
_ARGUMENT = re.compile(r"(%[\w$.-]+)\s*:")


class SourcePlace(NamedTuple):
    path: Path
    line: int
    column: int


class WrittenArguments:
    """A trace has no locations for arguments, so the input's text tells whether a location is one's."""

    def __init__(self, trace: Trace) -> None:
        self._source = trace.source

    def located_like(self, op: Op) -> tuple[str, int] | None:
        """The name and the line of the argument whose location this op has."""
        place = _FILE_LOCATION.search(op.location)
        if not (place and place[3] and Path(unquote(place[1])).name in ("-", Path(self._source.file).name)):
            return None
        line = int(place[2])
        if not 0 <= (index := line - self._source.line) < len(self._lines):
            return None
        declared = _ARGUMENT.match(self._lines[index], int(place[3]) - 1)
        return (declared[1], line) if declared else None

    @cached_property
    def _lines(self) -> list[str]:
        return self._source.text.split("\n")


def source_places(trace: Trace, op: Op, input_line: int) -> list[SourcePlace]:
    """The files on this machine that the op's `loc(…)` names, innermost first, then its line in the input."""
    input = Path(trace.source.file)
    places = [
        SourcePlace(folder / unquote(name), int(line), int(column or 1))
        for name, line, column in _FILE_LOCATION.findall(op.location)
        for folder in (Path(), input.parent)
    ]
    if input_line:
        places.append(SourcePlace(input, input_line, op.column or 1))
    # Path.is_file raises for a string that is too long to be a name, as a location may be.
    return [each._replace(path=each.path.absolute()) for each in places if os.path.isfile(each.path)]  # noqa: PTH113


_PLUS_LINE = "+{line} {file}"
_WINDOWED = {
    **dict.fromkeys(("code", "codium", "cursor"), "--goto {file}:{line}:{column}"),
    **dict.fromkeys(("subl", "zed"), "{file}:{line}:{column}"),
    **dict.fromkeys(("clion", "idea", "pycharm", "kate"), "--line {line} {file}"),
    **dict.fromkeys(("gvim", "mvim", "emacs", "emacsclient", "gedit", "gnome-text-editor"), _PLUS_LINE),
}
"""How each editor is told a place. Any other is taken to need a terminal."""
_TERMINALS = {"x-terminal-emulator": "-e", "gnome-terminal": "--", "konsole": "-e", "xterm": "-e"}
_ADVICE = "set IRVIZ_EDITOR to a command such as `code --goto {file}:{line}`"


def editor_command(place: SourcePlace) -> list[str]:
    """From `IRVIZ_EDITOR`, else `VISUAL` or `EDITOR`, else the first known editor that is installed."""
    words = _words("IRVIZ_EDITOR") or _usual_editor()
    if not any("{file}" in word for word in words):
        words += _WINDOWED.get(Path(words[0]).name, "{file}").split()
    line, column = str(max(1, place.line)), str(max(1, place.column))
    return [
        word.replace("{line}", line).replace("{column}", column).replace("{file}", str(place.path))
        for word in words
    ]


def _usual_editor() -> list[str]:
    words = _words("VISUAL") or _words("EDITOR") or [name for name in _WINDOWED if shutil.which(name)][:1]
    if not words:
        raise IrvizError(f"no editor was found; {_ADVICE}")
    if Path(words[0]).name in _WINDOWED:
        return words
    if not (terminal := next(filter(shutil.which, _TERMINALS), None)):
        raise IrvizError(f"no terminal was found to run {words[0]} in; {_ADVICE}")
    return [terminal, _TERMINALS[terminal], *words, *_PLUS_LINE.split()]


def _words(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise IrvizError(f"cannot read {variable}: {error}") from error
