"""The `linalg` dialect. In generic form a named op has a body too, so its name gives only its maps."""

import math
from collections.abc import Sequence
from functools import reduce

from irviz.evaluate.buffers import Buffer
from irviz.evaluate.dialects import arith
from irviz.evaluate.dialects.linalg_loops import Operand, run_loops
from irviz.evaluate.dialects.math import computed
from irviz.evaluate.errors import Undefined, Unknown
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array, Sizes
from irviz.tensors.indexing.einsums import maps_of
from irviz.tensors.indexing.loops import NAMED
from irviz.tensors.indexing.windows import window, window_loops
from irviz.text.affine_maps import AffineMap, map_of

_IN_BODY = "cast fun kind"
"""Attributes from which MLIR builds the body."""
_ELEMENTWISE = """
    abs add ceil copy div div_unsigned elemwise_binary elemwise_unary erf exp fill fill_rng_2d floor log map
    max min mul negf powf reciprocal round rsqrt select sqrt square sub tanh
"""
_WINDOWED = """
    conv_1d conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d conv_2d_nchw_fchw conv_2d_nchw_fchw_q conv_2d_ngchw_fgchw
    conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q conv_2d_nhwc_hwcf
    conv_2d_nhwc_hwcf_q conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q conv_3d conv_3d_ncdhw_fcdhw
    conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc
    depthwise_conv_1d_nwc_wcm depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc
    depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q
    depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc depthwise_conv_3d_ndhwc_dhwcm pooling_nchw_max
    pooling_nchw_sum pooling_ncw_max pooling_ncw_sum pooling_ndhwc_max pooling_ndhwc_min pooling_ndhwc_sum
    pooling_nhwc_max pooling_nhwc_max_unsigned pooling_nhwc_min pooling_nhwc_min_unsigned pooling_nhwc_sum
    pooling_nwc_max pooling_nwc_max_unsigned pooling_nwc_min pooling_nwc_min_unsigned pooling_nwc_sum
"""
_CONTRACTIONS = [name for name in NAMED if name.startswith("linalg.") and name != "linalg.matmul_unsigned"]
_PACKING = "inner_dims_pos outer_dims_perm static_inner_tiles"


def _names(words: str) -> list[str]:
    return [f"linalg.{word}" for word in words.split()]


# Structured ops


@meaning("linalg.generic", attributes="indexing_maps iterator_types doc library_call")
@meaning("linalg.contract", "linalg.elementwise", *_CONTRACTIONS, attributes=f"indexing_maps {_IN_BODY}")
@meaning(*_names(_ELEMENTWISE), attributes=_IN_BODY)
@meaning(*_names(_WINDOWED), attributes="strides dilations")
@meaning("linalg.transpose", attributes="permutation")
@meaning("linalg.broadcast", "linalg.reduce", attributes="dimensions")
def structured(op: Node, *operands: Operand) -> list[Array]:
    """Iterator types only allow other orders than that of the loops, in which the body is run here."""
    return run_loops(op, operands, indexing_maps(op))


def indexing_maps(op: Node) -> Sequence[AffineMap]:
    """Of a structured op, one for each operand."""
    if "indexing_maps" in op.attributes:
        return op.affine_maps("indexing_maps")
    if op.name in NAMED:
        return maps_of(NAMED[op.name])
    ranks = [len(type.dims or ()) for type in op.operand_types]
    if found := window(op.evaluator.module, op.record):
        if not (loops := window_loops(found, [None] * 3)):
            raise Unknown("the strides or dilations can't be read")
        source, filter, result = loops.maps
        zero_points = [map_of(source.dims, [])] * (len(ranks) - 3)
        return [source, filter, *zero_points, result]
    rank = max(ranks)
    if op.name == "linalg.transpose":
        return [map_of(rank, _inverse(op.integers("permutation"))), map_of(rank, list(range(rank)))]
    # What is left are elementwise ops, in which a lesser rank is a scalar's, and broadcasts and reductions.
    kept = [dim for dim in range(rank) if dim not in op.integers("dimensions", range(rank))]
    return [map_of(rank, list(range(rank)) if each == rank else kept) for each in ranks]


def _inverse(permutation: Sequence[int]) -> list[int]:
    return [permutation.index(dim) for dim in range(len(permutation))]


@meaning("linalg.index", attributes="dim", broadcasts=True)
def index(op: Node) -> Array:
    if not op.evaluator.loops:
        raise Unknown("it can't be run without the op around it")
    return op.evaluator.loops[-1][op.integer("dim")]


@meaning("linalg.softmax", attributes="dimension")
def softmax(op: Node, source: Operand, output: Operand) -> Array | None:
    if source.shape != output.shape:
        raise Undefined("the input and the output differ in shape")
    axis, result = op.integer("dimension"), source.read()

    def along_axis(name: str, array: Array) -> Array:
        return reduce(arith.BINARY[name], op.evaluator.progress.checking(array.slices(axis)))

    if result.data.size:
        powers = computed("exp", arith.BINARY["subf"](result, along_axis("maxnumf", result)))
        result = arith.BINARY["divf"](powers, along_axis("addf", powers))
    return _into(output, result)


# Packing. Before MLIR 21 these ops were in the `tensor` dialect.


@meaning("linalg.pack", "tensor.pack", attributes=_PACKING)
def pack(op: Node, *operands: Operand) -> Array | None:
    (source,), (packed,), padding, tiles = op.segments(operands)
    source = source.read()
    padded, split, axes = _tiling(op, source.shape, packed.shape, tiles)
    if padded != source.shape:
        if not padding:
            raise Undefined("a tile is incomplete, and there is no padding value")
        source = padding[0].broadcast(padded).updated(tuple(map(slice, source.shape)), source)
    return _into(packed, source.reshaped(split).transposed(axes))


@meaning("linalg.unpack", "tensor.unpack", attributes=_PACKING)
def unpack(op: Node, packed: Operand, output: Operand, *tiles: Array) -> Array | None:
    padded, _, axes = _tiling(op, output.shape, packed.shape, tiles)
    whole = packed.read().transposed(_inverse(axes)).reshaped(padded)
    return _into(output, whole[tuple(map(slice, output.shape))])


def _into(output: Operand, contents: Array) -> Array | None:
    """On memrefs, the op writes its output and has no result."""
    if not isinstance(output, Buffer):
        return contents
    output.write(contents)
    return None


def _tiling(
    op: Node, plain: Sizes, packed: Sizes, dynamic: Sequence[Array]
) -> tuple[Sizes, Sizes, list[int]]:
    """The plain shape in whole tiles; that with the tiled dimensions split; and the order that packs it."""
    rank, positions = len(plain), op.integers("inner_dims_pos")
    tiles = op.mixed("static_inner_tiles", dynamic)
    if packed[rank:] != tiles or min(tiles, default=1) < 1:
        raise Undefined(f"a tensor of shape {list(packed)} doesn't have tiles of {list(tiles)}")
    outer = op.integers("outer_dims_perm", ()) or tuple(range(rank))
    parts = [[axis] for axis in _inverse(outer)]
    for axis, dim in enumerate(positions, rank):
        parts[dim].append(axis)
    padded = tuple(math.prod(packed[axis] for axis in part) for part in parts)
    for dim, part in enumerate(parts):
        # The ops of the `tensor` dialect allowed whole tiles of padding.
        spare = 1 if len(part) == 1 else packed[part[1]] if op.record.dialect == "linalg" else math.inf
        if not 0 <= padded[dim] - plain[dim] < spare:
            raise Undefined(f"the shape {list(packed)} isn't {list(plain)} in tiles of {list(tiles)}")
    split = [axis for part in parts for axis in part]
    return padded, tuple(packed[axis] for axis in split), _inverse(split)
