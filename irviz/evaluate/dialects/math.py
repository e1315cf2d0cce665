"""The `math` dialect. Floats are computed in f64, and rounded once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from irviz.evaluate.dialects.arith import BINARY, fast_math
from irviz.evaluate.errors import Undefined
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array, Data, parse_type
from irviz.text.floats import FLOATS


def _each(function: Callable[..., Any], dtype: type = np.float64) -> Callable[..., Data]:
    """For what numpy lacks."""
    return lambda *data: np.asarray(np.frompyfunc(function, len(data), 1)(*data), dtype)


def _round(x: Data) -> Data:
    """Halves go away from zero."""
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)


_AS_NUMPY = """
    cbrt ceil copysign cos cosh exp exp2 expm1 floor isfinite isinf isnan log log10 log1p log2 sin sinh sqrt
    tan tanh trunc
"""
_FLOAT: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _AS_NUMPY.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")
    },
    "absf": np.abs,
    "erf": _each(math.erf),
    "erfc": _each(math.erfc),
    "powf": np.power,
    "round": _round,
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
"""By the op's name, on arrays of f64."""


def computed(function: str, source: Array) -> Array:
    return Array.of(_FLOAT[function](source.data.astype(np.float64)), source.element, source.poison)


def _apply(op: Node, function: Callable[..., Any], *operands: Array) -> Array:
    op.reserve(operands[0].shape)
    data = [
        (each.data if each.element.kind == "float" else each.signed()).astype(np.float64) for each in operands
    ]
    result = op.result(function(*data), *(each.poison for each in operands))
    return fast_math(op.word("fastmath", ""), result, *operands)


@meaning(*(f"math.{name}" for name in _FLOAT), attributes="fastmath", broadcasts=True)
def floating(op: Node, *operands: Array) -> Array:
    return _apply(op, _FLOAT[op.name.removeprefix("math.")], *operands)


@meaning("math.fpowi", attributes="fastmath", broadcasts=True)
def fpowi(op: Node, base: Array, exponent: Array) -> Array:
    """As an f64, a large exponent is always even."""
    is_odd = exponent.signed() % 2 == 1
    return _apply(op, lambda x, n: np.copysign(np.power(x, n), np.where(is_odd, x, 1)), base, exponent)


@meaning("math.sincos", attributes="fastmath", broadcasts=True)
def sincos(op: Node, x: Array) -> list[Array]:
    return [_apply(op, np.sin, x), _apply(op, np.cos, x)]


@meaning("math.isnormal", attributes="fastmath", broadcasts=True)
def isnormal(op: Node, x: Array) -> Array:
    least = 2.0 ** (1 - FLOATS[parse_type(op.operand_types[0].text).element.name].bias)
    return _apply(op, lambda data: np.isfinite(data) & (abs(data) >= least), x)


@meaning("math.clampf", attributes="fastmath", broadcasts=True)
def clampf(op: Node, x: Array, least: Array, most: Array) -> Array:
    result = _apply(op, lambda data, low, high: np.maximum(np.minimum(data, high), low), x, least, most)
    return op.result(result.data, result.poison, least.data > most.data)


@meaning("math.fma", attributes="fastmath", broadcasts=True)
def fma(op: Node, a: Array, b: Array, c: Array) -> Array:
    return _apply(op, _each(_fused) if a.element.bits == 64 else _fused_narrow, a, b, c)


def _fused(a: float, b: float, c: float) -> float:
    if not (a and b and math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (p, q), (r, s), (t, u) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    numerator = p * r * u + t * q * s
    try:
        return numerator / (q * s * u)
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _fused_narrow(a: Data, b: Data, c: Data) -> Data:
    """The product is exact in f64. An inexact sum is made odd, so that rounding it again is harmless."""
    product = a * b
    total = np.asarray(product + c)
    part = total - product
    error = (product - (total - part)) + (c - part)
    adjust = np.isfinite(total) & (error != 0) & (total.view(np.int64) & 1 == 0)
    return np.where(adjust, np.nextafter(total, np.copysign(np.inf, error)), total)


@meaning("math.absi", broadcasts=True)
def absi(op: Node, x: Array) -> Array:
    return BINARY["maxsi"](x, BINARY["subi"](op.result(0), x))


_COUNTS: dict[str, Callable[[int, int], int]] = {
    "math.ctlz": lambda number, bits: bits - number.bit_length(),
    "math.cttz": lambda number, bits: (number & -number).bit_length() - 1 if number else bits,
    "math.ctpop": lambda number, bits: number.bit_count(),
}


@meaning(*_COUNTS, broadcasts=True)
def count_bits(op: Node, x: Array) -> Array:
    return op.result(_each(_COUNTS[op.name], np.int64)(x.unsigned(), x.element.bits), x.poison)


@meaning("math.ipowi", broadcasts=True)
def ipowi(op: Node, base: Array, exponent: Array) -> Array:
    def power(x: int, n: int) -> int:
        if n < 0 and x == 0:
            raise Undefined("zero has no negative power")
        return 0 if n < 0 and abs(x) > 1 else pow(x, abs(n), 1 << base.element.bits)

    powers = _each(power, object)(base.signed(), exponent.signed())
    return op.result(powers, base.poison, exponent.poison)
