"""The ops that only move elements about, in each dialect's spellings, read as rearrangements."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from irviz.ir import Module, Op
from irviz.tensors import bodies
from irviz.tensors.affine import parse_map
from irviz.tensors.attributes import (
    Size,
    attribute,
    bracketed,
    integers,
    list_items,
    mixed_sizes,
    parse_sizes,
    value_name,
    value_sizes,
    written,
)
from irviz.tensors.loops import loop_nest
from irviz.tensors.rearrangements import Link, Rearrangement, Segment, note, regroup, reshape_links, segments
from irviz.tensors.shapes import Shape, parse_shape

T = TypeVar("T")


def rearrangement(module: Module, op: Op) -> Rearrangement | None:
    """None for any other op, and where the shapes or settings are unknown or contradict each other."""
    if (read := READERS.get(op.name)) is None:
        return None
    try:
        found = read(_Op(module, op))
    except (
        LookupError,
        ValueError,
    ):  # a setting is missing, too short, or names a dimension that isn't there
        return None
    return found if found.is_consistent else None


def data_operands(module: Module, op: Op) -> tuple[int, ...]:
    """The values whose elements a rearranging op moves: the first operand, or all the pieces of a concat."""
    if READERS.get(op.name) is not _concat:
        return op.operands[:1]
    pieces = module.defining_op(op.operands[0]) if op.dialect == "torch" and op.operands else op
    return pieces.operands if pieces else ()


def _known(value: T | None) -> T:
    if value is None:
        raise LookupError("the IR does not say")
    return value


class _Op:
    """An op with ranked shapes. Asking for what its text doesn't say raises `LookupError`."""

    def __init__(self, module: Module, op: Op) -> None:
        self.module, self.op = module, op
        self.source = self.shape_of(data_operands(module, op)[0])
        # On buffers there is no result, and the destination is the last shaped operand.
        buffers = (
            value for value in reversed(op.operands) if parse_shape(_known(module.find_value(value)).type)
        )
        self.result = self.shape_of(op.results[0].id if op.results else _known(next(buffers, None)))
        self.source_dims, self.result_dims = _known(self.source.dims), _known(self.result.dims)

    def shape_of(self, value: int) -> Shape:
        type = _known(_known(self.module.find_value(value)).type)
        return parse_shape(type) or Shape("scalar", (), type)

    def integers(self, *names: str, operand: int | None = None) -> tuple[int, ...]:
        return _known(integers(self.module, self.op, *names, operand=operand))

    def axes(self, *names: str, operand: int | None = None) -> list[int]:
        """Dimensions of the source, where negative ones count from the end."""
        return [axis + len(self.source_dims) * (axis < 0) for axis in self.integers(*names, operand=operand)]

    def has(self, *names: str) -> bool:
        return attribute(self.module, self.op, *names) is not None

    def unnamed_lists(self) -> list[str]:
        return bracketed(self.module, self.op)

    def operand_sizes(self, operand: int) -> tuple[Size, ...]:
        return value_sizes(self.module, self.op.operands[operand])

    def made(self, kind: str, links: Sequence[Link], *notes: str) -> Rearrangement:
        return Rearrangement(kind, self.source, self.result, tuple(links), notes)


def _numbers(text: str) -> list[int]:
    return [int(size) for size in parse_sizes(text)]


def _permuted(op: _Op, permutation: Sequence[int]) -> Rearrangement:
    links = [Link((source,), (target,)) for target, source in enumerate(permutation)]
    return op.made("transpose", links, note("perm", permutation))


def _transpose(op: _Op) -> Rearrangement:
    return _permuted(op, op.axes("permutation", "perms", "perm", "dims", "order", operand=1))


def _vector_transpose(op: _Op) -> Rearrangement:
    names = "permutation", "transp"
    return _permuted(op, op.integers(*names) if op.has(*names) else _numbers(op.unnamed_lists()[0]))


def _memref_transpose(op: _Op) -> Rearrangement:
    text = op.op.attribute("permutation") or _known(re.search(r"\(.*?->.*?\)", written(op.module, op.op)))[0]
    return _permuted(op, [_known(position) for position in _known(parse_map(text)).positions])


def _swap(op: _Op) -> Rearrangement:
    order = list(range(len(op.source_dims)))
    first, second = (0, -1) if len(op.op.operands) == 1 else op.axes(operand=1) + op.axes(operand=2)
    order[first], order[second] = order[second], order[first]
    return _permuted(op, order)


def _copying_generic(op: _Op) -> Rearrangement:
    """A `linalg.generic` that only transposes or broadcasts."""
    if not bodies.only_copies(op.module, op.op):
        raise LookupError("the body computes")
    read, write = _known(loop_nest(op.module, op.op)).maps
    loops = [_known(loop) for loop in write.positions]
    if read == write or sorted(loops) != list(range(write.dims)):
        raise LookupError("a plain copy, or not every element is written once")
    if set(read.positions) == set(loops):
        return _permuted(op, [read.positions.index(loop) for loop in loops])
    links = [
        Link((source,), (), "regroup")
        if index == "0" and size == 1
        else Link((source,), (loops.index(_known(loop)),))
        for source, (index, loop, size) in enumerate(
            zip(read.results, read.positions, op.source_dims, strict=True)
        )
    ]
    added = [
        Link((), (target,), "broadcast") for target, loop in enumerate(loops) if loop not in read.positions
    ]
    return op.made("broadcast" if added else "reshape", links + added)


def _pack(op: _Op) -> Rearrangement:
    packs = op.op.name.endswith(".pack")
    plain, packed = (op.source_dims, op.result_dims) if packs else (op.result_dims, op.source_dims)
    positions = op.integers("inner_dims_pos")
    (tiles,) = _known(mixed_sizes(op.module, op.op, "inner_tiles"))
    permutation = op.integers("outer_dims_perm") if op.has("outer_dims_perm") else ()
    inner = dict(zip(positions, enumerate(tiles, len(plain)), strict=True))
    links = []
    for outer, dim in enumerate(permutation or range(len(plain))):
        link = Link((dim,), (outer,))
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
            link = Link((dim,), (outer, inner_dim), "regroup", tile=tile, segments=parts)
        links.append(link if packs else link._replace(sources=link.targets, targets=link.sources))
    notes = [f"{note('tiles', tiles)} {note('of', positions)}"]
    if list(permutation) != sorted(permutation):
        notes.append(note("outer", permutation))
    if packs and _pads(op, tiles):
        notes[-1] += ", padded"
    return op.made("pack" if packs else "unpack", links, *notes)


def _pads(op: _Op, tiles: Sequence[Size]) -> bool:
    """A pack has a padding value if it has an operand besides its source, destination and dynamic tiles."""
    return len(op.op.operands) > 2 + sum(isinstance(tile, str) for tile in tiles)


def _reassociate(op: _Op) -> Rearrangement:
    groups = [
        _numbers(group) for group in list_items(op.op.attribute("reassociation") or op.unnamed_lists()[0])
    ]
    if not groups:
        return _reshape(op)
    if "expand" in op.op.name:
        return op.made("reshape", [regroup((dim,), group) for dim, group in enumerate(groups)])
    return op.made("reshape", [regroup(group, (dim,)) for dim, group in enumerate(groups)])


def _reshape(op: _Op) -> Rearrangement:
    return op.made("reshape", reshape_links(op.source_dims, op.result_dims))


def _broadcast_to(op: _Op, targets: Sequence[int], *notes: str) -> Rearrangement:
    """`targets` says where each of the source's dimensions goes. A 1 may be stretched there."""
    links = [
        Link((source,), (target,), "broadcast" if size == 1 != op.result_dims[target] else "keep")
        for source, (target, size) in enumerate(zip(targets, op.source_dims, strict=True))
    ]
    links += [
        Link((), (target,), "broadcast") for target in range(len(op.result_dims)) if target not in targets
    ]
    return op.made("broadcast", links, *notes)


def _broadcast_trailing(op: _Op) -> Rearrangement:
    return _broadcast_to(op, range(len(op.result_dims) - len(op.source_dims), len(op.result_dims)))


def _broadcast_in_dim(op: _Op) -> Rearrangement:
    targets = op.integers("broadcast_dimensions", "dims")
    return _broadcast_to(op, targets, note("dims", targets))


def _linalg_broadcast(op: _Op) -> Rearrangement:
    added = op.integers("dimensions")
    return _broadcast_to(
        op, [dim for dim in range(len(op.result_dims)) if dim not in added], note("adds", added)
    )


def _reduce(op: _Op) -> Rearrangement:
    names = "dimensions", "reduction_dims", "axis"
    if not op.result_dims:
        axes = list(range(len(op.source_dims)))
    elif op.op.dialect == "vector" and not op.has(*names):
        axes = _numbers(op.unnamed_lists()[0])
    else:
        axes = op.axes(*names, operand=1)
    keeps_rank = len(op.result_dims) == len(op.source_dims)
    targets = iter(range(len(op.source_dims)))
    links = [
        Link(
            (dim,),
            (next(targets),) if keeps_rank or dim not in axes else (),
            "reduce" if dim in axes else "keep",
        )
        for dim in range(len(op.source_dims))
    ]
    return op.made("reduce", links, f"axis {axes[0]}" if len(axes) == 1 else note("axes", axes))


def _concat(op: _Op) -> Rearrangement:
    (axis,) = op.axes("axis", "dim", "dimension", operand=1 if op.op.dialect == "torch" else None)
    pieces = []
    for value in data_operands(op.module, op.op):
        size = _known(op.shape_of(value).dims)[axis]
        pieces.append(Segment("?" if size is None else size, value_name(op.module, value), True))
    links = [Link((dim,), (dim,)) for dim in range(len(op.source_dims))]
    links[axis] = Link((axis,), (axis,), "concat", segments=tuple(pieces))
    return op.made("concat", links, f"axis {axis}")


def _window(
    op: _Op, offsets: Sequence[Size], sizes: Sequence[Size | None], strides: Sequence[Size]
) -> Rearrangement:
    """A slice out of the source, or into the result. The smaller side may leave out dimensions of size 1."""
    inserts = "insert" in op.op.name
    whole, part = (op.result_dims, op.source_dims) if inserts else (op.source_dims, op.result_dims)
    links, kept = [], 0
    for dim, (total, offset, size, stride) in enumerate(zip(whole, offsets, sizes, strides, strict=True)):
        left_out = size == 1 and (kept == len(part) or part[kept] != 1)
        link = Link((dim,), () if left_out else (kept,))
        kept += not left_out
        if left_out or (offset, stride) != (0, 1) or size != total:
            parts = segments(total, offset, size, stride, "untouched" if inserts else "dropped")
            link = link._replace(
                action="place" if inserts else "slice", offset=offset, stride=stride, segments=parts
            )
        links.append(link._replace(sources=link.targets, targets=link.sources) if inserts else link)
    notes = [note("at", offsets)] + ([note("strides", strides)] if set(strides) - {1} else [])
    return op.made("insert" if inserts else "slice", links, *notes)


def _mixed_slice(op: _Op) -> Rearrangement:
    lists = mixed_sizes(op.module, op.op, "offsets", "sizes", "strides")
    offsets, sizes, strides = lists or map(parse_sizes, op.unnamed_lists())
    return _window(op, offsets, sizes, strides)


def _vector_slice(op: _Op) -> Rearrangement:
    rank = max(len(op.source_dims), len(op.result_dims))
    offsets = (op.integers("offsets") + (0,) * rank)[:rank]
    part = op.source_dims if "insert" in op.op.name else op.result_dims
    return _window(op, offsets, (1,) * (rank - len(part)) + part, (1,) * rank)


def _tosa_slice(op: _Op) -> Rearrangement:
    return _window(op, op.integers("start", operand=1), op.result_dims, (1,) * len(op.source_dims))


def _hlo_slice(op: _Op) -> Rearrangement:
    if op.has("start_indices"):
        return _window(op, op.integers("start_indices"), op.result_dims, op.integers("strides"))
    ranges = [[*map(int, each.split(":")), 1] for each in list_items(op.unnamed_lists()[0])]
    return _window(op, [each[0] for each in ranges], op.result_dims, [each[2] for each in ranges])


def _torch_slice(op: _Op) -> Rearrangement:
    """`slice(x, dim, start, end, step)` or `select(x, dim, index)`."""
    (axis,), (start,) = op.axes(operand=1), op.operand_sizes(2)
    total, selects = op.source_dims[axis], len(op.op.operands) == 3
    if op.module.operand_types(op.op)[2] == "!torch.none":
        start = 0
    elif isinstance(start, int) and start < 0:
        start = "?" if total is None else max(total + start, 0)
    offsets: list[Size] = [0] * len(op.source_dims)
    strides: list[Size] = [1] * len(op.source_dims)
    sizes = list(op.source_dims)
    offsets[axis] = start
    sizes[axis], strides[axis] = (1, 1) if selects else (op.result_dims[axis], op.operand_sizes(4)[0])
    return _window(op, offsets, sizes, strides)


def _padded(
    op: _Op, low: Sequence[Size], high: Sequence[Size], interior: Sequence[int] = ()
) -> Rearrangement:
    links = []
    gaps = interior or [0] * len(low)
    for dim, (size, before, after, gap) in enumerate(zip(op.source_dims, low, high, gaps, strict=True)):
        link = Link((dim,), (dim,))
        if (before, after, gap) != (0, 0, 0):
            parts = segments(None, before, size, gap + 1, "padding")[:-1]
            parts += (Segment(after, "padding", False),) if after != 0 else ()
            link = link._replace(action="place", offset=before, stride=gap + 1, segments=parts)
        links.append(link)
    notes = [note("low", low), note("high", high)] + ([note("interior", interior)] if any(interior) else [])
    return op.made("pad", links, *notes)


def _tensor_pad(op: _Op) -> Rearrangement:
    low, high = _known(mixed_sizes(op.module, op.op, "low", "high"))
    return _padded(op, low, high)


def _tosa_pad(op: _Op) -> Rearrangement:
    pairs = op.integers(operand=1)
    return _padded(op, pairs[::2], pairs[1::2])


def _hlo_pad(op: _Op) -> Rearrangement:
    low, high = op.integers("edge_padding_low", "low"), op.integers("edge_padding_high", "high")
    return _padded(op, low, high, op.integers("interior_padding", "interior"))


def _torch_pad(op: _Op) -> Rearrangement:
    """Torch lists a pair for the last dimension first, and may stop early."""
    pairs = (op.operand_sizes(1) + (0, 0) * len(op.source_dims))[: 2 * len(op.source_dims)]
    return _padded(op, pairs[-2::-2], pairs[::-2])


_OPS: dict[Callable[[_Op], Rearrangement], str] = {
    _transpose: """linalg.transpose tosa.transpose stablehlo.transpose mhlo.transpose torch.aten.permute
        onnx.Transpose tf.Transpose tfl.transpose tt.trans ttir.permute""",
    _vector_transpose: "vector.transpose",
    _memref_transpose: "memref.transpose",
    _swap: "torch.aten.transpose.int torch.aten.t",
    _copying_generic: "linalg.generic",
    _pack: """linalg.pack linalg.unpack tensor.pack tensor.unpack iree_linalg_ext.pack iree_linalg_ext.unpack""",
    _reassociate: "tensor.expand_shape tensor.collapse_shape memref.expand_shape memref.collapse_shape",
    _reshape: """tensor.reshape memref.reshape vector.shape_cast tosa.reshape stablehlo.reshape mhlo.reshape
        stablehlo.dynamic_reshape mhlo.dynamic_reshape torch.aten.view torch.aten._unsafe_view
        torch.aten.reshape torch.aten.squeeze torch.aten.squeeze.dim torch.aten.unsqueeze torch.prims.squeeze
        torch.aten.flatten.using_ints torch.aten.unflatten.int torch.prims.collapse torch.prims.split_dim
        flow.tensor.reshape onnx.Reshape onnx.Flatten tf.Reshape tfl.reshape tt.expand_dims ttir.reshape""",
    _broadcast_trailing: """vector.broadcast vector.splat tensor.splat stablehlo.broadcast mhlo.broadcast
        torch.aten.expand torch.aten.broadcast_to onnx.Expand tt.broadcast tt.splat ttir.broadcast""",
    _broadcast_in_dim: """stablehlo.broadcast_in_dim mhlo.broadcast_in_dim stablehlo.dynamic_broadcast_in_dim
        mhlo.dynamic_broadcast_in_dim""",
    _linalg_broadcast: "linalg.broadcast",
    _reduce: """linalg.reduce vector.reduction vector.multi_reduction tosa.reduce_sum tosa.reduce_max
        tosa.reduce_min tosa.reduce_prod tosa.reduce_product tosa.reduce_all tosa.reduce_any tosa.argmax
        stablehlo.reduce mhlo.reduce torch.aten.sum torch.aten.sum.dim_IntList torch.aten.mean
        torch.aten.mean.dim torch.aten.amax torch.aten.amin torch.aten.max.dim torch.aten.min.dim
        torch.aten.argmax torch.aten.var.correction torch.aten.var_mean.correction tt.reduce""",
    _concat: """tensor.concat tosa.concat stablehlo.concatenate mhlo.concatenate torch.aten.cat onnx.Concat
        tfl.concatenation ttir.concat""",
    _mixed_slice: "tensor.extract_slice tensor.insert_slice tensor.parallel_insert_slice memref.subview",
    _vector_slice: "vector.extract_strided_slice vector.insert_strided_slice",
    _tosa_slice: "tosa.slice",
    _hlo_slice: "stablehlo.slice mhlo.slice",
    _torch_slice: "torch.aten.slice.Tensor torch.aten.select.int",
    _tensor_pad: "tensor.pad",
    _tosa_pad: "tosa.pad",
    _hlo_pad: "stablehlo.pad mhlo.pad",
    _torch_pad: "torch.aten.constant_pad_nd",
}
READERS = {name: read for read, names in _OPS.items() for name in names.split()}
