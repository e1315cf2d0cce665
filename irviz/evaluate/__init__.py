"""A reference for what ops mean, in numpy. It rewrites nothing, and shares no code with a compiler."""

from irviz.evaluate.buffers import Buffer, Value
from irviz.evaluate.errors import OutOfRange, OverLimit, Undefined, Unknown
from irviz.evaluate.evaluator import Call, Evaluator, Limits, Outcome, free_inputs
from irviz.evaluate.registry import is_implemented
from irviz.evaluate.values import Array, Opaque, Type, parse_type

__all__ = [
    "Array",
    "Buffer",
    "Call",
    "Evaluator",
    "Limits",
    "Opaque",
    "OutOfRange",
    "Outcome",
    "OverLimit",
    "Type",
    "Undefined",
    "Unknown",
    "Value",
    "free_inputs",
    "is_implemented",
    "parse_type",
]
