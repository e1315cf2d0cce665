"""The `tosa` dialect's matrix products, convolutions, pools, Fourier transforms and `resize`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from irviz.evaluate.dialects import arith
from irviz.evaluate.dialects.arith import times
from irviz.evaluate.dialects.math import computed
from irviz.evaluate.dialects.tosa import (
    clipped,
    extremum,
    folded,
    meaning,
    minus,
    plus,
    require,
    scaled,
    zero_points,
)
from irviz.evaluate.dialects.tosa_layout import padded, setting
from irviz.evaluate.node import Node
from irviz.evaluate.values import Array, Sizes, convert, parse_type
from irviz.tensors.elements import Element

# `local_bound` only says how much rounding is allowed.
_CONVOLUTION = "stride acc_type local_bound quantization_info"


def _accumulator(op: Node) -> Element:
    return parse_type(op.attributes.get("acc_type", op.type.text), op.evaluator.wide).element


def _centred(op: Node, operands: Sequence[Array], zeros: Sequence[Array]) -> list[Array]:
    """In the accumulator's type, less their zero points."""
    element = _accumulator(op)
    pairs = zip(operands, zero_points(op, zeros), strict=False)
    return [minus(operand.as_element(element), Array.of(zero, element)) for operand, zero in pairs]


def _sum(op: Node, terms: Iterable[Array]) -> Array:
    return folded(op, plus, terms, Array.of(0, _accumulator(op)))


def _products(op: Node, rows: Array, columns: Array) -> Iterator[Array]:
    """The terms of `rows[..., :] @ columns[..., :, :]`."""
    require(rows.shape[-1] == columns.shape[-2], "the sizes that are summed over differ")
    op.reserve(rows.shape[:-1] + columns.shape[-1:])
    for index in range(rows.shape[-1]):
        yield times(rows[..., index, None], columns[..., index, None, :])


def _with_bias(op: Node, total: Array, bias: Array) -> Array:
    require(bias.shape in ((1,), total.shape[-1:]), "there isn't a bias for each channel")
    return plus(total.as_element(op.type.element), bias.as_element(op.type.element))


@meaning("tosa.matmul", "tosa.matmul_t", attributes="quantization_info")
def matmul(op: Node, a: Array, b: Array, *zeros: Array) -> Array:
    if op.name == "tosa.matmul_t":
        b = b.rearranged(lambda data: data.swapaxes(-1, -2))
    # A batch is broadcast only if its type says that it is 1.
    broadcasts = any(1 in (type.dims or ())[:-2] for type in op.operand_types[:2])
    require(broadcasts or a.shape[:-2] == b.shape[:-2], "the operands' batches differ")
    return _sum(op, _products(op, *_centred(op, (a, b), zeros)))


@meaning("tosa.fully_connected", attributes="quantization_info")
def fully_connected(op: Node, source: Array, weight: Array, bias: Array) -> Array:
    source, weight = _centred(op, (source, weight), ())
    return _with_bias(op, _sum(op, _products(op, source, weight.rearranged(np.transpose))), bias)


# Sliding windows. An input's dimensions are the batch, those along which the window slides, and the channels.


def _windows(source: Array, kernel: Sizes, strides: Sizes, dilations: Sizes) -> Iterator[tuple[Sizes, Array]]:
    """For each point of the kernel, the element that it meets for each output."""
    require(min(*kernel, *strides, *dilations) > 0, "a kernel's size, a stride or a dilation isn't positive")
    spans = [
        size - (points - 1) * dilation
        for size, points, dilation in zip(source.shape[1:-1], kernel, dilations, strict=True)
    ]
    require(min(spans) > 0, "the kernel is larger than the input")
    for point in np.ndindex(*kernel):
        dims = zip(point, dilations, spans, strides, strict=True)
        met = (slice(at * dilation, at * dilation + span, stride) for at, dilation, span, stride in dims)
        yield point, source[:, *met]


def _zero_padded(op: Node, source: Array, widths: Sequence[int]) -> Array:
    return padded(op, source, (0, 0, *widths, 0, 0), Array.of(0, source.element))


def _convolved(op: Node, source: Array, weight: Array, strides: Sizes, dilations: Sizes) -> Array:
    windows = _windows(source, weight.shape[1:-1], strides, dilations)
    kernel = weight.rearranged(lambda data: np.moveaxis(data, 0, -1))
    return _sum(op, (term for point, met in windows for term in _products(op, met, kernel[point])))


@meaning("tosa.conv2d", "tosa.conv3d", attributes=f"{_CONVOLUTION} pad dilation")
def conv(op: Node, source: Array, weight: Array, bias: Array, *zeros: Array) -> Array:
    source, weight = _centred(op, (source, weight), zeros)
    source = _zero_padded(op, source, op.integers("pad"))
    return _with_bias(
        op, _convolved(op, source, weight, op.integers("stride"), op.integers("dilation")), bias
    )


@meaning("tosa.depthwise_conv2d", attributes=f"{_CONVOLUTION} pad dilation")
def depthwise_conv2d(op: Node, source: Array, weight: Array, bias: Array, *zeros: Array) -> Array:
    require(source.shape[3] == weight.shape[2], "the operands' channels differ")
    source, weight = _centred(op, (source, weight), zeros)
    source = _zero_padded(op, source, op.integers("pad"))
    op.reserve(source.shape + weight.shape[3:])
    windows = _windows(source, weight.shape[:2], op.integers("stride"), op.integers("dilation"))
    total = _sum(op, (times(met[..., None], weight[point]) for point, met in windows))
    return _with_bias(op, total.rearranged(lambda data: data.reshape(*data.shape[:3], -1)), bias)


# MLIR 19's `out_shape` repeats the result's type.
@meaning("tosa.transpose_conv2d", attributes=f"{_CONVOLUTION} out_pad out_shape")
def transpose_conv2d(op: Node, source: Array, weight: Array, bias: Array, *zeros: Array) -> Array:
    """A convolution by the mirrored kernel, of the input with zeros between its elements."""
    source, weight = _centred(op, (source, weight), zeros)
    (batch, height, width, channels), (down, across) = source.shape, op.integers("stride")
    require(min(down, across) > 0, "a stride isn't positive")
    shape = batch, (height - 1) * down + 1, (width - 1) * across + 1, channels
    op.reserve(shape)
    spread = Array.of(np.zeros(shape, np.int8), source.element).updated(np.s_[:, ::down, ::across], source)
    widths = [pad + weight.shape[1 + index // 2] - 1 for index, pad in enumerate(op.integers("out_pad"))]
    total = _convolved(op, _zero_padded(op, spread, widths), weight[:, ::-1, ::-1], (1, 1), (1, 1))
    return _with_bias(op, total, bias)


def _pooled(op: Node, source: Array) -> Iterator[Array]:
    kernel = op.integers("kernel")
    require(np.array(op.integers("pad")) < np.repeat(kernel, 2), "a padding is as large as the kernel")
    return (met for _, met in _windows(source, kernel, op.integers("stride"), (1, 1)))


@meaning("tosa.max_pool2d", attributes="kernel stride pad nan_mode")
def max_pool2d(op: Node, source: Array) -> Array:
    top, bottom, left, right = op.integers("pad")
    require(min(top, bottom, left, right) >= 0, "a padding is negative")
    op.reserve(np.add(source.shape, (0, top + bottom, left + right, 0)).tolist())
    # A window that has padding also has the edge, so repeating the edge changes no maximum.
    source = source.rearranged(
        lambda data: np.pad(data, ((0, 0), (top, bottom), (left, right), (0, 0)), "edge")
    )
    return folded(op, extremum(op, "max", source.element), _pooled(op, source))


@meaning("tosa.avg_pool2d", attributes="kernel stride pad acc_type quantization_info")
def avg_pool2d(op: Node, source: Array, *zeros: Array) -> Array:
    """The padding doesn't count."""
    (source,) = _centred(op, (source,), zeros)
    total = _sum(op, _pooled(op, _zero_padded(op, source, op.integers("pad"))))
    ones = Array.of(np.ones((1, *source.shape[1:3], 1), np.int64), parse_type("i64").element)
    count = sum(met.data for met in _pooled(op, _zero_padded(op, ones, op.integers("pad"))))
    if total.element.kind == "float":
        return arith.BINARY["divf"](total, Array.of(count, total.element)).as_element(op.type.element)
    bits = np.frexp(count - 1)[1].astype(np.int64)
    mean = scaled(total.signed(), ((1 << 30) + 1 << bits) // count, 30 + bits)
    return clipped(mean + zero_points(op, zeros)[1], op.type.element, total.poison)


# Fourier transforms


def _waves(op: Node, source: Array, width: int) -> Iterator[tuple[Sizes, Array, Array]]:
    """For each point of the input, the cosine and the sine of its angle for each output."""
    sizes, element = source.shape[1:], source.element
    require(all(size.bit_count() == 1 for size in sizes), "a size isn't a power of two")
    # Pi has the written type's precision even in an f64 run, as any constant in the IR has.
    turn = Array.of(
        convert(2 * math.pi * (-1 if op.flag("inverse") else 1), parse_type(op.type.text).element), element
    )
    outputs = np.indices((sizes[0], width), sparse=True)
    for point in np.ndindex(*sizes):
        op.reserve(source.shape)
        down, across = (
            at * output % size / size for at, output, size in zip(point, outputs, sizes, strict=True)
        )
        angle = times(turn, plus(Array.of(down, element), Array.of(across, element)))
        yield point, computed("cos", angle), computed("sin", angle)


@meaning("tosa.fft2d", attributes="inverse local_bound")
def fft2d(op: Node, real: Array, imaginary: Array) -> tuple[Array, Array]:
    require(real.shape == imaginary.shape, "the operands' sizes differ")
    reals = imaginaries = op.result(0)
    for point, cos, sin in _waves(op, real, real.shape[2]):
        a, b = real[:, *point, None, None], imaginary[:, *point, None, None]
        reals = plus(reals, plus(times(a, cos), times(b, sin)))
        imaginaries = plus(imaginaries, minus(times(b, cos), times(a, sin)))
    return reals, imaginaries


@meaning("tosa.rfft2d", attributes="local_bound")
def rfft2d(op: Node, real: Array) -> tuple[Array, Array]:
    reals = imaginaries = op.result(0)
    for point, cos, sin in _waves(op, real, real.shape[2] // 2 + 1):
        a = real[:, *point, None, None]
        reals = plus(reals, times(a, cos))
        imaginaries = minus(imaginaries, times(a, sin))
    return reals, imaginaries


@meaning("tosa.resize", attributes="scale offset border mode")
def resize(op: Node, source: Array, *operands: Array) -> Array:
    given = operands or (None,) * 3
    scale, offset, border = map(setting, [op] * 3, ("scale", "offset", "border"), given)
    require(min(scale) > 0, "a scale isn't positive")
    dims = list(zip(source.shape[1:3], scale[0::2], scale[1::2], offset, border, strict=True))
    sizes = [((size - 1) * unit - start + end) // step + 1 for size, unit, step, start, end in dims]
    require(min(sizes) > 0, "the result is empty")
    op.reserve((source.shape[0], *sizes, source.shape[3]))
    # For the rows and then the columns: the two neighbours of each output, each with its weight.
    neighbours, nearest = [], []
    for (size, unit, step, start, _), outputs in zip(dims, np.indices(sizes, sparse=True), strict=True):
        below, rest = np.divmod(outputs * step + start, unit)
        first, second = np.clip(below, 0, size - 1), np.clip(below + 1, 0, size - 1)
        nearest.append(np.where(2 * rest >= unit, second, first))
        whole = unit if source.element.kind == "float" else 1
        weight = op.result(rest[..., None] / whole)
        neighbours.append([(first, minus(op.result(unit // whole), weight)), (second, weight)])
    if {"NEAREST_NEIGHBOR": True, "BILINEAR": False}[op.word("mode")]:
        return source[:, *nearest].as_element(op.type.element)
    source = source.as_element(op.type.element)
    terms = (times(times(source[:, y, x], down), across) for (y, down), (x, across) in product(*neighbours))
    return folded(op, plus, terms)
