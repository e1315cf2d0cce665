"""The table of TOSA's old spellings. Each rule changes an op in place and says whether it did.

A rule that raises `NoUpgrade` leaves the whole op as it was written.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from irviz.tensors.layouts.broadcasts import TOSA_BROADCASTS
from irviz.text.floats import FLOATS
from irviz.upgrades.edits import NEWEST, Edit, NoUpgrade, OldText
from irviz.upgrades.numbers import converted_float, integer, integer_type, integers, limits
from irviz.upgrades.tosa_op import TosaOp, read_op

_RENAMED = {
    "tosa.div": "tosa.intdiv",
    "tosa.int_div": "tosa.intdiv",
    "tosa.reduce_prod": "tosa.reduce_product",
}
_ENUMS = {"nan_mode": "nan_mode", "rounding_mode": "rounding_mode", "mode": "resize_mode"}
_ARRAYS = ("pad", "out_pad", "stride", "dilation", "kernel")
# The attributes that custom syntax no longer takes in a dictionary.
_INHERENT = {*_ENUMS, *_ARRAYS, "axis", "values", "perms", "round", "inverse", "local_bound", "min_val"}
_INHERENT |= {"operator_name", "input_unsigned", "block_size"}
_CONVOLUTIONS = "conv2d conv3d depthwise_conv2d transpose_conv2d"
# The types that may now hold the sums of each type of input.
_ACCUMULATORS = {
    "i8": "i32", "i16": "i48", "f8E4M3FN": "f16", "f8E5M2": "f16",
    "f16": "f16 f32", "bf16": "f32", "f32": "f32",
}  # fmt: skip


class TosaRule(NamedTuple):
    ops: str
    """Names without `tosa.`, with spaces between; empty for every op."""
    apply: Callable[[TosaOp], bool]
    reason: str


def upgrade_tosa(source: OldText, name: str, start: int, end: int, version: int) -> Edit | None:
    if not (op := read_op(source, name, start, end)):
        return None
    reasons = []
    if op.clauses:
        if version == NEWEST:
            return None
        op.attributes |= {key: _clause_attribute(key, value) for key, value in op.clauses.items()}
        reasons.append("TOSA has no clauses such as `axis(0)` in that version, so generic form is used")
    reasons += [
        rule.reason.format(op=name, new=op.name)
        for rule in _TABLE
        if (not rule.ops or op.name.removeprefix("tosa.") in rule.ops.split()) and rule.apply(op)
    ]
    if not reasons and version == NEWEST and source.code[start] != '"' and _INHERENT & op.attributes.keys():
        reasons.append("TOSA's custom syntax has moved on, so generic form is used")
    return Edit(op.start, op.end, op.text(), reasons) if reasons else None


def _clause_attribute(name: str, value: str) -> str:
    if name in _ENUMS:
        return f"#tosa.{_ENUMS[name]}<{value}>"
    return _array("i32", integers(value)) if name == "perms" else value


def _array(element: str, numbers: list[int]) -> str:
    return f"array<{element}: {', '.join(map(str, numbers))}>" if numbers else f"array<{element}>"


def _rename(op: TosaOp) -> bool:
    old, op.name = op.name, _RENAMED.get(op.name, op.name)
    return old != op.name


def _values(op: TosaOp) -> bool:
    if "value" not in op.attributes or "values" in op.attributes:
        return False
    op.attributes["values"] = op.attributes.pop("value")
    return True


def _axis(op: TosaOp) -> bool:
    if "axis" not in op.attributes or op.get("axis").endswith("i32"):
        return False
    op.attributes["axis"] = f"{integer(op.get('axis'))} : i32"
    return "axis" not in op.clauses


def _lists(op: TosaOp) -> bool:
    lists = {name: _array("i64", integers(op.get(name))) for name in _ARRAYS if op.get(name).startswith("[")}
    op.attributes |= lists
    return bool(lists.keys() - op.clauses.keys())


def _modes(op: TosaOp) -> bool:
    modes = {name: found[1] for name in _ENUMS if (found := re.fullmatch(r'"?([A-Z_]+)"?', op.get(name)))}
    op.attributes |= {name: _clause_attribute(name, mode) for name, mode in modes.items()}
    return bool(modes)


def _shapes(names: tuple[str, ...], op: TosaOp) -> bool:
    if len(op.operands) != 1 or not all(name in op.attributes for name in names):
        return False
    op.operands += [op.add_shape(integers(op.take(name))) for name in names]
    return True


def _shift(op: TosaOp) -> bool:
    if len(op.operands) != 2:
        return False
    op.operands.append(op.add_vector("shift", [integer(op.take("shift", "0"))], "i8"))
    return True


def _zero_point(op: TosaOp, *names: str) -> int:
    """From the op's own attribute of such a name, else from its `quantization_info`, else 0."""
    if own := next((name for name in names if name in op.attributes), None):
        return integer(op.take(own))
    info = op.get("quantization_info")
    if found := re.search(rf"\b(?:{'|'.join(names)})\s*=\s*([^,>}}]+)", info):
        return integer(found[1].strip())
    if info:
        raise NoUpgrade(f"irviz can't find {names[0]} in its quantization_info")
    return 0


def _add_zero_point(op: TosaOp, number: int, element: str, unsigned: bool = False) -> tuple[str, str]:
    stored = integer_type(element)
    is_midpoint = op.name == "tosa.rescale" and unsigned and stored and (stored.bits, number) == (16, 1 << 15)
    if number and not (stored and stored.bits == 8) and not is_midpoint:
        raise NoUpgrade(f"its zero point is {number}, and for {element[:60]} it must now be 0")
    return op.add_vector("zero point", [number], stored.name if stored else element, unsigned)


def _zero_points(count: int, names: tuple[str, str], op: TosaOp) -> bool:
    """Add two zero points to an op that has only its `count` other operands."""
    if len(op.operands) != count:
        return False
    first, second = _zero_point(op, names[0], "input1_zp"), _zero_point(op, names[1])
    op.operands += [
        _add_zero_point(op, first, op.shape(0).element),
        _add_zero_point(op, second, op.shape(None if names[1] == "output_zp" else 1).element),
    ]
    op.attributes.pop("quantization_info", None)
    return True


def _out_shape(op: TosaOp) -> bool:
    if "out_shape" not in op.attributes:
        return False
    sizes, dims = integers(op.take("out_shape")), op.shape().dims
    if any(size >= 0 and (str(size),) != dims[dim : dim + 1] for dim, size in enumerate(sizes)):
        raise NoUpgrade("`out_shape` is gone, and its result's type doesn't say the same")
    return True


def _accumulator(op: TosaOp) -> bool:
    """Without `acc_type`, a convolution summed in its result's type, and a pool of integers in i32."""
    if "acc_type" in op.attributes:
        return False
    input, result = (
        stored.name if (stored := integer_type(shape.element)) else shape.element
        for shape in (op.shape(0), op.shape())
    )
    if op.name == "tosa.avg_pool2d" and integer_type(input):
        result = "i32"
    elif result not in _ACCUMULATORS.get(input.removeprefix("u"), "").split():
        raise NoUpgrade(f"it sums {input[:60]} in {result[:60]}, which is no longer allowed")
    op.attributes["acc_type"] = result
    return True


def _permutation(op: TosaOp) -> bool:
    if len(op.operands) != 2:
        return False
    op.attributes["perms"] = _array("i32", op.constant(1, "permutation"))
    op.operands.pop()
    return True


def _padding(op: TosaOp) -> bool:
    if len(op.operands) < 2:
        return False
    before, element = list(op.operands), op.shape(0).element
    if op.source.shape(op.operands[1][1]):
        op.operands[1] = op.add_shape(op.constant(1, "padding"))
    if len(op.operands) == 2:
        op.operands.append(op.add_vector("value to pad with", [_zero_point(op, "input_zp")], element))
    elif not op.shape(2).dims:
        type = f"tensor<1x{op.shape(2).element}>"
        op.operands[2] = op.add("tosa.reshape", {}, type, op.operands[2], op.add_shape([1]))
    op.attributes.pop("quantization_info", None)
    return op.operands != before


def _bounds(op: TosaOp) -> bool:
    if not {"min_int", "max_int", "min_fp", "max_fp"} <= op.attributes.keys():
        return False
    element = op.shape().element
    for side in ("min", "max"):
        whole, real = op.take(f"{side}_int"), op.take(f"{side}_fp")
        if stored := integer_type(element):
            # The old bounds were 64 bits wide whatever the element was.
            least, greatest = limits(stored)
            op.attributes[f"{side}_val"] = f"{max(least, min(greatest, integer(whole)))} : {stored.name}"
        elif element in FLOATS:
            op.attributes[f"{side}_val"] = converted_float(real, element)
        else:
            raise NoUpgrade(f"its bounds can't be written as {element[:60]}")
    return True


def _rescale(op: TosaOp) -> bool:
    if len(op.operands) != 1 or not {"multiplier", "shift"} <= op.attributes.keys():
        return False
    for side, shape in ("input", op.shape(0)), ("output", op.shape()):
        # The type used to say what only this attribute says now.
        stored = integer_type(shape.element)
        unsigned = bool(stored and stored.kind == "unsigned") or _flag(op, f"{side}_unsigned")
        op.attributes[f"{side}_unsigned"] = str(unsigned).lower()
        op.operands.append(_add_zero_point(op, _zero_point(op, f"{side}_zp"), shape.element, unsigned))
    width = "i32" if _flag(op, "scale32") else "i16"
    op.operands[1:1] = [
        op.add_vector("multiplier", integers(op.take("multiplier")), width),
        op.add_vector("shift", integers(op.take("shift")), "i8"),
    ]
    if "rounding_mode" not in op.attributes:
        rounding = "DOUBLE_ROUND" if _flag(op, "double_round") else "SINGLE_ROUND"
        op.attributes["rounding_mode"] = _clause_attribute("rounding_mode", rounding)
    op.attributes.pop("double_round", None)
    return True


def _flag(op: TosaOp, name: str) -> bool:
    flag = op.get(name, "false")
    return flag == "true" or (flag != "false" and integer(flag) != 0)


def _equal_ranks(op: TosaOp) -> bool:
    """Spell out the leading 1s that broadcasting used to assume."""
    shapes = [
        op.source.shape(type) for _, type in (op.operands[:2] if op.name == "tosa.mul" else op.operands)
    ]
    ranked = {index: shape for index, shape in enumerate(shapes) if shape and shape.dims != ("*",)}
    rank = max((len(shape.dims) for shape in ranked.values()), default=0)
    short = {index: shape for index, shape in ranked.items() if len(shape.dims) < rank}
    for index, shape in short.items():
        if shape.dims.count("?") > 1:
            raise NoUpgrade(
                "its operands must now have one rank, and tosa.reshape takes only one dynamic size"
            )
        dims = ("1",) * (rank - len(shape.dims)) + shape.dims
        sizes = op.add_shape([int(size) if size.isdigit() else -1 for size in dims])
        type = shape._replace(dims=dims).as_tensor
        op.operands[index] = op.add("tosa.reshape", {}, type, op.operands[index], sizes)
    return bool(short)


_ZERO_POINTS = "{op} now takes its zero points as operands"
_TABLE = [
    TosaRule("div int_div reduce_prod", _rename, "{op} is now {new}"),
    TosaRule("const const_shape", _values, "{op}'s `value` is now `values`"),
    TosaRule("", _axis, "TOSA's `axis` is now an i32"),
    TosaRule("", _lists, "TOSA's lists are now `array<i64>`"),
    TosaRule("", _modes, "TOSA's modes are now enums"),
    TosaRule("reshape", partial(_shapes, ("new_shape",)), "{op} now takes its shape as an operand"),
    TosaRule("tile", partial(_shapes, ("multiples",)), "{op} now takes its multiples as an operand"),
    TosaRule("slice", partial(_shapes, ("start", "size")), "{op} now takes its start and size as operands"),
    TosaRule(
        "resize", partial(_shapes, ("scale", "offset", "border")), "{op} now takes its geometry as operands"
    ),
    TosaRule("mul", _shift, "{op} now takes its shift as an operand"),
    TosaRule("negate avg_pool2d", partial(_zero_points, 1, ("input_zp", "output_zp")), _ZERO_POINTS),
    TosaRule("matmul", partial(_zero_points, 2, ("a_zp", "b_zp")), _ZERO_POINTS),
    TosaRule(_CONVOLUTIONS, partial(_zero_points, 3, ("input_zp", "weight_zp")), _ZERO_POINTS),
    TosaRule(
        f"{_CONVOLUTIONS} avg_pool2d", _accumulator, "{op} now states the type that it sums in, as `acc_type`"
    ),
    TosaRule("transpose_conv2d", _out_shape, "{op} now has its output's shape only in its type"),
    TosaRule("transpose", _permutation, "{op} now has its permutation as an attribute"),
    TosaRule("pad", _padding, "{op} now takes a shape and a one-element value to pad with"),
    TosaRule("clamp", _bounds, "{op} now has `min_val` and `max_val`"),
    TosaRule("rescale", _rescale, "{op} now takes its multiplier, shift and zero points as operands"),
    TosaRule(
        TOSA_BROADCASTS,
        _equal_ranks,
        "TOSA now needs operands of equal rank, so a tosa.reshape adds leading 1s",
    ),
]
