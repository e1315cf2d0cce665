"""What is wrong with a module's text: problems with their lines and columns, and the limits on its size."""

from itertools import islice

from irviz.errors import IrvizError
from irviz.ir import Problem
from irviz.text.regex import regex
from irviz.text.syntax import DOTTED_WORD, SUFFIX

MOST_PROBLEMS = 1000
MOST_OPS = 2_000_000
DEEPEST_NESTING = 1000
"""Regions within regions, not counting the outermost module's."""

_OP_LINE = regex(rf'\n[ \t]*+((?:%{SUFFIX}(?::\d++)?+ = )?+(?:{DOTTED_WORD}(?! *+[=,])|"[\w$.]++"\())')


class LineCounter:
    """Turns offsets into lines and columns, in linear time overall if they are asked for in order."""

    def __init__(self, text: str, first_line: int) -> None:
        self._text = text
        self._line = first_line
        self._offset = 0
        self._line_start = 0

    def locate(self, offset: int) -> tuple[int, int]:
        if newlines := self._text.count("\n", self._offset, offset):
            self._line += newlines
            self._line_start = self._text.rfind("\n", self._offset, offset) + 1
        self._offset = offset
        return self._line, offset - self._line_start + 1


class Problems:
    def __init__(self, text: str, first_line: int) -> None:
        self._text = text
        self._first_line = first_line
        self._found: list[tuple[int, str, str]] = []

    @property
    def full(self) -> bool:
        return len(self._found) > MOST_PROBLEMS

    def add(self, offset: int, message: str, severity: str = "error") -> None:
        if not self.full:
            self._found.append((offset, message, severity))

    def check_op_lines(self) -> None:
        """Refuse a module that plainly has too many ops. Counting lines is far quicker than reading them."""
        if self._text.count("\n") > MOST_OPS:
            for line in islice(_OP_LINE.finditer(self._text), MOST_OPS, None):
                self.check_op_count(MOST_OPS + 1, line.start(1))

    def check_op_count(self, count: int, offset: int) -> None:
        if count > MOST_OPS:
            self._refuse(offset, f"the module has more than {MOST_OPS:,} ops, which is the limit")

    def check_depth(self, depth: int, offset: int) -> None:
        if depth > DEEPEST_NESTING:
            self._refuse(offset, f"regions are nested more than {DEEPEST_NESTING:,} deep, which is the limit")

    def in_order(self) -> list[Problem]:
        lines = LineCounter(self._text, self._first_line)
        problems = [
            Problem(message, *lines.locate(offset), severity)
            for offset, message, severity in sorted(self._found[:MOST_PROBLEMS])
        ]
        if self.full:
            message = f"there are more problems; only {MOST_PROBLEMS} are listed"
            problems.append(problems[-1]._replace(message=message, severity="note"))
        return problems

    def _refuse(self, offset: int, message: str) -> None:
        raise IrvizError(message, "", *LineCounter(self._text, self._first_line).locate(offset))


def quoted(text: str) -> str:
    """A piece of the input, short and printable, to name in a message."""
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:60])
    return f"'{shown}…'" if len(text) > 60 else f"'{shown}'"
