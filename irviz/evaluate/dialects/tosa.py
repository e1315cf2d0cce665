"""The `tosa` dialect's elementwise ops, reductions and control flow, after the TOSA specification 1.0.

Where the specification REQUIREs something of one element's value, such as that a sum fits, that element is
poison. An ERROR_IF, an index out of bounds and a division by zero are undefined behaviour.

MLIR 19 has attributes where later versions have operands, which are therefore optional here.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from irviz.evaluate import registry
from irviz.evaluate.dialects import arith
from irviz.evaluate.dialects.math import computed
from irviz.evaluate.errors import Undefined, Unknown
from irviz.evaluate.node import Node
from irviz.evaluate.values import Array, Data, chosen
from irviz.tensors.elements import Element, parse_element

I32 = parse_element("i32")
_COMPARISONS = {"equal": np.equal, "greater": np.greater, "greater_equal": np.greater_equal}


def meaning(
    *names: str, attributes: str = "", elementwise: bool = False
) -> Callable[[registry.F], registry.F]:
    """As `registry.meaning`. No operand may be empty, and those of an `elementwise` op must broadcast."""

    def register(function: registry.F) -> registry.F:
        def checked(op: Node, *operands: Array) -> Any:
            for type, operand in zip(op.operand_types, operands, strict=True):
                if 0 in operand.shape and type.text.startswith("tensor"):
                    raise Undefined("a tensor is empty")
            for sizes in (
                zip_longest(*(each.shape[::-1] for each in operands), fillvalue=1) if elementwise else ()
            ):
                require(len(set(sizes) - {1}) < 2, "the operands' shapes don't broadcast")
            return function(op, *operands)

        registry.meaning(*names, attributes=attributes)(checked)
        return function

    return register


def _tosa(names: Iterable[str]) -> list[str]:
    return [f"tosa.{name}" for name in names]


def _short(op: Node) -> str:
    return op.name.removeprefix("tosa.")


def require(condition: Any, reason: str) -> None:
    if not np.all(condition):
        raise Undefined(reason)


def exact(array: Array) -> Data:
    """Integers, in a dtype that has room for their sum."""
    return array.data.astype(np.int64 if array.element.bits < 63 else object)


def limits(element: Element) -> tuple[int, int]:
    low = 0 if element.kind in ("unsigned", "bool") else -(1 << element.bits - 1)
    return low, low + (1 << element.bits) - 1


def fitted(numbers: Any, element: Element, *poison: Any) -> Array:
    """Integers, which are poison where they don't fit."""
    low, high = limits(element)
    return Array.of(numbers, element, (numbers < low) | (numbers > high), *poison)


def clipped(numbers: Any, element: Element, *poison: Any) -> Array:
    return Array.of(np.clip(numbers, *limits(element)), element, *poison)


def plus(a: Array, b: Array) -> Array:
    if a.element.kind == "float":
        return arith.BINARY["addf"](a, b)
    return fitted(exact(a) + exact(b), a.element, a.poison, b.poison)


def minus(a: Array, b: Array) -> Array:
    if a.element.kind == "float":
        return arith.BINARY["subf"](a, b)
    return fitted(exact(a) - exact(b), a.element, a.poison, b.poison)


def extremum(op: Node, which: str, element: Element) -> Callable[[Array, Array], Array]:
    """`min` or `max`, with the op's `nan_mode`."""
    if element.kind == "float":
        return arith.BINARY[
            which + {"PROPAGATE": "imumf", "IGNORE": "numf"}[op.word("nan_mode", "PROPAGATE")]
        ]
    return arith.BINARY[which + ("ui" if element.kind == "unsigned" else "si")]


def zero_points(op: Node, operands: Sequence[Array]) -> list[int]:
    """Two of them, from operands or from `quantization_info`."""
    if not operands:
        stated = re.findall(r"= (-?\d+)", op.attributes.get("quantization_info", ""))
        return [int(number) for number in stated] or [0, 0]
    for operand in operands:
        is_i8 = operand.element.kind != "float" and operand.element.bits == 8
        require(is_i8 or operand.defined("a zero point") == 0, "only i8 may have a zero point")
    return [int(operand.defined("a zero point").item()) for operand in operands]


@meaning("tosa.const", "tosa.const_shape", attributes="value values")
def const(op: Node) -> Array:
    return op.constant("values" if "values" in op.attributes else "value", op.type.element)


# Two operands


_BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "add": plus,
    "sub": minus,
    "logical_left_shift": arith.BINARY["shli"],
    "logical_right_shift": arith.BINARY["shrui"],
    **{
        f"{kind}_{name}": arith.BINARY[f"{name}i"]
        for kind in ("bitwise", "logical")
        for name in ("and", "or", "xor")
    },
}


@meaning(*_tosa(_BINARY), elementwise=True)
def binary(op: Node, a: Array, b: Array) -> Array:
    return _BINARY[_short(op)](a, b)


@meaning("tosa.mul", attributes="shift", elementwise=True)
def mul(op: Node, a: Array, b: Array, shift: Array | None = None) -> Array:
    bits = op.integer("shift", 0) if shift is None else int(shift.defined("the shift").item())
    if bits == 0:
        return arith.times(a.as_element(op.type.element), b.as_element(op.type.element))
    require(a.element.kind != "float" and 0 < bits < 64, "the shift is out of range")
    # Shifting in two parts rounds without overflowing.
    return fitted((exact(a) * exact(b) >> bits - 1) + 1 >> 1, op.type.element, a.poison, b.poison)


@meaning("tosa.intdiv", "tosa.int_div", elementwise=True)
def intdiv(op: Node, a: Array, b: Array) -> Array:
    return arith.BINARY["divui" if a.element.kind == "unsigned" else "divsi"](a, b)


@meaning("tosa.pow", elementwise=True)
def pow_(op: Node, a: Array, b: Array) -> Array:
    x, y = a.data.astype(np.float64), b.data.astype(np.float64)
    is_defined = np.isfinite(x) & np.isfinite(y) & ((x > 0) | (x == 0) & (y > 0))
    return op.result(np.power(x, y), a.poison, b.poison, ~is_defined)


@meaning("tosa.maximum", "tosa.minimum", attributes="nan_mode", elementwise=True)
def maximum_or_minimum(op: Node, a: Array, b: Array) -> Array:
    return extremum(op, _short(op)[:3], a.element)(a, b)


@meaning("tosa.arithmetic_right_shift", attributes="round", elementwise=True)
def arithmetic_right_shift(op: Node, a: Array, b: Array) -> Array:
    shifted = arith.BINARY["shrsi"](a, b)
    if not op.flag("round"):
        return shifted
    last_lost = (b.signed() > 0) & (a.signed() >> np.clip(b.signed() - 1, 0, 63) & 1)
    return op.result(shifted.signed() + last_lost, shifted.poison)


@meaning(*_tosa(_COMPARISONS), elementwise=True)
def compare(op: Node, a: Array, b: Array) -> Array:
    return op.result(_COMPARISONS[_short(op)](a.data, b.data), a.poison, b.poison)


@meaning("tosa.select", elementwise=True)
def select(op: Node, condition: Array, if_true: Array, if_false: Array) -> Array:
    return chosen(condition, if_true, if_false)


@meaning("tosa.table")
def table(op: Node, source: Array, entries: Array) -> Array:
    require(entries.shape == ({8: 256, 16: 513}[source.element.bits],), "the table has the wrong size")
    if source.element.bits == 8:
        found = entries[source.signed() + 128]
        return op.result(found.data, found.poison, source.poison)
    index, fraction = np.divmod(source.signed() + 32768, 128)
    base = entries[index]
    slope = minus(entries[index + 1], base)
    return op.result(base.signed() * 128 + slope.signed() * fraction, slope.poison, source.poison)


# One operand


@meaning(*_tosa(["ceil", "cos", "erf", "exp", "floor", "log", "rsqrt", "sin", "tanh"]))
def math_function(op: Node, source: Array) -> Array:
    return computed(_short(op), source)


@meaning("tosa.clz")
def clz(op: Node, source: Array) -> Array:
    return op.result(sum(source.unsigned() >> bit == 0 for bit in range(source.element.bits)), source.poison)


@meaning("tosa.abs")
def abs_(op: Node, source: Array) -> Array:
    if source.element.kind == "float":
        return op.result(np.abs(source.data), source.poison)
    return fitted(np.abs(exact(source)), source.element, source.poison)


@meaning("tosa.negate", attributes="quantization_info")
def negate(op: Node, source: Array, *zeros: Array) -> Array:
    input_zero, output_zero = zero_points(op, zeros)
    if source.element.kind == "float":
        return op.result(-source.data, source.poison)
    # Narrow integers are negated as i32, and saturate.
    fit = clipped if source.element.bits < 32 else fitted
    return fit(input_zero - exact(source) + output_zero, source.element, source.poison)


@meaning("tosa.bitwise_not", "tosa.logical_not")
def not_(op: Node, source: Array) -> Array:
    return op.result(~source.data, source.poison)


@meaning("tosa.reciprocal")
def reciprocal(op: Node, source: Array) -> Array:
    return arith.BINARY["divf"](op.result(1), source)


@meaning("tosa.sigmoid")
def sigmoid(op: Node, source: Array) -> Array:
    return reciprocal(op, plus(computed("exp", negate(op, source)), op.result(1)))


@meaning("tosa.clamp", attributes="min_val max_val min_int max_int min_fp max_fp nan_mode")
def clamp(op: Node, source: Array) -> Array:
    element = source.element
    if "min_val" in op.attributes or element.kind == "float":
        suffix = "val" if "min_val" in op.attributes else "fp"
        low, high = (op.constant(f"{end}_{suffix}", element) for end in ("min", "max"))
    else:
        low, high = (clipped(np.array(op.integer(name), object), element) for name in ("min_int", "max_int"))
    require(low.data <= high.data, "the minimum is above the maximum")
    return extremum(op, "min", element)(extremum(op, "max", element)(source, low), high)


# Conversions


@meaning("tosa.cast", attributes="input_unsigned")
def cast(op: Node, source: Array) -> Array:
    old, new = source.element, op.type.element
    is_unsigned = op.flag("input_unsigned") or old.kind in ("unsigned", "bool")
    if new.kind == "bool":
        return op.result(source.data != 0, source.poison)
    if old.kind != "float" and new.kind == "float":
        return arith.cast("uitofp" if is_unsigned else "sitofp", source, new)
    if old.kind != "float":
        return op.result(source.unsigned() if is_unsigned else source.signed(), source.poison)
    if new.kind == "float":
        return source.as_element(new)
    rounded, (low, high) = np.rint(source.data.astype(np.float64)), limits(new)
    # An f64 can't hold the largest i64, but it can hold the number after.
    is_high = rounded >= float(high + 1)
    inside = op.result(np.where(is_high | np.isnan(rounded), 0, np.maximum(rounded, float(low))))
    return op.result(np.where(is_high, op.result(high).data, inside.data), source.poison, np.isnan(rounded))


@registry.meaning("tosa.apply_scale", attributes="rounding_mode double_round", broadcasts=True)
def apply_scale(op: Node, value: Array, multiplier: Array, shift: Array) -> Array:
    """MLIR's own op. It serves `mul` too, so it has none of the specification's requirements."""
    numbers = scaled(value.signed(), multiplier.signed(), shift.unsigned(), _rounds_twice(op))
    return op.result(numbers, value.poison, multiplier.poison, shift.poison, shift.unsigned() > 63)


def scaled(value: Any, multiplier: Any, shift: Any, rounds_twice: bool = False) -> Any:
    shift = np.clip(shift, 0, 63)
    half = np.where(shift > 0, 1 << np.maximum(shift - 1, 0), 0)
    if rounds_twice:
        half = half + np.where(shift > 31, np.where(value >= 0, 1 << 30, -1 << 30), 0)
    return value * multiplier + half >> shift


def _rounds_twice(op: Node) -> bool:
    mode = op.word("rounding_mode", "SINGLE_ROUND")
    if mode not in ("SINGLE_ROUND", "DOUBLE_ROUND"):
        raise Unknown(f"the rounding mode {mode} isn't implemented")
    return mode == "DOUBLE_ROUND" or op.flag("double_round")


@meaning(
    "tosa.rescale",
    attributes="multiplier shift input_zp output_zp scale32 rounding_mode double_round per_channel "
    "input_unsigned output_unsigned",
)
def rescale(op: Node, source: Array, *operands: Array) -> Array:
    old, new = (
        _with_sign(op, "input_unsigned", source.element),
        _with_sign(op, "output_unsigned", op.type.element),
    )
    if operands:
        multiplier, shift = (each.defined("the scale").astype(np.int64) for each in operands[:2])
        input_zero, output_zero = _rescale_zero(operands[2], old), _rescale_zero(operands[3], new)
    else:
        multiplier, shift = np.array(op.integers("multiplier")), np.array(op.integers("shift"))
        input_zero, output_zero = op.integer("input_zp"), op.integer("output_zp")
    channels = source.shape[-1:] if op.flag("per_channel") else ()
    require(multiplier.size == shift.size == np.prod(channels), "there isn't one scale for each channel")
    multiplier, shift = multiplier.reshape(channels), shift.reshape(channels)
    value = source.as_element(old).data.astype(np.int64) - input_zero
    is_defined = (multiplier >= 0) & (shift >= 2) & (shift <= 62)
    if op.flag("scale32"):
        bound = 1 << np.clip(shift - 1, 0, 62)
        is_defined = is_defined & (-bound <= value) & (value < bound)
    result = fitted(scaled(value, multiplier, shift, _rounds_twice(op)), I32, source.poison, ~is_defined)
    result = plus(result, Array.of(output_zero, I32))
    return clipped(result.signed(), new, result.poison).as_element(op.type.element)


def _with_sign(op: Node, flag: str, element: Element) -> Element:
    return parse_element(f"ui{element.bits}") if op.flag(flag) else element


def _rescale_zero(operand: Array, element: Element) -> int:
    zero = int(operand.as_element(element).defined("a zero point").item())
    require(
        element.bits == 8 or zero in (0, 32768 * (element.name == "ui16")), "the zero point isn't allowed"
    )
    return zero


# Reductions


def folded(
    op: Node, combine: Callable[[Array, Array], Array], terms: Iterable[Array], start: Array | None = None
) -> Array:
    """Combine the terms in order, as the specification's loops do."""
    for term in terms:
        op.reserve(term.shape)
        start = term if start is None else combine(start, term)
    assert start is not None
    return start


@meaning(
    *_tosa(f"reduce_{kind}" for kind in ("sum", "prod", "product", "all", "any", "min", "max")),
    attributes="axis nan_mode",
)
def reduce(op: Node, source: Array) -> Array:
    kind, rows = op.name.rpartition("_")[2], source.slices(op.integer("axis"))
    if kind == "sum":
        return folded(op, plus, rows, op.result(0))
    if kind in ("min", "max"):
        return folded(op, extremum(op, kind, source.element), rows)
    return folded(op, {"all": arith.BINARY["andi"], "any": arith.BINARY["ori"]}.get(kind, arith.times), rows)


@meaning("tosa.argmax", "tosa.argmin", attributes="axis nan_mode")
def argmax(op: Node, source: Array) -> Array:
    """The first of equal elements. MLIR 19 has no `nan_mode`, and passes over NaNs."""
    axis, is_max = op.integer("axis"), op.name == "tosa.argmax"
    data = source.data.astype(np.float64) if source.element.kind == "float" else source.data
    if op.word("nan_mode", "IGNORE") == "IGNORE":
        index = (data == (np.fmax if is_max else np.fmin).reduce(data, axis, keepdims=True)).argmax(axis)
    else:
        index = data.argmax(axis) if is_max else data.argmin(axis)
    return fitted(index, op.type.element, source.mask.any(axis))


# Control flow


@meaning("tosa.cond_if")
def cond_if(op: Node, condition: Array, *inputs: Array) -> Sequence[Array]:
    region = 0 if condition.defined("the condition").item() else 1
    takes_inputs = op.evaluator.module.block(op.record.regions[region][0]).arguments
    return op.call(region, inputs if takes_inputs else ())


@meaning("tosa.while_loop")
def while_loop(op: Node, *inputs: Array) -> Sequence[Array]:
    values: Sequence[Array] = inputs
    while op.call(0, values)[0].defined("the condition").item():
        values = op.call(1, values)
    return values
