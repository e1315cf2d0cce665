"""The table of TOSA's old spellings. Each rule changes an op in place and says whether it did."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from irviz.text.upgrades.edits import Edit, Source, integers, shape_of, shaped
from irviz.text.upgrades.tosa_op import TosaOp, read_op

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
_BROADCASTING = """add sub mul pow intdiv maximum minimum equal greater greater_equal select
    bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor
    arithmetic_right_shift logical_left_shift logical_right_shift"""


class Rule(NamedTuple):
    ops: str
    """Names without `tosa.`, with spaces between; empty for every op."""
    apply: Callable[[TosaOp], bool]
    reason: str


def upgrade_tosa(source: Source, name: str, start: int, end: int) -> Edit | None:
    if not (op := read_op(source, name, start, end)):
        return None
    reasons = [
        rule.reason.format(op=name, new=op.name)
        for rule in _TABLE
        if (not rule.ops or op.name.removeprefix("tosa.") in rule.ops.split()) and rule.apply(op)
    ]
    if not reasons and source.code[start] != '"' and _INHERENT & op.attributes.keys():
        reasons.append("TOSA's custom syntax has moved on, so generic form is used")
    return Edit(op.start, op.end, op.text(), reasons) if reasons else None


def _element(type: str) -> str | None:
    shape = shape_of(type)
    return shape.element if shape else None


def _rename(op: TosaOp) -> bool:
    old, op.name = op.name, _RENAMED.get(op.name, op.name)
    return old != op.name


def _values(op: TosaOp) -> bool:
    if "value" not in op.attributes:
        return False
    op.attributes["values"] = op.attributes.pop("value")
    return True


def _respell(old: str, new: str, names: tuple[str, ...], op: TosaOp) -> bool:
    """Rewrite the values of these attributes where they match."""
    matches = {name: found for name in names if (found := re.fullmatch(old, op.attributes.get(name, "")))}
    for name, found in matches.items():
        op.attributes[name] = found.expand(new.format(enum=_ENUMS.get(name)))
    return bool(matches)


def _shapes(names: tuple[str, ...], op: TosaOp) -> bool:
    if len(op.operands) != 1 or not all(name in op.attributes for name in names):
        return False
    op.operands += [op.add_shape(integers(op.attributes.pop(name))) for name in names]
    return True


def _shift(op: TosaOp) -> bool:
    if len(op.operands) != 2:
        return False
    op.operands.append(op.add_vector(integers(op.attributes.pop("shift", "0")), "i8"))
    return True


def _zero_point(op: TosaOp, name: str) -> int:
    """From the op's own attribute of this name, else from its `quantization_info`, else 0."""
    found = re.search(rf"\b{name}\s*=\s*(-?\d{{1,18}})", op.attributes.get("quantization_info", ""))
    return (integers(op.attributes.pop(name, "")) or [int(found[1]) if found else 0])[0]


def _zero_points(count: int, names: tuple[str, str], op: TosaOp) -> bool:
    """Add two zero points to an op that has only its `count` other operands."""
    if len(op.operands) != count or "=" not in op.attributes.get("quantization_info", "="):
        return False  # An alias hides the numbers.
    first = _element(op.operands[0][1])
    second = _element(op.result_types if names[1] == "output_zp" else op.operands[1][1])
    if not first or not second:
        return False
    if "input1_zp" in op.attributes:
        names = ("input1_zp", "output_zp")
    op.operands += [
        op.add_vector([_zero_point(op, n)], e) for n, e in zip(names, (first, second), strict=True)
    ]
    op.attributes.pop("quantization_info", None)
    op.attributes.pop("out_shape", None)
    return True


def _accumulator(op: TosaOp) -> bool:
    element = _element(op.result_types)
    if "acc_type" in op.attributes or not element:
        return False
    op.attributes["acc_type"] = {"bf16": "f32", "i8": "i32", "i16": "i32"}.get(element, element)
    return True


def _permutation(op: TosaOp) -> bool:
    if len(op.operands) != 2 or not (perms := op.source.constant(op.operands[1][0], op.start)):
        return False
    op.attributes["perms"] = f"array<i32: {', '.join(map(str, perms))}>"
    op.operands.pop()
    return True


def _padding(op: TosaOp) -> bool:
    if len(op.operands) < 2 or not (element := _element(op.operands[0][1])):
        return False
    before = list(op.operands)
    if padding := op.source.constant(op.operands[1][0], op.start):
        op.operands[1] = op.add_shape(padding)
    if len(op.operands) == 2:
        op.operands.append(op.add_vector([_zero_point(op, "input_zp")], element))
        op.attributes.pop("quantization_info", None)
    elif op.operands[2][1] == f"tensor<{element}>":
        op.operands[2] = op.add("tosa.reshape", {}, f"tensor<1x{element}>", op.operands[2], op.add_shape([1]))
    return op.operands != before


def _bounds(op: TosaOp) -> bool:
    element = _element(op.result_types)
    if not element or not {"min_int", "max_int", "min_fp", "max_fp"} <= op.attributes.keys():
        return False
    width = re.fullmatch(r"i(\d\d?)", element)
    for side in ("min", "max"):
        whole, real = op.attributes.pop(f"{side}_int"), op.attributes.pop(f"{side}_fp")
        bound = real.partition(":")[0].strip()
        if width:
            # The old bounds were 64 bits wide whatever the element was.
            limit = 2 ** int(width[1]) // 2
            bound = str(max(-limit, min(limit - 1, (integers(whole) or [0])[0])))
        # A float in hexadecimal is a bit pattern of its own type, so it cannot take another.
        op.attributes[f"{side}_val"] = real if bound.startswith("0x") else f"{bound} : {element}"
    return True


def _rescale(op: TosaOp) -> bool:
    attributes = op.attributes
    if not {"multiplier", "shift"} <= attributes.keys() or not _zero_points(1, ("input_zp", "output_zp"), op):
        return False
    op.operands[1:1] = [
        op.add_vector(
            integers(attributes.pop("multiplier")), "i32" if attributes.get("scale32") == "true" else "i16"
        ),
        op.add_vector(integers(attributes.pop("shift")), "i8"),
    ]
    rounding = "DOUBLE_ROUND" if attributes.pop("double_round", "") == "true" else "SINGLE_ROUND"
    attributes["rounding_mode"] = f"#tosa.rounding_mode<{rounding}>"
    attributes.setdefault("input_unsigned", "false")
    attributes.setdefault("output_unsigned", "false")
    return True


def _equal_ranks(op: TosaOp) -> bool:
    """Spell out the leading 1s that broadcasting used to assume."""
    result, before = shape_of(op.result_types), list(op.operands)
    for index, operand in enumerate(before[:2] if op.name == "tosa.mul" else before):
        shape = shape_of(operand[1])
        if result and shape and len(shape.dims) < len(result.dims) and shape.dims.count("?") <= 1:
            dims = ["1"] * (len(result.dims) - len(shape.dims)) + shape.dims
            sizes = op.add_shape([-1 if size == "?" else int(size) for size in dims])
            op.operands[index] = op.add(
                "tosa.reshape", {}, shaped("tensor", dims, shape.element), operand, sizes
            )
    return op.operands != before


_ZERO_POINTS = "{op} now takes its zero points as operands"
_TABLE = [
    Rule("div int_div reduce_prod", _rename, "{op} is now {new}"),
    Rule("const const_shape", _values, "{op}'s `value` is now `values`"),
    Rule(
        "",
        partial(_respell, r"(-?\d+)(?:\s*:\s*i64)?", r"\1 : i32", ("axis",)),
        "TOSA's `axis` is now an i32",
    ),
    Rule("", partial(_respell, r"\[(.+)\]", r"array<i64: \1>", _ARRAYS), "TOSA's lists are now `array<i64>`"),
    Rule(
        "",
        partial(_respell, r'"?([A-Z_]+)"?', r"#tosa.{enum}<\1>", tuple(_ENUMS)),
        "TOSA's modes are now enums",
    ),
    Rule("reshape", partial(_shapes, ("new_shape",)), "{op} now takes its shape as an operand"),
    Rule("tile", partial(_shapes, ("multiples",)), "{op} now takes its multiples as an operand"),
    Rule("slice", partial(_shapes, ("start", "size")), "{op} now takes its start and size as operands"),
    Rule(
        "resize", partial(_shapes, ("scale", "offset", "border")), "{op} now takes its geometry as operands"
    ),
    Rule("mul", _shift, "{op} now takes its shift as an operand"),
    Rule("negate avg_pool2d", partial(_zero_points, 1, ("input_zp", "output_zp")), _ZERO_POINTS),
    Rule("matmul", partial(_zero_points, 2, ("a_zp", "b_zp")), _ZERO_POINTS),
    Rule(_CONVOLUTIONS, partial(_zero_points, 3, ("input_zp", "weight_zp")), _ZERO_POINTS),
    Rule(
        f"{_CONVOLUTIONS} avg_pool2d", _accumulator, "{op} now states its `acc_type`, taken from its result"
    ),
    Rule("transpose", _permutation, "{op} now has its permutation as an attribute"),
    Rule("pad", _padding, "{op} now takes a shape and a one-element value to pad with"),
    Rule("clamp", _bounds, "{op} now has `min_val` and `max_val`"),
    Rule("rescale", _rescale, "{op} now takes its multiplier, shift and zero points as operands"),
    Rule(
        _BROADCASTING,
        _equal_ranks,
        "TOSA now needs operands of equal rank, so a tosa.reshape adds leading 1s",
    ),
]
