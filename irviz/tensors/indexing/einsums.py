"""Indexing maps as einsums, and their classes as MLIR's `StructuredOpsUtils` tells them."""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain, count

from irviz.text.affine_maps import DIM, AffineMap, map_of

CLASSES = {
    "row-major-matmul": "mk,kn→mn",
    "column-major-matmul": "kn,mk→mn",
    "row-major-batch-matmul": "bmk,bkn→bmn",
    "matvec": "nk,k→n",
    "vecmat": "k,kn→n",
    "batch-matvec": "bnk,bk→bn",
    "batch-vecmat": "bk,bkn→bn",
}
BATCH_REDUCE = "bmk,bkn→mn"
_ROLES = {(0, 1, 2): "b", (0, 2): "m", (1, 2): "n", (0, 1): "k"}
"""The usual letter of a contraction's loop, by the operands that it indexes."""
_SPARE_LETTERS = "ijklpqrstuvwxyzacefgh"
_OPERATORS = {" floordiv ": "/", " ceildiv ": "⌈/⌉", " mod ": "%", "*": "·", " ": ""}


@lru_cache(maxsize=64)
def maps_of(einsum: str) -> tuple[AffineMap, ...]:
    """The maps of `mk,kn→mn`, with the loops in linalg's order: the result's, then the reduced ones."""
    operands = re.split("[,→]", einsum)
    letters = list(dict.fromkeys(operands[-1] + "".join(operands)))
    return tuple(map_of(len(letters), [letters.index(letter) for letter in each]) for each in operands)


@lru_cache(maxsize=1024)
def classify(maps: tuple[AffineMap, ...]) -> str:
    """A key of `CLASSES`, or `other`."""
    return next((name for name, einsum in CLASSES.items() if _bind(maps, einsum)), "other")


def loop_letters(maps: tuple[AffineMap, ...], contracts: bool) -> tuple[str, ...]:
    """A letter for each loop: `b`, `m`, `n` and `k` by their roles in a contraction, else `i`, `j`, …"""
    loops = range(max((map.dims for map in maps), default=0))
    letters: dict[int, str] = {}
    if (name := classify(maps)) != "other":
        letters = _bind(maps, CLASSES[name])
    elif bound := _bind(maps, BATCH_REDUCE):
        letters = bound
    elif contracts and len(maps) == 3:
        indexed = [map.positions for map in maps]
        roles = {loop: _ROLES.get(tuple(i for i in range(3) if loop in indexed[i]), "") for loop in loops}
        shared = Counter(roles.values())
        for loop, role in roles.items():
            # A tiled contraction has two loops for each role; the outer one takes the capital.
            choices = (role.upper(), role) if shared[role] > 1 else (role,)
            if letter := next((each for each in choices if each not in letters.values()), ""):
                letters[loop] = letter
    taken = set(letters.values())
    spare = (letter for letter in chain(_SPARE_LETTERS, map(chr, count(ord("α")))) if letter not in taken)
    return tuple(letters.get(loop) or next(spare) for loop in loops)


def index_texts(map: AffineMap, letters: tuple[str, ...]) -> list[str]:
    """Each of a map's results in letters: `m`, or `i·2+k`."""
    texts = []
    for result, position in zip(map.results, map.positions, strict=True):
        text = DIM.sub(lambda dim: letters[int(dim[1])], result if position is None else f"d{position}")
        for operator, sign in _OPERATORS.items():
            text = text.replace(operator, sign)
        texts.append(text)
    return texts


@lru_cache(maxsize=1024)
def einsum(maps: tuple[AffineMap, ...], letters: tuple[str, ...], inputs: int) -> str:
    operands = [
        "".join(text if len(text) == 1 else f"({text})" for text in index_texts(map, letters)) for map in maps
    ]
    return f"{','.join(operands[:inputs])}→{','.join(operands[inputs:])}"


def _bind(maps: tuple[AffineMap, ...], einsum: str) -> dict[int, str]:
    """The letter of each loop, if the maps are this einsum under some binding of its letters; else empty."""
    operands = re.split("[,→]", einsum)
    if [len(map.results) for map in maps] != [len(letters) for letters in operands]:
        return {}
    pairs = set(zip(chain(*(map.positions for map in maps)), "".join(operands), strict=True))
    bound = {position: letter for position, letter in pairs if position is not None}
    loops = len(set("".join(operands)))
    one_to_one = len(pairs) == len(bound) == loops
    return bound if one_to_one and all(map.dims == loops and not map.symbols for map in maps) else {}
