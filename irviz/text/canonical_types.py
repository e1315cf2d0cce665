"""Builtin types as MLIR would print them. The bodies of dialect types and attributes are left as written."""

from irviz.text.affine_maps import parse_map
from irviz.text.aliases import Aliases
from irviz.text.brackets import QUOTED, closing, group_end, split_top_level
from irviz.text.regex import regex
from irviz.text.shaped_types import split_shaped
from irviz.text.syntax import SCALAR_TYPE, VALUE, is_type, split_words

_ALREADY_RIGHT = regex(
    rf"{SCALAR_TYPE}|(?:tensor|memref|vector)<(?:(?:[1-9]\d*+|\?)x)*+{SCALAR_TYPE}>|![\w$.]++(?:<.*)?"
)
_TYPED_VALUE = regex(rf"{VALUE}\s*+:")
_OPAQUE = regex(rf"{QUOTED}|[!#][\w$.-]++<|affine_(?:map|set) ?<")
_MARK = regex(r" ?(->|[,:=<>()\[\]{}]) ?")
_SPACED = {",": ", ", ":": " : ", "=": " = ", "->": " -> "}
_SPACED_DIMENSION = regex(r"(?<=[\d?*\]]) ?x ?")
_DEFAULT_OFFSET = regex(r", offset : 0(?=>)")
_LONE_RESULT = regex(r"-> \(([^(),]++)\)")
_IDENTITY = regex(r"affine_map<\(([^()]*+)\) -> \(\1\)>")


class CanonicalTypes:
    """Remembers its answers, since a module has few distinct types and shares their strings this way."""

    def __init__(self, aliases: Aliases) -> None:
        self.aliases = aliases
        self._types: dict[str, str | None] = {}
        self._firsts: dict[str, str | None] = {}
        self._lists: dict[str, tuple[str | None, ...]] = {}

    def type(self, written: str) -> str | None:
        """None if this is no whole type, as with the `<4 x i8>` of an op that leaves out a type's name."""
        if written not in self._types:
            resolved = self.aliases.resolve(written)
            self._types[written] = _normalize(resolved) if _is_whole_type(resolved) else None
        return self._types[written]

    def types(self, written: str) -> tuple[str | None, ...]:
        """The types in `(a, b {attributes})`, or the one in `a`."""
        if not written.startswith("("):
            return (self.type(written),)
        if written not in self._lists:
            items = split_top_level(written[1:-1])
            # `(%a : i32)` is an operand with its type, unlike `(%a as i32)`.
            self._lists[written] = tuple(
                [None if _TYPED_VALUE.match(item) else self.first_type(item) for item in items]
            )
        return self._lists[written]

    def first_type(self, text: str) -> str | None:
        """The type that the text starts with, past any `name:` or `%tied as`."""
        if text not in self._firsts:
            words = split_words(text)
            for mark in (":", "as"):
                if mark in words:
                    words = words[words.index(mark) + 1 :]
            self._firsts[text] = self.type(" ".join(words[:3] if words[1:2] == ["->"] else words[:1]))
        return self._firsts[text]


def function_type(inputs: list[str], results: list[str]) -> str:
    bare = len(results) == 1 and not results[0].startswith("(")
    return f"({', '.join(inputs)}) -> " + (results[0] if bare else f"({', '.join(results)})")


def _is_whole_type(text: str) -> bool:
    if text.startswith("("):
        return "->" in text
    return is_type(text) and ("<" not in text or closing(text, text.index("<")) == len(text) - 1)


def _normalize(text: str) -> str:
    if _ALREADY_RIGHT.fullmatch(text):
        return text
    parts: list[str] = []
    position = 0
    while found := _OPAQUE.search(text, position):
        end = found.end() if found[0].startswith('"') else group_end(text, found.end() - 1)
        opaque = text[found.start() : end]
        map = parse_map(opaque) if opaque.startswith("affine_map") else None
        parts += _respace(text[position : found.start()]), map.text if map else opaque
        position = end
    text = "".join([*parts, _respace(text[position:])])
    if (shaped := split_shaped(text)) and shaped.kind == "memref":
        extra = [part.removesuffix(" : i64") for part in shaped.extra if not _IDENTITY.fullmatch(part)]
        return shaped._replace(extra=tuple(part for part in extra if part != "0")).text
    if text.startswith("(") and text.startswith(") -> (", inputs_end := closing(text, 0)):
        return function_type([text[1:inputs_end]], split_top_level(text[inputs_end + 6 : -1]))
    return text


def _respace(text: str) -> str:
    text = _MARK.sub(lambda mark: _SPACED.get(mark[1], mark[1]), " ".join(text.split()))
    text = _DEFAULT_OFFSET.sub("", _SPACED_DIMENSION.sub("x", text))
    return _LONE_RESULT.sub(r"-> \1", text.replace("offset : ", "offset: "))
