"""The lines of a lit test that irviz writes.

Its RUN line names no folder of its author's, and its CHECK lines hold however the values are numbered.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from irviz.trace.paths import without_folders

INPUTS = "Inputs"
"""The folder beside a test for the files that it needs, which lit by convention doesn't search for tests."""
_HERE = "@TEST-FOLDER@"
_OPTION_VALUE = re.compile(r"""(?<=[=,"'])[^\s=,{}"']*[./][^\s=,{}"']*""")


class RunLine:
    def __init__(self, folder: Path) -> None:
        """`folder` is where the test will be kept."""
        self._folder = folder.resolve()
        self.companions: dict[str, Path] = {}
        """The files that must be copied there, by the relative paths under which the line names them."""
        self.notes: list[str] = []

    def program(self, command: str) -> str:
        name = Path(command).name
        found = shutil.which(name)
        if name != command and not (found and Path(found).resolve() == Path(command).resolve()):
            self.notes.append(f"the test calls {name}, so lit's PATH must hold {Path(command).parent}")
        return name

    def arguments(self, words: Iterable[str]) -> str:
        return " ".join(map(self._argument, words))

    def _argument(self, word: str) -> str:
        flag, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        if ("/" in value or "." in value) and os.path.exists(value):  # noqa: PTH110
            value = self._path(value)
        else:
            value = without_folders(_OPTION_VALUE.sub(lambda found: self._path(found[0]), value))
        quoted = flag + equals + (shlex.quote(value) if equals or not flag else "")
        return quoted.replace("%", "%%").replace("\n", " ").replace(_HERE, "%S")

    def _path(self, text: str) -> str:
        """Relative to the test if the two belong to one tree, which can move as a whole."""
        # Path.exists raises for a string that is too long to be a name, as a pipeline may be.
        if not os.path.exists(text):  # noqa: PTH110
            return text
        path = Path(text).resolve()
        shared = Path(os.path.commonpath([path, self._folder]))
        # The way down from `/` or `/home` would spell out the whole path.
        if shared == path.parent or len(shared.parts) > 2:
            return f"{_HERE}/{os.path.relpath(path, self._folder)}"
        if not path.is_file():
            self.notes.append(f"the test needs {path} as {INPUTS}/{path.name} beside it")
            return f"{_HERE}/{INPUTS}/{path.name}"
        name = f"{INPUTS}/{path.name}"
        while self.companions.setdefault(name, path) != path:
            name = f"{INPUTS}/other-{Path(name).name}"
        return f"{_HERE}/{name}"


_STRING_OR_VALUE = re.compile(r'"(?:[^"\\]|\\.)*"|%([\w$.-]+)')
_RESULTS = re.compile(r"(?:%[\w$.-]+(?::\d+)?(?:, )?)+(?= = )")
_FUNCTION_HEAD = re.compile(r'[\w.]+ (?:\w+ )?@(?:[\w$.-]+|"[^"]*")(?=\()')
_SPECIAL = re.compile(r"\[{2,}|\{{2,}")
_NAME = "[-$.0-9A-Z_a-z]+"
"""With `.+`, FileCheck would try every way to share a line among its variables."""
_MOST_CAPTURES = 4
"""In one pattern. FileCheck's time grows steeply with their number, and a model has hundreds of arguments."""
_LONGEST_LITERAL = 400
"""A constant's data beyond this many characters is not spelled out."""


def check_lines(printed: str) -> list[str]:
    variables: dict[str, str] = {}
    lines, follows, heads = [], False, set()
    for line in map(str.strip, printed.splitlines()):
        if line.startswith("{-#"):
            break
        head = _FUNCTION_HEAD.match(line) if line.endswith("{") else None
        if head and head[0] not in heads:
            heads.add(head[0])
            # A label may hold no variable, so the arguments go on a line of their own.
            variables.clear()
            lines.append(f"// CHECK-LABEL: {literal(head[0])}(")
            lines += (f"// CHECK-SAME:  {each}" for each in _patterns(line[head.end() + 1 :], variables))
        elif line:
            first, *rest = _patterns(line, variables)
            lines.append(f"// {'CHECK-NEXT:' if follows else 'CHECK:':<12} {first}")
            lines += (f"// CHECK-SAME:  {each}" for each in rest)
        follows = bool(line)
    return lines


def _patterns(line: str, variables: dict[str, str]) -> list[str]:
    """For one line, to be matched one after the other."""
    results_end = found.end() if (found := _RESULTS.match(line)) else 0
    patterns, position, captures = [""], 0, 0
    for token in _STRING_OR_VALUE.finditer(line):
        if name := token[1]:
            defines = name not in variables or token.start() < results_end
            variable = variables.setdefault(name, _variable(name, variables))
            patterns[-1] += literal(line[position : token.start()])
            if defines and captures and captures % _MOST_CAPTURES == 0:
                patterns.append("")
            patterns[-1] += f"%[[{variable}:{_NAME}]]" if defines else f"%[[{variable}]]"
            position, captures = token.end(), captures + defines
    patterns[-1] += literal(line[position:])
    return [each.rstrip() for each in patterns]


def _variable(name: str, variables: dict[str, str]) -> str:
    variable = re.sub(r"\W", "_", name if name[0].isalpha() else f"v{name}").upper()
    while name not in variables and variable in variables.values():
        variable += "_"
    return variable


def literal(text: str) -> str:
    if len(text) > _LONGEST_LITERAL:
        return literal(text[:60].rstrip("{[")) + "{{.*}}" + literal(text[-60:].lstrip("}"))
    return _SPECIAL.sub(lambda found: "{{" + re.escape(found[0]) + "}}", text)
