"""Sequences of ids, such as a block's ops or an op's blocks: how two differ, and flat lists of pairs."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


def pairs(flat: Sequence[T]) -> Iterator[tuple[T, T]]:
    return zip(flat[::2], flat[1::2], strict=True)


def common_ends(one: Sequence[int], other: Sequence[int]) -> tuple[int, int]:
    """How many ids they share at the start, and of the rest, at the end."""
    head = _common_length(one, other)
    return head, _common_length(one[head:][::-1], other[head:][::-1])


def _common_length(one: Sequence[int], other: Sequence[int]) -> int:
    """By slices, since a function can have thousands of blocks, and gain one in each step."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def longest_in_order(ids: list[int], position: Mapping[int, int]) -> set[int]:
    """The longest subsequence whose positions increase, by patience sorting. The others have moved."""
    positions = list(map(position.__getitem__, ids))
    if positions == sorted(positions):
        return set(ids)
    tops: list[int] = []
    top_ids: list[int] = []
    before: dict[int, int] = {}
    for id in ids:
        pile = bisect_left(tops, position[id])
        before[id] = top_ids[pile - 1] if pile else 0
        tops[pile : pile + 1], top_ids[pile : pile + 1] = [position[id]], [id]
    longest, id = set(), top_ids[-1]
    while id:
        longest.add(id)
        id = before[id]
    return longest
