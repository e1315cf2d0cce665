"""Standard output and error: readable in any locale, and named when they can't be written."""

import codecs
import io
import os
import re
import sys
from typing import Any, TextIO

from irviz.errors import IrvizError

_ERRORS = "irviz"
_SYMBOLS = {
    "−": "-", "–": "-", "…": "...", "→": "->", "×": "x", "·": "*", "↕": "^", "↑": "^", "↳": "->", "“": '"',
    "”": '"', "✓": "ok", "✗": "x", "Σ": "sum ", "⌈": "ceil", "⌉": "",
}  # fmt: skip
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^'…]*(?=…?')|//.*""")
"""Strings, comments, and what messages quote: the user's text, whatever it holds."""


def set_up() -> None:
    codecs.register_error(_ERRORS, _encode_missing)
    sys.stdout, sys.stderr = _usable(sys.stdout), _usable(sys.stderr)
    if sys.stdout is sys.__stdout__ and isinstance(old := sys.stdout, io.TextIOWrapper):
        old.flush()
        buffer = io.BufferedWriter(_Output(old.fileno(), "w", closefd=False))
        by_line = old.line_buffering or old.write_through
        sys.stdout = io.TextIOWrapper(buffer, old.encoding, old.errors, line_buffering=by_line)


def write_utf8() -> None:
    """For output that is a file's contents, such as IR, which no locale may change."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=_ERRORS)


def drop_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _usable(stream: TextIO | None) -> TextIO:
    if stream is None:  # it was closed, as by `>&-`
        stream = open(os.devnull, "w")  # noqa: PTH123, SIM115
    if isinstance(stream, io.TextIOWrapper):
        # The user's text stays UTF-8 in a file or a pipe, even where Latin-1 has the character.
        keeps_encoding = stream.isatty() or codecs.lookup(stream.encoding).name.startswith("utf")
        stream.reconfigure(encoding=None if keeps_encoding else "ascii", errors=_ERRORS)
    return stream


class _Output(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            drop_output()  # or Python would complain again at exit
            if isinstance(error, BrokenPipeError):
                raise
            raise IrvizError(f"cannot write to standard output: {error.strerror}") from error


def _encode_missing(error: UnicodeError) -> tuple[bytes, int]:
    """irviz's own symbols are spelled in ASCII. The user's text is given the bytes that it came with."""
    assert isinstance(error, UnicodeEncodeError)
    text, at = error.object, error.start
    character = text[at]
    if character in _SYMBOLS and not _is_quoted(text, at):
        character = "|" if text[at - 1 : at + 2] == " · " else _SYMBOLS[character]
    is_byte_of_a_name = "\udc80" <= character <= "\udcff"
    return character.encode("utf-8", "surrogateescape" if is_byte_of_a_name else "backslashreplace"), at + 1


def _is_quoted(text: str, at: int) -> bool:
    start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
    quoted = _QUOTED.finditer(text, start, len(text) if end < 0 else end)
    return any(each.start() < at < each.end() for each in quoted)
