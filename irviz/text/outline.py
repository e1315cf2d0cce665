"""The order of a module's text, as an array that follows the steps at the cost of what they changed.

An entry stands for the start or the end of an op or a block. Its text is made only when it is on screen.
"""

from bisect import bisect_left
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irviz.ir import Module
from irviz.ir.history import BLOCK, BLOCK_END, KINDS, OP, OP_END
from irviz.progress import Progress

Entries = NDArray[np.int64]
Piece = range | list[int]
"""Positions in the outline of another step, or entries that are not taken from there."""

_KIND_BITS = 2
_LOW_BITS = (1 << 18) - 1


def entry(id: int, kind: int = OP) -> int:
    return id * KINDS + kind


class Outline(NamedTuple):
    module: Module
    entries: Entries


class Diff(NamedTuple):
    after: Outline
    entries: Entries
    signs: NDArray[np.int8]
    """For each entry: -1 if it is only before, 1 if only after, else 0."""


def outline(module: Module, known: Outline | None = None, progress: Progress | None = None) -> Outline:
    """The module's entries in source order, copied from the outline of another step wherever they agree."""
    if known and known.module == module:
        return known
    if known is None:
        return Outline(module, np.array(module.history.outline(module.step), np.int64))
    pieces = _pieces(module, known, (), progress)
    return Outline(module, np.concatenate([_entries(piece, known) for piece in pieces]))


def diff(
    before: Outline, module: Module, rewritten: Collection[int], progress: Progress | None = None
) -> Diff:
    """From an outline to another step. The `rewritten` entries are on both sides, but count as changed."""
    pieces = _pieces(module, before, rewritten, progress)
    kept = _in_common_order([piece for piece in pieces if isinstance(piece, range)])
    # Whatever was removed stands straight after the last kept range, ahead of whatever was added.
    starts = iter([*(each.start for each in kept), len(before.entries)])
    is_kept = set(kept)
    parts: list[tuple[Entries, int]] = [(before.entries[: next(starts)], -1)]
    for piece in pieces:
        if isinstance(piece, range) and piece in is_kept:
            parts += (_entries(piece, before), 0), (before.entries[piece.stop : next(starts)], -1)
        else:
            parts.append((_entries(piece, before), 1))
    return Diff(
        Outline(module, np.concatenate([entries for entries, sign in parts if sign >= 0])),
        np.concatenate([entries for entries, _ in parts]),
        np.array([sign for _, sign in parts], np.int8).repeat([len(entries) for entries, _ in parts]),
    )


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
        if kind == OP and id in module.history.holders and (first := next(iter(module.op(id).blocks), 0)):
            return entry(first, BLOCK)
        if following := module.history.link(id, module.step):
            return entry(following)
        block = id if kind == BLOCK else module.op(id).parent
        return block and entry(block, BLOCK_END)

    def _after_block(self, id: int) -> int:
        if id not in self._next_block:
            owner = self._module.op(self._module.block(id).parent)
            blocks = owner.blocks
            after = [*(entry(block, BLOCK) for block in blocks[1:]), entry(owner.id, OP_END)]
            self._next_block.update(zip(blocks, after, strict=True))
        return self._next_block[id]


def _pieces(
    module: Module, known: Outline, rewritten: Collection[int], progress: Progress | None
) -> list[Piece]:
    runs = _unchanged_runs(known, module, rewritten)
    following = _Successors(module)
    pieces: list[Piece] = []
    current = entry(module.history.root)
    while current:
        if progress:
            progress.check()
        last = pieces[-1] if pieces else None
        if current in runs and current not in rewritten:
            run = runs[current]
            if isinstance(last, range) and last.stop == run.start:
                pieces[-1] = range(last.start, run.stop)
            else:
                pieces.append(run)
            current = int(known.entries[run[-1]])
        elif isinstance(last, list):
            last.append(current)
        else:
            pieces.append([current])
        current = following(current)
    return pieces


def _unchanged_runs(known: Outline, module: Module, rewritten: Collection[int]) -> dict[int, range]:
    """The known positions by their first entry, cut around each entry whose successor may differ now."""
    first, last = sorted((known.module.step, module.step))
    touched = {each // KINDS for each in rewritten}
    touched.update(*module.history.touched(first, last))
    for id in [id for id in touched if id in module.history.holders]:
        old, new = known.module.find_op(id), module.find_op(id)
        if old and not (new and new.regions == old.regions):
            touched.update(old.blocks)
    # Ids can be huge, so the table holds their low bits. A needless cut does no harm.
    is_touched = np.zeros(_LOW_BITS + 1, bool)
    is_touched[np.fromiter(touched, np.int64) & _LOW_BITS] = True
    positions = np.flatnonzero(is_touched.take(known.entries >> _KIND_BITS & _LOW_BITS))
    bounds = sorted({0, *positions.tolist(), *(positions + 1).tolist(), len(known.entries)})
    starts, stops = bounds[:-1], bounds[1:]
    return {
        key: range(start, stop)
        for key, start, stop in zip(known.entries[starts].tolist(), starts, stops, strict=True)
    }


def _in_common_order(ranges: list[range]) -> list[range]:
    """Where code has moved, keep the longest stretches that stand in the same order on both sides."""
    kept: list[int] = []
    for index in sorted(range(len(ranges)), key=lambda index: -len(ranges[index])):
        at, start = bisect_left(kept, index), ranges[index].start
        follows_previous = at == 0 or ranges[kept[at - 1]].start < start
        if follows_previous and (at == len(kept) or start < ranges[kept[at]].start):
            kept.insert(at, index)
    return [ranges[index] for index in kept]


def _entries(piece: Piece, known: Outline) -> Entries:
    if isinstance(piece, range):
        return known.entries[piece.start : piece.stop]
    return np.array(piece, np.int64)
