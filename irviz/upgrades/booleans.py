"""Hex data for `i1`, which has eight elements in a byte up to MLIR 22, and one since.

A nested list means the same to every version, so that is what the data becomes.
"""

import math
import re
from collections.abc import Iterator

from irviz.text.brackets import QUOTED
from irviz.text.regex import regex
from irviz.upgrades.edits import NEWEST, RELEASED, TYPE, Edit, OldText

_DOUBTFUL_BYTE = re.compile(r'"0x(?!00|[fF]{2})[0-9A-Fa-f]{2}"\s*>')
_BOOLEAN = re.compile(r"i1\b")
# A global has its type before its data.
_HEX_DATA = regex(
    rf"(?::\s*+(?P<before>{TYPE})\s*+=\s*+)?(?<![\w#!.])(?:dense\s*+<|sparse\s*+<(?P<indices>[\d\s,\[\]]++))"
    rf'\s*+(?P<data>"0x[^"\n]*+")\s*+>(?:\s*+:\s*+(?P<after>{TYPE}))?|{QUOTED}'
)
_PACKED = "hex data for i1 is read eight elements to a byte, as MLIR 22 and earlier write it"
_UNPACKED = "hex data for i1 is read one element to a byte, as versions after MLIR 22 write it"
_DOUBTFUL = f"{_PACKED}; later versions would take the one byte for every element"


def has_doubtful_byte(text: str) -> bool:
    """A quick look for data of one byte, which is either up to eight elements or a splat."""
    return _DOUBTFUL_BYTE.search(text) is not None


def may_have_boolean_data(text: str) -> bool:
    return '"0x' in text and _BOOLEAN.search(text) is not None


def list_booleans(source: OldText, version: int | None) -> Iterator[Edit]:
    """Data that versions read differently, and with a `version`, also the data that it would refuse."""
    for found in _HEX_DATA.finditer(source.code):
        shape = source.shape(found["after"] or found["before"] or "") if found.start("data") >= 0 else None
        if not (shape and shape.element in ("i1", "si1", "ui1") and all(map(str.isdigit, shape.dims))):
            continue
        dims = list(map(int, shape.dims))
        if found["indices"]:
            dims = [len(re.findall(r"\d+", found["indices"])) // max(len(dims), 1)]
        count, digits = math.prod(dims), found["data"][3:-1]
        if count < 2 or len(digits) % 2 or not re.fullmatch("[0-9A-Fa-f]+", digits):
            continue
        data = bytes.fromhex(digits)
        is_doubtful = count <= 8 and data not in (b"\x00", b"\xff")
        if len(data) == count and version == RELEASED:
            items, reason = [str(min(byte, 1)) for byte in data], _UNPACKED
        elif len(data) == (count + 7) // 8 and (is_doubtful or (count > 8 and version == NEWEST)):
            items = list("".join(f"{byte:08b}"[::-1] for byte in data)[:count])
            reason = _DOUBTFUL if is_doubtful else _PACKED
        else:
            continue
        for size in reversed(dims):
            items = [f"[{', '.join(items[at : at + size])}]" for at in range(0, len(items), size)]
        yield Edit(*found.span("data"), items[0], [reason])
