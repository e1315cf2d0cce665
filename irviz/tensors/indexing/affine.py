"""Affine maps, as far as indexing needs them."""

import re
from functools import lru_cache
from typing import NamedTuple

from irviz.tensors.attributes import list_items

_MAP = re.compile(r"(?:affine_map\s*<)?\s*\(([^()]*)\)\s*(?:\[([^\[\]]*)\])?\s*->\s*(\(.*\))\s*>?", re.DOTALL)
_NAME = re.compile(r"(?<![\w$.])[A-Za-z_][\w$.]*")
_BARE_DIM = re.compile(r"[(\s]*d(\d{1,9})[)\s]*")
DIM = re.compile(r"\bd(\d{1,9})\b")


class AffineMap(NamedTuple):
    dims: int
    symbols: int
    results: tuple[str, ...]
    """Expressions in `d0`, `d1`, … and `s0`, `s1`, …, whatever the text called them."""

    @property
    def positions(self) -> tuple[int | None, ...]:
        """The dimension that each result is; None for a constant or a compound expression."""
        return _positions(self.results)


def parse_map(text: str) -> AffineMap | None:
    """`affine_map<(i, j) -> (j, i)>`, or only what stands inside it. None if it is not a valid map."""
    if not (match := _MAP.fullmatch(text.strip())):
        return None
    dims, symbols = _NAME.findall(match[1]), _NAME.findall(match[2] or "")
    names = {operator: operator for operator in ("floordiv", "ceildiv", "mod")}
    names |= {name: f"d{index}" for index, name in enumerate(dims)}
    names |= {name: f"s{index}" for index, name in enumerate(symbols)}
    if not names.keys() >= set(_NAME.findall(match[3])):
        return None
    results = (_NAME.sub(lambda name: names[name[0]], result) for result in list_items(match[3]))
    return AffineMap(len(dims), len(symbols), tuple(" ".join(result.split()) for result in results))


@lru_cache(maxsize=1024)
def parse_maps(text: str) -> tuple[AffineMap, ...] | None:
    """A bracketed list of maps. None if any of them is not valid."""
    maps = [parse_map(item) for item in list_items(text)]
    return None if None in maps else tuple(filter(None, maps))


def map_of(dims: int, positions: list[int]) -> AffineMap:
    return AffineMap(dims, 0, tuple(f"d{position}" for position in positions))


@lru_cache(maxsize=1024)
def _positions(results: tuple[str, ...]) -> tuple[int | None, ...]:
    return tuple(int(dim[1]) if dim else None for dim in map(_BARE_DIM.fullmatch, results))
