"""Undoing what was done to a log's lines: a logger's prefixes, comment marks, and a terminal's wrapping."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from irviz.build.logs.bodies import OP
from irviz.ir import Problem

_LEVEL = re.compile(r"(?:(?i:trace|debug|info|warn(?:ing)?|error|fatal|critical)|[IWEF])(?![A-Za-z]) *")
_ID = re.compile(r" *\b(?:0x)?[0-9a-fA-F]{4,}\b")
_PART = re.compile(rf"\[[^\]\n]*\]|{_ID.pattern}|{_LEVEL.pattern}| *\d+| +|[^\W\d]+|.")
_IR = re.compile(r'[\w#!%"]')

_HEADER = re.compile(r"(?:// -----// |(?:// )?\*\*\* )IR Dump ")
_START = re.compile(r"  | at |\^bb\d+(?:\(%|:)|[#!][\w$.-]+ = |\{-#|#-\}|// -----|(?:// )?\*\*\* IR")
_NARROWEST = 40
_SAMPLE = 200_000


class _Wrapping(NamedTuple):
    width: int
    prefix: re.Pattern[str] | None
    at_words: bool


def is_commented(text: str) -> bool:
    return not re.search(r"(?m)^[ \t]*+(?!//|$)", text)


def repaired(pieces: Iterable[str], sample: str) -> tuple[Iterable[str], list[Problem]]:
    """A log without comment marks, each line whole and under its own number, and a warning if any was joined.

    Each piece is some lines. `sample` is a part with the first dump, and shows what was done to all of them.
    """
    if "IR Dump " not in sample:
        return pieces, []
    if is_commented(sample):
        uncommented = partial(re.compile(r"(?m)^[ \t]*// ?").sub, "")
        pieces, sample = map(uncommented, pieces), uncommented(sample)
    if not (wrapping := _wrapping_of(sample)):
        return pieces, []
    message = (
        f"this log was wrapped at {wrapping.width} columns. Its lines were joined again, but a space may be "
        "lost or gained where they meet; to be sure of each step, save the compiler's output straight to a "
        "file"
    )
    return _joined(pieces, *wrapping), [Problem(message, severity="warning")]


def prefix_of(opening: str, following: list[str]) -> re.Pattern[str] | None:
    """As much of `opening`, the text before a dump's header, as the dump's own lines begin with too."""
    lines = [line for line in following if line.strip()]
    parts = _PART.findall(opening) if lines else []
    close = [_like(part) for part in parts]
    loose = [r"[^\W\d]++" if part.isalpha() else like for part, like in zip(parts, close, strict=True)]
    for count in range(len(parts), 0, -1):
        patterns = [_at_line_start("".join(each[:count])) for each in (close, loose)]
        # With any word allowed, `module ` itself would pass for a prefix.
        if not ((first := patterns[1].match(lines[0])) and _IR.match(lines[0], first.end())):
            del patterns[1]
        matches = {each: sum(bool(each.match(line)) for line in lines) for each in patterns}
        best = max(matches, key=matches.__getitem__)
        if best.match(lines[0]) and 2 * matches[best] >= len(lines):
            return best
    return None


def _like(part: str) -> str:
    """Numbers, ids, log levels and what is in brackets vary. A blank line may have lost its spaces."""
    if part[0] == "[" and part[1:]:
        return r"\[[^\]\n]*\]"
    if _ID.fullmatch(part):
        return r" *+(?:0x)?[0-9a-fA-F]++"
    if _LEVEL.fullmatch(part):
        word = part.rstrip()
        letters, spaces = "A-Z" if word.isupper() else "A-Za-z", part[len(word) :]
        if not spaces:
            return f"[{letters}]++"
        # Levels may be padded to one width.
        return f"(?:(?=[{letters}])[{letters} ]{{{len(part) - 1}}} |[{letters}]++(?: | *$))"
    if part[-1].isdecimal():
        return r" *+\d++"
    return rf"(?:{part}| *$)" if part.isspace() else re.escape(part)


@lru_cache(256)
def _at_line_start(pattern: str) -> re.Pattern[str]:
    return re.compile(f"^{pattern}", re.MULTILINE)


def _wrapping_of(log: str) -> _Wrapping | None:
    if not (header := _HEADER.search(log)):
        return None
    start = log.rfind("\n", 0, header.start()) + 1
    sample = log[start : start + _SAMPLE].split("\n")
    width = max(map(len, sample))
    if width < _NARROWEST:
        return None
    opening = log[start : header.start()]
    # The header's own line may be wrapped, so the dump need not begin on the next.
    prefix = next(filter(None, (prefix_of(opening, sample[at : at + 1]) for at in range(1, 6))), None)
    # Other output can be anywhere, but the rest of a line only follows one that it didn't fit on.
    strays = list(_strays(sample, width, prefix))
    cut = [before for before, line in strays if _is_full(before, line, width)]
    if len(cut) < 2 or 2 * len(cut) <= len(strays):
        return None
    return _Wrapping(width, prefix, at_words=sum(len(before) == width for before in cut) < 0.7 * len(cut))


def _strays(lines: list[str], width: int, prefix: re.Pattern[str] | None) -> Iterator[tuple[str, str]]:
    """Each line within a dump that MLIR would not begin so, after the line before it."""
    whole, before, inside = "", "", False
    for line in lines:
        if _may_continue(whole, line, prefix):
            if inside:
                yield before, line
            whole = whole + line if _is_full(before, line, width) else line
        else:
            whole = prefix.sub("", line) if prefix else line
            inside = bool(_HEADER.search(line)) or (inside and not whole.startswith("}"))
        before = line


def _joined(
    pieces: Iterable[str], width: int, prefix: re.Pattern[str] | None, at_words: bool
) -> Iterator[str]:
    """Each whole line, with a line break for each of its parts. Those before the first dump stay apart."""
    whole, parts, before, has_begun = "", 0, "", False
    for line in (line for piece in pieces for line in piece.removesuffix("\n").split("\n")):
        full = has_begun and _is_full(before, line, width) and (at_words or len(before) >= width - 1)
        if full and _may_continue(prefix.sub("", whole) if prefix else whole, line, prefix):
            within_word = len(before) == width and not (at_words and " " in before.strip())
            whole += line if within_word or before.endswith(" ") else f" {line}"
        else:
            yield whole + "\n" * parts
            whole, parts = line, 0
        parts, before, has_begun = parts + 1, line, has_begun or bool(_HEADER.search(line))
    yield whole + "\n" * parts


def _is_full(before: str, line: str, width: int) -> bool:
    return len(before) + 1 + len(line.partition(" ")[0]) >= width and bool(before)


def _is_nested(line: str) -> bool:
    return line.startswith(("  ", "^"))


def _may_continue(whole: str, line: str, prefix: re.Pattern[str] | None) -> bool:
    """Whether `line` may be the rest of `whole`, which has no prefix."""
    if not line or whole.endswith(("//----- //", "//-----//", " ***")):
        return False
    if prefix:
        return not prefix.match(line)
    if _HEADER.match(whole) or whole.rstrip().endswith((" :", " =", " ->")):
        return True
    code = whole.lstrip(" })]").partition("  //")[0]
    if sum(map(code.count, "({")) > sum(map(code.count, ")}")) and not code.endswith(("{", "(")):
        return True
    if line[0] == "}":
        return False
    return not (_START.match(line) or (OP.match(line) and not (_is_nested(whole) or OP.match(whole))))
