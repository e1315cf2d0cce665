"""The order of a module's text, as an array that follows the steps at the cost of what they changed.

An entry stands for the start or the end of an op or a block. Its text is made only when it is on screen.
"""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irviz.ir import Module, Op
from irviz.progress import Progress

Entries = NDArray[np.int64]

OP, OP_END, BLOCK, BLOCK_END = range(4)
KINDS = 4
QUICK_RECORDS = 1500
"""Work on fewer records than this is done between two frames; any more goes to a thread."""


def entry(id: int, kind: int = OP) -> int:
    return id * KINDS + kind


class Outline(NamedTuple):
    module: Module
    entries: Entries


def outline(module: Module, known: Outline | None = None, progress: Progress | None = None) -> Outline:
    """The module's entries in source order, copied from the outline of another step wherever they agree."""
    if known and known.module == module:
        return known
    runs = _unchanged_runs(known, module) if known else {}
    following = _Successors(module)
    parts: list[Entries] = []
    fresh: list[int] = []
    current = entry(module.history.root)
    while current:
        if (run := runs.get(current)) is not None:
            parts += np.array(fresh, np.int64), run
            fresh = []
            current = int(run[-1])
        else:
            fresh.append(current)
            if progress:
                progress.check()
        current = following(current)
    return Outline(module, np.concatenate([*parts, np.array(fresh, np.int64)]))


def distance(known: Module, module: Module, limit: int) -> int:
    """How many records differ between two steps, counted no further than `limit`."""
    first, last = sorted((known.step, module.step))
    count = 0
    for delta in module.history.deltas[first : min(last, first + limit)]:
        count += 1 + len(delta.ops) + len(delta.links)
    return min(count, limit)


def unified(before: Outline, after: Outline, rewritten: list[int]) -> tuple[Entries, NDArray[np.int8]]:
    """Both outlines as one diff: its entries, and for each -1 (only before), 1 (only after) or 0.

    The `rewritten` entries are on both sides, but count as removed and added.
    """
    old, new = (each.entries[each.entries % KINDS != BLOCK_END] for each in (before, after))
    old_kept = np.flatnonzero(np.isin(old, new) & ~np.isin(old, rewritten))
    new_kept = np.flatnonzero(np.isin(new, old) & ~np.isin(new, rewritten))
    if not np.array_equal(old[old_kept], new[new_kept]):
        old_kept, new_kept = _in_common_order(old, new, old_kept, new_kept)
    signs = np.ones(len(new), np.int8)
    signs[new_kept] = 0
    removed = np.delete(np.arange(len(old)), old_kept)
    # A removed entry goes straight after the last kept one that came before it.
    places = np.concatenate([[0], new_kept + 1])[np.searchsorted(old_kept, removed)]
    return np.insert(new, places, old[removed]), np.insert(signs, places, -1)


class _Successors:
    """The entry that follows an entry, or 0 after the last."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._next_block: dict[int, int] = {}

    def __call__(self, current: int) -> int:
        module = self._module
        id, kind = divmod(current, KINDS)
        if kind == BLOCK_END:
            return self._after_block(id)
        if kind == OP and (first := next(iter(_blocks(module.op(id))), 0)):
            return entry(first, BLOCK)
        if following := module.history.links.get(id, module.step):
            return entry(following)
        block = id if kind == BLOCK else module.op(id).parent
        return block and entry(block, BLOCK_END)

    def _after_block(self, id: int) -> int:
        if id not in self._next_block:
            owner = self._module.op(self._module.block(id).parent)
            blocks = _blocks(owner)
            after = [*(entry(block, BLOCK) for block in blocks[1:]), entry(owner.id, OP_END)]
            self._next_block.update(zip(blocks, after, strict=True))
        return self._next_block[id]


def _unchanged_runs(known: Outline, module: Module) -> dict[int, Entries]:
    """The known entries, cut after each one whose successor may differ now, by their first entry."""
    first, last = sorted((known.module.step, module.step))
    touched: set[int] = set()
    for delta in module.history.deltas[first:last]:
        touched.update(delta.ops, delta.blocks, delta.links)
    for id in list(touched):
        old, new = known.module.find_op(id), module.find_op(id)
        if old and not (new and new.regions == old.regions):
            touched.update(_blocks(old))
    cuts = np.flatnonzero(np.isin(known.entries // KINDS, _array(touched))) + 1
    return {int(run[0]): run for run in np.split(known.entries, cuts) if len(run)}


def _in_common_order(
    old: Entries, new: Entries, old_kept: Entries, new_kept: Entries
) -> tuple[Entries, Entries]:
    """Code has moved: keep the longest stretches that stand in the same order on both sides."""
    position = np.zeros(old.max() + 1, np.int64)
    position[old[old_kept]] = np.arange(len(old_kept))
    origin = position[new[new_kept]]
    bounds = [0, *(np.flatnonzero(np.diff(origin) != 1) + 1).tolist(), len(origin)]
    stretches = sorted(pairwise(bounds), key=lambda each: each[0] - each[1])
    keep = np.zeros(len(origin), bool)
    starts: list[int] = []
    for start, end in stretches:
        at = bisect_left(starts, start)
        after_previous = at == 0 or origin[starts[at - 1]] < origin[start]
        if after_previous and (at == len(starts) or origin[start] < origin[starts[at]]):
            starts.insert(at, start)
            keep[start:end] = True
    return old_kept[origin[keep]], new_kept[keep]


def _blocks(op: Op) -> list[int]:
    return [block for region in op.regions for block in region]


def _array(numbers: Iterable[int]) -> Entries:
    return np.fromiter(numbers, np.int64)
