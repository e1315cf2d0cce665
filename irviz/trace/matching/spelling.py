"""An op's text apart from what changes with every dump: names, aliases, locations and spacing."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from irviz.ir import History, Op, Value
from irviz.text.brackets import STRING, group_end
from irviz.text.printer import rename_values
from irviz.text.reading.aliases import Aliases
from irviz.text.reading.problems import Problems
from irviz.text.reading.syntax import RESULTS, SUFFIX, VALUE

_RESULTS = re.compile(rf"{RESULTS}\s*+")
_NAME = re.compile(rf'({STRING}|"[^\n]*+)|{VALUE}|\^{SUFFIX}')
_SPACE = re.compile(rf'({STRING}|"[^\n]*+)|\s++')
_ARGUMENT_LOCATION = re.compile(rf'{STRING}|"[^\n]*+|(?<=[\w>}})]) (loc)\(')


class Spelling(NamedTuple):
    names_results: bool
    pieces: tuple[str, ...]
    """As in `Op.text`, but without the results, and with aliases inlined."""
    skeleton: int
    """A hash of the pieces without their names and spacing."""

    def renamed(self, names: Mapping[str, str]) -> "Spelling":
        return self._replace(pieces=rename_values(self.pieces, names))

    def reads_as(self, other: "Spelling") -> bool:
        return self.names_results == other.names_results and (
            self.pieces == other.pieces or _squeezed(self.pieces) == _squeezed(other.pieces)
        )

    def text(self, results: Sequence[Value]) -> tuple[str, ...]:
        if not self.names_results:
            return self.pieces
        sizes: dict[str, int] = {}
        for value in results:
            sizes[base_name(value)] = sizes.get(base_name(value), 0) + 1
        groups = ", ".join(name if size == 1 else f"{name}:{size}" for name, size in sizes.items())
        return (f"{groups} = {self.pieces[0]}", *self.pieces[1:])


class Speller:
    """The spellings of one history's ops, each worked out once."""

    def __init__(self, history: History) -> None:
        self._aliases = Aliases(sum(map(len, history.aliases.values())), Problems("", 1))
        for name, definition in history.aliases.items():
            self._aliases.define(name, definition, 0)
        self._known: dict[tuple[str, ...], Spelling] = {}

    def __call__(self, op: Op) -> Spelling:
        text = op.text or ()
        if (spelling := self._known.get(text)) is None:
            results = _RESULTS.match(text[0]) if text else None
            written = (text[0][results.end() :], *text[1:]) if results else text
            pieces = tuple(self._aliases.resolve(_without_locations(piece)) for piece in written)
            nameless = tuple(_NAME.sub(lambda found: found[1] or "%", piece) for piece in pieces)
            spelling = self._known[text] = Spelling(bool(results), pieces, hash(_squeezed(nameless)))
        return spelling


def base_name(value: Value) -> str:
    """`%r` for `%r#1`."""
    return value.name.partition("#")[0]


def _squeezed(pieces: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_SPACE.sub(r"\1", piece) if '"' in piece else piece.replace(" ", "") for piece in pieces)


def _without_locations(piece: str) -> str:
    if " loc(" not in piece:
        return piece
    kept, position = [], 0
    for found in _ARGUMENT_LOCATION.finditer(piece):
        if found[1] and found.start() >= position:
            kept.append(piece[position : found.start()])
            position = group_end(piece, found.end() - 1)
    return "".join([*kept, piece[position:]])
