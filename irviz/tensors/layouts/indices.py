"""Where each element goes, as an index expression for each dimension: `d1/32`, `d0·4+d1`.

`/` rounds down and binds as `·` and `%` do. Following a chain of ops writes every stage in the indices of
the chain's first operand, so two chains with the same last expressions give the same layout.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from irviz.tensors.attributes import Size
from irviz.tensors.layouts.rearrangement import DimensionLink, Rearrangement
from irviz.tensors.shapes import Dims, Shape

COPIED, REDUCED = "copy", "Σ"
_LONGEST = 150
"""A longer index is given as `?`. Each reshape that cuts across earlier groups can multiply its length."""


class Digit(NamedTuple):
    """`of / divisor % size`, where `of` is below `whole`."""

    of: "str | tuple[Digit, ...]"
    whole: int
    divisor: int
    size: int


class Index(NamedTuple):
    text: str
    origin: int | None
    """The first operand's dimension that this one mainly comes from."""
    digits: tuple[Digit, ...] = ()
    """The same as a mixed-radix number, so that a later reshape can take it apart again. May be missing."""


def initial_indices(shape: Shape) -> tuple[Index, ...]:
    return tuple(Index(f"d{dim}", dim) for dim in range(len(shape.dims or ())))


@lru_cache(maxsize=1024)
def follow(moved: Rearrangement, indices: tuple[Index, ...] = ()) -> tuple[Index, ...]:
    """The index of each of the result's dimensions, given those of the source's."""
    indices = indices or initial_indices(moved.source)
    found: dict[int, Index] = {}
    source, result = moved.source.dims or (), moved.result.dims or ()
    for link in moved.links:
        given = [indices[dim] for dim in link.sources]
        origin = given[0].origin if given else None
        if link.action == "keep" and len(given) == 1 and link.targets:
            made = given
        elif numbers := _regrouped(link, given, source, result):
            made = [Index(_text_of(digits), origin, digits) for digits in numbers]
        else:
            texts = _linked(link, [each.text for each in given], source, result) if link.targets else []
            made = [Index(text, origin) for text in texts]
        for dim, index in zip(link.targets, made, strict=True):
            found[dim] = index if len(index.text) <= _LONGEST else Index("?", origin)
    return tuple(found[dim] for dim in sorted(found))


def picked(link: DimensionLink, indices: Sequence[Index]) -> str:
    """What is 0 for the one place that a slice takes from a dimension."""
    return _shifted(indices[link.sources[0]].text, link.offset, "−")


def _regrouped(
    link: DimensionLink, given: list[Index], source: Dims, result: Dims
) -> list[tuple[Digit, ...]] | None:
    """The digits of each target, if the link only counts through the same elements in other static sizes."""
    sizes, targets = [source[dim] or 0 for dim in link.sources], [result[dim] or 0 for dim in link.targets]
    total = math.prod(sizes)
    # A pack's index names the tile even where there is only one, as that of a pack that pads does.
    is_single_tile = link.tile is not None and 1 in sizes + targets
    if link.action != "regroup" or not total or total != math.prod(targets) or is_single_tile:
        return None
    digits: list[Digit] = []
    for index, size in zip(given, sizes, strict=True):
        for digit in index.digits or [Digit(index.text, size, 1, size)] * (size > 1):
            high = digits[-1] if digits else None
            if high and high[:2] == digit[:2] and high.divisor == digit.divisor * digit.size:
                digit = digit._replace(size=digits.pop().size * digit.size)
            digits += digit.of if isinstance(digit.of, tuple) and digit.size == digit.whole else [digit]
    return _distributed(digits, targets) or _distributed([Digit(tuple(digits), total, 1, total)], targets)


def _distributed(digits: list[Digit], sizes: list[int]) -> list[tuple[Digit, ...]] | None:
    """The digits, divided among numbers of these sizes. None if one would have to be cut unevenly."""
    left, numbers = digits[::-1], []
    for size in sizes:
        number = []
        while size > 1:
            digit = left.pop()
            if size % digit.size:
                if digit.size % size:
                    return None
                left.append(digit._replace(size=digit.size // size))
                digit = digit._replace(divisor=digit.divisor * left[-1].size, size=size)
            number.append(digit)
            size //= digit.size
        numbers.append(tuple(number))
    return numbers


def _text_of(digits: Sequence[Digit]) -> str:
    texts = []
    for of, whole, divisor, size in digits:
        text = _apply(of if isinstance(of, str) else _text_of(of), "/", divisor)
        texts.append(COPIED if of == COPIED else text if divisor * size == whole else _apply(text, "%", size))
    return COPIED if set(texts) == {COPIED} else _joined(texts, [digit.size for digit in digits])


def _linked(link: DimensionLink, texts: list[str], source: Dims, result: Dims) -> list[str]:
    match link.action:
        case "keep" | "concat":
            return texts
        case "broadcast":
            return [COPIED]
        case "reduce":
            return [REDUCED + _enclosed(texts[0])]
        case "slice" if texts == [COPIED]:
            return texts
        case "slice":
            return [_apply(_shifted(texts[0], link.offset, "−"), "/", link.stride)]
        case "place":
            return [
                _shifted(_apply(texts[0], "·", link.stride), link.offset, "+") if texts else str(link.offset)
            ]
        case "regroup" if link.tile is not None and len(texts) == 1:
            return [_apply(texts[0], "/", link.tile), _apply(texts[0], "%", link.tile)]
        case "regroup" if link.tile is not None:
            return [_joined(texts, ["?", link.tile])]
        case "regroup":
            source_sizes, target_sizes = (
                ["?" if size is None else size for size in sizes]
                for sizes in ([source[dim] for dim in link.sources], [result[dim] for dim in link.targets])
            )
            return _split(_joined(texts, source_sizes), target_sizes)


def _joined(texts: list[str], sizes: Sequence[Size]) -> str:
    """The row-major position within these dimensions."""
    terms = [
        _apply(text, "·", _product(sizes[at + 1 :]))
        for at, text in enumerate(texts)
        if sizes[at] != 1 or len(texts) == 1
    ]
    joined = "+".join(terms) or "0"
    rejoined = re.fullmatch(r"(d\d+)/(\d+)·\2\+\1%\2", joined)
    return rejoined[1] if rejoined else joined


def _split(position: str, sizes: Sequence[Size]) -> list[str]:
    texts = []
    for at, size in enumerate(sizes):
        text = _apply(position, "/", _product(sizes[at + 1 :]))
        outermost = _product(sizes[:at]) == 1
        texts.append("0" if size == 1 and len(sizes) > 1 else text if outermost else _apply(text, "%", size))
    return texts


def _product(sizes: Sequence[Size]) -> Size:
    factors = [size for size in sizes if size != 1]
    numbers = [size for size in factors if isinstance(size, int)]
    return math.prod(numbers) if numbers == factors else factors[0] if len(factors) == 1 else "?"


def _apply(text: str, operator: str, size: Size) -> str:
    if size == 1:
        return "0" if operator == "%" else text
    # A value's name starts with a `%` of its own.
    return f"{_enclosed(text)}{operator}{f'({size})' if str(size).startswith('%') else size}"


def _shifted(text: str, offset: Size, sign: str) -> str:
    if isinstance(offset, int) and (earlier := re.fullmatch(r"(.+)([+−])(\d+)", text)):
        text, offset = earlier[1], offset + int(earlier[3]) * (1 if earlier[2] == sign else -1)
    if isinstance(offset, int) and offset < 0:
        offset, sign = -offset, "+" if sign == "−" else "−"
    return text if offset == 0 else f"{text}{sign}{offset}"


def _enclosed(text: str) -> str:
    return f"({text})" if "+" in text or "−" in text else text
