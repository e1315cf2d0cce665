"""An op's text apart from what changes with every dump: names, aliases, locations and spacing."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from irviz.ir import History, Op, Value
from irviz.ir.records import base_name
from irviz.text.aliases import Aliases
from irviz.text.brackets import STRING, group_end
from irviz.text.printer import rename_values
from irviz.text.regex import regex
from irviz.text.syntax import RESULTS, SUFFIX, VALUE

_RESULTS = regex(rf"{RESULTS}\s*+")
_NAME = regex(rf'({STRING}|"[^\n]*+)|{VALUE}|\^{SUFFIX}')
_SPACE = regex(rf'({STRING}|"[^\n]*+)|\s++')
# Custom syntax may print `#dialect.name<…>` as `<…>`, but never where it prints an alias.
_MNEMONIC = re.compile(r"([#!][\w.]++)?<")
_ARGUMENT_LOCATION = regex(rf'{STRING}|"[^\n]*+|(?<=[\w>}})]) (loc)\(')


class NormalText(NamedTuple):
    names_results: bool
    dialect: str
    """`func.`, or empty where the parent op implies it."""
    pieces: tuple[str, ...]
    """As in `Op.text`, but without the results or the dialect, and with aliases inlined."""
    skeleton: int
    """A hash of the pieces without their names and spacing."""

    def renamed(self, names: Mapping[str, str]) -> "NormalText":
        return self._replace(pieces=rename_values(self.pieces, names))

    def reads_as(self, other: "NormalText") -> bool:
        """Whether the other's text can stand for this one's. Naming the dialect is never wrong."""
        if self.names_results != other.names_results or (self.dialect and not other.dialect):
            return False
        if self.pieces == other.pieces:
            return True
        mine, theirs = (_MNEMONIC.split(_squeezed(each.pieces)) for each in (self, other))
        return mine[::2] == theirs[::2] and all(
            one == another or not (one and another)
            for one, another in zip(mine[1::2], theirs[1::2], strict=True)
        )

    def written(self, results: Sequence[Value]) -> tuple[str, ...]:
        """As `Op.text`."""
        if not self.pieces:
            return ()
        sizes = Counter(base_name(value.name) for value in results)
        groups = ", ".join(name if size == 1 else f"{name}:{size}" for name, size in sizes.items())
        start = f"{groups} = " if self.names_results else ""
        return (start + self.dialect + self.pieces[0], *self.pieces[1:])


class Normalizer:
    """The normal texts of one history's ops, each worked out once."""

    def __init__(self, history: History) -> None:
        self._aliases = Aliases.of(history.aliases)
        self._known: dict[tuple[str, ...], NormalText] = {}

    def __call__(self, op: Op) -> NormalText:
        text = op.text or ()
        if (normal := self._known.get(text)) is None:
            results = _RESULTS.match(text[0]) if text else None
            start = results.end() if results else 0
            dialect = f"{op.dialect}." if text and text[0].startswith(f"{op.dialect}.", start) else ""
            written = (text[0][start + len(dialect) :], *text[1:]) if text else ()
            pieces = tuple(self._aliases.resolve(_without_locations(piece)) for piece in written)
            nameless = tuple(_NAME.sub(lambda found: found[1] or "%", piece) for piece in pieces)
            skeleton = hash(_MNEMONIC.sub("<", _squeezed(nameless)))
            normal = self._known[text] = NormalText(bool(results), dialect, pieces, skeleton)
        return normal


def _squeezed(pieces: tuple[str, ...]) -> str:
    return "\0".join(_SPACE.sub(r"\1", piece) if '"' in piece else piece.replace(" ", "") for piece in pieces)


def _without_locations(piece: str) -> str:
    if " loc(" not in piece:
        return piece
    kept, position = [], 0
    for found in _ARGUMENT_LOCATION.finditer(piece):
        if found[1] and found.start() >= position:
            kept.append(piece[position : found.start()])
            position = group_end(piece, found.end() - 1)
    return "".join([*kept, piece[position:]])
