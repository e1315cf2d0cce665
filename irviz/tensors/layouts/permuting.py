"""Transposes, packs and unpacks."""

import re
from collections.abc import Sequence
from functools import lru_cache

from irviz.tensors.attributes import (
    Size,
    mixed_sizes,
    written,
)
from irviz.tensors.indexing.loops import loop_nest
from irviz.tensors.indexing.scalar_bodies import scalar_body
from irviz.tensors.layouts.rearrangement import (
    DimensionLink,
    Rearrangement,
    ShapedOp,
    known,
    note,
    numbers,
    segments,
)
from irviz.text.affine_maps import parse_map


def transpose(op: ShapedOp) -> Rearrangement:
    return _permuted(op, op.axes("permutation", "perms", "perm", "dims", "order", operand=1))


def vector_transpose(op: ShapedOp) -> Rearrangement:
    names = "permutation", "transp"
    return _permuted(op, op.integers(*names) if op.has(*names) else numbers(op.unnamed_lists()[0]))


def memref_transpose(op: ShapedOp) -> Rearrangement:
    text = op.op.attribute("permutation") or known(re.search(r"\(.*?->.*?\)", written(op.module, op.op)))[0]
    return _permuted(op, [known(position) for position in known(parse_map(text)).positions])


def swap(op: ShapedOp) -> Rearrangement:
    order = list(range(len(op.source_dims)))
    first, second = (0, -1) if len(op.op.operands) == 1 else op.axes(operand=1) + op.axes(operand=2)
    order[first], order[second] = order[second], order[first]
    return _permuted(op, order)


def copying_generic(op: ShapedOp) -> Rearrangement:
    """A `linalg.generic` that only transposes or broadcasts."""
    if not scalar_body(op.module, op.op).only_copies:
        raise LookupError("the body computes")
    read, write = known(loop_nest(op.module, op.op)).maps
    loops = [known(loop) for loop in write.positions]
    if read == write or sorted(loops) != list(range(write.dims)):
        raise LookupError("a plain copy, or not every element is written once")
    if set(read.positions) == set(loops):
        return _permuted(op, [read.positions.index(loop) for loop in loops])
    links = [
        DimensionLink((source,), (), "regroup")
        if index == "0" and size == 1
        else DimensionLink((source,), (loops.index(known(loop)),))
        for source, (index, loop, size) in enumerate(
            zip(read.results, read.positions, op.source_dims, strict=True)
        )
    ]
    added = [
        DimensionLink((), (target,), "broadcast")
        for target, loop in enumerate(loops)
        if loop not in read.positions
    ]
    return op.made("broadcast" if added else "reshape", links + added)


def pack(op: ShapedOp) -> Rearrangement:
    packs = op.op.name.endswith(".pack")
    plain, packed = (op.source_dims, op.result_dims) if packs else (op.result_dims, op.source_dims)
    positions = op.integers("inner_dims_pos")
    (tiles,) = known(mixed_sizes(op.module, op.op, "inner_tiles"))
    permutation = op.integers("outer_dims_perm") if op.has("outer_dims_perm") else ()
    inner = dict(zip(positions, enumerate(tiles, len(plain)), strict=True))
    links = []
    for outer, dim in enumerate(permutation or range(len(plain))):
        link = DimensionLink((dim,), (outer,))
        if dim in inner:
            inner_dim, tile = inner[dim]
            count, size = packed[outer], packed[inner_dim]
            room = None if count is None or size is None else count * size
            # Where a size is dynamic, only a pack's padding value says that the last tile may be short.
            padded = (
                room != plain[dim]
                if room is not None and plain[dim] is not None
                else packs and _pads(op, tiles)
            )
            parts = segments(room, 0, plain[dim], 1, "padding" if packs else "dropped") if padded else ()
            link = DimensionLink((dim,), (outer, inner_dim), "regroup", tile=tile, segments=parts)
        links.append(link if packs else link._replace(sources=link.targets, targets=link.sources))
    notes = [f"{note('tiles', tiles)} {note('of', positions)}"]
    if list(permutation) != sorted(permutation):
        notes.append(note("outer", permutation))
    if packs and _pads(op, tiles):
        notes[-1] += ", padded"
    return op.made("pack" if packs else "unpack", links, *notes)


def _permuted(op: ShapedOp, permutation: Sequence[int]) -> Rearrangement:
    return op.made("transpose", *_permutation(tuple(permutation)))


@lru_cache(maxsize=256)
def _permutation(order: tuple[int, ...]) -> tuple[tuple[DimensionLink, ...], str]:
    return tuple(DimensionLink((source,), (target,)) for target, source in enumerate(order)), note(
        "perm", order
    )


def _pads(op: ShapedOp, tiles: Sequence[Size]) -> bool:
    """A pack has a padding value if it has an operand besides its source, destination and dynamic tiles."""
    return len(op.op.operands) > 2 + sum(isinstance(tile, str) for tile in tiles)
