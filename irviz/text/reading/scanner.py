"""Finding where an op's text ends, or opens a region, without knowing the op's syntax."""

import re

from irviz.text.brackets import CLOSERS, NOT_A_BRACKET, STRING, group_pattern, skip
from irviz.text.reading.problems import Problems
from irviz.text.reading.syntax import (
    BUILTIN_TYPE,
    DOTTED_WORD,
    RESULTS,
    SUFFIX,
    TRIVIA,
    WORD,
    skip_line,
    skip_trivia,
)

_GENERIC_NAME = rf"{STRING}\s*+\("
_DEFINITION = rf"{RESULTS}{TRIVIA}(?:{DOTTED_WORD}|{_GENERIC_NAME})"
_LABEL = rf"\^{SUFFIX}\s*+(?::|\(\s*+(?:\)|%{SUFFIX}\s*+:[^^]*?\))\s*+:)"
_USUAL_BARE_OP = r"(?:return|yield|call|call_indirect|module|func)(?![\w$.]|\s*+[=,])"
_TERMINATOR = r"(?:[\w$.]*\.)?(?:return|yield|terminator)(?![\w$.])"

# Runs of text that need no decision. Braces, line ends and comments always need one, and so do the spaces
# before a location or before what may be another op on the same line.
_PLAIN = rf"{STRING}|{NOT_A_BRACKET}|/(?!/)|" + group_pattern(2, r"\n/", braces=False)
_OUTSIDE_BRACKETS = re.compile(
    rf'(?:[^"()\[\]{{}}<>\n/ ]++|(?<=[,=:]) ++'
    rf"| ++(?!loc\s*+\(|{RESULTS}\s*+[A-Za-z_\"]|{DOTTED_WORD}|{_GENERIC_NAME}|return\b)|{_PLAIN})*+"
)
_INSIDE_BRACKETS = re.compile(rf'(?:[^"()\[\]{{}}<>\n/]++|{_PLAIN})*+')
_SLASHES_IN_TYPE = re.compile(r"(?<=[^\s,<(\[{])//[^\s>]{0,1000}+>")
_COLON = re.compile(r"\s*+:")
_LOCATION = re.compile(r"\s*+loc\s*+\(")

_NEXT_STATEMENT = re.compile(rf"{_DEFINITION}|\}}|\Z|{_LABEL}|[#!]{SUFFIX}\s*+=|\{{-#")
_LIKELY_STATEMENT = re.compile(
    rf"{DOTTED_WORD}(?!\s*+=)|{_GENERIC_NAME}|{_USUAL_BARE_OP}|{RESULTS}\s*+(?!{BUILTIN_TYPE}){WORD}"
)
_STATEMENT_IN_BRACKETS = re.compile(
    rf"{_DEFINITION}|\Z|{_LABEL}|(?:{DOTTED_WORD}|{_USUAL_BARE_OP}) ++(?:private )?[%@]|return\s*+\}}"
    rf'|"{DOTTED_WORD}"\((?:%|\))|[#!]{SUFFIX} = '
)
_CLAUSE = re.compile(
    rf"{BUILTIN_TYPE}|(?:to|into|from|as|in|at|by|step|case|else|do|attributes|with)\b|{WORD}\s*+[=({{\[<,]"
)
_OTHER_WORD = re.compile(WORD)
_SURE_ON_SAME_LINE = re.compile(rf"{_DEFINITION}|{_TERMINATOR}")

_REGION_START = re.compile(rf"{RESULTS}{TRIVIA}[A-Za-z_\"]|\^|{_GENERIC_NAME}|{WORD}(?!\s*+[=,}}])")
_BRACED_WORD = re.compile(rf"({WORD})?+{TRIVIA}\}}")
_PAYLOAD = re.compile(rf"\{{ *+{DOTTED_WORD} *+(?:\{{[^{{}}\n]*+\}} *+)?\}}\s*+(?:ins|outs)\b")
_AFTER_EMPTY_REGION = re.compile(rf"[ \t]*+(?:\n|\Z|//|\}}|loc\b|{WORD}\s*+\{{)")
_LONE_TERMINATOR = re.compile(_TERMINATOR)


_LINE_BREAK = re.compile(r"[ \t]*+(?://[^\n]*+)?\n(?:[ \t]*+(?://[^\n]*+)?\n)*+([ \t]*+)")
_WHOLE_LOCATION = re.compile(rf"loc{group_pattern(2, '/', braces=False)}")

PLAIN_LINE = re.compile(
    rf'\s*+((?:(%{SUFFIX}) = )?+([A-Za-z_"][^\n]{{0,2000}}+))(?<!\{{)'
    rf'(?=\n\s*+(?:%{SUFFIX} = (?:{DOTTED_WORD}|"{WORD}"\()|\}}|{DOTTED_WORD} [%@]))'
)
"""A line that may be one op, and that the next line can't continue: all of it, its result, and the rest."""


def split_location(line: str) -> tuple[str, str]:
    """A line without its trailing location, and that location, if it is a simple one."""
    start = line.rfind(" loc(")
    return (line[:start], line[start + 1 :]) if _WHOLE_LOCATION.fullmatch(line, start + 1) else (line, "")


class Statement:
    """An op or an alias definition, as far as it has been scanned."""

    __slots__ = ("brackets", "broken", "column", "generic", "location", "pieces")

    def __init__(self, column: int, generic: bool = False) -> None:
        self.column = column
        self.generic = generic
        self.pieces: list[str] = []
        """As `Op.text`."""
        self.brackets: list[int] = []
        """The offsets of those still open. They last across regions, as in `({…}, {…})`."""
        self.location = ""
        self.broken = False


class Scanner:
    def __init__(self, text: str, problems: Problems) -> None:
        self._text = text
        self._problems = problems

    def head(self, statement: Statement, start: int, end: int) -> str:
        """An op's results and name, which seldom take more than a line."""
        head = self._text[start:end]
        if "\n" not in head:
            return head
        return _LINE_BREAK.sub(lambda found: "\n" + found[1][statement.column - 1 :], head)

    def scan(self, statement: Statement, lead: str, position: int) -> tuple[int, bool]:
        """Add a piece that starts with `lead`. Returns the offset after it, and whether it opens a region."""
        text, brackets = self._text, statement.brackets
        chunks = [lead]
        start = position
        location_at = -1
        opens_region = False
        while True:
            position = skip(_INSIDE_BRACKETS if brackets else _OUTSIDE_BRACKETS, text, position)
            char = text[position : position + 1]
            if char == "/" and brackets and _SLASHES_IN_TYPE.match(text, position):
                position += 2
            elif char in "\n/":
                following = skip_trivia(text, position)
                if self._ends_before(statement, following, text[start:position]):
                    break
                indent = following - text.rfind("\n", position, following) - statement.column
                chunks += text[start:position].rstrip(), "\n" + " " * indent
                start = position = following
                if not brackets and _LOCATION.match(text, position):
                    location_at = len(chunks)
            elif char == " ":
                if _LOCATION.match(text, position):
                    chunks.append(text[start:position])
                    start, location_at = position, len(chunks)
                elif self._shares_line(statement, start, position):
                    break
                position = skip_trivia(text, position)
            elif char == "{" and self._is_region(statement, position):
                position += 1
                opens_region = True
                break
            elif char in CLOSERS:
                brackets.append(position)
                position += 1
            elif char == '"':
                self._fail(statement, position, "this string is never closed")
                position = skip_line(text, position)
                brackets.clear()
            elif self._close(statement, position):
                position += 1
            else:
                break
        chunks.append(text[start:position])
        if not opens_region:
            if brackets:
                self._unclosed(statement)
            elif location_at >= 0 and (location := "".join(chunks[location_at:]).strip()).endswith(")"):
                statement.location = location
                del chunks[location_at:]
        statement.pieces.append("".join(chunks).rstrip())
        return position, opens_region

    def scan_arguments(self, position: int) -> tuple[str, int]:
        """What is in a block label's `(…):`, without comments, and the offset after it."""
        text = self._text
        statement = Statement(column=1)
        statement.brackets.append(position)
        chunks = []
        start = position = position + 1
        while statement.brackets:
            position = skip(_INSIDE_BRACKETS, text, position)
            char = text[position : position + 1]
            if char in '\n/"':
                chunks.append(text[start:position])
                start = position = skip_trivia(text, skip_line(text, position))
                if _STATEMENT_IN_BRACKETS.match(text, position):
                    self._unclosed(statement)
                    return " ".join(chunks), position
            elif char in CLOSERS:
                statement.brackets.append(position)
                position += 1
            elif self._close(statement, position):
                position += 1
        chunks.append(text[start : max(start, position - 1)])
        if not (colon := _COLON.match(text, position)):
            self._fail(statement, position, "expected ':' after the block's arguments")
        return " ".join(chunks), colon.end() if colon else position

    def _ends_before(self, statement: Statement, following: int, line: str) -> bool:
        """Whether the next line, which starts at `following`, is no part of this statement."""
        text = self._text
        if statement.brackets:
            return _STATEMENT_IN_BRACKETS.match(text, following) is not None
        line = line.rstrip()
        if line.endswith(",") and text.startswith("%", following):
            # Only the list's last line is tried as results, or a long list would be scanned once per line.
            return _NEXT_STATEMENT.match(text, following, skip_line(text, following)) is not None
        if _NEXT_STATEMENT.match(text, following):
            return True
        if line.endswith("="):
            return False
        if _LIKELY_STATEMENT.match(text, following):
            return True
        if line.endswith((",", ":", "->", " to", " into")) or _LOCATION.match(text, following):
            return False
        if not _OTHER_WORD.match(text, following):
            return False
        # A bare word starts either a clause of this op or an op of the default dialect.
        column = following - text.rfind("\n", 0, following)
        return column <= statement.column and not _CLAUSE.match(text, following)

    def _shares_line(self, statement: Statement, start: int, position: int) -> bool:
        """Whether what looks like an op after this space is one, and not an argument of the current op."""
        text = self._text
        following = skip_trivia(text, position)
        if _SURE_ON_SAME_LINE.match(text, following):
            return True
        if position == start:
            return bool(statement.pieces) and not statement.generic
        has_signature = text.find(":", max(start, position - 1000), position) >= 0
        return has_signature or text[position - 1] == "}"

    def _is_region(self, statement: Statement, brace: int) -> bool:
        text, brackets = self._text, statement.brackets
        inside = skip_trivia(text, brace + 1)
        if brackets and (len(brackets) > 1 or text[brackets[0]] != "("):
            # Only a broken op has a region here, and its region is worth keeping.
            return inside < len(text) and _STATEMENT_IN_BRACKETS.match(text, inside) is not None
        if statement.generic and brackets:
            return True
        if text.endswith(("attributes ", "attributes", "= "), 0, brace) and not text.startswith("%", inside):
            return text.startswith("^", inside)
        if _REGION_START.match(text, inside):
            return not _PAYLOAD.match(text, brace)
        if statement.generic:
            return False
        on_own_line = text.find("\n", brace, inside) >= 0
        if not (short := _BRACED_WORD.match(text, inside)):
            return inside == len(text)
        if brackets:
            return False
        if short[1]:
            ends_op = _AFTER_EMPTY_REGION.match(text, short.end()) is not None
            return ends_op and (on_own_line or _LONE_TERMINATOR.match(text, inside) is not None)
        return on_own_line or _AFTER_EMPTY_REGION.match(text, short.end()) is not None

    def _close(self, statement: Statement, position: int) -> bool:
        """Take a closing bracket. False for the `}` that ends the region around the statement."""
        text, brackets = self._text, statement.brackets
        char = text[position]
        if char == ">" and not (brackets and text[brackets[-1]] == "<"):
            return True
        while brackets:
            opener = text[brackets[-1]]
            if CLOSERS[opener] == char:
                brackets.pop()
                return True
            if opener == "{":
                break
            self._unclosed(statement)
            brackets.pop()
        if char == "}":
            return False
        self._fail(statement, position, f"this '{char}' closes nothing")
        return True

    def _unclosed(self, statement: Statement) -> None:
        opener = statement.brackets[-1]
        self._fail(statement, opener, f"this '{self._text[opener]}' is never closed")

    def _fail(self, statement: Statement, offset: int, message: str) -> None:
        if not statement.broken:
            statement.broken = True
            self._problems.add(offset, message)
