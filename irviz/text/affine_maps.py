"""Affine maps, read into MLIR's own names and spacing."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from irviz.text.brackets import list_items

DIM = re.compile(r"\bd(\d{1,9})\b")

_MAP = re.compile(r"(?:affine_map\s*<)?\s*\(([^()]*)\)\s*(?:\[([^\[\]]*)\])?\s*->\s*(\(.*\))\s*>?", re.DOTALL)
_NAME = re.compile(r"(?<![\w$.])[A-Za-z_][\w$.]*")
_WORD = re.compile(r"[\w$.]+|\S")
_BARE_DIM = re.compile(r"\(*d(\d{1,9})\)*")
_OPERATORS = ("+", "-", "*", "mod", "floordiv", "ceildiv")


class AffineMap(NamedTuple):
    dims: int
    symbols: int
    results: tuple[str, ...]
    """Expressions in `d0`, `d1`, … and `s0`, `s1`, …, whatever the text called them."""

    @property
    def positions(self) -> tuple[int | None, ...]:
        """The dimension that each result is; None for a constant or a compound expression."""
        return _positions(self.results)

    @property
    def used_dims(self) -> set[int]:
        return {int(dim) for dim in DIM.findall(" ".join(self.results))}

    @property
    def text(self) -> str:
        dims = ", ".join(f"d{index}" for index in range(self.dims))
        symbols = f"[{', '.join(f's{index}' for index in range(self.symbols))}]" if self.symbols else ""
        return f"affine_map<({dims}){symbols} -> ({', '.join(self.results)})>"


@lru_cache(maxsize=4096)
def parse_map(text: str) -> AffineMap | None:
    """`affine_map<(i, j) -> (j, i)>`, or only what stands inside it. None if it is not a valid map."""
    if not (match := _MAP.fullmatch(text.strip())):
        return None
    dims, symbols = _NAME.findall(match[1]), _NAME.findall(match[2] or "")
    names = {name: f"d{index}" for index, name in enumerate(dims)}
    names |= {name: f"s{index}" for index, name in enumerate(symbols)}
    if not {*names, *_OPERATORS}.issuperset(_NAME.findall(match[3])):
        return None
    return AffineMap(len(dims), len(symbols), tuple(_respelled(each, names) for each in list_items(match[3])))


@lru_cache(maxsize=1024)
def parse_maps(text: str) -> tuple[AffineMap, ...] | None:
    """A bracketed list of maps. None if any of them is not valid."""
    maps = [parse_map(item) for item in list_items(text)]
    return None if None in maps else tuple(filter(None, maps))


def map_of(dims: int, positions: Iterable[int]) -> AffineMap:
    return AffineMap(dims, 0, tuple(f"d{position}" for position in positions))


def _respelled(expression: str, names: dict[str, str]) -> str:
    words = []
    after_operand = False
    for word in _WORD.findall(expression):
        is_operator = after_operand and word in _OPERATORS
        space = " " if after_operand and word != ")" else ""
        words.append(f" {word} " if is_operator else space + names.get(word, word))
        after_operand = not is_operator and word not in "(-"
    return "".join(words)


@lru_cache(maxsize=1024)
def _positions(results: tuple[str, ...]) -> tuple[int | None, ...]:
    return tuple(int(dim[1]) if dim else None for dim in map(_BARE_DIM.fullmatch, results))
