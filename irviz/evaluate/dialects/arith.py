"""The `arith` dialect. Other dialects use its operations through `BINARY`, `cast` and `identity`."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from irviz.evaluate.buffers import Value
from irviz.evaluate.errors import Undefined, Unknown
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import BOOL, Array, Data, Opaque, any_of, chosen, convert, parse_type, storage
from irviz.tensors.elements import Element

# Integers


def exact(*arrays: Array, signed: bool, shifting: bool = False) -> list[Any]:
    """Integers in a form in which the product of two, or with `shifting` a shift, can't overflow."""
    data = [array.signed() if signed else array.unsigned() for array in arrays]
    if not any(each.ndim for each in data):
        return [int(each) for each in data]
    small = arrays[0].element.bits < 32 or (
        not shifting and all(np.all((each > -(2**31)) & (each < 2**31)) for each in data)
    )
    return [each.astype(np.int64 if small else object) for each in data]


def _outside(numbers: Any, bits: int, signed: bool) -> Any:
    least = -(1 << bits - 1) if signed else 0
    return (numbers < least) | (numbers >= least + (1 << bits))


def _wrapping(function: Callable[[Any, Any], Any], a: Array, b: Array, flags: str = "") -> Array:
    poison = any_of(a.poison, b.poison)
    for flag in ("nsw", "nuw"):
        if flag in flags:
            whole = function(*exact(a, b, signed=flag == "nsw"))
            poison = any_of(poison, _outside(whole, a.element.bits, flag == "nsw"))
    is_native = 1 < a.element.bits <= 64
    data = function(a.data, b.data) if is_native else function(*exact(a, b, signed=True))
    return Array.of(data, a.element, poison)


def _truncated(a: Any, b: Any) -> Any:
    return a // b + ((a % b != 0) & ((a < 0) != (b < 0)))


def _remainder(a: Any, b: Any) -> Any:
    return a - _truncated(a, b) * b


def _ceiling(a: Any, b: Any) -> Any:
    return -(-a // b)


def _dividing(
    function: Callable[[Any, Any], Any], signed: bool, a: Array, b: Array, flags: str = ""
) -> Array:
    b.defined("the divisor")
    x, y = exact(a, b, signed=signed)
    if np.any(y == 0):
        raise Undefined("division by zero")
    if signed and np.any((y == -1) & any_of(x == -(1 << a.element.bits - 1), a.poison)):
        raise Undefined("signed division overflows")
    return Array.of(function(x, y), a.element, a.poison, x % y != 0 if "exact" in flags else None)


def _shifting(left: bool, signed: bool, a: Array, b: Array, flags: str = "") -> Array:
    bits = a.element.bits
    too_far = b.unsigned() >= bits
    amount = Array.of(np.where(too_far, np.zeros_like(b.data), b.data), b.element)
    x, y = exact(a, amount, signed=signed, shifting=left)
    poison = any_of(a.poison, b.poison, too_far, x >> y << y != x if "exact" in flags else None)
    for flag in ("nsw", "nuw"):
        if flag in flags:
            whole = operator.lshift(*exact(a, amount, signed=flag == "nsw", shifting=True))
            poison = any_of(poison, _outside(whole, bits, flag == "nsw"))
    return Array.of(x << y if left else x >> y, a.element, poison)


def _choosing(predicate: str, a: Array, b: Array, flags: str = "") -> Array:
    first = compare_integers(predicate, a, b)
    return Array.of(np.where(first.data, a.data, b.data), a.element, first.poison)


def compare_integers(predicate: str, a: Array, b: Array) -> Array:
    x, y = (a.unsigned(), b.unsigned()) if predicate[0] == "u" else (a.signed(), b.signed())
    return Array.of(getattr(operator, predicate[-2:])(x, y), BOOL, a.poison, b.poison)


# Floats


def floats(array: Array) -> Data:
    """In f32 at least. That has over twice the digits of narrower formats, so rounding twice is harmless."""
    return array.data if array.element.bits >= 32 else array.data.astype(np.float32)


def fast_math(flags: str, result: Array, *operands: Array) -> Array:
    """`nnan` and `ninf` make poison. The other flags only allow a compiler to round in another way."""
    tests = [
        test for flag, test in (("nnan", np.isnan), ("ninf", np.isinf)) if flag in flags or "fast" in flags
    ]
    if not tests:
        return result
    masks = [
        test(floats(each)) for each in (result, *operands) if each.element.kind == "float" for test in tests
    ]
    return Array.of(result.data, result.element, result.poison, *masks)


def _floating(function: Callable[[Data, Data], Any], a: Array, b: Array, flags: str = "") -> Array:
    return fast_math(flags, Array.of(function(floats(a), floats(b)), a.element, a.poison, b.poison), a, b)


def _extreme(function: Callable[[Data, Data], Data], negative: bool, a: Data, b: Data) -> Data:
    """Of two zeros, the negative one is the lesser."""
    return np.where(a == b, np.where(np.signbit(a) == negative, a, b), function(a, b))


BINARY: dict[str, Callable[..., Array]] = {
    "addi": partial(_wrapping, operator.add),
    "subi": partial(_wrapping, operator.sub),
    "muli": partial(_wrapping, operator.mul),
    "andi": partial(_wrapping, operator.and_),
    "ori": partial(_wrapping, operator.or_),
    "xori": partial(_wrapping, operator.xor),
    "divsi": partial(_dividing, _truncated, True),
    "divui": partial(_dividing, operator.floordiv, False),
    "ceildivsi": partial(_dividing, _ceiling, True),
    "ceildivui": partial(_dividing, _ceiling, False),
    "floordivsi": partial(_dividing, operator.floordiv, True),
    "remsi": partial(_dividing, _remainder, True),
    "remui": partial(_dividing, operator.mod, False),
    "shli": partial(_shifting, True, False),
    "shrsi": partial(_shifting, False, True),
    "shrui": partial(_shifting, False, False),
    "maxsi": partial(_choosing, "sgt"),
    "maxui": partial(_choosing, "ugt"),
    "minsi": partial(_choosing, "slt"),
    "minui": partial(_choosing, "ult"),
    "addf": partial(_floating, np.add),
    "subf": partial(_floating, np.subtract),
    "mulf": partial(_floating, np.multiply),
    "divf": partial(_floating, np.divide),
    "remf": partial(_floating, np.fmod),
    "maximumf": partial(_floating, partial(_extreme, np.maximum, False)),
    "minimumf": partial(_floating, partial(_extreme, np.minimum, True)),
    "maxnumf": partial(_floating, partial(_extreme, np.fmax, False)),
    "minnumf": partial(_floating, partial(_extreme, np.fmin, True)),
}
"""By the op's name: `BINARY["addi"](a, b)`, with the op's flags as a third argument, such as `"nsw"`."""


def times(a: Array, b: Array) -> Array:
    return BINARY["mulf" if a.element.kind == "float" else "muli"](a, b)


def _flags(op: Node) -> str:
    return op.word("overflowFlags", "") + op.word("fastmath", "") + "exact" * op.flag("isExact")


@meaning(*(f"arith.{name}" for name in BINARY), attributes="overflowFlags fastmath isExact", broadcasts=True)
def binary(op: Node, a: Array, b: Array) -> Array:
    return BINARY[op.name.removeprefix("arith.")](a, b, _flags(op))


def identity(name: str, element: Element) -> Array:
    """What a reduction by one of `BINARY` gives for no elements."""
    half = 1 << element.bits - 1
    numbers = {"muli": 1, "mulf": 1, "andi": -1, "minui": -1, "maxsi": -half, "minsi": half - 1}
    limits = {"maximumf": -np.inf, "minimumf": np.inf, "maxnumf": np.nan, "minnumf": np.nan}
    return Array.of((numbers | limits).get(name, 0), element)


@meaning("arith.constant", attributes="value", broadcasts=True, any_type=True)
def constant(op: Node) -> Array | Opaque:
    return Opaque(op.type.text, op.text("value")) if op.type.kind == "opaque" else op.constant("value")


@meaning("arith.negf", attributes="fastmath", broadcasts=True)
def negf(op: Node, a: Array) -> Array:
    return fast_math(_flags(op), op.result(-floats(a), a.poison))


_EXTENDED = {"addui": operator.add, "subui": operator.sub, "mulsi": operator.mul, "mului": operator.mul}


@meaning(*(f"arith.{name}_extended" for name in _EXTENDED), broadcasts=True)
def extended(op: Node, a: Array, b: Array) -> list[Array]:
    """The low bits, and those above them: a carry, a borrow or a product's high half."""
    name = op.name.removeprefix("arith.").removesuffix("_extended")
    whole = _EXTENDED[name](*exact(a, b, signed=name == "mulsi"))
    parts = enumerate((whole, whole >> a.element.bits))
    return [op.result(part, a.poison, b.poison, index=index) for index, part in parts]


@meaning("arith.cmpi", attributes="predicate", broadcasts=True)
def cmpi(op: Node, a: Array, b: Array) -> Array:
    predicates = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
    return compare_integers(predicates[op.integer("predicate")], a, b)


_FLOAT_PREDICATES = (
    *("", "=", ">", ">=", "<", "<=", "<>", "<=>"),
    *("?=", "?>", "?>=", "?<", "?<=", "?<>", "?", "?<=>"),
)
"""For each predicate, the relations in which it holds. `?` is unordered."""


@meaning("arith.cmpf", attributes="predicate fastmath", broadcasts=True)
def cmpf(op: Node, a: Array, b: Array) -> Array:
    x, y = floats(a), floats(b)
    relations = {"<": x < y, "=": x == y, ">": x > y, "?": np.isnan(x) | np.isnan(y)}
    holds = any_of(
        np.zeros_like(relations["="]), *map(relations.get, _FLOAT_PREDICATES[op.integer("predicate")])
    )
    return fast_math(_flags(op), op.result(holds, a.poison, b.poison), a, b)


@meaning("arith.select", broadcasts=True, any_type=True)
def select(op: Node, condition: Array, a: Value, b: Value) -> Value:
    if not (isinstance(a, Array) and isinstance(b, Array)):
        return a if int(condition) else b
    if op.type.kind != "scalar" and not condition.shape:
        whole = a if condition.data else b
        return op.result(whole.data, whole.poison, condition.poison)
    return chosen(condition, a, b)


# Casts

_SIGNED_CASTS = ("extsi", "sitofp", "index_cast")
_UNSIGNED_CASTS = ("extui", "uitofp", "index_castui", "trunci")


def cast(name: str, a: Array, element: Element) -> Array:
    """By the op's name: `cast("fptosi", a, element)`."""
    if name in ("fptosi", "fptoui"):
        whole, signed = np.trunc(a.data.astype(np.float64)), name == "fptosi"
        least = -(2.0 ** (element.bits - 1)) if signed else 0.0
        fits = (whole >= least) & (whole < least + 2.0**element.bits)
        whole = np.where(fits, whole, 0)
        if element.bits > 64:
            return Array.of(np.frompyfunc(int, 1, 1)(whole), element, a.poison, ~fits)
        return Array.of(whole.astype(np.int64 if signed else np.uint64), element, a.poison, ~fits)
    data = a.signed() if name in _SIGNED_CASTS else a.unsigned() if name in _UNSIGNED_CASTS else floats(a)
    return Array.of(data, element, a.poison)


@meaning(
    *(f"arith.{name}" for name in (*_SIGNED_CASTS, *_UNSIGNED_CASTS, "fptosi", "fptoui", "extf")),
    attributes="overflowFlags fastmath nonNeg",
    broadcasts=True,
)
def casting(op: Node, a: Array) -> Array:
    result, flags = cast(op.name.removeprefix("arith."), a, op.type.element), _flags(op)
    poison = any_of(
        result.poison,
        result.signed() != a.signed() if "nsw" in flags else None,
        result.unsigned() != a.unsigned() if "nuw" in flags else None,
        a.signed() < 0 if op.flag("nonNeg") else None,
    )
    return fast_math(flags, op.result(result.data, poison))


@meaning("arith.truncf", attributes="fastmath roundingmode", broadcasts=True)
def truncf(op: Node, a: Array) -> Array:
    result = cast("truncf", a, op.type.element)
    if mode := op.integer("roundingmode", 0):
        if op.type.element.bits < 16 or mode > 3:
            raise Unknown("this rounding mode isn't implemented")
        toward = (-np.inf, np.inf, 0.0)[mode - 1]
        x, near = a.data.astype(np.float64), result.data.astype(np.float64)
        overshot = (near > x, near < x, abs(near) > abs(x))[mode - 1]
        back = np.nextafter(result.data, convert(toward, result.element))
        result = op.result(np.where(overshot, back, result.data), a.poison)
    return fast_math(_flags(op), result, a)


@meaning("arith.bitcast", "tensor.bitcast", broadcasts=True)
def bitcast(op: Node, a: Array) -> Array:
    if not isinstance(a, Array):
        raise Unknown("a bitcast of a memref isn't implemented")
    # The types as written, since floats may be held wider.
    source, target = (parse_type(type.text).element for type in (op.operand_types[0], op.type))
    raw = f"u{storage(source).itemsize}"
    bits = convert(a.data, source).view(raw) if source.kind == "float" else a.unsigned()
    return op.result(bits.astype(raw).view(storage(target)) if target.kind == "float" else bits, a.poison)
