"""Matching and splitting MLIR's brackets, in linear time and without recursion.

Strings are skipped. Arrows, comparisons and shifts (`->`, `<-`, `=>`, `<=`, `%a << %b`) have no brackets.
"""

import re
from functools import cache, lru_cache

from irviz.text.regex import regex

# The regex engine looks for one character ten times faster than for a set, which tells on a huge constant.
_HEX_BLOB = r'0x[0-9A-Fa-f]{256}[^"]*+(?=">)'
STRING = rf'"(?:{_HEX_BLOB})?+(?:[^"\\\n]++|\\.)*+"'
QUOTED = rf'{STRING}|"[^\n]*+'
"""A string, or the rest of the line if it is never closed."""
NOT_A_BRACKET = r"(?<=[-=])>|<(?==)|<(?=-(?:[(%\[>]|\s++(?!\d)))|(?:(?<= )|(?<= <))<(?=<? [%\d])"
LONG_CONSTANT = r"<\[[-+0-9A-Za-z., \[\]()]{1000,}+(?<=\])>"
"""Its lists, which can hold millions of groups, are skipped at once and not checked."""
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def group_pattern(depth: int, stop_at: str = "", braces: bool = True) -> str:
    """A pattern for a whole group, nested at most `depth` deep, with none of `stop_at` outside its strings.

    Most groups are shallow, so this lets the regex engine skip them without a step in Python.
    """
    group = "(?!)"
    for _ in range(depth):
        item = rf'[^"()\[\]{{}}<>{stop_at}]++|{STRING}|{NOT_A_BRACKET}|{group}'
        opener, closer = (r"[(\[{]", r"[)\]}]") if braces else (r"[(\[]", r"[)\]]")
        group = rf"{opener}(?:{item}|>)*+{closer}|<(?:{item})*+>"
    return group


_TO_BRACKET = regex(rf'(?:[^"()\[\]{{}}<>]++|{STRING}|{NOT_A_BRACKET}|"[^\n]*+)*+')
_SHALLOW_GROUP = regex(f"{LONG_CONSTANT}|{group_pattern(2)}")


def closing(text: str, open_at: int) -> int:
    """The index of the bracket that closes the one at `open_at`, or -1 if none does."""
    stack: list[str] = []
    position = open_at
    while position < len(text):
        char = text[position]
        if char in CLOSERS:
            if group := _SHALLOW_GROUP.match(text, position):
                position = group.end() - 1
            else:
                stack.append(char)
        elif not stack:
            return -1
        elif char != ">" or stack[-1] == "<":
            while len(stack) > 1 and stack[-1] == "<" and char != ">":
                stack.pop()
            stack.pop()
        if not stack:
            return position if text[position] == CLOSERS[text[open_at]] else -1
        position = skip(_TO_BRACKET, text, position + 1)
    return -1


def group_end(text: str, open_at: int) -> int:
    """The index just past a group; one that is never closed takes the rest of the text."""
    return closing(text, open_at) + 1 or len(text)


def split_top_level(text: str, separator: str = ",") -> list[str]:
    """The stripped parts between separators that are outside brackets and strings; none for blank text."""
    parts = []
    start = position = 0
    landmarks = _landmarks(separator)
    while found := landmarks.search(text, position):
        position = found.end()
        if found.lastgroup == "separator":
            parts.append(text[start : found.start()].strip())
            start = position
        elif found.lastgroup == "opener":
            position = group_end(text, found.start())
    last = text[start:].strip()
    return [*parts, last] if parts or last else []


@lru_cache(maxsize=4096)
def list_items(text: str) -> tuple[str, ...]:
    """Of a short `[a, b]` or `(a, b)`."""
    return tuple(split_top_level(text.strip()[1:-1]))


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    """The index after whatever the pattern matches here."""
    found = pattern.match(text, position)
    return found.end() if found else position


@cache
def _landmarks(separator: str) -> re.Pattern[str]:
    return regex(rf"(?P<separator>{re.escape(separator)})|{QUOTED}|{NOT_A_BRACKET}|(?P<opener>[(\[{{<])")
