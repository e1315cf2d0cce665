"""MLIR's floating-point formats, one value at a time, as Python floats.

The IEEE-like formats are worked out here, so that a preview doesn't have to import numpy. Those of 8 bits
and fewer each have their own rules for NaN and overflow, which ml_dtypes knows.
"""

import math
from typing import Any

_IEEE = {
    # Bits of exponent, and of fraction.
    "f16": (5, 10),
    "bf16": (8, 7),
    "tf32": (8, 10),
    "f32": (8, 23),
    "f64": (11, 52),
    "f80": (15, 64),
    "f128": (15, 112),
}
_SMALL = {
    "f8E5M2": "float8_e5m2",
    "f8E4M3": "float8_e4m3",
    "f8E3M4": "float8_e3m4",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E4M3B11FNUZ": "float8_e4m3b11fnuz",
    "f8E8M0FNU": "float8_e8m0fnu",
    "f6E2M3FN": "float6_e2m3fn",
    "f6E3M2FN": "float6_e3m2fn",
    "f4E2M1FN": "float4_e2m1fn",
}
_NATIVE = {"f16": "float16", "f32": "float32", "f64": "float64"}


def float_width(name: str) -> int:
    """The bits in a float type; 0 if this is not one."""
    if name in _IEEE:
        return 1 + sum(_IEEE[name])
    return int(name[1]) if name in _SMALL else 0


def float_dtype(name: str) -> Any | None:
    """The numpy dtype with this format's bits, where there is one."""
    import numpy as np

    if name == "bf16" or name in _SMALL:
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, _SMALL.get(name, "bfloat16")))
    return np.dtype(_NATIVE[name]) if name in _NATIVE else None


def from_bits(name: str, bits: int) -> float:
    if name in _SMALL:
        import numpy as np

        return float(np.frombuffer(bytes([bits]), float_dtype(name))[0])
    exponent_bits, fraction_bits = _IEEE[name]
    sign = -1.0 if bits >> (exponent_bits + fraction_bits) else 1.0
    exponent = (bits >> fraction_bits) & ((1 << exponent_bits) - 1)
    if name == "f80":
        fraction_bits -= 1  # the top bit of its fraction is the leading one that other formats imply
    fraction = bits & ((1 << fraction_bits) - 1)
    if exponent == (1 << exponent_bits) - 1:
        return math.nan if fraction else sign * math.inf
    significand = fraction | (1 << fraction_bits) if exponent else fraction
    bias = (1 << (exponent_bits - 1)) - 1
    try:
        return _tidy(name, sign * math.ldexp(significand, max(exponent, 1) - bias - fraction_bits))
    except OverflowError:
        return sign * math.inf


def nearest(name: str, number: float) -> float:
    """The format's value for a decimal literal."""
    if name in _SMALL:
        import numpy as np

        with np.errstate(all="ignore"):
            return float(np.array(number).astype(float_dtype(name)))
    return _tidy(name, _round(name, number))


def _round(name: str, number: float) -> float:
    exponent_bits, fraction_bits = _IEEE[name]
    if fraction_bits >= _IEEE["f64"][1] or not math.isfinite(number):
        return number
    bias = (1 << (exponent_bits - 1)) - 1
    last_place = math.ldexp(1.0, max(math.frexp(number)[1] - 1, 1 - bias) - fraction_bits)
    rounded = round(abs(number) / last_place) * last_place
    return math.copysign(rounded if rounded < math.ldexp(2.0, bias) else math.inf, number)


def _tidy(name: str, number: float) -> float:
    """An f32 as the shortest decimal that means it: 0.1, as MLIR prints it, not 0.10000000149011612."""
    if name == "f32":
        for digits in range(6, 10):
            if _round(name, short := float(f"{number:.{digits}g}")) == number:
                return short
    return number
