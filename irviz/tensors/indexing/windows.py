"""Convolutions and pools: their strides, dilations and padding, and the indexing maps that those imply."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import integers, written
from irviz.tensors.shapes import parse_shape
from irviz.text.affine_maps import AffineMap

_LINALG = re.compile(
    r"linalg\.(?:(depthwise_)?conv_([123])d(?:_(n[a-z]+)_([a-z]{2,})(?:_q)?)?|pooling_(n[a-z]+)_\w+)"
)
_TOSA = {
    "tosa.conv2d": ("nhwc", "fhwc", "nhwf"),
    "tosa.conv3d": ("ndhwc", "fdhwc", "ndhwf"),
    "tosa.transpose_conv2d": ("nhwc", "fhwc", "nhwf"),
    "tosa.depthwise_conv2d": ("nhwc", "hwcm", "nhw*"),
    "tosa.max_pool2d": ("nhwc", "", "nhwc"),
    "tosa.avg_pool2d": ("nhwc", "", "nhwc"),
}
WINDOWED = traits.Trait(
    rf"^(?:{_LINALG.pattern}|{'|'.join(_TOSA)}|(?:stable|m)hlo\.(?:convolution|reduce_window)"
    r"|torch\.aten\.(?:convolution|conv[123]d|(?:max|avg)_pool[123]d(?:_with_indices)?)"
    r"|onnx\.(?:Conv|ConvTranspose|MaxPool|MaxPoolSingleOut|AveragePool))$"
)
_OFFSETS = dict(zip("dhwabe", "trsxyz", strict=True))
"""For each dimension that a window slides along, the loop over the window."""
_HLO_LAYOUTS = re.compile(r"\[([\w, ]*)\]\s*x\s*\[([\w, ]*)\]\s*->\s*\[([\w, ]*)\]")

Numbers = tuple[int, ...] | None
"""One for each sliding dimension. None where they are only known at run time."""


class Window(NamedTuple):
    layouts: tuple[str, str, str]
    """A letter for each dimension of the input, the filter and the result. `*` merges `c` and `m`."""
    sliding: str
    """The letters that the window slides along."""
    strides: Numbers
    dilations: Numbers
    padding: Numbers = ()
    """Before each sliding dimension."""
    size: Numbers = None
    """Of a window that has no filter to give it."""
    groups: int | None = 1
    is_transposed: bool = False
    input_dilations: Numbers = ()
    is_pool: bool = False


class WindowLoops(NamedTuple):
    letters: str
    parallel: int
    """How many of the letters; the others are reductions."""
    extents: dict[str, int | None]
    maps: tuple[AffineMap, ...]
    """Of the input, the filter if there is one, and the result."""


def window(module: Module, op: Op) -> Window | None:
    """None for any other op, and for one whose layout isn't stated."""
    if op.name not in WINDOWED:
        return None
    if op.dialect == "linalg":
        return _linalg(module, op)
    if op.dialect == "tosa":
        return _tosa(module, op)
    dims = _dims(module.operand_types(op)[0]) if op.operands else None
    if not dims:
        return None
    if op.name.endswith("reduce_window"):
        return _reduce_window(module, op, len(dims))
    if not 3 <= len(dims) <= 5:
        return None
    read = {"torch": _torch, "onnx": _onnx}.get(op.dialect, _hlo)
    return read(module, op, "dhw"[5 - len(dims) :])


def window_loops(found: Window, types: Sequence[str | None]) -> WindowLoops | None:
    """`types` are those of the input, the filter and the result. None if they don't fit the layouts."""
    settings = found.strides, found.dilations, found.padding, found.input_dilations
    if any(each is None or len(each) not in (0, len(found.sliding)) for each in settings) or not found.groups:
        return None
    offsets = [_OFFSETS[letter] for letter in found.sliding]
    source, filter, result = found.layouts
    filter = "".join(_OFFSETS[each] if each in found.sliding else each for each in filter)
    letters = result.replace("*", "cm")
    parallel = len(letters)
    letters += "".join(each for each in dict.fromkeys((*filter, *offsets)) if each not in letters)

    # Where the window slides, and which channels a group has, are expressions; the rest are bare loops.
    indices = [
        [f"{{{each}}}".replace("{*}", "{c} * {M} + {m}") for each in layout]
        for layout in (source, filter, result)
    ]
    slid = 2 if found.is_transposed else 0
    for axis, letter in enumerate(found.sliding):
        stride, dilation, before, spread = (
            each[axis] if each else default for each, default in zip(settings, (1, 1, 0, 1), strict=True)
        )
        index = f"{_times(letter, stride)} + {_times(offsets[axis], dilation)}"
        index += f" {'-' if before > 0 else '+'} {abs(before)}" * bool(before)
        indices[slid][found.layouts[slid].index(letter)] = (
            index if spread == 1 else f"({index}) floordiv {spread}"
        )
    grouped, by = ("f", "c") if found.is_transposed else ("c", "f")
    if found.groups > 1:
        indices[slid][found.layouts[slid].index(grouped)] = (
            f"({{{by}}} floordiv {{G}}) * {{S}} + {{{grouped}}}"
        )

    extents: dict[str, int | None] = dict.fromkeys(letters)
    extents.update(zip(offsets, found.size or (), strict=False))
    for operand, type in zip(indices, types, strict=True):
        if not operand or (dims := _dims(type)) is None:
            continue
        if len(dims) != len(operand):
            return None
        for index, size in zip(operand, dims, strict=True):
            if size is not None and (letter := index[1:-1]) in extents:
                if extents[letter] not in (None, size):
                    return None
                extents[letter] = size
    numbers = {"M": extents.get("m"), "S": extents.get(grouped), "G": (extents.get(by) or 0) // found.groups}
    if not all(numbers[each] for each in "M" * ("*" in result) + "SG" * (found.groups > 1)):
        return None
    names = {letter: f"d{number}" for number, letter in enumerate(letters)} | numbers
    maps = (AffineMap(len(letters), 0, tuple(i.format(**names) for i in each)) for each in indices if each)
    return WindowLoops(letters, parallel, extents, tuple(maps))


def window_notes(module: Module, op: Op, found: Window) -> list[str]:
    """`7×7 stride 2 dilation 1`, and then the padding and the groups, if there are any."""
    size: Sequence[int | None] = found.size or ()
    filter = found.layouts[1]
    if (
        len(op.operands) > 1
        and filter
        and len(dims := _dims(module.operand_types(op)[1]) or ()) == len(filter)
    ):
        size = [dims[filter.index(letter)] for letter in found.sliding]
    first = "×".join("?" if each is None else str(each) for each in size)
    first += f" stride {_numbers_text(found.strides)} dilation {_numbers_text(found.dilations)}"
    rest = [
        "transposed" * found.is_transposed,
        f"pad {_numbers_text(found.padding)}" * (found.padding is None or any(found.padding)),
        f"groups {found.groups or '?'}" * (found.groups != 1),
        f"input dilation {_numbers_text(found.input_dilations)}"
        * (_numbers_text(found.input_dilations) != "1"),
    ]
    return [first.strip(), " ".join(each for each in rest if each)]


def _numbers_text(numbers: Numbers) -> str:
    if numbers is None:
        return "?"
    return ",".join(map(str, numbers)) if len(set(numbers)) > 1 else str(numbers[0] if numbers else 1)


def _times(letter: str, factor: int) -> str:
    return f"{{{letter}}}" if factor == 1 else f"{{{letter}}} * {factor}"


def _dims(type: str | None) -> tuple[int | None, ...] | None:
    shape = parse_shape(type)
    return shape.dims if shape else None


def _setting(module: Module, op: Op, count: int, *names: str, operand: int | None = None) -> Numbers:
    """Empty if the op leaves it out. One number stands for all `count`."""
    numbers = integers(module, op, *names, operand=operand)
    if numbers is None and (operand is None or operand >= len(op.operands)):
        return None if op.attribute(*names) else ()
    return numbers * count if numbers and len(numbers) == 1 else numbers


def _every_other(numbers: Numbers) -> Numbers:
    return numbers and numbers[::2]


def _single(numbers: Numbers) -> int | None:
    return None if numbers is None else max(numbers[0], 0) if numbers else 1


@lru_cache(maxsize=256)
def _linalg_layouts(name: str) -> tuple[tuple[str, str, str], str] | None:
    """They are spelled in the op's name: `conv_2d_nhwc_hwcf`."""
    match = _LINALG.fullmatch(name)
    depthwise, rank, source, filter, pooled = match.groups() if match else ("",) * 5
    source = source or pooled or "dhw"[-int(rank) :]
    sliding = "".join(letter for letter in source if letter in "dhw")
    filter = filter or sliding
    if not set(sliding) <= set(filter) or not set(source + filter) <= set("ndhwcfgm"):
        return None
    result = source + "m" * ("m" in filter) if depthwise or pooled else source.replace("c", "f")
    return (source, filter, result), sliding


def _linalg(module: Module, op: Op) -> Window | None:
    if not (named := _linalg_layouts(op.name)):
        return None
    strides, dilations = (_setting(module, op, len(named[1]), name) for name in ("strides", "dilations"))
    return Window(*named, strides, dilations, is_pool="pooling" in op.name)


def _tosa(module: Module, op: Op) -> Window:
    layouts = _TOSA[op.name]
    sliding, is_transposed, is_pool = layouts[0][1:-1], "transpose" in op.name, "pool" in op.name
    strides, dilations, size, padding = (
        _setting(module, op, 1, name)
        for name in ("stride", "dilation", "kernel", "out_pad" if is_transposed else "pad")
    )
    padding = _every_other(padding)
    if is_transposed and padding:
        padding = tuple(-each for each in padding)  # it adds to the result, where other dialects crop that
    return Window(
        layouts, sliding, strides, dilations, padding, size, is_transposed=is_transposed, is_pool=is_pool
    )


def _channels_first(sliding: str, is_pool: bool, is_transposed: bool) -> tuple[str, str, str]:
    if is_pool:
        return "nc" + sliding, "", "nc" + sliding
    return "nc" + sliding, ("cf" if is_transposed else "fc") + sliding, "nf" + sliding


def _torch(module: Module, op: Op, sliding: str) -> Window | None:
    def operand(number: int) -> Numbers:
        return _setting(module, op, len(sliding), operand=number)

    if (rank := re.search(r"(\d)d", op.name)) and int(rank[1]) != len(sliding):
        return None  # it has no batch dimension
    if "pool" in op.name:
        size, strides = operand(1), operand(2)
        dilations = operand(4) if "max" in op.name else ()
        layouts = _channels_first(sliding, True, False)
        return Window(
            layouts, sliding, size if strides == () else strides, dilations, operand(3), size, is_pool=True
        )
    is_general = op.name.endswith("convolution")
    flag = module.defining_op(op.operands[6]) if is_general and len(op.operands) > 6 else None
    if is_general and not (flag and flag.name == "torch.constant.bool"):
        return None
    is_transposed = flag is not None and "true" in (flag.attribute("value") or written(module, flag).split())
    layouts, groups = _channels_first(sliding, False, is_transposed), _single(operand(8 if is_general else 6))
    return Window(layouts, sliding, operand(3), operand(5), operand(4), None, groups, is_transposed)


def _onnx(module: Module, op: Op, sliding: str) -> Window:
    strides, dilations, padding, size, groups = (
        _setting(module, op, 1, name) for name in ("strides", "dilations", "pads", "kernel_shape", "group")
    )
    padding = None if "SAME" in (op.attribute("auto_pad") or "") else padding and padding[: len(sliding)]
    is_pool, is_transposed = "Pool" in op.name, "Transpose" in op.name
    layouts = _channels_first(sliding, is_pool, is_transposed)
    return Window(
        layouts, sliding, strides, dilations, padding, size, _single(groups), is_transposed, (), is_pool
    )


def _hlo(module: Module, op: Op, sliding: str) -> Window | None:
    stated = _HLO_LAYOUTS.search(op.attribute("dimension_numbers") or written(module, op))
    if not stated or _single(_setting(module, op, 1, "batch_group_count")) != 1:
        return None
    roles = {"b": "n", "i": "c", "o": "f"} | {str(axis): letter for axis, letter in enumerate(sliding)}
    source, filter, result = (
        "".join((roles | {"f": feature}).get(each.strip(), "?") for each in listed.split(","))
        for listed, feature in zip(stated.groups(), "c?f", strict=True)
    )
    if list(map(sorted, (source, filter, result))) != [sorted(each + sliding) for each in ("nc", "cf", "nf")]:
        return None
    count = len(sliding)
    return Window(
        (source, filter, result),
        sliding,
        _setting(module, op, count, "window_strides", "stride"),
        _setting(module, op, count, "rhs_dilation", "rhs_dilate"),
        _every_other(_setting(module, op, 2 * count, "padding", "pad")),
        groups=_single(_setting(module, op, 1, "feature_group_count")),
        input_dilations=_setting(module, op, count, "lhs_dilation", "lhs_dilate"),
    )


def _reduce_window(module: Module, op: Op, rank: int) -> Window | None:
    """It has a setting for every dimension. Those that it leaves alone don't count as sliding."""
    size, strides, dilations, spread = (
        _setting(module, op, rank, name)
        for name in ("window_dimensions", "window_strides", "window_dilations", "base_dilations")
    )
    padding = _every_other(_setting(module, op, 2 * rank, "padding"))
    settings = [size, strides, dilations, padding, spread]
    if not size or rank > len(_OFFSETS) or any(each and len(each) != rank for each in settings):
        return None
    moving = [
        dim
        for dim in range(rank)
        if any(each and each[dim] != idle for each, idle in zip(settings, (1, 1, 1, 0, 1), strict=True))
    ]
    sliding = "".join(_OFFSETS)[max(0, 3 - len(moving)) :][: len(moving)]
    slides, stays = iter(sliding), iter("ncijkl")
    layout = "".join(next(slides if dim in moving else stays) for dim in range(rank))
    size, strides, dilations, padding, spread = (each and tuple(each[d] for d in moving) for each in settings)
    return Window((layout, "", layout), sliding, strides, dilations, padding, size, 1, False, spread, True)
