"""Finding where an op's text ends or opens a region, and what is wrong with its brackets.

Only an op's own parser could say for sure whether the next line continues the op, whether a word on the
same line is another op, and whether a `{` is a region. Here the text that follows decides.
"""

from dataclasses import dataclass, field

from irviz.ir import traits
from irviz.text.brackets import CLOSERS, LONG_CONSTANT, NOT_A_BRACKET, STRING, closing, group_pattern, skip
from irviz.text.reading.problems import Problems
from irviz.text.regex import regex
from irviz.text.syntax import (
    BUILTIN_TYPE,
    DOTTED_WORD,
    RESULTS,
    SCALAR_TYPE,
    SUFFIX,
    TRIVIA,
    WORD,
    skip_line,
    skip_trivia,
)

_GENERIC_NAME = rf"{STRING}\s*+\("
_USUAL_BARE_OP = r"(?:return|yield|call|call_indirect|module|func)(?![\w$.]|\s*+[=,])"

_MAYBE_AN_OP = rf"%[^\n=(\[{{<]{{1,999}}+=|{DOTTED_WORD}|{_GENERIC_NAME}|return\b|module\b"
"""What `_starts_another_op` needs to be asked about."""

PLAIN_LINE = regex(
    rf'\s*+((?:(%{SUFFIX}) = )?+([A-Za-z_"].{{0,2000}}+))(?<!\{{)'
    rf'(?=\n\s*+(?:%{SUFFIX} = (?:{DOTTED_WORD}|"{WORD}"\()|\}}|{DOTTED_WORD} [%@]))'
)
"""A line that may be one op, and that the next line can't continue: all of it, its result, and the rest."""

_RESULTS = regex(rf"{RESULTS}{TRIVIA}(?:({DOTTED_WORD}|{_GENERIC_NAME})|(?!{BUILTIN_TYPE}){WORD})")
_LABEL = regex(rf"\^{SUFFIX}\s*+(?::|\(\s*+(?:\)|%{SUFFIX}\s*+:[^^]*?\))\s*+:)")
_NO_PART_OF_AN_OP = regex(rf"\}}|\Z|[#!]{SUFFIX}\s*+=|\{{-#")
_LIKELY_OP = regex(rf"{DOTTED_WORD}(?!\s*+=)|{_GENERIC_NAME}|{_USUAL_BARE_OP}")
_SURE_STATEMENT = regex(
    rf'(?:{DOTTED_WORD}|{_USUAL_BARE_OP}) ++(?:private )?[%@]|return\s*+\}}|"{DOTTED_WORD}"\([%)]'
    rf"|[#!]{SUFFIX} = |\Z"
)
_CLAUSE = regex(
    rf"{BUILTIN_TYPE}|(?:to|into|from|as|in|at|by|step|case|else|do|attributes|with)\b|{WORD}\s*+[=({{\[<,]"
)
_BARE_WORD = regex(rf"(?!loc\b){WORD}")
_TERMINATOR = regex(traits.TERMINATOR.pattern)
_END_OF_OP = regex(rf"(?:[>)\]}}]|\b{SCALAR_TYPE}|[!%]{SUFFIX})\Z")

_REGION_START = regex(rf"\^|{_GENERIC_NAME}|{WORD}(?!:|{TRIVIA}[=,}}])")
_AT_MOST_A_WORD = regex(rf"({WORD})?+{TRIVIA}\}}")
# These look like ops: the payload in `linalg.map { arith.addf } ins(…)`, and IREE's `{ ro %a[…], wo %b[…] }`.
_NO_REGION = regex(
    rf"{DOTTED_WORD} *+(?:\{{[^{{}}\n]*+\}} *+)?\}}\s*+(?:ins|outs)\b|(?:ro|wo|rw) %{SUFFIX}\["
)
_AFTER_A_REGION = regex(rf"[ \t]*+(?:\n|\Z|//|\}}|loc\b|{WORD}\s*+\{{)")


# Runs of text that need no decision. Braces, line ends and comments always need one, and so do the spaces
# before a location or before what may be another op on the same line.
_PLAIN = rf"{STRING}|{NOT_A_BRACKET}|/(?!/)|{LONG_CONSTANT}|" + group_pattern(2, r"\n/", braces=False)
_PLAIN_SPACE = rf"(?<=[,=:])[ \t]++|[ \t]++(?!loc\s*+\(|{_MAYBE_AN_OP})"
_OUTSIDE_BRACKETS = regex(rf'(?:[^"()\[\]{{}}<>\n/ \t]++|{_PLAIN_SPACE}|{_PLAIN})*+')
_INSIDE_BRACKETS = regex(rf'(?:[^"()\[\]{{}}<>\n/]++|{_PLAIN})*+')

_COLON = regex(r"\s*+:")
_LOCATION = regex(r"\s*+loc\s*+\(")
_LINE_BREAK = regex(r"(?://[^\n]*+)?\n(?:[ \t]*+(?://[^\n]*+)?\n)*+([ \t]*+)")
_SIMPLE_LOCATION = regex(rf"loc\((?:[\w#: ]++|{STRING}|\((?:[\w#: ]++|{STRING})*+\))*+\)")
_LONGEST_TYPE_WITH_SLASHES = 500


def split_location(line: str) -> tuple[str, str]:
    """A line without its trailing location, and that location, if it is a simple one."""
    start = line.rfind(" loc(")
    return (line[:start], line[start + 1 :]) if _SIMPLE_LOCATION.fullmatch(line, start + 1) else (line, "")


@dataclass(slots=True)
class Statement:
    """An op or an alias definition, as far as it has been scanned."""

    column: int
    generic: bool = False
    pieces: list[str] = field(default_factory=list)
    """As `Op.text`."""
    brackets: list[int] = field(default_factory=list)
    """The offsets of those still open. They last across regions, as in `({…}, {…})`."""
    location: str = ""
    broken: bool = False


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
        # Where it can be, the piece is one slice of the text, so that a huge constant is copied once.
        chunks, start = ([], position - len(lead)) if text.endswith(lead, 0, position) else ([lead], position)
        after_lead = position
        location_at = -1
        opens_region = False
        while True:
            position = skip(_INSIDE_BRACKETS if brackets else _OUTSIDE_BRACKETS, text, position)
            char = text[position : position + 1]
            if char == "/" and self._is_inside_type(statement, position):
                position += 2
            elif char in "\n/":
                following = skip_trivia(text, position)
                line = text[start:position].rstrip()
                if self._ends_before(statement, following, line):
                    chunks.append(line)
                    start = position
                    break
                indent = following - text.rfind("\n", position, following) - statement.column
                chunks += line, "\n" + " " * indent
                start = position = following
                if not brackets and _LOCATION.match(text, position):
                    location_at = len(chunks)
            elif char in " \t":
                if _LOCATION.match(text, position):
                    chunks.append(text[start:position])
                    start, location_at = position, len(chunks)
                elif _starts_another_op(text, max(start, after_lead), position):
                    break
                position = skip_trivia(text, position)
            elif char == "{" and self._opens_region(statement, position):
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
        statement.pieces.append("".join(filter(None, chunks)).rstrip())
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
            if char == "/" and self._is_inside_type(statement, position):
                position += 2
            elif char in '\n/"':
                chunks.append(text[start:position])
                start = position = skip_trivia(text, skip_line(text, position))
                if _is_surely_a_statement(text, position):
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
        if statement.brackets:
            return _is_surely_a_statement(self._text, following)
        return _next_line_is_apart(self._text, line, following, statement.column, statement.generic)

    def _opens_region(self, statement: Statement, brace: int) -> bool:
        enclosing = "".join([self._text[opener] for opener in statement.brackets[:2]])
        return _is_region(self._text, brace, enclosing, statement.generic)

    def _is_inside_type(self, statement: Statement, slashes: int) -> bool:
        """A dialect's `<…>` may hold `//`. That is no comment if the `>` follows on the same line."""
        text, opener = self._text, statement.brackets[-1] if statement.brackets else -1
        if opener < 0 or text[opener] != "<":
            return False
        line = text[opener : opener + _LONGEST_TYPE_WITH_SLASHES].partition("\n")[0]
        return opener + closing(line, 0) > slashes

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


def _is_surely_a_statement(text: str, start: int) -> bool:
    """True only for what can't be inside an op's brackets, so that it ends an op whose bracket is missing."""
    results = _RESULTS.match(text, start, skip_line(text, start)) if text.startswith("%", start) else None
    return bool((results and results[1]) or _SURE_STATEMENT.match(text, start) or _LABEL.match(text, start))


def _next_line_is_apart(text: str, line: str, following: int, column: int, generic: bool) -> bool:
    """Whether an op that starts at `column` ends with `line`. The next line starts at `following`."""
    if _NO_PART_OF_AN_OP.match(text, following):
        return True
    if line.endswith((",", "=")):
        return not text.startswith("^", following) and _is_surely_a_statement(text, following)
    if _RESULTS.match(text, following) or _LIKELY_OP.match(text, following) or _LABEL.match(text, following):
        return True
    if line.endswith((":", "->", " to", " into")) or not _BARE_WORD.match(text, following):
        return False
    # A bare word starts either a clause of this op or an op of the default dialect.
    is_indented = following - text.rfind("\n", 0, following) > column
    return generic or not (is_indented or _CLAUSE.match(text, following))


def _starts_another_op(text: str, start: int, space: int) -> bool:
    """Whether an op follows the space at this offset. The current op's line has been scanned from `start`."""
    following = skip_trivia(text, space)
    if text.startswith("%", following):
        if not (results := _RESULTS.match(text, following)) or results[1]:
            return results is not None
    elif _TERMINATOR.match(text, following):
        return True
    # Otherwise the name may be an argument: `reduce(%x) applies arith.addf`, `operator "onnx.Add"(%x)`.
    return _END_OF_OP.search(text, max(start, space - 100), space) is not None or text[space - 1] == "}"


def _is_region(text: str, brace: int, enclosing: str, generic: bool) -> bool:
    """Whether a `{` opens a region. `enclosing` has the op's outermost two brackets that are open here."""
    inside = skip_trivia(text, brace + 1)
    if generic and enclosing == "(":
        return True
    if enclosing not in ("", "(") or text.endswith(("attributes ", "attributes", "= "), 0, brace):
        # Mostly a dictionary, unless the op is broken, and then its region is worth keeping.
        return inside < len(text) and _is_surely_a_statement(text, inside)
    if _RESULTS.match(text, inside) or _REGION_START.match(text, inside):
        return not _NO_REGION.match(text, inside)
    short = _AT_MOST_A_WORD.match(text, inside)
    if generic or enclosing or not short:
        return inside == len(text) and not generic
    # `{}` and `{word}` can be either.
    on_own_line = text.find("\n", brace, inside) >= 0
    ends_clause = _AFTER_A_REGION.match(text, short.end()) is not None
    if on_own_line:
        return ends_clause or not short[1] or "." in short[1]
    return ends_clause and (not short[1] or _TERMINATOR.match(text, inside) is not None)
