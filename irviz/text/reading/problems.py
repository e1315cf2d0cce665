"""Collecting problems by offset, and giving them lines and columns."""

from irviz.errors import IrvizError
from irviz.ir import Problem

MOST_PROBLEMS = 1000


class Lines:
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

    def refusal(self, offset: int, message: str) -> IrvizError:
        """The error for input that is beyond a limit."""
        return IrvizError(message, "", *Lines(self._text, self._first_line).locate(offset))

    def in_order(self) -> list[Problem]:
        lines = Lines(self._text, self._first_line)
        problems = [
            Problem(message, *lines.locate(offset), severity)
            for offset, message, severity in sorted(self._found[:MOST_PROBLEMS])
        ]
        if self.full:
            message = f"there are more problems; only {MOST_PROBLEMS} are listed"
            problems.append(problems[-1]._replace(message=message, severity="note"))
        return problems


def quoted(text: str) -> str:
    """A piece of the input, short and printable, to name in a message."""
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:60])
    return f"'{shown}…'" if len(text) > 60 else f"'{shown}'"
