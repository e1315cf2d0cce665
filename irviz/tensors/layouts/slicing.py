"""Concats, slices and pads: ops that change how long a dimension is."""

from collections.abc import Sequence

from irviz.tensors.attributes import Size, mixed_sizes, parse_sizes, value_name
from irviz.tensors.layouts.rearrangement import (
    DimensionLink,
    Rearrangement,
    Segment,
    ShapedOp,
    data_operands,
    known,
    note,
    segments,
)
from irviz.tensors.shapes import Dims, memory_strides
from irviz.text.brackets import list_items

_TORCH_END = 2**63 - 1


def concat(op: ShapedOp) -> Rearrangement:
    (axis,) = op.axes("axis", "dim", "dimension", operand=1 if op.op.dialect == "torch" else None)
    pieces = []
    for value in data_operands(op.module, op.op):
        size = known(op.shape_of(value).dims)[axis]
        pieces.append(Segment("?" if size is None else size, value_name(op.module, value), True))
    links = [DimensionLink((dim,), (dim,)) for dim in range(len(op.source_dims))]
    links[axis] = DimensionLink((axis,), (axis,), "concat", segments=tuple(pieces))
    return op.made("concat", links, f"axis {axis}")


def mixed_slice(op: ShapedOp) -> Rearrangement:
    lists = mixed_sizes(op.module, op.op, "offsets", "sizes", "strides")
    offsets, sizes, strides = lists or map(parse_sizes, op.unnamed_lists())
    if op.op.name != "memref.subview":
        return _window(op, offsets, sizes, strides)
    steps = tuple(
        step * stride if step is not None and isinstance(stride, int) else None
        for step, stride in zip(memory_strides(op.source), strides, strict=True)
    )
    # A view's strides tell which of several dimensions of size 1 it keeps.
    kept = _kept(sizes, op.result_dims, steps, memory_strides(op.result))
    return _window(op, offsets, sizes, strides, kept)


def vector_slice(op: ShapedOp) -> Rearrangement:
    rank = max(len(op.source_dims), len(op.result_dims))
    offsets = (op.integers("offsets") + (0,) * rank)[:rank]
    part = op.source_dims if "insert" in op.op.name else op.result_dims
    return _window(op, offsets, (1,) * (rank - len(part)) + part, (1,) * rank)


def tosa_slice(op: ShapedOp) -> Rearrangement:
    return _window(op, op.integers("start", operand=1), _lengths(op), (1,) * len(op.source_dims))


def hlo_slice(op: ShapedOp) -> Rearrangement:
    if op.has("start_indices"):
        return _window(op, op.integers("start_indices"), _lengths(op), op.integers("strides"))
    ranges = [[*map(int, each.split(":")), 1] for each in list_items(op.unnamed_lists()[0])]
    return _window(op, [each[0] for each in ranges], _lengths(op), [each[2] for each in ranges])


def torch_slice(op: ShapedOp) -> Rearrangement:
    """`slice(x, dim, start, end, step)` or `select(x, dim, index)`."""
    (axis,), (start,) = op.axes(operand=1), op.operand_sizes(2)
    total, selects = op.source_dims[axis], len(op.op.operands) == 3
    if op.module.operand_types(op.op)[2] == "!torch.none":
        start = 0
    elif isinstance(start, int) and start < 0:
        start = "?" if total is None else max(total + start, 0)
    offsets: list[Size] = [0] * len(op.source_dims)
    strides: list[Size] = [1] * len(op.source_dims)
    sizes: list[Size | None] = list(op.source_dims)
    if selects:
        offsets[axis], sizes[axis] = start, 1
        return _window(op, offsets, sizes, strides, [dim for dim in range(len(sizes)) if dim != axis])
    offsets[axis] = min(start, total) if isinstance(start, int) and total is not None else start
    to_the_end = op.module.operand_types(op.op)[3] == "!torch.none" or op.operand_sizes(3) == (_TORCH_END,)
    sizes[axis] = op.result_dims[axis] if to_the_end else _lengths(op)[axis]
    strides[axis] = op.operand_sizes(4)[0]
    return _window(op, offsets, sizes, strides)


def tensor_pad(op: ShapedOp) -> Rearrangement:
    low, high = known(mixed_sizes(op.module, op.op, "low", "high"))
    return _padded(op, low, high)


def tosa_pad(op: ShapedOp) -> Rearrangement:
    pairs = op.integers(operand=1)
    return _padded(op, pairs[::2], pairs[1::2])


def hlo_pad(op: ShapedOp) -> Rearrangement:
    low, high = op.integers("edge_padding_low", "low"), op.integers("edge_padding_high", "high")
    return _padded(op, low, high, op.integers("interior_padding", "interior"))


def torch_pad(op: ShapedOp) -> Rearrangement:
    """Torch lists a pair for the last dimension first, and may stop early."""
    pairs = (op.operand_sizes(1) + (0, 0) * len(op.source_dims))[: 2 * len(op.source_dims)]
    return _padded(op, pairs[-2::-2], pairs[::-2])


def _lengths(op: ShapedOp) -> list[Size]:
    """The result's sizes, where a `?` is not known to be the source's `?`."""
    return ["?" if size is None else size for size in op.result_dims]


def _kept(
    sizes: Sequence[Size | None], part: Dims, steps: Dims = (), part_steps: Dims = ()
) -> list[int] | None:
    """The dimensions of a slice that its smaller side has. Of several of size 1, MLIR drops the first."""
    kept: list[int] = []
    for dim in reversed(range(len(sizes))):
        at = len(part) - len(kept) - 1
        is_unit = at >= 0 and part[at] == 1
        if sizes[dim] != 1:
            if is_unit and isinstance(sizes[dim], int):
                return None
            kept.append(dim)
        elif is_unit and (not steps or None in (steps[dim], part_steps[at]) or steps[dim] == part_steps[at]):
            kept.append(dim)
    return kept[::-1] if len(kept) == len(part) else None


def _window(
    op: ShapedOp,
    offsets: Sequence[Size],
    sizes: Sequence[Size | None],
    strides: Sequence[Size],
    kept: list[int] | None = None,
) -> Rearrangement:
    """A slice out of the source, or into the result. The smaller side may leave out dimensions of size 1."""
    inserts = "insert" in op.op.name
    whole, part = (op.result_dims, op.source_dims) if inserts else (op.source_dims, op.result_dims)
    if kept is None:
        kept = list(range(len(part))) if len(part) == len(whole) else known(_kept(sizes, part))
    links = []
    for dim, (total, offset, size, stride) in enumerate(zip(whole, offsets, sizes, strides, strict=True)):
        left_out = dim not in kept
        link = DimensionLink((dim,), () if left_out else (kept.index(dim),))
        if left_out or (offset, stride) != (0, 1) or size != total:
            parts = segments(total, offset, size, stride, "untouched" if inserts else "dropped")
            link = link._replace(
                action="place" if inserts else "slice",
                offset=offset,
                stride=stride,
                length=size,
                segments=parts,
            )
        links.append(link._replace(sources=link.targets, targets=link.sources) if inserts else link)
    notes = [note("at", offsets)] + ([note("strides", strides)] if set(strides) - {1} else [])
    return op.made("insert" if inserts else "slice", links, *notes)


def _padded(
    op: ShapedOp, low: Sequence[Size], high: Sequence[Size], interior: Sequence[int] = ()
) -> Rearrangement:
    links = []
    gaps = interior or [0] * len(low)
    for dim, (size, before, after, gap) in enumerate(zip(op.source_dims, low, high, gaps, strict=True)):
        link = DimensionLink((dim,), (dim,))
        if (before, after, gap) != (0, 0, 0):
            parts = segments(None, before, size, gap + 1, "padding")[:-1]
            parts += (Segment(after, "padding", False),) if after != 0 else ()
            link = link._replace(action="place", offset=before, stride=gap + 1, segments=parts)
        links.append(link)
    notes = [note("low", low), note("high", high)] + ([note("interior", interior)] if any(interior) else [])
    return op.made("pad", links, *notes)
