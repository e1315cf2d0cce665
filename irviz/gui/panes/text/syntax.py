"""Colouring a line of MLIR, and finding the words in which two lines differ."""

import re
from collections.abc import Container, Iterator
from difflib import SequenceMatcher

from irviz.drawing.theme import Theme

_TOKEN = re.compile(
    r"""(?P<comment>//.*)
    |(?P<op>"\w+\.[\w.]+"(?=\())
    |(?P<string>"(?:[^"\\]|\\.)*"?)
    |(?P<value>%[\w$.#-]+)
    |(?P<symbol>[@^#][\w$.-]+)
    |(?P<type>(?:(?:tensor|memref|vector|complex)|![\w.]+)(?:<(?:[^<>]|<[^<>]*>)*>)?
        |(?:[su]?i|b?f)\d+\b|index\b)
    |(?P<dotted>[A-Za-z_]\w*\.[\w.]+|return\b|module\b)
    |[\w$]+""",
    re.VERBOSE,
)
_WORD = re.compile(r"[\w%$.#]+|\S")
MOST_PAIRS = 5000
"""Of words to match. In longer ops, all between the common start and the common end counts as different."""


def colored_spans(line: str, theme: Theme) -> Iterator[tuple[int, int, str]]:
    """The start, end and colour of each stretch that is not plain."""
    blue, purple, teal, pink, _, brown = theme.hues[:6]
    colors = {"comment": theme.muted, "string": brown, "value": blue, "symbol": pink, "type": teal}
    for match in _TOKEN.finditer(line):
        if match.lastgroup:
            yield match.start(), match.end(), colors.get(match.lastgroup, purple)


def word_spans(text: str, words: Container[str]) -> list[tuple[int, int]]:
    return [word.span() for word in _WORD.finditer(text) if word[0] in words]


def differing_spans(text: str, other: str) -> list[tuple[int, int]]:
    """The stretches of `text` that `other` lacks. None if the two have too little in common to say."""
    words = list(_WORD.finditer(text))
    ours, theirs = [word[0] for word in words], _WORD.findall(other)
    total = len(ours) + len(theirs)
    # Matching takes quadratic time, and most changes leave both ends of an op alone.
    head = _common_start(ours, theirs)
    tail = _common_start(ours[head:][::-1], theirs[head:][::-1])
    ours, theirs = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
    if len(ours) * len(theirs) > MOST_PAIRS:
        return [(words[head].start(), words[-1 - tail].end())] if 4 * (head + tail) >= total else []
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    shared = head + tail + sum(block.size for block in matcher.get_matching_blocks())
    if 4 * shared < total:
        return []
    return [
        (words[head + start].start(), words[head + end - 1].end())
        for tag, start, end, _, _ in matcher.get_opcodes()
        if tag != "equal" and end > start
    ]


def _common_start(ours: list[str], theirs: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    return next(differing, min(len(ours), len(theirs)))
