"""The words of MLIR: cutting one op's text into them, and completing an op's name."""

from msgspec import Struct

from irviz.text.brackets import CLOSERS, NOT_A_BRACKET, QUOTED, STRING, group_end, skip, split_top_level
from irviz.text.regex import regex
from irviz.text.strings import unquote

SUFFIX = r"(?:[A-Za-z$._-][\w$.-]*+|\d++)"
"""What follows the `%`, `^`, `#` or `!` of a name."""
VALUE = rf"%{SUFFIX}(?:#\d++)?+"
SYMBOL = rf"@(?:{STRING}|[\w$.-]++)"
WORD = r"[A-Za-z_][\w$.]*+"
DOTTED_WORD = r"[A-Za-z_][\w$]*+\.[\w$.]++"
STRING_OR_WORD = rf"{WORD}|{STRING}(?=\s*+\()"
"""An op's name."""
TRIVIA = r"(?:\s++|//[^\n]*+)*+"
RESULTS = rf"%{SUFFIX}(?:\s*+:\s*+\d++)?+(?:\s*+,{TRIVIA}%{SUFFIX}(?:\s*+:\s*+\d++)?+)*+\s*+="
SCALAR_TYPE = r"(?:[su]?i\d++|index|none|bf16|tf32|f\d++(?:E\d\w*+)?+)(?![\w$.])"
BUILTIN_TYPE = rf"(?:{SCALAR_TYPE}|(?:tensor|memref|vector|complex|tuple)(?=\s*+<))"

_TOKEN = regex(
    rf"\s*+(?:((?:tensor|memref|vector|complex|tuple|dense)\s*+(?=<)|[!#]{SUFFIX}|{WORD})"
    rf"|({VALUE}|->|=>|{STRING}|{SYMBOL}(?:::{SYMBOL})*+|\^{SUFFIX}|-?\d[\w.]*+(?:(?<=[eE])[-+]\d++)?+"
    rf'|"[^\n]*+|{NOT_A_BRACKET}|\S))'
)
_NAME_OR_OPAQUE = regex(rf"{VALUE}|\^{SUFFIX}|{QUOTED}|[!#][\w$.-]++<?")
_NO_OPENER = regex(rf"{NOT_A_BRACKET}|<(?= %)")
_ENTRY = regex(rf"({STRING}|[\w$.-]++)\s*+(=\s*+|\Z)")
_TRIVIA = regex(TRIVIA)
_TYPE_START = regex(rf"![\w$.-]|{BUILTIN_TYPE}")


class Token(Struct, gc=False):
    """A word with its `<…>`, a whole bracketed group, a name, a literal or a punctuation mark."""

    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(text: str, position: int = 0) -> list[Token]:
    tokens = []
    while found := _TOKEN.match(text, position):
        word, other = found.groups()
        position = found.end()
        start = position - len(word or other)
        if word and text.startswith("<", position) and not _NO_OPENER.match(text, position):
            position = group_end(text, position)
        elif other in CLOSERS and not _NO_OPENER.match(text, start):
            position = group_end(text, start)
        tokens.append(Token(text[start:position], start))
    return tokens


def split_words(text: str, position: int = 0) -> list[str]:
    return [token.text for token in tokenize(text, position)]


def find_names(text: str, sigil: str, position: int = 0) -> list[Token]:
    """The `%values` or `^blocks` of an op, leaving out what is in strings and dialect types or attributes."""
    names = []
    last = text.rfind(sigil)
    while position <= last and (found := _NAME_OR_OPAQUE.search(text, position)):
        start, position = found.span()
        if text[start] == sigil:
            names.append(Token(found[0], start))
        elif text[position - 1] == "<" and text[start] != '"':
            position = group_end(text, position - 1)
    return names


def dictionary_entries(body: str) -> list[tuple[str, str]]:
    """Of what is between the braces of `{a = 1, b}`. An item that is no entry has no name."""
    entries = []
    for item in split_top_level(body):
        if entry := _ENTRY.match(item):
            entries.append((unquote(entry[1]), item[entry.end() :] if entry[2] else "unit"))
        else:
            entries.append(("", item))
    return entries


def skip_trivia(text: str, position: int) -> int:
    """The offset after any spaces and comments."""
    return skip(_TRIVIA, text, position)


def skip_line(text: str, position: int) -> int:
    """The offset of the line's end."""
    end = text.find("\n", position)
    return end if end >= 0 else len(text)


def is_type(text: str) -> bool:
    """Whether this starts as a type does. Function types are told by their place instead."""
    return _TYPE_START.match(text) is not None


_BUILTIN_OPS = ("module", "unrealized_conversion_cast")
_FUNC_OPS = ("func", "return", "call", "call_indirect", "constant")

OLD_STANDARD = "std"
"""Until 2022 `func`, `addi`, `load` and many more were one dialect, written with no prefix anywhere."""


def full_name(written: str, default_dialect: str, function_dialect: str, has_results: bool) -> str | None:
    """None for a word that is more likely prose than an op."""
    if written[0] == '"':
        return unquote(written)
    if "." in written:
        return written
    if written in _BUILTIN_OPS:
        return f"builtin.{written}"
    if written in _FUNC_OPS and (function_dialect or default_dialect) in ("builtin", "func", OLD_STANDARD):
        return f"func.{written}"
    if function_dialect == OLD_STANDARD:
        return f"{OLD_STANDARD}.{written}"
    if default_dialect in ("builtin", "func"):
        return f"{OLD_STANDARD}.{written}" if has_results else None
    return f"{default_dialect}.{written}"
